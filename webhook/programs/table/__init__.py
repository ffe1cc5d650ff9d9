"""The table of known programs. A new one is one entry here, and a case in test_table.py.

Before you say that an image has a shell, read the last stage of every Dockerfile of its
repository, the old ones too: a wrapper with no shell loses the hook.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from webhook.programs.entries import TableEntry
from webhook.programs.table import drains, hooks, shells, sidecars

TABLE: tuple[TableEntry, ...] = (
    *shells.ENTRIES,
    *hooks.ENTRIES,
    *drains.ENTRIES,
    *sidecars.ENTRIES,
)

E = TypeVar("E", bound=TableEntry)


def index(kind: type[E], keys: Callable[[E], Iterable[str]]) -> dict[str, list[E]]:
    """The entries of one kind under each of their keys, so that a look-up costs next to nothing."""
    found: dict[str, list[E]] = {}
    for entry in TABLE:
        if isinstance(entry, kind):
            for key in keys(entry):
                found.setdefault(key, []).append(entry)
    return found


def first(entries: dict[str, list[E]], keys: Iterable[str]) -> E | None:
    return next((entries[key][0] for key in keys if key in entries), None)
