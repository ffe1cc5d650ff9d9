"""Reads an exec hook for the time that it takes, without running any of it.

It follows a script's plain commands from the top, and takes them to succeed, except for tests. A
compound command, or one that only may run, is a step of unknown length. After a step that may end
the script, no sleep is certain.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from webhook.programs import command_lead, limiting_variable, stops_a_server
from webhook.shell import commands
from webhook.shell.commands import QUICK, TESTS, Arguments, program_name, shell_of
from webhook.shell.cost import MAX_DEPTH, CostBudget, UnreadableError
from webhook.shell.syntax import Command, split
from webhook.shell.variables import Environment, Variables, mentioned

_ONE_SLEEP = re.compile(r"\s*+[\w/]*sleep[ \t]++[^\s;&|]++[ \t]*+;?\s*+")
_PLAIN_NAME = re.compile(r"[\w.+-]{1,40}", re.ASCII)
# Other arguments may be secrets, so only these are ever repeated in a message.
_VERBS = frozenset({"drain", "halt", "leave", "quit", "shutdown", "stop"})
_CHATTER = frozenset({":", "true", "echo", "printf", "cd", "trap"})
_END_THE_SCRIPT = frozenset({"exit", "return", "eval", "alias", "enable"})
_TAKE_NO_TIME = frozenset({"exit", "export", "local", "return", "set", "shift", "unset"})
_OPTIONS = re.compile("[-+][a-mo-su-zA-Z]+|errexit|nounset|pipefail")  # -n and -t end the script


class Reading(Struct, frozen=True, gc=False):
    """Times are in milliseconds."""

    sleeps: int = 0  # certain, when the hook's commands succeed
    lead: int = 0  # the part of that before its first other command
    longest: int = 0  # the larger of the sleeps and the limits that the spec shows
    known: bool = True  # `longest` covers all that it does
    only_sleeps: bool = False  # a native sleep would do the same
    program: str | None = None  # a name for it in messages
    stops_after: int | None = None  # the sleeps before it stops the server, if it does


_QUICK, _UNKNOWN = Reading(), Reading(known=False)


def read_argv(argv: Sequence[str], env: Environment, budget: CostBudget) -> Reading:
    hook = _Hook(budget)
    try:
        reading, _ = hook.program(argv, env, 0)
    except UnreadableError:
        return Reading(known=False, program=_name([argv]))
    return replace(
        reading,
        only_sleeps=reading.only_sleeps and _is_one_sleep(argv),
        program="sleep" if reading.sleeps and not hook.programs else _name(hook.programs or [argv]),
        stops_after=hook.stops_after,
    )


class _Hook:
    """The programs that one hook starts. Each gives a reading, and whether it may fail."""

    def __init__(self, budget: CostBudget) -> None:
        self.budget = budget
        self.programs: list[Arguments] = []  # all but sleeps and tests, in the order met
        self.stops_after: int | None = None
        self._slept = 0

    def meet(self, argv: Arguments) -> None:
        self.programs.append(argv)
        may_stop = self.stops_after is None and program_name(argv[0]) not in _CHATTER
        if may_stop and stops_a_server(argv):
            self.stops_after = self._slept + (command_lead(argv) or 0)

    def program(self, argv: Arguments, env: Environment, depth: int) -> tuple[Reading, bool]:
        if depth > MAX_DEPTH:
            raise UnreadableError
        name, arguments = program_name(argv[0]), argv[1:]
        if name == "sleep":
            times = [commands.interval(argument) for argument in arguments]
            if not times or None in times:
                return _UNKNOWN, None not in arguments
            time = sum(filter(None, times))
            self._slept += time
            return Reading(time, time, time, only_sleeps=True), False
        if name == "timeout" and (timeout := commands.timeout(arguments)):
            reading, may_fail = self.program(timeout.command, env, depth + 1)
            return _limited(reading, timeout), may_fail or 0 < timeout.limit <= reading.longest
        if name in commands.READABLE_SHELLS and (script := commands.inline_script(arguments)):
            shell = _Shell(self, Variables(env, script.parameters), script.errexit, depth + 1)
            return shell.run(split(script.text, name == "bash", self.budget))
        if name in commands.PREFIXES:
            names, command = commands.assignments(arguments)
            if commands.starts_with_program(command):
                return self.program(command, Variables(env, ()).for_child(names), depth + 1)
        if _is_test(argv):
            return _QUICK, True
        self.meet(argv)
        if lead := command_lead(argv):
            return Reading(lead, lead, lead, known=False), False
        if limit := commands.interval(env.get(limiting_variable(argv) or "")):
            return Reading(longest=limit), False
        return _QUICK if name in QUICK else _UNKNOWN, False


class _Shell:
    """One script, command by command."""

    def __init__(self, hook: _Hook, variables: Variables, errexit: bool, depth: int) -> None:
        self._hook, self._variables, self._errexit, self._depth = hook, variables, errexit, depth
        self._steps: list[Reading] = []
        self._functions: set[str] = set()
        self._functions_may_fail = self._functions_may_end = False
        self._may_have_ended = False
        self._has_limit = False  # the first stage of the pipeline at hand has one

    def run(self, script: list[Command]) -> tuple[Reading, bool]:
        may_fail, before = False, ";"
        for command in script:
            if before == "||" and not may_fail:
                before = before if command.operator == "|" else command.operator
                continue
            certain = before != "|" and not (before in ("&&", "||") and may_fail)
            failing = self._command(command, certain and not self._may_have_ended, before == "|")
            may_fail = failing or (may_fail and not certain)
            if failing and self._errexit and command.operator not in ("&&", "||"):
                self._may_have_ended = True
            before = command.operator
        return _in_a_row(self._steps), may_fail or self._may_have_ended

    def _command(self, command: Command, certain: bool, piped: bool) -> bool:
        """Add its steps, and say whether it may fail."""
        if command.function:
            self._define(command)
            return False
        if command.substitutes or command.opens_file or command.operator == "|":
            self._steps.append(_UNKNOWN if command.substitutes and not piped else _QUICK)
        self._may_have_ended |= command.may_abort
        if certain and not (command.inner or command.may_abort):
            steps = len(self._steps)
            may_fail = self._plain(command)
            self._has_limit = any(step.longest > step.sleeps for step in self._steps[steps:])
            return may_fail
        # A pipeline's later stages end with their input, so a limit on the first bounds them all.
        self._has_limit &= piped
        quick = not command.inner and (_first_word(command) in QUICK or _is_test(command.words))
        if not self._has_limit:
            self._steps.append(_QUICK if quick else _UNKNOWN)
        may_fail, may_end = self._effects(command)
        self._may_have_ended |= may_end
        return may_fail

    def _plain(self, command: Command) -> bool:
        variables, expand = self._variables, self._variables.expand
        exports = command.words[:1] == ["export"]
        written, words = commands.assignments(command.words[exports:])
        assigned = {name: expand(word, split=False) for name, word in written.items()}
        if not words and len(assigned) == 1 and command.operator != "|":
            variables.forget(mentioned(command.words))
            variables.changed |= assigned
            return command.may_fail
        argv = [expand(word) for word in words]
        name = argv[0] if argv and not exports else "export"
        may_fail = False
        if name in self._functions or name in (".", "source", "read", "wait", "eval"):
            self._steps.append(_UNKNOWN)
        elif argv == ["sleep", None]:
            # The image may set the variable, so a fallback is likely but not certain.
            usual = commands.interval(expand(words[1], fallbacks=True))
            self._steps.append(Reading(longest=usual or 0, known=False))
        elif name not in _TAKE_NO_TIME and argv != ["exec"]:
            self._hook.budget.spend(len(variables.changed) // 64)
            env = variables.for_child(assigned)
            step, may_fail = self._hook.program(argv[name == "exec" :], env, self._depth)
            self._steps.append(step)
        failing, may_end = self._effects(command, seen=True)
        self._may_have_ended |= may_end
        return may_fail or failing

    def _define(self, function: Command) -> None:
        """Calls are not followed. Any of them may do what any function does."""
        may_fail, may_end = self._effects(function, seen=True)
        self._functions.add(function.function or "")
        self._functions_may_fail |= may_fail
        self._functions_may_end |= may_end
        for command in function.inner:
            self._variables.untrusted.update(mentioned(command.words))

    def _effects(self, outer: Command, seen: bool = False) -> tuple[bool, bool]:
        """Forget what it may change. Say whether it may fail, and whether it may end the script."""
        may_fail = may_end = False
        for command in (outer, *outer.inner):
            self._variables.forget(mentioned(command.words))
            _, words = commands.assignments(command.words)
            argv = [self._variables.expand(word) for word in words]
            name = argv[0] if argv else ":"
            if name in (".", "source", "eval"):
                self._variables.forget_all()
                self._errexit = True
            elif name in ("set", "shift"):
                may_end |= self._set(argv)
            elif name in self._functions:
                may_fail |= self._functions_may_fail
                may_end |= self._functions_may_end
            elif not (seen or command.inner or _is_test(argv) or name in ("sleep", *_TAKE_NO_TIME)):
                self._hook.meet(argv or [":"])
            if name == "return" and outer.function:
                may_fail = True
            elif _ends_the_script(name, words) or command.may_abort:
                may_end = True
            elif command.function and command is not outer:
                may_end = True  # what it defines is not followed
            if not command.tested:
                may_fail |= command.may_fail or name == "read" or _is_test(argv)
        return may_fail, may_end or (may_fail and self._errexit and bool(outer.inner))

    def _set(self, argv: Arguments) -> bool:
        """`set` or `shift`. True if the rest of the script may not run."""
        words = [word or "-n" for word in argv[1:]]
        self._errexit |= any(word == "errexit" or re.match("-.*e", word) for word in words)
        if argv[0] == "shift" or not all(map(_OPTIONS.fullmatch, words)):
            self._variables.forget("123456789")
        return any(word == "noexec" or re.match("-[a-z]*[nt]", word) for word in words)


def _first_word(command: Command) -> str:
    return program_name(command.words[0]) if command.words else ":"


def _is_test(argv: Arguments) -> bool:
    return bool(argv) and (argv[0] in TESTS or argv[-1] == "]]")


def _ends_the_script(name: str | None, words: Sequence[str]) -> bool:
    if name == "exec":
        return len(words) > 1
    if name == "kill":
        return words[-1] in ("0", "-1") or any("$$" in word for word in words)
    # `eval "$(app env)"` only sets variables.
    return name in _END_THE_SCRIPT and not (name == "eval" and "$(" in words[-1])


def _in_a_row(steps: Sequence[Reading]) -> Reading:
    pauses = list(takewhile(lambda step: step.only_sleeps, steps))
    sleeps = sum(step.sleeps for step in steps)
    longest = max(sleeps, sum(step.longest for step in steps if step.longest > step.sleeps))
    # Sleeps and limits may add up, but a limit is rarely reached.
    known = all(step.known for step in steps) and longest >= sum(step.longest for step in steps)
    lead = sum(step.lead for step in steps[: len(pauses) + 1])
    return Reading(sleeps, lead, longest, known, only_sleeps=len(pauses) == len(steps))


def _limited(reading: Reading, timeout: commands.Timeout) -> Reading:
    if not timeout.limit or (reading.known and reading.longest <= timeout.limit):  # 0 is no limit
        return replace(reading, only_sleeps=False)
    sleeps, lead = min(reading.sleeps, timeout.limit), min(reading.lead, timeout.limit)
    return Reading(sleeps, lead, timeout.limit + timeout.kill_after)


def _is_one_sleep(argv: Sequence[str]) -> bool:
    if shell := shell_of(argv):
        rest = argv[len(shell) :]
        return len(rest) == 2 and rest[0] == "-c" and bool(_ONE_SLEEP.fullmatch(rest[1]))
    if program_name(argv[0]) == "busybox":
        argv = argv[1:]
    return len(argv) == 2 and program_name(argv[0]) == "sleep"


def _name(programs: Sequence[Arguments]) -> str | None:
    slow = (argv for argv in programs if program_name(argv[0]) not in QUICK)
    argv = next(slow, programs[0])
    verb = f" {argv[1]}" if len(argv) > 1 and argv[1] in _VERBS else ""
    name = program_name(argv[0])
    return name + verb if _PLAIN_NAME.fullmatch(name) else None
