"""What is left of an integral when every closed step has been taken.

A continuous value is a symbol, and formulas in symbols are the scalars of `exact.closed`, as for parameters.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from exactprob.exact.closed.forms import Scalar


class Product(Protocol):
    """front·Π base^power·Π Γ(argument)^count·exp(exponent).

    `front` is a rational or a polynomial. A power is an int or any scalar; unless it is an int, its base is positive
    inside the region. So is the argument of each Γ. A base is a constant, a polynomial, or a form such as 1 + exp(x).
    """

    @property
    def front(self) -> Scalar: ...

    @property
    def powers(self) -> Mapping[Scalar, Scalar]: ...

    @property
    def gammas(self) -> Mapping[Scalar, int]: ...

    @property
    def exponent(self) -> Scalar: ...


class Integral(NamedTuple):
    """An integral over `reals`, and a sum over whole values of `counts`, where every condition is positive.

    The conditions include the symbols' ranges, and none is 0 at a whole value of a count. The integrand of a weight
    is not negative. The integral may diverge, and the region may be empty.
    """

    reals: tuple[str, ...]
    counts: tuple[str, ...]
    conditions: tuple[Scalar, ...]
    integrand: Product


class Total(NamedTuple):
    """closed + Σ integrals; or, if `is_infinite`, an integral that was proved not to converge absolutely."""

    closed: Scalar
    integrals: tuple[Integral, ...] = ()
    is_infinite: bool = False
