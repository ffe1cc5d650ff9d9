"""Points in time, for programs."""

from datetime import UTC, datetime


def timestamp(time: datetime | None) -> str | None:
    """As Kubernetes writes one."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if time else None
