"""Proved digits for the integrals that have no closed form."""

from __future__ import annotations

from collections.abc import Sequence

from flint import arb

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.adaptive import BUDGET, Quadrature
from exactprob.exact.quadrature.formulas import Formula
from exactprob.exact.quadrature.regions import Region
from exactprob.exact.quadrature.rewriting import FormulaFold
from exactprob.programs.integrals.totals import Integral, Product, Total

_GUARD_BITS = 64
_CHEAP_WORK = BUDGET / 10
_MOST_CLOSED_BITS = 2**14


def _integrand(product: Product, fold: FormulaFold) -> Formula:
    powers = [fold.power(fold(base), power) for base, power in product.powers.items()]
    gammas = [formulas.gamma(fold(argument)) ** count for argument, count in product.gammas.items()]
    return fold.product([fold(product.front), *powers, *gammas, fold.exp(fold.exponent(product.exponent))])


def regions_of(sums: Sequence[Sequence[Integral]]) -> list[Region]:
    """Integrals over one region share its nodes. Those of each sum have that sum's position as their number."""
    fold = FormulaFold()
    groups: dict[tuple[frozenset[str], frozenset[str], frozenset[Formula]], dict[int, list[Formula]]] = {}
    for number, integrals in enumerate(sums):
        for own in integrals:
            key = frozenset(own.reals), frozenset(own.counts), frozenset(map(fold, own.conditions))
            groups.setdefault(key, {}).setdefault(number, []).append(_integrand(own.integrand, fold))
    regions = []
    for (reals, counts, conditions), terms in groups.items():
        in_order = tuple(sorted(conditions, key=lambda condition: condition.serial))
        integrands = {number: formulas.gathered(own) for number, own in terms.items()}
        regions.append(Region(tuple(sorted(reals)), tuple(sorted(counts)), in_order, integrands))
    return regions


def closed_ball(value: Scalar, bits: int) -> arb:
    working = bits + _GUARD_BITS
    while (ball := ball_of(value, working)).rel_accuracy_bits() < bits + 8 and working < _MOST_CLOSED_BITS:
        working *= 2
    return ball


class Enclosures:
    """Balls around several totals. Asking again for more bits builds on the work done."""

    def __init__(self, totals: Sequence[Total]) -> None:
        self._totals, self._balls, self.bits = totals, list[arb | None](), 0
        self._quadrature = Quadrature(regions_of([total.integrals for total in totals]), len(totals))

    @property
    def is_costly(self) -> bool:
        return self._quadrature.work > _CHEAP_WORK

    def balls(self, bits: int) -> list[arb | None]:
        """Each to about so many bits of the integral of its absolute value, if the budget allows.

        None is proved not to converge absolutely. A ball that is not finite says that nothing was proved.
        """
        if bits > self.bits:
            closed = [closed_ball(total.closed, bits) for total in self._totals]
            balls, self.bits = self._quadrature.enclose(bits, closed), bits
            with working_precision(bits + _GUARD_BITS):
                self._balls = [None if ball is None else own + ball for own, ball in zip(closed, balls, strict=True)]
        return self._balls
