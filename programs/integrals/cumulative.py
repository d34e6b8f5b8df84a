"""The cdf, quantiles, density heights and samples of one continuous result."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed import normal
from exactprob.exact.closed.balls import ball_ends, rational_ball
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature import modes, quantiles
from exactprob.exact.quadrature.families import Family
from exactprob.exact.quadrature.quantiles import End
from exactprob.exact.quadrature.tables import TABLE_BITS, Table
from exactprob.programs.core.operators import IN_ORDER
from exactprob.programs.integrals.numerical import Enclosures, closed_ball, regions_of
from exactprob.programs.integrals.totals import Integral, Total
from exactprob.support.errors import LimitError

_GUARD_BITS = 64
_NO_FLOOR = arb(0)


class Curve:
    """`below` is the weight of result < symbol, without the point masses; `density` is its derivative, if known.

    `atoms` has the position and the weight of each point mass. `centre` is a guess at the bulk, such as the mean.
    """

    def __init__(
        self,
        symbol: str,
        below: Sequence[Integral],
        density: Sequence[Integral] | None,
        atoms: Sequence[tuple[Scalar, Total]],
        evidence: Total,
        centre: float = 1.0,
    ) -> None:
        self._below = Family(regions_of([below]), symbol)
        self._density = None if density is None else Family(regions_of([density]), symbol)
        atoms = sorted(atoms, key=lambda atom: IN_ORDER(atom[0]))
        self._positions = [position for position, _ in atoms]
        self._enclosures = Enclosures([evidence, *(weight for _, weight in atoms)])
        self._centre = mpq(centre if math.isfinite(centre) else 1)
        # Points at which the weight below is known, with its bits.
        self._anchors: list[tuple[mpq, int, arb]] = []

    def _weights(self, bits: int) -> list[arb]:
        """The evidence, and then the atoms' weights."""
        balls = [ball for ball in self._enclosures.balls(bits + 2) if ball is not None and ball.is_finite()]
        if len(balls) <= len(self._positions) or not balls[0] > 0:
            raise LimitError("quadrature could not bound the evidence away from 0 and from infinity")
        return balls

    def _weight_below(self, point: mpq, bits: int, floor: arb = _NO_FLOOR) -> arb:
        density = self._density
        anchors = [anchor for anchor in self._anchors if anchor[1] >= bits]
        if density and anchors:
            start, _, known = min(anchors, key=lambda anchor: abs(anchor[0] - point))
            size = known.abs_lower().max(floor)
            weight = known + density.between(start, point, bits + 3, size)
            if weight.rad() <= 2 * known.rad() + weight.abs_lower().max(floor) / arb(2) ** bits:
                self._anchors.append((point, bits, weight))
                return weight
        if not (weight := self._below.at(point, bits, floor)).is_finite():
            # The weight is monotone, so its neighbours enclose it where its formula is singular.
            step = (abs(point) or mpq(1, 2**900)) / 2 ** (2 * bits + _GUARD_BITS)
            weight = self._below.at(point - step, bits, floor).union(self._below.at(point + step, bits, floor))
        if density and self._below.dimension > max(1, density.dimension) and weight.is_finite():
            # A strip from here costs less than another integral in all the variables.
            self._anchors.append((point, bits, weight))
        return weight

    def _share(self, point: mpq, atoms: int, bits: int) -> arb:
        with working_precision(bits + _GUARD_BITS):
            evidence, *weights = self._weights(bits)
            share = sum(weights[:atoms], self._weight_below(point, bits + 1)) / evidence
            return share if share.is_finite() else arb(0.5, 0.5)

    def cdf(self, point: mpq, bits: int) -> arb:
        """P(result ≤ point)."""
        return self._share(point, sum(normal.sign(point - position) >= 0 for position in self._positions), bits)

    def density(self, point: mpq, bits: int) -> arb:
        """An estimate of the density of the part without point masses."""
        with working_precision(bits + _GUARD_BITS):
            if self._density is not None:
                return self._density.at(point, bits, _NO_FLOOR) / self._weights(bits)[0]
            step = (abs(point) or mpq(1)) / 2 ** (bits // 2 + 8)
            left, right = (self._weight_below(point + side * step, bits + 12) for side in (-1, 1))
            return (right - left) / rational_ball(2 * step) / self._weights(bits)[0]

    def quantile(self, level: mpq, bits: int) -> tuple[End, End] | Scalar:
        """The least x with P(result ≤ x) ≥ level, for 0 < level < 1: a point mass's position, or two ends."""
        with working_precision(bits + _GUARD_BITS):
            target = rational_ball(level)
        for before, position in enumerate(self._positions):
            low, high = (position,) * 2 if isinstance(position, mpq) else ball_ends(closed_ball(position, bits + 32))
            if not self._share(high, before, bits) < target:
                break
            if self._share(low, before + 1, bits) >= target:
                return position
        return quantiles.quantile(self, level, bits, self._centre)

    def mode(self, bits: int) -> tuple[End, End] | Scalar:
        """The heaviest point mass's position, or if there is none, ends between which the density is greatest."""
        _, *weights = self._weights(bits)
        if atoms := [atom for atom in zip(weights, self._positions, strict=True) if atom[0] > 0]:
            return max(atoms, key=lambda atom: atom[0].mid())[1]
        if self._density is None or self._density.dimension:
            raise LimitError("this density has no formula, so its mode is not proved; use the mean or the median")
        return modes.mode(self._density.regions, self._density.name, bits)

    @functools.cached_property
    def _table(self) -> Table:
        evidence, *weights = self._weights(TABLE_BITS)

        def cdf(point: mpq) -> float:
            if not (share := self._weight_below(point, TABLE_BITS, evidence) / evidence).rad() < 1e-3:
                raise LimitError("quadrature could not tabulate this distribution within its budget")
            return float(share)

        def density(point: mpq) -> float:
            assert self._density is not None
            return float(self._density.at(point, TABLE_BITS, evidence / (abs(rational_ball(point)) + 1)) / evidence)

        with working_precision(TABLE_BITS + _GUARD_BITS):
            is_cheaper = self._density is not None and self._density.dimension < self._below.dimension
            return Table(cdf, density if is_cheaper else None, float(1 - sum(weights) / evidence))

    def heights(self, points: Sequence[float]) -> list[float]:
        """The density of the part without point masses, to the accuracy of a plot."""
        if self._density is None or self._density.dimension:
            return self._table.heights(np.array(points)).tolist()
        return [float(self.density(mpq(point), TABLE_BITS)) for point in points]

    def inverse(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """Quantiles as floats, from a table. At uniform levels they are a sample."""
        evidence, *weights = self._weights(TABLE_BITS)
        rest = np.array(levels, dtype=float)
        found = np.full(len(rest), math.nan)
        for position, weight in zip(self._positions, weights, strict=True):
            point, mass = float(closed_ball(position, 53)), float(weight / evidence)
            start = self._table.cdf(point)
            found[np.isnan(found) & (start < rest) & (rest <= start + mass)] = point
            rest[rest > start + mass] -= mass
        return np.where(np.isnan(found), self._table.inverse(rest), found)
