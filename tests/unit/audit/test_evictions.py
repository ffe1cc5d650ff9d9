"""Node drains: budgets, lone replicas, and `audit --node`."""

import json
import re
from contextlib import nullcontext

import pytest
import yaml

from tests.support.cluster import audit, live_pod, named, with_webhook
from tests.support.commands import explained, run
from tests.support.pods import pod
from tests.support.worlds import (
    LABELS,
    ON,
    READY,
    agreed,
    autoscaler,
    budget,
    ingress,
    namespace,
    running,
    server,
    service,
    thing,
    workload,
)
from webhook.cluster.client import Cluster

OUTAGE, BLOCKED = "eviction-outage", "eviction-blocked"
WORKER = workload(pod(server(), settings=ON, labels={"app": "worker"}), "worker", replicas=1)


@pytest.mark.parametrize(
    ("replicas", "limit", "found"),
    [
        (3, {"maxUnavailable": 1}, []),
        (3, {"maxUnavailable": "1%"}, []),  # rounds up to one pod
        (3, {"maxUnavailable": 0}, [BLOCKED]),
        (3, {"maxUnavailable": "0%"}, [BLOCKED]),
        (3, {"minAvailable": 2}, []),
        (3, {"minAvailable": 3}, [BLOCKED]),
        (4, {"minAvailable": "75%"}, []),
        (4, {"minAvailable": "80%"}, [BLOCKED]),  # rounds up to all four
        (3, {}, [BLOCKED]),
        (1, {"minAvailable": 1}, [BLOCKED]),
        (1, {"maxUnavailable": 1}, [OUTAGE]),
        (1, {"minAvailable": 0}, [OUTAGE]),
        (0, {"minAvailable": 1}, []),
    ],
)
def test_a_budgets_arithmetic(replicas, limit, found):
    assert list(agreed(workload(replicas=replicas), service(), budget(**limit))) == found


@pytest.mark.parametrize(
    ("selector", "selects"),
    [
        (None, False),
        ({}, True),
        ({"matchLabels": {"app": "web", "tier": "edge"}}, False),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["api", "web"]}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}, False),
        ({"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}, True),
    ],
)
def test_a_budgets_selector(selector, selects):
    found = agreed(workload(), service(), budget(maxUnavailable=0, selector=selector))
    assert list(found) == [BLOCKED if selects else "no-budget"]


def test_two_budgets_block_whatever_they_allow():
    found = agreed(
        workload(), budget(maxUnavailable=1), budget("all", maxUnavailable=3, selector={})
    )
    assert "the PodDisruptionBudgets all, web" in found[BLOCKED]["message"]


def test_a_budget_counts_the_pods_of_every_workload_that_it_selects():
    assert not agreed(workload(), WORKER, budget(minAvailable=3, selector={}))
    assert BLOCKED in agreed(workload(), WORKER, budget(minAvailable=4, selector={}))


def test_a_budget_counts_the_pods_that_the_audit_left_out():
    shared = budget(minAvailable=3, selector={}) | {"status": {"currentHealthy": 4}}
    assert live(workload(), shared) == {}


@pytest.mark.parametrize(
    ("limit", "blocked"),
    [({"maxUnavailable": 1}, True), ({"minAvailable": "50%"}, True), ({"minAvailable": 2}, False)],
)
def test_a_budget_that_counts_replicas_cannot_count_a_daemon_sets(limit, blocked):
    agent = WORKER | {"kind": "DaemonSet"}
    found = agreed(workload(), agent, budget(selector={}, **limit))
    assert list(found) == ([BLOCKED] if blocked else [])
    assert all("the DaemonSet worker" in each["message"] for each in found.values())


def test_a_drain_leaves_a_daemon_sets_pods():
    assert not agreed(workload(kind="DaemonSet", replicas=1), service(), budget(maxUnavailable=0))


KEDA = thing("ScaledObject", "keda.sh/v1alpha1", spec={"scaleTargetRef": {"name": "web"}})


