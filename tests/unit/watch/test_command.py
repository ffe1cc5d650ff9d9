"""`lameduck watch` as a process, against a stand-in for the API server."""

import json
import os
import pty
import select
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection

import pytest

from tests.e2e.harness.waiting import wait_until
from tests.support.cluster import admitted, installed, live_pod, named
from tests.support.commands import run
from tests.support.shutdowns import (
    CUT,
    DELETED_AT,
    END,
    deleted,
    ended,
    failed_hook,
    running,
    shutdown_events,
    watched_api,
)
from webhook.cluster import watching
from webhook.cluster.client import Cluster
from webhook.report import observer
from webhook.termination import monitor

WEB = [running(name=f"web-abc-{number}") for number in range(4)]


@pytest.fixture
def api():
    with watched_api() as api:
        api.items["pods"] = WEB
        yield api


@pytest.fixture
def kubeconfig(api, tmp_path):
    return f"--kubeconfig={api.write_kubeconfig(tmp_path / 'config')}"


@pytest.fixture
def start(kubeconfig):
    """start(*options) returns the process once it is watching."""
    with ExitStack() as cleanup:

        def start(*options, stdout=subprocess.PIPE):
            command = [sys.executable, "-m", "webhook", "watch", kubeconfig, *options]
            environment = {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
            process = subprocess.Popen(
                command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment
            )
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            assert "watching 4 running pods in" in process.stderr.readline()
            return process

        yield start


def test_records_and_then_the_summary_at_ctrl_c(api, start):
    process = start()
    api.send(
        failed_hook("uid-of-web-abc-0", -60), failed_hook("uid-of-web-abc-1", 0), resource="events"
    )
    api.send(("MODIFIED", deleted(WEB[3])), *shutdown_events(WEB[0], 11), CUT)
    api.send(*shutdown_events(WEB[1], 1), ("DELETED", deleted(WEB[2], 0)))
    records = "".join(process.stdout.readline() for _ in range(6))
    process.send_signal(signal.SIGINT)
    summary, notices = process.communicate()
    assert records + summary == (
        """\
10:00:00  drained        shop/web-abc-0  delay 10s, took 11s of 40s
10:00:00  stopped-early  shop/web-abc-1  delay 10s, took 1s of 40s
          container app ended with status 0 after 1s of its 10s delay
          container app has a FailedPreStopHook event
10:00:00  cut-short      shop/web-abc-2  delay 10s
          the delete granted no time, as a force delete does

workload             pods  longest  outcomes
Deployment shop/web     3      11s  1 drained, 1 stopped-early, 1 cut-short

3 pods stopped: 1 drained, 1 stopped-early, 1 cut-short.
"""
    )
    assert "the watch has resumed" in notices
    assert "still stopping, and so without a record: shop/web-abc-3" in notices
    assert process.returncode == 1


@pytest.mark.parametrize("events", ["refused", "stalled"])
def test_json_has_one_record_a_line_and_needs_no_events(api, kubeconfig, events):
    api.refused["list", "events"] = 403
    if events == "stalled":
        api.stalled.add(("list", "events"))
    api.send(*shutdown_events(WEB[0], 11), *shutdown_events(WEB[1], 10))
    result = run("watch", kubeconfig, "-o", "json", "--for", "1s")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["pod"] for record in records] == ["web-abc-0", "web-abc-1"]
    assert records[0]["containers"][0]["hookFailed"] is None
    assert "cannot watch events, so failed hooks are not shown" in result.stderr
    assert result.exit_code == 0


def outcomes_of(result):
    return {r["pod"]: r["outcome"] for r in map(json.loads, result.stdout.splitlines())}


RULE = "rules: [{settings: {enabled: true}}]"
ON, OFF = {"lameduck.io/enabled": "true"}, {"lameduck.io/enabled": "false"}


@pytest.mark.parametrize(
    ("pod", "labels", "config", "outcome"),
    [
        ({}, {}, "{}", "no-delay"),
        ({"settings": {"delay": "5s"}}, {}, "{}", "not-applied"),
        ({"settings": {"delay": "soon"}}, {}, "{}", "not-applied"),
        ({}, ON, "{}", "not-applied"),
        ({}, {}, RULE, "not-applied"),
        ({"hook": ["sleep", "3"]}, ON, "{}", "not-applied"),
        ({"hook": ["sleep", "10"]}, ON, "{}", "drained"),
        ({"settings": {"delay": "0s"}}, ON, "{}", "no-delay"),
        ({"settings": {"enabled": "false"}}, ON, "{}", "no-delay"),
        ({"settings": {"delay": "5s"}}, OFF, "{}", "no-delay"),
        ({"owner": ("Job", "j"), "restartPolicy": "Never"}, ON, "{}", "no-delay"),
        ({}, ON, RULE.replace("true", "false"), "no-delay"),
    ],
)
def test_a_pod_that_opted_in_and_lacks_its_delay(api, kubeconfig, pod, labels, config, outcome):
    api.items |= installed(config) | {"namespaces": [named("shop", labels)]}
    missed = running(live_pod(**pod), "missed")
    api.send(("ADDED", missed), *shutdown_events(missed, 10))
    result = run("watch", kubeconfig, "-o", "json", "--for", "1s")
    assert outcomes_of(result) == {"missed": outcome}
    assert result.exit_code == (outcome == "not-applied")


