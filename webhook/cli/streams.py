"""Standard output that is written whole, or else ends the command with one line and status 2."""

import errno
import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from webhook.cli.options import ExitStatus
from webhook.report.errors import complain


class _OutputError(Exception):
    """Not an OSError, which typer turns into status 1, and others take for a socket's."""


class _Sink(io.RawIOBase):
    """Remembers the first write that failed, and drops all that follows it."""

    def __init__(self, stream: TextIO | None, essential: bool) -> None:
        self._raw: Any = stream and getattr(stream.buffer, "raw", stream.buffer)
        self._essential = essential
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                return self._write_some(data)
            except OSError as error:
                self.failure = error
                if self._essential:
                    raise _OutputError from error
        return len(data)

    def _write_some(self, data: Any) -> int:
        if self._raw is None:  # The shell closed it, as in `>&-`.
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        # Some CI runners make their pipes non-blocking. A full one is only slow.
        while (written := self._raw.write(data)) is None:
            select.select([], [self._raw], [])
        return int(written)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._raw is not None and self._raw.isatty()

    def fileno(self) -> int:
        return super().fileno() if self._raw is None else int(self._raw.fileno())


def _text_stream(sink: _Sink, original: TextIO | None) -> TextIO:
    # With a buffer even under PYTHONUNBUFFERED, as it is the buffer that finishes a short write.
    return io.TextIOWrapper(
        io.BufferedWriter(sink),
        encoding=original.encoding if original else None,
        errors="backslashreplace",
        line_buffering=True,
    )


@contextmanager
def checked_output() -> Iterator[None]:
    """Around a whole command. A failure to write to standard error changes no exit status."""
    output = _Sink(sys.stdout, essential=True)
    sys.stdout = _text_stream(output, sys.stdout)
    sys.stderr = _text_stream(_Sink(sys.stderr, essential=False), sys.stderr)
    try:
        with suppress(_OutputError):
            yield
    finally:
        with suppress(_OutputError):
            sys.stdout.flush()
        if failure := output.failure:
            if not isinstance(failure, BrokenPipeError):  # `| head` has seen enough.
                complain(f"cannot write the output: {str(failure.strerror).lower()}")
            sys.exit(ExitStatus.BAD_INPUT)
