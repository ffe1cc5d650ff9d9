"""Promise 6 on a real kubelet: a pod's containers stop in their author's order, only later."""

import json
import socket
import time
from contextlib import suppress

import pytest

from tests.e2e.harness import manifests
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import registered_webhook

SHIPPER_SLEEP = 5
DELAY = 5
PROXY = "cloud-sql-proxy"


@pytest.fixture(scope="module", autouse=True)
def webhook(cluster):
    with registered_webhook(cluster, {"defaults": {"delay": DELAY}}) as webhook:
        yield webhook


def flushing_pod(recorder, name, settings=None):
    """At its signal the app takes 2 s, then sends its buffer to a sidecar that waits for it."""
    flush = (
        f"{recorder.stamp('signal')}; sleep 2; if wget -qO- 127.0.0.1:8080/etc/hostname; "
        f"then {recorder.stamp('flushed')}; else {recorder.stamp('lost')}; fi; exit"
    )
    app = manifests.container(command=["sh", "-c", f"trap '{flush}' TERM; sleep 3600 & wait"])
    serve = f"trap '{recorder.stamp('shipper')}; exit' TERM; httpd -f -p 8080 -h / & wait"
    shipper = manifests.container(
        "shipper", ["sleep", str(SHIPPER_SLEEP)], command=["sh", "-c", serve]
    )
    return recorder.attach(manifests.busybox_pod(name, app, shipper, settings=settings))


def test_an_app_still_flushes_to_a_sidecar_that_outlasted_it(kubectl, recorder):
    pods = {
        "opted-out": {"enabled": "false"},
        "default-delay": {"enabled": "true"},
        # The control: with a delay of its own the sidecar no longer follows the app.
        "gap-closed": {"delay.shipper": f"{SHIPPER_SLEEP}s"},
    }
    created = kubectl.apply(*(flushing_pod(recorder, *each) for each in pods.items()))
    assert created.stderr.count("stops-early: container shipper") == 1
    kubectl.wait_ready()

    kubectl("delete", "pods", "--all", "--wait=false")
    wait_until(lambda: len(recorder.events("shipper")) == len(pods), "the sidecars to stop", 60)
    kubectl.wait_gone("pods")

    results = {e.pod: e.name for e in recorder.events() if e.name in ("flushed", "lost")}
    assert results == {"opted-out": "flushed", "default-delay": "flushed", "gap-closed": "lost"}
    undelayed, delayed = (recorder.wait("signal", pod).time for pod in list(pods)[:2])
    assert delayed - undelayed > DELAY - 2
    assert recorder.wait("shipper", "default-delay").time - delayed > SHIPPER_SLEEP - 2


def test_an_agents_hook_still_comes_before_the_apps_signal(kubectl, recorder):
    app = manifests.container(hook={"sleep": {"seconds": 3}}, command=recorder.app())
    agent = manifests.container("agent", ["sh", "-c", recorder.stamp("flush")])
    # The control: with a delay of its own the agent's hook no longer keeps its distance.
    pods = {"kept": {"enabled": "true"}, "lost": {"delay.agent": f"{DELAY + 2}s"}}
    kubectl.apply(
        *(
            recorder.attach(manifests.busybox_pod(name, dict(app), dict(agent), settings=settings))
            for name, settings in pods.items()
        )
    )
    kubectl.wait_ready()

    began = time.time()
    kubectl("delete", "pods", "--all", "--wait=false")
    flush, signal = (
        {pod: recorder.wait(event, pod).time for pod in pods} for event in ("flush", "signal")
    )
    assert flush["kept"] - began >= DELAY and signal["kept"] - flush["kept"] > 2
    assert signal["lost"] < flush["lost"]


def test_a_proxy_waits_with_its_app_and_then_goes(kubectl, recorder):
    busy, limit = 6, 40
    shells = {"delay": "2s", "shell": "image", f"shell.{PROXY}": "image"}
    pods = {
        "open": shells | {"wait-for-connections": f"{limit}s"},
        "arriving": shells | {"max-delay": f"{limit}s"},
        "control": shells | {"max-delay.app": f"{limit}s", f"delay.{PROXY}": "2s"},
    }
    serve = ["sh", "-c", f"nc -ll -p 8080 -e cat & {recorder.app('app')[2]}"]
    for name, settings in pods.items():
        app = manifests.container(command=serve, ports=[{"containerPort": 8080}])
        proxy = manifests.container(PROXY, command=recorder.app("proxy"))
        kubectl.apply(recorder.attach(manifests.busybox_pod(name, app, proxy, settings=settings)))
    kubectl.wait_ready()
    held, *called = ((kubectl.get("pod", name)["status"]["podIP"], 8080) for name in pods)

    with socket.create_connection(held, 5):
        kubectl("delete", "pods", "--all", "--wait=false")
        until = time.time() + busy
        while time.time() < until:
            for address in called:
                with suppress(OSError):
                    socket.create_connection(address, 1).close()
            time.sleep(0.2)

    app, proxy = ({pod: recorder.wait(who, pod).time for pod in pods} for who in ("app", "proxy"))
    for pod in ("open", "arriving"):
        assert until - 0.5 < app[pod] < proxy[pod] < until + limit / 2, pod
    assert proxy["control"] < until < app["control"]


def test_a_failed_probe_with_its_own_grace_period_still_runs_the_hook(kubectl, recorder):
    def pod(name, script, settings):
        probe = {"exec": {"command": ["false"]}, "periodSeconds": 1, "failureThreshold": 1}
        probe["terminationGracePeriodSeconds"] = 2
        app = manifests.container(
            hook=["sh", "-c", script], command=recorder.app(), livenessProbe=probe
        )
        made = manifests.busybox_pod(name, app, settings=settings, terminationGracePeriodSeconds=1)
        return recorder.attach(made)

    hook = recorder.stamp("hook")
    kubectl.apply(
        pod("grown", hook, {"enabled": "true"}), pod("control", f"sleep {DELAY}; {hook}", None)
    )
    signals = {name: recorder.wait("signal", name).time for name in ("grown", "control")}
    assert recorder.wait("hook", "grown").time <= signals["grown"]
    assert not recorder.events("hook", "control")


def test_a_grace_period_that_a_later_step_lowers_leaves_a_pod_that_is_admitted(kubectl):
    ours = kubectl.create(
        manifests.busybox_pod("spot", settings={"profile": "gke-neg"}), dry_run=True
    )
    ours["spec"]["terminationGracePeriodSeconds"] = 25
    refused = kubectl.within("default")(
        "create", "--dry-run=server", "-f-", stdin=_in(ours, "default"), check=False
    )
    assert "less than terminationGracePeriodSeconds" in refused.stderr

    stored = kubectl.create(ours, dry_run=True)

    assert stored["spec"]["terminationGracePeriodSeconds"] == 25
    assert stored["spec"]["containers"][0]["lifecycle"]["preStop"] == {"sleep": {"seconds": 20}}
    assert json.loads(stored["metadata"]["annotations"]["lameduck.io/status"])["grace"] == {
        "before": 25,
        "after": 25,
        "limit": 25,
    }


def _in(pod, namespace):
    return pod | {"metadata": pod["metadata"] | {"namespace": namespace}}
