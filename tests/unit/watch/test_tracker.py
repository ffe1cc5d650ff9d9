import json
import tracemalloc

import msgspec
import pytest

from tests.support.cluster import admitted, live_pod
from tests.support.pods import container
from tests.support.shutdowns import deleted, ended, running, shutdown_events
from webhook.cluster.watching import Update, UpdateKind
from webhook.planner import Config
from webhook.report.watch import record_json
from webhook.termination.tracker import Tracker

WEB = running()
BARE = running(live_pod())


def updates_of(step):
    """A list of pods is listed, and a pair is one event of a watch."""
    if isinstance(step, list):
        items = [Update(UpdateKind.LISTED, raw(pod)) for pod in step]
        return [Update(UpdateKind.LISTING), *items, Update(UpdateKind.SYNCED)]
    kind, pod = step
    return [Update(UpdateKind.DELETED if kind == "DELETED" else UpdateKind.CHANGED, raw(pod))]


def raw(pod):
    return msgspec.Raw(json.dumps(pod).encode())


def records(*steps, tracker=None):
    tracker = Tracker(Config()) if tracker is None else tracker
    updates = (update for step in steps for update in updates_of(step))
    return [record_json(end.record) for update in updates for end in tracker.update(update)]


def outcomes(*steps, **options):
    return [record["outcome"] for record in records(*steps, **options)]


def with_status(pod, **fields):
    return pod | {"status": pod["status"] | fields}


def disrupted(pod, reason, message="", status="True"):
    condition = {"type": "DisruptionTarget", "status": status, "reason": reason, "message": message}
    return with_status(pod, conditions=[condition])


def test_a_whole_record_comes_from_the_first_delete():
    assert records([WEB], *shutdown_events(WEB, 11)) == [
        {
            "namespace": "shop",
            "pod": "web-abc-1",
            "workload": {"kind": "Deployment", "name": "web"},
            "node": "n1",
            "cause": "delete",
            "deletedAt": "2026-01-05T10:00:00Z",
            "granted": 40,
            "outcome": "drained",
            "containers": [
                {
                    "name": "app",
                    "delay": 10,
                    "maxDelay": None,
                    "seconds": 11,
                    "exitCode": 0,
                    "hookFailed": None,
                }
            ],
        }
    ]


def sleeping(seconds, grace):
    return running(live_pod(hook=["sleep", str(seconds)], terminationGracePeriodSeconds=grace))


def serving(**settings):
    app = container(ports=[{"containerPort": 80}])
    return running(admitted(live_pod(settings=settings | {"shell": "image"}, containers=[app])))


WAITS = serving(**{"wait-for-connections": "20s"})
STAYS = serving(**{"max-delay": "60s"})  # with a grace period of 90 s


@pytest.mark.parametrize(
    ("pod", "end", "outcome"),
    [
        (WEB, {"seconds": 9}, "drained"),  # The two clocks may differ by a second.
        (WEB, {"seconds": 8}, "stopped-early"),
        (WEB, {"seconds": -1}, "stopped-early"),
        (WEB, {"seconds": -60}, "unknown"),
        (WEB, {"seconds": 10, "code": 143}, "drained"),
        (WEB, {"seconds": 2, "code": 137, "reason": "OOMKilled"}, "stopped-early"),
        (WEB, {"seconds": 40, "code": 137, "reason": "OOMKilled"}, "drained"),
        (WEB, {"seconds": 20, "code": 137}, "drained"),
        (WEB, {"seconds": 39, "code": 137}, "killed"),
        (WEB, {"seconds": 42, "code": 137}, "killed"),
        (WEB, {"seconds": 38}, "drained"),
        (WEB, {"seconds": 39}, "overran"),
        (WEB, {"seconds": 40, "code": 137, "reason": "ContainerStatusUnknown"}, "unknown"),
        (WEB, {"seconds": 10, "granted": 15}, "drained"),
        (WEB, {"seconds": 10, "granted": 14}, "cut-short"),
        (WEB, {"seconds": 3, "code": 137, "granted": 1}, "cut-short"),
        (BARE, {"seconds": 0}, "no-delay"),
        (BARE, {"seconds": 30, "code": 137}, "killed"),
        (BARE, {"seconds": 0, "granted": 1}, "cut-short"),
        (running(live_pod(terminationGracePeriodSeconds=1)), {"seconds": 1}, "no-delay"),
        (sleeping(28, 30), {"seconds": 29}, "drained"),
        (sleeping(60, 30), {"seconds": 30}, "cut-short"),
        (sleeping(600, 700), {"seconds": 3}, "drained"),  # A worker finished its work.
        (sleeping(600, 700), {"seconds": 3, "code": 1}, "stopped-early"),
        (sleeping(10, 30), {"seconds": 3}, "stopped-early"),
        (WAITS, {"seconds": 28}, "drained"),
        (WAITS, {"seconds": 30}, "ran-out"),
        (STAYS, {"seconds": 5}, "stopped-early"),
        (STAYS, {"seconds": 10}, "drained"),
        (STAYS, {"seconds": 58}, "drained"),
        (STAYS, {"seconds": 60}, "ran-out"),
        (STAYS, {"seconds": 90, "code": 137}, "killed"),
        (STAYS, {"seconds": 11, "granted": 30}, "drained"),  # Its traffic stopped in time.
        (STAYS, {"seconds": 30, "granted": 30}, "cut-short"),
    ],
)
def test_outcomes(pod, end, outcome):
    assert outcomes([pod], *shutdown_events(pod, **end)) == [outcome]


