"""YAML and JSON to a tree, with no recursion. Aliases are measured, not expanded."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from webhook.manifests.scalars import Scalar, resolve
from webhook.manifests.tree import (
    MERGE,
    Builder,
    LimitError,
    NodeKind,
    TextError,
    YamlNode,
    too_deep,
)

# What a file's aliases would add to it if they were written out.
MAX_ALIAS_CHARACTERS = 8 * 2**20

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null")}
_COLLECTIONS = {
    yaml.MappingStartEvent: NodeKind.MAPPING,
    yaml.SequenceStartEvent: NodeKind.SEQUENCE,
}
_KEEPS_BLANK_LINES = re.compile(r"(?:[&!]\S*\s+)*[|>]\d?\+")
_NOT_YAML = re.compile("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

_JSON_TOKEN = re.compile(r'[][{}]|"[^"\\]*+(?:\\.[^"\\]*+)*+"|[^][{}\s,:]+')
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Checks the syntax and keeps nothing.
_JSON_CHECKER = json.JSONDecoder(object_pairs_hook=lambda _: None, parse_int=bool, parse_float=bool)


class _Extent(NamedTuple):
    characters: int
    depth: int


class YamlParser:
    """Parses the documents of one text, which share one limit on aliases."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._allowance = MAX_ALIAS_CHARACTERS

    def parse(self, start: int, end: int) -> YamlNode | None:
        # libyaml gives a character's place in bytes, so find these ourselves.
        if found := _NOT_YAML.search(self._text, start, end):
            raise TextError(f"YAML allows no character U+{ord(found[0]):04X}", found.start())
        try:
            return self._build(start, end)
        except yaml.MarkedYAMLError as error:
            raise self._explain(error, start, end) from None

    def _build(self, start: int, end: int) -> YamlNode | None:
        chunk = self._text[start:end]
        if not chunk.endswith(("\n", "\r")):
            chunk += "\n"  # as kubectl does, which shows in a block scalar
        builder = Builder()
        anchors: dict[str, YamlNode] = {}
        extents: dict[YamlNode, _Extent] = {}
        unfinished: set[YamlNode] = set()
        event: Any
        for event in yaml.parse(chunk, _LOADER):
            kind = type(event)
            first, last = start + event.start_mark.index, start + event.end_mark.index
            if kind is yaml.ScalarEvent:
                if event.style in ("|", ">"):
                    last = self._block_scalar_end(first, min(last, end))
                node = YamlNode(NodeKind.SCALAR, first, last, _value(event))
                builder.add(node)
            elif kind in _COLLECTIONS:
                node = builder.open(_COLLECTIONS[kind], first, bool(event.flow_style))
                unfinished.add(node)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                unfinished.remove(builder.close(last))
                continue
            elif kind is yaml.AliasEvent:
                target = anchors.get(event.anchor)
                if target is None:
                    raise TextError(f"no anchor &{event.anchor} in this document so far", first)
                if target in unfinished:
                    raise TextError(f"the anchor &{event.anchor} contains itself", first)
                extent = _extent(target, extents)
                builder.check_depth(extent.depth, first)
                self._spend(extent.characters, first)
                builder.add(YamlNode(NodeKind.ALIAS, first, last, None, (target,)))
                continue
            elif kind is yaml.DocumentStartEvent and builder.root is not None:
                raise TextError("a document must start with `---` on a line of its own", first)
            else:
                continue
            if event.anchor:
                anchors[event.anchor] = node
        return builder.root

    def _spend(self, characters: int, offset: int) -> None:
        self._allowance -= characters
        if self._allowance < 0:
            limit = MAX_ALIAS_CHARACTERS // 2**20
            raise LimitError(f"aliases would add more than {limit} MiB to the file", offset)

    def _block_scalar_end(self, start: int, end: int) -> int:
        """The end of its last line. libyaml's mark is past the line breaks that follow."""
        text = self._text[start:end]
        if _KEEPS_BLANK_LINES.match(text):
            return start + len(text.removesuffix("\n").removesuffix("\r"))
        return start + len(text.rstrip("\r\n"))

    def _explain(self, error: yaml.MarkedYAMLError, start: int, end: int) -> TextError:
        mark, problem = error.problem_mark, error.problem
        # An unclosed quote or bracket, or a key without a colon, shows only further down.
        if error.context_mark and error.context and "block" not in error.context:
            mark = error.context_mark
        offset = min(start + (mark.index if mark else 0), end - 1)
        if "nesting depth" in str(problem):  # libyaml looks ahead, and has a limit of its own
            return too_deep(offset)
        if self._text[offset : offset + 1] == "\t" or "tab character" in str(problem):
            found = error.problem_mark.index if error.problem_mark else 0
            return TextError("not valid YAML: indent with spaces, not tabs", start + found)
        context = f" {error.context}" if error.context else ""
        return TextError(f"not valid YAML: {problem}{context}", offset)


def _value(event: Any) -> Scalar:
    text: str = event.value
    if event.tag in _TYPED_TAGS:
        return resolve(text)
    if event.style or event.tag:
        return text
    return MERGE if text == MERGE else resolve(text)


def _extent(node: YamlNode, known: dict[YamlNode, _Extent]) -> _Extent:
    """How large a finished node is with its aliases written out."""
    node = node.target
    if node not in known:
        inner = [_extent(child, known) for child in node.children]
        if node.kind is NodeKind.SCALAR:
            known[node] = _Extent(node.end - node.start + 2, 0)
        else:
            keys = sum(len(child.key or "") for child in node.children)
            characters = 2 + keys + sum(extent.characters for extent in inner)
            known[node] = _Extent(characters, 1 + max((e.depth for e in inner), default=0))
    return known[node]


def parse_json(text: str, start: int, end: int) -> Iterator[YamlNode]:
    """Each of the values that follow one another between the offsets.

    YAML parsers refuse some JSON: escaped emoji, and one object after another.
    """
    chunk = text[start:end]
    position = _skip_space(chunk, 0)
    while position < len(chunk):
        try:
            stop = _JSON_CHECKER.raw_decode(chunk, position)[1]
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise TextError(f"not valid JSON: {cause}", start + error.pos) from None
        except RecursionError:
            stop = len(chunk)  # the builder will say where it gets too deep
        yield _json_tree(text, start + position, start + stop)
        position = _skip_space(chunk, stop)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _json_tree(text: str, start: int, end: int) -> YamlNode:
    builder = Builder()
    for match in _JSON_TOKEN.finditer(text, start, end):
        token = match[0]
        if token in "{[":
            builder.open(
                NodeKind.MAPPING if token == "{" else NodeKind.SEQUENCE, match.start(), flow=True
            )
        elif token in "}]":
            builder.close(match.end())
        else:
            builder.add(YamlNode(NodeKind.SCALAR, match.start(), match.end(), _json_value(token)))
    assert builder.root is not None
    return builder.root


def _json_value(token: str) -> Scalar:
    if token[0] != '"':
        return resolve(token)
    if "\\" not in token:
        return sys.intern(token[1:-1])
    return _LONE_SURROGATE.sub("\ufffd", json.loads(token))
