"""The samples of a run, as they come in from this machine or from the load pod."""

import math
import threading
import time

from msgspec import structs

from webhook.drill.load import Sample


class Journal:
    """Gives all times on this machine's clock. Any thread may add to it."""

    def __init__(self, max_time: float) -> None:
        self._max_time = max_time
        self._lock = threading.Lock()
        self._samples: dict[int, Sample] = {}
        self._names: set[str] = set()
        self._awaited = 0  # the lowest number that has not come
        self._latest_end = self._last_failure = -math.inf
        # From the sender's clock to ours. The sample that travelled fastest shows it best.
        self._offset = math.inf
        self.last_heard = time.monotonic()
        self.failed = 0

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, sample: Sample) -> None:
        with self._lock:
            if sample.number in self._samples:  # A log that is opened again repeats some lines.
                return
            self.last_heard = time.monotonic()
            self._samples[sample.number] = sample
            self._names.update(sample.names)
            self._offset = min(self._offset, self.last_heard - sample.ended)
            self._latest_end = max(self._latest_end, sample.ended)
            while self._awaited in self._samples:
                self._awaited += 1
            if sample.fault:
                self.failed += 1
                self._last_failure = max(self._last_failure, sample.sent)

    def heard_from(self, pod: str) -> bool:
        """Whether a response has named this pod."""
        return pod in self._names

    @property
    def complete_until(self) -> float:
        """Every request that was sent before this time has its sample, or never will."""
        with self._lock:
            if not self._samples:
                return -math.inf
            unbroken = self._samples[self._awaited - 1].sent if self._awaited else -math.inf
            return max(unbroken, self._latest_end - self._max_time - 1) + self._offset

    @property
    def last_failure(self) -> float:
        return self._last_failure + self._offset if self.failed else -math.inf

    def between(self, start: float, end: float) -> list[Sample]:
        """Those that were sent in this time, in order."""
        with self._lock:
            samples, offset = sorted(self._samples.items()), self._offset
        return [
            structs.replace(sample, sent=sample.sent + offset, ended=sample.ended + offset)
            for _, sample in samples
            if start <= sample.sent + offset <= end
        ]
