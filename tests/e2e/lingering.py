"""Pods whose traffic goes on after their deletion. The tests and the benchmark run these cases.

Every case runs with every variant at the same time, each in a pod of its own.
"""

import os
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

from tests.e2e.harness import images, kube_proxy, manifests, places, servers
from tests.e2e.harness.load import Client, Tally
from tests.e2e.harness.servers import PORT
from tests.e2e.harness.waiting import wait_until
from tests.support.planner import mutate

LAG = 25  # of a replica's start, and of the slow node
RATE = 10
CASES = {
    "drain": "The only replica's node is drained, and the next takes 25 s to start",
    "sparse": "The same, with one request every 4 s",
    "slow": "The client's node updates its proxy 25 s late; the image has no shell",
    "dns": "A headless Service, with CoreDNS's cache of 30 s",
    "local": "`externalTrafficPolicy: Local`, behind HAProxy that needs 20 s of failed checks",
    "prompt": "Nothing lags",
    "idle": "Nobody calls the pod",
}
DRAINED = ("drain", "sparse")
BALANCER = """
listen {name}
  mode tcp
  bind 127.0.0.1:{port}
  retries 0
  timeout connect 5s
  timeout client 10s
  timeout server 10s
  option httpchk GET /healthz
  default-server check port {health} inter 5s fastinter 5s downinter 200ms fall 4 rise 1
  server node 10.202.0.1:{port}
  server node2 10.202.0.2:{port}
"""


@dataclass
class Result:
    requests: Tally = field(default_factory=Tally)
    stayed: float = 0


def run(kubectl, image, variants):
    """Each (case, variant)'s Result. `variants` has their settings, and `image` a libc."""
    names = {(case, variant): f"{case}-{variant}" for case in CASES for variant in variants}
    results = {key: Result() for key in names}
    kubectl("uncordon", "node2")
    try:
        wait_until(lambda: not kubectl.get("node", "node2")["spec"].get("taints"), "node2")
        for (case, variant), name in names.items():
            kubectl.apply(*objects(case, name, image, variants[variant], kubectl.namespace))
        kubectl("rollout", "status", "deployment", "--timeout=120s")
        kubectl.wait_ready(timeout=60)
        with ExitStack() as stack:
            stays = stack.enter_context(watching_stays(kubectl))
            services = {
                each["metadata"]["name"]: each["spec"] for each in kubectl.items("services")
            }
            stack.enter_context(balancing(services))
            ways = {
                key: way(key[0], name, services[name], kubectl.namespace)
                for key, name in names.items()
            }
            for key, (place, send, _) in ways.items():
                in_place(
                    place, partial(wait_until, lambda send=send: not send(), f"{key} to answer")
                )
            for key, (place, send, rate) in ways.items():
                stack.enter_context(sending(place, send, rate, results[key].requests))
            disrupt(kubectl, variants)
            wait_until(lambda: len(stays) == len(names), "the pods to go", 150)
            time.sleep(3)
    finally:
        kubectl("cordon", "node2")
    for key, name in names.items():
        results[key].stayed = stays[name]
    return results


