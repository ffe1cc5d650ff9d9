"""deploy/manifests on the oldest API server, with a replica's rounds run here on its rights."""

import json

import pytest

from tests.e2e.harness.places import PROJECT
from tests.e2e.install.release import bundles
from tests.support.chart import MUTATING, NAME, VALIDATING
from webhook.cluster.certificates import CertificateStore
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.kubeconfig import ClusterEntry, Context, UserEntry
from webhook.tls import ServingCertificate
from webhook.tls.renewal import Renewal

MANIFESTS = PROJECT / "deploy" / "manifests"
SECRETS = f"/api/v1/namespaces/{NAME}/secrets"


@pytest.fixture(scope="module")
def kubectl(oldest_cluster):
    kubectl = oldest_cluster.within(NAME)
    kubectl("apply", "-k", MANIFESTS)
    return kubectl


@pytest.fixture(scope="module")
def replica(kubectl):
    """The API, as the chart's service account sees it."""
    view = kubectl("config", "view", "-ojson").stdout
    server = json.loads(view)["clusters"][0]["cluster"]
    entry = ClusterEntry(
        server=server["server"], certificate_authority=server["certificate-authority"]
    )
    account = UserEntry(token=kubectl("create", "token", NAME).stdout)
    with Cluster(Context(entry, account, NAME)) as api:
        yield api


@pytest.fixture(scope="module")
def store(replica):
    return CertificateStore(replica, f"{NAME}-tls", NAME, NAME)


@pytest.fixture
def refresh(store):
    refresh = Renewal(store, ServingCertificate()).refresh
    refresh()
    return refresh


def test_its_rights_are_one_secret_and_its_own_configurations(replica):
    path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    review = json.loads(replica.request("POST", path, body={"spec": {"namespace": NAME}}))
    rules = review["status"]["resourceRules"]
    # Every authenticated user may ask about itself.
    granted = [rule for rule in rules if not rule["resources"][0].startswith("selfsubject")]
    assert sorted((r["resources"], r["resourceNames"], r["verbs"]) for r in granted) == [
        ([f"{MUTATING.lower()}s", f"{VALIDATING.lower()}s"], [NAME], ["get", "patch"]),
        (["secrets"], [f"{NAME}-tls"], ["get", "create", "patch"]),
    ]


def test_it_cannot_create_a_secret_of_another_name(replica):
    other = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other"}}
    with pytest.raises(ClusterError, match="forbidden"):
        replica.request("POST", SECRETS, body=other)
    with pytest.raises(ClusterError, match="forbidden"):
        replica.patch(f"{SECRETS}/other", other, "application/apply-patch+yaml")


def test_a_write_that_lost_a_race_is_refused(store, refresh):
    registration = store.registrations()[0]
    secret = store.secret(registration)
    store.set_secret(secret, {"tls.crt": b"first"})
    store.set_bundle(registration, b"first")
    for late_write in (
        lambda: store.set_secret(secret, {"tls.crt": b"second"}),
        lambda: store.set_bundle(registration, b"second"),
    ):
        with pytest.raises(ClusterError) as refusal:
            late_write()
        assert refusal.value.status == 409


def test_a_late_create_leaves_the_winners_secret_alone(store, refresh):
    owner = store.registrations()[0]
    before = store.secret(owner).data
    store._create_secret(owner)
    assert store.secret(owner).data == before != {}


@pytest.mark.parametrize(
    "way", [[], ["--server-side", "--force-conflicts"]], ids=["client", "server"]
)
def test_applying_again_as_gitops_does_keeps_the_bundle_and_sees_no_drift(kubectl, refresh, way):
    before = bundles(kubectl)
    kubectl("apply", "-k", MANIFESTS, *way)
    assert bundles(kubectl) == before != {""}
    assert kubectl("diff", "-k", MANIFESTS, *way, check=False).stdout == ""


def test_validation_may_come_and_go(kubectl, refresh):
    kubectl("delete", VALIDATING, NAME)
    refresh()
    kubectl("apply", "-k", MANIFESTS)
    refresh()
    assert len(bundles(kubectl)) == 1
