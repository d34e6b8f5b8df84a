"""Inequalities, solved for one variable."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed import normal
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.evaluation import ball_at
from exactprob.exact.quadrature.formulas import ZERO, Call, Formula, Product, Quotient, Sum, call, is_call, product
from exactprob.exact.quadrature.rewriting import Fraction, closed_form, factored, is_small


class Condition(NamedTuple):
    """formula > 0, or ≥ 0. The difference only matters where the formula is 0 throughout, or at whole counts."""

    formula: Formula
    is_strict: bool = True


class Limit(NamedTuple):
    """side·(variable − value) > 0."""

    value: Formula
    side: int


# Alternatives that do not overlap. Each is a conjunction.
Cases = list[tuple[Condition | Limit, ...]]
ALWAYS: Cases = [()]


class UnsolvedError(ArithmeticError):
    """An inequality has no formula for its boundary."""


def constant_sign(formula: Formula) -> int:
    if (value := formulas.rational_value(formula)) is not None:
        return (value > 0) - (value < 0)
    with working_precision(128):
        ball = ball_at(formula)
    return (ball > 0) - (ball < 0) or normal.sign(closed_form(formula))


def both(*all_cases: Cases) -> Cases:
    return [tuple(itertools.chain(*choice)) for choice in itertools.product(*all_cases)]


def holding(formula: Formula, counts: frozenset[str], is_strict: bool = True) -> Cases:
    """The condition, without the factors whose sign is evident. All symbols are positive."""
    scale, factors = formulas.factors_of(factored(formula))
    sign, kept = (scale > 0) - (scale < 0), []
    for base, exponent in factors:
        may_vanish = bool(base.symbols) and base.symbols <= counts
        if not base.symbols:
            own = constant_sign(base)
            sign *= own if exponent % 2 == 1 else abs(own)
        elif may_vanish and not (base.sign and _never_zero(base)):
            kept.append((base, exponent))
        elif exponent % 2 == 1:
            sign *= base.sign or 1
            kept += [] if base.sign else [(base, mpq(1))]
    if not sign or not kept:
        return ALWAYS if sign > 0 or not (sign or is_strict) else []
    return [(Condition(product(kept) * sign, is_strict),)]


def _never_zero(formula: Formula) -> bool:
    return all(
        not isinstance(part, Sum | Call | Quotient) or (part.sign and not is_call(part, "abs"))
        for part in formulas.inside_out([formula])
    )


class Solver:
    """Solves for one positive variable: through each function in which it occurs once, and through quadratics."""

    def __init__(self, condition: Condition, name: str, counts: frozenset[str]) -> None:
        self.condition, self.name, self.counts = condition, name, counts

    def solved(self) -> Cases:
        return self._beyond(self.condition.formula, ZERO, 1)

    def _beyond(self, formula: Formula, value: Formula, side: int) -> Cases:
        """Where side·(formula − value) > 0. The value does not hold the variable."""
        if self.name not in formula.symbols:
            return holding((formula - value) * side, self.counts)
        if value is ZERO and formula.sign:
            return ALWAYS if formula.sign == side else []
        if not formula.parts:
            return [(Limit(value, side),)]
        if isinstance(formula, Call):
            return self._call(formula, value, side)
        if isinstance(formula, Sum):
            own = [term for term in formulas.terms_of(formula)[1] if self.name in term[0].symbols]
            if len(own) == 1:
                rest = formula - formulas.combination(own)
                return self._scaled(own[0][0], formulas.rational(own[0][1]), value - rest, side)
            return self._rational(formula - value, side)
        if not isinstance(formula, Product):
            raise UnsolvedError
        own = [factor for factor in formulas.factors_of(formula)[1] if self.name in factor[0].symbols]
        if len(own) < len(formula.parts):
            return self._scaled(product(own), formula / product(own), value, side)
        if len(own) == 1:
            return self._power(*own[0], value, side)
        if value is ZERO:
            return self._signs([base for base, exponent in own if exponent % 2 == 1], side)
        return self._rational(formula - value, side)

    def _scaled(self, formula: Formula, scale: Formula, value: Formula, side: int) -> Cases:
        """Where side·(scale·formula − value) > 0."""
        cases: Cases = []
        for sign in (1, -1):
            if signed := holding(scale * sign, self.counts):
                cases += both(signed, self._beyond(formula, value / scale, side * sign))
        if not scale.symbols.isdisjoint(self.counts):
            vanishing = [holding(scale * sign, self.counts, is_strict=False) for sign in (1, -1)]
            cases += both(*vanishing, holding(value * -side, self.counts, self.condition.is_strict))
        return cases

    def _signs(self, bases: Iterable[Formula], side: int) -> Cases:
        """Where the product of the bases has the sign `side`."""
        found: dict[int, Cases] = {1: ALWAYS, -1: []}
        for base in bases:
            above, below = self._beyond(base, ZERO, 1), self._beyond(base, ZERO, -1)
            found = {sign: both(found[sign], above) + both(found[-sign], below) for sign in found}
        return found[side]

    def _of_positive(self, argument: Formula, value: Formula, inverse: Formula | None, side: int, way: int) -> Cases:
        """For a positive function of `argument` that rises (`way` 1) or falls, and reaches a positive `value`."""
        cases = holding(-value, self.counts, is_strict=False) if side > 0 else []
        if inverse is not None and (reached := holding(value, self.counts)):
            return cases + both(reached, self._beyond(argument, inverse, side * way))
        return cases

    def _power(self, base: Formula, exponent: mpq, value: Formula, side: int) -> Cases:
        cases: Cases = []
        for sign in (1, -1):
            if signed := self._beyond(base, ZERO, sign):
                flip = sign if exponent % 2 == 1 else 1
                root = None if value is ZERO else call("abs", factored(value)) ** (1 / exponent)
                way = 1 if exponent > 0 else -1
                cases += both(signed, self._of_positive(base * sign, value * flip, root, side * flip, way))
        return cases

    def _call(self, formula: Call, value: Formula, side: int) -> Cases:
        argument = formula.parts[0]
        if formula.function == "exp":
            return self._of_positive(argument, value, None if value is ZERO else call("log", value), side, 1)
        if formula.function == "log":
            return self._beyond(call("abs", argument), call("exp", value), side)
        if formula.function == "abs":
            return [
                case
                for sign in (1, -1)
                for case in both(self._beyond(argument, ZERO, sign), self._beyond(argument, value * sign, side * sign))
            ]
        raise UnsolvedError

    def _rational(self, formula: Formula, side: int) -> Cases:
        if not is_small(formula):
            raise UnsolvedError
        fraction = Fraction(formula)
        scale, factors = formulas.factors_of(whole := fraction.factored())
        own = [factor for factor in factors if self.name in factor[0].symbols]
        if len(own) != 1 or own[0][1] != 1 or not isinstance(own[0][0], Sum):
            return self._beyond(whole, ZERO, side)
        if len(factors) > 1:
            return self._scaled(own[0][0], product(f for f in factors if f not in own) * scale, ZERO, side)
        unknowns = [g for g in fraction.generators if self.name in g.symbols and fraction.coefficients(g)[1:]]
        if len(unknowns) > 1 or not fraction.bottom.is_constant() or len(c := fraction.coefficients(unknowns[0])) > 3:
            raise UnsolvedError
        side *= 1 if fraction.bottom.leading_coefficient() > 0 else -1
        if len(c) == 2:
            return self._scaled(unknowns[0], c[1], -c[0], side)
        if not c[2].symbols.isdisjoint(self.counts):
            raise UnsolvedError
        shift = c[1] / c[2] * mpq(1, 2)
        square = (unknowns[0] + shift) ** 2
        return self._scaled(square, c[2], factored(c[2] * shift**2 - c[0]), side)
