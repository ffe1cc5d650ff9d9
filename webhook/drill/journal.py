"""Sums up one sender's samples as they come in, in memory that does not grow with their number."""

import copy
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from msgspec import structs

from webhook.drill.load import ClientKind, Load, Sample
from webhook.drill.observation import Kept, PodLife, Reach, Traffic

MOST_KEPT = 5000


class Journal:
    """Gives all times on this machine's clock. Any thread may add to it.

    With `warms_up`, requests count only from the first success, as a new pod's routes come late.
    """

    def __init__(
        self, node: str | None, load: Load, pods: Callable[[], list[PodLife]], warms_up: bool
    ) -> None:
        self._load, self._pods, self._warms_up = load, pods, warms_up
        self._lock = threading.Lock()
        self._traffic = Traffic(node)
        # Samples come as their requests end, and wait here for those that were sent before them.
        self._waiting: dict[int, Sample] = {}
        self._awaited = 0
        # From the sender's clock to ours. The sample that travelled fastest shows it best.
        self._offset = math.inf
        self._last_connection: float | None = None  # on the sender's clock
        self._failing = False
        self._stride = 1  # the most samples that a kept one stands for
        self._newest: dict[tuple[ClientKind, str | None], int] = {}  # of the kept, by kind

        self.began = self.ends = math.inf  # requests that were sent between these count
        self.complete_until = -math.inf  # each request before this has its sample, or never will
        self.last_heard = time.monotonic()
        self.last_failure = -math.inf
        self.warm_up_failures: deque[Sample] = deque(maxlen=1000)

    @property
    def sent(self) -> int:
        return sum(self._traffic.sent.values())

    @property
    def failed(self) -> int:
        return sum(self._traffic.failed.values())

    @property
    def started(self) -> bool:
        return self.complete_until > -math.inf

    def has_reached(self, pod: PodLife) -> bool:
        return pod.uid in self._traffic.reached

    def add(self, sample: Sample, now: float | None = None) -> None:
        with self._lock:
            if sample.number < self._awaited:  # A log that is opened again repeats some lines.
                return
            self.last_heard = time.monotonic() if now is None else now
            self._offset = min(self._offset, self.last_heard - sample.ended)
            self._waiting[sample.number] = sample
            self._note_its_pod(sample)
            self._count_in_order(overdue=sample.ended - self._load.max_time - 1)

    def forget_gaps(self) -> None:
        with self._lock:
            self._traffic.stall = self._traffic.lost = 0

    def traffic(self) -> Traffic:
        with self._lock:
            return copy.deepcopy(self._traffic)

    def close(self) -> Traffic:
        """Give up on the requests that are still in flight."""
        with self._lock:
            for number in sorted(self._waiting):
                self._count(self._waiting.pop(number))
        return self.traffic()

    def _note_its_pod(self, sample: Sample) -> None:
        sent = sample.sent + self._offset
        if not sample.names or sample.reused or sample.fault or sent > self.ends:
            return
        # A StatefulSet's new pod has the name of the old one, and takes its place here.
        born = (pod for pod in self._pods() if (pod.created or -math.inf) <= sent)
        named = {pod.name: pod.uid for pod in born if pod.name in sample.names}
        if (
            len(named) == 1
        ):  # A response that names several, such as a list of peers, shows nothing.
            [uid] = named.values()
            first, last = self._traffic.reached.get(uid, (sent, sent))
            self._traffic.reached[uid] = Reach(min(first, sent), max(last, sent))

    def _count_in_order(self, overdue: float) -> None:
        while self._waiting:
            if self._awaited not in self._waiting:
                if next(iter(self._waiting.values())).sent > overdue:
                    return
                missing = min(self._waiting) - self._awaited
                self._awaited += missing
                if self.began <= self.complete_until <= self.ends:
                    self._traffic.lost += missing
            self._count(self._waiting.pop(self._awaited))

    def _count(self, own: Sample) -> None:
        self._awaited = own.number + 1
        sample = structs.replace(own, sent=own.sent + self._offset, ended=own.ended + self._offset)
        self.complete_until = sample.sent
        if self.began == math.inf:
            if self._warms_up and sample.fault:
                self.warm_up_failures.append(sample)
                return
            self.began = sample.ended if self._warms_up else sample.sent
        if sample.sent < self.began:
            return
        self._note_stall(own)
        if sample.sent > self.ends:
            return
        self._traffic.sent[sample.client] += 1
        if sample.fault:
            self._traffic.failed[sample.client] += 1
            self._failing = True
            self._keep(Kept(sample, 1))
            if not sample.limited:
                self.last_failure = sample.sent
        elif self._failing and not sample.reused:
            self._failing = False
            self._keep(Kept(sample, 1))
        if len(self._traffic.kept) > MOST_KEPT:
            self._thin_out()

    def _note_stall(self, own: Sample) -> None:
        last = self._last_connection
        if last is not None and last + self._offset <= self.ends:
            late = own.sent - last - 1 / self._load.connection_rate
            self._traffic.stall = max(self._traffic.stall, late)
        if last is None or own.client is ClientKind.NEW:
            self._last_connection = own.sent

    def _keep(self, new: Kept) -> None:
        kept, kind = self._traffic.kept, (new.sample.client, new.sample.fault)
        index = self._newest.get(kind)
        if index is not None and kept[index].weight + new.weight <= self._stride:
            kept[index] = Kept(kept[index].sample, kept[index].weight + new.weight)
        else:
            self._newest[kind] = len(kept)
            kept.append(new)

    def _thin_out(self) -> None:
        before, self._traffic.kept, self._newest = self._traffic.kept, [], {}
        self._stride *= 2
        for each in before:
            self._keep(each)
