"""The reports of `explain` and `audit` as JSON. They share most keys of a workload."""

import json
from typing import TYPE_CHECKING, Any

import jsonpatch
import msgspec
import typer

from webhook.audit.offline import ManifestReport
from webhook.audit.results import WEBHOOK, Judged, Result
from webhook.audit.workload import Workload
from webhook.kube import kinds
from webhook.kube.node_shutdown import Kubelet
from webhook.manifests.objects import WorkloadManifest
from webhook.planner import ContainerShutdown, Shutdown, read_pod, ways_of_stopping
from webhook.report.explain_page import settings_in_force

if TYPE_CHECKING:  # explain does without the network layer, which is slow to import
    from webhook.audit.scan import ClusterReport

Json = dict[str, Any]


def write_explained(report: ManifestReport) -> None:
    problems = report.inventory.problems
    _write(
        workloads=[_explained(manifest, judged) for manifest, judged in report.with_manifests()],
        errors=[{"file": p.file, "line": p.line, "message": p.message} for p in problems],
        findings=[_finding(result) for results in report.others.values() for result in results],
    )


def write_audited(report: "ClusterReport") -> None:
    of_nodes = report.about(kinds.NODE.name)
    _write(
        workloads=list(map(_audited, report.workloads)),
        webhook=_webhook(report),
        namespaces=[
            {"name": name, "findings": list(map(_finding, results))}
            for name, results in report.about(kinds.NAMESPACE.name).items()
        ],
        nodes=[
            {
                "name": name,
                "shutdown": _node_shutdown(kubelet),
                "findings": list(map(_finding, of_nodes.get(name, ()))),
            }
            for name, kubelet in report.kubelets.items()
        ],
        drain=report.drain._asdict() if report.drain else None,
        missing=[gap._asdict() for gap in report.gaps],
    )


def _write(**keys: Any) -> None:
    typer.echo(json.dumps(keys, indent=2))  # in ASCII, so that it is safe anywhere


def _finding(result: Result) -> Json:
    return {
        "id": result.id.value,
        "severity": result.severity.value,
        "container": result.container,
        "message": result.with_command,
        "accepted": result.accepted,
        "yaml": result.yaml,
    } | (result.place._asdict() if result.place else {})


def _workload(workload: Workload, shutdown: Shutdown) -> Json:
    assessment = workload.assessment
    skipped = assessment.plan.skipped
    return {
        "kind": workload.id.kind,
        "namespace": workload.id.namespace,
        "name": workload.id.name,
        "grace": {"before": assessment.authored_grace, "after": shutdown.grace},
        "need": shutdown.need,
        "main": shutdown.main.name,
        "delay": shutdown.delay,
        "partlyDelayed": shutdown.partly_delayed,
        "leftAlone": skipped.name.lower().replace("_", "-") if skipped else None,
        "containers": [_container(container) for container in shutdown.containers],
    }


def _container(container: ContainerShutdown) -> Json:
    timing = container.timing
    return {
        "name": container.name,
        "sidecar": container.sidecar,
        "action": container.action.value,
        "order": timing.order.value,
        "delay": timing.delay,
        "maxDelay": timing.max_delay or None,
        "wait": timing.wait,
        "hook": timing.hook,
        "hookKnown": timing.hook_known,
        "reserve": timing.reserve,
        "added": timing.added,
        "need": timing.need,
        "facts": [msgspec.to_builtins(fact) for fact in container.facts.used],
    }


def _explained(manifest: WorkloadManifest, judged: Judged) -> Json:
    workload = judged.workload
    plan, after = workload.assessment.plan, workload.assessment.expected
    data = _workload(workload, after)
    hooks = _final_hooks(workload)
    for item, container in zip(data["containers"], after.containers, strict=True):
        settings = settings_in_force(container.settings, bool(plan.containers))
        item["preStop"] = hooks[container.name]
        item["settings"] = {s.key: {"value": s.value, "source": s.source} for s in settings}
    stops = [
        {
            "cause": way.cause,
            "container": stop.container,
            "granted": way.granted,
            "hookStart": stop.hook_start,
            "signal": stop.signal,
            "kill": stop.kill,
        }
        for way in ways_of_stopping(workload.pod, after)
        for _, stop in way.stops
    ]
    return data | {
        "findings": list(map(_finding, judged.results)),
        "file": manifest.file,
        "line": manifest.lines.workload,
        "outcome": plan.outcome,
        "stops": stops,
    }


def _final_hooks(workload: Workload) -> Json:
    pod = workload.pod
    if workload.assessment.changes:
        data = msgspec.json.decode(msgspec.json.encode(pod))
        pod = read_pod(jsonpatch.apply_patch(data, workload.assessment.patch))
    containers = (*(pod.spec.init_containers or ()), *(pod.spec.containers or ()))
    return {container.name: msgspec.to_builtins(container.pre_stop) for container in containers}


def _audited(judged: Judged) -> Json:
    workload = judged.workload
    delay, grace = workload.worst_off
    return _workload(workload, workload.of_new_pod) | {
        "findings": [_finding(r) | {"pods": r.pods, "command": r.command} for r in judged.results],
        "pods": len(workload.all_pods),
        "current": {"delay": delay, "grace": grace},
    }


def _webhook(report: "ClusterReport") -> Json:
    webhooks = report.webhooks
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
        "findings": list(map(_finding, report.others.get(WEBHOOK, ()))),
    }


def _node_shutdown(kubelet: Kubelet) -> list[Json] | None:
    if kubelet.groups is None:
        return None
    return [
        {"priority": group.priority, "seconds": group.shutdown_grace_period_seconds}
        for group in kubelet.groups
    ]
