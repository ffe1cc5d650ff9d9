"""Whether a container's command passes the stop signal on to the server that it starts."""

from collections.abc import Sequence
from enum import Enum, auto

from webhook.shell.commands import (
    QUICK,
    READABLE_SHELLS,
    TESTS,
    assignments,
    inline_script,
    program_name,
)
from webhook.shell.cost import CostBudget, UnreadableError
from webhook.shell.syntax import Command, split

_PACKAGE_MANAGERS = frozenset({"npm", "npx", "pnpm", "yarn"})
_FILTERS = frozenset({"awk", "cat", "grep", "sed", "tail", "tee"})
_IDLE = QUICK | TESTS | _FILTERS | {"", "exit", "export", "rm", "set", "sleep", "wait"}
_BRANCHES = ("if", "case", "{", "(")


class Keeper(Enum):
    """What keeps the signal."""

    SCRIPT = auto()
    SOME_SHELLS = auto()  # others replace themselves with the script's last command
    PACKAGE_MANAGER = auto()


def signal_keeper(command: Sequence[str], args: Sequence[str], budget: CostBudget) -> Keeper | None:
    argv = [*command, *args]
    name = program_name(argv[0]) if argv else ""
    if name in _PACKAGE_MANAGERS:
        return Keeper.PACKAGE_MANAGER
    # With no `command`, the image's entry point may be an init that signals every process.
    script = inline_script(argv[1:]) if command and name in READABLE_SHELLS else None
    if script is None:
        return None
    try:
        return _keeper(split(script.text, name == "bash", budget), name == "bash")
    except UnreadableError:
        return None


def _keeper(script: list[Command], bash: bool) -> Keeper | None:
    every = [each for command in script for each in (command, *command.inner)]
    if not script or any(_program(each) == "trap" for each in every):
        return None
    last = script[-1]
    # In a pipeline or a background job, `exec` replaces only a child of the shell.
    piped = len(script) > 1 and script[-2].operator == "|"
    in_front = [c for outer in script if outer.operator != "&" for c in (outer, *outer.inner)]
    for each in in_front:
        if _program(each) == "exec" and each.words[1:] and each.operator != "|":
            return Keeper.PACKAGE_MANAGER if each.words[1] in _PACKAGE_MANAGERS else None
    if not (keeper := _keeper_of_last(script, piped, bash)):
        return Keeper.PACKAGE_MANAGER if _program(last) in _PACKAGE_MANAGERS else None
    # A file that it reads in may set a trap, or start the server with `exec`.
    unseen = any(_program(each) in (".", "source", "eval") for each in every)
    return Keeper.SOME_SHELLS if unseen else keeper


def _keeper_of_last(script: list[Command], piped: bool, bash: bool) -> Keeper | None:
    last = script[-1]
    if not _starts_a_program(script):
        return None
    if any(each.operator == "&" and _starts_a_program([each]) for each in script):
        only_waits = not _starts_a_program([last]) or last.operator == "&"
        if only_waits:
            return Keeper.SCRIPT
    if last.inner:  # a loop is the script's own work, and no server
        is_branch = last.words[0] in _BRANCHES and _starts_a_program([last])
        return Keeper.SOME_SHELLS if is_branch else None
    if _program(last) in ("sleep", "tail") and not piped:
        return None  # it did its work, and idles
    if piped or _program(last) in _IDLE or (bash and last.redirected):
        return Keeper.SCRIPT
    return None if bash else Keeper.SOME_SHELLS


def _starts_a_program(script: list[Command]) -> bool:
    commands = (each for outer in script for each in (outer, *outer.inner) if not each.inner)
    return any(_program(command) not in _IDLE for command in commands)


def _program(command: Command) -> str:
    _, words = assignments(command.words)
    return program_name(words[0].strip("\"'")) if words else ""
