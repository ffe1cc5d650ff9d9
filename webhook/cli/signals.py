"""Lets a command finish its step and tidy up when it is told to end."""

import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from threading import Event, Timer

from webhook.background import in_background
from webhook.cli.options import ExitStatus
from webhook.report.errors import complain

_PATIENCE = 5  # seconds


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM are noted in the list. A command that then can't finish is ended."""
    received: list[int] = []
    last_resort = Timer(_PATIENCE, _give_up)

    def note(number: int) -> None:
        received.append(number)
        if len(received) == 1:
            last_resort.start()

    try:
        with _handling(("SIGINT", "SIGTERM"), note):
            yield received
    finally:
        last_resort.cancel()


def _give_up() -> None:
    # A write to a reader that has stalled can't be taken back, and would block a normal exit too.
    said = in_background(lambda: complain(f"gave up on the rest of the output after {_PATIENCE}s"))
    wait([said], timeout=1)
    os._exit(ExitStatus.BAD_INPUT)


@contextmanager
def stop_on_signal() -> Iterator[Event]:
    """Ctrl-C, a cancelled pipeline or a closed terminal sets the event. A second Ctrl-C raises."""
    stop = Event()

    def handle(number: int) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()

    with _handling(("SIGINT", "SIGTERM", "SIGHUP"), handle):
        yield stop


@contextmanager
def _handling(names: tuple[str, ...], handle: Callable[[int], None]) -> Iterator[None]:
    signals = [each for each in signal.Signals if each.name in names]  # Windows has no SIGHUP.
    earlier = {each: signal.signal(each, lambda number, _: handle(number)) for each in signals}
    try:
        yield
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)
