"""Turns the table into dictionaries, so that a look-up costs the same however long it grows."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from webhook.programs.entries import TableEntry
from webhook.programs.table import TABLE

E = TypeVar("E", bound=TableEntry)
K = TypeVar("K")


def index(kind: type[E], keys: Callable[[E], Iterable[K]]) -> dict[K, list[E]]:
    """The entries of one kind under each of their keys, in the table's order."""
    found: dict[K, list[E]] = {}
    for entry in TABLE:
        if isinstance(entry, kind):
            for key in keys(entry):
                found.setdefault(key, []).append(entry)
    return found
