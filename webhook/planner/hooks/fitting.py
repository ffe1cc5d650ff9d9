"""Fits the wrapper to one shell and one container, so that the hook runs as it did."""

from itertools import chain

from msgspec.structs import replace

from webhook.planner.findings import printable
from webhook.planner.hooks import before, http, toolbox
from webhook.planner.hooks.applets import APPLETS
from webhook.planner.hooks.variables import Variables
from webhook.planner.hooks.wrapper import ENV, MAX_WORD, Wrapper, parse
from webhook.planner.settings.declarations import Order, Settings
from webhook.planner.settings.values import Command
from webhook.pod import Container, Handler
from webhook.shell import shell_of
from webhook.shell.commands import program_name

# The shell takes hidden arguments back in quadratic time, and looks for each port in turn.
_MAX_HIDDEN_ARGUMENTS = 1000
_MAX_PORTS = 5000


class CannotWrapError(Exception):
    """The message gives the reason and the cure."""


def fit(
    shell: tuple[str, ...],
    container: Container,
    settings: Settings,
    hook: Handler | Command | None,
    known_image: bool,
) -> Wrapper:
    """The wrapper around this hook, with no times yet. Raises CannotWrapError."""
    variables = Variables(container, shell)
    if _does_nothing(hook):
        hook = None  # as the next pass will find it, since the wrapper holds no trace of it
    is_request = isinstance(hook, Handler) and hook.http_get is not None
    argv = () if is_request else _argv(hook, shell)
    rescues = _uses_variables(argv, shell) and variables.may_lose_unseen(known_image)
    hidden = bool(settings.before) or (settings.order is Order.HOOK_FIRST and hook is not None)

    wrapper = Wrapper(shell, unset=variables.disturbing())
    if isinstance(hook, Handler) and is_request:
        wrapper = _with_request(wrapper, hook, container)
    elif argv:
        # `env` would take a program with = in its name for a variable.
        wrapper = replace(wrapper, rescues=rescues and "=" not in argv[0])
        wrapper = _with_command(wrapper, argv, variables)
    for command in settings.before:
        wrapper = _with_before(wrapper, command, variables)

    _check_arguments(wrapper, hidden)
    if settings.wait_for_connections and len(container.tcp_ports) > _MAX_PORTS:
        raise CannotWrapError("it has too many ports to watch; turn wait-for-connections off")
    return wrapper


def _does_nothing(hook: Handler | Command | None) -> bool:
    if not isinstance(hook, Handler):
        return False
    return hook.tcp_socket is not None or (hook.sleep is not None and not hook.sleep.seconds)


def _with_request(wrapper: Wrapper, hook: Handler, container: Container) -> Wrapper:
    try:
        arguments = http.arguments_of(hook.http_get or {}, container)
    except ValueError as error:
        raise CannotWrapError(f"{error}; replace it with the command setting") from None
    return replace(wrapper, hook=arguments, http=True)


def _with_command(wrapper: Wrapper, argv: tuple[str, ...], variables: Variables) -> Wrapper:
    if argv[0].startswith("-") or parse(argv):
        raise _misread("a shell")
    carried = _carried(wrapper, argv, variables)
    shadowed = _may_be_shadowed(argv, wrapper.shell)
    if carried and ("=" in argv[0] or (shadowed and argv[0] in APPLETS)):
        raise _misread("env")
    return replace(wrapper, hook=argv, carried=carried, look_up=shadowed and not carried)


def _with_before(wrapper: Wrapper, command: Command, variables: Variables) -> Wrapper:
    argv = before.with_traps(_argv(command, wrapper.shell))
    if argv[0].startswith("-"):
        raise _misread("a shell")
    # Shell text may count on what BASH_ENV sets up.
    if isinstance(command, str) and "BASH_ENV" in wrapper.unset:
        argv = (ENV, *_assignments(["BASH_ENV"], variables), *argv)
    return replace(
        wrapper,
        before=(*wrapper.before, argv),
        before_lasts=wrapper.before_lasts or not before.is_instant(command),
        look_up=wrapper.look_up or _may_be_shadowed(argv, wrapper.shell),
    )


def _argv(hook: Handler | Command | None, shell: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(hook, str):
        return (*shell, "-c", hook)
    if not isinstance(hook, Handler):
        return hook or ()
    if not hook.sleep:
        return hook.argv
    sleep = ("sleep", str(hook.sleep.seconds))
    return (shell[0], *sleep) if shell in toolbox.SHELLS else sleep


def _may_be_shadowed(argv: tuple[str, ...], shell: tuple[str, ...]) -> bool:
    """Whether this shell might run an applet in place of the image's program."""
    if "/" in argv[0] or program_name(shell[0]) in ("bash", "dash"):
        return False
    if shell in toolbox.SHELLS:
        return True
    return argv[0] in APPLETS and argv[0] not in ("sleep", program_name(shell[0]))


def _uses_variables(argv: tuple[str, ...], shell: tuple[str, ...]) -> bool:
    """Whether it would miss those that this shell drops. The same shell drops them by itself."""
    if not argv or _only_sleeps_or_is_ours(argv):
        return False
    return not shell_of(argv) or program_name(argv[0]) != program_name(shell[0])


def _only_sleeps_or_is_ours(argv: tuple[str, ...]) -> bool:
    return program_name(argv[0]) == "sleep" or argv[0] in toolbox.PROGRAMS


def _carried(wrapper: Wrapper, argv: tuple[str, ...], variables: Variables) -> tuple[str, ...]:
    """The variables that `env` must give back to the hook."""
    if _only_sleeps_or_is_ours(argv):
        return ()
    lost = variables.lost() if _uses_variables(argv, wrapper.shell) else []
    return _assignments([*lost, *wrapper.unset], variables)


def _assignments(names: list[str], variables: Variables) -> tuple[str, ...]:
    for name in names:
        if variables.values.get(name) is None:
            cure = "give it a literal value or another name"
            if not name.isidentifier():
                cure = "run the hook through bash, or rename the variable"
            raise CannotWrapError(
                f"a shell would lose the variable {printable(name, 40)}, whose value is not "
                f"literal; {cure}"
            )
    return tuple(f"{name}={variables.values[name]}" for name in dict.fromkeys(names))


def _check_arguments(wrapper: Wrapper, hidden: bool) -> None:
    """A wrapper that can't start would lose the delay and the hook."""
    words = (*chain(*wrapper.before), *wrapper.carried, *wrapper.hook)
    if hidden and len(words) > _MAX_HIDDEN_ARGUMENTS:
        raise CannotWrapError(
            f"before and hook-first allow {_MAX_HIDDEN_ARGUMENTS:,} arguments; use a script file"
        )
    limit = MAX_WORD
    if hidden:
        limit -= len(f"lameduck_{1 + len(wrapper.shell) + len(words)}=")
    if wrapper.http:
        limit -= len("http://[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]")
    if any(len(word.encode(errors="replace")) > limit for word in words):
        raise CannotWrapError(
            "in the wrapper, an argument would pass Linux's limit of 128 KiB; move it to a file"
        )


def _misread(reader: str) -> CannotWrapError:
    return CannotWrapError(f"{reader} would misread its program; give that program's full path")
