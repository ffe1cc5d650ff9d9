"""The cluster client against the real API server, with kubectl as the reference."""

import json

import pytest

from webhook.cluster import reading
from webhook.cluster.client import Cluster, ClusterError
from webhook.kube import kinds
from webhook.kube.objects import Named

WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}


@pytest.fixture
def as_user(kubectl, tmp_path):
    """as_user(change) writes a kubeconfig whose user is change(the administrator)."""

    def write(change):
        config = json.loads(kubectl("config", "view", "--raw", "--flatten", "-o", "json").stdout)
        config["users"][0]["user"] = change(config["users"][0]["user"])
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        return tmp_path / "kubeconfig"

    return write


def test_it_impersonates_whom_kubectl_impersonates(kubectl, as_user):
    wanted = {"as": "zoë", "as-uid": "7", "as-groups": ["a,b", "c"]}
    path = as_user(lambda admin: admin | wanted | {"as-user-extra": {"acme.example/team": ["x"]}})
    with Cluster.connect(path) as cluster:
        ours = cluster.create(WHO_AM_I, REVIEW)["status"]["userInfo"]
    theirs = json.loads(kubectl("auth", "whoami", "-o", "json", f"--kubeconfig={path}").stdout)
    assert ours == theirs["status"]["userInfo"]
    assert (ours["username"], ours["groups"][:2]) == ("zoë", ["a,b", "c"])


def test_a_refused_token_is_replaced_from_its_file_in_mid_run(kubectl, as_user, tmp_path):
    (tmp_path / "token").write_text("revoked\n")
    with Cluster.connect(as_user(lambda _: {"tokenFile": "token"})) as cluster:
        with pytest.raises(ClusterError, match="Unauthorized"):
            cluster.create(WHO_AM_I, REVIEW)
        (tmp_path / "token").write_text(kubectl("create", "token", "default").stdout + "\n")
        name = cluster.create(WHO_AM_I, REVIEW)["status"]["userInfo"]["username"]
    assert name == f"system:serviceaccount:{kubectl.namespace}:default"


def test_a_list_in_pages_keeps_the_version_that_a_watch_goes_on_from(kubectl, monkeypatch):
    def add(name):
        kubectl("create", "secret", "generic", name)

    monkeypatch.setattr(reading, "PAGE_SIZE", 1)
    secrets = kinds.SECRET
    add("a")
    add("c")
    with Cluster.connect() as cluster:
        listing = reading.each(cluster, secrets, Named, kubectl.namespace)
        pages = iter(listing)
        first = next(pages)
        add("b")
        assert [each.metadata.name for each in (first, *pages)] == ["a", "c"]
        query = {"watch": "true", "resourceVersion": listing.version}
        with cluster.stream(secrets.path(kubectl.namespace), query, silence=30) as lines:
            assert json.loads(next(iter(lines)))["object"]["metadata"]["name"] == "b"
