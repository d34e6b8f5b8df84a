"""What a program means in one state, with no generating functions. The interpreter and the samplers share it.

Probabilities are gmpy2 floats, at the precision of the current context.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from typing import Any

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.programs.language import syntax
from exactprob.programs.language.syntax import Distribution, Event

# A variable that is not listed is 0.
State = Mapping[str, Any]

_TESTS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def law_in(distribution: Distribution, state: State) -> Distribution:
    """The distribution with values in place of its variables."""
    match distribution:
        case syntax.Binomial(str(count), chance) | syntax.NegBinomial(str(count), chance):
            return type(distribution)(state.get(count, 0), chance)
        case syntax.Trials(count, chance):
            return syntax.Binomial(count, state.get(chance, 0))
        case syntax.Poisson(rate, str(scale)):
            return syntax.Poisson(rate * state.get(scale, 0))
    return distribution


def mass(law: Distribution, k: int) -> Any:
    """The probability that a discrete law without variables gives k."""
    match law:
        case syntax.Binomial(int(n), p) if k <= n:
            return gmpy2.comb(n, k) * mpfr(p) ** k * mpfr(1 - p) ** (n - k)
        case syntax.NegBinomial(int(n), p):
            return gmpy2.comb(k + n - 1, k) * mpfr(p) ** n * mpfr(1 - p) ** k if n else mpfr(k == 0)
        case syntax.Poisson(mean):
            return gmpy2.exp(-mpfr(mean)) * mpfr(mean) ** k / gmpy2.fac(k)
        case syntax.Categorical(weights) if k < len(weights):
            return mpfr(weights[k])
        case syntax.UniformDisc(start, stop) if start <= k < stop:
            return mpfr(mpq(1, stop - start))
        case syntax.Dirac(value):
            return mpfr(value == k)
    return mpfr(0)


def chances(event: Event, state: State) -> tuple[Any, Any]:
    """The probabilities that an event holds and that it fails. Its hidden draws are independent."""
    match event:
        case syntax.Drawn(value, distribution):
            holds = mass(law_in(distribution, state), value)
            return holds, 1 - holds
        case syntax.Not(inner):
            return chances(inner, state)[::-1]
        case syntax.And(parts):
            holds = math.prod(chances(part, state)[0] for part in parts)
            return holds, 1 - holds
        case syntax.Or(parts):
            fails = math.prod(chances(part, state)[1] for part in parts)
            return 1 - fails, fails
        case syntax.Compare(left, relation, right):
            holds = _TESTS[relation](state.get(left, 0), state.get(right, 0) if isinstance(right, str) else right)
        case syntax.Member(variable, values):
            holds = state.get(variable, 0) in values
        case syntax.Truth(truth):
            holds = truth
    return (1, 0) if holds else (0, 1)


def written(statement: syntax.Draw | syntax.Assign | syntax.Decrement, state: State, drawn: Any = None) -> Any:
    """The value that a statement gives its target, where `drawn` is the outcome of its draw."""
    old = state.get(statement.target, 0)
    if isinstance(statement, syntax.Draw):
        return old + drawn if statement.adds else drawn
    if isinstance(statement, syntax.Decrement):
        return max(old - statement.amount, 0)
    return statement.offset + sum(factor * state.get(name, 0) for name, factor in statement.terms)


def point_of(law: Distribution) -> Any:
    """The one value of a Dirac law, as an int if it is whole."""
    assert isinstance(law, syntax.Dirac)
    return int(law.value) if law.value.denominator == 1 else mpfr(law.value)
