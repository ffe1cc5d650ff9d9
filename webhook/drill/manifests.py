"""The senders' Job, and the canary's Deployment and Service."""

from typing import Any

import msgspec

from webhook.drill import canary_server
from webhook.drill.load import Load
from webhook.drill.plan import CANARY_REPLICAS, DrillPlan
from webhook.planner import ENABLED_LABEL, PREFIX

Json = dict[str, Any]

DRILL_LABEL = f"{PREFIX}drill"  # on all of them, and their pods
CONTAINER = "drill"
LINUX = {"kubernetes.io/os": "linux"}
_SECRET_FOLDER, _SECRET_KEY = "/etc/lameduck", "load.json"
# The canary stops once its traffic has ended. This only bounds a lag that never does.
_CANARY_GRACE = {"terminationGracePeriodSeconds": 600}
_NO_MESH_LABELS = {
    "sidecar.istio.io/inject": "false",
    "istio.io/dataplane-mode": "none",
    "kuma.io/sidecar-injection": "disabled",
}
_NO_MESH_ANNOTATIONS = {
    "linkerd.io/inject": "disabled",
    "consul.hashicorp.com/connect-inject": "false",
    "appmesh.k8s.aws/sidecarInjectorWebhook": "disabled",
}


def needs_secret(load: Load) -> bool:
    """Headers and data must not stand in a pod's spec, and authorities may not fit there."""
    return bool(load.headers or load.body or load.authorities)


def load_job(plan: DrillPlan, name: str, load: Load, seconds: int, lease: int) -> Json:
    container: Json = {"args": ["drill-load", f"--seconds={seconds}"]}
    spec: Json = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    spec |= _placement(plan, name)
    if needs_secret(load):
        container["args"].append(f"@{_SECRET_FOLDER}/{_SECRET_KEY}")
        container["volumeMounts"] = [{"name": "load", "mountPath": _SECRET_FOLDER}]
        spec["volumes"] = [{"name": "load", "secret": {"secretName": name}}]
    else:
        # The kubelet would expand $(NAME) in an argument, and `$$` stands for one `$`.
        container["args"].append(msgspec.json.encode(load).decode().replace("$", "$$"))
    job = {
        "parallelism": plan.senders,
        "backoffLimit": 0,
        "activeDeadlineSeconds": lease,
        "ttlSecondsAfterFinished": 10,  # time to read why it failed
        "template": _template(plan, name, container, spec),
    }
    return _object("batch/v1", "Job", name, spec=job)


def load_secret(job: Json, load: Load) -> Json:
    name = job["metadata"]["name"]
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
    data = {_SECRET_KEY: msgspec.json.encode(load).decode()}
    secret = _object("v1", "Secret", name, immutable=True, stringData=data)
    secret["metadata"]["ownerReferences"] = [owner]
    return secret


def canary_deployment(plan: DrillPlan) -> Json:
    name = plan.workload.name
    container = {
        # A pod must not take a chance pause in one sender's connections for their end.
        "args": ["drill-canary", f"--silence={max(4, 10 * plan.spacing):.0f}"],
        "env": [
            {"name": variable, "valueFrom": {"fieldRef": {"fieldPath": path}}}
            for variable, path in (("POD_NAME", "metadata.name"), ("POD_IP", "status.podIP"))
        ],
        "ports": [{"name": "http", "containerPort": canary_server.PORT}],
        "readinessProbe": {"httpGet": {"port": "http"}, "periodSeconds": 1, "timeoutSeconds": 5},
    }
    spec = {
        "replicas": CANARY_REPLICAS,
        "selector": {"matchLabels": {DRILL_LABEL: name}},
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        "template": _template(plan, name, container, _CANARY_GRACE),
    }
    return _object("apps/v1", "Deployment", name, spec=spec)


def canary_service(name: str) -> Json:
    port = {"name": "http", "port": 80, "targetPort": canary_server.PORT}
    return _object("v1", "Service", name, spec={"selector": {DRILL_LABEL: name}, "ports": [port]})


def _placement(plan: DrillPlan, name: str) -> Json:
    """One sender to a node. For a number of them, the scheduler finds nodes that have room."""
    apart = {
        "labelSelector": {"matchLabels": {DRILL_LABEL: name}},
        "topologyKey": "kubernetes.io/hostname",
    }
    if plan.request.senders != "all":
        # Only preferred: a full node must not fail the drill, or make an autoscaler add one.
        preferred = [{"weight": 100, "podAffinityTerm": apart}]
        rule = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
        return {"affinity": {"podAntiAffinity": rule}}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    nodes = [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        for node in plan.nodes
    ]
    return {
        "tolerations": [{"operator": "Exists"}],
        "affinity": {
            "nodeAffinity": {required: {"nodeSelectorTerms": nodes}},
            "podAntiAffinity": {required: [apart]},
        },
    }


def _object(version: str, kind: str, name: str, **fields: object) -> Json:
    metadata = {"name": name, "labels": _labels(name)}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def _labels(name: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": "lameduck-drill", DRILL_LABEL: name}


def _template(plan: DrillPlan, name: str, container: Json, spec: Json) -> Json:
    """A pod of lameduck's image that passes Pod Security `restricted`, and gets no delay."""
    labels, annotations = _labels(name), {ENABLED_LABEL: "false"}
    if not plan.request.mesh:
        labels |= _NO_MESH_LABELS
        annotations |= _NO_MESH_ANNOTATIONS
    common = {
        "name": CONTAINER,
        "image": plan.image,
        # No limit on CPU: a throttled client would measure its own pauses.
        "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    return {
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            # As PID 1, it would ignore a SIGTERM that comes before Python has set a handler.
            "shareProcessNamespace": True,
            "nodeSelector": LINUX,
            # No runAsUser: the image names one, and OpenShift allows only its own.
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "imagePullSecrets": [{"name": secret} for secret in plan.request.pull_secrets],
            "containers": [common | container],
            **spec,
        },
    }
