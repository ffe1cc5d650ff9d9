"""A mistake that hides something is named with its line, and one that hides nothing is not."""

import json
import re
from itertools import takewhile

import pytest

from tests.support.commands import explained, injected, run, without_places
from webhook.audit.offline import judge_manifests
from webhook.manifests.objects import Inventory
from webhook.manifests.sources import Source
from webhook.planner import Config

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  template:
    metadata:
      labels:
        app: web
      annotations:
        lameduck.io/delay: 5s
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: app
          image: example.test/app:1
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, sleep 1]
"""
SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: other\nspec:\n  ports: []\n"
NAMESPACE = """\
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    lameduck.io/enabled: "true"
"""
HERE = " #HERE"
POD_SPEC = "    spec:\n"


def web(*changes, text=WEB):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def marked(text):
    return text[: text.index(HERE)].count("\n") + 1


def mistakes(text):
    report = json.loads(run("explain", "-o", "json", "-", stdin=text).stdout)
    assert report["errors"] == []
    found = [f for each in (*report["workloads"], report) for f in each["findings"]]
    return [(f["line"], f["message"]) for f in found if f["id"] == "manifest-slip"]


def key(old, new):
    return web(f"{old}:", f"{new}:{HERE}") if f"{old}:\n" in WEB else line(old, new)


def line(old, new):
    whole = next(each for each in WEB.splitlines() if old in each)
    return web(whole, whole.replace(old, new) + HERE)


MISTAKES = {
    "two annotations": (
        web(POD_SPEC, f"      annotations:{HERE}\n        team: a\n{POD_SPEC}"),
        "annotations is repeated here, so the earlier one is dropped with its lameduck.io/delay",
    ),
    "two lifecycles": (
        WEB + f"          lifecycle:{HERE}\n            postStart: {{sleep: {{seconds: 1}}}}\n",
        "dropped with its preStop",
    ),
    "two commands": (WEB + f"                command: [sh, -c, 'true']{HERE}\n", "its value"),
    "two delays": (web(POD_SPEC, f"        lameduck.io/delay: 1s{HERE}\n{POD_SPEC}"), "repeated"),
    "two grace periods": (WEB + f"      terminationGracePeriodSeconds: 40{HERE}\n", "repeated"),
    "two lists of containers": (WEB + f"      containers: [{{name: b}}]{HERE}\n", "container app"),
    "no dash": (WEB + f"          name: logs{HERE}\n", "the container app is dropped"),
    "a merge that wins": (
        web(
            "annotations:",
            f"annotations:{HERE}",
            POD_SPEC,
            f"      <<: {{annotations: {{}}}}\n{POD_SPEC}",
        ),
        "put the << first",
    ),
    "a Service joined on": (
        WEB + web("v1", f"v1{HERE}", text=SERVICE),
        "overwrites the Deployment",
    ),
    "joined to a Service": (SERVICE + line("apps/v1", "apps/v1"), "overwrites the Service"),
    "joined to its like": (WEB + line("apps/v1", "apps/v1"), "put --- between them"),
    "joined with a mark": (WEB + "\ufeff" + line("apps/v1", "apps/v1"), "put --- between them"),
    "under labels": (
        web("      annotations:\n", "", "5s", f"5s{HERE}"),
        "is ignored under spec.template.metadata.labels; it belongs under "
        "spec.template.metadata.annotations",
    ),
    "beside annotations": (
        web("        lameduck.io/delay: 5s", f"      lameduck.io/delay: 5s{HERE}"),
        "is ignored under spec.template.metadata;",
    ),
    "under the workload's labels": (
        web("  name: web\n", f"  name: web\n  labels: {{lameduck.io/reserve: 9s}}{HERE}\n"),
        "is ignored under metadata.labels",
    ),
    "grace on the workload": (
        web("replicas: 3", f"terminationGracePeriodSeconds: 90{HERE}"),
        "is ignored under spec; it belongs under spec.template.spec",
    ),
    "args": (WEB + f"                args: [now]{HERE}\n", "a hook has no args"),
    "no preStop": (
        web("            preStop:\n", "", "exec:", f"exec:{HERE}"),
        "put it under lifecycle.preStop",
    ),
    "annotation": (key("annotations", "annotation"), '"annotation" must be spelled annotations'),
    "podAnnotations": (key("annotations", "podAnnotations"), "must be spelled annotations"),
    "metdata": (key("    metadata", "    metdata"), "must be spelled metadata"),
    "lifecyle": (key("lifecycle", "lifecyle"), "lifecycle; until then, preStop is ignored"),
    "hooks": (web("lifecycle", "hooks", "preStop:", f"preStop:{HERE}"), "it belongs under"),
    "preStopHook": (key("preStop", "preStopHook"), "must be spelled preStop"),
    "onStop": (key("preStop", "onStop"), "must be spelled preStop"),
    "no Seconds": (line("PeriodSeconds", "Period"), "be spelled terminationGracePeriodSeconds"),
    **{
        prefix: (line("lameduck.io/", prefix), "must be spelled lameduck.io/delay")
        for prefix in ("Lameduck.io/", "lameduck/", "lamduck.io/", "lameduck.com/", "lameduck.io.")
    },
    "apps.v1": (line("apps/v1", "apps.v1"), "it needs apiVersion: apps/v1"),
    "Kind of a Rollout": (
        web("apps/v1", "argoproj.io/v1alpha1", "kind: Deployment", f"Kind: Rollout{HERE}"),
        '"Kind" is not kind, so the Rollout is passed over',
    ),
    "rollout": (
        web("apps/v1", "argoproj.io/v1alpha1", "Deployment", f"rollout{HERE}"),
        'the kind "rollout" is not Rollout',
    ),
    "Items": (f"apiVersion: v1\nkind: List\nItems:{HERE}\n- kind: Pod\n", '"Items" is not items'),
    "namespace": (web("Namespace", f"namespace{HERE}", text=NAMESPACE), "is not Namespace"),
    "opt-in as an annotation": (
        web("labels", "annotations", '"true"', f'"true"{HERE}', text=NAMESPACE),
        "it belongs under metadata.labels",
    ),
    "two labels of a Namespace": (NAMESPACE + f"  labels: {{a: b}}{HERE}\n", "repeated"),
    "on a Service": (
        web("other\n", f"other\n  annotations: {{lameduck.io/delay: 5s}}{HERE}\n", text=SERVICE),
        "is ignored on a Service",
    ),
}


@pytest.mark.parametrize(("text", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_line_and_fails_only_a_strict_run(text, cause):
    [(number, message)] = mistakes(text)
    assert number == marked(text)
    assert cause in message
    for command in (["explain"], ["explain", "-q"], ["inject"]):
        plain, strict = (run(*command, *more, "-", stdin=text) for more in ([], ["--strict"]))
        assert (plain.exit_code, strict.exit_code) == (0, 1)
        assert f"<stdin>:{number}" in plain.output
    sarif = json.loads(run("explain", "-o", "sarif", "-", stdin=text).stdout)
    [result] = (r for r in sarif["runs"][0]["results"] if r["ruleId"] == "manifest-slip")
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == number


def test_each_of_several_mistakes_keeps_its_line():
    text = web("kind", "Kind", "apiVersion", "ApiVersion") + "---\n"
    text += web("annotations", "annotation", "lifecycle", "lifecyle")
    assert sorted(number for number, _ in mistakes(text)) == [1, 2, 33, 40]


HARMLESS = {
    "as it is": WEB + "---\n" + NAMESPACE,
    "injected": injected(WEB),
    "a label twice": web("app: web\n", "app: web\n        app: www\n"),
    "a setting twice": web(POD_SPEC, f"        lameduck.io/delay: 5s\n{POD_SPEC}"),
    "other annotations lost": web("      labels:", "      annotations: {a: b}\n      labels:"),
    "a typo that hides nothing": web("      labels:", "      annotation: {a: b}\n      labels:"),
    "a merge that loses": web("      labels:", "      <<: {annotations: {a: b}}\n      labels:"),
    "a label too": web("app: web", "lameduck.io/delay: 5s"),
    "a selector": web("replicas: 3", "selector: {matchLabels: {lameduck.io/enabled: 'true'}}"),
    "another's annotation": web("lameduck.io/delay", "linkerd.io/delay"),
    "a probe's grace": WEB + "          livenessProbe: {terminationGracePeriodSeconds: 70}\n",
    "a stop signal": WEB + "            stopSignal: SIGQUIT\n",
    "a terminating pod": web("name: web", "name: web\n  deletionGracePeriodSeconds: 30"),
    "anchors": "x-hook: &hook {preStop: {sleep: {seconds: 1}}}\n" + WEB,
    "a custom resource": web("apps/v1", "apps.kruise.io/v1beta1", "Deployment", "StatefulSet"),
    "Helm values": "kind: deployment\nreplicas: 2\n",
    "joined ConfigMaps": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n" * 2,
    "common annotations": WEB
    + "---\n"
    + web("other\n", "other\n  annotations: {lameduck.io/delay: 5s}\n", text=SERVICE),
}


@pytest.mark.parametrize("text", HARMLESS.values(), ids=HARMLESS)
def test_what_hides_nothing_raises_no_alarm(text):
    assert mistakes(text) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line("kind", "Kind"), '"Kind" is not kind'),
        (key("containers", "container"), '"container" must be spelled containers'),
        (key("template", "Template"), '"Template" must be spelled template'),
        (WEB + f"apiVersion: v1{HERE}\nkind: ConfigMap\nmetadata: {{}}\n", "put --- between"),
    ],
)
def test_a_mistake_that_leaves_no_readable_object_is_the_cause_that_is_named(text, cause):
    result = run("explain", "-", stdin=text)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"lameduck: <stdin>:{marked(text)}: ")
    assert cause in result.stderr


@pytest.mark.parametrize("start", ["# Source: web.yaml\n", "---\n# a\r\n", "\ufeff# a\n\n"])
def test_a_byte_order_mark_after_a_comment_is_read_and_left_out_of_the_output(start):
    text = f"{start}\ufeff{WEB}"
    assert without_places(explained(text)) == without_places(explained(WEB))
    assert injected(text) == start.lstrip("\ufeff") + injected(WEB)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            ("  labels:", "  annotations: {lameduck.io/delay: 20s}\n  labels:"),
            'put a rule in the config: {namespaces: [shop], settings: {delay: "20s"}}',
        ),
        (("  labels:\n", "  labels:\n    lameduck.io/profile: a\n"), "put a rule in the config"),
        (('"true"', "enabled"), 'make it "true" or "false"'),
    ],
)
def test_a_setting_on_a_namespace_is_said_to_be_ignored(change, said):
    text = web(*change, text=NAMESPACE)
    [found] = json.loads(run("explain", "-o", "json", "-", stdin=text).stdout)["findings"]
    assert (found["id"], found["file"]) == ("namespace-setting", "<stdin>")
    assert said in found["message"]
    assert "lameduck.io/" in text.splitlines()[found["line"] - 1]
    assert "is ignored" in run("explain", "-", stdin=text).stdout
    gates = (["--strict"], ["--fail-on", "namespace-setting"])
    assert [run("explain", *gate, "-", stdin=text).exit_code for gate in gates] == [0, 1]


def mistyped(line):
    """The line with each usual typo in its key, and with each usual fault of indentation."""
    margin, word, rest = re.fullmatch(r"([ -]*)([^:]+)(:.*)", line).groups()
    words = {word.upper(), word.lower(), word[0].upper() + word[1:], f"{word}s"}
    for n in range(len(word)):
        words.add(word[:n] + word[n + 1 :])
        words.add(word[:n] + word[n + 1 : n + 2] + word[n] + word[n + 2 :])
    yield from (margin + each + rest for each in sorted(words - {word}))
    yield from (f"  {line}", line.removeprefix("  "), line.removeprefix("    "))


def one_mistake_away(text):
    lines = text.splitlines()
    for n, line in enumerate(lines):
        for wrong in mistyped(line):
            yield "\n".join([*lines[:n], wrong, *lines[n + 1 :]])
        depth = len(line) - len(line.lstrip())
        block = 1 + len(list(takewhile(lambda x, d=depth: x[d] == " ", lines[n + 1 :])))
        for shift in (2, 4, 6):
            moved = (each.removeprefix(" " * shift) for each in lines[n : n + block])
            yield "\n".join([*lines[:n], *moved, *lines[n + block :]])


def test_no_single_mistake_changes_a_shutdown_in_silence():
    def read(text):
        inventory = Inventory("default", assume_enabled=False)
        inventory.add(Source("f", text))
        report = judge_manifests(inventory, Config())
        findings = [each for each in report.findings() if each.severity != "info"]
        said = findings or inventory.problems or inventory.file_findings()
        return bool(said), [each.workload.assessment.expected for each in report.workloads]

    said, clean = read(WEB)
    assert not said
    results = ((text, *read(text)) for text in one_mistake_away(WEB))
    assert [text for text, said, shutdowns in results if not said and shutdowns != clean] == []
