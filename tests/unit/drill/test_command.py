"""Wrong calls end before any cluster is asked, and other commands do not pay for this one."""

import re
import subprocess
import sys

import pytest

from tests.support.commands import ROOT, run
from webhook.drill.causes import FailureCause
from webhook.drill.load import LEAST_RATE, MOST_RATE

WEB = ("deploy/web", "--url", "http://127.0.0.1:1/")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "name one workload"),
        (("deploy/web", "--canary"), "name one workload"),
        (("web", "--service", "web"), "is not KIND/NAME"),
        ((*WEB, "--senders", "2"), "takes no --senders"),
        (("deploy/web", "--senders", "0"), "a number from 1, or all"),
        (("deploy/web", "--evict", "--no-restart", "--for=1m"), "the place of the restart"),
        (("--canary", "--evict"), "the place of the restart"),
        (("--canary", "--data", "a=1"), "answers only GET"),
        (("deploy/web", "--scheme", "tcp", "-X", "POST"), "only connects"),
        ((*WEB, "-X", "GET / HTTP/1.1"), "-X is an HTTP method"),
        ((*WEB, "--data", "x" * 300_000), "262,144 at most"),
        ((*WEB, "--service", "web"), "either --url or --service"),
        (("deploy/web", "--service", "web:80/healthz"), "its path goes in --path"),
        (("deploy/web", "--service", "web", "--scheme", "ftp"), "http, https or tcp"),
        ((*WEB, "--path", "/x"), "go with a workload's Service"),
        ((*WEB, "--no-restart"), "go together"),
        ((*WEB, "--for", "1m"), "go together"),
        ((*WEB, "--no-restart", "--for", "soon"), "--for is a duration"),
        ((*WEB, "--timeout", "0"), "--timeout is a duration"),
        ((*WEB, "--rate", "301"), "from 3 to 300"),
        ((*WEB, "--keep"), "goes with --canary"),
        ((*WEB, "-H", "@/no/such/file"), "cannot read /no/such/file"),
        ((*WEB, "--cacert", __file__), "holds no certificate"),
        (("--canary", "--service", "web"), "a Service of its own"),
        (("--canary", "--url", "tcp://127.0.0.1:1"), "must be http or https"),
        (("--canary", "-H", "User-Agent: me"), "cannot set that"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, words):
    result = run("drill", *arguments, "--yes", "--kubeconfig", "/no/such/kubeconfig")
    [line] = result.stderr.splitlines()
    assert result.exit_code == 2 and words in line


def test_the_drills_libraries_are_not_loaded_at_start():
    script = "import sys, webhook.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "webhook.cli.drill" in loaded
    assert not {"aiohttp", "webhook.drill"} & set(loaded)


def test_the_page_has_every_option_and_cause_and_the_help_the_real_limits():
    help_, page = run("drill", "--help").stdout, (ROOT / "docs/drill.md").read_text()
    assert {each for each in re.findall(r"--[\w-]+", help_) if each not in page} == {"--help"}
    assert all(f"| `{cause}` |" in page for cause in FailureCause)
    assert f"{LEAST_RATE} to {MOST_RATE}" in " ".join(help_.split())
