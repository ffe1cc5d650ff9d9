"""Which shell a hook is wrapped by, given what is known of the image."""

import pytest

from tests.support import pods
from tests.support.planner import argv_of, hook_of, ids, message, mutate
from webhook.planner.hooks.toolbox import BUSYBOX

TOOLBOX = {"toolboxImage": "busybox:musl"}
DISTROLESS = "gcr.io/distroless/static:nonroot"
QUIT = ["/usr/sbin/nginx", "-s", "quit"]


def pod_with(hook=QUIT, shell="auto", **fields):
    return pods.pod(pods.container(hook, **fields), settings={"shell": shell})


@pytest.mark.parametrize("config", [None, TOOLBOX])
def test_an_image_that_is_known_to_have_a_shell_is_wrapped_by_it(config):
    assert argv_of(mutate(pod_with(image="nginx:1.27"), config)[0])[0] == "/bin/sh"


@pytest.mark.parametrize(
    "claim",
    [
        {"hook": ["sh", "-c", "stop"]},
        {"hook": ["/stop.sh"]},
        {"livenessProbe": {"exec": {"command": ["/bin/bash", "-c", "check"]}}},
        {"shell": "image"},
    ],
)
def test_no_shell_is_taken_from_an_image_that_is_known_to_have_none(claim):
    pod = pod_with(image=DISTROLESS, **claim)
    stored, plan = mutate(pod)
    assert stored["spec"] == pod["spec"] and plan.shutdown.delay == 0
    assert message(plan, "hook-not-wrapped").endswith("no shell; set toolboxImage: busybox:musl")
    assert argv_of(mutate(pod, TOOLBOX)[0])[0] == BUSYBOX


@pytest.mark.parametrize(("shell", "folder"), [("/tools/sh", "/tools"), ("sh", "/bin/")])
def test_a_volume_can_bring_a_shell_to_such_an_image(shell, folder):
    mounts = [{"name": "tools", "mountPath": folder}]
    pod = pod_with([shell, "-c", "sleep 4; stop"], image=DISTROLESS, volumeMounts=mounts)
    stored, plan = mutate(pod)
    assert argv_of(stored)[0] == shell and argv_of(stored)[2].endswith("sleep 6")
    assert "hook-broken" not in ids(plan)


@pytest.mark.parametrize(
    ("name", "shown"),
    [("web", "web"), ("w" * 20, "w" * 20), ("w" * 63, "NAME"), ("a; reboot", "NAME")],
)
def test_for_an_unknown_image_the_whole_cure_fits_a_warning(name, shown):
    pod = pod_with(name=name)
    assert message(mutate(pod)[1], "hook-not-wrapped").endswith(
        f"if `kubectl exec POD -c {shown} -- /bin/sh -c 'sleep 0'` works, "
        f"set lameduck.io/shell.{shown}: image, or set toolboxImage: busybox:musl"
    )


@pytest.mark.parametrize("sleep", [{}, {"seconds": None}])
def test_a_native_sleep_with_no_seconds_takes_no_time(sleep):
    stored, _ = mutate(pod_with({"sleep": sleep}))
    assert hook_of(stored["spec"]["containers"][0]) == {"sleep": {"seconds": 10}}
