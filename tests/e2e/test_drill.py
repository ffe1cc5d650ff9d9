"""`lameduck drill --url` on real rollouts and evictions, which run side by side."""

import json
import os
import pty
import signal
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from threading import Event

import pytest

from tests.e2e.harness import manifests
from tests.e2e.harness.cli import unwrapped
from tests.e2e.harness.drills import (
    DELAY,
    WEB,
    await_stage,
    budget,
    causes,
    counted_twice,
    deploy,
    drill,
    drill_report,
    finish,
    httpd,
    knowing_of_restarts,
    report_of,
    side_by_side,
    start_drill,
    varnish,
)
from tests.e2e.harness.webhook import LAMEDUCK
from webhook.cluster.client import Cluster
from webhook.drill import run, sending
from webhook.drill.load import Load
from webhook.drill.plan import DrillInterruptedError, DrillRequest
from webhook.drill.preflight import prepare
from webhook.kube.owners import WorkloadRef


def pods_with_no_delay_stop_too_soon(kubectl):
    url = deploy(kubectl, httpd(), replicas=4)
    report, failures = counted_twice(kubectl, url, WEB, "--url", url)
    assert causes(report)[0] == "stopped-too-soon" and report["status"] == 1
    assert [pod["outcome"] for pod in report["pods"]] == ["no-delay"] * 4
    assert 0 < report["lag"] < report["suggestedDelay"]
    new = report["clients"]["new"]
    # The other counter's clients send nothing while a request hangs, so its share is lower.
    assert failures and 0 < new["failed"] < new["sent"] / 2


def a_long_enough_delay_loses_nothing(kubectl):
    url = deploy(kubectl, httpd(DELAY))
    report, failures = counted_twice(kubectl, url, WEB, "--url", url)
    assert (report["status"], report["failures"], failures) == (0, [], [])
    assert all(client["sent"] > 100 for client in report["clients"].values())
    assert [pod["outcome"] for pod in report["pods"]] == ["drained"] * 2
    assert report["lag"] < DELAY


def a_delay_alone_cuts_kept_connections(kubectl, image):
    report = drill_report(kubectl, WEB, "--url", deploy(kubectl, varnish(image, DELAY)))
    assert causes(report) == ["keep-alive-cut"]
    assert report["clients"]["new"]["failed"] == 0


def a_killed_pod_fails_the_drill_though_no_request_does(kubectl):
    pod = httpd()
    pod["spec"]["terminationGracePeriodSeconds"] = DELAY
    command = pod["spec"]["containers"][0]["command"]
    command[-1] = command[-1].replace("trap exit TERM; ", "")
    result = drill(kubectl, WEB, "--url", deploy(kubectl, pod, replicas=1), "--yes")
    assert result.returncode == 1 and "✓" not in result.stdout
    assert "1 pod stopped badly, though no request failed" in result.stdout


def an_evicted_lone_pod_needs_max_delay(kubectl):
    url = deploy(kubectl, httpd(2, startup=6), replicas=1)
    report, failures = counted_twice(kubectl, url, WEB, "--url", url, "--evict")
    assert (report["status"], causes(report), bool(failures)) == (1, ["no-endpoints"], True)
    assert [pod["cause"] for pod in report["pods"]] == ["eviction"]
    assert report["suggestedMaxDelay"] == 120 and kubectl.get(WEB)["metadata"]["generation"] == 1


def the_users_own_rollout_is_measured_to_its_end_with_no_change_and_no_question(kubectl):
    url = deploy(kubectl, httpd(DELAY), "StatefulSet", replicas=2).replace("http:", "tcp:")
    watching = ("sts/web", "--url", url, "--no-restart", "-ojson")
    idle = report_of(drill(kubectl, *watching, "--for=1s"))
    assert (idle["status"], idle["failures"]) == (2, []) and "No pod was" in idle["notes"][0]

    process = start_drill(kubectl, *watching, "--for=6s")
    await_stage(process, "Start your rollout")
    kubectl("delete", "pod", "web-0", "--wait=false")
    report = report_of(finish(process))
    assert report["status"] == 0 and kubectl.get("sts", "web")["metadata"]["generation"] == 1
    assert [(pod["pod"], pod["outcome"]) for pod in report["pods"]] == [("web-0", "drained")]
    assert report["clients"]["new"]["sent"] > 200 and report["clients"]["keep-alive"]["sent"] == 0


