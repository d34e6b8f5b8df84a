"""Weighted runs of a model, with continuous draws too.

A continuous value is kept as an affine function of the draws that nothing has looked at yet. Measuring it fixes the
latest of those, and weighs the run by that draw's density, over the slope.
"""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, SupportsFloat

import gmpy2

from exactprob.programs.models.primitives import BoundModel
from exactprob.programs.reference import laws
from exactprob.programs.reference.laws import Continuous, Discrete, Real
from exactprob.programs.reference.models.runs import Rejected, Runner, is_missing
from exactprob.support.errors import ExactProbError, InputError

_NESTED_TRIES = 100_000


class Run(NamedTuple):
    """Among runs of positive weight, those that met the fewest densities outrank all others."""

    value: object
    log_weight: float
    densities: int


@dataclass(eq=False)
class _Draw:
    law: Continuous
    value: float
    order: int
    is_free: bool = True
    is_measured: bool = False


def _forced(function: Callable[..., object], reflected: bool = False) -> Callable[..., object]:
    def method(self: Affine, *others: SupportsFloat) -> object:
        if any(isinstance(own, str | None) for own in others):
            return NotImplemented
        result = function(*[float(self), *map(float, others)][:: -1 if reflected else 1])
        if isinstance(result, complex):
            raise ValueError("a negative number has only whole powers")
        return Affine(result, {}) if isinstance(result, float) else result

    return method


class Affine:
    """constant + Σ slope·draw."""

    def __init__(self, constant: float, slopes: Mapping[_Draw, float]) -> None:
        self.constant, self.slopes = constant, {draw: slope for draw, slope in slopes.items() if slope}

    def __float__(self) -> float:
        for draw in self.slopes:
            draw.is_free = False
        return self.constant + sum(slope * draw.value for draw, slope in self.slopes.items())

    def _latest(self) -> int:
        return max((draw.order for draw in self.slopes if draw.is_free), default=-1)

    def __add__(self, other: SupportsFloat) -> Affine:
        if not isinstance(other, Affine):
            return Affine(self.constant + float(other), self.slopes)
        slopes = {draw: self.slopes.get(draw, 0) + other.slopes.get(draw, 0) for draw in self.slopes | other.slopes}
        return Affine(self.constant + other.constant, slopes)

    def __mul__(self, other: SupportsFloat) -> Affine:
        if isinstance(other, Affine) and other._latest() > self._latest():
            return other * self
        factor = float(other)
        return Affine(self.constant * factor, {draw: slope * factor for draw, slope in self.slopes.items()})

    def __neg__(self) -> Affine:
        return self * -1

    def __sub__(self, other: Affine | float) -> Affine:
        return self + -other

    def __rsub__(self, other: SupportsFloat) -> Affine:
        return -self + other

    def __truediv__(self, other: SupportsFloat) -> Affine:
        return self * (1 / float(other))

    def __hash__(self) -> int:
        return hash(float(self))

    __radd__, __rmul__ = __add__, __mul__


for _name in ("lt", "le", "gt", "ge", "eq", "ne", "pow", "floordiv", "mod", "abs", "pos"):
    setattr(Affine, f"__{_name}__", _forced(getattr(operator, _name)))
for _name in ("truediv", "pow", "floordiv", "mod"):
    setattr(Affine, f"__r{_name}__", _forced(getattr(operator, _name), reflected=True))
for _function in (int, bool, round, math.floor, math.ceil, math.trunc):
    setattr(Affine, f"__{_function.__name__}__", _forced(_function))


