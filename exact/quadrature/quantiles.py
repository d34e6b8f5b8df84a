"""A quantile as a proved root of a cdf."""

from __future__ import annotations

import math
from typing import Protocol, TypeAlias

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, rational_ball
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature.discs import log_size
from exactprob.exact.quadrature.regions import Span
from exactprob.exact.quadrature.splitting import halves
from exactprob.support.progress import report

# Far out in a tail Newton's step can be too long to write down.
_LONGEST_STEP = arb(2) ** 2**16
_SEARCH_BITS = 12
_MOST_WIDENINGS = 12
End: TypeAlias = mpq | float


class Law(Protocol):
    def cdf(self, point: mpq, bits: int) -> arb:
        """A proved ball."""

    def density(self, point: mpq, bits: int) -> arb:
        """An estimate, on which no proof rests."""


def middle(low: End, high: End) -> mpq | None:
    """A point between two ends, which halves the exponent's range before the mantissa's. None past all reach."""
    if low < 0 < high:
        return mpq(0)
    if high <= 0:
        return None if (mirrored := middle(-high, -low)) is None else -mirrored
    parts = halves(Span(mpq(low), high), False)
    return parts and max(part.low for part in parts)


def _rounded(value: arb, bits: int) -> mpq:
    with working_precision(bits):
        return ball_ends((+value.mid()).mid())[0]


def quantile(law: Law, level: mpq, bits: int, start: mpq) -> tuple[End, End]:
    """Ends with F(low) < level ≤ F(high), about 2^(−bits) of their size apart where F has a positive slope.

    Newton's method on log(F/(1 − F)), kept inside the bracket by bisection, asks each time for twice the bits that it
    has. Cost: O(log bits) values of F near the root, of which three or four are at full accuracy.
    """
    low: End = -math.inf
    high: End = math.inf
    near_one = max(0, int((1 - level).denominator.bit_length() - (1 - level).numerator.bit_length()))
    point, wanted, full, last = start, _SEARCH_BITS, bits + 6, math.inf
    with working_precision(2 * bits + 128 + near_one):
        target = rational_ball(level)
        for _ in range(200 + 4 * bits):
            report("finding a quantile")
            value = law.cdf(point, wanted + near_one)
            low, high = (point, high) if value < target else (low, point) if value >= target else (low, high)
            if high - low <= min(abs(low), abs(high)) / 2**bits < math.inf:
                return low, high
            chance, slope = value.mid(), law.density(point, wanted).mid()
            residual = (chance / (1 - chance) * (1 - target) / target).log()
            step = (residual * chance * (1 - chance) / slope).mid() if slope > 0 else arb("nan")
            size = log_size(residual) / math.log(2)
            if not (value < target or value >= target) and (wanted >= full or not step.is_finite()):
                break
            # The root of a flat cdf, or one near 0, needs more bits of the cdf.
            flatness = -log_size(slope * rational_ball(point) / target.min(1 - target)) / math.log(2)
            full = bits + 6 + int(min(max(flatness, 0), 24))
            is_converging = (
                step.is_finite() and abs(step) < _LONGEST_STEP and (size < last - 0.5 or value.overlaps(target))
            )
            guess = _rounded(rational_ball(point) - step, 2 * full) if is_converging else None
            if guess is not None and low <= guess <= high and wanted >= full and size < -full / 2 - 4:
                point = guess
                break
            if guess is None or not low < guess < high:
                if not (value < target or value >= target):
                    wanted = min(full, 2 * wanted)
                    continue
                guess, size = middle(low, high), math.inf
            if guess is None:
                return low, high
            last, point = size, guess
            wanted = min(full, max(wanted, _SEARCH_BITS + int(4 * min(max(-size, 0), wanted))))
        reach = 4 * value.rad() / slope + abs(rational_ball(point)) / arb(2) ** (bits + 2)
        gap = _rounded(reach, 16) if reach.is_finite() and reach > 0 else (abs(point) + 1) / mpq(2) ** bits
        for side in (-1, 1):
            for widening in range(_MOST_WIDENINGS):
                if not low < (trial := point + side * gap * 4 ** (widening**2)) < high:
                    break
                if (value := law.cdf(trial, wanted + near_one)) < target:
                    low = trial
                elif value >= target:
                    high = trial
    return low, high
