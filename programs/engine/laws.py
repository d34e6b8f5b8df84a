"""The distributions: their masses, their tables when those are short, and their generating functions."""

from __future__ import annotations

import dataclasses
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, Scalar, exp
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.domains.domain import Domain, Number
from exactprob.programs.distributions.functions import Affine, BetaLaw, Exponential, Flat, Function
from exactprob.programs.engine.graph import REAL, Extent, Node
from exactprob.programs.engine.nodes import Leaf, Product, Sum
from exactprob.programs.language import syntax
from exactprob.programs.language.syntax import Distribution

LONGEST_TABLE = 64


def vanishes(weight: Any) -> bool:
    """Whether a weight is plainly 0. A ball that merely holds 0 is neither equal nor unequal to it."""
    return bool(weight == 0)


def given(distribution: Distribution, value: Any) -> Distribution:
    """A compound distribution once the value of its variable is known."""
    match distribution:
        case syntax.Trials(count):
            return syntax.Binomial(count, mpq(value) if isinstance(value, int) else value)
        case syntax.Poisson(rate):
            return syntax.Poisson(rate * value)
        case syntax.Binomial() | syntax.NegBinomial():
            return dataclasses.replace(distribution, count=value)
    return distribution


def support(law: Distribution) -> range | None:
    """The values of a law without a variable, if there are few of them."""
    match law:
        case syntax.Binomial(int(count), chance):
            values = range(count if chance == 1 else 0, 1 if chance == 0 else count + 1)
        case syntax.NegBinomial(count, chance) if count == 0 or chance == 1:
            return range(1)
        case syntax.Poisson(rate) if rate == 0:
            return range(1)
        case syntax.Categorical(weights):
            return range(len(weights))
        case syntax.UniformDisc(start, stop):
            values = range(start, stop)
        case _:
            return None
    return values if values.stop - values.start <= LONGEST_TABLE else None


def point_of(law: Distribution) -> Scalar | None:
    """The one value of a law that is a single point of the real line."""
    if isinstance(law, syntax.Dirac):
        return law.value
    return law.low if isinstance(law, syntax.UniformCont) and law.low == law.high else None


def choose(domain: Domain, count: int, taken: int) -> Number:
    if not taken or count < taken:
        return domain.zero if taken else domain.one
    fewer = min(taken, count - taken)
    return domain.rising(count - fewer + 1, fewer) / domain.rising(1, fewer)


def mass(domain: Domain, law: Distribution, value: int) -> Number:
    """The probability of a value under a discrete law without a variable."""

    def power(base: Scalar, exponent: int) -> Number:
        return domain.power(domain.convert(base), exponent)

    match law:
        case syntax.Binomial(1, chance) if value <= 1:
            return domain.convert(chance if value else 1 - chance)
        case syntax.Binomial(int(count), chance) if value <= count:
            return choose(domain, count, value) * power(chance, value) * power(1 - chance, count - value)
        case syntax.NegBinomial(int(count), chance):
            return choose(domain, count + value - 1, value) * power(chance, count) * power(1 - chance, value)
        case syntax.Poisson(rate):
            return power(rate, value) / domain.rising(1, value) * domain.convert(exp(-rate))
        case syntax.Categorical(weights) if value < len(weights):
            return domain.convert(weights[value])
        case syntax.UniformDisc(start, stop) if start <= value < stop:
            return domain.convert(mpq(1, stop - start))
        case syntax.Dirac(point) if point == value:
            return domain.one
    return domain.zero


def discrete_function(law: Distribution) -> tuple[Function, Extent]:
    """The generating function of a binomial, negative binomial or Poisson law, per unit of any variable."""
    match law:
        case syntax.Binomial(count, chance):
            count = 1 if isinstance(count, str) else count
            return Affine(1 - chance, chance, count), Extent(False, count * (chance == 1), count * (chance != 0))
        case syntax.NegBinomial(count, chance):
            return Affine(1 / chance, 1 - 1 / chance, -1 if isinstance(count, str) else -count), Extent()
        case syntax.Poisson(rate):
            return Exponential(-rate, rate), Extent()
    raise TypeError(f"not a binomial, negative binomial or Poisson law: {law!r}")


def constant(name: str, value: Scalar, continuous: bool) -> Leaf:
    """The generating function of a variable that has one value."""
    if continuous:
        return Leaf(name, Exponential(mpq(0), mpq(value) if isinstance(value, int) else value), REAL)
    assert not isinstance(value, Form | Ratio)
    return Leaf(name, Affine(mpq(0), mpq(1), value), Extent(False, value, value))


def prior(law: Distribution, name: str) -> Node:
    """The generating function of a law without a variable and without a table."""
    match law:
        case syntax.Gamma(shape, rate):
            return Leaf(name, Affine(mpq(1), -1 / rate, -shape), REAL)
        case syntax.Beta(alpha, beta):
            return Leaf(name, BetaLaw(alpha, beta), REAL)
        case syntax.UniformCont(start, stop):
            # The uniform law on [0, stop] less that on [0, start], whose tilted moments both have a formula.
            ends = [(end / (stop - start) * side, end) for end, side in ((stop, 1), (start, -1)) if end]
            terms = [(share, Leaf(name, BetaLaw(mpq(1), mpq(1), end), REAL)) for share, end in ends]
            return Sum(terms) if start else terms[0][1]
        case syntax.UniformDisc(start, stop):
            flat = Leaf(name, Flat(stop - start), Extent(False, 0, stop - start - 1))
            return Product([flat, constant(name, start, False)]) if start else flat
    return Leaf(name, *discrete_function(law))
