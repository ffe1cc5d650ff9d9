"""One version everywhere, and the demo."""

import re
import subprocess
import sys
import tomllib

import yaml

from tests.support.commands import EXAMPLES, ROOT, run
from webhook import __version__


def test_the_package_the_chart_and_the_plain_manifests_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert project["tool"]["hatch"]["version"]["path"] == "webhook/__init__.py"
    assert run("--version").stdout == f"lameduck {__version__}\n"

    chart = yaml.safe_load((ROOT / "deploy/chart/Chart.yaml").read_text())
    manifests = (ROOT / "deploy/manifests/lameduck.yaml").read_text()
    labels = re.findall(r'app\.kubernetes\.io/version: "?([^"\n]+)', manifests)
    tags = re.findall(r'image: "?lameduck:([^"\n]+)', manifests)
    assert labels
    assert tags
    assert {chart["version"], chart["appVersion"], *labels, *tags} == {__version__}, (
        "run `make manifests`"
    )


def test_the_demo_prints_a_patched_pod_and_leaves_no_file(tmp_path):
    printed = subprocess.check_output([sys.executable, EXAMPLES / "demo.py"], cwd=tmp_path)
    [solr] = yaml.safe_load(printed)["spec"]["containers"]
    hook = solr["lifecycle"]["preStop"]["exec"]["command"]
    assert "sleep 15" in hook[2]
    assert hook[-4:] == ["solr", "stop", "-p", "8983"]
    assert not list(tmp_path.iterdir())
