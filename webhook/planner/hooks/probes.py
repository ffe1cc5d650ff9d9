"""How many connections a pod's readiness probes open. The other probes stop at the deletion."""

from collections.abc import Sequence

from msgspec import Struct

from webhook.pod import Container, Pod, Probe
from webhook.programs import facts_of
from webhook.shell.commands import program_name

# Shells count in whole numbers, so this is one connection.
CONNECTION = 100_000
_DEFAULT_PERIOD = 10
# An exec probe is taken to connect once, unless it only looks at files and processes.
_OFFLINE = frozenset({"[", "cat", "grep", "ls", "pgrep", "pidof", "stat", "test", "true"})
_ASKS_FOR_A_MESH = {("sidecar.istio.io/inject", "true"), ("linkerd.io/inject", "enabled")}


class Probes(Struct, frozen=True, gc=False):
    burst: int = 0  # if all come at once
    rate: int = 0  # in a hundredth of a second


def readiness_probes(pod: Pod, containers: Sequence[Container]) -> Probes:
    proxies = [facts_of(container, None).mesh for container in containers]
    asks = not _ASKS_FOR_A_MESH.isdisjoint([*pod.labels.items(), *pod.annotations.items()])
    # Each probe's connections, and its period. A proxy that is yet to be injected has one too.
    probes = [(1, _DEFAULT_PERIOD)] if asks and not any(proxies) else []
    meshed = asks or any(proxies)
    for container, is_proxy in zip(containers, proxies, strict=True):
        if probe := container.readiness_probe:
            period = max(1, probe.period_seconds or _DEFAULT_PERIOD)
            probes.append((_connections(probe, relayed=meshed and not is_proxy), period))
    return Probes(
        burst=sum(count * CONNECTION for count, _ in probes),
        rate=sum(count * CONNECTION // (100 * period) for count, period in probes),
    )


def _connections(probe: Probe, relayed: bool) -> int:
    if target := probe.http_get or probe.tcp_socket or probe.grpc:
        if target.host:  # the kubelet sends it there, from the node
            return 0
        return 2 if relayed else 1
    argv = (probe.exec and probe.exec.command) or ("true",)
    return 0 if program_name(argv[0]) in _OFFLINE else 1