@pytest.mark.parametrize(
    ("replicas", "beside", "found"),
    [
        (1, [autoscaler(2), budget(minAvailable=1)], []),
        (3, [autoscaler(2), budget(minAvailable=2)], [BLOCKED]),
        (3, [autoscaler(1)], [OUTAGE]),
        (3, [KEDA], [OUTAGE]),
        (1, [autoscaler(2, "StatefulSet")], [OUTAGE]),
    ],
)
def test_an_autoscalers_minimum_counts(replicas, beside, found):
    assert list(agreed(workload(replicas=replicas), service(), *beside)) == found


def test_a_lone_replica_is_missed_only_if_nothing_else_serves():
    assert not agreed(workload(replicas=1))
    assert not agreed(workload(replicas=1), workload(name="canary", replicas=1), service())
    assert OUTAGE in agreed(workload(replicas=1), workload(name="canary", replicas=0), service())


def lone(settings=ON, app=None, **spec):
    return workload(pod(app or server(), settings=settings, labels=LABELS, **spec), replicas=1)


TO_WEB = {"routes": [{"services": [{"name": "web", "port": 80}]}]}
ISTIOS = {"http": [{"route": [{"destination": {"host": "web.shop.svc.cluster.local"}}]}]}


@pytest.mark.parametrize(
    "beside",
    [
        [service(clusterIP="None")],
        [service(type="NodePort", externalTrafficPolicy="Local")],
        [service(), ingress("traefik")],
        [service(), namespace({"istio-injection": "enabled"})],
        [service(), thing("HTTPProxy", "projectcontour.io/v1", spec=TO_WEB)],
        [service(), thing("IngressRoute", "traefik.io/v1alpha1", spec=TO_WEB)],
        [service(), thing("Route", "route.openshift.io/v1", spec={"to": {"name": "web"}})],
        [service(), thing("VirtualService", "networking.istio.io/v1", spec=ISTIOS)],
    ],
)
def test_max_delay_bridges_a_drain_only_where_kube_proxy_sends(beside):
    stays = lone({"max-delay": "2m", "shell": "image"})
    assert not agreed(stays, service())
    assert OUTAGE in agreed(stays, *beside)
    assert "max-delay" not in agreed(lone(), *beside)[OUTAGE]["message"]


@pytest.mark.parametrize(
    ("fields", "keys"),
    [
        ({"app": server(image="nginx:1.27")}, ["max-delay"]),
        ({}, ["max-delay", "shell"]),
        ({"app": server(image="gcr.io/distroless/static")}, []),
        ({"hostNetwork": True}, []),
    ],
)
def test_the_annotations_that_it_advises_cure_a_lone_replica(fields, keys):
    message = agreed(lone(**fields), service())[OUTAGE]["message"]
    advised = dict(re.findall(r"lameduck.io/([\w-]+): (\w+)", message))
    assert list(advised) == keys
    assert list(agreed(lone(ON | advised, **fields), service())) == ([] if keys else [OUTAGE])


@pytest.mark.parametrize(("mode", "moves"), [("ReadWriteOnce", False), ("ReadWriteMany", True)])
def test_a_pod_whose_volume_is_for_one_node_cannot_be_moved(mode, moves):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "web"}}]
    objects = [
        lone(volumes=volumes),
        service(),
        thing("PersistentVolumeClaim", spec={"accessModes": [mode]}),
    ]
    assert ("set replicas: 2" in agreed(*objects)[OUTAGE]["message"]) is moves
    assert bool(live(*objects, on="a", draining="a")[OUTAGE].command) is moves


def test_a_lone_database_is_not_told_to_run_beside_a_second():
    def objects(image, replicas=1):
        template = pod(server(image=image, port=5432), labels=LABELS)
        return workload(template, replicas=replicas), service({"port": 5432})

    [finding] = agreed(*objects("postgres:17")).values()
    assert finding["id"] == OUTAGE and "replicate its data" in finding["message"]
    assert not live(*objects("postgres:17"), on="a", draining="a")[OUTAGE].command
    assert "no-delay" in agreed(*objects("postgres:17", replicas=2))
    assert list(agreed(*objects("bitnami/pgbouncer"))) == ["no-delay", OUTAGE]


def test_a_lone_replica_with_a_gap_in_its_rollout_gets_one_finding_for_each_cause():
    def found(**fields):
        return list(agreed(workload(replicas=1, **fields), service()))

    assert found(kind="StatefulSet") == ["no-spare-replica"]
    assert found(strategy={"rollingUpdate": {"maxUnavailable": 1}}) == ["no-spare-replica"]
    assert found(strategy={"type": "Recreate"}) == ["no-spare-replica", OUTAGE]


