"""A region as boxes in new coordinates, each of which is positive and can be singular only at 0 and at ∞.

Each variable is split at 0. From the innermost outwards, the conditions on it are solved for limits in the others,
with one cell for each pair of limits that can bind. Between low and high it is then low + (high − low)·t or
high − (high − low)·t, for t in (0, 1/2), and past low it is low + t. So kinks and curved boundaries lie on faces.
A condition that cannot be solved stays with its chart.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.quadrature import formulas, ridges
from exactprob.exact.quadrature.conditions import ALWAYS, Cases, Condition, Limit, Solver, UnsolvedError, both, holding
from exactprob.exact.quadrature.formulas import ONE, ZERO, Formula, Product, Symbol, is_call, symbol
from exactprob.exact.quadrature.rewriting import factored, substituted
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

MAX_CELLS = 2000
_SHARPNESS_BITS = 6


class Span(NamedTuple):
    """The range of one coordinate, with 0 ≤ low ≤ high. A count has whole ends, and takes both."""

    low: mpq
    high: mpq | float


Box = tuple[Span, ...]


class Region(NamedTuple):
    """Integrands, by their number, over `reals` and whole `counts` where every condition is positive."""

    reals: tuple[str, ...]
    counts: tuple[str, ...]
    conditions: tuple[Formula, ...]
    integrands: Mapping[int, Formula]

    @property
    def first(self) -> Formula:
        return next(iter(self.integrands.values()))

    def substituted(self, values: Mapping[str, Formula], jacobian: Formula = ONE) -> Region:
        if not values:
            return self
        images = substituted(list(self.integrands.values()), values)
        integrands = {number: image * jacobian for number, image in zip(self.integrands, images, strict=True)}
        return self._replace(conditions=tuple(substituted(self.conditions, values)), integrands=integrands)


class Patch(NamedTuple):
    """Integrands over a box, where the conditions hold. The counts are the first axes."""

    axes: tuple[str, ...]
    counts: int
    box: Box
    conditions: tuple[Condition, ...]
    integrands: Mapping[int, Formula]

    def substituted(self, values: Mapping[str, Formula], jacobian: Formula, box: Box) -> Patch:
        images = substituted([*self.integrands.values(), *(own.formula for own in self.conditions)], values)
        integrands = {
            number: factored(image) * jacobian for number, image in zip(self.integrands, images, strict=False)
        }
        signs = zip(images[len(integrands) :], self.conditions, strict=True)
        return Patch(self.axes, self.counts, box, tuple(Condition(f, own.is_strict) for f, own in signs), integrands)


class _Cell(NamedTuple):
    """`limits` has a name, a low limit and a high one or None, outermost first."""

    limits: tuple[tuple[str, Formula, Formula | None], ...]
    pending: tuple[Condition, ...]
    unsolved: tuple[Condition, ...]


def _straightened(region: Region) -> Region:
    """The same integrals in variables that suit boxes better."""
    for name in region.reals:
        is_free = all(name not in own.symbols for own in region.conditions)
        if region.reals[1:] and is_free and ridges.is_a_logarithm(region.first, name):
            region = region.substituted({name: formulas.call("log", t := symbol(name))}, t**-1)
            region = region._replace(conditions=(*region.conditions, t))
        region = region.substituted(ridges.count_shear(region.first, name, region.counts))
    for _ in itertools.combinations(region.reals, 2):
        region = region.substituted(ridges.shear(region.first, region.reals))
    return region


def patches(region: Region) -> Iterator[Patch]:
    counts, axes = frozenset(region.counts), (*region.counts, *region.reals)
    region = _straightened(region)
    curvatures = ridges.curvatures(region.first, region.reals) if region.reals[1:] else {}
    sharpness = {x: int(own).bit_length() // _SHARPNESS_BITS for (x, y), own in curvatures.items() if x == y}
    for signs in itertools.product((1, -1), repeat=len(axes)):
        # A count n is t − 1 or −t.
        values = {
            name: symbol(name, is_positive=True) * sign - int(sign > 0 and name in counts)
            for name, sign in zip(axes, signs, strict=True)
        }
        for case in both(*(holding(own, counts) for own in substituted(region.conditions, values))):
            conditions = tuple(dict.fromkeys(own for own in case if isinstance(own, Condition)))
            if not (cells := _simplest_cells(region.reals, counts, conditions, sharpness)):
                continue
            whole = Patch(axes, len(counts), (), (), region.integrands).substituted(values, ONE, ())
            for cell in cells:
                yield from _patches(whole, cell)


def _simplest_cells(
    reals: Sequence[str], counts: frozenset[str], conditions: tuple[Condition, ...], sharpness: Mapping[str, int]
) -> list[_Cell]:
    def cost(cells: list[_Cell]) -> tuple[int, ...]:
        curved = max((len(own.formula.symbols - counts) for cell in cells for own in cell.unsolved), default=0)
        # A narrow peak becomes a slanted ridge if its variable has limits that move.
        moving = (name for cell in cells for name, *ends in cell.limits if any(end and end.symbols for end in ends))
        # So does any bulk, if its variable is scaled to an upper limit that moves far out.
        scaled = any(high and high.symbols for cell in cells for _, _, high in cell.limits)
        return curved, max((sharpness.get(name, 0) for name in moving), default=0), scaled, len(cells)

    is_box = all(len(own.formula.symbols) == 1 for own in conditions)
    choices = []
    for order in [reals] if is_box else itertools.permutations(reals):
        cells = [_Cell((), conditions, ())]
        for name in order:
            cells = [inner for cell in cells for inner in _with_limits(cell, name, counts)]
            report("splitting a region at its boundaries")
            if len(cells) > MAX_CELLS:
                break
        else:
            choices.append(cells)
    if not choices:
        raise LimitError(f"a region of integration has over the limit of {MAX_CELLS:,} cells")
    return min(choices, key=cost)


def _with_limits(cell: _Cell, name: str, counts: frozenset[str]) -> Iterator[_Cell]:
    unsolved, all_cases = list(cell.unsolved), list[Cases]()
    for condition in cell.pending:
        try:
            is_own = name in condition.formula.symbols
            all_cases.append(Solver(condition, name, counts).solved() if is_own else [(condition,)])
        except UnsolvedError:
            unsolved.append(condition)
    found = [_Range(ZERO, None, ())]
    for cases in all_cases:
        found = [narrowed for own in found for case in cases for narrowed in own.within(case, counts)]
        if len(found) > MAX_CELLS:
            raise LimitError(f"a region of integration has over the limit of {MAX_CELLS:,} cells")
    for low, high, others in found:
        for case in ALWAYS if high is None else holding(high - low, counts):
            if (pending := _joined(others, case)) is not None:
                yield _Cell(((name, low, high), *cell.limits), pending, tuple(unsolved))


def _joined(known: tuple[Condition, ...], more: Sequence[Condition | Limit]) -> tuple[Condition, ...] | None:
    """None if two of the conditions are opposites."""
    for own in more:
        if isinstance(own, Condition) and own not in known:
            if Condition(-own.formula) in known or (own.is_strict and Condition(-own.formula, False) in known):
                return None
            known = (*known, own)
    return known


class _Range(NamedTuple):
    """The limits that bind, where the conditions on the other variables hold."""

    low: Formula
    high: Formula | None
    others: tuple[Condition, ...]

    def within(self, case: Sequence[Condition | Limit], counts: frozenset[str]) -> list[_Range]:
        others = _joined(self.others, case)
        found = [] if others is None else [self._replace(others=others)]
        for limit in case:
            if isinstance(limit, Limit):
                found = [narrowed for own in found for narrowed in own._limited(limit, counts)]
        return found

    def _limited(self, limit: Limit, counts: frozenset[str]) -> Iterator[_Range]:
        new = self._replace(low=limit.value) if limit.side > 0 else self._replace(high=limit.value)
        old = self.low if limit.side > 0 else self.high
        gain = ONE if old is None else (limit.value - old) * limit.side
        for chosen, cases in ((new, holding(gain, counts)), (self, holding(-gain, counts, is_strict=False))):
            others = _joined(self.others, cases[0]) if cases else None
            if others is not None and (chosen.high is None or holding(chosen.high - chosen.low, counts)):
                yield chosen._replace(others=others)


def _root(formula: Formula) -> tuple[str, mpq, int] | None:
    """For a·x + b: the name of x, the zero, and the sign of a."""
    offset, terms = formulas.terms_of(formula)
    if len(terms) != 1 or not isinstance(unknown := terms[0][0], Symbol):
        return None
    return unknown.name, -offset / terms[0][1], 1 if terms[0][1] > 0 else -1


def _singular_points(integrands: Mapping[int, Formula], name: str) -> list[mpq]:
    """The zeros of the linear functions of one variable that stand under a division, `log` or `abs`."""
    bases = []
    for formula in formulas.inside_out(integrands.values()):
        if isinstance(formula, Product):
            bases += [base for base, exponent in zip(formula.parts, formula.exponents, strict=True) if exponent < 0]
        elif is_call(formula, "log") or is_call(formula, "abs"):
            bases += formula.parts
    return sorted({root[1] for root in map(_root, bases) if root and root[0] == name and root[1] > 0})


def _halves(whole: Patch, name: str, low: Formula, high: Formula | None) -> Iterator[tuple[Formula, Formula | None]]:
    """Each end of each stretch between singular points, and the other end."""
    ends = [low]
    if not low.symbols and (high is None or not high.symbols):
        for point in map(formulas.rational, _singular_points(whole.integrands, name)):
            if holding(point - low, frozenset()) and (high is None or holding(high - point, frozenset())):
                ends.append(point)
    for start, end in zip(ends, [*ends[1:], high], strict=True):
        yield start, end
        if end is not None:
            yield end, start


def _patches(whole: Patch, cell: _Cell) -> Iterator[Patch]:
    spans = dict.fromkeys(whole.axes[: whole.counts], Span(mpq(1), math.inf))
    conditions = list(cell.unsolved)
    for condition in cell.pending:
        if (root := _root(condition.formula)) is None:
            conditions.append(condition)
            continue
        (name, zero, side), (low, high) = root, spans[root[0]]
        nearest = mpq(math.floor(zero * side) + 1 if condition.is_strict else math.ceil(zero * side)) * side
        spans[name] = Span(max(low, nearest), high) if side > 0 else Span(low, min(high, nearest))
    if any(low > high for low, high in spans.values()):
        return
    for choice in itertools.product(*(_halves(whole, *limits) for limits in cell.limits)):
        values, jacobian = dict[str, Formula](), ONE
        for (name, low, _), (start, end) in zip(cell.limits, choice, strict=True):
            t, (origin, other) = symbol(name, is_positive=True), substituted([start, end or start], values)
            step = ONE if end is None else factored(other - origin)
            values[name], spans[name] = origin + step * t, Span(mpq(0), math.inf if end is None else mpq(1, 2))
            is_upward = start is low or end is None or (end is not low and bool(holding(end - start, frozenset())))
            jacobian *= step if is_upward else -step
        box = tuple(spans[name] for name in whole.axes)
        yield whole._replace(conditions=tuple(conditions)).substituted(values, jacobian, box)
