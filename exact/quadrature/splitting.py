"""Where to cut a box on which an integral is not yet known well enough. No proof rests on these choices."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from gmpy2 import mpq

from exactprob.exact.quadrature.charts import Chart, end_of, is_logarithmic
from exactprob.exact.quadrature.conditions import Condition
from exactprob.exact.quadrature.discs import log_size
from exactprob.exact.quadrature.formulas import rational, symbol
from exactprob.exact.quadrature.regions import Box, Span

# An end is followed to 2 to this power, or to its reciprocal.
_DEEPEST = 2**18
_MOST_BLOW_UPS = 3
_FAR = 2**64
_MOST_ROOT_TESTS = 40


def _octave(value: mpq) -> int:
    return value.numerator.bit_length() - value.denominator.bit_length()


def halves(span: Span, is_count: bool) -> tuple[Span, Span] | None:
    """The part with the end comes last. Its exponent doubles each time, so a power law needs few cuts."""
    low, high = span
    if high == math.inf:
        cut = low * max(low, 2) if low else mpq(1)
    elif not low:
        cut = high * min(high, mpq(1, 2))
    else:
        cut = mpq(2) ** ((_octave(low) + _octave(high) + 1) // 2) if is_logarithmic(span) else (low + high) / 2
        cut = cut if low < cut < high else (low + high) / 2
    if low == high or abs(_octave(cut)) > _DEEPEST:
        return None
    cut = mpq(math.floor(cut)) if is_count else cut
    parts = Span(low, cut), Span(cut + is_count, high)
    return (parts[1], parts[0]) if end_of(span) < 0 else parts


def with_span(box: Box, axis: int, span: Span) -> Box:
    return (*box[:axis], span, *box[axis + 1 :])


def _narrowed(span: Span) -> Span:
    """A sliver near the middle of a span that has no end."""
    parts = halves(span, False)
    return Span(parts[0].high, parts[0].high * (1 + mpq(1, _FAR))) if parts else span


def _length(span: Span) -> float:
    return math.log(2) * _octave(span.high - span.low)


def roughest_axis(chart: Chart, box: Box, position: int, axes: Sequence[int], depths: Sequence[int]) -> int:
    """The axis along which the integrand's bound grows most when it alone varies."""

    def roughness(axis: int) -> tuple[float, int]:
        disc = chart.discs(box, [2 * (own == axis) for own in range(len(box))])[position]
        return math.inf if disc is None else log_size(disc.largest()), -depths[axis]

    return max(axes, key=roughness) if len(axes) > 1 else axes[0]


def tail_axis(chart: Chart, box: Box, position: int, axes: Sequence[int], depths: Sequence[int]) -> int | None:
    """The axis whose cut does most for the real bound, or None if no cut would make it finite."""

    def level(probe: Box) -> float:
        return log_size(chart.tails(probe, [position])[0].ball.rad())

    if len(axes) == 1:
        return axes[0]
    levels, far = {}, box
    for axis in axes:
        span = box[axis]
        if end := end_of(span):
            parts = halves(span, axis < chart.patch.counts)
            levels[axis] = level(with_span(box, axis, parts[1])) if parts else math.inf
            far = with_span(far, axis, Span(span.low * _FAR, math.inf) if end > 0 else Span(span.low, span.high / _FAR))
        else:
            sliver = _narrowed(span)
            lost = _length(span) - (0 if axis < chart.patch.counts else _length(sliver))
            # An end must be pushed in any case, so it wins unless another axis is far looser.
            levels[axis] = level(with_span(box, axis, sliver)) + lost + 3
            far = with_span(far, axis, sliver)
    if min(levels.values()) < math.inf:
        return min(axes, key=lambda axis: (levels[axis], depths[axis]))
    ends = sum(bool(end_of(span)) for span in box[chart.patch.counts :])
    if ends > 1 and chart.blow_ups < _MOST_BLOW_UPS and level(far) == math.inf:
        return None
    return min(axes, key=depths.__getitem__)


def blown_up(chart: Chart, box: Box, conditions: tuple[Condition, ...]) -> Iterator[Chart]:
    """A corner where two axes have ends, as its two sectors: (X, X·Y) and (X·Y, X), for X, Y ≥ 1.

    In each, one of the two is the further out, so one term of x² − x·y + y² or of x + y leads.
    """
    patch = chart.patch._replace(conditions=conditions)
    ends = sorted((axis for axis in range(patch.counts, len(box)) if end_of(box[axis])), key=lambda a: -end_of(box[a]))
    pairs = list(itertools.combinations(ends, 2))
    pair = pairs[chart.blow_ups % len(pairs)]
    for first, second in (pair, pair[::-1]):
        x, y = (symbol(patch.axes[axis], is_positive=True) for axis in (first, second))
        values, jacobian, inner = {}, (x * y) ** -1, box
        for axis, scale in ((first, x), (second, x * y)):
            end = end_of(box[axis])
            values[patch.axes[axis]] = value = scale**end * rational(box[axis].low if end > 0 else box[axis].high)
            jacobian, inner = jacobian * value, with_span(inner, axis, Span(mpq(1), math.inf))
        yield Chart(patch.substituted(values, jacobian, inner), chart.blow_ups + 1)


def around_roots(chart: Chart, box: Box, axis: int, condition: Condition, bits: int) -> list[tuple[Span, bool | None]]:
    """A span without ends as stretches on which a condition on its axis is true, false, or in a sliver, unknown."""
    found: list[tuple[Span, bool | None]] = []
    pending, tests = [box[axis]], _MOST_ROOT_TESTS * bits
    while pending:
        span = pending.pop()
        truth, tests = chart.holds(condition, with_span(box, axis, span)), tests - 1
        is_wide = span == box[axis] or (span.high - span.low) * 2**bits > span.high
        if truth is None and tests > 0 and is_wide and (parts := halves(span, False)):
            pending += reversed(parts)
        elif found and truth is not None and found[-1][1] == truth:
            found[-1] = Span(found[-1][0].low, span.high), truth
        else:
            found.append((span, truth))
    return found
