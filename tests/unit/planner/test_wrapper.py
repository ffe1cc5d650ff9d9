"""Wrappers, really run under each shell."""

import os
import subprocess
import sys
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import pods
from tests.support.generate import WORDS, seeded
from tests.support.planner import argv_of, mutate
from tests.support.shells import ORDERS, REPORTER, SHELLS, Image, hurried, need, under_init
from webhook.planner.hooks.applets import APPLETS

FORMS = {
    "plain": {},
    "hook-first": {"order": "hook-first"},
    "instant before": {"before": ":", "delay": "0"},
    "wait": {"wait_for_connections": "1m"},
    "max-delay": {"max_delay": "2"},
    "all": {"order": "hook-first", "before": "sleep 30; :", "wait_for_connections": "1m"},
}
# Runs a command in which every fork fails, by a seccomp filter that needs no privilege.
NO_FORK = """
import ctypes, os, platform, struct, sys
forks = {"x86_64": (56, 57, 58, 435), "aarch64": (220, 435)}[platform.machine()]
code = [(0x20, 0, 0, 0), *((0x15, len(forks) - n, 0, call) for n, call in enumerate(forks))]
code += [(6, 0, 0, 0x7FFF0000), (6, 0, 0, 0x50000 | 12)]  # allow, or else ENOMEM
rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
assert prctl(22, 2, struct.pack("HP", len(code), ctypes.addressof(rules))) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""
FAKE_SLEEP = '#!/bin/sh\necho "sleep $1" >>"$LOG"\n'


@pytest.fixture(params=SHELLS)
def image(request, tmp_path):
    return Image(tmp_path, request.param)


@pytest.mark.parametrize("order", ORDERS)
@seeded(12)
@given(
    words=st.lists(WORDS, min_size=1, max_size=12),
    status=st.integers(0, 255),
    before=st.sampled_from([{}, {"before": "exit 3"}, {"before": '["false", "a b"]'}]),
)
def test_any_argv_and_exit_status_pass_through(image, order, words, status, before):
    argv = image.wrap(["report", *words], order=order, **before)
    assert image.run(hurried(argv), STATUS=str(status)) == status
    assert image.received("argv") == words
    assert image.log.read_text() == "hook\n"


@pytest.mark.parametrize("order", ORDERS)
def test_the_environment_passes_through(image, order):
    env = {"a.b": "1 '2'", "c-d": "", "host": "h", "timer": "t", "n": "x\ny"}
    fields = {"env": [{"name": name, "value": value} for name, value in env.items()]}
    assert (
        image.run(hurried(image.wrap(["report"], fields, order=order, before="true")), **env) == 0
    )
    seen = dict(entry.split("=", 1) for entry in image.received("env"))
    own = ("PWD", "SHLVL", "_", "OLDPWD")
    assert {k: v for k, v in seen.items() if k not in own} == image.env | env


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", ["wget", "kill", "echo", "cd"])
def test_the_images_program_runs_and_no_applet_or_builtin(image, order, name):
    image.add(name, REPORTER)
    assert image.run(hurried(image.wrap([name, "-HUP", "a b"], order=order)), STATUS="7") == 7
    assert image.received("argv") == ["-HUP", "a b"]


def test_a_program_that_the_image_lacks_still_fails(image):
    assert image.run(hurried(image.wrap(["nuke", "nothing"]))) == 127


def test_every_applet_of_this_busybox_is_known():
    assert set(subprocess.check_output([need("busybox"), "--list"], text=True).split()) <= APPLETS


def test_the_delay_comes_first(tmp_path):
    image = Image(tmp_path, "dash")
    image.add("sleep", FAKE_SLEEP)
    image.run(image.wrap(["report"], delay="15"))
    assert image.log.read_text() == "sleep 15\nhook\n"


def test_the_delay_runs_on_beside_a_hook_that_failed(tmp_path):
    image = Image(tmp_path, "dash")
    image.add(
        "sleep", '#!/bin/sh\nuntil [ -s "$LOG" ]; do :; done; /bin/sleep .1; echo slept >>"$LOG"'
    )
    assert image.run(image.wrap(["report"], order="hook-first"), STATUS="9") == 9
    assert image.log.read_text() == "hook\nslept\n"


@pytest.mark.parametrize("order", ORDERS)
def test_pkill_beside_the_wrapper_does_not_find_it(image, order):
    pattern = uuid.uuid4().hex
    search = [need("pgrep"), "-f", pattern]  # as pkill does, but harmless
    if order == "hook-first":
        assert image.run(hurried(image.wrap(search, order=order))) == 1
    else:
        image.add("find", f'#!/bin/sh\n{search[0]} -f "$PATTERN"; echo $? >found')
        os.mkfifo(image.folder / "found")
        argv = image.wrap(["/bin/true", pattern], before='["./find"]')
        process = image.start(argv, PATTERN=pattern)
        assert (image.folder / "found").read_text() == "1\n"
        process.communicate(timeout=20)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["report", "wget"])
def test_with_one_free_pid_the_hook_still_runs(image, form, name):
    image.add(name, '#!/bin/sh\necho "$*" >>"$LOG"; exit 7')
    argv = image.wrap([name, "a", "b"], {"ports": [{"containerPort": 1}]}, **FORMS[form])
    # With EAGAIN bash would try again for 15 s, and then give up in the same way.
    assert image.run([sys.executable, "-SIc", NO_FORK, *argv]) == 7
    assert image.log.read_text() == "a b\n"


@pytest.mark.parametrize("form", FORMS)
def test_no_process_is_left_behind(image, form):
    argv = image.wrap(["report"], {"ports": [{"containerPort": 1}]}, **FORMS[form])
    assert image.run(under_init(hurried(argv)), STATUS="7") == 7
    assert image.log.read_text() == "hook\n"


def test_a_hook_that_signals_the_wrapper_runs_once_and_keeps_its_status(image):
    image.add("hook", '#!/bin/sh\nkill $PPID; echo hook >>"$LOG"; exit 7')
    assert image.run(under_init(hurried(image.wrap(["./hook"], order="hook-first")))) == 7
    assert image.log.read_text() == "hook\n"


def test_the_usual_wrapper_is_short():
    app = pods.container(["solr", "stop"], image="solr:9")
    shell, _, script, *rest = argv_of(mutate(pods.pod(app, settings={"enabled": "true"}))[0])
    assert (shell, rest) == ("/bin/sh", ["lameduck", "solr", "stop"])
    assert script.splitlines() == [
        "# lameduck/2 pause=10 sum=9aeb3c3c",
        "trap 'exec \"$@\"' EXIT",
        "PATH=$PATH:/usr/bin:/bin sleep 10",
    ]
