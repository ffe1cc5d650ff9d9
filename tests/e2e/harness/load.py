"""HTTP clients that never retry, and count what fails."""

import http.client
import itertools
import os
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tests.e2e.harness import places

SECONDS_BETWEEN_REQUESTS = 0.25
CLIENTS = 8
# conntrack ties the port of a failed connection to the dead pod for two minutes. The kernel picks
# ports at random and would soon take it again, for a time-out that no live pod caused.
# Each process starts elsewhere in the range, so that several can share a cluster.
_PORTS = range(12_000, 30_000)
_SOURCE_PORTS = itertools.islice(itertools.cycle(_PORTS), os.getpid() * 7919 % len(_PORTS), None)


@dataclass
class Tally:
    successes: list = field(default_factory=list)
    failures: list = field(default_factory=list)

    def __str__(self):
        return f"{len(self.failures)} of {len(self.successes) + len(self.failures)}"


class Client(http.client.HTTPConnection):
    def connect(self):
        self.sock = socket.socket()
        self.sock.settimeout(self.timeout)
        while not self.sock.getsockname()[1]:
            with suppress(OSError):  # the port is in use
                self.sock.bind(("", next(_SOURCE_PORTS)))
        self.sock.connect((self.host, self.port))

    def fault(self, path, keep_alive=False):
        """Send one request. None for a 200, and otherwise what went wrong."""
        stage = "connecting"
        try:
            if not self.sock:
                self.connect()
            stage = "waiting for the response"
            self.request("GET", path)
            response = self.getresponse()
            response.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            return f"{error!r} while {stage}"
        if not keep_alive:
            self.close()
        return None if response.status == 200 else f"HTTP {response.status}"


@contextmanager
def load(address, port, path="/", keep_alive=False, clients=CLIENTS, timeout=5, place="node"):
    """Send requests from a node or the switch while the block runs, and yield their Tally."""
    tally, stop = Tally(), threading.Event()

    def client(number):
        places.enter(place)
        connection = Client(address, port, timeout=timeout)
        stop.wait(SECONDS_BETWEEN_REQUESTS * number / clients)
        while not stop.wait(SECONDS_BETWEEN_REQUESTS):
            fault = connection.fault(path, keep_alive)
            (tally.failures if fault else tally.successes).append(fault)
        connection.close()

    threads = [threading.Thread(target=client, args=(number,)) for number in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield tally
    finally:
        stop.set()
        for thread in threads:
            thread.join()
