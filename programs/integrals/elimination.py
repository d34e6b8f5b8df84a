"""Integrating every symbol out of a product of factors, the one with the fewest neighbours first.

If that leaves some, and there are few, every order is tried. What still remains is left to quadrature.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence

from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import NO_SYMBOLS, Symbols, age
from exactprob.programs.integrals.factors import Factor
from exactprob.programs.integrals.integration import Daring, integrated
from exactprob.programs.integrals.regions import EVERYWHERE, Region
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.programs.integrals.shearing import sheared

_MOST_PERMUTED = 4


def symbols_of_all(parts: Iterable[Factor]) -> Symbols:
    return NO_SYMBOLS.union(*(own.symbols for own in parts))


def consolidated(parts: Iterable[Factor]) -> list[Factor]:
    """The same product, with one simple factor for each set of symbols."""
    alike, others = defaultdict[Symbols, list[Factor]](list), list[Factor]()
    for part in parts:
        (alike[part.symbols] if part.is_simple else others).append(part)
    products = (
        Factor(factors.simple_product(own, EVERYWHERE), symbols) if own[1:] else own[0]
        for symbols, own in alike.items()
    )
    return [*products, *others]


class Elimination:
    """Remembers each step, so that the questions about one weight share those that they do not touch."""

    def __init__(self, context: Region, kept: Symbols = NO_SYMBOLS) -> None:
        self.context, self.kept = context, kept
        self._steps: dict[tuple[str, tuple[Factor, ...], Daring], list[Factor] | None] = {}

    def _open(self, parts: Iterable[Factor]) -> Symbols:
        return symbols_of_all(parts) - self.kept

    def _step(self, parts: Sequence[Factor], symbol: str, daring: Daring) -> list[Factor] | None:
        if daring > Daring.TAME and all(len(own.symbols) == 1 for own in parts):
            daring = Daring.BOLD
        key = symbol, tuple(sorted(parts, key=id)), daring
        if key not in self._steps:
            self._steps[key] = integrated(parts, symbol, self.context, daring)
        return self._steps[key]

    def reduced(self, parts: Sequence[Factor], late: Symbols, searches: bool) -> list[list[Factor]]:
        """Products whose sum is the integral. Symbols in `late` go last, other things being equal."""
        found, few = self._greedy(parts, late)
        if not self._open(found):
            return [found]
        if few and searches:
            found = self._best(few, found)
        if (moved := sheared(found, symbols := self._open(found))) is not None:
            # The ends of the old symbols say nothing about the new ones.
            other = Elimination(self.context.box(self.context.symbols - symbols), self.kept)
            if len(self._open(smaller := other._greedy(moved, late)[0])) < len(symbols):
                return other.reduced(smaller, late, searches)
        if not searches:
            return [found]
        closed, left = (
            [own for own in found if own.symbols <= self.kept],
            [own for own in found if own.symbols - self.kept],
        )
        symbols = self._open(left)
        if not 0 < len(symbols) <= _MOST_PERMUTED or all(len(own.cells) == 1 for own in left):
            return [found]
        try:
            cells = factors.multiplied(left, EVERYWHERE, packed_over=1)
        except NoClosedFormError:
            return [found]
        # Different cells may want different orders.
        apart = ([Factor([cell], symbols)] for cell in cells)
        return [[*closed, *self._best(own, own)] for own in apart]

    def _greedy(self, parts: Sequence[Factor], late: Symbols) -> tuple[list[Factor], list[Factor] | None]:
        """What is left, and the product as it was when it first had few symbols."""
        closed, holders = list[Factor](), defaultdict[str, list[Factor]](list)
        queue: list[tuple[int, Daring, bool, int, str, int]] = []
        versions: dict[str, int] = defaultdict(int)

        def add(new: Sequence[Factor]) -> None:
            for part in new:
                for own in [holders[symbol] for symbol in part.symbols - self.kept] or [closed]:
                    own.append(part)
            for symbol in self._open(new):
                versions[symbol] += 1
                degree = len(self._open(holders[symbol]))
                for daring in (Daring.TAME, Daring.CAUTIOUS):
                    heapq.heappush(queue, (degree, daring, symbol in late, age(symbol), symbol, versions[symbol]))

        def whole() -> list[Factor]:
            # A factor may occur several times, so each is taken from its first symbol's list.
            return [
                *closed,
                *(part for name, own in holders.items() for part in own if min(part.symbols - self.kept) == name),
            ]

        add(parts)
        few = None
        while queue:
            if few is None and len(holders) <= _MOST_PERMUTED:
                few = whole()
            _, daring, _, _, symbol, version = heapq.heappop(queue)
            if symbol not in holders or version != versions[symbol]:
                continue
            if (found := self._step(holders[symbol], symbol, daring)) is not None:
                for neighbour in self._open(holders.pop(symbol)) - {symbol}:
                    holders[neighbour] = [own for own in holders[neighbour] if symbol not in own.symbols]
                add(found)
        return whole(), few

    def _best(self, parts: list[Factor], known: list[Factor]) -> list[Factor]:
        """A closed form by any steps, or else the fewest symbols by cautious ones."""
        pending = [(parts, True)]
        while pending:
            parts, is_cautious = pending.pop()
            if not (symbols := self._open(parts)):
                return parts
            if is_cautious and len(symbols) < len(self._open(known)):
                known = parts
            for symbol in sorted(symbols):
                holders = [own for own in parts if symbol in own.symbols]
                if (found := self._step(holders, symbol, Daring.BOLD)) is not None:
                    is_safe = is_cautious and self._step(holders, symbol, Daring.CAUTIOUS) is not None
                    pending.append(([*(own for own in parts if symbol not in own.symbols), *found], is_safe))
        return known
