"""The commands start from the author's pod, so `inject` can undo and lower its own work."""

import copy
import json
from random import Random

import jsonpatch
import pytest
import yaml

from tests import fixtures
from tests.support import pods
from tests.support.commands import SOLR, injected, run
from tests.support.generate import THOROUGH, any_config, any_pod
from tests.support.planner import annotate, grace_of, hook_of, mutate, stopped
from tests.support.pods import container
from webhook.config import read_config
from webhook.planner import Namespace, assess, read_pod


def inject(pod, config=None):
    patch = assess(read_pod(pod), read_config(config), Namespace("shop")).patch
    return jsonpatch.apply_patch(pod, json.dumps(patch))


def filled(value):
    """Null, empty and absent are the same to the API server."""
    if isinstance(value, list):
        return [filled(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {key: filled(each) for key, each in value.items()}
    return {key: each for key, each in kept.items() if each not in (None, [], {})}


@pytest.fixture(scope="module")
def cases():
    """(seed, the author's pod, the config, the pod with its delay)."""
    found = []
    for seed in range(600 * THOROUGH):
        random = Random(seed)
        pod, config = any_pod(random), any_config(random)
        stored, plan = mutate(pod, config)
        if plan.outcome == "planned" and "'lameduck'" not in str(pod):
            found.append((seed, pod, config, stored))
    assert len(found) > 300
    return found


def test_opting_out_gives_back_the_authors_pod(cases):
    for seed, pod, config, stored in cases:
        undone = inject(annotate(copy.deepcopy(stored), enabled="false"), config)
        assert filled(undone["spec"]) == filled(pod["spec"]), seed
        assert "lameduck.io/managed" not in str(undone) and "/status" not in str(undone), seed


def test_other_settings_give_what_they_would_have_given_at_first(cases):
    for seed, pod, config, stored in cases:
        first = copy.deepcopy(pod)
        first.setdefault("metadata", {}).setdefault("annotations", {})
        first, again = (
            inject(annotate(each, delay="2", wait_for_connections="off"), config)
            for each in (first, copy.deepcopy(stored))
        )
        assert filled(again["spec"]) == filled(first["spec"]), seed


def test_the_webhook_and_inject_leave_each_others_work_alone(cases):
    for seed, _, config, stored in cases:
        assert filled(inject(stored, config)) == filled(stored), seed


@pytest.mark.parametrize("hook", ['[solr, stop, -p, "8983"]', "['sh', -c, flush]  # why"])
def test_a_wrapped_manifest_comes_back_byte_for_byte(hook):
    authored = SOLR.replace('[solr, stop, -p, "8983"]', hook)
    assert hook in authored
    opt_out = ("lameduck.io/delay: 15s", 'lameduck.io/enabled: "false"')
    result = run("inject", "-", stdin=injected(authored).replace(*opt_out))
    assert result.stdout == authored.replace(*opt_out)
    assert "its delay is taken off" in result.stderr


def test_what_inject_had_to_create_goes_with_it():
    authored = pods.pod(container(), settings={"delay": "5"}, grace=None)
    delayed = annotate(yaml.safe_load(injected(yaml.dump(authored))), enabled="false")
    assert yaml.safe_load(injected(yaml.dump(delayed))) == annotate(authored, enabled="false")


STORED = json.loads((fixtures.FOLDER / "stored-pods.json").read_text())


@pytest.mark.parametrize("each", STORED, ids=lambda each: each["name"])
def test_what_the_last_release_injected_can_be_undone_too(each):
    pod = copy.deepcopy(each["pod"])
    status = json.loads(pod["metadata"]["annotations"]["lameduck.io/status"])
    undone = inject(annotate(pod, enabled="false"))
    assert "lameduck" not in str(undone["spec"]) and grace_of(undone) == status["grace"]["before"]


def test_a_grace_period_that_was_raised_since_keeps_that_rise():
    stored = inject(pods.pod(settings={"delay": "10"}))
    stored["spec"]["terminationGracePeriodSeconds"] += 20
    assert grace_of(inject(annotate(stored, enabled="false"))) == 50


def test_a_hook_that_was_edited_since_stays():
    stored = inject(pods.pod(container(["sleep", "4"]), settings={"delay": "10"}))
    stopped(stored)[0]["lifecycle"]["preStop"] = mine = {"sleep": {"seconds": 12}}
    assert hook_of(stopped(inject(annotate(stored, enabled="false")))[0]) == mine


def test_a_mistyped_setting_takes_no_delay_away():
    stored = inject(pods.pod(settings={"delay": "10"}))
    assert inject(annotate(stored, delay="soon"))["spec"] == stored["spec"]


def test_the_status_repeats_no_header():
    hook = {"httpGet": {"port": "admin", "httpHeaders": [{"name": "X-Key", "value": "made-up"}]}}
    app = container(hook, ports=[{"name": "admin", "containerPort": 9000}])
    stored = inject(pods.pod(app, settings={"delay": "10"}), {"toolboxImage": "busybox:musl"})
    assert "made-up" not in str(stored["metadata"])
    assert hook_of(stopped(inject(annotate(stored, enabled="false")))[0]) == hook
