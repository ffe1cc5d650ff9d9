"""Strategies for any pod, with any settings and config."""

import json
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests import fixtures
from tests.support import pods

NAMES = ["app", "cache", "istio-proxy", "tunnel", "logs", "daprd", "cloud-sql-proxy"]
THOROUGH = int(os.environ.get("THOROUGH", 1))  # multiplies the number of generated cases


def seeded(examples):
    return settings(
        max_examples=examples * THOROUGH,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


WORDS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8) | (
    st.sampled_from(
        ["", "$HOME", "a b", "'", '"', "\\", "*", "-n", "$(id)", "`id`", "a=b", "\n", ";"]
    )
)

_HANDLERS = [
    *(case["container"]["lifecycle"]["preStop"] for case in fixtures.hook_cases()),
    *({"sleep": {"seconds": seconds}} for seconds in (0, 1, 7)),
    *({"exec": {"command": ["sleep", time]}} for time in ("0", "0.5", "4.5", "12.5", "1m", "10m")),
    *[{"httpGet": {"port": 80, "path": "a b?c=%20#d"}}, {"tcpSocket": {"port": 80}}] * 4,
    *({"exec": {"command": argv}} for argv in [["solr", "stop"], ["wget", "x"], ["-x"]] * 4),
    {"exec": {"command": ["sh", "-c", 'sleep 3; exec "$@"', "lameduck", "app"]}},
    {"exec": {"command": ["sh", "-c", 'sleep 3; exec "$@"', "lameduck"] * 2 + ["app"]}},
]
_FIELDS = [
    (
        "ports",
        [[{"containerPort": 8080, "name": "admin"}], [{"containerPort": 53, "protocol": "UDP"}]],
    ),
    (
        "env",
        [
            [],
            [{"name": "a.b", "value": "1"}],
            [{"name": "a.b", "value": "$(X)"}],
            [{"name": "SOLR_STOP_WAIT", "value": "55"}],
            [{"name": "HOLD_SECONDS", "value": "8"}],
            [{"name": "PATH", "value": "/opt/bin"}, {"name": "PWD", "value": "/"}],
            [{"name": "OPTIND", "value": "x"}, {"name": "BASH_ENV", "value": "/rc"}],
            [{"name": "SHELLOPTS", "value": "errexit"}],
        ],
    ),
    ("command", [["/bin/bash", "-c", "app"], ["/app"], ["/bin/busybox", "sh"]]),
    (
        "volumeMounts",
        [
            [],
            [{"name": "data", "mountPath": "/data"}],
            [{"name": "data", "mountPath": "/.lameduck"}],
        ],
    ),
    ("resources", [{}, {"limits": {"cpu": "1", "example.com/gpu": 1}}]),
    ("livenessProbe", [{"exec": {"command": ["sh"]}, "terminationGracePeriodSeconds": 3}]),
    ("futureField", [{"kept": True}]),
]
_TIMES = ["0", "1", "4s", "10", "25s", "1m30s", "500ms"]
_COMMANDS = ["touch /tmp/x", "sleep 20", '["wget", "x"]', '["/app", "a b"]', '["sleep", "3"]']
_PER_CONTAINER = {
    "enabled": ["true", "true", "false"],
    "delay": [*_TIMES, "max", "max"],
    "max-delay": ["off", "20s", "2m"],
    "order": ["delay-first", "hook-first"],
    "reserve": _TIMES,
    "hook-time": _TIMES,
    "shell": ["auto", "image", "toolbox"],
    "before": _COMMANDS,
    "command": _COMMANDS,
    "wait-for-connections": ["off", "5s", "2m"],
    "node-budget": _TIMES,
    "profile": ["solr", "varnish, aws-alb", "gke-spot"],
}
_WHOLE_POD = {
    "grace-policy": ["extend", "fit", "fit", "warn", "deny"],
    "containers": ["app"],
    "max-grace": ["20", "45s"],
}


def _some(random, choices, chance):
    return {key: random.choice(values) for key, values in choices if random.random() < chance}


def any_settings(random):
    found = _some(random, (_PER_CONTAINER | _WHOLE_POD).items(), 0.25)
    for key, value in _some(random, _PER_CONTAINER.items(), 0.08).items():
        found[f"{key}.{random.choice(NAMES)}"] = value
    return found | _some(random, [("dealy", ["1"]), ("reserve", ["soon"])], 0.03)


def any_container(random, name):
    container = pods.container(name=name, **_some(random, _FIELDS, 0.3))
    lifecycle = _some(random, [("postStart", [{"exec": {"command": ["warm"]}}])], 0.2)
    lifecycle |= _some(random, [("preStop", _HANDLERS)], 0.75)
    if lifecycle or random.random() < 0.3:
        container["lifecycle"] = lifecycle or random.choice([{}, None])
    return container


def any_pod(random):
    """Any pod that the API server would accept, or a template with its nulls."""
    names = ["app", *random.sample(NAMES[1:], random.randint(0, 3))]
    containers = [any_container(random, name) for name in names]
    if random.random() < 0.2:
        random.shuffle(containers)
    split = random.randint(1, len(names))
    grace = random.choice([0, 1, 3, 12, 30, 30, 30, 60, 600, 2**63 - 3])
    pod = pods.pod(*containers[:split], settings=any_settings(random), grace=grace)
    inits = [c | {"restartPolicy": "Always"} for c in containers[split:]]
    if random.random() < 0.2:
        inits.append(pods.container(name="migrate"))
    extras = [("restartPolicy", ["Never"]), ("os", [{"name": "windows"}]), ("volumes", [None, []])]
    extras.append(("hostNetwork", [True]))
    pod["spec"] |= _some(random, extras, 0.06) | ({"initContainers": inits} if inits else {})
    labels = [None, {}, {"app": "a"}, {"lameduck.io/managed": "true"}]
    pod["metadata"] |= _some(random, [("labels", labels)], 0.6)
    if "annotations" not in pod["metadata"] and random.random() < 0.5:
        del pod["metadata"]
    for container in containers:
        sleep = ((container.get("lifecycle") or {}).get("preStop") or {}).get("sleep")
        if sleep and sleep["seconds"] > grace:
            del container["lifecycle"]["preStop"]
    return json.loads(json.dumps(pod))


def any_config(random):
    config = {"allowAnnotationCommands": random.random() < 0.95}
    config |= _some(random, [("toolboxImage", ["busybox:musl"])], 0.6)
    config |= _some(random, [("toolboxMode", ["image-volume"])], 0.3)
    config |= _some(random, [("maxExtension", [0, 7, 60])], 0.2)
    if random.random() < 0.5:
        rule = {
            key: value
            for key, value in any_settings(random).items()
            if key not in ("dealy", "reserve")
        }
        config["rules"] = [{"settings": rule | {"enabled": True}}]
    return config
