"""The manual's links lead somewhere, and its commands and examples work."""

import re
import shlex
import shutil
import subprocess

import pytest
import typer
import yaml

from tests.support.commands import EXAMPLES, ROOT, SOLR, explained, run
from tests.support.pods import container, pod
from webhook.cli.main import app

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CONFIG_KEYS = {"defaults", "profiles", "rules", "toolboxImage"}


def blocks(language):
    for page in PAGES:
        for each, text in BLOCK.findall(page.read_text()):
            if each == language:
                yield page.name, text


def commands(program):
    """The arguments of each call of a program in a shell block."""
    for page, text in blocks("sh"):
        for line in text.replace("\\\n", " ").splitlines():
            if found := re.search(rf"(?:^|[|&] +)(?:kubectl )?{program} ([^|>&]+)", line):
                arguments = shlex.split(found[1], comments=True)
                yield pytest.param(arguments, id=f"{page}: {found[1].strip()}")


def mappings(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from mappings(each)


def examples(wanted):
    """The mappings, at any depth of a YAML block, that have keys which are wanted."""
    return [
        pytest.param(mapping, id=page)
        for page, text in blocks("yaml")
        for mapping in mappings(list(yaml.safe_load_all(text)))
        if wanted(mapping)
    ]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text().partition("## Manual")[2]
    listed = re.findall(r"(?m)^\| \[[^]]+\]\(docs/([\w-]+\.md)\) \|", table)
    assert sorted(listed) == [page.name for page in PAGES[2:]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_pages_that_the_code_names_exist():
    files = [*ROOT.glob("webhook/**/*.py"), *ROOT.glob("deploy/**/*.yaml")]
    texts = (file.read_text() for file in [*files, *EXAMPLES.rglob("*.yaml")])
    named = {name for text in texts for name in re.findall(r"docs/([\w-]+\.md)", text)}
    assert named
    assert named <= {page.name for page in PAGES}


@pytest.mark.parametrize("arguments", list(commands("lameduck")))
def test_a_command_runs_or_needs_only_a_cluster(arguments, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    (tmp_path / "k8s").mkdir()  # what the pages call the reader's own manifests
    (tmp_path / "k8s/solr.yaml").write_text(SOLR)
    monkeypatch.chdir(tmp_path)
    name, *rest = arguments
    if name in ("explain", "inject"):
        result = run(*arguments, stdin=SOLR)
        assert result.exit_code == 0, result.output
    else:
        parser = typer.main.get_command(app).commands[name]
        assert parser.make_context(name, rest).args == []


@pytest.mark.parametrize("arguments", list(commands("make")))
def test_a_make_target_exists(arguments):
    subprocess.run(["make", "--just-print", arguments[0]], cwd=ROOT, check=True)


@pytest.mark.parametrize("config", examples(lambda keys: CONFIG_KEYS & set(keys)))
def test_a_config_is_accepted(config, tmp_path):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    result = run("explain", "--config", tmp_path / "config.yaml", "-", stdin=SOLR)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    "annotations", examples(lambda keys: any(str(key).startswith("lameduck.io/") for key in keys))
)
def test_annotations_are_understood(annotations):
    names = {key.partition("/")[2].partition(".")[2] or "app" for key in annotations}
    annotated = pod(*(container(name=name) for name in sorted(names)))
    annotated["metadata"]["annotations"] = annotations
    [workload] = explained(annotated)
    assert [each for each in workload["findings"] if "setting" in each["id"]] == []
