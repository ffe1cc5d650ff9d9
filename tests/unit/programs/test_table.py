"""The table of known programs, the look-ups in it, and what the planner makes of them."""

import re
import tracemalloc

import msgspec
import pytest

from tests.support.planner import argv_of, grace_of, ids, message, mutate, summary
from tests.support.pods import container, pod
from webhook.pod import Container
from webhook.programs import (
    NO_FACTS,
    Role,
    command_lead,
    facts_of,
    limiting_variable,
    proves_a_shell,
)
from webhook.programs.entries import Announces, ImageShell, Sidecar
from webhook.programs.table import TABLE

DIGEST = "@sha256:" + "0" * 64
ON = {"enabled": "true"}


def facts(hook=None, env=None, **fields):
    if env:
        fields["env"] = [{"name": name, "value": value} for name, value in env.items()]
    made = msgspec.convert(container(hook, **fields), Container)
    return facts_of(made, made.pre_stop)


def entries(kind):
    return [entry for entry in TABLE if isinstance(entry, kind)]


def test_every_entry_names_a_repository_and_a_place_in_it():
    assert [e for e in TABLE if not re.fullmatch(r"[\w.-]+/[\w./ -]+: \S.*", e.source)] == []


def test_every_entry_can_be_reached():
    for entry in entries(Announces):
        for phrase in entry.phrases:
            assert facts(["sh", "-c", phrase]).used[0].source == entry.source, phrase
    for entry in entries(Sidecar):
        found = [facts(name=name.replace("*", "a")) for name in entry.names]
        found += [facts(image=f"registry.test/team/{image}:1") for image in entry.images]
        assert {(f.role, f.used[0].source) for f in found} == {(entry.role, entry.source)}
    for entry in entries(ImageShell):
        for repository in entry.repositories:
            assert not re.search("[:@A-Z]", repository)
            if entry.tags is None:
                assert facts(image=f"{repository}:1").shell is entry.present, repository


@pytest.mark.parametrize(
    "image",
    [
        "nginx",
        "nginx:1.27-alpine-slim",
        "nginx" + DIGEST,
        "library/nginx:1.27",
        "docker.io/nginx:1.27",
        "index.docker.io/library/nginx:1.27" + DIGEST,
        "public.ecr.aws/docker/library/redis:8-alpine",
        "mirror.gcr.io/library/haproxy:3.0",
        "mirror.test:5000/cache/docker.io/library/nginx:1.27",
        "mirror.test/docker-hub/library/nginx:1.27",
        "localhost/registry.k8s.io/ingress-nginx/controller:v1.12.1",
        "nats:2.10-alpine",
        "traefik:v3",
        "mcr.microsoft.com/dotnet/aspnet:9.0",
        "traefik:1.7-alpine",
        "envoyproxy/envoy:v1.37-latest",
        "kong/kong-gateway:3.9.1.2",
        "docker.io/bitnami/consul:1.21.4-debian-12-r1",
        "bitnamilegacy/redis:7.2",
        "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.14.1-alpine",
    ],
)
def test_an_image_with_a_shell(image):
    assert facts(image=image).shell is True


@pytest.mark.parametrize(
    "image",
    [
        "gcr.io/distroless/static",
        "gcr.io/distroless/java21-debian12:nonroot" + DIGEST,
        "mirror.test/gcr.io/distroless/base:nonroot",
        "nats",
        "nats:2.10",
        "nats:2.10-scratch",
        "mcr.microsoft.com/dotnet/aspnet:9.0-noble-chiseled-extra",
        "envoyproxy/envoy:distroless-v1.34.1",
        "quay.io/oauth2-proxy/oauth2-proxy:v7.12.0",
        "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.14.1",
    ],
)
def test_an_image_with_no_shell(image):
    assert facts(image=image).shell is False


