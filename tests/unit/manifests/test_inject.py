"""What `inject` prints, and when it prints nothing."""

import difflib
import json

import pytest
import yaml

from tests.support.commands import SOLR, explained, injected, run
from tests.support.pods import container, pod
from webhook.manifests import output

SHARED = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: &labels {app: web}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata:
      labels: *labels
      annotations: {lameduck.io/containers: app}
    spec:
      containers:
      - &base
        name: app
        image: web:1
      - <<: *base
        name: logs
"""


def test_only_the_patched_lines_change():
    service = "--- # kept\nkind:   'Service'\n\n\nx: [ 010,on ]   # as typed\n"
    lines = difflib.ndiff((SOLR + service).splitlines(), injected(SOLR + service).splitlines())
    changed = [(line[0], line[1:].split()[0]) for line in lines if line[0] in "+-"]
    assert changed == [
        *[("-", "labels:"), ("+", "labels:"), ("+", "lameduck.io/status:")],
        *[("-", "terminationGracePeriodSeconds:"), ("+", "terminationGracePeriodSeconds:")],
        *[("-", "command:"), ("+", "command:")],
    ]


def test_crlf_stays():
    assert injected(SOLR.replace("\n", "\r\n")) == injected(SOLR).replace("\n", "\r\n")


def test_the_selector_and_other_containers_get_nothing_through_an_anchor():
    deployment = yaml.safe_load(injected(SHARED))
    template = deployment["spec"]["template"]
    assert deployment["spec"]["selector"]["matchLabels"] == {"app": "web"}
    assert deployment["metadata"]["labels"] == {"app": "web"}
    assert template["metadata"]["labels"] == {"app": "web", "lameduck.io/managed": "true"}
    app, logs = template["spec"]["containers"]
    assert app["lifecycle"] == {"preStop": {"sleep": {"seconds": 10}}}
    assert logs == {"name": "logs", "image": "web:1"}


def test_a_changed_setting_replaces_the_wrapper():
    again = injected(injected(SOLR).replace("delay: 15s", "delay: 20s"))
    assert again == injected(SOLR.replace("delay: 15s", "delay: 20s"))


def save(folder, *texts):
    for index, text in enumerate(texts):
        (folder / f"{index}.yaml").write_text(text)
    return folder


def test_files_are_joined_into_one_stream(tmp_path):
    in_json = json.dumps(pod(settings={"delay": "1"}))
    stream = run("inject", save(tmp_path, in_json + in_json, SOLR.rstrip(), f"---\n{SOLR}")).stdout
    assert stream.startswith("---\n{") and stream.count("---") == 4
    assert [d["kind"] for d in yaml.safe_load_all(stream)] == ["Pod"] * 2 + ["StatefulSet"] * 2
    assert injected(stream) == stream


def test_json_files_stay_json(tmp_path):
    in_json = json.dumps(pod(settings={"delay": "1"}))
    lines = run("inject", save(tmp_path, in_json, in_json)).stdout.splitlines()
    assert [json.loads(line)["spec"]["terminationGracePeriodSeconds"] for line in lines] == [31, 31]


@pytest.mark.parametrize(
    ("second", "status", "cause"),
    [
        ("a: [", 2, "1.yaml:1: not valid YAML"),
        (json.dumps(pod(settings={"delay": "1m", "grace-policy": "deny"})), 1, "refuses Pod app"),
    ],
    ids=["bad input", "denied"],
)
def test_nothing_is_printed_unless_all_can_be(tmp_path, second, status, cause):
    result = run("inject", save(tmp_path, SOLR, second))
    assert (result.exit_code, result.stdout) == (status, "")
    assert cause in result.stderr


def test_an_edit_that_reads_back_wrong_is_not_printed(monkeypatch):
    monkeypatch.setattr(output, "rewrite", lambda *_: (0, 0, "# nothing done\n"))
    result = run("inject", "-", stdin=SOLR)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "<stdin>:3: this document's YAML can't be edited safely" in result.stderr


def test_an_error_that_the_webhook_admits_is_printed_and_exits_with_1():
    result = run("inject", "-", stdin=pod(container(), settings={"delay": "soon"}))
    assert result.exit_code == 1 and "<stdin>:1: error: invalid-setting" in result.stderr
    assert explained(result.stdout)[0]["containers"][0]["preStop"] is None


def test_strict_fails_on_a_warning():
    typo = pod(settings={"delai": "5s"})
    assert [run("inject", *o, "-", stdin=typo).exit_code for o in ([], ["--strict"])] == [0, 1]
