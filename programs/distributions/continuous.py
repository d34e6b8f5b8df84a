"""The laws on the real line."""

from __future__ import annotations

from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.exact.closed.forms import power
from exactprob.exact.closed.special import HALF, PI, log
from exactprob.programs.core.expressions import Expression, Requirement, Sample, apply, difference
from exactprob.programs.core.intervals import related
from exactprob.programs.core.operators import Number
from exactprob.programs.core.supports import Growth, Support
from exactprob.programs.distributions import base, functions
from exactprob.programs.distributions.base import (
    Binder,
    ContinuousDistribution,
    Ends,
    Mixture,
    RealArithmetic,
    VectorDistribution,
    Weight,
    registered,
)

_NORMAL_HEIGHT = power(2 * PI, -HALF)


def _score(x: Number, centre: Number, scale: Number) -> Number:
    return (x - centre) * (mpq(1) / scale)


@registered
class Uniform(ContinuousDistribution):
    """With equal ends it is a point."""

    arguments = ("low", "high")

    def requirements(self, low: Expression, high: Expression) -> list[Requirement]:
        rule = "the upper end of a continuous uniform minus the lower must be at least 0"
        return [Requirement(apply("<=", low, high), rule, difference(high, low))]

    def support(self, low: Support, high: Support) -> Support:
        return Support.reals(low.low, max(low.low, high.high))

    def can_be_a_point(self, low: Support, high: Support) -> bool:
        return related(low, "==", high) is not None and related(high, "==", low) is not None

    def generating_function(self, low: Number, high: Number) -> Mixture:
        if low == high:
            return [(mpq(1), functions.Exponential(mpq(0), mpq(1) * low))]
        # The uniform law on [0, high] less that on [0, low], whose tilted moments both have a formula.
        ends = [(mpq(side) * end / (high - low), mpq(1) * end) for end, side in ((high, 1), (low, -1)) if end != 0]
        return [(share, functions.BetaLaw(mpq(1), mpq(1), end)) for share, end in ends]

    def ends(self, low: Number, high: Number) -> Ends:
        return low, high

    def density(self, numbers: RealArithmetic[Weight], x: Number, low: Number, high: Number) -> Weight:
        return numbers.power(high - low, -1)


@registered
class Beta(ContinuousDistribution):
    arguments = ("a", "b")

    def requirements(self, a: Expression, b: Expression) -> list[Requirement]:
        return [base.positive(shape, "a shape of Beta") for shape in (a, b)]

    def support(self, a: Support, b: Support) -> Support:
        return Support.reals(0, 1)

    def generating_function(self, a: Number, b: Number) -> Mixture:
        return [(mpq(1), functions.BetaLaw(mpq(1) * a, mpq(1) * b))]

    def ends(self, a: Number, b: Number) -> Ends:
        return 0, 1

    def density(self, numbers: RealArithmetic[Weight], x: Number, a: Number, b: Number) -> Weight:
        scale = numbers.gamma(a + b) / (numbers.gamma(a) * numbers.gamma(b))
        return scale * numbers.power(x, a - 1) * numbers.power(1 - x, b - 1)


@registered
class Gamma(ContinuousDistribution):
    arguments = ("shape", "rate")

    def requirements(self, shape: Expression, rate: Expression) -> list[Requirement]:
        return [base.positive(shape, "the shape of Gamma"), base.positive(rate, "the rate of Gamma")]

    def support(self, shape: Support, rate: Support) -> Support:
        return Support.reals(0)

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        return base.exponentials(arguments[0], types[1])

    def generating_function(self, shape: Number, rate: Number) -> Mixture:
        return [(mpq(1), functions.Affine(mpq(1), mpq(-1) / rate, mpq(-1) * shape))]

    def ends(self, shape: Number, rate: Number) -> Ends:
        return 0, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, shape: Number, rate: Number) -> Weight:
        return numbers.power(rate, shape) / numbers.gamma(shape) * numbers.power(x, shape - 1) * numbers.exp(-rate * x)


@registered
class Exponential(ContinuousDistribution):
    arguments = ("rate",)

    def requirements(self, rate: Expression) -> list[Requirement]:
        return [base.positive(rate, "the rate of Exponential")]

    def support(self, rate: Support) -> Support:
        return Support.reals(0)

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        return base.exponentials(Growth(0, 0), types[0])

    def generating_function(self, rate: Number) -> Mixture:
        return Gamma().generating_function(1, rate)

    def ends(self, rate: Number) -> Ends:
        return 0, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, rate: Number) -> Weight:
        return numbers.convert(rate) * numbers.exp(-rate * x)


@registered
class Normal(ContinuousDistribution):
    arguments = ("mean", "sd")

    def requirements(self, mean: Expression, sd: Expression) -> list[Requirement]:
        return [base.positive(sd, "the standard deviation of Normal")]

    def support(self, mean: Support, sd: Support) -> Support:
        return Support.reals()

    def density(self, numbers: RealArithmetic[Weight], x: Number, mean: Number, sd: Number) -> Weight:
        return numbers.exp(_score(x, mean, sd) ** 2 * -HALF) * numbers.power(sd, -1) * numbers.convert(_NORMAL_HEIGHT)


