"""Every wait of a drill, so that each shows progress and ends on Ctrl-C or a failure elsewhere."""

import math
import time
from collections.abc import Callable
from enum import StrEnum
from threading import Event

from webhook.drill.plan import DrillError, DrillInterruptedError, DrillRequest

STARTUP = 180  # for an image to be pulled, or a node to be added
TICK = 0.25


class Stage(StrEnum):
    BUDGET = "Waiting for a disruption budget to allow an eviction"
    READING = "Reading the pods"
    EARLIER_PODS = "Waiting for the pods of an earlier rollout to end"
    CANARY = "Starting the canary"
    SENDERS = "Starting the pods that send the requests"
    BASELINE = "Checking that requests succeed"
    ROLLOUT = "Restarting"
    EVICTION = "Evicting"
    SCALING = "Scaling up and down"
    USERS_ROLLOUT = "Start your rollout now"
    AFTERMATH = "Waiting for late failures"
    CLEANUP = "Finishing"


class Waiter:
    def __init__(self, request: DrillRequest, stop: Event, show: Callable[[Stage], None]) -> None:
        self._request, self._stop, self._show = request, stop, show
        self.checks: list[Callable[[], None]] = []  # Each raises what went wrong in another thread.

    def until(
        self, stage: Stage, done: Callable[[], object], deadline: float = math.inf, every: float = 0
    ) -> bool:
        """Whether `done`, which is asked at each tick or `every` so often, came true in time."""
        due = -math.inf
        while True:
            self.go_on()
            if (now := time.monotonic()) >= due:
                if done():
                    return True
                due = now + every
            self._show(stage)
            for check in self.checks:
                check()
            if now >= deadline:
                return False
            time.sleep(min(every or TICK, TICK))

    def go_on(self) -> None:
        """Call it last before anything is stopped, so that a Ctrl-C until then stops nothing."""
        if self._stop.is_set():
            raise DrillInterruptedError

    def for_own_pods(self, stage: Stage, started: Callable[[], object]) -> None:
        seconds = min(STARTUP, max(60, self._request.timeout))
        if not self.until(stage, started, time.monotonic() + seconds):
            events = self._request.command("get events", "kubectl")
            raise DrillError(f"the drill's pods did not start in {seconds}s. {events} may say why")
