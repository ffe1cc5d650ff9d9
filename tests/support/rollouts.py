"""Rollouts that never ran: the pods' lives, and the samples that clients would get from them."""

import math
from dataclasses import replace

from webhook.drill.journal import Journal
from webhook.drill.lives import PodLife
from webhook.drill.load import ClientKind, Load, Sample
from webhook.drill.observation import Observation
from webhook.drill.plan import DrillPlan, DrillRequest
from webhook.kube.owners import WorkloadRef

BEGAN = 1000.0  # The times given here are seconds after this.
REFUSED = {"fault": "connection refused"}
UNAVAILABLE = {"fault": "HTTP 503", "status": 503, "accepted": True}


def old_pod(name="web-old", deleted=None, ended=None, delay=0, probed=True, **more):
    times = [None if time is None else BEGAN + time for time in (deleted, ended)]
    readiness = [(-math.inf, True)] + ([] if ended is None else [(BEGAN + ended, False)])
    return PodLife(name, f"old {name}", None, delay, probed, readiness, *times, **more)


def new_pod(name="web-new", ready=None, delay=0, probed=True, created=3, **more):
    readiness = [] if ready is None else [(BEGAN + ready, True)]
    return PodLife(name, f"new {name}", BEGAN + created, delay, probed, readiness, **more)


def traffic(pods, node, seconds, rate, fails=(), cuts=(), answers=(), fault=REFUSED):
    """New connections fail during each (start, end) of `fails`, and else succeed.

    A response holds the name of the first (name, start, end) of `answers` that fits.
    A kept connection is cut at each time of `cuts`.
    """
    cut = {"fault": "closed while idle", "reused": True, "accepted": True}
    requests = [(time, ClientKind.KEEP_ALIVE, cut) for time in cuts]
    for time in (number / rate for number in range(seconds * rate)):
        names = tuple(name for name, start, end in answers if start <= time <= end)[:1]
        failed = any(start <= time <= end for start, end in fails)
        requests.append((time, ClientKind.NEW, fault if failed else {"names": names}))
    journal = Journal(node, Load("http://web/", 3 * rate), lambda: pods, warms_up=False)
    for number, (time, client, reply) in enumerate(sorted(requests, key=lambda each: each[0])):
        sample = Sample(number, client, BEGAN + time, BEGAN + time + 0.01, **reply)
        journal.add(sample, now=sample.ended)
    return journal


def rollout(*pods, seconds=30, rate=10, nodes=None, seen=None, **requests):
    """`nodes` gives each sender's own `requests`, and `seen` more fields of the Observation."""
    senders = [
        traffic(pods, node, seconds, rate, **requests | own)
        for node, own in (nodes or {"node": {}}).items()
    ]
    spacing = sum(pod.created is None for pod in pods) / rate
    return Observation(BEGAN, BEGAN + seconds, senders, list(pods), spacing, **seen or {})


def drill_request(load=None, **fields):
    workload = WorkloadRef("Deployment", "web")
    return DrillRequest("shop", workload, load or Load("", 30), timeout=600, **fields)


def drill_plan(request=None, kind="Deployment", **fields):
    """By default, through the Service of two pods, in a cluster of one node."""
    request = request or drill_request()
    load = request.load if request.load.url else Load("http://web.shop.svc/", 30)
    plan = DrillPlan(request, "https://cluster.example", WorkloadRef(kind, "web"), 2, None, load)
    if plan.from_pod:
        plan = replace(plan, direct=True, node_count=1)
    return replace(plan, **fields)


def url_plan(**load):
    return drill_plan(drill_request(Load("https://web.example/", 30, **load)))
