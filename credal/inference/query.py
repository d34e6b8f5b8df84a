"""Queries on networks: for the states of variables, for events, and for expectations."""

from __future__ import annotations

import numbers
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

from exactprob.credal.certificates.certifier import Certifier
from exactprob.credal.inference import auxiliary, dispatch
from exactprob.credal.inference.evidence import Evidence, Intervention, Situation, finding_text
from exactprob.credal.inference.gambles import Function, Names, Sum, checked_names, tabulated
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import (
    METHODS,
    Answer,
    Bounds,
    Extreme,
    Method,
    Provenance,
    QueryResult,
    StateBounds,
    Witness,
)
from exactprob.credal.network import Network
from exactprob.credal.nodes import State
from exactprob.exact.decimals import DEFAULT_DIGITS, checked_digits
from exactprob.exact.values import MODES, Enclosure, FloatValue, Mode, RationalValue, Value
from exactprob.support.arguments import check_time_limit, check_word, natural
from exactprob.support.errors import InputError, suggestion
from exactprob.support.progress import time_limited

DEFAULT_TIME_LIMIT = 60
_MOST_CANCELLED = 10_000
_LEAST_CHANCE = 1e-300

Pair = tuple[Extreme, Extreme]


class Keywords(TypedDict, total=False):
    method: Method
    mode: Mode
    digits: int
    time_limit: float | None
    max_iterations: int | None


def query(
    network: Network,
    target: Names | None = None,
    evidence: Evidence = None,
    *,
    do: Intervention = None,
    method: Method = "auto",
    mode: Mode = "exact",
    digits: int = DEFAULT_DIGITS,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    max_iterations: int | None = None,
) -> QueryResult:
    """Lower and upper posterior probabilities of each state of one variable, of several, or of all unobserved ones.

    `evidence` gives a variable a state, a list of states, a Likelihood or MISSING. `do` sets states by intervention.
    The bounds range over the distributions that give the evidence positive probability. At `time_limit` seconds (0 or
    None lifts it) `auto` returns brackets. Certified mode proves `digits` digits where exact rationals would be slow
    in a Bayesian network, and elsewhere gives those. `max_iterations` caps the methods that iterate.
    """
    run = Run(Situation.of(network, evidence, do), Options(method, mode, digits, time_limit, max_iterations))
    targets = run.situation.unknown() if target is None else checked_names(network, target, "target")
    if not targets:
        raise InputError(
            f"there is nothing to answer: {'every variable is observed' if target is None else 'no target'}"
        )
    found, provenance = run.extremes(run.situation.network, targets)
    bounds = {}
    for name, pairs in found.items():
        states = zip(network[name].states, pairs, strict=True)
        each = {s: run.bounds(f"P({name} = {s})", pair, provenance, (name, s)) for s, pair in states}
        bounds[name] = StateBounds(name, each)
    return QueryResult(bounds, targets[0] if isinstance(target, str | numbers.Integral) else None, **provenance)


def probability(
    network: Network,
    event: Mapping[str, State | Iterable[State]],
    evidence: Evidence = None,
    *,
    do: Intervention = None,
    **options: Unpack[Keywords],
) -> Bounds:
    """The lower and upper posterior probability that each variable of `event` has the given state, or one of a list.

    The options are those of `query`.
    """
    run = Run(Situation.of(network, evidence, do), _options(options))
    return run.bounds_of(auxiliary.for_event(run.situation.network, event, run.situation.observed))


def expectation(
    network: Network,
    variables: Names | None,
    function: Function | Sum,
    evidence: Evidence = None,
    *,
    do: Intervention = None,
    **options: Unpack[Keywords],
) -> Bounds:
    """The lower and upper posterior expectation of a function of one variable or several.

    `function` maps each state, or each tuple of states, to a number; or it is called with the states' names; or it is
    a Sum of such functions, and `variables` is None. The options are those of `query`.
    """
    run = Run(Situation.of(network, evidence, do), _options(options))
    return run.bounds_of(auxiliary.for_gamble(run.situation.network, tabulated(network, variables, function)))


@dataclass(frozen=True)
class Options:
    method: Method = "auto"
    mode: Mode = "exact"
    digits: int = DEFAULT_DIGITS
    time_limit: float | None = DEFAULT_TIME_LIMIT
    max_iterations: int | None = None

    def __post_init__(self) -> None:
        check_word("method", self.method, METHODS)
        check_word("mode", self.mode, MODES)
        checked_digits(self.digits)
        check_time_limit(self.time_limit)
        if self.max_iterations is not None:
            natural(self.max_iterations, "max_iterations", least=1)
            if self.method in ("auto", "enumerate", "2u"):
                raise InputError(f"method {self.method} does not iterate; only l2u, bin, gl2u and ls take a cap")


def _options(given: Keywords) -> Options:
    known = Options.__dataclass_fields__
    for name in given.keys() - known.keys():
        raise TypeError(f"there is no option {name!r}{suggestion(name, [*known, 'do'])}")
    return Options(**given)


