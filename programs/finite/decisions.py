"""Trees of branches whose leaves start with a draw, as the table of a Bayesian network's variable does.

No run reaches two leaves. So their draws can be one, made before the tree, whose law the guards select.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Sample,
    Variable,
    apply,
    has_draws,
    is_operation,
)
from exactprob.programs.core.operators import Constant

FEWEST_TABULATED_GUARDS = 8
_MOST_ENTRIES_PER_GUARD = 16
_MOST_TABULATED_VALUES = 32

# A draw that a statement starts with, the value that it is observed to have, and what is left of the statement.
Split = tuple[Sample, Expression, core.Block]


class Decision(NamedTuple):
    """The first arm whose guard holds, or else the last, is another decision or a draw's number. 0 is no draw."""

    guards: list[Expression]
    arms: list[Decision | int]


class Hoisted(NamedTuple):
    """`draws` has each with its observed value, and is counted from 1. `rest` is the branch without them."""

    decision: Decision | int
    draws: list[tuple[Sample, Expression]]
    rest: core.Block


def is_harmless(expression: Expression) -> bool:
    """Whether it may be evaluated in rows that do not reach it: a draw would multiply them, and a power may be huge."""
    if not isinstance(expression, Operation):
        return not isinstance(expression, Sample)
    if expression.draws or expression.operator == "**":
        return False
    return expression.depth == 1 or all(map(is_harmless, expression.operands))


def has_harmless_arguments(sample: Sample) -> bool:
    return all(map(is_harmless, sample.arguments))


def measurement(condition: Expression) -> tuple[Sample, Expression] | None:
    """The draw and the value of `draw == value`."""
    if is_operation(condition, "=="):
        for sample, value in condition.operands, condition.operands[::-1]:
            if isinstance(sample, Sample) and not has_draws(value):
                return sample, value
    return None


def split_measurement(statement: core.Statement) -> Split | None:
    measured = measurement(statement.condition) if isinstance(statement, core.Observe) else None
    return (*measured, ()) if measured and has_harmless_arguments(measured[0]) and is_harmless(measured[1]) else None


def split_draw(drawn: Expression, statement: core.Statement) -> Split | None:
    """`drawn` takes the place of an assignment's first draw."""
    if isinstance(statement, core.Assign) and (found := _first_draw(statement.value, drawn)):
        return found[0], 0, (core.Assign(statement.target, found[1]),)
    return None


def _first_draw(value: Expression, drawn: Expression) -> tuple[Sample, Expression] | None:
    if isinstance(value, Sample):
        return (value, drawn) if has_harmless_arguments(value) else None
    if isinstance(value, Operation) and value.draws and value.operator not in ("if", "select"):
        place = next(place for place, operand in enumerate(value.operands) if has_draws(operand))
        if found := _first_draw(value.operands[place], drawn):
            return found[0], Operation(
                value.operator, (*value.operands[:place], found[1], *value.operands[place + 1 :])
            )
    return None


def _first_statements(statement: core.Statement) -> Iterator[core.Statement]:
    if not isinstance(statement, core.Branch):
        yield statement
        return
    for block in filter(None, core.blocks(statement)):
        yield from _first_statements(block[0])


def hoisted(branch: core.Branch, split: Callable[[core.Statement], Split | None]) -> Hoisted | None:
    """None unless at least two leaves start with a statement that splits."""
    if not any(map(split, _first_statements(branch))):
        return None
    draws: list[tuple[Sample, Expression]] = []

    def walked(block: core.Block) -> tuple[Decision | int, core.Block]:
        first = block[0] if block else None
        if isinstance(first, core.Branch) and all(is_harmless(guard) for guard, _ in first.arms):
            guards, (arms, rests) = (
                [guard for guard, _ in first.arms],
                zip(*map(walked, core.blocks(first)), strict=True),
            )
            is_same = all(rest == rests[0] for rest in rests)
            rest = rests[0] if is_same else (core.Branch(tuple(zip(guards, rests, strict=False)), rests[-1]),)
            return Decision(guards, list(arms)) if any(arms) else 0, rest + block[1:]
        if first is not None and (found := split(first)):
            draws.append(found[:2])
            return len(draws), found[2] + block[1:]
        return 0, block

    decision, rest = walked((branch,))
    return Hoisted(decision, draws, rest) if draws[1:] else None


class Tabulated(NamedTuple):
    """`arms[place]` is the number of the first guard that holds, or None. The place may be past the last of them."""

    place: Expression
    arms: list[int | None]


def tabulated(guards: Sequence[Expression]) -> Tabulated | None:
    """For many guards that all say which constants the same variables equal. It saves a pass over the rows for each."""
    if len(guards) < FEWEST_TABULATED_GUARDS:
        return None
    cases = list(map(_equalities, guards))
    names = cases[0].keys()
    if not names or any(case.keys() != names for case in cases):
        return None
    values = {name: {own: k for k, own in enumerate(dict.fromkeys(case[name] for case in cases))} for name in names}
    size = math.prod(map(len, values.values()))
    if size > _MOST_ENTRIES_PER_GUARD * len(guards) or max(map(len, values.values())) > _MOST_TABULATED_VALUES:
        return None
    terms, stride, places = [], 1, [0] * len(cases)
    for name, digits in values.items():
        # A value that no guard names puts the index past the end.
        term: Expression = size
        for own, digit in digits.items():
            term = apply("if", apply("==", Variable(name), own), digit * stride, term)
        terms.append(term)
        places = [place + digits[case[name]] * stride for place, case in zip(places, cases, strict=True)]
        stride *= len(digits)
    arms: list[int | None] = [None] * (size + 1)
    for arm, place in reversed(list(enumerate(places))):
        arms[place] = arm
    return Tabulated(apply("+", *terms), arms)


def _equalities(guard: Expression) -> dict[str, Constant]:
    """Empty unless the guard only says that distinct variables equal integers or texts."""
    parts = guard.operands if is_operation(guard, "and") else (guard,)
    found: dict[str, Constant] = {}
    for part in parts:
        if is_operation(part, "=="):
            variable, value = part.operands
            if isinstance(variable, Variable) and isinstance(value, (int, str)):
                found[variable.name] = value
    return found if len(found) == len(parts) else {}
