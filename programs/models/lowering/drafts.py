"""A program while it is being written: sections that can still grow, and variables that are assigned once a path."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Sample,
    Variable,
    apply,
    children,
    has_draws,
    is_operation,
    substituted,
    truth,
    variables_of,
)
from exactprob.programs.core.intervals import hull_of, support_of
from exactprob.programs.core.operators import TESTS
from exactprob.programs.core.statements import Assign, Observe, ObserveValue, Require, Span
from exactprob.programs.core.supports import Kind, Support

ANYTHING = Support(-math.inf, math.inf, Kind.REAL, False)


class Section:
    """A block. `facts` hold at its present end, and `guards` are those of them that the model has tested."""

    __slots__ = ("depth", "facts", "guards", "items", "parent")

    def __init__(self, parent: Section | None, guards: tuple[Expression, ...] = ()) -> None:
        self.items: list[Drafted] = []
        self.parent, self.guards, self.facts = parent, list(guards), dict.fromkeys(guards)
        self.depth: int = parent.depth + 1 if parent else 0

    def assume(self, tests: Iterable[Expression]) -> None:
        self.guards += (tests := list(tests))
        self.facts.update(dict.fromkeys(tests))

    def outward(self) -> Iterator[Section]:
        section: Section | None = self
        while section:
            yield section
            section = section.parent


class Fork(NamedTuple):
    """There is one more section than there are guards."""

    guards: tuple[Expression, ...]
    sections: tuple[Section, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class Nest:
    """A `While` with its guard, a `Repeat` with its count, or with neither, a `Normalize`."""

    section: Section
    span: Span
    guard: Expression | None = None
    count: int | None = None


Simple = Assign | Observe | ObserveValue | Require
Drafted = Simple | Fork | Nest


def negated(test: Expression) -> Expression:
    if is_operation(test, "==", "!="):
        return Operation("!=" if test.operator == "==" else "==", test.operands)
    if is_operation(test, "<", "<="):
        return Operation("<=" if test.operator == "<" else "<", test.operands[::-1])
    return apply("not", test)


def scaled_parts(expression: Expression) -> tuple[Expression, Expression]:
    """Two factors, of which the second is a fraction or 1. One that all the entries of a choice have is taken out."""
    if is_operation(expression, "*") and len(expression.operands) == 2 and isinstance(expression.operands[1], mpq):
        return expression.operands[0], expression.operands[1]
    if is_operation(expression, "if", "select"):
        parts, factors = zip(*map(scaled_parts, expression.operands[1:]), strict=True)
        if len(set(factors)) == 1 and factors[0] != 1:
            return Operation(expression.operator, (expression.operands[0], *parts)), factors[0]
    return expression, 1


class Variables:
    """Each value gets a variable of its own. The values of one location share a *home*, whose name they take at the
    end. One that is read after its home has been overwritten is *evicted*, and keeps a name to itself.
    """

    def __init__(self) -> None:
        self.prefix = "#"
        self.homes: dict[str, str] = {}
        # A variable, and the variable whose assignment read it too late, or None for any other statement.
        self.evictions: dict[tuple[str, str | None], None] = {}
        self.definitions: dict[str, list[Expression]] = {}
        self._home_names: dict[Hashable, str] = {}
        self.supports: dict[str, Support] = {}
        self._carried: set[str] = set()
        self._serial = itertools.count(1)

    def hidden_home(self, place: Hashable) -> str:
        if place not in self._home_names:
            self._home_names[place] = f"{self.prefix}{next(self._serial)}"
        return self._home_names[place]

    def fresh(self, home: str | None = None) -> str:
        if home is None:
            return f"{self.prefix}{next(self._serial)}"
        name = f"{self.prefix}{next(self._serial)}" if home in self.homes else home
        self.homes[name] = home
        return name

    def resolved(self, test: Expression) -> Expression:
        """A test of a variable that holds a test, as that test."""
        if is_operation(test, "==", "!=") and isinstance(own := test.operands[0], Variable) and test.operands[1] == 0:
            values = self.definitions.get(own.name, ())
            if len(values) == 1 and is_operation(values[0], *TESTS) and not has_draws(values[0]):
                return values[0] if test.operator == "!=" else negated(values[0])
        return test

    def implied(self, test: Expression, holds: bool) -> tuple[Expression, ...]:
        """What is known where a test holds, or where it fails."""
        if has_draws(test):
            return ()
        test = self.resolved(test)
        if is_operation(test, "and" if holds else "or"):
            return tuple(fact for part in test.operands for fact in self.implied(truth(part), holds))
        return (test if holds else negated(test),)

    def is_excluded(self, subject: Expression, value: Expression, section: Section) -> bool:
        """Whether the guards around a section rule out a value of a variable."""
        if not isinstance(subject, Variable):
            return False
        guards = (own for outer in section.outward() for own in outer.guards if subject.name in variables_of(own))
        return any(substituted(own, {subject.name: value}) == 0 for own in guards)

    def support(self, expression: Expression) -> Support:
        """A type that ignores all guards."""
        known, pending = self.supports, list(variables_of(expression))
        while pending:
            values = self.definitions.get(name := pending[-1], ())
            if name in known:
                pending.pop()
            elif missing := [own for value in values for own in variables_of(value) if own not in known]:
                pending += missing
            else:
                known[name] = hull_of(map(self._support, values)) if values else ANYTHING
        return self._support(expression)

    def carry(self, name: str, values: Sequence[Expression]) -> None:
        """Give a variable that a loop carries a type that covers some values. An end that moves again has no bound."""
        own = hull_of(map(self.support, values))
        low, high = own.low, own.high
        for earlier in (self.supports[v.name] for v in values if isinstance(v, Variable) and v.name in self._carried):
            low = low if low == earlier.low else 0 if low >= 0 else -math.inf
            high = high if high == earlier.high else math.inf
        self.supports[name] = Support(low, high, max(own.kind, Kind.COUNT), own.is_whole)
        self._carried.add(name)

    def can_carry(self, name: str, value: Expression) -> bool:
        outer, inner = self.supports[name], self.support(value)
        is_inside = outer.low <= inner.low and inner.high <= outer.high
        return is_inside and inner.kind <= outer.kind and inner.is_whole >= outer.is_whole

    def _support(self, expression: Expression) -> Support:
        if isinstance(expression, Variable):
            return self.supports[expression.name]
        parts = [self._support(part) for part in children(expression)]
        if isinstance(expression, Operation):
            return support_of(expression.operator, parts)
        if isinstance(expression, Sample):
            return expression.distribution.support(*parts)
        if isinstance(expression, (int, mpq)):
            return Support(expression, expression, Kind.FINITE, isinstance(expression, int))
        return ANYTHING

    def is_binary(self, expression: Expression) -> bool:
        if isinstance(expression, Operation):
            return expression.operator in TESTS
        own = self.support(expression)
        return own.is_whole and own.low >= 0 and own.high <= 1