def a_terminal_is_asked_and_ctrl_c_shows_what_was_seen(kubectl):
    url = deploy(kubectl, httpd(30), replicas=1)

    def answering(answer):
        ours, theirs = pty.openpty()
        command = [LAMEDUCK, "drill", "-n", kubectl.namespace, WEB, "--url", url]
        environment = os.environ | {"TERM": "xterm"}
        process = subprocess.Popen(
            command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, text=True, env=environment
        )
        os.close(theirs)
        os.write(ours, answer)
        shown = b""
        while b"Restarting (2s)" not in shown and b"nothing was changed" not in shown:
            shown += os.read(ours, 4096)
        if answer == b"y\n":
            process.send_signal(signal.SIGINT)
        result = finish(process)
        os.close(ours)
        return result, shown.decode(), kubectl.get(WEB)["metadata"]["generation"]

    result, shown, generation = answering(b"n\n")
    assert "Go ahead?" in shown and (result.returncode, generation) == (2, 1)
    result, shown, generation = answering(b"y\n")
    assert (result.returncode, generation) == (130, 2)
    assert "requests failed\x1b[K" in shown and "was interrupted" in result.stdout


def test_rollouts_and_evictions(cluster, subtests, webhook, varnish_image):
    side_by_side(
        cluster,
        subtests,
        pods_with_no_delay_stop_too_soon,
        a_long_enough_delay_loses_nothing,
        partial(a_delay_alone_cuts_kept_connections, image=varnish_image),
        a_killed_pod_fails_the_drill_though_no_request_does,
        an_evicted_lone_pod_needs_max_delay,
        the_users_own_rollout_is_measured_to_its_end_with_no_change_and_no_question,
        a_terminal_is_asked_and_ctrl_c_shows_what_was_seen,
    )


def pods_with_no_probe_start_too_soon(kubectl):
    url = deploy(kubectl, httpd(12, startup=7, probe=None))
    report = drill_report(kubectl, WEB, "--url", url)
    assert causes(report) == ["started-too-soon"]
    assert "Add a readiness probe" in report["failures"][0]["cure"]


def recreating_leaves_no_endpoints(kubectl):
    url = deploy(kubectl, httpd(startup=3), replicas=1, strategy={"type": "Recreate"})
    result = drill(kubectl, WEB, "--url", url, "--yes")
    assert "it will be down" in unwrapped(result.stderr)
    assert "requests failed. no-endpoints" in unwrapped(result.stdout) and result.returncode == 1
    assert "lameduck.io/delay" not in result.stdout


def a_stalled_rollout_ends_at_the_timeout(kubectl):
    never = {"exec": {"command": ["sh", "-c", '[ -z "$RESTARTED" ]']}, "periodSeconds": 2}
    url = deploy(kubectl, knowing_of_restarts(httpd(probe=never)), replicas=1)
    report = drill_report(kubectl, WEB, "--url", url, "--timeout", "6s")
    assert (report["status"], report["ending"], report["lag"]) == (2, "timed-out", None)
    assert "Not ready: web-" in report["notes"][0] and report["clients"]["new"]["sent"] > 30


def a_drain_that_takes_both_pods_needs_a_budget(kubectl):
    url = deploy(kubectl, httpd(6, startup=8))
    evicting = (WEB, "--url", url, "--evict")
    report, failures = counted_twice(kubectl, url, *evicting)
    assert (causes(report), len(report["pods"]), bool(failures)) == (["no-endpoints"], 2, True)
    assert "PodDisruptionBudget" in report["failures"][0]["cure"]
    kubectl.apply(budget(maxUnavailable=1))
    report, failures = counted_twice(kubectl, url, *evicting)
    assert (report["status"], len(report["pods"]), failures) == (0, 2, [])


def what_a_new_pod_answers_wrongly_fails(kubectl, status, options):
    """A pod that a restart made gives this status to its first twelve such requests."""
    cgi = f"""#!/bin/sh
        cat >/dev/null
        if [ "$RESTARTED" ] && [ $REQUEST_METHOD = {"POST" if options else "GET"} ] &&
          echo >>/tmp/count && [ $(wc -l </tmp/count) -le 12 ]; then echo "Status: {status} No"; fi
        printf "Location: /sorry\\n\\n"
    """
    pod = knowing_of_restarts(httpd(DELAY))
    command = pod["spec"]["containers"][0]["command"]
    install = 'mkdir /tmp/cgi-bin; printf %s "$0" >/tmp/cgi-bin/app; chmod +x /tmp/cgi-bin/app'
    command[-1:] = [f"{install}; {command[-1]}", cgi]
    url = deploy(kubectl, pod, replicas=1, path="/cgi-bin/app")
    report = drill_report(kubectl, WEB, "--url", url, "--rate=9", *options)
    assert report["status"] == 1
    assert {error for each in report["failures"] for error in each["errors"]} == {f"HTTP {status}"}


