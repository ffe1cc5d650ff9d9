"""A document as a tree that remembers where each value stands in the text."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any

import msgspec

from webhook.manifests.scalars import Scalar, as_key

# Real manifests nest about 30 deep (CRD schemas), and 100 is well within Python's stack.
MAX_DEPTH = 100
# About 8,000 pods as `kubectl get` prints them, in one List.
MAX_VALUES = 2_000_000

Path = tuple[str | int, ...]


class NodeKind(Enum):
    SCALAR = auto()
    MAPPING = auto()
    SEQUENCE = auto()
    ALIAS = auto()


class TextError(Exception):
    """A mistake, and the offset where it shows. It is raised if the text can't be used."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


class LimitError(TextError):
    """Text past a limit: the rest of its file isn't worth reading."""


class YamlNode(msgspec.Struct, gc=False, eq=False):
    kind: NodeKind
    start: int
    end: int
    value: Scalar = None
    children: Sequence["YamlNode"] = ()  # an alias has one: the node that it names
    flow: bool = False
    key: str | None = None  # in a mapping, None is the merge key `<<`
    key_start: int = 0  # where it has no key, its own start

    @property
    def target(self) -> "YamlNode":
        return self.children[0] if self.kind is NodeKind.ALIAS else self

    def fields(self) -> dict[str, "YamlNode"]:
        """A mapping's entries. As in kubectl the later one wins, even if it comes from a merge."""
        fields: dict[str, YamlNode] = {}
        if self.target.kind is NodeKind.MAPPING:
            for child in self.target.children:
                if child.key is not None:
                    fields[child.key] = child
                else:
                    for source in reversed(child.merged()):
                        fields |= source.fields()
        return fields

    def items(self) -> Sequence["YamlNode"]:
        return self.target.children if self.target.kind is NodeKind.SEQUENCE else ()

    def merged(self) -> Sequence["YamlNode"]:
        """The mappings that this value of a merge key names."""
        return self.children if self.kind is NodeKind.SEQUENCE else (self,)

    def find(self, path: Iterable[str | int]) -> "YamlNode | None":
        node = self
        for step in path:
            if (child := node._child(step)) is None:
                return None
            node = child
        return node

    def fields_at(self, *path: str) -> dict[str, "YamlNode"]:
        return found.fields() if (found := self.find(path)) else {}

    def items_at(self, *path: str) -> Sequence["YamlNode"]:
        return found.items() if (found := self.find(path)) else ()

    def nearest(self, path: Iterable[str | int]) -> "YamlNode":
        """The node at the path, or else the last one on the way there."""
        node = self
        for step in path:
            if (child := node._child(step)) is None:
                break
            node = child
        return node

    def _child(self, step: str | int) -> "YamlNode | None":
        if isinstance(step, str):
            return self.fields().get(step)
        return self.items()[step] if step < len(self.items()) else None

    def data(self) -> Any:
        """The value as JSON data, in which nothing is shared."""
        node = self.target
        if node.kind is NodeKind.MAPPING:
            return {key: child.data() for key, child in node.fields().items()}
        if node.kind is NodeKind.SEQUENCE:
            return [child.data() for child in node.children]
        return node.value


class _Open(msgspec.Struct):
    node: YamlNode
    children: list[YamlNode]
    key: YamlNode | None = None


class Builder:
    """Builds a tree from a parser's events, without recursion and within the limits."""

    def __init__(self) -> None:
        self.root: YamlNode | None = None
        self._open: list[_Open] = []
        self._values = 0

    def check_depth(self, below: int, offset: int) -> None:
        if len(self._open) + below > MAX_DEPTH:
            raise too_deep(offset)

    def open(self, kind: NodeKind, start: int, flow: bool) -> YamlNode:
        self.check_depth(1, start)
        children: list[YamlNode] = []
        node = YamlNode(kind, start, start, None, children, flow)
        self.add(node)
        self._open.append(_Open(node, children))
        return node

    def close(self, end: int) -> YamlNode:
        node = self._open.pop().node
        # A parser sees a block end only at the next token, past comments that aren't the block's.
        node.end = end if node.flow else node.children[-1].end
        if node.kind is NodeKind.MAPPING:
            _check_merges(node)
        return node

    def add(self, node: YamlNode) -> None:
        if not self._open:
            self.root, node.key_start = node, node.start
            return
        parent = self._open[-1]
        if parent.node.kind is NodeKind.SEQUENCE:
            node.key_start = node.start
        elif parent.key is None:
            if node.target.kind is not NodeKind.SCALAR:
                raise TextError("a mapping or a list can't be a key", node.start)
            parent.key = node
            return
        else:
            key, parent.key = parent.key, None
            node.key = None if key.value is MERGE else as_key(key.target.value)
            node.key_start = key.start
        parent.children.append(node)
        self._values += 1
        if self._values > MAX_VALUES:
            raise LimitError(f"the document has more than {MAX_VALUES:,} values", node.start)


class _Merge(str):
    """An unquoted `<<`."""


MERGE = _Merge("<<")


def too_deep(offset: int) -> LimitError:
    return LimitError(f"the document nests more than {MAX_DEPTH} levels deep", offset)


def _check_merges(mapping: YamlNode) -> None:
    for child in mapping.children:
        if child.key is None and any(s.target.kind is not NodeKind.MAPPING for s in child.merged()):
            raise TextError("`<<` merges only a mapping or a list of mappings", child.key_start)
