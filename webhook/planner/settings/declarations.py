"""The settings. Each is declared here once: its parser, default, scope, merge rule and display."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Annotated, Any, get_type_hints

from msgspec import Struct, field

from webhook.planner.settings import values
from webhook.planner.settings.values import MAX, Command, Delay

ANNOTATION = "annotation"
KNOWN_PROGRAM = "a known program"  # as the source of a default that the table changed


class Order(StrEnum):
    DELAY_FIRST = "delay-first"
    HOOK_FIRST = "hook-first"


class GracePolicy(StrEnum):
    EXTEND = "extend"
    FIT = "fit"
    WARN = "warn"
    DENY = "deny"


class ShellChoice(StrEnum):
    AUTO = "auto"
    IMAGE = "image"
    TOOLBOX = "toolbox"


class SettingScope(Enum):
    """What a key means when it names no container."""

    EVERY_CONTAINER = auto()
    MAIN_CONTAINER = auto()
    WHOLE_POD = auto()  # and it cannot name one


def _is_later(later: object, earlier: object) -> bool:
    return True


def _is_longer(later: Delay, earlier: Delay) -> bool:
    return (math.inf if later == MAX else later) > (math.inf if earlier == MAX else earlier)


def _is_shorter(later: int, earlier: int) -> bool:
    return later < earlier


@dataclass(frozen=True)
class Setting:
    parse: Callable[[str], Any]
    show: Callable[[Any], str] = str
    scope: SettingScope = SettingScope.EVERY_CONTAINER
    # Whether one profile's value replaces that of a profile listed before it.
    wins: Callable[[Any, Any], bool] = _is_later
    is_command: bool = False  # as an annotation, it needs allowAnnotationCommands
    always_shown: bool = False  # reports show it at its default too
    measures_any_pod: bool = False  # it also matters to a pod that gets no delay


class Settings(Struct, frozen=True, gc=False):
    """What holds for one container. Each field is a key, with `_` for `-`."""

    enabled: Annotated[bool, Setting(values.boolean, values.show_boolean)] = True
    delay: Annotated[
        Delay, Setting(values.delay, values.show_duration, wins=_is_longer, always_shown=True)
    ] = 10
    max_delay: Annotated[
        int, Setting(values.duration_or_off, values.show_duration, wins=_is_longer)
    ] = 0
    order: Annotated[Order, Setting(values.one_of(Order), always_shown=True)] = Order.DELAY_FIRST
    grace_policy: Annotated[
        GracePolicy,
        Setting(values.one_of(GracePolicy), scope=SettingScope.WHOLE_POD, always_shown=True),
    ] = GracePolicy.EXTEND
    max_grace: Annotated[
        int | None,
        Setting(values.duration, values.show_duration, SettingScope.WHOLE_POD, wins=_is_shorter),
    ] = None
    reserve: Annotated[
        int,
        Setting(values.duration, values.show_duration, always_shown=True, measures_any_pod=True),
    ] = 5
    hook_time: Annotated[
        int | None,
        Setting(
            values.duration,
            values.show_duration,
            scope=SettingScope.MAIN_CONTAINER,
            measures_any_pod=True,
        ),
    ] = None
    containers: Annotated[
        tuple[str, ...] | None,
        Setting(values.names_or_all, values.show_names, scope=SettingScope.WHOLE_POD),
    ] = None
    only_serving: Annotated[
        bool, Setting(values.boolean, values.show_boolean, SettingScope.WHOLE_POD)
    ] = False
    shell: Annotated[
        ShellChoice, Setting(values.one_of(ShellChoice), scope=SettingScope.MAIN_CONTAINER)
    ] = ShellChoice.AUTO
    before: Annotated[
        tuple[Command, ...],  # one from each profile that has one
        Setting(
            values.commands,
            values.show_commands,
            SettingScope.MAIN_CONTAINER,
            is_command=True,
        ),
    ] = ()
    command: Annotated[
        Command | None,
        Setting(values.command, values.show_command, SettingScope.MAIN_CONTAINER, is_command=True),
    ] = None
    wait_for_connections: Annotated[int, Setting(values.duration_or_off, values.show_duration)] = 0
    node_budget: Annotated[
        int | None,
        Setting(values.duration, values.show_duration, wins=_is_shorter, measures_any_pod=True),
    ] = None
    profile: Annotated[tuple[str, ...], Setting(values.names, values.show_names)] = ()

    # By key: "annotation", "rule 2", "defaults" or "profile NAME". Absent means the default.
    sources: Mapping[str, str] = field(default_factory=dict)
    own_keys: frozenset[str] = frozenset()  # those that were set as KEY.CONTAINER for this one

    def value_of(self, key: str) -> Any:
        return getattr(self, FIELDS[key])

    def is_pods_own(self, key: str) -> bool:
        """Whether the pod's annotations chose this value, as opposed to the config."""
        source = self.sources.get(key, "")
        by_profile = source.removeprefix("profile ") in self.profile
        return source == ANNOTATION or (by_profile and self.sources["profile"] == ANNOTATION)


SETTINGS: dict[str, Setting] = {
    name.replace("_", "-"): hint.__metadata__[0]
    for name, hint in get_type_hints(Settings, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}
FIELDS = {key: key.replace("-", "_") for key in SETTINGS}
COMMAND_KEYS = frozenset(key for key, setting in SETTINGS.items() if setting.is_command)


def keys_for(scope: SettingScope) -> frozenset[str]:
    return frozenset(key for key, setting in SETTINGS.items() if setting.scope is scope)
