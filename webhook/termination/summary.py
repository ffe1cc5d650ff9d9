"""The outcomes of a watch, counted by workload."""

from collections import Counter
from dataclasses import dataclass, field

from webhook.kube.owners import WorkloadId
from webhook.termination.records import ShutdownOutcome, ShutdownRecord

MOST_WORKLOADS = 500  # Jobs and bare pods bring new names for as long as a watch runs.


@dataclass
class OutcomeCounts:
    outcomes: Counter[ShutdownOutcome] = field(default_factory=Counter)
    longest: int | None = None  # seconds

    @property
    def failed(self) -> int:
        return sum(number for outcome, number in self.outcomes.items() if outcome.fails)

    def add(self, record: ShutdownRecord) -> None:
        self.outcomes[record.outcome] += 1
        if record.seconds is not None:
            self.longest = max(self.longest or 0, record.seconds)


class WatchSummary:
    def __init__(self) -> None:
        self.total = OutcomeCounts()
        self.workloads: dict[WorkloadId, OutcomeCounts] = {}
        self.others = OutcomeCounts()  # the pods of workloads for which there was no room

    def add(self, record: ShutdownRecord) -> None:
        self.total.add(record)
        if len(self.workloads) < MOST_WORKLOADS:
            self.workloads.setdefault(record.workload, OutcomeCounts())
        self.workloads.get(record.workload, self.others).add(record)
