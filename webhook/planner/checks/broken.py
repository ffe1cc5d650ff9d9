"""Hooks and commands that can't work. A message never repeats an argument: it may be secret.

The kubelet hands a hook's argv to the runtime as it is. No shell splits it, and unlike a
container's command it has no $(VAR) expanded.
"""

import re
from collections.abc import Iterator, Sequence
from posixpath import dirname

from webhook.planner.checks.subject import Subject
from webhook.planner.choose import Wrapped
from webhook.planner.findings import Finding, FindingId, Severity, printable
from webhook.planner.hooks.windows import NodeSystem, node_system
from webhook.planner.read import SeenContainer
from webhook.planner.serving import shows_serving
from webhook.planner.status import Action
from webhook.pod import Container, Handler
from webhook.shell import CostBudget, Keeper, signal_keeper
from webhook.shell.commands import READABLE_SHELLS, inline_script, program_name

_USE_A_SHELL = "run it through a shell, as in [sh, -c, SCRIPT]"
_OPERATORS = frozenset({"&&", "||", "|", ";", "&", ">", ">>", "2>&1"})
_ONLY_BUILT_IN = frozenset({".", "eval", "exec", "exit", "export", "source", "trap"})
# They give a meaning of their own to operators and variables among their arguments.
_INTERPRETERS = READABLE_SHELLS | {"awk", "expr", "find", "make", "perl", "pwsh", "ssh", "su"}
_SCRIPT_FLAGS = frozenset({"-c", "-e"})
_NAMES_FOR_ZERO = frozenset({"", "-", "--", "_"}) | READABLE_SHELLS

_KUBERNETES_VARIABLE = re.compile(r"(?<!\\)\$\(([A-Za-z_]\w*+)\)")
_SHELL_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*+)")
# A sourced file, `getopts` and a `for` with no `in` read the arguments without naming them.
_READS_ARGUMENTS = re.compile(r"\$\{?[\d@*#!]|\b(?:getopts|source|for)\b|(?<![^\s;&|])\.\s")
_LIKE_AN_ARGUMENT = re.compile(r"\A[-\d]|\s")
_PATH_WITH_A_SPACE = re.compile(r"/\S++(?: \w[\w.-]*+)++/\S++")
_SECONDS = re.compile(r"[+.\d][\w.+-]*+|inf(?:inity)?|--?\w*+", re.IGNORECASE)
_CREATES_A_FILE = re.compile(r"(?::\s*>|(?:/[\w/]*/)?touch\s)\s*(/[\w./-]{1,80})")

_KEEPERS = {
    Keeper.SCRIPT: "its script keeps the stop signal, so the server is killed at the end of the "
    "grace period; start the server with `exec`, outside any pipeline",
    Keeper.SOME_SHELLS: "under some shells its script keeps the stop signal from the server; "
    "start the server with `exec`",
    Keeper.PACKAGE_MANAGER: "a package manager may keep the stop signal from the server; make "
    "the server itself the command",
}


def hook_broken(subject: Subject) -> Iterator[Finding]:
    on_windows = node_system(subject.seen.pod) is NodeSystem.WINDOWS
    for row in subject.rows:
        hook = row.seen.unwrapped.hook
        if not hook or row.hook_is_replaced:
            continue
        if row.seen.lacks_its_shell:
            fault = f"its hook starts {program_name(hook.argv[0])}, which this image does not have"
            is_mended = subject.planned and row.shutdown.action is Action.SLEEP
            yield FindingId.HOOK_BROKEN.finding(
                f"{fault}; a native sleep takes its place"
                if is_mended
                else f"{fault}, so it fails at once; use a native sleep, or a program that it has",
                row.name,
                severity=Severity.INFO if is_mended else None,
            )
        elif message := _fault(hook, row.seen, on_windows):
            yield FindingId.HOOK_BROKEN.finding(message, row.name)


def flag_file_unwritable(subject: Subject) -> Iterator[Finding]:
    for row in subject.rows:
        if not isinstance(row.choice, Wrapped):
            continue
        for command in row.seen.settings.before:
            words = command if isinstance(command, str) else " ".join(command)
            creates = _CREATES_A_FILE.fullmatch(words.strip())
            if creates and not row.seen.slot.container.can_write(creates[1]):
                yield FindingId.HOOK_BROKEN.finding(
                    f"its before can't create {creates[1]}, which is on a read-only file system; "
                    f"mount an emptyDir at {dirname(creates[1])}",
                    row.name,
                )


