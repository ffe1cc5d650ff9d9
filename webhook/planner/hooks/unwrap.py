"""A container's hook as its author wrote it, with any work of ours taken off."""

from msgspec import Struct

from webhook.planner.hooks import http
from webhook.planner.hooks.wrapper import Wrapper, parse
from webhook.planner.settings.values import Command
from webhook.planner.status import Action, Record
from webhook.pod import Container, Exec, Handler, Sleep
from webhook.programs import stops_a_server
from webhook.shell import CostBudget, Reading, read_argv

_NOTHING = Reading(only_sleeps=True)


class Unwrapped(Struct, frozen=True, gc=False):
    hook: Handler | None
    wrapper: Wrapper | None = None
    extra_sleep: int = 0  # what an earlier pass added to a native sleep
    marked: bool = False  # the container bears out what status says of it


def unwrap(container: Container, record: Record | None) -> Unwrapped:
    handler = container.pre_stop
    if handler is None:
        return Unwrapped(None)
    if handler.sleep and record and record.action is Action.SLEEP:
        if not record.authored <= record.seconds == handler.sleep.seconds:
            return Unwrapped(handler)
        authored = Handler(sleep=Sleep(record.authored)) if record.authored else None
        return Unwrapped(authored, extra_sleep=record.seconds - record.authored, marked=True)
    wrapper = parse(handler.argv)
    # We never nest wrappers, so a nest is someone's own hook.
    if wrapper is None or parse(wrapper.hook):
        return Unwrapped(handler)
    marked = record is not None and record.action is Action.WRAPPED
    if not wrapper.http:
        hook = Handler(exec=Exec(wrapper.hook)) if wrapper.hook else None
        return Unwrapped(hook, wrapper, marked=marked)
    if request := http.http_get(wrapper.hook):
        return Unwrapped(Handler(http_get=request), wrapper, marked=marked)
    return Unwrapped(handler)


def read_hook(hook: Handler | Command | None, container: Container, budget: CostBudget) -> Reading:
    if isinstance(hook, str):
        hook = ("sh", "-c", hook)
    if isinstance(hook, Handler):
        if hook.sleep:
            time = hook.sleep.seconds * 1000
            return Reading(time, time, time, only_sleeps=True, program="sleep" if time else None)
        if hook.http_get is not None:
            stops = stops_a_server(["GET", str(hook.http_get.get("path"))])
            return Reading(known=False, program="httpGet", stops_after=0 if stops else None)
        hook = hook.argv  # none for a tcpSocket, which fails at once
    return read_argv(hook, container.literal_env(), budget) if hook else _NOTHING
