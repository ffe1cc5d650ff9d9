"""Runs the planner's wrappers for real, under each shell."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import pods
from tests.support.planner import argv_of, mutate
from webhook.planner.hooks import toolbox

SHELLS = ["dash", "bash", "busybox", "toolbox"]
ORDERS = ["delay-first", "hook-first"]
CONFIG = {"allowAnnotationCommands": True, "toolboxImage": "busybox:musl"}
# Bash, because it keeps every variable, and starts faster than Python. With -p it obeys none.
REPORTER = """#!/bin/bash -p
printf '%s\\0' "$@" >>"$LOG.argv"; /bin/cat /proc/$$/environ >"$LOG.env"; echo hook >>"$LOG"
exit ${STATUS:-0}
"""


# Stands in for a container's PID 1: it runs a command, and exits with 99 if it inherits a process.
INIT = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
status = subprocess.call(sys.argv[1:])
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    sys.exit(status)
sys.exit(99)
"""


def under_init(argv):
    return [sys.executable, "-SIc", INIT, *argv]


def need(program):
    path = shutil.which(program)
    if not path and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")
    assert path, f"CI must install {program}"
    return path


class Image:
    """A folder of programs, with one shell as `sh`."""

    def __init__(self, folder, shell):
        self.folder, self.shell, self.log = folder, shell, folder / "log"
        need("bash")
        (folder / "sh").symlink_to(need(shell.replace("toolbox", "busybox")))
        self.env = {"PATH": f"{folder}:/usr/bin:/bin", "LOG": str(self.log)}
        self.add("report", REPORTER)

    def add(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def wrap(self, hook, fields=None, spec=None, **settings):
        """The planner's wrapper, with its paths moved into this folder."""
        choice = "toolbox" if self.shell == "toolbox" else "image"
        settings = {"shell": choice, "delay": "1"} | {
            k.replace("_", "-"): v for k, v in settings.items()
        }
        pod = pods.pod(pods.container(hook, **fields or {}), settings=settings, **spec or {})
        stored, plan = mutate(pod, CONFIG)
        assert plan.containers[0].action == "wrapped", plan.findings
        assert mutate(stored, CONFIG)[1].patch == ()
        argv = argv_of(stored)
        if settings.get("order") == "hook-first":  # which the planner may decide against
            assert "hook-first" in argv[argv.index("-c") + 1]
        ours = len(argv) - (len(hook) if isinstance(hook, list) else 0)
        places = {"/bin/sh": str(self.folder / "sh")}
        busybox = shutil.which("busybox") or ""
        moved = [places.get(word, word).replace(toolbox.BUSYBOX, busybox) for word in argv[:ours]]
        return moved + argv[ours:]

    def start(self, argv, files=(), **env):
        for file in self.folder.glob("log*"):
            file.unlink()
        return subprocess.Popen(
            argv,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.folder,
            pass_fds=files,
        )

    def run(self, argv, **env):
        """Like the container runtime, this waits for the output pipe to close."""
        process = self.start(argv, **env)
        process.communicate(timeout=20)
        return process.returncode

    def received(self, what):
        return (
            self.log.with_suffix(f".{what}")
            .read_bytes()
            .decode(errors="surrogateescape")
            .split("\0")[:-1]
        )

    def received_env(self):
        return dict(entry.split("=", 1) for entry in self.received("env"))


def hurried(argv, seconds=0.01):
    """With a short pause in place of one second, for the tests that are not about time."""
    return edited(argv, r"(?m)^(\S+ sleep) 1\b", rf"\1 {seconds}")


def edited(argv, pattern, replacement):
    """The wrapper with a change to its own shell text."""
    at = argv.index("-c") + 1
    scripts = {at, at + 2} if "Start again" in argv[at] else {at}
    return [re.sub(pattern, replacement, w) if n in scripts else w for n, w in enumerate(argv)]
