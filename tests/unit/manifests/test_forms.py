"""The examples and their config, saved as people really save them."""

import json
import re

import pytest
import yaml

from tests.support.commands import CONFIG, MANIFESTS, SOLR, explained, injected, run, without_places

EVERY_EXAMPLE = "---\n".join(file.read_text() for file in MANIFESTS)


def documents(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def dumped(data, **style):
    return yaml.dump_all(data, Dumper=yaml.CSafeDumper, sort_keys=False, **style)


def shared(value, seen):
    """With equal parts made one object, which a dump writes as an anchor and aliases."""
    if isinstance(value, dict):
        value = {key: shared(item, seen) for key, item in value.items()}
    elif isinstance(value, list):
        value = [shared(item, seen) for item in value]
    return seen.setdefault(repr(value), value)


def as_list(text):
    return {"apiVersion": "v1", "items": documents(text), "kind": "List"}


ANY_FILE = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": str.rstrip,
    "empty documents": lambda text: f"---\n# Source: empty.yaml\n---\n{text}---\n\n---\n",
    "flow style": lambda text: dumped(documents(text), default_flow_style=True),
    "wide indentation": lambda text: dumped(documents(text), indent=4, width=30),
    "anchors": lambda text: dumped(shared(document, {}) for document in documents(text)),
    "JSON": lambda text: "\n".join(json.dumps(d, indent=4) for d in documents(text)),
}
MANIFEST = ANY_FILE | {
    "List": lambda text: dumped([as_list(text)]),
    "List with anchors": lambda text: dumped([shared(as_list(text), {})]),
    "List with merge keys": lambda text: re.sub(
        r"(?m)^( +)(labels|matchLabels|lifecycle): (\*\w+)$",
        r"\1\2:\n\1  <<: \3",
        dumped([shared(as_list(text), {})]),
    ),
    "minified JSON List": lambda text: json.dumps(as_list(text), separators=(",", ":")),
    "JSON array": lambda text: json.dumps(documents(text)),
    "null fields": lambda text: re.sub(
        r"(?m)^( +)image: .*$", r"\g<0>\n\1volumeMounts:\n\1startupProbe: null", text
    ),
    "joined with BOMs": lambda text: text.replace("---\n", "---\n\ufeff"),
}


def report(stdin, config=CONFIG):
    return without_places(explained(stdin, "--config", config))


@pytest.fixture(scope="module")
def clean():
    return report(EVERY_EXAMPLE), report(injected(EVERY_EXAMPLE, "--config", CONFIG))


@pytest.mark.parametrize("form", MANIFEST.values(), ids=MANIFEST)
def test_a_manifest_in_any_form_gives_the_clean_result(form, clean):
    saved = form(EVERY_EXAMPLE)
    assert saved != EVERY_EXAMPLE
    output = injected(saved, "--config", CONFIG)
    assert (report(saved), report(output)) == clean
    assert injected(output, "--config", CONFIG) == output


@pytest.mark.parametrize("form", ANY_FILE.values(), ids=ANY_FILE)
def test_a_config_in_any_form_gives_the_clean_result(form, clean, tmp_path):
    saved, config = form(CONFIG.read_text()), tmp_path / "config.yaml"
    config.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert report(EVERY_EXAMPLE, config) == clean[0]


def test_a_config_copied_from_a_web_page_is_refused_with_the_cause(tmp_path):
    (tmp_path / "config.yaml").write_bytes("defaults:\n  delay:\xa010s\n".encode())
    result = run("explain", "--config", tmp_path / "config.yaml", "-", stdin=SOLR)
    assert result.exit_code == 2 and "line 2 has a no-break space" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("delay: 15s", "delay: 15", "the annotation lameduck.io/delay is read as a number"),
        ("delay: 15s", "enabled: on", "the annotation lameduck.io/enabled is read as a boolean"),
        ("labels: {app: solr}", "labels: {app: 1.10}", "the label app is read as a number"),
        ('-p, "8983"]', "-p, 8983]", "preStop.exec.command[3] is read as a number"),
        ('value: "55"', "value: 55", "spec.containers[0].env[0].value is read as a number"),
        ("Seconds: 60", 'Seconds: "60"', 'terminationGracePeriodSeconds is "60", not a whole'),
        ("Seconds: 60", "Seconds: 1.5", "terminationGracePeriodSeconds is 1.5, not a whole"),
        ("Seconds: 60", "Seconds: ${GRACE}", "is an unrendered template"),
        ("delay: 15s", "delay: {{ .Values.delay }}", "an unrendered template"),
        ('[solr, stop, -p, "8983"]', "solr stop", 'command is "solr stop", not a list'),
        ('[solr, stop, -p, "8983"]', "[]", "spec.containers[0].lifecycle.preStop.exec.command is"),
        ("kind: StatefulSet", "kind: STATEFULSET", 'apps/v1 has no kind "STATEFULSET"'),
        ("kind: StatefulSet", "kind: StatefulSet.", 'apps/v1 has no kind "StatefulSet."'),
        ("kind: StatefulSet", 'kind: " StatefulSet "', 'apps/v1 has no kind " StatefulSet "'),
        ("kind: StatefulSet", "kind:", "the object has no kind"),
        ("apiVersion: apps/v1", "apiVersion: v1", "a StatefulSet needs apiVersion: apps/v1"),
        ("preStop:", "prestop:", "prestop must be spelled preStop"),
        (
            "lifecycle:",
            "preStop:",
            "preStop belongs in a container's lifecycle, not in a container",
        ),
        ("      annotations:", "    annotations:", "annotations belongs in the pod's metadata"),
    ],
)
@pytest.mark.parametrize("command", ["explain", "inject"])
def test_a_mistake_is_named_with_its_line(command, old, new, cause):
    result = run(command, "-", stdin=SOLR.replace(old, new))
    line = SOLR[: SOLR.index(old)].count("\n") + 1
    assert result.exit_code == 2
    assert result.stderr.startswith(f"lameduck: <stdin>:{line}: ")
    assert cause in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (("# größe\n" + SOLR).encode("cp1252"), "line 1 is not valid UTF-8"),
        (SOLR[: SOLR.index("    spec:")], "spec.template.spec.containers is missing or empty"),
        ("Error from server (Forbidden)", "plain text, not a Kubernetes object"),
    ],
    ids=["Windows-1252", "cut short", "an error message"],
)
def test_a_spoiled_file_is_refused_with_the_cause(saved, cause):
    result = run("explain", "-", stdin=saved)
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize("command", [["explain"], ["explain", "-o", "json"], ["inject"]])
def test_empty_input_does_not_pass_in_silence(command):
    result = run(*command, "-", stdin="")
    assert result.exit_code == 0 and re.search("(0|no) workload", result.output)
