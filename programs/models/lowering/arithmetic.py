"""Python's operators on scalars, with a requirement wherever Python would raise."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.exact.closed.forms import symbols_of
from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Variable,
    apply,
    difference,
    has_draws,
    is_constant,
    is_whole,
    requirements_of,
    truth,
)
from exactprob.programs.core.operators import Operator
from exactprob.programs.models.lowering.drafts import negated
from exactprob.programs.models.lowering.machine import Machine
from exactprob.programs.models.lowering.values import (
    Random,
    RefusalError,
    described,
    expression_of,
    is_number,
    is_text,
    like,
    scalar,
    sort_of,
)

_SCALED = ({Variable, int}, {Variable, type(mpq())})
_PARTIAL: dict[str, Operator] = {"/": "/", "//": "//", "%": "%", "**": "**", "&": "&", "|": "|", "^": "^"}


def number(machine: Machine, value: object, what: str) -> Expression:
    if not is_number(value):
        machine.fail(f"{what} must be a number, not {described(value)}")
    return expression_of(value)


def whole(machine: Machine, value: object, what: str) -> Expression:
    """An integer without draws."""
    own = machine.without_draws(number(machine, value, what))
    if is_constant(own) and (names := symbols_of(own)):
        raise RefusalError(f"{what} cannot use the free parameter {min(names)!r}; give it a value")
    if type(own) is not int and not machine.variables.support(own).is_whole:
        machine.require(is_whole(own), f"{what} must be a whole number", own)
    return own


def checked(machine: Machine, operator: Operator, *operands: Expression) -> Expression:
    """An operation, after its requirements. Only an operand that these mention loses its inline draws."""
    last = operands[-1]
    if operator in ("/", "//", "%"):
        operands = operands[0], machine.without_draws(last)
    elif not (operator == "**" and isinstance(last, int) and last >= 0):
        operands = tuple(map(machine.without_draws, operands))
    machine.require_all(requirements_of(operator, *operands))
    return machine.shallow(apply(operator, *operands))


def on_numbers(machine: Machine, symbol: str, left: object, right: object) -> object:
    first, second = expression_of(left), expression_of(right)
    if symbol == "*" and {type(first), type(second)} in _SCALED and first not in (0, 1) and second not in (0, 1):
        # The commonest case by far in models with much data.
        return Random(Operation("*", (first, second) if type(first) is Variable else (second, first)))
    if symbol == "+" or symbol == "*":
        return scalar(machine.shallow(apply("+" if symbol == "+" else "*", first, second)))
    if symbol == "-":
        return scalar(machine.shallow(difference(first, second)))
    if symbol in ("<<", ">>"):
        first, second = (whole(machine, own, f"an operand of {symbol}") for own in (left, right))
        machine.require(apply("<=", 0, second), "a shift must be at least 0", second)
        return scalar(apply("*" if symbol == "<<" else "//", first, apply("**", 2, second)))
    if symbol not in _PARTIAL:
        machine.fail(f"{symbol} is not defined on numbers")
    sorts = {sort_of(left), sort_of(right)}
    if symbol in "&|^" and sorts == {"bool"}:
        return scalar(apply("and" if symbol == "&" else "or" if symbol == "|" else "!=", first, second), "bool")
    may_be_bool = symbol in "&|^" and "number" not in sorts
    return scalar(checked(machine, _PARTIAL[symbol], first, second), "either" if may_be_bool else "number")


def is_infinite(value: object) -> bool:
    return type(value) is float and math.isinf(value)


def ordered(machine: Machine, left: object, right: object, strictly: bool) -> Expression | None:
    """left < right, or left ≤ right. None unless both are numbers, or both text."""
    if (is_number(left) and is_number(right)) or (is_text(left) and is_text(right)):
        return apply("<" if strictly else "<=", expression_of(left), expression_of(right))
    if all(type(own) is float or is_number(own) for own in (left, right)):
        first, second = (own if type(own) is float else 0 for own in (left, right))
        machine.compared_missing |= first != first or second != second
        return int(first < second if strictly else first <= second)
    return None


def scalar_truth(value: object) -> Expression:
    own = expression_of(value)
    if is_text(value):
        return apply("!=", own, "")
    return int(bool(own)) if isinstance(own, (int, mpq)) else truth(own)


def settled(machine: Machine, test: Expression) -> Expression:
    """The same test, without draws."""
    return truth(machine.bind(test)) if has_draws(test) else test


def negation(test: Expression) -> Expression:
    return int(not test) if isinstance(test, int) else negated(test)


def extreme(machine: Machine, operator: Operator, values: Sequence[object]) -> object | None:
    """The least or the greatest of some scalars. None unless they are all numbers, or all text."""
    winner = math.inf if operator == "max" else -math.inf
    finite = [own for own in values if not is_infinite(own)]
    if not (all(map(is_number, finite)) or (len(finite) == len(values) and all(map(is_text, finite)))):
        return None
    if not finite or any(type(own) is float and own == winner for own in values):
        return winner if any(type(own) is float and own == winner for own in values) else -winner
    parts = [expression_of(own) for own in finite]
    if all(map(is_constant, parts)) and not isinstance(best := apply(operator, *parts), Operation):
        return next(own for own, part in zip(finite, parts, strict=True) if part == best)
    return like(machine.shallow(apply(operator, *parts)), finite) if finite[1:] else finite[0]


def truncated(machine: Machine, value: Random | Expression) -> Expression:
    own = machine.without_draws(expression_of(value))
    support = machine.variables.support(own)
    if support.is_whole:
        return own
    down = apply("floor", own)
    return down if support.low >= 0 else apply("if", apply("<", own, 0), ceiling(own), down)


def ceiling(own: Expression) -> Expression:
    return apply("*", apply("floor", apply("*", own, -1)), -1)
