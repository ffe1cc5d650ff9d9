"""Comments in which `inject` keeps the author's lines that the pod's data alone can't give back.

A note names the lines that undoing the patch will write, by their number and checksum, and holds
those that belong there instead: with the author's quotes, brackets, aliases and comments.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

_HEADING = "# lameduck inject changed these lines, and gives them back if the pod opts out."
_NOTE = re.compile(r"# lameduck: ([0-9]{1,4})-([0-9a-f]{8})-([0-9]{1,4})")
_KEPT = "#|"
_BREAK = re.compile(r"\r\n?|\n")
_MAX_LINES = 5000  # comparing takes quadratic time


def start_of_notes(text: str, floor: int, document: int) -> int:
    """Where the notes above a document begin, or where the document does if it has none."""
    start = text.rfind(_HEADING, floor, document)
    lines = _BREAK.split(text[start:document])[1:-1]
    is_notes = start >= 0 and all(line.startswith(_KEPT) or _NOTE.fullmatch(line) for line in lines)
    return start if is_notes else document


def write_notes(undone: str, authored: str) -> list[str]:
    """The lines that lead from the one text to the other."""
    have, want = _BREAK.split(undone), _BREAK.split(authored)
    if have == want or max(len(have), len(want)) > _MAX_LINES:
        return []
    notes = [_HEADING]
    for change, start, stop, first, last in SequenceMatcher(None, have, want).get_opcodes():
        if change == "equal":
            continue
        if start == stop:  # so it takes a neighbour to name the place
            before, after = (1, 0) if start else (0, 1)
            start, stop, first, last = start - before, stop + after, first - before, last + after
        count, checksum = stop - start, _checksum(have[start:stop])
        earlier = list(_places(have, count, checksum)).index(start)
        notes += [f"# lameduck: {count}-{checksum}-{earlier}"]
        notes += [_KEPT + line for line in want[first:last]]
    return notes if all(line.replace("\t", " ").isprintable() for line in notes) else []


def follow_notes(undone: str, notes: str, newline: str) -> str:
    """Lines that someone has changed since are no longer found, and so stay as they are."""
    have = _BREAK.split(undone)
    if len(have) > _MAX_LINES or not notes:
        return undone
    parts = _NOTE.split(notes, _MAX_LINES)[1:]
    changes = []
    for count, checksum, earlier, body in zip(*[iter(parts)] * 4, strict=True):
        lines = [line.removeprefix(_KEPT) for line in _BREAK.split(body) if line.startswith(_KEPT)]
        for start in islice(_places(have, int(count), checksum), int(earlier), int(earlier) + 1):
            changes.append((start, start + int(count), lines))
    for start, stop, lines in sorted(changes, reverse=True):
        have[start:stop] = lines
    return newline.join(have)


def _places(lines: Sequence[str], count: int, checksum: str) -> Iterator[int]:
    starts = range(len(lines) - count + 1)
    return (start for start in starts if _checksum(lines[start : start + count]) == checksum)


def _checksum(lines: Sequence[str]) -> str:
    joined = "\n".join(lines).encode(errors="replace")
    return f"{zlib.crc32(joined):08x}"
