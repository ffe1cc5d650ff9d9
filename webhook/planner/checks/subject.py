"""What every check is given."""

from typing import Self

from msgspec import Struct

from webhook.planner.earlier import Earlier
from webhook.planner.read import SeenPod
from webhook.planner.render import Row
from webhook.planner.result import Shutdown
from webhook.planner.settings.declarations import GracePolicy


class Subject(Struct, frozen=True, gc=False):
    """A pod and one shutdown of it: the one that it has now, or the one planned for it."""

    seen: SeenPod
    earlier: Earlier
    rows: tuple[Row, ...]
    shutdown: Shutdown
    authored_grace: int
    policy: GracePolicy | None = None  # None for a pod that is judged as it stands

    @classmethod
    def standing(cls, seen: SeenPod, earlier: Earlier) -> Self:
        shutdown = seen.shutdown()
        rows = tuple(
            Row(each, stops, each.slot.container.pre_stop)
            for each, stops in zip(seen.containers, shutdown.containers, strict=True)
        )
        return cls(seen, earlier, rows, shutdown, shutdown.grace)

    @property
    def planned(self) -> bool:
        return self.policy is not None

    @property
    def main(self) -> Row:
        return self.rows[self.seen.main_index]
