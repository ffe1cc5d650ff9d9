"""The pure planner, which the webhook and every command share. It does no I/O."""

from webhook.planner.assessment import Assessment, PodState, assess
from webhook.planner.budget import pod_need
from webhook.planner.findings import Finding, FindingId, Severity, printable
from webhook.planner.names import (
    ACCEPT_ANNOTATION,
    ENABLED_LABEL,
    MANAGED_LABEL,
    PREFIX,
    STATUS_ANNOTATION,
)
from webhook.planner.planning import plan
from webhook.planner.read import inspect
from webhook.planner.result import ContainerShutdown, Outcome, Plan, Shutdown, SkipReason
from webhook.planner.settings.declarations import Order, Settings
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.status import Action
from webhook.planner.timeline import Cause, Stop, Stopping, shortfall, stops, ways_of_stopping
from webhook.pod import InvalidPodError, Pod, read_pod

__all__ = [
    "ACCEPT_ANNOTATION",
    "ENABLED_LABEL",
    "MANAGED_LABEL",
    "PREFIX",
    "STATUS_ANNOTATION",
    "Action",
    "Assessment",
    "Cause",
    "Config",
    "ContainerShutdown",
    "Finding",
    "FindingId",
    "InvalidPodError",
    "Namespace",
    "Order",
    "Outcome",
    "Plan",
    "Pod",
    "PodState",
    "Settings",
    "Severity",
    "Shutdown",
    "SkipReason",
    "Stop",
    "Stopping",
    "assess",
    "inspect",
    "plan",
    "pod_need",
    "printable",
    "read_pod",
    "shortfall",
    "stops",
    "ways_of_stopping",
]
