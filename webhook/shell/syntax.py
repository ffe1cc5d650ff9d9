"""Splits shell text into its commands. A compound command keeps only a flat list of its own."""

import re

from msgspec import Struct

from webhook.shell.cost import MAX_DEPTH, CostBudget, UnreadableError

NAME = r"[A-Za-z_][A-Za-z0-9_]*+"

_CLOSERS = {"if": "fi", "case": "esac", "{": "}", "(": ")"}
_CLOSERS |= dict.fromkeys(["for", "while", "until"], "done")
_TESTS_NEXT = frozenset({"if", "elif", "while", "until"})
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|[{}!])(?![^ \t\n|&;<>()])|[()]"
)
_FUNCTION = re.compile(
    r"(?:function[ \t]++([\w:.-]++)(?:[ \t]*+\(\))?|([\w:.-]++)[ \t]*+\([ \t]*+\))\s*+"
)
_BLANKS = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*)?")
_OPERATOR = re.compile(r"&&|\|\||;;&?|;&|\|&?|[;&\n]")
_REDIRECTION = re.compile(r"[0-9]?(<<<|<<-|<<|[<>]&|<>|>[>|]|[<>](?!\())")
_BASH_REDIRECTION = re.compile(rf"{_REDIRECTION.pattern}|&>>?")
# Opening any other file may be a signal to the app, so it counts as doing something.
_STREAM = re.compile(r"[012-]|/dev/(null|stdout|stderr)|/proc/(1|self)/fd/[12]")
_LINE = re.compile(r"([^\n]*)\n?")
# What can be passed over in a word, in double quotes and in `${…}`.
_BARE = re.compile(r"""(?:[^ \t\n|&;<>()'"\\$`]++|\\.|'[^']*+'|\$(?![({']))*+""", re.DOTALL)
_QUOTED = re.compile(r"""(?:[^"\\$`]++|\\.|\$(?![({]))*+""", re.DOTALL)
_BRACED = re.compile(r"""(?:[^}'"\\$`]++|\\.|'[^']*+'|\$(?![({]))*+""", re.DOTALL)
_ARITHMETIC = re.compile(r"\$\(\((?:[^()`$]++|\$(?!\()|\([^()]*+\))*+\)\)")
_OPENING = re.compile(r"""["`]|\$[({']|[<>]?\(""")
_REST_OF = {end: re.compile(rf"(?:[^{end}\\]|\\.)*+{end}", re.DOTALL) for end in "`'"}
_POSIX_EXPANSION = re.compile(rf"#?(?:{NAME}|[0-9]+|[@*#?$!-])(?:\}}|:?[-=+]|[%#])")


class Command(Struct):
    words: list[str] = []  # as written, with their quotes; of a compound command, its keyword
    inner: list["Command"] = []  # the commands in a compound one, at any depth
    function: str | None = None  # the name that this compound command defines
    operator: str = ";"  # the one that follows it: ; & | && ||
    tested: bool = False  # it stands between `if` and `then`, or `while` and `do`
    may_fail: bool = False  # it has a `!`, or is `(( … ))`
    redirected: bool = False
    opens_file: bool = False
    substitutes: bool = False  # other commands run to make its words or its input
    may_abort: bool = False  # an expansion in it can end the script


def split(text: str, bash: bool, budget: CostBudget) -> list[Command]:
    """Raises UnreadableError. Where shells differ, anything but bash is read as dash reads it."""
    budget.spend_on(text)
    return _Splitter(text, bash).commands(None, 0)


def _flat(commands: list[Command]) -> list[Command]:
    return [each for command in commands for each in (command, *command.inner)]


def _append(found: list[Command], command: Command, operator: str) -> None:
    if operator == "&":  # it puts the whole of `a && b | c` into the background
        job = [command]
        while found and found[-1].operator in ("&&", "||", "|"):
            job.append(found.pop())
        command = Command(["("], _flat(job[::-1]))
    command.operator = operator
    found.append(command)


