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
_FAR = 2**32
_MOST_ROOT_TESTS = 40


def _octave(value: mpq) -> int:
    return value.numerator.bit_length() - value.denominator.bit_length()


def halves(span: Span, is_count: bool) -> tuple[Span, Span] | None:
    """The part with the end comes last. Its exponent grows geometrically, so a power law needs few cuts."""
    low, high = span
    if high == math.inf:
        cut = low * 2 ** max(1, _octave(low) // 2) if low else mpq(1)
    elif not low:
        cut = high / 2 ** max(1, -_octave(high))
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


def _after_cuts(span: Span) -> Span:
    """The far part of a span with an end, or a sliver near the middle of any other."""
    if end := end_of(span):
        return Span(span.low * _FAR, math.inf) if end > 0 else Span(span.low, span.high / _FAR)
    parts = halves(span, False)
    return Span(parts[0].high, parts[0].high + min(span.low, span.high - span.low) / _FAR) if parts else span


def _roughness(chart: Chart, box: Box, position: int, axis: int, radius: int) -> float:
    """The logarithm of the integrand's bound when one axis alone varies."""
    disc = chart.discs(box, [radius * (own == axis) for own in range(len(box))])[position]
    return math.inf if disc is None else log_size(disc.largest())


def roughest_axis(chart: Chart, box: Box, position: int, axes: Sequence[int], depths: Sequence[int]) -> int:
    if len(axes) == 1:
        return axes[0]
    return max(axes, key=lambda axis: (_roughness(chart, box, position, axis, 2), -depths[axis]))


def is_singular(chart: Chart, box: Box, position: int) -> bool:
    """Whether the box is unbounded, or seems to have a singularity where a coordinate is 0."""
    ends = [(axis, end) for axis, span in enumerate(box) if (end := end_of(span))]
    return any(end > 0 for _, end in ends) or any(
        _roughness(chart, box, position, axis, 1) == math.inf for axis, _ in ends
    )


def tail_axis(chart: Chart, box: Box, position: int, axes: Sequence[int], depths: Sequence[int]) -> int | None:
    """The axis on which many cuts would do most for the real bound, or None if no cuts would make it finite."""

    def level(cut: Sequence[int]) -> float:
        probe = tuple(_after_cuts(span) if axis in cut else span for axis, span in enumerate(box))
        # A sliver stands for all of its span.
        inner = [axis for axis in cut if axis >= chart.patch.counts and not end_of(box[axis])]
        lost = sum(_octave((box[a].high - box[a].low) / (probe[a].high - probe[a].low)) for a in inner) * math.log(2)
        return log_size(chart.tail(probe, position).ball.rad()) + lost

    if len(axes) == 1:
        return axes[0]
    levels = {axis: level([axis]) for axis in axes}
    if min(levels.values()) < math.inf:
        return min(axes, key=lambda axis: (levels[axis], depths[axis]))
    ends = [axis for axis in axes if axis >= chart.patch.counts and end_of(box[axis])]
    if len(ends) > 1 and chart.blow_ups < _MOST_BLOW_UPS and level(axes) == math.inf:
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
