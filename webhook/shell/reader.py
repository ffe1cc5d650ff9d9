"""Reads an exec hook's argv for the time that it takes."""

import re
from collections.abc import Sequence
from functools import reduce

from msgspec import Struct

from webhook.shell.commands import QUICK, SHELLS, Arguments, program_name
from webhook.shell.cost import CostBudget, UnreadableError
from webhook.shell.expansion import Environment, Expander
from webhook.shell.interpreter import Shell
from webhook.shell.paths import Path, Scope
from webhook.shell.steps import Program

_START = Path(Scope())
_ONE_SLEEP = re.compile(r"\s*+[\w/]*sleep[ \t]++[^\s;&|]++[ \t]*+;?\s*+")
_PLAIN_NAME = re.compile(r"[\w.+-]{1,40}", re.ASCII)
# Other arguments may be secrets, so only these are ever repeated in a message.
_VERBS = frozenset({"drain", "halt", "leave", "quit", "shutdown", "stop"})


class Reading(Struct, frozen=True, gc=False):
    """Times are in milliseconds."""

    sleeps: int = 0  # certain, when the hook's commands succeed
    lead: int = 0  # the part of that before its first other command
    longest: int = 0  # the larger of the sleeps and the limits that the spec shows
    known: bool = True  # `longest` covers all that it does
    only_sleeps: bool = False  # a native sleep would do the same
    program: str | None = None  # a name for it in messages


def read_argv(argv: Sequence[str], env: Environment, budget: CostBudget) -> Reading:
    seen: list[Arguments] = []
    try:
        outcomes = Shell(Expander(env), budget, seen).run(Program(list(argv), {}), _START)
    except UnreadableError:
        return Reading(known=False, program=_name([argv]))
    end = reduce(Path.merge, outcomes.values())
    only_sleeps = end.leading and end.known and _is_one_sleep(argv)
    name = "sleep" if end.slept and not seen else _name(seen or [argv])
    longest = max(end.slept, end.shown + end.limited)
    known = end.known and longest >= end.slept + end.shown  # else sleeps and limits may add up
    return Reading(end.slept, end.lead, longest, known, only_sleeps, name)


def shell_of(argv: Sequence[str]) -> tuple[str, ...] | None:
    """The words that start a shell, if the argv begins with them."""
    if argv and program_name(argv[0]) in SHELLS:
        return (argv[0],)
    if len(argv) > 1 and program_name(argv[0]) == "busybox" and argv[1] in ("sh", "ash"):
        return argv[0], argv[1]
    return None


def _is_one_sleep(argv: Sequence[str]) -> bool:
    if shell := shell_of(argv):
        rest = argv[len(shell) :]
        return len(rest) == 2 and rest[0] == "-c" and bool(_ONE_SLEEP.fullmatch(rest[1]))
    if program_name(argv[0]) == "busybox":
        argv = argv[1:]
    return len(argv) == 2 and program_name(argv[0]) == "sleep"


def _name(commands: Sequence[Arguments]) -> str | None:
    slow = (argv for argv in commands if program_name(argv[0]) not in QUICK)
    argv = next(slow, commands[0])
    verb = f" {argv[1]}" if len(argv) > 1 and argv[1] in _VERBS else ""
    name = program_name(argv[0])
    return name + verb if _PLAIN_NAME.fullmatch(name) else None
