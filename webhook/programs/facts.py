"""Looks a container up in the table."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from webhook.pod import Container, Handler
from webhook.programs import hooks
from webhook.programs.drains import mesh_drain, own_drain
from webhook.programs.entries import ImageShell, Role, Sidecar, TableEntry, Words
from webhook.programs.images import LONGEST_REFERENCE, image_shell, read_reference
from webhook.programs.table import first, index


class Fact(Struct, frozen=True, gc=False):
    program: str
    statement: str  # reads on from the program's name: "nginx: its image has a shell"
    source: str


class Facts(Struct, frozen=True, gc=False):
    role: Role | None = None
    mesh: bool = False  # a mesh proxy, or a container whose hook drains a mesh
    shell: bool | None = None  # whether the image has /bin/sh and sleep; None if unknown
    reserve: int | None = None  # the seconds that the app drains after its stop signal
    delay: int = 0  # the first of those, in which it still takes new requests
    drains_itself: bool = False
    announces: bool = False
    refused_path: str | None = None  # its hook sends a GET there, and only a POST would do
    used: tuple[Fact, ...] = ()


NO_FACTS = Facts()

_LONGEST_NAME = 63
_SIDECAR_NAMES = index(Sidecar, lambda entry: entry.names)
_SIDECAR_IMAGES = index(Sidecar, lambda entry: entry.images)
_MESH_DRAINERS = index(Sidecar, lambda entry: entry.hooks)


def facts_of(container: Container, hook: Handler | None) -> Facts:
    """`hook` is the hook as its author wrote it, without any wrapper of ours."""
    argv = hook.argv if hook else ()
    phrases = hooks.phrases_in(hook) if hook else []
    image = container.image or ""
    image_name, shell, sidecar = _by_image(image if len(image) <= LONGEST_REFERENCE else "")
    if shell and not shell.present and _may_mount_a_shell(container, argv):
        shell = None
    mesh = first(_MESH_DRAINERS, [hooks.program_of(argv)])
    sidecar = mesh or _by_name(container.name[:_LONGEST_NAME]) or sidecar
    drainer = hooks.drainer(hook, container) if hook else None
    refuser, refused_path = (hook and hooks.refused_get(hook, container)) or (None, None)
    announcer = None if refuser else hooks.announcer(phrases)
    drain = own_drain(container, image_name)

    used = []
    if sidecar:
        used.append(_fact(sidecar, f"it is a {sidecar.role}"))
    if mesh:
        used.append(_fact(mesh, "this hook drains the mesh"))
    if shell:
        used.append(_fact(shell, f"its image has {'a' if shell.present else 'no'} shell"))
    elif proof := hooks.needs_shell(argv):
        used.append(_fact(proof, f"`{proof.command}` needs a shell, so the image has one"))
    used += [_fact(*timed) for timed in hooks.timed_commands(phrases, container)]
    if drainer:
        used.append(_fact(drainer, "this hook drains by itself"))
    if refuser:
        used.append(_fact(refuser, f"{refused_path} takes only a POST"))
    if announcer:
        used.append(_fact(announcer, "this hook only announces or hands over"))
    if drain:
        accepts = f", and takes new requests for {drain.accepting}s" if drain.accepting else ""
        statement = f"it drains for up to {drain.seconds}s after its signal{accepts}"
        used.append(_fact(drain.entry, statement))
    if not used:
        return NO_FACTS
    return Facts(
        role=sidecar.role if sidecar else None,
        mesh=sidecar is not None and sidecar.mesh,
        shell=shell.present if shell else None,
        reserve=drain.seconds if drain else None,
        delay=drain.accepting if drain else 0,
        drains_itself=drainer is not None,
        announces=announcer is not None,
        refused_path=refused_path,
        used=tuple(used),
    )


def with_mesh_drain(facts: Facts, annotations: Mapping[str, str | None]) -> Facts:
    """The main container's facts, in a pod whose proxy does not show its own drain yet."""
    drain = mesh_drain(annotations)
    if not drain or drain.seconds <= (facts.reserve or 0):
        return facts
    fact = _fact(drain.entry, f"its proxy drains for up to {drain.seconds}s after its signal")
    return replace(facts, reserve=drain.seconds, used=(*facts.used, fact))


def _fact(entry: TableEntry, statement: str) -> Fact:
    return Fact(entry.program, statement, entry.source)


@lru_cache(maxsize=512)
def _by_image(image: str) -> tuple[str, ImageShell | None, Sidecar | None]:
    reference = read_reference(image)
    *_, owner, name = reference.repositories[0].split("/")
    return name, image_shell(reference), first(_SIDECAR_IMAGES, [f"{owner}/{name}", name])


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
    return first(_SIDECAR_NAMES, [name, *stems])
