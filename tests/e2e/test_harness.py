"""The harness itself: if this fails, the other tests' failures say nothing about lameduck."""

import time
import urllib.request

from tests.e2e.harness import manifests
from tests.e2e.harness.waiting import wait_until


def test_a_pod_serves_through_its_service_and_runs_its_hook_before_the_signal(kubectl, recorder):
    start, shell, idle = recorder.app()
    app = manifests.container(
        command=[start, shell, f"echo hello >/tmp/index.html; httpd -p 8080 -h /tmp; {idle}"],
        hook=["sh", "-c", f"{recorder.stamp('hook')}; sleep 1"],
    )
    kubectl.create(recorder.attach(manifests.busybox_pod("web", app)))
    address = kubectl.create(manifests.service("web"))["spec"]["clusterIP"]
    kubectl.wait_ready("web")

    def page():
        try:
            return urllib.request.urlopen(f"http://{address}:8080", timeout=1).read()
        except OSError:
            return None

    assert wait_until(page, "the Service to answer") == b"hello\n"

    deleted = time.time()
    kubectl("delete", "pod", "web")
    hook, signal = recorder.events(pod="web")
    assert (hook.name, signal.name) == ("hook", "signal")
    assert deleted < hook.time < signal.time - 0.9


def test_a_pod_finds_one_on_another_node_by_name(kubectl, three_nodes):
    serve = "hostname >/tmp/index.html; httpd -p 8080 -h /tmp; trap exit TERM; sleep 3600 & wait"
    server = manifests.container(command=["sh", "-c", serve])
    kubectl.create(manifests.busybox_pod("web", server, nodeName=three_nodes[1]))
    kubectl.create(manifests.busybox_pod("client", nodeName=three_nodes[2]))
    kubectl.create(manifests.service("web"))
    kubectl.wait_ready()

    def page():
        fetch = ("timeout", "2", "wget", "-qO-", "http://web:8080")
        return kubectl("exec", "client", "--", *fetch, check=False).stdout

    assert wait_until(page, "the Service to answer") == "web\n"
