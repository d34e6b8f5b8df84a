"""From the core to instructions: a generating-function rule wherever one applies, and `Compute` or `Holds` elsewhere.

What has no rule is taken apart through hidden variables, so that its parts can have theirs and no instruction reads
many variables.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from itertools import count
from typing import assert_never

from gmpy2 import mpq

from exactprob.exact.rationals import Ranges
from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Sample,
    Variable,
    apply,
    children,
    difference,
    has_draws,
    is_constant,
    is_operation,
    variables_of,
    with_children,
)
from exactprob.programs.core.narrowing import Narrowing, anywhere
from exactprob.programs.core.operators import TESTS, Number
from exactprob.programs.core.polynomials import Linear, linear, saturated_difference
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.core.supports import Kind, Support
from exactprob.programs.core.variants import Flagging
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, Geometric
from exactprob.programs.engine import instructions as to
from exactprob.programs.engine.comparisons import rule_for_test
from exactprob.programs.engine.instructions import Block, Event, Instruction
from exactprob.programs.engine.laws import Law, law_of

_ASSOCIATIVE = ("+", "*", "min", "max")


class Selector:
    """With `keeps_values`, no rule is used that would leave a discrete variable known by its moments only.

    `may_cut` says whether an unbounded count may have to be listed.
    """

    def __init__(self, ranges: Ranges, keeps_values: bool) -> None:
        self.keeps_values = keeps_values
        self.may_cut = False
        self._types = Narrowing(ranges)
        self._hidden = (f"#part {serial}" for serial in count())
        self._known: dict[int, tuple[object, Block]] = {}
        self._made: list[Instruction] = []
        self._span = core.NOWHERE
        self._open_loops = 0

    def selected(self, block: core.Block) -> Block:
        """The instructions for a typed block, which comes after those that were selected before."""
        anywhere(block, self._types)
        return self._block(block)

    def _block(self, block: core.Block) -> Block:
        result: list[Instruction] = []
        known = self._known
        for statement in block:
            key = id(statement.condition) if type(statement) is core.Observe else id(statement)
            if key not in known:
                outer, self._made, self._span = (self._made, self._span), [], statement.span
                self._statement(statement)
                known[key] = statement, tuple(self._made)
                self._made, self._span = outer
            result += known[key][1]
        return tuple(result)

    def _statement(self, statement: core.Statement) -> None:
        span, made = statement.span, self._made
        match statement:
            case core.Observe(condition):
                made.append(to.Observe(self._event(condition), span=span))
            case core.Assign(target, value):
                self._assign(target, value, statement.support or self._types.support(value))
            case core.Branch(arms, otherwise):
                guarded = tuple((self._event(guard), self._block(body)) for guard, body in arms)
                made.append(to.Branch(guarded, self._block(otherwise), span=span))
            case core.Repeat(times, body):
                made.append(to.Repeat(times, self._block(body), span=span))
            case core.While(guard, body, unroll):
                self._open_loops += 1
                event = self._event(guard)
                made.append(to.While(event, (*self._block(body), *made), unroll, span=span))
                self._open_loops -= 1
            case core.Normalize(given, body):
                self._note_listing(*map(Variable, given))
                flag = statement.flag if isinstance(statement, Flagging) else None
                made.append(to.Normalize(given, self._block(body), flag, span=span))
            case core.ObserveValue() | core.Require():
                raise NoRuleError("generating functions cannot weigh by a density", span.place)
            case _:
                assert_never(statement)

    def _is_finite(self, *expressions: Expression) -> bool:
        environment = self._types.environment
        return all(environment[name].kind == Kind.FINITE for own in expressions for name in variables_of(own))

    def _note_listing(self, *expressions: Expression) -> None:
        self.may_cut |= not self._is_finite(*expressions)

    def _adds_plainly(self, expression: Expression) -> bool:
        """Whether a value can be added to a variable that is held in a generating function."""
        own = self._types.support(expression)
        return own.low >= 0 and (own.is_whole or own.kind == Kind.REAL or not self.keeps_values)

    def _held(self, value: Expression) -> Expression:
        """A constant or a variable with this value."""
        if is_constant(value) or isinstance(value, Variable):
            return value
        name, support = next(self._hidden), self._types.support(value)
        self._types.environment[name] = support
        self._assign(name, value, support)
        return Variable(name)

    def _assign(self, target: str, value: Expression, support: Support) -> None:
        span = self._span
        if isinstance(value, Sample):
            return self._draw(target, value, support)
        if type(value) is int and value >= 0:
            return self._made.append(to.Combine(target, (), value, span=span))
        if is_operation(value, "if", *TESTS) and (has_draws(value) or not self._is_finite(value)):
            condition, *values = value.operands if value.operator == "if" else (value, 1, 0)
            event = self._event(condition)
            then, otherwise = (self._block((core.Assign(target, own, span=span),)) for own in values)
            return self._made.append(to.Branch(((event, then),), otherwise, span=span))
        if lowered := saturated_difference(value) or self._step_down(target, value, support):
            self._assign(target, lowered[0], self._types.support(lowered[0]))
            return self._made.append(to.Decrement(target, lowered[1], span=span))
        if value == Variable(target) or self._sum(target, linear(value)):
            return None
        return self._compute(target, self._paired(value), support)

    def _compute(self, target: str, value: Expression, support: Support) -> None:
        self._note_listing(value)
        reach = max(-support.low, support.high)
        self._made.append(to.Compute(target, value, 0 if reach == math.inf else int(reach), span=self._span))

    def _step_down(self, target: str, value: Expression, support: Support) -> tuple[Expression, int] | None:
        """The x and k of a natural value x − k, where x is a sum of natural parts."""
        if not support.is_natural or not is_operation(value, "+"):
            return None
        terms, offset = linear(value)
        others = Linear(tuple(term for term in terms if term != (Variable(target), 1)), offset).expression
        if all(self._types.support(apply("*", *term)).is_natural for term in terms):
            return (Linear(terms, 0).expression, -offset) if isinstance(offset, int) and offset < 0 else None
        step = self._types.support(others)
        is_walk = self._open_loops and (Variable(target), 1) in terms and target not in variables_of(others)
        if not is_walk or not step.is_whole or not -math.inf < step.low < 0:
            return None
        return apply("+", Variable(target), self._held_whole(apply("+", others, -step.low))), -int(step.low)

    def _held_whole(self, value: Expression) -> Variable:
        """The same as `_held`, without looking for a step down again."""
        name = next(self._hidden)
        self._types.environment[name] = support = self._types.support(value)
        self._compute(name, self._paired(value), support)
        return Variable(name)

    def _sum(self, target: str, total: Linear) -> bool:
        """Assign a sum of parts that are never negative, if this is one."""
        terms, offset = total
        is_opaque = len(terms) == 1 and terms[0][1] == 1 and offset == 0 and isinstance(terms[0][0], Operation)
        if is_opaque or any(isinstance(part, str) for part, _ in terms):
            return False
        if not all(map(self._adds_plainly, (offset, *(own for term in terms for own in term)))):
            return False
        draws: list[Law] = []
        named: list[tuple[str, Number]] = []
        is_kept, is_scaled = (Variable(target), 1) in terms, any(p == Variable(target) and f != 1 for p, f in terms)
        for part, factor in terms:
            law = law_of(part) if isinstance(part, Sample) and factor == 1 else None
            # Only the first draw sees the target's old value, and then only if that is not to be scaled.
            if law and not (law.source == target and (draws or is_scaled)):
                draws.append(law)
            elif isinstance(held := self._held(part), Variable):
                named.append((held.name, factor))
        is_drawn_first = bool(draws) and (draws[0].source == target or not (named or offset != 0))
        if is_drawn_first:
            self._made.append(to.Draw(target, draws.pop(0), is_kept, span=self._span))
            named = [(target, 1), *(term for term in named if term[0] != target)]
        if named != [(target, 1)] or offset != 0:
            self._made.append(to.Combine(target, tuple(named), offset, span=self._span))
        self._made += (to.Draw(target, law, True, span=self._span) for law in draws)
        return True

    def _draw(self, target: str, draw: Sample, support: Support) -> None:
        draw = self._with_plain_arguments(draw)
        if (law := law_of(draw)) is None:
            return self._compute(target, draw, support)
        if law.source is not None and not self._adds_plainly(Variable(law.source)):
            self._note_listing(draw)
        return self._made.append(to.Draw(target, law, span=self._span))

    def _with_plain_arguments(self, draw: Sample) -> Sample:
        """A draw without draws in its arguments, and with a sum of counts or rates in one variable."""
        if draw.depth == 1:
            return draw
        arguments = list(map(self._without_draws, draw.arguments))
        first = arguments[0]
        if getattr(draw.distribution, "is_additive", False) and is_operation(first, "+") and not self._is_finite(first):
            arguments[0] = self._held(first)
        return Sample(draw.distribution, tuple(arguments))

    def _without_draws(self, value: Expression) -> Expression:
        if isinstance(value, Sample) or (is_operation(value, "if") and has_draws(value)):
            return self._held(value)
        return with_children(value, list(map(self._without_draws, children(value)))) if has_draws(value) else value

    def _paired(self, value: Expression) -> Expression:
        """The value without draws, and with long sums and the like worked out two operands at a time."""
        if not isinstance(value, Operation):
            return self._without_draws(value)
        if len(value.variables) <= 2 and not value.draws and (value.depth == 1 or self._is_finite(value)):
            return value
        if value.operator in _ASSOCIATIVE and len(random := [o for o in value.operands if not is_constant(o)]) > 2:
            first = functools.reduce(lambda a, b: self._held(apply(value.operator, a, b)), random[:-1])
            return self._paired(apply(value.operator, first, random[-1], *filter(is_constant, value.operands)))
        is_linear = value.operator == "+"
        return with_children(value, [self._multiple(own) if is_linear else self._held(own) for own in value.operands])

    def _multiple(self, value: Expression) -> Expression:
        if is_operation(value, "*") and len(value.operands) == 2 and is_constant(value.operands[1]):
            return apply("*", self._held(value.operands[0]), value.operands[1])
        return self._held(value)

    def _event(self, condition: Expression) -> Event:
        if isinstance(condition, (int, mpq)):
            return to.Truth(bool(condition))
        if not isinstance(condition, Operation) or condition.operator not in TESTS:
            return self._event(Operation("!=", (condition, 0)))
        operator, operands = condition.operator, condition.operands
        if operator == "==" and type(draw := operands[0]) is Sample and type(operands[1]) is int and operands[1] >= 0:
            law = None if draw.distribution.is_continuous else law_of(draw)
            if law is not None:
                return to.Drawn(operands[1], law)
        if operator == "not":
            return to.Not(self._event(operands[0]))
        if operator in ("and", "or"):
            return (to.And if operator == "and" else to.Or)(tuple(map(self._event, operands)))
        if condition.draws and operator != "in" and (event := self._of_a_draw(condition)) is not None:
            return event
        if (event := self._rule(condition)) is None:
            sides = self._sides(condition) if not self._is_finite(condition) or condition.draws else operands
            test = self._paired(apply(operator, *sides))
            event = self._rule(test) or to.Holds(test)
        if isinstance(event, to.Holds) or (isinstance(event, to.Compare) and isinstance(event.right, str)):
            self.may_cut |= not self._is_finite(condition) or condition.draws
        return event

    def _rule(self, test: Expression) -> Event | None:
        event = rule_for_test(test)
        if isinstance(event, to.Compare) and isinstance(event.right, str):
            # Loops are solved on the understanding that two compared variables are counts.
            return (
                event if all(self._types.environment[name].is_natural for name in (event.left, event.right)) else None
            )
        return event

    def _sides(self, test: Operation) -> Sequence[Expression]:
        """A linear test as one between two sums of natural multiples, each in a variable."""
        if test.operator == "in" or any(isinstance(own, str) for own in test.operands):
            return [self._held(own) for own in test.operands]
        terms, offset = linear(difference(*test.operands))
        rational = [(part, mpq(factor)) for part, factor in terms if isinstance(factor, (int, mpq))]
        if len(rational) < len(terms) or not isinstance(offset, (int, mpq)):
            return test.operands
        scale = math.lcm(int(offset.denominator), *(int(factor.denominator) for _, factor in rational))
        left, right = (
            Linear(tuple((p, side * f) for p, f in rational if side * f > 0), max(side * offset, 0))
            for side in (scale, -scale)
        )
        return self._held(left.expression), self._held(right.expression)

    def _of_a_draw(self, test: Operation) -> Event | None:
        """A test of a fresh draw, which then needs no variable."""
        left, right = test.operands
        draw, value = (left, right) if isinstance(left, Sample) else (right, left)
        is_direct = isinstance(draw, Sample) and test.operator in ("==", "!=") and not has_draws(value)
        if not isinstance(draw, Sample) or not is_direct or not self._is_finite(value):
            return self._of_a_geometric(test)
        if draw.distribution.is_continuous:
            return None
        is_equal = test.operator == "=="
        if isinstance(draw.distribution, Bernoulli) and not is_equal and value in (0, 1):
            is_equal, value = True, 1 - value
        draw = self._with_plain_arguments(draw)
        if isinstance(value, int) and (law := law_of(draw)) is not None and (value >= 0 or law.source is None):
            event: Event = to.Drawn(value, law)
        else:
            self._note_listing(draw)
            event = to.Holds(Operation("==", (draw, value)))
        return event if is_equal else to.Not(event)

    def _of_a_geometric(self, test: Operation) -> Event | None:
        """A fresh geometric G against a count T: G ≥ T if T trials all fail, and G = T if the next then succeeds."""
        if any(isinstance(own, str) for own in test.operands):
            return None
        terms, offset = linear(difference(*test.operands))
        for index, (draw, side) in enumerate(terms):
            if not isinstance(draw, Sample) or not isinstance(draw.distribution, Geometric) or draw.variables:
                continue
            others = tuple((part, -side * factor) for part, factor in terms[:index] + terms[index + 1 :])
            if side not in (1, -1) or draw.depth > 1 or not isinstance(offset, int) or not others:
                continue
            if not all(self._types.support(apply("*", *term)).is_natural for term in others):
                continue
            # G < T and G ≤ T deny G ≥ T and G ≥ T + 1, while T < G and T ≤ G say G ≥ T + 1 and G ≥ T.
            shift = (-offset if side == 1 else offset) + (test.operator == ("<=" if side == 1 else "<"))
            total = self._held(Linear(others, max(shift, 0)).expression)
            trials = self._held(apply("max", apply("+", total, min(shift, 0)), 0)) if shift < 0 else total
            reaches = apply("==", Sample(Binomial(), (trials, *draw.arguments)), 0)
            if test.operator in ("<", "<="):
                return self._event(apply("not", reaches) if side == 1 else reaches)
            stops = apply("==", Sample(Bernoulli(), draw.arguments), 1)
            equals = apply("and", apply("<=", -shift, total), reaches, stops)
            return self._event(equals if test.operator == "==" else apply("not", equals))
        return None
