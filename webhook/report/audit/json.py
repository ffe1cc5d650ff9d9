"""The audit as JSON."""

from typing import Any

from webhook.audit.model import Kubelet, LiveWorkload, WorkloadFinding
from webhook.audit.report import Report
from webhook.audit.rules.node_budget import node_findings
from webhook.audit.webhooks import Webhooks
from webhook.report.findings import finding_json, workload_json, write_json


def write_report(report: Report) -> None:
    write_json(
        [_workload_json(workload, findings) for workload, findings in report.workloads],
        webhook=_webhook_json(report.webhooks)
        | {"findings": list(map(finding_json, report.webhook_findings))},
        namespaces=[
            {"name": name, "findings": list(map(finding_json, findings))}
            for name, findings in report.namespaces.items()
        ],
        nodes=[_node_json(name, kubelet) for name, kubelet in report.nodes.items()],
        missing=[gap._asdict() for gap in report.gaps],
    )


def _webhook_json(webhooks: Webhooks) -> dict[str, Any]:
    found = webhooks.installations
    installations = [
        {
            "name": each.name,
            "namespace": each.namespace,
            "ready": each.ready,
            "image": each.image,
            "config": webhooks.config_of(each).source,
        }
        for each in found or ()
    ]
    return {
        "registered": None if found is None else bool(found),
        "config": webhooks.config_of(found[0] if found else None).source,
        "installations": installations,
    }


def _node_json(name: str, kubelet: Kubelet) -> dict[str, Any]:
    shutdown = [
        {"priority": group.priority, "seconds": group.shutdown_grace_period_seconds}
        for group in kubelet.groups or ()
    ]
    return {
        "name": name,
        "shutdown": None if kubelet.groups is None else shutdown,
        "findings": list(map(finding_json, node_findings(kubelet))),
    }


def _workload_json(workload: LiveWorkload, findings: list[WorkloadFinding]) -> dict[str, Any]:
    namespace, kind, name = workload.id
    delay, grace = workload.worst_off
    situation = workload.typical
    return workload_json(kind, namespace, name, situation.assessment, situation.of_new_pod) | {
        "findings": [_entry_json(entry) for entry in findings],
        "pods": workload.pods,
        "current": {"delay": delay, "grace": grace},
    }


def _entry_json(entry: WorkloadFinding) -> dict[str, Any]:
    data = finding_json(entry.with_command, entry.accepted)
    return data | {"pods": entry.pods, "command": entry.command}
