"""Open regions: bounds on symbols, on linear combinations of them, and on curved functions of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, ball_of
from exactprob.exact.closed.forms import UNIT, Form, Scalar, from_terms, symbols_of, terms_of
from exactprob.exact.closed.normal import compare, sign
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.exact.rationals import to_mpq
from exactprob.programs.integrals.algebra import NO_SYMBOLS, ONE, ZERO, Symbols, is_affine, is_rational, slopes_of

# A constant, or ±math.inf.
End: TypeAlias = Scalar | float
Bounds = tuple[End, End]
# Slopes and an offset, which stand for slopes·x + offset > 0.
_Inequality = tuple[dict[str, mpq], mpq]

UNBOUNDED: Bounds = (-math.inf, math.inf)

_MOST_INEQUALITIES = 60


class Direction:
    """A function without a constant term, scaled so that its multiples are one direction."""

    __slots__ = ("_hash", "_key", "slopes", "symbol", "symbols", "value")

    def __init__(self, value: Scalar) -> None:
        self.value = value
        self.symbols = frozenset(symbols_of(value))
        self.slopes = dict(slopes_of(value)) if isinstance(value, Ratio) and is_affine(value) else None
        self.symbol = min(self.symbols) if self.slopes and len(self.slopes) == 1 else None
        self._key = tuple(self.slopes.items()) if self.slopes else value
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Direction) and self._key == other._key


@functools.lru_cache(maxsize=4096)
def axis(symbol: str) -> Direction:
    return Direction(parameter(symbol))


def oriented(value: Scalar) -> tuple[int, Direction, Scalar]:
    """A side s, a direction d and a constant c such that a value with symbols has the sign of s·(d − c)."""
    constants, others = {}, {}
    for monomial, coefficient in terms_of(value).items():
        constant = ZERO
        if not any(atom.symbols or isinstance(count, Ratio) for atom, count in monomial):
            constant = _constant_term(coefficient)
        if constant:
            constants[monomial] = constant
        if rest := coefficient - constant:
            others[monomial] = rest
    first = min(others, key=lambda monomial: sorted(atom.serial for atom, _ in monomial))
    lead = others[first]
    scale: Scalar = to_mpq(lead.numerator.leading_coefficient()) if isinstance(lead, Ratio) else lead
    if first != UNIT and len(others) == 1 and not symbols_of(unit := from_terms({first: ONE})):
        scale *= unit
    return sign(scale), Direction(from_terms(others) / scale), -from_terms(constants) / scale


def _constant_term(value: Scalar) -> mpq:
    if not isinstance(value, Ratio):
        return mpq(value)
    return to_mpq(value.numerator[(0,) * len(value.symbols)]) if value.denominator.is_one() else ZERO


def is_less(left: End, right: End) -> bool:
    if is_rational(left) and is_rational(right):
        return bool(left < right)
    if isinstance(left, float) or isinstance(right, float):
        return left == -math.inf or right == math.inf
    return compare(left, right) < 0


IN_ORDER = functools.cmp_to_key(lambda left, right: is_less(right, left) - is_less(left, right))


def _outward(end: End, side: int) -> mpq | float:
    return ball_ends(ball_of(end, 64))[side] if isinstance(end, Form) else end


class Region:
    """Where each direction is strictly between its bounds. One that is empty may not be known to be so."""

    __slots__ = ("_hash", "bounds")

    def __init__(self, bounds: Mapping[Direction, Bounds]) -> None:
        self.bounds = bounds
        self._hash: int | None = None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.bounds.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self.bounds == other.bounds

    @property
    def symbols(self) -> Symbols:
        return NO_SYMBOLS.union(*(direction.symbols for direction in self.bounds))

    def ends(self, symbol: str) -> Bounds:
        return self.bounds.get(axis(symbol), UNBOUNDED)

    def rational_ends(self, symbol: str) -> tuple[mpq | float, mpq | float]:
        low, high = self.ends(symbol)
        return _outward(low, 0), _outward(high, 1)

    def reach(self, direction: Direction) -> tuple[mpq | float, mpq | float]:
        """The range of a linear direction over the ends of its symbols."""
        reach: list[mpq | float] = [ZERO, ZERO]
        for symbol, slope in (direction.slopes or {}).items():
            for side, end in enumerate(self.rational_ends(symbol)[:: 1 if slope > 0 else -1]):
                is_infinite = isinstance(end, float) or isinstance(reach[side], float)
                reach[side] = UNBOUNDED[side] if is_infinite else reach[side] + slope * end
        return reach[0], reach[1]

    def only(self, keeps: Callable[[Direction], bool]) -> Region:
        return Region({direction: bounds for direction, bounds in self.bounds.items() if keeps(direction)})

    def box(self, symbols: Iterable[str]) -> Region:
        """The ends of some symbols."""
        return Region({own: self.bounds[own] for own in map(axis, symbols) if own in self.bounds})

    def beyond(self, wider: Region) -> Region:
        """What this adds to a region that holds it."""
        return self.only(lambda direction: wider.bounds.get(direction) != self.bounds[direction])

    def conditions(self) -> Iterator[Scalar]:
        """The values that are positive here."""
        for direction, (low, high) in self.bounds.items():
            if not isinstance(low, float):
                yield direction.value - low
            if not isinstance(high, float):
                yield high - direction.value

    def within(self, direction: Direction, low: End, high: End) -> Region | None:
        return self & Region({direction: (low, high)})

    def __and__(self, other: Region) -> Region | None:
        """The intersection, or None if it is found to be empty."""
        changes = {}
        for direction, (low, high) in other.bounds.items():
            old = self.bounds.get(direction, UNBOUNDED)
            new = (low if is_less(old[0], low) else old[0], high if is_less(high, old[1]) else old[1])
            if not is_less(*new):
                return None
            if new != old:
                changes[direction] = new
        return _without_idle_cuts({**self.bounds, **changes}, changes) if changes else self


EVERYWHERE = Region({})


def _without_idle_cuts(bounds: dict[Direction, Bounds], changed: Iterable[Direction]) -> Region | None:
    region, touched = Region(bounds), NO_SYMBOLS.union(*(direction.symbols for direction in changed))
    cuts = [own for own in bounds if own.slopes and not own.symbol]
    near = [own for own in cuts if not touched.isdisjoint(own.symbols)]
    for direction in near:
        (low, high), (least, most) = bounds[direction], region.reach(direction)
        if not is_less(low, most) or not is_less(least, high):
            return None
        bounds[direction] = (low if is_less(least, low) else -math.inf, high if is_less(high, most) else math.inf)
        if bounds[direction] == UNBOUNDED:
            del bounds[direction]
    cuts = [own for own in cuts if own in bounds]
    return None if near and len(cuts) > 1 and has_interior(region, cuts) is False else region


def has_interior(region: Region, cuts: Iterable[Direction]) -> bool | None:
    """Whether some linear directions and the ends of their symbols leave any point, by Fourier–Motzkin elimination.

    Irrational bounds are moved outward. None if it would take too long.
    """
    cuts = set(cuts)
    symbols = {symbol for direction in cuts for symbol in direction.symbols}
    rows: list[_Inequality] = []
    for direction in cuts | set(region.box(symbols).bounds):
        for side, end in enumerate(region.bounds[direction]):
            if not isinstance(end := _outward(end, side), float):
                turn = 1 - 2 * side
                rows.append(({name: slope * turn for name, slope in (direction.slopes or {}).items()}, -end * turn))
    while symbols:
        if len(rows) > _MOST_INEQUALITIES:
            return None
        symbols.remove(symbol := min(sorted(symbols), key=lambda name: sum(name in slopes for slopes, _ in rows)))
        above, below = ([row for row in rows if row[0].get(symbol, 0) * side > 0] for side in (1, -1))
        rows = [row for row in rows if symbol not in row[0]]
        for slopes, offset in (_combined(one, other, symbol) for one in above for other in below):
            if slopes:
                rows.append((slopes, offset))
            elif offset <= 0:
                return False
    return True


def _combined(one: _Inequality, other: _Inequality, symbol: str) -> _Inequality:
    scale = -one[0][symbol] / other[0][symbol]
    slopes = {name: one[0].get(name, 0) + scale * other[0].get(name, 0) for name in one[0].keys() | other[0].keys()}
    return {name: slope for name, slope in slopes.items() if slope}, one[1] + scale * other[1]


def hull(regions: Iterable[Region]) -> Region:
    """A region that holds them all."""
    first, *others = regions
    bounds = dict(first.bounds)
    for region in others:
        for direction, (low, high) in list(bounds.items()):
            least, most = region.bounds.get(direction, UNBOUNDED)
            bounds[direction] = (least if is_less(least, low) else low, most if is_less(high, most) else high)
    return Region({direction: own for direction, own in bounds.items() if own != UNBOUNDED})
