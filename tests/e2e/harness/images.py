"""Images with no registry: a folder becomes one layer, imported straight into containerd.

The node runs this file as a script for its own images: images.py NAME FOLDER [COMMAND...]
"""

import hashlib
import json
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

BUSYBOX = "e2e.test/busybox:1"
PAUSE = "e2e.test/pause:1"  # it has no shell
VARNISH = "e2e.test/varnish:1"
IMPORT = ("--namespace=k8s.io", "images", "import")


def write_archive(folder, name, root, command=()):
    """Write `root` as an image archive in `folder`, and return the archive's path."""
    subprocess.run(["tar", "-C", root, "-cf", folder / "layer.tar", "."], check=True)
    with (folder / "layer.tar").open("rb") as layer:
        digest = hashlib.file_digest(layer, "sha256").hexdigest()
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Cmd": command, "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "manifest.json").write_text(json.dumps(manifest))
    files = ["config.json", "manifest.json", "layer.tar"]
    subprocess.run(["tar", "-cf", "image.tar", *files], cwd=folder, check=True)
    return folder / "image.tar"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        archive = write_archive(Path(scratch), sys.argv[1], sys.argv[2], sys.argv[3:])
        subprocess.run(["ctr", *IMPORT, archive], check=True)
