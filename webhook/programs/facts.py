"""Looks a container up in the table."""

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from webhook.pod import Container, Handler
from webhook.programs.commands import needs_shell, program_of, runs, timed_commands
from webhook.programs.entries import (
    Announces,
    DrainsItself,
    ImageShell,
    Role,
    Sidecar,
    TableEntry,
    Words,
)
from webhook.programs.hook_words import phrases_in
from webhook.programs.images import (
    LONGEST_REFERENCE,
    ImageReference,
    full_name,
    read_reference,
)
from webhook.programs.index import E, index
from webhook.programs.reserve import own_drain


class Fact(Struct, frozen=True, gc=False):
    program: str
    statement: str  # reads on from the program's name: "nginx: its image has a shell"
    source: str


class Facts(Struct, frozen=True, gc=False):
    role: Role | None = None
    mesh: bool = False  # a mesh proxy, or a container whose hook drains a mesh
    shell: bool | None = None  # whether the image has /bin/sh and sleep; None if unknown
    reserve: int | None = None  # the seconds that the app drains after its stop signal
    drains_itself: bool = False
    announces: bool = False
    used: tuple[Fact, ...] = ()


NO_FACTS = Facts()

_LONGEST_NAME = 63
# Such a tag has no shell, even where the table did not expect the repository to have one.
_NO_LINUX_SHELL = re.compile("distroless|scratch|windows|nanoserver")
# A hook with one of these does more than announce.
_STOPS = frozenset(
    {"kill", "killall", "pkill", "quit", "quitquitquit", "shutdown", "stop", "wait-shutdown"}
)

_SHELLS = index(ImageShell, lambda entry: map(full_name, entry.repositories))
_SIDECAR_NAMES = index(Sidecar, lambda entry: entry.names)
_SIDECAR_IMAGES = index(Sidecar, lambda entry: entry.images)
_MESH_DRAINERS = index(Sidecar, lambda entry: entry.hooks)
_DRAINERS = index(DrainsItself, lambda entry: entry.command[:1])
_ANNOUNCERS = index(Announces, lambda entry: entry.phrases)


def facts_of(container: Container, hook: Handler | None) -> Facts:
    """`hook` is the hook as its author wrote it, without any wrapper of ours."""
    argv = hook.argv if hook else ()
    program = program_of(argv)
    phrases = phrases_in(hook) if hook else []
    image = container.image or ""
    shell, sidecar = _by_image(image) if len(image) <= LONGEST_REFERENCE else (None, None)
    if shell and not shell.present and _may_mount_a_shell(container, argv):
        shell = None
    mesh = _first(_MESH_DRAINERS, [program])
    sidecar = mesh or _by_name(container.name[:_LONGEST_NAME]) or sidecar
    drainer = next((e for e in _DRAINERS.get(program, ()) if runs(argv, e.command)), None)
    announcer = _first(_ANNOUNCERS, phrases) if phrases and _STOPS.isdisjoint(phrases) else None
    drain, reserve = own_drain(container, phrases) or (None, None)

    used = []
    if sidecar:
        used.append(_fact(sidecar, f"it is a {sidecar.role}"))
    if mesh:
        used.append(_fact(mesh, "this hook drains the mesh"))
    if shell:
        used.append(_fact(shell, f"its image has {'a' if shell.present else 'no'} shell"))
    elif proof := needs_shell(argv):
        used.append(_fact(proof, f"`{proof.command}` needs a shell, so the image has one"))
    if phrases:
        used += [_fact(*timed) for timed in timed_commands(phrases, container)]
    if drainer:
        used.append(_fact(drainer, "this hook drains by itself"))
    if announcer:
        used.append(_fact(announcer, "this hook only announces or hands over"))
    if drain:
        used.append(_fact(drain, f"it drains for up to {reserve}s after its signal"))
    if not used:
        return NO_FACTS
    return Facts(
        role=sidecar.role if sidecar else None,
        mesh=sidecar is not None and sidecar.mesh,
        shell=shell.present if shell else None,
        reserve=reserve,
        drains_itself=drainer is not None,
        announces=announcer is not None,
        used=tuple(used),
    )


def _fact(entry: TableEntry, statement: str) -> Fact:
    return Fact(entry.program, statement, entry.source)


def _first(entries: dict[str, list[E]], keys: Iterable[str]) -> E | None:
    for key in keys:
        if key in entries:
            return entries[key][0]
    return None


@lru_cache(maxsize=512)
def _by_image(image: str) -> tuple[ImageShell | None, Sidecar | None]:
    reference = read_reference(image)
    *_, owner, name = reference.repositories[0].split("/")
    return _shell(reference), _first(_SIDECAR_IMAGES, [f"{owner}/{name}", name])


def _shell(reference: ImageReference) -> ImageShell | None:
    for repository in reference.repositories:
        folder = repository.rpartition("/")[0]
        for entry in _SHELLS.get(repository) or _SHELLS.get(f"{folder}/*", []):
            if _covers(entry, reference.tag):
                return None if entry.present is None else entry
    return None


def _covers(entry: ImageShell, tag: str | None) -> bool:
    if tag is None:
        return entry.tags is None
    if entry.present and _NO_LINUX_SHELL.search(tag):
        return False
    return entry.tags is None or re.fullmatch(entry.tags, tag) is not None


def _may_mount_a_shell(container: Container, argv: Words) -> bool:
    """Whether a volume holds its hook's program, or lies where programs are looked for."""
    program = argv[0] if argv else ""
    for mount in container.volume_mounts or ():
        folder = mount.mount_path.rstrip("/") + "/"
        if folder == "/usr/" or "/bin/" in folder or program.startswith(folder):
            return True
    return False


@lru_cache(maxsize=512)
def _by_name(name: str) -> Sidecar | None:
    stems = [f"{name[:at]}-*" for at, letter in enumerate(name) if letter == "-"]
    return _first(_SIDECAR_NAMES, [name, *stems])
