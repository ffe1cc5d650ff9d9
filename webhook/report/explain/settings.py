"""A container's settings, each with where it came from."""

from typing import Any, NamedTuple

from webhook.planner import Settings
from webhook.planner.settings.declarations import SETTINGS

DEFAULT = "default"


class SettingInForce(NamedTuple):
    key: str
    value: Any
    source: str

    def __str__(self) -> str:
        return f"{self.key} {SETTINGS[self.key].show(self.value)}"


def settings_in_force(settings: Settings, planned: bool) -> tuple[SettingInForce, ...]:
    """Those that were chosen, and the defaults that shape every timeline."""
    return tuple(
        SettingInForce(key, settings.value_of(key), settings.sources.get(key, DEFAULT))
        for key, setting in SETTINGS.items()
        if (planned or setting.measures_any_pod)
        and (key in settings.sources or setting.always_shown)
    )