class _Splitter:
    def __init__(self, text: str, bash: bool) -> None:
        self._text, self._at, self._bash = text, 0, bash
        self._redirection = _BASH_REDIRECTION if bash else _REDIRECTION
        self._here_documents: list[tuple[str, str]] = []  # each delimiter, and its indentation

    def commands(self, opener: str | None, depth: int) -> list[Command]:
        """Those up to the opener's closer, or to the end of the text."""
        if depth > MAX_DEPTH:
            raise UnreadableError
        found: list[Command] = []
        tested = opener in _TESTS_NEXT
        # What follows `for` or `case` is no command.
        command = Command([":"] if opener in ("for", "case") else [], tested=tested)
        while self._scan(_BLANKS) and self._at < len(self._text):
            if not command.words and (function := self._scan(_FUNCTION)):
                self._only_in_bash(function[1] is not None)
                command.function = function[1] or function[2]
            elif keyword := self._keyword(command):
                if keyword == _CLOSERS.get(opener or ""):
                    return [*found, command] if command.words else found
                if keyword in _CLOSERS:
                    command.may_fail |= self._text.startswith("((", self._at - 1)
                    command.words.append(keyword)
                    command.inner = _flat(self.commands(keyword, depth + 1))
                elif keyword == "!":
                    command.may_fail = True
                elif opener == "case" and keyword == ")":
                    command = Command()  # that was a pattern
                    while found and found[-1].operator == "|":
                        found.pop()
                elif opener and keyword not in _CLOSERS.values():
                    found += [command] if command.words else []
                    command = Command(tested=(tested := keyword in _TESTS_NEXT))
                else:
                    raise UnreadableError
            elif redirection := self._scan(self._redirection):
                self._redirect(command, redirection[1], depth)
            elif operator := self._scan(_OPERATOR):
                if command.words or command.redirected:
                    _append(found, command, operator[0].replace("\n", ";").replace("|&", "|"))
                    command = Command(tested=tested)
                elif operator[0] != "\n" and not opener:
                    raise UnreadableError
                if operator[0] == "\n":
                    self._skip_here_documents()
            else:
                command.words.append(self._word(command, depth))
        if command.words or command.redirected:
            found.append(command)
        if opener or (found and found[-1].operator not in (";", "&")):
            raise UnreadableError
        return found

    def _keyword(self, command: Command) -> str | None:
        """Only `)` is one in the middle of a simple command."""
        in_simple = command.words and command.words[0] not in _CLOSERS
        if in_simple and not self._text.startswith(")", self._at):
            return None
        keyword = self._scan(_KEYWORD)
        return keyword[0] if keyword else None

    def _redirect(self, command: Command, operator: str | None, depth: int) -> None:
        self._only_in_bash(operator == "<<<")
        self._scan(_BLANKS)
        target = re.sub(r"""['"\\]""", "", self._word(command, depth))
        command.redirected = True
        if operator in ("<<", "<<-"):
            self._here_documents.append((target, "\t" if operator == "<<-" else ""))
            command.substitutes = True
        elif not _STREAM.fullmatch(target):
            command.opens_file = True
            command.may_abort |= operator in ("<&", ">&")

    def _skip_here_documents(self) -> None:
        for delimiter, indentation in self._here_documents:
            while self._at < len(self._text):
                if self._require(_LINE)[1].lstrip(indentation) == delimiter:
                    break
        self._here_documents.clear()

    def _word(self, command: Command, depth: int) -> str:
        start = self._at
        self._pass_over(_BARE, command, depth)
        if self._at == start:
            raise UnreadableError
        return self._text[start : self._at]

    def _pass_over(self, plain: re.Pattern[str], command: Command, depth: int) -> None:
        """Move past plain text, and past the quotes and expansions between its parts."""
        if depth > MAX_DEPTH:
            raise UnreadableError
        while self._scan(plain) and not (plain is _QUOTED and self._text.startswith('"', self._at)):
            if self._scan(_ARITHMETIC):
                continue
            if not (opening := self._scan(_OPENING)):
                return
            if opening[0] == '"':
                self._pass_over(_QUOTED, command, depth + 1)
                self._expect('"')
            elif opening[0] == "${":
                start, posix = self._at, _POSIX_EXPANSION.match(self._text, self._at)
                self._pass_over(_BRACED, command, depth + 1)
                self._expect("}")
                # `${A:?}` ends the script if A is unset, and so does a bashism in another shell.
                if not posix and (not self._bash or "?" in self._text[start : self._at]):
                    command.may_abort = True
            elif opening[0] in ("`", "$'"):
                self._require(_REST_OF[opening[0][-1]])
                command.substitutes |= opening[0] == "`"
            else:
                self._only_in_bash(opening[0] != "$(")
                self.commands("(", depth + 1)
                command.substitutes = True

    def _only_in_bash(self, found: bool) -> None:
        if found and not self._bash:
            raise UnreadableError

    def _scan(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _require(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self._scan(pattern):
            return match
        raise UnreadableError

    def _expect(self, character: str) -> None:
        if not self._text.startswith(character, self._at):
            raise UnreadableError
        self._at += 1
