"""The builtins that change a script's course or its variables."""

import re

from msgspec.structs import replace

from webhook.shell.commands import ASSIGNMENT, Arguments
from webhook.shell.cost import UnreadableError
from webhook.shell.paths import Flow, Outcomes, Path, Scope, either
from webhook.shell.words import NAME

_MAY_FAIL = frozenset({"read", "getopts", "let"})
_SET_VARIABLES = _MAY_FAIL | {"unset", "local", "declare", "typeset", "readonly", "mapfile"}


def builtin(name: str | None, arguments: list[str | None], path: Path) -> Outcomes | None:
    """None if the name is not one of them."""
    scope = path.scope
    match name:
        case "exit":
            return _exit(arguments[0] if arguments else None, path)
        case "return":
            return {Flow.RETURNED: path}
        case "break" | "continue" if arguments in ([], ["1"]):
            return {Flow.BROKE if name == "break" else Flow.CONTINUED: path}
        case "eval" if None not in arguments:
            raise UnreadableError
        case "break" | "continue" | "alias" | "enable":
            raise UnreadableError
        case "set":
            return {Flow.OK: path.within(_set(arguments, scope))}
        case "shift":
            return {Flow.OK: path.within(_without_parameters(scope))}
        case "export":
            return {Flow.OK: path.within(_export(arguments, scope))}
        case "wait" if not arguments:
            return {Flow.OK: path.act().sleep(max(0, path.jobs_until - path.slept))}
        case "." | "source" | "eval":  # as in `eval "$(app env)"`
            return {Flow.OK: path.act(known=False).within(replace(scope.forget(), errexit=True))}
    if name in _SET_VARIABLES or (name == "printf" and arguments[:1] == ["-v"]):
        after = path.act(known=name != "read").within(_clobber(arguments, scope))
        return either(after) if name in _MAY_FAIL else {Flow.OK: after}
    return None


def _exit(status: str | None, path: Path) -> Outcomes:
    if status == "0":
        return {Flow.EXITED_OK: path}
    if status == "1":
        return {Flow.EXITED_FAILED: path}
    return {Flow.EXITED_OK: path, Flow.EXITED_FAILED: path}


def _set(arguments: Arguments, scope: Scope) -> Scope:
    words = [word or "" for word in arguments]
    flags = "".join(word for word in words if word.startswith("-"))
    if "n" in flags or "t" in flags or "noexec" in words:
        raise UnreadableError  # the rest of the script does not run
    if "e" in flags or "errexit" in words or None in arguments:
        scope = replace(scope, errexit=True)
    options = (re.fullmatch("[-+][a-zA-Z]+|errexit|nounset|pipefail", word) for word in words)
    return scope if all(options) else _without_parameters(scope)


def _without_parameters(scope: Scope) -> Scope:
    return scope.assign(dict.fromkeys("123456789"))


def _export(arguments: Arguments, scope: Scope) -> Scope:
    if None in arguments:
        return scope.forget()
    pairs = filter(None, (ASSIGNMENT.match(argument or "") for argument in arguments))
    return scope.assign({pair[1]: pair[2] for pair in pairs})


def _clobber(arguments: Arguments, scope: Scope) -> Scope:
    if "-f" in arguments:
        scope = replace(scope, functions=dict.fromkeys(scope.functions))
    if None in arguments:
        return scope.forget()
    names = re.findall(NAME, " ".join(filter(None, arguments)))
    return scope.assign(dict.fromkeys(names))
