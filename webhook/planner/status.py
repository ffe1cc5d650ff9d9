"""The status annotation: a record of what was done, which anyone can forge.

So it counts only where the spec bears it out, and the webhook never takes a hook from it.
"""

from enum import StrEnum
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from webhook.planner.findings import FindingId
from webhook.planner.names import STATUS_ANNOTATION
from webhook.pod import MAX_INT64, Handler, Pod

Seconds = Annotated[int, Meta(ge=0, le=MAX_INT64)]


class Action(StrEnum):
    KEPT = "kept"
    SLEEP = "sleep"
    WRAPPED = "wrapped"


class GraceChange(Struct, frozen=True, omit_defaults=True, gc=False):
    before: Seconds
    after: Seconds
    limit: Seconds | None = None  # what someone lowered it to, after an earlier pass
    unset: bool = False  # the author left it to the default


class Record(Struct, frozen=True, omit_defaults=True, rename="camel", gc=False):
    action: Action
    delay: Seconds
    # A native sleep has no argv to tell our seconds from its author's.
    seconds: Seconds = 0
    authored: Seconds = 0
    max_delay: Seconds = 0
    # The probes' own grace periods, where those grew.
    probes: dict[str, GraceChange] = field(default_factory=dict)
    # The author's hook, where the new one doesn't show it. Of an httpGet, the fields that differ.
    replaced: Handler | None = None


class Status(Struct, frozen=True, gc=False):
    version: Literal[1]
    grace: GraceChange
    containers: dict[str, Record]
    findings: list[str]

    def text(self) -> str:
        return _ENCODER.encode(self).decode()

    def still_tells(self, later: "Status") -> bool:
        """Whether it should outlast a pass that changed nothing: it saw hooks that are now gone."""
        typos = {FindingId.INVALID_SETTING, FindingId.UNKNOWN_SETTING}
        return (
            self.grace == later.grace
            and all(self.containers.get(name) == each for name, each in later.containers.items())
            and typos.isdisjoint(set(self.findings) ^ set(later.findings))
        )

    def lowered_to(self, incoming: int) -> int | None:
        """What someone lowered the grace period to, on purpose, since a pass of ours."""
        if incoming < self.grace.after:
            return incoming
        return self.grace.limit if incoming == self.grace.after else None

    def authored_grace(self, incoming: int) -> int:
        """The grace period without our extension. What others added since is the author's."""
        before, after = self.grace.before, self.grace.after
        return max(1, min(incoming, before + max(0, incoming - after)))


_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(Status)


def read_status(pod: Pod) -> Status | None:
    text = pod.annotations.get(STATUS_ANNOTATION)
    try:
        return _DECODER.decode(text) if text else None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
