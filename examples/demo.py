"""Start the webhook, send it a pod as the API server would, and print the pod that results."""

import base64
import json
import ssl
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

import jsonpatch
import yaml

REVIEW = json.loads(Path(__file__).with_name("solr-review.json").read_text())
SERVE = [
    sys.executable,
    "-m",
    "webhook",
    "serve",
    "--host=127.0.0.1",
    "--port=0",
    "--health-port=0",
]


def send(review: dict) -> dict:
    with (
        tempfile.TemporaryDirectory() as certs,
        subprocess.Popen([*SERVE, f"--cert-dir={certs}"], stdout=subprocess.PIPE) as server,
    ):
        try:
            log = map(json.loads, server.stdout)
            port = next((line["port"] for line in log if line["message"] == "listening"), None)
            if port is None:
                sys.exit("The webhook did not start.")
            tls = ssl.create_default_context(cafile=Path(certs, "ca.crt"))
            with closing(HTTPSConnection("127.0.0.1", port, context=tls, timeout=30)) as connection:
                headers = {"Content-Type": "application/json"}
                connection.request("POST", "/mutate", json.dumps(review), headers)
                return json.load(connection.getresponse())["response"]
        finally:
            server.kill()


def shutdown(pod: dict) -> str:
    spec = pod["spec"]
    hook = spec["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    return f"{json.dumps(hook)}, grace period {spec['terminationGracePeriodSeconds']}s"


response = send(REVIEW)
sent = REVIEW["request"]["object"]
patched = jsonpatch.apply_patch(sent, json.loads(base64.b64decode(response["patch"])))
print(yaml.safe_dump(patched, sort_keys=False, width=200))
print(f"# The hook as it was sent:  {shutdown(sent)}")
print(f"# As the webhook left it:   {shutdown(patched)}")
for warning in response.get("warnings", []):
    print(f"# Warning: {warning}")
