"""The requests before the rollout, which must all succeed."""

import math
import time
from collections import Counter
from http import HTTPStatus
from itertools import takewhile
from typing import NoReturn

from webhook.drill.journal import Journal
from webhook.drill.load import TIMED_OUT, Sample
from webhook.drill.plan import DrillError, DrillPlan
from webhook.drill.waiting import DrillStage, Waiter

BASELINE = 3.0
# How long the first success may take. Routes from a new pod, or to a new Service, come late.
_WARM_UP = 60


class NotHttpError(DrillError):
    """A port that was only guessed to speak HTTP takes connections, and gives no response."""


def take_baseline(plan: DrillPlan, journals: list[Journal], waiter: Waiter) -> None:
    for journal in journals:
        _await_a_success(plan, journal, waiter)
    end = time.monotonic() + BASELINE

    def all_well() -> bool:
        over = all(journal.complete_until >= end for journal in journals)
        for journal in journals:
            if journal.failed:
                failures = [sample for sample, _ in journal.traffic().kept if sample.fault]
                _refuse(plan, journal, failures, journal.sent)
        return over

    waiter.until(DrillStage.BASELINE, all_well)
    if plan.canary and not all(journal.traffic().reached for journal in journals):
        raise DrillError(f"{plan.load.url} answers, but not from the Service {plan.workload.name}")


def _await_a_success(plan: DrillPlan, journal: Journal, waiter: Waiter) -> None:
    def refused_by_the_app() -> list[Sample]:
        """The last failures, if they show that the routes are there and the server is at fault."""
        last = list(
            takewhile(lambda each: each.accepted, reversed(journal.warm_up_failures.copy()))
        )
        lasting = plan.route.direct and last and last[0].sent - last[-1].sent >= BASELINE
        return last if lasting else []

    waiter.until(
        DrillStage.BASELINE,
        lambda: journal.began < math.inf or bool(refused_by_the_app()),
        time.monotonic() + _WARM_UP,
    )
    if journal.began == math.inf:
        failures = refused_by_the_app() or list(journal.warm_up_failures)
        if plan.route.guessed and all(each.accepted and not each.status for each in failures):
            raise NotHttpError
        _refuse(plan, journal, failures, len(failures))


def _refuse(plan: DrillPlan, journal: Journal, failures: list[Sample], sent: int) -> NoReturn:
    [(fault, _)] = Counter(sample.fault for sample in failures).most_common(1)
    commonest = next(sample for sample in failures if sample.fault == fault)
    source = f" from {journal.traffic().node}" if plan.from_pod else ""
    raise DrillError(
        f"{len(failures)} of {sent} requests{source} to {plan.load.url} failed before any "
        f"rollout ({fault}).{_hint(plan, commonest)} Nothing was restarted or evicted."
    )


def _hint(plan: DrillPlan, sample: Sample) -> str:
    status, place = sample.status or 0, "--path" if plan.from_pod else "--url"
    if str(sample.fault).startswith("certificate refused"):
        return " --cacert names an authority to trust, and --insecure trusts any."
    if sample.fault == TIMED_OUT and plan.from_pod and not sample.accepted:
        return " Does a NetworkPolicy keep the drill's pods out?"
    if sample.cut:
        return " The server closes kept connections unannounced, even outside a rollout."
    if sample.limited:
        return " Lower --rate, or exempt the drill's requests from the limit."
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return f" A redirect does not show that the app serves, so give {place} a page that does."
    if status == HTTPStatus.NOT_FOUND:
        return f" Give {place} a page that exists."
    return ""
