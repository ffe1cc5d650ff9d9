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
    """The stable ids. docs/findings.md and SARIF's rules are made from these rows.

    A warning says that requests will be lost, a hook will fail or be cut, or a node's drain will
    hang. Info says that this only may happen, or that nothing need be done.
    """

    severity: Severity
    when: str
    cure: str

    def __new__(cls, name: str, severity: Severity, when: str, cure: str) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.severity, member.when, member.cure = severity, when, cure
        return member

    # A pod's spec and settings
    INVALID_SETTING = (
        "invalid-setting",
        Severity.ERROR,
        "A value can't be read, or an annotation holds a command that the config forbids. The pod "
        "is left as it is.",
        "Use a value that the message lists. Put commands in a profile or a rule.",
    )
    OVER_BUDGET = (
        "over-budget",
        Severity.ERROR,
        "Delay, wait, hook and reserve need more than the grace period, so the kubelet cuts the "
        "stop short. A warning if only a script from a ConfigMap shows it.",
        "Raise the grace period or its limit, shorten the delay or the hook, or set `hook-time`.",
    )
    UNKNOWN_SETTING = (
        "unknown-setting",
        Severity.WARNING,
        "An annotation under `lameduck.io/` is no setting, names no container, or is not on the "
        "pod template.",
        "Use the key that the message suggests.",
    )
    MANIFEST_SLIP = (
        "manifest-slip",
        Severity.WARNING,
        "A repeated, misspelled or misplaced key hides a workload, a setting or a hook.",
        "Mend the line that it names.",
    )
    DELAY_SHORTENED = (
        "delay-shortened",
        Severity.WARNING,
        "The delay or a wait was cut to fit the time that the pod gets.",
        "Allow a longer grace period, shorten the hook, or set `hook-time`.",
    )
    DELAY_FIXED = (
        "delay-fixed",
        Severity.WARNING,
        "`max-delay` can't work in this pod, so it keeps its fixed delay. Info if only the config "
        "asked for it.",
        "Set `shell: image` if the image has a shell, or give the config a `toolboxImage`.",
    )
    RESERVE_SHORT = (
        "reserve-short",
        Severity.WARNING,
        "The grace period leaves the app less than its reserve, or than its own or its mesh's "
        "drain setting.",
        "Raise `terminationGracePeriodSeconds`, or opt in.",
    )
    HOOK_NOT_WRAPPED = (
        "hook-not-wrapped",
        Severity.WARNING,
        "The hook can't be wrapped safely, so it stays as it is and gets no delay. If its "
        "container would then stop too soon, no container gets one.",
        "Set `shell: image` if the image has a shell, or give the config a `toolboxImage`.",
    )
    HOOK_BROKEN = (
        "hook-broken",
        Severity.WARNING,
        'The hook can\'t work as it is written, such as `["sleep 20"]`, or a shell in an image '
        "that has none.",
        "Rewrite it as the message says.",
    )
    SIGNAL_LOST = (
        "signal-lost",
        Severity.WARNING,
        "The container's command is a script that keeps the stop signal from the server. Info "
        "where that depends on the shell, and for `npm` and `yarn`.",
        "Start the server with `exec`, or as the command itself.",
    )
    NO_PORTS = (
        "no-ports",
        Severity.WARNING,
        "`wait-for-connections` is set, but no container declares a TCP port.",
        "Declare the port.",
    )
    ZERO_GRACE = (
        "zero-grace",
        Severity.WARNING,
        "The grace period is 0, so no delay or hook can run.",
        "Raise it.",
    )
    ANNOTATIONS_FULL = (
        "annotations-full",
        Severity.WARNING,
        "The status would take the pod's annotations past 256 KiB, so it gets no delay.",
        "Remove some annotations.",
    )
    POD_TOO_LARGE = (
        "pod-too-large",
        Severity.WARNING,
        "The patch would take the pod past the 1.5 MB that etcd stores, so it gets no delay.",
        "Move long variables and arguments to a ConfigMap.",
    )
    PROBE_GRACE = (
        "probe-grace",
        Severity.WARNING,
        "A liveness or startup probe's own grace period is shorter than the container needs.",
        "Raise or remove it.",
    )
    NODE_BUDGET = (
        "node-budget",
        Severity.WARNING,
        "A node shutdown grants less than the pod needs. Info where it needs more than the 600 s "
        "that cluster-autoscaler grants.",
        "Shorten the delay, use other nodes, or have them grant more.",
    )
    STOPS_EARLY = (
        "stops-early",
        Severity.WARNING,
        "A container that you left out, or gave a delay by name, stops while the main one still "
        "serves.",
        "Let it follow the main container, or make it a native sidecar with no hook.",
    )
    HOOK_STOPS_SERVER = (
        "hook-stops-server",
        Severity.WARNING,
        "`order` is `hook-first`, but the hook stops the server, so the delay comes first instead. "
        "Info if only the config asked for it.",
        "Set `order: delay-first`.",
    )
    STAYS_TO_LIMIT = (
        "stays-to-limit",
        Severity.INFO,
        "A container that must outlast the main one has no shell to wait with, so it always stays "
        "for the whole `max-delay` or wait.",
        "Make it a native sidecar, set `shell.NAME: image`, or give the config a `toolboxImage`.",
    )
    GRACE_EXTENDED = (
        "grace-extended",
        Severity.INFO,
        "The grace period grew, so that the delay takes no time from the hook or the app.",
        "None is needed.",
    )
    TOOLBOX_ADDED = (
        "toolbox-added",
        Severity.INFO,
        "The toolbox brings a shell. As an init container, it makes `kubectl drain` need "
        "`--delete-emptydir-data`.",
        "None is needed. `shell: image` avoids it.",
    )
    HOOK_TIME_UNKNOWN = (
        "hook-time-unknown",
        Severity.INFO,
        "The spec does not show how long the hook takes. A warning if the delay takes time from "
        "it.",
        "Set `hook-time`.",
    )
    HOLDS_JOB = (
        "holds-job",
        Severity.INFO,
        "A deleted pod that runs to completion stays until its delay is over.",
        "Opt it out, unless it serves requests.",
    )
    DRAINS_ITSELF = (
        "drains-itself",
        Severity.INFO,
        "A known program already drains the pod, so it is left alone.",
        "None is needed.",
    )
    HOOK_ANNOUNCES = (
        "hook-announces",
        Severity.INFO,
        "The hook only says that the pod is leaving, and the delay holds that back.",
        "Set `order: hook-first`.",
    )

    # Rollouts and node drains, in `explain` and `audit`
    NO_DELAY = (
        "no-delay",
        Severity.WARNING,
        "A container that a Service reaches stops while requests still arrive.",
        "Opt the workload in.",
    )
    DELAY_SHORT = (
        "delay-short",
        Severity.WARNING,
        "A load balancer sends for longer than the delay lasts. Info for DNS caches, and where "
        "the balancer is a guess.",
        "Set the profile that it names, or `max-delay`.",
    )
    NO_SPARE_REPLICA = (
        "no-spare-replica",
        Severity.WARNING,
        "A rollout leaves no ready pod behind a Service.",
        "Run more replicas, or use a strategy that keeps one ready.",
    )
    EVICTION_OUTAGE = (
        "eviction-outage",
        Severity.WARNING,
        "One node's drain takes every ready pod behind a Service.",
        "Run two replicas with a budget, or give a Deployment `max-delay`.",
    )
    EVICTION_BLOCKED = (
        "eviction-blocked",
        Severity.WARNING,
        "The pod's budget allows no eviction, or two budgets select it.",
        "Keep one budget, with `maxUnavailable: 1`.",
    )
    NO_READINESS_GATE = (
        "no-readiness-gate",
        Severity.WARNING,
        "An AWS load balancer sends to pods that have no readiness gate, so a rollout stops old "
        "pods before it uses new ones.",
        "Label the namespace as the message says.",
    )
    NAMESPACE_EXCLUDED = (
        "namespace-excluded",
        Severity.WARNING,
        "The pod opted in, but the webhook never sees its namespace. Info under "
        "`--assume-enabled`.",
        "Use `inject`, or another namespace.",
    )
    NO_BUDGET = (
        "no-budget",
        Severity.INFO,
        "Several replicas behind a Service have no PodDisruptionBudget, so drains may take them "
        "all at once.",
        "Apply the budget that it prints.",
    )
    NO_READINESS_PROBE = (
        "no-readiness-probe",
        Severity.INFO,
        "A container that a Service reaches may get requests before it listens.",
        "Add a `readinessProbe`.",
    )
    STAYS_IN_SERVICE = (
        "stays-in-service",
        Severity.INFO,
        "A Service with `publishNotReadyAddresses` sends to the pod until it is gone. A warning "
        "if clients come through it.",
        "Give clients a Service without that.",
    )
    NAMESPACE_SETTING = (
        "namespace-setting",
        Severity.INFO,
        "A Namespace has a setting, and only its label `lameduck.io/enabled` has any effect.",
        "Put the setting in a rule of the config.",
    )

    # A deletion, from the validating webhook
    FORCE_DELETE = (
        "force-delete",
        Severity.WARNING,
        "A running pod is deleted with less time than it needs.",
        "Delete it without `--force`, `--now` or a short `--grace-period`.",
    )
    STATEFULSET_DELETE = (
        "statefulset-delete",
        Severity.WARNING,
        "A StatefulSet is deleted while it has replicas, so its pods stop together.",
        "Scale it to 0 first.",
    )

    # A live cluster, in `audit`
    NOT_APPLIED = (
        "not-applied",
        Severity.WARNING,
        "A pod opted in but lacks its delay: it is older than the opt-in, or the webhook missed "
        "it.",
        "Restart the workload.",
    )
    STALE = (
        "stale",
        Severity.WARNING,
        "A new pod would stop more safely than the running one.",
        "Restart the workload.",
    )
    NO_WEBHOOK = (
        "no-webhook",
        Severity.WARNING,
        "No webhook is registered or ready, so new pods get no delay. Info if nothing depends on "
        "it.",
        "Mend or install it. After an uninstall, restart what it names.",
    )
    NO_GRACEFUL_SHUTDOWN = (
        "no-graceful-shutdown",
        Severity.WARNING,
        "A reboot of the node runs no hook.",
        "Set the kubelet's `shutdownGracePeriod`, or drain the node first.",
    )
    OLD_KUBELET = (
        "old-kubelet",
        Severity.WARNING,
        "The delay is a native sleep, which a kubelet older than 1.30 skips. Info on the node "
        "itself.",
        "Upgrade the node.",
    )
    HOOK_FAILED = (
        "hook-failed",
        Severity.INFO,
        "The workload's pods have `FailedPreStopHook` events. A hook that stops its own container "
        "leaves one too.",
        "See with `watch` whether the delay ran.",
    )
    STATIC_POD = (
        "static-pod",
        Severity.INFO,
        "No webhook can reach a static pod. A warning if it lacks a delay that it needs.",
        "Put the delay in its file, with `inject`.",
    )
    STATEFULSET_SCALE_DOWN = (
        "statefulset-scale-down",
        Severity.INFO,
        "An ordered StatefulSet scales to 0 one pod at a time.",
        "Allow the time that it gives.",
    )
    STATEFULSET_AT_ZERO = (
        "statefulset-at-zero",
        Severity.INFO,
        "A StatefulSet is left at 0 replicas.",
        "Delete it, if that was the aim.",
    )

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
