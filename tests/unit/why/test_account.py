from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support.cluster import SOLR_STOP, admitted, live_pod
from webhook.kube.objects import (
    Condition,
    Event,
    LivePod,
    Node,
    NodeStatus,
    ObjectMeta,
    ObjectReference,
)
from webhook.planner import Config, Namespace, inspect, read_pod
from webhook.report.terminal import Terminal
from webhook.report.why import account_json, account_lines
from webhook.termination.evidence import Evidence
from webhook.wording import span

RUNNING = {"running": {}}
HAND_OVER = ["sh", "-c", "solr move"]
SOLR = admitted(
    live_pod(settings={"hook-time": "20s"}, hook=SOLR_STOP)
)  # 10 s, 20 s, and 40 s in all


def at(seconds):
    return datetime(2025, 1, 1, 12, tzinfo=UTC) + timedelta(seconds=seconds)


def node(ready):
    return Node(
        ObjectMeta("n1"), status=NodeStatus((Condition("Ready", ready, message="no heartbeat"),))
    )


def stopping(seconds):
    return (Event("Killing", "Stopping container app", at(seconds)),)


def failed_hook(seconds, container="app"):
    about = ObjectReference(field_path=f"spec.containers{{{container}}}")
    return (Event("FailedPreStopHook", "PreStopHook failed", at(seconds), about),)


def exited(code, seconds=40):
    return {"terminated": {"exitCode": code, "finishedAt": at(seconds)}}


def evidence_of(manifest, granted=None, deadline=None, state=RUNNING, finalizers=(), **evidence):
    """A pod that was deleted at second 0. With `granted` False it was not."""
    shutdown = inspect(read_pod(manifest), Config(), Namespace("shop"))
    metadata = manifest["metadata"] | {"finalizers": finalizers}
    if granted is not False:
        granted = shutdown.grace if granted is None else granted
        metadata["deletionGracePeriodSeconds"] = granted
        metadata["deletionTimestamp"] = at(granted if deadline is None else deadline)
    statuses = [{"name": container.name, "state": state} for container in shutdown.containers]
    live = manifest | {"metadata": metadata, "status": {"containerStatuses": statuses}}
    return Evidence(msgspec.convert(live, LivePod), shutdown, **({"node": node("True")} | evidence))


def account(manifest, now, **facts):
    """What `why` says `now` seconds after the delete."""
    terminal, known = Terminal(width=1000), evidence_of(manifest, **facts)
    return terminal.render(account_lines(terminal, known, at(now)))


def test_the_whole_account():
    assert account(SOLR, 4, events=stopping(0)) == (
        """\
Pod shop/web-abc-1 was deleted 4s ago

Seen
  - deletionTimestamp is 12:00:40 UTC (in 36s)
  - the latest delete granted 40s; the spec's grace period is 40s
  - its node n1 is ready
  - container app was last reported running
  - event Killing at 12:00:00 UTC (4s ago): Stopping container app

Inferred, from its spec and this machine's clock
  - container app is in its delay for 6s more, still serving; then comes `solr stop`
  - the kill deadline is 12:00:40 UTC (in 36s)
  - held by its own shutdown, which is on time
"""
    )


def waiting(order):
    hook = SOLR_STOP if order == "delay-first" else HAND_OVER
    manifest = live_pod(
        settings={"wait-for-connections": "8s", "hook-time": "12s", "order": order}, hook=hook
    )
    manifest["spec"]["containers"][0]["ports"] = [{"containerPort": 8983}]
    return admitted(manifest)


PLAIN = admitted(live_pod(settings={"delay": "10s"}))
ANNOUNCES = admitted(live_pod(settings={"order": "hook-first", "hook-time": "20s"}, hook=HAND_OVER))
STAYS = admitted(
    live_pod(settings={"max-delay": "60s", "hook-time": "20s", "shell": "image"}, hook=SOLR_STOP)
)
SIDECAR = live_pod(
    hook=["sleep", "10"], initContainers=[{"name": "proxy", "restartPolicy": "Always"}]
)


