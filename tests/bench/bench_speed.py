"""lameduck beside OPA and an empty ASGI app: throughput, latency, memory and start-up."""

import base64
import json
from collections import defaultdict
from statistics import median

import jsonpatch

from tests.bench import servers, solr
from tests.bench.servers import MB
from tests.bench.table import print_table
from tests.bench.wrk import clean_load

ROUNDS, SECONDS, STARTS = 5, 1, 3
LOADS = {
    "alike": (solr.ALIKE, 32),
    "unlike": (solr.NO_TWO_ALIKE, 32),
    "scripts": (solr.NO_TWO_SCRIPTS_ALIKE, 32),
    "single": (solr.ALIKE, 1),
}


def patched_spec(server, body):
    answer = json.loads(server.post(body)[1])["response"]
    pod = json.loads(body)["request"]["object"]
    return jsonpatch.apply_patch(pod, json.loads(base64.b64decode(answer["patch"])))["spec"]


def check_same_work(lameduck, opa):
    """Both must wrap the hook and extend the grace period, or the race means nothing."""
    for body in (solr.ALIKE, solr.NO_TWO_ALIKE):
        for server in (lameduck, opa):
            spec = patched_spec(server, solr.numbered(body, 8983))
            hook = spec["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
            assert "sleep 15" in hook[2] and hook[-4:] == ["solr", "stop", "-p", "8983"], hook
            assert spec["terminationGracePeriodSeconds"] == 75, spec


def race(rivals):
    """Rounds are interleaved, so that a slow moment of the machine hits all alike."""
    results = defaultdict(list)
    for server in rivals:
        clean_load(server, [(server.path, solr.NO_TWO_ALIKE)], 1)
    for _ in range(ROUNDS):
        for name, (body, connections) in LOADS.items():
            for server in rivals:
                load = clean_load(server, [(server.path, body)], SECONDS, connections)
                results[name, server].append(load)
    return lambda name, field: [
        median(getattr(load, field) for load in results[name, server]) for server in rivals
    ]


def start_seconds(start):
    def once():
        with start() as server:
            return server.start_seconds

    return median(once() for _ in range(STARTS))


def row(measure, figures, show, target=""):
    return [measure, *map(show, figures), f"{figures[0] / figures[1]:.2f}", target]


def main():
    with servers.lameduck() as lameduck:
        certs = lameduck.folder / "certs"
        with servers.opa(certs) as opa, servers.empty_app(certs) as empty:
            check_same_work(lameduck, opa)
            medians = race([lameduck, opa, empty])
            memory = [server.memory() for server in (lameduck, opa, empty)]
        starts = [servers.lameduck, lambda: servers.opa(certs), lambda: servers.empty_app(certs)]
        starts = [start_seconds(start) for start in starts]

    count, micro = "{:,.0f}".format, lambda seconds: f"{seconds * 1e6:,.0f} µs"
    print(f"A review of {len(solr.ALIKE):,} bytes; medians of {ROUNDS} rounds of {SECONDS} s.\n")
    print_table(
        ["measure", "lameduck", "OPA", "empty app", "lameduck / OPA", "target"],
        [
            row(
                "reviews a second, one pod repeated", medians("alike", "per_second"), count, "≥ 1.5"
            ),
            row("the same, no two hooks alike", medians("unlike", "per_second"), count),
            row("the same, no two shell scripts alike", medians("scripts", "per_second"), count),
            row("CPU time a review", medians("alike", "cpu_each"), micro),
            row("the same, no two hooks alike", medians("unlike", "cpu_each"), micro),
            row("median latency, 1 connection", medians("single", "median"), micro),
            row("memory after load", memory, lambda size: f"{size / MB:.0f} MB", "≤ 80 MB"),
            row("start to first answer", starts, "{:.2f} s".format, "≤ 1.5 s"),
        ],
    )


if __name__ == "__main__":
    main()
