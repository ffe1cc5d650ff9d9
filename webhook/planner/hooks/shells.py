"""Finds a shell that can wrap a container's hook and leave it working as it did."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile

from webhook.planner.hooks import toolbox, windows
from webhook.planner.hooks.fitting import CannotWrapError, fit
from webhook.planner.hooks.toolbox import Toolbox
from webhook.planner.hooks.windows import NodeSystem
from webhook.planner.hooks.wrapper import Wrapper, parse
from webhook.planner.settings.declarations import Settings, ShellChoice
from webhook.planner.settings.policy import Config
from webhook.planner.settings.values import Command
from webhook.pod import Container, Handler, Pod
from webhook.programs import proves_a_shell
from webhook.shell import shell_of
from webhook.shell.commands import program_name

__all__ = ["CannotWrapError", "Shells"]

IMAGE_SHELL = ("/bin/sh",)
_LAUNCHERS = ("catatonit", "dumb-init", "env", "nice", "nohup", "setsid", "timeout", "tini")
# Their options, times and variables. Not a new PATH or folder, which we would not share.
_NO_PROGRAM = re.compile(r"-(?!C|-chdir)|[0-9.]++[smhd]?\Z|(?!PATH=)\w++=")
# A name that is safe in a command, and short enough to leave a warning room for its cure.
_SHORT_NAME = re.compile(r"[a-z0-9][-a-z0-9]{0,19}")


class Shells:
    """The shells that one pod can be given."""

    def __init__(self, pod: Pod, config: Config) -> None:
        self._pod, self._config = pod, config

    @cached_property
    def _system(self) -> NodeSystem:
        return windows.node_system(self._pod)

    @cached_property
    def _toolbox(self) -> Toolbox:
        return Toolbox(self._pod, self._config)

    def wrapper(
        self,
        container: Container,
        settings: Settings,
        hook: Handler | Command | None,
        has_shell: bool | None,
    ) -> Wrapper:
        """The wrapper around this hook, with no times yet. Raises CannotWrapError.

        `has_shell` is what the table of known programs says of the image.
        """
        if self._system is NodeSystem.WINDOWS:
            raise CannotWrapError("on Windows only a native sleep is possible; delay in the hook")
        is_request = isinstance(hook, Handler) and hook.http_get is not None
        if is_request or settings.shell is ShellChoice.TOOLBOX:
            wrapper = fit(self._toolbox.shell, container, settings, hook, bool(has_shell))
            if cure := self._toolbox_cure(container):
                raise CannotWrapError(f"this needs the toolbox; {cure}")
            return wrapper

        problem = None
        for shell in self._candidates(container, settings.shell, hook, has_shell):
            try:
                return fit(shell, container, settings, hook, bool(has_shell))
            except CannotWrapError as error:
                problem = problem or str(error)
        if problem:
            raise CannotWrapError(problem)
        cure = self._toolbox_cure(container)
        if has_shell is False:
            raise CannotWrapError(f"its image has no shell; {cure}")
        name = container.name if _SHORT_NAME.fullmatch(container.name) else "NAME"
        raise CannotWrapError(
            f"no shell is known; if `kubectl exec POD -c {name} -- /bin/sh -c 'sleep 0'` "
            f"works, set lameduck.io/shell.{name}: image, or {cure}"
        )

    def _candidates(
        self,
        container: Container,
        choice: ShellChoice,
        hook: Handler | Command | None,
        has_shell: bool | None,
    ) -> Iterator[tuple[str, ...]]:
        """The shells that the container is sure to have, each once, the best first."""
        earlier = parse(container.pre_stop.argv) if container.pre_stop else None
        vouched = [IMAGE_SHELL] if choice is ShellChoice.IMAGE else []
        shells = dict.fromkeys([*vouched, *_shown_by_spec(container, earlier, hook)])
        if has_shell is not False:
            yield from shells
        usable = self._toolbox_cure(container) is None
        # A wrapper of ours keeps its toolbox, though its image has become known since.
        keeps_toolbox = usable and earlier is not None and earlier.shell in toolbox.SHELLS
        if keeps_toolbox and not shells:
            yield self._toolbox.shell
        if has_shell and IMAGE_SHELL not in shells:
            yield IMAGE_SHELL
        if usable and (choice is ShellChoice.AUTO or has_shell is False):
            yield self._toolbox.shell

    def _toolbox_cure(self, container: Container) -> str | None:
        """What must change before this container can have the toolbox."""
        if toolbox.path_is_taken(container):
            return f"move the mount or device at {toolbox.DIRECTORY}"
        if self._toolbox.name_is_taken:
            return f"rename the container or volume {toolbox.NAME}"
        if not self._toolbox.image:
            return "set toolboxImage: busybox:musl"
        if self._system is NodeSystem.EITHER and not self._toolbox.is_in_pod:
            return "keep the pod off Windows with a nodeSelector"
        return None


def _shown_by_spec(
    container: Container, earlier: Wrapper | None, hook: Handler | Command | None
) -> Iterator[tuple[str, ...]]:
    # The hook as it stands comes first, so that a wrapper of ours keeps its shell.
    if earlier:
        commands = [earlier.shell, earlier.hook]
    else:
        commands = [container.pre_stop.argv] if container.pre_stop else []
    if not isinstance(hook, str | None):
        commands.append(hook.argv if isinstance(hook, Handler) else hook)
    hooks = [argv for argv in commands if argv]
    probes = (container.liveness_probe, container.readiness_probe, container.startup_probe)
    commands += [container.command or (), *[p.exec.command or () for p in probes if p and p.exec]]
    for argv in dict.fromkeys(filter(None, commands)):
        shell = shell_of(_launched(argv))
        # The kubelet expands `$(NAME)` in a container's command, but not in its hook.
        if shell and shell[0] not in toolbox.PROGRAMS and "$" not in shell[0]:
            yield shell
    for argv in hooks:
        if argv[0].endswith(".sh") or proves_a_shell(program_name(argv[0])):
            yield IMAGE_SHELL


def _launched(argv: tuple[str, ...]) -> tuple[str, ...]:
    """What programs such as `env`, `timeout 30` and `tini --` go on to run."""
    if not argv or program_name(argv[0]) not in _LAUNCHERS:
        return argv
    return tuple(dropwhile(lambda w: program_name(w) in _LAUNCHERS or _NO_PROGRAM.match(w), argv))
