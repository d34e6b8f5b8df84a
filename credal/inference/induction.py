"""Bounds where credal sets do not list their vertices, by backward induction with each set's own minimiser.

The posterior of an event is at least τ if min E[(1[event] − τ)·1[e]] ≥ 0. Children first, each row takes

    g′(parents, context) = min { Σₓ p(x)·g(x, parents, context) : p in the row's set },

which bounds that minimum from below, since a row may differ by context. A pass back down fixes one vertex in each row,
and its posterior is the next τ (Dinkelbach 1967). Where the two do not meet, a listed row that differs by context is
branched on. If only unlisted rows differ, the answer is a bracket.

Cost of a pass: one minimisation for each row and context, in rationals.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.evidence import extended
from exactprob.credal.inference.factors import Factor, Factors, connected_to
from exactprob.credal.inference.limits import MAX_INDUCTION_ENTRIES
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme, Selection, vertex_of
from exactprob.credal.inference.search.model import by_state
from exactprob.credal.inference.stages import children_first
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet, Distribution, UnlistedSet
from exactprob.exact.geometry.vectors import dot
from exactprob.support.errors import LimitError
from exactprob.support.progress import TimeLimitError, report

# The options to which branching has fixed some choices, by stage and choice.
Fixed = Mapping[tuple[int, int], int]

_HALVINGS = 14
_FIRST_NODES = 40
# Above every posterior, so that any choice that allows the evidence is an improvement.
_NO_POSTERIOR = mpq(2)


class _Policy(NamedTuple):
    """`masses` are those of the target's states. `split` is the listed choice that gains most from its context."""

    masses: list[mpq]
    selection: Selection
    split: tuple[int, int] | None


class _Induction:
    """The passes over some factors, for a target or, without one, to find whether they allow the evidence."""

    def __init__(self, question: Question, factors: Factors, relevant: Sequence[Factor], target: int | None) -> None:
        self._nodes = {f: question.network[f.node.name] for f in relevant if f.node is not None}
        # An unlisted row should see as little context as possible, and no other row the target's states.
        lateness = {factor.own[0]: 1 for factor, node in self._nodes.items() if not node.is_listed}
        start = () if target is None else (target,)
        self.stages = children_first(relevant, start, factors.sizes, lateness | dict.fromkeys(start, -1))
        self.entries = sum(stage.entries * max(stage.factor.shape[1:]) for stage in self.stages)
        if self.entries > MAX_INDUCTION_ENTRIES:
            raise LimitError(
                "some credal sets have too many vertices to list, and optimising over them needs about "
                f"10^{len(str(self.entries)) - 1} table entries; the limit is {MAX_INDUCTION_ENTRIES:,}"
            )

    def backward(self, objective: Sequence[mpq], fixed: Fixed) -> list[np.ndarray]:
        """The potential before each stage, and last the lower bound."""
        potentials = [np.array(objective, dtype=object)]
        for index, stage in enumerate(self.stages):
            report("optimising over credal sets")
            below, factor = stage.spread(potentials[-1][None])[0], stage.factor
            if rows := self._unlisted_rows(factor):
                contexts = zip(rows, below.swapaxes(1, 2).tolist(), strict=True)
                least = np.array([[dot(_least(row, g), g) for g in each] for row, each in contexts], dtype=object)
            else:
                outcomes = factor.table @ below
                least = outcomes.min(axis=1)
                for choice, option in _fixed_in(index, fixed):
                    run = slice(choice * factor.run, (choice + 1) * factor.run)
                    least[run] = outcomes[run, option]
            potentials.append(least.ravel())
        return potentials

    def forward(self, potentials: Sequence[np.ndarray], fixed: Fixed) -> _Policy:
        """Parents first, each choice takes what is best on average over its contexts."""
        weights: np.ndarray = np.ones(1, dtype=object)
        selection = {}
        worst, split = 0, None
        for index, stage in reversed(list(enumerate(self.stages))):
            report("optimising over credal sets")
            factor, node = stage.factor, self._nodes[stage.factor]
            weights = weights.reshape(len(factor.table), -1, 1)
            costs = stage.spread(potentials[index][None])[0] @ weights
            options: list[int | Distribution]
            if rows := self._unlisted_rows(factor):
                options = [_least(row, g) for row, g in zip(rows, costs[:, :, 0].tolist(), strict=True)]
                table = np.array(options, dtype=object)
            else:
                totals = factor.by_choice((factor.table @ costs)[:, :, 0])
                taken = totals.argmin(axis=1)
                for choice, option in _fixed_in(index, fixed):
                    taken[choice] = option
                relaxed = factor.by_choice((potentials[index + 1].reshape(weights.shape) * weights).sum(axis=(1, 2)))
                regrets = totals[np.arange(len(taken)), taken] - relaxed
                if regrets.max() > worst:
                    worst, split = regrets.max(), (index, int(regrets.argmax()))
                options, table = taken.tolist(), factor.chosen(factor.table, taken)
            assert factor.rows is not None
            by_row = dict(zip(factor.rows.tolist(), options, strict=False))
            selection[node.name] = options if node.tables else [by_row.get(row, 0) for row in range(node.row_count)]
            weights = stage.gathered(table[:, :, None] * weights.swapaxes(1, 2))
        return _Policy(weights.tolist(), selection, split)

    def _unlisted_rows(self, factor: Factor) -> list[CredalSet]:
        node = self._nodes[factor]
        assert factor.rows is not None
        return [] if node.is_listed else [node.rows[row] for row in factor.rows]


