"""The shell wrapper, as argv and back.

    [env -u NAME...] SHELL -c SCRIPT lameduck [INNER SHELL] [BEFORE...] [NAME=VALUE...] [HOOK...]

Only numbers and fixed text go into the scripts. All that users wrote travels in the arguments.
SCRIPT's first line says what it is, and is all that a later release needs in order to read it:

    # lameduck/2 pause=10 wait=60 hook-first before=3 sum=1c291ca3

So the rest of the text is free to change. The sum tells a wrapper that someone has edited.
"""

import re
import zlib
from itertools import accumulate, pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.hooks import before, http, toolbox, variables, version1
from webhook.planner.hooks.steps import STEPS, Pause, Step, Traffic, WaitForConnections
from webhook.planner.hooks.text import Text
from webhook.planner.settings.declarations import Order
from webhook.planner.timing import Timing
from webhook.pod import Pod
from webhook.shell import shell_of

MARK = "lameduck"
ENV = "/usr/bin/env"
# Linux starts no program that has a longer argument or variable, in bytes.
MAX_WORD = 128 * 1024 - 1

_FORMAT = "# lameduck/2"
_LABEL = re.compile(r"([a-z-]++)(?:=([0-9]{1,19}+(?:,[0-9]{1,19}+)*+))?")
_STEP_NAMED = {step.name: step for step in STEPS}

_FULL_PATH = "PATH=$PATH:/usr/bin:/bin"
# A "standalone" BusyBox runs its own applet for a bare name. It is one if it finds sh with no PATH.
_LOOK_UP = """\
run() { case $1 in */*) exec "$@";; esac; PATH=/dev/null command -v sh >/dev/null || exec "$@"
  IFS=:; for lameduck_dir in $PATH; do [ -f "$lameduck_dir/$1" ] && [ -x "$lameduck_dir/$1" ] &&
    exec -a "$1" "$lameduck_dir/$@"; done; exit 127; }"""
# It moves its arguments to the environment, starts itself again without them, and takes them back.
_HIDE = Text(r"""# Start again with no arguments, which a `pkill -f` would match.
lameduck_n=0; for lameduck_a do export "lameduck_$((lameduck_n += 1))=$lameduck_a"; done
exec @shell -c 'while [ $# -lt @count ]; do
  eval "set -- \"\$@\" \"\$lameduck_$(($# + 1))\"; unset lameduck_$(($# + 1))"
done; eval "$1"' lameduck""")
# A hook may signal every process. The wrapper outlives that, or bash would run the hook again.
_OUTLIVE_SIGNALS = "trap : HUP INT QUIT TERM USR1 USR2"


