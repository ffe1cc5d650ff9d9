"""Every wait of a drill, so that each shows progress and ends on Ctrl-C or a failure elsewhere."""

import math
import time
from collections.abc import Callable
from enum import Enum, auto
from threading import Event
from typing import NamedTuple, Self

from webhook.background import in_background
from webhook.drill.plan import DrillError, DrillInterruptedError, DrillRequest

STARTUP = 180  # for an image to be pulled, or a node to be added
_TICK = 0.25


class DrillStage(Enum):
    BUDGET = auto()
    READING = auto()
    EARLIER_PODS = auto()  # of a rollout that has just ended, are still stopping
    CANARY = auto()
    SENDERS = auto()
    BASELINE = auto()
    ROLLOUT = auto()
    EVICTION = auto()
    SCALING = auto()  # the canary up and down
    USERS_ROLLOUT = auto()
    AFTERMATH = auto()
    CLEANUP = auto()


class DrillProgress(NamedTuple):
    stage: DrillStage
    seconds: float  # in this stage
    sent: int
    failed: int
    stopped: int  # pods


class Waiter:
    def __init__(
        self, request: DrillRequest, stop: Event, show: Callable[[DrillStage, float], None]
    ) -> None:
        self._request, self._stop, self._show = request, stop, show
        self._stage_began = time.monotonic()
        self.stage = DrillStage.READING
        self.checks: list[Callable[[], None]] = []  # Each raises what went wrong in another thread.

    def until(
        self,
        stage: DrillStage,
        done: Callable[[], bool],
        deadline: float = math.inf,
        tick: float = _TICK,
    ) -> bool:
        """Whether `done` came true before the deadline."""
        while True:
            self.go_on()
            if done():
                return True
            self.report(stage)
            for check in self.checks:
                check()
            if time.monotonic() >= deadline:
                return False
            time.sleep(tick)

    def go_on(self) -> None:
        """Call it last before anything is stopped, so that a Ctrl-C until then stops nothing."""
        if self._stop.is_set():
            raise DrillInterruptedError

    def for_own_pods(self, stage: DrillStage, started: Callable[[], bool]) -> None:
        seconds = min(STARTUP, max(60, self._request.timeout))
        if not self.until(stage, started, time.monotonic() + seconds):
            events = self._request.kubectl("get events")
            raise DrillError(
                f"the drill's own pods did not start in {seconds}s. {events} may say why"
            )

    def report(self, stage: DrillStage) -> None:
        now = time.monotonic()
        if stage is not self.stage:
            self.stage, self._stage_began = stage, now
        self._show(stage, now - self._stage_began)


class Pulse:
    """Notices a time in which this process did not run, as after Ctrl-Z or under a closed lid."""

    def __init__(self) -> None:
        self._closed = Event()
        # The wall clock, as the monotonic one stands still while a machine sleeps.
        self._last, self._longest = time.time(), 0.0

    def __enter__(self) -> Self:
        in_background(self._beat)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    @property
    def longest_gap(self) -> float:
        return max(time.time() - self._last, self._longest)

    def _beat(self) -> None:
        while not self._closed.wait(_TICK):
            now = time.time()
            self._longest = max(self._longest, now - self._last)
            self._last = now
