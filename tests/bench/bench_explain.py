"""`lameduck explain` from start to exit: one file, and fleets in the forms that people have."""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml

from tests.bench.commands import measure, summary
from tests.bench.table import print_table

SOLR = Path(__file__).parents[2] / "examples/solr.yaml"
SMALL, LARGE, RUNS = 200, 2000, 3
HOOKS = ["solr stop -p {n}", "sleep {n}", "nginx -s quit; while pgrep w{n}; do sleep 1; done", None]


def deployment(n):
    """No two are alike, so that no cache helps. Two in three have opted in."""
    script = HOOKS[n % len(HOOKS)]
    hook = script and {"preStop": {"exec": {"command": ["sh", "-c", script.format(n=n)]}}}
    labels = {f"app.kubernetes.io/{key}": f"{key}-{n}" for key in ("name", "instance", "version")}
    containers = [
        {
            "name": name,
            "image": f"example.test/{name}:{n}",
            "env": [{"name": f"SETTING_{k}", "value": f"{name}-{n}-{k}"} for k in range(6)],
            "ports": [{"name": "http", "containerPort": 8080}],
            "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m"}},
            "livenessProbe": {"httpGet": {"path": "/healthz", "port": "http"}},
            "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
            "lifecycle": hook if name == "app" else None,
        }
        for name in ("app", "metrics")
    ]
    annotations = {"lameduck.io/delay": f"{5 + n % 60}s"} if n % 3 else {}
    volumes = [{"name": "config", "configMap": {"name": f"app-{n}"}}]
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"app-{n}", "namespace": f"team-{n % 40}", "labels": dict(labels)},
        "spec": {
            "selector": {"matchLabels": dict(labels)},
            "template": {
                "metadata": {"labels": labels, "annotations": annotations},
                "spec": {"containers": containers, "volumes": volumes},
            },
        },
    }


def write_fleet(folder, size):
    """The same workloads in each form, by the form's name."""
    items = [deployment(n) for n in range(size)]
    texts = [yaml.dump(item, Dumper=yaml.CSafeDumper) for item in items]
    (folder / "files").mkdir(parents=True)
    for n, text in enumerate(texts):
        (folder / f"files/{n}.yaml").write_text(text)
    (folder / "stream.yaml").write_text("---\n".join(texts))
    listed = {"apiVersion": "v1", "kind": "List", "items": items}
    (folder / "list.yaml").write_text(yaml.dump(listed, Dumper=yaml.CSafeDumper))
    (folder / "list.json").write_text(json.dumps(listed, indent=4))
    return {
        "a folder of files": folder / "files",
        "one stream of documents": folder / "stream.yaml",
        "one YAML List": folder / "list.yaml",
        "one JSON List": folder / "list.json",
    }


def explain(path, size, output):
    """The median seconds and the highest peak megabytes."""
    command = [sys.executable, "-m", "webhook", "explain", path]
    runs = [measure(command, output) for _ in range(RUNS)]
    # A fast answer counts only if it is whole.
    whole = f"{size} workloads in" if size > 1 else "Grace period"
    assert whole in output.read_text().replace(",", "")
    return summary(runs)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch), Path(scratch, "output")
        start, memory = explain(SOLR, 1, output)
        rows = [["`examples/solr.yaml`", 1, f"{start:.2f}", f"{memory:.0f}", ""]]
        # In another process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            small, large = pool.map(write_fleet, (folder / "s", folder / "l"), (SMALL, LARGE))
        lines = large["one stream of documents"].read_text().count("\n") // LARGE
        for form in large:
            tenth, _ = explain(small[form], SMALL, output)
            seconds, memory = explain(large[form], LARGE, output)
            growth = f"{seconds / tenth:.1f} ({(seconds - start) / (tenth - start):.1f})"
            rows.append([form, f"{LARGE:,}", f"{seconds:.2f}", f"{memory:.0f}", growth])
    print(f"Deployments of {lines} lines; the median time and the highest memory of {RUNS} runs.\n")
    growth = f"times as long as {SMALL} (without start-up)"
    print_table(["input", "workloads", "seconds", "peak MB", growth], rows)


if __name__ == "__main__":
    main()
