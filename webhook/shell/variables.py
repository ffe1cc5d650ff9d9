"""The values of words, as far as the spec and the script itself show them."""

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping

from webhook.shell.syntax import NAME

Environment = Mapping[str, str | None]  # None: a value that cannot be read

_LONGEST_VALUE = 256  # so that `a=$a$a` can't grow without end
_VARIABLE = rf"""\$(?:({NAME}|[0-9])|\{{({NAME}|[0-9])(?::?[-=]([^}}'"\\$`]*+))?\}})"""
_BARE_PART = re.compile(rf"""{_VARIABLE}|([^'"\\$`*?~({{\[]++|\[\[?\Z|\\.|'[^']*+'|")""", re.DOTALL)
_QUOTED_PART = re.compile(rf"""{_VARIABLE}|([^"\\$`]++|")""")
_SPLIT_OR_GLOBBED = re.compile(r"[\s*?\[]")
# Whatever sets a variable, such as `read A`, `for A in` or `$((A=1))`, names it without a `$`.
_MENTION = re.compile(rf"(?<![\w$])(?<!\$\{{){NAME}")


def mentioned(words: Iterable[str]) -> list[str]:
    """The variables that a command with these words might set."""
    return _MENTION.findall(" ".join(words))


class Variables:
    """Those of one shell."""

    def __init__(self, inherited: Environment, parameters: Iterable[str | None]) -> None:
        self._inherited = inherited
        self.changed: dict[str, str | None] = {}
        self.untrusted: set[str] = set()  # a function may set them at any time
        for number, value in zip("0123456789", parameters, strict=False):
            if value is None:  # it may be any number of words
                break
            self.changed[number] = value

    def forget(self, names: Iterable[str]) -> None:
        self.changed |= dict.fromkeys(names)

    def forget_all(self) -> None:
        self._inherited, self.changed = {}, {}

    def for_child(self, exported: Environment) -> Environment:
        """What a program inherits. Whether a changed variable was exported is not followed."""
        return ChainMap({**dict.fromkeys(self.changed), **exported}, self._inherited)  # type: ignore[arg-type]

    def expand(self, word: str, split: bool = True, fallbacks: bool = False) -> str | None:
        """None unless it is certain to be this one word. `fallbacks` takes `${A:-5}` for 5."""
        parts, at, quoted = [], 0, False
        while at < len(word):
            if not (part := (_QUOTED_PART if quoted else _BARE_PART).match(word, at)):
                return None
            at, text = part.end(), part[4]
            if text is None:
                value = self._value(part[1] or part[2]) or (part[3] if fallbacks else None)
                if not value or (split and not quoted and _SPLIT_OR_GLOBBED.search(value)):
                    return None
                parts.append(value)
            elif text == '"':
                quoted = not quoted
            elif not quoted and text[0] == "\\":
                parts.append(text[1].strip("\n"))
            else:
                parts.append(text[1:-1] if not quoted and text[0] == "'" else text)
        return "".join(parts)

    def _value(self, name: str) -> str | None:
        value = self.changed[name] if name in self.changed else self._inherited.get(name)
        if value is None or len(value) > _LONGEST_VALUE or name in self.untrusted:
            return None
        return value
