"""An integral as a function of one free symbol, such as a cdf or a density."""

from __future__ import annotations

from collections.abc import Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import precisions, rational_ball
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.adaptive import Quadrature
from exactprob.exact.quadrature.charts import UNBOUNDED
from exactprob.exact.quadrature.conditions import constant_sign
from exactprob.exact.quadrature.evaluation import Evaluator, Grid, Grids
from exactprob.exact.quadrature.formulas import Formula
from exactprob.exact.quadrature.regions import Region
from exactprob.exact.quadrature.rewriting import substituted


class Family:
    """The sum of the regions' integrals number 0. An error is 2^(−bits) of the value, or of `floor` if that is more."""

    def __init__(self, regions: Sequence[Region], name: str) -> None:
        self.regions, self.name = regions, name
        self.dimension = max((len(region.reals) + len(region.counts) for region in regions), default=0)
        self._prepared: dict[tuple[Formula, int], Evaluator[Grid]] = {}

    def at(self, point: mpq, bits: int, floor: arb) -> arb:
        """Not finite where the formula is singular, or where the point is on the edge between two of its pieces."""
        if not self.dimension:
            return self._closed(point, bits, floor)
        regions = []
        for reals, counts, conditions, integrands in self.regions:
            try:
                conditions = tuple(substituted(conditions, values := {self.name: formulas.rational(point)}))
                if (sign := min((constant_sign(own) for own in conditions if not own.symbols), default=1)) > 0:
                    regions.append(Region(reals, counts, conditions, {0: substituted([integrands[0]], values)[0]}))
            except ZeroDivisionError:
                return UNBOUNDED
            if not sign:
                return UNBOUNDED
        return _enclosed(regions, bits, floor)

    def between(self, start: mpq, end: mpq, bits: int, floor: arb) -> arb:
        """The integral over the symbol."""
        symbol, (low, high) = formulas.symbol(self.name), sorted((start, end))
        regions = [
            own._replace(reals=(*own.reals, self.name), conditions=(*own.conditions, symbol - low, -symbol + high))
            for own in self.regions
        ]
        return _enclosed(regions, bits, floor) if start <= end else _enclosed(regions, bits, floor).neg(exact=True)

    def _closed(self, point: mpq, bits: int, floor: arb) -> arb:
        def value(formula: Formula) -> arb:
            if (formula, working) not in self._prepared:
                self._prepared[formula, working] = Evaluator([formula], [self.name], Grids())
            return self._prepared[formula, working]([point], lambda _: rational_ball(point))[0]

        total, exact_bits = UNBOUNDED, point.numerator.bit_length() + point.denominator.bit_length()
        for working in precisions(1 << (bits + 32).bit_length(), 2**14):
            with working_precision(working):
                total = arb(0)
                for region in self.regions:
                    signs = [value(condition) for condition in region.conditions]
                    if not any(sign < 0 for sign in signs):
                        total += value(region.integrands[0]) if all(sign > 0 for sign in signs) else UNBOUNDED
                if total.is_finite() and total.rad() * arb(2) ** bits <= total.abs_lower().max(floor.mid()):
                    break
                if not total.is_finite() and working > 4 * (exact_bits + bits + 64):
                    break
        return total


def _enclosed(regions: Sequence[Region], bits: int, floor: arb) -> arb:
    (ball,) = Quadrature(regions, 1).enclose(bits, [floor])
    return UNBOUNDED if ball is None else ball