@registered
class HalfNormal(ContinuousDistribution):
    arguments = ("sd",)

    def requirements(self, sd: Expression) -> list[Requirement]:
        return [base.positive(sd, "the standard deviation of HalfNormal")]

    def support(self, sd: Support) -> Support:
        return Support.reals(0)

    def ends(self, sd: Number) -> Ends:
        return 0, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, sd: Number) -> Weight:
        return numbers.convert(2) * Normal().density(numbers, x, 0, sd)


@registered
class LogNormal(ContinuousDistribution):
    arguments = ("mu", "sd")

    def requirements(self, mu: Expression, sd: Expression) -> list[Requirement]:
        return [base.positive(sd, "the standard deviation of LogNormal")]

    def support(self, mu: Support, sd: Support) -> Support:
        return Support.reals(0)

    def logarithm(self) -> ContinuousDistribution:
        return Normal()

    def ends(self, mu: Number, sd: Number) -> Ends:
        return 0, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, mu: Number, sd: Number) -> Weight:
        return Normal().density(numbers, log(x), mu, sd) / numbers.convert(x) if x else numbers.convert(0)


@registered
class Laplace(ContinuousDistribution):
    arguments = ("mean", "scale")

    def requirements(self, mean: Expression, scale: Expression) -> list[Requirement]:
        return [base.positive(scale, "the scale of Laplace")]

    def support(self, mean: Support, scale: Support) -> Support:
        return Support.reals()

    def ends(self, mean: Number, scale: Number) -> Ends:
        return None, mean, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, mean: Number, scale: Number) -> Weight:
        return numbers.exp(-_score(numbers.absolute(x - mean), 0, scale)) / numbers.convert(2 * scale)


@registered
class Cauchy(ContinuousDistribution):
    arguments = ("centre", "scale")

    def requirements(self, centre: Expression, scale: Expression) -> list[Requirement]:
        return [base.positive(scale, "the scale of Cauchy")]

    def support(self, centre: Support, scale: Support) -> Support:
        return Support.reals()

    def density(self, numbers: RealArithmetic[Weight], x: Number, centre: Number, scale: Number) -> Weight:
        return StudentT().density(numbers, x, 1, centre, scale)


@registered
class HalfCauchy(ContinuousDistribution):
    arguments = ("scale",)

    def requirements(self, scale: Expression) -> list[Requirement]:
        return [base.positive(scale, "the scale of HalfCauchy")]

    def support(self, scale: Support) -> Support:
        return Support.reals(0)

    def ends(self, scale: Number) -> Ends:
        return 0, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, scale: Number) -> Weight:
        return numbers.convert(2) * Cauchy().density(numbers, x, 0, scale)


@registered
class StudentT(ContinuousDistribution):
    arguments = ("df", "centre", "scale")

    def requirements(self, df: Expression, centre: Expression, scale: Expression) -> list[Requirement]:
        return [base.positive(df, "the degrees of freedom of StudentT"), base.positive(scale, "the scale of StudentT")]

    def support(self, df: Support, centre: Support, scale: Support) -> Support:
        return Support.reals()

    def density(self, numbers: RealArithmetic[Weight], x: Number, df: Number, centre: Number, scale: Number) -> Weight:
        score, half = _score(x, centre, scale), HALF * df
        height = numbers.gamma(half + HALF) / numbers.gamma(half) * numbers.power(PI * df, -HALF)
        return height * numbers.power(scale, -1) * numbers.power(1 + score * score / df, -half - HALF)


@registered
class Pareto(ContinuousDistribution):
    arguments = ("shape", "least")

    def requirements(self, shape: Expression, least: Expression) -> list[Requirement]:
        return [base.positive(shape, "the shape of Pareto"), base.positive(least, "the least value of Pareto")]

    def support(self, shape: Support, least: Support) -> Support:
        return Support.reals(max(0, least.low))

    def ends(self, shape: Number, least: Number) -> Ends:
        return least, None

    def density(self, numbers: RealArithmetic[Weight], x: Number, shape: Number, least: Number) -> Weight:
        return numbers.convert(shape) * numbers.power(least, shape) * numbers.power(x, -shape - 1)


@registered
class Flat(ContinuousDistribution):
    arguments = ()
    is_proper = False

    def requirements(self) -> list[Requirement]:
        return []

    def support(self) -> Support:
        return Support.reals()

    def density(self, numbers: RealArithmetic[Weight], x: Number) -> Weight:
        return numbers.convert(1)


@registered
class HalfFlat(ContinuousDistribution):
    arguments = ()
    is_proper = False

    def requirements(self) -> list[Requirement]:
        return []

    def support(self) -> Support:
        return Support.reals(0)

    def ends(self) -> Ends:
        return 0, None

    def density(self, numbers: RealArithmetic[Weight], x: Number) -> Weight:
        return numbers.convert(1)


@registered
class Dirichlet(VectorDistribution):
    arguments = ("alphas",)

    def requirements(self, *alphas: Expression) -> list[Requirement]:
        return [base.positive(alpha, "a shape of Dirichlet") for alpha in alphas]

    def entries(self, bind: Binder, *alphas: Expression) -> list[Expression]:
        """Each entry leaves a Beta share to the later ones. What is left is then a plain product, and stays short."""
        shares: list[Expression] = []
        left: Expression = 1
        for index, alpha in enumerate(alphas[:-1], 1):
            kept = bind(Sample(Beta(), (apply("+", *alphas[index:]), alpha)))
            shares.append(bind(apply("*", left, difference(1, kept))))
            left = bind(apply("*", left, kept))
        return [*shares, left]
