import pytest

from tests.support.cluster import SOLR_STOP, admitted, audit, findings_of, live_pod, named
from webhook.config import load_config

ON = {"enabled": "true"}
SERVICE = named("web", spec={"selector": {"app": "web"}})
HOOKS = [None, ["sleep", "4"], ["sleep", "10.5"], ["sleep", "20"], ["sh", "-c", "true"]]


@pytest.fixture
def config(tmp_path):
    def load(text):
        (tmp_path / "config.yaml").write_text(text)
        return load_config(tmp_path / "config.yaml")

    return load


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize(
    "settings", [ON, {"delay": "max"}, {"order": "hook-first"}, {"delay": "3s"}]
)
def test_a_pod_as_the_webhook_left_it_needs_no_restart(hook, settings):
    found = findings_of(admitted(live_pod(settings=settings, hook=hook)), services=[SERVICE])
    assert set(found) <= {"hook-time-unknown"}


def test_not_applied_names_only_the_pods_that_missed_the_webhook():
    pods = [live_pod(f"web-abc-{n}", ON) for n in range(5)]
    found = findings_of(*pods[:2], *map(admitted, pods[2:]), services=[SERVICE])
    assert list(found) == ["not-applied"]
    assert found["not-applied"].pods == ("web-abc-0", "web-abc-1")
    assert found["not-applied"].command == "kubectl rollout restart deployment/web -n shop"


def test_a_namespace_label_opts_in_and_out():
    def labelled(value):
        return [named("shop", {"lameduck.io/enabled": value})]

    assert "not-applied" in findings_of(live_pod(), namespaces=labelled("true"))
    assert not findings_of(live_pod(settings=ON), namespaces=labelled("false"))
    assert not findings_of(live_pod(), namespaces=labelled("false"), assume_enabled=True)


def test_a_pod_whose_own_sleep_is_long_enough_needs_no_restart():
    assert not findings_of(live_pod(settings=ON, hook=["sleep", "20"]))
    short = findings_of(live_pod(settings=ON, hook=["sleep", "4"]))
    assert "has only its own 4s" in short["not-applied"].message


@pytest.mark.parametrize("hook", [None, ["sleep", "2"], SOLR_STOP])
def test_a_changed_delay_is_stale_only_if_it_grew(config, hook):
    live = admitted(live_pod(settings=ON, hook=hook))
    message = findings_of(live, config=config("defaults: {delay: 20}"))["stale"].message
    assert message.startswith("has a delay of 10s, where the settings now give 20s; restart it")
    assert "stale" not in findings_of(live, config=config("defaults: {delay: 5}"))


def test_a_pod_whose_image_volume_was_dropped_is_not_applied(config):
    mounted = config("{toolboxImage: 'busybox:musl', toolboxMode: image-volume}")
    live = admitted(live_pod(settings=ON, hook=["/app", "quit"]), mounted)
    del live["spec"]["volumes"], live["spec"]["containers"][0]["volumeMounts"]
    message = findings_of(live, config=mounted)["not-applied"].message
    assert message.startswith("the toolbox's image volume was dropped")


def test_a_pod_that_is_no_longer_opted_in_needs_no_restart():
    assert not findings_of(admitted(live_pod(), enabled=True))


def test_an_unreadable_namespace_does_not_make_its_pods_stale():
    assert not findings_of(admitted(live_pod(), enabled=True), errors={"/namespaces": 403})


def test_a_preview_is_no_fault():
    assert list(findings_of(live_pod(), assume_enabled=True, services=[SERVICE])) == [
        "grace-extended"
    ]
    assert "not-applied" in findings_of(live_pod(settings=ON), assume_enabled=True)


@pytest.mark.parametrize(
    ("spec", "selected"),
    [
        ({"selector": {"app": "web"}}, True),
        ({"selector": {"pod-template-hash": "abc", "app": "web"}}, True),
        ({"selector": {"app": "web", "tier": "edge"}}, False),
        ({"selector": {"app": "web"}, "type": "ExternalName"}, False),
        ({}, False),
    ],
)
def test_no_delay_needs_a_service_that_selects_the_pod(spec, selected):
    assert ("no-delay" in findings_of(live_pod(), services=[named("web", spec=spec)])) is selected


def test_no_delay_trusts_a_sleep_and_doubts_a_script():
    assert not findings_of(live_pod(hook=["sleep", "5"]), services=[SERVICE])
    found = findings_of(live_pod(hook=["/drain"]), services=[SERVICE])
    assert "shows no delay in its spec" in found["no-delay"].message


def test_a_pod_that_cannot_be_wrapped_is_not_sent_to_a_useless_restart():
    found = findings_of(live_pod(settings=ON, hook=["/drain"]), services=[SERVICE])
    assert {"no-delay", "hook-not-wrapped"} <= set(found)
    assert "not-applied" not in found


def test_a_hook_that_overruns_is_found_without_any_opt_in():
    assert list(findings_of(live_pod(hook=["sleep", "60"]))) == ["over-budget"]


@pytest.mark.parametrize(
    ("settings", "services", "severity"),
    [({}, [], "info"), (ON, [], "warning"), ({}, [SERVICE], "warning")],
)
def test_static_pods_are_one_workload_across_nodes(settings, services, severity):
    pods = [live_pod(f"etcd-{n}", settings, owner=("Node", n), nodeName=n) for n in ("n1", "n2")]
    for each in pods:
        each["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "hash"
    [(workload, [entry])] = audit(*pods, services=services).workloads
    assert workload.id == ("shop", "StaticPod", "etcd")
    assert (entry.id, entry.severity) == ("static-pod", severity)


def test_an_ordered_stateful_set_takes_the_sum_of_its_pods():
    live = admitted(live_pod("db-0", ON, owner=("StatefulSet", "db")))
    found = findings_of(live, statefulsets=[named("db", spec={"replicas": 5})])
    assert found["statefulset-scale-down"].message.endswith(
        "about 75s (5 x 15s): at least 50s, and at most 3m20s"
    )
    parallel = named("db", spec={"replicas": 5, "podManagementPolicy": "Parallel"})
    assert not findings_of(live, statefulsets=[parallel])


def test_a_stateful_set_at_zero_has_no_pods_to_restart():
    idle = named("db", spec={"replicas": 0, "template": live_pod(settings=ON)})
    assert list(findings_of(statefulsets=[idle])) == ["statefulset-at-zero"]


def test_node_budget_is_by_each_pods_own_node():
    pods = [
        admitted(live_pod(f"web-abc-{n}", ON, SOLR_STOP, nodeName=n)) for n in ("n1", "n2", "n3")
    ]
    kubelets = {
        "n1": {"shutdownGracePeriod": "8s"},
        "n2": {"shutdownGracePeriod": "1m0s"},
        "n3": {},
    }
    report = audit(*pods, kubelets=kubelets)
    [entry] = [r for r in report.workloads[0][1] if r.id == "node-budget"]
    assert entry.pods == ("web-abc-n1",)
    assert "only 8s of the 15s needed, so `solr stop` never starts" in entry.message
    assert [f.id for f in report.findings()].count("no-graceful-shutdown") == 1


def test_node_budget_spares_a_pod_with_nothing_to_lose():
    assert not findings_of(live_pod(), kubelets={"n1": {"shutdownGracePeriod": "1s"}})
