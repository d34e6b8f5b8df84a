"""Summing out latent counts that were drawn at shared, random rates, as at each site of a survey.

Given the rates λ, a Poisson draw has the function exp(λ·(x − 1)). Thinning and observing keep that a polynomial times
an exponential, so what a block of such steps leaves behind is a likelihood P(λ)·exp(−r·λ). It is found once, with
symbols for the rates. Otherwise every block would work on series in the rates as long as all the later data.
"""

from __future__ import annotations

from typing import NamedTuple, assert_never

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, Scalar, exp, from_terms, symbols_of, terms_of
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.exact.closed.special import log
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.programs.distributions.functions import Affine, Exponential
from exactprob.programs.engine.graph import Extent, Node, Request, evaluate
from exactprob.programs.engine.likelihoods import Generator, Likelihood
from exactprob.programs.engine.nodes import Coefficient, Compose, Derivative, Leaf, Lower, Product, Restrict, Transfer
from exactprob.programs.engine.tilted_moments import Reweighted
from exactprob.programs.engine.weights import product_of, reweighted

_RATE = "#rate "
# Past this many nodes and observed units in one block, exact polynomials in the rates cost more than they save.
_MOST_WORK = 200


class _NoLikelihoodError(Exception):
    pass


class _Block(NamedTuple):
    """A node is its `priors`, reweighted by the value of `given`, which has symbols for their variables."""

    priors: list[Node]
    given: Node


def collected(node: Coefficient) -> Node:
    """The same function as priors times a likelihood, if it ends such a block and that follows another."""
    try:
        block = _block(node)
        if not any(map(_has_observations, block.priors)):
            return node
        priors = [
            _as_likelihood(own, _block(own)) if isinstance(own, Coefficient) and _is_block(own) else own
            for own in block.priors
        ]
        return _as_likelihood(node, block._replace(priors=priors))
    except _NoLikelihoodError:
        return node


def _is_block(node: Coefficient) -> bool:
    return not isinstance(_under_sums(node), Reweighted)


def _under_sums(node: Node) -> Node:
    while isinstance(node, Coefficient) and node.sums_out:
        node = node.child
    return node


def _has_observations(node: Node) -> bool:
    return isinstance(node, Coefficient | Reweighted)


def _block(top: Coefficient) -> _Block:
    priors: list[Node] = []
    work = 0

    def given(node: Node, rates: frozenset[str]) -> list[Node]:
        """The factors of the node's function at fixed rates. `_MOST_WORK` bounds the depth."""
        nonlocal work
        work += 1 + (node.order if isinstance(node, Derivative | Coefficient) else 0)
        is_apart = node is not top and rates.isdisjoint(node.extents)
        if work + is_apart * node.cost > _MOST_WORK:
            raise _NoLikelihoodError
        if is_apart:
            return [node]
        if isinstance(node, Product):
            return [factor for child in node.children for factor in given(child, rates)]
        if node is not top and rates.issuperset(node.extents):
            priors.append(node)
            return []
        if isinstance(node, Coefficient) and _ends_a_rate(node, rates):
            return given(node.child, rates | {node.name})
        has_rate = isinstance(node, Compose) or (isinstance(node, Transfer) and node.source in rates)
        if isinstance(node, Transfer | Compose) and has_rate and (draw := _draw(node, rates)):
            return [*given(node.child, rates | {node.source}), draw]
        if not isinstance(node, Transfer | Compose | Coefficient | Derivative | Restrict | Lower):
            raise _NoLikelihoodError
        if not rates.isdisjoint((node.source, node.target) if isinstance(node, Transfer | Compose) else (node.name,)):
            raise _NoLikelihoodError
        return [_over(node, product_of(given(node.child, rates)))]

    if not top.extents:
        raise _NoLikelihoodError
    block = _Block(priors, product_of(given(top, frozenset(top.extents))))
    names = [name for prior in priors for name in prior.extents]
    if len(set(names)) < len(names):
        # Something was added to a rate.
        raise _NoLikelihoodError
    return block


def _ends_a_rate(node: Coefficient, rates: frozenset[str]) -> bool:
    below = node.child
    return node.sums_out and isinstance(below, Transfer) and below.source == node.name and bool(_draw(below, rates))


def _draw(node: Transfer | Compose, rates: frozenset[str]) -> Leaf | None:
    """What a node adds to its target when its source is fixed, if that is a Poisson draw."""
    if node.target in rates or node.target == node.source:
        return None
    function, rate = node.function, parameter(_RATE + node.source)
    if not isinstance(function, Affine | Exponential) or node.extents[node.target].continuous:
        return None
    if isinstance(function, Affine) != node.child.extents[node.source].continuous:
        return None
    if isinstance(function, Affine) and function.exponent != 1:
        return None
    return Leaf(node.target, Exponential(rate * function.offset, rate * function.slope), Extent())


def _over(node: Transfer | Compose | Coefficient | Derivative | Restrict | Lower, child: Node) -> Node:
    match node:
        case Transfer():
            return Transfer(child, node.source, node.target, node.function, node.added)
        case Compose():
            return Compose(child, node.source, node.target, node.function, node.extents[node.target])
        case Coefficient():
            return Coefficient(child, node.name, node.point, node.order)
        case Derivative():
            return Derivative(child, node.name, node.order)
        case Restrict():
            return Restrict(child, node.name, node.values, node.inside, node.extents[node.name])
        case Lower():
            return Lower(child, node.name, node.count)
        case _:
            assert_never(node)


def _as_likelihood(node: Node, block: _Block) -> Node:
    (series,) = evaluate(EXACT, [(block.given, Request({}, {}))])
    terms = [
        _polynomial(c) * _exponential(from_terms({monomial: mpq(1)})) for monomial, c in terms_of(series[{}]).items()
    ]
    if not terms or (result := reweighted(block.priors, sum(terms[1:], terms[0]), node.extents)) is None:
        raise _NoLikelihoodError
    return result


def _polynomial(value: Scalar) -> Likelihood:
    if not isinstance(value, Ratio):
        return Likelihood.monomial({}, value)
    if not value.denominator.is_constant() or not all(symbol.startswith(_RATE) for symbol in value.symbols):
        raise _NoLikelihoodError
    generators = tuple(Generator("value", symbol.removeprefix(_RATE)) for symbol in value.symbols)
    return Likelihood(generators, value.numerator / value.denominator)


def _exponential(unit: Scalar) -> Likelihood:
    if not symbols_of(unit):
        return Likelihood.monomial({}).scaled(unit)
    if isinstance(exponent := log(unit), Form) or (linear := _polynomial(exponent)).polynomial.total_degree() > 1:
        raise _NoLikelihoodError
    result = Likelihood.monomial({})
    for powers, coefficient in zip(linear.polynomial.monoms(), linear.coefficients, strict=True):
        if not any(powers):
            result = result.scaled(exp(coefficient))
        elif coefficient > 0:
            raise _NoLikelihoodError
        else:
            result *= Likelihood.observed(linear.generators[powers.index(1)].variable, 0, rate=-coefficient)
    return result
