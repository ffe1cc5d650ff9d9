"""From annotations, rules, defaults and profiles to each container's settings."""

from typing import Any

from msgspec.structs import replace

from webhook.planner.findings import Finding, FindingId, printable, quoted
from webhook.planner.names import ACCEPT_ANNOTATION, PREFIX, STATUS_ANNOTATION
from webhook.planner.settings.declarations import (
    ANNOTATION,
    COMMAND_KEYS,
    FIELDS,
    SETTINGS,
    Settings,
    SettingScope,
    keys_for,
)
from webhook.planner.settings.layer import InvalidSettingError, Layer, UnknownSettingError
from webhook.planner.settings.policy import Config, Namespace
from webhook.pod import Pod

# More would not fit the API server's 4,096 characters of warnings, and each costs a fuzzy match.
_MAX_FINDINGS = 16
_NOT_SETTINGS = (STATUS_ANNOTATION, ACCEPT_ANNOTATION)
_WHOLE_POD_KEYS = keys_for(SettingScope.WHOLE_POD)


class PodSettings:
    """Everything that was chosen for one pod, and what is wrong with its annotations."""

    def __init__(self, pod: Pod, config: Config, namespace: Namespace) -> None:
        self.findings: list[Finding] = []  # about its annotations
        self.annotated = False
        self._pod, self._config = pod, config
        self._annotations = self._read_annotations()
        rule = config.rule_for(namespace.name, pod.labels)
        self._layers = [config.defaults, *([rule.settings] if rule else []), self._annotations]

        self.opted_out = namespace.enabled is False or not self._annotations.bare.get(
            "enabled", True
        )
        by_rule = rule.settings.bare.get("enabled") if rule else None
        from_outside = bool(namespace.enabled if by_rule is None else by_rule)
        self.enabled = not self.opted_out and (self.annotated or from_outside)
        # Whether the namespace's label is all that it lacks.
        self.could_opt_in = not (self.enabled or self.opted_out) and by_rule is None

    def for_containers(self, names: list[str], main: str) -> list[Settings]:
        """Each container's settings."""
        settings = [self._resolve(name, name == main) for name in names]
        if any(layer.by_container for layer in self._layers):
            # A profile for one container does not speak for the whole pod.
            pod = self._resolve(None, main=False)
            whole = {FIELDS[key]: pod.value_of(key) for key in _WHOLE_POD_KEYS}
            settings = [replace(own, **whole) for own in settings]
        return settings

    def faults_for(self, names: list[str], pod: Settings) -> tuple[Finding, ...]:
        """The findings, with those about names that are not among the pod's containers."""
        if not self._annotations.by_container and pod.containers is None:
            return tuple(self.findings)
        faults, present = list(self.findings), set(names)
        listed = printable(", ".join(names[:20]), 100)
        for container, settings in self._annotations.by_container.items():
            if container not in present and len(faults) < _MAX_FINDINGS:
                name = f"{next(iter(settings))}.{container}"
                faults.append(_fault(FindingId.UNKNOWN_SETTING, name, f"names none of: {listed}"))
        # A list in the config serves many pods, so it may name containers that this one lacks.
        enough = all if pod.sources.get("containers") == ANNOTATION else any
        if pod.containers and not enough(name in present for name in pod.containers):
            problem = f"is {quoted(','.join(pod.containers))}; it must be names from: {listed}"
            faults.append(_fault(FindingId.INVALID_SETTING, "containers", problem))
        return tuple(faults)

    def _read_annotations(self) -> Layer:
        layer = Layer(ANNOTATION)
        for annotation, text in self._pod.annotations.items():
            if not annotation.startswith(PREFIX) or annotation in _NOT_SETTINGS:
                continue
            name = annotation.removeprefix(PREFIX)
            key = name.partition(".")[0]
            self.annotated |= key in SETTINGS
            if len(self.findings) >= _MAX_FINDINGS and self._adds_nothing(name, key):
                continue
            try:
                if key in COMMAND_KEYS and not self._config.allow_annotation_commands:
                    raise InvalidSettingError(
                        "needs allowAnnotationCommands in lameduck's config; "
                        "or put the command in a profile or a rule"
                    )
                layer.add(name, text or "", self._config.profiles)
            except UnknownSettingError as error:
                self.findings.append(_fault(FindingId.UNKNOWN_SETTING, name, str(error)))
            except InvalidSettingError as error:
                self.findings.append(_fault(FindingId.INVALID_SETTING, name, str(error)))
        return layer

    def _adds_nothing(self, name: str, key: str) -> bool:
        invalid = (finding.id is FindingId.INVALID_SETTING for finding in self.findings)
        return key not in SETTINGS or (name != "enabled" and any(invalid))

    def _resolve(self, container: str | None, main: bool) -> Settings:
        found: dict[str, Any] = {}
        sources: dict[str, str] = {}
        own_keys: set[str] = set()
        for layer in self._layers:
            if not (layer.bare or layer.by_container):
                continue
            specific = layer.by_container.get(container or "", ())
            own = layer.values_for(container, main)
            # A profile given to one container means that container with its bare commands.
            aimed, by_profiles = "profile" in specific, set()
            for name in own.get("profile", ()):
                profile = self._config.profiles[name]
                for key, value in profile.values_for(container, main or aimed).items():
                    if key in by_profiles and not SETTINGS[key].wins(value, found[key]):
                        continue
                    adds_up = key == "before" and sources.get(key, "").startswith("profile ")
                    found[key] = tuple(dict.fromkeys((*found[key], *value))) if adds_up else value
                    sources[key] = profile.source
                    by_profiles.add(key)
                    is_own = aimed or key in profile.by_container.get(container or "", ())
                    own_keys = own_keys | {key} if is_own else own_keys - {key}
            if "enabled" in own and "enabled" not in specific:
                own["enabled"] = found.get("enabled", True)  # the bare key is about the whole pod
            found |= own
            own_keys = own_keys.difference(own).union(specific)
            sources |= dict.fromkeys(own, layer.source)
        fields = {FIELDS[key]: value for key, value in found.items()}
        return Settings(**fields, sources=sources, own_keys=frozenset(own_keys))


def _fault(kind: FindingId, name: str, problem: str) -> Finding:
    return kind.finding(f"{PREFIX}{printable(name, 63)} {problem}", field=PREFIX + name)
