"""Reads the config file. A fault names its key, and nothing starts on a faulty file."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from webhook.planner import Config, printable
from webhook.planner.findings import quoted
from webhook.planner.settings import values
from webhook.planner.settings.declarations import COMMAND_KEYS
from webhook.planner.settings.layer import InvalidSettingError, Layer, UnknownSettingError, nearest
from webhook.planner.settings.policy import Rule, ToolboxMode, built_in_profiles
from webhook.text import NO_BREAK_SPACE, decode_text, find_stray, untabbed

# The limit of a ConfigMap, which is where the file comes from in a cluster.
MAX_BYTES = 1024 * 1024
_KEYS = (
    "defaults",
    "profiles",
    "rules",
    "maxExtension",
    "allowAnnotationCommands",
    "toolboxImage",
    "toolboxMode",
)
_RULE_KEYS = ("namespaces", "matchLabels", "settings")
_NAME_OR_PATTERN = re.compile(r"(?!-)[-a-z0-9*]+(?<!-)")


class ConfigError(ValueError):
    pass


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError("it is larger than 1 MiB")
        return read_config(_parse_yaml(decode_text(data)))
    except OSError as error:
        raise ConfigError(printable(f"{path}: {error.strerror}")) from None
    except ValueError as error:
        raise ConfigError(printable(f"{path}: {error}")) from None


def parse_config(text: str) -> Config:
    try:
        return read_config(_parse_yaml(text))
    except ValueError as error:
        raise ConfigError(printable(str(error))) from None


def read_config(document: object) -> Config:
    top = _mapping(document, "the config", _KEYS)
    profiles = built_in_profiles()
    for name, settings in _mapping(top.get("profiles"), "profiles").items():
        if not re.fullmatch(r"[a-z0-9][-a-z0-9_.]*", name):
            raise ConfigError(f"profiles: {quoted(name)} must be a lower-case name like edge-cache")
        where = f"profiles.{name}"
        profiles[name] = _layer(settings, where, f"profile {name}", (), ("enabled", "profile"))
    defaults = _layer(top.get("defaults"), "defaults", "defaults", profiles, ("enabled",))
    rules = tuple(_rules(top.get("rules"), profiles))

    scalars: dict[str, Any] = {}
    for key, field, parse in (
        ("maxExtension", "max_extension", values.duration),
        ("allowAnnotationCommands", "allow_annotation_commands", values.boolean),
        ("toolboxImage", "toolbox_image", _image),
        ("toolboxMode", "toolbox_mode", values.one_of(ToolboxMode)),
    ):
        if top.get(key) is not None:
            text = _text(top[key], key)
            try:
                scalars[field] = parse(text)
            except ValueError as accepted:
                raise ConfigError(f"{key} is {quoted(text)}; it must be {accepted}") from None
    return Config(defaults, profiles, rules, **scalars)


class _Loader(yaml.SafeLoader):
    """Scalars stay text, so that `delay: 010` is not octal and `version: 1.10` is not 1.1."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value != "<<":
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} repeats {quoted(key.value)}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _type in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", lambda _, node: node.value)


def _parse_yaml(text: str) -> object:
    if stray := NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, stray.end()) + 1
        raise ValueError(f"line {line} has a no-break space; use a plain one")
    try:
        documents = [d for d in yaml.load_all(untabbed(text), _Loader) if d is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        line, cause = find_stray(text) or (line, str(error.problem))
        raise ValueError(f"line {line} is not valid YAML: {cause}") from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "reason", "it nests too deeply")
        raise ValueError(f"it is not valid YAML: {cause}") from None
    if documents[1:]:
        raise ValueError("it holds several YAML documents, and must hold one")
    return documents[0] if documents else None


def _rules(items: object, profiles: Collection[str]) -> Iterator[Rule]:
    for index, item in enumerate(_list(items, "rules")):
        where = f"rules[{index}]"
        rule = _mapping(item, where, _RULE_KEYS)
        if not rule.get("settings"):
            raise ConfigError(f"{where}.settings is missing")
        listed = _list(rule.get("namespaces"), f"{where}.namespaces")
        namespaces = [_text(name, f"{where}.namespaces") for name in listed]
        for name in namespaces:
            if not _NAME_OR_PATTERN.fullmatch(name):
                raise ConfigError(
                    f"{where}.namespaces: {quoted(name)} is not a namespace's name, "
                    "nor a pattern such as team-*"
                )
        labels = _mapping(rule.get("matchLabels"), f"{where}.matchLabels")
        yield Rule(
            _layer(rule["settings"], f"{where}.settings", f"rule {index + 1}", profiles),
            frozenset(name for name in namespaces if "*" not in name),
            tuple(name for name in namespaces if "*" in name),
            {key: _text(value, f"{where}.matchLabels.{key}") for key, value in labels.items()},
        )


def _layer(
    settings: object,
    where: str,
    source: str,
    profiles: Collection[str],
    barred: Collection[str] = (),
) -> Layer:
    layer = Layer(source)
    for name, value in _mapping(settings, where).items():
        key, place = name.partition(".")[0], f"{where}.{name}"
        if name in barred or (key == "profile" and key in barred):
            raise ConfigError(f"{place} cannot be set here; put it in a rule")
        if isinstance(value, list):
            words = [_text(word, place) for word in value]
            value = json.dumps(words) if key in COMMAND_KEYS else ",".join(words)
        try:
            layer.add(name, _text(value, place), profiles)
        except (UnknownSettingError, InvalidSettingError) as error:
            raise ConfigError(f"{place} {error}") from None
    return layer


def _mapping(value: object, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise ConfigError(f"{where} must be a mapping of names to values")
    for key in value:
        if keys is not None and key not in keys:
            known = {name.lower(): name for name in keys}
            hint = known[nearest(key, known)]
            raise ConfigError(f"{quoted(key)} is not a key of {where}; did you mean {hint}?")
    return value


def _list(value: object, where: str) -> list[object]:
    if not isinstance(value, list | None):
        raise ConfigError(f"{where} must be a list")
    return value or []


def _text(value: object, where: str) -> str:
    if value is None:
        raise ConfigError(f"{where} has no value: give it one, or remove it")
    if not isinstance(value, str | int | float):
        raise ConfigError(f"{where} must be a single value")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _image(text: str) -> str | None:
    if not re.fullmatch(r"[\w./:@-]*", text, re.ASCII):
        raise ValueError("an image such as busybox:musl")
    return text or None
