"""The project's image, built from its Dockerfile with no Docker engine and no registry."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.e2e.harness import places

REPOSITORY, TAG = "e2e.test/lameduck", "1"
BASE = "localhost/python"


class Builder:
    """buildah with its storage in a folder, which holds BASE: Debian's Python."""

    def __init__(self, folder):
        # Its own mount namespace, so that no mount of buildah's outlives the command.
        storage = (f"--root={folder / 'storage'}", f"--runroot={folder / 'run'}")
        inside = ("unshare", "--mount", shutil.which("buildah"), *storage)
        # A build fetches packages, and a push goes to the cluster's registry.
        (script := folder / "buildah").write_text(
            f'#!/bin/sh\n[ "$1" = build ] && exec {shlex.join(places.outside(*inside))} "$@"\n'
            f'exec {shlex.join(inside)} "$@"\n'
        )
        script.chmod(0o755)
        path = f"{folder}:{os.environ['PATH']}"
        self.environment = os.environ | {"BUILDAH_ISOLATION": "chroot", "PATH": path}

        base = self.run("buildah", "from", "scratch")
        self.run("buildah", "copy", base, places.PYTHON_ROOT, "/")
        # pip in the build finds and trusts the package index that pip on this machine does.
        if index := os.environ.get("PIP_INDEX_URL"):
            self.run("buildah", "config", f"--env=PIP_INDEX_URL={index}", base)
        if authorities := os.environ.get("PIP_CERT"):
            self.run("buildah", "copy", base, Path(authorities).resolve(), "/etc/pip-ca.pem")
            self.run("buildah", "config", "--env=PIP_CERT=/etc/pip-ca.pem", base)
        self.run("buildah", "commit", "--rm", base, BASE)

    def run(self, *command):
        """A command to which `buildah` is this one."""
        result = subprocess.run(command, capture_output=True, text=True, env=self.environment)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def build(self, source, tag):
        self.run(
            "buildah", "build", "--pull-never", f"--build-arg=BASE={BASE}", f"--tag={tag}", source
        )


def build_image(folder):
    """Return the path of an image archive in `folder`."""
    archive = folder / "image.tar"
    Builder(folder).build(places.PROJECT, f"docker-archive:{archive}:{REPOSITORY}:{TAG}")
    return archive