@pytest.mark.parametrize(
    "image",
    [
        "cgr.dev/chainguard/nginx:latest",
        "dhi.io/nginx:1-alpine3.22",
        "chainguard/nginx",
        "registry.test/library/nginx",  # Harbor's default project, which holds anything
        "registry.test/team/nginx",
        "notdocker.io/library/nginx",
        "nginx/nginx",
        "nginx:1.27-distroless",
        "nginx-custom",
        "python:3.13-windowsservercore",
        "traefik:v1.7",
        "traefik:v2.0.0-rc3",
        "traefik:v3.1-nanoserver-ltsc2022",
        "nats" + DIGEST,
        "kong/kong-gateway:3.12-distroless",
        "bitnami/nats:2.11.8-debian-12-r0",
        "bitnami/redis:latest",
        "gcr.io/distroless/base:debug-nonroot",
        "gcr.io/distroless/base" + DIGEST,
        "gcr.io/distroless/python3-debian12",
        "quay.io/oauth2-proxy/oauth2-proxy:v7.5.1",
        "{{ .Values.image }}",
        *("", "/", ":", "@", "a.b/", "//:@"),
        None,
    ],
)
def test_an_image_whose_shell_is_unknown(image):
    assert facts(image=image).shell is None


@pytest.mark.parametrize(
    ("fields", "role", "mesh"),
    [
        ({"name": "istio-proxy"}, Role.PROXY, True),
        ({"name": "consul-dataplane-web-admin"}, Role.PROXY, True),
        ({"name": "envoy", "image": "public.ecr.aws/appmesh/aws-appmesh-envoy"}, Role.PROXY, True),
        ({"image": "eu.gcr.io/cloud-sql-connectors/cloud-sql-proxy:2"}, Role.PROXY, False),
        ({"image": "kong/kubernetes-ingress-controller:3.5"}, Role.HELPER, False),
        ({"name": "daprd"}, Role.HELPER, False),
        ({"hook": ["pilot-agent", "wait"]}, Role.PROXY, True),
        ({"hook": ["/usr/lib/linkerd/linkerd-await", "--shutdown"]}, None, False),
        ({"image": "releases-docker.jfrog.io/jfrog/router:7"}, Role.PROXY, False),
        ({"image": "ghcr.io/apollographql/router:v2"}, None, False),
        ({"name": "envoy"}, None, False),
        ({"name": "invoice-exporter"}, None, False),
        ({"name": "istio-proxy-config"}, None, False),
    ],
)
def test_proxies_and_helpers(fields, role, mesh):
    found = facts(**fields)
    assert (found.role, found.mesh) == (role, mesh)


LIFE_CYCLE = "--entryPoints.{}.transport.lifeCycle.{}"
SPRING = "SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE"


@pytest.mark.parametrize(
    ("fields", "reserve"),
    [
        ({"args": [LIFE_CYCLE.format("web", "graceTimeOut=1m30s")]}, 90),
        ({"args": [LIFE_CYCLE.format("web", "requestAcceptGraceTimeout").lower(), "40"]}, 50),
        ({"args": [LIFE_CYCLE.format(n, f"graceTimeOut={n}s") for n in (20, 70, 30)]}, 70),
        ({"env": {"TRAEFIK_ENTRYPOINTS_WEB_TRANSPORT_LIFECYCLE_GRACETIMEOUT": "25s"}}, 25),
        ({"env": {SPRING: "30s"}}, 30),
        ({"env": {SPRING: "PT1M"}}, 60),
        ({"env": {SPRING: "20500"}}, 21),
        ({"env": {"JAVA_OPTS": "-Xmx1g -Dspring.lifecycle.timeout-per-shutdown-phase=2m"}}, 120),
        ({"env": {"QUARKUS_SHUTDOWN_DELAY": "5", "QUARKUS_SHUTDOWN_TIMEOUT": "20s"}}, 20),
        ({"command": ["sh", "-c", "exec gunicorn --graceful-timeout 45 app:wsgi"]}, 45),
        ({"args": ["--min-sigterm-delay=5s", "--max-sigterm-delay=30s"]}, 35),
        ({"env": {"JAVA_OPTS_APPEND": "-Dquarkus.shutdown.timeout=40"}}, 40),
        ({"image": "vllm/vllm-openai:v0.18.0", "args": ["--shutdown-timeout", "300"]}, 300),
        ({"command": ["sh", "-c", "bundle exec sidekiq -q mail -t 90"]}, 90),
        ({"args": ["-shutdown-grace-period-seconds=45"]}, 45),
        ({"image": "docker.io/kumahq/kuma-dp:2.9.0"}, 30),
        ({"env": {"PROXY_CONFIG": '{"concurrency":2,"terminationDrainDuration":"120s"}'}}, 120),
        ({"env": {"SOLR_STOP_WAIT": "55"}}, None),
        ({"args": ["--shutdown-timeout", "30000", "-t", "4", "--queue", "sidekiq"]}, None),
        ({"env": {SPRING: "$(TIMEOUT)"}}, None),
        ({"env": {SPRING: "-5s"}}, None),
        ({"env": {SPRING: "\u0663\u0660s"}}, None),
        ({"env": {"GRACEFUL_TIMEOUT": "30000"}}, None),
        ({"args": ["--graceful-timeout"]}, None),
        ({"args": ["--dapr-graceful-shutdown-seconds", "-1"]}, None),
    ],
)
def test_an_apps_own_drain(fields, reserve):
    assert facts(**fields).reserve == reserve


