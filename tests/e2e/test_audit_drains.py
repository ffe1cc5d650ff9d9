"""What `audit` says of a node's drain, held against `kubectl drain` on three real nodes."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.e2e.harness import manifests, places
from tests.e2e.harness.cli import lameduck
from tests.e2e.harness.load import load
from tests.e2e.harness.waiting import wait_until

DRAINED, OTHER = "node2", "node3"
# It takes longer to start than the delay lasts.
SERVER = "trap exit TERM; sleep 12; echo ok >/tmp/index.html; httpd -f -p 8080 -h /tmp & wait"
DELAYED = {"delay": "6s"}
KEEPS_ONE = {"maxUnavailable": 1}
OUTAGE, BLOCKED = "eviction-outage", "eviction-blocked"

# By name: replicas, settings, budgets, and the warnings that it must get.
LOSE = {
    "lone-bare": (1, None, [], {OUTAGE, "no-delay"}),
    "lone": (1, DELAYED, [], {OUTAGE}),
    "together-bare": (2, None, [], {OUTAGE, "no-delay"}),
    "together": (2, DELAYED, [], {OUTAGE}),
}
# These lose only the few requests that come before kube-proxy's next update.
MAY_LOSE = {
    "budget-bare": (2, None, [KEEPS_ONE], {"no-delay"}),
    "apart-bare": (2, None, [], {"no-delay"}),
}
HANG = {
    "keeps-its-only": (1, DELAYED, [{"minAvailable": 1}], {BLOCKED}),
    "rounds-up": (2, DELAYED, [{"minAvailable": "51%"}], {BLOCKED}),
    "no-limit": (1, DELAYED, [{}], {BLOCKED}),
    "two-budgets": (1, DELAYED, [KEEPS_ONE, KEEPS_ONE], {BLOCKED}),
}
SAFE = {
    "budget": (2, DELAYED, [{"maxUnavailable": "1%"}], set()),
    "apart": (2, DELAYED, [], set()),
}
# These are drained by the steps that `audit --node` prints.
ADVISED = {
    f"{name}-advised": (LOSE | HANG)[name] for name in ("lone", "together", "keeps-its-only")
}
GROUPS = {"lose": LOSE | MAY_LOSE, "hang": HANG, "safe": SAFE, "advised": ADVISED}


def budget(name, selector, limit):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": {"selector": selector, **limit},
    }


def warnings_in(report):
    return {
        each["name"]: {f["id"] for f in each["findings"] if f["severity"] != "info"}
        for each in report["workloads"]
    }


def objects(name, group, replicas, settings, budgets):
    probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5}
    app = manifests.container(command=["sh", "-c", SERVER], readinessProbe=probe)
    selector, hostname = {"matchLabels": {"app": name}}, "kubernetes.io/hostname"
    term = {"matchExpressions": [{"key": hostname, "operator": "In", "values": [DRAINED, OTHER]}]}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity = {"nodeAffinity": {required: {"nodeSelectorTerms": [term]}}}
    if name.startswith("apart"):
        apart = {"labelSelector": selector, "topologyKey": hostname}
        affinity["podAntiAffinity"] = {required: [apart]}
    labels = {"drain": group}
    pod = manifests.busybox_pod(name, app, settings=settings, labels=labels, affinity=affinity)
    if group == "advised":  # kubectl drain refuses such a pod, unless it has a flag
        pod["spec"]["volumes"] = [{"name": "scratch", "emptyDir": {}}]
    yield manifests.workload("Deployment", pod, replicas=replicas)
    yield manifests.service(name)
    for number, limit in enumerate(budgets):
        yield budget(f"{name}-{number}", selector, limit)


def deploy(kubectl):
    """All on the node to be drained, but for one pod of each that keeps its pods apart."""
    every = [
        each
        for group, cases in GROUPS.items()
        for name, (*shape, _) in cases.items()
        for each in objects(name, group, *shape)
    ]
    pods = sum(case[0] for cases in GROUPS.values() for case in cases.values())
    kubectl("cordon", OTHER)
    wait_until(lambda: kubectl.get("node", OTHER)["spec"].get("taints"), "the cordon")
    kubectl.apply(*json.loads(lameduck("inject", "-", stdin=json.dumps(every)).stdout))
    placed = ("pods", f"--field-selector=spec.nodeName={DRAINED}")
    wait_until(lambda: len(kubectl.items(*placed)) == pods - 2, "the pods to be placed")
    kubectl("uncordon", OTHER)
    kubectl("wait", "--for=condition=Ready", "pods", "--all", "--timeout=170s")


@pytest.mark.slow
def test_audit_fails_the_drains_that_lose_requests_or_hang_and_its_steps_lose_none(
    kubectl, three_nodes
):
    def audit(*arguments):
        result = lameduck("audit", "--strict", "-o", "json", "-n", kubectl.namespace, *arguments)
        return result.returncode, json.loads(result.stdout)

    def drain(group, timeout):
        arguments = (f"--pod-selector=drain={group}", f"--timeout={timeout}s")
        return kubectl("drain", DRAINED, *arguments, check=False)

    def follow(commands):
        for command in commands:
            words = shlex.split(command)[1:]
            kubectl(*words, *["--pod-selector=drain=advised"] if words[0] == "drain" else [])

    deploy(kubectl)
    status, report = audit()
    warnings = warnings_in(report)
    assert warnings == {name: case[3] for cases in GROUPS.values() for name, case in cases.items()}
    stored = kubectl("get", "deployments,services,poddisruptionbudgets", "-o", "json").stdout
    explained = warnings_in(json.loads(lameduck("explain", "-o", "json", "-", stdin=stored).stdout))
    # Only running pods show that they share a node.
    assert explained == {n: w - {OUTAGE} if "together" in n else w for n, w in warnings.items()}
    assert (status, audit("-l", "drain=safe")[0]) == (1, 0)
    status, report = audit("--node", DRAINED, "-l", "drain in (safe,advised)")
    assert (status, {each["name"] for each in report["workloads"]}) == (1, set(ADVISED))

    addresses = {s["metadata"]["name"]: s["spec"]["clusterIP"] for s in kubectl.items("services")}
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        tallies = {
            name: stack.enter_context(load(addresses[name], 8080, clients=2, place=OTHER))
            for name in (*LOSE, *SAFE, *ADVISED)
        }
        wait_until(lambda: all(each.successes for each in tallies.values()), "first answers")
        for each in tallies.values():
            each.failures.clear()  # from before this node's proxy knew of the pods
        followed = pool.submit(follow, report["drain"]["commands"])
        lose, safe, hang = pool.map(drain, ("lose", "safe", "hang"), (170, 170, 20))
        followed.result()

    print({name: str(tally) for name, tally in tallies.items()})
    assert (lose.returncode, safe.returncode, hang.returncode) == (0, 0, 1), lose.stderr
    assert {name for name, tally in tallies.items() if tally.failures} == set(LOSE)
    left = kubectl.items("pods", f"--field-selector=spec.nodeName={DRAINED}")
    assert sorted(pod["metadata"]["labels"]["app"] for pod in left) == sorted(
        name for name, (replicas, *_) in HANG.items() for _ in range(replicas)
    )
    assert not any("deletionTimestamp" in pod["metadata"] for pod in left)


def test_it_calls_blocked_what_the_disruption_controller_allows_nothing(kubectl):
    cases = {
        "one-percent": (["Deployment"], {"maxUnavailable": "1%"}),
        "rounds-up": (["Deployment"], {"minAvailable": "1%"}),
        "bare": (["Pod"], KEEPS_ONE),
        "beside-bare": (["Deployment", "Pod"], KEEPS_ONE),
        "beside-daemon": (["Deployment", "DaemonSet"], KEEPS_ONE),
        "whole-number": (["Deployment", "DaemonSet"], {"minAvailable": 1}),
    }
    for name, (kinds, _) in cases.items():
        for kind in kinds:
            pod = manifests.busybox_pod(f"{name}-{kind.lower()}", labels={"case": name})
            pod["spec"]["nodeSelector"] = {"kubernetes.io/hostname": places.NODE_NAME}
            kubectl.apply(pod if kind == "Pod" else manifests.workload(kind, pod))
    pods = sum(len(kinds) for kinds, _ in cases.values())
    wait_until(lambda: len(kubectl.items("pods")) == pods, "the pods")
    kubectl("wait", "--for=condition=Ready", "pods", "--all", "--timeout=90s")
    kubectl.apply(*(budget(n, {"matchLabels": {"case": n}}, c[1]) for n, c in cases.items()))
    wait_until(lambda: all(b["status"].get("conditions") for b in kubectl.items("pdb")), "a count")

    budgets = kubectl.items("pdb")
    none_allowed = {b["metadata"]["name"] for b in budgets if not b["status"]["disruptionsAllowed"]}
    report = json.loads(lameduck("audit", "-o", "json", "-n", kubectl.namespace).stdout)
    blocked = {n.rpartition("-")[0] for n, found in warnings_in(report).items() if BLOCKED in found}
    assert blocked == none_allowed == {"rounds-up", "bare", "beside-daemon"}
