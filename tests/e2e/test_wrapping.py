"""Wrappers on the real kubelet: no shell, httpGet, open connections, Jobs."""

import copy
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime
from functools import partial

import pytest

from tests.e2e.harness import images, manifests
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.manifests import container
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import registered_webhook
from tests.support.planner import mutate

DELAY = 3
CONFIG = {"toolboxImage": images.BUSYBOX, "defaults": {"delay": "2m"}}
MOUNTED = CONFIG | {"toolboxMode": "image-volume"}
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
# As HAProxy's master does, it exits only when all of its children have.
WAITS_FOR_CHILDREN = "$SIG{TERM} = sub { 1 while wait != -1; exit }; sleep while 1"
ARGUMENTS = ["two words", "$HOME", "it's", "*", "$(id)"]
# The image's `wget` is no applet: it writes its arguments to the container's log.
WGET = """#!/bin/awk -f
BEGIN { for (n = 1; n < ARGC; n++) line = line "|" ARGV[n]; print "own wget" line > "/proc/1/fd/1" }
"""


@pytest.fixture(scope="class")
def toolbox_webhook(cluster):
    with registered_webhook(cluster, CONFIG) as webhook:
        yield webhook


@pytest.fixture(scope="module")
def shell_less_pod(import_folder, tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    root.chmod(0o755)
    (root / "bin").mkdir()
    for name in ("sleep", "awk"):
        shutil.copy(shutil.which("busybox"), root / "bin" / name)
    (root / "bin" / "wget").write_text(WGET)
    (root / "bin" / "wget").chmod(0o755)
    size = {"cpu": "100m", "memory": "32Mi"}
    app = container(
        hook=["wget", *ARGUMENTS],
        image=import_folder("e2e.test/no-shell:1", root),
        command=["sleep", "3600"],
        resources={"requests": size, "limits": size},
        securityContext={
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    )
    settings = {"delay": f"{DELAY}s", "reserve": "1s"}
    return manifests.busybox_pod(
        "no-shell", app, settings=settings, terminationGracePeriodSeconds=2
    )


def delete(kubectl, *pods):
    """Start the deletion, and return a time just before it."""
    began = time.time()
    kubectl("delete", "pod", *pods, "--wait=false")
    return began


def assert_hooks_run_after_the_delay(kubectl, *names):
    """For pods made from `shell_less_pod`, whose hook writes to the container's log."""
    with ExitStack() as stack:
        follow = ("-c", "app", "--follow", "--timestamps")
        followers = [
            stack.enter_context(
                subprocess.Popen(
                    kubectl.command("logs", name, *follow), stdout=subprocess.PIPE, text=True
                )
            )
            for name in names
        ]
        began = delete(kubectl, *names)
        for logs in followers:
            (line,) = logs.communicate(timeout=60)[0].splitlines()
            stamp, _, text = line.partition(" ")
            assert text == "|".join(["own wget", *ARGUMENTS])
            assert datetime.fromisoformat(stamp).timestamp() >= began + DELAY


def named(name, pod):
    pod = copy.deepcopy(pod)
    pod["metadata"]["name"] = name
    return pod


def policy(kind, **spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "strict"}, "spec": spec}


def test_without_a_toolbox_image_the_hook_stays(kubectl, webhook, shell_less_pod):
    result = kubectl("create", "--dry-run=server", "-ojson", "-f-", stdin=shell_less_pod)
    (app,) = json.loads(result.stdout)["spec"]["containers"]
    assert app["lifecycle"] == shell_less_pod["spec"]["containers"][0]["lifecycle"]
    assert "hook-not-wrapped" in result.stderr and "toolboxImage" in result.stderr


def test_an_image_volume_brings_the_toolbox_and_a_dropped_one_is_made_up_for(
    new_namespace, serve, shell_less_pod
):
    if os.environ["K8S"].startswith("1.30."):
        pytest.skip("image volumes came with Kubernetes 1.31")
    serve(MOUNTED)
    kubectl = new_namespace(RESTRICTED)
    mounted = kubectl.create(named("mounted", shell_less_pod))
    assert "initContainers" not in mounted["spec"] and mounted["status"]["qosClass"] == "Guaranteed"

    # An injected template, after an API server with the feature off has stored it.
    dropped, _ = mutate(named("dropped", shell_less_pod), MOUNTED)
    del dropped["spec"]["volumes"], dropped["spec"]["containers"][0]["volumeMounts"]
    assert len(kubectl.create(dropped)["spec"]["initContainers"]) == 1

    kubectl.wait_ready()
    assert_hooks_run_after_the_delay(kubectl, "mounted", "dropped")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["K8S", "OLDEST_K8S"])
