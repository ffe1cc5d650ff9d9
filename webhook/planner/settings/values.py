"""Settings' values, from text and back. A parser raises ValueError with what it accepts."""

import math
import re
from collections.abc import Callable
from enum import StrEnum
from fractions import Fraction
from typing import Final, Literal, TypeVar

import msgspec

from webhook.planner.findings import printable

# Longer than any grace period in use, and short enough for every `sleep` program.
MAX_SECONDS = 365 * 24 * 3600
MAX: Final = "max"
_MAX_NAMES = 256  # the list is searched once for each container

Delay = int | Literal["max"]
Command = tuple[str, ...] | str  # argv, or shell text
_Choice = TypeVar("_Choice", bound=StrEnum)

_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})"
_TERM = re.compile(rf"({_NUMBER}) *(ms|s|m|h|\Z) *")
_DURATION = re.compile(rf"{_NUMBER}|(?:{_NUMBER} *(?:ms|s|m|h) *){{1,4}}")
_PLAIN_SECONDS = re.compile(r"([0-9]{1,6})s?")  # nearly every duration, and under the limit
_UNITS: dict[str, Fraction | int] = {"ms": Fraction(1, 1000), "": 1, "s": 1, "m": 60, "h": 3600}
_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")
_A_DURATION = "a duration such as 30, 30s, 1m30s or 500ms, up to a year"


def duration(text: str, accepted: str = _A_DURATION) -> int:
    """Whole seconds, rounded up."""
    text = text.strip().lower()
    if plain := _PLAIN_SECONDS.fullmatch(text):
        return int(plain[1])
    if not _DURATION.fullmatch(text):
        raise ValueError(accepted)
    seconds = sum(
        (int(number) if number.isdigit() else Fraction(number)) * _UNITS[unit]
        for number, unit in _TERM.findall(text)
    )
    if seconds > MAX_SECONDS:
        raise ValueError(accepted)
    return math.ceil(seconds)


def delay(text: str) -> Delay:
    return MAX if text.strip().lower() == MAX else duration(text, f"max, or {_A_DURATION}")


def duration_or_off(text: str) -> int:
    return 0 if text.strip().lower() in _FALSE else duration(text, f"off, or {_A_DURATION}")


def boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in _TRUE + _FALSE:
        raise ValueError("true or false")
    return word in _TRUE


def one_of(choices: type[_Choice]) -> Callable[[str], _Choice]:
    def parse(text: str) -> _Choice:
        try:
            return choices(text.strip().lower())
        except ValueError:
            raise ValueError(f"one of {', '.join(choices)}") from None

    return parse


def names(text: str) -> tuple[str, ...]:
    parts = (part.strip().lower() for part in text.split(","))
    found = tuple(dict.fromkeys(part for part in parts if part))
    if not 0 < len(found) <= _MAX_NAMES:
        raise ValueError(f"1 to {_MAX_NAMES} names, separated by commas")
    return found


def names_or_all(text: str) -> tuple[str, ...] | None:
    return None if text.strip().lower() == "all" else names(text)


def command(text: str) -> Command:
    accepted = 'shell text, or a JSON array of strings such as ["app", "stop"]'
    if not text.strip() or "\0" in text:
        raise ValueError(accepted)
    # `[ -f x ]` and `[ "$A" = b ]` are shell text. `["a"` and `[ "a", ` can only mean an array.
    if not re.match(r"""\s*\[(?:[^\s\[]|\s*\]|\s*"[^"]*"\s*(?:,|\]\s*\Z))""", text):
        return text
    try:
        argv = msgspec.json.decode(text, type=tuple[str, ...])
    except (msgspec.DecodeError, UnicodeError):
        raise ValueError(accepted) from None
    if not argv or not argv[0] or any("\0" in word for word in argv):
        raise ValueError(accepted)
    return argv


def commands(text: str) -> tuple[Command, ...]:
    return (command(text),)


def show_duration(value: Delay) -> str:
    return MAX if value == MAX else f"{value}s"


def show_boolean(value: bool) -> str:
    return "true" if value else "false"


def show_names(value: tuple[str, ...] | None) -> str:
    return "all" if value is None else ",".join(value)


def show_command(value: Command) -> str:
    text = value if isinstance(value, str) else " ".join(value)
    return f"`{printable(text, 24)}`"


def show_commands(value: tuple[Command, ...]) -> str:
    return " and ".join(map(show_command, value))
