"""Variables that a shell rewrites or chokes on, with the wrapper really run under each shell."""

import os
import socket
import subprocess
import time

import pytest

from tests.support import pods
from tests.support.planner import argv_of, hook_of, message, mutate
from tests.support.shells import CONFIG, ORDERS, SHELLS, Image, edited, hurried, need

PAUSE = 0.05
FROM_A_SECRET = {"valueFrom": {"secretKeyRef": {"name": "db", "key": "k"}}}
SHELL_OPTIONS = "allexport errexit keyword monitor noexec noglob nounset pipefail posix xtrace"
DISTURBING = [
    *({"SHELLOPTS": option} for option in SHELL_OPTIONS.split()),
    {"OPTIND": "x"},
    {"OPTIND": ""},
    {"BASHOPTS": "lastpipe:failglob"},
    {"BASH_ENV": "./start-up", "ENV": "./start-up"},
    {"BASH_FUNC_sleep%%": "() { :; }", "BASH_FUNC_exec%%": "() { :; }"},
    {"POSIXLY_CORRECT": "1", "IFS": "1/e"},
]
UNSEEN = {"a.b": 'it\'s $(a) \\ `b` "c" ${d}\n\n', "-u": "", "1st": "\udcff'; exit; '", "é": "="}
FORMS = {
    "plain": {},
    "everything": {"order": "hook-first", "before": '["/bin/true"]', "wait_for_connections": "1m"},
    "wait": {"wait_for_connections": "1m"},
}


@pytest.fixture(params=SHELLS)
def image(request, tmp_path):
    return Image(tmp_path, request.param)


@pytest.fixture(scope="module")
def idle_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield [{"containerPort": server.getsockname()[1]}]


def declared(env):
    return [{"name": name, "value": value} for name, value in env.items()]


def assert_works(image, argv, env):
    """It pauses, runs the hook once with these variables, and passes on its exit status."""
    began = time.monotonic()
    assert image.run(hurried(argv, PAUSE), STATUS="7", **env) == 7, env
    assert time.monotonic() - began >= PAUSE, env
    assert image.log.read_text() == "hook\n", env
    assert image.received_env().items() >= env.items()


@pytest.mark.parametrize("form", FORMS)
def test_no_variable_costs_the_delay_or_the_hook(image, form, idle_port):
    image.add("start-up", 'echo start-up >>"$LOG"')
    for env in DISTURBING:
        fields = {"env": declared(env), "ports": idle_port}
        assert_works(image, image.wrap(["report"], fields, **FORMS[form]), env)


@pytest.mark.parametrize("form", FORMS)
def test_nor_under_a_bash_that_the_spec_names(tmp_path, form, idle_port):
    image = Image(tmp_path, "bash")
    image.add("start-up", 'echo start-up >>"$LOG"')
    for env in DISTURBING:
        fields = {"env": declared(env), "ports": idle_port, "command": ["bash", "-c", "app"]}
        argv = image.wrap(["report"], fields, shell="auto", **FORMS[form])
        assert "bash" in argv
        assert_works(image, argv, env)


@pytest.mark.parametrize("value", ["x", "7"])
def test_every_variable_that_bash_knows_reaches_the_hook(image, value):
    listed = subprocess.check_output([need("bash"), "-c", "compgen -v"], env={}, text=True)
    own = {"PATH", "PS1", "PS2", "PS4", "_"}
    env = dict.fromkeys({*listed.split(), "OLDPWD", "POSIXLY_CORRECT"} - own, value)
    assert_works(image, image.wrap(["report"], {"env": declared(env)}), env)


def test_a_bash_hook_and_before_each_read_their_start_up_file_once(tmp_path):
    image = Image(tmp_path, "bash")
    image.add("start-up", 'greet() { echo "$1" >>"$LOG"; }; greet start-up')
    os.mkfifo(tmp_path / "gate")
    env = {"BASH_ENV": "./start-up"}
    hook = ["bash", "-c", "read <gate; greet hook"]
    argv = image.wrap(hook, {"env": declared(env)}, shell="auto", before="greet before; echo >gate")
    assert image.run(hurried(argv), **env) == 0
    assert sorted(image.log.read_text().split()) == ["before", "hook", "start-up", "start-up"]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("others", [{}, {"a.b": "1"}, {"OPTIND": "x"}])