@pytest.mark.slow
def test_other_causes(cluster, subtests, webhook):
    side_by_side(
        cluster,
        subtests,
        pods_with_no_probe_start_too_soon,
        recreating_leaves_no_endpoints,
        a_stalled_rollout_ends_at_the_timeout,
        a_drain_that_takes_both_pods_needs_a_budget,
        partial(what_a_new_pod_answers_wrongly_fails, status=302, options=[]),
        partial(what_a_new_pod_answers_wrongly_fails, status=503, options=["--data", "a=1"]),
    )


def test_a_load_that_starts_late_is_awaited_and_a_last_ctrl_c_restarts_nothing(
    kubectl, monkeypatch
):
    url, stop = deploy(kubectl, httpd(), replicas=1), Event()
    monkeypatch.setattr(sending, "client_context", lambda *_: time.sleep(3.5) or True)
    monkeypatch.setattr(run, "check_restartable", lambda *_: stop.set())  # the last step before it
    request = DrillRequest(kubectl.namespace, WorkloadRef("Deployment", "web"), Load(url, 30), 60)
    with Cluster.connect() as api, pytest.raises(DrillInterruptedError):
        run.Drill(api, prepare(api, request), stop, lambda _: None).run()
    assert kubectl.get(WEB)["metadata"]["generation"] == 1


def test_what_must_not_be_restarted_is_left_unchanged(kubectl, tmp_path):
    url = deploy(kubectl, httpd(), replicas=1)
    owner = kubectl.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "x"}

    def unschedulable(kind, name, **spec):
        pod = manifests.busybox_pod(name, nodeSelector={"no": "such"})
        return manifests.workload(kind, pod, **spec)

    owned = unschedulable("Deployment", "owned")
    owned["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
    kubectl.apply(
        owned,
        unschedulable("Deployment", "paused", paused=True),
        unschedulable("Deployment", "down"),
        unschedulable("StatefulSet", "manual", updateStrategy={"type": "OnDelete"}),
        unschedulable("StatefulSet", "staged", updateStrategy={"rollingUpdate": {"partition": 1}}),
        unschedulable("Deployment", "rolling"),
        manifests.service("other"),
        budget(maxUnavailable=0),
    )
    kubectl("rollout", "restart", "deployment/rolling")
    kubectl("create", "role", "reader", "--verb=get,list,watch", "--resource=pods,deployments")
    account = f"--serviceaccount={kubectl.namespace}:default"
    kubectl("create", "rolebinding", "reader", "--role=reader", account)
    reader = json.loads(kubectl("config", "view", "--raw", "-ojson").stdout)
    reader["users"][0]["user"] = {"token": kubectl("create", "token", "default").stdout.strip()}
    (tmp_path / "reader").write_text(json.dumps(reader))

    def state():
        objects = kubectl.items("deployments,statefulsets,jobs,secrets")
        objects += kubectl.items("pods", "-l", "app=web")
        return {each["metadata"]["uid"]: each["metadata"].get("generation") for each in objects}

    ready = ("--url", url, "--yes")
    refusals = {
        "owns it": ("deploy/owned", *ready),
        "it is paused": ("deploy/paused", *ready),
        "only 0 of its 1 pods are available": ("deploy/down", *ready),
        "OnDelete": ("sts/manual", *ready),
        "partitioned": ("sts/staged", *ready),
        "in the middle of a rollout": ("deploy/rolling", *ready),
        "restarts only a Deployment": ("rollout/web", *ready),
        "not found": ("deploy/none", *ready),
        "no terminal": (WEB, "--url", url),
        "(HTTP 404)": (WEB, "--url", f"{url}typo", "--yes", "-H", "Key: s3cret"),
        "lack the right to patch deployments": (WEB, *ready, "--kubeconfig", tmp_path / "reader"),
        "selects no pod of deployment/web": (WEB, "--service", "other", "--yes"),
        "disruption budget web": (WEB, "--evict", "--timeout=2s", "--image=none", "--yes"),
        "pods are not ready": ("deploy/down", "--evict", *ready),
        "It has 8080": (WEB, "--service", "web:80", "--yes"),
    }
    before = state()
    with ExitStack() as processes:
        started = {
            words: processes.enter_context(start_drill(kubectl, *arguments))
            for words, arguments in refusals.items()
        }
        for words, process in started.items():
            result = finish(process)
            assert (result.returncode, result.stdout) == (2, ""), words
            assert words in result.stderr.splitlines()[-1] and "s3cret" not in result.stderr
    assert state() == before
