"""The scripts and pods that the search for costly inputs can build.

In a piece that is repeated, `#` stands for the number of the repetition.
"""

from tests.support import pods
from webhook.shell.cost import MAX_SCRIPT

ORDINARY = pods.pod(pods.container(["sh", "-c", "app stop; sleep 3"]), settings={"delay": "5"})


def repeated(piece, count):
    if "#" not in piece:
        return piece * count
    return "".join(piece.replace("#", str(number)) for number in range(count))


# --- Scripts

ENV = {f"E{n}": "1" for n in range(20_000)} | {
    "N": "7",
    "LONG": "a" * 16_000,
    "MANY": "a b " * 4000,
}
ENV |= {"NAMES": repeated("v#,", 120), "INNER": "a;" * 500, "SELF": 'sh -c "$SELF"; sh -c "$SELF"'}
PARAMETERS = ["1"] * 1000

# Each is a start, a piece to repeat, and an end.
_WORDS = [
    " a", " *", " $N", " $LONG", ' "$MANY"', " $NAMES", " v#", " v#=1", " -e", " -k 1", " 1", " $9",
    " ${u:-1}", " ${u%x}", " $((1))", " $((N+N*N))", f" $(({'1+' * 31}1))", " $((v#=1))", " $(a)",
    " `a`", " ''", ' ""', " \\a", " >a", " 2>&1", " <<E", "$N", "$a", "$", "''", "\\\n", " ", "a",
]  # fmt: skip
_PROGRAMS = [
    ":", "app", "sleep", "export", "read", "set", "unset -f", "kill", "timeout", "env", "sh", "[",
    "kong quit", "solr stop", "command", "exec", "a=", "nice " * 20, "command " * 20,
]  # fmt: skip
_COMMANDS = [
    "a", ":", "v#=1", "a=$a$a", "a=$LONG", "f", "f#() { :; }", "(a)", "! a", "shift",
    "sleep 1", "wait",
    "[ a ] && exit", "[ a ] && break", "[ a ] && v#=1", "read $NAMES", "sh -c :", 'sh -c "$INNER"',
    'sh -c "$SELF"', "solr stop", "timeout 1 a", "while a; do v#=$v#; done", "[[ a ]]", "((v#++))",
]  # fmt: skip
_JOINTS = [";", "&&", "||", "|", "&"]
_LISTS = [
    *(("", command + joint, ":") for command in _COMMANDS for joint in _JOINTS),
    *(("case a in ", f"a) {command};;", " esac") for command in _COMMANDS),
    *(("if a; then :; ", f"elif {command}; then :; ", "fi") for command in _COMMANDS),
    *(("", piece, ":") for piece in ("v#=1 ", "a=$a$a ", "\n", "$(", '"${a:-', "(")),
    ("case a in ", "a|", "a) :; esac"),
    ("[[ ", "( a ", "]]"),
    ("for i in", " 1", "; do :; done"),
]  # fmt: skip
_PIECES = [(program, word, "") for program in _PROGRAMS for word in _WORDS] + 3 * _LISTS
_COUNTS = [1, 10, 120, 1000, MAX_SCRIPT]
_AROUND = [
    "@", "(@)", "{ @; } | a", "if @; then :; fi", "while a; do @; done", "f() { @; }; f; f; f",
    "for i in" + " 1" * 40 + "; do @; done", "for i in" + " 1" * 40 + "; do (@); done",
    "[ a ] || { @; }", ": $(@)", "{ @; } &\n:", "if a; then " * 12 + "@" + "; fi" * 12,
]  # fmt: skip

SCRIPT = {
    "shell": ["sh", "bash"],
    "setup": [
        *(("", "", command) for command in (":", "a=$LONG", "read $NAMES", "set -e")),
        *(("", piece, ":") for piece in ("f#() { :; }; ", "v#=$N; ")),
    ],
    **{f"around {level}": _AROUND for level in (1, 2, 3)},
    **{f"piece {number}": _PIECES for number in (1, 2)},
    **{f"count {number}": _COUNTS for number in (1, 2)},
}


def script(recipe):
    def built(piece, count, left):
        start, middle, end = piece
        fits = left // max(1, len(middle.replace("#", "1000")))
        return start + repeated(middle, min(count, fits)) + end

    text = built(recipe["setup"], 120, MAX_SCRIPT) + "; @"
    for level in (1, 2, 3):
        text = text.replace("@", recipe[f"around {level}"])
    left = MAX_SCRIPT - len(text) - 500
    first = built(recipe["piece 1"], recipe["count 1"], left)
    second = built(recipe["piece 2"], recipe["count 2"], max(0, left - len(first)))
    return text.replace("@", f"{first}\n{second}")


# --- Pods

_HOOKS = {
    "none": None,
    "native": {"sleep": {"seconds": 20}},
    "sleep": ["sleep", "5"],
    "program": ["app", "stop"],
    "script": ["sh", "-c", "app stop; sleep 3"],
    "file": ["/stop.sh"],
    "request": {"httpGet": {"port": "web", "path": "/stop"}},
    "wrapped": ["sh", "-c", 'sleep 10; exec "$@"', "lameduck", "app"],
    "broken": ["sh", "-c", "sleep", "20"],
}
_KINDS = {
    "app": {},
    "serving": {"ports": [{"containerPort": 80, "name": "web"}]},
    "proxy": {"image": "docker.io/istio/proxyv2:1.24.0"},
    "helper": {"image": "docker.io/daprio/daprd:1.14.0"},
    "distroless": {"image": "gcr.io/distroless/static"},
    "sidecar": {"restartPolicy": "Always"},
    "probed": {"livenessProbe": {"terminationGracePeriodSeconds": 1}},
}
_SETTINGS = [
    {}, {"delay": "max"}, {"wait-for-connections": "20"}, {"order": "hook-first"},
    {"before": "app announce"}, {"command": '["app", "stop"]'}, {"shell": "toolbox"},
    {"shell": "image"}, {"grace-policy": "fit"}, {"grace-policy": "deny"}, {"max-grace": "20"},
    {"only-serving": "true"}, {"profile": "varnish"}, {"node-budget": "5"}, {"containers": "app"},
    {"max-delay": "60"},
]  # fmt: skip
_FILLERS = [
    "a", " ", "1", "a.", "a/", "-", "a=", "$(", "$(A)", "'", "\\", "é", "\n", "a,", "c#,", "1s",
    "%", "[", ":", "sleep 1", ":(1F90|", "& shift 9", "a-", "0.", '"a",',
]  # fmt: skip


