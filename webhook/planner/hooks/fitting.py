"""Fits the wrapper to one shell and one container, so that the hook runs as it did."""

import re

from msgspec.structs import replace

from webhook.planner.findings import printable
from webhook.planner.hooks import http, toolbox
from webhook.planner.hooks.applets import APPLETS
from webhook.planner.hooks.variables import Variables
from webhook.planner.hooks.wrapper import MAX_WORD, Wrapper, parse
from webhook.planner.settings.declarations import Order, Settings
from webhook.planner.settings.values import Command
from webhook.pod import Container, Handler
from webhook.shell import shell_of
from webhook.shell.commands import program_name

# A `before` that is only one of these is over at once, so the wrapper need not end it.
_INSTANT = frozenset({":", "kill", "killall", "mkdir", "pkill", "rm", "touch", "true"})
_ONE_COMMAND = re.compile(r"([\w/:]++)(?: [-\w/.> ]*+)?")
# The shell takes hidden arguments back in quadratic time, and the script names each port twice.
_MAX_HIDDEN_ARGUMENTS = 1000
_MAX_PORTS = 5000


class CannotWrapError(Exception):
    """The message gives the reason and the cure."""


def fit(
    shell: tuple[str, ...], container: Container, settings: Settings, hook: Handler | Command | None
) -> Wrapper:
    """The wrapper around this hook, with no times yet. Raises CannotWrapError."""
    variables = Variables(container, shell)
    if _does_nothing(hook):
        hook = None  # as the next pass will find it, since the wrapper holds no trace of it
    waits = bool(settings.wait_for_connections and container.tcp_ports)
    beside = settings.order is Order.HOOK_FIRST and hook is not None
    lasting = bool(settings.before and not _is_instant(settings.before))
    unset = variables.disturbing(plain=not (waits or beside or lasting))

    wrapper = Wrapper(shell, ends_before=lasting, unset=unset)
    if isinstance(hook, Handler) and hook.http_get is not None:
        wrapper = _with_request(wrapper, hook, container)
    else:
        wrapper = _with_command(wrapper, hook, variables)
    if shell not in toolbox.SHELLS:
        # Alpine has `sleep` only in /bin, and `env` only in /usr/bin.
        folders = ("/bin", "/usr/bin") if unset or wrapper.carried else ("/bin",)
        wrapper = replace(wrapper, own_path=not all(map(variables.path_has, folders)))
    if settings.before:
        wrapper = _with_before(wrapper, settings.before, variables)

    _check_arguments(wrapper, hidden=beside or bool(settings.before))
    if waits and len(container.tcp_ports) > _MAX_PORTS:
        raise CannotWrapError("it has too many ports to watch; turn wait-for-connections off")
    return wrapper


def _does_nothing(hook: Handler | Command | None) -> bool:
    if not isinstance(hook, Handler):
        return False
    return hook.tcp_socket is not None or (hook.sleep is not None and not hook.sleep.seconds)


def _with_request(wrapper: Wrapper, hook: Handler, container: Container) -> Wrapper:
    try:
        arguments = http.wget_arguments(hook.http_get or {}, container)
    except ValueError as error:
        raise CannotWrapError(f"{error}; replace it with the command setting") from None
    return replace(wrapper, hook=arguments, http=True)


def _with_command(
    wrapper: Wrapper, hook: Handler | Command | None, variables: Variables
) -> Wrapper:
    shell = wrapper.shell
    argv = _argv(hook, shell, variables)
    if not argv:
        return wrapper
    if argv[0].startswith("-") or parse(argv):
        raise _misread("a shell")
    carried = _carried(wrapper, argv, variables)
    shadowed = _may_be_shadowed(argv, shell)
    if carried and ("=" in argv[0] or (shadowed and argv[0] in APPLETS)):
        raise _misread("env")
    return replace(wrapper, hook=argv, carried=carried, look_up=shadowed and not carried)


def _with_before(wrapper: Wrapper, before: Command, variables: Variables) -> Wrapper:
    argv = _argv(before, wrapper.shell, variables)
    if argv[0].startswith("-"):
        raise _misread("a shell")
    # Shell text may count on what BASH_ENV sets up.
    if isinstance(before, str) and "BASH_ENV" in wrapper.unset:
        argv = (wrapper.env, *_assignments(["BASH_ENV"], variables), *argv)
    look_up = wrapper.look_up or _may_be_shadowed(argv, wrapper.shell)
    return replace(wrapper, before=argv, look_up=look_up)


def _argv(
    hook: Handler | Command | None, shell: tuple[str, ...], variables: Variables
) -> tuple[str, ...]:
    if isinstance(hook, str):
        return (*shell, "-c", hook)
    if not isinstance(hook, Handler):
        return hook or ()
    if not (hook.sleep and hook.sleep.seconds):
        return hook.argv
    seconds = str(hook.sleep.seconds)
    if shell in toolbox.SHELLS:
        return (shell[0], "sleep", seconds)
    return ("sleep" if variables.path_has("/bin") else "/bin/sleep", seconds)


def _is_instant(command: Command) -> bool:
    if not isinstance(command, str):
        return program_name(command[0]) in _INSTANT
    match = _ONE_COMMAND.fullmatch(command.strip())
    return match is not None and program_name(match[1]) in _INSTANT


def _may_be_shadowed(argv: tuple[str, ...], shell: tuple[str, ...]) -> bool:
    """Whether this shell might run an applet in place of the image's program."""
    if "/" in argv[0] or program_name(shell[0]) in ("bash", "dash"):
        return False
    if shell in toolbox.SHELLS:
        return True
    return argv[0] in APPLETS and argv[0] not in ("sleep", program_name(shell[0]))


def _carried(wrapper: Wrapper, argv: tuple[str, ...], variables: Variables) -> tuple[str, ...]:
    """The variables that `env` must give back to the hook."""
    program = program_name(argv[0])
    if program == "sleep" or argv[0] in toolbox.PROGRAMS:
        return ()  # it has no use for them
    if shell_of(argv) and program == program_name(wrapper.shell[0]):
        return _assignments(list(wrapper.unset), variables)  # it would lose the others by itself
    return _assignments([*variables.lost(), *wrapper.unset], variables)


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
    words = (*wrapper.before, *wrapper.carried, *wrapper.hook)
    if hidden and len(words) > _MAX_HIDDEN_ARGUMENTS:
        raise CannotWrapError(
            f"before and hook-first allow {_MAX_HIDDEN_ARGUMENTS:,} arguments; use a script file"
        )
    limit = MAX_WORD
    if hidden:
        limit -= len(f"lameduck_{len(wrapper.shell) + len(words)}=")
    if wrapper.http:
        limit -= len("http://[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]")
    if any(len(word.encode(errors="replace")) > limit for word in words):
        raise CannotWrapError(
            "in the wrapper, an argument would pass Linux's limit of 128 KiB; move it to a file"
        )


def _misread(reader: str) -> CannotWrapError:
    return CannotWrapError(f"{reader} would misread its program; give that program's full path")
