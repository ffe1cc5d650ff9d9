"""What a watch counts stays bounded, and its metrics start at 0."""

import tracemalloc
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.shutdowns import DELETED_AT
from webhook.kube.objects import Event, ObjectReference
from webhook.kube.owners import WorkloadId
from webhook.report import observer as metrics
from webhook.report import watch as summary
from webhook.report.terminal import Terminal
from webhook.report.watch import summary_lines
from webhook.termination.monitor import HookFailures
from webhook.termination.records import ContainerRecord, Need, ShutdownRecord
from webhook.termination.status import FAILED_HOOK, StopCause


def record(name="web", namespace="shop", kind="Deployment", seconds=11):
    return ShutdownRecord(
        pod=f"{name}-1",
        uid=name,
        workload=WorkloadId(namespace, kind, name),
        node="n1",
        cause=StopCause.DELETE,
        deleted_at=DELETED_AT,
        granted=11,
        need=Need(11, 11),
        containers=(ContainerRecord("app", 10, seconds=seconds, exit_code=137),),
    )


@pytest.fixture
def observer(monkeypatch):
    monkeypatch.setattr(metrics, "MOST_WORKLOADS", 2)
    monkeypatch.setattr(metrics, "MOST_NAMESPACES", 1)
    state = SimpleNamespace(now=0, running=set())
    monitor = SimpleNamespace(
        workloads=lambda: state.running, stopping=list, pod_count=0, out_of_touch=None
    )
    state.metrics = metrics.ShutdownMetrics(monitor, lambda: state.now)
    return state


def samples(observer, name):
    families = text_string_to_metric_families(observer.metrics.render().decode())
    return [sample for family in families for sample in family.samples if sample.name == name]


def killed(observer):
    return {
        f"{sample.labels['namespace']}/{sample.labels['workload']}": sample.value
        for sample in samples(observer, "lameduck_shutdowns_total")
        if sample.labels["outcome"] == "killed"
    }


def test_every_count_goes_to_a_series_that_was_there_at_0(observer):
    records = [record(name) for name in "abc"] + [record(kind="Job"), record("d", "store")]
    observer.running = {each.workload for each in records}
    before = killed(observer)
    for each in records:
        observer.metrics.add(each)
    after = {"shop/a": 1, "shop/b": 1, "shop/(other)": 2, "(other)/(other)": 1}
    assert (before, killed(observer)) == (dict.fromkeys(after, 0), after)


def test_a_workload_that_is_gone_makes_room_and_one_that_runs_keeps_its_count(observer):
    observer.running = {record("stays").workload}
    observer.metrics.add(record("stays"))
    observer.metrics.add(record("goes"))
    observer.now = metrics.IDLE_SECONDS - 1
    assert killed(observer)["shop/goes"] == 1
    observer.now += 2
    assert "shop/goes" not in killed(observer)
    observer.metrics.add(record("new"))
    assert killed(observer).items() >= {"shop/stays": 1, "shop/new": 1}.items()


def test_an_owners_name_is_only_text(observer):
    for name in ("a\x1b[2J\r\x00b", "x" * 10_000, "(other)"):
        observer.metrics.add(record(name))
    assert observer.metrics.render().decode().replace("\n", "").isprintable()
    assert killed(observer) == {
        r"shop/a\x1b[2J\r\x00b": 1,
        f"shop/{'x' * 250}...": 1,
        "shop/(other)": 1,
        "(other)/(other)": 0,
    }


def test_the_histogram_leaves_out_ends_that_were_not_seen(observer):
    for seconds in (10, 11, 1000, None):
        observer.metrics.add(record(seconds=seconds))
    buckets = samples(observer, "lameduck_shutdown_seconds_bucket")
    counts = {s.labels["le"]: s.value for s in buckets if s.labels["namespace"] == "shop"}
    assert [counts[bound] for bound in ("5.0", "10.0", "15.0", "600.0", "+Inf")] == [0, 1, 2, 2, 3]
    assert sum(s.value for s in samples(observer, "lameduck_shutdown_seconds_sum")) == 1021


def test_the_summary_counts_the_workloads_that_it_has_no_room_for(monkeypatch):
    monkeypatch.setattr(summary, "MOST_WORKLOADS", 2)
    counts = summary.WatchSummary()
    for name in "abcda":
        counts.add(record(name))
    assert Terminal().render(summary_lines(Terminal(), counts)) == (
        """
workload           pods  longest  outcomes
Deployment shop/a     2      11s  2 killed
Deployment shop/b     1      11s  1 killed
other workloads       2      11s  2 killed

5 pods stopped: 5 killed.
"""
    )


def test_events_take_no_more_memory_as_they_come():
    failures = HookFailures(lambda uids: uids - {"0"})

    def memory_after(numbers):
        for number in numbers:
            about = ObjectReference(uid=str(number), field_path="spec.containers{app}")
            failures.add(Event(FAILED_HOOK, "", DELETED_AT, about))
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    early, late = memory_after(range(5_000)), memory_after(range(5_000, 20_000))
    tracemalloc.stop()
    assert late < early * 2
    marked = [failures.mark(record(uid)).containers[0].hook_failed for uid in ("0", "1", "19999")]
    assert marked == [True, False, True]
