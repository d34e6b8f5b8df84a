"""What a distribution must say about itself. A subclass that is `registered` is known to every reader."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from gmpy2 import mpq

from exactprob.programs.core.expressions import Distribution, Expression, Requirement, apply, is_whole
from exactprob.programs.core.intervals import ceiling
from exactprob.programs.core.operators import Number
from exactprob.programs.core.supports import Growth, Support
from exactprob.programs.distributions.functions import Function


class _Factor(Protocol):
    def __mul__(self, other: Any, /) -> Any: ...

    def __truediv__(self, other: Any, /) -> Any: ...


Weight = TypeVar("Weight", bound=_Factor)
_Made = TypeVar("_Made", bound=_Factor, covariant=True)
# Assigns an expression to a fresh variable, and gives that variable.
Binder = Callable[[Expression], Expression]
# A generating function as a sum of multiples of functions.
Mixture = list[tuple[Number, Function]]
# None stands for an infinite end.
Ends = tuple[Number | None, ...]


class Arithmetic(Protocol[_Made]):
    """The numbers in which a mass is written: exact, balls, or formulas in continuous variables."""

    def convert(self, value: Number) -> _Made: ...

    def power(self, base: Number, exponent: Number) -> _Made: ...

    def exp(self, argument: Number) -> _Made: ...

    def rising(self, start: Number, count: int) -> _Made:
        """start·(start + 1)⋯(start + count − 1)."""


class RealArithmetic(Arithmetic[_Made], Protocol[_Made]):
    """The numbers in which a density is written."""

    def gamma(self, argument: Number) -> _Made: ...

    def absolute(self, value: Number) -> Number:
        """Of a value that keeps its sign between two neighbouring ends."""


class DiscreteDistribution(Distribution):
    """A law on the integers. Its methods take arguments that are in their domain.

    It `is_additive` if the sum of two draws that differ in the first argument only is a draw with those added.
    """

    is_additive: ClassVar[bool] = False

    @abstractmethod
    def ends(self, *arguments: Number) -> tuple[int, int | None]:
        """The least and the greatest value, which is None if there is none."""

    @abstractmethod
    def mass(self, numbers: Arithmetic[Weight], value: int, *arguments: Number) -> Weight:
        """The probability of a value between the ends."""

    def proportions(self, *arguments: Number) -> list[int] | None:
        """Integers in proportion to all the masses between the ends, where that is quicker than asking for each."""
        return None

    def generating_function(self, *arguments: Number) -> Function | None:
        """E[x^(X − least value)], if it has a formula. A law without a greatest value must have one."""
        return None


class ContinuousDistribution(Distribution):
    is_continuous = True
    is_proper: ClassVar[bool] = True

    def ends(self, *arguments: Number) -> Ends:
        """The least value, any kinks of the density, and the greatest value. Equal ends make a point."""
        return None, None

    @abstractmethod
    def density(self, numbers: RealArithmetic[Weight], x: Number, *arguments: Number) -> Weight:
        """Between two neighbouring ends."""

    def logarithm(self) -> ContinuousDistribution | None:
        """The law of log X with the same arguments, if that is easier to integrate."""
        return None

    def generating_function(self, *arguments: Number) -> Mixture | None:
        """E[exp(sX)], for a law that the generating-function rules cover."""
        return None


class VectorDistribution(ABC):
    """A law on lists, written as draws of its entries one after another. Its last argument is a list."""

    name: ClassVar[str]
    arguments: ClassVar[tuple[str, ...]]

    @abstractmethod
    def requirements(self, *arguments: Expression) -> list[Requirement]:
        """The domain, with the list's entries as the last arguments."""

    @abstractmethod
    def entries(self, bind: Binder, *arguments: Expression) -> list[Expression]: ...


REGISTRY: dict[str, Distribution | VectorDistribution] = {}
_Registered = TypeVar("_Registered", bound=type[Distribution] | type[VectorDistribution])


def registered(kind: _Registered) -> _Registered:
    kind.name = kind.__name__
    REGISTRY[kind.name] = kind()
    return kind


def at_least_zero(value: Expression, what: str) -> Requirement:
    return Requirement(apply("<=", 0, value), f"{what} must be at least 0", value)


def positive(value: Expression, what: str) -> Requirement:
    return Requirement(apply("<", 0, value), f"{what} must be positive", value)


def whole(value: Expression, what: str) -> Requirement:
    return Requirement(is_whole(value), f"{what} must be a whole number", value)


def natural(value: Expression, what: str) -> list[Requirement]:
    return [whole(value, what), at_least_zero(value, what)]


def probability(value: Expression) -> list[Requirement]:
    if isinstance(value, (int, mpq)) and 0 <= value <= 1:
        return []
    rule = "a probability must be in [0, 1]"
    return [Requirement(apply("<=", 0, value), rule, value), Requirement(apply("<=", value, 1), rule, value)]


def shares(values: Sequence[Expression], owner: str) -> list[Requirement]:
    total = apply("+", 0, *values)
    sums_to_one = Requirement(apply("==", total, 1), f"the weights of {owner} must sum to 1", total)
    return [*(at_least_zero(value, f"a weight of {owner}") for value in values), sums_to_one]


def exponentials(count: Growth, rate: Support) -> Growth | None:
    """Of a sum of at most count + 1 exponential draws, each of which has ‖X‖ₚ ≤ p/rate."""
    return Growth((count.scale + 1) * int(ceiling(mpq(1) / rate.low)), count.degree + 1) if rate.low > 0 else None
