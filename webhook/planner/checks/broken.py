"""Hooks that can't work as they are written. A message never repeats an argument: it may be secret.

The kubelet hands a hook's argv to the runtime as it is. No shell splits it, and unlike a
container's command it has no $(VAR) expanded.
"""

import re
from collections.abc import Iterator, Sequence

from webhook.planner.checks.subject import Subject
from webhook.planner.findings import Finding, FindingId, printable
from webhook.planner.hooks.windows import NodeSystem, node_system
from webhook.pod import Container, Handler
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


def hook_cannot_work(subject: Subject) -> Iterator[Finding]:
    in_argv = []
    for row in subject.rows:
        hook, container = row.seen.unwrapped.hook, row.seen.slot.container
        replaced = row.hook_is_replaced
        if hook is None or replaced:
            continue
        if fault := _unknown_port(hook, container):
            yield FindingId.HOOK_BROKEN.finding(fault, row.name)
        elif hook.argv and (fault := _fault_in(hook.argv, container)):
            in_argv.append(FindingId.HOOK_BROKEN.finding(fault, row.name))
    # On Windows the argv becomes one command line.
    if in_argv and node_system(subject.seen.pod) is not NodeSystem.WINDOWS:
        yield from in_argv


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
