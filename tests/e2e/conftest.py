"""Fixtures for tests on a real cluster of three nodes, which tests/e2e/run starts.

pytest runs in the first node's network namespace and in no other of the cluster's. So pod addresses
(10.200.0.0/16), Service addresses (10.201.0.0/24) and the API server are in reach, files are the
machine's own, and kubectl, helm and KUBECONFIG are set for every subprocess. Only pods use the
cluster's DNS, which is at NODE_IP. There is no route out: wrap a command that fetches packages,
such as an image build, in `harness.places.outside(...)`.

    def test_a_pod_gets_its_delay(kubectl, webhook):
        pod = kubectl.create(manifests.busybox_pod("web", settings={"delay": "3s"}))

Import the rest from `tests.e2e.harness`:

    manifests      pod, container, workload, service
    images         BUSYBOX, which is always there
    places         SOLR_PREFIX (mount it by hostPath at that same path in `varnish_image`),
                   PYTHON_ROOT (Debian with python3 and python3-venv; don't change it), outside
    webhook        registered_webhook(kubectl, config): the `serve` fixture as a context manager
    control_plane  control_plane(version): one more API server, with controllers but no node
    kube_proxy     sync_period(node, seconds)
    waiting        wait_until

Pods run on `node`, unless a test asks for `three_nodes`. Its kube-proxy syncs at most every 3 s, as
a slow load balancer would. At node shutdown a kubelet grants ordinary pods 20 s and critical ones
10 s.
"""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.e2e.harness import images, places
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.kubectl import Kubectl
from tests.e2e.harness.recorder import Recorder
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import registered_webhook


@pytest.fixture(scope="session")
def cluster():
    """kubectl for the main cluster, in the namespace "default"."""
    if "E2E_STATE" not in os.environ:
        pytest.exit("these tests need their cluster: run them with `make e2e`", returncode=2)
    return Kubectl(Path(os.environ["KUBECONFIG"]), os.environ["K8S"])


@pytest.fixture(scope="module")
def oldest_cluster(cluster):
    """kubectl for an API server of the oldest version that lameduck supports. It has no node."""
    with control_plane(os.environ["OLDEST_K8S"]) as kubectl:
        yield kubectl


@pytest.fixture
def three_nodes(cluster):
    """Pods may run on node2 and node3 too, which are otherwise cordoned. Gives all three names."""
    first, *others = places.NODE_IPS
    cluster("uncordon", *others)
    wait_until(
        lambda: not any(cluster.get("node", node)["spec"].get("taints") for node in others),
        "the nodes to take pods",
    )
    yield [first, *others]
    cluster("cordon", *others)


@pytest.fixture
def new_namespace(cluster):
    """new_namespace(labels) makes a namespace for this test, and returns kubectl bound to it."""
    with ExitStack() as cleanup:

        def make(labels=None):
            kubectl = cluster.new_namespace(labels)
            cleanup.callback(kubectl.delete_namespace)
            return kubectl

        yield make


@pytest.fixture
def kubectl(new_namespace):
    """kubectl bound to a fresh namespace with no labels."""
    return new_namespace()


@pytest.fixture
def namespace(kubectl):
    """The name of the `kubectl` fixture's namespace."""
    return kubectl.namespace


@pytest.fixture
def serve(cluster):
    """serve(config, failure_policy="Fail") runs and registers the webhook until the test ends."""
    with ExitStack() as cleanup:
        yield lambda *args, **options: cleanup.enter_context(
            registered_webhook(cluster, *args, **options)
        )


@pytest.fixture
def webhook(serve):
    """The webhook with the default config, running and registered."""
    return serve()


@pytest.fixture
def recorder(tmp_path_factory):
    return Recorder(tmp_path_factory.mktemp("events"))


@pytest.fixture(scope="session")
def import_archive(cluster):
    """import_archive(path) gives the nodes the images in a docker-archive or OCI archive."""

    def load(path):
        for node in places.NODE_IPS:
            subprocess.run([*places.ctr(node), *images.IMPORT, path], check=True)

    return load


@pytest.fixture(scope="session")
def import_folder(import_archive):
    """import_folder(name, root) gives the nodes a folder as an image, and returns the name."""

    def load(name, root, command=()):
        with tempfile.TemporaryDirectory() as scratch:
            import_archive(images.write_archive(Path(scratch), name, root, command))
        return name

    return load


@pytest.fixture(scope="session")
def varnish_image(import_folder):
    """The name of a Debian image with Varnish, procps, bash and dash."""
    listing = [*places.ctr("node3"), "--namespace=k8s.io", "images", "list", "--quiet"]
    if images.VARNISH not in subprocess.check_output(listing, text=True).split():
        import_folder(images.VARNISH, places.VARNISH_ROOT)
    return images.VARNISH
