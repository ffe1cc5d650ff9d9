"""A hook as a row of words, in which the table's phrases can be found."""

import re
from itertools import pairwise

from webhook.pod import Handler

_MOST_ITEMS = 32
_LONGEST_TEXT = 2048
_WORD = re.compile(r"[\w.-]+")


def phrases_in(hook: Handler) -> list[str] | None:
    """Each word and each pair of words, or None for a hook that is too long to look through."""
    items = (str(hook.http_get.get("path")),) if hook.http_get else hook.argv
    if len(items) > _MOST_ITEMS or sum(map(len, items)) > _LONGEST_TEXT:
        return None
    words = _WORD.findall(" ".join(items).lower())
    return [*words, *map(" ".join, pairwise(words))]