class Sampler(Runner):
    """A run is fixed by its `noise`: one uniform number for each draw, in the order in which they are made."""

    def __init__(self, bound: BoundModel, settings: Mapping[str, object] | None, source: random.Random) -> None:
        super().__init__(bound, settings)
        self.source, self.noise, self.used = source, list[float](), 0
        self.log_weight, self.densities = 0.0, 0

    def _uniform(self) -> float:
        if self.used == len(self.noise):
            self.noise.append(self.source.random())
        self.used += 1
        return self.noise[self.used - 1]

    def number(self, value: object) -> object:
        return float(value) if isinstance(value, Affine) else super().number(value)

    def pick(self, law: Discrete) -> int:
        # Rounding can leave the sum of the masses just short of 1.
        level, value = self._uniform() * (1 - 1e-12), law.first
        while (level := level - float(law.mass(value))) >= 0 and value != law.last:
            value += 1
        return value

    def weigh(self, mass: Real) -> None:
        if not mass:
            raise Rejected
        self.log_weight += float(gmpy2.log(mass + 0))

    def continuous(self, name: str, *arguments: object, **keywords: object) -> object:
        if name in ("exp", "log", "sqrt"):
            (value,) = (*arguments, *keywords.values())
            return Affine(getattr(math, name)(value), {}) if isinstance(value, Affine) else getattr(math, name)(value)
        if name == "Dirichlet":
            (alphas,) = (*arguments, *keywords.values())
            return self._dirichlet(alphas)
        if name not in laws.CONTINUOUS:
            raise InputError(f"{name}() cannot be sampled; give the model a proper prior")
        if name == "Uniform" and len(arguments) == 2 and arguments[0] == arguments[1]:
            return arguments[0]
        law = laws.CONTINUOUS[name](*map(_real, arguments), **{key: _real(own) for key, own in keywords.items()})
        return Affine(0, {_Draw(law, law.draw(random.Random(self._uniform())), self.used): 1})

    def _dirichlet(self, alphas: object) -> list[Affine]:
        if not isinstance(alphas, Iterable):
            raise TypeError("Dirichlet takes a list")
        parts = [_real(self.continuous("Gamma", alpha, 1)) for alpha in alphas]
        return [Affine(part / sum(parts), {}) for part in parts]

    def observe(self, x: object, value: object = ...) -> None:
        sides = [own for own in (x, value) if isinstance(own, Affine)]
        if value is ... or is_missing(value) or not sides:
            super().observe(x, value)
            return
        gap = sides[0] - (sides[1] if sides[1:] else _real(value if sides[0] is x else x))
        free = [draw for draw in gap.slopes if draw.is_free]
        if not free:
            if not all(own.slopes for own in sides) or not all(draw.is_measured for draw in gap.slopes):
                raise InputError("sampling needs each measured value to be affine in a draw that nothing has used yet")
            self.weigh(abs(float(gap)) < 1e-12)
            return
        draw = max(free, key=lambda own: own.order)
        draw.value -= float(gap) / gap.slopes[draw]
        draw.is_measured = True
        self.densities += 1
        self.weigh(draw.law.density(draw.value) / abs(gap.slopes[draw]))

    def nested(self, function: Callable[[], object]) -> object:
        """By rejection."""
        outer = self.log_weight, self.densities
        for _ in range(_NESTED_TRIES):
            self.log_weight = 0.0
            try:
                value = function()
            except Rejected:
                continue
            if self.densities != outer[1]:
                raise InputError("a nested model that measures a continuous value cannot be sampled")
            if self._uniform() < math.exp(self.log_weight):
                self.log_weight = outer[0]
                return value
        raise Rejected

    def sample(self, noise: list[float]) -> Run:
        """The run with some noise, which is lengthened or cut to what the run uses."""
        self.noise, self.used, self.log_weight, self.densities = noise, 0, 0.0, 0
        try:
            return Run(_plain(self.run()), self.log_weight, self.densities)
        except Rejected:
            return Run(None, -math.inf, self.densities)
        except ExactProbError:
            raise
        except Exception as error:
            raise InputError(f"a run of the model raised {type(error).__name__}: {error}") from error
        finally:
            del noise[self.used :]


def _real(value: object) -> float:
    if not isinstance(value, SupportsFloat):
        raise TypeError("a distribution takes numbers")
    return float(value)


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return value if isinstance(value, int | str | None) else _real(value)
