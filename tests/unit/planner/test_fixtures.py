import pytest
import yaml

from tests import fixtures
from tests.support import pods
from tests.support.commands import ROOT
from tests.support.planner import argv_of, grace_of, ids, mutate, summary
from webhook.planner import Config, Namespace, inspect, read_pod
from webhook.planner.hooks.unwrap import read_hook
from webhook.shell import CostBudget

PODS = [pytest.param(*case[1:], id=case[0]) for case in fixtures.pod_cases()]
ALL = [pytest.param(*case[1:], id=case[0]) for case in fixtures.cases()]


@pytest.mark.parametrize(("pod", "config", "expect"), PODS)
def test_a_pod_gets_the_expected_plan(pod, config, expect):
    stored, plan = mutate(pod, config)
    assert {
        "outcome": plan.outcome,
        "grace": grace_of(stored),
        "hooks": summary(pod, stored),
        "findings": ids(plan),
    } == {"outcome": "planned"} | expect


@pytest.mark.parametrize(("pod", "config"), ALL)
def test_twice_is_once(pod, config):
    stored, _ = mutate(pod, config)
    assert mutate(stored, config)[1].patch == ()


@pytest.mark.parametrize(("pod", "config"), ALL)
def test_no_message_loses_its_cure_to_the_length_limit(pod, config):
    assert [f for f in mutate(pod, config)[1].findings if f.warning().endswith("...")] == []


@pytest.mark.parametrize(("pod", "config"), ALL)
def test_a_stored_pod_shows_the_delay_that_was_planned(pod, config):
    stored, plan = mutate(pod, config)
    standing = inspect(read_pod(stored), Config(), Namespace("shop"))
    if plan.outcome == "planned":
        planned = [min(c.timing.delay, plan.grace_after) for c in plan.containers]
        assert [min(c.timing.delay, plan.grace_after) for c in standing.containers] == planned


@pytest.mark.parametrize("case", fixtures.hook_cases(), ids=lambda case: case["id"])
def test_a_hook_is_read_as_labelled(case):
    (app,) = read_pod(pods.pod(pods.container(**case["container"]))).spec.containers
    reading = read_hook(app.pre_stop, app, CostBudget())
    assert (reading.sleeps, reading.lead) == (case["sleeps"] * 1000, case["lead"] * 1000)


def test_the_manual_shows_todays_wrapper():
    page = (ROOT / "docs/stopping.md").read_text()
    shown = yaml.safe_load(page.partition("```yaml")[2].partition("```")[0])["command"]
    pod = pods.pod(pods.container(["solr", "stop"], image="solr:9"), settings={"delay": "15s"})
    assert shown == argv_of(mutate(pod)[0])
