"""Rollouts that never ran: the pods' lives, and the samples that clients would get from them."""

import math

from webhook.drill.load import ClientKind, Load, Sample
from webhook.drill.observation import Ending, Observation, PodLife
from webhook.drill.plan import DrillPlan, DrillRequest
from webhook.kube.owners import WorkloadRef

BEGAN = 1000.0  # The times given here are seconds after this.


def old_pod(name="web-old", deleted=None, ended=None, delay=0, probed=True):
    times = [None if time is None else BEGAN + time for time in (deleted, ended)]
    readiness = [(-math.inf, True)] + ([] if ended is None else [(BEGAN + ended, False)])
    return PodLife(name, f"old {name}", None, delay, probed, readiness, *times)


def new_pod(name="web-new", ready=None, delay=0, probed=True, created=3):
    readiness = [] if ready is None else [(BEGAN + ready, True)]
    return PodLife(name, f"new {name}", BEGAN + created, delay, probed, readiness)


def rollout(*pods, fails=(), cuts=(), answers=(), seconds=30, rate=10, ending=Ending.COMPLETE):
    """New connections fail during each (start, end) of `fails`, and else succeed.

    A response holds the name of the first (name, start, end) of `answers` that fits.
    A kept connection is cut at each time of `cuts`.
    """
    samples = []
    for number in range(seconds * rate):
        time = number / rate
        failed = any(start <= time <= end for start, end in fails)
        names = [name for name, start, end in answers if start <= time <= end and not failed]
        fault, status = ("connection refused", None) if failed else (None, 200)
        sent = BEGAN + time
        samples.append(
            Sample(
                number, ClientKind.NEW, sent, sent + 0.01, fault, status, False, tuple(names[:1])
            )
        )
    for time in cuts:
        sent = BEGAN + time
        samples.append(
            Sample(0, ClientKind.KEEP_ALIVE, sent, sent, "closed while idle", None, True)
        )
    samples.sort(key=lambda sample: sample.sent)
    return Observation(BEGAN, BEGAN + seconds, samples, list(pods), rate, ending)


def drill_plan(load=None, **request):
    load = load or Load("http://web.example/", 30)
    workload = WorkloadRef("Deployment", "web")
    asked = DrillRequest("shop", workload, load, timeout=600, **request)
    return DrillPlan(asked, "https://cluster.example", workload, 2, "app=web", load)
