"""The pod as a whole: which container is the main one, and how each other one follows it."""

from collections.abc import Sequence

from webhook.planner.budget import EarlierPauses, Follows
from webhook.planner.containers import ContainerDraft, is_override
from webhook.pod import Pod, Slot
from webhook.programs import Facts, Role

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


def main_index(pod: Pod, slots: Sequence[Slot], facts: Sequence[Facts]) -> int:
    """Charts often put a proxy or a config reloader first, and hardly ever set the annotation."""
    chosen = pod.annotations.get(_DEFAULT_CONTAINER)
    for index, slot in enumerate(slots):
        if slot.container.name == chosen:
            return index
    for index, (slot, known) in enumerate(zip(slots, facts, strict=True)):
        if not (slot.sidecar or known.role or is_override(slot.container)):
            return index
    return 0


def follow(draft: ContainerDraft, main: ContainerDraft) -> None:
    """Decide how a container keeps its place in the order, once the main one has its hook."""
    only_sleeps = draft.reading.only_sleeps and not draft.settings.command
    if "delay" in draft.settings.own_keys or draft.waits_for_its_app:
        return
    if draft.slot.sidecar:
        # Its signal waits for the regular containers anyway. Only a hook could stop it sooner.
        if not only_sleeps:
            draft.follows = Follows.AT_LEAST
    elif draft.facts.role is Role.HELPER:
        draft.follows = Follows.AHEAD if _has_a_head_start(draft, main) else Follows.IN_STEP
        if draft.unwrapped.wrapper:
            pauses = draft.incoming_timing().pause, main.incoming_timing().pause
            draft.earlier_pauses = EarlierPauses(*pauses)
    elif draft.facts.role is not Role.PROXY or not only_sleeps:
        draft.follows = Follows.AT_LEAST
    elif draft.reading.sleeps >= 1000:
        draft.follows = Follows.IN_STEP
    elif main.waits_for_its_app:
        # A native sleep as long as that one would hold the pod long after its work is done.
        draft.follows = Follows.AT_LEAST
    else:
        draft.follows = Follows.OUTLASTS


def _has_a_head_start(helper: ContainerDraft, main: ContainerDraft) -> bool:
    return helper.bare_timing().signal < main.bare_timing().signal