@pytest.mark.parametrize("source", [{"value": "/opt/bin:$(PATH)"}, FROM_A_SECRET])
def test_a_path_with_no_sleep_on_it(image, order, others, source):
    fields = {"env": [{"name": "PATH", **source}, *declared(others)]}
    argv = image.wrap(["report"], fields, order=order)
    assert_works(image, argv, {"PATH": str(image.folder), **others})


def test_a_native_sleep_inside_a_wrapper_is_found_on_such_a_path(tmp_path):
    image, env = Image(tmp_path, "dash"), {"PATH": "/opt/bin"}
    argv = image.wrap({"sleep": {"seconds": 1}}, {"env": declared(env)}, delay="0", before=":")
    assert argv[-1] == "1" and image.run(argv, **env) == 0


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("others", [{}, {"a.b": "1"}, {"OPTIND": "x"}])
def test_a_path_that_the_spec_does_not_show(image, form, others, idle_port):
    argv = image.wrap(["report"], {"env": declared(others), "ports": idle_port}, **FORMS[form])
    assert_works(image, argv, {"PATH": str(image.folder), **others})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shell", ["dash", "bash"])
@pytest.mark.parametrize("source", [{}, {"image": "nginx", "envFrom": [{"secretRef": {}}]}])
def test_dotted_names_that_the_spec_does_not_show(tmp_path, shell, form, source, idle_port):
    image = Image(tmp_path, shell)
    argv = image.wrap(["report", "x=y"], source | {"ports": idle_port}, **FORMS[form])
    assert_works(image, argv, UNSEEN | {"PATH": str(tmp_path), "LANG": "C.UTF-8"})
    assert image.received("argv") == ["x=y"]
    assert not [name for name in image.received_env() if "lameduck" in name]


def test_no_command_line_holds_such_a_value(tmp_path):
    image = Image(tmp_path, "dash")
    argv = image.wrap(["report"], before="sleep 30", order="hook-first")
    # Every program that the wrapper starts writes down its arguments.
    image.add("env", '#!/bin/bash -p\necho "$*" >>"$LOG.ps"; exec /usr/bin/env "$@"')
    image.add("sed", '#!/bin/bash -p\necho "$*" >>"$LOG.ps"; exec /bin/sed "$@"')
    argv = edited(argv, r"(/usr/bin/(?=env)|/bin/(?=sed))", f"{tmp_path}/")
    assert_works(image, argv, {"db.password": "made-up"})
    lines = image.log.with_suffix(".ps").read_text()
    assert "report" in lines and "made-up" not in lines


@pytest.mark.parametrize("name", ["PWD", "OPTIND", "SHELLOPTS", "a.b"])
def test_a_value_that_only_the_kubelet_knows_leaves_the_hook_alone(name):
    app = pods.container(["/stop.sh"], env=[{"name": name, **FROM_A_SECRET}])
    stored, plan = mutate(pods.pod(app, settings={"delay": "5"}))
    assert hook_of(stored["spec"]["containers"][0]) == hook_of(app)
    assert f"the variable {name}, whose value is not literal" in message(plan, "hook-not-wrapped")


def test_the_toolbox_serves_where_only_bash_would_be_disturbed():
    app = pods.container(["/stop.sh"], env=[{"name": "SHELLOPTS", **FROM_A_SECRET}])
    stored, _ = mutate(pods.pod(app, settings={"delay": "5"}), CONFIG)
    assert argv_of(stored)[0] == "/.lameduck/busybox"


def test_a_follower_hides_what_would_disturb_a_step_that_it_did_not_ask_for():
    proxy = pods.container(name="cloud-sql-proxy", env=declared({"SHELLOPTS": "errexit"}))
    settings = {"max-delay.app": "1m", "shell": "image", "shell.cloud-sql-proxy": "image"}
    stored, _ = mutate(pods.pod(pods.container(), proxy, settings=settings))
    assert argv_of(stored, 1)[:3] == ["/usr/bin/env", "-u", "SHELLOPTS"]
