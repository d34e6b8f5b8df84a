"""π, Euler's constant, log, erf, gamma and atan in closed forms.

Each function is one class, which gives its name, its balls, its normal form and its derivative. Text, SymPy, pickling
and substitution follow from those.

>>> log(6) - log(2) - log(3), gamma(mpq(5, 2)), 1 - erf(10)
(mpq(0,1), 3*sqrt(pi)/4, erfc(10))
"""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import ClassVar

import gmpy2
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import probe
from exactprob.exact.closed.forms import (
    UNIT,
    Atom,
    Base,
    Exp,
    Form,
    Scalar,
    Spend,
    exp,
    from_terms,
    power,
    rising,
    symbols_of,
    terms_of,
    total,
)
from exactprob.exact.closed.integers import coarse_factors
from exactprob.exact.closed.nodes import Call, Fold, Image
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import to_mpq
from exactprob.exact.sizes import check_bits

HALF = mpq(1, 2)

_START_OF_THE_TAIL = 2.25
_LONGEST_RATIONAL_SHIFT = 100_000
_LONGEST_SYMBOLIC_SHIFT = 100


class Function(Atom, Call):
    __slots__ = ()
    # Whether the function only rises, or only falls, in its last argument, wherever that is positive.
    is_monotone: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        """The value, in normal form. Raise ArithmeticError where it is plainly undefined."""

    @classmethod
    @abstractmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        """In the last argument."""

    def image(self, fold: Fold[Image]) -> Image:
        return fold.call(self, [fold(operand) for operand in self.operands])


class Constant(Function):
    __slots__ = ()
    is_positive = True

    @classmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        return cls.of().form()

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return mpq(0)


class Pi(Constant):
    __slots__ = ()
    name = "pi"
    enclosed = staticmethod(arb.pi)


class EulerGamma(Constant):
    __slots__ = ()
    name = "EulerGamma"
    enclosed = staticmethod(arb.const_euler)


PI = Pi.at()
SQRT_PI = power(PI, HALF)
EULER_GAMMA = EulerGamma.at()


class Log(Function):
    """The logarithm of a product is a sum, over the factors that are known to be positive."""

    __slots__ = ()
    name = "log"
    enclosed = staticmethod(arb.log)

    @classmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        (x,) = arguments
        if isinstance(x, Form):
            return cls._of_form(x)
        if isinstance(x, Ratio):
            content, primitive = x.content_and_primitive()
            if primitive.numerator.is_constant():
                return -cls.at(1 / x)
            return cls.at(content) + cls.of(primitive).form()
        if x <= 0:
            raise (ArithmeticError if x else ZeroDivisionError)("the logarithm of a number that is not positive")
        return total(cls.of(factor).form() * count for factor, count in coarse_factors(mpq(x)))

    @classmethod
    def _of_form(cls, x: Form) -> Scalar:
        if len(x.terms) > 1:
            return cls.of(x).form()
        ((monomial, coefficient),) = x.terms.items()
        positive = {(atom, count) for atom, count in monomial if atom.is_positive_to(count)}
        logarithms = total(cls._of_atom(atom) * count for atom, count in positive)
        rest = from_terms({monomial - positive: coefficient})
        if not isinstance(rest, Form):
            return logarithms + cls.at(rest)
        if len(others := monomial - positive) == 1 and not isinstance(coefficient, Ratio) and coefficient > 0:
            ((atom, count),) = others
            if not isinstance(count, Ratio) and count % 2:
                return logarithms + cls.at(coefficient) + cls._of_atom(atom) * count
        return logarithms + cls.of(rest).form()

    @classmethod
    def _of_atom(cls, atom: Atom) -> Scalar:
        if isinstance(atom, Exp):
            return atom.operands[0]
        return cls.at(atom.operands[0]) if isinstance(atom, Base) else cls.of(atom.form()).form()

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return power(arguments[0], -1)

    def antilogarithm(self) -> Scalar:
        return self.operands[0]


def _sample(x: Scalar) -> arb:
    """A ball around a constant, or around a function at a fixed point. It only chooses among equal spellings."""
    return ball if 0 not in (ball := probe(x, 64)) else probe(x, 1024)


class Erf(Function):
    """It is odd. Far from 0 a constant becomes 1 − erfc, so that a tail's digits survive a subtraction from 1."""

    __slots__ = ()
    name = "erf"
    enclosed = staticmethod(arb.erf)

    @classmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        (x,) = arguments
        if not x:
            return mpq(0)
        side = -1 if (sample := _sample(x)) < 0 else 1
        in_tail = not symbols_of(x) and abs(sample) > _START_OF_THE_TAIL
        return side * (1 - Erfc.of(side * x).form() if in_tail else cls.of(side * x).form())

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return 2 * exp(-power(arguments[0], 2)) / SQRT_PI


class Erfc(Function):
    __slots__ = ()
    name = "erfc"
    is_positive = True
    enclosed = staticmethod(arb.erfc)

    @classmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        (x,) = arguments
        return cls.of(x).form() if symbols_of(x) else 1 - Erf.at(x)

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return -Erf.derivative(*arguments)

    @property
    def has_definition(self) -> bool:
        return bool(self.symbols)

    def definition(self, spend: Spend) -> Scalar:
        return 1 - Erf.at(*self.operands)