def test_a_rule_does_not_opt_in_a_namespace_that_the_webhook_leaves_out(api, kubeconfig, tmp_path):
    api.items |= installed()
    (config := tmp_path / "config.yaml").write_text(RULE)
    for namespace in ("shop", "kube-system"):
        pod = running(live_pod(), namespace)
        pod["metadata"]["namespace"] = namespace
        api.send(("ADDED", pod), *shutdown_events(pod, 0))
    result = run("watch", kubeconfig, "-A", "-o", "json", "--for", "1s", "--config", config)
    assert outcomes_of(result) == {"shop": "not-applied", "kube-system": "no-delay"}


def test_it_says_once_when_it_cannot_tell_who_opted_in(api, kubeconfig):
    api.refused["list", "shop"] = 403
    for name in "ab":
        api.send(("ADDED", pod := running(live_pod(), name)), *shutdown_events(pod, 0))
    result = run("watch", kubeconfig, "--for", "1s")
    assert result.stderr.count("may be mixed up, as it cannot read namespaces") == 1


@pytest.mark.parametrize(
    ("hook", "failed", "seconds", "outcome"),
    [
        (["sleep", "20"], 5, 5, "drained"),  # The worker finished, and took its hook with it.
        (["sleep", "20"], 0, 1, "stopped-early"),  # The image has no sleep.
        (["sleep", "20"], 0, 5, "stopped-early"),
        (["sleep", "10"], 0, 12, "stopped-early"),  # The app only takes long to exit.
        (["sleep", "10"], 10, 12, "drained"),
    ],
)
def test_a_hook_that_fails_takes_the_delay_with_it(api, kubeconfig, hook, failed, seconds, outcome):
    pod = running(live_pod(hook=hook), "own")
    api.send(failed_hook("uid-of-own", failed), resource="events")
    api.send(("ADDED", pod), *shutdown_events(pod, seconds))
    result = run("watch", kubeconfig, "-o", "json", "--for", "1s")
    assert outcomes_of(result) == {"own": outcome}


def test_a_pod_that_stays_to_its_limit_is_named_and_fails_nothing(api, kubeconfig):
    pod = running(admitted(live_pod(settings={"max-delay": "60s", "shell": "image"})), "busy")
    api.send(("ADDED", pod), *shutdown_events(pod, 60))
    result = run("watch", kubeconfig, "--for", "1s")
    assert "ran-out        shop/busy  delay 10s to 60s, took 60s of 90s" in result.stdout
    assert "past the limit of its max-delay" in result.stdout
    assert result.exit_code == 0


def test_for_waits_for_the_pods_that_are_stopping(api, start):
    api.items["pods"] = [*WEB[:3], deleted(WEB[3])]  # That one has been stuck for long.
    api.send(("MODIFIED", stopping := deleted(WEB[0])))
    process = start("--for", "1s", "-o", "json")
    assert "waiting for the end of 1 stopping pod" in process.stderr.readline()
    api.send(("MODIFIED", deleted(WEB[1])), ("MODIFIED", ended(stopping, 40, 137)))
    records, notices = process.communicate()
    assert (json.loads(records)["outcome"], process.returncode) == ("killed", 1)
    assert "without a record: shop/web-abc-1, shop/web-abc-3" in notices


def test_for_gives_up_on_a_pod_that_never_ends(api, kubeconfig, monkeypatch):
    monkeypatch.setattr(monitor, "STUCK_AFTER", timedelta(seconds=1))
    api.send(("MODIFIED", deleted(WEB[0], 1)))
    result = run("watch", kubeconfig, "--for", "1s")
    assert result.exit_code == 2
    assert "ended while pods were stopping" in result.stderr


def test_no_hook_failure_is_lost_when_thousands_of_pods_stop_at_once(api, start):
    pods = [running(WEB[0], f"many-{number}") for number in range(5_000)]
    process = start("-o", "json")
    api.send(*(("ADDED", pod) for pod in pods), *shutdown_events(WEB[0], 10))
    process.stdout.readline()
    api.send(*(failed_hook(pod["metadata"]["uid"], 10) for pod in pods), END, resource="events")
    wait_until(lambda: len(api.calls["watch", "events"]) > 1, "the events to be read")
    api.send(*(("DELETED", ended(deleted(pod), 10)) for pod in pods))
    records = [json.loads(process.stdout.readline()) for _ in pods]
    assert {record["containers"][0]["hookFailed"] for record in records} == {True}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_though_its_reader_has_stalled(api, start, number):
    reader, writer = os.pipe()
    process = start("-o", "json", stdout=writer)
    for pod in (running(WEB[0], f"many-{number}") for number in range(500)):
        api.send(("ADDED", pod), ("DELETED", deleted(pod, 0)))
    wait_until(lambda: not select.select([], [writer], [], 0)[1], "the pipe to fill")
    process.send_signal(number)
    assert process.wait(timeout=30) == 2
    assert "gave up on the rest of the output" in process.stderr.read()
    os.close(reader)
    os.close(writer)


