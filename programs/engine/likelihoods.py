"""Likelihoods that are polynomials in the values of variables, and in exponentials of them.

Observing `k ~ Poisson(r*X)` multiplies by Xᵏ·exp(−rX), and `k ~ Binomial(n, X)` by Xᵏ·(1 − X)ⁿ⁻ᵏ. Such factors
multiply and add, across branches too, as exact polynomials, and reach the priors only once.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from flint import fmpq_mpoly
from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, from_terms, terms_of
from exactprob.exact.closed.multivariate import embedded, ring
from exactprob.exact.rationals import to_fmpq, to_mpq


class Generator(NamedTuple):
    """X, or 1 − X, or the tilt exp(−unit·X/grain), or the irrational constant `unit`."""

    kind: Literal["value", "complement", "tilt", "constant"]
    variable: str = ""
    unit: Scalar = 1


@dataclass(frozen=True, eq=False)
class Likelihood:
    generators: tuple[Generator, ...]
    polynomial: fmpq_mpoly
    grain: int = 1

    @classmethod
    def monomial(cls, exponents: Mapping[Generator, int], coefficient: mpq | int = 1, grain: int = 1) -> Likelihood:
        used = {generator: exponent for generator, exponent in exponents.items() if exponent}
        return cls(tuple(used), ring(len(used)).term(to_fmpq(coefficient), list(used.values())), grain)

    @classmethod
    def observed(cls, variable: str, value: int, complement: int = 0, rate: Scalar = 0) -> Likelihood:
        """X^value·(1 − X)^complement·exp(−rate·X)."""
        unit, steps = (1, mpq(rate)) if isinstance(rate, (int, mpq)) else (rate, mpq(1))
        exponents = {
            Generator("value", variable): value,
            Generator("complement", variable): complement,
            Generator("tilt", variable, unit): int(steps.numerator),
        }
        return cls.monomial(exponents, grain=int(steps.denominator))

    def scaled(self, factor: Scalar) -> Likelihood:
        if isinstance(factor, mpq):
            return Likelihood(self.generators, self.polynomial * to_fmpq(factor), self.grain)
        terms = []
        for monomial, coefficient in terms_of(factor).items():
            rational = coefficient if isinstance(coefficient, mpq) else mpq(1)
            unit = from_terms({monomial: coefficient / rational})
            terms.append(Likelihood.monomial({Generator("constant", unit=unit): int(unit != 1)}, rational))
        return self * sum(terms[1:], terms[0])

    def _beside(self, other: Likelihood) -> tuple[tuple[Generator, ...], int, fmpq_mpoly, fmpq_mpoly]:
        larger, smaller = (self, other) if len(self.polynomial) >= len(other.polynomial) else (other, self)
        generators = tuple(dict.fromkeys(larger.generators + smaller.generators))
        grain = math.lcm(self.grain, other.grain)
        return generators, grain, self._over(generators, grain), other._over(generators, grain)

    def _over(self, generators: tuple[Generator, ...], grain: int) -> fmpq_mpoly:
        polynomial = embedded(self.polynomial, self.generators, generators)
        if grain == self.grain:
            return polynomial
        return polynomial.inflate([grain // self.grain if generator.kind == "tilt" else 1 for generator in generators])

    def __mul__(self, other: Likelihood) -> Likelihood:
        generators, grain, left, right = self._beside(other)
        return Likelihood(generators, left * right, grain)

    def __add__(self, other: Likelihood) -> Likelihood:
        generators, grain, left, right = self._beside(other)
        return Likelihood(generators, left + right, grain)

    def renamed(self, old: str, new: str) -> Likelihood:
        generators = tuple(g._replace(variable=new) if g.variable == old else g for g in self.generators)
        return Likelihood(generators, self.polynomial, self.grain)

    def without_complement(self, variable: str) -> Likelihood:
        """With 1 − X multiplied out."""
        value, complement = Generator("value", variable), Generator("complement", variable)
        generators = tuple(dict.fromkeys((*self.generators, value)))
        images = list(ring(len(generators)).gens())
        images[generators.index(complement)] = 1 - images[generators.index(value)]
        expanded = self._over(generators, self.grain).compose(*images)
        kept = tuple(generator for generator in generators if generator != complement)
        return Likelihood(kept, embedded(expanded, generators, kept), self.grain)

    @cached_property
    def coefficients(self) -> list[mpq]:
        return list(map(to_mpq, self.polynomial.coeffs()))

    @cached_property
    def _exponents(self) -> dict[Generator, list[int]]:
        columns = zip(*self.polynomial.monoms(), strict=True)
        return {generator: list(map(int, column)) for generator, column in zip(self.generators, columns, strict=False)}

    def exponents(self, generator: Generator) -> list[int]:
        """A generator's exponent in each term."""
        return self._exponents.get(generator) or [0] * len(self.polynomial)

    def rates(self, variable: str) -> tuple[list[Scalar], list[int]]:
        """The distinct rates r in exp(−rX), and the index among them of each term's."""
        tilts = [g for g in self.generators if g.kind == "tilt" and g.variable == variable]
        keys = list(zip(*map(self.exponents, tilts), strict=True)) or [()] * len(self.polynomial)
        position = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        rates = [
            sum((g.unit * mpq(n, self.grain) for g, n in zip(tilts, key, strict=True)), mpq(0)) for key in position
        ]
        return rates, [position[key] for key in keys]


CERTAIN = Likelihood.monomial({})
