"""Tells from its spec whether a pod runs on Windows, where no wrapper and no toolbox can."""

import re
from enum import Enum, auto

from webhook.planner.hooks.wrapper import parse
from webhook.pod import Container, NodeTerm, Pod, PodSpec, WindowsOptions

_OS_LABELS = ("kubernetes.io/os", "beta.kubernetes.io/os")
_BUILD_LABEL = "node.kubernetes.io/windows-build"
# A drive, a backslash, or a bare name such as cmd.exe. `/app/main.exe` may well run on Linux.
_PROGRAM = re.compile(
    r"[a-z]:[\\/].*|[^\\ ]*+\\.*|powershell|[^/]*\.(?:exe|bat|cmd|ps1)", re.IGNORECASE
)
_DRIVE = re.compile(r"[a-zA-Z]:")
_IMAGE = re.compile(r"\b(?:nanoserver|servercore|windowsservercore|ltsc20[0-9]{2})\b")
_RUNTIME_CLASS = re.compile(r"windows|wcow")
_LONGEST = 260  # of a path on Windows, and enough of any name


class NodeSystem(Enum):
    LINUX = auto()
    WINDOWS = auto()
    EITHER = auto()  # the spec prepares for Windows, but does not ask for it


def node_system(pod: Pod) -> NodeSystem:
    spec = pod.spec
    asked = _asked_for(spec)
    if asked in (NodeSystem.LINUX, NodeSystem.WINDOWS):
        return asked
    containers = (*(spec.containers or ()), *(spec.init_containers or ()))
    options = _windows_options(spec, containers)
    if any(each.host_process for each in options) or any(map(_is_for_windows, containers)):
        return NodeSystem.WINDOWS
    if asked or options or _prepares_for_windows(spec):
        return NodeSystem.EITHER
    return NodeSystem.LINUX


def _asked_for(spec: PodSpec) -> NodeSystem | None:
    if spec.os:
        return NodeSystem.WINDOWS if spec.os.name == "windows" else NodeSystem.LINUX
    if not (spec.node_selector or spec.affinity):
        return None
    selector = spec.node_selector or {}
    systems = [selector[label] for label in _OS_LABELS if label in selector]
    if "windows" in systems or _BUILD_LABEL in selector:
        return NodeSystem.WINDOWS
    if systems:
        return NodeSystem.LINUX
    # A node need match only one of the terms.
    terms = set(map(_asked_by_term, spec.required_node_terms))
    if len(terms) == 1:
        return terms.pop()
    return NodeSystem.EITHER if terms & {NodeSystem.WINDOWS, NodeSystem.EITHER} else None


def _asked_by_term(term: NodeTerm) -> NodeSystem | None:
    asked = None
    for requirement in term.match_expressions or ():
        operator, values = requirement.operator, requirement.values or ()
        if requirement.key == _BUILD_LABEL and operator in ("In", "Exists"):
            return NodeSystem.WINDOWS
        if requirement.key not in _OS_LABELS or operator not in ("In", "NotIn"):
            continue
        linux, windows = ((name in values) == (operator == "In") for name in ("linux", "windows"))
        if not windows:
            return NodeSystem.LINUX
        if not linux:
            return NodeSystem.WINDOWS
        if operator == "In":
            asked = NodeSystem.EITHER
    return asked


def _windows_options(spec: PodSpec, containers: tuple[Container, ...]) -> list[WindowsOptions]:
    """Those that say something: charts are full of `windowsOptions: {}`."""
    found = []
    owners: tuple[PodSpec | Container, ...] = (spec, *containers)
    for owner in owners:
        each = owner.security_context.windows_options if owner.security_context else None
        if each and (each.host_process or each.run_as_user_name or each.gmsa_credential_spec_name):
            found.append(each)
    return found


def _is_for_windows(container: Container) -> bool:
    hook = container.pre_stop.argv if container.pre_stop else ()
    if wrapper := parse(hook):
        hook = () if wrapper.http else wrapper.hook
    for argv in (hook, container.command):
        if argv and _is_windows_command(argv):
            return True
    for mount in container.volume_mounts or ():
        if ":" in mount.mount_path and _DRIVE.match(mount.mount_path):
            return True
    return _IMAGE.search((container.image or "")[:_LONGEST]) is not None


def _is_windows_command(argv: tuple[str, ...]) -> bool:
    if argv[0] == "cmd":
        return "/c" in argv or "/C" in argv
    return len(argv[0]) <= _LONGEST and _PROGRAM.fullmatch(argv[0]) is not None


def _prepares_for_windows(spec: PodSpec) -> bool:
    if _RUNTIME_CLASS.search((spec.runtime_class_name or "")[:_LONGEST]):
        return True
    return any((each.value or "").lower() == "windows" for each in spec.tolerations or ())
