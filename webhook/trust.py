"""TLS contexts: which servers a client trusts, and which certificate either side presents."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def client_context(authorities: str | None, insecure: bool) -> ssl.SSLContext:
    """It trusts as kubectl and curl do: the `authorities` in PEM form, or else the system's."""
    context = ssl.create_default_context(cadata=authorities)
    # Python 3.13 began to refuse CAs without key identifiers, which older clusters have.
    # The chain and the host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate CA may be the anchor
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def present(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """Load a PEM pair, which `ssl` does only from a path. An encrypted key raises ValueError."""

    def refuse_password() -> bytes:  # Otherwise OpenSSL would ask on the terminal.
        raise ValueError("the key is encrypted")

    with _as_file(certificate) as certificate_file, _as_file(key) as key_file:
        context.load_cert_chain(certificate_file, key_file, refuse_password)


@contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """A key stays off the disk, and the webhook's container has no writable directory."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("pem"), "wb", buffering=0) as memory:
            memory.write(content)
            yield f"/proc/self/fd/{memory.fileno()}"
    else:  # Not Linux, or a Python built for an old libc, as conda's is.
        shared_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        with tempfile.TemporaryDirectory(dir=shared_memory) as directory:
            path = Path(directory, "pem")
            path.write_bytes(content)
            yield str(path)
