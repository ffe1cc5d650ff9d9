"""What the table says about a hook. In an argv, None is a word whose value cannot be read."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from webhook.pod import Container, Handler
from webhook.programs.entries import (
    Announces,
    DrainsItself,
    LimitedBy,
    NeedsPost,
    NeedsShell,
    TableEntry,
    WaitsFirst,
    Words,
)
from webhook.programs.table import first, index

Argv = Sequence[str | None]

_MOST_WORDS = 32
_LONGEST_TEXT = 2048
_WORD = re.compile(r"[\w.-]+")
_SECONDS = re.compile(r"[0-9]{1,9}")
_STOP = re.compile(r"-*(graceful-|wait-)?(stop|quit|quitquitquit|shutdown|halt)(\.sh|\?.*)?", re.I)
_KILLS = ("kill", "killall", "pkill")
_OTHER_SIGNAL = re.compile(r"-(-signal=)?(SIG)?(HUP|USR[12]|CONT|STOP|TSTP|0|1|10|12)", re.I)
_SENDS_A_POST = re.compile(r".*post.*|--data.*|--json|-[a-z]*d")

_NEEDS_SHELL = index(NeedsShell, lambda entry: [entry.command])
_WAITS_FIRST = index(WaitsFirst, lambda entry: entry.command[:1])
_LIMITED_BY = index(LimitedBy, lambda entry: entry.command[:1])
_DRAINERS = index(DrainsItself, lambda entry: [entry.path or entry.command[0]])
_ANNOUNCERS = index(Announces, lambda entry: entry.phrases)
_NEEDS_POST = index(NeedsPost, lambda entry: entry.paths)


def program_of(argv: Argv) -> str:
    if not argv or argv[0] is None:
        return ""
    return argv[0][-256:].rpartition("/")[2]  # no file has a longer name


def _runs(argv: Argv, command: Words) -> bool:
    return (program_of(argv), *argv[1 : len(command)]) == command


def proves_a_shell(program: str) -> bool:
    """Whether a program of this name, such as `solr`, works only where there is a shell."""
    return program in _NEEDS_SHELL


def command_lead(argv: Argv) -> int | None:
    """The milliseconds that this command waits before it stops anything, if it is known to."""
    for entry in _WAITS_FIRST.get(program_of(argv), ()):
        if _runs(argv, entry.command):
            seconds = _last_value(argv, entry.flags)
            if seconds and _SECONDS.fullmatch(seconds):
                return int(seconds) * 1000
    return None


def limiting_variable(argv: Argv) -> str | None:
    """The variable that holds the most seconds that this command takes."""
    for entry in _LIMITED_BY.get(program_of(argv), ()):
        if _runs(argv, entry.command):
            return entry.variable
    return None


def stops_a_server(argv: Argv) -> bool:
    """Whether this command tells a server to stop, going by the words that all of them use."""
    program, words = program_of(argv), [word or "" for word in argv[1:_MOST_WORDS]]
    if program in _KILLS:
        flags = " ".join(words).replace("-s ", "-").replace("--signal ", "-").split()
        return not any(_OTHER_SIGNAL.fullmatch(flag) for flag in flags)
    if program in ("mkdir", "rm", "touch") or _draining_command(argv):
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


def phrases_in(hook: Handler) -> list[str]:
    """Each word and each pair of words. None at all of a hook that is too long to look through."""
    words = _WORD.findall(_text_of(hook).lower())
    return [*words, *map(" ".join, pairwise(words))]


def needs_shell(argv: Argv) -> NeedsShell | None:
    return first(_NEEDS_SHELL, [program_of(argv)])


def drainer(hook: Handler, container: Container) -> DrainsItself | None:
    if not hook.http_get:
        return _draining_command(hook.argv)
    entry = first(_DRAINERS, [str(hook.http_get.get("path"))])
    is_sure = entry and any(variable.name == entry.variable for variable in container.env or ())
    return entry if is_sure else None


def announcer(phrases: Sequence[str]) -> Announces | None:
    entry = first(_ANNOUNCERS, phrases)
    does_more = entry and any(word in _KILLS or _STOP.fullmatch(word) for word in phrases)
    return None if does_more else entry


def refused_get(hook: Handler, container: Container) -> tuple[NeedsPost, str] | None:
    """The path that this hook asks for with a GET, where only a POST does anything."""
    text = _text_of(hook).lower()
    if not (path := next((path for path in _NEEDS_POST if path in text), None)):
        return None
    words = _WORD.findall(text)
    gets = {"curl", "wget"} & set(words) and not any(map(_SENDS_A_POST.fullmatch, words))
    shown = f"{text} {container.name[:64]} {(container.image or '')[:256]}"
    entry = _NEEDS_POST[path][0]
    if (hook.http_get or gets) and any(sign in shown for sign in entry.signs):
        return entry, path
    return None


def _text_of(hook: Handler) -> str:
    get = hook.http_get
    items = (str(get.get("port")), str(get.get("path"))) if get else hook.argv
    too_long = len(items) > _MOST_WORDS or sum(map(len, items)) > _LONGEST_TEXT
    return "" if too_long else " ".join(items)


def _draining_command(argv: Argv) -> DrainsItself | None:
    return next((e for e in _DRAINERS.get(program_of(argv), ()) if _runs(argv, e.command)), None)


def _last_value(argv: Argv, flags: Words) -> str | None:
    value = None
    for word, following in zip(argv, [*argv[1:], None], strict=True):
        flag, equals, attached = (word or "").partition("=")
        if flag in flags:
            value = attached if equals else following
    return value