def test_an_api_server_that_drops_the_image_volume_is_caught(cluster, shell_less_pod, version):
    with control_plane(os.environ[version]) as api, registered_webhook(api, MOUNTED):
        create = partial(api.new_namespace(), "create", "--dry-run=server", "-ojson", "-f-")
        first = create(stdin=shell_less_pod)
        assert "not-applied: container app: the toolbox's image volume was dropped" in first.stderr

        again = create(stdin=first.stdout)
        assert "not-applied" not in again.stderr
        assert len(json.loads(again.stdout)["spec"]["initContainers"]) == 1


@pytest.mark.slow
def test_a_before_that_hangs_does_not_keep_the_server_from_exiting(
    kubectl, serve, recorder, varnish_image
):
    serve({"allowAnnotationCommands": True})
    env = {"PATH": "/opt/app/bin", "OPTIND": "x", "SHELLOPTS": "noexec"}
    app = container(
        hook=["/usr/bin/touch", "/events/web,hook,1"],
        image=varnish_image,
        command=["/usr/bin/perl", "-e", WAITS_FOR_CHILDREN],
        env=[{"name": name, "value": value} for name, value in env.items()],
    )
    before = ": >/events/web,before,1; /bin/sleep 600 & /bin/sleep 600"
    settings = {"delay": f"{DELAY}s", "before": before, "shell": "image"}
    pod = manifests.busybox_pod("web", app, settings=settings, terminationGracePeriodSeconds=600)
    kubectl.create(recorder.attach(pod))
    kubectl.wait_ready()

    began = delete(kubectl, "web")
    kubectl.wait_gone("pod", "web")
    announced, hook = recorder.events()
    assert (announced.name, hook.name) == ("before", "hook") and hook.time >= began + DELAY


