"""The shell wrapper, as argv and back. Pods store this format, so it never changes: add to it.

    [env -u NAME...] SHELL -c SCRIPT lameduck [SHELL] [BEFORE...] [NAME=VALUE...] [HOOK...]

Only numbers and fixed text go into SCRIPT. All that users wrote travels in the arguments.
"""

import re
import struct
from itertools import takewhile

from msgspec import Struct

from webhook.planner.hooks import toolbox
from webhook.planner.hooks.http import POD_IP
from webhook.planner.settings.declarations import Order
from webhook.shell import shell_of

MARK = "lameduck"
# Linux starts no program that has a longer argument or variable, in bytes.
MAX_WORD = 128 * 1024 - 1

# The runtime waits until the hook's output pipes close, so no background job may hold them.
_QUIET = ">/dev/null 2>&1"
_FULL_PATH = "PATH=$PATH:/usr/bin:/bin"
# A "standalone" BusyBox runs its own applet for a bare name. Shells without `exec -a` are not one.
_LOOK_UP = (
    'run() { case $1 in */*) exec "$@";; esac; (exec -a true true) 2>&- || exec "$@"; IFS=:; '
    'for lameduck_dir in $PATH; do [ -f "$lameduck_dir/$1" ] && [ -x "$lameduck_dir/$1" ] && '
    'exec -a "$1" "$lameduck_dir/$@"; done; exit 127; }'
)
# The timer alone sets the limit; the poller only ends it early.
_WAIT = (
    "({path}{sleep} {limit} & timer=$!; (while {busy}; do {sleep} 1; done; kill $timer) & "
    f"wait $timer; kill $!; true) {_QUIET}"
)
# State 01 is ESTABLISHED. The smallest images lack grep, but `cat` comes with `sleep`. It is
# needed because bash reads these files itself in quadratic time.
_TABLES = "/proc/net/tcp /proc/net/tcp6"
_GREP = 'grep -qE ":({ports}) [0-9A-F:]+ 01 " ' + _TABLES
_GREP_OR_READ = (
    f"if command -v grep; then {{grep}}; else ! cat {_TABLES} | while read -r n here peer state n; "
    "do case $state$here in {patterns}) exit 1;; esac; done; fi"
)
# Like the kubelet, this fails only if no response comes.
_REQUEST = (
    f'host=${POD_IP}; case $host in *:*) host="[$host]";; esac; url=http://$host$1; shift; '
    'case $({busybox} wget -q -Y off -O /dev/null -U kube-lifecycle/lameduck "$@" "$url" '
    '2>&1) in ""|*"server returned error"*) ;; *) exit 1;; esac'
)
# `pkill -f` in a command that runs beside the wrapper would match the wrapper's own arguments.
# So it moves them to the environment, starts itself again without them, and takes them back.
_HIDE = (
    'lameduck_n=0; for lameduck_a do export "lameduck_$((lameduck_n+=1))=$lameduck_a"; done; '
    "exec {shell} -c 'while [ $# -lt {count} ]; do "
    r'eval "set -- \"\$@\" \"\$lameduck_$(($#+1))\"; unset lameduck_$(($#+1))"; done; '
    "shift {skip}; {script}' lameduck"
)
# What is left of `before` would become a child of PID 1, and HAProxy waits for all of its children.
# A shell with no terminal has no process groups, so this walks the tree, in which $4 is a process's
# parent. What has left the tree is known by the file that it inherited.
_INHERIT = "9</proc/$$/stat"
_END_BEFORE = (
    "end() { for p in /proc/[0-9]*; do read -r s <$p/stat && set -- $1 ${p#/proc/} ${s##*) } && "
    "{ [ $4 = $1 ] || [ $p/fd/9 -ef /proc/$1/stat ]; } && "
    f"{{ kill -STOP $2; end $2; kill -KILL $2; }}; done; }}; end $$ {_QUIET}"
)

_PAUSE = re.compile(r"sleep ([0-9]{1,19})(?:; (?!done)|'|\Z| >)")
_LIMIT = re.compile(r"sleep ([0-9]{1,19}) & timer")
_PORTS = re.compile(r":\(([0-9A-F]{4}(?:\|[0-9A-F]{4})*+)\) ")
_BEFORE = re.compile(r"& shift ([0-9]{1,6})")


