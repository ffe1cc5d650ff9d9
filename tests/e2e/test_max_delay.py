"""max-delay on three nodes, each case beside a fixed delay that loses requests."""

import time

import pytest

from tests.e2e import lingering
from tests.e2e.harness import images, manifests
from tests.e2e.harness.load import load
from tests.support.planner import mutate

DELAY, LIMIT = 10, 100
VARIANTS = {
    "fixed": {"delay": f"{DELAY}s"},
    "follows": {"delay": f"{DELAY}s", "max-delay": f"{LIMIT}s"},
}


@pytest.fixture(scope="module")
def results(cluster, varnish_image):
    kubectl = cluster.new_namespace()
    try:
        return lingering.run(kubectl, varnish_image, VARIANTS)
    finally:
        kubectl.delete_namespace()


@pytest.mark.slow
@pytest.mark.parametrize("case", ["drain", "slow", "sparse", "dns", "local"])
def test_no_request_fails_where_a_fixed_delay_is_too_short(results, case):
    fixed, follows = results[case, "fixed"], results[case, "follows"]
    print(f"{case}: {fixed.requests} failed, and {follows.requests} in {follows.stayed:.0f} s")
    assert fixed.requests.failures, "the control lost nothing, so this run shows nothing"
    assert follows.requests.successes and not follows.requests.failures
    assert follows.stayed < LIMIT


@pytest.mark.slow
@pytest.mark.parametrize("case", ["prompt", "idle"])
def test_a_pod_that_nothing_holds_goes_as_soon_as_with_the_fixed_delay(results, case):
    fixed, follows = results[case, "fixed"], results[case, "follows"]
    print(f"{case}: gone after {fixed.stayed:.1f} s and {follows.stayed:.1f} s")
    assert DELAY - 1 <= follows.stayed <= fixed.stayed + 2
    assert not follows.requests.failures


def test_a_sidecar_stays_with_the_app_and_its_own_calls_hold_neither(kubectl, recorder):
    calls = "while sleep 0.2; do wget -qO/dev/null 127.0.0.1:5432; done"
    app, proxy = (
        manifests.container(
            name,
            command=["sh", "-c", f"httpd -p {port} -h /tmp; {more} {recorder.app(name)[2]}"],
            ports=[{"containerPort": port}],
            readinessProbe={"tcpSocket": {"port": port}, "periodSeconds": 1},
        )
        for name, port, more in [
            ("app", 8080, f": >/tmp/index.html; {calls} &"),
            ("cloud-sql-proxy", 5432, ""),
        ]
    )
    pod = manifests.busybox_pod("web", app, proxy, settings={"delay": "3s", "max-delay": "2m"})
    kubectl.create(mutate(recorder.attach(pod), {"toolboxImage": images.BUSYBOX})[0])
    kubectl.wait_ready()

    with load(kubectl.get("pod", "web")["status"]["podIP"], 8080) as requests:
        kubectl("delete", "pod", "web", "--wait=false")
        time.sleep(8)
    quiet = time.time()
    assert requests.successes and not requests.failures
    app_stops, proxy_stops = (recorder.wait(each["name"]).time for each in (app, proxy))
    print(f"they stayed {app_stops - quiet:.1f} s and {proxy_stops - quiet:.1f} s past the traffic")
    # A follower that heard nothing through /dev/shm would stay 20 s more.
    assert quiet < app_stops < proxy_stops < app_stops + 15
