"""Which Service the requests go to, and the URL that stands for it."""

import json
from types import SimpleNamespace

import msgspec
import pytest

from tests.support.cluster import live_pod
from tests.support.rollouts import drill_plan, drill_request
from webhook.drill.load import Load
from webhook.drill.plan import DrillError
from webhook.drill.service import with_destination
from webhook.kube.objects import LivePod

PORTS = [
    {"name": "http", "port": 80, "targetPort": 8080},
    {"name": "https-admin", "port": 9443},
    {"name": "dns", "port": 53, "protocol": "UDP"},
]


def service(name="web", **spec):
    usual = {"selector": {"app": "web"}, "clusterIP": "10.0.0.1", "ports": PORTS}
    return {"metadata": {"name": name}, "spec": usual | spec}


def among(services, **request):
    answer = json.dumps({**services[0], "items": services}).encode()  # for a get, and for a list
    cluster = SimpleNamespace(request=lambda *_, **__: answer)
    plan = drill_plan(drill_request(**request), direct=False)
    return with_destination(cluster, plan, [msgspec.convert(live_pod(), LivePod)])


def found(port, request=None, **spec):
    return among([service(**spec)], service="web", port=port, **request or {})


def target(plan):
    return plan.load.url, plan.load.address


def test_the_port_chooses_the_scheme_unless_the_user_does():
    assert target(found("http", {"path": "ping"})) == ("http://web.shop.svc:80/ping", "10.0.0.1")
    assert found("9443").load.url == "https://web.shop.svc:9443/"
    assert found("80", {"scheme": "tcp"}).load.url == "tcp://web.shop.svc:80"


@pytest.mark.parametrize(
    ("port", "scheme", "guessed"),
    [
        ({"port": 6379}, "tcp", False),
        ({"port": 7000, "name": "tcp-redis"}, "tcp", False),
        ({"port": 80, "name": "http", "appProtocol": "kubernetes.io/h2c"}, "tcp", False),
        ({"port": 9092, "name": "http-metrics"}, "http", False),
        ({"port": 8983, "name": "solr-client"}, "http", True),
    ],
)
def test_a_port_that_is_not_http_is_only_connected_to(port, scheme, guessed):
    plan = found(None, ports=[port])
    assert (plan.load.url.partition(":")[0], plan.guessed) == (scheme, guessed)


def test_a_headless_service_is_reached_by_name_on_its_pods_port():
    assert target(found("http", clusterIP="None")) == ("http://web.shop.svc:8080/", None)


def test_a_service_that_defeats_a_delay_gets_a_warning():
    plan = found("http", publishNotReadyAddresses=True)
    assert "No delay or probe" in plan.warnings[0] and not plan.lets_go


@pytest.mark.parametrize("port", [None, "53", "81"])
def test_a_port_that_is_unclear_gets_the_choices(port):
    with pytest.raises(DrillError, match=r"It has 80 \(http\), 9443 \(https-admin\)$"):
        found(port)


def test_the_workloads_only_service_is_found_by_itself():
    others = [service("db", selector={"app": "db"}), service("manual", selector={})]
    own = service("front", ports=PORTS[:1])
    assert among([*others, own]).load.url == "http://front.shop.svc:80/"
    with pytest.raises(DrillError, match="no Service selects deployment/web"):
        among(others)
    with pytest.raises(DrillError, match=r"as in --service front\. It has front, web$"):
        among([own, service()])


@pytest.mark.parametrize(("host", "direct"), [("10.0.0.1", True), ("web.example", False)])
def test_a_url_leads_straight_to_the_pods_only_at_their_services_address(host, direct):
    assert among([service()], load=Load(f"http://{host}/", 30)).direct is direct