def test_the_budget_that_it_prints_cures_it():
    printed = yaml.safe_load(agreed(workload(), service())["no-budget"]["yaml"])
    assert printed["spec"] == {"maxUnavailable": 1, "selector": {"matchLabels": LABELS}}
    assert not agreed(workload(), service(), printed)


@pytest.mark.parametrize(
    ("objects", "line"),
    [
        ([workload(replicas=1)], "replicas: 1"),
        ([workload(), autoscaler(1)], "minReplicas: 1"),
        ([workload(), budget(minAvailable=3)], "minAvailable: 3"),
    ],
)
def test_it_points_at_the_line_to_change(objects, line, tmp_path):
    for each in (*objects, service()):
        (tmp_path / f"{each['kind']}.yaml").write_text(yaml.safe_dump(each))
    [report] = json.loads(run("explain", "-o", "json", tmp_path).stdout)["workloads"]
    first = report["findings"][0]
    assert (tmp_path / first["file"]).read_text().splitlines()[first["line"] - 1].strip() == line


def test_an_object_goes_with_the_nearest_workload_that_it_matches(tmp_path):
    def judged(**folders):
        for folder, objects in folders.items():
            (tmp_path / folder).mkdir()
            (tmp_path / folder / "all.yaml").write_text(yaml.safe_dump_all(objects))
        paths = [tmp_path / folder for folder in folders]
        reports = json.loads(run("explain", "-o", "json", *paths).stdout)["workloads"]
        return [[f["id"] for f in w["findings"] if f["severity"] != "info"] for w in reports]

    assert judged(a=[lone()], b=[lone(), service()]) == [[], [OUTAGE]]
    assert judged(apps=[lone()], services=[service()]) == [[OUTAGE]]
    assert judged(c=[lone(), service()], d=[lone(), service(), autoscaler(2)]) == [[OUTAGE], []]
    sound = [workload(), service(), budget(maxUnavailable=1)]
    behind_alb = [workload(), service(), budget("other", maxUnavailable=1), ingress("alb")]
    assert judged(e=sound, f=behind_alb) == [[], ["delay-short"]]
    own_service = service(selector={"app": "other"})
    assert judged(**{"g": [lone(), service()], "g/h": [lone(), own_service]}) == [[OUTAGE], []]


def test_replicas_that_cannot_be_read_are_not_taken_for_one():
    result = run("explain", "--strict", "-", stdin=[workload(replicas="4"), service()])
    assert result.exit_code == 1 and "spec.replicas" in result.stderr
    assert OUTAGE not in result.stdout


def test_a_bare_pod_is_not_replaced():
    [report] = explained([pod(server(), settings=ON, labels=LABELS), service()], "-n", "shop")
    assert "has no controller" in report["findings"][0]["message"]


def live(*objects, on=None, draining=None, unready=()):
    lists = running(objects, {"web": on} if on else None)
    for each in lists["pods"]:
        if each["metadata"]["name"] in unready:
            each["status"] = {"phase": "Running"}
    report = audit(*lists.pop("pods"), draining=draining, nodes=[named("a"), named("b")], **lists)
    return {result.id: result for subject, result in report.everything() if subject.name == "web"}


def test_running_pods_are_judged_by_their_nodes():
    web = [workload(replicas=2), service()]
    together = live(*web, on="aa")
    assert list(together) == [OUTAGE] and "a drain of a takes all" in together[OUTAGE].message
    assert not live(*web, yaml.safe_load(together[OUTAGE].yaml), on="aa")
    assert list(live(*web, budget(maxUnavailable=2), on="aa")) == [OUTAGE]
    assert list(live(*web, on="ab")) == ["no-budget"]
    assert list(live(*web, on="ab", unready=["web-1"])) == [OUTAGE]
    assert not live(*web, budget(maxUnavailable=1), on="ab", unready=["web-1"])


BARE = pod(server(), labels=LABELS)
RESTART = "kubectl rollout restart deployment/web -n shop"
SHORT_OF_PODS = budget(maxUnavailable=1) | {
    "status": {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 2}
}


