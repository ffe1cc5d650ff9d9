"""Reads how long an app drains after its stop signal from its own flags and variables."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import ceil

from webhook.pod import Container
from webhook.programs.entries import DrainPhase, OwnDrain
from webhook.programs.index import index

_LONGEST_OPTION = 200
_LONGEST_LINE = 1024
_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)"
_BARE = re.compile(_AMOUNT)
_PART = re.compile(rf"{_AMOUNT}(ms|s|m|h)")
_DURATION = re.compile(rf"(?:pt)?(?:{_PART.pattern})+")  # Go's `1m30s`, or ISO 8601's `PT1M30S`
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}

_BY_OPTION = index(OwnDrain, lambda entry: [o.lower() for p in entry.phases for o in p.options])
_FLAG_LISTS = index(OwnDrain, lambda entry: entry.flag_lists)


def own_drain(container: Container, hook_phrases: list[str] | None) -> tuple[OwnDrain, int] | None:
    """The entry whose options the container sets, and the seconds that they add up to."""
    values: dict[str, list[str]] = {}
    for name, value in _options(container):
        if len(name) <= _LONGEST_OPTION and (key := _key(name)):
            values.setdefault(key, []).append(value)
    for key in values:
        entry = _BY_OPTION[key][0]
        if entry.unless_hook and (hook_phrases is None or entry.unless_hook in hook_phrases):
            continue
        times = [_longest(phase, values, entry.unit) for phase in entry.phases]
        if any(time is not None for time in times):
            return entry, sum(
                phase.default if time is None else time
                for phase, time in zip(entry.phases, times, strict=True)
            )
    return None


def _options(container: Container) -> Iterator[tuple[str, str]]:
    """Its flags and its variables, each with its value."""
    items = [*(container.command or ()), *(container.args or ())]
    for variable in container.env or ():
        if variable.value and variable.name in _FLAG_LISTS:
            items.append(variable.value)
        elif variable.value:
            yield variable.name, variable.value
    # An item may be a whole command line, as after `sh -c`.
    words = [word for item in items if len(item) <= _LONGEST_LINE for word in item.split()]
    for word, following in pairwise([*words, ""]):
        if word.startswith("-"):
            flag, equals, value = word.partition("=")
            yield flag, value if equals else following


@lru_cache(maxsize=512)
def _key(name: str) -> str | None:
    name = name.lower()
    if name in _BY_OPTION:
        return name
    separator = "." if name.startswith("-") else "_"
    pattern = separator.join(["*", *name.split(separator)[-3:]])
    return pattern if pattern in _BY_OPTION else None


def _longest(phase: DrainPhase, values: dict[str, list[str]], unit: int) -> int | None:
    texts = [text for option in phase.options for text in values.get(option.lower(), ())]
    times = [time for text in texts if (time := _seconds(text, unit)) is not None]
    return max(times, default=None)


def _seconds(text: str, unit: int) -> int | None:
    if len(text) > _LONGEST_OPTION:
        return None
    text = text.strip(" \n\"'").lower()
    if _BARE.fullmatch(text):
        return ceil(Fraction(text) * unit / 1000)
    if _DURATION.fullmatch(text):
        parts = (Fraction(amount) * _MILLISECONDS[u] for amount, u in _PART.findall(text))
        return ceil(sum(parts) / 1000)
    return None