def _fixed_in(stage: int, fixed: Fixed) -> list[tuple[int, int]]:
    return [(choice, option) for (index, choice), option in fixed.items() if index == stage]


def _least(row: CredalSet, costs: Sequence[mpq]) -> Distribution:
    if isinstance(row, UnlistedSet):
        return row.constraints.least(costs)
    return min(row.vertices, key=partial(dot, costs))


class _Bound:
    """The least posterior of one event. It lies between `floor` and `value`, which `selection` attains."""

    def __init__(self, induction: _Induction, event: Sequence[int]) -> None:
        self._induction, self._event = induction, event
        self.value, self.floor = _NO_POSTERIOR, mpq(0)
        self.selection: Selection = {}
        self.open: list[Fixed] = [{}]
        self._stuck: list[Fixed] = []

    def advance(self) -> None:
        """Settle one node, or branch on it."""
        fixed = self.open[-1]
        policy = self._improved(fixed)
        children = []
        if policy is not None and policy.split is not None:
            stage, choice = policy.split
            options = range(self._induction.stages[stage].factor.counts[choice])
            children = [{**fixed, policy.split: option} for option in options]
        elif policy is not None:
            self._stuck.append(fixed)
        self.open[-1:] = children
        if not self.open and not self._stuck:
            self.floor = self.value

    def _improved(self, fixed: Fixed) -> _Policy | None:
        """None if no choice in the node is better than the best so far; else the choice at which improvement stops."""
        while (potentials := self._backward(self.value, fixed))[-1].item() < 0:
            policy = self._induction.forward(potentials, fixed)
            mass, total = dot(self._event, policy.masses), sum(policy.masses)
            if mass >= self.value * total:
                return policy
            self.value, self.selection = mpq(mass) / total, policy.selection
        return None

    def _backward(self, level: mpq, fixed: Fixed) -> list[np.ndarray]:
        return self._induction.backward([inside - level for inside in self._event], fixed)

    def raise_floor(self) -> None:
        """Bisect for a level that every node left is proved to pass."""
        nodes, ceiling = self.open + self._stuck, min(self.value, mpq(1))
        for _ in range(_HALVINGS if nodes else 0):
            level = mpq(float((self.floor + ceiling) / 2))
            if level < self.value and all(self._backward(level, fixed)[-1].item() >= 0 for fixed in nodes):
                self.floor = max(self.floor, level)
            else:
                ceiling = level

    def extreme(self, elsewhere: Selection) -> Extreme:
        return Extreme(self.value, {**elsewhere, **self.selection}, self.floor if self.floor < self.value else None)


