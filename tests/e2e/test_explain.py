"""What `explain` and `inject` say, held against the real kubelet, API server and kubectl."""

import json
import time

from tests.e2e.harness import cli, manifests
from tests.e2e.harness.waiting import wait_until
from tests.fixtures.scalars import AS_KUBECTL_READS

TOLERANCE = 2
# A container's last beat is the only trace that its kill leaves.
BEAT = 0.2


def lameduck(*arguments, stdin):
    text = stdin if isinstance(stdin, str) else json.dumps(stdin)
    result = cli.lameduck(*arguments, "-", stdin=text)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout


def explain(stdin):
    return json.loads(lameduck("explain", "-o", "json", stdin=stdin))["workloads"]


def stubborn(recorder, name="app", hook_seconds=None, **fields):
    """A container that notes its signal and runs on until it is killed."""
    script = (
        f"trap '{recorder.stamp(f'{name}.signal')}' TERM; "
        f'while :; do : >"/events/$HOSTNAME,{name}.kill,beat"; sleep {BEAT} & wait; done'
    )
    hook = hook_seconds and ["sh", "-c", f"{recorder.stamp(f'{name}.hook')}; sleep {hook_seconds}"]
    return manifests.container(name, hook, command=["sh", "-c", script], **fields)


def pods_to_stop(recorder):
    def stubborn_pod(name, hook_seconds, grace, settings, **spec):
        app = stubborn(recorder, hook_seconds=hook_seconds)
        spec["terminationGracePeriodSeconds"] = grace
        return recorder.attach(manifests.busybox_pod(name, app, settings=settings, **spec))

    sidecar = stubborn(recorder, "proxy", hook_seconds=1, restartPolicy="Always")
    with_sidecar = stubborn_pod(
        "sidecar", None, 5, {"delay": "4s", "reserve": "4s"}, initContainers=[sidecar]
    )
    # It takes just its reserve to exit, as the prediction of the sidecar's turn assumes.
    leave = f"trap '{recorder.stamp('app.signal')}; sleep 4; exit' TERM; sleep 3600 & wait"
    with_sidecar["spec"]["containers"][0]["command"] = ["sh", "-c", leave]
    return [
        stubborn_pod("delay-first", 4, 9, {"delay": "5s"}),
        stubborn_pod("hook-first", 3, 8, {"delay": "8s", "order": "hook-first"}),
        stubborn_pod("native-sleep", None, 6, {"delay": "6s"}),
        stubborn_pod("overrun", 30, 9, {"delay": "4s", "grace-policy": "warn"}),
        stubborn_pod("not-opted-in", 30, 6, None),
        with_sidecar,
        stubborn_pod("forced", 4, 9, {"delay": "5s"}),
    ]


def test_predicted_times_are_the_kubelets(kubectl, webhook, recorder):
    pods = pods_to_stop(recorder)
    predicted = {
        (workload["name"], f"{stop['container']}.{event}"): stop[key]
        for workload in explain(pods)
        for stop in workload["stops"]
        if stop["cause"] == ("force-delete" if workload["name"] == "forced" else "delete")
        for event, key in (("hook", "hookStart"), ("signal", "signal"), ("kill", "kill"))
        if stop[key] is not None
    }
    del predicted["sidecar", "app.kill"]  # it exits by itself
    kubectl.apply(*pods)
    kubectl.wait_ready()

    # The same pods as the API server now holds them: defaulted, and with their delays.
    live = {w["name"]: w["stops"] for w in explain(kubectl("get", "pods", "-o", "yaml").stdout)}
    assert live == {workload["name"]: workload["stops"] for workload in explain(pods)}

    deleted = {}
    for name in (pod["metadata"]["name"] for pod in pods):
        options = {"gracePeriodSeconds": 0} if name == "forced" else {}
        path = f"/api/v1/namespaces/{kubectl.namespace}/pods/{name}"
        kubectl("delete", "--raw", path, "-f", "-", stdin=options)
        deleted[name] = time.time()
    kubectl.wait_gone("pods")
    wait_until(lambda: time.time() - recorder.events()[-1].time > 5 * BEAT, "the last beat")

    seen = {(event.pod, event.name): event.time - deleted[event.pod] for event in recorder.events()}
    table = [f"{key}: predicted {predicted.get(key)}, seen {at:.1f}" for key, at in seen.items()]
    print(*sorted(table), sep="\n")
    assert seen.keys() == predicted.keys()
    assert [key for key in seen if abs(seen[key] - predicted[key]) > TOLERANCE] == []


def test_the_webhook_adds_nothing_to_an_injected_pod(kubectl, serve, tmp_path):
    config = {"toolboxImage": "example.test/busybox:musl"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    serve(config)
    hooks = [None, ["sh", "-c", "drain"], ["/stop"], {"httpGet": {"port": 8080}}]
    for hook in hooks:
        # The API server fills in the requests, the hook's path and scheme, and the grace period.
        app = manifests.container(hook=hook, resources={"limits": {"memory": "64Mi"}})
        pod = manifests.busybox_pod("web", app, settings={"delay": "5s"})
        injected = json.loads(lameduck("inject", "--config", tmp_path / "config.json", stdin=pod))
        by_webhook, by_inject = (kubectl.create(each, dry_run=True) for each in (pod, injected))
        assert injected["spec"]["terminationGracePeriodSeconds"] == 35
        assert ours(by_inject) == ours(by_webhook)
        assert by_inject["metadata"]["annotations"] == injected["metadata"]["annotations"]


def ours(pod):
    spec = pod["spec"]
    containers = spec.get("initContainers", []) + spec["containers"]
    fields = [[c.get(key) for key in ("name", "lifecycle", "env", "resources")] for c in containers]
    status = json.loads(pod["metadata"]["annotations"]["lameduck.io/status"])
    # Only `inject` sees the pod before the API server fills in its defaults.
    status["grace"].pop("unset", None)
    status["containers"]["app"].pop("replaced", None)
    return status, spec["terminationGracePeriodSeconds"], fields


def test_kubectl_reads_scalars_as_the_unit_tests_expect(cluster):
    head = "apiVersion: v1\nkind: Sample\nmetadata: {name: sample}\nvalue:"
    stream = "\n---\n".join(f"{head} {text}" for text in AS_KUBECTL_READS)
    output = cluster(
        "label", "--local", "-f", "-", "a=b", "-o", "jsonpath={@}{'\\n'}", stdin=stream
    )
    values = [json.loads(line)["value"] for line in output.stdout.splitlines()]
    assert json.dumps(values) == json.dumps(list(AS_KUBECTL_READS.values()))
