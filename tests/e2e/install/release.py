"""The chart, installed by Helm into a namespace that enforces Pod Security "restricted"."""

import base64
import json
import ssl
import threading
import urllib.request
from collections import Counter
from contextlib import contextmanager

from tests.e2e.harness import manifests
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.image import REPOSITORY, TAG
from tests.support.chart import CHART, MUTATING, NAME, VALIDATING, helm
from webhook.cluster.client import Cluster, ClusterError

OPTED_IN = manifests.busybox_pod("web", settings={"delay": "7s"})


class Release:
    def __init__(self, kubectl, values):
        self.kubectl = kubectl
        self.host = f"{NAME}.{kubectl.namespace}.svc"
        self.values = {
            "image": {"repository": REPOSITORY, "tag": TAG},
            "webhook": {"failurePolicy": "Fail"},
            **values,
        }

    def helm(self, verb, *arguments, values=None):
        return helm(verb, NAME, *arguments, f"--namespace={self.kubectl.namespace}", values=values)

    def install(self, **values):
        self.helm("install", CHART, "--wait", values=self.values | values)

    def upgrade(self, **values):
        self.helm("upgrade", CHART, values=self.values | values)
        self.kubectl.wait_rollout(f"deployment/{NAME}")

    def mutates(self):
        return "lameduck.io/managed" in _probe(self.kubectl).stdout

    def replicas(self):
        """Those that are not on their way out."""
        pods = self.kubectl.items("pods", f"--selector=app.kubernetes.io/name={NAME}")
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def addresses(self):
        return [pod["status"]["podIP"] for pod in self.replicas()]

    def secret(self):
        """The self-managed Secret's files; none while it is missing."""
        data = (self.kubectl.get("secret", f"{NAME}-tls") or {}).get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def served(self):
        """The certificates that the replicas serve, in PEM."""
        return {ssl.get_server_certificate((ip, 8443), timeout=5) for ip in self.addresses()}

    def page(self, address, path):
        with urllib.request.urlopen(f"http://{address}:8080{path}", timeout=5) as response:
            return response.read().decode()


def hook(pod):
    return pod["spec"]["containers"][0].get("lifecycle", {}).get("preStop")


@contextmanager
def creating_pods(kubectl):
    """Dry-run one creation after another, with no retry, and count how they end."""
    outcomes, done = Counter(), threading.Event()

    def create(api):
        path = f"/api/v1/namespaces/{kubectl.namespace}/pods"
        while not done.wait(0.02):
            try:
                pod = json.loads(api.request("POST", path, query={"dryRun": "All"}, body=OPTED_IN))
                outcomes["mutated" if hook(pod) == {"sleep": {"seconds": 7}} else "unchanged"] += 1
            except ClusterError as error:
                outcomes[str(error)] += 1

    with Cluster.connect(kubectl.kubeconfig, retries=0) as api:
        thread = threading.Thread(target=create, args=(api,))
        thread.start()
        try:
            yield outcomes
            assert thread.is_alive()
        finally:
            done.set()
            thread.join()


def bundles(kubectl):
    """The distinct caBundles of every webhook."""
    return {
        base64.b64decode(webhook["clientConfig"].get("caBundle", "")).decode()
        for kind in (MUTATING, VALIDATING)
        for webhook in kubectl.get(kind, NAME)["webhooks"]
    }


def set_bundle(kubectl, kind, bundle):
    value = base64.b64encode(bundle.encode()).decode()
    count = len(kubectl.get(kind, NAME)["webhooks"])
    patch = [
        {"op": "add", "path": f"/webhooks/{index}/clientConfig/caBundle", "value": value}
        for index in range(count)
    ]
    kubectl("patch", kind, NAME, "--type=json", f"--patch={json.dumps(patch)}")


def wait_unregistered(kubectl):
    """Until the API server has stopped calling, which is a moment after the objects have gone."""

    def untouched():
        result = _probe(kubectl)
        return result.returncode == 0 and "lameduck.io/managed" not in result.stdout

    wait_until(untouched, "the API server to forget the webhook")


@contextmanager
def release_in(cluster, **values):
    """A Release, not yet installed, of which nothing is left afterwards."""
    kubectl = cluster.new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    release = Release(kubectl, values)
    try:
        yield release
    finally:
        selector = f"--selector=app.kubernetes.io/instance={NAME}"
        print(kubectl("logs", selector, "--prefix", "--tail=40", check=False).stdout)
        release.helm("uninstall", "--ignore-not-found")
        kubectl.delete_namespace()
        wait_unregistered(cluster)


def _probe(kubectl):
    return kubectl.within("default")(
        "create", "--dry-run=server", "-ojson", "-f-", stdin=OPTED_IN, check=False
    )
