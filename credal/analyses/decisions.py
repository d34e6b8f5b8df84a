"""Choosing among actions whose utilities depend on a network's variables."""

from __future__ import annotations

import numbers
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from exactprob.credal.analyses.expectations import SolvedExpectations, check_rational
from exactprob.credal.analyses.rules import RULES, Rule, Truth, verdicts
from exactprob.credal.inference.evidence import Evidence, Finding, Intervention, Situation
from exactprob.credal.inference.gambles import Function, Gamble, Names, Sum, tabulated
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.inference.results import Bounds
from exactprob.credal.network import Network
from exactprob.credal.variables import repeated
from exactprob.exact.rationals import to_rational
from exactprob.notation.containers import frame_columns
from exactprob.support.arguments import check_time_limit, check_word
from exactprob.support.errors import InputError
from exactprob.support.presentation import Tabular
from exactprob.support.progress import time_limited


class NameSet(frozenset[str]):
    """A set of actions or classes, which lists them in the order in which they were given."""

    _order: tuple[str, ...]

    def __new__(cls, names: Iterable[str] = ()) -> Self:
        order = tuple(names)
        self = super().__new__(cls, order)
        self._order = order
        return self

    def __iter__(self) -> Iterator[str]:
        return iter(self._order)

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


@dataclass(frozen=True, repr=False, eq=False)
class Decision(Tabular):
    """`verdicts` says of each action whether the rule keeps it, or is None where the brackets prove neither."""

    verdicts: dict[str, Truth]
    rule: Rule
    evidence: dict[str, Finding]
    interventions: dict[str, str]
    notes: tuple[str, ...]
    seconds: float
    _expectations: SolvedExpectations = field(kw_only=True)
    _time_limit: float | None = field(kw_only=True)

    @property
    def actions(self) -> NameSet:
        """The actions that are not ruled out, the undecided ones among them."""
        return NameSet(action for action, verdict in self.verdicts.items() if verdict is not False)

    @property
    def undecided(self) -> NameSet:
        return NameSet(action for action, verdict in self.verdicts.items() if verdict is None)

    @property
    def guarantee(self) -> str:
        """Whether `actions` is the rule's own set ("tight"), or is only proved to contain that ("outer")."""
        return "outer" if self.undecided else "tight"

    @cached_property
    def utilities(self) -> dict[str, Bounds]:
        """The lower and upper expected utility of each action. Most rules need none, so they are found when asked."""
        with time_limited(self._time_limit):
            return {action: self._expectations.bounds(index) for index, action in enumerate(self.verdicts)}

    def __repr__(self) -> str:
        return f"<Decision by {self.rule}: {self.actions}{f', undecided {self.undecided}' * bool(self.undecided)}>"


def decide(
    network: Network,
    variables: Names | None,
    utilities: Mapping[str, Function | Sum | float],
    evidence: Evidence = None,
    *,
    rule: Rule = "maximality",
    do: Intervention = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Decision:
    """The actions that `rule` keeps: "maximality", "e-admissibility", "gamma-maximin" or "interval-dominance".

    Each action's utility is a number, or a function of `variables` as `expectation` takes it. An action whose place
    is not proved within `time_limit` seconds stays, and is undecided.
    """
    started = time.perf_counter()
    check_word("rule", rule, RULES)
    check_time_limit(time_limit)
    check_rational(network, "a decision")
    if not isinstance(utilities, Mapping):
        advice = '; use frame.to_dict("index") if its rows are the actions' * (frame_columns(utilities) is not None)
        raise TypeError(f"the utilities must map each action to its function, got {type(utilities).__name__}{advice}")
    if not utilities:
        raise InputError("a decision needs at least one action")
    if (twice := repeated(list(map(str, utilities)))) is not None:
        raise InputError(f"two actions are called {twice!r}")
    situation = Situation.of(network, evidence, do)
    gambles = [_utility(network, variables, *pair) for pair in utilities.items()]
    expectations = SolvedExpectations(situation, gambles)
    with time_limited(time_limit):
        if len(gambles) == 1:
            # No rule would look at the network, and the evidence may be impossible.
            expectations.lowest({0: 0})
        found = verdicts(rule, expectations, range(len(gambles)))
    notes = network.notes
    if None in found.values():
        notes += ("the brackets do not decide every action; a longer time limit narrows them",)
    return Decision(
        dict(zip(utilities, found.values(), strict=True)),
        rule,
        situation.findings,
        situation.interventions,
        notes,
        time.perf_counter() - started,
        _expectations=expectations,
        _time_limit=time_limit,
    )


def _utility(network: Network, variables: Names | None, action: str, given: Function | Sum | float) -> Gamble:
    try:
        if isinstance(given, numbers.Number | int | float | str):
            return {(): [to_rational(given)]}
        return tabulated(network, variables, given)
    except InputError as error:
        raise InputError(f"the utility of {action!r}: {error.cause}") from None
