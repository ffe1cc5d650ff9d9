"""What the table says about a command. In an argv, None is a word whose value cannot be read."""

import re
from collections.abc import Iterator, Sequence

from webhook.pod import Container
from webhook.programs.entries import (
    DrainsItself,
    LimitedBy,
    NeedsShell,
    TableEntry,
    WaitsFirst,
    Words,
)
from webhook.programs.index import index
from webhook.programs.table import TABLE

Argv = Sequence[str | None]

_SECONDS = re.compile(r"[0-9]{1,9}")
_MOST_WORDS = 32
_STOP = re.compile(r"-*(graceful-|wait-)?(stop|quit|quitquitquit|shutdown|halt)(\.sh|\?.*)?", re.I)
_OTHER_SIGNAL = re.compile(r"-(-signal=)?(SIG)?(HUP|USR[12]|CONT|STOP|TSTP|0|1|10|12)", re.I)
_DRAINERS = [entry for entry in TABLE if isinstance(entry, DrainsItself)]
_NEEDS_SHELL = index(NeedsShell, lambda entry: [entry.command])
_WAITS_FIRST = index(WaitsFirst, lambda entry: entry.command[:1])
_LIMITED_BY = index(LimitedBy, lambda entry: entry.command[:1])


def program_of(argv: Argv) -> str:
    if not argv or argv[0] is None:
        return ""
    return argv[0][-256:].rpartition("/")[2]  # no file has a longer name


def runs(argv: Argv, command: Words) -> bool:
    return (program_of(argv), *argv[1 : len(command)]) == command


def proves_a_shell(program: str) -> bool:
    """Whether a program of this name, such as `solr`, works only where there is a shell."""
    return program in _NEEDS_SHELL


def command_lead(argv: Argv) -> int | None:
    """The milliseconds that this command waits before it stops anything, if it is known to."""
    for entry in _WAITS_FIRST.get(program_of(argv), ()):
        if runs(argv, entry.command):
            seconds = _last_value(argv, entry.flags)
            if seconds and _SECONDS.fullmatch(seconds):
                return int(seconds) * 1000
    return None


def limiting_variable(argv: Argv) -> str | None:
    """The variable that holds the most seconds that this command takes."""
    for entry in _LIMITED_BY.get(program_of(argv), ()):
        if runs(argv, entry.command):
            return entry.variable
    return None


def stops_a_server(argv: Argv) -> bool:
    """Whether this command tells a server to stop, going by the words that all of them use."""
    program, words = program_of(argv), [word or "" for word in argv[1:_MOST_WORDS]]
    if program in ("kill", "killall", "pkill"):
        flags = " ".join(words).replace("-s ", "-").replace("--signal ", "-").split()
        return not any(_OTHER_SIGNAL.fullmatch(flag) for flag in flags)
    if program in ("mkdir", "rm", "touch") or any(runs(argv, e.command) for e in _DRAINERS):
        return False
    return any(_STOP.fullmatch(word[-64:].rpartition("/")[2]) for word in (program, *words))


def timed_commands(
    phrases: Sequence[str], container: Container
) -> Iterator[tuple[TableEntry, str]]:
    """The entries that time a command among a hook's phrases, each with what it says."""
    for word in dict.fromkeys(phrases):
        for waits in _WAITS_FIRST.get(word, ()):
            command = " ".join(waits.command)
            if command in phrases and any(flag in phrases for flag in waits.flags):
                yield waits, f"`{command} {waits.flags[0]}` waits before it stops anything"
        for limited in _LIMITED_BY.get(word, ()):
            command = " ".join(limited.command)
            names = (variable.name for variable in container.env or ())
            if command in phrases and limited.variable in names:
                yield limited, f"`{command}` takes at most {limited.variable} seconds"


def needs_shell(argv: Argv) -> NeedsShell | None:
    entries = _NEEDS_SHELL.get(program_of(argv))
    return entries[0] if entries else None


def _last_value(argv: Argv, flags: Words) -> str | None:
    value = None
    for word, following in zip(argv, [*argv[1:], None], strict=True):
        flag, equals, attached = (word or "").partition("=")
        if flag in flags:
            value = attached if equals else following
    return value
