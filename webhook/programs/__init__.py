"""What lameduck knows about particular programs: a table of facts, and the look-ups in it."""

from webhook.programs.entries import Role
from webhook.programs.facts import NO_FACTS, Fact, Facts, facts_of, with_mesh_drain
from webhook.programs.hooks import (
    command_lead,
    limiting_variable,
    proves_a_shell,
    stops_a_server,
)

__all__ = [
    "NO_FACTS",
    "Fact",
    "Facts",
    "Role",
    "command_lead",
    "facts_of",
    "limiting_variable",
    "proves_a_shell",
    "stops_a_server",
    "with_mesh_drain",
]
