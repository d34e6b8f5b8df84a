"""The weight of a row: a number times independent generating functions of the variables that are not in the table."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.series import Layout, Series
from exactprob.programs.engine.graph import Extent, Node, Request, evaluate
from exactprob.programs.engine.likelihoods import CERTAIN, Likelihood
from exactprob.programs.engine.nodes import Coefficient, Leaf, Product, Sum, Transfer
from exactprob.programs.engine.tilted_moments import Reweighted


class Factored:
    """coefficient·Π parts. No two parts share a variable, and at most one has none.

    Sums keep what both sides share as a factor, and add likelihoods as polynomials when the priors are the same.
    """

    __slots__ = ("coefficient", "parts")

    def __init__(self, coefficient: Number, parts: tuple[Node, ...]) -> None:
        self.coefficient = coefficient
        self.parts = parts

    def __mul__(self, other: Weight) -> Factored:
        if not isinstance(other, Factored):
            return Factored(self.coefficient * other, self.parts)
        return Factored(self.coefficient * other.coefficient, functools.reduce(_joined, other.parts, self.parts))

    def __add__(self, other: Weight) -> Weight:
        coefficient, parts = split(other)
        shared = tuple(part for part in self.parts if part in parts)
        sides = [(c, [part for part in own if part not in shared]) for c, own in (split(self), (coefficient, parts))]
        if not sides[0][1] and not sides[1][1]:
            total = self.coefficient + coefficient
            return total if total == 0 else Factored(total, shared)
        return Factored(self.coefficient**0, _joined(shared, _added_likelihoods(sides) or _added(sides)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Factored:
        return Factored(-self.coefficient, self.parts)

    def __sub__(self, other: Weight) -> Weight:
        return self + -other

    def __rsub__(self, other: Weight) -> Weight:
        return -self + other


# A plain number serves when there is no generating function.
Weight: TypeAlias = Factored | Number


def split(weight: Weight) -> tuple[Number, tuple[Node, ...]]:
    return (weight.coefficient, weight.parts) if isinstance(weight, Factored) else (weight, ())


def assembled(coefficient: Number, parts: Iterable[Node]) -> Weight:
    joined: tuple[Node, ...] = functools.reduce(_joined, parts, ())
    return Factored(coefficient, joined) if joined else coefficient


def _joined(parts: tuple[Node, ...], new: Node) -> tuple[Node, ...]:
    apart, meeting = list[Node](), list[Node]()
    for part in parts:
        meets = not part.extents.keys().isdisjoint(new.extents) if new.extents else not part.extents
        (meeting if meets else apart).append(part)
    return (*apart, _multiplied([*meeting, new]))


def _multiplied(parts: list[Node]) -> Node:
    """A sum of two draws from one family, such as Poisson, is one draw."""
    match parts:
        case [Leaf() as first, Leaf() as second] if function := first.function.times(second.function):
            return Leaf(first.name, function, first.extents[first.name].plus(second.extents[first.name]))
    return product_of(parts)


def product_of(parts: Sequence[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Product(parts)


def as_node(weight: Weight) -> Node:
    coefficient, parts = split(weight)
    if not parts:
        return Sum([], coefficient)
    return product_of(parts) if coefficient == 1 else Sum([(coefficient, product_of(parts))])


def _added(sides: list[tuple[Number, list[Node]]]) -> Node:
    constant = next((coefficient for coefficient, parts in sides if not parts), None)
    return Sum([(coefficient, product_of(parts)) for coefficient, parts in sides if parts], constant)


class _Weighed(NamedTuple):
    """Parts seen as priors times a likelihood, with some variables then summed out."""

    priors: list[Node]
    likelihood: Likelihood
    hidden: frozenset[str]

    @classmethod
    def of(cls, parts: Sequence[Node]) -> _Weighed:
        priors, likelihoods, hidden = list[Node](), [], set[str]()
        for part in parts:
            inner = part
            while isinstance(inner, Coefficient) and inner.sums_out:
                inner = inner.child
            if isinstance(inner, Reweighted) and part.extents:
                priors += inner.priors
                likelihoods.append(inner.likelihood)
                hidden |= inner.extents.keys() - part.extents.keys()
            else:
                priors.append(part)
        return cls(priors, functools.reduce(operator.mul, likelihoods) if likelihoods else CERTAIN, frozenset(hidden))

    def node(self, likelihood: Likelihood) -> Node:
        node: Node = Reweighted(self.priors, likelihood)
        for name in sorted(self.hidden):
            node = Coefficient(node, name, node.extents[name].neutral)
        return node


def _added_likelihoods(sides: list[tuple[Number, list[Node]]]) -> Node | None:
    (a, first), (b, second) = sides
    if not all(isinstance(coefficient, mpq | Ratio | Form) for coefficient in (a, b)):
        return None
    left, right = _Weighed.of(first), _Weighed.of(second)
    # A variable that was summed out may have been drawn again, under the same name.
    names = [name for prior in left.priors for name in prior.extents]
    if set(left.priors) != set(right.priors) or left.hidden != right.hidden or len(set(names)) < len(names):
        return None
    return left.node(left.likelihood.scaled(a) + right.likelihood.scaled(b))


def weighed(weight: Weight, name: str, likelihood: Likelihood) -> Weight:
    """Multiply by a likelihood in one variable. A copy passes it on to its original."""

    def reweighed(part: Node) -> Node:
        if isinstance(part, Transfer) and name in part.copies:
            original = _reweighed(part.child, likelihood.renamed(name, part.source))
            return Transfer(original, part.source, part.target, part.function, part.extents[part.target])
        return _reweighed(part, likelihood)

    return summed([changed(branch, name, reweighed) for branch in branches(weight, name)])


def reweighted(parts: Sequence[Node], likelihood: Likelihood, kept: Collection[str]) -> Node | None:
    """The product of independent parts and a likelihood, in the variables that are `kept`. None if names clash."""
    seen = _Weighed.of(parts)
    names = [name for prior in seen.priors for name in prior.extents]
    if len(set(names)) < len(names):
        return None
    return seen._replace(hidden=frozenset(names).difference(kept)).node(seen.likelihood * likelihood)


def _reweighed(part: Node, likelihood: Likelihood) -> Node:
    seen = _Weighed.of([part])
    return seen.node(seen.likelihood * likelihood)


def branches(weight: Weight, name: str) -> list[Weight]:
    """The weight as a sum in which no copy of or to a variable is hidden inside a sum or product.

    That way `R := A` on one branch and `R := B` on another, then an observation of R, is a likelihood in A and B.
    """
    part = part_with(weight, name)
    if part is None or name not in part.copies or isinstance(part, Transfer):
        return [weight]
    own, parts = split(weight)
    rest = [other for other in parts if other is not part]
    if isinstance(part, Product):
        return branches(assembled(own, [*rest, *part.children]), name)
    assert isinstance(part, Sum)
    if part.constant is not None or any(child.extents.keys() != part.extents.keys() for _, child in part.terms):
        return [weight]
    terms = (assembled(own * coefficient, [*rest, child]) for coefficient, child in part.terms)
    return [branch for term in terms for branch in branches(term, name)]


def summed(weights: Sequence[Weight]) -> Weight:
    return sum(weights[1:], weights[0])


def part_with(weight: Weight, name: str) -> Node | None:
    return next((part for part in split(weight)[1] if name in part.extents), None)


def extent_of(weight: Weight, name: str) -> Extent | None:
    part = part_with(weight, name)
    return None if part is None else part.extents[name]


def extents_of(weight: Weight) -> dict[str, Extent]:
    return {name: extent for part in split(weight)[1] for name, extent in part.extents.items()}


def replaced(weight: Weight, name: str, part: Node) -> Weight:
    """The weight with another part for the one that holds a variable."""
    coefficient, parts = split(weight)
    return Factored(coefficient, _joined(tuple(other for other in parts if name not in other.extents), part))


def changed(weight: Weight, name: str, change: Callable[[Node], Node]) -> Weight:
    """The weight with the part that holds a variable changed."""
    (own,) = (part for part in split(weight)[1] if name in part.extents)
    return replaced(weight, name, change(own))


def expansions(domain: Domain, asked: Sequence[tuple[Weight, Request]]) -> list[Series]:
    """The series of several weights, evaluated together so that they share work. Variables not named are summed out."""
    needs = []
    for weight, request in asked:
        if isinstance(weight, Factored):
            neutral = {name: extent.neutral for name, extent in extents_of(weight).items()}
            whole = Request({**neutral, **request.points}, {**dict.fromkeys(neutral, 1), **request.lengths})
            needs.append((product_of(weight.parts), whole))
    answers = iter(evaluate(domain, needs))
    return [
        next(answers).scaled(domain.shared_factor(domain.convert(weight.coefficient)))
        if isinstance(weight, Factored)
        else Series.constant(domain, domain.convert(weight), Layout(request.lengths))
        for weight, request in asked
    ]


def totals(domain: Domain, weights: Iterable[Weight]) -> list[Number]:
    """Each weight with all its variables summed out."""
    weights = list(weights)
    series = iter(expansions(domain, [(weight, Request({}, {})) for weight in weights if isinstance(weight, Factored)]))
    return [next(series)[{}] if isinstance(weight, Factored) else domain.convert(weight) for weight in weights]
