"""Closed forms as text in SymPy's syntax, written without loading SymPy."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import gmpy2
from gmpy2 import mpq

from exactprob.exact.closed.folding import Fold
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import to_mpq

# sympify reads hundreds of words as its own. These are the names that it is known to leave alone.
_PLAIN_NAME = re.compile(r"(?![CEINOQS]$|E1$)[A-Za-z](_?[0-9]+)?|alpha|delta|eps|epsilon|mu|rate|rho|sigma|tau|theta")
_LONGEST_FACTORED = 2_000


def symbol_text(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f"Symbol({name!r})"


class Notation(Fold):
    """A fold that spells a Ratio from its symbols, factored when it is short enough to be read."""

    @abstractmethod
    def rational(self, value: Any) -> Any: ...

    @abstractmethod
    def symbol(self, name: str) -> Any: ...

    def coefficient(self, value: Any) -> Any:
        if not isinstance(value, Ratio):
            return self.rational(value)
        if len(value.numerator) + len(value.denominator) > _LONGEST_FACTORED:
            top, bottom = (self._polynomial(p, value.symbols) for p in (value.numerator, value.denominator))
            return self.product([top, self.power(bottom, -1)])
        constant, factors = value.factors()
        # Turn a factor such as p − 1 round when that removes a minus sign.
        turned = next((f for f, count in factors if constant < 0 and count % 2 and _has_minus(f)), None)
        images = [
            self.power(
                self._polynomial(-factor.numerator if factor is turned else factor.numerator, factor.symbols), count
            )
            for factor, count in factors
        ]
        return self.product([self.rational(constant if turned is None else -constant), *images])

    def _polynomial(self, polynomial: Any, symbols: tuple[str, ...]) -> Any:
        images, terms = [self.symbol(name) for name in symbols], []
        for degrees, coefficient in polynomial.terms():
            powers = (self.power(image, int(degree)) for image, degree in zip(images, degrees, strict=True) if degree)
            terms.append(self.product([self.rational(to_mpq(coefficient)), *powers]))
        return self.sum(terms)


def _has_minus(polynomial: Ratio) -> bool:
    return any(coefficient < 0 for coefficient in polynomial.numerator.coeffs())


class _Product(NamedTuple):
    """number·Π above/Π below. A sum is one factor above, and keeps its terms to be merged into an outer sum."""

    number: mpq
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    terms: tuple[_Product, ...] = ()

    def __str__(self) -> str:
        if self.terms and self.number == 1:
            return self.above[0][1:-1]
        top, bottom = abs(self.number.numerator), self.number.denominator
        above = "*".join((str(top),) * (top != 1 or not self.above) + self.above)
        below = (str(bottom),) * (bottom != 1) + self.below
        divisor = "" if not below else f"/{below[0]}" if len(below) == 1 else f"/({'*'.join(below)})"
        return "-" * (self.number < 0) + above + divisor


def _factor_order(text: str) -> tuple[int, str]:
    return (3 if text.startswith("exp(") else 2 if text.startswith("(") else 0 if text.startswith("sqrt") else 1), text


def _call(name: str, *arguments: object) -> _Product:
    return _Product(mpq(1), (f"{name}({', '.join(map(str, arguments))})",))


class _Text(Notation):
    def rational(self, value: Any) -> _Product:
        return _Product(mpq(value))

    def symbol(self, name: str) -> _Product:
        return _Product(mpq(1), (symbol_text(name),))

    def sum(self, terms: Sequence[_Product]) -> _Product:
        flat = [inner for term in terms for inner in (term.terms if term.terms and term.number == 1 else [term])]
        flat = [term for term in flat if term.number] or [_Product(mpq(0))]
        if len(flat) == 1:
            return flat[0]
        flat.sort(key=lambda term: not (term.above or term.below))
        if len(flat) == 2 and flat[0].number < 0 < flat[1].number:
            flat.reverse()
        rest = (f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in map(str, flat[1:]))
        return _Product(mpq(1), (f"({flat[0]}{''.join(rest)})",), (), tuple(flat))

    def product(self, factors: Sequence[_Product]) -> _Product:
        number = mpq(1)
        for factor in factors:
            number *= factor.number
        named = [factor for factor in factors if factor.above or factor.below]
        if len(named) == 1:
            return named[0]._replace(number=number)
        above = sorted((text for factor in named for text in factor.above), key=_factor_order)
        below = sorted((text for factor in named for text in factor.below), key=_factor_order)
        return _Product(number, tuple(above), tuple(below))

    def exp(self, argument: _Product) -> _Product:
        if argument.terms:
            terms = (term._replace(number=term.number * argument.number) for term in argument.terms)
            # Sorted, so that the text does not depend on the order in which atoms were first made.
            argument = self.sum(sorted(terms, key=lambda term: (term.above, term.below)))
        return _call("exp", argument)

    def power(self, base: _Product, exponent: Any) -> _Product:
        if exponent == 1:
            return base
        inverted = not isinstance(exponent, Ratio) and exponent < 0
        exponent = -exponent if inverted else exponent
        single = base.number == 1 and len(base.above) == 1 and not base.below
        if exponent == mpq(1, 2):
            text = f"sqrt({base})"
        else:
            bare = single and (base.terms or exponent == 1 or "**" not in base.above[0])
            text = base.above[0] if bare else f"({base})"
            if exponent != 1:
                written = str(self.coefficient(exponent))
                text += f"**{written}" if written.isalnum() else f"**({written})"
        return _Product(mpq(1), (), (text,)) if inverted else _Product(mpq(1), (text,))

    def polylog(self, order: int, argument: _Product) -> _Product:
        return _call("polylog", -order, argument)

    def kummer(self, a: _Product, b: _Product, argument: _Product) -> _Product:
        return _call("hyper", f"({a},)", f"({b},)", argument)


class _Size(Fold):
    def coefficient(self, value: Any) -> int:
        if isinstance(value, Ratio):
            numbers = (*value.numerator.coeffs(), *value.denominator.coeffs())
            return sum(number.height_bits() * 3 // 10 + 4 * len(value.symbols) for number in numbers)
        return gmpy2.num_digits(value.numerator) + gmpy2.num_digits(value.denominator)

    def sum(self, terms: Sequence[int]) -> int:
        return sum(terms) + 2 * len(terms)

    def product(self, factors: Sequence[int]) -> int:
        return sum(factors)

    def exp(self, argument: int) -> int:
        return argument

    def power(self, base: int, exponent: Any) -> int:
        return base + self.coefficient(exponent) + 2

    def polylog(self, order: int, argument: int) -> int:
        return argument + 12

    def kummer(self, a: int, b: int, argument: int) -> int:
        return a + b + argument + 15

    def dot(self, left: Sequence[int], right: Sequence[int]) -> int:
        shared = min(len(left), len(right))
        return sum(left[:shared]) + sum(right[:shared]) + 3 * shared

    def recall(self, node: Any) -> int | None:
        return node.size

    def remember(self, node: Any, image: Any) -> None:
        node.size = image


def form_text(value: Scalar) -> str:
    """
    >>> from exactprob.exact.closed.forms import exp
    >>> form_text(exp(-18) * mpq(9565938, 35))
    '9565938*exp(-18)/35'
    """
    return str(_Text()(value))


def form_size(value: Scalar) -> int:
    """About the length of `form_text`, in time that follows the shared form and not the text."""
    return int(_Size()(value))