class Induction:
    """The bounds that a question asks for, at first with little branching. Its observed variables must be listed.

    It gives up at once on work past `budget`: the table entries of one pass for each bound.
    """

    def __init__(self, question: Question, budget: float = math.inf) -> None:
        self._question, self._budget = question, budget
        # The factors need only the shape of an unlisted table.
        shapes = [_uniform(node) for node in unlisted_nodes(question)]
        self._factors = Factors(replace(question, network=extended(question.network, shapes), floats=False))
        self._bounds: dict[str, list[_Bound]] = {}
        self._elsewhere: dict[str, Selection] = {}
        for name in question.targets:
            self._begin(name)
        self._all = [bound for bounds in self._bounds.values() for bound in bounds]
        with suppress(TimeLimitError):
            self._branch_briefly()

    def _branch_briefly(self) -> None:
        """It stops at the first bound that a few nodes do not settle."""
        for bound in self._all:
            for _ in range(_FIRST_NODES):
                if bound.open:
                    bound.advance()
            if bound.floor < bound.value:
                return

    def _begin(self, name: str) -> None:
        factors, states = self._factors, range(self._question.network[name].size)
        relevant = factors.of_ancestors([name])
        near = connected_to(factors.number(name), relevant) if factors.known_state(name) is None else []
        far = _Induction(self._question, factors, [factor for factor in relevant if factor not in near], None)
        self._spend(far.entries)
        self._elsewhere[name] = self._first(far, [1]).selection
        if near:
            induction = _Induction(self._question, factors, near, factors.number(name))
            events = [[int(state == other) for other in states] for state in states]
            events += [[1 - inside for inside in event] for event in events] * (len(states) > 2)
            self._spend(induction.entries * len(events))
            self._bounds[name] = [self._first(induction, event) for event in events]

    def _spend(self, entries: int) -> None:
        self._budget -= entries
        if self._budget < 0:
            raise LimitError("backward induction is over its budget")

    def _first(self, induction: _Induction, event: Sequence[int]) -> _Bound:
        bound = _Bound(induction, event)
        while bound.open and bound.value == _NO_POSTERIOR:
            bound.advance()
        if bound.floor == _NO_POSTERIOR:
            raise self._question.impossible()
        if bound.value == _NO_POSTERIOR:
            raise LimitError("no choice of distributions was found that allows the evidence, nor was one ruled out")
        return bound

    @property
    def is_tight(self) -> bool:
        return all(bound.floor == bound.value for bound in self._all)

    def narrow(self) -> None:
        """Branch on all open bounds in turn, until none is left or the time is up."""
        with suppress(TimeLimitError):
            for bound in self._all:
                bound.raise_floor()
            turns = deque(bound for bound in self._all if bound.open)
            while turns:
                (bound := turns.popleft()).advance()
                if bound.open:
                    turns.append(bound)
                else:
                    bound.raise_floor()

    def answer(self) -> Answer:
        extremes = {name: self._pairs(name) for name in self._question.targets}
        if self.is_tight:
            return Answer(extremes)
        gap = max(bound.value - bound.floor for bound in self._all)
        timed_out = any(bound.open for bound in self._all)
        cause = (
            "the time limit was reached" if timed_out else "a set with too many vertices to list would need a search"
        )
        return Answer(extremes, "bracket", notes=[f"some bounds are only known to within {float(gap):.2g}: {cause}"])

    def _pairs(self, name: str) -> list[tuple[Extreme, Extreme]]:
        size, elsewhere = self._question.network[name].size, self._elsewhere[name]
        if name not in self._bounds:
            return [(Extreme(mpq(state == self._factors.known_state(name)), elsewhere),) * 2 for state in range(size)]
        return by_state([bound.extreme(elsewhere) for bound in self._bounds[name]], size)


def unlisted_nodes(question: Question) -> list[Node]:
    """Those that are not barren."""
    relevant = map(question.network.__getitem__, question.ancestors(question.targets))
    return [node for node in relevant if not node.is_listed]


def _uniform(node: Node) -> Node:
    return replace(node, rows=(CredalSet.trusted([(mpq(1, node.size),) * node.size]),) * node.row_count)


def with_observed_rows_listed(question: Question) -> tuple[Question, Callable[[Extreme], Extreme]]:
    """An observed variable needs two vertices of each row: those with the least and the greatest chance of its state.

    The function puts those vertices themselves in the witness of a bound.
    """
    nodes = []
    for name, state in question.evidence.items():
        if not (node := question.network[name]).is_listed:
            signed = [[sign * (other == state) for other in range(node.size)] for sign in (1, -1)]
            rows = (CredalSet.trusted(dict.fromkeys(_least(row, costs) for costs in signed)) for row in node.rows)
            nodes.append(replace(node, rows=tuple(rows)))

    def restored(end: Extreme) -> Extreme:
        return end if end.selection is None else end._replace(selection=partial(_spelt_out, end.selection, nodes))

    return replace(question, network=extended(question.network, nodes)), restored


def _spelt_out(selection: Selection | Callable[[], Selection], nodes: Sequence[Node]) -> Selection:
    spelt = dict(selection() if callable(selection) else selection)
    for node in nodes:
        options = spelt.get(node.name, [0] * node.row_count)
        spelt[node.name] = list(map(vertex_of, node.rows, options))
    return spelt
