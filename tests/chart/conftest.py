"""What the chart renders. These tests need helm, kubectl and promtool, but no cluster."""

import os

import pytest

from tests.e2e.harness.places import setting, tools


@pytest.fixture(scope="session", autouse=True)
def tools_on_path():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tools(setting("K8S"))), prepend=os.pathsep)
        yield
