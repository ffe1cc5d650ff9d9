"""`make release` with real helm but for its push, and a stand-in for docker."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest
import yaml

from tests.e2e.harness.places import PROJECT
from tests.support.chart import EVERYTHING, helm, render
from webhook import __version__

DIGEST = f"sha256:{'ab' * 32}"
# As buildx writes it: the config's digest comes first.
BUILT = {"containerimage.config.digest": f"sha256:{'00' * 32}", "containerimage.digest": DIGEST}
STAND_INS = {
    "docker": f"""echo "$*" >>calls
until [ "$1" = --metadata-file ]; do shift; done
echo '{json.dumps(BUILT, indent=2)}' >"$2"
""",
    "helm": 'if [ "$1" = push ]; then echo "$*" >>calls; else exec "$REAL_HELM" "$@"; fi',
}


@pytest.fixture
def release(tmp_path):
    shutil.copytree(PROJECT / "deploy", tmp_path / "deploy")
    for name in ("Makefile", "Dockerfile", "LICENSE"):
        shutil.copy(PROJECT / name, tmp_path)
    (tools := tmp_path / "tools").mkdir()
    for name, script in STAND_INS.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}")
        (tools / name).chmod(0o755)
    environment = {"PATH": f"{tools}:{os.environ['PATH']}", "REAL_HELM": shutil.which("helm")}
    return lambda *variables: subprocess.run(
        ["make", "release", *variables],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )


def test_the_chart_names_its_image_and_describes_itself(release, tmp_path):
    source, platforms = "https://example.test/lameduck", "linux/amd64,linux/arm64"
    result = release("REGISTRY=oci://example.test/a/", f"SOURCE={source}", f"PLATFORMS={platforms}")
    assert result.returncode == 0, result.stderr
    package, image = f"dist/lameduck-{__version__}.tgz", "example.test/a/lameduck"
    build, push = (tmp_path / "calls").read_text().splitlines()
    assert f"--platform {platforms} --tag {image}:{__version__} --push" in build
    assert push == f"push {package} oci://example.test/a/charts"

    lines = map(str.strip, render(EVERYTHING, chart=tmp_path / package).splitlines())
    assert {line for line in lines if line.startswith("image:")} == {f'image: "{image}@{DIGEST}"'}
    helm("lint", "--strict", tmp_path / package)
    with tarfile.open(tmp_path / package) as archive:
        chart, readme, values, licence = (
            archive.extractfile(f"lameduck/{name}").read().decode()
            for name in ("Chart.yaml", "README.md", "values.yaml", "LICENSE")
        )
    chart = yaml.safe_load(chart)
    images = yaml.safe_load(chart["annotations"]["artifacthub.io/images"])
    assert (images, chart["home"]) == ([{"name": "lameduck", "image": f"{image}@{DIGEST}"}], source)
    assert values in readme
    assert "oci://example.test/a/charts/lameduck" in readme
    assert "Apache License" in licence


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ([], "set REGISTRY"),
        (["REGISTRY=team"], "set REGISTRY"),
        (["REGISTRY=example.test/Team"], "in lower case"),
        (["REGISTRY=example.test/a|b"], "set REGISTRY"),
        (["REGISTRY=example.test", "BUILDER=kaniko"], "BUILDER is docker, podman or buildah"),
    ],
)
def test_a_wrong_call_builds_nothing(release, tmp_path, variables, said):
    result = release(*variables)
    assert (result.returncode, (tmp_path / "calls").exists()) == (2, False)
    assert said in result.stderr
