"""Lists whose pages fail. Each object is given once, or the list fails."""

import pytest

from tests.unit.cluster.scripted import CUT, STALL, sends
from webhook.cluster import access, reading
from webhook.cluster.access import Access
from webhook.cluster.client import ClusterError
from webhook.kube import kinds
from webhook.kube.objects import Named


def page(names, token="", version="7"):
    items = [{"metadata": {"namespace": "shop", "name": name}} for name in names]
    return 200, {"metadata": {"continue": token, "resourceVersion": version}, "items": items}


def names(objects):
    return "".join(each.metadata.name for each in objects)


def asked(server):
    return [seen.path.partition("continue=")[2] for seen in server.seen]


FIRST, LAST = page("ab", "c"), page("cd", version="9")


@pytest.mark.parametrize(
    ("setback", "tokens"),
    [
        ([], ["", "c"]),
        ([CUT], ["", "c", "c"]),
        ([sends(b'HTTP/1.0 200 OK\r\n\r\n{"items": [')], ["", "c", "c"]),
        ([(403, b"")], ["", "c", "c"]),
        ([(429, b"")] * 4, ["", *"ccccc"]),
        ([(410, {"metadata": {"continue": "newer"}})], ["", "c", "newer"]),
        ([(410, {"metadata": {}}), page("ab", "c", "9")], ["", "c", "", "c"]),
        ([(410, b"<html>"), page("b", "x"), page("", "y")], ["", "c", "", "x", "y"]),
    ],
)
def test_a_list_is_resumed_and_keeps_its_first_version(server, cluster, setback, tokens):
    server.answers = [FIRST, *setback, LAST]
    listing = reading.each(cluster, kinds.POD, Named)
    assert (names(listing), listing.version, asked(server)) == ("abcd", "7", tokens)


@pytest.mark.parametrize(
    "rest", [[(403, b"")], [(500, b"")], [CUT], [(410, b""), FIRST], [FIRST], [(404, b"")]]
)
def test_a_required_list_that_cannot_be_finished_fails(server, cluster, rest):
    server.answers = [page(["shop"]), FIRST, *rest * 20]
    with pytest.raises(ClusterError, match="the list of pods could not be finished"):
        names(Access(cluster, None).each(kinds.POD, Named, "", required=True))


def test_only_a_namespace_that_may_not_be_read_is_a_gap_in_a_required_list(server, cluster):
    server.answers = [page("xy"), (403, b""), page("a"), (403, b"")]
    reach = Access(cluster, None)
    assert names(reach.each(kinds.POD, Named, "", required=True)) == "a"
    assert [gap.what for gap in reach.gaps] == ["pods in y"]
    server.answers = [(403, b""), page("a"), *[(500, b"")] * 4]
    with pytest.raises(ClusterError, match="500"):
        names(reach.each(kinds.POD, Named, "", required=True))


def test_an_optional_list_that_breaks_off_is_a_gap_and_counts_nothing_twice(server, cluster):
    server.answers = [page(["shop"]), FIRST, *[(403, b"")] * 4, FIRST, LAST]
    reach = Access(cluster, None)
    assert names(reach.each(kinds.SERVICE, Named, "less")) == "ab"
    assert [(gap.what, gap.effect) for gap in reach.gaps] == [("services", "less")]


def test_optional_lists_that_stall_are_gaps(server, cluster, monkeypatch):
    monkeypatch.setattr(reading, "OPTIONAL_TIMEOUT", 0.4)
    monkeypatch.setattr(access, "_TIMEOUT_AFTER_A_STALL", 0.3)
    server.answers = [STALL, STALL]
    reach = Access(cluster, None)
    assert names(reach.each(kinds.EVENT, Named, "")) == ""
    assert [gap.what for gap in reach.gaps] == ["namespaces", "events"]
    assert all(gap.reason.endswith("its answer timed out") for gap in reach.gaps)
