"""Shell text that runs `before` in the background, and ends it without leaving an orphan.

An orphan goes to the container's PID 1. PostgreSQL takes one that was killed for a crashed backend,
and HAProxy waits for one that lives. So each process must be reaped by its own parent.
"""

import re
from collections.abc import Sequence

from webhook.planner.hooks.text import Text
from webhook.planner.settings.values import Command
from webhook.shell import shell_of
from webhook.shell.commands import program_name

# A `before` that is only one of these is over at once.
_INSTANT = frozenset({":", "kill", "killall", "mkdir", "pkill", "rm", "touch", "true"})
_ONE_COMMAND = re.compile(r"([\w/:]++)(?: [-\w/.> ]*+)?")
_SEVERAL_COMMANDS = re.compile(r"[;&\n]")
# A script waits for its own background jobs, and leaves when `end` sends a signal that other
# programs ignore. In POSIX mode, `bash -c` would not report "Killed".
_TRAPS = "trap wait EXIT; trap 'wait; exit' URG; unset POSIXLY_CORRECT\n"

# The runtime waits until the hook's output pipes close, so no background job may hold them.
_START = Text("@commands >/dev/null 2>&1 &")
_START_TO_END = Text("""\
{ @commands 2>&1 >/dev/null 9</proc/$$/stat | while read -r x; do :; done & } >/dev/null 2>&1
lameduck_reader=$!""")
# `end` holds a process still, ends its oldest child and lets it reap that, until it has none. A
# shell in a loop would start the next child at once. But first it reports "Killed" on its standard
# error, whose reader has been ended, so it dies of SIGPIPE between the two. While it has other
# children, `end` stands in as that reader.
# What has detached itself is PID 1's already. It is known by the file that it inherited.
_END = Text("""\
( # End what is left of `before`, children first, so that PID 1 inherits nothing.
children() { @tool cat /proc/$1/task/*/children; }
send() { kill "$@" && { @tool sleep 0.01; true; }; }
end() {
  while send -STOP $1 && read -r s </proc/$1/stat && case ${s##*) } in Z*) false;; esac; do
    set -- $1 $(children $1); kill -STOP "$@"
    if [ $# = 1 ] || [ $((tries += 1)) -gt 100 ]; then send -KILL "$@"
    elif [ $# = 2 ]; then end $2; kill -URG $1; send -CONT $1
    else end $2; send -CONT $1 </proc/$1/fd/2; fi
  done; }
read -r self s </proc/self/stat; read -r init </proc/1/comm; tries=0
for child in $lameduck_reader $(children $$); do [ $child = $self ] || end $child; done
[ "$init" = postgres ] || for p in /proc/[0-9]*; do
  [ $p/fd/9 -ef /proc/$$/stat ] && end ${p#/proc/}
done; true ) 2>/dev/null""")


def is_instant(command: Command) -> bool:
    if not isinstance(command, str):
        return program_name(command[0]) in _INSTANT
    match = _ONE_COMMAND.fullmatch(command.strip())
    return match is not None and program_name(match[1]) in _INSTANT


def with_traps(argv: tuple[str, ...]) -> tuple[str, ...]:
    at = len(shell_of(argv) or argv) + 1
    if len(argv) <= at or argv[at - 1] != "-c" or not _SEVERAL_COMMANDS.search(argv[at]):
        return argv
    return (*argv[:at], _TRAPS + argv[at], *argv[at + 1 :])


def start(commands: Sequence[str], to_end: bool) -> str:
    together = commands[0] if len(commands) == 1 else f"{{ {' & '.join(commands)} & wait; }}"
    return (_START_TO_END if to_end else _START).fill(commands=together)


def end(tool: str, had_time: bool) -> str:
    one_more_second = (
        "" if had_time else f"kill -0 $lameduck_reader 2>/dev/null && {tool} sleep 1\n"
    )
    return one_more_second + _END.fill(tool=tool)
