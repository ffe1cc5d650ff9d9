"""The pages and files that describe the commands keep up with them."""

import re
import runpy
import shlex

import yaml

from tests.support.commands import ROOT, run
from tests.support.pods import container, pod
from webhook.planner.settings.declarations import SETTINGS


def test_the_list_of_findings_is_the_codes():
    script = runpy.run_path(str(ROOT / "docs/list_findings.py"))
    assert (ROOT / "docs/findings.md").read_text() == script["page"](), "run docs/list_findings.py"


def test_every_setting_is_on_the_page():
    keys = (ROOT / "docs/settings.md").read_text().partition("## The keys")[2].partition("##")[0]
    assert re.findall(r"(?m)^\| `([\w-]+)` \|", keys) == list(SETTINGS)


def test_every_option_is_on_the_page():
    helps = "".join(run(command, "--help").stdout for command in ("explain", "audit", "inject"))
    page = (ROOT / "docs/checking.md").read_text()
    assert {option for option in re.findall(r"--[\w-]+", helps) if option not in page} == {"--help"}


def test_the_picture_shows_todays_output():
    script = runpy.run_path(str(ROOT / "docs/draw_explain.py"))
    picture = (ROOT / "docs/explain.svg").read_text("utf-8").splitlines()
    assert picture == list(script["draw"](script["capture"]())), "run docs/draw_explain.py"


def test_the_pre_commit_hook_fails_on_an_overrun():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    arguments = shlex.split(hook["entry"])[1:]
    overrun = pod(container(["sleep", "60"]))
    assert [run(*arguments, "-", stdin=each).exit_code for each in (pod(), overrun)] == [0, 1]
