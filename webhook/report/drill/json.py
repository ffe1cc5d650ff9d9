"""A drill's report for a program."""

import json

from webhook.drill.analysis.lag import Lag
from webhook.drill.analysis.verdict import DrillVerdict
from webhook.drill.plan import DrillPlan
from webhook.drill.running.run import DrillResult
from webhook.report.drill.sentences import ending_sentence, lag_sentence
from webhook.report.watch.json import record_json


def drill_json(plan: DrillPlan, result: DrillResult, verdict: DrillVerdict) -> str:
    seen, lag = result.observation, verdict.lag
    notes = [ending_sentence(plan, seen), *result.notes, lag_sentence(plan, seen, lag)]
    report = {
        "namespace": plan.namespace,
        "workload": {"kind": plan.workload.kind, "name": plan.workload.name},
        "ending": seen.ending,
        "seconds": round(seen.ended - seen.began, 1),
        "clients": {kind: tally._asdict() for kind, tally in verdict.clients.items()},
        "failures": [
            {"cause": each.cause, "count": each.failed, "cure": each.cure, "errors": each.faults}
            for each in verdict.causes
        ],
        "pods": [record_json(record) for record in result.records],
        "lag": lag.seconds if isinstance(lag, Lag) else None,
        "suggestedDelay": verdict.suggested_delay,
        "notes": [note for note in notes if note],
    }
    return json.dumps(report, indent=2)
