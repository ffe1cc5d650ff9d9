"""The toolbox: a static BusyBox for images without a shell, and how it gets into a pod."""

from posixpath import normpath
from typing import Any

from msgspec import to_builtins

from webhook.planner.settings.policy import Config, ToolboxMode
from webhook.pod import (
    Container,
    EmptyDir,
    Exec,
    Handler,
    Pod,
    SeccompProfile,
    SecurityContext,
    Volume,
)

NAME = "lameduck-toolbox"
DIRECTORY = "/.lameduck"
BUSYBOX = f"{DIRECTORY}/busybox"
# An image volume shows the whole image, since containerd can't mount one file of it.
MOUNTED_BUSYBOX = f"{DIRECTORY}/bin/busybox"
PROGRAMS = (BUSYBOX, MOUNTED_BUSYBOX)
SHELL = (BUSYBOX, "sh")
SHELLS = (SHELL, (MOUNTED_BUSYBOX, "sh"))

MOUNT = {"name": NAME, "mountPath": DIRECTORY, "readOnly": True}
WRITABLE_MOUNT = {"name": NAME, "mountPath": DIRECTORY}
# Memory-backed, so that it holds up no autoscaler. A static BusyBox is 1 to 2.5 MB.
_EMPTY_DIR = EmptyDir("Memory", "8Mi")
_COPY = {
    BUSYBOX: ("/bin/busybox", "cp", "/bin/busybox", BUSYBOX),
    MOUNTED_BUSYBOX: ("/bin/busybox", "cp", "--parents", "/bin/busybox", DIRECTORY),
}
_NOBODY = 65532
_OPENSHIFT_ANNOTATIONS = ("openshift.io/scc", "openshift.io/required-scc")
# Devices and huge pages decide no QoS class, and are not ours to claim.
_PLAIN_RESOURCES = ("cpu", "memory", "ephemeral-storage")


class StandingToolbox:
    """What a pod already has of the toolbox. Another webhook may have removed any part of it."""

    def __init__(self, pod: Pod) -> None:
        spec = pod.spec
        regular, inits, volumes = spec.containers or (), spec.init_containers or (), spec.volumes
        # Its init container, and where that puts BusyBox.
        self.position = next((n for n, c in enumerate(inits) if _copies_to(c)), None)
        self.init = None if self.position is None else inits[self.position]
        self.copied_to = _copies_to(self.init) if self.init else None
        self.volume_index = next((n for n, v in enumerate(volumes or ()) if v.name == NAME), None)
        self.volume = None
        if volumes and self.volume_index is not None:
            self.volume = volumes[self.volume_index]

        others = [c for c in (*regular, *inits) if c is not self.init]
        self.programs = {program_of(container.pre_stop) for container in others} - {None}
        self.is_mounted = any(mount_index(container) is not None for container in others)
        self.is_in_pod = bool(self.init or self.programs)
        foreign_volume = self.volume is not None and not self._owns(self.volume)
        self.name_is_taken = foreign_volume or any(c.name == NAME for c in others)

    def _owns(self, volume: Volume) -> bool:
        if self.init or volume.empty_dir == _EMPTY_DIR:
            return True
        if volume.image:
            return self.is_mounted or self.is_in_pod
        return volume.empty_dir is not None and self.is_in_pod

    @property
    def image_volume_was_dropped(self) -> bool:
        """With the feature off, an API server removes it and its mounts, or leaves an emptyDir."""
        if MOUNTED_BUSYBOX not in self.programs:
            return False
        return self.volume.image is None if self.volume else not self.is_mounted

    def missing_part(self, container: Container) -> str | None:
        """What keeps the hook of a container that uses the toolbox from starting."""
        program = program_of(container.pre_stop)
        if self.volume is None:
            return "volume"
        if mount_index(container) is None:
            return "mount"
        if self.volume.image and program == MOUNTED_BUSYBOX:
            return None
        if self.init is None or self.copied_to != program:
            return "init container"
        return "mount" if mount_index(self.init) is None else None


