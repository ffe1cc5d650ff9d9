"""`lameduck watch`, on shutdowns that the real kubelet carries out."""

import json
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.e2e.harness.cli import lameduck, unwrapped
from tests.e2e.harness.load import load
from tests.e2e.harness.manifests import busybox_pod, container
from tests.e2e.harness.relay import relayed
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import LAMEDUCK

DELAY, GRACE = 8, 20


class Watching:
    def __init__(self, process, output, log):
        self.process, self.output, self.log = process, output, log

    def wait_for_notice(self, text):
        wait_until(lambda: text in self.log.read_text(), f"watch to say {text!r}")

    def records(self):
        lines = self.output.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def wait_for_records(self, *pods):
        wait_until(lambda: set(pods) <= {r["pod"] for r in self.records()}, f"records of {pods}")

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(timeout=30)


@contextmanager
def watching(kubectl, folder, *options):
    folder.mkdir()
    output, log = folder / "output", folder / "log"
    command = [LAMEDUCK, "watch", "-n", kubectl.namespace, *options]
    with (
        output.open("w") as stdout,
        log.open("w") as stderr,
        subprocess.Popen(command, stdout=stdout, stderr=stderr) as process,
    ):
        try:
            watch = Watching(process, output, log)
            watch.wait_for_notice("watching")
            yield watch
        finally:
            process.kill()
            print(output.read_text(), log.read_text())


def delayed(name, hook=None, order="delay-first", **fields):
    """The webhook extends the grace period by the delay, to GRACE."""
    settings = {"delay": f"{DELAY}s", "shell": "image", "order": order}
    app = container(hook=hook, **fields)
    return busybox_pod(name, app, settings=settings, terminationGracePeriodSeconds=GRACE - DELAY)


def on_signal(action):
    return ["sh", "-c", f"trap '{action}' TERM; while :; do sleep 3600 & wait; done"]


def listener(name, **settings):
    listens = "trap exit TERM; echo ok >/tmp/index.html; httpd -p 8080 -h /tmp; sleep 3600 & wait"
    app = container(command=["sh", "-c", listens], ports=[{"containerPort": 8080}])
    return busybox_pod(name, app, settings={"delay": "2s", "shell": "image"} | settings)


def evict(kubectl, name):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{kubectl.namespace}/pods/{name}/eviction"
    kubectl("create", "--raw", path, "-f", "-", stdin=eviction)


def test_every_outcome_is_named(kubectl, webhook, tmp_path):
    loses_its_shell = ["sh", "-c", "rm /bin/sh; trap exit TERM; sleep 3600 & wait"]
    crashes = ["sh", "-c", "until [ -e /tmp/crash ]; do sleep 0.5; done; exit 7"]
    stays = {"delay": "5s", "max-delay": f"{GRACE}s"}
    small_disk = {"ephemeral-storage": "1Mi"}
    deleted = {
        "clean": (delayed("clean"), "drained"),
        "exits-143": (delayed("exits-143", command=on_signal("exit 143")), "drained"),
        "hook-fails": (delayed("hook-fails", ["false"]), "drained"),
        "bare": (busybox_pod("bare"), "no-delay"),
        "deaf": (delayed("deaf", command=on_signal("")), "killed"),
        "hook-hangs": (delayed("hook-hangs", ["tail", "-f", "/dev/null"]), "overran"),
        "no-shell": (delayed("no-shell", ["true"], command=loses_its_shell), "stopped-early"),
        "crashes": (
            delayed("crashes", ["touch", "/tmp/crash"], "hook-first", command=crashes),
            "stopped-early",
        ),
        "forced-later": (delayed("forced-later"), "unknown"),
        "missed": (busybox_pod("missed"), "not-applied"),
        "called": (listener("called", **stays), "ran-out"),
        "not-called": (listener("not-called", **stays), "drained"),
    }
    others = {
        "evicted": (delayed("evicted"), "drained"),
        "hurried": (delayed("hurried"), "cut-short"),
        "forced": (delayed("forced"), "cut-short"),
        "too-big": (delayed("too-big", resources={"limits": small_disk}), "unknown"),
        "out-of-time": (busybox_pod("out-of-time"), "unknown"),
    }
    never_ran = busybox_pod("never-ran", nodeSelector={"e2e.test/node": "none"})
    finishes = busybox_pod("finishes", container(command=["true"]), restartPolicy="Never")
    kubectl.apply(*(pod for pod, _ in (deleted | others).values()), never_ran, finishes)
    kubectl.wait_ready(*deleted, *others)
    kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/finishes")
    kubectl("annotate", "pod", "missed", "lameduck.io/delay=5s")

    with (
        load(kubectl.get("pod", "called")["status"]["podIP"], 8080, clients=1, timeout=1),
        watching(kubectl, tmp_path / "json", "-o", "json") as watch,
        watching(kubectl, tmp_path / "text") as text,
    ):
        fill_the_log = "head -c 2000000 /dev/zero | tr '\\0' x >/proc/1/fd/1"
        kubectl("exec", "too-big", "--", "sh", "-c", fill_the_log)
        kubectl("delete", "pod", *deleted, "never-ran", "finishes", "--wait=false")
        kubectl("delete", "pod", "forced", "forced-later", "--force", "--wait=false")
        kubectl("delete", "pod", "hurried", "--grace-period=3", "--wait=false")
        evict(kubectl, "evicted")
        kubectl("patch", "pod", "out-of-time", "-p", '{"spec": {"activeDeadlineSeconds": 1}}')
        watch.wait_for_records("not-called")
        serving = lameduck("why", "-n", kubectl.namespace, "called")
        watch.wait_for_records(*deleted, *others)
        kubectl.wait_gone("pod", *deleted)
        assert (watch.interrupt(), text.interrupt()) == (1, 1)

    expected = sorted((name, outcome) for name, (_, outcome) in (deleted | others).items())
    assert sorted((record["pod"], record["outcome"]) for record in watch.records()) == expected
    records = {record["pod"]: record for record in watch.records()}
    apps = {name: record["containers"][0] for name, record in records.items()}
    causes = {name: r["cause"] for name, r in records.items() if r["cause"] != "delete"}
    assert causes == {
        "evicted": "eviction",
        "too-big": "kubelet-eviction",
        "out-of-time": "active-deadline",
    }
    assert [records[name]["granted"] for name in ("clean", "hurried", "forced")] == [GRACE, 3, 0]
    assert (records["too-big"]["deletedAt"], apps["too-big"]["seconds"]) == (None, None)
    assert DELAY == apps["clean"]["delay"] <= apps["clean"]["seconds"] < GRACE
    codes = [apps[name]["exitCode"] for name in ("exits-143", "deaf", "crashes", "forced")]
    assert codes == [143, 137, 7, None]
    failed = [apps[name]["hookFailed"] for name in ("clean", "hook-fails", "no-shell")]
    assert failed == [False, True, True]
    assert text.output.read_text().endswith(
        "17 pods stopped: 5 drained, 1 ran-out, 1 no-delay, 1 overran, 1 killed, 2 stopped-early, "
        "3 unknown, 1 not-applied, 2 cut-short.\n"
    )
    assert apps["not-called"]["seconds"] < apps["called"]["maxDelay"] == GRACE
    assert "serves on while new connections arrive, for" in unwrapped(serving.stdout)

    gone = lameduck("why", "-n", kubectl.namespace, "no-shell")
    assert "the hook of container app failed" in unwrapped(gone.stderr)


