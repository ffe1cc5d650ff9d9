"""Stands in for the Solr operator 0.9: it makes a SolrCloud's pods, and restarts and scales them.

The pods have the operator's names, Services, hook, grace period and readiness gate. Their probes
are more frequent and more patient, and their JVMs are tuned to start quickly on a small machine.
"""

import json
import time
import urllib.parse
import urllib.request
from contextlib import suppress

from tests.e2e.harness import images, manifests, places
from tests.e2e.harness.cli import lameduck
from tests.e2e.harness.waiting import wait_until

PORT = 8983
NAME = "search-solrcloud"
_GATE = "solr.apache.org/isNotStopped"
_PREFIX = str(places.SOLR_PREFIX)
_LEAN = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
_SHARE = {"requests": {"cpu": "100m"}}  # with none, a pod yields to everything else
_IMAGE_ENV = {
    "PATH": f"/opt/solr/bin:{_PREFIX}/bin:/usr/bin:/bin",
    "SOLR_JETTY_HOST": "0.0.0.0",
    "SOLR_LOGS_DIR": "/var/solr/data/logs",
    "SOLR_PID_DIR": "/tmp",
}
_IMAGE_VOLUMES = [
    {"name": "java", "hostPath": {"path": _PREFIX}},
    {"name": "solr", "hostPath": {"path": f"{_PREFIX}/libexec/apache-solr"}},
]
_IMAGE_MOUNTS = [{"name": "java", "mountPath": _PREFIX}, {"name": "solr", "mountPath": "/opt/solr"}]


def log(event):
    print(time.strftime("%T"), event, flush=True)


