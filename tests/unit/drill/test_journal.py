"""One sender's samples, as they come in: late, twice or never."""

import tracemalloc

import pytest

from tests.support.rollouts import new_pod, old_pod
from webhook.drill import journal as journal_module
from webhook.drill.journal import Journal
from webhook.drill.load import ClientKind, Load, Sample

PODS = [old_pod("web-a"), new_pod("web-b")]


def new_journal(warms_up=False):
    """It expects ten new connections a second."""
    return Journal("node", Load("http://web/", 30), lambda: PODS, warms_up)


def add(journal, numbers, late=0, **reply):
    for number in numbers:
        sent = 2000 + number / 10 + late
        journal.add(Sample(number, ClientKind.NEW, sent, sent, **reply), now=sent)


def test_the_fastest_line_of_the_log_sets_the_clock_and_repeats_are_dropped():
    journal = new_journal()
    journal.add(Sample(0, ClientKind.NEW, 1, 2), now=102.25)
    for now in (112, 120):
        journal.add(Sample(1, ClientKind.NEW, 8, 9), now)
    assert (journal.sent.total(), journal.complete_until) == (2, 108.25)


def test_a_closed_journal_takes_no_more():
    journal = new_journal()
    add(journal, range(3))
    journal.close()
    add(journal, range(3, 9))
    assert journal.sent.total() == 3


def test_lines_that_never_come_are_counted_as_lost():
    journal = new_journal()
    add(journal, [*range(10), *range(135, 200)])
    assert (journal.lost, journal.sent.total()) == (125, 75)


def test_a_log_that_is_opened_late_has_lost_nothing():
    journal = new_journal(warms_up=True)
    add(journal, range(50, 200))
    assert (journal.lost, journal.sent.total()) == (0, 150)


@pytest.mark.parametrize(("ends", "stall"), [(2100, 20), (2010, 20), (2000.5, 0)])
def test_a_stall_counts_if_it_began_before_the_end(ends, stall):
    journal = new_journal()
    journal.ends = ends
    add(journal, range(10))
    add(journal, range(10, 20), late=20)
    assert journal.stall == pytest.approx(stall, abs=0.01)


def test_failures_count_only_once_a_new_pods_routes_are_there():
    journal = new_journal(warms_up=True)
    add(journal, range(5), fault="connection refused")
    add(journal, range(5, 10))
    add(journal, [10], fault="connection refused")
    assert (journal.sent.total(), journal.failed.total(), len(journal.warm_up_failures)) == (
        6,
        1,
        5,
    )


@pytest.mark.parametrize(
    ("reply", "reached"),
    [
        ({"names": ("web-a", "web-assets")}, PODS[:1]),
        ({"names": ("web-a",), "reused": True}, []),
        ({"names": ("web-a", "web-b")}, []),
    ],
)
def test_only_a_new_connection_that_names_one_pod_has_reached_it(reply, reached):
    journal = new_journal()
    add(journal, range(3), **reply)
    assert list(journal.reached) == reached


def test_memory_stops_growing_and_the_counts_stay_exact(monkeypatch):
    monkeypatch.setattr(journal_module, "MOST_KEPT", 100)
    journal = new_journal()

    def run(numbers):
        for number in numbers:
            reply = {"fault": "HTTP 503"} if number % 3 else {"names": ("web-a", f"web-{number}")}
            add(journal, [number], **reply)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = run(range(3000)), run(range(3000, 30_000))
    finally:
        tracemalloc.stop()
    assert late - early < 50_000  # The samples between would take 5 MB.
    failures = [each for each in journal.kept if each.sample.fault]
    assert sum(each.weight for each in failures) == journal.failed.total() == 20_000
    assert max(each.weight for each in failures) <= 512