def signal_lost(subject: Subject) -> Iterator[Finding]:
    cost = CostBudget()
    for row in () if subject.seen.pod.runs_to_completion else subject.rows:
        container = row.seen.slot.container
        hook = row.seen.to_run if row.hook_is_replaced else row.seen.reading
        keeper = signal_keeper(container.command or (), container.args or (), cost)
        if keeper and hook.stops_after is None:
            # A hook that can't be read may stop the server.
            is_sure = keeper is Keeper.SCRIPT and hook.known
            serves = row.seen.is_main or shows_serving([container])
            yield FindingId.SIGNAL_LOST.finding(
                _KEEPERS[keeper],
                row.name,
                field="command" if container.command else "args",
                severity=None if is_sure and serves else Severity.INFO,
            )


def _fault(hook: Handler, each: SeenContainer, on_windows: bool) -> str | None:
    if hook.tcp_socket is not None:
        return "the kubelet always fails a tcpSocket hook; remove it"
    if path := each.facts.refused_path:
        return f"its hook sends a GET to {path}, which takes only a POST; use `curl -X POST`"
    if not hook.argv:
        return _unknown_port(hook, each.slot.container)
    # On Windows the argv becomes one command line.
    return None if on_windows else _fault_in(hook.argv, each.slot.container)


def _unknown_port(hook: Handler, container: Container) -> str | None:
    port = (hook.http_get or {}).get("port")
    if not isinstance(port, str) or port.isdigit():
        return None
    if any(declared.name == port for declared in container.ports or ()):
        return None
    return (
        f"its httpGet hook names the port {printable(port, 20)}, which this container does not "
        "declare, so the hook fails; use the port's number"
    )


def _fault_in(argv: Sequence[str], container: Container) -> str | None:
    if _has_space(argv[0]):
        return (
            "its hook has a whole command line as its first item, and no program has that name; "
            "make each word an item of its own"
        )
    if argv[0] in _ONLY_BUILT_IN:
        return f"its hook starts with `{argv[0]}`, which is no program; {_USE_A_SHELL}"
    declared = {variable.name for variable in container.env or ()}
    program = program_name(argv[0])
    if program in READABLE_SHELLS:
        return _shell_fault(argv[1:]) or _unexpanded(argv, declared, interpreted=True)
    if any(word in _SCRIPT_FLAGS or program_name(word) in _INTERPRETERS for word in argv):
        return _unexpanded(argv, declared, interpreted=True)
    return _unexpanded(argv, declared, interpreted=False) or _program_fault(argv, declared)


def _shell_fault(arguments: Sequence[str]) -> str | None:
    script = inline_script(arguments)
    if script is None:
        if tuple(arguments) == ("-c",):
            return "its hook gives the shell -c and no script; add the script as one item"
        if arguments and (arguments[0] == "sleep" or _has_space(arguments[0])):
            return "its hook's shell has no -c, so it runs no command; write [sh, -c, SCRIPT]"
        return None
    extra = [word or "" for word in script.parameters]
    if not extra or _READS_ARGUMENTS.search(script.text):
        return None
    # The first word after the script is its $0, which some authors fill in on purpose.
    if len(extra) == 1:
        is_a_name = program_name(extra[0]) in _NAMES_FOR_ZERO or extra[0] == script.text
        if is_a_name or (_has_space(script.text) and not _LIKE_AN_ARGUMENT.search(extra[0])):
            return None
    return (
        "its hook's shell runs only the one item after -c, and ignores those that follow; "
        'join them, as in [sh, -c, "sleep 20"]'
    )


def _unexpanded(argv: Sequence[str], declared: set[str], interpreted: bool) -> str | None:
    for name in _KUBERNETES_VARIABLE.findall(" ".join(argv)):
        # In a script, $(name) may well be meant as a command.
        is_variable = name.isupper() and name in declared
        if is_variable or (not interpreted and (name.isupper() or name in declared)):
            shown = printable(name, 40)
            return f"Kubernetes does not expand $({shown}) in a hook; use ${shown} in a shell"
    return None


def _program_fault(argv: Sequence[str], declared: set[str]) -> str | None:
    if operator := next((word for word in argv if word in _OPERATORS), None):
        return f"its hook has no shell, so `{operator}` is only an argument; {_USE_A_SHELL}"
    sleeps = program_name(argv[0]) == "sleep"
    for name in _SHELL_VARIABLE.findall(" ".join(argv)):
        if sleeps or name in declared:
            return f"its hook has no shell to expand ${printable(name, 40)}; {_USE_A_SHELL}"
    if sleeps and not (argv[1:] and all(_SECONDS.fullmatch(word.strip()) for word in argv[1:])):
        return "its hook runs sleep with no valid time, so it fails at once; write [sleep, SECONDS]"
    return None


def _has_space(word: str) -> bool:
    return (" " in word or "\t" in word or "\n" in word) and not _PATH_WITH_A_SPACE.fullmatch(word)