def test_a_pod_that_cannot_be_read_does_not_end_the_watch(api, kubeconfig):
    odd = running(name="odd")
    odd["spec"]["containers"][0]["lifecycle"] = {"preStop": {"grpc": {"port": 1}}}
    api.send(("ADDED", odd), *shutdown_events(WEB[0], 11))
    result = run("watch", kubeconfig, "--for", "1s")
    assert "skipped a pod that cannot be read: shop/odd" in result.stderr
    assert "1 pod stopped: 1 drained." in result.stdout


def test_a_watch_that_ends_out_of_touch_has_not_passed(api, start):
    process = start()
    api.refused["watch", "pods"] = 401
    api.send(CUT)
    assert "interrupted" in process.stderr.readline()
    process.terminate()
    summary, notices = process.communicate()
    assert (summary, process.returncode) == ("No running pod was stopped.\n", 2)
    assert "may have missed pods" in notices


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--for", "soon"], "--for takes a duration such as"),
        (["-A", "-n", "shop"], "give -n or -A, not both"),
        ([], "cannot watch pods"),
    ],
)
def test_a_wrong_call_or_a_missing_right_is_one_line(api, kubeconfig, options, said):
    api.refused["watch", "pods"] = 403
    result = run("watch", kubeconfig, *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert said in result.stderr


def test_a_port_that_is_taken(kubeconfig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("watch", kubeconfig, "--metrics-port", port, KUBERNETES_SERVICE_HOST=None)
    assert result.exit_code == 2
    assert f"cannot serve metrics on port {port}" in result.stderr


def test_the_observer(api, start):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = start("-A", "-o", "json", f"--metrics-port={port}")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=10) as answer:
            return answer.read().decode()

    series = 'lameduck_shutdowns_total{namespace="shop",outcome="cut-short",workload="web"}'
    assert get("/healthz") == "ok\n"
    assert f"{series} 0.0" in get("/metrics")
    api.send(("DELETED", deleted(WEB[0], 0)))
    wait_until(lambda: f"{series} 1.0" in get("/metrics"), "the count")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get("/")
    process.terminate()
    records, notices = process.communicate()
    assert (json.loads(records)["outcome"], notices, process.returncode) == ("cut-short", "", 0)


@pytest.mark.parametrize("code", [500, 410])
def test_the_observer_is_healthy_only_while_its_watch_works(api, tmp_path, monkeypatch, code):
    monkeypatch.setattr(observer, "UNHEALTHY_AFTER", 0.2)
    monkeypatch.setattr(watching, "FIRST_PAUSE", 0.001)
    with Cluster.connect(api.write_kubeconfig(tmp_path / "config")) as cluster:
        pods = monitor.Monitor(cluster, None, None)
        with observer.MetricsEndpoint(0, pods) as endpoint:

            def state():
                port = endpoint.socket.getsockname()[1]
                with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
                    connection.request("GET", "/healthz")
                    health = connection.getresponse().status
                return health, b"lameduck_watch_connected 1.0" in endpoint.metrics.render()

            assert state() == (503, False)
            with pods:
                assert state() == (200, True)
                api.send(*[("ERROR", {"code": code}), END] * 4)
                wait_until(lambda: len(api.calls["watch", "pods"]) == 5, "an open watch")
                wait_until(lambda: state() == (503, False), "ill health")
                api.send(("BOOKMARK", {}))
                wait_until(lambda: state() == (200, True), "health")


def test_a_terminal_shows_each_stopping_pods_phase(api, start):
    screen, device = pty.openpty()
    process = start(stdout=device)
    os.close(device)
    shown = b""

    def read_until(text):
        nonlocal shown
        deadline = time.monotonic() + 30
        while text not in shown:
            assert time.monotonic() < deadline, shown
            shown += os.read(screen, 4096)

    now = int((datetime.now(UTC) - DELETED_AT).total_seconds())
    api.send(("MODIFIED", deleted(WEB[0], at=now)), ("MODIFIED", deleted(WEB[1], at=now - 100)))
    read_until(b"in its delay")
    read_until(b"past its deadline")
    read_until(b"2 pods running, 2 stopping")
    api.send(failed_hook("uid-of-web-abc-0", now), resource="events")
    read_until(b"exiting, killed in")
    process.send_signal(signal.SIGINT)
    read_until(b"\x1b[3A\x1b[J\x1b[?7l\x1b[?7hNo running pod was stopped.")
    os.close(screen)
    assert process.wait() == 2
