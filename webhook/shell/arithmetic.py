"""Evaluates the plain part of `$(( ))`: whole numbers, variables, + - * / and parentheses."""

import ast
import operator
import re
from collections.abc import Callable

from webhook.shell.words import NAME

_MAX_LENGTH = 64
_REFERENCE = re.compile(rf"\$\{{({NAME})\}}|\$?\b({NAME})")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
_PLAIN = re.compile(r"(?:[-+*/() ]|0(?![0-9])|[1-9][0-9]*+)++")
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


def evaluate(expression: str, value_of: Callable[[str], str | None]) -> str | None:
    def number(reference: re.Match[str]) -> str:
        value = value_of(reference[1] or reference[2]) or ""
        return value if _NUMBER.fullmatch(value) else "?"

    if len(expression) > _MAX_LENGTH:
        return None
    text = _REFERENCE.sub(number, expression).strip()
    if not _PLAIN.fullmatch(text):
        return None
    try:
        return str(_value(ast.parse(text, mode="eval").body))
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(number)):
            result = number
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(left), _value(right))
        case _:
            raise ValueError
    # Outside this range shells round and overflow in ways that Python does not.
    if not 0 <= result < 2**31:
        raise ValueError
    return result
