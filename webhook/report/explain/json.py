"""The JSON report: the keys that `audit` has too, and those that only manifests have."""

from collections.abc import Sequence
from typing import Any

import jsonpatch
import msgspec

from webhook.audit.offline import Explanation
from webhook.manifests.objects import Inventory
from webhook.planner import read_pod, ways_of_stopping
from webhook.report.explain.settings import settings_in_force
from webhook.report.findings import finding_json, workload_json, write_json


def write_data(explanations: Sequence[Explanation], inventory: Inventory) -> None:
    errors = [{"file": p.file, "line": p.line, "message": p.message} for p in inventory.problems]
    findings = [
        finding_json(found.finding) | {"file": found.file, "line": found.line}
        for found in inventory.file_findings()
    ]
    write_json(list(map(_workload, explanations)), errors=errors, findings=findings)


def _workload(explanation: Explanation) -> dict[str, Any]:
    workload, after = explanation.workload, explanation.assessment.expected
    data = workload_json(
        workload.kind, explanation.namespace, workload.name, explanation.assessment, after
    )
    data["findings"] = [
        finding_json(finding, explanation.accepts(finding))
        | {"line": workload.lines.of_finding(finding)}
        for finding in explanation.findings
    ]
    hooks = _final_hooks(explanation)
    for item, container in zip(data["containers"], after.containers, strict=True):
        settings = settings_in_force(
            container.settings, bool(explanation.assessment.plan.containers)
        )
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
    place = {"file": workload.file, "line": workload.lines.workload}
    return data | place | {"outcome": explanation.assessment.plan.outcome, "stops": stops}


def _final_hooks(explanation: Explanation) -> dict[str, Any]:
    pod = explanation.workload.pod
    if explanation.assessment.changes:
        data = msgspec.json.decode(msgspec.json.encode(pod))
        pod = read_pod(jsonpatch.apply_patch(data, explanation.assessment.plan.patch))
    containers = (*(pod.spec.init_containers or ()), *(pod.spec.containers or ()))
    return {container.name: msgspec.to_builtins(container.pre_stop) for container in containers}
