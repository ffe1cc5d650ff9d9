"""An HTTPS server on loopback that answers from a script, and kubeconfigs that lead to it."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SECRET = "made-up-secret"


class Seen(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes
    certificate: str | None  # its common name


class Handler(BaseHTTPRequestHandler):
    """An answer is (status, body), (status, body, headers), or a function of this handler."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        peer = isinstance(self.connection, ssl.SSLSocket) and self.connection.getpeercert()
        name = peer["subject"][0][0][1] if peer else None
        self.server.seen.append(Seen(self.command, self.path, self.headers, body, name))
        answer = self.server.answers.pop(0) if self.server.answers else (200, {})
        if callable(answer):
            self.close_connection = True
            with suppress(OSError):
                answer(self)
        else:
            self.reply(*answer)

    do_PATCH = do_POST = do_DELETE = do_GET  # noqa: N815

    def reply(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def sends(data, then=None):
    """An answer of these bytes, after which the server hangs up, "stalls" or "trickles"."""

    def answer(handler):
        handler.wfile.write(data)
        while then and not handler.server.done.wait(0.02):
            if then == "trickles":
                handler.wfile.write(b"x")

    return answer


STALL = sends(b"", "stalls")
CUT = sends(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}")


@contextmanager
def scripted_server(folder, tls=True):
    write_old_style_certificates(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.crt", folder / "server.key")
    context.load_verify_locations(folder / "ca.crt")
    context.verify_mode = ssl.CERT_OPTIONAL
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.answers, server.seen, server.done = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.done.set()
            server.shutdown()


def kubeconfig(path, port, name="main", user=None, **cluster):
    cluster = {"server": f"https://127.0.0.1:{port}", "tls-server-name": "localhost"} | cluster
    if (path.parent / "ca.crt").exists():
        cluster.setdefault("certificate-authority", "ca.crt")
    context = {"cluster": name, "user": name, "namespace": f"{name}-namespace"}
    document = {
        "current-context": name,
        "contexts": [{"name": name, "context": context}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {"token": SECRET}}],
    }
    path.write_text(json.dumps(document))
    return path


def write_old_style_certificates(folder):
    """A CA and certificates with one key and no key identifiers, as older clusters have."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    for name, extension in (
        ("ca", x509.BasicConstraints(True, None)),
        ("alice", x509.BasicConstraints(False, None)),
        ("bob", x509.BasicConstraints(False, None)),
        ("server", x509.SubjectAlternativeName([x509.DNSName("localhost")])),
    ):
        certificate = x509.CertificateBuilder(
            x509.Name.from_rfc4514_string("CN=ca"),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        )
        signed = certificate.add_extension(extension, False).sign(key, hashes.SHA256())
        (folder / f"{name}.crt").write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    (folder / "server.key").write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