class Atan(Function):
    """It is odd, and a constant over 1 goes through atan x = π/2 − atan(1/x)."""

    __slots__ = ()
    name = "atan"
    enclosed = staticmethod(arb.atan)

    @classmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        (x,) = arguments
        side = -1 if (sample := _sample(x)) < 0 else 1
        x *= side
        if not symbols_of(x) and abs(sample) > 1:
            return side * (PI / 2 - cls._near_zero(power(x, -1)))
        return side * cls._near_zero(x)

    @classmethod
    def _near_zero(cls, x: Scalar) -> Scalar:
        turns = {mpq(0): mpq(0), power(3, -HALF): mpq(1, 6), mpq(1): mpq(1, 4)}
        return PI * turns[x] if x in turns else cls.of(x).form()

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return power(1 + power(arguments[0], 2), -1)


def _whole_part(x: Scalar) -> int:
    """The n for which x − n is in (0, 1] if x is rational, and else has its constant term in [0, 1)."""
    constant = terms_of(x).get(UNIT, mpq(0))
    if isinstance(constant, Ratio):
        if not constant.denominator.is_one():
            return 0
        constant = to_mpq(constant.numerator[(0,) * len(constant.symbols)])
    whole = int(constant.numerator // constant.denominator)
    return whole - (x == whole)


class _Shifted(Function):
    """A function whose recurrence takes a whole number out of its last argument: at once if that is cheap and adds no
    poles, and else when a zero must be recognised."""

    __slots__ = ()

    @classmethod
    def at(cls, *arguments: Scalar) -> Scalar:
        x = arguments[-1]
        shift = _whole_part(x)
        if not isinstance(x, Form | Ratio):
            if x <= 0 and x.denominator == 1:
                raise ZeroDivisionError(f"{cls.name} has a pole at {x}")
            is_cheap = abs(shift) <= _LONGEST_RATIONAL_SHIFT
        else:
            is_rising = isinstance(x, Ratio) and min((x - shift).numerator.coeffs()) > 0
            is_cheap = is_rising and abs(shift) <= _LONGEST_SYMBOLIC_SHIFT
        return cls._reduced(shift, *arguments) if is_cheap else cls.of(*arguments).form()

    @classmethod
    @abstractmethod
    def _reduced(cls, shift: int, *arguments: Scalar) -> Scalar: ...

    @property
    def has_definition(self) -> bool:
        return bool(_whole_part(self.operands[-1]))

    def definition(self, spend: Spend) -> Scalar:
        x = self.operands[-1]
        shift = _whole_part(x)
        spend(abs(shift) ** (1 + len(self.symbols) + isinstance(x, Form)))
        return self._reduced(shift, *self.operands)


class Gamma(_Shifted):
    """Γ(x + n) = x·(x + 1)⋯(x + n − 1)·Γ(x), with Γ(1) = 1 and Γ(1/2) = √π."""

    __slots__ = ()
    name = "gamma"
    is_monotone = False
    enclosed = staticmethod(arb.gamma)

    @classmethod
    def _reduced(cls, shift: int, *arguments: Scalar) -> Scalar:
        (x,) = arguments
        start = x - shift
        value = mpq(1) if start == 1 else SQRT_PI if start == HALF else cls.of(start).form()
        return value * rising(start, shift) if shift >= 0 else value / rising(x, -shift)

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return cls.at(*arguments) * digamma(*arguments)

    @property
    def is_positive(self) -> bool:
        return not isinstance(x := self.operands[0], Form | Ratio) and x > 0


class Polygamma(_Shifted):
    """ψₖ, the derivative of log Γ of order k + 1. ψₖ(x + 1) = ψₖ(x) + (−1)ᵏ·k!/xᵏ⁺¹."""

    __slots__ = ()
    name = "polygamma"

    @staticmethod
    def enclosed(*arguments: arb) -> arb:
        order, x = int(arguments[0].unique_fmpz()), arguments[1]
        return (-1) ** (order + 1) * arb.fac_ui(order) * arb(order + 1).zeta(x) if order else x.digamma()

    @classmethod
    def _reduced(cls, shift: int, *arguments: Scalar) -> Scalar:
        order, x = arguments
        assert not isinstance(order, Form | Ratio)
        start = x - shift
        known = {
            (0, 1): -EULER_GAMMA,
            (0, HALF): -EULER_GAMMA - log(4),
            (1, 1): PI * PI / 6,
            (1, HALF): PI * PI / 2,
        }
        check_bits(abs(shift) * (order + 1) * form_size(x))
        steps = [power(start + step, -order - 1) for step in range(min(shift, 0), max(shift, 0))]
        while len(steps) > 1:
            steps = [total(steps[index : index + 2]) for index in range(0, len(steps), 2)]
        scale = math.prod([(-1) ** int(order), gmpy2.fac(int(order)), 1 if shift > 0 else -1])
        return (known.get((order, start)) or cls.of(order, start).form()) + total(steps) * scale

    @classmethod
    def derivative(cls, *arguments: Scalar) -> Scalar:
        return cls.at(arguments[0] + 1, arguments[1])


def log(x: Scalar) -> Scalar:
    """The logarithm of a positive value."""
    return Log.at(x)


def erf(x: Scalar) -> Scalar:
    return Erf.at(x)


def erfc(x: Scalar) -> Scalar:
    """1 − erf x. With parameters in x, its balls keep their digits in the tail, where those of 1 − erf x do not."""
    return Erfc.at(x)


def atan(x: Scalar) -> Scalar:
    return Atan.at(x)


def gamma(x: Scalar) -> Scalar:
    return Gamma.at(x)


def polygamma(order: int, x: Scalar) -> Scalar:
    return Polygamma.at(mpq(order), x)


def digamma(x: Scalar) -> Scalar:
    return polygamma(0, x)
