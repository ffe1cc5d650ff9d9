"""A pod's states on its way to its end, as a watch shows them, and a stand-in that serves them."""

import copy
import json
import queue
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.cluster import admitted, live_pod

DELETED_AT = datetime(2026, 1, 5, 10, tzinfo=UTC)


def stamp(seconds):
    return f"{DELETED_AT + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def running(manifest=None, name="web-abc-1"):
    """By default a pod with a delay of 10 s, that needs 15 s and has a grace period of 40 s."""
    pod = copy.deepcopy(manifest or admitted(live_pod(settings={"delay": "10s"})))
    pod["metadata"] |= {"name": name, "uid": f"uid-of-{name}"}

    def statuses(key):
        return [{"name": c["name"], "state": {"running": {}}} for c in pod["spec"].get(key, [])]

    pod["status"] = {
        "phase": "Running",
        "containerStatuses": statuses("containers"),
        "initContainerStatuses": statuses("initContainers"),
    }
    return pod


def deleted(pod, granted=None, at=0):
    pod = copy.deepcopy(pod)
    if granted is None:
        granted = pod["spec"].get("terminationGracePeriodSeconds", 30)
    pod["metadata"]["deletionTimestamp"] = stamp(at + granted)
    pod["metadata"]["deletionGracePeriodSeconds"] = granted
    return pod


def ended(pod, seconds, code=0, reason="", only=None):
    """With every container ended, or `only` the one of that name."""
    pod = copy.deepcopy(pod)
    status = pod["status"]
    for container in status["containerStatuses"] + status["initContainerStatuses"]:
        if only in (None, container["name"]) and "running" in container["state"]:
            exit_ = {"exitCode": code, "reason": reason, "finishedAt": stamp(seconds)}
            container["state"] = {"terminated": exit_}
    if only is None:
        status["phase"] = "Failed" if code else "Succeeded"
    return pod


def shutdown_events(pod, seconds, code=0, reason="", granted=None):
    """A delete, the containers' end, and the kubelet's own delete, which rewrites the first."""
    stopping = deleted(pod, granted)
    stopped = ended(stopping, seconds, code, reason)
    final = deleted(stopped, 0, at=seconds + 1)
    return [("MODIFIED", stopping), ("MODIFIED", stopped), ("MODIFIED", final), ("DELETED", final)]


def failed_hook(uid, seconds):
    """The watch event that brings a FailedPreStopHook event."""
    about = {"uid": uid, "fieldPath": "spec.containers{app}"}
    event = {"reason": "FailedPreStopHook", "lastTimestamp": stamp(seconds)}
    return "ADDED", event | {"involvedObject": about}


CUT, END = "cut", "end"  # what a watch's connection can do instead of sending an event


class WatchedApi(ThreadingHTTPServer):
    """Lists and watches on loopback. Its attributes are keyed by resource, such as "pods"."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.items = defaultdict(list)
        self.refused = {}  # from (verb, resource) to a status
        self.stalled = set()  # of (verb, resource)
        self.calls = defaultdict(list)  # the query of each call, by (verb, resource)
        self.events = {"pods": queue.Queue(), "events": queue.Queue()}
        self.version = 100

    def send(self, *events, resource="pods"):
        """Each is CUT, END, or a type and an object, which gets the next resourceVersion."""
        for event in events:
            if event not in (CUT, END):
                self.version += 1
                kind, item = event
                metadata = item.get("metadata", {}) | {"resourceVersion": str(self.version)}
                event = json.dumps({"type": kind, "object": item | {"metadata": metadata}}).encode()
            self.events[resource].put(event)

    def expire(self):
        self.send(("ERROR", {"code": 410, "message": "too old resource version"}), END)

    def write_kubeconfig(self, path):
        cluster = {"server": f"http://127.0.0.1:{self.server_port}"}
        context = {"cluster": "c", "user": "u", "namespace": "shop"}
        config = {
            "current-context": "x",
            "contexts": [{"name": "x", "context": context}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": "t"}}],
        }
        path.write_text(json.dumps(config))
        return path


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url, api = urlsplit(self.path), self.server
        query, resource = dict(parse_qsl(url.query)), url.path.rpartition("/")[2]
        call = ("watch" if "watch" in query else "list", resource)
        api.calls[call].append(query)
        if call in api.stalled:
            api.events[resource].get()
        elif status := api.refused.get(call):
            self._answer(status, {"message": f"cannot {call[0]} {resource}"})
        elif "watch" in query:
            self._stream(api.events[resource])
        elif "limit" not in query:  # The resource is one object's name.
            found = [
                i for i in api.items[url.path.split("/")[-2]] if i["metadata"]["name"] == resource
            ]
            self._answer(*(200, found[0]) if found else (404, {"message": "not found"}))
        else:
            items, start = api.items[resource], int(query.get("continue", 0))
            end = start + int(query["limit"])
            metadata = {"resourceVersion": str(api.version)}
            if end < len(items):
                metadata["continue"] = str(end)
            self._answer(200, {"metadata": metadata, "items": items[start:end]})

    def _answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events):
        self.close_connection = True
        self.send_response(200)
        self.send_header("Connection", "close")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while (event := events.get()) not in (CUT, END):
            self.wfile.write(b"%x\r\n%s\n\r\n" % (len(event) + 1, event))
        self.wfile.write(b"0\r\n\r\n" if event == END else b'ff\r\n{"type": "MODI')

    def log_message(self, *_):
        pass


@contextmanager
def watched_api():
    with WatchedApi() as api:
        api.handle_error = lambda *_: None  # A client that has stopped closes its connection.
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
            for events in api.events.values():
                events.put(END)
