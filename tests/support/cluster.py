"""Live objects for the audit's tests, and a stand-in that serves them as lists."""

import json
from collections import defaultdict
from copy import deepcopy
from functools import cache

import jsonpatch
import yaml

from tests.support.commands import ROOT
from tests.support.pods import container, pod
from webhook.audit.scan import AuditScope, scan
from webhook.audit.webhooks import NamedConfig
from webhook.cluster.client import ClusterError
from webhook.planner import Config, Namespace, plan, read_pod

SOLR_STOP = ["solr", "stop", "-p", "8983"]


def live_pod(name="web-abc-1", settings=None, hook=None, owner=("ReplicaSet", "web-abc"), **spec):
    labels = {"app": "web", "pod-template-hash": "abc"}
    app = container(hook or None, readinessProbe={"tcpSocket": {"port": 80}})
    made = pod(app, name=name, settings=settings, grace=None, labels=labels)
    owners = [{"kind": owner[0], "name": owner[1], "controller": True}] if owner else []
    made["metadata"] |= {"namespace": "shop", "ownerReferences": owners}
    made["metadata"].setdefault("annotations", {})
    made["spec"] |= {"nodeName": "n1", **spec}
    return made


def admitted(manifest, config=None, enabled=None):
    """The pod as the webhook leaves it."""
    result = plan(read_pod(manifest), config or Config(), Namespace("shop", enabled))
    return jsonpatch.apply_patch(manifest, list(result.patch))


def named(name, labels=None, **fields):
    return {"metadata": {"name": name, "namespace": "shop", "labels": labels or {}}, **fields}


class Lists:
    """Answers as `Cluster.request` does, two objects a page. `errors` are by the path's end."""

    namespace = "shop"

    def __init__(self, errors=None, kubelets=None, **objects):
        self.objects = defaultdict(list, {"namespaces": [named("shop")]} | objects)
        self.errors, self.kubelets = errors or {}, kubelets or {}

    def request(self, method, path, query=None, timeout=None):
        assert method == "GET"
        start = int((query or {}).get("continue", 0))
        for ending, status in self.errors.items():
            if (f"{path}@{start}" if "@" in ending else path).endswith(ending):
                raise ClusterError(f"failed with {status}", status)
        parts = path.split("/")
        if parts[-1] == "configz":
            return json.dumps({"kubeletconfig": self.kubelets[parts[-3]]}).encode()
        if parts[1] == "apis" and len(parts) == 4:
            served = [{"name": plural} for plural, items in self.objects.items() if items]
            return json.dumps({"resources": served}).encode()
        if parts[-2] == "nodes":
            return self._one("shop", *parts[-2:])
        if parts[-4:-3] == ["namespaces"]:
            return self._one(*parts[-3:])
        items = self.objects[parts[-1]]
        if parts[-3] == "namespaces":
            items = [item for item in items if item["metadata"]["namespace"] == parts[-2]]
        metadata = {"continue": str(start + 2)} if items[start + 2 :] else {}
        return json.dumps({"metadata": metadata, "items": items[start : start + 2]}).encode()

    def _one(self, namespace, plural, name):
        for item in self.objects[plural]:
            if (item["metadata"]["namespace"], item["metadata"]["name"]) == (namespace, name):
                return json.dumps(item).encode()
        raise ClusterError(f'{plural} "{name}" not found', 404)


@cache
def _plain_manifests():
    return list(yaml.safe_load_all((ROOT / "deploy/manifests/lameduck.yaml").read_text()))


def installed(config="{}", ready=2):
    """The plain manifests as the lists of a cluster, with this config and so many replicas."""
    objects = defaultdict(list)
    for each in deepcopy(_plain_manifests()):
        objects[f"{each['kind'].lower()}s"].append(each)
    objects["deployments"][0]["spec"]["template"]["metadata"]["annotations"]["config.yaml"] = config
    objects["deployments"][0]["status"] = {"readyReplicas": ready}
    for webhook in objects["mutatingwebhookconfigurations"][0]["webhooks"]:
        webhook["clientConfig"]["caBundle"] = "Y2E="
    wanted = ("deployments", "mutatingwebhookconfigurations", "services")
    return {plural: objects[plural] for plural in wanted}


def audit(*pods, config=None, assume_enabled=False, draining=None, **cluster):
    scope = AuditScope(None, None, "kubelets" in cluster, assume_enabled, draining=draining)
    given = NamedConfig(config, "config.yaml") if config else None
    return scan(with_webhook(pods=list(pods), **cluster), scope, given, lambda step: None)


def with_webhook(webhook=None, **cluster):
    """Lists with a ready webhook, or this one, and unless told otherwise the Deployment web."""
    cluster.setdefault("deployments", [named("web", spec={"replicas": 3})])
    for plural, objects in (installed() if webhook is None else webhook).items():
        cluster[plural] = [*cluster.get(plural, ()), *objects]
    return Lists(**cluster)


def findings_of(*pods, **options):
    """The findings of the only workload by id, but for the budget that it lacks."""
    [(_, found)] = audit(*pods, **options).workloads
    return {entry.id.value: entry for entry in found if entry.id != "no-budget"}
