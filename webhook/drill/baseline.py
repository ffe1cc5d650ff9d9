"""The requests before the rollout, which must all succeed."""

from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus

from webhook.drill.load import Sample
from webhook.drill.plan import DrillError, DrillPlan

BASELINE = 3.0


def warm_up(plan: DrillPlan) -> float:
    """How long the first success may take. Routes to a new Service or from a new pod come late."""
    if plan.creates_canary:
        return 60
    return 10 if plan.from_pod else 0


def check_succeeded(plan: DrillPlan, samples: list[Sample]) -> None:
    faults = Counter(sample.fault for sample in samples if sample.fault)
    if not faults:
        return
    [(commonest, _)] = faults.most_common(1)
    hint = ""
    if commonest.startswith("certificate refused"):
        hint = " --cacert names an authority to trust, and --insecure trusts any."
    elif commonest == "timed out" and plan.from_pod:
        hint = " Does a NetworkPolicy keep the drill's pod out?"
    elif all(sample.cut for sample in samples if sample.fault):
        hint = " The server closes kept connections unannounced, even outside a rollout."
    raise DrillError(
        f"{faults.total()} of {len(samples)} requests to {plan.load.url} failed before any "
        f"rollout ({commonest}).{hint} Nothing was restarted."
    )


def check_reaches_canary(plan: DrillPlan, samples: list[Sample]) -> None:
    if not any(sample.names for sample in samples):
        raise DrillError(f"{plan.load.url} answers, but not from the Service {plan.workload.name}")


def baseline_notes(samples: list[Sample]) -> Iterator[str]:
    status = next((sample.status for sample in samples if sample.status), 0)
    if status >= HTTPStatus.MULTIPLE_CHOICES:
        yield (
            f"The answer is a redirect ({status}), which is not followed. If a proxy gives it, "
            "no request reached the pods, and this drill shows nothing about them."
        )
