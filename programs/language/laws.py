"""From a distribution as it is written to its node, with its constants checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import rescale_distribution
from exactprob.notation.grammar import Fault, shown
from exactprob.programs.language import syntax
from exactprob.programs.language.clauses import Law, Term
from exactprob.programs.language.data import Missing, Series
from exactprob.programs.language.domains import can_fail
from exactprob.programs.language.scope import Linear, MissingValue, Scope, described, natural
from exactprob.programs.language.syntax import Constant, Count, Distribution
from exactprob.support.errors import InputError, suggestion


class Laws:
    """`rescaled` lists the offset and the sum of each Categorical whose weights had to be rescaled."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.rescaled: list[tuple[int, mpq]] = []

    def distribution(self, law: Law) -> Distribution:
        return self.scope.remembered(law, self._resolve)

    def _resolve(self, law: Law) -> Distribution:
        if law.name == "Categorical":
            return self._categorical(law)
        if law.name not in _FORMS:
            known = [*_FORMS, "Categorical"]
            hint = f"{suggestion(law.name, known) or '.'} The distributions are {', '.join(sorted(known))}"
            raise Fault(f"unknown distribution {shown(law.name)}{hint}", law.at)
        names, build = _FORMS[law.name]
        if len(law.arguments) != len(names):
            raise Fault(
                f"{law.name}({', '.join(names)}) takes {len(names)} argument{'s' * (len(names) > 1)}, "
                f"not {len(law.arguments)}",
                law.at,
            )
        return build(self, *law.arguments)

    def _require(self, margin: Any, rule: str, value: Any, at: int, strict: bool = False) -> None:
        if not can_fail(margin, self.scope.ranges, strict=strict):
            return
        if isinstance(value, Ratio):
            names = " and ".join(value.symbols)
            raise Fault(f"{rule}, but for some values of {names}, {described(value)} is not; narrow the range", at)
        raise Fault(f"{rule}, but this is {described(value)}", at)

    def non_negative(self, value: Any, what: str, at: int) -> Constant:
        self._require(value, f"{what} must be at least 0", value, at)
        return value + mpq(0)

    def _positive(self, term: Term, what: str) -> Constant:
        value = self.scope.constant(term, what)
        self._require(value, f"{what} must be positive", value, term.at, strict=True)
        return value

    def _probability(self, value: Any, at: int) -> Constant:
        if isinstance(value, Ratio) or not 0 <= value <= 1:
            for margin in (value, 1 - value):
                self._require(margin, "a probability must be in [0, 1]", value, at)
        return value + mpq(0)

    def _count(self, term: Term) -> Count:
        value = self.scope.value(term)
        if isinstance(value, Linear):
            return _sole_variable(value, "a count", term.at)
        return natural(value, "a count", term.at)

    def _dirac(self, point: Term) -> Distribution:
        what = "the point of Dirac"
        return syntax.Dirac(self.non_negative(self.scope.constant(point, what), what, point.at))

    def _bernoulli(self, chance: Term) -> Distribution:
        return self._trials(1, chance)

    def _binomial(self, count: Term, chance: Term) -> Distribution:
        return self._trials(self._count(count), chance)

    def _trials(self, count: Count, chance: Term) -> Distribution:
        value = self.scope.value(chance)
        if not isinstance(value, Linear):
            return syntax.Binomial(count, self._probability(value, chance.at))
        if isinstance(count, str):
            raise Fault(
                "Binomial(N, P) with both random is not supported; either the count or the probability "
                "must be a constant",
                chance.at,
            )
        return syntax.Trials(count, _sole_variable(value, "a probability", chance.at))

    def _geometric(self, chance: Term) -> Distribution:
        return self._negative_binomial(Term(1, chance.at), chance)

    def _negative_binomial(self, count: Term, chance: Term) -> Distribution:
        value = self._positive(chance, "the probability of success")
        return syntax.NegBinomial(self._count(count), self._probability(value, chance.at))

    def _poisson(self, mean: Term) -> Distribution:
        value = self.scope.value(mean)
        if not isinstance(value, Linear):
            return syntax.Poisson(self.non_negative(value, "the mean of Poisson", mean.at))
        if len(value.factors) > 1 or value.offset != 0:
            raise Fault(
                "the mean of Poisson is a constant, or a constant times one variable; "
                "for a sum, add a second draw with '+~'",
                mean.at,
            )
        ((scale, rate),) = value.factors.items()
        return syntax.Poisson(self.non_negative(rate, "the rate of Poisson", mean.at), scale)

    def _uniform_discrete(self, start: Term, stop: Term) -> Distribution:
        low, high = (self.scope.natural(end, "an end of UniformDisc") for end in (start, stop))
        if high <= low:
            raise Fault("UniformDisc(m, n) is uniform on m, …, n − 1, so n must be greater than m", stop.at)
        return syntax.UniformDisc(low, high)

    def _uniform_continuous(self, start: Term, stop: Term) -> Distribution:
        low, high = (self.scope.constant(end, "an end of UniformCont") for end in (start, stop))
        self.non_negative(low, "the lower end of UniformCont", start.at)
        self.non_negative(high - low, "the upper end of UniformCont minus the lower", stop.at)
        return syntax.UniformCont(low, high)

    def _exponential(self, rate: Term) -> Distribution:
        return syntax.Gamma(mpq(1), self._positive(rate, "the rate of Exponential"))

    def _gamma(self, shape: Term, rate: Term) -> Distribution:
        return syntax.Gamma(self._positive(shape, "the shape of Gamma"), self._positive(rate, "the rate of Gamma"))

    def _beta(self, alpha: Term, beta: Term) -> Distribution:
        return syntax.Beta(self._positive(alpha, "a shape of Beta"), self._positive(beta, "a shape of Beta"))

    def _weights(self, law: Law) -> list[Constant]:
        """The arguments, or the entries of a list that is the only argument."""
        trees = [term.tree for term in law.arguments]
        listed = self.scope.anything(trees[0]) if len(trees) == 1 else None
        if not isinstance(listed, Series):
            return [self.scope.constant(term, "a weight of Categorical") for term in law.arguments]
        for entry in listed.entries:
            if isinstance(entry, Missing):
                raise MissingValue(entry, law.at)
            if isinstance(entry, Series):
                raise Fault("the weights of Categorical must be numbers, not lists", law.at)
        return [entry + mpq(0) for entry in listed.entries]

    def _categorical(self, law: Law) -> Distribution:
        weights = self._weights(law)
        total = sum(weights, mpq(0))
        if any(isinstance(weight, Ratio) for weight in weights):
            if total != 1:
                raise Fault(
                    f"the weights of Categorical must sum to 1 for all values of the parameters, "
                    f"but sum to {described(total)}; write the last as 1 minus the others",
                    law.at,
                )
            return syntax.Categorical(tuple(self.non_negative(w, "a weight of Categorical", law.at) for w in weights))
        try:
            scaled, changed = rescale_distribution(weights, "this Categorical")
        except InputError as error:
            raise Fault(error.cause, law.at) from None
        if changed:
            self.rescaled.append((self.scope.position, total))
        return syntax.Categorical(scaled)


def _sole_variable(value: Linear, what: str, at: int) -> str:
    if value.variable is None:
        raise Fault(f"{what} is a constant or a single variable, not an expression in variables", at)
    return value.variable


_FORMS: dict[str, tuple[tuple[str, ...], Callable[..., Distribution]]] = {
    "Dirac": (("point",), Laws._dirac),
    "Bernoulli": (("p",), Laws._bernoulli),
    "Binomial": (("n", "p"), Laws._binomial),
    "Geometric": (("p",), Laws._geometric),
    "NegBinomial": (("n", "p"), Laws._negative_binomial),
    "Poisson": (("mean",), Laws._poisson),
    "Uniform": (("start", "stop"), Laws._uniform_discrete),
    "UniformDisc": (("start", "stop"), Laws._uniform_discrete),
    "UniformCont": (("low", "high"), Laws._uniform_continuous),
    "Exponential": (("rate",), Laws._exponential),
    "Gamma": (("shape", "rate"), Laws._gamma),
    "Beta": (("a", "b"), Laws._beta),
}
