"""A shutdown's record as JSON."""

from typing import Any

from webhook.report.times import timestamp
from webhook.termination.records import ShutdownRecord


def record_json(record: ShutdownRecord) -> dict[str, Any]:
    return {
        "namespace": record.namespace,
        "pod": record.pod,
        "workload": {"kind": record.workload.kind, "name": record.workload.name},
        "node": record.node,
        "cause": record.cause.value,
        "deletedAt": timestamp(record.deleted_at),
        "granted": record.granted,
        "outcome": record.outcome.value,
        "containers": [
            {
                "name": container.name,
                "delay": container.delay,
                "seconds": container.seconds,
                "exitCode": container.exit_code,
                "hookFailed": container.hook_failed,
            }
            for container in record.containers
        ],
    }
