"""The expectations that decision rules ask for, from the solver."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from gmpy2 import mpq

from exactprob.credal.analyses.rules import Bracket, Lowest
from exactprob.credal.inference import dispatch
from exactprob.credal.inference.auxiliary import for_gamble
from exactprob.credal.inference.evidence import Situation
from exactprob.credal.inference.gambles import Gamble, combined
from exactprob.credal.inference.query import Options, Run
from exactprob.credal.inference.results import Answer, Bounds, Extreme, Witness
from exactprob.credal.network import Network, checked_network
from exactprob.exact.geometry.vectors import Rational
from exactprob.exact.values import Enclosure, Value
from exactprob.support.errors import InputError
from exactprob.support.progress import TimeLimitError, seconds_left, time_limited


def check_rational(network: Network, purpose: str) -> None:
    if checked_network(network).parameters:
        names = ", ".join(network.parameters)[:200]
        raise InputError(f"{purpose} needs numbers, and the network has parameters ({names}); fix them first")
    if network.is_float:
        raise InputError(f"{purpose} is exact, and the network holds floats; transform it in exact mode")


def indicators(network: Network, target: str) -> list[Gamble]:
    """The utilities of guessing each state of a variable."""
    states = range(network[target].size)
    return [{(target,): [mpq(state == guess) for state in states]} for guess in states]


class SolvedExpectations:
    """Each call of the solver gets half of the time that is left, so that one hard bound does not starve the rest."""

    def __init__(self, situation: Situation, utilities: Sequence[Gamble]) -> None:
        self._run = Run(situation, Options(time_limit=None))
        self._utilities = utilities
        self._bounds: dict[int, Bounds] = {}

    def lowest(self, weights: Mapping[int, Rational], search: bool = True) -> Lowest:
        """Without `search`, this is the solver's first bracket."""
        gamble = combined((weight, self._utilities[action]) for action, weight in weights.items())
        quantity = for_gamble(self._run.situation.network, gamble)
        question = self._run.question(quantity.network, [quantity.variable])
        # Every probability is known at once to be below 2.
        threshold = -quantity.offset / quantity.scale if search else mpq(2)
        try:
            with _share_of_the_time(2):
                end = quantity.bound(dispatch.least_beside(question, 1, threshold))
        except TimeLimitError:
            return Lowest(Bracket(quantity.offset, quantity.offset + quantity.scale), None)
        bracket = Bracket(end.value if end.outer is None else end.outer, end.value)
        if end.selection is None:
            return Lowest(bracket, None)
        return Lowest(bracket, partial(self._at, Witness(self._run.situation.network, end.selection)))

    def _at(self, witness: Witness) -> list[mpq]:
        network = witness.network()
        run = Run(replace(self._run.situation, network=network), self._run.options)
        return [run.bounds_of(for_gamble(network, utility)).lower for utility in self._utilities]

    def interval(self, action: int) -> tuple[Bracket, Bracket]:
        bounds = self.bounds(action)
        return _bracket(bounds.lower_value), _bracket(bounds.upper_value)

    def bounds(self, action: int) -> Bounds:
        """The actions that still lack theirs share the time equally."""
        if action not in self._bounds:
            quantity, started = for_gamble(self._run.situation.network, self._utilities[action]), time.perf_counter()
            try:
                with _share_of_the_time(len(self._utilities) - len(self._bounds)):
                    self._bounds[action] = self._run.bounds_of(quantity)
            except TimeLimitError:
                least, most = quantity.offset, quantity.offset + quantity.scale
                vacuous = Extreme(most, outer=least), Extreme(least, outer=most)
                provenance = self._run.provenance(Answer({}, "bracket"), started) | {"certifier": None}
                self._bounds[action] = self._run.bounds(quantity.text, vacuous, provenance, ("", ""))
        return self._bounds[action]


def _bracket(value: Value) -> Bracket:
    return Bracket(value.lower, value.upper) if isinstance(value, Enclosure) else Bracket(value.number, value.number)


def _share_of_the_time(sharers: int) -> AbstractContextManager[None]:
    return time_limited(max(seconds_left() / sharers, 0))
