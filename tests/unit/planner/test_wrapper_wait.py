"""The step for wait-for-connections, under each shell, with real connections on loopback."""

import socket
import time

import pytest

from tests.support.shells import SHELLS, Image, need, under_init


@pytest.fixture(params=SHELLS)
def image(request, tmp_path):
    return Image(tmp_path, request.param)


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def waiting(image, port, limit="1h", hook="report", **settings):
    ports = [{"containerPort": 1}, {"containerPort": port}]
    return image.wrap([hook], {"ports": ports}, delay="0", wait_for_connections=limit, **settings)


def test_it_ends_at_once_when_the_ports_are_idle(image, server):
    assert image.run(waiting(image, server.getsockname()[1])) == 0


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_it_lasts_as_long_as_a_connection_and_needs_no_grep(image, address):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        server = socket.create_server((address, 0), family=family)
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    image.add("grep", "#!/bin/sh\nexit 127")
    with server, socket.create_connection(server.getsockname()[:2]), server.accept()[0]:
        process = image.start(waiting(image, server.getsockname()[1]))
        time.sleep(0.4)
        assert not image.log.exists()
    process.communicate(timeout=20)
    assert image.log.read_text() == "hook\n"


def test_one_that_runs_out_leaves_no_process(image, server):
    argv = waiting(image, server.getsockname()[1], "1")
    with socket.create_connection(server.getsockname()), server.accept()[0]:
        began = time.monotonic()
        assert image.run(under_init(argv), STATUS="7", PATH=str(image.folder)) == 7
    assert time.monotonic() - began >= 1


def test_an_outbound_connection_from_a_declared_port_does_not_count(image, server):
    with socket.create_connection(server.getsockname()) as outbound:
        assert image.run(waiting(image, outbound.getsockname()[1])) == 0


def test_connections_still_count_when_the_hook_has_closed_the_listener(image, server):
    image.add("hook", '#!/bin/sh\n: >"$LOG"; until [ -e closed ]; do sleep 0.05; done')
    argv = waiting(image, server.getsockname()[1], "1", "./hook", order="hook-first")
    with socket.create_connection(server.getsockname()), server.accept()[0]:
        process = image.start(argv)
        while not image.log.exists() and process.poll() is None:
            time.sleep(0.02)
        server.close()
        began = time.monotonic()
        (image.folder / "closed").touch()
        process.communicate(timeout=20)
    assert time.monotonic() - began >= 1


@pytest.mark.parametrize("own", [True, False])
def test_on_the_nodes_network_only_the_containers_own_sockets_count(image, server, own):
    limit = "1" if own else "1h"
    argv = waiting(image, server.getsockname()[1], limit, spec={"hostNetwork": True})
    # In a PID namespace, as in a container, it sees no process but its own.
    contained = [need("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc", *argv]
    with socket.create_connection(server.getsockname()), server.accept()[0] as accepted:
        began = time.monotonic()
        files = [server.fileno(), accepted.fileno()] if own else []
        process = image.start(contained, files)
        process.communicate(timeout=20)
    assert image.log.read_text() == "hook\n"
    assert not own or time.monotonic() - began >= 1
