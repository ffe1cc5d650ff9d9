"""A command is printed only if it replaces the pods, and not all at once."""

import shlex

import pytest

from tests.support.cluster import findings_of, installed, live_pod, named

ON = {"enabled": "true"}
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
DELETE = "kubectl delete pod pod-0 -n shop"


def advice(kind, spec=None, owned_by=None, name="db", **cluster):
    """For three outdated pods of a controller with this spec, or of none."""
    owner = ("ReplicaSet", f"{name}-abc") if kind == "Deployment" else (kind, name)
    if spec is not None:
        controller = named(name, spec={"replicas": 3} | spec)
        controller["metadata"]["ownerReferences"] = [owned_by] if owned_by else []
        cluster[f"{kind.lower()}s"] = [controller]
    pods = [live_pod(f"pod-{n}", ON, owner=owner) for n in range(3)]
    entry = findings_of(*pods, **cluster)["not-applied"]
    return entry.command, entry.message


def rolling(field, **values):
    return {field: {"rollingUpdate": values}}


@pytest.mark.parametrize(
    ("kind", "spec", "command"),
    [
        ("Deployment", {}, "kubectl rollout restart deployment/db -n shop"),
        ("Deployment", {"replicas": 1}, "kubectl rollout restart deployment/db -n shop"),
        ("StatefulSet", {}, "kubectl rollout restart statefulset/db -n shop"),
        ("DaemonSet", {}, "kubectl rollout restart daemonset/db -n shop"),
        ("Rollout", {}, "kubectl argo rollouts restart db -n shop"),
        ("StatefulSet", ON_DELETE, DELETE),
        ("DaemonSet", ON_DELETE, DELETE),
        ("ReplicaSet", {}, DELETE),
    ],
)
def test_the_command_suits_the_controller(kind, spec, command):
    assert advice(kind, spec)[0] == command


@pytest.mark.parametrize(
    ("kind", "spec", "reason"),
    [
        ("SolrCloud", None, "belongs to the SolrCloud db"),
        ("Job", None, "when it runs again"),
        ("StatefulSet", None, "was not seen"),
        ("Deployment", {"paused": True}, "paused"),
        ("StatefulSet", rolling("updateStrategy", partition=2), "its partition is 2"),
        ("Deployment", {"strategy": {"type": "Recreate"}}, "leaves none ready"),
        ("Deployment", rolling("strategy", maxUnavailable="100%"), "leaves none ready"),
        ("DaemonSet", rolling("updateStrategy", maxUnavailable=3), "leaves none ready"),
        ("StatefulSet", {"replicas": 1}, "leaves none ready"),
        ("StatefulSet", {"replicas": 1} | ON_DELETE, "leaves none ready"),
        ("ReplicaSet", {"replicas": 1}, "leaves none ready"),
    ],
)
def test_no_command_where_it_would_do_harm_or_nothing(kind, spec, reason):
    command, message = advice(kind, spec)
    assert command is None
    assert reason in message


@pytest.mark.parametrize("kind", ["StatefulSet", "Deployment", "DaemonSet", "ReplicaSet"])
@pytest.mark.parametrize("spec", [{}, ON_DELETE])
def test_no_command_for_what_an_operator_owns(kind, spec):
    command, message = advice(kind, spec, {"kind": "SolrCloud", "name": "s", "controller": True})
    assert command is None
    assert "belongs to the SolrCloud s" in message


@pytest.mark.parametrize(("manager", "given"), [("Helm", True), ("redis-operator", False)])
def test_an_operator_may_show_only_in_a_label(manager, given):
    labelled = named("db", {"app.kubernetes.io/managed-by": manager}, spec={"replicas": 3})
    assert bool(advice("StatefulSet", statefulsets=[labelled])[0]) is given


def test_no_command_when_the_controller_cannot_be_read():
    assert advice("StatefulSet", {}, errors={"/statefulsets": 403})[0] is None


@pytest.mark.parametrize("webhook", [{}, installed(ready=0)], ids=["none", "not ready"])
def test_no_restart_is_advised_without_a_ready_webhook(webhook):
    command, message = advice("Deployment", {}, webhook=webhook)
    assert command is None
    assert "restart" not in message


def test_a_name_stays_one_word_of_the_command():
    assert shlex.split(advice("DaemonSet", {}, name="a b; c")[0])[3] == "daemonset/a b; c"
