"""What the reader knows about programs and their arguments."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct

from webhook.shell.syntax import NAME

Arguments = Sequence[str | None]  # None: a word whose value cannot be read
Word = TypeVar("Word", str, str | None)

SHELLS = frozenset({"sh", "ash", "dash", "bash"})
READABLE_SHELLS = SHELLS | {"ksh", "mksh", "zsh"}  # we read their hooks, but never wrap with them
QUICK = frozenset(
    {":", "true", "echo", "printf", "kill", "pkill", "killall", "touch", "cd", "trap"}
)
TESTS = frozenset({"test", "[", "[[", "false"})
# They run the rest of their arguments as a program, and take no time themselves.
PREFIXES = frozenset({"busybox", "env", "nice", "nohup", "time"})

_ASSIGNMENT = re.compile(rf"({NAME})=(.*)", re.DOTALL)
_INTERVAL = re.compile(r"(?=\.?[0-9])([0-9]{0,19})(?:\.([0-9]{0,9}))?([smhd]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SHELL_FLAGS = re.compile(r"[-+][aceflmuvxCEo]+|--login|--noprofile|--norc")


class InlineScript(Struct, frozen=True):
    text: str
    errexit: bool
    parameters: Arguments


class Timeout(Struct, frozen=True):
    limit: int
    kill_after: int
    command: Arguments


def program_name(word: str | None) -> str:
    return (word or "").rpartition("/")[2]


def shell_of(argv: Sequence[str]) -> tuple[str, ...] | None:
    """The words that start a shell, if the argv begins with them."""
    if argv and program_name(argv[0]) in SHELLS:
        return (argv[0],)
    if len(argv) > 1 and program_name(argv[0]) == "busybox" and argv[1] in ("sh", "ash"):
        return argv[0], argv[1]
    return None


def assignments(words: Sequence[Word]) -> tuple[dict[str, str], Sequence[Word]]:
    """The `NAME=VALUE`s that these words start with, and the rest."""
    pairs = list(takewhile(bool, (_ASSIGNMENT.match(word or "") for word in words)))
    return {pair[1]: pair[2] for pair in pairs if pair}, words[len(pairs) :]


def starts_with_program(arguments: Arguments) -> bool:
    return bool(arguments and arguments[0] and not arguments[0].startswith("-"))


def interval(text: str | None) -> int | None:
    """An argument of `sleep` or `timeout`, in milliseconds."""
    match = _INTERVAL.fullmatch(text or "")
    if not match:
        return None
    whole, fraction, unit = match.groups("")
    return int(whole + fraction) * _UNITS[unit] * 1000 // int(10 ** len(fraction))


def inline_script(arguments: Arguments) -> InlineScript | None:
    """The script in a shell's arguments, if they hold `-c` and no flag that we don't know."""
    flags, at = "", 0
    while at < len(arguments) and (word := arguments[at]) and _SHELL_FLAGS.fullmatch(word):
        at += 1
        if word.startswith("--"):
            continue
        flags += word
        if "o" in word:
            if at == len(arguments) or arguments[at] not in ("errexit", "nounset", "pipefail"):
                return None
            if arguments[at] == "errexit":
                flags += "e"
            at += 1
    if at < len(arguments) and arguments[at] == "--":
        at += 1
    text = arguments[at] if at < len(arguments) else None
    if "c" not in flags or text is None or text.startswith(("-", "+")):
        return None
    return InlineScript(text, "e" in flags, arguments[at + 1 :])


def timeout(arguments: Arguments) -> Timeout | None:
    kill_after, at = 0, 0
    while at < len(arguments) and (option := arguments[at]) and option.startswith("-"):
        at += 1
        if option in ("-k", "--kill-after", "-s", "--signal") and at < len(arguments):
            option, at = f"{option}={arguments[at]}", at + 1
        if delay := re.fullmatch(r"(?:-k=?|--kill-after=)(.*)", option):
            kill_after = interval(delay[1]) or 0
    limit = interval(arguments[at]) if at + 1 < len(arguments) else None
    return None if limit is None else Timeout(limit, kill_after, arguments[at + 1 :])
