"""The step for max-delay. Its real shell text runs against a made-up clock and kernel counters."""

import random
import socket
import time

import pytest

from tests.support import pods
from tests.support.planner import argv_of, mutate
from tests.support.shells import CONFIG, ORDERS, SHELLS, Image, edited, under_init

# It stands in for `sleep`: time passes at once, and the connections that are due are counted.
KERNEL = r"""
pass() {
  case $1 in 0) ;; 0.1) clock=$((clock + 10 + LAG));; *) clock=$((clock + $1 * 100 + LAG));; esac
  set -- $DUE; while [ $# != 0 ] && [ ${1%:*} -le $clock ]; do accepted=$((accepted + 1))
    [ ${1#*:} = 0 ] || printf ' 1: 0100007F:%04X 0100007F:%04X 06 0\n' ${1#*:} $accepted >>tcp
    shift; done; DUE=$*
  printf '%d.%02d 0\n' $((5000 + clock / 100)) $((clock % 100)) >uptime
  printf 'Tcp: a b c d e PassiveOpens g\nTcp: 1 2 3 -1 5 %d 7\nUdp: 1\n' $accepted >snmp
}
clock=0 accepted=40000; : >tcp; pass 0
"""
DELAY, LIMIT = 10, 90


def probed(period=10, name="app", **fields):
    probe = {"httpGet": {"port": 80}, "periodSeconds": period}
    return pods.container(name=name, **{"readinessProbe": probe} | fields)


def every(period, until=LIMIT + 20, first=0.5):
    return [first + n * period for n in range(int((until - first) / period) + 1)]


@pytest.fixture
def image(tmp_path):
    return Image(tmp_path, "dash")


def stay(image, times, containers=None, local=(), index=0, lag=0.01, missing=None, **pod):
    """The seconds that a container stays, if connections come at these times.

    `local` has the time and port of each connection over loopback.
    """
    settings = {"shell": "image", "delay": str(DELAY), "max-delay": str(LIMIT)}
    settings |= {f"shell.{each['name']}": "image" for each in containers or ()}
    stored, _ = mutate(pods.pod(*containers or [probed()], settings=settings, **pod), CONFIG)
    argv = [str(image.folder / "sh"), *argv_of(stored, index)[1:]]
    argv = edited(argv, missing, "/nowhere") if missing else argv
    argv = edited(edited(argv, r"\S+ sleep ", "pass "), r"/proc/(net/)?|/dev/shm/", "")
    (image.folder / ".lameduck").unlink(missing_ok=True)
    argv[2] = KERNEL + argv[2]
    due = sorted([*((at, 0) for at in times), *local])
    due = " ".join(f"{round(at * 100)}:{port}" for at, port in due)
    assert image.run(argv, DUE=due, LAG=str(round(lag * 100))) == 0
    return float((image.folder / "uptime").read_text().split()[0]) - 5000


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox"])
@pytest.mark.parametrize("phase", [0.2, 0.9, 1.6, 3.3, 7.9])
def test_it_leaves_four_to_six_seconds_after_steady_traffic(tmp_path, shell, phase):
    traffic = every(0.2, until=30)
    assert 4 <= stay(Image(tmp_path, shell), traffic + every(10, first=phase)) - traffic[-1] <= 6


@pytest.mark.parametrize("traffic", [every(0.2, until=4), [0.1], [0.2, 0.5, 0.8, 1.1]])
def test_traffic_that_ends_early_in_the_delay_adds_nothing(image, traffic):
    for first in (0.5, 2.5, 5.5, 9.5):
        assert DELAY <= stay(image, traffic + every(10, first=first)) < DELAY + 0.2


@pytest.mark.parametrize("gap", [1, 2.5, 4])
@pytest.mark.parametrize("period", [1, 5, 10, 30])
def test_it_stays_for_one_connection_every_few_seconds(image, gap, period):
    chance = random.Random(0)
    for _ in range(4):
        traffic = every(gap, 40, chance.uniform(0, gap))
        probes = every(period, first=chance.uniform(0, period))
        seconds = stay(image, traffic + probes, [probed(period)])
        assert traffic[-1] < seconds < traffic[-1] + 23, (traffic[0], probes[0])


def test_and_for_busy_traffic_that_drops_to_one_in_two_seconds(image):
    for first in (0.3, 1.1, 1.9):
        assert stay(image, every(0.2, 20) + every(2, 40, 20 + first) + every(10, first=7)) > 40


@pytest.mark.parametrize("period", [1, 2, 3, 10, 60])
def test_probes_are_no_traffic(image, period):
    chance = random.Random(period)
    for _ in range(8):
        probes = [at + chance.uniform(0, 0.3) for at in every(period, first=chance.random())]
        assert DELAY <= stay(image, probes, [probed(period)]) < DELAY + 0.2


def test_nor_are_those_of_other_containers_and_native_sidecars(image):
    containers = [probed(1), probed(2, "logs", readinessProbe={"grpc": {"port": 1}})]
    sidecar = probed(1, "agent", restartPolicy="Always")
    probes = every(1) + every(10) + every(1, first=0.7)
    assert stay(image, probes, containers, initContainers=[sidecar]) < DELAY + 0.2
    assert stay(image, probes, containers) > LIMIT - 1


