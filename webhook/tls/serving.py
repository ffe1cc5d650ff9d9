"""The certificate behind the listener, which can be replaced while it serves."""

import logging
import ssl
import time
from typing import NamedTuple

from cryptography import x509

from webhook.trust import present

log = logging.getLogger(__name__)


class CertificateError(Exception):
    """There is no certificate to serve, or the one offered is of no use."""


class _Loaded(NamedTuple):
    pair: tuple[bytes, bytes]
    context: ssl.SSLContext
    not_after: float


class ServingCertificate:
    """Give `context` to the listener once; each handshake then gets the latest good pair.

    Every pair has a context of its own. Loading into a live one is no option: a pair that fails
    halfway leaves it with a certificate and no key, and every later handshake fails.
    """

    def __init__(self) -> None:
        self._loaded: _Loaded | None = None
        self.context = _server_context()
        self.context.sni_callback = self._choose

    @property
    def ready(self) -> bool:
        return (self.not_after or 0) > time.time()

    @property
    def not_after(self) -> float | None:
        """When the certificate being served expires, in Unix time."""
        return self._loaded.not_after if self._loaded else None

    def load(self, certificate: bytes, key: bytes) -> None:
        """Serve this PEM pair from now on, or raise and go on with the last one."""
        if self._loaded and self._loaded.pair == (certificate, key):
            return
        try:
            leaf = x509.load_pem_x509_certificates(certificate)[0]
        except ValueError:
            raise CertificateError("tls.crt holds no readable PEM certificate") from None
        start, end = leaf.not_valid_before_utc, leaf.not_valid_after_utc
        if end.timestamp() <= time.time():
            raise CertificateError(f"tls.crt expired on {end:%F %T} UTC")
        if self.ready and start.timestamp() > time.time():
            raise CertificateError(f"tls.crt is not valid before {start:%F %T} UTC")
        self._loaded = _Loaded((certificate, key), _context_of(certificate, key), end.timestamp())
        log.info("serving certificate %x, valid until %s", leaf.serial_number, f"{end:%F %T} UTC")

    def _choose(self, connection: ssl.SSLObject, _name: str | None, _: object) -> int | None:
        # OpenSSL calls this for clients that send no server name too.
        if self._loaded is None:
            return ssl.ALERT_DESCRIPTION_INTERNAL_ERROR
        connection.context = self._loaded.context
        return None


def _server_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    return context


def _context_of(certificate: bytes, key: bytes) -> ssl.SSLContext:
    context = _server_context()
    try:
        present(context, certificate, key)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise CertificateError("tls.key is not the key of tls.crt") from None
        cause = error.reason or "no readable PEM key"
        raise CertificateError(f"tls.key and tls.crt cannot be loaded: {cause}") from None
    except ValueError:
        raise CertificateError("tls.key is encrypted") from None
    return context
