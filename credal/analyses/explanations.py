"""The most probable states of some variables of a Bayesian network: MPE, and marginal MAP.

    argmax_m P(m | e) = argmax_m Σ_rest Π_v P(v | parents)

Cost: two eliminations, for the maximum and for P(e). The first must sum before it maximises, which can widen it.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Literal

from gmpy2 import mpfr, mpq

from exactprob.credal.analyses.expectations import check_rational
from exactprob.credal.inference.evidence import Evidence, Finding, Intervention, Situation
from exactprob.credal.inference.factors import Factors, shaped
from exactprob.credal.inference.gambles import Names, checked_names
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT, Options, Run
from exactprob.credal.network import Network
from exactprob.exact.elimination import passes
from exactprob.exact.elimination.dense import DenseAlgebra
from exactprob.exact.elimination.enclosed import EnclosedAlgebra
from exactprob.exact.elimination.plan import TreewidthError
from exactprob.exact.elimination.tree import EliminationTree
from exactprob.exact.values import FloatValue, RationalValue
from exactprob.support.arguments import check_word
from exactprob.support.errors import InputError
from exactprob.support.presentation import Tabular
from exactprob.support.progress import time_limited


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Tabular):
    """`states` has the greatest probability given the evidence. Of several that tie, it is one."""

    states: dict[str, str]
    value: RationalValue | FloatValue
    evidence: dict[str, Finding]
    interventions: dict[str, str]
    notes: tuple[str, ...]
    seconds: float

    @property
    def probability(self) -> mpq | float:
        return self.value.number

    @property
    def guarantee(self) -> str:
        return "tight" if isinstance(self.value, RationalValue) else "none"

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.states):,} variables, with probability {self.value.decimal(6)}>"


def most_probable(
    network: Network,
    variables: Names | None = None,
    evidence: Evidence = None,
    *,
    do: Intervention = None,
    mode: Literal["exact", "float"] = "exact",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Explanation:
    """The most probable joint state of `variables`, or of all unobserved ones, with the others summed out."""
    started = time.perf_counter()
    check_word("mode", mode, ("exact", "float"))
    check_rational(network, "the most probable state")
    run = Run(Situation.of(network, evidence, do), Options(time_limit=time_limit))
    situation = run.situation
    names = situation.unknown() if variables is None else checked_names(network, variables, "variables")
    if not names:
        cause = "every variable is observed" if variables is None else "no variable is named"
        raise InputError(f"there is nothing to explain: {cause}")
    question = run.question(situation.network, names)
    for name in question.ancestors(names):
        if not situation.network[name].is_precise:
            culprit = repr(name) if name in network else name
            raise InputError(
                f"the most probable state needs precise probabilities, and {culprit} is imprecise; "
                "for one variable, classify gives the states that may be most probable"
            )
    factors = Factors(question)
    with time_limited(time_limit):
        probability, best = _maximum(factors, floats=mode == "float")
    states = {}
    for name in question.targets:
        known = factors.known_state(name)
        states[name] = network[name].states[best[factors.number(name)] if known is None else known]
    value = FloatValue(_approximation(probability)) if mode == "float" else RationalValue(probability)
    seconds = time.perf_counter() - started
    return Explanation(states, value, situation.findings, situation.interventions, network.notes, seconds)


def _maximum(factors: Factors, floats: bool) -> tuple[mpq, dict[int, int]]:
    question, sizes = factors.question, factors.sizes
    relevant = factors.of_ancestors(question.targets)
    scopes, weight = [factor.scope for factor in relevant], 1 if floats else 20
    maximised = [factors.number(name) for name in question.targets if factors.known_state(name) is None]
    plan = EliminationTree.planned(scopes, sizes, weight, maximised=maximised)
    if not plan.fits(floats):
        raise TreewidthError(
            f"the most probable state needs about 10^{round(math.log10(plan.entries))} table entries, which is past "
            "the limit; ask for fewer variables, or for all"
        )
    summing = EliminationTree.planned(scopes, sizes, weight)
    tables = [shaped(factor.table, factor.scope, sizes) for factor in relevant]
    if floats:
        scaled = EnclosedAlgebra(sizes)
        rounded = list(map(scaled.table, tables))
        greatest, best = passes.maximise(plan, scaled, rounded)
        ends = greatest, passes.eliminate(summing, scaled, rounded)
        maximum, total = (sum(scaled.enclosures(table)[0]) for table in ends)
    else:
        exact = DenseAlgebra(sizes, object)
        table, best = passes.maximise(plan, exact, tables)
        maximum, total = table.item(), passes.eliminate(summing, exact, tables).item()
    if not total:
        raise question.impossible()
    return min(mpq(maximum) / total, mpq(1)), best


def _approximation(probability: mpq) -> float:
    """The joint state of thousands of variables can be less probable than any float."""
    return float(probability) if probability > 1e-300 else mpfr(probability, 53)
