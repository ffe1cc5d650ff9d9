"""Help and advice use the name that the program was called by."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("script", "name"), [("lameduck", "lameduck"), ("kubectl-lameduck", "kubectl lameduck")]
)
def test_the_installed_scripts(script, name):
    def run(*arguments, **options):
        command = [Path(sys.executable).with_name(script), *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    assert run("explain", "--help").stdout.startswith(f"Usage: {name} explain [OPTIONS]")
    advice = run("explain", "-", input="{{- if .Values.enabled }}\nkind: Pod\n").stderr
    assert f"`helm template CHART | {name} explain -`" in advice
