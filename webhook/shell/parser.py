"""Parses POSIX shell, and the bash that hooks commonly use, into a syntax tree."""

import re

from webhook.shell import syntax
from webhook.shell.cost import UnreadableError
from webhook.shell.syntax import Node, Opaque, Word
from webhook.shell.words import NAME, WordScanner

_BREAK = r"(?=[ \t\n|&;<>()]|\Z)"
_CLOSERS = rf"(?:then|elif|else|fi|do|done|esac|\}}){_BREAK}"
_END_OF_BLOCK = re.compile(rf"{_CLOSERS}|;;|\)|\Z")
_CLOSER = re.compile(_CLOSERS)
_OPENER = re.compile(rf"(?:if|while|until|for|case|\{{){_BREAK}|\(")
_BASH_OPENER = re.compile(rf"(?:function|select|coproc|\[\[){_BREAK}|\(\(")
_NOT = re.compile(rf"!{_BREAK}")
_IN = re.compile(rf"in{_BREAK}")
_NAME = re.compile(rf"{NAME}{_BREAK}")
_FUNCTION = re.compile(rf"({NAME})[ \t]*\([ \t]*\)")
_BASH_FUNCTION = re.compile(r"([\w:.-]+)[ \t]*(?:\([ \t]*\))?")
_ASSIGNMENT = re.compile(rf"({NAME})=")
_BASH_ASSIGNMENT = re.compile(rf"({NAME})(?:\+=|\[[^\]\s]{{1,64}}\]\+?=|=(?=\())")
_REDIRECTION = re.compile(r"[0-9]?(<<-|<<|<&|>&|<>|>>|>\||<|>)")
_BASH_REDIRECTION = re.compile(r"[0-9]?(<<<|<<-|<<|<&|>&|<>|>>|>\||<(?!\()|>(?!\())|&>>?")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)")
_SEPARATOR = re.compile(r";(?!;)|&")
_TEST_OPERATOR = re.compile(r"[|&<>()\n]")
_TEST_END = re.compile(rf"\]\]{_BREAK}")
# Opening any other file may be a signal to the app, so it counts as a command.
_STREAM = re.compile(r"/dev/(null|stdout|stderr)|/proc/(1|self)/fd/[12]")
_LINE = re.compile(r"([^\n]*)\n?")


def parse(text: str, bash: bool) -> syntax.Script:
    """Raises UnreadableError. Where shells differ, anything but bash is read as dash reads it."""
    parser = _Parser(text, bash)
    body = parser.block(may_be_empty=True)
    if parser.at < len(text):
        raise UnreadableError
    return syntax.Script(body, parser.volatile)


