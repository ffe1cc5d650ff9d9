"""The names that Kubernetes gives to objects. They go into the paths of requests."""

import re

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def validate_name(kind: str, name: str) -> None:
    """Raises ValueError with a sentence for the user."""
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} is no {kind}'s name: those have lower-case letters, digits, '-' and '.'"
        )
