"""With `toolboxMode: image-volume`, Helm goes on only where a pod can run a mounted toolbox."""

import os

import pytest

from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.images import BUSYBOX
from tests.e2e.install.image import REPOSITORY, TAG
from tests.e2e.install.release import release_in
from tests.support.chart import CHART, MUTATING, NAME, HelmError, objects, render

CHECK = "Job", f"{NAME}-image-volume-check"
MOUNTED = {"toolboxMode": "image-volume", "toolboxImage": BUSYBOX}
NO_BUSYBOX = MOUNTED | {"toolboxImage": f"{REPOSITORY}:{TAG}"}

needs_the_feature = pytest.mark.skipif(
    os.environ.get("K8S", "").startswith("1.30."), reason="1.30 has no image volumes"
)


@needs_the_feature
def test_the_check_fails_as_an_api_server_with_the_feature_off_stores_it(kubectl, lameduck_image):
    values = {"config": MOUNTED, "image": {"repository": REPOSITORY, "tag": TAG}}
    job = objects(render(values, kubectl.namespace))[CHECK]
    # That API server has no node, so the pod that it would make runs on this one.
    with control_plane(kubectl.version) as feature_off:
        pod = job["spec"]["template"] | {"apiVersion": "v1", "kind": "Pod"}
        pod["metadata"]["name"] = "check"
        pod["spec"] = feature_off.create(pod, dry_run=True)["spec"]
    kubectl.create(pod)
    kubectl("wait", "--for=jsonpath={.status.phase}=Failed", "pod/check", "--timeout=60s")
    assert "this API server drops image volumes" in kubectl("logs", "check").stdout


@needs_the_feature
def test_an_install_and_an_upgrade_stop_before_they_change_anything(cluster, lameduck_image):
    with release_in(cluster, replicas=0) as release:

        def run(verb, config):
            release.helm(verb, CHART, values=release.values | {"config": config})

        with pytest.raises(HelmError, match="/bin/busybox does not run"):
            run("install", NO_BUSYBOX)
        assert cluster.get(MUTATING, NAME) is None
        release.helm("uninstall")

        run("install", MOUNTED)
        assert release.kubectl.items("jobs") == []

        with pytest.raises(HelmError, match="/bin/busybox does not run"):
            run("upgrade", NO_BUSYBOX)
        pod = release.kubectl.get("deployment", NAME)["spec"]["template"]
        assert BUSYBOX in pod["metadata"]["annotations"]["config.yaml"]