class Cloud:
    """The SolrCloud "search". Each pod keeps its data and logs in a folder below `storage`."""

    def __init__(self, kubectl, image, storage, spec):
        self.kubectl, self.image, self.storage, self.spec = kubectl, image, storage, spec
        self.options = spec["customSolrKubeOptions"]["podOptions"]
        self.pods = [f"{NAME}-{index}" for index in range(spec["replicas"])]
        self.address = None  # the common Service's

    def start(self):
        headless = manifests.service(NAME, PORT)
        headless["metadata"]["name"] += "-headless"
        headless["spec"] |= {"clusterIP": "None", "publishNotReadyAddresses": True}
        services = [manifests.service("zookeeper", 2181), manifests.service(NAME, PORT), headless]
        self.kubectl.apply(_zookeeper(self.image), *services)
        self.kubectl.wait_ready("zookeeper", timeout=300)
        self.address = self.kubectl.get("service", NAME)["spec"]["clusterIP"]
        # The first pods have no old address to outwait, so only later ones get init containers.
        self._apply(init_containers=[])
        self._admit(*self.pods)
        self._apply(self.options.get("initContainers", []))

    def restart(self):
        """A managed update: one pod at a time, and the overseer last."""
        overseer = self.admin("OVERSEERSTATUS")["leader"]
        for pod in sorted(self.pods, key=lambda pod: self.node_name(pod) == overseer):
            self._set_gate(pod, False)
            self.kubectl("delete", "pod", pod)
            log(f"{pod} has gone")
            self._admit(pod)

    def scale_down(self):
        """Move the last pod's replicas to the others, and then remove it."""
        pod = self.pods.pop()
        self._set_gate(pod, False)
        source = self.node_name(pod)
        self.admin("REPLACENODE", sourceNode=source, parallel="true", waitForFinalState="true")
        log(f"{pod} is empty")
        self.kubectl("scale", "statefulset", NAME, f"--replicas={len(self.pods)}")
        self.kubectl.wait_gone("pod", pod)

    def node_name(self, pod):
        return f"{pod}.{NAME}-headless.{self.kubectl.namespace}:{PORT}_solr"

    def get(self, path, **parameters):
        url = f"http://{self.address}:{PORT}/solr/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=120) as response:
            return json.load(response)

    def admin(self, action, **parameters):
        return self.get("admin/collections", action=action, **parameters)

    def status(self):
        return self.admin("CLUSTERSTATUS")["cluster"]

    def _admit(self, *pods):
        """Open the pods' gates, and wait until they and all replicas serve."""
        for pod in pods:
            wait_until(lambda pod=pod: self.kubectl.get("pod", pod), f"{pod} to be made")
            self._set_gate(pod, True)
        self.kubectl.wait_ready(*pods, timeout=300)
        log(f"{', '.join(pods)} ready")
        wait_until(self._is_green, "every replica to be active", timeout=300, interval=1)

    def _is_green(self):
        with suppress(OSError):
            cluster = self.status()
            return len(cluster["live_nodes"]) == len(self.pods) and all(
                collection["health"] == "GREEN" for collection in cluster["collections"].values()
            )
        return False

    def _apply(self, init_containers):
        injected = lameduck("inject", "-", stdin=json.dumps(self._stateful_set(init_containers)))
        assert injected.returncode == 0, injected.stderr
        self.kubectl("apply", "-f", "-", stdin=injected.stdout)

    def _set_gate(self, pod, is_open):
        log(f"{pod} {'starts' if is_open else 'leaves the Service'}")
        patch = {"status": {"conditions": [{"type": _GATE, "status": str(is_open)}]}}
        self.kubectl("patch", "pod", pod, "--subresource=status", "--patch", json.dumps(patch))

    def _stateful_set(self, init_containers):
        volumes = self.options.get("volumes", [])
        env = _IMAGE_ENV | {
            "SOLR_JAVA_MEM": "-Xms256m -Xmx256m",
            "SOLR_HOME": "/var/solr/data",
            "SOLR_HOST": f"$(POD_NAME).{NAME}-headless.{self.kubectl.namespace}",
            "SOLR_STOP_WAIT": "55",
            "GC_TUNE": _LEAN,
            "ZK_HOST": "zookeeper:2181",
            "SOLR_OPTS": self.spec.get("solrOpts", ""),
        }
        health = {"path": "/solr/admin/info/health", "port": PORT}
        solr = manifests.container(
            "solrcloud-node",
            ["solr", "stop", "-p", str(PORT)],
            image=self.image,
            command=["solr", "start", "-f"],
            ports=[{"name": "solr-client", "containerPort": PORT}],
            env=[
                {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
                *({"name": name, "value": value} for name, value in env.items()),
                *self.options.get("envVars", []),
            ],
            resources=_SHARE,
            readinessProbe={"httpGet": health, "periodSeconds": 2, "timeoutSeconds": 10},
            volumeMounts=[
                *_IMAGE_MOUNTS,
                {"name": "data", "mountPath": "/var/solr/data", "subPathExpr": "$(POD_NAME)"},
                *(volume["defaultContainerMount"] for volume in volumes),
            ],
        )
        pod = manifests.busybox_pod(
            NAME,
            solr,
            initContainers=[each | {"image": images.BUSYBOX} for each in init_containers],
            volumes=[
                *_IMAGE_VOLUMES,
                {"name": "data", "hostPath": {"path": str(self.storage)}},
                *({"name": volume["name"], **volume["source"]} for volume in volumes),
            ],
            nodeName=places.NODE_NAME,
            readinessGates=[{"conditionType": _GATE}],
            securityContext={"runAsUser": 8983},
            terminationGracePeriodSeconds=60,
        )
        pod["metadata"]["annotations"] = self.options["annotations"]
        return manifests.workload(
            "StatefulSet",
            pod,
            replicas=len(self.pods),
            serviceName=f"{NAME}-headless",
            podManagementPolicy="Parallel",
            updateStrategy={"type": "OnDelete"},
        )


def _zookeeper(image):
    """One server, from the jars that come with Solr."""
    jars = "/opt/solr/server/solr-webapp/webapp/WEB-INF/lib/*:/opt/solr/server/lib/ext/*"
    options = "-Xmx64m -Dzookeeper.admin.enableServer=false -Dzookeeper.forceSync=no"
    main = "org.apache.zookeeper.server.ZooKeeperServerMain 2181 /tmp/data"
    server = manifests.container(
        image=image,
        command=f"{_PREFIX}/bin/java {_LEAN} {options} -cp {jars} {main}".split(),
        resources=_SHARE,
        readinessProbe={"tcpSocket": {"port": 2181}, "periodSeconds": 2},
        volumeMounts=_IMAGE_MOUNTS,
    )
    return manifests.busybox_pod(
        "zookeeper", server, volumes=_IMAGE_VOLUMES, nodeName=places.NODE_NAME
    )
