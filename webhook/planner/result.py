"""The planner's two results: how a pod stops, and what the webhook does about it."""

from enum import Enum, StrEnum, auto
from typing import Any

from msgspec import Struct

from webhook.planner.findings import Finding
from webhook.planner.settings.declarations import Settings
from webhook.planner.status import Action
from webhook.planner.timing import Timing
from webhook.programs import Facts

Operation = dict[str, Any]  # of a JSON Patch
UNNAMED = "hook"  # stands in for a program whose name cannot be read


class ContainerShutdown(Struct, frozen=True, gc=False):
    name: str
    sidecar: bool
    selected: bool  # it counts towards the pod's need
    action: Action
    program: str | None  # a name for its own hook, such as "solr stop"; None if it has none
    settings: Settings
    timing: Timing
    facts: Facts
    probe_graces: dict[str, int]  # by the probe's field, for those that have their own
    unwrappable: bool = False  # it lacks its delay, because a hook could not be wrapped

    @property
    def has_own_hook(self) -> bool:
        """One that does more than sleep."""
        return self.program not in (None, "sleep")

    @property
    def hook_name(self) -> str:
        return f"`{self.program}`" if self.program not in (None, UNNAMED) else "the hook"


class Shutdown(Struct, frozen=True, gc=False):
    """How a pod stops when it is deleted."""

    grace: int
    need: int
    containers: tuple[ContainerShutdown, ...]
    managed: bool  # the pod has a delay from lameduck
    main_index: int = 0

    @property
    def main(self) -> ContainerShutdown:
        return self.containers[self.main_index]

    @property
    def delay(self) -> int:
        """How long the pod keeps serving. What outlasts the main container serves nobody."""
        return self.main.timing.delay

    @property
    def max_delay(self) -> int:
        """The longest that it serves on while connections arrive. 0 if its delay is fixed."""
        return self.main.timing.max_delay

    @property
    def partly_delayed(self) -> bool:
        return self.managed and any(container.unwrappable for container in self.containers)

    @property
    def drains_itself(self) -> bool:
        return any(container.facts.drains_itself for container in self.containers)

    @property
    def node_budget(self) -> int | None:
        budgets = (c.settings.node_budget for c in self.containers if c.selected)
        return min((budget for budget in budgets if budget is not None), default=None)


class Outcome(StrEnum):
    NOT_ENABLED = "not-enabled"
    LEFT_ALONE = "left-alone"
    INVALID_SETTING = "invalid-setting"
    DENIED = "denied"
    PLANNED = "planned"


class SkipReason(Enum):
    """Why a pod that opted in is left alone, where that is no fault."""

    STATIC_POD = auto()
    RUNS_TO_COMPLETION = auto()
    NOT_SERVING = auto()
    DRAINS_ITSELF = auto()


class Plan(Struct, frozen=True, gc=False):
    """What the webhook does with a pod."""

    outcome: Outcome
    grace_before: int  # as its author left it
    grace_after: int
    shutdown: Shutdown | None = None  # of the patched pod, if the outcome is PLANNED or DENIED
    findings: tuple[Finding, ...] = ()
    patch: tuple[Operation, ...] = ()
    skipped: SkipReason | None = None

    @property
    def containers(self) -> tuple[ContainerShutdown, ...]:
        return self.shutdown.containers if self.shutdown else ()

    @property
    def changes_spec(self) -> bool:
        """As opposed to only getting a status."""
        return any(operation["path"].startswith("/spec/") for operation in self.patch)
