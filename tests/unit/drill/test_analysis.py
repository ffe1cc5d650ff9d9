"""Causes, lag and cures, from rollouts whose truth is known."""

import pytest
from msgspec.structs import replace

from tests.support.rollouts import BEGAN, new_pod, old_pod, rollout
from webhook.drill.lag import Lag, NoLag
from webhook.drill.verdict import judge


def causes(*pods, **traffic):
    return {each.cause.value: each.failed for each in judge(rollout(*pods, **traffic)).causes}


def cure(*pods, **traffic):
    return judge(rollout(*pods, **traffic)).causes[0].cure


def lag(*pods, **traffic):
    return judge(rollout(*pods, **traffic)).lag


@pytest.mark.parametrize("probed", [True, False])
def test_failures_as_a_pod_ends_are_its_own_though_a_new_one_has_just_come(probed):
    pods = old_pod(deleted=5, ended=6, probed=probed), new_pod(ready=5, probed=probed)
    assert causes(*pods, fails=[(5.1, 7.9)]) == {"stopped-too-soon": 29}
    assert lag(*pods, fails=[(5.1, 7.9)]) == Lag(2.9)
    assert cure(*pods, fails=[(5.1, 7.9)]) == "Give the pods a delay of 6s."


def test_an_app_may_close_its_port_long_before_its_container_ends():
    pods = old_pod(deleted=5, ended=20), new_pod(ready=5)
    assert causes(*pods, fails=[(6, 7)]) == {"stopped-too-soon": 11}


def test_a_slow_load_balancer_keeps_failing_long_after_the_pod_has_gone():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(ready=5, delay=10)
    verdict = judge(rollout(*pods, fails=[(15, 65)], seconds=80))
    assert [each.cause for each in verdict.causes] == ["stopped-too-soon"]
    assert verdict.causes[0].cure == "Raise the pods' delay from 10s to 90s."


@pytest.mark.parametrize(
    "old",
    [
        old_pod(deleted=5, ended=16, delay=10, probed=False),
        old_pod(deleted=5, ended=28, probed=False),  # It ignores SIGTERM.
        old_pod(deleted=5, ended=12, delay=3, probed=False),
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
    assert lag(*pods, fails=[(5, 12.5)]) is NoLag.NO_OTHER_POD


def test_a_lone_pod_that_serves_through_its_delay_shows_no_lag():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(created=6, ready=12)
    assert lag(*pods, answers=[("web-old", 0, 13)]) is NoLag.NO_OTHER_POD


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
    assert lag(*pods, answers=[("web-a", 0, 6), ("web-b", 0, 11.5)]) == Lag(2.5)
    assert lag(*pods, answers=[("web-a", 0, 4)]) == Lag(0)
    assert lag(*pods) is NoLag.ANONYMOUS


def test_a_kept_connection_or_a_list_of_peers_shows_no_lag():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(ready=5)
    for change in ({"reused": True}, {"names": ("web-old", "web-new")}):
        seen = rollout(*pods, answers=[("web-old", 0, 15)])
        seen.samples[:] = [replace(sample, **change) for sample in seen.samples]
        assert judge(seen).lag is NoLag.ANONYMOUS


def test_a_stateful_sets_new_pod_is_not_taken_for_the_old_one_of_its_name():
    pods = [
        old_pod("web-0"),
        old_pod("web-1", deleted=5, ended=11, delay=5),
        new_pod("web-1", created=12, ready=14),
    ]
    seen = rollout(*pods, answers=[("web-1", 0, 7), ("web-1", 15, 30)])
    assert judge(seen).lag == Lag(2)
    assert seen.reached[pods[2]][0] == BEGAN + 15


def test_a_failure_that_may_be_of_either_pod_gives_a_lower_bound():
    pods = old_pod("web-a", 5, 6), old_pod("web-b", 6, 7), new_pod(ready=5)
    assert lag(*pods, fails=[(5, 8)]) == Lag(2, at_least=True)


def test_no_figure_is_suggested_from_a_run_that_is_too_short_or_too_quiet():
    pods = [old_pod(deleted=5, ended=6), old_pod("web-b"), new_pod(ready=5)]
    short = judge(rollout(*pods, fails=[(5, 9)], seconds=9))
    quiet = judge(rollout(*pods, fails=[(5, 7)], rate=1))
    assert (short.lag, quiet.lag) == (NoLag.TOO_SHORT, NoLag.TOO_QUIET)
    for verdict in (short, quiet):
        assert verdict.suggested_delay is None and "--canary" in verdict.causes[0].cure
    assert lag(old_pod()) is NoLag.NO_DELETION


def test_the_first_rollout_after_opting_in_asks_for_a_second():
    pods = old_pod(deleted=5, ended=6), new_pod(ready=5, delay=10)
    assert cure(*pods, fails=[(5, 7)]).startswith("Run the drill again")


def test_a_delay_that_did_not_run_is_not_made_longer():
    pods = old_pod(deleted=5, ended=6, delay=10), new_pod(ready=5, delay=10)
    assert "ended before its delay of 10s" in cure(*pods, fails=[(5, 7)])
