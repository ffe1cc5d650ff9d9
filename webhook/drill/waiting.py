"""Every wait of a drill, so that each shows progress and ends on Ctrl-C or a failure elsewhere."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from enum import Enum, auto
from threading import Event
from typing import NamedTuple

from webhook.drill.journal import Journal
from webhook.drill.lives import Lives
from webhook.drill.plan import DrillError, DrillInterruptedError, DrillPlan

STARTUP = 180  # for an image to be pulled, or a node to be added
_TICK = 0.25
_LOAD_SILENCE = 30


class DrillStage(Enum):
    READING = auto()
    EARLIER_PODS = auto()  # of a rollout that has just ended, are still stopping
    CANARY = auto()
    LOAD_POD = auto()
    BASELINE = auto()
    ROLLOUT = auto()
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
        self,
        plan: DrillPlan,
        journal: Journal,
        lives: Lives,
        stop: Event,
        show: Callable[[DrillProgress], None],
    ) -> None:
        self._plan, self._journal, self._lives = plan, journal, lives
        self._stop, self._show = stop, show
        self._stage_began = time.monotonic()
        self.stage = DrillStage.READING
        self.tasks: list[Future[None]] = []  # of other threads
        self.checks: list[Callable[[], None]] = []
        self.uncounted = 0  # failures before the first success

    def until(
        self,
        stage: DrillStage,
        done: Callable[[], bool],
        deadline: float = math.inf,
        tick: float = _TICK,
    ) -> bool:
        """Whether `done` came true before the deadline."""
        while not self._stop.is_set():
            if done():
                return True
            self.report(stage)
            self._check_tasks()
            if time.monotonic() >= deadline:
                return False
            time.sleep(tick)
        raise DrillInterruptedError

    def for_own_pods(self, stage: DrillStage, started: Callable[[], bool]) -> None:
        seconds = min(STARTUP, self._plan.request.timeout)
        if not self.until(stage, started, time.monotonic() + seconds):
            raise DrillError(
                f"the drill's own pods did not start in {seconds}s. "
                f"`kubectl get events -n {self._plan.namespace}` may say why"
            )

    def report(self, stage: DrillStage) -> None:
        now = time.monotonic()
        if stage is not self.stage:
            self.stage, self._stage_began = stage, now
        sent, failed = len(self._journal) - self.uncounted, self._journal.failed - self.uncounted
        stopped = sum(pod.ended is not None for pod in self._lives.pods())
        self._show(DrillProgress(stage, now - self._stage_began, sent, failed, stopped))

    def _check_tasks(self) -> None:
        for check in self.checks:
            check()
        for task in self.tasks:
            if task.done():
                task.result()
        silence = time.monotonic() - self._journal.last_heard - self._plan.load.max_time
        if len(self._journal) and silence > _LOAD_SILENCE:
            raise DrillError(f"no request has been heard of for {_LOAD_SILENCE}s")
