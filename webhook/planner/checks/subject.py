"""What every check is given."""

from typing import Self

from msgspec import Struct

from webhook.planner.budget import SHRINKING
from webhook.planner.earlier import Earlier
from webhook.planner.overtaking import Overtaking, overtakings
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
    # What would have happened with a delay, or with the main container's waits, and so does not.
    no_delay_for: Overtaking | None = None
    no_waits_for: Overtaking | None = None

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

    def overtakings(self) -> list[Overtaking]:
        return overtakings(self.rows, self.authored_grace, self.shutdown.grace)

    def is_cut_by_policy(self, row: Row) -> bool:
        """Under `warn` and `deny` a container keeps its place until the grace period ends it."""
        keeps_delays = self.policy not in SHRINKING
        return keeps_delays and not row.is_stuck and self.shutdown.need > self.shutdown.grace
