"""The operations on generating functions, each with the Taylor coefficients that it needs."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.series import Layout, Series
from exactprob.exact.domains.tilted_series import Tilted
from exactprob.programs.distributions.functions import IDENTITY, Affine, Exponential, Function
from exactprob.programs.engine.graph import ZERO, Extent, Needs, Node, PlainNode, Request

_DEEPEST_COPY = 40


def expansion(domain: Domain, function: Function, name: str, request: Request) -> Series:
    """A function of one variable, at that variable's point in a request."""
    length = request.lengths[name]
    return Series.along(domain, name, function.taylor(domain, request.points[name], length), length)


def _without(extents: dict[str, Extent], name: str) -> dict[str, Extent]:
    return {other: extent for other, extent in extents.items() if other != name}


def _copies_below(children: Iterable[Node]) -> dict[str, int]:
    return {name: depth + 1 for child in children for name, depth in child.copies.items() if depth < _DEEPEST_COPY}


class Leaf(Node):
    __slots__ = ("function", "name")

    def __init__(self, name: str, function: Function, extent: Extent) -> None:
        super().__init__({name: extent})
        self.name = name
        self.function = function

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        if not isinstance(self.function, Exponential):
            return Tilted(expansion(domain, self.function, self.name, request))
        value = domain.convert(self.function.at(request.points[self.name]))
        return Tilted(Series.constant(domain, value, layout), {self.name: self.function.slope})


class Product(Node):
    """Independent parts. A variable in several of them is the sum of its values there."""

    __slots__ = ("children",)

    def __init__(self, children: Sequence[Node]) -> None:
        extents: dict[str, Extent] = {}
        for child in children:
            for name, extent in child.extents.items():
                extents[name] = extents[name].plus(extent) if name in extents else extent
        super().__init__(extents, children)
        self.children = children
        if len(extents) == sum(len(child.extents) for child in children):
            self.copies = _copies_below(children)

    def needs(self, request: Request) -> Needs:
        return [(child, request) for child in self.children]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        return functools.reduce(Tilted.times, inputs)


class Sum(Node):
    """Σ coefficient·child + constant. A variable that a term lacks is 0 there."""

    __slots__ = ("constant", "terms")

    def __init__(self, terms: Sequence[tuple[Number, Node]], constant: Number | None = None) -> None:
        parts = [child.extents for _, child in terms] + ([] if constant is None else [{}])
        names = dict.fromkeys(name for extents in parts for name in extents)
        hulls = {name: functools.reduce(Extent.hull, (extents.get(name, ZERO) for extents in parts)) for name in names}
        super().__init__(hulls, (child for _, child in terms))
        self.terms = terms
        self.copies = _copies_below(child for _, child in terms)
        self.constant = constant

    def needs(self, request: Request) -> Needs:
        return [(child, request) for _, child in self.terms]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        terms: Iterable[Tilted] = (
            term if coefficient == 1 else Tilted(term.series.scaled(domain.convert(coefficient)), term.slopes)
            for (coefficient, _), term in zip(self.terms, inputs, strict=True)
        )
        if self.constant is not None:
            terms = [*terms, Tilted(Series.constant(domain, domain.convert(self.constant), layout))]
        return functools.reduce(Tilted.plus, terms)