@pytest.mark.parametrize(
    ("hook", "announces"),
    [
        (["sh", "-c", "curl -X POST localhost:9901/drain_listeners?graceful; sleep 15"], True),
        (["wget", "--post-data", "", "127.0.0.1:19000/healthcheck/fail"], True),
        ({"httpGet": {"path": "/healthcheck/fail", "port": 8080}}, True),
        ({"httpGet": {"path": "/healthcheck/fail", "port": 9901}}, False),
        (["redis-cli", "-p", "26379", "SENTINEL", "failover", "main"], True),
        (["bash", "-ec", "/opt/bitnami/scripts/start-scripts/prestop-redis.sh"], True),
        (["sh", "-c", "curl -X POST localhost:9901/drain_listeners"], False),
        (["sh", "-c", "curl -d '' localhost:9901/healthcheck/fail; sleep 5; kill 1"], False),
        (["sh", "-c", "kong drain && kong quit"], False),
        (["sh", "-c", "kong drain;" + " " * 5000 + "kong quit"], False),
        ({"sleep": {"seconds": 5}}, False),
    ],
)
def test_a_hook_that_only_announces(hook, announces):
    assert facts(hook).announces is announces


def test_a_hook_that_drains_by_itself():
    assert facts(["/bin/contour", "envoy", "shutdown", "--check-delay=0s"]).drains_itself
    assert facts(["envoy-gateway", "envoy", "shutdown"]).drains_itself
    assert not facts(["contour", "envoy"]).drains_itself
    knative = {"httpGet": {"path": "/wait-for-drain", "port": 8022}}
    assert facts(knative, {"K_REVISION": "shop-00001"}).drains_itself
    assert not facts(knative).drains_itself


QUARKUS = {"QUARKUS_SHUTDOWN_DELAY": "15s", "QUARKUS_SHUTDOWN_TIMEOUT": "5s"}


@pytest.mark.parametrize(
    ("fields", "delay", "reserve"),
    [
        ({"args": [LIFE_CYCLE.format(n, f"requestAcceptGraceTimeout={n}") for n in (9, 7)]}, 7, 19),
        ({"args": [LIFE_CYCLE.format("web", "graceTimeOut=20s")]}, 0, 20),
        ({"image": "ghcr.io/zalando/skipper:v0.22"}, 45, 45),
        ({"command": ["skipper", "-wait-for-healthcheck-interval=0"]}, 0, None),
        ({"args": ["/nginx-ingress-controller", "--shutdown-grace-period=30"]}, 30, 30),
        ({"env": QUARKUS | {"QUARKUS_SHUTDOWN_DELAY_ENABLED": "true"}}, 15, 20),
        ({"env": QUARKUS}, 0, 5),
        ({"env": {"KC_SHUTDOWN_DELAY": "30s"}}, 30, 40),
        ({"env": {"KC_SHUTDOWN_TIMEOUT": "90s"}}, 0, 90),
    ],
)
def test_a_program_that_delays_itself(fields, delay, reserve):
    assert (facts(**fields).delay, facts(**fields).reserve) == (delay, reserve)


@pytest.mark.parametrize(
    ("argv", "lead"),
    [
        (["kong", "quit", "--wait=15"], 15_000),
        (["/usr/local/bin/kong", "quit", "-p", None, "-w", "7"], 7000),
        (["kong", "quit", "--wait", None], None),
        (["kong", "quit", "--wait"], None),
        (["kong", "quit", "--wait=-3"], None),
        (["kong", "quit"], None),
        (["kong", "stop", "--wait=15"], None),
        ([None, "quit"], None),
        ([], None),
    ],
)
def test_a_command_that_waits_first(argv, lead):
    assert command_lead(argv) == lead


def test_what_the_reader_and_the_wrapper_ask():
    assert limiting_variable(["/opt/solr/bin/solr", "stop", None]) == "SOLR_STOP_WAIT"
    assert limiting_variable(["solr", "status"]) is None
    assert proves_a_shell("varnishadm") and not proves_a_shell("nginx")


