"""Bounds as expressions in a credal network's parameters.

Variables are eliminated children first, carrying the masses of an event and of its complement. An alternative is
dropped where another gives no more of the first and no less of the second, in every context and throughout the ranges.
The others are all followed, and the bound is the least of the posteriors that they end in.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.enumeration import joint_masses
from exactprob.credal.inference.factors import Factors, connected_to
from exactprob.credal.inference.feasibility import allowing_evidence
from exactprob.credal.inference.limits import MAX_SYMBOLIC_CANDIDATES, MAX_SYMBOLIC_ENTRIES
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme
from exactprob.credal.inference.stages import Stage, children_first
from exactprob.credal.parametric import ExtremumValue, extreme_value
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import ClosedValue, exact_value
from exactprob.exact.extremes.signs import sign_over
from exactprob.exact.values import Value
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

Mass: TypeAlias = int | mpq | Ratio
Item = TypeVar("Item")


def enumerated_expressions(question: Question) -> Answer:
    """The reference: the extremes over every choice of vertices."""
    extremes = {}
    for name in question.targets:
        found = list(_limited(tuple(masses) for _, masses in joint_masses(question, name)))
        if not found:
            raise question.impossible()
        totals = list(map(sum, found))
        by_state = (list(zip(masses, totals, strict=True)) for masses in zip(*found, strict=True))
        extremes[name] = [_extremes(question, pairs, pairs) for pairs in by_state]
    return Answer(extremes)


def symbolic_bounds(question: Question) -> Answer:
    factors = Factors(question)
    allowing_evidence(factors)
    return Answer({name: _bounds_of(factors, name) for name in question.targets})


def _bounds_of(factors: Factors, name: str) -> list[tuple[Extreme, Extreme]]:
    states = range(factors.question.network[name].size)
    if (known := factors.known_state(name)) is not None:
        return [(Extreme(mpq(state == known)),) * 2 for state in states]
    chain = _Chain(factors, name)
    pairs = []
    for state in states:
        event = tuple(int(other == state) for other in states)
        upper = [(total - mass, total) for mass, total in chain.candidates(tuple(1 - inside for inside in event))]
        pairs.append(_extremes(factors.question, chain.candidates(event), upper))
    return pairs


def _extremes(
    question: Question, lower: Iterable[tuple[Mass, Mass]], upper: Iterable[tuple[Mass, Mass]]
) -> tuple[Extreme, Extreme]:
    ranges = question.network.parameters
    return Extreme(extreme_value(lower, ranges)), Extreme(extreme_value(upper, ranges, greatest=True))


def mapped_value(value: Value, offset: mpq, scale: mpq) -> Value:
    """offset + scale·value, for a positive scale."""
    if isinstance(value, ExtremumValue):
        cases = tuple((mapped_value(v, offset, scale), on) for v, on in value.cases)
        return ExtremumValue(value.greatest, cases, offset + scale * value.aside)
    return exact_value(offset + scale * (value.form if isinstance(value, ClosedValue) else value.number))


def _limited(candidates: Iterable[Item]) -> Iterator[Item]:
    for count, candidate in enumerate(candidates):
        if count == MAX_SYMBOLIC_CANDIDATES:
            raise _too_large(f"over {MAX_SYMBOLIC_CANDIDATES:,} choices of vertices could attain a bound")
        yield candidate


def _too_large(cause: str) -> LimitError:
    return LimitError(f"the network is too large for bounds with parameters: {cause}; narrow their ranges or fix them")


class _Chain:
    """A potential has an axis for the two masses, and one for each variable in scope."""

    def __init__(self, factors: Factors, name: str) -> None:
        self.target = factors.number(name)
        relevant = connected_to(self.target, factors.of_ancestors([name]))
        self.sizes = factors.sizes
        ranges = factors.question.network.parameters
        self._sign = cache(lambda value: sign_over(mpq(1) * value, ranges))
        self._found: dict[tuple[int, ...], list[tuple[Mass, Mass]]] = {}

        self.steps = children_first(relevant, (self.target,), self.sizes, {})
        if max(stage.entries for stage in self.steps) > MAX_SYMBOLIC_ENTRIES:
            raise _too_large(f"a table would have over {MAX_SYMBOLIC_ENTRIES:,} entries")

    def candidates(self, event: tuple[int, ...]) -> list[tuple[Mass, Mass]]:
        """Pairs (P(event, e), P(e)), among which is the least posterior at every value of the parameters."""
        if event not in self._found:
            mixture = np.array([event, [1 - inside for inside in event]], dtype=object)
            potentials = {tuple(mixture.flat)}
            for done, stage in enumerate(self.steps):
                report("eliminating with parameters", done, len(self.steps))
                potentials = set(_limited(new for old in potentials for new in self._successors(old, stage)))
                mixture = self._outcomes(mixture, stage).sum(axis=2)
            # Where the evidence is possible but no candidate allows it, only choices with posterior 1 were dropped.
            possible = mixture.sum()
            pairs = sorted(((mass, mass + rest) for mass, rest in potentials), key=str)
            self._found[event] = [*pairs, (possible, possible)]
        return self._found[event]

    def _outcomes(self, potential: Sequence[Mass] | np.ndarray, stage: Stage) -> np.ndarray:
        """Axes: mass, row, alternative, context."""
        return stage.factor.table @ stage.spread(np.array(potential, dtype=object).reshape(2, -1))

    def _successors(self, potential: Sequence[Mass], stage: Stage) -> Iterator[tuple[Mass, ...]]:
        factor, outcomes = stage.factor, self._outcomes(potential, stage)
        groups = np.split(outcomes, len(factor.counts), axis=1)
        kept = [
            self._undominated([group[:, :, option].reshape(2, -1) for option in range(count)])
            for group, count in zip(groups, factor.counts, strict=True)
        ]
        for chosen in itertools.product(*kept):
            report("eliminating with parameters")
            yield tuple(np.hstack(chosen).flat)

    def _undominated(self, alternatives: Iterable[np.ndarray]) -> list[np.ndarray]:
        kept: list[np.ndarray] = []
        for alternative in alternatives:
            report("eliminating with parameters")
            if not any(self._dominates(rival, alternative) for rival in kept):
                kept = [rival for rival in kept if not self._dominates(alternative, rival)] + [alternative]
        return kept

    def _dominates(self, one: np.ndarray, other: np.ndarray) -> bool:
        margins = itertools.chain(map(operator.sub, other[0], one[0]), map(operator.sub, one[1], other[1]))
        return all(not margin or self._sign(margin) == 1 for margin in margins)
