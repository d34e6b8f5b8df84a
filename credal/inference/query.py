"""Queries on networks: for the states of variables, for events, and for expectations."""

from __future__ import annotations

import numbers
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from exactprob.credal.certificates.certifier import Certifier, Kind
from exactprob.credal.inference import auxiliary, dispatch
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import METHODS, Bounds, Extreme, Method, QueryResult, StateBounds, Witness
from exactprob.credal.network import Network, checked_network
from exactprob.exact.decimals import DEFAULT_DIGITS, checked_digits
from exactprob.exact.values import MODES, Enclosure, FloatValue, Mode, RationalValue, Value
from exactprob.support.arguments import check_time_limit, check_word, natural
from exactprob.support.errors import InputError, suggestion
from exactprob.support.progress import time_limited

DEFAULT_TIME_LIMIT = 60

Evidence = Mapping[str, str] | None
Pair = tuple[Extreme, Extreme]


def query(
    network: Network,
    target: str | Iterable[str] | None = None,
    evidence: Evidence = None,
    *,
    method: Method = "auto",
    mode: Mode = "exact",
    digits: int = DEFAULT_DIGITS,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    max_iterations: int | None = None,
) -> QueryResult:
    """Lower and upper posterior probabilities of each state of one variable, of several, or of all unobserved ones.

    They range over the distributions that give the evidence positive probability. At `time_limit` seconds (0 or None
    lifts it) `auto` returns brackets. Certified mode gives the exact rationals too, which have any number of `digits`.
    `max_iterations` caps the methods that iterate.
    """
    run = _Run(network, evidence, _Options(method, mode, digits, time_limit, max_iterations))
    if target is None:
        targets = [name for name in network if name not in run.observed]
    else:
        targets = _names(network, target, "target")
    if not targets:
        raise InputError(
            f"there is nothing to answer: {'every variable is observed' if target is None else 'no target'}"
        )
    bounds = {}
    for name, pairs in run.extremes(network, targets).items():
        states = zip(network[name].states, pairs, strict=True)
        bounds[name] = StateBounds(name, {s: run.bounds(f"P({name} = {s})", pair, (name, s)) for s, pair in states})
    return QueryResult(bounds, targets[0] if isinstance(target, str | numbers.Integral) else None, **run.report)


def probability(
    network: Network, event: Mapping[str, str | Iterable[str]], evidence: Evidence = None, **options: Any
) -> Bounds:
    """The lower and upper posterior probability that each variable of `event` has the given state, or one of a list.

    The options are those of `query`.
    """
    run = _Run(network, evidence, _options(options))
    return run.bounds_of(auxiliary.for_event(network, event, run.observed), "event")


def expectation(
    network: Network,
    variables: str | Iterable[str],
    function: Mapping[Any, Any] | Callable[..., Any],
    evidence: Evidence = None,
    **options: Any,
) -> Bounds:
    """The lower and upper posterior expectation of a function of one variable or several.

    `function` maps each state, or each tuple of states, to a number; or it is called with the states' names.
    The options are those of `query`.
    """
    run = _Run(network, evidence, _options(options))
    return run.bounds_of(auxiliary.for_function(network, _names(network, variables, "variables"), function), "function")


def _names(network: Network, given: Any, what: str) -> list[str]:
    if isinstance(given, Mapping | bytes):
        raise TypeError(f"{what} must be a name or a list of names, got {type(given).__name__}")
    return [network[name].name for name in auxiliary.one_or_several(given)]


@dataclass(frozen=True)
class _Options:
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


def _options(given: Mapping[str, Any]) -> _Options:
    known = _Options.__dataclass_fields__
    for name in given.keys() - known.keys():
        raise TypeError(f"there is no option {name!r}{suggestion(name, known)}")
    return _Options(**given)


class _Run:
    """One call of a method, and the labelling of what it finds."""

    def __init__(self, network: Network, evidence: Evidence, options: _Options) -> None:
        self.network = checked_network(network)
        self.options = options
        self.floats = options.mode == "float"
        self.observed = network.state_indices({} if evidence is None else evidence)
        self.report: dict[str, Any] = {}
        if not self.floats and network.is_float:
            raise InputError("the network holds floats, so no answer on it can be exact; use float mode")

    def extremes(self, network: Network, targets: Iterable[str]) -> Mapping[str, Sequence[Pair]]:
        """Run the method on the network, or on one with auxiliary variables added to it."""
        options, started = self.options, time.perf_counter()
        question = Question(network, tuple(dict.fromkeys(targets)), self.observed, self.floats)
        with time_limited(options.time_limit):
            answer = dispatch.answer(question, options.method, options.max_iterations)
        self.report = {
            "guarantee": "none" if self.floats else answer.guarantee,
            "evidence": {name: network[name].states[state] for name, state in self.observed.items()},
            "parameters": dict(network.parameters),
            "mode": options.mode,
            "method": options.method,
            "iterations": answer.iterations,
            "converged": answer.converged,
            "notes": (*self.network.notes, *answer.notes),
            "seconds": time.perf_counter() - started,
            "certifier": Certifier(self.network, self.observed),
        }
        return answer.extremes

    def bounds_of(self, quantity: auxiliary.Quantity, kind: Kind) -> Bounds:
        lower, upper = self.extremes(quantity.network, [quantity.variable])[quantity.variable][1]
        self.report["certifier"] = Certifier(self.network, self.observed, kind, quantity)
        subject = ("event", "true") if kind == "event" else ("expectation", "value")
        return self.bounds(quantity.text, (quantity.bound(lower), quantity.bound(upper)), subject)

    def bounds(self, quantity: str, pair: Pair, subject: tuple[str, str]) -> Bounds:
        report = self.report
        if report["guarantee"] == "bracket" and all(end.outer is None for end in pair):
            report = report | {"guarantee": "tight"}
        lower, upper = (None if end.selection is None else Witness(self.network, end.selection) for end in pair)
        return Bounds(quantity, self._value(pair[0]), self._value(pair[1]), lower, upper, subject, **report)

    def _value(self, end: Extreme) -> Value:
        if self.floats:
            return FloatValue(float(end.value))
        if end.outer is not None:
            return Enclosure(*sorted((end.value, end.outer)))
        if not self.network.parameters:
            return RationalValue(end.value)
        from exactprob.exact.closed.values import exact_value

        return end.value if isinstance(end.value, Value) else exact_value(end.value)
