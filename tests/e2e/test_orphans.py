"""Real PostgreSQL as PID 1, which takes any killed child for a crashed backend."""

import socket

from tests.e2e.harness import manifests, places
from tests.e2e.harness.waiting import wait_until
from tests.support.planner import mutate

PREFIX = str(places.POSTGRES_PREFIX)
START = f"""
{PREFIX}/bin/initdb --no-sync -A trust /tmp/db >/dev/null
exec {PREFIX}/bin/postgres -D /tmp/db -h '*' -k /tmp -c fsync=off 2>/events/$HOSTNAME.log"""
# A crash would begin at once, so the hook gives it a moment to show.
HOOK = ["sh", "-c", f"sleep 1; {PREFIX}/bin/pg_ctl stop -D /tmp/db -m fast"]
CASES = {
    "wait": {"wait-for-connections": "2s"},
    "before": {"before": "sleep 600 & while :; do sleep 600 | cat; sleep 1; done"},
    "all": {"wait-for-connections": "2s", "before": "sleep 600; :", "max-delay": "3s"},
    "control": {"before": "(sleep 600 & echo $! >/tmp/pid); kill -KILL $(cat /tmp/pid)"},
}


def test_postgresql_stops_cleanly(kubectl, recorder, varnish_image):
    for name, settings in CASES.items():
        database = manifests.container(
            hook=HOOK,
            image=varnish_image,
            command=["sh", "-c", START],
            ports=[{"containerPort": 5432}],
            readinessProbe={"tcpSocket": {"port": 5432}, "periodSeconds": 1},
            securityContext={"runAsUser": 65534},
            volumeMounts=[{"name": "postgres", "mountPath": PREFIX}],
        )
        volumes = [{"name": "postgres", "hostPath": {"path": PREFIX}}]
        settings = {"delay": "1s"} | settings
        pod = manifests.busybox_pod(name, database, settings=settings, volumes=volumes)
        kubectl.create(mutate(recorder.attach(pod), {"allowAnnotationCommands": True})[0])
    kubectl.wait_ready(timeout=150)
    logs = {name: recorder.folder / f"{name}.log" for name in CASES}
    wait_until(lambda: all("ready to accept" in log.read_text() for log in logs.values()), "it")

    addresses = [pod["status"]["podIP"] for pod in kubectl.items("pods")]
    clients = [socket.create_connection((address, 5432), 5) for address in addresses]
    kubectl("delete", "pods", "--all")
    for client in clients:
        client.close()

    texts = {name: log.read_text() for name, log in logs.items()}
    assert "terminated by signal" in texts.pop("control")
    for text in texts.values():
        assert "fast shutdown request" in text and "database system is shut down" in text, text
        assert "terminated by signal" not in text and "abnormal" not in text, text
