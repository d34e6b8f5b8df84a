"""The source tree of a function whose text Python has not kept, as at its plain prompt.

The function is called on stand-ins that record what is done to them, once for each way that its tests can go.
"""

from __future__ import annotations

import ast
import dis
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import NoReturn

from exactprob.exact.rationals import parse_rational
from exactprob.programs.core.operators import plain
from exactprob.programs.models.primitives import PRIMITIVES, interpreted_by
from exactprob.programs.models.trees import constant

_MOST_CALLS = 200
_DIGITS_OF_A_FLOAT = 15
_ARITHMETIC = {
    "add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "truediv": ast.Div, "floordiv": ast.FloorDiv, "mod": ast.Mod,
    "pow": ast.Pow, "and": ast.BitAnd, "or": ast.BitOr, "xor": ast.BitXor,
}  # fmt: skip
_COMPARISONS = {"eq": ast.Eq, "ne": ast.NotEq, "lt": ast.Lt, "le": ast.LtE, "gt": ast.Gt, "ge": ast.GtE}


class _StandIn:
    def __init__(self, node: ast.expr, decide: Callable[[ast.expr], bool]) -> None:
        self.node, self.decide = node, decide

    def __bool__(self) -> bool:
        return self.decide(self.node)

    def __neg__(self) -> _StandIn:
        return _StandIn(ast.UnaryOp(ast.USub(), self.node), self.decide)

    def __abs__(self) -> _StandIn:
        return _StandIn(ast.Call(constant(abs), [self.node], []), self.decide)

    def __repr__(self) -> NoReturn:
        raise TypeError("a stand-in has no one value")

    __hash__ = __repr__


def _node(value: object) -> ast.expr:
    if isinstance(value, _StandIn):
        return value.node
    # A long float may be what Python has made of 1 / 3.
    if type(value) is float and float(f"{value:.{_DIGITS_OF_A_FLOAT}g}") == value:
        return constant(plain(parse_rational(repr(value))))
    if isinstance(value, int | str):
        return constant(value)
    raise TypeError("this value may not be exact")


def _recorded(build: Callable[[ast.expr, ast.expr], ast.expr]) -> Callable[[_StandIn, object], _StandIn]:
    return lambda own, other: _StandIn(build(own.node, _node(other)), own.decide)


def _add_operator(name: str, kind: ast.AST) -> None:
    if isinstance(kind, ast.cmpop):
        setattr(_StandIn, f"__{name}__", _recorded(lambda own, other: ast.Compare(own, [kind], [other])))
    elif isinstance(kind, ast.operator):
        setattr(_StandIn, f"__{name}__", _recorded(lambda own, other: ast.BinOp(own, kind, other)))
        setattr(_StandIn, f"__r{name}__", _recorded(lambda own, other: ast.BinOp(other, kind, own)))


for _name, _kind in (*_ARITHMETIC.items(), *_COMPARISONS.items()):
    _add_operator(_name, _kind())


def traced(function: FunctionType, names: Sequence[str]) -> ast.Lambda | None:
    """None if the function does anything that a stand-in cannot follow."""
    code, calls = function.__code__, 0
    if {"isinstance", "type"} & set(code.co_names) or any(own.opname == "IS_OP" for own in dis.get_instructions(code)):
        return None

    def after(answers: list[bool]) -> ast.expr:
        nonlocal calls
        if (calls := calls + 1) > _MOST_CALLS:
            raise TypeError("the function has too many ways to go")
        tests: list[ast.expr] = []

        def decide(test: ast.expr) -> bool:
            if len(tests) > _MOST_CALLS:
                raise TypeError("the function has too many tests")
            tests.append(test)
            return len(tests) > len(answers) or answers[len(tests) - 1]

        def exact(name: str, value: object) -> _StandIn:
            if name not in ("exp", "log", "sqrt", "floor"):
                raise TypeError("a question draws nothing")
            return _StandIn(ast.Call(constant(PRIMITIVES[name]), [_node(value)], []), decide)

        with interpreted_by(exact):
            node = _node(function(*(_StandIn(ast.Name(name, ast.Load()), decide) for name in names)))
        for at in reversed(range(len(answers), len(tests))):
            node = ast.IfExp(tests[at], node, after([*answers, *[True] * (at - len(answers)), False]))
        return node

    try:
        return ast.Lambda(ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, []), after([]))
    except Exception:
        return None
