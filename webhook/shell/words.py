"""Scans words: quotes, escapes and expansions."""

import re
from abc import ABC, abstractmethod

from webhook.shell.cost import Depth, UnreadableError
from webhook.shell.syntax import Arithmetic, Opaque, Part, Variable, Word

NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
_BLANKS = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*)?")
_PLAIN = re.compile(r"""[^ \t\n|&;<>()'"\\$`]+""")
_PLAIN_WORD = re.compile(r"""[^ \t\n|&;<>()'"\\$`*?\[{~]++(?=[ \t\n|&;)]|\Z)""")
_PATTERN = re.compile(r"[*?~]|\[.|\{.")
_IN_QUOTES = re.compile(r"""[^"\\$`]+""")
_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_PARAMETER = re.compile(rf"{NAME}|[0-9@*#?$!-]")
_BRACED = re.compile(rf"""\{{({NAME}|[0-9]+|[$!])(?::?[-=]([^}}'"\\$`]*))?\}}""")
_POSIX_BRACED = re.compile(rf"\{{#?(?:{NAME}|[0-9]+|[@*#?$!-])(?:\}}|:?[-=+]|[%#])")
_BACKQUOTED = re.compile(r"`(?:[^`\\]|\\.)*+`", re.DOTALL)
_ANSI_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*+'", re.DOTALL)
_PARENTHESIS = re.compile(r"[()]")
_ASSIGNING = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")


class WordScanner(ABC):
    def __init__(self, text: str, bash: bool) -> None:
        self.text, self.at = text, 0
        self.bash = bash
        self.depth = Depth()
        self.volatile: set[str] = set()
        # What scanning met that happens before the command at hand starts.
        self.effect: Opaque | None = None

    @abstractmethod
    def substitution(self) -> None:
        """Parse the commands of `$(…)`, through the closing parenthesis."""

    def skip_blanks(self) -> None:
        self.scan(_BLANKS)

    def scan(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def require(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self.scan(pattern):
            return match
        raise UnreadableError

    def take(self, token: str) -> bool:
        if found := self.text.startswith(token, self.at):
            self.at += len(token)
        return found

    def note(self, *, runs: bool = False, may_abort: bool = False) -> Opaque:
        earlier = self.effect or Opaque()
        self.effect = Opaque(earlier.runs or runs, earlier.may_abort or may_abort)
        return self.effect

    def word(self) -> Word:
        """The word at the cursor, or () if an operator or the end stands there."""
        if plain := self.scan(_PLAIN_WORD):
            return (plain[0],)
        parts: list[Part] = []
        while True:
            if plain := self.scan(_PLAIN):
                parts.append(
                    Opaque() if _PATTERN.search(plain[0]) and plain[0] != "[[" else plain[0]
                )
            elif self.bash and (self.take("<(") or self.take(">(")):
                self.substitution()
                parts.append(self.note(runs=True))
            elif self.take("\\\n"):
                continue
            elif not self._special(parts, quoted=False):
                return tuple(parts)

    def arithmetic(self) -> Part:
        """What follows `((`, through the closing `))`."""
        depth = 2
        for parenthesis in _PARENTHESIS.finditer(self.text, self.at):
            depth += 1 if parenthesis[0] == "(" else -1
            if depth == 1:
                break
        if depth != 1 or not self.text.startswith("))", parenthesis.start()):
            raise UnreadableError
        expression = self.text[self.at : parenthesis.start()]
        self.at = parenthesis.end() + 1
        if _ASSIGNING.search(expression):
            self.volatile.update(re.findall(NAME, expression))
        if "$(" in expression or "`" in expression:
            return self.note(runs=True)
        return Arithmetic(expression)

    def _special(self, parts: list[Part], quoted: bool) -> bool:
        """Scan one quoted string, escape or expansion, if one stands at the cursor."""
        char = self.text[self.at : self.at + 1]
        if char == "$":
            self.at += 1
            with self.depth:
                parts.append(self._expansion(quoted))
        elif char == "`":
            self.require(_BACKQUOTED)
            parts.append(self.note(runs=True))
        elif char == "\\":
            escaped = self.text[self.at + 1 : self.at + 2]
            self.at += 1 + len(escaped)
            kept = not escaped or (quoted and escaped not in '$`"\\\n')
            parts.append("\\" + escaped if kept else escaped.replace("\n", ""))
        elif char == "'":
            end = self.text.find("'", self.at + 1)
            if end < 0:
                raise UnreadableError
            parts.append(self.text[self.at + 1 : end])
            self.at = end + 1
        elif char == '"':
            self.at += 1
            self._double_quoted(parts)
        else:
            return False
        return True

    def _double_quoted(self, parts: list[Part]) -> None:
        parts.append("")
        while not self.take('"'):
            if text := self.scan(_IN_QUOTES):
                parts.append(text[0])
            elif not self._special(parts, quoted=True):
                raise UnreadableError

    def _expansion(self, quoted: bool) -> Part:
        if self.take("(("):
            return self.arithmetic()
        if self.take("("):
            self.substitution()
            return self.note(runs=True)
        if name := self.scan(_PARAMETER):
            return Variable(name[0], quoted)
        if braced := self.scan(_BRACED):
            return Variable(braced[1], quoted, braced[2])
        if self.text.startswith("{", self.at):
            return self._rare_expansion(quoted)
        if not quoted and self.text.startswith(("'", '"'), self.at):
            if self.bash and self.text[self.at] == "'":
                self.require(_ANSI_QUOTED)
            return Opaque()
        return "$"

    def _rare_expansion(self, quoted: bool) -> Opaque:
        start = self.at
        while not self.take("}"):
            if self.scan(_IN_BRACES) or (quoted and self.take("'")):
                continue
            if not self._special([], quoted):
                raise UnreadableError
        # `${A:?}` ends the script when A is unset, and so does a bashism in any other shell.
        posix = _POSIX_BRACED.match(self.text, start)
        if not posix and (not self.bash or "?" in self.text[start : self.at]):
            self.note(may_abort=True)
        return Opaque()
