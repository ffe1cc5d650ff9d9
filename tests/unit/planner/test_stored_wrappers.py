"""Wrappers that running pods and injected manifests hold. Both files are append-only."""

import json

import pytest
from msgspec import to_builtins

from tests import fixtures
from tests.support import pods
from tests.support.planner import argv_of, grace_of, mutate
from tests.support.shells import CONFIG
from webhook.planner.hooks.wrapper import parse
from webhook.planner.timing import Timing


def stored(name):
    return json.loads((fixtures.FOLDER / f"stored-{name}.json").read_text())


def wrapped(**settings):
    app = pods.container(["/stop.sh"], ports=[{"containerPort": 80}])
    return argv_of(mutate(pods.pod(app, settings={"delay": "10"} | settings), CONFIG)[0])


@pytest.mark.parametrize("expected", stored("wrappers"))
def test_each_is_read_whole(expected):
    found = parse(tuple(expected["argv"]))
    read = to_builtins(found) | to_builtins(found.shown_in(Timing()))
    read = json.loads(json.dumps(read | {"hook": found.hook, "argv": expected["argv"]}))
    assert {key: read[key] for key in expected} == expected


@pytest.mark.parametrize("each", stored("pods"), ids=lambda each: each["name"])
def test_a_stored_pod_keeps_its_hook_and_its_grace_period(each):
    old = parse(tuple(argv_of(each["pod"])))
    again, _ = mutate(each["pod"], CONFIG)
    new = parse(tuple(argv_of(again)))
    assert (new.hook if new else tuple(argv_of(again))) == old.hook
    assert mutate(again, CONFIG)[1].patch == ()
    if new:
        was, now = old.shown_in(Timing()), new.shown_in(Timing())
        assert (now.pause, now.wait, new.harm) == (was.pause, was.wait, None)
        assert grace_of(again) == grace_of(each["pod"])


def test_only_the_old_forms_that_can_do_harm_say_so():
    harmful = {each["name"] for each in stored("pods") if parse(tuple(argv_of(each["pod"]))).harm}
    assert harmful == {"hook-first and a wait", "errexit with a wait"}
    harms = {parse(tuple(each["argv"])).harm for each in stored("wrappers")}
    assert len(harms - {None}) == 2


def test_a_hook_that_only_resembles_a_wrapper_is_not_unwrapped():
    assert parse(("sh", "-c", 'flush; sleep 10; exec "$@"', "lameduck", "app")) is None


@pytest.mark.parametrize("settings", [{}, {"order": "hook-first"}])
@pytest.mark.parametrize("edit", [("sleep 10", "flush; sleep 10"), ("pause=10", "pause=20")])
def test_nor_is_one_that_someone_has_edited(settings, edit):
    argv = wrapped(**settings)
    assert parse(tuple(argv))
    assert parse(tuple(word.replace(*edit) for word in argv)) is None
