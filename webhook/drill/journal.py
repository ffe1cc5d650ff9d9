"""Sums up one sender's samples as they come in, in memory that does not grow with their number."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec import structs

from webhook.drill.lives import PodLife
from webhook.drill.load import ClientKind, Load, Sample

MOST_KEPT = 5000


class Reach(NamedTuple):
    """The first and the last new connection that a pod answered by name."""

    first: float
    last: float


class Kept(NamedTuple):
    sample: Sample
    weight: int  # how many like it it stands for, where they were too many to keep


class Journal:
    """Takes samples in the order of sending, and gives all times on this machine's clock.

    With `warms_up`, requests count only from the first success, as a new pod's routes come late.
    """

    def __init__(
        self, node: str | None, load: Load, pods: Callable[[], list[PodLife]], warms_up: bool
    ) -> None:
        self.node = node  # None for this machine
        self.sent: Counter[ClientKind] = Counter()
        self.failed: Counter[ClientKind] = Counter()
        self.kept: list[Kept] = []  # the failures, and after each run of them the first success
        self.reached: dict[PodLife, Reach] = {}
        self.stall = 0.0  # the longest that a new connection was overdue
        self.lost = 0  # samples that never came
        self.warm_up_failures: deque[Sample] = deque(maxlen=1000)
        self.began = self.ends = math.inf  # requests that were sent between these count
        self.complete_until = -math.inf  # each request before this has its sample, or never will
        self.last_failure = -math.inf
        self.last_heard = time.monotonic()

        self._load, self._pods, self._warms_up = load, pods, warms_up
        self._lock = threading.Lock()
        self._awaited: float = 0  # the next sample's number
        # From the sender's clock to ours. The sample that travelled fastest shows it best.
        self._offset = math.inf
        self._last_connection: float | None = None  # on the sender's clock
        self._failing = False
        self._stride = 1  # the most samples that a kept one stands for
        self._newest: dict[tuple[ClientKind, str | None], int] = {}  # of the kept, by kind

    @property
    def started(self) -> bool:
        return self.complete_until > -math.inf

    def add(self, own: Sample, now: float | None = None) -> None:
        with self._lock:
            if own.number < self._awaited:  # A log that is opened again repeats some lines.
                return
            self.last_heard = time.monotonic() if now is None else now
            self._offset = offset = min(self._offset, self.last_heard - own.ended)
            sample = structs.replace(own, sent=own.sent + offset, ended=own.ended + offset)
            if self.began <= self.complete_until <= self.ends:
                self.lost += own.number - int(self._awaited)
            if self.began == math.inf and self._warms_up and sample.fault:
                self.warm_up_failures.append(sample)
            elif self.began == math.inf:
                self.began = sample.ended if self._warms_up else sample.sent
            if sample.sent >= self.began:
                self._note_stall(own)
            if self.began <= sample.sent <= self.ends:
                self._count(sample)
                self._note_its_pod(sample)
            self._awaited, self.complete_until = own.number + 1, sample.sent

    def close(self) -> None:
        with self._lock:
            self._awaited = math.inf

    def _note_stall(self, own: Sample) -> None:
        last = self._last_connection
        if last is not None and last + self._offset <= self.ends:
            self.stall = max(self.stall, own.sent - last - 1 / self._load.connection_rate)
        if last is None or own.client is ClientKind.NEW:
            self._last_connection = own.sent

    def _note_its_pod(self, sample: Sample) -> None:
        if not sample.names or sample.reused or sample.fault:
            return
        # A StatefulSet's new pod has the name of the old one, and takes its place here.
        born = (pod for pod in self._pods() if (pod.created or -math.inf) <= sample.sent)
        named = {pod.name: pod for pod in born if pod.name in sample.names}
        if len(named) == 1:  # Several, as in a list of peers, show nothing.
            [pod] = named.values()
            first = self.reached[pod].first if pod in self.reached else sample.sent
            self.reached[pod] = Reach(first, sample.sent)

    def _count(self, sample: Sample) -> None:
        self.sent[sample.client] += 1
        if sample.fault:
            self.failed[sample.client] += 1
            if not sample.limited:
                self.last_failure = sample.sent
        if sample.fault or (self._failing and not sample.reused):
            self._failing = bool(sample.fault)
            self._keep(Kept(sample, 1))
        if len(self.kept) > MOST_KEPT:
            before, self.kept, self._newest = self.kept, [], {}
            self._stride *= 2
            for each in before:
                self._keep(each)

    def _keep(self, new: Kept) -> None:
        kept, kind = self.kept, (new.sample.client, new.sample.fault)
        index = self._newest.get(kind)
        if index is not None and kept[index].weight + new.weight <= self._stride:
            kept[index] = Kept(kept[index].sample, kept[index].weight + new.weight)
        else:
            self._newest[kind] = len(kept)
            kept.append(new)
