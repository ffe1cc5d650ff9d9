"""The bounds on reading, since any pod author chooses the text."""

import re

# A long inline hook has about 2,000 characters, and nests four or five deep.
MAX_SCRIPT = 16_384
MAX_DEPTH = 32
# Tokens, for all the scripts of one pod. One of MAX_SCRIPT characters, written as people write
# them, takes most of it.
POD_BUDGET = 7_000

_TOKEN = re.compile(r"[\w./-]++|[^ \t]")
_CHARACTERS_A_TOKEN = 32


class UnreadableError(Exception):
    """The text is not shell that we understand, or is past a bound."""


class CostBudget:
    """The work that is left for one pod. Reading takes time in proportion to what it spends."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = POD_BUDGET

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise UnreadableError

    def spend_on(self, script: str) -> None:
        if len(script) > MAX_SCRIPT:
            raise UnreadableError
        self.spend(1 + len(script) // _CHARACTERS_A_TOKEN)
        self.spend(len(_TOKEN.findall(script)))