class _Parser(WordScanner):
    def __init__(self, text: str, bash: bool) -> None:
        super().__init__(text, bash)
        self._redirection = _BASH_REDIRECTION if bash else _REDIRECTION
        self._open_here_documents: list[tuple[str, bool]] = []

    def substitution(self) -> None:
        effect = self.effect
        self.block(may_be_empty=True)
        self._expect(")")
        self.effect = effect

    def block(self, may_be_empty: bool = False) -> Node:
        commands: list[Node] = []
        with self.depth:
            self._skip_lines()
            while not _END_OF_BLOCK.match(self.text, self.at):
                command = self._and_or()
                separator = self.scan(_SEPARATOR)
                detached = separator and separator[0] == "&"
                commands.append(syntax.Background(command) if detached else command)
                if not self._skip_lines() and not separator:
                    break
        if not commands and not may_be_empty:
            raise UnreadableError
        return syntax.Block(commands)

    def _skip_lines(self) -> bool:
        """Skip blanks, comments, line ends and here-documents. True if a line ended."""
        ended = False
        self.skip_blanks()
        while self.take("\n"):
            ended = True
            for delimiter, indented in self._open_here_documents:
                while self.at < len(self.text):
                    line = self.require(_LINE)[1]
                    if (line.lstrip("\t") if indented else line) == delimiter:
                        break
            self._open_here_documents.clear()
            self.skip_blanks()
        return ended

    def _expect(self, token: str) -> None:
        if not self.take(token):
            raise UnreadableError

    def _closer(self, *allowed: str) -> str:
        closer = self.require(_CLOSER)[0]
        if closer not in allowed:
            raise UnreadableError
        return closer

    def _and_or(self) -> Node:
        first = self._pipeline()
        rest = []
        while operator := self.scan(_AND_OR):
            self._skip_lines()
            rest.append((operator[0], self._pipeline()))
        return syntax.AndOr(first, rest) if rest else first

    def _pipeline(self) -> Node:
        negated = self.scan(_NOT)
        commands = [self._command()]
        while (self.bash and self.take("|&")) or self.scan(_PIPE):
            self._skip_lines()
            commands.append(self._command())
        pipeline = syntax.Pipeline(commands) if commands[1:] else commands[0]
        return syntax.Not(pipeline) if negated else pipeline

    def _command(self) -> Node:
        self.skip_blanks()
        outer, self.effect = self.effect, None
        if opener := (self.bash and self.scan(_BASH_OPENER)) or self.scan(_OPENER):
            command = self._compound(opener[0])
            self.skip_blanks()
            while self._redirect():
                self.skip_blanks()
        elif function := self.scan(_FUNCTION):
            command = self._function(function[1])
        else:
            command = self._simple()
        effect, self.effect = self.effect, outer
        return syntax.Effect(effect, command) if effect else command

    def _simple(self) -> Node:
        start = self.at
        if _CLOSER.match(self.text, start) or _NOT.match(self.text, start):
            raise UnreadableError
        command = syntax.Simple([], [])
        while True:
            if self._redirect():
                pass
            elif not command.words and (assignment := self._assignment()):
                command.assignments.append(assignment)
            elif word := self.word():
                command.words.append(word)
            elif self.at == start:
                raise UnreadableError
            else:
                return command
            self.skip_blanks()

    def _assignment(self) -> tuple[str, Word] | None:
        if self.bash and (array := self.scan(_BASH_ASSIGNMENT)):
            if self.take("("):
                self._skip_lines()
                while self.word():
                    self._skip_lines()
                self._expect(")")
            else:
                self.word()
            return array[1], (Opaque(),)
        plain = self.scan(_ASSIGNMENT)
        return (plain[1], self.word()) if plain else None

    def _redirect(self) -> bool:
        redirection = self.scan(self._redirection)
        if not redirection:
            return False
        self.skip_blanks()
        operator, target = redirection[1], self.word()
        if not target:
            raise UnreadableError
        text = "".join(part if isinstance(part, str) else "\0" for part in target)
        if operator in ("<<", "<<-"):
            self._open_here_documents.append((text, operator == "<<-"))
            self.note(runs=True)
        elif operator in ("<&", ">&"):
            if text not in ("0", "1", "2", "-"):
                self.note(may_abort=True)
        elif not _STREAM.fullmatch(text):
            self.note()
        return True

    def _function(self, name: str) -> Node:
        self._skip_lines()
        with self.depth:
            body = self._command()
        if isinstance(body, syntax.Simple):
            raise UnreadableError
        return syntax.Function(name, body)

    def _compound(self, opener: str) -> Node:
        self.skip_blanks()
        match opener:
            case "(":
                body = self.block()
                self._expect(")")
                return syntax.Subshell(body)
            case "{":
                body = self.block()
                self._closer("}")
                return body
            case "if":
                return self._if()
            case "while" | "until":
                return syntax.While(self.block(), self._loop_body())
            case "for":
                return self._for()
            case "case":
                return self._case()
            case "function":
                return self._function(self.require(_BASH_FUNCTION)[1])
            case "((":
                self.arithmetic()
                return syntax.Test()
            case "[[":
                while not self.scan(_TEST_END):
                    if not (self.scan(_TEST_OPERATOR) or self.word()):
                        raise UnreadableError
                    self.skip_blanks()
                return syntax.Test()
        raise UnreadableError

    def _if(self) -> Node:
        branches = []
        closer = "elif"
        while closer == "elif":
            condition = self.block()
            self._closer("then")
            branches.append((condition, self.block()))
            closer = self._closer("elif", "else", "fi")
        if closer == "fi":
            return syntax.If(branches, syntax.Block([]))
        otherwise = self.block()
        self._closer("fi")
        return syntax.If(branches, otherwise)

    def _for(self) -> Node:
        if self.bash and self.take("(("):
            self.arithmetic()
            return syntax.While(syntax.Test(), self._loop_body())
        name = self.require(_NAME)[0]
        self._skip_lines()
        items: list[Word] = [(Opaque(),)]
        if self.scan(_IN):
            items.clear()
            self.skip_blanks()
            while word := self.word():
                items.append(word)
                self.skip_blanks()
        return syntax.For(name, items, self._loop_body())

    def _loop_body(self) -> Node:
        self.skip_blanks()
        self.take(";")
        self._skip_lines()
        self._closer("do")
        body = self.block()
        self._closer("done")
        return body

    def _case(self) -> Node:
        self.word()
        self._skip_lines()
        self.require(_IN)
        self._skip_lines()
        bodies, exhaustive = [], False
        while not _CLOSER.match(self.text, self.at):
            self.take("(")
            if "*" in self._patterns():
                exhaustive = True
            bodies.append(self.block(may_be_empty=True))
            if not self.take(";;"):
                break
            self._skip_lines()
        self._closer("esac")
        return syntax.Case(bodies, exhaustive)

    def _patterns(self) -> list[str]:
        patterns = []
        while True:
            self.skip_blanks()
            start = self.at
            if not self.word():
                raise UnreadableError
            patterns.append(self.text[start : self.at])
            self.skip_blanks()
            if not self.take("|"):
                self._expect(")")
                return patterns
