"""A continuous cdf as a table of floats, for sampling and for plots. Nothing here is proved."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from numpy.polynomial import Chebyshev, chebyshev

from exactprob.exact.quadrature.quantiles import End, middle
from exactprob.support.progress import report

# The error in probability that a panel may have, and the bits of the values that it is fitted to.
TOLERANCE = 2.0**-24
TABLE_BITS = 28
_DEGREES = (4, 8, 16)
_POINTS_A_PANEL = 1024
_SMALLEST, _LARGEST = 1e-150, 1e150


class _Panel(NamedTuple):
    """The cdf between two points, against z in [−1, 1], which is linear in the point or in its logarithm."""

    low: float
    high: float

    @property
    def in_logs(self) -> bool:
        return (self.low > 0 and self.high >= 4 * self.low) or (self.high < 0 and self.low <= 4 * self.high)

    def points(self, z: np.ndarray) -> np.ndarray:
        share = (z + 1) / 2
        return self.low * (self.high / self.low) ** share if self.in_logs else self.low + (self.high - self.low) * share

    def stretch(self, z: np.ndarray) -> np.ndarray:
        """The derivative of `points`."""
        if self.in_logs:
            return self.points(z) * math.log(self.high / self.low) / 2
        return np.full_like(z, (self.high - self.low) / 2)


def _float(point: End) -> float:
    return float(min(max(point, -_LARGEST), _LARGEST)) if abs(point) > _SMALLEST else 0.0


def _last_terms(series: Chebyshev) -> float:
    return float(np.abs(series.coef[-2:]).max())


def _rows(panel: _Panel, series: Chebyshev) -> np.ndarray:
    """Points, levels and heights. Each end comes twice, since the density is 0 in a gap between panels."""
    z = np.concatenate([[-1], np.linspace(-1, 1, _POINTS_A_PANEL + 1), [1]])
    with np.errstate(all="ignore"):
        heights = np.maximum(series.deriv()(z) / panel.stretch(z), 0)
    heights[[0, -1]] = 0
    return np.array([np.clip(panel.points(z), *panel), series(z), heights])


class Table:
    """Panels are cut until a Chebyshev series fits each: that of the density if it is given, or else of the cdf.

    A panel's mass always comes from the cdf, so no narrow peak is missed. Cost: one cdf a cut, and up to 15 more
    values a panel.
    """

    def __init__(self, cdf: Callable[[mpq], float], density: Callable[[mpq], float] | None, mass: float) -> None:
        self._cdf, self._density = cdf, density
        blocks = [_rows(panel, series) for panel, series in self._panels(mass)]
        rows = np.hstack(blocks) if blocks else np.zeros((3, 1))
        self._points, self._levels, self._heights = rows[0], np.maximum.accumulate(rows[1]), rows[2]

    def _panels(self, mass: float) -> Iterator[tuple[_Panel, Chebyshev]]:
        pending: list[tuple[End, End, float, float]] = [(-math.inf, math.inf, 0.0, mass)]
        while pending:
            report("tabulating a distribution")
            low, high, start, end = pending.pop()
            if end - start < TOLERANCE:
                continue
            panel, cut, is_bounded = _Panel(_float(low), _float(high)), middle(low, high), high - low < math.inf
            if cut is None or not panel.low < _float(cut) < panel.high:
                yield panel, Chebyshev([(start + end) / 2, (end - start) / 2])
                continue
            series = self._from_density(panel, start, end) if self._density and is_bounded else None
            if series is None:
                reached = min(max(self._cdf(cut), start), end)
                is_spread = min(reached - start, end - reached) > (end - start) / 1000
                series = self._from_cdf(panel, start, end) if is_bounded and is_spread and not self._density else None
            if series is None:
                pending += [(cut, high, reached, end), (low, cut, start, reached)]
            else:
                yield panel, series

    def _from_cdf(self, panel: _Panel, start: float, end: float) -> Chebyshev | None:
        known = {0: start, _DEGREES[-1]: end}
        for degree in _DEGREES:
            z = chebyshev.chebpts2(degree + 1)
            keys = range(0, _DEGREES[-1] + 1, _DEGREES[-1] // degree)
            known |= {k: self._cdf(mpq(x)) for k, x in zip(keys, panel.points(z), strict=True) if k not in known}
            series = Chebyshev(chebyshev.chebfit(z, [known[key] for key in keys], degree))
            if (error := _last_terms(series)) < TOLERANCE:
                return series
            if degree == _DEGREES[-2] and error**2 > 100 * TOLERANCE * (end - start):
                break
        return None

    def _from_density(self, panel: _Panel, start: float, end: float) -> Chebyshev | None:
        """The nodes stay off the ends, where a density may jump or be infinite."""
        assert self._density is not None
        known: dict[int, float] = {}
        for degree in _DEGREES:
            z = chebyshev.chebpts2(degree + 1)[1:-1]
            keys = range(0, _DEGREES[-1], _DEGREES[-1] // degree)[1:]
            known |= {k: self._density(mpq(x)) for k, x in zip(keys, panel.points(z), strict=True) if k not in known}
            if not np.isfinite(values := panel.stretch(z) * [known[key] for key in keys]).all():
                break
            series = Chebyshev(chebyshev.chebfit(z, values, degree - 2)).integ(lbnd=-1, k=start)
            if (error := max(_last_terms(series), abs(series(1) - end))) < TOLERANCE:
                return series
            if error > (end - start) * (0.5 if degree == _DEGREES[0] else 0.02):
                break
        return None

    def inverse(self, levels: np.ndarray) -> np.ndarray:
        return np.interp(levels, self._levels, self._points)

    def cdf(self, point: float) -> float:
        return float(np.interp(point, self._points, self._levels))

    def heights(self, points: np.ndarray) -> np.ndarray:
        return np.interp(points, self._points, self._heights)
