"""Keep the serving certificate current, in a background thread."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from webhook.tls.issue import Credentials
from webhook.tls.serving import CertificateError, ServingCertificate

log = logging.getLogger(__name__)

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
FILE_INTERVAL = 1.0
# A changed Secret is noticed in one round and served in the next: within 10 s.
CLUSTER_INTERVAL = 4.0
# After failures the pause doubles from 1 s up to this many intervals.
MOST_INTERVALS = 4


@dataclass(frozen=True)
class SelfManaged:
    """The objects that self-managed certificates live in, and the Service they are for."""

    secret: str
    service: str
    webhook_configuration: str


@contextmanager
def keep_certificate(
    cert_dir: Path, self_managed: SelfManaged | None
) -> Iterator[ServingCertificate]:
    """A certificate that follows the files in `cert_dir`, or the cluster's Secret.

    Files must be good at the start. The API server need not be there: until it has answered,
    the certificate is not ready.
    """
    serving = ServingCertificate()
    if self_managed:
        refresh, interval = _renewal(self_managed, serving), CLUSTER_INTERVAL
    else:
        if "KUBERNETES_SERVICE_HOST" not in os.environ:
            _make_local_files(cert_dir)
        refresh, interval = partial(_load_files, cert_dir, serving), FILE_INTERVAL
        refresh()
    stop = threading.Event()
    # A daemon, never joined: a call that hangs must not hold up the exit.
    threading.Thread(
        target=repeat, args=(refresh, interval, stop.wait), name="certificates", daemon=True
    ).start()
    try:
        yield serving
    finally:
        stop.set()


def repeat(refresh: Callable[[], None], interval: float, stopped: Callable[[float], bool]) -> None:
    """Refresh until `stopped(pause)` is true, whatever fails. Each trouble is logged once."""
    trouble = None
    pause = backoff = 0.0
    while not stopped(pause):
        try:
            refresh()
        except Exception as error:
            pause = backoff = min(backoff * 2 or 1, interval * MOST_INTERVALS)
            if trouble != (trouble := str(error)):
                unforeseen = not isinstance(error, CertificateError)
                log.warning("cannot refresh the certificate: %s", error, exc_info=unforeseen)
        else:
            if trouble is not None:
                log.info("the certificate is in order again")
            trouble, pause, backoff = None, interval, 0.0


def _load_files(directory: Path, serving: ServingCertificate) -> None:
    """Serve the directory's pair. Contents are compared, so no way of replacing it is missed."""
    try:
        serving.load((directory / "tls.crt").read_bytes(), (directory / "tls.key").read_bytes())
    except OSError as error:
        raise CertificateError(f"cannot read {error.filename}: {error.strerror}") from None
    except CertificateError as error:
        raise CertificateError(f"{directory}: {error}") from None


def _make_local_files(directory: Path) -> None:
    """Make a CA and a pair for localhost, unless any of their files is there already."""
    if any(os.path.lexists(directory / name) for name in ("ca.crt", "tls.crt", "tls.key")):
        return
    made = Credentials.issue(LOCAL_HOSTS, datetime.now(UTC))
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for name, content, mode in (
            ("tls.key", made.key, 0o600),
            ("tls.crt", made.certificate, 0o644),
            ("ca.crt", made.ca, 0o644),
        ):
            (directory / name).touch(mode, exist_ok=False)
            (directory / name).write_bytes(content)
    except OSError as error:
        raise CertificateError(f"cannot write {error.filename}: {error.strerror}") from None
    log.info("made ca.crt, tls.crt and tls.key for localhost in %s", directory)


def _renewal(names: SelfManaged, serving: ServingCertificate) -> Callable[[], None]:
    # Imported here, so that only this mode pays for the Kubernetes client's memory.
    from webhook.cluster.certificates import CertificateStore
    from webhook.cluster.client import Cluster, ClusterError
    from webhook.tls.renewal import Renewal

    try:
        cluster = Cluster.in_cluster()
    except ClusterError as error:
        raise CertificateError(f"self-managed certificates need to run in a pod: {error}") from None
    store = CertificateStore(cluster, names.secret, names.service, names.webhook_configuration)
    return Renewal(store, serving).refresh
