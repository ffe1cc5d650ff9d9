"""The syntax tree of a script, with only what bears on its timing."""

from __future__ import annotations

from msgspec import Struct


class Variable(Struct, frozen=True):
    """`$NAME`, or `${NAME:-fallback}`."""

    name: str
    quoted: bool
    fallback: str | None = None


class Arithmetic(Struct, frozen=True):
    expression: str


class Opaque(Struct, frozen=True):
    """A part whose value cannot be read: a command's output, a glob, a rarer expansion."""

    runs: bool = False
    may_abort: bool = False


Part = str | Variable | Arithmetic | Opaque
Word = tuple[Part, ...]


class Simple(Struct, frozen=True):
    assignments: list[tuple[str, Word]]
    words: list[Word]


class Test(Struct, frozen=True):
    """Bash's `[[ ]]` and `(( ))`."""


class Effect(Struct, frozen=True):
    """A command after something else that happens first: a substitution, or opening a file."""

    cause: Opaque
    command: Node


class Pipeline(Struct, frozen=True):
    commands: list[Node]


class Not(Struct, frozen=True):
    command: Node


class AndOr(Struct, frozen=True):
    first: Node
    rest: list[tuple[str, Node]]


class Background(Struct, frozen=True):
    command: Node


class Block(Struct, frozen=True):
    commands: list[Node]


class Subshell(Struct, frozen=True):
    body: Node


class If(Struct, frozen=True):
    branches: list[tuple[Node, Node]]
    otherwise: Node


class Case(Struct, frozen=True):
    bodies: list[Node]
    exhaustive: bool


class While(Struct, frozen=True):
    condition: Node
    body: Node


class For(Struct, frozen=True):
    name: str
    items: list[Word]
    body: Node


class Function(Struct, frozen=True):
    name: str
    body: Node


Node = (
    Simple | Test | Effect | Pipeline | Not | AndOr | Background | Block | Subshell
    | If | Case | While | For | Function
)  # fmt: skip


class Script(Struct, frozen=True):
    body: Node
    volatile: set[str]  # variables that arithmetic assigns to, whose values are never trusted


def words_of(node: Node) -> list[Word]:
    """The words that are expanded when this node runs, without those of the nodes inside it."""
    if isinstance(node, Simple):
        return node.words + [word for _, word in node.assignments]
    if isinstance(node, For):
        return node.items
    return []
