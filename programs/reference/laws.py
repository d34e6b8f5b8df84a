"""The distributions, straight from their definitions. Each raises ValueError outside its domain."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import gmpy2
from gmpy2 import mpfr, mpq

# A mass is exact where it can be, and otherwise a gmpy2 float at the precision of the current context.
Real: TypeAlias = int | mpq | mpfr | float


class Discrete(NamedTuple):
    """`last` is None if there is no greatest value. `inside` gives the mass of a value between the ends."""

    first: int
    last: int | None
    inside: Callable[[int], Real]

    def mass(self, value: Real) -> Real:
        is_inside = value == int(value) and self.first <= value and (self.last is None or value <= self.last)
        return self.inside(int(value)) if is_inside else 0


class Continuous(NamedTuple):
    draw: Callable[[random.Random], float]
    density: Callable[[float], float]


def _need(condition: bool) -> None:
    if not condition:
        raise ValueError("an argument of a distribution is outside its domain")


def _whole(value: Real, least: float = -math.inf) -> int:
    _need(value == int(value) and value >= least)
    return int(value)


def _product(ways: Real, *powers: tuple[Real, Real]) -> Real:
    """ways·∏ baseᵉ."""
    for base, exponent in powers:
        ways *= (base if isinstance(base, (int, mpq)) and isinstance(exponent, int) else mpfr(base)) ** exponent
    return ways


def binomial(n: Real, p: Real) -> Discrete:
    count = _whole(n, 0)
    _need(0 <= p <= 1)
    return Discrete(0, count, lambda k: _product(math.comb(count, k), (p, k), (1 - p, count - k)))


def categorical(ps: Sequence[Real]) -> Discrete:
    is_exact = all(isinstance(p, (int, mpq)) for p in ps)
    _need(min(ps) >= 0 and (sum(ps) == 1 if is_exact else math.isclose(sum(ps), 1)))
    return Discrete(0, len(ps) - 1, list(ps).__getitem__)


def uniform_int(low: Real, high: Real) -> Discrete:
    first, last = _whole(low), _whole(high, low)
    return Discrete(first, last, lambda _: mpq(1, last - first + 1))


def hypergeometric(total: Real, marked: Real, drawn: Real) -> Discrete:
    size, good, taken = (_whole(own, 0) for own in (total, marked, drawn))
    _need(good <= size and taken <= size)
    ways = math.comb(size, taken)
    return Discrete(0, taken, lambda k: mpq(math.comb(good, k) * math.comb(size - good, taken - k), ways))


def poisson(mean: Real) -> Discrete:
    _need(mean >= 0)
    return Discrete(0, None if mean else 0, lambda k: gmpy2.exp(-mpfr(mean)) * mpfr(mean) ** k / gmpy2.fac(k))


def negative_binomial(n: Real, p: Real) -> Discrete:
    _need(n >= 0 and 0 < p <= 1)

    def mass(k: int) -> Real:
        ways = (
            math.comb(n + k - 1, k) if isinstance(n, int) and n else math.prod((n + i) / mpq(i + 1) for i in range(k))
        )
        return _product(ways, (p, n), (1 - p, k))

    return Discrete(0, None if n and p < 1 else 0, mass)


DISCRETE: dict[str, Callable[..., Discrete]] = {
    "Bernoulli": lambda p: binomial(1, p),
    "Binomial": binomial,
    "Categorical": categorical,
    "UniformInt": uniform_int,
    "Hypergeometric": hypergeometric,
    "Poisson": poisson,
    "Geometric": lambda p: negative_binomial(1, p),
    "NegBinomial": negative_binomial,
}


def _placed(standard: Continuous, centre: float, scale: float) -> Continuous:
    _need(scale > 0)
    return Continuous(
        lambda source: centre + scale * standard.draw(source), lambda x: standard.density((x - centre) / scale) / scale
    )


def _folded(law: Continuous) -> Continuous:
    return Continuous(lambda source: abs(law.draw(source)), lambda x: 2 * law.density(x) * (x >= 0))


def _power(base: float, exponent: float) -> float:
    """Its logarithm."""
    return exponent * math.log(base) if base else -math.inf * exponent if exponent else 0.0


def gamma(shape: float, rate: float) -> Continuous:
    _need(shape > 0 and rate > 0)
    constant = shape * math.log(rate) - math.lgamma(shape)
    return Continuous(
        lambda source: source.gammavariate(shape, 1 / rate),
        lambda x: math.exp(constant + _power(x, shape - 1) - rate * x) if x >= 0 else 0,
    )


def beta(a: float, b: float) -> Continuous:
    _need(a > 0 and b > 0)
    constant = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return Continuous(
        lambda source: source.betavariate(a, b),
        lambda x: math.exp(constant + _power(x, a - 1) + _power(1 - x, b - 1)) if 0 <= x <= 1 else 0,
    )


def student(df: float, centre: float, scale: float) -> Continuous:
    _need(df > 0)
    constant = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(df * math.pi)
    standard = Continuous(
        lambda source: source.gauss() / math.sqrt(source.gammavariate(df / 2, 2 / df)),
        lambda x: constant * (1 + x * x / df) ** (-(df + 1) / 2),
    )
    return _placed(standard, centre, scale)


def log_normal(mu: float, sd: float) -> Continuous:
    inner = _placed(_NORMAL, mu, sd)
    return Continuous(
        lambda source: math.exp(inner.draw(source)), lambda x: inner.density(math.log(x)) / x if x > 0 else 0
    )


def pareto(shape: float, least: float) -> Continuous:
    _need(shape > 0)
    return _placed(
        Continuous(lambda source: source.paretovariate(shape), lambda x: shape / x ** (shape + 1) if x >= 1 else 0),
        0,
        least,
    )


_NORMAL = Continuous(lambda source: source.gauss(), lambda x: math.exp(-x * x / 2) / math.sqrt(2 * math.pi))
_UNIFORM = Continuous(lambda source: source.random(), lambda x: float(0 <= x <= 1))
_LAPLACE = Continuous(lambda source: source.expovariate(1) - source.expovariate(1), lambda x: math.exp(-abs(x)) / 2)

CONTINUOUS: dict[str, Callable[..., Continuous]] = {
    "Uniform": lambda low, high: _placed(_UNIFORM, low, high - low),
    "Beta": beta,
    "Gamma": gamma,
    "Exponential": lambda rate: gamma(1, rate),
    "Normal": lambda mean, sd: _placed(_NORMAL, mean, sd),
    "HalfNormal": lambda sd: _folded(_placed(_NORMAL, 0, sd)),
    "LogNormal": log_normal,
    "Laplace": lambda mean, scale: _placed(_LAPLACE, mean, scale),
    "Cauchy": lambda centre, scale: student(1, centre, scale),
    "HalfCauchy": lambda scale: _folded(student(1, 0, scale)),
    "StudentT": student,
    "Pareto": pareto,
}
