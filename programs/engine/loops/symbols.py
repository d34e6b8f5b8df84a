"""Weights as rational functions, in which a loop's equations are solved.

Each counter has a symbol. Whatever is not rational in those gets a symbol of its own, and is put back at the end.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, Scalar, from_terms, symbols_of, terms_of
from exactprob.exact.closed.normal import is_zero, square_root
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.engine import laws, rules
from exactprob.programs.engine.graph import Node, Request
from exactprob.programs.engine.loops.nodes import Rational, SquareRoot, value_at
from exactprob.programs.engine.nodes import Leaf
from exactprob.programs.engine.weights import Term, Weight, extents_of, split

_COUNTER = "#counter "
_DEAREST_CLOSED_PART = 60


def counter(name: str) -> str:
    return _COUNTER + name


def is_counter(symbol: str) -> bool:
    return symbol.startswith(_COUNTER)


def harmonised(weights: Iterable[Weight]) -> list[Weight]:
    """The weights with each variable continuous in all of them if it is in one."""
    result = list(weights)
    continuous = {name for weight in result for name, extent in extents_of(weight).items() if extent.continuous}
    for name in continuous:
        result = [rules.made_continuous(weight, name) for weight in result]
    return result


class Symbols:
    def __init__(self) -> None:
        self._symbols: dict[Hashable, Ratio] = {}
        self._meanings: dict[str, Node | Scalar] = {}

    def _standing_for(self, key: Hashable, meaning: Node | Scalar) -> Ratio:
        if key not in self._symbols:
            name = f"#stands for {len(self._symbols)}"
            self._symbols[key], self._meanings[name] = parameter(name), meaning
        return self._symbols[key]

    def ratio(self, weight: Weight) -> Any:
        coefficient, parts = split(weight)
        return math.prod(map(self.part, parts), start=self._scalar(coefficient))

    def _scalar(self, scalar: Scalar) -> Any:
        if not isinstance(scalar, Form):
            return scalar
        if is_zero(scalar):
            # In symbols it would pass for a step that can happen.
            return mpq(0)
        units = ((from_terms({monomial: mpq(1)}), coefficient) for monomial, coefficient in terms_of(scalar).items())
        return sum(c * (self._standing_for(unit, unit) if isinstance(unit, Form) else unit) for unit, c in units)

    def part(self, node: Node) -> Any:
        if node.extents and node.cost > _DEAREST_CLOSED_PART:
            return self._standing_for(node, node)
        points = {name: parameter(counter(name)) for name in node.extents}
        if isinstance(node, Leaf):
            closed = node.function.at(points[node.name])
        else:
            closed = value_at(Term(mpq(1), (node,)), Request(points, {}))
        kinds = frozenset(name for name, extent in node.extents.items() if extent.continuous)
        units = (from_terms({monomial: mpq(1)}) for monomial in terms_of(closed))
        if kinds or any(is_counter(symbol) for unit in units for symbol in symbols_of(unit)):
            return self._standing_for((closed, kinds), node)
        return self._scalar(closed)

    def hides(self, ratio: Any, name: str) -> bool:
        """Whether a variable occurs inside something that a symbol stands for."""
        meanings = (self._meanings.get(symbol) for symbol in symbols_of(ratio))
        return any(isinstance(meaning, Node) and name in meaning.extents for meaning in meanings)

    def square_root(self, ratio: Any) -> Any:
        coefficient, parts = split(self.weight(ratio))
        if not parts:
            return self._scalar(square_root(coefficient))
        return self._standing_for((SquareRoot, ratio), SquareRoot(parts[0]))

    def weight(self, ratio: Any) -> Weight:
        meanings = {
            symbol: laws.constant(symbol.removeprefix(_COUNTER), 1, False)
            if is_counter(symbol)
            else self._meanings[symbol]
            for symbol in symbols_of(ratio)
            if symbol.startswith("#")
        }
        constants = {symbol: meaning for symbol, meaning in meanings.items() if not isinstance(meaning, Node)}
        if len(constants) == len(meanings):
            return substitute(ratio, constants)
        symbols = {symbol: meaning for symbol, meaning in meanings.items() if isinstance(meaning, Node)}
        terms = harmonised(Term(mpq(1), (node,)) for node in symbols.values())
        nodes = {symbol: term.parts[0] for symbol, term in zip(symbols, terms, strict=True)}
        return Term(mpq(1), (Rational(ratio, nodes, constants),))
