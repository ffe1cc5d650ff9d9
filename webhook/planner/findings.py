"""What lameduck has to say about a pod, as data."""

from enum import StrEnum
from typing import Self

from msgspec import Struct

# The API server cuts warnings to this length once their total passes 4,096 characters.
MAX_WARNING = 256
GRACE_FIELD = "terminationGracePeriodSeconds"
HOOK_FIELD = "lifecycle.preStop"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class FindingId(StrEnum):
    """The stable ids, each with its usual severity."""

    severity: Severity

    def __new__(cls, name: str, severity: Severity = Severity.WARNING) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.severity = severity
        return member

    INVALID_SETTING = "invalid-setting", Severity.ERROR
    OVER_BUDGET = "over-budget", Severity.ERROR

    UNKNOWN_SETTING = "unknown-setting"
    MANIFEST_SLIP = "manifest-slip"
    DELAY_SHORTENED = "delay-shortened"
    DELAY_FIXED = "delay-fixed"
    RESERVE_SHORT = "reserve-short"
    HOOK_NOT_WRAPPED = "hook-not-wrapped"
    HOOK_BROKEN = "hook-broken"
    NO_PORTS = "no-ports"
    ZERO_GRACE = "zero-grace"
    ANNOTATIONS_FULL = "annotations-full"
    POD_TOO_LARGE = "pod-too-large"
    PROBE_GRACE = "probe-grace"
    NODE_BUDGET = "node-budget"
    STOPS_EARLY = "stops-early"
    FORCE_DELETE = "force-delete"
    STATEFULSET_DELETE = "statefulset-delete"
    NOT_APPLIED = "not-applied"
    STALE = "stale"
    NO_DELAY = "no-delay"
    NO_GRACEFUL_SHUTDOWN = "no-graceful-shutdown"
    NAMESPACE_EXCLUDED = "namespace-excluded"
    NO_WEBHOOK = "no-webhook"
    OLD_KUBELET = "old-kubelet"

    GRACE_EXTENDED = "grace-extended", Severity.INFO
    TOOLBOX_ADDED = "toolbox-added", Severity.INFO
    HOOK_TIME_UNKNOWN = "hook-time-unknown", Severity.INFO
    HOLDS_JOB = "holds-job", Severity.INFO
    DRAINS_ITSELF = "drains-itself", Severity.INFO
    HOOK_ANNOUNCES = "hook-announces", Severity.INFO
    DELAY_SHORT = "delay-short", Severity.INFO
    NO_READINESS_PROBE = "no-readiness-probe", Severity.INFO
    NO_SPARE_REPLICA = "no-spare-replica", Severity.INFO
    STAYS_IN_SERVICE = "stays-in-service", Severity.INFO
    NAMESPACE_SETTING = "namespace-setting", Severity.INFO
    HOOK_FAILED = "hook-failed", Severity.INFO
    STATIC_POD = "static-pod", Severity.INFO
    STATEFULSET_SCALE_DOWN = "statefulset-scale-down", Severity.INFO
    STATEFULSET_AT_ZERO = "statefulset-at-zero", Severity.INFO

    def finding(
        self,
        message: str,
        container: str | None = None,
        *,
        field: str | None = None,
        severity: Severity | None = None,
    ) -> "Finding":
        """Unless a field is given, it is about the container's hook, or else the grace period."""
        field = field or (HOOK_FIELD if container else GRACE_FIELD)
        return Finding(self, severity or self.severity, container, message, field)


class Finding(Struct, frozen=True, gc=False):
    id: FindingId
    severity: Severity
    container: str | None
    message: str
    field: str  # a dotted path within the container or the pod's spec, or an annotation's key

    def warning(self) -> str:
        """As an admission warning, which the API server drops if it has a control character."""
        subject = f"container {self.container}: " if self.container else ""
        return printable(f"{self.id}: {subject}{self.message}", MAX_WARNING)


def printable(text: str, limit: int | None = None) -> str:
    """The text on one line, with control characters escaped, and cut to the limit."""
    if limit is not None:
        text = text[: limit + 1]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return text if limit is None or len(text) <= limit else text[: limit - 3] + "..."


def quoted(text: str) -> str:
    """A user's value, short enough to leave a message room for its cure."""
    return f'"{printable(text, 40)}"'
