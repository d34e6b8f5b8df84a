"""Weights as rational functions, in which a loop's equations are solved.

Each counter has a symbol. Whatever is not rational in those gets a symbol of its own, and is put back at the end.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, Scalar, from_terms, symbols_of, terms_of
from exactprob.exact.closed.normal import is_zero, square_root
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, parameter, polynomials_of
from exactprob.exact.closed.special import log
from exactprob.programs.distributions.functions import IDENTITY, Exponential
from exactprob.programs.engine import laws, nodes, rules
from exactprob.programs.engine.graph import Extent, Node, Request
from exactprob.programs.engine.loops.closed_forms import Rational, SquareRoot, value_at
from exactprob.programs.engine.loops.passage import Passage, Slope
from exactprob.programs.engine.nodes import Leaf
from exactprob.programs.engine.weights import Factored, Weight, as_node, changed, extents_of, part_with, split

# A number, or the name of a variable that is new to the function.
Point: TypeAlias = str | mpq

_COUNTER = "#counter "
_OTHER = "#other"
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


def _symbol_at(point: Point) -> Coefficient:
    return parameter(counter(point)) if isinstance(point, str) else point


class Symbols:
    def __init__(self) -> None:
        self._symbols: dict[Hashable, Ratio] = {}
        self._meanings: dict[str, Node | Scalar] = {}
        self._passages: dict[Coefficient, str] = {}
        self._values: dict[tuple[Node, str, Point], Coefficient] = {}
        self._falls: dict[str, Coefficient] = {}

    def _standing_for(self, key: Hashable, meaning: Node | Scalar) -> Ratio:
        if key not in self._symbols:
            name = f"#stands for {len(self._symbols)}"
            self._symbols[key], self._meanings[name] = parameter(name), meaning
        return self._symbols[key]

    def ratio(self, weight: Weight) -> Coefficient:
        coefficient, parts = split(weight)
        return math.prod(map(self.part, parts), start=self._scalar(coefficient))

    def _scalar(self, scalar: Scalar) -> Coefficient:
        if not isinstance(scalar, Form):
            return scalar
        if is_zero(scalar):
            # In symbols it would pass for a step that can happen.
            return mpq(0)
        units = ((from_terms({monomial: mpq(1)}), coefficient) for monomial, coefficient in terms_of(scalar).items())
        return sum(c * (self._standing_for(unit, unit) if isinstance(unit, Form) else unit) for unit, c in units)

    def part(self, node: Node) -> Coefficient:
        if node.extents and node.cost > _DEAREST_CLOSED_PART:
            return self._standing_for(node, node)
        points = {name: parameter(counter(name)) for name in node.extents}
        if isinstance(node, Leaf):
            closed = node.function.at(points[node.name])
        else:
            closed = value_at(Factored(mpq(1), (node,)), Request(points, {}))
        kinds = frozenset(name for name, extent in node.extents.items() if extent.continuous)
        units = (from_terms({monomial: mpq(1)}) for monomial in terms_of(closed))
        if kinds or any(is_counter(symbol) for unit in units for symbol in symbols_of(unit)):
            return self._standing_for((closed, kinds), node)
        return self._scalar(closed)

    def hides(self, ratio: Coefficient, name: str) -> bool:
        """Whether a variable occurs inside something that a symbol stands for."""
        return bool(self._hiding(ratio, name))

    def _hiding(self, ratio: Coefficient, name: str) -> dict[str, Node]:
        meanings = ((symbol, self._meanings.get(symbol)) for symbol in symbols_of(ratio))
        return {symbol: node for symbol, node in meanings if isinstance(node, Node) and name in node.extents}

    def as_one(self, ratio: Coefficient, name: str) -> Coefficient:
        """One symbol for a ratio that hides a variable, so that what is built from it stays short."""
        if not self.hides(ratio, name):
            return ratio
        return self._standing_for((Rational, ratio), as_node(self.weight(ratio)))

    def at(self, ratio: Coefficient, name: str, point: Point) -> Coefficient:
        """With a value for a discrete variable."""
        values = {symbol: self._moved(node, name, point) for symbol, node in self._hiding(ratio, name).items()}
        return substitute(ratio, {**values, counter(name): _symbol_at(point)})

    def slope(self, ratio: Coefficient, name: str, point: Point) -> Coefficient:
        """(f(x) − f(point))/(x − point), written so that it has a value where the two meet."""
        gap = parameter(counter(name)) - _symbol_at(point)
        opened = {
            symbol: self._moved(node, name, point) + gap * self._moved(Slope(node, name, _OTHER), _OTHER, point)
            for symbol, node in self._hiding(ratio, name).items()
        }
        return (substitute(ratio, opened) - self.at(ratio, name, point)) / gap

    def _moved(self, node: Node, name: str, point: Point) -> Coefficient:
        if (node, name, point) not in self._values:
            self._values[node, name, point] = self.part(
                rules.composed(node, name, point, IDENTITY, node.extents[name])
                if isinstance(point, str)
                else nodes.Coefficient(node, name, point)
            )
        return self._values[node, name, point]

    def passage(self, fall: Coefficient, name: str) -> str:
        """A new variable, for the least solution u of u = fall(u). `with_passages` puts that in."""
        if fall not in self._passages:
            self._passages[fall] = f"#passage {len(self._passages)} of {name}"
        self._falls[self._passages[fall]] = self.at(fall, name, self._passages[fall])
        return self._passages[fall]

    def with_passages(self, weight: Weight) -> Weight:
        for variable, fall in self._falls.items():
            if part_with(weight, variable) is not None:
                weight, known, *terms = harmonised([weight, self.weight(fall), *self._equation(fall, variable)])
                equation = [as_node(term) for term in terms]
                weight = changed(
                    weight, variable, partial(Passage, variable=variable, fall=as_node(known), equation=equation)
                )
        return weight

    def _equation(self, fall: Coefficient, variable: str) -> list[Weight]:
        """The numerator of fall − u, as polynomials times exponentials of u where it is such, which is far quicker."""
        whole = self.weight(polynomials_of(fall - parameter(counter(variable)))[0])
        extents = extents_of(whole)
        if any(extent.continuous for extent in extents.values()) or as_node(whole).cost > _DEAREST_CLOSED_PART:
            return [whole]
        terms = []
        closed = value_at(whole, Request({name: parameter(counter(name)) for name in extents}, {}))
        for monomial, coefficient in terms_of(closed).items():
            unit = from_terms({monomial: mpq(1)})
            exponent = log(unit) if symbols_of(unit) else mpq(0)
            if isinstance(exponent, Form) or any(
                symbols_of(polynomials_of(coefficient)[1]) if isinstance(coefficient, Ratio) else ()
            ):
                return [whole]
            (offset, *slopes), (bottom, *others) = fraction_in(exponent, counter(variable))
            if others or slopes[1:] or any(map(symbols_of, (offset, bottom, *slopes))):
                return [whole]
            if slopes:
                unit = Factored(mpq(1), (Leaf(variable, Exponential(offset / bottom, slopes[0] / bottom), Extent()),))
            terms.append(self.weight(coefficient) * unit)
        return terms

    def has_parameters(self, ratio: Coefficient) -> bool:
        weight = self.weight(ratio)
        inside = {name: mpq(-1 if extent.continuous else 1, 2) for name, extent in extents_of(weight).items()}
        return bool(symbols_of(value_at(weight, Request(inside, {}))))

    def square_root(self, ratio: Coefficient) -> Coefficient:
        coefficient, parts = split(self.weight(ratio))
        if not parts:
            return self._scalar(square_root(coefficient))
        return self._standing_for((SquareRoot, ratio), SquareRoot(parts[0]))

    def weight(self, ratio: Coefficient) -> Weight:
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
        terms = harmonised(Factored(mpq(1), (node,)) for node in symbols.values())
        arguments = {symbol: as_node(term) for symbol, term in zip(symbols, terms, strict=True)}
        return Factored(mpq(1), (Rational(ratio, arguments, constants),))