@pytest.mark.parametrize(
    ("manifest", "now", "said"),
    [
        (SOLR, 9, "app is in its delay for 1s more"),
        (SOLR, 10, "app is in `solr stop`, for 20s more at most"),
        (SOLR, 30, "app has had its stop signal"),
        (SOLR, 41, "app should have been killed 1s ago"),
        (SOLR, 41, "held by its own shutdown"),
        (SOLR, 60, "held by a container that outlived its deadline"),
        (PLAIN, 3, "for 7s more, still serving; then comes the stop signal"),
        (PLAIN, 10, "app has had its stop signal"),
        (ANNOUNCES, 3, "for 7s more, still serving; `solr` started first"),
        (ANNOUNCES, 12, "is in `solr`, for 8s more at most"),
        (waiting("delay-first"), 3, "then comes the wait for connections"),
        (waiting("delay-first"), 12, "waits for its connections to close, for 6s more at most"),
        (waiting("delay-first"), 18, "is in `solr stop`, for 12s more at most"),
        (waiting("hook-first"), 11, "is in `solr`, for 1s more at most"),
        (waiting("hook-first"), 12, "waits for its connections to close, for 8s more at most"),
        (STAYS, 3, "for 7s more, still serving; then it serves on while new connections arrive"),
        (STAYS, 15, "serves on while new connections arrive, for 45s more at most"),
        (STAYS, 60, "is in `solr stop`, for 20s more at most"),
        (live_pod(hook=["/drain"]), 20, "or past it: the spec does not show how long that takes"),
        (live_pod(hook=["sleep", "60"]), 20, "is in its delay for 10s more"),
        (live_pod(hook=["sleep", "60"]), 20, "the kill deadline is 12:00:32"),
        (live_pod(), 0, "app has had its stop signal"),
        (SIDECAR, 3, "proxy is a sidecar, and gets its stop signal once"),
        (SOLR, -60, "this machine's clock is 60s or more behind"),
    ],
)
def test_phases(manifest, now, said):
    assert said in account(manifest, now)


def test_a_short_delete_says_what_is_lost():
    said = account(SOLR, 1, granted=3)
    assert "granted less than the spec, so `solr stop` never starts" in said
    assert "for 2s more, still serving; then comes the stop signal" in said
    assert "the kill deadline is 12:00:05" in said


@pytest.mark.parametrize(
    "second_delete",
    [{"granted": 3}, {"granted": 1, "deadline": 14, "events": stopping(0)}],
    ids=["outlived the new deadline", "the deadline was moved"],
)
def test_a_second_delete_interrupts_nothing(second_delete):
    said = account(SOLR, 15, **second_delete)
    assert "was deleted 15s ago" in said
    assert "is in `solr stop`, for 15s more at most" in said
    assert "the kill deadline is 12:00:40" in said


def test_the_timeline_starts_when_a_late_kubelet_did():
    said = account(SOLR, 104, events=stopping(100))
    assert "was deleted 104s ago" in said
    assert "is in its delay for 6s more" in said


def test_an_event_from_an_earlier_stop_is_not_the_start():
    assert "is in its delay for 6s more" in account(SOLR, 4, events=stopping(-600))


def test_a_finalizer_alone_holds_a_pod_that_has_stopped():
    done = {"granted": 0, "deadline": 41, "state": exited(137), "finalizers": ["example.com/x"]}
    said = account(SOLR, 100, events=stopping(0), **done)
    assert "was deleted 100s ago" in said
    assert "did not exit in time, and was killed" in said
    assert said.count("held by") == 1
    assert "held by the finalizer example.com/x" in said
    assert "was deleted at least 59s ago" in account(SOLR, 100, **done)


@pytest.mark.parametrize(
    ("evidence", "hold"),
    [
        ({"node": node("Unknown")}, "held by its node: no kubelet confirms"),
        ({"node": None, "node_gone": True}, "held by its node, which is gone"),
        ({"state": exited(0)}, "held by the kubelet, which has yet to remove its sandbox"),
    ],
)
def test_other_holds_come_with_no_phase(evidence, hold):
    said = account(SOLR, 50, **evidence)
    assert hold in said
    assert (said.count("held by"), "kill deadline" in said) == (1, False)


def test_a_node_that_says_it_is_not_ready_is_not_silent():
    said = account(SOLR, 4, node=node("False"))
    assert "its node n1 is not ready" in said
    assert "is in its delay for 6s more" in said
    assert "held by its node" not in said


