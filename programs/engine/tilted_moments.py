"""Applying a likelihood polynomial to independent priors.

Multiplying by the value of X is θ = x·∂/∂x on a discrete variable and ∂/∂s on a continuous one, and multiplying by
exp(−rX) moves the point. When each prior has one variable, a term of the likelihood is a product of tilted moments,
one from each prior, so no joint series is needed. Otherwise θ is applied to the joint series.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, exp
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.polylogs import surjections
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.series import Layout, Series
from exactprob.programs.distributions.functions import HIGHEST_EXPANDED_MOMENT, IDENTITY, Function, Powers
from exactprob.programs.engine.graph import Needs, Node, PlainNode, Request
from exactprob.programs.engine.likelihoods import Generator, Likelihood
from exactprob.programs.engine.nodes import Leaf, Product, Sum, expansion
from exactprob.support.progress import report

# Moments become Taylor coefficients through alternating sums, which is harmless only for a few of them.
_MOST_CONVERTED_MOMENTS = 8
_LARGEST_MIXTURE = 64

# Laws, each with the factors of its share.
Mixture = list[tuple[list[Number], Function]]


class _Axis(NamedTuple):
    """One variable of a likelihood: its distinct rates, and each term's rate index and powers."""

    name: str
    continuous: bool
    rates: list[Scalar]
    tilts: list[int]
    powers: list[Powers]

    def point(self, request: Request, tilt: int) -> Scalar:
        point = request.points[self.name]
        return point - self.rates[tilt] if self.continuous else point * exp(-self.rates[tilt])

    def counts_values(self, request: Request) -> bool:
        """Whether the Taylor coefficients asked for are masses, on which a likelihood acts one by one."""
        return not self.continuous and is_zero(request.points[self.name])

    def terms_by_tilt(self) -> list[list[int]]:
        groups: list[list[int]] = [[] for _ in self.rates]
        for term, tilt in enumerate(self.tilts):
            groups[tilt].append(term)
        return groups


