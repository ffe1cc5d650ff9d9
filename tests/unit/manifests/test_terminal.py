"""The text report, in any terminal."""

import os
import pty
import re
import subprocess
import sys

import pytest

from tests.fixtures import pod_cases
from tests.support.commands import EXAMPLES, ROOT, SOLR, injected, run
from tests.support.pods import container, pod
from webhook import __version__

EVERY_CASE = [manifest for _, manifest, _, _ in pod_cases()]
SGR = re.compile(r"\x1b\[[\d;]+m")
SOLR_PAGE = """\
StatefulSet solr  <stdin>:3
  Gets its delay. Grace period 60s -> 75s.

  solr (`solr stop` runs after the delay)
    before ######## hook 55s #######++| 60s
    after  = 15s =######## hook 55s #######++| 75s
           0      15s                      70s
           == delay 15s  ++ reserve 5s

  from annotations  delay 15s
  by default        order delay-first,
    grace-policy extend, reserve 5s
  known: Solr: its image has a shell
  known: Solr: `solr stop` takes at most
    SOLR_STOP_WAIT seconds

  stopped by        gets   hook signal   kill
  delete or drain    75s    15s    70s    75s
  force delete        1s  never     1s     3s
      `solr stop` never starts
  probe failure     no liveness or startup probe
  node shutdown     unknown; set node-budget

With no Service in the input, it is not known
which pods take requests.
"""


@pytest.fixture(autouse=True)
def ascii_locale(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "ANSI_X3.4-1968")


def shown(manifest, *options, **environment):
    return run("explain", *options, "-", stdin=manifest, **{"COLUMNS": "50"} | environment).stdout


def test_solr_at_50_columns_in_ascii():
    assert shown(SOLR) == SOLR_PAGE


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (pod(container(["sh", "-c", "sleep 60"])), r"now +=+ sleep 60s =+\|x+ 35s over x+ 65s\n"),
        (
            pod(container(["sh", "stop"]), settings={"delay": "30"}),
            r"=\?+ hook, time unknown \?+\+",
        ),
        (pod(container(["sh", "stop"]), settings={"delay": "30"}), r"drain +60s +30s +30s\+ +60s"),
        (pod(settings={"enabled": "false"}), r"Opted out, so checked as it stands"),
        (pod(), r"Not opted in(?s:.*)--assume-enabled shows"),
        (pod(settings={"delay": "soon"}), r"Left as it is, because a setting is invalid"),
        (pod(settings={"delay": "1m", "grace-policy": "deny"}), r"Refused(?s:.*)asked +=+"),
        (pod(settings={"profile": "aws-alb"}), r"from profile aws-alb +delay 70s"),
    ],
)
def test_the_page_shows(manifest, expected):
    assert re.search(expected, shown(manifest, COLUMNS="90"))


def test_an_unknown_hook_is_drawn_as_long_as_fits():
    proxy = container(["sh", "stop"], name="proxy", restartPolicy="Always")
    text = shown(pod(container(["sh", "stop"]), initContainers=[proxy]), COLUMNS="76")
    bars = re.findall(r"now +(.*)\| 30s", text)
    assert [(bar.rindex("?") + 1) // 2 for bar in bars] == [20, 25]  # two cells a second


def test_a_pod_that_was_mutated_before_has_one_bar():
    text = shown(injected(SOLR), COLUMNS="90")
    assert "Already has its delay. Grace period 75s (60s before lameduck)." in text
    assert re.findall(r"(?m)^    (\w+) +=+ delay 15s =+#+ hook 55s", text) == ["now"]


def test_a_pod_that_got_its_delay_through_its_namespace_shows_it():
    text = shown(injected(pod(), "--assume-enabled"), COLUMNS="90")
    assert "Already has its delay" in text and re.search(r"now +=+ delay 10s =+", text)
    assert "--assume-enabled" not in text


@pytest.mark.parametrize("columns", [45, 50, 80])
def test_no_line_is_wider_than_the_terminal(columns):
    extremes = [pod(settings={"delay": "8000h"}, grace=1), pod(grace=0), pod(grace=10**5)]
    text = shown(EVERY_CASE + extremes, COLUMNS=str(columns))
    assert text.isascii()
    assert [line for line in text.splitlines() if len(line) > columns] == []


def test_many_workloads_end_in_a_summary():
    overrun = pod(container(["sleep", "60"]))
    text = shown([pod()] * 9 + [overrun] * 5 + [pod(settings={"delay": "1"})], COLUMNS="90")
    assert (text.count("Grace period"), text.count("stopped by")) == (2, 1)  # those alike share one
    assert text.splitlines()[-4:-2] == [
        "15 workloads in 1 file: 5 errors, 0 warnings",
        "  14 not opted in, 1 with a delay",
    ]


def test_quiet_shows_only_what_is_wrong():
    assert shown(SOLR, "--quiet") == ""
    text = shown(pod(container(["sleep", "60"])), "--quiet")
    assert "error over-budget" in text and "stopped by" not in text


@pytest.mark.parametrize("command", [["explain"], ["explain", "-o", "json"], ["inject"]])
def test_names_never_act_on_the_terminal(command, tmp_path, monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "UTF-8")
    name = "[bold]\x1b]0;title\x07\x9b2J\u202e\r\nx"
    sidecar = container([name], name=name + "2")
    manifest = pod(container(name=name), sidecar, settings={name: name, "delay": "1"})
    manifest["metadata"] |= {"name": name, "namespace": name}
    result = run(*command, "-", tmp_path / name, stdin=manifest, FORCE_COLOR="1")
    text = SGR.sub("", result.stdout + result.stderr)
    assert text.replace("\n", "").isprintable() and "[bold]" in text


def in_a_terminal(**environment):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "webhook", "explain", EXAMPLES / "solr.yaml"]
    subprocess.run(
        command, stdout=theirs, env={"TERM": "xterm"} | environment, check=True, cwd=ROOT
    )
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        return screen.read(500)


def test_colour_and_glyphs_follow_the_environment():
    assert b"\x1b[" in in_a_terminal(LC_ALL="C.UTF-8")
    plain = in_a_terminal(LC_ALL="C", NO_COLOR="1")
    assert plain.isascii() and b"\x1b" not in plain
    assert "\x1b" not in shown(SOLR)
    assert "\x1b" in shown(SOLR, FORCE_COLOR="1")


def test_version():
    assert run("--version").stdout == f"lameduck {__version__}\n"


def test_completion():
    words = {"COMP_WORDS": "lameduck explain --a", "COMP_CWORD": "2"}
    environment = words | {"_LAMEDUCK_COMPLETE": "complete_bash"}
    command = [sys.executable, "-m", "webhook"]
    assert subprocess.check_output(command, env=environment, cwd=ROOT) == b"--assume-enabled\n"
