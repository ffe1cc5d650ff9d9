"""A text's documents. They are parsed one by one, so a broken one doesn't hide the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from webhook.invocation import LAMEDUCK
from webhook.manifests.parsers import YamlParser, parse_json
from webhook.manifests.sources import Problem, Source
from webhook.manifests.tree import LimitError, TextError, YamlNode
from webhook.text import STRAYS

# After a file with no last line break, `cat` leaves only the next one's byte order mark.
_SEPARATOR = re.compile(r"---(?<![^\r\n\ufeff]---)(?:[ \t]*+(?:#[^\r\n]*+)?(?:\r\n?|\n|\Z)|[ \t])")
_ONLY_DIRECTIVES = re.compile(r"(?:\s|[#%][^\r\n]*+)*+")
_LIKE_JSON = re.compile(r'\s*+(?:\[\s*+)?\{\s*+["}]')

_PLACEHOLDER = re.compile(r"(?m)^[^#\r\n]*?(\{\{|\{%)")


@dataclass(frozen=True, eq=False)
class Document:
    source: Source
    root: YamlNode
    is_json: bool


def read_documents(source: Source) -> Iterator[Document | Problem]:
    yaml = YamlParser(source.text)
    for start, end in _spans(source.text):
        try:
            yield from _parse(source, yaml, start, end)
        except LimitError as error:
            yield source.problem(error.offset, str(error))
            return
        except TextError as error:
            yield _diagnose(source, start, end, error)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for separator in _SEPARATOR.finditer(text):
        end = separator.start()
        if text.endswith("\ufeff", start, end):
            end -= 1
        yield start, end
        start = separator.end()
    yield start, len(text)


def _parse(source: Source, yaml: YamlParser, start: int, end: int) -> Iterator[Document]:
    if _ONLY_DIRECTIVES.fullmatch(source.text, start, end):
        return
    not_json = None
    if _LIKE_JSON.match(source.text, start, end):
        try:
            values = list(parse_json(source.text, start, end))
        except LimitError:
            raise
        except TextError as error:
            not_json = error  # YAML's flow style looks much the same
        else:
            yield from (Document(source, value, is_json=True) for value in values)
            return
    try:
        root = yaml.parse(start, end)
    except TextError as error:
        raise not_json or error from None
    if root is not None:
        # Indented with no-break spaces, a manifest is valid YAML that means something else.
        if any(child.key and child.key[0] == "\xa0" for child in root.children):
            raise TextError("a key starts with a no-break space", root.start)
        yield Document(source, root, is_json=False)


def _diagnose(source: Source, start: int, end: int, error: TextError) -> Problem:
    """Why the document between the offsets isn't YAML. The parser misses the usual reasons."""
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
