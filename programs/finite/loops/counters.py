"""Results that add up counters, which loops increase and nothing else reads.

Such a result R has no bound, but it is a sum of increments k, so x^R = Π x^k. At x = point + t each factor is
Σⱼ C(k, j)·point^(k−j)·tʲ: a weighted draw of the power j. The weight of the runs whose powers add up to n is then the
nth Taylor coefficient of E[x^R]. That is a mass at the point 0, and a factorial moment over n! at the point 1.
"""

from __future__ import annotations

import math
from typing import assert_never

from gmpy2 import mpq

from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import (
    Expression,
    Requirement,
    Sample,
    Variable,
    apply,
    children,
    is_operation,
    variables_of,
)
from exactprob.programs.core.operators import Number, plain
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.core.supports import NATURALS, Support
from exactprob.programs.distributions.base import Arithmetic, DiscreteDistribution, Weight

# The variable that adds up the powers. A loop does not keep it in its state.
POWERS = "#powers"
_INCREMENT = "#increment"

# The result as a sum of multiples of variables, and of what has been drawn as powers.
Multiples = dict[str, int]


class _Power(DiscreteDistribution):
    name = "Power"
    arguments = ("increment", "point", "length")

    def requirements(self, *arguments: Expression) -> list[Requirement]:
        return []

    def support(self, *arguments: Support) -> Support:
        return NATURALS

    def ends(self, *arguments: Number) -> tuple[int, int]:
        increment, point, length = arguments
        if not isinstance(increment, int) or increment < 0:
            raise NoRuleError("a counter changes by something other than a natural number")
        return (0, min(increment, length - 1)) if point else (increment, increment)

    def mass(self, numbers: Arithmetic[Weight], value: int, *arguments: Number) -> Weight:
        increment, point, _ = arguments
        return numbers.convert(math.comb(increment, value) * mpq(point) ** (increment - value))


def counters(block: core.Block) -> set[str]:
    """The variables that are only added into each other, and that hold a sum which a loop adds to."""
    read: set[str] = set()
    sums: list[tuple[str, set[str]]] = []
    for statement in core.statements(block):
        if isinstance(statement, core.Assign):
            added, others = _uses(statement.value)
            sums.append((statement.target, added))
            read |= others
        else:
            read |= core.own_reads(statement)
    while spoilt := {name for target, added in sums if target in read for name in added} - read:
        read |= spoilt
    loops = (own for own in core.statements(block) if isinstance(own, core.While))
    passing = (own for loop in loops for own in core.statements(loop.body) if isinstance(own, core.Assign))
    found = {own.target for own in passing if own.target in variables_of(own.value)} - read
    while holders := {target for target, added in sums if added & found} - found:
        found |= holders
    return found


def _terms(value: Expression) -> list[tuple[Expression, int]]:
    """A value as a sum of natural multiples."""
    terms: list[tuple[Expression, int]] = []
    for term in value.operands if is_operation(value, "+") else (value,):
        parts = children(term)
        if is_operation(term, "*") and len(parts) == 2 and isinstance(parts[1], int) and parts[1] > 0:
            terms += ((inner, multiple * parts[1]) for inner, multiple in _terms(parts[0]))
        else:
            terms.append((term, 1))
    return terms


def _uses(value: Expression) -> tuple[set[str], set[str]]:
    """The variables that are terms of a value, and those that it reads in any other way."""
    if is_operation(value, "if"):
        (added, read), (also_added, also_read) = map(_uses, value.operands[1:])
        return added | also_added, read | also_read | variables_of(value.operands[0])
    terms = [term for term, _ in _terms(value)]
    others = (variables_of(term) for term in terms if not isinstance(term, Variable))
    return {term.name for term in terms if isinstance(term, Variable)}, set().union(*others)


def with_powers(block: core.Block, name: str, point: mpq, length: int) -> core.Block:
    """A program in which the weight of POWERS = n is the nth Taylor coefficient of E[x^name], for n below `length`."""
    body, _ = _Rewriter(counters(block), plain(point), length).block(block, {name: 1})
    return (*body, core.Observe(apply("<", Variable(POWERS), length)))


class _Rewriter:
    """Works backward, from the multiples after a statement to those before it."""

    def __init__(self, names: set[str], point: Number, length: int) -> None:
        self._names, self._point, self._length = names, point, length

    def block(self, block: core.Block, multiples: Multiples) -> tuple[core.Block, Multiples]:
        parts = []
        for statement in reversed(block):
            part, multiples = self._statement(statement, multiples)
            parts.append(part)
        return tuple(statement for part in reversed(parts) for statement in part), multiples

    def _statement(self, statement: core.Statement, after: Multiples) -> tuple[core.Block, Multiples]:
        match statement:
            case core.Assign():
                return self._assignment(statement, after) if statement.target in after else ((statement,), after)
            case core.Observe() | core.ObserveValue() | core.Require():
                return (statement,), after
            case core.Branch() | core.Repeat() | core.While() | core.Normalize():
                befores = [after] if isinstance(statement, (core.Repeat, core.While)) else []

                def rewritten(block: core.Block) -> core.Block:
                    block, before = self.block(block, after)
                    befores.append(before)
                    return block

                statement = core.with_blocks(statement, rewritten)
                if any(before != befores[0] for before in befores):
                    raise NoRuleError("a counter is kept on some paths and replaced on others")
                return (statement,), befores[0]
            case _:
                assert_never(statement)

    def _assignment(self, assign: core.Assign, after: Multiples) -> tuple[core.Block, Multiples]:
        target, value = assign.target, assign.value
        if is_operation(value, "if") and variables_of(value) & self._names:
            condition, then, otherwise = value.operands
            arms = ((condition, (core.Assign(target, then),)),)
            return self._statement(core.Branch(arms, (core.Assign(target, otherwise),)), after)
        before = {name: multiple for name, multiple in after.items() if name != target}
        kept, increments = [], []
        for term, multiple in _terms(value):
            if isinstance(term, Variable) and term.name in self._names:
                before[term.name] = before.get(term.name, 0) + multiple * after[target]
                kept.append(apply("*", term, multiple))
            else:
                increments.append(apply("*", term, multiple))
        power = Sample(_Power(), (apply("*", Variable(_INCREMENT), after[target]), self._point, self._length))
        return (
            core.Assign(_INCREMENT, apply("+", 0, *increments)),
            core.Assign(target, apply("+", Variable(_INCREMENT), *kept)),
            core.Assign(POWERS, apply("+", Variable(POWERS), power)),
        ), before
