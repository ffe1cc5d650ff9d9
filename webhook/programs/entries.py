"""The kinds of entry in the table. Each says one thing, what it applies to, and its source."""

from enum import StrEnum

from msgspec import Struct

Words = tuple[str, ...]


class Role(StrEnum):
    PROXY = "proxy"  # the app talks through it, so it must outlast the app
    HELPER = "helper"  # it serves the app and not its clients, and keeps in step with the app


class TableEntry(Struct, frozen=True):
    program: str
    source: str  # where it was read: a repository on GitHub, and a file or folder in it


class ImageShell(TableEntry, frozen=True):
    """Whether these images have `/bin/sh` and `sleep`."""

    repositories: Words  # a last part of `*` stands for every repository in that folder
    present: bool | None = True  # None takes these repositories out of an entry with `*`
    tags: str | None = None  # a pattern for the whole tag; None for every tag, and for a digest


class Sidecar(TableEntry, frozen=True):
    """A container that runs beside the app, known by its name, its image or its hook."""

    role: Role
    mesh: bool = False
    names: Words = ()  # a last part of `-*` stands for any ending
    images: Words = ()  # the last one or two parts of a repository, in any registry
    hooks: Words = ()  # the program that its hook starts


class NeedsShell(TableEntry, frozen=True):
    """A command that works only where there is a shell."""

    command: str


class WaitsFirst(TableEntry, frozen=True):
    """A command that waits for the seconds in one of these flags before it stops anything."""

    command: Words
    flags: Words


class LimitedBy(TableEntry, frozen=True):
    """A command that gives up after the seconds in this variable."""

    command: Words
    variable: str


class DrainsItself(TableEntry, frozen=True):
    """A hook that turns clients away and then waits until they have left."""

    command: Words = ()
    path: str | None = None  # of an httpGet hook
    variable: str | None = None  # that the container has too, where the path alone proves little


class Announces(TableEntry, frozen=True):
    """Words in a hook that tell clients or peers to move on, and leave the server running."""

    phrases: Words  # of one or two words each, in lower case


class NeedsPost(TableEntry, frozen=True):
    """Paths that this program refuses to a GET."""

    paths: Words
    signs: Words  # any program may have such a path, so its name, image or port must have one


class DrainPhase(Struct, frozen=True):
    # Flags, variables and a pod's annotations. A first part of `*` stands for all but the last 3.
    options: Words
    default: int = 0  # the seconds that it takes when only another phase is set
    accepts: bool = False  # it still takes new requests, so this is a delay
    switches: Words = ()  # it happens only if one of these options is true


class OwnDrain(TableEntry, frozen=True):
    """Options that set how long the app drains after its stop signal."""

    phases: tuple[DrainPhase, ...]  # one after the other
    unit: int = 1000  # the milliseconds that a bare number stands for
    flag_lists: Words = ()  # variables whose value is a list of flags
    field: str | None = None  # where an option's value is YAML or JSON, the key in that
    # For a flag that others have too: its image or a program in its command must have this name.
    # The phases' defaults then hold even if no option is set.
    names: Words = ()
