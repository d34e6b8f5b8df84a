"""What an algorithm may ask of its numbers, so that it is written once for all three modes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, Protocol, Self, TypeAlias, TypeVar

from flint import arb, fmpq
from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.hypergeometric import polylog
from exactprob.exact.closed.ratios import Coefficient, Ratio
from exactprob.exact.rationals import to_mpq
from exactprob.exact.sizes import check_bits, check_series_bits
from exactprob.support.progress import report, timed

# A domain's own scalar.
Number: TypeAlias = Scalar | arb


class Polynomial(Protocol):
    """The part of FLINT's interface that each domain's polynomials have."""

    def __add__(self, other: Self, /) -> Self: ...

    def __neg__(self) -> Self: ...

    def __mul__(self, scalar: Number, /) -> Self: ...

    def __getitem__(self, index: int, /) -> Number: ...

    def length(self) -> int: ...

    def truncate(self, length: int, /) -> Self: ...

    def left_shift(self, count: int, /) -> Self: ...

    def right_shift(self, count: int, /) -> Self: ...

    def derivative(self) -> Self: ...


Own = TypeVar("Own", bound=Polynomial)


class Domain(ABC, Generic[Own]):
    """Scalars and bulk operations on polynomials. Use them only inside `working()`."""

    is_exact = False
    longest_series: int
    zero: Number
    one: Number

    def working(self) -> AbstractContextManager[object]:
        """Set the libraries' global precision, and restore it afterwards."""
        return nullcontext()

    @abstractmethod
    def convert(self, value: Number) -> Number:
        """An exact scalar in this domain. The domain's own numbers pass through."""

    def from_flint(self, rationals: Iterable[fmpq]) -> list[Number]:
        return [self.convert(to_mpq(rational)) for rational in rationals]

    @abstractmethod
    def is_zero(self, value: Number) -> bool:
        """Raise UndecidedError when the domain cannot tell."""

    def is_negative(self, value: Number) -> bool:
        """Whether rounding has made negative what cannot be."""
        return not self.is_exact and not isinstance(value, Form | Ratio) and value < 0

    @abstractmethod
    def power(self, base: Number, exponent: Coefficient) -> Number:
        """The exponent is exact."""

    @abstractmethod
    def rising(self, start: Scalar, count: int) -> Number:
        """start·(start + 1)⋯(start + count − 1)."""

    def check_powers(self, base: Number, count: int, highest: int = 1) -> None:
        """Refuse `count` numbers as long as the `highest` power of `base`, if they are too long to hold."""
        check_series_bits(count, self.bits_of(base, highest))

    @abstractmethod
    def bits_of(self, base: Number, exponent: int) -> int:
        """About how long a power of a number is."""

    def shared_factor(self, factor: Number) -> Number:
        """A factor that many numbers are about to share, in a form that cancels from their quotients for free."""
        return factor

    def total(self, values: Iterable[Number]) -> Number:
        return sum(values, self.zero)

    def product(self, values: Sequence[Number]) -> Number:
        """Multiply in a balanced tree, which keeps exact products nearly linear in their length."""
        level = list(values) or [self.one]
        check_bits(sum(self.bits_of(value, 1) for value in level if isinstance(value, mpq | Ratio | Form)))
        while len(level) > 1:
            level = [
                a * b for a, b in timed(zip(level[::2], level[1::2], strict=False), "multiplying long numbers")
            ] + level[len(level) & ~1 :]
        return level[0]

    def polylogs(self, argument: Scalar, orders: Sequence[int]) -> list[Number]:
        """Li₋ₛ(argument) for each s in `orders`."""
        return [self.convert(polylog(order, argument)) for order in orders]

    @abstractmethod
    def high_moment(self, argument: Scalar, order: int, shape: int | None) -> Number:
        """Σ kˢ·zᵏ·(shape)ₖ/k! for a large s, or Σ kˢ·zᵏ/k! without a shape."""

    @abstractmethod
    def dot_products(self, rows: Sequence[Sequence[Number]], columns: Sequence[Sequence[Number]]) -> list[list[Number]]:
        """Each row times each column. All have one length, and columns may hold ints."""

    @abstractmethod
    def polynomial(self, coefficients: Sequence[Number]) -> Own: ...

    def coefficients(self, polynomial: Own, count: int) -> list[Number]:
        return [polynomial[index] for index in range(count)]

    @abstractmethod
    def at_one(self, polynomial: Own) -> Number:
        """The sum of the coefficients."""

    @abstractmethod
    def multiply(self, left: Own, right: Own, length: int) -> Own:
        """The product's first `length` coefficients."""

    @abstractmethod
    def stretch(self, polynomial: Own, factor: Number) -> Own:
        """p(factor·t)."""

    @abstractmethod
    def reweigher(self, weights: Sequence[int], divisor: int) -> Callable[[Own], Own]:
        """The map that multiplies coefficient k by weights[k]/divisor, and drops those past the last weight."""

    def exponential(self, slope: Scalar, length: int) -> Own:
        """The series of exp(slope·t)."""
        self.check_powers(factor := self.convert(slope), length, length)
        return self.stretch(self.hypergeometric([], [], length), factor)

    def hypergeometric(self, above: Sequence[Scalar], below: Sequence[Scalar], length: int) -> Own:
        """The series Σ Π(a)ₖ/Π(b)ₖ · tᵏ/k!: eᵗ with no arguments, and (1 − t)⁻ᵃ with one above."""
        tops, bottoms = [self.convert(a) for a in above], [self.convert(b) for b in below]
        coefficients = [self.one]
        for k in range(length - 1):
            term = coefficients[-1] / (k + 1)
            for top in tops:
                term *= top + k
            for bottom in bottoms:
                term /= bottom + k
            coefficients.append(term)
            if not k & (k + 1) or k % 256 == 255:
                report("expanding a series")
                self.check_powers(term, length)
        return self.polynomial(coefficients)
