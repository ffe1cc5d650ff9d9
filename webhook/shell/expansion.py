"""The values of words, as far as the spec and the script itself show them."""

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from webhook.shell import arithmetic, commands, syntax
from webhook.shell.commands import Arguments
from webhook.shell.paths import Scope
from webhook.shell.syntax import Word

Environment = Mapping[str, str | None]

OWN_PID = "$$"
_NOT_INHERITED = frozenset(["IFS", *"123456789"])
_SPLIT_OR_GLOBBED = re.compile(r"[\s*?\[]")


class Expander(Struct, frozen=True):
    env: Environment
    parameters: Arguments = ()  # $0, $1 and so on
    volatile: set[str] = set()

    def in_function(self) -> "Expander":
        return replace(self, parameters=())

    def expand(self, word: Word, scope: Scope, split: bool = True) -> str | None:
        """None unless it is certain to be this one word."""
        values = []
        for part in word:
            value: str | None = None
            if isinstance(part, str):
                value = part
            elif isinstance(part, syntax.Variable):
                value = self.value_of(part.name, scope)
                if value and split and not part.quoted and _may_split(value, scope):
                    return None
            elif isinstance(part, syntax.Arithmetic):
                value = arithmetic.evaluate(part.expression, lambda n: self.value_of(n, scope))
            if value is None:
                return None
            values.append(value)
        return "".join(values)

    def for_child(self, scope: Scope, exported: Environment) -> tuple[Environment, Scope]:
        """What a program inherits. Whether a changed variable was exported is not followed."""
        changed = dict.fromkeys((scope.variables.keys() | self.volatile) - _NOT_INHERITED)
        return self.env if scope.inherits else {}, Scope().assign({**changed, **exported})

    def inherited(self, name: str, scope: Scope, exported: Environment) -> str | None:
        """One variable of those."""
        if name in exported:
            return exported[name]
        return None if name in scope.variables else self.value_of(name, scope)

    def value_of(self, name: str, scope: Scope) -> str | None:
        if name == "$":
            return OWN_PID
        if name in scope.variables or not scope.inherits:
            value = scope.variables.get(name)
        elif name.isdigit():
            # A word that cannot be read may be any number of words.
            known = self.parameters[: int(name) + 1] if len(name) == 1 else [None]
            value = known[-1] if len(known) > int(name[0]) and None not in known else None
        else:
            value = self.env.get(name)
        # An empty one counts as unknown, since `${A:=1}` may have filled it.
        return value if value and name not in self.volatile else None


def fallback_interval(word: Word) -> int | None:
    """The time in a word such as `${HOLD:-5}`, when its variable is not set."""
    parts = [part.fallback if isinstance(part, syntax.Variable) else part for part in word]
    return commands.interval("".join(part if isinstance(part, str) else "?" for part in parts))


def _may_split(value: str, scope: Scope) -> bool:
    return "IFS" in scope.variables or bool(_SPLIT_OR_GLOBBED.search(value))
