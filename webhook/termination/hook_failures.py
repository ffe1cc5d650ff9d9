"""The FailedPreStopHook events of recent pods, by container."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from webhook.kube.objects import Event
from webhook.termination.events import is_failed_hook
from webhook.termination.recent import Recent
from webhook.termination.records import ShutdownRecord

_REMEMBERED_EVENTS = 2048
_WITHOUT_A_START = timedelta(minutes=5)  # how far back to look when no deletion was seen


class HookFailures:
    def __init__(self) -> None:
        self._latest = Recent[tuple[str, str], Event](_REMEMBERED_EVENTS)

    def add(self, event: Event) -> None:
        key = (event.involved_object.uid, event.involved_object.container)
        known = self._latest.get(key)
        # A list gives events in no order of time.
        if not known or not known.last_timestamp or is_failed_hook(event, known.last_timestamp):
            self._latest[key] = Event(event.reason, last_timestamp=event.last_timestamp)

    def failed(self, uid: str, container: str, deleted_at: datetime | None) -> bool:
        event = self._latest.get((uid, container))
        began = deleted_at or datetime.now(UTC) - _WITHOUT_A_START
        return event is not None and is_failed_hook(event, began)

    def mark(self, record: ShutdownRecord) -> ShutdownRecord:
        """The record with `hook_failed` filled in."""
        containers = tuple(
            replace(c, hook_failed=self.failed(record.uid, c.name, record.deleted_at))
            for c in record.containers
        )
        return replace(record, containers=containers)