class Coefficient(Node):
    """One Taylor coefficient in a variable. At its neutral point that sums it out; at 0 it picks out one value."""

    __slots__ = ("child", "name", "order", "point")

    def __init__(self, child: Node, name: str, point: Scalar, order: int = 0) -> None:
        super().__init__(_without(child.extents, name), [child], 1 + order // 16)
        self.child, self.name, self.point, self.order = child, name, point, order

    @property
    def sums_out(self) -> bool:
        return not self.order and self.point == self.child.extents[self.name].neutral

    def needs(self, request: Request) -> Needs:
        return [(self.child, request.asking(self.name, self.point, self.order + 1))]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        (series,) = inputs
        return series.derivative(self.name, self.order, 1)


class Derivative(Node):
    """∂ᵏ/k! in a discrete variable whose values reach k."""

    __slots__ = ("child", "name", "order")

    def __init__(self, child: Node, name: str, order: int) -> None:
        super().__init__({**child.extents, name: _lowered(child.extents[name], order)}, [child], 1 + order // 4)
        self.child, self.name, self.order = child, name, order

    def needs(self, request: Request) -> Needs:
        name, order = self.name, self.order
        return [(self.child, request.asking(name, request.points[name], request.lengths[name] + order, order))]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        (series,) = inputs
        return series.derivative(self.name, self.order, request.lengths[self.name])


def _lowered(extent: Extent, count: int) -> Extent:
    return Extent(False, max(extent.low - count, 0), None if extent.high is None else extent.high - count)


class Compose(Node):
    """Put function(target) for `source`. The target is the source itself, or a variable that the child lacks."""

    __slots__ = ("child", "function", "source", "target")

    def __init__(self, child: Node, source: str, target: str, function: Function, extent: Extent) -> None:
        super().__init__({**_without(child.extents, source), target: extent}, [child])
        self.child, self.source, self.target, self.function = child, source, target, function

    def needs(self, request: Request) -> Needs:
        point, length = self.function.at(request.points[self.target]), request.lengths[self.target]
        return [(self.child, request.without(self.target).asking(self.source, point, length, rise=0))]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        series, function = next(iter(inputs)).renamed(self.source, self.target), self.function
        if request.lengths[self.target] == 1 or function == IDENTITY:
            return series
        if isinstance(function, Affine) and function.exponent == 1:
            return series.stretched(self.target, function.slope)
        inner = expansion(domain, function, self.target, request).without_constant()
        slopes = {name: slope for name, slope in series.slopes.items() if name != self.target}
        return Tilted(series.with_slopes(slopes).composed(self.target, inner, layout), slopes)


class Transfer(Node):
    """Add to `target` a draw for each unit of `source`: put y·h(x) for a discrete y, and s + h(x) for a continuous s.

    With δ = h(x) − h₀, that is Σⱼ (δ·y)ʲ·G⁽ʲ⁾(h₀·y)/j!, and the same without y and at s + h₀.
    """

    __slots__ = ("added", "child", "function", "source", "target")

    def __init__(self, child: Node, source: str, target: str, function: Function, added: Extent) -> None:
        super().__init__({**child.extents, target: child.extents.get(target, ZERO).plus(added)}, [child])
        self.child, self.source, self.target, self.function = child, source, target, function
        self.added = added
        if function == IDENTITY and target not in child.extents:
            self.copies = {source: 0, target: 0}

    def _terms(self, request: Request) -> int:
        """How many powers of δ matter."""
        terms, extent = request.lengths[self.target], self.extents[self.source]
        if not extent.continuous and is_zero(request.points[self.source]):
            terms = min(terms, request.lengths[self.source])
        return terms if extent.high is None else min(terms, extent.high + 1)

    def needs(self, request: Request) -> Needs:
        start, point = self.function.at(request.points[self.target]), request.points[self.source]
        length = request.lengths[self.source] + self._terms(request) - 1
        point = point + start if self.extents[self.source].continuous else point * start
        return [(self.child, request.asking(self.source, point, length, rise=0))]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        (tilted,) = inputs
        source, target, length = self.source, self.target, request.lengths[self.source]
        # Adding up in the child's orientation turns the rows round once, and not once for each term.
        working = Layout(layout.lengths, tilted.series.layout.main)
        step = expansion(domain, self.function, target, request).without_constant().fitted(working)
        stretch = mpq(1)
        if not self.extents[source].continuous:
            step *= expansion(domain, IDENTITY, source, request).fitted(working)
            stretch = self.function.at(request.points[target])
            if not isinstance(stretch, Form) and stretch:
                # Stretching once beats stretching every derivative, but divides by h₀.
                tilted, step = tilted.stretched(source, stretch), step.scaled(domain.convert(1 / stretch))
                stretch = mpq(1)
        terms, full = [], tilted.series.layout.lengths.get(source, 1)
        for order in range(self._terms(request)):
            if order:
                cut = tilted.series.truncated(target, request.lengths[target] - order)
                tilted = Tilted(cut, tilted.slopes).derivative(source, 1, full)
                tilted = Tilted(tilted.series.truncated(source, full - order), tilted.slopes)
            term = Tilted(tilted.series.truncated(source, length), tilted.slopes)
            terms.append(term if stretch == 1 else term.stretched(source, stretch))
        slopes, series = terms[0].slopes, [term.series for term in terms]
        del terms, tilted
        add_up = self._by_horner if target in self.child.extents else self._by_powers
        return Tilted(add_up(series, step, request.lengths[target]), slopes).fitted(layout)

    def _by_horner(self, terms: list[Series], step: Series, length: int) -> Series:
        """Σ stepʲ·terms[j]/j!. Every product is by a short series, which suits terms with many rows."""
        result = terms.pop().fitted(step.layout)
        while terms:
            carried = result * step.scaled(step.domain.convert(mpq(1, len(terms))))
            result = (terms.pop().fitted(step.layout) + carried).truncated(self.target, length - len(terms))
        return result

    def _by_powers(self, terms: list[Series], step: Series, length: int) -> Series:
        """The same sum with one product for each term, which suits terms that are free of the target."""
        domain, layout = step.domain, step.layout
        result, power = terms[0].fitted(layout), Series.constant(domain, domain.one, layout)
        for order, term in enumerate(terms[1:], 1):
            power *= step.scaled(domain.convert(mpq(1, order)))
            result += term.fitted(layout) * power
        return result


class Restrict(PlainNode):
    """The part of the measure where a discrete variable is `inside` a finite set of values, or outside it."""

    __slots__ = ("child", "inside", "name", "values")

    def __init__(self, child: Node, name: str, values: Collection[int], inside: bool, extent: Extent) -> None:
        super().__init__({**child.extents, name: extent}, [child], 1 + max(values) // 16)
        self.child, self.name, self.values, self.inside = child, name, values, inside

    def needs(self, request: Request) -> Needs:
        if is_zero(request.points[self.name]):
            return [(self.child, request)]
        listed = (self.child, request.asking(self.name, mpq(0), max(self.values) + 1))
        return [listed] if self.inside else [listed, (self.child, request)]

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        name, (listed, *whole) = self.name, inputs
        length = listed.layout.lengths.get(name, 1)
        if is_zero(request.points[name]):
            return listed.reweighed(name, [int((value in self.values) == self.inside) for value in range(length)])
        kept = listed.reweighed(name, [int(value in self.values) for value in range(length)])
        part = kept.moved(name, domain.convert(request.points[name]), layout)
        return part if self.inside else whole[0] - part


class Lower(PlainNode):
    """Subtract `count` from a discrete variable that is at least that large: divide by x^count."""

    __slots__ = ("child", "count", "name")

    def __init__(self, child: Node, name: str, count: int) -> None:
        super().__init__({**child.extents, name: _lowered(child.extents[name], count)}, [child])
        self.child, self.name, self.count = child, name, count

    def needs(self, request: Request) -> Needs:
        name = self.name
        if is_zero(request.points[name]):
            request = request.asking(name, mpq(0), request.lengths[name] + self.count, self.count)
        return [(self.child, request)]

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        (series,) = inputs
        if is_zero(request.points[self.name]):
            return series.lowered(self.name, self.count, request.lengths[self.name])
        return series * expansion(domain, Affine(mpq(0), mpq(1), -self.count), self.name, request).fitted(layout)
