"""The usual reasons why text isn't YAML, which a parser's own message would not name."""

import re

from webhook.invocation import LAMEDUCK
from webhook.manifests.sources import Problem, Source
from webhook.manifests.tree import TextError
from webhook.text import STRAYS

_PLACEHOLDER = re.compile(r"(?m)^[^#\r\n]*?(\{\{|\{%)")


def diagnose(source: Source, start: int, end: int, error: TextError) -> Problem:
    """The problem with the document between the offsets."""
    text, line = source.text[start:end], source.line(error.offset)
    # Valid strings hold placeholders too, so blame only one that is where the parser stopped.
    for found in _PLACEHOLDER.finditer(text):
        is_statement = not text[found.start() : found.start(1)].strip()
        distance = line - source.line(start + found.start(1))
        if distance == 0 or (is_statement and distance == 1):
            cure = f"render it first, as in `helm template CHART | {LAMEDUCK} explain -`"
            cause = f"an unrendered template ({found[1]}): {cure}"
            return source.problem(start + found.start(1), cause)
    for pattern, cause in STRAYS.items():
        if stray := pattern.search(text):
            return source.problem(start + stray.end() - 1, cause)
    return source.problem(error.offset, str(error))
