"""Which requests the API server sends to which route, with the chart's selectors and conditions.

The webhooks point at a listener that only takes notes, so nothing hides a call too many.
"""

import itertools

import pytest

from tests.e2e.harness import manifests
from tests.e2e.harness.control_plane import control_plane
from tests.e2e.harness.places import setting
from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.listener import listener
from tests.support.chart import local_registrations
from webhook.cluster.client import Cluster
from webhook.config import read_config
from webhook.planner import Namespace, Outcome, plan, read_pod
from webhook.planner.settings.declarations import SETTINGS

BY_POD = ["/mutate", "/validate"]
BY_NAMESPACE = ["/mutate/namespace", "/validate/namespace"]
LABELS = {
    "plain": None,
    "on": "true",
    "shouted": "YeS",
    "off": "false",
    "whispered": "oFF",
    "unclear": "maybe",
    "ruled": None,
    "ruled-off": "0",
    "cdn": None,
    "team-a": None,
    "teams": None,
    "eu-shop-live": None,
    "eu-shop-live-2": None,
    "own": "true",
    "excluded": "true",
}
DELAY = {"delay": "5s"}


class Admission:
    def __init__(self, kubectl, api, listener):
        self.kubectl, self._api, self._listener = kubectl, api, listener
        self.names = {key: f"matching-{key}" for key in LABELS} | {"kube-system": "kube-system"}
        self.config = {
            "rules": [
                {"matchLabels": {"tier": "batch"}, "settings": {"enabled": "No"}},
                {"matchLabels": {"tier": "tuned"}, "settings": {"delay": 20}},
                {"matchLabels": {"tier": "edge", "a.io/b": ""}, "settings": {"enabled": True}},
                {
                    "namespaces": [self.names["cdn"]],
                    "matchLabels": {"tier": "cache"},
                    "settings": {"enabled": 1},
                },
                {
                    "namespaces": [self.names["ruled"], self.names["ruled-off"]],
                    "settings": {"enabled": " On "},
                },
                {
                    "namespaces": ["matching-team-*", "*-shop-*e", "matching", "teams*"],
                    "settings": {"enabled": True, "max-grace": "60s"},
                },
                {"namespaces": ["*"], "matchLabels": {"tier": "all"}, "settings": {"enabled": 1}},
            ]
        }

    def routes(self, method, namespace, collection, body=None, **options):
        """The routes that a dry run reaches. `collection` is like "apps/v1 deployments/web"."""
        version, resource = collection.split()
        root = "api" if version == "v1" else "apis"
        path = f"/{root}/{version}/namespaces/{self.names[namespace]}/{resource}"
        self._listener.routes.clear()
        self._api.request(method, path, query={"dryRun": "All"}, body=body, **options)
        return list(self._listener.routes)

    def create(self, namespace, manifest):
        collection = f"{manifest['apiVersion']} {manifest['kind'].lower()}s"
        return self.routes("POST", namespace, collection, manifest)

    def force_delete_as(self, user, name):
        self._listener.routes.clear()
        identity = (f"--as={user}", "--as-group=system:masters")
        kubectl = self.kubectl.within(self.names["plain"])
        kubectl("delete", "pod", name, "--force", "--dry-run=server", *identity)
        return set(self._listener.routes)

    def delete(self, collection, **options):
        return set(self.routes("DELETE", "plain", collection, {"dryRun": ["All"], **options}))


@pytest.fixture(scope="module", params=["K8S", "OLDEST_K8S"])
def api_server(request):
    with control_plane(setting(request.param)) as kubectl:
        yield kubectl


@pytest.fixture(scope="module")
def admission(api_server, tmp_path_factory):
    kubectl, folder = api_server, tmp_path_factory.mktemp("tls")
    with Cluster.connect(kubectl.kubeconfig) as api, listener(folder) as notes:
        admission = Admission(kubectl, api, notes)
        names = admission.names
        values = {"config": admission.config, "webhook": {"excludeNamespaces": [names["excluded"]]}}
        configurations = local_registrations(
            notes.server_port, folder / "ca.crt", values, names["own"]
        )
        probe = bare_pod(DELAY)
        kubectl.apply(*(namespace(names[key], label) for key, label in LABELS.items()))
        wait_until(
            lambda: (
                set(names.values())
                <= {each["metadata"]["namespace"] for each in kubectl.items("sa", "-A")}
            ),
            "the service accounts",
        )
        kubectl.apply(*configurations)
        wait_until(lambda: admission.create("plain", probe) == BY_POD, "the first calls")
        yield admission


