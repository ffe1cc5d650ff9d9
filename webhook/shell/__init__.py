"""A small, bounded reader of exec hooks and the shell text inside them."""

from webhook.shell.commands import shell_of
from webhook.shell.cost import CostBudget
from webhook.shell.reader import Reading, read_argv

__all__ = ["CostBudget", "Reading", "read_argv", "shell_of"]
