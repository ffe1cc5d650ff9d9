"""Causes, lag and cures, from rollouts whose truth is known."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.support.rollouts import (
    BEGAN,
    UNAVAILABLE,
    drill_plan,
    drill_request,
    new_pod,
    old_pod,
    rollout,
    url_plan,
)
from webhook.drill.journal import Kept
from webhook.drill.load import ClientKind, Sample
from webhook.drill.verdict import Verdict
from webhook.termination.records import ShutdownOutcome


def verdict(*pods, plan=None, **traffic):
    return Verdict(plan or drill_plan(), rollout(*pods, **traffic))


def causes(*pods, **traffic):
    return {each.cause.value: each.failed for each in verdict(*pods, **traffic).causes}


def cure(*pods, **traffic):
    return verdict(*pods, **traffic).causes[0].cure


def lag(*pods, **traffic):
    """In seconds, or else the reason that it is unknown."""
    advice = verdict(*pods, **traffic).advice
    return max(advice.lags.values(), default=advice.lag_sentences[0].partition(": ")[2])


@pytest.mark.parametrize("probed", [True, False])
def test_failures_as_a_pod_ends_are_its_own_though_a_new_one_has_just_come(probed):
    pods = old_pod(deleted=5, ended=6, probed=probed), new_pod(ready=5, probed=probed)
    assert causes(*pods, fails=[(5.1, 7.9)]) == {"stopped-too-soon": 29}
    assert lag(*pods, fails=[(5.1, 7.9)]) == 2.9
    assert cure(*pods, fails=[(5.1, 7.9)]) == "Give the pods a delay of 6s."


def test_an_app_may_close_its_port_long_before_its_container_ends():
    pods = old_pod(deleted=5, ended=20), new_pod(ready=5)
    assert causes(*pods, fails=[(6, 7)]) == {"stopped-too-soon": 11}


def test_a_slow_load_balancer_keeps_failing_long_after_the_pod_has_gone():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(ready=5, delay=10)
    found = verdict(*pods, fails=[(15, 65)], fault=UNAVAILABLE, seconds=80, plan=url_plan())
    assert [each.cause for each in found.causes] == ["stopped-too-soon"]
    assert found.causes[0].cure.startswith("Raise the pods' delay from 10s to 90s")
    assert found.advice.annotations == {"lameduck.io/delay": "90s", "lameduck.io/max-delay": "180s"}


@pytest.mark.parametrize(
    "old",
    [
        old_pod(deleted=5, ended=16, delay=10, probed=False),
        old_pod(deleted=5, ended=28, probed=False),  # It ignores SIGTERM.
        old_pod(deleted=5, ended=12, delay=3, probed=False),
        old_pod(deleted=5, ended=9, delay=3, probed=False),  # It ends while the new one fails.
    ],
)
def test_failures_while_the_old_pod_still_serves_are_the_new_pods(old):
    pods = old, new_pod(ready=5, probed=False)
    assert causes(*pods, fails=[(5.5, 9)]) == {"started-too-soon": 36}
    assert cure(*pods, fails=[(5.5, 9)]).startswith("Add a readiness probe")


def test_a_later_answer_clears_the_old_pod_and_an_earlier_one_the_new():
    pods = old_pod(deleted=5, ended=20), new_pod(ready=5)
    old_serves = {"fails": [(5.5, 6.5)], "answers": [("web-old", 0, 7)]}
    assert list(causes(*pods, **old_serves)) == ["started-too-soon"]
    assert cure(*pods, **old_serves).startswith("Make the readiness probe")
    pods = old_pod(deleted=5, ended=20, probed=False), new_pod(ready=5, probed=False)
    new_serves = {"fails": [(5.5, 6.5)], "answers": [("web-new", 5.1, 30)]}
    assert list(causes(*pods, **new_serves)) == ["stopped-too-soon"]


def test_an_outage_lasts_until_a_request_gets_through():
    pods = old_pod(deleted=5, ended=6), new_pod(created=6, ready=10)
    assert causes(*pods, fails=[(5, 12.5)]) == {"no-endpoints": 76}
    assert lag(*pods, fails=[(5, 12.5)]).startswith("no other pod")


def test_a_lone_pod_that_serves_through_its_delay_shows_no_lag():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(created=6, ready=12)
    assert lag(*pods, answers=[("web-old", 0, 13)]).startswith("no other pod")


def test_cut_connections_come_after_the_causes_that_also_cut_them():
    pods = old_pod(deleted=5, ended=11, delay=5), new_pod(ready=5)
    found = causes(*pods, fails=[(10.5, 10.5), (25, 26)], cuts=[2, 10.1, 10.2, 10.3])
    assert list(found.items()) == [
        ("stopped-too-soon", 1),
        ("keep-alive-cut", 3),
        ("unexplained", 12),
    ]


def test_the_lag_is_the_worst_of_the_pods_that_name_themselves():
    pods = [
        old_pod("web-a", deleted=5, ended=16, delay=10),
        old_pod("web-b", deleted=9, ended=20, delay=10),
        new_pod(ready=5),
    ]
    assert lag(*pods, answers=[("web-a", 0, 6), ("web-b", 0, 11.5)]) == 2.5
    assert lag(*pods, answers=[("web-a", 0, 4)]) == 0
    assert lag(*pods).startswith("no response named")


def test_a_stateful_sets_new_pod_is_not_taken_for_the_old_one_of_its_name():
    pods = [
        old_pod("web-0"),
        old_pod("web-1", deleted=5, ended=11, delay=5),
        new_pod("web-1", created=12, ready=14),
    ]
    answers = [("web-1", 0, 7), ("web-1", 15, 30)]
    assert lag(*pods, answers=answers) == 2
    assert rollout(*pods, answers=answers).reached[pods[2]].first == BEGAN + 15


def test_a_failure_that_may_be_of_either_pod_gives_a_lower_bound():
    pods = old_pod("web-a", 5, 6), old_pod("web-b", 6, 7), new_pod(ready=5)
    assert "for at least 2.0s" in verdict(*pods, fails=[(5, 8)]).advice.lag_sentences[0]


def test_no_figure_is_suggested_from_a_run_that_is_too_short_or_too_quiet():
    pods = [old_pod(deleted=5, ended=6), old_pod("web-b"), new_pod(ready=5)]
    short = verdict(*pods, fails=[(5, 9)], seconds=9)
    quiet = verdict(*pods, old_pod("web-c"), old_pod("web-d"), fails=[(5, 7)], rate=1)
    assert "too short" in short.advice.lag_sentences[0]
    assert "too quiet" in quiet.advice.lag_sentences[0]
    for each in (short, quiet):
        assert each.advice.annotations == {} and "--canary" in each.causes[0].cure
    assert lag(old_pod()) == "no pod was deleted."


def test_the_first_rollout_after_opting_in_asks_for_a_second():
    pods = old_pod(deleted=5, ended=6), new_pod(ready=5, delay=10)
    assert cure(*pods, fails=[(5, 7)]).startswith("Run the drill again")


def test_a_delay_that_did_not_run_is_not_made_longer():
    pods = old_pod(deleted=5, ended=6, delay=10), new_pod(ready=5, delay=10)
    assert "ended before its delay of 10s" in cure(*pods, fails=[(5, 7)])


def test_a_slow_node_is_named_and_gets_max_delay():
    pods = old_pod(deleted=5, ended=9, delay=3), new_pod(ready=5, delay=3)
    nodes = {"fast": {"answers": [("web-old", 0, 5.8)]}, "slow": {"fails": [(8, 12)]}}
    found = verdict(*pods, nodes=nodes)
    assert [(each.cause, each.nodes) for each in found.causes] == [("stopped-too-soon", ["slow"])]
    assert found.advice.lags == {"fast": 0.8, "slow": 7}
    assert found.nodes == {"fast": (300, 0), "slow": (300, 41)}
    assert found.advice.annotations == {"lameduck.io/delay": "11s", "lameduck.io/max-delay": "120s"}


def test_nodes_that_lag_alike_need_only_a_delay():
    nodes = {"a": {"fails": [(5, 7)]}, "b": {"fails": [(5, 8)]}}
    found = verdict(old_pod(deleted=5, ended=6), new_pod(ready=5), nodes=nodes)
    assert found.advice.annotations == {"lameduck.io/delay": "6s"} and not found.causes[0].nodes


def test_a_max_delay_that_outlasted_the_lag_covers_it():
    pods = old_pod(deleted=5, ended=24, delay=5, max_delay=120), new_pod(ready=5, max_delay=120)
    advice = verdict(*pods, answers=[("web-old", 0, 20)]).advice
    assert advice.covered and advice.annotations == {}


@pytest.mark.parametrize(
    ("plan", "delay"),
    [
        (drill_plan(node_count=1), 4),
        (drill_plan(node_count=2), 20),
        (drill_plan(node_count=None), 20),
        (url_plan(), 20),
        (drill_plan(replace(drill_request(), workload=None), node_count=2), 10),
    ],
)
def test_less_than_todays_delay_is_advised_only_if_every_node_was_measured(plan, delay):
    pods = old_pod(deleted=5, ended=26, delay=20), new_pod(ready=5, delay=20)
    assert verdict(*pods, answers=[("web-old", 0, 6)], plan=plan).advice.delay == delay


@pytest.mark.parametrize("fails", [(75, 80), (75, 75.8)])
def test_peers_that_never_let_go_are_not_cured_by_a_longer_delay(fails):
    pods = old_pod(deleted=5, ended=76.5, delay=70), new_pod(ready=5, delay=70)
    peers = {"answers": [("web-old", 0, 75)], "fails": [fails], "fault": UNAVAILABLE}
    found = verdict(*pods, **peers, seconds=90)
    assert [each.cause for each in found.causes] == ["still-routed"]
    assert found.advice.delay is None and found.advice.annotations == {}


def test_errors_from_every_node_long_after_a_delete_are_the_peers_whatever_the_delay():
    pods = old_pod(deleted=5, ended=25, delay=8), new_pod(ready=5, delay=8)
    requests = {"nodes": {"a": {}, "b": {}}, "fault": UNAVAILABLE}
    assert list(causes(*pods, **requests, fails=[(13, 19)])) == ["still-routed"]
    assert list(causes(*pods, **requests, fails=[(13, 14)])) == ["stopped-too-soon"]


@pytest.mark.parametrize(("seconds", "cause"), [(4, "still-routed"), (15, "stopped-too-soon")])
def test_errors_after_an_end_that_the_kubelet_reported_late_are_the_peers(seconds, cause):
    pods = old_pod(deleted=5, ended=20, delay=3), new_pod(ready=5, delay=3)
    record = SimpleNamespace(uid=pods[0].uid, seconds=seconds, outcome=ShutdownOutcome.DRAINED)
    found = causes(*pods, fails=[(8, 12)], fault=UNAVAILABLE, seen={"records": [record]})
    assert list(found) == [cause]


def test_behind_a_proxy_only_a_staying_pods_name_shows_that_it_is_the_peers():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(ready=5, delay=10)
    requests = {"fails": [(15, 18)], "plan": url_plan()}
    named = UNAVAILABLE | {"names": ("web-new",)}
    assert list(causes(*pods, **requests, fault=named)) == ["still-routed"]
    assert list(causes(*pods, **requests, fault=UNAVAILABLE)) == ["stopped-too-soon"]
    assert "if the pods route to each other" in cure(*pods, **requests, fault=UNAVAILABLE)


def test_a_stopping_pods_own_errors_to_a_slow_node_are_not_the_peers():
    pods = old_pod(deleted=5, ended=25, delay=10), new_pod(ready=5, delay=10)
    nodes = {"fast": {}, "slow": {"fails": [(15, 18)], "fault": UNAVAILABLE}}
    assert list(causes(*pods, nodes=nodes)) == ["stopped-too-soon"]


def test_a_stopping_pods_errors_on_kept_connections_show_no_lag():
    pods = old_pod(deleted=5, ended=25, delay=10), new_pod(ready=5, delay=10)
    kept = {"fails": [(15, 18)], "fault": UNAVAILABLE | {"reused": True}}
    assert list(causes(*pods, **kept)) == ["keep-alive-cut"]
    assert lag(*pods, **kept).startswith("no response named")


def test_peers_that_hold_a_pods_old_address_are_not_put_down_to_its_probe():
    pods = old_pod("web-0"), old_pod("web-1", 2, 8, delay=5), new_pod("web-1", 20, created=9)
    hangs = {"fault": "timed out", "accepted": True}
    assert list(causes(*pods, fails=[(18, 25)], fault=hangs)) == ["still-routed"]


def test_a_service_that_never_lets_go_gets_no_delay():
    plan = drill_plan(lets_go=False)
    found = verdict(old_pod(deleted=5, ended=6), new_pod(ready=5), fails=[(5, 7)], plan=plan)
    assert "publishNotReadyAddresses" in found.causes[0].cure and not found.advice.annotations


def test_a_rate_limiter_is_not_the_probe():
    limited = {"fault": "HTTP 429", "status": 429, "accepted": True}
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(ready=5)
    assert causes(*pods, fails=[(5, 8)], fault=limited) == {"rate-limited": 31}


def test_a_drain_that_takes_both_pods_is_an_outage_though_a_request_waits_it_out():
    evicted = [old_pod(f"web-{n}", 5 + n / 100, 11, delay=5, evicted=True) for n in range(2)]
    seen = rollout(*evicted, new_pod(created=5, ready=13), fails=[(10, 16)])
    # Its SYN is sent again, and gets through once the proxy knows the new pod.
    patient = Sample(0, ClientKind.NEW, BEGAN + 13.05, BEGAN + 16.05)
    seen.senders[0].kept.insert(31, Kept(patient, 1))
    [cause] = Verdict(drill_plan(), seen).causes
    assert (cause.cause, cause.failed) == ("no-endpoints", 61)
    assert "PodDisruptionBudget" in cause.cure and "max-delay" not in cause.cure


@pytest.mark.parametrize(
    ("kind", "evicted", "words", "annotations"),
    [
        ("Deployment", True, "max-delay of 120s", {"lameduck.io/max-delay": "120s"}),
        ("Deployment", False, "maxUnavailable: 0", {}),
        ("StatefulSet", True, "Run two replicas with a PodDisruptionBudget", {}),
        ("StatefulSet", False, "Run two replicas: a StatefulSet", {}),
    ],
)
def test_a_lone_pods_cure_fits_its_kind_and_its_end(kind, evicted, words, annotations):
    pods = old_pod(deleted=5, ended=6, evicted=evicted), new_pod(created=6, ready=10)
    found = verdict(*pods, fails=[(5, 11)], plan=drill_plan(kind=kind, replicas=1, outage="down"))
    assert words in found.causes[0].cure and found.advice.annotations == annotations


def test_a_max_delay_that_was_asked_for_and_not_granted_is_pointed_out():
    old = old_pod(deleted=5, ended=6, evicted=True)
    new = new_pod(created=6, ready=10, lacks_max_delay=True)
    advice = verdict(old, new, fails=[(5, 11)], plan=drill_plan(replicas=1)).advice
    assert "have none: `lameduck audit -n shop` says why" in list(advice.sentences())[-1]
