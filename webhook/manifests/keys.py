"""The keys that decide how a pod stops, and those that are misspelled or stand in the wrong place.

They are looked for in the whole object. So one row covers `annotation:`, a setting under `labels`
and a block that is indented wrongly, and a typo that hides nothing raises no alarm.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from webhook.manifests.tree import NodeKind, Path, TextError, YamlNode
from webhook.planner import ACCEPT_ANNOTATION, ENABLED_LABEL, PREFIX, printable
from webhook.planner.findings import GRACE_FIELD, HOOK_FIELD, quoted
from webhook.planner.settings.declarations import SETTINGS

_LONGEST_KEY = 128
_SETTING_NAMES = (*SETTINGS, ACCEPT_ANNOTATION.removeprefix(PREFIX))
_WITHOUT_SLASH = re.compile(r"\W*(lame.?duck(?:.?io)?)[\W_]+(.+)", re.IGNORECASE)
_HANDLERS = ("exec", "httpGet", "tcpSocket", "sleep")
_LIFECYCLE_KEYS = ("preStop", "postStart", "stopSignal")
_FREE_FORM = ("annotations", "labels", "nodeSelector", "volumeAttributes", "options")
# Selectors name labels rightly, and the others are copies or are not the author's.
_SKIPPED = {"selector", "affinity", "topologySpreadConstraints", "managedFields", "status", "env"}

# The paths of mappings, from the pod or the Namespace, and without positions in lists.
_Place = tuple[Path, ...]
_METADATA: _Place = (("metadata",),)
_ANNOTATIONS: _Place = (("metadata", "annotations"),)
_LABELS: _Place = (("metadata", "labels"),)
_SPEC: _Place = (("spec",),)
_CONTAINER: _Place = (("spec", "containers"), ("spec", "initContainers"))
_LIFECYCLE: _Place = tuple((*each, "lifecycle") for each in _CONTAINER)
_PROBE: _Place = tuple(
    (*each, f"{probe}Probe")
    for each in _CONTAINER
    for probe in ("liveness", "startup", "readiness")
)
_TITLES = {
    _METADATA: "the pod's metadata",
    _SPEC: "the pod's spec",
    _CONTAINER: "a container",
    _LIFECYCLE: "a container's lifecycle",
}


class _Entry(NamedTuple):
    """A key somewhere in an object."""

    key: str
    path: tuple[str, ...]  # from the object to the mapping that holds it
    trail: tuple[YamlNode, ...]  # the nodes along that path, and then its own
    pod: Path  # from the object to its pod template
    annotations: dict[str, YamlNode]  # the pod's

    @property
    def node(self) -> YamlNode:
        return self.trail[-1]

    @property
    def parent(self) -> str | None:
        return self.path[-1] if self.path else None

    def paths(self, place: _Place) -> list[Path]:
        return [(*self.pod, *path) for path in place]


def _as_setting(entry: _Entry) -> str | None:
    if not (setting := _setting_meant(entry.key)):
        return None
    in_force = entry.annotations.get(setting)
    is_a_copy = in_force is not None and in_force.data() == entry.node.data()
    # `unknown-setting` reports a key with the right prefix, on the pod or on its workload.
    is_annotation = entry.path in (*entry.paths(_ANNOTATIONS), *_ANNOTATIONS)
    return None if is_a_copy or (is_annotation and entry.key.startswith(PREFIX)) else setting


def _as_opt_in(entry: _Entry) -> str | None:
    return ENABLED_LABEL if _setting_meant(entry.key) == ENABLED_LABEL else None


def _as_grace_period(entry: _Entry) -> str | None:
    is_meant = _field_meant(entry.key) == GRACE_FIELD and entry.parent not in _FREE_FORM
    return GRACE_FIELD if is_meant else None


def _as_hook(entry: _Entry) -> str | None:
    if entry.node.target.kind is NodeKind.SCALAR or not entry.node.target.children:
        return None
    if entry.parent == "lifecycle" and entry.key not in _LIFECYCLE_KEYS:
        has_handler = any(name in _HANDLERS for name in entry.node.fields())
        is_meant = has_handler and meant(entry.key, _LIFECYCLE_KEYS) != "postStart"
    else:
        is_meant = _field_meant(entry.key) == "preStop"
    return "preStop" if is_meant else None


def _as_handler(entry: _Entry) -> str | None:
    is_stray = entry.key in _HANDLERS and entry.path in entry.paths(_SPEC + _CONTAINER + _LIFECYCLE)
    return entry.key if is_stray else None


def _as_hook_arguments(entry: _Entry) -> str | None:
    return entry.key if entry.key == "args" and entry.path[-2:] == ("preStop", "exec") else None


class _Key(NamedTuple):
    home: _Place = ()
    also: _Place = ()  # where else it is read
    # A field of the pod. kubectl refuses it in another case, or among another mapping's fields.
    field: str = ""
    # The right spelling, if an entry is meant as this key. Away from home, that is a warning.
    spelling: Callable[[_Entry], str | None] | None = None
    advice: str = ""  # for a key that has no home


_POD_KEYS = (
    _Key(_METADATA, field="annotations"),
    _Key(_SPEC, field="initContainers"),
    _Key(_CONTAINER, field="lifecycle"),
    _Key(_ANNOTATIONS, spelling=_as_setting),
    _Key(_SPEC, also=_PROBE, field=GRACE_FIELD, spelling=_as_grace_period),
    _Key(_LIFECYCLE, field="preStop", spelling=_as_hook),
    _Key(spelling=_as_handler, advice="{key} is ignored here; put it under " + HOOK_FIELD),
    _Key(
        spelling=_as_hook_arguments,
        advice="a hook has no args, so its command runs without them; append them to command",
    ),
)
_NAMESPACE_KEYS = (_Key(_LABELS, spelling=_as_opt_in),)
_FIELDS = {key.field.lower(): key for key in _POD_KEYS if key.field}


def misplaced_in_workload(workload: YamlNode, pod: Path) -> Iterable[TextError]:
    return _misplaced(workload, pod, _POD_KEYS)


def misplaced_in_namespace(namespace: YamlNode) -> Iterable[TextError]:
    is_labelled = ENABLED_LABEL in namespace.fields_at("metadata", "labels")
    return () if is_labelled else _misplaced(namespace, (), _NAMESPACE_KEYS)


def check_fields(pod: YamlNode) -> None:
    """Raise for a field that kubectl would refuse."""
    mappings: list[tuple[_Place, dict[str, YamlNode]]] = [
        ((), pod.fields()),
        (_METADATA, pod.fields_at("metadata")),
        (_SPEC, pod.fields_at("spec")),
    ]
    for container in containers_of(pod):
        mappings += (_CONTAINER, container.fields()), (_LIFECYCLE, container.fields_at("lifecycle"))
    for place, fields in mappings:
        for written, node in fields.items():
            key = _FIELDS.get(written.lower().replace("_", "").replace("-", ""))
            if key and key.field != written:
                raise TextError(f"{written} must be spelled {key.field}", node.key_start)
            if key and key.home != place:
                home, here = _TITLES[key.home], _TITLES.get(place, "the pod itself")
                raise TextError(f"{written} belongs in {home}, not in {here}", node.key_start)


def containers_of(pod: YamlNode) -> list[YamlNode]:
    return [*pod.items_at("spec", "initContainers"), *pod.items_at("spec", "containers")]


def _misplaced(root: YamlNode, pod: Path, keys: Sequence[_Key]) -> Iterable[TextError]:
    annotations = root.fields_at(*map(str, pod), "metadata", "annotations")
    blamed: dict[int, TextError] = {}  # One typo may hide several keys.
    for path, trail in _trails(root):
        entry = _Entry(str(trail[-1].key), path, trail, pod, annotations)
        for key in keys:
            if key.spelling and (name := key.spelling(entry)):
                if mistake := _blame(entry, key, name):
                    blamed.setdefault(mistake.offset, mistake)
                break
    return blamed.values()


def _trails(
    node: YamlNode, path: tuple[str, ...] = (), trail: tuple[YamlNode, ...] = ()
) -> Iterator[tuple[tuple[str, ...], tuple[YamlNode, ...]]]:
    for item in node.items():
        yield from _trails(item, path, trail)
    for key, child in node.fields().items():
        # By convention, a key such as `x-common` only holds anchors for use elsewhere.
        if key not in _SKIPPED and not key.startswith(("x-", ".")):
            if len(key) <= _LONGEST_KEY:
                yield path, (*trail, child)
            if child.children:
                yield from _trails(child, (*path, key), (*trail, child))


def _blame(entry: _Entry, key: _Key, spelling: str) -> TextError | None:
    """The first key on the entry's path that leaves the way home, if any does."""
    path, offset, name = entry.path, entry.node.key_start, printable(spelling, 80)
    if key.advice:
        return TextError(key.advice.format(key=name), offset)
    homes = entry.paths(key.home + key.also)
    if path in homes:
        if entry.key == spelling:
            return None
        return TextError(f"{quoted(entry.key)} is ignored; it must be spelled {name}", offset)
    for way in (home for home in homes if len(home) == len(path)):
        # Where the two differ only by typos, the first typo is to blame.
        wrong = [n for n, step in enumerate(path) if step != way[n]]
        if all(meant(path[n], [str(way[n])]) for n in wrong):
            step = wrong[0]
            cause = f"{quoted(path[step])} must be spelled {way[step]}"
            return TextError(f"{cause}; until then, {name} is ignored", entry.trail[step].key_start)
    here = f"under {printable('.'.join(path), 120)}" if path else "at the top of the object"
    cure = f"it belongs under {'.'.join(map(str, homes[0]))}"
    return TextError(f"{printable(entry.key, 80)} is ignored {here}; {cure}", offset)


def meant(word: str, names: Iterable[str]) -> str | None:
    """The name that the word is, but for case, punctuation or a typo or two."""
    by_letters = {_letters(name): name for name in names}
    close = difflib.get_close_matches(_letters(word), by_letters, n=1, cutoff=0.75)
    return by_letters[close[0]] if close else None


@lru_cache(maxsize=4096)
def _field_meant(key: str) -> str | None:
    if key == "deletionGracePeriodSeconds":
        return None
    return "preStop" if key.lower().startswith("prestop") else meant(key, ("preStop", GRACE_FIELD))


@lru_cache(maxsize=4096)
def _setting_meant(key: str) -> str | None:
    """The annotation that a key such as `Lameduck.io/delay` or `lameduck/delay` stands for."""
    domain, slash, name = key.strip().rpartition("/")
    if not slash:
        if not (parts := _WITHOUT_SLASH.fullmatch(key)):
            return None
        domain, name = parts.groups()
    if not ("lameduck" in _letters(domain) or meant(domain, [PREFIX])):
        return None
    setting, dot, container = name.partition(".")
    right = meant(setting, _SETTING_NAMES)
    return f"{PREFIX}{right}{dot}{container}" if right else None


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", word[:_LONGEST_KEY].lower())