class Wrapper(Struct, frozen=True, gc=False):
    shell: tuple[str, ...]
    hook: tuple[str, ...] = ()  # the original argv, or the request's arguments
    http: bool = False
    order: Order = Order.DELAY_FIRST
    steps: tuple[Step, ...] = ()
    before: tuple[tuple[str, ...], ...] = ()
    unset: tuple[str, ...] = ()  # variables that would disturb the shell
    carried: tuple[str, ...] = ()  # NAME=VALUE, for variables that the hook would lose
    harm: str | None = None  # what one of an earlier release can do, and today's would not
    # These shape only the text, and are not read back.
    before_lasts: bool = False
    look_up: bool = False
    rescues: bool = False

    def timed(self, timing: Timing, pod: Pod, ports: tuple[int, ...], follows: bool) -> "Wrapper":
        """With the steps that give this timing. `follows`: the traffic is the main container's."""
        ordered = replace(self, order=timing.order)
        traffic = Traffic(pod, ports, follows, ordered._has_company)
        steps = (kind.asked_by(timing, traffic) for kind in STEPS)
        return replace(ordered, steps=tuple(filter(None, steps)))

    def shown_in(self, bare: Timing) -> Timing:
        """The timing of a hook in this wrapper."""
        timing = replace(bare, order=self.order)
        for step in self.steps:
            timing = step.shown_in(timing)
        return timing

    def argv(self) -> tuple[str, ...]:
        arguments = (*(word for argv in self.before for word in argv), *self.carried, *self.hook)
        rescue = [variables.RESCUE] if self.rescues else []
        if self._has_company:
            inner = "\n".join([*self._guard(), *self._body()])
            arguments = (inner, *self.shell, *arguments)
            hide = _HIDE.fill(shell=_words(1, 1 + len(self.shell)), count=len(arguments))
            script = "\n".join([*self._guard(), *rescue, hide] if rescue else [hide])
        else:
            inner = ""
            script = "\n".join([*self._guard(), *rescue, *self._body()])
        labels = " ".join([_FORMAT, *self._labels()])
        script = f"{labels} sum={_sum(labels, script, inner, self.shell)}\n{script}"
        unset = (ENV, *(word for name in self.unset for word in ("-u", name))) if self.unset else ()
        return (*unset, *self.shell, "-c", script, MARK, *arguments)

    def _labels(self) -> list[str]:
        labels = [step.label() for step in self.steps]
        if self._hook_runs_beside:
            labels.append("hook-first")
        if self.before:
            labels.append("before=" + ",".join(str(len(argv)) for argv in self.before))
        if self.carried:
            labels.append(f"carried={len(self.carried)}")
        return [*labels, "http"] if self.http else labels

    @property
    def _hook_runs_beside(self) -> bool:
        return self.order is Order.HOOK_FIRST and bool(self.hook)

    @property
    def _has_company(self) -> bool:
        return bool(self.before) or self._hook_runs_beside

    @property
    def _tool(self) -> str:
        return self.shell[0] if self.shell in toolbox.SHELLS else _FULL_PATH

    @property
    def _run(self) -> str:
        # Always `exec`: a bare "$@" would run a builtin in place of the program.
        return "run" if self.look_up else "exec"

    @property
    def _before_bounds(self) -> list[int]:
        """Where each `before` starts among the arguments, and then where the hook does."""
        hidden = 1 + len(self.shell) if self._has_company else 0
        return list(accumulate(map(len, self.before), initial=hidden))

    def _guard(self) -> list[str]:
        """The hook is the EXIT trap, so it runs even if the shell gives up, as with no free PID."""
        lines = [_LOOK_UP] if self.look_up else []
        if not self.hook:
            return lines
        if self._call != (hook := self._hook()):
            lines.append(f"hook() {{ {hook}; }}")
        return [*lines, f"trap '{self._call}' EXIT"]

    @property
    def _call(self) -> str:
        return 'hook "$@"' if ";" in (hook := self._hook()) else hook

    def _hook(self) -> str:
        skipped = self._before_bounds[-1]
        commands = [f"shift {skipped}"] if skipped else []
        if self.http:
            return "; ".join([*commands, http.sending(self.hook, self.shell[0])])
        if self.rescues:
            commands.append(variables.WITH_THE_RESCUED)
        if self.carried and self.shell in toolbox.SHELLS:
            commands.append(f'exec {self._tool} env -- "$@"')
        elif self.carried:
            commands += [f'[ -x {ENV} ] && exec {ENV} -- "$@"', 'exec /bin/env -- "$@"']
        elif self.hook[0] == "sleep" and self.shell not in toolbox.SHELLS:
            commands.append(f'{_FULL_PATH} exec "$@"')  # it may stand for a native sleep
        else:
            commands.append(f'{self._run} "$@"')
        return "; ".join(commands)

    def _body(self) -> list[str]:
        tool = self._tool
        texts = [step.text(tool) for step in self.steps]
        pauses = bool(self.steps) and self.steps[0].starts_at_deletion
        ends_before = bool(self.before) and (self.before_lasts or not pauses)
        stays = ends_before or self._hook_runs_beside

        lines = [_OUTLIVE_SIGNALS] if stays else []
        lines += filter(None, (step.opening(tool) for step in self.steps))
        if self.before:
            commands = [f"({self._run} {_words(*at)})" for at in pairwise(self._before_bounds)]
            lines.append(before.start(commands, ends_before))
        if not stays:
            return [*lines, *texts]

        # From here on the EXIT trap only passes on the hook's status.
        hook = [f'({self._call}); trap "exit $?" EXIT'] if self.hook else []
        if not self._hook_runs_beside:
            lines += [*texts, *hook]
        elif pauses:
            lines += [f"{texts[0]} &", *hook, "wait $!", *texts[1:]]
        else:
            lines += [*hook, *texts]
        return [*lines, before.end(tool, had_time=pauses)] if ends_before else lines


