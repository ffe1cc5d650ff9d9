"""Which key of which ConfigMap a container sees at a path."""

from pathlib import PurePosixPath
from typing import NamedTuple

from webhook.kube.objects import Partial
from webhook.shell.cost import MAX_SCRIPT


class _Item(Partial, frozen=True):
    key: str = ""
    path: str = ""
    mode: int | None = None


class _ConfigMapSource(Partial, frozen=True):
    name: str = ""
    items: tuple[_Item, ...] = ()
    default_mode: int | None = None


class _Projection(Partial, frozen=True):
    config_map: _ConfigMapSource | None = None


class _Projected(Partial, frozen=True):
    sources: tuple[_Projection, ...] = ()
    default_mode: int | None = None


class _Volume(Partial, frozen=True):
    name: str = ""
    config_map: _ConfigMapSource | None = None
    projected: _Projected | None = None


class _Mount(Partial, frozen=True):
    name: str = ""
    mount_path: str = ""
    sub_path: str = ""
    sub_path_expr: str = ""


class _Container(Partial, frozen=True):
    name: str = ""
    volume_mounts: tuple[_Mount, ...] = ()


class MountedFile(NamedTuple):
    config_map: str
    key: str
    mode: int


_DEFAULT_MODE = 0o644


class Mounts(Partial, frozen=True):
    """The part of a pod's spec that says which volume lies where."""

    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    volumes: tuple[_Volume, ...] = ()

    def files_at(self, container: str, path: str) -> list[MountedFile]:
        """Several for a projected volume, where any of its ConfigMaps may hold the key."""
        file = PurePosixPath(path)
        mounts = [
            mount
            for each in (*self.containers, *self.init_containers)
            if each.name == container
            for mount in each.volume_mounts
            if file.is_relative_to(mount.mount_path)
        ]
        mount = max(mounts, key=lambda mount: len(mount.mount_path), default=None)
        if mount is None or mount.sub_path_expr:
            return []
        inside = str(mount.sub_path / file.relative_to(mount.mount_path))
        named = (volume for volume in self.volumes if volume.name == mount.name)
        return [found for volume in named for found in _files_in(volume, inside)]


def _files_in(volume: _Volume, path: str) -> list[MountedFile]:
    if volume.projected:
        sources = [each.config_map for each in volume.projected.sources if each.config_map]
        default = volume.projected.default_mode
    elif volume.config_map:
        sources, default = [volume.config_map], volume.config_map.default_mode
    else:
        return []
    if default is None:
        default = _DEFAULT_MODE
    return [
        MountedFile(source.name, item.key, default if item.mode is None else item.mode)
        for source in sources
        for item in source.items or (_Item(path, path),)
        if PurePosixPath(item.path) == PurePosixPath(path)
    ]


def may_take_time(text: str) -> bool:
    """Whether a ConfigMap's value could be a script whose time the shell reader would see."""
    return len(text) <= MAX_SCRIPT and ("sleep" in text or "timeout " in text)