def test_a_hook_that_has_failed_ends_the_delay():
    said = account(SOLR, 4, events=stopping(0) + failed_hook(0))
    assert "container app has had its stop signal" in said
    assert "the hook of container app failed after 0s, which cut its 10s delay short" in said
    assert "in its delay" not in said
    assert "on time" not in said


def test_a_hook_that_failed_after_the_delay_lost_none_of_it():
    said = account(SOLR, 14, events=stopping(0) + failed_hook(12))
    assert "container app has had its stop signal" in said
    assert "failed after 12s, or it stopped its own container" in said


@pytest.mark.parametrize(
    "event", [failed_hook(-30), failed_hook(1, "proxy")], ids=["a restart's", "another container's"]
)
def test_other_failed_hooks_end_no_delay(event):
    assert "app is in its delay for 6s more" in account(SIDECAR, 4, events=stopping(0) + event)


@pytest.mark.parametrize(
    ("state", "said"),
    [
        (exited(7, 2), "container app ended with status 7 after 2s of its 10s delay"),
        (exited(0, 40), "container app ended only at the deadline, after 40s"),
        (exited(137, 40), "container app did not exit in time, and was killed after 40s"),
    ],
)
def test_an_end_is_judged_as_watch_judges_it(state, said):
    assert said in account(SOLR, 41, state=state)


def test_a_short_delete_is_not_blamed_on_the_hook():
    said = account(SOLR, 4, granted=3, state=exited(0, 3))
    assert "ended with status 0 after 3s, as the delete granted less than the pod needs" in said


def test_json():
    known = evidence_of(SOLR, events=stopping(0), finalizers=["example.com/x"])
    assert account_json(known, at(4)) == {
        "namespace": "shop",
        "pod": "web-abc-1",
        "workload": {"kind": "Deployment", "name": "web"},
        "node": "n1",
        "terminating": True,
        "cause": "delete",
        "deletedAt": "2025-01-01T12:00:00Z",
        "granted": 40,
        "grace": 40,
        "killDeadline": "2025-01-01T12:00:40Z",
        "containers": [
            {
                "name": "app",
                "delay": 10,
                "maxDelay": None,
                "running": True,
                "phase": "delay",
                "secondsLeft": 6,
                "seconds": None,
                "exitCode": None,
                "outcome": None,
                "hookFailed": False,
                "ifDeleted": None,
            }
        ],
        "holds": [
            {"by": "shutdown", "finalizer": None},
            {"by": "finalizer", "finalizer": "example.com/x"},
        ],
        "unread": [],
    }


def test_json_takes_nothing_from_the_kubelets_own_delete():
    data = account_json(evidence_of(SOLR, granted=0, deadline=41, state=exited(0)), at(50))
    [app] = data["containers"]
    assert (data["deletedAt"], data["granted"], app["seconds"]) == (None, None, None)
    assert (app["exitCode"], app["outcome"]) == (0, "unknown")


def test_json_forecast():
    data = account_json(evidence_of(SOLR, granted=False), at(0))
    assert (data["terminating"], data["holds"]) == (False, [])
    assert data["containers"][0]["ifDeleted"] == {"signal": 30, "kill": 40}


def test_a_pod_that_is_not_terminating_gets_a_forecast():
    said = account(SOLR, 0, granted=False)
    assert "is not terminating" in said
    assert "serving for 10s, gets its stop signal after 30s, and is killed after 40s" in said


def test_max_delay_in_a_forecast_in_json_and_at_its_limit():
    said = account(STAYS, 0, granted=False)
    assert "serving for 10s, or up to 60s while new connections arrive" in said
    assert "gets its stop signal after 80s at the latest" in said
    [app] = account_json(evidence_of(STAYS), at(15))["containers"]
    assert (app["maxDelay"], app["phase"], app["secondsLeft"]) == (60, "max-delay", 45)
    assert "after 61s, past the limit of its max-delay" in account(STAYS, 62, state=exited(0, 61))
    assert "past the limit" not in account(STAYS, 62, state=exited(0, 30))


def test_a_grace_period_past_the_last_date_there_is():
    endless = live_pod(terminationGracePeriodSeconds=2**62)
    assert "held by" in account(endless, 1, deadline=10)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0s"), (120, "120s"), (121, "2m1s"), (180, "3m"), (3605, "1h"), (90000, "1d1h")],
)
def test_span(seconds, text):
    assert span(seconds) == text