class Reweighted(PlainNode):
    """The product of independent priors, reweighted by a likelihood."""

    def __init__(self, priors: Sequence[Node], likelihood: Likelihood) -> None:
        extents = {name: extent for prior in priors for name, extent in prior.extents.items()}
        super().__init__(extents, priors, 1 + len(likelihood.polynomial) // 4)
        self.priors = priors
        self.likelihood = likelihood

    @cached_property
    def _method(self) -> tuple[_ByMoments | None, _ByOperators]:
        by_operators = _ByOperators(self.priors, self.likelihood)
        if any(len(prior.extents) != 1 for prior in self.priors):
            return None, by_operators
        return _ByMoments(self.priors, self.likelihood), by_operators

    def _chosen(self, request: Request) -> _ByMoments | _ByOperators:
        by_moments, by_operators = self._method
        return by_moments if by_moments is not None and by_moments.suits(request) else by_operators

    def needs(self, request: Request) -> Needs:
        return self._chosen(request).needs(request) if len(self.likelihood.polynomial) else ()

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        if not len(self.likelihood.polynomial):
            return Series(domain, layout)
        return self._chosen(request).combine(domain, request, layout, iter(inputs))


def _axis(likelihood: Likelihood, name: str, continuous: bool) -> _Axis:
    values, complements = (likelihood.exponents(Generator(kind, name)) for kind in ("value", "complement"))
    return _Axis(name, continuous, *likelihood.rates(name), list(zip(values, complements, strict=True)))


def _coefficients(domain: Domain, likelihood: Likelihood) -> list[Number]:
    """Each term's coefficient, with its irrational constants."""
    coefficients = domain.from_flint(likelihood.polynomial.coeffs())
    for generator in likelihood.generators:
        if generator.kind == "constant":
            exponents, unit = likelihood.exponents(generator), domain.convert(generator.unit)
            powers = {exponent: domain.power(unit, exponent) for exponent in set(exponents)}
            coefficients = [c * powers[exponent] for c, exponent in zip(coefficients, exponents, strict=True)]
    return coefficients


def _as_mixture(prior: Node, name: str, highest: Powers) -> Mixture:
    """A prior as a sum of laws that have a formula for their moments, or nothing if it is not one."""
    mixture: Mixture = []
    pending: list[tuple[list[Number], Node]] = [([], prior)]
    while pending and len(mixture) + len(pending) <= _LARGEST_MIXTURE:
        shares, node = pending.pop()
        if isinstance(node, Sum) and node.constant is None:
            pending += [([*shares, share], child) for share, child in node.terms]
        elif isinstance(node, Leaf) and node.function.knows_moments(prior.extents[name].continuous, highest):
            mixture.append((shares, node.function))
        else:
            return []
    return [] if pending else mixture


class _ByMoments:
    def __init__(self, priors: Sequence[Node], likelihood: Likelihood) -> None:
        self.priors = {name: prior for prior in priors for name in prior.extents}
        self.mixtures: dict[str, Mixture] = {}
        for name, prior in self.priors.items():
            value, complement = (max(likelihood.exponents(Generator(kind, name))) for kind in ("value", "complement"))
            self.mixtures[name] = _as_mixture(prior, name, (value, complement))
            if complement and not self.mixtures[name]:
                likelihood = likelihood.without_complement(name)
                highest = max(likelihood.exponents(Generator("value", name)))
                self.mixtures[name] = _as_mixture(prior, name, (highest, 0))
        self.likelihood = likelihood
        self.axes = [_axis(likelihood, name, prior.extents[name].continuous) for name, prior in self.priors.items()]

    def _values(self, axis: _Axis) -> int:
        """How many values a variable has, if summing over them is the quickest way to its moments; otherwise 0."""
        high = self.priors[axis.name].extents[axis.name].high
        return high + 1 if high is not None and high < 4 * max(axis.powers)[0] else 0

    def suits(self, request: Request) -> bool:
        def suits(axis: _Axis) -> bool:
            if axis.continuous or axis.counts_values(request):
                return True
            affordable = (
                self.mixtures[axis.name] or self._values(axis) or max(axis.powers)[0] <= HIGHEST_EXPANDED_MOMENT
            )
            return bool(affordable) and request.lengths[axis.name] <= max(_MOST_CONVERTED_MOMENTS, len(axis.tilts) // 4)

        return bool(len(self.likelihood.polynomial)) and all(map(suits, self.axes))

    def needs(self, request: Request) -> Needs:
        needs = []
        for axis in self.axes:
            prior, length = self.priors[axis.name], request.lengths[axis.name]
            if count := length if axis.counts_values(request) else self._values(axis):
                needs.append((prior, Request({axis.name: mpq(0)}, {axis.name: count})))
            elif not self.mixtures[axis.name]:
                for tilt, terms in enumerate(axis.terms_by_tilt()):
                    highest = max(axis.powers[term][0] for term in terms)
                    needs.append(
                        (prior, Request({}, {}).asking(axis.name, axis.point(request, tilt), highest + length))
                    )
        return needs

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterator[Series]) -> Series:
        tables = [self._table(domain, request, axis, inputs) for axis in self.axes]
        *others, bulk = sorted(tables, key=lambda table: table.length)
        coefficients, entries = _coefficients(domain, self.likelihood), []
        for orders in itertools.product(*(range(table.length) for table in others)):
            report("applying the likelihood")
            weights = coefficients
            for table, order in zip(others, orders, strict=True):
                weights = list(map(operator.mul, weights, table.column(order)))
            powers = {table.axis.name: order for table, order in zip(others, orders, strict=True)}
            entries += [({**powers, bulk.axis.name: k}, total) for k, total in enumerate(bulk.contracted(weights))]
        series = Series.of(domain, layout, entries)
        for axis in self.axes:
            if request.lengths[axis.name] > 1 and not axis.counts_values(request):
                series = _from_moments(series, axis, request)
        return series

    def _table(self, domain: Domain, request: Request, axis: _Axis, inputs: Iterator[Series]) -> _Masses | _Moments:
        length = request.lengths[axis.name]
        if axis.counts_values(request):
            return _Masses(domain, axis, next(inputs).listed(axis.name, length))
        moments = []
        masses = next(inputs) if self._values(axis) else None
        for tilt, terms in enumerate(axis.terms_by_tilt()):
            report("finding tilted moments", tilt, len(axis.rates))
            wanted = list({(s + k, u) for s, u in map(axis.powers.__getitem__, terms) for k in range(length)})
            point = axis.point(request, tilt)
            if masses is not None:
                tilted = masses.stretched(axis.name, domain.convert(point)).listed(axis.name, self._values(axis))
                counts = [domain.convert(value) for value in range(len(tilted))]
                values = domain.dot_products([tilted], [[domain.power(k, s) for k in counts] for s, _ in wanted])[0]
            elif mixture := self.mixtures[axis.name]:
                shares = [math.prod(map(domain.convert, own), start=domain.one) for own, _ in mixture]
                parts = [law.moments(domain, axis.continuous, point, wanted) for _, law in mixture]
                values = (
                    [domain.total(map(operator.mul, shares, own)) for own in zip(*parts, strict=True)]
                    if mixture[0][0]
                    else parts[0]
                )
            else:
                values = _moments_from_taylor(domain, next(inputs), axis, point, [s for s, _ in wanted])
            moments.append(dict(zip(wanted, values, strict=True)))
        return _Moments(domain, axis, length, moments)


def _moments_from_taylor(domain: Domain, series: Series, axis: _Axis, point: Scalar, orders: list[int]) -> list[Number]:
    count = max(orders) + 1
    if axis.continuous:
        return [series[{axis.name: order}] * domain.rising(1, order) for order in orders]
    binomial_moments = series.stretched(axis.name, domain.convert(point)).listed(axis.name, count)
    rows = surjections(orders)
    return domain.dot_products([binomial_moments], [[int(rows[s][j]) for j in range(count)] for s in orders])[0]


def _from_moments(series: Series, axis: _Axis, request: Request) -> Series:
    """Taylor coefficients from the values of θᵏ, which are the derivatives in log x."""
    domain, name, length = series.domain, axis.name, request.lengths[axis.name]
    series = series.reweighed(
        name, [math.perm(length - 1, length - 1 - k) for k in range(length)], math.factorial(length - 1)
    )
    if axis.continuous:
        return series
    logarithm = domain.polynomial([domain.convert(mpq((-1) ** (k + 1), k) if k else mpq(0)) for k in range(length)])
    series = series.composed(name, Series.along(domain, name, logarithm, length), series.layout)
    return series.stretched(name, domain.one / domain.convert(request.points[name]))


class _Moments:
    """For each term and order k, the prior's moment with k more factors of X."""

    def __init__(self, domain: Domain, axis: _Axis, length: int, moments: list[dict[Powers, Number]]) -> None:
        self.domain, self.axis, self.length, self.moments = domain, axis, length, moments

    def column(self, order: int) -> list[Number]:
        return [
            self.moments[tilt][s + order, u] for tilt, (s, u) in zip(self.axis.tilts, self.axis.powers, strict=True)
        ]

    def contracted(self, weights: list[Number]) -> list[Number]:
        return self.domain.dot_products([weights], [self.column(order) for order in range(self.length)])[0]


class _Masses:
    """For each term and value k, the prior's mass at k times the term's factor kˢ·exp(−rk)."""

    def __init__(self, domain: Domain, axis: _Axis, masses: list[Number]) -> None:
        self.domain, self.axis, self.length, self.masses = domain, axis, len(masses), masses
        steps = [domain.convert(exp(-rate)) for rate in axis.rates]
        self.decays = [[domain.power(step, value) for step in steps] for value in range(self.length)]

    def _powers(self, value: int, orders: Iterable[int]) -> list[Number]:
        base = self.domain.convert(value)
        return [self.domain.power(base, order) for order in orders]

    def column(self, value: int) -> list[Number]:
        powers = self._powers(value, (s for s, _ in self.axis.powers))
        return [self.masses[value] * self.decays[value][t] * x for t, x in zip(self.axis.tilts, powers, strict=True)]

    def contracted(self, weights: list[Number]) -> list[Number]:
        domain = self.domain
        orders = {s: index for index, (s, _) in enumerate(set(self.axis.powers))}
        rows: list[list[Number]] = [[domain.zero] * len(orders) for _ in self.axis.rates]
        for weight, tilt, (s, _) in zip(weights, self.axis.tilts, self.axis.powers, strict=True):
            rows[tilt][orders[s]] += weight
        by_tilt = domain.dot_products(rows, [self._powers(value, orders) for value in range(self.length)])
        return [
            mass * domain.dot_products([sums], [decays])[0][0]
            for mass, sums, decays in zip(self.masses, zip(*by_tilt, strict=True), self.decays, strict=True)
        ]


class _ByOperators:
    def __init__(self, priors: Sequence[Node], likelihood: Likelihood) -> None:
        self.prior = priors[0] if len(priors) == 1 else Product(priors)
        self._given = likelihood

    @cached_property
    def likelihood(self) -> Likelihood:
        likelihood = self._given
        for generator in self._given.generators:
            if generator.kind == "complement":
                likelihood = likelihood.without_complement(generator.variable)
        return likelihood

    @cached_property
    def axes(self) -> list[_Axis]:
        names = dict.fromkeys(generator.variable for generator in self.likelihood.generators if generator.variable)
        return [_axis(self.likelihood, name, self.prior.extents[name].continuous) for name in names]

    @cached_property
    def groups(self) -> dict[tuple[int, ...], list[int]]:
        """The terms that share a point."""
        groups = defaultdict(list)
        for term in range(len(self.likelihood.polynomial)):
            groups[tuple(axis.tilts[term] for axis in self.axes)].append(term)
        return groups

    def needs(self, request: Request) -> Needs:
        needs = []
        for tilts, terms in self.groups.items():
            asked = request
            for axis, tilt in zip(self.axes, tilts, strict=True):
                extra = 0 if axis.counts_values(request) else max(axis.powers[term][0] for term in terms)
                asked = asked.asking(axis.name, axis.point(request, tilt), request.lengths[axis.name] + extra, extra)
            needs.append((self.prior, asked))
        return needs

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterator[Series]) -> Series:
        coefficients = _coefficients(domain, self.likelihood)

        def applied(series: Series, terms: list[int], axes: list[_Axis]) -> Series:
            if not axes:
                return series.fitted(layout).scaled(domain.total(coefficients[term] for term in terms))
            axis, result, done = axes[0], Series(domain, layout), 0
            for order, sharing in itertools.groupby(
                sorted(terms, key=axis.powers.__getitem__), axis.powers.__getitem__
            ):
                series, done = _theta(series, axis, request, order[0] - done), order[0]
                result += applied(series.lowered(axis.name, 0, request.lengths[axis.name]), list(sharing), axes[1:])
            return result

        result = Series(domain, layout)
        for (tilts, terms), series in zip(self.groups.items(), inputs, strict=True):
            for axis, tilt in zip(self.axes, tilts, strict=True):
                if axis.rates[tilt] and not axis.continuous:
                    series = series.stretched(axis.name, domain.convert(exp(-axis.rates[tilt])))
            result += applied(series, terms, self.axes)
        return result


def _theta(series: Series, axis: _Axis, request: Request, times: int) -> Series:
    name, length = axis.name, series.layout.lengths.get(axis.name, 1)
    if axis.counts_values(request):
        return series.reweighed(name, [value**times for value in range(length)])
    if axis.continuous:
        return series.derivative(name, times, length - times).scaled(series.domain.rising(1, times))
    variable = expansion(series.domain, IDENTITY, name, request.asking(name, request.points[name], 2))
    for remaining in range(length - 1, length - 1 - times, -1):
        series = series.derivative(name, 1, remaining)
        series *= variable.fitted(series.layout)
    return series
