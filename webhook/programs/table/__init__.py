"""The table of known programs. It is only data; docs/programs.md says how to add to it."""

from webhook.programs.entries import TableEntry
from webhook.programs.table import drains, hooks, shells, sidecars

TABLE: tuple[TableEntry, ...] = (
    *shells.ENTRIES,
    *hooks.ENTRIES,
    *drains.ENTRIES,
    *sidecars.ENTRIES,
)