@pytest.mark.parametrize(
    ("web", "beside", "on", "found"),
    [
        ({"replicas": 1}, [], "a", {OUTAGE: RESTART}),
        ({"replicas": 1}, [], "b", {}),
        ({"replicas": 1}, [budget(minAvailable=1)], "a", {BLOCKED: RESTART}),
        ({"replicas": 1, "strategy": {"type": "Recreate"}}, [], "a", {OUTAGE: None}),
        ({"replicas": 1, "kind": "StatefulSet"}, [], "a", {OUTAGE: None}),
        ({"replicas": 2}, [], "aa", {OUTAGE: RESTART}),
        ({"replicas": 2}, [], "ab", {}),
        ({"replicas": 2}, [autoscaler(1)], "ab", {}),
        ({"replicas": 2}, [budget(maxUnavailable=1)], "aa", {}),
        ({"replicas": 2}, [budget(maxUnavailable=0)], "bb", {}),
        ({"replicas": 3}, [SHORT_OF_PODS], "abb", {BLOCKED: RESTART}),
        ({"template": BARE}, [], "abb", {"no-delay": None}),
        ({"template": BARE, "strategy": {"type": "Recreate"}}, [], "abb", {"no-delay": None}),
    ],
)
def test_before_a_drain_only_that_node_counts(web, beside, on, found):
    results = live(workload(**web), service(), *beside, on=on, draining="a")
    assert {name: result.command for name, result in results.items()} == found


def test_a_pod_that_is_not_ready_hangs_a_drain_unless_its_budget_lets_it_go():
    def found(budget):
        return list(live(workload(), budget, on="abb", draining="a", unready=["web-0"]))

    lets_go = SHORT_OF_PODS["spec"] | {"unhealthyPodEvictionPolicy": "AlwaysAllow"}
    assert (found(SHORT_OF_PODS), found(SHORT_OF_PODS | {"spec": lets_go})) == ([BLOCKED], [])


def test_the_steps_of_a_drain(monkeypatch):
    lists = running([workload(replicas=1), service()], {"web": "a"})
    cluster = with_webhook(nodes=[named("a")], **lists)
    monkeypatch.setattr(Cluster, "connect", lambda *_, **__: nullcontext(cluster))
    result = run("audit", "--node", "a", "--strict")
    assert result.exit_code == 1
    assert [line.strip() for line in result.stdout.partition("To drain a:\n")[2].splitlines()] == [
        "kubectl cordon a",
        RESTART,
        "kubectl rollout status deployment/web -n shop",
        "kubectl drain a --ignore-daemonsets",
        "",
        "1 pod on a: 0 errors, 1 warning.",
    ]
    misspelt = run("audit", "--node", "aa")
    assert (misspelt.exit_code, misspelt.stdout) == (2, "")


def test_a_workload_is_moved_even_if_it_accepts_that_it_blocks():
    objects = [lone(ON | {"accept": BLOCKED}), budget(minAvailable=1)]
    lists = running(objects, {"web": "a"})
    report = audit(*lists.pop("pods"), draining="a", nodes=[named("a")], **lists)
    assert not report.findings() and RESTART in report.drain.commands


def test_a_jobs_budget_hangs_only_the_drain_that_begins_now():
    job = live_pod("report-x", owner=("Job", "report"), restartPolicy="Never") | {"status": READY}
    cluster = {"poddisruptionbudgets": [budget(maxUnavailable=1)], "nodes": [named("n1")]}
    assert not audit(job, **cluster).findings()
    assert [each.id for each in audit(job, draining="n1", **cluster).findings()] == [BLOCKED]


def test_the_drain_has_the_flags_without_which_kubectl_refuses_and_says_what_they_delete():
    scratch = [{"name": "tmp", "emptyDir": {}}]
    agent = live_pod("agent-x", owner=("DaemonSet", "agent"), volumes=scratch)

    def drain(*pods):
        return audit(*pods, draining="n1", nodes=[named("n1")]).drain

    assert drain(agent).commands[-1] == "kubectl drain n1 --ignore-daemonsets"
    forced = drain(agent, live_pod(volumes=scratch), live_pod("debug", owner=None))
    assert forced.commands[-1].endswith(" --delete-emptydir-data --force")
    assert [note.split()[-1] for note in forced.notes] == ["shop/web.", "shop/debug."]