@pytest.mark.parametrize("injected", [True, False])
def test_nor_those_that_a_mesh_passes_on(image, injected):
    proxy = probed(15, "istio-proxy", restartPolicy="Always")
    mesh = (
        {"initContainers": [proxy]} if injected else {"labels": {"sidecar.istio.io/inject": "true"}}
    )
    assert stay(image, every(2) * 2 + every(15), [probed(2)], **mesh) < DELAY + 0.2


@pytest.mark.parametrize(("program", "connects"), [("curl", True), ("cat", False)])
def test_an_exec_probe_excuses_a_connection_only_if_it_may_open_one(image, program, connects):
    app = probed(readinessProbe={"exec": {"command": [program, "x"]}, "periodSeconds": 2})
    assert (stay(image, every(2), [app]) < DELAY + 0.2) == connects


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox"])
def test_calls_over_loopback_are_traffic_only_on_the_servers_ports(tmp_path, shell):
    image = Image(tmp_path, shell)
    containers = [probed(ports=[{"containerPort": 80}]), pods.container(name="database-proxy")]
    to_the_proxy, to_the_server = ([(at, port) for at in every(0.5, 20)] for port in (5432, 80))
    assert stay(image, [], containers, to_the_proxy) < DELAY + 0.2
    assert stay(image, every(2, 15), containers, to_the_proxy) > 15
    assert stay(image, [], containers, to_the_server) > 19
    assert stay(image, [], [probed(), containers[1]], to_the_proxy) > 19  # it declares none


def test_a_scraper_does_not_hold_it_to_its_limit(image):
    for first in range(0, 15, 2):
        assert stay(image, every(15, first=first) + every(10)) < 50


@pytest.mark.parametrize("lag", [0.01, 0.7, 3])
def test_the_limit_holds_by_the_clock(image, lag):
    assert LIMIT <= stay(image, every(0.5), lag=lag) <= LIMIT + lag + 0.1 + (lag > 0.1)


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox"])
@pytest.mark.parametrize("file", ["/proc/net/snmp", "/proc/uptime"])
def test_with_no_count_or_no_clock_the_delay_is_the_fixed_one(tmp_path, shell, file):
    assert DELAY <= stay(Image(tmp_path, shell), every(0.5), missing=file) < DELAY + 0.2


def test_many_ports_do_not_lengthen_the_script():
    app = probed(ports=[{"containerPort": port} for port in range(1, 30_000)])
    settings = {"shell": "image", "max-delay": "1m", "before": ":"}
    assert len("".join(argv_of(mutate(pods.pod(app, settings=settings), CONFIG)[0]))) < 3000


WITH_A_PROXY = [probed(), pods.container(name="cloud-sql-proxy")]


@pytest.mark.parametrize(
    "unheard", [{"missing": "/dev/shm"}, {"hostIPC": True}], ids=["no /dev/shm", "hostIPC"]
)
@pytest.mark.parametrize("gap", [0.2, 1, 3])
def test_a_follower_that_hears_nothing_leaves_no_sooner(image, gap, unheard):
    chance = random.Random(0)
    for _ in range(4):
        times = every(gap, chance.uniform(10, 30), chance.uniform(0, gap))
        times += every(10, first=chance.uniform(0, 10))
        early = chance.uniform(-0.3, 0.3)  # its hook starts a moment before or after the other
        shifted = [max(0, at + early) for at in times]
        follower = stay(image, shifted, WITH_A_PROXY, index=1, **unheard) - early
        assert stay(image, times, WITH_A_PROXY, **unheard) <= follower
        assert not (image.folder / ".lameduck").exists()


def call_until_it_ends(server, process):
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with socket.create_connection(server.getsockname()), server.accept()[0]:
            pass
        time.sleep(0.1)
    process.communicate()


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox"])
def test_a_follower_stays_for_traffic_that_only_the_main_container_saw(tmp_path, shell):
    image = Image(tmp_path, shell)
    settings = {"delay": "2", "max-delay": "4", "shell": "image", "shell.cloud-sql-proxy": "image"}
    stored, _ = mutate(pods.pod(*WITH_A_PROXY, settings=settings))
    main, follower = (
        edited([str(tmp_path / "sh"), *argv_of(stored, index)[1:]], "/dev/shm/", "")
        for index in (0, 1)
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        began = time.monotonic()
        with image.start(main):
            call_until_it_ends(server, image.start(edited(follower, "/proc/net/snmp", "/nowhere")))
            assert time.monotonic() - began >= 4


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shell", SHELLS)
def test_real_connections_hold_it_to_its_limit_with_every_other_setting(tmp_path, shell, order):
    image = Image(tmp_path, shell)
    with socket.create_server(("127.0.0.1", 0)) as server:
        ports = {"ports": [{"containerPort": server.getsockname()[1]}]}
        others = {"before": "/bin/sleep 30; :", "command": "report a", "wait_for_connections": "1m"}
        argv = image.wrap(["replaced"], ports, max_delay="2", order=order, **others)
        began = time.monotonic()
        process = image.start(under_init(argv), STATUS="7", PATH=str(tmp_path))
        call_until_it_ends(server, process)
    assert process.returncode == 7 and time.monotonic() - began >= 2
    assert image.log.read_text() == "hook\n"