def test_a_force_delete_is_cut_short_though_its_end_is_never_seen():
    forced = deleted(WEB, 0)
    [record] = records([WEB], ("MODIFIED", forced), ("DELETED", forced))
    assert (record["outcome"], record["granted"]) == ("cut-short", 0)
    assert (record["containers"][0]["seconds"], record["containers"][0]["exitCode"]) == (None, None)


def test_a_force_delete_after_an_ordinary_one_cuts_nothing_but_hides_the_end():
    forced = deleted(WEB, 0, at=3)
    [record] = records([WEB], ("MODIFIED", deleted(WEB)), ("MODIFIED", forced), ("DELETED", forced))
    assert (record["outcome"], record["granted"]) == ("unknown", 40)


PAIR = running(
    live_pod(
        containers=[container(["sleep", "10"]), container(["sleep", "15"], "logs")],
        initContainers=[container(name="proxy", restartPolicy="Always")],
    )
)


def test_the_record_waits_for_the_last_container_and_takes_the_first_outcome_that_fits():
    first = ended(deleted(PAIR), 2, 1, only="logs")
    second = ended(first, 10, only="app")
    steps = [[PAIR], ("MODIFIED", deleted(PAIR)), ("MODIFIED", first), ("MODIFIED", second)]
    assert records(*steps) == []
    [record] = records(*steps, ("MODIFIED", ended(second, 30, 137)))
    assert record["outcome"] == "stopped-early"
    assert [c["seconds"] for c in record["containers"]] == [10, 2, 30]


def test_a_pod_whose_main_container_was_down_had_no_delay():
    crashing = ended(PAIR, -20, 1, only="app")
    assert outcomes([crashing], *shutdown_events(crashing, 15)) == ["no-delay"]


def test_a_container_that_had_already_ended_decides_nothing():
    crashed = ended(PAIR, -2, 1, only="logs")
    [record] = records([crashed], *shutdown_events(crashed, 10))
    assert record["outcome"] == "drained"
    assert record["containers"][1]["seconds"] is None


@pytest.mark.parametrize(
    ("reason", "status", "cause"),
    [
        ("EvictionByEvictionAPI", "True", "eviction"),
        ("EvictionByEvictionAPI", "False", "delete"),
        ("PreemptionByScheduler", "True", "preemption"),
        ("DeletionByTaintManager", "True", "taint"),
        ("SomethingNew", "True", "disruption"),
    ],
)
def test_causes(reason, status, cause):
    [record] = records([WEB], *shutdown_events(disrupted(WEB, reason, status=status), 10))
    assert (record["cause"], record["outcome"]) == (cause, "drained")


def test_the_garbage_collector_fails_a_pod_before_it_deletes_it():
    failed = with_status(disrupted(WEB, "DeletionByPodGC"), phase="Failed")
    [record] = records([WEB], ("MODIFIED", failed), ("DELETED", deleted(failed, 0)))
    assert (record["cause"], record["outcome"]) == ("garbage-collection", "cut-short")


SHUTTING_DOWN = "Pod was terminated in response to imminent node shutdown."
STOPPED = ended(WEB, 3, 137)


