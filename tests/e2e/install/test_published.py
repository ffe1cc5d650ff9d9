"""What `make release` pushes to a registry, as a user installs it and upgrades to it."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.e2e.harness import manifests, places
from tests.e2e.harness.images import BUSYBOX
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.image import BASE, Builder
from tests.e2e.install.release import OPTED_IN, creating_pods, hook, release_in
from tests.support.chart import NAME
from webhook import __version__

pytestmark = pytest.mark.slow

LAST_RELEASE, LAST_VERSION = "3413ba4", "0.1.0"
REGISTRY = f"{places.REGISTRY}/team"
IMAGE = f"{REGISTRY}/lameduck"
CHART = (f"oci://{REGISTRY}/charts/lameduck", "--plain-http")


@pytest.fixture(scope="module")
def builder(cluster):
    with tempfile.TemporaryDirectory(prefix="lameduck-image.") as folder:
        builder = Builder(Path(folder))
        builder.environment["BUILDAH_LAYERS"] = "true"  # Both releases may share dependencies.
        yield builder


@pytest.fixture(scope="module")
def published(builder):
    variables = (f"REGISTRY={REGISTRY}", "BUILDER=buildah", f"BASE={BASE}")
    print(builder.run("make", "-C", places.PROJECT, "release", *variables))


@pytest.fixture
def last_chart(builder, tmp_path):
    """The chart of the last release, whose image is pushed as its manual said."""
    archive = subprocess.run(
        ["git", "archive", LAST_RELEASE], cwd=places.PROJECT, capture_output=True
    )
    if archive.returncode:
        pytest.fail(f"this clone lacks the release {LAST_RELEASE}: run `git fetch --unshallow`")
    subprocess.run(["tar", "-xC", tmp_path], input=archive.stdout, check=True)
    builder.build(tmp_path, f"{IMAGE}:{LAST_VERSION}")
    builder.run("buildah", "push", "--tls-verify=false", f"{IMAGE}:{LAST_VERSION}")
    return tmp_path / "deploy/chart"


def running_version(release):
    return release.kubectl("exec", f"deployment/{NAME}", "--", "lameduck", "--version").stdout


def test_it_installs_from_the_registry_with_no_values(cluster, published, kubectl):
    with release_in(cluster) as release:
        release.helm("install", *CHART, "--wait")
        assert hook(kubectl.create(OPTED_IN)) == {"sleep": {"seconds": 7}}
        [image] = {pod["spec"]["containers"][0]["image"] for pod in release.replicas()}
        assert image.startswith(f"{IMAGE}@sha256:")
        assert running_version(release) == f"lameduck {__version__}\n"


def test_the_first_page_leads_to_a_proven_rollout(cluster, published, three_nodes):
    page = (places.PROJECT / "docs/start.md").read_text()
    _, lose, opt_in, prove = re.findall(r"(?ms)^```sh\n(.*?)^```", page)
    for node in three_nodes:  # The nodes can't pull the example's image.
        tag = ("--namespace=k8s.io", "images", "tag", "--force", BUSYBOX)
        subprocess.run([*places.ctr(node), *tag, "docker.io/library/busybox:1.37"], check=True)

    def follow(block):
        return subprocess.run(["bash", "-exc", block], cwd=places.PROJECT).returncode

    with release_in(cluster) as release:
        release.helm("install", *CHART, "--wait")
        try:
            assert [follow(block) for block in (lose, opt_in, prove)] == [1, 0, 0]
        finally:
            cluster("delete", "namespace", "try")


def test_no_pod_misses_its_delay_in_an_upgrade(cluster, last_chart, published, kubectl):
    values = {"image": {"repository": IMAGE}, "config": {"defaults": {"delay": "21s"}}}
    with release_in(cluster) as release:
        release.helm("install", last_chart, "--wait", values=values)
        assert running_version(release) == f"lameduck {LAST_VERSION}\n"
        secret = release.secret()

        with creating_pods(kubectl) as outcomes:
            release.helm("upgrade", *CHART, "--wait", "--reset-then-reuse-values")
            wait_until(lambda: len(release.kubectl.items("pods")) == 2, "the old replicas to exit")
            enough = outcomes.total() + 100
            wait_until(lambda: outcomes.total() >= enough, "enough creations")

        print(dict(outcomes))
        assert set(outcomes) == {"mutated"}
        assert running_version(release) == f"lameduck {__version__}\n"
        assert release.served() == {secret["tls.crt"]}
        by_default = manifests.busybox_pod("web", settings={"enabled": "true"})
        assert hook(kubectl.create(by_default, dry_run=True)) == {"sleep": {"seconds": 21}}
