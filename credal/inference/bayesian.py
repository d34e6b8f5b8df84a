"""Posteriors in Bayesian networks, by variable elimination over integers, floats or closed forms.

    P(x | e) ∝ Σ_rest Π_v P(v | parents), over the ancestors of X and of the evidence

Cost: exponential in the treewidth of those ancestors. Where only some digits are asked for and the integers would grow
long, floats with a proved error take their place.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor, Factors, connected_to, shaped
from exactprob.credal.inference.feasibility import allowing_evidence
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme
from exactprob.exact.decimals import common_decimal
from exactprob.exact.elimination import passes
from exactprob.exact.elimination.enclosed import NATIVE_BITS, EnclosedAlgebra
from exactprob.exact.elimination.tree import EliminationTree

Posteriors = dict[str, list[tuple[Extreme, Extreme]]]

# About as many products as can be done while a separate elimination handles one more factor.
_PRODUCTS_PER_FACTOR = 500
# Integers are kept if they should take under about half a second.
_AFFORDABLE_NANOSECONDS = 5 * 10**8


class _Elimination(NamedTuple):
    """The tree's first leaves are tables of ones over the targets, so that the rest is each one's marginal."""

    targets: Sequence[str]
    factors: Sequence[Factor]
    tree: EliminationTree

    def tables(self) -> list[np.ndarray]:
        sizes, dtype = self.tree.sizes, self.factors[0].table.dtype
        ones = [np.ones((1, sizes[variable]), dtype=dtype) for (variable,) in self.tree.scopes[: len(self.targets)]]
        return ones + [shaped(factor.table, factor.scope, sizes) for factor in self.factors]


def bayesian_bounds(question: Question) -> Answer:
    """The posteriors of a precise network, as bounds that meet."""
    factors = Factors(question)
    posteriors: Posteriors = {}
    for name in question.targets:
        if (known := factors.known_state(name)) is not None:
            states = range(question.network[name].size)
            posteriors[name] = [(Extreme(question.ratio(int(state == known), 1), {}),) * 2 for state in states]
    unchecked = set(map(factors.of, question.evidence))
    eliminations: Iterable[_Elimination] = _eliminations(factors, [n for n in question.targets if n not in posteriors])
    digits = None if question.network.parameters else question.digits
    if digits and sum(map(_exact_nanoseconds, eliminations := list(eliminations))) < _AFFORDABLE_NANOSECONDS:
        digits = None
    for elimination in eliminations:
        posteriors |= _enclosed(factors, elimination, digits) if digits else _computed(factors, elimination)
        unchecked.difference_update(elimination.factors)
    # Evidence that no elimination took in does not change a posterior, but it may still be impossible.
    if not all(factor.table.all() for factor in unchecked):
        allowing_evidence(factors)
    return Answer({name: posteriors[name] for name in question.targets}, is_rounded=bool(digits))


def _eliminations(factors: Factors, targets: Sequence[str]) -> Iterator[_Elimination]:
    """One sweep serves all targets, but a single target's ancestors may have a far smaller treewidth."""
    question = factors.question

    def planned(names: Sequence[str], relevant: Sequence[Factor]) -> _Elimination:
        scopes = [(factors.number(name),) for name in names] + [factor.scope for factor in relevant]
        weight = 1 if question.floats else 20
        return _Elimination(names, relevant, EliminationTree.planned(scopes, factors.sizes, weight))

    if len(targets) > 1:
        joint = planned(targets, factors.of_ancestors(targets))
        separately = _PRODUCTS_PER_FACTOR * len(targets) * len(joint.factors)
        if joint.tree.cost <= separately and joint.tree.fits(question.floats):
            yield joint
            return
    for name in targets:
        yield planned([name], connected_to(factors.number(name), factors.of_ancestors([name])))


def _computed(factors: Factors, elimination: _Elimination) -> Posteriors:
    """In the arithmetic of the tables."""
    question, (targets, _, tree) = factors.question, elimination
    tree.check_size(question.floats)
    posteriors = {}
    for leaf, marginal in tree.rests(elimination.tables(), range(len(targets))).items():
        masses = marginal[0].tolist()
        if not (total := sum(masses)):
            allowing_evidence(factors)
            raise question.underflow()
        posteriors[targets[leaf]] = [(Extreme(question.ratio(mass, total), {}),) * 2 for mass in masses]
    return posteriors


def _exact_nanoseconds(elimination: _Elimination) -> float:
    """A rough time: products of a long integer by a short one, and a gcd of two long ones for each posterior."""
    bits = sum(factor.table.max().numerator.bit_length() for factor in elimination.factors)
    return 3 * elimination.tree.cost * (40 + bits / 30) + 3 * len(elimination.targets) * bits**2 / 2000


def _enclosed(factors: Factors, elimination: _Elimination, digits: int, spare_bits: int = 0) -> Posteriors:
    """Enclosures that prove the digits. A target with a value too near a rounding boundary is done again."""
    targets, relevant, tree = elimination
    # With these bits, about one value in a thousand is expected to lie so near.
    bits = math.ceil(digits * math.log2(10)) + (100 * len(relevant)).bit_length() + 10 + spare_bits
    tree.check_size(floats=bits <= NATIVE_BITS)
    algebra = EnclosedAlgebra(factors.sizes, bits)
    tables = list(map(algebra.table, elimination.tables()))
    posteriors = {}
    for leaf, marginal in passes.rests(tree, algebra, tables, range(len(targets))).items():
        if (shares := algebra.shares(marginal)) is None:
            raise factors.question.impossible()
        if all(common_decimal(lower, upper, digits) for lower, upper in shares):
            posteriors[targets[leaf]] = [
                (Extreme(lower, {}),) * 2 if lower == upper else (Extreme(upper, {}, lower), Extreme(lower, {}, upper))
                for lower, upper in shares
            ]
    for again in _eliminations(factors, [name for name in targets if name not in posteriors]):
        # A value that is still unsettled is most likely on the boundary, where only its fraction can tell.
        exactly = spare_bits > 0 or _exact_nanoseconds(again) < _AFFORDABLE_NANOSECONDS
        posteriors |= (
            _computed(factors, again) if exactly else _enclosed(factors, again, digits, algebra.bits - bits + 11)
        )
    return posteriors
