"""A small, bounded reader of exec hooks and the shell text inside them."""

from webhook.shell.commands import shell_of
from webhook.shell.cost import CostBudget
from webhook.shell.reader import Reading, read_argv
from webhook.shell.signals import Keeper, signal_keeper

__all__ = ["CostBudget", "Keeper", "Reading", "read_argv", "shell_of", "signal_keeper"]
