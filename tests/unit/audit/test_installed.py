"""What only a live cluster shows: the webhook, events, namespaces and kubelets."""

import pytest

from tests.support.cluster import admitted, audit, findings_of, installed, live_pod, named
from webhook.audit.results import WEBHOOK
from webhook.config import read_config

ON = {"enabled": "true"}
SLOW = "defaults: {delay: 25}"


def test_pods_are_judged_by_the_installed_config_unless_one_is_given():
    by_defaults = admitted(live_pod(settings=ON))
    by_installed = admitted(live_pod(settings=ON), read_config({"defaults": {"delay": 25}}))
    assert list(findings_of(by_defaults, webhook=installed(SLOW))) == ["stale"]
    assert not findings_of(by_installed, webhook=installed(SLOW))
    assert not findings_of(by_defaults, webhook=installed(SLOW), config=read_config({}))


@pytest.mark.parametrize("webhook", [{}, installed(ready=0)], ids=["none", "not ready"])
def test_a_missing_webhook_is_a_warning_only_for_those_who_depend_on_it(webhook):
    def severity(live, template):
        deployment = named("web", spec={"replicas": 3, "template": template})
        [finding] = audit(live, deployments=[deployment], webhook=webhook).others[WEBHOOK]
        return finding.severity

    opted_in = live_pod(settings=ON)
    assert severity(admitted(opted_in), template=opted_in) == "warning"
    assert severity(admitted(opted_in), template=admitted(opted_in)) == "info"  # by inject
    assert severity(live_pod(), template=live_pod()) == "info"


def test_after_an_uninstall_it_says_which_workloads_to_restart():
    template = live_pod(settings=ON)
    slow = admitted(template, read_config({"defaults": {"delay": 3}}))
    report = audit(slow, deployments=[named("web", spec={"template": template})], webhook={})
    [gone], [(_, [left])] = report.others[WEBHOOK], report.workloads
    assert "restart shop/web" in gone.message and "install" not in gone.message
    assert (left.id, left.command) == (
        "no-webhook",
        "kubectl rollout restart deployment/web -n shop",
    )
    assert not findings_of(slow, deployments=[named("web", spec={"template": slow})], webhook={})


@pytest.mark.parametrize("injected", [False, True])
def test_a_template_that_has_opted_in_is_not_told_to(injected):
    template = admitted(live_pod(), enabled=True) if injected else live_pod(settings=ON)
    spec = {"replicas": 2, "template": template, "updateStrategy": {"type": "OnDelete"}}
    found = findings_of(
        live_pod("db-0", owner=("StatefulSet", "db")),
        statefulsets=[named("db", spec=spec | {"podManagementPolicy": "Parallel"})],
        services=[named("web", spec={"selector": {"app": "web"}})],
        **{"webhook": {}} if injected else {},
    )
    assert {name: each.command for name, each in found.items()} == {
        "not-applied": "kubectl delete pod db-0 -n shop"
    }


def test_no_restart_is_advised_for_settings_that_only_a_webhook_that_is_down_has():
    injected = admitted(live_pod(settings=ON))
    deployments = [named("web", spec={"replicas": 3, "template": injected})]
    for ready in (0, 2):
        found = findings_of(injected, deployments=deployments, webhook=installed(SLOW, ready))
        assert bool(found["stale"].command) is bool(ready)


def test_no_restart_is_advised_in_a_namespace_that_the_webhook_never_sees():
    live = live_pod(settings=ON)
    live["metadata"]["namespace"] = "lameduck"
    [(name, entry)] = findings_of(live).items()
    assert (name, entry.severity, entry.command) == ("namespace-excluded", "warning", None)


def test_the_template_can_accept_a_finding_for_pods_that_already_run():
    deployment = named("web", spec={"template": live_pod(settings={"accept": "over-budget"})})
    report = audit(live_pod(hook=["sleep", "60"]), deployments=[deployment])
    assert [result.accepted for _, result in report.everything()] == [True]


def test_a_setting_on_a_namespace_is_named():
    shop = named("shop", {"lameduck.io/enabled": "false"})
    assert not audit(namespaces=[shop]).about("Namespace")
    shop["metadata"]["annotations"] = {"lameduck.io/delay": "20s"}
    [finding] = audit(namespaces=[shop]).about("Namespace")["shop"]
    assert "lameduck.io/delay" in finding.message and "rule" in finding.message


LONG = "a-name-so-long-that-the-api-server-cuts-the-hash-short"


@pytest.mark.parametrize(
    ("owner", "gone", "shown"),
    [
        (("ReplicaSet", "web-abc"), "web-6d4cf56db6-x7k2p", True),
        (("ReplicaSet", "web-abc"), "web-admin-6d4cf56db6-x7k2p", False),
        (("ReplicaSet", f"{LONG}-abc"), f"{LONG}-6d4cf56db6-"[:58] + "x7k2p", True),
        (("StatefulSet", "db"), "db-12", True),
        (("StatefulSet", "db"), "db-2-0", False),
        (("DaemonSet", "agent"), "agent-x7k2p", True),
        (None, "web-abc-1", True),
    ],
)
def test_a_failed_hook_is_shown_with_its_workload_after_the_pod_has_gone(owner, gone, shown):
    about = {"namespace": "shop", "name": gone, "fieldPath": "spec.containers{app}"}
    event = named("event", involvedObject=about, lastTimestamp="2026-01-05T10:00:00Z")
    found = findings_of(live_pod(owner=owner), events=[event])
    assert list(found) == (["hook-failed"] if shown else [])
    for finding in found.values():
        assert (finding.severity, finding.container) == ("info", "app")
        assert f"{gone}, last at 2026-01-05 10:00 UTC" in finding.message


@pytest.mark.parametrize(
    ("version", "gates", "errors", "old"),
    [
        ("v1.29.15-eks-473151a", {}, {}, True),
        ("v1.29.4", {}, {"/configz": 403}, True),
        ("v1.29.4", {"PodLifecycleSleepAction": True}, {}, False),
        ("v1.30.0+k3s1", {}, {}, False),
        ("", {}, {}, False),
    ],
)
def test_an_old_kubelet_skips_a_native_sleep(version, gates, errors, old):
    ready = [{"type": "Ready", "status": "True"}]
    node = named("n1", status={"conditions": ready, "nodeInfo": {"kubeletVersion": version}})
    kubelet = {"shutdownGracePeriod": "60s", "featureGates": gates}

    def severities(live):
        report = audit(live, nodes=[node], kubelets={"n1": kubelet}, errors=errors)
        return [finding.severity for finding in report.findings() if finding.id == "old-kubelet"]

    assert severities(admitted(live_pod(settings=ON))) == (["warning", "info"] if old else [])
    assert severities(live_pod(hook=["sleep", "10"])) == (["info"] if old else [])


def test_pods_with_a_service_each_make_one_finding():
    pods, services = [live_pod(f"web-abc-{n}") for n in range(5)], []
    for n, each in enumerate(pods):
        each["metadata"]["labels"]["n"] = str(n)
        services.append(named(f"s{n}", spec={"selector": {"app": "web", "n": str(n)}}))
    [entry] = findings_of(*pods, services=services).values()
    assert "the Services s0, s1, s2 and 2 more" in entry.message
    assert len(entry.pods) == 5
