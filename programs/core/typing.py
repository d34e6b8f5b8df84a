"""From a program as a reader wrote it to one that engines can run: with types, and without requirements."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import brief
from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Sample,
    apply,
    children,
    difference,
    has_draws,
    is_constant,
    is_operation,
    variables_of,
)
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.parameters import Listing, check_divisors, check_margin, unproved
from exactprob.programs.core.polynomials import constant_value
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Observe,
    ObserveValue,
    Program,
    Require,
    Statement,
    statements,
    with_blocks,
)
from exactprob.programs.core.supports import ZERO, Kind, Support
from exactprob.programs.core.type_inference import TypeInference
from exactprob.programs.distributions.discrete import Bernoulli
from exactprob.support.errors import InputError


class Typed(NamedTuple):
    """`supports` has the type of each variable at the end. It means nothing unless the program `can_end`.

    It `is_finite` if it has no loop, no continuous draw, and no variable with infinitely many values.
    If the types leave some requirement unproved, `doubtful` is the body with those still in it.
    """

    program: Program
    supports: dict[str, Support]
    has_reals: bool
    is_finite: bool
    can_end: bool
    doubtful: Block | None


def typed(program: Program, start: Mapping[str, Support] | None = None) -> Typed:
    """`start` has the types on entry. Raise InputError for a requirement that the ranges of the parameters break."""
    typing = _Typing(program)
    typing.found.environment.apply(dict(start or {}))
    return typing.result()


def described(value: Constant) -> str:
    """A constant, for a message."""
    return brief(mpq(value)) if isinstance(value, (int, mpq)) else repr(value)[:60]


class _Typing:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.ranges = {declared.name: declared.range for declared in program.parameters if declared.range}
        self.found = TypeInference(self.ranges)
        self.notes: dict[str, str] = {}
        self.is_doubtful = False
        self.targets: dict[str, None] = {}
        self._made: dict[int, Statement | None] = {}

    def result(self) -> Typed:
        program, found = self.program, self.found
        can_end = found.block(program.body)
        body = self._block(program.body)
        doubtful = body if self.is_doubtful else None
        supports = {name: found.environment[name] for name in (*self.targets, *program.returned)}
        notes = (*program.notes, *self.notes.values())
        final = dataclasses.replace(program, body=_without_requirements(body) if doubtful else body, notes=notes)
        return Typed(final, supports, found.has_reals, found.is_finite, can_end, doubtful)

    def _block(self, block: Block) -> Block:
        return tuple(filter(None, [own if type(own) is Observe else self._remembered(own) for own in block]))

    def _remembered(self, statement: Statement) -> Statement | None:
        if id(statement) not in self._made:
            self._made[id(statement)] = self._statement(statement)
        return self._made[id(statement)]

    def _statement(self, statement: Statement) -> Statement | None:
        key, span = id(statement), statement.span
        if self.ranges and not isinstance(statement, Require):
            check_divisors(statement, self.ranges)
        if isinstance(statement, Assign):
            self.targets[statement.target] = None
            return Assign(statement.target, statement.value, support=self.found.assigned.get(key, ZERO), span=span)
        if isinstance(statement, ObserveValue) and key not in self.found.densities:
            return Observe(apply("==", statement.quantity, statement.value), span=span)
        if not isinstance(statement, Require):
            return with_blocks(statement, self._block)
        if key not in self.found.unproved or self._holds(statement.condition, statement):
            return None
        if statement.is_advice:
            self.notes.setdefault(statement.rule, f"line {span.place.line}: {statement.rule}")
            return None
        self.is_doubtful = True
        return self._listing(statement)

    def _holds(self, condition: Expression, requirement: Require) -> bool:
        """Whether algebra or the parameters settle what intervals could not. A parameter without a range is trusted."""
        if is_operation(condition, "and", "or") and not variables_of(condition):
            parts = (self._holds(part, requirement) for part in condition.operands)
            return all(parts) if condition.operator == "and" else any(parts)
        if is_operation(condition, "or"):
            # What comes first says that the place is not reached.
            return self._holds(condition.operands[-1], requirement)
        if not is_operation(condition, "==", "!=", "<", "<="):
            return bool(self._parameters_in(condition) - self.ranges.keys())
        if any(isinstance(own, str) for own in condition.operands):
            return False
        margin = difference(*reversed(condition.operands))
        if (value := constant_value(margin, self._definitions)) is not None:
            return bool(apply(condition.operator, 0, value))
        names = self._parameters_in(condition)
        if condition.operator == "==" and names and not variables_of(condition):
            cause = f"{requirement.rule} for all values of the parameters, but this is {self._subject(requirement)}"
            raise InputError(f"{cause}; give {min(names)!r} a value", requirement.span.place)
        if names and isinstance(margin, (Ratio, Form)):
            check_margin(margin, condition.operator, self.ranges, requirement, self._subject(requirement))
        elif names and self._can_list(condition, requirement):
            return False
        elif names and names <= self.ranges.keys():
            raise unproved(requirement, names)
        return bool(names)

    def _can_list(self, test: Expression, requirement: Require) -> bool:
        """Whether a test holds parameters through variables, whose values are few enough to check one by one."""
        names = variables_of(test)
        if not names or self.found.has_reals or requirement.is_advice or not is_operation(test, "!=", "<", "<="):
            return False
        supports = (self.found.assigned.get(id(own), ZERO) for own in self._assignments if own.target in names)
        return bool(self._parameters_in(test)) and all(own.kind == Kind.FINITE for own in supports)

    def _listing(self, requirement: Require) -> Require:
        condition = requirement.condition
        *unreached, test = condition.operands if is_operation(condition, "or") else (condition,)
        if not self.program.parameters or not isinstance(test, Operation) or not self._can_list(test, requirement):
            return requirement
        tossed = apply("or", *unreached, Sample(Bernoulli(), (mpq(1, 2),)))
        margin = difference(*reversed(test.operands))
        return Listing(tossed, requirement.rule, margin, relation=test.operator, span=requirement.span)

    @staticmethod
    def _subject(requirement: Require) -> str:
        subject = requirement.subject
        return described(subject) if subject is not None and is_constant(subject) else "this value"

    @cached_property
    def _assignments(self) -> list[Assign]:
        return [own for own in statements(self.program.body) if isinstance(own, Assign)]

    @cached_property
    def _definitions(self) -> dict[str, Expression]:
        """The values of the variables that are assigned once, at the top level, from others of that sort."""
        writes = Counter(own.target for own in self._assignments)
        settled: set[str] = set()
        definitions = {}
        for own in self.program.body:
            if isinstance(own, Assign) and writes[own.target] == 1:
                if not has_draws(own.value) and variables_of(own.value) <= settled:
                    definitions[own.target] = own.value
                settled.add(own.target)
        return definitions

    @cached_property
    def _dependence(self) -> dict[str, frozenset[str]]:
        """The parameters on which each variable's values depend, as opposed to their probabilities."""
        found: dict[str, frozenset[str]] = {}
        while self.program.parameters:
            before = dict(found)
            for own in self._assignments:
                found[own.target] = found.get(own.target, frozenset()) | _parameters_in(own.value, found)
            if found == before:
                break
        return found

    def _parameters_in(self, expression: Expression) -> frozenset[str]:
        return _parameters_in(expression, self._dependence) if self.program.parameters else frozenset()


def _parameters_in(expression: Expression, dependence: dict[str, frozenset[str]]) -> frozenset[str]:
    if isinstance(expression, (Ratio, Form)):
        return frozenset(symbols_of(expression))
    parts = children(expression)
    if isinstance(expression, Sample) and not expression.distribution.is_continuous:
        return frozenset()
    own = (dependence.get(name, frozenset()) for name in variables_of(expression) if not parts)
    return frozenset().union(*own, *(_parameters_in(part, dependence) for part in parts))


def _without_requirements(block: Block) -> Block:
    return tuple(with_blocks(own, _without_requirements) for own in block if not isinstance(own, Require))