@pytest.mark.parametrize(
    ("stopped", "cause"),
    [
        (with_status(STOPPED, reason="Evicted"), "kubelet-eviction"),
        (disrupted(STOPPED, "TerminationByKubelet", "low on memory"), "kubelet-eviction"),
        (disrupted(STOPPED, "TerminationByKubelet", SHUTTING_DOWN), "node-shutdown"),
        (with_status(WEB, phase="Failed", reason="Terminated"), "node-shutdown"),
    ],
)
def test_a_kubelet_deletes_nothing_so_the_times_are_null(stopped, cause):
    first = ("MODIFIED", ended(WEB, 3, 137, only="app"))
    later = ("DELETED", deleted(stopped, 0, at=500))
    [record] = records([WEB], first, ("MODIFIED", stopped), [stopped], later)
    assert (record["cause"], record["outcome"]) == (cause, "unknown")
    assert {record["deletedAt"], record["granted"], record["containers"][0]["seconds"]} == {None}


PENDING = with_status(WEB, phase="Pending", containerStatuses=[])
STARTING = with_status(PAIR, phase="Pending", containerStatuses=[])
CRASHED = ended(WEB, -20, 1, only="app")
DONE = ended(WEB, -20)


@pytest.mark.parametrize(
    "states", [[PENDING], [STARTING], [DONE], [WEB, DONE], [WEB, CRASHED]], ids=range(5)
)
def test_a_pod_that_does_not_run_gets_no_record(states):
    tracker, last = Tracker(Config()), states[-1]
    steps = [("MODIFIED", pod) for pod in [*states, deleted(last), deleted(last, 0)]]
    assert records([], *steps, ("DELETED", deleted(last, 0)), [], tracker=tracker) == []
    assert len(tracker) == 0


def test_a_pod_that_went_between_two_lists_is_unknown():
    [record] = records([WEB], [], [])
    assert (record["outcome"], record["deletedAt"], record["granted"]) == ("unknown", None, None)
    assert record["containers"][0]["delay"] == 10


def test_a_missed_end_keeps_the_start_that_was_seen():
    [record] = records([WEB], ("MODIFIED", deleted(WEB)), [])
    assert (record["outcome"], record["granted"]) == ("unknown", 40)


def test_a_list_that_shows_only_the_kubelets_delete_is_no_force_delete():
    _, final = shutdown_events(WEB, 10)[-1]
    [record] = records([WEB], [final], ("DELETED", final))
    assert (record["outcome"], record["granted"]) == ("unknown", None)
    assert record["containers"][0]["exitCode"] == 0


@pytest.mark.parametrize(("granted", "outcome"), [(40, "drained"), (3, "unknown"), (0, "unknown")])
def test_a_listed_deletion_counts_only_if_it_cannot_be_a_second_one(granted, outcome):
    stopping = deleted(WEB, granted)
    assert outcomes([stopping], ("MODIFIED", ended(stopping, 10))) == [outcome]


def test_a_list_that_breaks_off_loses_no_pod():
    tracker = Tracker(Config())
    records([WEB], tracker=tracker)
    tracker.update(Update(UpdateKind.LISTING))
    assert outcomes([WEB], *shutdown_events(WEB, 10), tracker=tracker) == ["drained"]


@pytest.mark.parametrize("position", range(4))
def test_neither_a_list_nor_a_replay_doubles_a_record(position):
    events = shutdown_events(WEB, 10)
    listed = [pod for kind, pod in [events[position]] if kind != "DELETED"]
    assert outcomes([WEB], *events[: position + 1], listed, *events) == ["drained"]


def test_a_statefulsets_new_pod_is_not_the_old_one():
    successor = WEB | {"metadata": WEB["metadata"] | {"uid": "second"}}
    assert outcomes([WEB], [successor], *shutdown_events(successor, 10)) == ["unknown", "drained"]


def test_a_pod_that_loses_the_label_was_not_stopped():
    assert outcomes([WEB], ("DELETED", WEB), [], tracker=Tracker(Config(), by_labels=True)) == []
    assert outcomes([WEB], ("DELETED", WEB)) == ["unknown"]


def test_a_running_pod_costs_a_few_hundred_bytes():
    tracker = Tracker(Config())
    updates = updates_of([running(WEB, f"web-6d4cf56db6-{number:05}") for number in range(500)])
    records([WEB], ("DELETED", WEB), tracker=tracker)
    tracemalloc.start()
    for update in updates:
        tracker.update(update)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(tracker) == 500
    assert kept / 500 < 500
