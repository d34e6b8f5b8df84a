"""The weight of a row: a stack of factors. Rows share what they had when they parted, so merging leaves it factored."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import NO_SYMBOLS, Symbols, random_among
from exactprob.programs.integrals.factors import Factor
from exactprob.programs.integrals.integration import Daring, integrated
from exactprob.programs.integrals.regions import EVERYWHERE, Region
from exactprob.programs.integrals.rules.definite import MOST_TERMS
from exactprob.programs.integrals.rules.shapes import NoClosedFormError


class Weight:
    """`symbols` are the random ones of all its factors, and it is 0 outside `region`."""

    __slots__ = ("below", "depth", "region", "symbols", "top")

    def __init__(self, below: Weight | None, top: Factor, region: Region, symbols: Symbols) -> None:
        self.below, self.top, self.region, self.symbols = below, top, region, symbols
        self.depth: int = 0 if below is None else below.depth + 1

    @classmethod
    def start(cls, region: Region, symbols: Symbols = NO_SYMBOLS) -> Weight:
        """1, for use where a region is known to hold."""
        return cls(None, factors.indicator([EVERYWHERE]), region, symbols)

    def times(self, *parts: Factor) -> Weight | None:
        """None if the product is found to be 0."""
        weight = self
        for part in parts:
            region = weight.region & part.hull if part.hull.bounds else weight.region
            if region is None or not part.cells:
                return None
            symbols = weight.symbols if part.symbols <= weight.symbols else weight.symbols | part.symbols
            weight = Weight(weight, part, region, symbols)
        return weight

    def within(self, region: Region) -> Weight:
        """For a part of its own region."""
        if region is self.region:
            return self
        part = factors.indicator([region.beyond(self.region)])
        return Weight(self, part, region, self.symbols | part.symbols)

    def since(self, depth: int = 0) -> list[Factor]:
        """The factors above a depth, oldest first."""
        found, weight = [], self
        while weight.below is not None and weight.depth > depth:
            found.append(weight.top)
            weight = weight.below
        return found[::-1]

    def _taken_apart(self, symbol: str) -> tuple[Weight, list[Factor], list[Factor]]:
        """What is older than a symbol, and the later factors without it and with it."""
        base = self
        while base.below is not None and symbol in base.symbols:
            base = base.below
        later = self.since(base.depth)
        return (
            base,
            [own for own in later if symbol not in own.symbols],
            [own for own in later if symbol in own.symbols],
        )

    def neighbours(self, symbol: str) -> Symbols:
        return NO_SYMBOLS.union(*(own.symbols for own in self._taken_apart(symbol)[2])) - {symbol}

    def integrated(self, symbol: str, daring: Daring) -> Weight | None:
        """This weight itself if there is no closed form. A symbol that stands alone may take any rule."""
        base, others, parts = self._taken_apart(symbol)
        if all(len(own.symbols) == 1 for own in parts):
            daring = Daring.BOLD
        found = integrated(parts, symbol, self.region, daring)
        return self if found is None else base.times(*sorted([*others, *found], key=lambda own: bool(own.symbols)))

    def replaced(self, symbol: str, image: Scalar, side: int = 1) -> Weight | None:
        base, others, parts = self._taken_apart(symbol)
        context = self.region.box(random_among(symbols_of(image)))
        simple = [own for own in parts if own.is_simple]
        if len(simple) > 1:
            parts = [Factor(factors.simple_product(simple, EVERYWHERE)), *(own for own in parts if not own.is_simple)]
        parts = [*others, *(factors.replaced(own, symbol, image, context, side) for own in parts)]
        symbols = self.symbols.union(random_among(symbols_of(image))) - base.symbols - {symbol}
        return base.times(*factors.holding(parts, symbols))


def common_part(weights: Iterable[Weight]) -> Weight:
    """The latest weight from which all these grew."""
    shared, *others = weights
    for other in others:
        while shared is not other:
            if shared.depth < other.depth:
                shared, other = other, shared
            assert shared.below is not None
            shared = shared.below
    return shared


def summed(weights: Sequence[Weight]) -> list[Weight]:
    """The sum of weights with the same symbols: one, unless it is 0 or has too many cells."""
    base = common_part(weights)
    stacks = [weight.since(base.depth) for weight in weights]
    shared = []
    for part in list(stacks[0]):
        if all(part in stack for stack in stacks):
            shared.append(part)
            for stack in stacks:
                stack.remove(part)
    try:
        cells = factors.gathered(cell for own in stacks for cell in factors.multiplied(own, EVERYWHERE, MOST_TERMS))
    except NoClosedFormError:
        return list(weights)
    cells = [factors.packed(cell) if len(cell.terms) > MOST_TERMS else cell for cell in cells]
    total = base.times(*factors.holding([*shared, *factors.separated(cells)], weights[0].symbols - base.symbols))
    return [] if total is None else [total]
