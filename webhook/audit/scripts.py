"""Hooks that run a script from a ConfigMap, which the webhook never sees and a command may."""

import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from webhook.kube.volumes import MountedFile, Mounts
from webhook.planner import Config, Finding, FindingId, Namespace, Pod, Severity, Shutdown, inspect
from webhook.planner.budget import pod_need
from webhook.planner.hooks.unwrap import unwrap
from webhook.pod import Container, Exec, Handler, Lifecycle
from webhook.shell.commands import READABLE_SHELLS, inline_script, program_name

ReadScript = Callable[[str, str, str], str | None]  # from a namespace, a ConfigMap and a key

_SHELL = "|".join(sorted(READABLE_SHELLS))
# A file's path where a command starts, with the shell that is told to read it, if there is one.
_CALL = re.compile(
    r"(?P<before>(?:\A|[;&|(\n]|\b(?:then|else|do) )[ \t]*+(?:exec |timeout \w++ )?)"
    rf"(?P<shell>(?:(?:[\w/]*/)?(?:{_SHELL})(?: -[a-z]++)*+|\.|source) )?"
    r"(?P<path>/[\w./-]++)(?![^\s;&|)<>])"
)
_SHEBANG = re.compile(rf"#![ \t]*\S*/(?:env )?({_SHELL})\b")
_EXECUTABLE = 0o111


class Scripted(NamedTuple):
    shutdown: Shutdown  # with the time that the scripts take
    findings: tuple[Finding, ...] = ()


class HookScripts:
    """The scripts of one pod's hooks."""

    def __init__(self, pod: Pod, mounts: Mounts, namespace: Namespace, read: ReadScript) -> None:
        self._pod, self._mounts, self._namespace, self._read = pod, mounts, namespace, read
        self._files: dict[str, MountedFile] = {}  # by container, the first that was read
        self._broken: list[Finding] = []

    def apply(self, shutdown: Shutdown, config: Config) -> Scripted:
        spec = replace(
            self._pod.spec,
            containers=tuple(map(self._inlined, self._pod.spec.containers or ())),
            init_containers=tuple(map(self._inlined, self._pod.spec.init_containers or ())),
        )
        if not self._files:
            return Scripted(shutdown, tuple(self._broken))
        written_out = inspect(replace(self._pod, spec=spec), config, self._namespace)
        containers = []
        for planned, read in zip(shutdown.containers, written_out.containers, strict=True):
            if planned.name in self._files:
                times = {
                    field: getattr(read.timing, field)
                    for field in ("hook", "hook_known", "sleeps", "lead")
                }
                planned = replace(planned, timing=replace(planned.timing, **times))
            containers.append(planned)
        need = pod_need([(c.timing, c.sidecar) for c in containers if c.selected])
        known = replace(shutdown, containers=tuple(containers), need=need)
        return Scripted(known, (*self._broken, *self._overruns(shutdown, known)))

    def _overruns(self, planned: Shutdown, known: Shutdown) -> list[Finding]:
        findings = []
        for before, container in zip(planned.containers, known.containers, strict=True):
            timing, grace = container.timing, known.grace
            # What overruns even without its script has the planner's own finding.
            if not (grace and before.timing.need <= grace < timing.need):
                continue
            file = self._files[container.name]
            cure = f"raise terminationGracePeriodSeconds to {timing.need}"
            if planned.managed:
                cure = f"set hook-time to {timing.hook}s, since the webhook can't read the script"
            message = (
                f"needs {timing.need}s but the grace period is {grace}s: its hook takes "
                f"{timing.hook}s with {file.key} from the ConfigMap {file.config_map}; {cure}"
            )
            kind = FindingId.RESERVE_SHORT if timing.duration < grace else FindingId.OVER_BUDGET
            findings.append(kind.finding(message, container.name, severity=Severity.WARNING))
        return findings

    def _inlined(self, container: Container) -> Container:
        """The container with its author's hook, and the text of each script in its call's place."""
        if not (container.pre_stop and container.volume_mounts):
            return container
        hook = unwrap(container, None).hook
        if not (hook and hook.argv):
            return container
        argv = _as_script(hook.argv)
        text = _CALL.sub(partial(self._call, container.name), argv.text)
        if container.name not in self._files:
            return container
        command = (*argv.before, text, *argv.after)
        return replace(container, lifecycle=Lifecycle(Handler(exec=Exec(command))))

    def _call(self, container: str, call: re.Match[str]) -> str:
        for file in self._mounts.files_at(container, call["path"]):
            if not call["shell"] and not file.mode & _EXECUTABLE:
                self._broken.append(_not_executable(container, file))
                break
            script = self._read(self._namespace.name, file.config_map, file.key)
            if script and (shell := _shell_for(script, call["shell"])):
                self._files.setdefault(container, file)
                return f"{call['before']}{shell} -c {shlex.quote(script)} {call['path']}"
        return call[0]


class _Script(NamedTuple):
    before: Sequence[str]
    text: str
    after: Sequence[str]


def _as_script(argv: Sequence[str]) -> _Script:
    script = inline_script(argv[1:]) if program_name(argv[0]) in READABLE_SHELLS else None
    if script is None:
        return _Script(("sh", "-c"), shlex.join(argv), ())
    at = len(argv) - len(script.parameters) - 1
    return _Script(argv[:at], script.text, argv[at + 1 :])


def _shell_for(script: str, caller: str | None) -> str | None:
    if caller:
        return "bash" if caller.strip() in (".", "source") else caller.strip()
    if shebang := _SHEBANG.match(script):
        return shebang[1]
    return None if script.startswith("#!") else "sh"


def _not_executable(container: str, file: MountedFile) -> Finding:
    return FindingId.HOOK_BROKEN.finding(
        f"its hook runs {file.key} from the ConfigMap {file.config_map}, which is mounted with "
        f"mode 0{file.mode:o} and so is not executable; give the volume defaultMode: 0755",
        container,
    )