def test_facts_say_what_was_used_and_can_be_keys():
    found = facts(image="nginx", name="reloader")
    assert [(fact.program, fact.statement) for fact in found.used] == [
        ("config reloader", "it is a helper"),
        ("nginx", "its image has a shell"),
    ]
    assert {found: 1}[facts(image="nginx:1", name="reloader")] == 1
    assert facts() is NO_FACTS


@pytest.mark.parametrize(
    ("fields", "statements"),
    [
        (
            {"hook": ["sh", "-c", "sleep 2; kong quit -w 5"]},
            ["`kong quit --wait` waits before it stops anything"],
        ),
        ({"hook": ["kong", "quit"]}, []),
        ({"hook": ["solr", "stop"]}, ["`solr` needs a shell, so the image has one"]),
        (
            {"hook": ["solr", "stop"], "image": "solr:9", "env": {"SOLR_STOP_WAIT": "55"}},
            ["its image has a shell", "`solr stop` takes at most SOLR_STOP_WAIT seconds"],
        ),
    ],
)
def test_facts_about_commands_are_named_too(fields, statements):
    assert [fact.statement for fact in facts(**fields).used] == statements


def test_huge_texts_are_neither_scanned_nor_copied():
    huge = "-a/b_c. " * 100_000
    fields = {"name": huge, "image": huge, "args": [huge, "--graceful-timeout", huge]}
    env = [{"name": name, "value": huge} for name in (huge, SPRING, "JAVA_OPTS")]
    made = msgspec.convert(container([huge, huge], env=env, **fields), Container)
    tracemalloc.start()
    try:
        found = facts_of(made, made.pre_stop)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found is NO_FACTS and peak < len(huge) / 20


ANNOUNCE = ["sh", "-c", "curl -X POST localhost:9901/healthcheck/fail; sleep 15"]


def test_an_announcement_that_the_delay_holds_back_is_reported():
    _, plan = mutate(pod(container(ANNOUNCE), settings=ON))
    assert "holds it back for 10s; set lameduck.io/order" in message(plan, "hook-announces")


@pytest.mark.parametrize("order", ["hook-first", "delay-first"])
def test_an_order_that_the_user_chose_is_not_questioned(order):
    _, plan = mutate(pod(container(ANNOUNCE), settings={"order": order}))
    assert "hook-announces" not in ids(plan)


DISTROLESS = "gcr.io/distroless/static:nonroot"


def mounting(path):
    return {"volumeMounts": [{"name": "tools", "mountPath": path}]}


@pytest.mark.parametrize(
    ("hook", "fields", "severity"),
    [
        (["/bin/sh", "-c", "printf bye"], {}, "warning"),
        (["bash", "/stop.sh"], {}, "warning"),
        (["/bin/sleep", "20"], {}, "info"),
        (["/app", "stop"], {}, None),
        (["/busybox/sh", "-c", "printf bye"], {}, "warning"),
        (["/tools/sh", "-c", "printf bye"], mounting("/tools/"), None),
        (["sh", "-c", "printf bye"], mounting("/bin/sh"), None),
    ],
)
def test_a_hook_that_names_a_shell_that_is_not_there(hook, fields, severity):
    _, plan = mutate(pod(container(hook, image=DISTROLESS, **fields), settings=ON))
    found = [finding.severity for finding in plan.findings if finding.id == "hook-broken"]
    assert found == ([severity] if severity else [])


@pytest.mark.parametrize(
    ("profile", "grace", "wrapper", "text"),
    [
        ("varnish-announce", 60, "/bin/sh delay-first 10 20", "vcl.inline"),
        ("announce-file", 40, "/bin/sh delay-first 10", ">/tmp/lameduck"),
    ],
)
def test_a_recipe_reaches_the_main_container_only(profile, grace, wrapper, text):
    ports = [{"containerPort": 80}]
    containers = container(name="web", ports=ports), container(name="other", ports=ports)
    before = pod(*containers, settings={"profile": profile})
    after, _ = mutate(before)
    assert summary(before, after) == [wrapper, f"sleep {grace - 30}"]
    assert grace_of(after) == grace and text in argv_of(after)[-1]
    assert not mutate(after)[1].patch

    before = pod(*containers, settings={"profile.other": profile})
    assert summary(before, mutate(before)[0]) == ["sleep 10", wrapper]