def parse(argv: tuple[str, ...]) -> Wrapper | None:
    """The wrapper that this argv is, if it is one of ours and nobody has edited it."""
    unset = _unset(argv)
    words = argv[1 + 2 * len(unset) :] if unset else argv
    shell = shell_of(words) if MARK in words[3:5] else None
    if not shell or words[len(shell) : len(shell) + 3 : 2] != ("-c", MARK):
        return None
    script, arguments = words[len(shell) + 1], words[len(shell) + 3 :]
    if len(script) > MAX_WORD:
        return None
    if script.startswith(_FORMAT + " "):
        return _read(Wrapper(shell, unset=unset), script, arguments)
    old = version1.read(shell, script, arguments)
    return _from_version1(old, unset) if old else None


def _read(wrapper: Wrapper, script: str, arguments: tuple[str, ...]) -> Wrapper | None:
    first_line, _, text = script.partition("\n")
    head, _, stated_sum = first_line.rpartition(" sum=")
    labels = {}
    for word in head.split(" ", 32)[2:]:
        if not (label := _LABEL.fullmatch(word)):
            return None
        labels[label[1]] = [int(number) for number in (label[2] or "0").split(",", 1000)[:1000]]

    hidden = "before" in labels or "hook-first" in labels
    inner = arguments[0] if hidden and arguments else ""
    if stated_sum != _sum(head, text, inner, wrapper.shell):
        return None
    counts = [*labels.get("before", ()), labels.get("carried", [0])[0]]
    bounds = list(accumulate(counts, initial=1 + len(wrapper.shell) if hidden else 0))
    *befores, carried = (arguments[start:end] for start, end in pairwise(bounds))
    return replace(
        wrapper,
        hook=arguments[bounds[-1] :],
        http="http" in labels,
        order=Order.HOOK_FIRST if "hook-first" in labels else Order.DELAY_FIRST,
        steps=tuple(
            _STEP_NAMED[k].read(numbers) for k, numbers in labels.items() if k in _STEP_NAMED
        ),
        before=tuple(befores),
        carried=carried,
    )


def _from_version1(old: version1.Stored, unset: tuple[str, ...]) -> Wrapper:
    steps = (Pause(old.pause), WaitForConnections(old.wait, old.ports))
    return Wrapper(
        old.shell,
        old.hook,
        old.http,
        Order.HOOK_FIRST if old.hook_first else Order.DELAY_FIRST,
        tuple(step for step in steps if step.limit),
        (old.before,) if old.before else (),
        unset,
        old.carried,
        old.harm,
    )


def _sum(labels: str, script: str, inner: str, shell: tuple[str, ...]) -> str:
    text = "\n".join((labels, script, inner))
    if shell in toolbox.SHELLS:
        text = text.replace(shell[0], "")  # a change of toolboxMode moves it
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _unset(argv: tuple[str, ...]) -> tuple[str, ...]:
    """The NAMEs of `env -u NAME -u NAME`. There are only a few that we ever unset."""
    if argv[1:2] != ("-u",) or argv[0] not in (ENV, "env"):
        return ()
    count = len(list(takewhile("-u".__eq__, argv[1:128:2])))
    return argv[2 : 2 + 2 * count : 2]


def _words(start: int, end: int) -> str:
    """The script's arguments after the first `start`, up to number `end`."""
    return " ".join([f'"${n}"' if n < 10 else f'"${{{n}}}"' for n in range(start + 1, end + 1)])
