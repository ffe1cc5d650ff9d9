"""The self-routing Varnish cluster of docs/varnish.md, in pods like those of IBM's operator.

Stand-ins do the operator's work. A thread renders the page's template for every pod that has an
address, terminating or not. A sidecar loads each change, and is ready once it has loaded one. All
pods also reload just after one was deleted, as they would if a pod of the origin came or went.
"""

import re
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.e2e.harness import manifests, places, servers
from tests.e2e.harness.load import Client
from tests.e2e.harness.servers import PORT
from tests.e2e.harness.waiting import wait_until

REPLICAS = 3
_PAGE = (places.PROJECT / "docs/varnish.md").read_text()
_VALUES, _CONFIG_MAP, _ = yaml.safe_load_all(
    "---\n".join(re.findall(r"^```yaml\n(.*?)^```", _PAGE, re.MULTILINE | re.DOTALL))
)
(RULE,) = _VALUES["config"]["rules"]

# Many servers share a few cores here, and all compile at the same moments.
_QUICK_COMPILER = "cc_command=exec gcc -O0 -pthread -fpic -shared -o %o %s"
_CONTROLLER = """
trap exit TERM
cd /etc/varnish
while sleep 0.5; do
  cmp -s /published/backends.vcl backends.vcl && continue
  count=$((count + 1))
  cp /published/*.vcl . && varnishadm -t 60 vcl.load v-$count $PWD/entrypoint.vcl &&
    varnishadm -t 60 vcl.use v-$count && touch loaded || rm -f backends.vcl
  varnishadm vcl.discard v-$((count - 1))
done
"""


@contextmanager
def cluster(kubectl, image, name, settings=None, labels=None):
    """Run the StatefulSet NAME and its origin, and yield the address of the Service NAME.

    `settings` become the pods' annotations. Requests go to PORT, and are sharded by their URL.
    """
    kubectl.create(servers.pod(f"{name}-origin", servers.nginx(image)))
    kubectl.wait_ready(f"{name}-origin")
    with tempfile.TemporaryDirectory() as folder, _publishing(kubectl, name, Path(folder)):
        pod = _pod(image, name, folder, settings=settings, labels=labels)
        kubectl.apply(
            manifests.workload(
                "StatefulSet", pod, replicas=REPLICAS, podManagementPolicy="Parallel"
            ),
            manifests.service(name, PORT),
        )
        kubectl.wait_rollout(f"statefulset/{name}")
        address = kubectl.get("service", name)["spec"]["clusterIP"]
        wait_until(lambda: not Client(address, PORT, timeout=1).fault("/"), f"the Service {name}")
        yield address


def _pod(image, name, published, **fields):
    folders = {"work": "/var/lib/varnish", "vcl": "/etc/varnish", "published": "/published"}
    mounts = [{"name": volume, "mountPath": path} for volume, path in folders.items()]
    # The operator starts Varnish with no VCL of the user's.
    options = f"-F -a :{PORT} -b 127.0.0.1:1 -s malloc,8m -p thread_pool_min=30"
    varnish = manifests.container(
        "varnish",
        image=image,
        command=["varnishd", *options.split(), "-p", _QUICK_COMPILER],
        ports=[{"name": "varnish", "containerPort": PORT}],
        readinessProbe={"tcpSocket": {"port": PORT}, "periodSeconds": 1},
        volumeMounts=mounts,
    )
    controller = manifests.container(
        "varnish-controller",
        image=image,
        command=["sh", "-c", _CONTROLLER],
        startupProbe={
            "exec": {"command": ["test", "-e", "/etc/varnish/loaded"]},
            "periodSeconds": 1,
            "timeoutSeconds": 10,
            "failureThreshold": 120,
        },
        volumeMounts=mounts,
    )
    # With no request, compiling VCL would yield to every other pod on the node.
    varnish["resources"] = {"requests": {"cpu": "50m"}}
    volumes = [
        {"name": "work", "emptyDir": {}},
        {"name": "vcl", "emptyDir": {}},
        {"name": "published", "hostPath": {"path": published}},
    ]
    return manifests.busybox_pod(
        name, varnish, controller, volumes=volumes, shareProcessNamespace=True, **fields
    )


@contextmanager
def _publishing(kubectl, name, folder):
    (folder / "entrypoint.vcl").write_text(_CONFIG_MAP["data"]["entrypoint.vcl"])
    origins, stop = _addressed(kubectl, f"{name}-origin"), threading.Event()

    def publish():
        published = []
        while not stop.wait(1):
            if (peers := _addressed(kubectl, name)) != published:
                (folder / "next").write_text(f"# {peers}\n{_render(kubectl, origins, peers)}")
                (folder / "next").replace(folder / "backends.vcl")
                published = peers

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _addressed(kubectl, app):
    return [
        {
            "PodName": pod["metadata"]["name"],
            "IP": pod["status"]["podIP"],
            "deleted": "deletionTimestamp" in pod["metadata"],
        }
        for pod in kubectl.items("pods", "-l", f"app={app}")
        if pod["status"].get("podIP")
    ]


def _render(kubectl, origins, peers):
    """kubectl has Go's template engine, and runs it on any object."""
    data = {"Backends": origins, "VarnishNodes": peers, "TargetPort": PORT, "VarnishPort": PORT}
    data |= {"apiVersion": "e2e.test/v1", "kind": "Data", "metadata": {"name": "data"}}
    output = "--output=go-template=" + _CONFIG_MAP["data"]["backends.vcl.tmpl"]
    return kubectl("label", "--local", "-f-", "a=b", output, stdin=data).stdout
