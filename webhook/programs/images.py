"""Reads an image reference, and says whether the table knows a shell in that image."""

import re

from msgspec import Struct

from webhook.programs.entries import ImageShell
from webhook.programs.table import index

# What stands for Docker Hub at the start of a name, or after a mirror's own prefix.
_DOCKER_HUB = (
    "docker.io/",
    "index.docker.io/",
    "registry-1.docker.io/",
    "registry.hub.docker.com/",
    "mirror.gcr.io/",
    "public.ecr.aws/docker/",
    "docker-hub/",
    "dockerhub/",
)
# A name has at most 255 characters, a tag 128, and a SHA-512 digest 135.
LONGEST_REFERENCE = 520
_MOST_PREFIX_PARTS = 5
# Such a tag has no shell, even where the table did not expect the repository to have one.
_NO_LINUX_SHELL = re.compile("distroless|scratch|windows|nanoserver")


class ImageReference(Struct, frozen=True, gc=False):
    repositories: tuple[str, ...]  # its full name, then each name that it may be a mirror of
    tag: str | None  # None where only a digest is given


def read_reference(image: str) -> ImageReference:
    name, _, digest = image.partition("@")
    *folders, last = name.split("/")
    last, _, tag = last.partition(":")
    parts = [*folders, last]
    if folders and _is_host(folders[0]):
        starts = range(min(len(folders), _MOST_PREFIX_PARTS + 1))
        repositories = tuple(_in_full("/".join(parts[at:])) for at in starts)
    else:
        repositories = (_in_full("/".join(["docker.io", *parts])),)
    if digest and not tag:
        return ImageReference(repositories, None)
    return ImageReference(repositories, tag or "latest")


def image_shell(reference: ImageReference) -> ImageShell | None:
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


def _is_host(part: str) -> bool:
    return "." in part or ":" in part or part == "localhost"


def _in_full(name: str) -> str:
    for prefix in _DOCKER_HUB:
        if name.startswith(prefix):
            path = name.removeprefix(prefix)
            return f"docker.io/{path}" if "/" in path else f"docker.io/library/{path}"
    return name


# Under their full names: `nginx` as `docker.io/library/nginx`.
_SHELLS = index(ImageShell, lambda e: [read_reference(r).repositories[0] for r in e.repositories])