def objects(case, name, image, settings, namespace):
    """A Service, a pod that will leave, and one that takes over."""

    def pod(role, settings, **spec):
        server = shell_less_caddy() if case == "slow" else servers.nginx(image)
        period = 1 if case == "idle" else 10
        start = LAG if case in DRAINED else 0
        probe = {"httpGet": {"port": PORT}, "timeoutSeconds": 10}
        server["startupProbe"] = probe | {
            "initialDelaySeconds": start,
            "periodSeconds": 1,
            "failureThreshold": 150,
        }
        server["readinessProbe"] = probe | {"periodSeconds": period}
        labels = {"app": name, role: namespace}
        loader = next(places.VARNISH_ROOT.glob("usr/lib/*/ld-linux*"))
        spec["volumes"] = [{"name": "loader", "hostPath": {"path": str(loader)}}]
        made = servers.pod(f"{name}-{role}", server, settings=settings, labels=labels, **spec)
        return mutate(made, {"toolboxImage": images.BUSYBOX})[0]

    service = manifests.service(name, PORT)
    if case in DRAINED:
        on_node2 = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node2"]}
        wish = [{"weight": 100, "preference": {"matchExpressions": [on_node2]}}]
        affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wish}}
        return service, manifests.workload(
            "Deployment", pod("evicted", settings, affinity=affinity)
        )
    if case == "dns":
        service["spec"]["clusterIP"] = "None"
    if case == "local":
        service["spec"] |= {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    leaves = pod("deleted", settings, nodeName="node2")
    return (
        (service, leaves)
        if case == "idle"
        else (service, leaves, pod("stays", {}, nodeName="node"))
    )


def shell_less_caddy():
    """Caddy needs the dynamic loader, and no library."""
    prefix = str(places.SERVERS_PREFIX)
    return manifests.container(
        "server",
        image=images.PAUSE,
        command=["/loader", f"{prefix}/bin/caddy", "respond", f"--listen=:{PORT}"],
        volumeMounts=[
            {"name": "servers", "mountPath": prefix},
            {"name": "loader", "mountPath": "/loader"},
        ],
    )


def way(case, name, service, namespace):
    """Where the case's client is, how it sends one request, and how many a second."""
    if case == "dns":
        host = f"{name}.{namespace}.svc.cluster.local"
        return "node", lambda: get(look_up(host), PORT), RATE
    if case == "local":
        return places.SWITCH, partial(get, "127.0.0.1", service["ports"][0]["nodePort"]), RATE
    place = "node3" if case == "slow" else "node2"
    rate = {"sparse": 1 / 4, "idle": 0}.get(case, RATE)
    return place, partial(get, service["clusterIP"], PORT), rate


def disrupt(kubectl, variants):
    def delete(case):
        kubectl("delete", "pods", "--wait=false", *(f"{case}-{each}-deleted" for each in variants))

    # One case at a time, since a kubelet is slow to clear many pods away at once. "local" comes
    # after HAProxy's first check, before which one failure would be enough for it.
    for case in ("idle", "prompt", "dns", "local"):
        time.sleep(2)
        delete(case)
    time.sleep(2)
    selector = f"--pod-selector=evicted={kubectl.namespace}"
    with ThreadPoolExecutor() as pool:
        with kube_proxy.stalled("node3"):
            delete("slow")
            drain = pool.submit(kubectl, "drain", "node2", selector, "--delete-emptydir-data")
            time.sleep(LAG)
        drain.result()


def get(host, port):
    return Client(host, port, timeout=5).fault("/") if host else "no address"


def look_up(name):
    """The last address that the cluster's DNS gives, which it shuffles."""
    question = b"".join(bytes([len(part)]) + part.encode() for part in name.split("."))
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(10)
        udp.connect((places.NODE_IP, 53))
        udp.send(os.urandom(2) + b"\1\0\0\1\0\0\0\0\0\0" + question + b"\0\0\1\0\1")
        answer = udp.recv(4096)
    return socket.inet_ntoa(answer[-4:]) if answer[7] else None


def in_place(place, function):
    with ThreadPoolExecutor(1, initializer=places.enter, initargs=(place,)) as pool:
        return pool.submit(function).result()


@contextmanager
def sending(place, send, rate, tally):
    """At a steady rate, however long the answers take."""
    stop, sent = threading.Event(), []

    def tick():
        while rate and not stop.wait(1 / rate):
            sent.append(pool.submit(send))

    with ThreadPoolExecutor(60, initializer=places.enter, initargs=(place,)) as pool:
        ticker = threading.Thread(target=tick)
        ticker.start()
        try:
            yield
        finally:
            stop.set()
            ticker.join()
    for fault in (request.result() for request in sent):
        (tally.failures if fault else tally.successes).append(fault)


@contextmanager
def balancing(services):
    """HAProxy between the nodes, in front of each Service that has a health check."""
    config = "global\n  maxconn 500\n  nbthread 1\n" + "".join(
        BALANCER.format(name=name, port=spec["ports"][0]["nodePort"], health=health)
        for name, spec in services.items()
        if (health := spec.get("healthCheckNodePort"))
    )
    path = places.node_folder("node").parent / f"haproxy-{os.getpid()}.cfg"
    path.write_text(config)
    with subprocess.Popen(
        places.on(places.SWITCH, places.HAPROXY, "-q", "-db", "-f", path)
    ) as haproxy:
        try:
            yield
        finally:
            haproxy.kill()


@contextmanager
def watching_stays(kubectl):
    """By the label `app`, the seconds from each pod's deletion until it had gone."""
    fields = ":.type,:.object.metadata.labels.app,:.object.metadata.deletionTimestamp"
    watch = ("get", "pods", "--watch-only", "--output-watch-events", "--no-headers")
    deleted, stays = {}, {}

    def read():
        for event, app, deletion in map(str.split, process.stdout):
            if deletion != "<none>":
                deleted.setdefault(app, time.monotonic())
            if event == "DELETED":
                stays[app] = time.monotonic() - deleted[app]

    command = kubectl.command(*watch, f"-ocustom-columns={fields}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        reader = threading.Thread(target=read)
        reader.start()
        try:
            yield stays
        finally:
            process.kill()
            reader.join()
