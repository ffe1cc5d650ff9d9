"""What must hold for any bytes. Each target has seeds to start from."""

import base64
import json
import math
import re
from random import Random

import jsonpatch

from tests import fixtures
from tests.support.generate import any_pod
from tests.unit.shell.test_reader_differential import any_script
from webhook.config import read_config
from webhook.planner.settings import values
from webhook.server.admission import ROUTES, Admission
from webhook.server.metrics import Metrics
from webhook.shell import CostBudget, read_argv

ENV = {"A": "5", "B": "a b", "C": None, "SOLR_STOP_WAIT": "55"}
CONFIG = read_config({"allowAnnotationCommands": True, "toolboxImage": "busybox:musl"})
_METRICS = Metrics()
ADMISSIONS = [Admission(route, CONFIG, _METRICS) for route in ROUTES]


def hook(data):
    text = data.decode(errors="replace")
    for argv in (["sh", "-c", text], ["bash", "-c", text, "name", "3"], text.split("\0")):
        reading = read_argv(argv, ENV, CostBudget())
        assert 0 <= reading.lead <= reading.sleeps <= reading.longest
        assert not reading.only_sleeps or reading.lead == reading.longest


def duration(data):
    text = data.decode(errors="replace")
    try:
        seconds = values.duration(text)
    except ValueError as error:
        assert "a duration" in str(error)
        return
    units = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}
    terms = re.findall(r"([0-9.]+) *([a-z]*)", text.lower())
    exact = math.fsum(float(number) * units[unit] for number, unit in terms)
    assert exact - 1e-6 <= seconds < exact + 1 + 1e-6 and seconds <= values.MAX_SECONDS


def review(data):
    for admission in ADMISSIONS:
        response = _respond(admission, data)
        if "patch" in response:
            document = json.loads(data.decode(errors="replace"), strict=False)
            request = document["request"]
            patch = json.loads(base64.b64decode(response["patch"]))
            request["object"] = jsonpatch.apply_patch(request["object"], patch)
            assert "patch" not in _respond(admission, json.dumps(document).encode())


def _respond(admission, body):
    status, reply = admission.review(body)
    assert status in (200, 400)
    response = json.loads(reply)["response"] if status == 200 else {}
    for warning in response.get("warnings", ()):
        assert len(warning) <= 256 and warning.isprintable()
        assert not warning.startswith("internal-error")
    return response


def _hook_seeds():
    for case in fixtures.hook_cases():
        argv = case["container"]["lifecycle"]["preStop"].get("exec", {}).get("command", ["true"])
        yield from (argv[-1], "\0".join(argv))
    yield from (any_script(Random(seed), 3) for seed in range(200))


def _review_seeds():
    admission = ADMISSIONS[1]
    for pod in (any_pod(Random(seed)) for seed in range(150)):
        first = review_of(pod)
        patch = base64.b64decode(_respond(admission, first.encode()).get("patch", "W10="))
        stored = jsonpatch.apply_patch(pod, json.loads(patch))
        yield from (first, review_of(stored))
    running = stored | {"status": {"phase": "Running"}}
    yield review_of(None, operation="DELETE", oldObject=running, options={"gracePeriodSeconds": 0})
    workload = {"spec": {"replicas": 2, "template": pod}}
    for operation in ("CREATE", "UPDATE", "DELETE"):
        kind = {"group": "apps", "version": "v1", "kind": "StatefulSet"}
        yield review_of(workload, operation=operation, kind=kind, oldObject=workload)


def review_of(obj, **fields):
    request = {"uid": "1", "kind": {"kind": "Pod"}, "operation": "CREATE", "object": obj} | fields
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    return json.dumps(review, separators=(",", ":"))


TARGETS = {
    "hook": (hook, _hook_seeds),
    "duration": (duration, lambda: ["30", " 1M30s ", "1.5m", "500ms", "1h 2m .5s"]),
    "review": (review, _review_seeds),
}
