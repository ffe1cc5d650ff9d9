"""With `validation.newPods: true`, a new pod is warned about whoever has the last word on it."""

import pytest

from tests.e2e.harness import manifests
from tests.e2e.harness.kubectl import RUN, RUN_LABEL
from tests.e2e.harness.waiting import wait_until
from tests.e2e.harness.webhook import running_webhook
from tests.e2e.install.listener import listener
from tests.support.chart import local_registrations

STOP = {"exec": {"command": ["sh", "-c", "sleep ${WAIT:-0}; solr stop"]}}
HOOK, GRACE = "/spec/containers/0/lifecycle/preStop", "/spec/terminationGracePeriodSeconds"


def add(path, value):
    return {"op": "add", "path": path, "value": value}


# What a later webhook does when it is invoked again, after lameduck's own second turn.
LAST_WORDS = {
    "nothing": ([], None),
    "hook": ([add(HOOK, STOP)], "not-applied"),
    "container": ([add("/spec/containers/-", manifests.container("added"))], "not-applied"),
    "grace": ([add(GRACE, 34)], "not-applied"),
    "setting": ([add("/metadata/annotations/lameduck.io~1delay", "20s")], "not-applied"),
    "variable": ([add("/spec/containers/0/env", [{"name": "WAIT", "value": "99"}])], "over-budget"),
    "label": ([add(HOOK, STOP), add("/metadata/labels", {})], "not-applied"),
}


def later_patch(pod):
    """The first turn adds a container that lameduck then delays, which earns a second turn."""
    if len(pod["spec"]["containers"]) == 1:
        return [add("/spec/containers/-", manifests.container("second"))]
    return LAST_WORDS[pod["metadata"]["name"]][0]


@pytest.fixture(scope="module", autouse=True)
def webhooks(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    with running_webhook() as ours, listener(folder, later_patch) as other:
        every_pod = {"validation": {"newPods": True}}
        mutating, validating = local_registrations(ours.port, ours.cert_dir / "ca.crt", every_pod)
        later, _ = local_registrations(other.server_port, folder / "ca.crt")
        # Mutating webhooks run in the order of their configurations' names.
        configurations = {f"a-{RUN}": mutating, f"b-{RUN}": later, f"c-{RUN}": validating}
        for name, configuration in configurations.items():
            configuration["metadata"]["name"] = name
            for webhook in configuration["webhooks"]:
                webhook["namespaceSelector"]["matchLabels"] = RUN_LABEL
        kubectl = cluster.new_namespace()
        try:
            cluster.apply(*configurations.values())
            wait_until(lambda: warnings(kubectl, "hook"), "the API server to call all three")
            yield
        finally:
            cluster("delete", "-f-", stdin=list(configurations.values()))
            wait_until(lambda: untouched(kubectl), "the API server to forget them")
            kubectl.delete_namespace()


def create(kubectl, name, settings):
    pod = manifests.busybox_pod(name, manifests.container(hook=STOP), settings=settings)
    return kubectl("create", "--dry-run=server", "-ojson", "-f-", stdin=pod, check=False)


def untouched(kubectl):
    result = create(kubectl, "nothing", {"delay": "10s"})
    return result.returncode == 0 and "second" not in result.stdout


def warnings(kubectl, name, by_namespace=False):
    result = create(kubectl, name, None if by_namespace else {"delay": "10s"})
    assert result.returncode == 0, result.stderr
    return {line.split(": ")[1] for line in result.stderr.splitlines()}


@pytest.mark.parametrize("by_namespace", [False, True], ids=["annotation", "namespace"])
def test_a_change_after_lameducks_last_turn_gets_a_warning(new_namespace, by_namespace):
    kubectl = new_namespace({"lameduck.io/enabled": "true"} if by_namespace else None)
    told = {name: warnings(kubectl, name, by_namespace) for name in LAST_WORDS}
    assert told == {name: {each} - {None} for name, (_, each) in LAST_WORDS.items()}
