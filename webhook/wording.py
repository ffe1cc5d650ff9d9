"""Short forms for lists of names and for spans of time."""

from collections.abc import Sequence


def some(names: Sequence[str], most: int = 3) -> str:
    """Such as "a, b, c and 7 more"."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def span(seconds: int) -> str:
    """Seconds up to two minutes, as grace periods are written; above that the two largest units."""
    if seconds <= 120:
        return f"{seconds}s"
    parts: list[str] = []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        number, seconds = divmod(seconds, size)
        if number or parts:
            parts.append(f"{number}{unit}" if number else "")
    return "".join(parts[:2])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
