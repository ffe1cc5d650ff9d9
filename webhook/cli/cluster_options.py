"""What the commands that read a cluster share: kubectl's options for choosing what to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webhook.cli.options import fail
from webhook.kube.names import validate_name

if TYPE_CHECKING:
    from webhook.cluster.client import Cluster
    from webhook.kube.owners import WorkloadRef

KubeconfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="[default: $KUBECONFIG, then ~/.kube/config]"),
]
ContextOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The kubeconfig's context to use.")
]
NamespaceOption = Annotated[
    str | None,
    typer.Option("-n", "--namespace", metavar="NAME", help="[default: the context's namespace]"),
]
AllNamespacesOption = Annotated[
    bool, typer.Option("-A", "--all-namespaces", help="Every namespace.")
]
SelectorOption = Annotated[
    str | None,
    typer.Option("-l", "--selector", metavar="LABELS", help="Only pods with these labels."),
]


def check_name(kind: str, name: str | None) -> None:
    """End the command unless Kubernetes could have an object of that name."""
    if name is None:
        return
    try:
        validate_name(kind, name)
    except ValueError as error:
        fail(str(error))


def check_namespace(namespace: str | None, all_namespaces: bool) -> None:
    if namespace and all_namespaces:
        fail("give -n or -A, not both")
    check_name("namespace", namespace)


def read_workload(text: str) -> "WorkloadRef":
    """KIND/NAME. Anything else ends the command."""
    from webhook.kube.owners import parse_workload

    try:
        return parse_workload(text)
    except ValueError as error:
        fail(str(error))


@contextmanager
def connected(kubeconfig: Path | None, context: str | None) -> Iterator["Cluster"]:
    """The cluster. An error of its that nothing handled ends the command with one line."""
    from webhook.cluster.client import Cluster, ClusterError

    try:
        # A person is waiting, so a dead address is given up on soon.
        with Cluster.connect(kubeconfig, context, retries=2) as cluster:
            yield cluster
    except ClusterError as error:
        if error.status == HTTPStatus.UNAUTHORIZED:
            fail(f"the cluster did not accept the kubeconfig's credentials: {error}")
        fail(str(error))