class Wrapper(Struct, frozen=True, gc=False):
    shell: tuple[str, ...]
    hook: tuple[str, ...] = ()  # the original argv, or wget's arguments
    order: Order = Order.DELAY_FIRST
    pause: int = 0
    wait: int = 0
    ports: tuple[int, ...] = ()
    before: tuple[str, ...] = ()
    ends_before: bool = False  # whatever is left of `before` is killed at the end
    unset: tuple[str, ...] = ()  # variables that would disturb the shell
    carried: tuple[str, ...] = ()  # NAME=VALUE, for variables that the hook would lose
    own_path: bool = False  # the container's PATH may not lead to `sleep` and `env`
    look_up: bool = False
    http: bool = False

    def argv(self) -> tuple[str, ...]:
        script = "; ".join(self._steps()) or "true"
        arguments = (*self.before, *self.carried, *self.hook)
        if self.before or self._hook_runs_beside:
            arguments = (*self.shell, *arguments)
            skip = len(self.shell)
            script = _HIDE.format(
                shell=_first(skip), count=len(arguments), skip=skip, script=script
            )
        argv = (*self.shell, "-c", script, MARK, *arguments)
        if not self.unset:
            return argv
        return (self.env, *(word for name in self.unset for word in ("-u", name)), *argv)

    @property
    def env(self) -> str:
        """The program `env`, where no shell is there to look for it."""
        return "/usr/bin/env" if self.own_path else "env"

    @property
    def _hook_runs_beside(self) -> bool:
        return self.order is Order.HOOK_FIRST and bool(self.hook)

    @property
    def _tools(self) -> str:
        return f"{self.shell[0]} " if self.shell in toolbox.SHELLS else ""

    @property
    def _run(self) -> str:
        # Always `exec`: a bare "$@" would run a builtin in place of the program.
        return "run" if self.look_up else "exec"

    def _steps(self) -> list[str]:
        sleep = f"{_FULL_PATH} sleep" if self.own_path else f"{self._tools}sleep"
        pause = f"{sleep} {self.pause}"
        wait = [self._wait()] if self.wait else []

        steps = [_LOOK_UP] if self.look_up else []
        if self.before:
            steps.append(self._start_before())
        ending = []
        if self.ends_before:
            if not self.pause:  # it has had no time yet
                steps.append("lameduck_before=$!")
                ending.append(f"(kill -0 $lameduck_before && {sleep} 1) {_QUIET}")
            ending.append(_END_BEFORE)

        if self._hook_runs_beside:
            beside = f"{pause} {_QUIET} & ({self._hook()}); set -- $? $!; wait $2"
            return [*steps, beside, *wait, *ending, "exit $1"]
        if self.pause:
            steps.append(pause)
        steps += wait
        if not self.hook:
            return [*steps, *ending, "true"] if ending else steps
        if ending:
            return [*steps, f"({self._hook()}); set -- $?", *ending, "exit $1"]
        return [*steps, self._hook()]

    def _start_before(self) -> str:
        count = len(self.before)
        files = f"{_QUIET} {_INHERIT}" if self.ends_before else _QUIET
        return f"({self._run} {_first(count)}) {files} & shift {count}"

    def _hook(self) -> str:
        if self.http:
            return _REQUEST.format(busybox=self.shell[0])
        if not self.carried:
            return f'{self._run} "$@"'
        if self.own_path:
            return f'exec "$({_FULL_PATH}; command -v env)" -- "$@"'
        return f'exec {self._tools}env -- "$@"'

    def _wait(self) -> str:
        ports = struct.pack(f">{len(self.ports)}H", *self.ports).hex("|", 2).upper()
        busy = self._tools + _GREP.format(ports=ports)
        if not self._tools:
            patterns = "01*:" + ports.replace("|", "|01*:")
            busy = _GREP_OR_READ.format(grep=busy, patterns=patterns)
        path = f"{_FULL_PATH}; " if self.own_path else ""
        return _WAIT.format(path=path, busy=busy, sleep=f"{self._tools}sleep", limit=self.wait)


def parse(argv: tuple[str, ...]) -> Wrapper | None:
    """The wrapper that has exactly this argv, if there is one."""
    unset = _unset(argv)
    words = argv[1 + 2 * len(unset) :] if unset else argv
    shell = shell_of(words) if MARK in words[3:5] else None
    if not shell or words[len(shell) : len(shell) + 3 : 2] != ("-c", MARK):
        return None
    script, rest = words[len(shell) + 1], words[len(shell) + 3 :]
    if len(script) > MAX_WORD:
        return None
    if script.startswith("lameduck_n=0"):
        rest = rest[len(shell) :]
    count = _number(_BEFORE, script)
    if 4 * count > len(script):  # the script would name each of them
        return None
    before, rest = rest[:count], rest[count:]
    carried = tuple(takewhile(lambda word: "=" in word, rest)) if _runs_env(script) else ()
    wrapper = Wrapper(
        shell,
        hook=rest[len(carried) :],
        order=Order.HOOK_FIRST if "wait $2" in script else Order.DELAY_FIRST,
        pause=_number(_PAUSE, script),
        wait=_number(_LIMIT, script),
        ports=_ports(script),
        before=before,
        ends_before="end()" in script,
        unset=unset,
        carried=carried,
        own_path=_FULL_PATH in script or argv[0] == "/usr/bin/env",
        look_up="run()" in script,
        http=POD_IP in script,
    )
    return wrapper if wrapper.argv() == argv else None


def _unset(argv: tuple[str, ...]) -> tuple[str, ...]:
    """The NAMEs of `env -u NAME -u NAME`. There are only a few that we ever unset."""
    if argv[1:2] != ("-u",):
        return ()
    count = len(list(takewhile("-u".__eq__, argv[1:128:2])))
    return argv[2 : 2 + 2 * count : 2]


def _runs_env(script: str) -> bool:
    return "env --" in script or 'env)" --' in script


def _ports(script: str) -> tuple[int, ...]:
    match = _PORTS.search(script)
    packed = bytes.fromhex(match[1].replace("|", "")) if match else b""
    return struct.unpack(f">{len(packed) // 2}H", packed)


def _first(count: int) -> str:
    return " ".join([f'"${n}"' if n < 10 else f'"${{{n}}}"' for n in range(1, count + 1)])


def _number(pattern: re.Pattern[str], script: str) -> int:
    match = pattern.search(script)
    return int(match[1]) if match else 0
