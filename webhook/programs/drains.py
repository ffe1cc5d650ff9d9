"""Reads how long an app or its mesh drains after the stop signal, from its own options."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import ceil

from msgspec import Struct

from webhook.pod import Container
from webhook.programs.entries import DrainPhase, OwnDrain
from webhook.programs.table import index

_LONGEST_OPTION = 200
_LONGEST_LINE = 1024
_LONGEST_CONFIG = 8192
_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)"
_BARE = re.compile(_AMOUNT)
_PART = re.compile(rf"{_AMOUNT}(ms|s|m|h)")
_DURATION = re.compile(rf"(?:pt)?(?:{_PART.pattern})+")  # Go's `1m30s`, or ISO 8601's `PT1M30S`
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}

_BY_OPTION = index(
    OwnDrain, lambda entry: [o.lower() for p in entry.phases for o in (*p.options, *p.switches)]
)
_FLAG_LISTS = index(OwnDrain, lambda entry: entry.flag_lists)
_BY_NAME = index(OwnDrain, lambda entry: entry.names)
_ANNOTATIONS = [option for option in _BY_OPTION if "/" in option]


class Drain(Struct, frozen=True):
    entry: OwnDrain
    seconds: int
    accepting: int  # the first of those, in which it still takes new requests


def own_drain(container: Container, image_name: str) -> Drain | None:
    items = [*(container.command or ()), *(container.args or ())]
    options = []
    for variable in container.env or ():
        if variable.value and variable.name in _FLAG_LISTS:
            items.append(variable.value)
        elif variable.value:
            options.append((variable.name, variable.value))
    # An item may be a whole command line, as after `sh -c`.
    words = [word for item in items if len(item) <= _LONGEST_LINE for word in item.split()]
    return _drain([*options, *_flags(words)], [image_name, *_programs(words)])


def mesh_drain(annotations: Mapping[str, str | None]) -> Drain | None:
    """What a pod's annotations ask of a proxy that may not have been injected yet."""
    return _drain([(key, value) for key in _ANNOTATIONS if (value := annotations.get(key))], ())


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in pairwise([*words, ""]):
        if word.startswith("-"):
            flag, equals, value = word.partition("=")
            yield flag, value if equals else following


def _programs(words: list[str]) -> Iterator[str]:
    """The names of all the words that are not a flag's value."""
    for before, word in pairwise(["", *words]):
        if before in ("--", "-c", "-ec", "-lc") or not before.startswith("-"):
            yield word.rpartition("/")[2]


def _drain(options: Iterable[tuple[str, str]], names: Iterable[str]) -> Drain | None:
    values: dict[str, list[str]] = {}
    for option, value in options:
        if len(option) <= _LONGEST_OPTION and (key := _key(option)):
            values.setdefault(key, []).append(value)
    named = [_BY_NAME[name][0] for name in dict.fromkeys(names) if name in _BY_NAME]
    optioned = [entry for key in values for entry in _BY_OPTION[key] if not entry.names]
    for entry in (*optioned, *named):
        phases = [phase for phase in entry.phases if _is_on(phase, values)]
        given = [_times(phase, values, entry) for phase in phases]
        if not (entry.names or any(given)):
            continue
        # One flag for each of a server's ports: it drains for the longest, and accepts on all of
        # them for the shortest.
        times = [
            (phase, each or [phase.default]) for phase, each in zip(phases, given, strict=True)
        ]
        if seconds := sum(max(each) for _, each in times):
            return Drain(entry, seconds, sum(min(each) for phase, each in times if phase.accepts))
    return None


@lru_cache(maxsize=512)
def _key(name: str) -> str | None:
    name = name.lower()
    if name in _BY_OPTION:
        return name
    separator = "." if name.startswith("-") else "_"
    pattern = separator.join(["*", *name.split(separator)[-3:]])
    return pattern if pattern in _BY_OPTION else None


def _is_on(phase: DrainPhase, values: dict[str, list[str]]) -> bool:
    return not phase.switches or any("true" in values.get(s.lower(), ()) for s in phase.switches)


def _times(phase: DrainPhase, values: dict[str, list[str]], entry: OwnDrain) -> list[int]:
    texts = [text for option in phase.options for text in values.get(option.lower(), ())]
    if entry.field:
        pattern = rf"""(?m)^[^#\n]*?\b{entry.field}["']?\s*:\s*["']?([\w.]+)"""
        texts = [found for text in texts for found in re.findall(pattern, text[:_LONGEST_CONFIG])]
    return [time for text in texts if (time := _seconds(text, entry.unit)) is not None]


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
