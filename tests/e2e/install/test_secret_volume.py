"""Certificates from a mounted Secret, which is how cert-manager's and the user's own arrive."""

import uuid
from datetime import UTC, datetime

import pytest

from tests.e2e.harness.waiting import wait_until
from tests.e2e.install.release import release_in
from tests.support.chart import NAME
from webhook.tls.issue import Credentials


@pytest.mark.slow
def test_a_changed_secret_is_served_with_no_restart_and_a_bad_one_is_not(cluster, lameduck_image):
    with release_in(cluster, replicas=1) as release:
        kubectl = release.kubectl
        old, new = (Credentials.issue([release.host], datetime.now(UTC)) for _ in range(2))

        def store(certificate, key):
            files = {"tls.crt": certificate.decode(), "tls.key": key.decode()}
            metadata = {"name": "mine"}
            kubectl.apply(
                {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": files}
            )

        def deliver(certificate, key):
            store(certificate, key)
            wait_until(lambda: mounted() == (certificate + key).decode(), "the kubelet")

        def mounted():
            # The kubelet refreshes volumes once a minute, or when the pod changes.
            kubectl("annotate", "pods", "--all", "--overwrite", f"nudge={uuid.uuid4()}")
            files = (f"/etc/lameduck/tls/tls.{suffix}" for suffix in ("crt", "key"))
            return kubectl("exec", f"deployment/{NAME}", "--", "cat", *files).stdout

        def log():
            return kubectl("logs", f"deployment/{NAME}").stdout

        store(old.certificate, old.key)
        files = {"secretName": "mine", "caBundle": (old.ca + new.ca).decode()}
        release.install(certificates={"mode": "files", "files": files})

        deliver(new.certificate, old.key)
        wait_until(lambda: "is not the key of" in log(), "the mismatch to be logged", timeout=10)
        assert release.served() == {old.certificate.decode()}
        assert release.mutates()

        deliver(new.certificate, new.key)
        wait_until(lambda: release.served() == {new.certificate.decode()}, "a reload", timeout=10)
        assert release.mutates()
        (pod,) = kubectl.items("pods")
        assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
