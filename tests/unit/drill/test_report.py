"""What a drill prints."""

import json
import re

import pytest

from tests.support.rollouts import drill_plan, drill_request, new_pod, old_pod, rollout, url_plan
from webhook.drill.observation import Ending
from webhook.drill.verdict import Verdict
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


def text(seen, terminal=None, plan=None):
    terminal, plan = terminal or Terminal(width=75), plan or drill_plan()
    return terminal.render(drill_lines(terminal, Verdict(plan, seen)))


def words(seen, plan=None):
    return " ".join(text(seen, plan=plan).split())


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
    seen = rollout(*pods, fails=[(6, 8)], seconds=seconds, nodes={"a": {}, "b" * 12: {}})
    plain = text(seen, Terminal(width, unicode=False))
    coloured = re.sub(r"\x1b\[[\d;]*m", "", text(seen, Terminal(width, colour=True)))
    assert plain.isascii() and "\\" not in plain
    assert max(map(len, (plain + coloured).splitlines())) <= width


def stopped(**seen):
    return rollout(old_pod(deleted=5, ended=6), new_pod(ready=5), seen=seen)


def gappy(**gap):
    seen = stopped()
    vars(seen.senders[0]).update(gap)
    return seen


@pytest.mark.parametrize(
    ("seen", "sentence"),
    [
        (rollout(old_pod()), "No pod was stopped"),
        (rollout(old_pod(), new_pod(), seen={"ending": Ending.TIMED_OUT}), "Not ready: web-new"),
        (rollout(old_pod(deleted=5), seen={"ending": Ending.TIMED_OUT}), "Still stopping: web-old"),
        (stopped(ending=Ending.TIMED_OUT, error="The budget"), "still refused at --timeout 10m"),
        (stopped(ending=Ending.INTERRUPTED), "was interrupted"),
        (stopped(ending=Ending.BROKEN), "broke off"),
        (stopped(suspension=9), "suspended for 9s"),
        (gappy(stall=12), "The sender on node sent nothing for 12s"),
        (gappy(lost=125), "lost the results of 125 requests"),
    ],
)
def test_only_a_whole_rollout_gets_a_tick(seen, sentence):
    assert sentence in words(seen) and "✓" not in words(seen)
    assert Verdict(drill_plan(), seen).result == "inconclusive"


def test_a_url_gets_a_tick_only_if_something_shows_where_it_leads():
    pods = old_pod(deleted=5, ended=16, delay=10), new_pod(ready=5, delay=10)
    printed = words(rollout(*pods), url_plan())
    assert "None of 300 requests failed, but nothing shows that they reached deploy" in printed
    assert "✓" not in printed
    assert "✓ None of 300" in words(rollout(*pods, answers=[("web-old", 0, 6)]), url_plan())


def test_each_node_has_a_row_and_the_slow_one_is_named():
    pods = old_pod(deleted=5, ended=9, delay=3), new_pod(ready=5, delay=3)
    seen = rollout(*pods, nodes={"node1": {}, "node2": {"fails": [(8, 12)]}})
    rows = [line for line in text(seen).splitlines() if line.startswith("from ")]
    assert [(row.split()[1], "x" in row) for row in rows] == [("node2", True), ("node1", False)]
    printed = words(seen, drill_plan(node_count=5))
    assert "only from node2" in printed and "2 of 5 nodes" in printed
    assert printed.endswith("lameduck.io/delay: 11s lameduck.io/max-delay: 120s")


def test_a_quiet_run_names_the_rate_that_it_needs_and_no_delay():
    pods = [old_pod(f"web-{n}", deleted=5, ended=6) for n in range(36)]
    printed = words(rollout(*pods, new_pod(ready=5), fails=[(5, 7)]), drill_plan(replicas=36))
    assert "too quiet for 36 pods. Use --rate 36 or more" in printed
    assert "lameduck.io/delay" not in printed


def test_a_printed_command_goes_to_the_same_cluster_and_stays_on_one_line():
    request = drill_request(kubeconfig="/my files/prod", context="eu")
    command = "`lameduck drill --canary -n shop '--kubeconfig=/my files/prod' --context=eu`"
    assert command in text(stopped(), plan=drill_plan(request))


def test_json():
    seen = TOO_SHORT_A_DELAY
    report = json.loads(drill_json(Verdict(drill_plan(), seen)))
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
    assert report["senders"] == [{"node": "node", "sent": 201, "failed": 11, "lag": 2.9}]
    assert (report["result"], report["suggestedMaxDelay"]) == ("failed", None)


def test_the_plan_tells_of_writes_and_names_headers_without_their_values(capsys):
    announce(url_plan(headers=(("X-Key", "s3cret"),), method="PUT", body=b"s3cret"))
    printed = capsys.readouterr()
    plan = " ".join(printed.err.split())
    assert "30 PUT requests" in plan and "with your X-Key, data. These are writes" in plan
    assert "s3cret" not in plan and not printed.out
