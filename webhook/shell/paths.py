"""What is certain about all the ways in which a script can have got to one point."""

from collections.abc import Mapping
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from webhook.shell.cost import check_names
from webhook.shell.syntax import Node


class Flow(Enum):
    """How a command ended."""

    OK = auto()
    FAILED = auto()
    EXITED_OK = auto()
    EXITED_FAILED = auto()
    RETURNED = auto()
    BROKE = auto()
    CONTINUED = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and these are hot keys


class Scope(Struct, frozen=True):
    """What the script has changed so far. None stands for a value that is no longer known."""

    variables: dict[str, str | None] = {}
    functions: dict[str, Node | None] = {}
    inherits: bool = True  # the other variables still have the values that the shell started with
    errexit: bool = False  # `set -e` may be on

    def assign(self, values: Mapping[str, str | None]) -> "Scope":
        variables = {**self.variables, **values}
        check_names(variables)
        return replace(self, variables=variables)

    def define(self, name: str, body: Node) -> "Scope":
        functions = self.functions | {name: body}
        check_names(functions)
        return replace(self, functions=functions)

    def forget(self) -> "Scope":
        return replace(self, variables={}, inherits=False)

    def knows_no_more_than(self, merged: "Scope") -> bool:
        """For a merge of this scope. Comparing the functions' whole trees would cost too much."""
        undefined = [[body is None for body in s.functions.values()] for s in (self, merged)]
        same_rest = replace(self, functions={}) == replace(merged, functions={})
        return same_rest and undefined[0] == undefined[1]

    def merge(self, other: "Scope") -> "Scope":
        if self is other:
            return self
        variables, functions = self.variables, self.functions
        if variables is not other.variables:
            agreed = variables.items() & other.variables.items()
            variables = dict.fromkeys(variables | other.variables) | dict(agreed)
            check_names(variables)
        if functions is not other.functions:
            same = functions.keys() & other.functions.keys()
            kept = {
                name: functions[name] for name in same if functions[name] is other.functions[name]
            }
            functions = dict.fromkeys(functions | other.functions) | kept
            check_names(functions)
        return Scope(
            variables, functions, self.inherits and other.inherits, self.errexit or other.errexit
        )


class Path(Struct, frozen=True):
    """Times are in milliseconds from the start of the hook."""

    scope: Scope
    slept: int = 0
    lead: int = 0
    leading: bool = True  # nothing but sleeps so far
    shown: int = 0  # time beyond `slept` that the spec shows as a limit
    known: bool = True  # `slept + shown` is all the time that it takes
    limited: int = 0  # the part of `slept` that falls inside those limits
    jobs_until: int = 0  # background jobs sleep at least until then

    def sleep(self, time: int) -> "Path":
        lead = self.lead + time if self.leading else self.lead
        return replace(self, slept=self.slept + time, lead=lead)

    def act(self, known: bool = True, limit: int = 0) -> "Path":
        """After a command that is not a sleep."""
        return replace(self, leading=False, known=self.known and known, shown=self.shown + limit)

    def within(self, scope: Scope) -> "Path":
        return replace(self, scope=scope)

    def merge(self, other: "Path") -> "Path":
        if self is other:
            return self
        return Path(
            self.scope.merge(other.scope),
            min(self.slept, other.slept),
            min(self.lead, other.lead),
            self.leading and other.leading,
            max(self.shown, other.shown),
            self.known and other.known and self.slept == other.slept,
            min(self.limited, other.limited),
            min(self.jobs_until, other.jobs_until),
        )


Outcomes = dict[Flow, Path]


def either(path: Path) -> Outcomes:
    return {Flow.OK: path, Flow.FAILED: path}


def may_exit(path: Path) -> Outcomes:
    return either(path) | {Flow.EXITED_OK: path, Flow.EXITED_FAILED: path}


def join(outcomes: Outcomes, more: Outcomes) -> Outcomes:
    """Add to the first argument, and return it."""
    for flow, path in more.items():
        outcomes[flow] = outcomes[flow].merge(path) if flow in outcomes else path
    return outcomes


def pop(outcomes: Outcomes, *flows: Flow) -> Path | None:
    """Remove these ways of ending, and return what is certain of them all."""
    merged = None
    for flow in flows:
        if path := outcomes.pop(flow, None):
            merged = merged.merge(path) if merged else path
    return merged


def as_process(outcomes: Outcomes, scope: Scope) -> Outcomes:
    """As the parent sees a child: only its status gets out."""
    seen: Outcomes = {}
    for flow, inner in outcomes.items():
        path = replace(inner, scope=scope, jobs_until=0)
        if flow not in (Flow.FAILED, Flow.EXITED_FAILED):
            join(seen, {Flow.OK: path})
        if flow not in (Flow.OK, Flow.EXITED_OK):
            join(seen, {Flow.FAILED: path})
    return seen