def _each(template, count):
    return [{k: v.replace("#", str(n)) for k, v in template.items()} for n in range(count)]


def _hook(handler):
    return {"lifecycle": pods.container(handler)["lifecycle"]}


# What the first container is given, for a list's length `n` and a long text `t`.
_IN_CONTAINER = {
    "nothing": lambda n, t: {},
    "env": lambda n, t: {"env": _each({"name": "V#", "value": "1"}, n)},
    "odd env": lambda n, t: {"env": _each({"name": "v.#", "value": "1"}, n)},
    "env prefixes": lambda n, t: {"envFrom": _each({"prefix": "p#"}, n)},
    "env name": lambda n, t: {"env": [{"name": t}]},
    "PATH": lambda n, t: {"env": [{"name": "PATH", "value": t}]},
    "ports": lambda n, t: {"ports": [{"containerPort": p + 1, "name": f"p{p}"} for p in range(n)]},
    "mounts": lambda n, t: {"volumeMounts": _each({"name": "v#", "mountPath": "/m/#"}, n)},
    "mount path": lambda n, t: {"volumeMounts": [{"name": "v", "mountPath": t}]},
    "devices": lambda n, t: {"volumeDevices": _each({"name": "v#", "devicePath": "/d/#"}, n)},
    "flags": lambda n, t: {"args": [f"--a.{number}.b=1s" for number in range(n)]},
    "launchers": lambda n, t: {"command": ["env"] * n + [t, "sh"]},
    "image": lambda n, t: {"image": t},
    "words": lambda n, t: _hook(["app"] + ["$(A)"] * n),
    "word": lambda n, t: _hook([t]),
    "long script": lambda n, t: _hook(["sh", "-c", t]),
    "script": lambda n, t: _hook(["sh", "-c", "sleep 1" + t[: n // 2] + "#"]),
    "forged wrapper": lambda n, t: _hook(["sh", "-c", t, "lameduck", *["a=b"] * n]),
    "path": lambda n, t: _hook({"httpGet": {"port": 80, "path": t}}),
    "headers": lambda n, t: _hook(
        {"httpGet": {"port": 80, "httpHeaders": _each({"name": "h#", "value": "1"}, n)}}
    ),
}
_ANNOTATIONS = {
    "nothing": lambda n, t: {},
    "foreign": lambda n, t: {f"a{number}": "" for number in range(n)},
    "typos": lambda n, t: {f"lameduck.io/dely{number}": "1" for number in range(n)},
    "each delay": lambda n, t: {f"lameduck.io/delay.c{number}": "1.5" for number in range(n)},
    "each profile": lambda n, t: {f"lameduck.io/profile.c{k}": "varnish" for k in range(n)},
    "each command": lambda n, t: {f"lameduck.io/before.c{k}": "app" for k in range(n)},
    **{
        key: lambda n, t, key=key: {f"lameduck.io/{key}": t}
        for key in ("delay", "containers", "profile", "command", "before", "accept", "status")
    },
}

POD = {
    "call": ["mutate", "mutate patched", "validate", "validate patched"],
    "first hook": list(_HOOKS),
    "other hooks": list(_HOOKS),
    "first kind": [kind for kind in _KINDS if kind != "sidecar"],
    "odd kind": list(_KINDS),
    "even kind": list(_KINDS),
    "many containers": [False, True],
    "many volumes": [False, True],
    "settings 1": _SETTINGS,
    "settings 2": _SETTINGS,
    "container 1": list(_IN_CONTAINER),
    "container 2": list(_IN_CONTAINER),
    "annotations": list(_ANNOTATIONS),
    "filler": _FILLERS,
}


def pod(recipe, scale):
    """Its size is in proportion to `scale`. At 1,000 it is about as large as etcd stores."""
    text = repeated(recipe["filler"], 200 * scale)[: 200 * scale]
    first = pods.container(_HOOKS[recipe["first hook"]], **_KINDS[recipe["first kind"]])
    for number in (1, 2):
        first |= _IN_CONTAINER[recipe[f"container {number}"]](15 * scale, text)
    spec = {"containers": [first], "initContainers": []}
    for number in range(scale - 2 if recipe["many containers"] else 2):
        kind = recipe["odd kind" if number % 2 else "even kind"]
        other = pods.container(_HOOKS[recipe["other hooks"]], f"c{number}", **_KINDS[kind])
        spec["initContainers" if kind == "sidecar" else "containers"].append(other)
    if recipe["many volumes"]:
        spec["volumes"] = _each({"name": "v#"}, 15 * scale)
    settings = {"delay": "10"} | recipe["settings 1"] | recipe["settings 2"]
    built = pods.pod(*spec.pop("containers"), settings=settings, **spec)
    annotations = _ANNOTATIONS[recipe["annotations"]](3 * scale, text[: 100 * scale])
    built["metadata"]["annotations"] |= annotations
    return built
