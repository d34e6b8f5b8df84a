"""Results that add up counters, which loops increase and nothing else reads.

Such a result R has no bound, but it is a sum of increments k, so x^R = Π x^k. At x = point + t each factor is
Σⱼ C(k, j)·point^(k−j)·tʲ: a weighted draw of the power j. The weight of the runs whose powers add up to n is then the
nth Taylor coefficient of E[x^R]. That is a mass at the point 0, and a factorial moment over n! at the point 1.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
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
    nodes,
    variables_of,
)
from exactprob.programs.core.operators import TESTS, Number, plain
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.core.supports import NATURALS, Support
from exactprob.programs.distributions.base import Arithmetic, DiscreteDistribution, Weight
from exactprob.programs.distributions.discrete import Bernoulli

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
        assert isinstance(length, int)
        return (0, min(increment, length - 1)) if point else (increment, increment)

    def mass(self, numbers: Arithmetic[Weight], value: int, *arguments: Number) -> Weight:
        increment, point, _ = arguments
        assert isinstance(increment, int)
        return numbers.convert(math.comb(increment, value) * mpq(point) ** (increment - value))


def pruned(block: core.Block, kept: Collection[str]) -> core.Block:
    """Without the assignments that neither the kept variables nor the weight depend on."""
    sources: dict[str, set[str]] = defaultdict(set)
    pending = list(kept)
    for statement in core.statements(block):
        if isinstance(statement, core.Assign):
            sources[statement.target] |= core.own_reads(statement)
        else:
            pending += core.own_reads(statement)
    needed = set()
    while pending:
        needed.add(name := pending.pop())
        pending += sources.pop(name, ())

    def live(block: core.Block) -> core.Block:
        return tuple(
            core.with_blocks(own, live) for own in block if not isinstance(own, core.Assign) or own.target in needed
        )

    return live(block)


def counters(block: core.Block, may_be_compared: bool = False, kept: Collection[str] = ()) -> set[str]:
    """The variables that are only added into each other, and that hold a sum which a loop adds to.

    If they `may_be_compared` with constants, they are those that never fall, and that no `kept` variable depends on.
    """
    read, sums = set(kept), []
    for statement in core.statements(block):
        others = core.expressions(statement)
        if isinstance(statement, core.Assign):
            terms, others = _split(statement.value)
            sums.append((statement.target, {term.name for term in terms if isinstance(term, Variable)}))
            others += tuple(term for term in terms if not isinstance(term, Variable))
            if may_be_compared and not all(isinstance(term, Variable) or _is_natural(term) for term in terms):
                read.add(statement.target)
        elif isinstance(statement, core.Normalize):
            read.update(statement.given)
        read.update(*map(_uncompared if may_be_compared else variables_of, others))
    # A term that is read elsewhere may be negative, so it spoils a sum that is to be compared.
    links = [*sums, *((name, {target}) for target, added in sums for name in added if may_be_compared)]
    while spoilt := {name for target, added in links if target in read for name in added} - read:
        read |= spoilt
    return totals(block, read)


def totals(block: core.Block, excluded: Collection[str] = ()) -> set[str]:
    """The variables that a loop updates from themselves, and the sums that hold those."""
    loops = (own for own in core.statements(block) if isinstance(own, core.While))
    passing = (own for loop in loops for own in core.statements(loop.body) if isinstance(own, core.Assign))
    found = {own.target for own in passing if own.target in variables_of(own.value)}.difference(excluded)
    holders = defaultdict(list)
    for own in core.statements(block):
        if isinstance(own, core.Assign) and own.target not in excluded:
            for term in _split(own.value)[0]:
                if isinstance(term, Variable):
                    holders[term.name].append(own.target)
    pending = list(found)
    while pending:
        pending += (new := holders.pop(pending.pop(), []))
        found.update(new)
    return found


def saturated(block: core.Block, kept: Collection[str]) -> core.Block:
    """The block, in which counters that are only compared with constants stop rising once they are past those."""
    names = counters(block, True, kept)
    everywhere = (expression for own in core.statements(block) for expression in core.expressions(own))
    tests = (own for expression in everywhere if variables_of(expression) & names for own in nodes(expression))
    ends = [own for test in tests if _compared(test) in names for own in children(test) if isinstance(own, (int, mpq))]
    if not ends:
        return block
    ceiling = max(0, int(max(ends)) + 1)

    def capped(statement: core.Statement) -> core.Statement:
        if isinstance(statement, core.Assign) and statement.target in names:
            return core.Assign(statement.target, apply("min", statement.value, ceiling))
        return core.with_blocks(statement, lambda inner: tuple(map(capped, inner)))

    return tuple(map(capped, block))


def _compared(expression: Expression) -> str | None:
    """The variable, if this compares one with rational constants."""
    if not is_operation(expression, "==", "!=", "<", "<=", "in"):
        return None
    first, *others = [own for own in expression.operands if not isinstance(own, (int, mpq))] or [0]
    return first.name if isinstance(first, Variable) and not others else None


def _uncompared(expression: Expression) -> set[str]:
    if isinstance(expression, Variable):
        return {expression.name}
    return set() if _compared(expression) else set().union(*map(_uncompared, children(expression)))


def _is_natural(term: Expression) -> bool:
    if isinstance(term, Sample):
        return isinstance(term.distribution, Bernoulli)
    return is_operation(term, *TESTS) or (isinstance(term, int) and term >= 0)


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


def _split(value: Expression) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
    """The terms that a value may be a sum of, and the conditions that choose them."""
    if not is_operation(value, "if"):
        return tuple(term for term, _ in _terms(value)), ()
    (terms, conditions), (other_terms, other_conditions) = map(_split, value.operands[1:])
    return terms + other_terms, (value.operands[0], *conditions, *other_conditions)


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
