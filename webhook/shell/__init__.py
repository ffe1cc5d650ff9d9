"""A small, bounded reader of exec hooks and the shell text inside them."""

from webhook.shell.cost import CostBudget
from webhook.shell.reader import Reading, read_argv, shell_of

__all__ = ["CostBudget", "Reading", "read_argv", "shell_of"]