def namespace(name, label):
    labels = {"lameduck.io/enabled": label} if label else {}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def bare_pod(settings=None, labels=None, **spec):
    """With no annotations or labels at all, unless some are given."""
    made = manifests.busybox_pod("web", settings=settings, **spec)
    made["metadata"]["labels"] = labels
    made["metadata"] = {key: value for key, value in made["metadata"].items() if value}
    return made


def workload(kind, settings=None, labels=None):
    template = manifests.busybox_pod("web", settings=settings, labels=labels)
    if "Job" not in kind:
        return manifests.workload(kind, template)
    template["spec"]["restartPolicy"] = "Never"
    spec = {"template": manifests.workload(kind, template)["spec"]["template"]}
    if kind == "CronJob":
        spec = {"schedule": "@yearly", "jobTemplate": {"spec": spec}}
    return {"apiVersion": "batch/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}


CASES = {
    "no annotations at all": ("plain", None, None, []),
    "a setting": ("plain", DELAY, None, BY_POD),
    "only an unknown key": ("plain", {"dealy": "5s"}, None, BY_POD),
    "only the status": ("plain", {"status": "{}"}, None, []),
    "only accepted findings": ("plain", {"accept": "no-delay"}, None, []),
    "accepted findings and a setting": ("plain", {"accept": "no-delay", **DELAY}, None, BY_POD),
    "accepted findings, namespace on": ("on", {"accept": "no-delay"}, None, BY_NAMESPACE),
    "a mistyped opt-out": ("plain", {"enabled": "flase"}, None, BY_POD),
    "pod opted out": ("plain", {"enabled": " False ", **DELAY}, None, []),
    "namespace on": ("on", None, None, BY_NAMESPACE),
    "namespace on, and a setting": ("on", DELAY, None, BY_NAMESPACE),
    "namespace on, pod opted out": ("on", {"enabled": "no"}, None, []),
    "namespace on, rule off": ("on", None, {"tier": "batch"}, []),
    "namespace off": ("off", {"enabled": "true"}, None, []),
    "rule with only labels": ("plain", None, {"tier": "edge", "a.io/b": ""}, BY_POD),
    "rule with only namespaces": ("ruled", None, None, BY_POD),
    "rule with both": ("cdn", None, {"tier": "cache"}, BY_POD),
    "rule that does not set enabled": ("plain", None, {"tier": "tuned"}, []),
    "pattern": ("team-a", None, None, BY_POD),
    "pattern with two stars": ("eu-shop-live", None, None, BY_POD),
    "pattern that fits only the name's start": ("eu-shop-live-2", None, None, []),
    "pattern that fits only the name's end": ("teams", None, None, []),
    "a star alone": ("plain", None, {"tier": "all"}, BY_POD),
    "an earlier rule comes first": ("ruled", None, {"tier": "tuned"}, []),
    "kube-system": ("kube-system", DELAY, None, []),
    "own namespace": ("own", DELAY, None, []),
    "excluded namespace": ("excluded", DELAY, None, []),
}


def test_pods_reach_the_route_they_should(admission):
    reached = {
        name: admission.create(where, bare_pod(settings, labels))
        for name, (where, settings, labels, _) in CASES.items()
    }
    assert reached == {name: case[-1] for name, case in CASES.items()}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"])
def test_workloads_are_validated_when_their_pods_would_be(admission, kind):
    reached = {
        name: admission.create(where, workload(kind, settings, labels))
        for name, (where, settings, labels, _) in CASES.items()
    }
    assert reached == {name: case[-1][1:] for name, case in CASES.items()}


def test_a_pod_is_sent_exactly_when_the_planner_would_take_it(admission):
    config = read_config(admission.config)
    states = dict.fromkeys(["plain", "unclear", "ruled", "cdn", "team-a", "teams", "eu-shop-live"])
    states |= {"on": True, "shouted": True, "off": False, "whispered": False, "ruled-off": False}
    annotations = [None, DELAY, {"enabled": "OFF"}, {"enabled.app": "false"}, {"accept": "stale"}]
    labels = [None, {"tier": "edge", "a.io/b": ""}]
    labels += [{"tier": tier} for tier in ("batch", "tuned", "edge", "cache")]
    for where, settings, label in itertools.product(states, annotations, labels):
        manifest = bare_pod(settings, label)
        planned = plan(read_pod(manifest), config, Namespace(admission.names[where], states[where]))
        routes = BY_NAMESPACE if states[where] else BY_POD
        expected = [] if planned.outcome is Outcome.NOT_ENABLED else routes
        assert admission.create(where, manifest) == expected, (where, settings, label)


def test_every_declared_setting_reaches_the_webhook(admission):
    reached = {key: admission.create("plain", bare_pod({key: "true"})) for key in SETTINGS}
    assert reached == dict.fromkeys(SETTINGS, BY_POD)


def test_a_managed_pod_gets_a_second_call_only_if_the_planner_asks(admission):
    managed = {"lameduck.io/managed": "true"}
    under_deny = managed | {"lameduck.io/validate": "true"}
    assert admission.create("plain", bare_pod(DELAY, managed)) == ["/mutate"]
    assert admission.create("plain", bare_pod(None, managed)) == []
    assert admission.create("on", bare_pod(None, managed)) == ["/mutate/namespace"]
    assert admission.create("plain", bare_pod(DELAY, under_deny)) == BY_POD
    assert admission.create("on", bare_pod(DELAY, under_deny)) == BY_NAMESPACE
    assert admission.create("plain", bare_pod(DELAY, {"lameduck.io/managed": "no"})) == BY_POD
    for where in ("off", "own", "excluded", "kube-system"):
        assert admission.create(where, bare_pod(DELAY, under_deny)) == []


def test_mirror_pods_are_not_mutated(admission):
    mirror = bare_pod(DELAY, nodeName="absent")
    mirror["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "hash"
    assert "/mutate" not in admission.create("plain", mirror)


def test_scaling_is_not_sent_and_deleting_a_statefulset_only_with_replicas(admission):
    kubectl = admission.kubectl.within(admission.names["plain"])
    made = workload("StatefulSet", DELAY)
    made["spec"]["template"]["spec"]["nodeSelector"] = {"node": "absent"}
    kubectl.create(made)
    path = "apps/v1 statefulsets/web"

    def patch(**spec):
        merge = "application/merge-patch+json"
        return set(admission.routes("PATCH", "plain", path, {"spec": spec}, content_type=merge))

    assert patch(replicas=0) == set()
    assert patch(template={"metadata": {"labels": {"new": "label"}}}) == {"/validate"}
    assert admission.delete(path) == {"/validate"}
    kubectl("scale", "statefulset/web", "--replicas=0")
    kubectl("wait", "--for=jsonpath={.status.replicas}=0", "statefulset/web")
    assert admission.delete(path) == set()


def test_a_pods_delete_is_sent_only_when_it_cuts_a_drain_short(admission):
    kubectl = admission.kubectl.within(admission.names["plain"])
    # A pod on no node gets no grace, and one on a missing node is collected within a minute.
    managed = bare_pod(DELAY, {"lameduck.io/managed": "true"}, nodeName="absent")
    kubectl.create(managed)
    kubectl.create(manifests.busybox_pod("other", settings=DELAY, nodeName="absent"))
    assert admission.delete("v1 pods/web") == set()
    assert admission.delete("v1 pods/web", gracePeriodSeconds=3) == {"/validate"}
    assert admission.delete("v1 pods/web", gracePeriodSeconds=0) == {"/validate"}
    assert admission.delete("v1 pods/other", gracePeriodSeconds=0) == set()
    assert admission.force_delete_as("someone", "web") == {"/validate"}
    assert admission.force_delete_as("system:node:absent", "web") == set()
    kubectl("delete", "pods", "web", "other", "--force")
