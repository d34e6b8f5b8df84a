"""The generating functions that solved loops give."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, power, symbols_of
from exactprob.exact.closed.normal import is_zero, sign, square_root
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, polynomials_of
from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.domains.series import Layout, Series
from exactprob.programs.engine.graph import ZERO, Extent, Needs, Node, PlainNode, Request, steep_slope
from exactprob.programs.engine.weights import Factored, Weight, expansions, extents_of, split
from exactprob.support.errors import LimitError
from exactprob.support.progress import report


def value_at(weight: Weight, request: Request) -> Scalar:
    """A weight's exact value at a request's point."""
    return expansions(EXACT, [(weight, Request(request.points, dict.fromkeys(request.points, 1)))])[0][{}]


def _unbounded(nodes: Iterable[Node]) -> dict[str, Extent]:
    return {name: Extent(extent.continuous) for node in nodes for name, extent in node.extents.items()}


class Rational(PlainNode):
    """A rational function of other nodes, and of constants. Its denominator is not 0 at any point asked for."""

    def __init__(self, ratio: Ratio, nodes: Mapping[str, Node], constants: Mapping[str, Scalar]) -> None:
        extents = dict.fromkeys(_unbounded(nodes.values()), ZERO)
        lowest = ratio.numerator.term_content().degrees()
        for symbol, low, high, below in zip(
            ratio.symbols, lowest, ratio.numerator.degrees(), ratio.denominator.degrees(), strict=True
        ):
            for name, extent in nodes[symbol].extents.items() if symbol in nodes else ():
                own = extent.times(Extent(False, int(low), None if below else int(high)))
                extents[name] = extents[name].plus(own._replace(continuous=extent.continuous))
        super().__init__(extents, nodes.values(), 1 + len(ratio.numerator) // 8)
        self.ratio, self.nodes, self.constants = ratio, nodes, constants

    def needs(self, request: Request) -> Needs:
        return [(node, request) for node in self.nodes.values()]

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        arguments = list(zip(self.nodes, inputs, strict=True))
        arguments += [(s, Series.constant(domain, domain.convert(c), layout)) for s, c in self.constants.items()]

        def horner(polynomial: Coefficient, arguments: list[tuple[str, Series]]) -> Series:
            if not isinstance(polynomial, Ratio) or not arguments:
                return Series.constant(domain, domain.convert(polynomial), layout)
            (symbol, argument), result = arguments[0], Series(domain, layout)
            for coefficient in reversed(fraction_in(polynomial, symbol)[0]):
                result = result * argument + horner(coefficient, arguments[1:]) if coefficient else result * argument
            return result

        top, bottom = (horner(polynomial, arguments) for polynomial in polynomials_of(self.ratio))
        return top * bottom.inverse_root(1)


class SquareRoot(PlainNode):
    def __init__(self, child: Node) -> None:
        super().__init__(_unbounded([child]), [child])
        self.child = child

    def needs(self, request: Request) -> Needs:
        return [(self.child, request)]

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        (series,) = inputs
        if not is_zero(value := value_at(Factored(mpq(1), (self.child,)), request)):
            monic = Series.constant(domain, domain.one, layout)
            monic += series.without_constant().scaled(domain.one / domain.convert(value))
            return (monic * monic.inverse_root(2)).scaled(domain.convert(square_root(value)))
        return series.without_constant().scaled(steep_slope(domain)) if layout.lengths else Series(domain, layout)


class Paired(PlainNode):
    """Σₙ gₙ·Rₙ, where gₙ is the child's coefficient of variableⁿ and the Rₙ obey a linear recurrence.

    The map from variableⁿ to Rₙ vanishes on multiples of the recurrence's polynomial P. So the child can be replaced by
    the polynomial that matches it at P's roots, to as high an order as the request needs.
    `factors` are those of P, monic and of degree 1 or 2, without their leading 1; `initial` are the first Rₙ.
    """

    def __init__(
        self,
        child: Node,
        variable: str,
        recurrence: Sequence[Weight],
        factors: Sequence[tuple[Sequence[Weight], int]],
        initial: Sequence[Weight],
    ) -> None:
        extents = {name: extent for name, extent in child.extents.items() if name != variable}
        extents |= _unbounded(part for weight in (*recurrence, *initial) for part in split(weight)[1])
        super().__init__(extents, [child], 16)
        self.child, self.variable = child, variable
        self.recurrence, self.factors, self.initial = recurrence, factors, initial

    def _knots(self, request: Request) -> list[tuple[Scalar, int]]:
        """P's distinct roots at the point, and how often to match the child at each."""
        knots: list[tuple[Scalar, int]] = []
        for coefficients, multiplicity in self.factors:
            # A factor's roots move with its own variables, by terms whose powers past this order are cut off.
            moving = {name for weight in coefficients for name in extents_of(weight)}
            order = sum(request.lengths[name] - 1 for name in moving)
            for root in _roots([value_at(weight, request) for weight in coefficients]):
                index = next((i for i, (known, _) in enumerate(knots) if is_zero(known - root)), len(knots))
                earlier = knots[index][1] if index < len(knots) else 0
                knots[index : index + 1] = [(root, earlier + multiplicity + order)]
        return knots

    def needs(self, request: Request) -> Needs:
        return [(self.child, request.asking(self.variable, root, count)) for root, count in self._knots(request)]

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        def expanded(weights: Iterable[Weight]) -> list[Series]:
            return expansions(domain, [(weight, request) for weight in weights])

        knots, initial = self._knots(request), expanded(self.initial)
        if len(knots) == len(self.factors) == len(initial):
            return self._by_powers(expanded(-constant for (constant,), _ in self.factors), initial, inputs)
        return self._by_differences(knots, expanded(self.recurrence), initial, inputs)

    def _by_powers(self, roots: list[Series], initial: list[Series], inputs: Iterable[Series]) -> Series:
        """With simple, distinct roots Rₙ = Σ cᵢ·rᵢⁿ, so the sum is Σ cᵢ·child(rᵢ)."""
        result = Series(initial[0].domain, initial[0].layout)
        for root, child in zip(roots, inputs, strict=True):
            sequence = initial
            for other in (other for other in roots if other is not root):
                scale = (root - other).inverse_root(1)
                sequence = [(later - earlier * other) * scale for earlier, later in itertools.pairwise(sequence)]
            result += sequence[0] * child.composed(self.variable, root.without_constant(), result.layout)
        return result

    def _by_differences(
        self, knots: list[tuple[Scalar, int]], recurrence: list[Series], initial: list[Series], inputs: Iterable[Series]
    ) -> Series:
        domain, layout = initial[0].domain, initial[0].layout
        taylor = [
            [series.lowered(self.variable, order, 1) for order in range(count)]
            for series, (_, count) in zip(inputs, knots, strict=True)
        ]
        owners = [index for index, (_, count) in enumerate(knots) for _ in range(count)]
        roots = [domain.convert(root) for root, _ in knots]
        zero = Series(domain, layout)
        # Newton's form: divided differences, times Π(variable − knot) modulo P.
        basis = [Series.constant(domain, domain.one, layout), *[zero] * (len(initial) - 1)]
        differences, reduced = [zero] * len(owners), [zero] * len(basis)
        for level, owner in enumerate(owners):
            report("summing over a counter", level, len(owners))
            differences = [
                taylor[first][level]
                if first == last
                else (differences[i + 1] - differences[i]).scaled(domain.one / (roots[last] - roots[first]))
                for i, (first, last) in enumerate(zip(owners, owners[level:], strict=False))
            ]
            reduced = [total + differences[0] * own for total, own in zip(reduced, basis, strict=True)]
            basis = [
                lower - own.scaled(roots[owner]) - basis[-1] * coefficient
                for lower, own, coefficient in zip([zero, *basis], basis, recurrence, strict=False)
            ]
        return sum(map(Series.__mul__, reduced, initial), zero)


def _roots(coefficients: Sequence[Scalar]) -> list[Scalar]:
    if len(coefficients) == 1:
        return [-coefficients[0]]
    constant, linear = coefficients
    discriminant = linear * linear - 4 * constant
    if not symbols_of(discriminant) and sign(discriminant) < 0:
        raise LimitError("the solution of a loop needs complex numbers here, which closed forms do not hold")
    root = _either_square_root(discriminant)
    return [(root - linear) / 2, (-root - linear) / 2]


def _either_square_root(value: Scalar) -> Scalar:
    """One of the two, so that squares come out whatever their sign."""
    if not isinstance(value, Ratio):
        return square_root(value)
    outside = math.prod(factor ** int(count / 2) for factor, count in value.factors()[1])
    return outside * power(value / outside**2, mpq(1, 2))
