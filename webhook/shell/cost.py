"""The bounds on reading, since any pod author chooses the text.

All of the reader's work is done in steps, and `Shell.run` is the only way to take one. It pays the
step's whole price from the pod's budget first. Nothing else in the reader is given the budget.
"""

from collections.abc import Sized

# A long inline hook has about 2,000 characters and a dozen variables, and nests four or five deep.
MAX_SCRIPT = 16_384
MAX_NAMES = 128
MAX_DEPTH = 48
# For all the hooks of one pod, in the units of `steps.price`. A script of MAX_SCRIPT characters,
# written as people write them, takes most of it.
POD_BUDGET = 90_000


class UnreadableError(Exception):
    """The text is not shell that we understand, or is past a bound."""


class CostBudget:
    """The work that is left for the hooks of one pod."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = POD_BUDGET

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise UnreadableError


class Depth:
    """Counts the `with` blocks that are open, so that no text can overflow Python's stack."""

    __slots__ = ("_open",)

    def __init__(self) -> None:
        self._open = 0

    def __enter__(self) -> None:
        if self._open >= MAX_DEPTH:
            raise UnreadableError
        self._open += 1

    def __exit__(self, *_: object) -> None:
        self._open -= 1


def check_names(names: Sized) -> None:
    """Any step may copy or compare all of a script's variables and functions."""
    if len(names) > MAX_NAMES:
        raise UnreadableError
