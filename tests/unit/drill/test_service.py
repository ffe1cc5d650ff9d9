"""The URL that `--service` stands for."""

import json
from types import SimpleNamespace

import msgspec
import pytest

from tests.support.cluster import live_pod
from tests.support.rollouts import drill_plan
from webhook.drill.plan import DrillError, ServiceChoice
from webhook.drill.service import destination
from webhook.kube.objects import LivePod

PORTS = [
    {"name": "http", "port": 80, "targetPort": 8080},
    {"name": "https-admin", "port": 9443},
    {"name": "dns", "port": 53, "protocol": "UDP"},
]


def found(port, request=None, **spec):
    service = {"spec": {"selector": {"app": "web"}, "clusterIP": "10.0.0.1", "ports": PORTS} | spec}
    cluster = SimpleNamespace(request=lambda *_, **__: json.dumps(service).encode())
    pods = [msgspec.convert(live_pod(), LivePod)]
    return destination(
        cluster, drill_plan(**request or {}).request, ServiceChoice("web", port), pods
    )


def test_the_port_chooses_the_scheme_unless_the_user_does():
    assert found("http", {"path": "ping"}) == ("http://web.shop.svc:80/ping", "10.0.0.1", ())
    assert found("9443").url == "https://web.shop.svc:9443/"
    assert found("80", {"scheme": "tcp"}).url == "tcp://web.shop.svc:80"


def test_a_headless_service_is_reached_by_name_on_its_pods_port():
    assert found("http", clusterIP="None") == ("http://web.shop.svc:8080/", None, ())


def test_a_service_that_defeats_a_delay_gets_a_warning():
    [warning] = found("http", publishNotReadyAddresses=True).warnings
    assert "No delay or probe" in warning


@pytest.mark.parametrize("port", [None, "53", "81"])
def test_a_port_that_is_unclear_gets_the_choices(port):
    with pytest.raises(DrillError, match=r"It has 80 \(http\), 9443 \(https-admin\)$"):
        found(port)
