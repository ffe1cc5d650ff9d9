"""The command `before`, which runs beside the wrapper, and the limits on hidden arguments."""

import os
import select
import sys
from itertools import cycle

import pytest

from tests.support import pods
from tests.support.planner import argv_of, hook_of, message, mutate
from tests.support.shells import CONFIG, ORDERS, SHELLS, Image, hurried, under_init
from webhook.planner.hooks.wrapper import MAX_WORD

# Each holds the pipe "alive" open for as long as any of its processes runs.
HANGING = [
    "echo >gate; exec sleep 30",
    "echo >gate; sleep 30; true",
    "(sleep 30 | cat) & echo >gate",
    "exec 9<&-; echo 'echo >gate; while :; do sleep 30; done' >loop; sh loop; true",
    "sleep 30 & sleep 30 & echo >gate; sleep 30",
    "echo >gate; until x=$(sleep 30 | cat); do sleep 30 2>/dev/null; sleep 30; done",
    "echo >gate; while :; do (while :; do sleep 30; done); done",
    "trap '' TERM; echo >gate; sleep 30; echo went on >>$LOG",
]
STARTS_AGAIN = """import os, time
open("gate", "w").write("\\n")
while True:
    os.spawnlp(os.P_WAIT, "sleep", "sleep", "30")
    time.sleep(1)
"""


@pytest.fixture(params=SHELLS)
def image(request, tmp_path):
    os.mkfifo(tmp_path / "gate")
    return Image(tmp_path, request.param)


def assert_ends(image, before, fields=None, env=None, reaped=True, **settings):
    os.mkfifo(image.folder / "alive")
    alive = os.open(image.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
    image.add("hook", "#!/bin/sh\nread go <gate; exit 7")
    argv = image.wrap(["./hook"], fields, before=f"exec 8>alive; {before}", **settings)
    assert image.run(under_init(hurried(argv)) if reaped else hurried(argv), **env or {}) == 7
    assert not image.log.exists()
    assert select.select([alive], [], [], 10)[0] and os.read(alive, 1) == b""
    os.close(alive)


@pytest.mark.parametrize(("before", "order"), [*zip(HANGING, cycle(ORDERS))])
def test_nothing_of_before_outlives_the_wrapper(image, before, order):
    assert_ends(image, before, order=order)


def test_what_has_detached_itself_is_ended_too(image):
    assert_ends(image, "(sleep 30 &); echo >gate", reaped=False)


def test_a_program_that_starts_its_child_again_is_ended(image):
    image.add("loop", f"#!{sys.executable} -SI\n{STARTS_AGAIN}")
    assert_ends(image, "exec ./loop")


@pytest.mark.parametrize(("name", "value"), [("FUNCNEST", "1"), ("SHELLOPTS", "noglob")])
def test_no_variable_keeps_bash_from_ending_it(tmp_path, name, value):
    os.mkfifo(tmp_path / "gate")
    fields = {"env": [{"name": name, "value": value}]}
    assert_ends(Image(tmp_path, "bash"), HANGING[1], fields, {name: value})


def test_before_is_no_child_of_the_hook_and_runs_until_that_ends(image):
    image.add("hook", "#!/bin/sh\nread parent <gate; echo >gate; [ $parent != $$ ]")
    argv = image.wrap(["./hook"], before="echo $PPID >gate; read done <gate; sleep 30")
    assert image.run(hurried(argv)) == 0


def test_what_the_hook_leaves_running_is_not_ended(image):
    image.add("hook", "#!/bin/sh\n(read go <gate; echo alive >answer) >/dev/null 2>&1 &")
    os.mkfifo(image.folder / "answer")
    assert image.run(hurried(image.wrap(["./hook"], before="sleep 30"))) == 0
    gate = os.open(image.folder / "gate", os.O_RDWR)
    answer = os.open(image.folder / "answer", os.O_RDWR)
    os.write(gate, b"\n")
    assert select.select([answer], [], [], 10)[0]
    os.close(gate)
    os.close(answer)


def test_with_no_delay_before_still_gets_a_moment(image):
    assert image.run(image.wrap(None, delay="0", before='sleep .05; echo told >"$LOG"')) == 0
    assert image.log.read_text() == "told\n"


@pytest.mark.parametrize(
    ("before", "ended"),
    [
        (": >/tmp/lameduck", False),
        ("/bin/touch /tmp/x", False),
        ('["kill", "-USR1", "1"]', False),
        ("touch /tmp/x; sleep 60", True),
        ("touch $(slow)", True),
        ("touch x\nslow", True),
    ],
)
def test_only_a_before_that_may_last_is_looked_for(before, ended):
    pod = pods.pod(settings={"before": before, "shell": "image"})
    assert ("/proc/" in " ".join(argv_of(mutate(pod, CONFIG)[0]))) == ended


@pytest.mark.parametrize("settings", [{}, {"before": ":"}, {"order": "hook-first"}])
def test_the_longest_argument_that_is_wrapped_still_arrives(image, settings):
    def stays(length):
        app = pods.container(["report", "é" + "x" * (length - 2)])
        choice = "toolbox" if image.shell == "toolbox" else "image"
        stored, plan = mutate(pods.pod(app, settings={"shell": choice} | settings), CONFIG)
        if hook_of(stored["spec"]["containers"][0]) != hook_of(app):
            return False
        return "128 KiB" in message(plan, "hook-not-wrapped")

    longest = next(n for n in range(MAX_WORD + 1, 0, -1) if not stays(n))
    assert longest > MAX_WORD - 16
    word = "é" + "x" * (longest - 2)
    assert image.run(hurried(image.wrap(["report", word], **settings))) == 0
    assert image.received("argv") == [word]


def test_too_many_arguments_to_hide_leave_the_hook_alone():
    app = pods.container(["/hook.sh", *"x" * 1000])
    _, plan = mutate(pods.pod(app, settings={"order": "hook-first"}))
    assert "1,000 arguments" in message(plan, "hook-not-wrapped")