def test_the_largest_pod_that_is_patched_can_be_stored(kubectl, webhook):
    def create(name, size):
        env = [{"name": f"app.part{n}", "value": "x" * (size // 7)} for n in range(7)]
        app = container(hook=["/stop.sh"], env=env)
        pod = manifests.busybox_pod(name, app, settings={"delay": "1s"}, schedulerName="none")
        return kubectl("create", "-ojson", "-f-", stdin=pod)

    # The wrapper repeats these variables.
    assert "lameduck.io/managed" in create("fits", 747_000).stdout
    assert "pod-too-large" in create("too-large", 840_000).stderr


def test_a_native_sleep_with_no_seconds_gets_the_delay(kubectl, webhook):
    pod = manifests.busybox_pod("web", container(hook={"sleep": {}}), settings={"delay": "4s"})
    (app,) = kubectl.create(pod, dry_run=True)["spec"]["containers"]
    assert app["lifecycle"]["preStop"] == {"sleep": {"seconds": 4}}


@pytest.mark.usefixtures("toolbox_webhook")
class TestWithTheToolbox:
    def test_an_image_with_no_shell_in_a_strict_namespace(
        self, new_namespace, shell_less_pod, toolbox_webhook
    ):
        kubectl = new_namespace(RESTRICTED)
        # The app alone uses up the quota, and is as small as the LimitRange allows.
        size = {"cpu": "100m", "memory": "32Mi"}
        hard = {f"{bound}.{k}": v for bound in ("requests", "limits") for k, v in size.items()}
        kubectl.apply(
            policy("LimitRange", limits=[{"type": "Container", "min": size}]),
            policy("ResourceQuota", hard=hard),
        )
        wait_until(lambda: kubectl.get("quota", "strict")["status"].get("used"), "the quota")

        pod = kubectl.create(shell_less_pod)
        assert pod["status"]["qosClass"] == "Guaranteed"
        assert [c["name"] for c in pod["spec"]["initContainers"]] == ["lameduck-toolbox"]
        reviews = [json.loads(line) for line in toolbox_webhook.log().splitlines()]
        calls = [
            r
            for r in reviews
            if r.get("namespace") == kubectl.namespace and r["route"] == "/mutate"
        ]
        assert [call["outcome"] for call in calls] == ["patched", "unchanged"]

        kubectl.wait_ready()
        assert kubectl("exec", "no-shell", "--", "sh", "-c", ":", check=False).returncode != 0
        assert_hooks_run_after_the_delay(kubectl, "no-shell")

    def test_an_http_get_arrives_once_after_the_delay(self, kubectl, recorder):
        reply = (
            'while read -r line && [ ${#line} -gt 1 ]; do echo "$line"; done '
            '>"$(mktemp /events/$HOSTNAME,request,XXXXXX)"; '
            r'printf "HTTP/1.1 503 Leaving\r\nContent-Length: 0\r\n\r\n"'
        )
        serve = f"nc -ll -p 9000 -e sh -c '{reply}' & {recorder.app()[2]}"
        headers = [{"name": "X-Caller", "value": "pre stop"}]
        app = container(
            hook={"httpGet": {"port": "admin", "path": "/leave?soft=1", "httpHeaders": headers}},
            command=["sh", "-c", serve],
            ports=[{"name": "admin", "containerPort": 9000}],
        )
        kubectl.create(
            recorder.attach(manifests.busybox_pod("web", app, settings={"delay": f"{DELAY}s"}))
        )
        kubectl.wait_ready()
        address = kubectl.get("pod", "web")["status"]["podIP"]

        began = delete(kubectl, "web")
        signal = recorder.wait("signal")
        (request,) = recorder.events("request")
        assert began + DELAY <= request.time <= signal.time
        lines = next(recorder.folder.glob("*,request,*")).read_text().splitlines()
        assert lines[0] == "GET /leave?soft=1 HTTP/1.1"
        assert {"X-Caller: pre stop", f"Host: {address}:9000"} <= set(lines)
        kubectl.wait_gone("pod", "web")
        assert "FailedPreStopHook" not in kubectl("get", "events").stdout

    def test_open_connections_hold_the_pod_up_to_the_limit(self, kubectl, recorder):
        limit = 9
        settings = {"delay": "1s", "wait-for-connections": f"{limit}s"}
        names = ("idle", "closes", "holds")
        app = container(
            hook=["sh", "-c", recorder.stamp("hook")],
            command=["sh", "-c", f"nc -ll -p 8080 -e cat & {recorder.app()[2]}"],
            ports=[{"containerPort": 8080}],
            readinessProbe={"tcpSocket": {"port": 8080}, "periodSeconds": 1},
        )
        kubectl.apply(
            *(
                recorder.attach(manifests.busybox_pod(n, dict(app), settings=settings))
                for n in names
            )
        )
        kubectl.wait_ready()
        closes, holds = (
            socket.create_connection((kubectl.get("pod", name)["status"]["podIP"], 8080), 5)
            for name in names[1:]
        )
        with closes, holds:
            began = delete(kubectl, *names)
            idle = recorder.wait("hook", "idle").time
            time.sleep(3)
            closes.sendall(b"?")
            assert closes.recv(1) == b"?" and len(recorder.events("hook")) == 1
            closes.close()
            closed = time.time()
            assert closed < recorder.wait("hook", "closes").time < closed + 2
            assert began + 1 + limit <= recorder.wait("hook", "holds").time < idle + limit + 2

    def test_a_job_in_an_opted_in_namespace_completes_undelayed(self, new_namespace, recorder):
        kubectl = new_namespace({"lameduck.io/enabled": "true"})
        sidecar = container("tunnel", ["sh", "-c", recorder.stamp("hook")], restartPolicy="Always")
        work = container(command=["sh", "-c", recorder.stamp("done")])
        pod = recorder.attach(
            manifests.busybox_pod("job", work, initContainers=[sidecar], restartPolicy="Never")
        )
        job = {"template": {"spec": pod["spec"]}}
        kubectl.create(
            {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": job}
        )

        # Any other pod here gets two minutes.
        other = kubectl.create(manifests.busybox_pod("other"), dry_run=True)
        assert other["spec"]["containers"][0]["lifecycle"]["preStop"] == {"sleep": {"seconds": 120}}
        kubectl("wait", "--for=condition=Complete", "job/job", "--timeout=60s")
        assert [event.name for event in recorder.events()] == ["done", "hook"]
        (ran,) = kubectl.items("pods")
        assert ran["spec"]["initContainers"][0]["lifecycle"] == sidecar["lifecycle"]
