"""Lines for a terminal or a pipe. Text is only ever text here: there is no markup to escape.

rich would lay this out too, but a report on a few thousand workloads has 50,000 lines.
"""

import locale
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self, TextIO

import typer

from webhook.planner import printable

_NARROWEST, _WIDEST = 45, 100


class Style(StrEnum):
    """Select Graphic Rendition codes, from the 16 colours so that they suit the user's theme."""

    PLAIN = ""
    BOLD = "1"
    DIM = "2"
    RED = "1;31"
    GREEN = "32"
    YELLOW = "33"
    CYAN = "36"
    ON_RED = "97;41"
    ON_GREEN = "30;42"
    ON_YELLOW = "30;43"
    ON_BLUE = "97;44"
    ON_CYAN = "30;46"


class Span(NamedTuple):
    text: str
    style: Style = Style.PLAIN


Line = list[Span]


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """One line on standard error that says what is being read, when a person is there."""
    interactive = is_interactive(sys.stderr)

    def draw(text: str) -> None:
        if interactive:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield lambda step: draw(f"Reading {step}")
    finally:
        draw("")


@dataclass(frozen=True)
class Terminal:
    width: int = _WIDEST
    colour: bool = False
    unicode: bool = True

    @classmethod
    def detect(cls) -> Self:
        """What standard output can show."""
        columns = shutil.get_terminal_size((_WIDEST, 0)).columns
        interactive = is_interactive(sys.stdout)
        forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
        # In the C locale Python writes UTF-8 anyway, which such a terminal may not show.
        encodings = [sys.stdout.encoding, *([locale.getencoding()] if os.name == "posix" else [])]
        return cls(
            width=max(_NARROWEST, min(columns, _WIDEST)),
            colour=(interactive or forced) and not os.environ.get("NO_COLOR"),
            unicode=all(name.lower().replace("-", "") == "utf8" for name in encodings),
        )

    def symbol(self, fancy: str, plain: str) -> str:
        return fancy if self.unicode else plain

    def wrap(self, spans: Iterable[Span], indent: int = 0, hang: int = 0) -> Iterator[Line]:
        """Break between words, and never inside one: paths and names stay whole to be copied."""
        words = (
            [Span(word, span.style)] for span in spans for word in span.text.split(" ") if word
        )
        return self.flow(words, indent, hang, gap=" ")

    def flow(
        self, items: Iterable[Line], indent: int = 0, hang: int = 0, gap: str = "  "
    ) -> Iterator[Line]:
        """As many items on each line as fit."""
        line: Line = []
        used = 0
        for item in items:
            size = sum(len(self._safe(span.text)) for span in item)
            if line and used + len(gap) + size > self.width:
                yield line
                line, indent, hang = [], indent + hang, 0
            if line:
                line.append(Span(gap))
                used += len(gap)
            else:
                line, used = [Span(" " * indent)], indent
            line += item
            used += size
        if line:
            yield line

    def render(self, lines: Iterable[Line]) -> str:
        return "".join("".join(map(self._paint, line)).rstrip(" ") + "\n" for line in lines)

    def write(self, lines: Iterable[Line]) -> None:
        # typer.echo, because it makes older Windows consoles understand colour.
        typer.echo(self.render(lines), nl=False, color=self.colour)

    def _paint(self, span: Span) -> str:
        text = self._safe(span.text)
        return f"\x1b[{span.style}m{text}\x1b[0m" if self.colour and span.style else text

    def _safe(self, text: str) -> str:
        text = printable(text)
        return text if self.unicode else text.encode("ascii", "backslashreplace").decode()
