"""One line on standard error that says what is being read, when a person is there to see it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from webhook.report.terminal import is_interactive


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    interactive = is_interactive(sys.stderr)

    def draw(text: str) -> None:
        if interactive:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield lambda step: draw(f"Reading {step}")
    finally:
        draw("")
