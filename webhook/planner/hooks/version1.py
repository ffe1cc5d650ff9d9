"""Reads the wrappers that release 0.1.0 wrote. Pods store them, so this text never changes.

    [env -u NAME...] SHELL -c SCRIPT lameduck [SHELL] [BEFORE...] [NAME=VALUE...] [HOOK...]

They don't say what they are. So `read` guesses, writes that wrapper again, and compares the two.
"""

import re
import struct
from itertools import takewhile

from msgspec import Struct

from webhook.planner.hooks import toolbox

_QUIET = ">/dev/null 2>&1"
_FULL_PATH = "PATH=$PATH:/usr/bin:/bin"
_LOOK_UP = (
    'run() { case $1 in */*) exec "$@";; esac; (exec -a true true) 2>&- || exec "$@"; IFS=:; '
    'for lameduck_dir in $PATH; do [ -f "$lameduck_dir/$1" ] && [ -x "$lameduck_dir/$1" ] && '
    'exec -a "$1" "$lameduck_dir/$@"; done; exit 127; }'
)
_WAIT = (
    "({path}{sleep} {limit} & timer=$!; (while {busy}; do {sleep} 1; done; kill $timer) & "
    f"wait $timer; kill $!; true) {_QUIET}"
)
_TABLES = "/proc/net/tcp /proc/net/tcp6"
_GREP = 'grep -qE ":({ports}) [0-9A-F:]+ 01 " ' + _TABLES
_GREP_OR_READ = (
    f"if command -v grep; then {{grep}}; else ! cat {_TABLES} | while read -r n here peer state n; "
    "do case $state$here in {patterns}) exit 1;; esac; done; fi"
)
_REQUEST = (
    'host=$LAMEDUCK_POD_IP; case $host in *:*) host="[$host]";; esac; url=http://$host$1; shift; '
    'case $({busybox} wget -q -Y off -O /dev/null -U kube-lifecycle/lameduck "$@" "$url" '
    '2>&1) in ""|*"server returned error"*) ;; *) exit 1;; esac'
)
_HIDE = (
    'lameduck_n=0; for lameduck_a do export "lameduck_$((lameduck_n+=1))=$lameduck_a"; done; '
    "exec {shell} -c 'while [ $# -lt {count} ]; do "
    r'eval "set -- \"\$@\" \"\$lameduck_$(($#+1))\"; unset lameduck_$(($#+1))"; done; '
    "shift {skip}; {script}' lameduck"
)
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


class Stored(Struct, frozen=True, gc=False):
    shell: tuple[str, ...]
    hook: tuple[str, ...]
    hook_first: bool
    pause: int
    wait: int
    ports: tuple[int, ...]
    before: tuple[str, ...]
    ends_before: bool
    carried: tuple[str, ...]
    own_path: bool
    look_up: bool
    http: bool

    @property
    def harm(self) -> str | None:
        """What it can do that today's wrapper would not."""
        if self.wait or self.ends_before:
            return "can leave a killed process to PID 1, which crashes a server such as PostgreSQL"
        if self.http and self.hook[1:]:
            return "follows a redirect to another host, with the hook's headers"
        return None

    def script_and_arguments(self) -> tuple[str, tuple[str, ...]]:
        script = "; ".join(self._steps()) or "true"
        arguments = (*self.before, *self.carried, *self.hook)
        if self.before or self._hook_runs_beside:
            arguments = (*self.shell, *arguments)
            skip = len(self.shell)
            script = _HIDE.format(
                shell=_first(skip), count=len(arguments), skip=skip, script=script
            )
        return script, arguments

    @property
    def _hook_runs_beside(self) -> bool:
        return self.hook_first and bool(self.hook)

    @property
    def _tools(self) -> str:
        return f"{self.shell[0]} " if self.shell in toolbox.SHELLS else ""

    @property
    def _run(self) -> str:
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
            if not self.pause:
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


def read(shell: tuple[str, ...], script: str, arguments: tuple[str, ...]) -> Stored | None:
    rest = arguments[len(shell) :] if script.startswith("lameduck_n=0") else arguments
    count = _number(_BEFORE, script)
    if 4 * count > len(script):  # the script would name each of them
        return None
    before, rest = rest[:count], rest[count:]
    carried = tuple(takewhile(lambda word: "=" in word, rest)) if _runs_env(script) else ()
    stored = Stored(
        shell,
        hook=rest[len(carried) :],
        hook_first="wait $2" in script,
        pause=_number(_PAUSE, script),
        wait=_number(_LIMIT, script),
        ports=_ports(script),
        before=before,
        ends_before="end()" in script,
        carried=carried,
        own_path=_FULL_PATH in script,
        look_up="run()" in script,
        http="LAMEDUCK_POD_IP" in script,
    )
    return stored if stored.script_and_arguments() == (script, arguments) else None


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
