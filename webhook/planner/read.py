"""A pod as it arrives: each container's settings, its author's hook, and how it would stop."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.budget import pod_need
from webhook.planner.findings import Finding, FindingId
from webhook.planner.hooks import toolbox
from webhook.planner.hooks.unwrap import Unwrapped, read_hook, unwrap
from webhook.planner.names import MANAGED_LABEL
from webhook.planner.result import UNNAMED, ContainerShutdown, Shutdown, SkipReason
from webhook.planner.serving import is_for_operators, shows_serving
from webhook.planner.settings.declarations import KNOWN_PROGRAM, Order, Settings
from webhook.planner.settings.policy import Config, Namespace
from webhook.planner.settings.resolve import PodSettings
from webhook.planner.settings.values import MAX
from webhook.planner.status import Action, Status, read_status
from webhook.planner.timing import Timing, bare_timing
from webhook.pod import Exec, Handler, Pod, Slot
from webhook.programs import Facts, Role, facts_of, with_mesh_drain
from webhook.shell import CostBudget, Reading, shell_of
from webhook.shell.commands import program_name

ISTIO_PROXY = "istio-proxy"
_ISTIO_STATUS = "sidecar.istio.io/status"
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
# An exec sleep ends when its app exits, and a native one does not. One that exceeds the delay
# by more than this is a worker's "wait until I am done".
_LONG_SLEEP = 60


class SeenContainer(Struct, frozen=True, gc=False):
    slot: Slot
    settings: Settings
    facts: Facts
    unwrapped: Unwrapped
    reading: Reading  # of its author's hook
    to_run: Reading  # the same, unless the setting `command` replaces that
    bare: Timing  # with nothing of ours added
    standing: Timing  # of the hook that it came with
    is_main: bool
    selected: bool
    is_override: bool  # Istio will merge it into its own proxy, where our hook would be a second
    order_refused: bool  # hook-first was asked for, but its hook may stop the server

    @property
    def name(self) -> str:
        return self.slot.container.name

    @property
    def named(self) -> bool:
        return _is_named(self.name, self.settings)

    @property
    def native_sleep(self) -> int:
        """The seconds of the native sleep that it came with, if any."""
        hook = self.slot.container.pre_stop
        return hook.sleep.seconds if hook and hook.sleep else 0

    @property
    def lacks_its_shell(self) -> bool:
        return _lacks_its_shell(self.unwrapped.hook, self.facts)

    @property
    def waits_for_its_app(self) -> bool:
        hook, delay = self.unwrapped.hook, self.settings.delay
        if not (hook and hook.exec and self.reading.only_sleeps) or self.facts.shell is False:
            return False
        if delay == MAX or self.settings.command:
            return False
        return self.reading.sleeps > (delay + _LONG_SLEEP) * 1000

    @property
    def acts(self) -> bool:
        """Whether the hook that it is meant to run does more than sleep."""
        return not self.to_run.only_sleeps

    @property
    def intended(self) -> Timing:
        """The bare timing of the hook that it is meant to run."""
        return bare_timing(self.to_run, self.settings) if self.settings.command else self.bare

    @property
    def sends_a_request(self) -> bool:
        hook = self.unwrapped.hook
        return hook is not None and hook.http_get is not None and not self.settings.command

    @property
    def goes_its_own_way(self) -> bool:
        """It does not follow the main container."""
        return "delay" in self.settings.own_keys or self.waits_for_its_app

    @property
    def is_helper(self) -> bool:
        """A regular container that works for the app, and may need it in order to stop."""
        return self.facts.role is Role.HELPER and not self.slot.sidecar

    def is_meant_by(self, key: str) -> bool:
        """As opposed to only sharing a setting that is for the whole pod."""
        return self.is_main or key in self.settings.own_keys

    def standing_shutdown(self) -> ContainerShutdown:
        hook = self.slot.container.pre_stop
        action = Action.SLEEP if hook and hook.sleep else Action.KEPT
        return ContainerShutdown(
            self.name,
            self.slot.sidecar,
            self.selected,
            Action.WRAPPED if self.unwrapped.wrapper else action,
            program_label(self.reading),
            self.settings,
            self.standing,
            self.facts,
            self.slot.container.probe_graces(),
        )


class SeenPod(Struct, frozen=True, gc=False):
    pod: Pod
    containers: tuple[SeenContainer, ...]
    main_index: int
    enabled: bool
    annotated: bool  # it has a setting of its own
    faults: tuple[Finding, ...]  # in its settings
    status: Status | None  # as it claims, which earlier.py checks

    @property
    def main(self) -> SeenContainer:
        return self.containers[self.main_index]

    @property
    def valid(self) -> bool:
        return all(fault.id is not FindingId.INVALID_SETTING for fault in self.faults)

    @property
    def drains_itself(self) -> bool:
        return any(each.facts.drains_itself for each in self.containers)

    def skip_reason(self) -> SkipReason | None:
        """Why a pod that opted in should get no delay."""
        if self.pod.is_mirror:
            return SkipReason.STATIC_POD
        if not self.annotated:
            if self.pod.runs_to_completion:
                return SkipReason.RUNS_TO_COMPLETION
            if self.main.settings.only_serving and not self._serves():
                return SkipReason.NOT_SERVING
        if self.drains_itself and not any(c.selected and c.named for c in self.containers):
            return SkipReason.DRAINS_ITSELF
        return None

    def _serves(self) -> bool:
        # A mesh gives its proxy ports and a probe in every pod, a worker's too.
        own = (c for c in self.containers if c.is_main or not c.facts.mesh)
        return shows_serving(each.slot.container for each in own)

    def shutdown(self) -> Shutdown:
        """How it would stop if it were created as it is."""
        pod = self.pod
        containers = tuple(each.standing_shutdown() for each in self.containers)
        need = pod_need([(c.timing, c.sidecar) for c in containers if c.selected])
        managed = any(c.unwrapped.wrapper or c.unwrapped.marked for c in self.containers)
        # A pod whose own hook was long enough has only the label to show.
        if not managed and pod.labels.get(MANAGED_LABEL) == "true" and pod.grace:
            managed = self.enabled and self.valid and not self.skip_reason()
        return Shutdown(pod.grace, need, containers, managed, self.main_index)


def inspect(pod: Pod, config: Config, namespace: Namespace) -> Shutdown:
    """How the pod stops as it stands, opted in or not. Raises InvalidPodError."""
    return read(pod, PodSettings(pod, config, namespace)).shutdown()


def read(pod: Pod, settings: PodSettings) -> SeenPod:
    """Raises InvalidPodError."""
    slots, status = pod.slots(), read_status(pod)
    records = status.containers if status else {}
    names = [slot.container.name for slot in slots]
    unwrapped = [unwrap(slot.container, records.get(slot.container.name)) for slot in slots]
    facts = [facts_of(s.container, u.hook) for s, u in zip(slots, unwrapped, strict=True)]
    main = _main_index(pod, slots, facts)
    resolved = settings.for_containers(names, names[main])
    for at, own in enumerate(resolved):
        if own.command:  # the next pass will see only this hook
            argv = ("sh", "-c", own.command) if isinstance(own.command, str) else own.command
            facts[at] = facts_of(slots[at].container, Handler(exec=Exec(argv)))
    if not any(known.mesh and known.reserve for known in facts):
        facts[main] = with_mesh_drain(facts[main], pod.annotations)
    needs_ports = resolved[main].wait_for_connections and not slots[main].container.tcp_ports
    if needs_ports and not pod.spec.host_network:
        slots[main] = _with_the_pods_ports(slots, facts, slots[main])
    costs = CostBudget(), CostBudget()
    containers = tuple(
        _read_container(pod, slots[at], own, facts[at], unwrapped[at], at == main, costs)
        for at, own in enumerate(resolved)
    )
    faults = settings.faults_for(names, resolved[0])
    return SeenPod(pod, containers, main, settings.enabled, settings.annotated, faults, status)


def program_label(reading: Reading) -> str | None:
    return reading.program or (None if reading.only_sleeps else UNNAMED)


def _main_index(pod: Pod, slots: Sequence[Slot], facts: Sequence[Facts]) -> int:
    """Charts often put a proxy or a config reloader first, and hardly ever set the annotation."""
    chosen = pod.annotations.get(_DEFAULT_CONTAINER)
    for index, slot in enumerate(slots):
        if slot.container.name == chosen:
            return index
    for index, (slot, known) in enumerate(zip(slots, facts, strict=True)):
        if not (slot.sidecar or known.role or slot.container.image == "auto"):
            return index
    return 0


def _read_container(
    pod: Pod,
    slot: Slot,
    settings: Settings,
    facts: Facts,
    unwrapped: Unwrapped,
    main: bool,
    costs: tuple[CostBudget, CostBudget],
) -> SeenContainer:
    container, command = slot.container, settings.command
    if facts.reserve and facts.reserve > settings.reserve and "reserve" not in settings.sources:
        sources = {**settings.sources, "reserve": KNOWN_PROGRAM}
        settings = replace(settings, reserve=facts.reserve, sources=sources)
    # The next pass won't find a hook that is replaced, so what it costs must not affect the others.
    cost, for_replaced = costs
    reading = read_hook(unwrapped.hook, container, for_replaced if command else cost)
    # One that only sleeps keeps its time, since a native sleep can stand in for it.
    if _lacks_its_shell(unwrapped.hook, facts) and not reading.only_sleeps:
        reading = Reading(program=reading.program)
    to_run = read_hook(command, container, cost) if command else reading
    # A profile such as `varnish` describes the server's hook. Another container's may well stop it.
    by_profile = settings.sources.get("order", "").startswith("profile ")
    is_doubtful = by_profile and not (main or "order" in settings.own_keys or facts.announces)
    order_refused = settings.order is Order.HOOK_FIRST and (
        is_doubtful or _ends_the_delay(to_run, settings)
    )
    if order_refused:
        settings = replace(settings, order=Order.DELAY_FIRST)
    bare = bare_timing(reading, settings)
    if _lacks_its_shell(container.pre_stop, facts):
        standing = Timing(reserve=settings.reserve)
    else:
        standing = _standing_timing(bare, unwrapped)
    # No sleep that runs beside such a hook keeps the server up.
    if reading.stops_after is not None and standing.order is Order.HOOK_FIRST:
        pause = min(standing.pause, reading.stops_after // 1000)
        standing = replace(standing, pause=pause, max_delay=0)

    listed = settings.containers is None or container.name in settings.containers
    is_override = _is_override(pod, slot, main)
    # A mesh's native sidecar is signalled last anyway, and its hook is the mesh's own drain.
    drains_a_mesh = facts.mesh and unwrapped.hook and slot.sidecar
    passed_over = is_override or (
        drains_a_mesh and not (main or _is_named(container.name, settings))
    )
    selected = settings.enabled and listed and not passed_over
    return SeenContainer(
        slot,
        settings,
        facts,
        unwrapped,
        reading,
        to_run,
        bare,
        standing,
        main,
        selected,
        is_override,
        order_refused,
    )


def _ends_the_delay(hook: Reading, settings: Settings) -> bool:
    """Whether it would stop the server too soon, were it to run first."""
    if hook.stops_after is None:
        return False
    if settings.delay == MAX or hook.stops_after <= hook.lead:
        return True
    return hook.stops_after < 1000 * max(settings.delay, settings.max_delay)


def _with_the_pods_ports(slots: Sequence[Slot], facts: Sequence[Facts], main: Slot) -> Slot:
    """An app that declares no port waits for the connections of the server in front of it."""
    ports = [
        replace(port, name=None)
        for slot, known in zip(slots, facts, strict=True)
        for port in slot.container.ports or ()
        if not (known.role or is_for_operators(slot.container, port.name or ""))
    ]
    container = main.container
    return replace(main, container=replace(container, ports=(*(container.ports or ()), *ports)))


def _is_override(pod: Pod, slot: Slot, main: bool) -> bool:
    """Until Istio has been there, a container of its proxy's name only overrides some fields."""
    container = slot.container
    if container.image == "auto":
        return True
    if container.name != ISTIO_PROXY or main or _ISTIO_STATUS in pod.annotations:
        return False
    return (container.args or ())[:1] != ("proxy",)


def _standing_timing(bare: Timing, unwrapped: Unwrapped) -> Timing:
    if wrapper := unwrapped.wrapper:
        return wrapper.shown_in(bare)
    return replace(bare, order=Order.DELAY_FIRST, pause=unwrapped.extra_sleep)


def _is_named(name: str, settings: Settings) -> bool:
    """Whether the user singled the container out."""
    return bool(settings.own_keys) or name in (settings.containers or ())


def _lacks_its_shell(hook: Handler | None, facts: Facts) -> bool:
    """Whether it names a shell or `sleep` in an image known to lack them, and so fails."""
    if facts.shell is not False or hook is None:
        return False
    if hook.argv and program_name(hook.argv[0]) == "sleep":
        return True
    return shell_of(hook.argv) not in (None, *toolbox.SHELLS)