@pytest.mark.slow
def test_for_passes_only_what_it_has_seen_to_the_end(new_namespace, serve, tmp_path):
    kubectl = new_namespace()
    works = ["sh", "-c", "trap exit TERM; until [ -e /tmp/done ]; do sleep 0.2; done"]
    left_out = {"enabled": "false"}

    def worker(name, hook):
        app = container(hook=hook, command=works)
        return busybox_pod(name, app, settings=left_out, terminationGracePeriodSeconds=30)

    kubectl.apply(busybox_pod("annotated", settings={"delay": "5s"}), busybox_pod("labelled"))
    kubectl("label", "namespace", kubectl.namespace, "lameduck.io/enabled=true")
    serve()
    slow_to_exit = container(hook=["/no/sleep", "5"], command=on_signal("sleep 7; exit"))
    crashing = container(command=["false"], ports=[{"containerPort": 8080}])
    kubectl.apply(
        busybox_pod("opted-out", settings=left_out),
        worker("worker", ["sleep", "25"]),
        worker("native-worker", {"sleep": {"seconds": 25}}),
        busybox_pod("no-sleep", slow_to_exit, settings=left_out),
        busybox_pod("crashing", crashing, container("logs"), settings={"delay": "2s"}),
        delayed("deaf", command=on_signal("")),
        listener("held", **{"wait-for-connections": "8s"}),
        listener("not-held", **{"wait-for-connections": "20s"}),
    )
    expected = {
        "annotated": "not-applied",
        "labelled": "not-applied",
        "opted-out": "no-delay",
        "worker": "drained",
        "native-worker": "drained",
        "no-sleep": "stopped-early",
        "crashing": "no-delay",
        "deaf": "killed",
        "held": "ran-out",
        "not-held": "drained",
    }
    kubectl.wait_ready(*expected.keys() - {"crashing"})

    def backs_off():
        app = kubectl.get("pod", "crashing")["status"]["containerStatuses"][0]
        return app["restartCount"] >= 2 and "running" not in app["state"]

    wait_until(backs_off, "the crashing container to back off")

    with (
        socket.create_connection((kubectl.get("pod", "held")["status"]["podIP"], 8080)),
        watching(kubectl, tmp_path / "json", "-o", "json", "--for", "10s") as watch,
    ):
        kubectl("delete", "pod", *expected, "--wait=false")
        for name in ("worker", "native-worker"):
            kubectl("exec", name, "--", "sh", "-c", "(sleep 3; touch /tmp/done) >/dev/null 2>&1 &")
        assert watch.process.wait(timeout=90) == 1
    assert {record["pod"]: record["outcome"] for record in watch.records()} == expected
    assert "waiting for the end of" in watch.log.read_text()


def test_a_cut_connection_loses_no_record_and_doubles_none(kubectl, tmp_path):
    names = ("before", "across", "during", "after")
    kubectl.apply(*(busybox_pod(name, container(hook={"sleep": {"seconds": 3}})) for name in names))
    kubectl.wait_ready()
    kubeconfig = tmp_path / "kubeconfig"
    with (
        relayed(kubectl, kubeconfig) as relay,
        watching(kubectl, tmp_path / "json", "-o", "json", f"--kubeconfig={kubeconfig}") as watch,
    ):
        kubectl("delete", "pod", "before", "--wait=false")
        watch.wait_for_records("before")
        kubectl("delete", "pod", "across", "--wait=false")
        relay.cut()
        watch.wait_for_notice("interrupted")
        kubectl("delete", "pod", "during", "across")
        assert "during" not in [record["pod"] for record in watch.records()]
        kubectl("delete", "pod", "after", "--wait=false")
        relay.open = True
        watch.wait_for_records(*names)
        kubectl.wait_gone("pods")
        assert watch.interrupt() == 0
    outcomes = sorted((record["pod"], record["outcome"]) for record in watch.records())
    assert outcomes == [(name, "drained") for name in sorted(names)]