def _lost_digits(quantity: auxiliary.Quantity, chances: Pair) -> bool:
    """Whether offset + scale·chance cancels, or the chance may have underflowed."""
    if any(abs(quantity.bound(end).value) * _MOST_CANCELLED < abs(quantity.offset) for end in chances):
        return True
    return chances[0].value < _LEAST_CHANCE and chances[1].value ** 2 < _LEAST_CHANCE


class Run:
    """Calls of a method in one situation, and the labelling of what they find."""

    def __init__(self, situation: Situation, options: Options) -> None:
        self.situation = situation
        self.options = options
        self.floats = options.mode == "float"
        if not self.floats and situation.world.is_float:
            raise InputError("the network holds floats, so no answer on it can be exact; use float mode")

    def question(self, network: Network, targets: Iterable[str], digits: int | None = None) -> Question:
        """On the situation's network, or on one with auxiliary variables added to it."""
        situation = self.situation
        texts = [finding_text(name, finding) for name, finding in situation.findings.items()]
        shown = texts if situation.network is not situation.world else None
        return Question(network, tuple(dict.fromkeys(targets)), situation.observed, self.floats, digits, shown)

    def extremes(
        self, network: Network, targets: Iterable[str], may_enclose: bool = True
    ) -> tuple[Mapping[str, Sequence[Pair]], Provenance]:
        options, started = self.options, time.perf_counter()
        question = self.question(
            network, targets, options.digits if may_enclose and options.mode == "certified" else None
        )
        with time_limited(options.time_limit):
            answer = dispatch.answer(question, options.method, options.max_iterations)
        return answer.extremes, self.provenance(answer, started)

    def provenance(self, answer: Answer, started: float) -> Provenance:
        options, situation = self.options, self.situation
        is_plain = situation.network is situation.world and not situation.interventions and not answer.is_rounded
        return Provenance(
            guarantee="none" if self.floats else answer.guarantee,
            evidence=self.situation.findings,
            interventions=self.situation.interventions,
            parameters=dict(self.situation.world.parameters),
            mode=options.mode,
            digits=options.digits if options.mode == "certified" else DEFAULT_DIGITS,
            method=options.method,
            iterations=answer.iterations,
            converged=answer.converged,
            notes=(*self.situation.world.notes, *answer.notes),
            seconds=time.perf_counter() - started,
            certifier=Certifier(situation.world, situation.observed) if is_plain else None,
        )

    def bounds_of(self, quantity: auxiliary.Quantity) -> Bounds:
        # The digits of a probability are not those of a number made from it.
        found, provenance = self.extremes(
            quantity.network, [quantity.variable], (quantity.offset, quantity.scale) == (0, 1)
        )
        chances = found[quantity.variable][1]
        if self.floats and _lost_digits(quantity, chances):
            chances, note = self._refined(quantity, chances)
            provenance["notes"] += (note,)
        lower, upper = map(quantity.bound, chances)
        if provenance["certifier"] is not None:
            world, observed, kind = self.situation.world, self.situation.observed, quantity.kind
            provenance["certifier"] = None if kind == "sum" else Certifier(world, observed, kind, quantity)
        subject = ("event", "true") if quantity.kind == "event" else ("expectation", "value")
        return self.bounds(quantity.text, (lower, upper), provenance, subject)

    def _refined(self, quantity: auxiliary.Quantity, chances: Pair) -> tuple[Pair, str]:
        if self.situation.world.is_float:
            return chances, "this value is lost in the rounding of the network's own floats"
        exact = Run(self.situation, replace(self.options, mode="exact"))
        found, _ = exact.extremes(quantity.network, [quantity.variable])
        return found[quantity.variable][1], "floats lost digits of this value, which was computed again in rationals"

    def bounds(self, quantity: str, pair: Pair, provenance: Provenance, subject: tuple[str, str]) -> Bounds:
        if provenance["guarantee"] == "bracket" and all(end.outer is None for end in pair):
            provenance = provenance | {"guarantee": "tight"}
        lower = self._value(pair[0]), self._witness(pair[0])
        upper = lower if pair[1] is pair[0] else (self._value(pair[1]), self._witness(pair[1]))
        return Bounds(quantity, lower[0], upper[0], lower[1], upper[1], subject, **provenance)

    def _witness(self, end: Extreme) -> Witness | None:
        return None if end.selection is None else Witness(self.situation.world, end.selection)

    def _value(self, end: Extreme) -> Value:
        if self.floats:
            return FloatValue.nearest(end.value)
        if end.outer is not None:
            return Enclosure(*sorted((end.value, end.outer)))
        if not self.situation.world.parameters:
            return RationalValue(end.value)
        from exactprob.exact.closed.values import exact_value

        return end.value if isinstance(end.value, Value) else exact_value(end.value)
