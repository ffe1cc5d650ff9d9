"""What a drill prints."""

import json
import re

import pytest

from tests.support.rollouts import drill_plan, new_pod, old_pod, rollout
from webhook.drill.load import Load
from webhook.drill.observation import Ending
from webhook.drill.run import DrillResult
from webhook.drill.verdict import judge
from webhook.report.drill import drill_json, drill_lines
from webhook.report.drill_progress import announce
from webhook.report.terminal import Terminal

TOO_SHORT_A_DELAY = rollout(
    old_pod(deleted=6, ended=10, delay=2),
    new_pod(ready=6, delay=2),
    answers=[("web-old", 0, 6.9)],
    fails=[(8, 8.9)],
    cuts=[8.1],
    seconds=20,
)


def text(seen, terminal=None):
    terminal = terminal or Terminal(width=75)
    result = DrillResult(seen, [], [])
    return terminal.render(drill_lines(terminal, drill_plan(), result, judge(seen)))


def test_pods_and_failures_share_one_axis_and_the_annotation_comes_last():
    lines = text(TOO_SHORT_A_DELAY).splitlines()
    assert lines[2:8] == [
        "                 0s        5s        10s       15s",
        "web-old          ████████████••▒▒░░░░                      delay 2s",
        "web-new                ······████████████████████████████  delay 2s",
        "",
        "new connections  ────────────────xx──────────────────────  10 of 200 failed",
        "keep-alive       ────────────────x───────────────────────  1 of 1 failed",
    ]
    assert "✗ 11 of 201 requests failed." in lines
    assert lines[-1] == "    lameduck.io/delay: 6s"


@pytest.mark.parametrize("width", [45, 60, 80, 100])
@pytest.mark.parametrize("seconds", [20, 600])
def test_it_fits_any_terminal(width, seconds):
    pods = old_pod("web-" + "a" * 59, deleted=6, ended=7), new_pod(ready=6)
    seen = rollout(*pods, fails=[(6, 8)], seconds=seconds)
    plain = text(seen, Terminal(width, unicode=False))
    coloured = re.sub(r"\x1b\[[\d;]*m", "", text(seen, Terminal(width, colour=True)))
    assert plain.isascii() and "\\" not in plain
    assert max(map(len, (plain + coloured).splitlines())) <= width


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (rollout(old_pod()), "No pod was stopped"),
        (rollout(old_pod("web-a", 5, 6), old_pod("web-b")), "before these pods had stopped: web-b"),
        (rollout(old_pod(), new_pod(), ending=Ending.TIMED_OUT), "Not ready: web-new"),
        (rollout(old_pod(deleted=5), ending=Ending.TIMED_OUT), "Still stopping: web-old"),
        (rollout(old_pod(deleted=5, ended=6), ending=Ending.INTERRUPTED), "was interrupted"),
        (rollout(old_pod(deleted=5, ended=6), ending=Ending.BROKEN), "broke off"),
    ],
)
def test_only_a_whole_rollout_gets_a_tick(seen, words):
    printed = " ".join(text(seen).split())
    assert words in printed and "✓" not in printed


def test_a_quiet_run_names_the_rate_that_it_needs_and_no_delay():
    pods = [old_pod(f"web-{n}", deleted=5, ended=6) for n in range(12)]
    printed = " ".join(text(rollout(*pods, new_pod(ready=5), fails=[(5, 7)])).split())
    assert "too quiet for 12 pods. Use --rate 36 or more" in printed
    assert "lameduck.io/delay" not in printed


def test_json():
    seen = TOO_SHORT_A_DELAY
    report = json.loads(drill_json(drill_plan(), DrillResult(seen, [], []), judge(seen)))
    assert report["clients"] == {
        "new": {"sent": 200, "failed": 10},
        "keep-alive": {"sent": 1, "failed": 1},
    }
    assert report["failures"][0] == {
        "cause": "stopped-too-soon",
        "count": 10,
        "cure": "Raise the pods' delay from 2s to 6s.",
        "errors": {"connection refused": 10},
    }
    assert (report["lag"], report["suggestedDelay"], report["pods"]) == (2.9, 6, [])


def test_the_plan_names_headers_without_their_values(capsys):
    announce(drill_plan(Load("https://web.example/", 30, headers=(("X-Key", "s3cret"),))))
    printed = capsys.readouterr()
    assert "X-Key" in printed.err and "s3cret" not in printed.err and not printed.out
