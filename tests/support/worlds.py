"""Workloads with the objects around them, judged both as manifests and as running pods."""

from collections import defaultdict

from tests.support.cluster import admitted, audit
from tests.support.commands import explained
from tests.support.pods import container, pod
from webhook.kube.kinds import kind_of

ON = {"enabled": "true"}
LABELS = {"app": "web"}
PROBE = {"tcpSocket": {"port": 80}}
GATEWAY_API = "gateway.networking.k8s.io/v1"
GATE_LABEL = {"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"}
ONLY_LIVE = {"statefulset-scale-down", "statefulset-at-zero"}
ONLY_OFFLINE = {"grace-extended"}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def server(hook=None, name="app", port=80, port_name="http", **fields):
    ports = [{"name": port_name, "containerPort": port}]
    return container(hook, name, **{"ports": ports, "readinessProbe": PROBE} | fields)


def thing(kind, version="v1", name="web", annotations=None, namespace="shop", **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations or {}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def service(*ports, annotations=None, name="web", **spec):
    spec = {"selector": LABELS, "ports": list(ports) or [{"port": 80}], **spec}
    return thing("Service", name=name, annotations=annotations, spec=spec)


def ingress(class_name=None, annotations=None, port=80):
    backend = {"service": {"name": "web", "port": {"number": port}}}
    spec = {"rules": [{"http": {"paths": [{"backend": backend}]}}]}
    if class_name:
        spec["ingressClassName"] = class_name
    return thing("Ingress", "networking.k8s.io/v1", annotations=annotations, spec=spec)


def gateway(class_name):
    parents = [{"name": "edge", "namespace": "infra"}]
    rules = [{"backendRefs": [{"name": "web", "port": 80}]}]
    return [
        thing("Gateway", GATEWAY_API, "edge", None, "infra", spec={"gatewayClassName": class_name}),
        thing("HTTPRoute", GATEWAY_API, spec={"parentRefs": parents, "rules": rules}),
    ]


def budget(name="web", **spec):
    spec.setdefault("selector", {"matchLabels": LABELS})
    return thing("PodDisruptionBudget", "policy/v1", name, spec=spec)


def autoscaler(least, kind="Deployment"):
    spec = {"scaleTargetRef": {"kind": kind, "name": "web"}, "minReplicas": least}
    return thing("HorizontalPodAutoscaler", "autoscaling/v2", spec=spec)


def namespace(labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}}


def workload(template=None, name="web", kind="Deployment", **spec):
    template = template or pod(server(), settings=ON, labels=LABELS)
    selector = {"matchLabels": template["metadata"]["labels"]}
    spec = {"replicas": 3, "selector": selector, "template": template} | spec
    return thing(kind, "apps/v1", name, spec=spec)


def running(objects, nodes=None, gated=True):
    """The objects as a cluster's lists, with a ready pod for each replica.

    A workload's pods run on the nodes that `nodes` gives for its name, or else each on its own.
    """
    lists = defaultdict(list)
    for each in objects:
        kind, name = kind_of(each["kind"], each["apiVersion"]), each["metadata"]["name"]
        lists[kind.plural].append(each)
        if not kind.template:
            continue
        scaled = {"kind": kind.name, "name": name}
        specs = (other.get("spec", {}) for other in objects)
        least = [spec["minReplicas"] for spec in specs if spec.get("scaleTargetRef") == scaled]
        apart = [f"{name}-node-{n}" for n in range(max([each["spec"]["replicas"], *least]))]
        for number, node in enumerate((nodes or {}).get(name, apart)):
            live = admitted(each["spec"]["template"]) | {"status": READY}
            owner = {"kind": kind.name, "name": name, "controller": True}
            live["metadata"] |= {"name": f"{name}-{number}", "namespace": "shop"}
            live["metadata"]["ownerReferences"] = [owner]
            live["spec"]["nodeName"] = node
            if gated:
                live["spec"]["readinessGates"] = [
                    {"conditionType": "target-health.elbv2.k8s.aws/a"}
                ]
            lists["pods"].append(live)
    return lists


def agreed(*objects, gated=True):
    """The findings of the workload web by id, once it is seen that explain and audit agree."""
    [report] = (each for each in explained(list(objects)) if each["name"] == "web")
    offline = [f for f in report["findings"] if f["id"] not in ONLY_OFFLINE]
    lists = running(objects, gated=gated)
    audited = audit(*lists.pop("pods", ()), **lists)
    live = [r for subject, r in audited.everything() if subject.name == "web"]
    keys = ("id", "severity", "container", "message", "accepted", "yaml")
    assert [[f[key] for key in keys] for f in offline] == [
        [getattr(result, key) for key in keys] for result in live if result.id not in ONLY_LIVE
    ]
    return {finding["id"]: finding for finding in offline}


def judged(*containers, beside=None, settings=None, kind="Deployment", rollout=None, **spec):
    """For three replicas with a sound budget, and unless told otherwise a Service."""
    template = pod(*containers or [server()], settings=settings, labels=LABELS, **spec)
    beside = [service()] if beside is None else beside
    return agreed(workload(template, kind=kind, **rollout or {}), *beside, budget(maxUnavailable=1))
