"""Installed outside the checkout, with only its declared dependencies, `lameduck serve` works."""

import shutil
import subprocess
import sys
import venv

import pytest

from tests.e2e.harness.places import PROJECT, outside
from tests.support.server import serving


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What would be committed now, as a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=PROJECT)
    for name in filter(lambda name: (PROJECT / name).is_file(), listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.test")
    for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Snapshot"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Both tests use one, so that the dependencies are fetched once."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    return folder


def wheel(repository, scratch):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", scratch, repository)
    return next(scratch.glob("*.whl"))


def git_url(repository, _):
    return f"git+{repository.as_uri()}"


def files_in(package):
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in files}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_serve_works_when_installed(cluster, repository, environment, tmp_path, source):
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python", "-q")
    run(*pip, "uninstall", "-y", "lameduck")
    install = ("install", "--no-compile", "-c", PROJECT / "requirements.lock")
    run(*outside(*pip, *install, source(repository, tmp_path)))

    where = "import webhook; print(webhook.__file__)"
    assert run(environment / "bin/python", "-c", where, cwd=tmp_path).startswith(str(environment))
    [installed] = environment.glob("lib/*/site-packages/webhook")
    assert files_in(installed) == files_in(repository / "webhook")  # the recipes' scripts too
    with serving(tmp_path, program=[environment / "bin/lameduck"]) as server:
        assert server.still_patches()
