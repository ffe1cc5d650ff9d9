"""The steps that the reader takes, and the price of each.

A price follows from the size of all that the step can touch, and not from what it does with it.
So a new builtin or expansion is paid for already, as long as it is linear in its input.
"""

import re

from msgspec import Struct

from webhook.shell import syntax
from webhook.shell.commands import Arguments
from webhook.shell.expansion import Environment, Expander
from webhook.shell.paths import Scope

# A unit is about a third of a microsecond.
_STEP = 12
_TOKEN = 6
_WORD_PART = 3
_CHARACTERS_A_UNIT = 8
_NAMES_A_UNIT = 2

_TOKENS = re.compile(r"[\w./-]++|[^ \t]")


class Program(Struct, frozen=True):
    """Start a program. `exported` holds the variables that are set just for it."""

    argv: Arguments
    exported: Environment


class ShellText(Struct, frozen=True):
    """Parse a shell's script, and follow it."""

    text: str
    bash: bool


Step = syntax.Node | Program | ShellText


def price(step: Step, scope: Scope, expander: Expander) -> int:
    """Without the steps inside it, which pay for themselves."""
    units = _STEP + (len(scope.variables) + len(scope.functions)) // _NAMES_A_UNIT
    if isinstance(step, Program):
        characters = sum(map(len, filter(None, step.argv)))
        return units + len(step.argv) + len(step.exported) + characters // _CHARACTERS_A_UNIT
    if isinstance(step, ShellText):
        commands = sum(map(step.text.count, ";&|(\n"))
        return units + _TOKEN * len(_TOKENS.findall(step.text)) + _STEP * commands
    characters = 0
    for word in syntax.words_of(step):
        units += _WORD_PART * (1 + len(word))
        for part in word:
            if isinstance(part, str):
                characters += len(part)
            elif isinstance(part, syntax.Variable):
                value = expander.value_of(part.name, scope)
                characters += len(part.name) + len(part.fallback or "") + len(value or "")
            elif isinstance(part, syntax.Arithmetic):
                units += _STEP + _WORD_PART * len(part.expression)
    return units + characters // _CHARACTERS_A_UNIT
