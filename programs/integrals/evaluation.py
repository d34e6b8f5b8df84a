"""The values of an expression in one row. A test of symbols splits the weight, and adds a bound to each part."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import assert_never, cast

from gmpy2 import mpq

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.forms import Base, Form, Scalar, symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.intervals import factors_of
from exactprob.programs.core.expressions import Expression, Operation, Sample, Variable, is_operation
from exactprob.programs.core.operators import Constant, Number, Operator, computed, plain
from exactprob.programs.integrals.algebra import (
    ONE,
    ZERO,
    Symbols,
    added,
    affine,
    is_count,
    is_random,
    is_rational,
    is_real,
    raised,
)
from exactprob.programs.integrals.draws import Draws, Outcomes, whole_values
from exactprob.programs.integrals.regions import axis, oriented
from exactprob.programs.integrals.rows import Borders
from exactprob.programs.integrals.signs import cases, root_of, sign_in, zeros_apart
from exactprob.programs.integrals.weights import Weight, summed
from exactprob.support.errors import LimitError

_HIGHEST_EXPANDED_POWER = 24
_SIDES: dict[Operator, tuple[int, ...]] = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0)}


def is_whole_valued(value: Constant) -> bool:
    if not isinstance(value, Ratio):
        return isinstance(value, int)
    are_whole = all(coefficient.q == 1 for coefficient in value.numerator.coeffs())
    return all(map(is_count, value.symbols)) and value.denominator.is_one() and are_whole


class Evaluation:
    """`has_met_a_tie` says that a continuous value was tested for equality, which has probability 0.

    `borders` has the points at which symbols were tested, with the side that a value there would have joined.
    """

    def __init__(self, draws: Draws) -> None:
        self.draws = draws
        self.values: Mapping[str, Constant] = {}
        self.has_met_a_tie = False
        self.borders: Borders = {}

    def of(self, expression: Expression, weight: Weight) -> Outcomes:
        if isinstance(expression, Variable):
            return [(self.values.get(expression.name, 0), weight)]
        if isinstance(expression, Sample):
            law, given = expression.distribution, self.of_all(expression.arguments, weight)
            return [own for arguments, part in given for own in self.draws.drawn(law, arguments, part)]
        if not isinstance(expression, Operation):
            return [(expression, weight)]
        operator, operands = expression.operator, expression.operands
        if operator == "if":
            return [
                own
                for is_so, part in self.truth(operands[0], weight)
                for own in self.of(operands[1 if is_so else 2], part)
            ]
        if operator == "select":
            indices = (own for index, part in self.of(operands[0], weight) for own in self.enumerated(index, part))
            chosen = ((int(mpq(computed("select", index, *range(1, len(operands))))), part) for index, part in indices)
            return [own for place, part in chosen for own in self.of(operands[place], part)]
        if operator in ("and", "or"):
            return self._joined(int(operator == "or"), operands, weight)
        if operator == "+" and len(operands) > 2 and (line := self._linear(operands)) is not None:
            return [(plain(line), weight)]
        if operator in ("+", "*", "min", "max") and len(operands) > 2:
            return self._folded(operator, operands, weight)
        return [own for values, part in self.of_all(operands, weight) for own in self.applied(operator, values, part)]

    def _linear(self, operands: Sequence[Expression]) -> Scalar | None:
        """A sum of rational multiples of bare symbols in one step, since a regression has one for each row."""
        slopes, offset = dict[str, mpq](), ZERO
        for operand in operands:
            part, scale = operand, ONE
            if is_operation(operand, "*") and len(operand.operands) == 2:
                part, scale = operand.operands
            value = self.values.get(part.name, 0) if isinstance(part, Variable) else part
            if not isinstance(scale, (int, mpq)):
                return None
            if isinstance(value, (int, mpq)):
                offset += scale * value
            elif isinstance(value, Ratio) and value == axis(symbol := value.symbols[0]).value:
                slopes[symbol] = slopes.get(symbol, ZERO) + scale
            else:
                return None
        return affine(slopes, offset)

    def of_all(self, expressions: Sequence[Expression], weight: Weight) -> list[tuple[list[Constant], Weight]]:
        found: list[tuple[list[Constant], Weight]] = [([], weight)]
        for expression in expressions:
            found = [([*values, value], part) for values, own in found for value, part in self.of(expression, own)]
        return found

    def truth(self, expression: Expression, weight: Weight) -> Outcomes:
        """1 or 0."""
        return [own for value, part in self.of(expression, weight) for own in self.applied("!=", (value, 0), part)]

    def _joined(self, settling: int, operands: Sequence[Expression], weight: Weight) -> Outcomes:
        settled, open_parts = [], [weight]
        for operand in operands:
            found = merged([own for part in open_parts for own in self.truth(operand, part)])
            settled += [own for own in found if own[0] == settling]
            open_parts = [part for value, part in found if value != settling]
        return settled + [(1 - settling, part) for part in open_parts]

    def _folded(self, operator: Operator, operands: Sequence[Expression], weight: Weight) -> Outcomes:
        """Equal partial results are merged, so that a sum of n tests has n + 1 outcomes and not 2ⁿ."""
        found: list[tuple[list[Constant], Weight]] = [([], weight)]
        for operand in operands:
            found = [([*values, value], part) for values, own in found for value, part in self.of(operand, own)]
            if len(found) > 1:
                partial = merged([own for values, part in found for own in self.applied(operator, values, part)])
                found = [([value], part) for value, part in partial]
        return [own for values, part in found for own in self.applied(operator, values, part)]

    def enumerated(self, value: Constant, weight: Weight) -> Outcomes:
        """A whole value as constants."""
        if not is_random(value):
            return [(value, weight)]
        if (found := whole_values(value, weight)) is None:
            raise LimitError("beside continuous values, an index or an operand of &, | or ^ must have few values")
        return found

    def applied(self, operator: Operator, values: Sequence[Constant], weight: Weight) -> Outcomes:
        if not any(map(is_random, values)):
            return [(computed(operator, *values), weight)]
        if operator == "in":
            tests = (Operation("==", (values[0], own)) for own in values[1:])
            return self._joined(1, list(tests), weight)
        if any(isinstance(value, str) for value in values):
            return [(computed(operator, *(own if isinstance(own, str) else 0 for own in values)), weight)]
        return [(plain(value), part) for value, part in self._on_symbols(operator, values, weight)]

    def _on_symbols(self, operator: Operator, values: Sequence[Number], weight: Weight) -> Outcomes:
        first, last = values[0], values[-1]
        match operator:
            case "+":
                return [(added(values), weight)]
            case "*":
                return [(math.prod(values[1:], start=first), weight)]
            case "/":
                return [(first / last if side else 0, part) for side, part in self._zeros_apart(last, weight)]
            case "//" | "%":
                floors = (
                    own for x, part in self.applied("/", values, weight) for own in self.applied("floor", [x], part)
                )
                return [
                    (whole if operator == "//" else first - last * cast(Number, whole), part) for whole, part in floors
                ]
            case "**":
                return self._power(first, last, weight)
            case "abs":
                return [(first * side, part) for side, part in self._sides(first, weight)]
            case "min" | "max":
                found, turn = [(first, weight)], 1 if operator == "max" else -1
                for value in values[1:]:
                    sides = ((best, *own) for best, part in found for own in self._sides(value - best, part))
                    found = merged([(value if side == turn else best, part) for best, side, part in sides])
                return found
            case "floor":
                return self._floor(first, weight)
            case "exp":
                return [(forms.exp(first), weight)]
            case "log":
                return [(0 if sign_in(first, weight.region) == -1 else special.log(first), weight)]
            case "&" | "|" | "^":
                pairs = ((a, *own) for a, part in self.enumerated(first, weight) for own in self.enumerated(last, part))
                return [(computed(operator, a, b), part) for a, b, part in pairs]
            case "not":
                return self._compared("==", first, weight)
            case "==" | "!=" | "<" | "<=":
                return self._compared(operator, first - last, weight)
            case "in" | "and" | "or" | "if" | "select":
                return self.of(Operation(operator, tuple(values)), weight)
            case _:
                assert_never(operator)

    def _sides(self, value: Scalar, weight: Weight) -> list[tuple[int, Weight]]:
        return [(side, weight.within(region)) for side, region in cases(value, weight.region)]

    def _zeros_apart(self, value: Scalar, weight: Weight) -> list[tuple[int, Weight]]:
        """0 where a value is 0, and otherwise 1. Only counts can make it 0 with any weight."""
        parts = [own for own, _ in factors_of(value)[1]] if isinstance(value, Ratio) else []
        if isinstance(value, Form) or not is_random(value):
            sides = {side for side, _ in cases(value, weight.region)}
            return self._sides(value, weight) if 0 in sides else [(1, weight)]
        counts = [own for own in parts if all(map(is_count, own.symbols))]
        found = cases(math.prod(counts, start=ONE), weight.region)
        for part in (own for own in parts if own not in counts):
            found = [case for side, own in found for case in (zeros_apart(part, own) if side else [(0, own)])]
        return [(side, weight.within(region)) for side, region in found]

    def _compared(self, operator: Operator, gap: Scalar, weight: Weight) -> Outcomes:
        if not is_random(gap):
            return [(computed(operator, gap, 0), weight)]
        if operator in ("==", "!="):
            self.has_met_a_tie |= any(map(is_real, symbols_of(gap)))
            sides = self._zeros_apart(gap, weight)
        elif len(sides := self._sides(gap, weight)) > 1:
            side, direction, threshold = oriented(gap)
            if direction.symbol:
                sides_there = self.borders.setdefault(direction.symbol, {}).setdefault(threshold, set())
                sides_there.add(side if operator == "<" else -side)
        return [(int(side in _SIDES[operator]), part) for side, part in sides]

    def _power(self, base: Number, exponent: Number, weight: Weight) -> Outcomes:
        if isinstance(exponent, int):
            is_long = abs(exponent) > _HIGHEST_EXPANDED_POWER and isinstance(base, Ratio) and len(base.numerator) > 1
            value = Base.of(base).form(exponent) if is_long else forms.power(base, exponent)
            return [(value if side else 0, own) for side, own in self._zeros_apart(base if exponent < 0 else 1, weight)]
        if (side := sign_in(base, weight.region)) == 0:
            return self.applied("==", (exponent, 0), weight)
        if side != 1 and is_whole_valued(exponent):
            return [own for k, part in self.enumerated(exponent, weight) for own in self.applied("**", (base, k), part)]
        if side == -1:
            return [(0, weight)]
        if not is_rational(exponent):
            return [(raised(base + ZERO, exponent), weight)]
        # A square leaves a root with its sign.
        parts = [weight]
        for own, count in factors_of(base)[1] if isinstance(base, Ratio) else ():
            if forms.is_whole(count * exponent):
                parts = [piece for part in parts for _, piece in self._sides(own, part)]
        return [(root_of(base, part.region, exponent), part) for part in parts]

    def _floor(self, value: Scalar, weight: Weight) -> Outcomes:
        if is_whole_valued(value):
            return [(value, weight)]
        if (found := whole_values(value, weight)) is not None:
            return found
        whole = self.draws.new_symbol("the floor", is_count=True)
        least = -1 if all(side >= 0 for side, _ in cases(value, weight.region)) else None
        regions = [weight.region]
        for gap in ([] if least is None else [least - whole]) + [value - whole - 1]:
            regions = [part for own in regions for side, part in cases(gap, own) if side < 0]
        return [
            (whole, weight.within(part)) for own in regions for side, part in cases(value - whole, own) if side >= 0
        ]


def merged(outcomes: Outcomes) -> Outcomes:
    if len(outcomes) < 3:
        return outcomes
    alike: dict[tuple[Constant, Symbols], list[Weight]] = {}
    for value, weight in outcomes:
        alike.setdefault((value, weight.symbols), []).append(weight)
    return [(value, own) for (value, _), parts in alike.items() for own in (summed(parts) if parts[1:] else parts)]