class Toolbox(StandingToolbox):
    """The toolbox that a pod is to have, if any of its hooks needs one."""

    def __init__(self, pod: Pod, config: Config) -> None:
        super().__init__(pod)
        self._pod = pod
        mounted_image = self.volume.image if self.volume else None
        self.image = config.toolbox_image
        mounted = config.toolbox_mode is ToolboxMode.IMAGE_VOLUME
        # With no toolbox in the config, the pod keeps the one that it was injected with.
        if not self.image and mounted_image:
            self.image, mounted = mounted_image.reference, True
        elif not self.image and self.init:
            self.image, mounted = self.init.image, self.copied_to == MOUNTED_BUSYBOX
        self.program = MOUNTED_BUSYBOX if mounted else BUSYBOX
        self.shell = (self.program, "sh")
        # An image volume would only be dropped again, so an init container stands in for it.
        self.is_copied = not mounted or self.image_volume_was_dropped

    def relocated(self, hook: Handler | None) -> Handler | None:
        """Users call BusyBox by one path in their commands, however it gets into the pod."""
        if hook is None or not is_used_by(hook):
            return hook
        other = BUSYBOX if self.program == MOUNTED_BUSYBOX else MOUNTED_BUSYBOX
        return Handler(exec=Exec(tuple(word.replace(other, self.program) for word in hook.argv)))

    def new_volume(self) -> dict[str, Any]:
        if self.is_copied:
            return {"name": NAME, "emptyDir": to_builtins(_EMPTY_DIR)}
        return {"name": NAME, "image": {"reference": self.image}}

    def new_init_container(self, model: Container) -> dict[str, Any]:
        """Sized like one of the pod's containers, which keeps QoS, LimitRange and quota content."""
        container: dict[str, Any] = {
            "name": NAME,
            "image": self.image,
            "command": list(_COPY[self.program]),
            "volumeMounts": [dict(WRITABLE_MOUNT)],
            "securityContext": _security_context(self._pod),
        }
        if sizes := model.resources:
            for bound, amounts in (("requests", sizes.requests), ("limits", sizes.limits)):
                if plain := {k: v for k, v in (amounts or {}).items() if k in _PLAIN_RESOURCES}:
                    container.setdefault("resources", {})[bound] = plain
        return container


def program_of(hook: Handler | None) -> str | None:
    """The path by which this hook runs the toolbox, if it does."""
    argv = hook.argv if hook else ()
    if MOUNTED_BUSYBOX in argv:
        return MOUNTED_BUSYBOX
    return BUSYBOX if BUSYBOX in argv else None


def is_used_by(hook: Handler | None) -> bool:
    return program_of(hook) is not None


def mount_index(container: Container) -> int | None:
    for index, mount in enumerate(container.volume_mounts or ()):
        if mount.name == NAME and mount.mount_path == DIRECTORY:
            return index
    return None


def path_is_taken(container: Container) -> bool:
    paths = [device.device_path for device in container.volume_devices or ()]
    paths += [
        mount.mount_path
        for mount in container.volume_mounts or ()
        if (mount.name, mount.mount_path) != (NAME, DIRECTORY)
    ]
    cleaned = (normpath(f"/{path.lstrip('/')}") for path in paths if DIRECTORY[1:] in path)
    return any(f"{path}/".startswith(f"{DIRECTORY}/") for path in cleaned)


def _copies_to(container: Container) -> str | None:
    """Where this container puts BusyBox, if it is ours. Some webhooks prefix every command."""
    if container.name != NAME:
        return None
    words = (*(container.command or ()), *(container.args or ()))
    return next((path for path, copy in _COPY.items() if words[-len(copy) :] == copy), None)


def _security_context(pod: Pod) -> dict[str, Any]:
    """It gives up all that it can, and asks only for what the pod's own containers ask for.

    So it passes every policy that they pass: OpenShift refuses users and profiles of our choice.
    """
    shared = pod.spec.security_context or SecurityContext()
    own = [c.security_context for c in pod.spec.containers or () if c.security_context]
    contexts = [*own[:1], shared, *own[1:]]
    context: dict[str, Any] = {}
    user = next((each.run_as_user for each in contexts if each.run_as_user), None)
    if user or any(each.run_as_non_root for each in contexts):
        context["runAsNonRoot"] = True
        # BusyBox's image runs as root, which the kubelet would refuse. OpenShift assigns a user.
        if user or not any(key in pod.annotations for key in _OPENSHIFT_ANNOTATIONS):
            context["runAsUser"] = user or _NOBODY
    if group := next((each.run_as_group for each in own if each.run_as_group), None):
        context["runAsGroup"] = group
    context |= {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    if profile := _seccomp_profile([each.seccomp_profile for each in contexts]):
        context["seccompProfile"] = profile
    return context


def _seccomp_profile(profiles: list[SeccompProfile | None]) -> dict[str, str] | None:
    """The runtime's default if any container has it: a local one may not allow a copy."""
    asked = [profile for profile in profiles if profile]
    if any(profile.type == "RuntimeDefault" for profile in asked):
        return {"type": "RuntimeDefault"}
    local = next((each.localhost_profile for each in asked if each.type == "Localhost"), None)
    return {"type": "Localhost", "localhostProfile": local} if local else None
