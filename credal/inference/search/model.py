"""The factors that matter to one target, and the posterior of each choice among their alternatives.

A *policy* is a vector with the option taken in every choice of the model. Policies come in batches, one a row.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.factors import Factor, Factors, Source, connected_to, selection_of, shaped
from exactprob.credal.inference.limits import MAX_SEARCHED_STATES
from exactprob.credal.inference.results import Extreme, Selection
from exactprob.exact.elimination.ordering import Score, elimination_order, fill_in
from exactprob.exact.elimination.tree import EliminationTree
from exactprob.support.errors import LimitError

# Multiples of P(state, evidence), one for each state of the target.
Masses = list[int] | list[mpq] | list[float]


class Model:
    """The choices of factor i are `slots[i]` of a policy, and their alternatives `spans[i]` of a list of all."""

    def __init__(self, target: int, factors: Sequence[Factor], sizes: Mapping[int, int]) -> None:
        self.target = target
        self.factors = factors
        self.sizes = sizes
        self.exact = factors[0].table.dtype == object
        self.slots: dict[int, slice] = {}
        self.spans: dict[int, slice] = {}
        counts: list[int] = []
        widths: list[int] = []
        self.alternatives = 0
        for index, factor in enumerate(factors):
            if (width := factor.shape[1]) > 1:
                choices = len(factor.counts)
                self.slots[index] = slice(len(counts), len(counts) + choices)
                self.spans[index] = slice(self.alternatives, self.alternatives + choices * width)
                self.alternatives += choices * width
                counts += factor.counts.tolist()
                widths += [width] * choices
        self.counts = np.array(counts, dtype=int)
        self.widths = np.array(widths, dtype=int)
        self.starts = np.cumsum(self.widths) - self.widths
        self._boxed: dict[int, tuple[Factor, Factor]] = {}

    @classmethod
    def around(cls, factors: Factors, name: str) -> Model:
        """The model of a target that is not observed."""
        target = factors.number(name)
        if factors.sizes[target] > MAX_SEARCHED_STATES:
            raise LimitError(
                f"variable {name!r} has over {MAX_SEARCHED_STATES:,} states, which is the limit for bounding each; "
                "ask for an event or an expectation"
            )
        return cls(target, connected_to(target, factors.of_ancestors([name])), factors.sizes)

    @cached_property
    def tree(self) -> EliminationTree:
        """Its last leaf is a table over the target."""
        scopes = [*(factor.scope for factor in self.factors), (self.target,)]
        tree = EliminationTree.planned(scopes, self.sizes, weight=100)
        tree.check_size(not self.exact)
        return tree

    @cached_property
    def events(self) -> np.ndarray:
        """Indicators of the states of the target, and then of their complements unless those are states too."""
        states = np.eye(self.sizes[self.target])
        return states if len(states) == 2 else np.vstack([states, 1 - states])

    def children_first(self, score: Score) -> list[int]:
        parents = {factor.own[0]: factor.given for factor in self.factors if factor.own}
        return elimination_order((factor.scope for factor in self.factors), score, parents)

    def narrow_order(self) -> list[int]:
        """An order with small tables, whatever the arcs."""
        return elimination_order((factor.scope for factor in self.factors), fill_in(self.sizes), {})

    @cached_property
    def choice_of(self) -> np.ndarray:
        """The choice to which each alternative belongs."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def option_of(self) -> np.ndarray:
        """The position of each alternative in its choice."""
        return np.arange(self.alternatives) - self.starts[self.choice_of]

    @cached_property
    def everything(self) -> np.ndarray:
        """The mask of all alternatives, without the repeats that pad a choice to its factor's width."""
        return self.option_of < self.counts[self.choice_of]

    def restricted(self, allowed: np.ndarray) -> tuple[Model, np.ndarray]:
        """The model of the allowed alternatives alone, and the position here of each one there."""
        factors, positions = list(self.factors), [np.zeros(0, dtype=int)]
        for index, span in self.spans.items():
            factor = factors[index]
            mask = allowed[span].reshape(len(factor.counts), -1)
            counts = mask.sum(axis=1)
            options = np.argsort(~mask, axis=1, kind="stable")[:, : counts.max()]
            options = np.where(np.arange(counts.max()) < counts[:, None], options, options[:, :1])
            place = np.arange(len(factor.table))[:, None], options.repeat(factor.run, axis=0)
            source = Source(factor, options.T, np.arange(len(counts)))
            factors[index] = Factor(factor.given, factor.own, factor.table[place], counts, sources=[source])
            factors[index].floats = factor.floats[place]
            if counts.max() > 1:
                positions.append((self.starts[self.slots[index], None] + options).ravel())
        model = Model(self.target, factors, self.sizes)
        model.tree = self.tree
        return model, np.concatenate(positions)

    def boxed(self, index: int) -> tuple[Factor, Factor]:
        """A factor with a row for each of its entries, and a factor of ones that sums its variable out."""
        if index not in self._boxed:
            factor = self.factors[index]
            table, floats = (t.swapaxes(1, 2).reshape(-1, factor.shape[1], 1) for t in (factor.table, factor.floats))
            entries = Factor(factor.scope, (), table, factor.counts)
            ones = Factor((), factor.own, np.ones((1, 1, factor.shape[2]), dtype=table.dtype), np.ones(1, dtype=int))
            entries.floats, ones.floats = floats, np.ones(ones.shape)
            self._boxed[index] = entries, ones
        return self._boxed[index]

    def table(self, index: int, policies: np.ndarray, floats: bool) -> np.ndarray:
        factor = self.factors[index]
        table = factor.floats if floats else factor.table
        if index in self.slots:
            table = factor.chosen(table, policies[:, self.slots[index]])
        return shaped(table, factor.scope, self.sizes)

    def tables(self, policies: np.ndarray, floats: bool) -> list[np.ndarray]:
        return [self.table(index, policies, floats) for index in range(len(self.factors))]

    def masses(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        """For each policy of `tables`, a multiple of P(state, evidence) for each state of the target."""
        leaf = len(tables)
        return self.tree.rests([*tables, np.ones((1, self.sizes[self.target]), dtype=tables[0].dtype)], [leaf])[leaf]

    def exact_masses(self, policy: np.ndarray) -> Masses:
        return self.masses(self.tables(policy[None], floats=False))[0].tolist()

    def policy(self, options: Mapping[Factor, np.ndarray]) -> np.ndarray:
        """The policy with these options, and the first ones elsewhere."""
        policy = np.zeros(len(self.counts), dtype=int)
        for index, slot in self.slots.items():
            policy[slot] = options.get(self.factors[index], 0)
        return policy

    def random_policies(self, count: int, random: np.random.Generator) -> np.ndarray:
        return random.integers(self.counts, size=(count, len(self.counts)))

    def selection(self, policy: np.ndarray, elsewhere: Selection) -> Selection:
        """`elsewhere` keeps the evidence possible in the parts of the network that the model leaves out."""
        first = np.zeros(1, dtype=int)
        return dict(elsewhere) | selection_of(
            (factor, policy[self.slots[index]] if index in self.slots else first.repeat(len(factor.counts)))
            for index, factor in enumerate(self.factors)
        )

    def by_choice(self, reduction: Callable[..., np.ndarray], array: np.ndarray) -> np.ndarray:
        """Reduce an array with a row for each alternative to one with a row for each choice."""
        blocks = (array[span].reshape(-1, self.factors[i].shape[1], array.shape[1]) for i, span in self.spans.items())
        return np.concatenate([reduction(block, axis=1) for block in blocks])

    def halves(self, allowed: np.ndarray, usage: np.ndarray, choices: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Split one choice in each wanted column of `allowed`: rows for all first halves, and then for all second.

        The two most used alternatives are parted, and each of the others goes with the nearer of the two.
        """
        first, second = allowed.T.copy(), allowed.T.copy()
        for index, slot in self.slots.items():
            if not len(columns := np.flatnonzero((slot.start <= choices) & (choices < slot.stop))):
                continue
            factor, members = self.factors[index], np.arange(len(columns))
            place = self.starts[choices[columns], None] + np.arange(factor.shape[1]), columns[:, None]
            ranking = np.argsort(np.where(allowed[place], -usage[place], 1), axis=1)
            points = factor.floats.reshape(-1, factor.run, *factor.shape[1:]).swapaxes(1, 2)
            points = points.reshape(len(points), factor.shape[1], -1)[
                [0] if factor.tied else choices[columns] - slot.start
            ]
            one, other = (points[members % len(points), ranking[:, rank], None] for rank in (0, 1))
            nearer = ((points - (one + other) / 2) * (one - other)).sum(axis=2) >= 0
            nearer[members, ranking[:, 0]], nearer[members, ranking[:, 1]] = True, False
            first.T[place] &= nearer
            second.T[place] &= ~nearer
        return np.vstack([first[wanted], second[wanted]])


def by_state(least: Sequence[Extreme], size: int) -> list[tuple[Extreme, Extreme]]:
    """The bounds of each state, from the least posterior of each of a model's `events`."""
    complements = least[1::-1] if size == 2 else least[size:]
    return [(lower, other.mapped(1, -1)) for lower, other in zip(least[:size], complements, strict=True)]
