"""The laws on the integers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, Requirement, Sample, apply, difference
from exactprob.programs.core.operators import Number
from exactprob.programs.core.supports import BOOLEAN, NATURALS, Growth, Support
from exactprob.programs.distributions import base, functions
from exactprob.programs.distributions.base import (
    Arithmetic,
    Binder,
    DiscreteDistribution,
    VectorDistribution,
    Weight,
    registered,
)
from exactprob.programs.distributions.functions import Function


def choose(numbers: Arithmetic[Weight], count: int, taken: int) -> Weight:
    fewer = min(taken, count - taken) if isinstance(count - taken, int) and isinstance(taken, int) else taken
    return numbers.rising(count - fewer + 1, fewer) / numbers.rising(1, fewer)


def _integers(low: Support, high: Support) -> Support:
    """From the least value of one type to the greatest of another."""
    least = low.low if low.low == -math.inf else math.ceil(low.low)
    return Support.integers(least, max(least, high.high if high.high == math.inf else math.floor(high.high)))


@registered
class Bernoulli(DiscreteDistribution):
    arguments = ("p",)

    def requirements(self, p: Expression) -> list[Requirement]:
        return base.probability(p)

    def support(self, p: Support) -> Support:
        return BOOLEAN

    def ends(self, p: Number) -> tuple[int, int]:
        return int(p == 1), int(p != 0)

    def mass(self, numbers: Arithmetic[Weight], value: int, p: Number) -> Weight:
        return numbers.convert(p if value else 1 - p)


@registered
class Binomial(DiscreteDistribution):
    arguments = ("n", "p")
    is_additive = True

    def requirements(self, n: Expression, p: Expression) -> list[Requirement]:
        return [*base.natural(n, "a count"), *base.probability(p)]

    def support(self, n: Support, p: Support) -> Support:
        return _integers(BOOLEAN, n)

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        return arguments[0]

    def ends(self, n: int, p: Number) -> tuple[int, int]:
        return n * (p == 1), n * (p != 0)

    def mass(self, numbers: Arithmetic[Weight], value: int, n: int, p: Number) -> Weight:
        return choose(numbers, n, value) * numbers.power(p, value) * numbers.power(1 - p, n - value)

    def proportions(self, n: int, p: Number) -> list[int] | None:
        if not isinstance(p, mpq) or not 0 < p < 1:
            return None
        success, failure = int(p.numerator), int(p.denominator - p.numerator)
        terms = [failure**n]
        for k in range(n):
            terms.append(terms[-1] * ((n - k) * success) // ((k + 1) * failure))
        return terms

    def generating_function(self, n: int, p: Number) -> Function | None:
        return None if p == 1 else functions.Affine(mpq(1) - p, mpq(1) * p, n)


@registered
class Categorical(DiscreteDistribution):
    arguments = ("ps",)
    takes_list = True

    def requirements(self, *ps: Expression) -> list[Requirement]:
        return base.shares(ps, "Categorical")

    def support(self, *ps: Support) -> Support:
        return Support.integers(0, len(ps) - 1)

    def ends(self, *ps: Number) -> tuple[int, int]:
        return 0, len(ps) - 1

    def mass(self, numbers: Arithmetic[Weight], value: int, *ps: Number) -> Weight:
        return numbers.convert(ps[value])


@registered
class UniformInt(DiscreteDistribution):
    """Both ends are included."""

    arguments = ("low", "high")

    def requirements(self, low: Expression, high: Expression) -> list[Requirement]:
        width = difference(high, low)
        has_values = Requirement(apply("<=", low, high), "the greatest value minus the least must be at least 0", width)
        return [*(base.whole(end, "an end of a discrete uniform") for end in (low, high)), has_values]

    def support(self, low: Support, high: Support) -> Support:
        return _integers(low, high)

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        low, high = arguments
        return Growth(low.scale + high.scale, max(low.degree, high.degree))

    def ends(self, low: int, high: int) -> tuple[int, int]:
        return low, high

    def mass(self, numbers: Arithmetic[Weight], value: int, low: int, high: int) -> Weight:
        return numbers.convert(mpq(1) / (high - low + 1))

    def proportions(self, low: int, high: int) -> list[int]:
        return [1] * (high - low + 1)

    def generating_function(self, low: int, high: int) -> Function:
        return functions.Flat(high - low + 1)


@registered
class Hypergeometric(DiscreteDistribution):
    """The marked items among those drawn without replacement."""

    arguments = ("total", "marked", "drawn")

    def requirements(self, total: Expression, marked: Expression, drawn: Expression) -> list[Requirement]:
        rule = "the total of Hypergeometric must be at least the numbers marked and drawn"
        counts = [own for count in (total, marked, drawn) for own in base.natural(count, "a count")]
        return [*counts, *(Requirement(apply("<=", part, total), rule, total) for part in (marked, drawn))]

    def support(self, total: Support, marked: Support, drawn: Support) -> Support:
        return _integers(BOOLEAN, min(total, marked, drawn, key=lambda own: own.high))

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        return arguments[2]

    def ends(self, total: int, marked: int, drawn: int) -> tuple[int, int]:
        return max(0, marked + drawn - total), min(marked, drawn)

    def mass(self, numbers: Arithmetic[Weight], value: int, total: int, marked: int, drawn: int) -> Weight:
        ways = choose(numbers, marked, value) * choose(numbers, total - marked, drawn - value)
        return ways / choose(numbers, total, drawn)


@registered
class Poisson(DiscreteDistribution):
    arguments = ("mean",)
    is_additive = True

    def requirements(self, mean: Expression) -> list[Requirement]:
        return [base.at_least_zero(mean, "the mean of Poisson")]

    def support(self, mean: Support) -> Support:
        return NATURALS

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        """‖X‖ₚ ≤ mean + p/2."""
        return Growth(arguments[0].scale + 1, max(arguments[0].degree, 1))

    def ends(self, mean: Number) -> tuple[int, int | None]:
        return 0, 0 if mean == 0 else None

    def mass(self, numbers: Arithmetic[Weight], value: int, mean: Number) -> Weight:
        return numbers.power(mean, value) / numbers.rising(1, value) * numbers.exp(-mean)

    def generating_function(self, mean: Number) -> Function:
        return functions.Exponential(mpq(-1) * mean, mpq(1) * mean)


@registered
class NegBinomial(DiscreteDistribution):
    """The failures before success number n, which need not be whole."""

    arguments = ("n", "p")
    is_additive = True

    def requirements(self, n: Expression, p: Expression) -> list[Requirement]:
        return [base.at_least_zero(n, "a count"), base.positive(p, "the probability of success"), *base.probability(p)]

    def support(self, n: Support, p: Support) -> Support:
        return NATURALS

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        """A geometric draw is at most an exponential one over p."""
        return base.exponentials(arguments[0], types[1])

    def ends(self, n: Number, p: Number) -> tuple[int, int | None]:
        return 0, 0 if n == 0 or p == 1 else None

    def mass(self, numbers: Arithmetic[Weight], value: int, n: Number, p: Number) -> Weight:
        if isinstance(n, int) and n:
            ways = choose(numbers, n + value - 1, value)
        else:
            ways = numbers.rising(n, value) / numbers.rising(1, value)
        return ways * numbers.power(p, n) * numbers.power(1 - p, value)

    def generating_function(self, n: Number, p: Number) -> Function:
        return functions.Affine(mpq(1) / p, 1 - mpq(1) / p, -n)


@registered
class Geometric(DiscreteDistribution):
    """The failures before the first success."""

    arguments = ("p",)

    def requirements(self, p: Expression) -> list[Requirement]:
        return NegBinomial().requirements(1, p)

    def support(self, p: Support) -> Support:
        return NATURALS

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        return base.exponentials(Growth(0, 0), types[0])

    def ends(self, p: Number) -> tuple[int, int | None]:
        return NegBinomial().ends(1, p)

    def mass(self, numbers: Arithmetic[Weight], value: int, p: Number) -> Weight:
        return numbers.convert(p) * numbers.power(1 - p, value)

    def generating_function(self, p: Number) -> Function:
        return NegBinomial().generating_function(1, p)


@registered
class Multinomial(VectorDistribution):
    arguments = ("n", "ps")

    def requirements(self, n: Expression, *ps: Expression) -> list[Requirement]:
        return [*base.natural(n, "a count"), *base.shares(ps, "Multinomial")]

    def entries(self, bind: Binder, n: Expression, *ps: Expression) -> list[Expression]:
        counts: list[Expression] = []
        for index, p in enumerate(ps[:-1]):
            counts.append(bind(Sample(Binomial(), (n, apply("/", p, apply("+", *ps[index:]))))))
            n = bind(difference(n, counts[-1]))
        return [*counts, n]
