"""The example in docs/solrcloud.md, on a real SolrCloud. With -s, this prints the counts."""

import http.client
import itertools
import json
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
import yaml

from tests.e2e.harness import places
from tests.e2e.harness.load import Client
from tests.e2e.harness.solr_operator import PORT, Cloud, log
from tests.e2e.harness.waiting import wait_until

PAGE = (places.PROJECT / "docs/solrcloud.md").read_text()
CONFIG_MAP, SOLR_CLOUD = yaml.safe_load_all(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
PAUSE, PATIENCE = 0.5, 10
IDS = map(str, itertools.count())

pytestmark = pytest.mark.slow


@dataclass
class Traffic:
    answered: list = field(default_factory=list)  # the seconds that each took
    documents: set = field(default_factory=set)  # those that Solr acknowledged
    failures: list = field(default_factory=list)

    def __str__(self):
        sent = len(self.answered) + len(self.failures)
        counts = f"{len(self.failures)} of {sent} failed, {len(self.documents)} documents added"
        return f"{counts}, the slowest answer took {max(self.answered):.1f} s"

    def go_on(self):
        enough = len(self.documents) + 30
        wait_until(lambda: len(self.documents) > enough, "more updates")


def fault(client, document):
    """Add the document, or with none query all shards. What went wrong, if anything did."""
    try:
        if document:
            body, headers = json.dumps([{"id": document}]), {"Content-Type": "application/json"}
            client.request("POST", "/solr/books/update", body, headers)
        else:
            client.request("GET", "/solr/books/select?q=*:*&rows=0")
        response = client.getresponse()
        answer = response.read().decode()
    except (OSError, http.client.HTTPException) as error:
        client.close()
        return repr(error)
    if response.status == 200:
        return None
    return f"HTTP {response.status} {re.findall(r'.msg.:.(.{,200})', answer)[:1]}"


@contextmanager
def traffic(cloud):
    """Queries and updates through the common Service, on new and kept connections. No retries."""
    seen, stop = Traffic(), threading.Event()

    def send(kind, connection):
        client = Client(cloud.address, PORT, timeout=PATIENCE)
        while not stop.wait(PAUSE):
            document, began = next(IDS) if kind == "update" else None, time.monotonic()
            if cause := fault(client, document):
                log(f"{kind}, {connection}, after {time.monotonic() - began:.1f} s: {cause}")
                seen.failures.append(cause)
            else:
                seen.answered.append(time.monotonic() - began)
                seen.documents.update([document] if document else [])
            if connection == "new":
                client.close()
        client.close()

    clients = 2 * list(itertools.product(["query", "update"], ["new", "kept"]))
    threads = [threading.Thread(target=send, args=client) for client in clients]
    for thread in threads:
        thread.start()
    try:
        seen.go_on()
        yield seen
        seen.go_on()
    finally:
        stop.set()
        for thread in threads:
            thread.join()


@pytest.fixture
def start(kubectl, varnish_image, tmp_path):
    """start(spec) gives a cloud whose collection has two shards of two replicas."""

    def started(spec):
        tmp_path.chmod(0o777)
        cloud = Cloud(kubectl, varnish_image, tmp_path, spec)
        cloud.start()
        cloud.admin("CREATE", name="books", numShards=2, replicationFactor=2)
        with traffic(cloud):
            return cloud  # A cold JVM takes seconds for its first requests.

    return started


def documents_in_all_replicas(cloud):
    cloud.get("books/update", commit="true")
    found = set()
    for shard in cloud.status()["collections"]["books"]["shards"].values():
        first, second = (
            cloud.get("books/select", q="*:*", fl="id", rows=10**6, shards=url)["response"]["docs"]
            for url in (f"{each['base_url']}/{each['core']}" for each in shard["replicas"].values())
        )
        found |= {each["id"] for each in first} & {each["id"] for each in second}
    return found


def test_a_solrcloud_as_documented_restarts_and_scales_down_with_no_loss(kubectl, start):
    kubectl.apply(CONFIG_MAP)
    cloud = start(SOLR_CLOUD["spec"])
    with traffic(cloud) as restart:
        cloud.restart()
    print(f"restart: {restart}")
    with traffic(cloud) as scale_down:
        cloud.scale_down()
    print(f"scale-down: {scale_down}")
    assert (restart.documents | scale_down.documents) - documents_in_all_replicas(cloud) == set()
    assert restart.failures + scale_down.failures == []


def test_a_solrcloud_with_only_a_delay_loses_requests(start):
    options = {"podOptions": {"annotations": {"lameduck.io/delay": "10s"}}}
    cloud = start({"replicas": 3, "customSolrKubeOptions": options})
    with traffic(cloud) as restart:
        cloud.restart()
    print(f"restart with only a delay: {restart}")
    assert restart.failures
