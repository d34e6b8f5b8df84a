"""Li₋ₛ(z) = Σ kˢzᵏ, the moments of a geometric law, in balls."""

from __future__ import annotations

import bisect
from collections.abc import Iterable

from flint import arb, arb_poly, arb_series, ctx, fmpz_poly

from exactprob.exact.precision import working_precision
from exactprob.exact.sizes import check_series_bits
from exactprob.support.progress import report

_KEPT_ROWS = 400
_LONGEST_TABLE = 2048
_FEWEST_FOR_A_TABLE = 24

_rows = [fmpz_poly([1])]


def surjections(orders: Iterable[int]) -> dict[int, fmpz_poly]:
    """For each s, the polynomial Σⱼ j!·S(s, j)·wʲ, with S the Stirling numbers of the second kind.

    Its coefficients turn binomial moments into powers, kˢ = Σⱼ j!·S(s, j)·C(k, j), and for s ≥ 1 its value at
    w = z/(1 − z) is (1 − z)·Li₋ₛ(z).
    """
    wanted = set(orders)
    check_series_bits(sum(wanted), max(wanted, default=0) * max(wanted, default=0).bit_length() // 2)
    found = {order: _rows[order] for order in wanted if order < len(_rows)}
    row, grow = _rows[-1], fmpz_poly([1, 1])
    for order in range(len(_rows), max(wanted, default=0) + 1):
        if order > _KEPT_ROWS:
            report("finding Stirling numbers")
        row = (row * grow).derivative().left_shift(1)
        if order == len(_rows) < _KEPT_ROWS:
            _rows.append(row)
        if order in wanted:
            found[order] = row
    return found


class Polylogs:
    """The values at one argument, each found once, at FLINT's current precision."""

    def __init__(self, argument: arb) -> None:
        self.argument = argument
        self._known = {0: argument / (1 - argument)}

    def __call__(self, orders: Iterable[int]) -> list[arb]:
        orders = list(orders)
        if missing := set(orders) - self._known.keys():
            self._find(missing)
        return [self._known[order] for order in orders]

    def _find(self, orders: set[int]) -> None:
        z, highest = self.argument, max(orders)
        many = len(orders) + len(self._known) > _FEWEST_FOR_A_TABLE
        if highest < _LONGEST_TABLE and (many or highest >= _KEPT_ROWS) and abs(z) < 1 and not z.is_zero():
            self._known.update(enumerate(_table(z, min(max(highest + 8, 2 * len(self._known)), _LONGEST_TABLE))))
        elif highest >= _LONGEST_TABLE and 0 < z < 1:
            self._known.update((order, summed_moment(z, order, 1)) for order in orders)
        else:
            rows = surjections(orders).items()
            self._known.update((order, arb_poly(row)(self._known[0]) / (1 - z)) for order, row in rows)


def _table(z: arb, count: int) -> list[arb]:
    """From Σ Li₋ₛ(z)·tˢ/s! = 1/(1 − z·eᵗ) − 1, whose recurrence only adds."""
    with working_precision(ctx.prec, terms=count):
        coefficients = (1 - z * arb_series([0, 1], prec=count).exp()).inv().coeffs()
    return [z / (1 - z), *(c * arb.fac_ui(order) for order, c in enumerate(coefficients) if order)]


def summed_moment(z: arb, order: int, shape: int | None) -> arb:
    """Σ kˢ·zᵏ·(shape)ₖ/k!, or Σ kˢ·zᵏ/k! without a shape, for s > 0, by adding the terms around the largest."""
    if not z > 0:
        return arb(0) if z.is_zero() else arb.nan()
    slope, result = z.log(), arb(0)

    def logarithm(k: int) -> arb:
        rising = 0 if shape is None else arb(k + shape).lgamma() - arb(shape).lgamma()
        return order * arb(k).log() + k * slope + (0 if shape == 1 else rising - arb(k + 1).lgamma())

    peak = 1 + bisect.bisect(range(1, 2**48), False, key=lambda k: not logarithm(k + 1) > logarithm(k))
    for start, step in ((peak, 1), (peak - 1, -1)):
        previous, k = None, start
        while k > 0:
            report("summing a moment")
            term = logarithm(k).exp()
            result += term
            if not result > 0:
                return arb.nan()
            # The terms are log-concave, so once they fall, a geometric series bounds the rest.
            if previous is not None and term < previous and term * 2**ctx.prec < result.upper():
                result += arb(0).union(term * term / (previous - term))
                break
            previous, k = term, k + step
    return result
