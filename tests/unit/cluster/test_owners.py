import msgspec
import pytest

from tests.support.cluster import live_pod
from webhook.kube.objects import LivePod
from webhook.kube.owners import parse_workload


@pytest.mark.parametrize(
    "text", ["deploy/web", "Deployment/web", "deployments/web", "deployments.v1.apps/web "]
)
def test_kubectls_spellings_name_one_workload(text):
    assert parse_workload(text) == ("Deployment", "web")


@pytest.mark.parametrize("text", ["web", "deploy/", "/web", "shop/deploy/web", "deploy/Web", ""])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"KIND/NAME|lower-case"):
        parse_workload(text)


@pytest.mark.parametrize(
    ("text", "owner", "owns"),
    [
        ("deploy/web", ("ReplicaSet", "web-abc"), True),
        ("rs/web-abc", ("ReplicaSet", "web-abc"), True),
        ("po/web-abc-1", ("ReplicaSet", "web-abc"), True),
        ("sts/web", ("ReplicaSet", "web-abc"), False),
        ("deploy/we", ("ReplicaSet", "web-abc"), False),
        ("clonesets.apps.kruise.io/web", ("CloneSet", "web"), True),
        ("cronjob/backup", ("Job", "backup-29012345"), True),
        ("cronjob/backup", ("Job", "backup-logs-29012345"), False),
    ],
)
def test_which_pods_a_workload_owns(text, owner, owns):
    assert parse_workload(text).owns(msgspec.convert(live_pod(owner=owner), LivePod)) is owns
