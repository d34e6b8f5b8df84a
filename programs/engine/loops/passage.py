"""The first passage of a walk that steps down by at most 1, for any step law."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from gmpy2 import mpq

from exactprob.exact.closed.fixed_points import UNKNOWN, fixed_point, has_formula
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import is_zero, sign
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.domains.series import Index, Layout, Series
from exactprob.exact.domains.tilted_series import Tilted
from exactprob.programs.distributions.functions import IDENTITY
from exactprob.programs.engine.graph import (
    Extent,
    FormulaDomain,
    ImplicitFunctionError,
    Needs,
    Node,
    PlainNode,
    Request,
    evaluate,
    steep_slope,
)
from exactprob.programs.engine.nodes import expansion
from exactprob.support.progress import report

# Above any threshold at which the cost of a node makes others multiply it out.
_WORK = 100
_NO_FORMULA = "this needs a formula for the first passage of a walk, which has none"


class Passage(Node):
    """K(z, U(z)), where K is the child and U is the least solution of U = F(z, U), with F the weight of a `fall`.

    The terms of `equation` add up to F − u without its denominator, which keeps its series short in z. About a root
    (z₀, u₀), write it as t = H(z, t) with t = u − u₀ and H(z₀, t) = 0. Lagrange's inversion then gives

        K(z, U) = Σₘ [tᵐ] K·(1 − ∂H/∂t)·Hᵐ,

    moments about z₀ = 1 and masses about z₀ = 0 alike. Cost: n products by H, for n coefficients.
    """

    def __init__(self, child: Node, variable: str, fall: Node, equation: Sequence[Node]) -> None:
        self.moving = [name for name in fall.extents if name != variable]
        extents = {name: extent for name, extent in child.extents.items() if name != variable}
        extents |= {name: Extent(fall.extents[name].continuous) for name in self.moving}
        super().__init__(extents, [child, *equation], _WORK)
        self.child, self.variable, self.fall, self.equation = child, variable, fall, equation
        self._roots: dict[tuple[Scalar, ...], tuple[Scalar, bool]] = {}

    def _root(self, request: Request) -> tuple[Scalar, bool]:
        """U at the point, and whether it is a double root there, as for a walk without drift."""
        point = tuple(request.points[name] for name in self.moving)
        if point not in self._roots:
            self._roots[point] = self._least_root(Request(request.points, dict.fromkeys(request.points, 1)))
        return self._roots[point]

    def _least_root(self, request: Request) -> tuple[Scalar, bool]:
        """F is convex on [0, 1] and at most 1 there, so it has one fixed point below 1 or none."""

        def fall(point: Scalar, order: int = 0) -> Scalar:
            (series,) = evaluate(EXACT, [(self.fall, request.asking(self.variable, point, order + 1))])
            return series[{self.variable: order}]

        if is_zero(at_zero := fall(mpq(0))):
            return mpq(0), False
        if self.variable not in self.fall.extents:
            return at_zero, False
        if any(symbols_of(request.points[name]) for name in self.moving):
            raise ImplicitFunctionError(_NO_FORMULA)
        if is_zero(fall(mpq(1)) - 1) and (drift := sign(fall(mpq(1), 1) - 1)) <= 0:
            return mpq(1), not drift
        return fixed_point(fall(parameter(UNKNOWN)), sign(at_zero)), False

    def _order(self, request: Request) -> int:
        return int(min(sum(request.lengths[name] - 1 for name in self.moving), request.degree))

    def check(self, domain: Domain, request: Request) -> None:
        super().check(domain, request)
        if isinstance(domain, FormulaDomain) and request.degree and not has_formula(self._root(request)[0]):
            raise ImplicitFunctionError(_NO_FORMULA)

    def needs(self, request: Request) -> Needs:
        root, order = self._root(request)[0], self._order(request)
        longer = request.asking(self.variable, root, order + 2, rise=1)
        child = self.child, request.asking(self.variable, root, order + 1, rise=0)
        return [child, *((term, longer) for term in self.equation if order)]

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        name, order = self.variable, self._order(request)
        if not order:
            return next(iter(inputs)).fitted(layout)
        working, alone = Layout({**layout.lengths, name: order + 2}, name), Layout({name: order + 2})
        child, *equation = (_tilted_only_in(name, own.fitted(working)) for own in inputs)
        changes = [Tilted(_without_first_row(own.series), own.slopes) for own in equation]
        change = functools.reduce(Tilted.plus, [own for own in changes if own.series.rows] or changes)
        if self._root(request)[1]:
            return Tilted(
                child.plain().composed(name, change.series.fitted(layout).scaled(steep_slope(domain)), layout)
            )
        at_point = sum((own.fitted(alone).plain() for own in equation), Series(domain, alone))
        divisor = at_point.lowered(name, 1, order + 1).scaled(-domain.one)
        step = change.times(Tilted(divisor.inverse_root(1).fitted(working)))
        term = Tilted(step.derivative(name, 1, order + 2).series.fitted(working).scaled(-domain.one), step.slopes)
        # The parts K·Hᵐ and −K·∂H/∂t·Hᵐ have different exponentials, and so are kept apart.
        parts = [child, child.times(term)] if step.slopes else [child.plus(child.times(term))]
        terms: dict[Index, list[Number]] = defaultdict(list)
        for power in range(order + 1):
            report("inverting the steps of a walk", power, order + 1)
            for index, coefficient in (pair for part in parts for pair in part.column(power)):
                terms[index].append(coefficient)
            parts = [part.times(step) for part in parts]
        entries = ((dict(zip(working.others, index, strict=True)), domain.total(own)) for index, own in terms.items())
        return Tilted(Series.of(domain, layout, entries))


def _tilted_only_in(name: str, tilted: Tilted) -> Tilted:
    slopes = {name: tilted.slopes[name]} if name in tilted.slopes else {}
    return Tilted(tilted.with_slopes(slopes), slopes)


def _without_first_row(series: Series) -> Series:
    return Series(series.domain, series.layout, ((index, row) for index, row in series.rows.items() if any(index)))


class Slope(PlainNode):
    """(f(x) − f(y))/(x − y), for the child f, its variable x and a new variable y."""

    def __init__(self, child: Node, name: str, other: str) -> None:
        extent = child.extents[name]._replace(low=0)
        super().__init__({**child.extents, name: extent, other: extent}, [child])
        self.child, self.name, self.other = child, name, other

    def _meet(self, request: Request) -> bool:
        return is_zero(request.points[self.name] - request.points[self.other])

    def needs(self, request: Request) -> Needs:
        name, other, rest = self.name, self.other, request.without(self.other)
        if self._meet(request):
            length = request.lengths[name] + request.lengths[other]
            return [(self.child, rest.asking(name, request.points[name], length, rise=1))]
        return [(self.child, rest), (self.child, rest.asking(name, request.points[other], request.lengths[other], 0))]

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        name, other = self.name, self.other
        if self._meet(request):
            entries = (
                ({**powers, name: powers[name] - 1 - power, other: power}, value)
                for powers, value in next(iter(inputs)).entries()
                for power in range(min(powers.get(name, 0), request.lengths[other]))
            )
            return Series.of(domain, layout, entries)
        here, there = inputs
        first, second = (expansion(domain, IDENTITY, own, request).fitted(layout) for own in (name, other))
        return (here.fitted(layout) - there.renamed(name, other).fitted(layout)) * (first - second).inverse_root(1)
