"""Formulas to evaluate in balls. Unlike closed forms, they are never multiplied out, which would lose digits.

Equal formulas are one object. A logarithm or a fractional power is that of the absolute value, so both distribute
over any product. Identities hold wherever no denominator is 0.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, TypeAlias, TypeVar

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar

# log_factorial(z) is log Γ(1 + z), for z ≥ 0.
Function = Literal["exp", "log", "abs", "erf", "erfc", "atan", "log_factorial"]
Rational: TypeAlias = int | mpq
Coefficients: TypeAlias = tuple[mpq, ...]

_LONGEST_POWER_BITS = 4096


class Formula:
    """`sign` is 1 if the formula is evidently never negative, −1 if never positive, and otherwise 0."""

    __slots__ = ("__weakref__", "parts", "serial", "sign", "size", "symbols")

    def __init__(self, parts: Sequence[Formula], sign: int) -> None:
        self.parts, self.sign, self.serial = tuple(parts), sign, next(_serials)
        self.symbols: frozenset[str] = frozenset().union(*(part.symbols for part in parts))
        self.size: int = 1 + sum(part.size for part in parts)

    def __add__(self, other: Formula | Rational) -> Formula:
        return combination([(self, 1), (other, 1)]) if isinstance(other, Formula) else combination([(self, 1)], other)

    def __sub__(self, other: Formula | Rational) -> Formula:
        return self + -other

    def __neg__(self) -> Formula:
        return self * -1

    def __mul__(self, other: Formula | Rational) -> Formula:
        return product([(self, 1), (other, 1)]) if isinstance(other, Formula) else combination([(self, other)])

    def __truediv__(self, other: Formula) -> Formula:
        return product([(self, 1), (other, -1)])

    def __pow__(self, exponent: Rational) -> Formula:
        return product([(self, exponent)])


class Symbol(Formula):
    __slots__ = ("name",)

    def __init__(self, name: str, sign: int) -> None:
        super().__init__((), sign)
        self.name, self.symbols = name, frozenset((name,))


class Constant(Formula):
    """A closed form that no other formula spells, such as π."""

    __slots__ = ("form",)

    def __init__(self, form: Scalar, sign: int) -> None:
        super().__init__((), sign)
        self.form = form


class Between(Formula):
    """Some number between two positive ones, which may differ from place to place. Only for real bounds."""

    __slots__ = ("ends",)

    def __init__(self, *ends: mpq) -> None:
        super().__init__((), 1)
        self.ends = ends


class Sum(Formula):
    """offset + Σ multiple·part. A rational is a sum without parts."""

    __slots__ = ("multiples", "offset")

    def __init__(self, offset: mpq, parts: Sequence[Formula], multiples: Sequence[mpq]) -> None:
        signs = {part.sign if multiple > 0 else -part.sign for part, multiple in zip(parts, multiples, strict=True)}
        if offset:
            signs.add(1 if offset > 0 else -1)
        super().__init__(parts, signs.pop() if len(signs) == 1 else 0)
        self.offset, self.multiples = offset, tuple(multiples)


class Product(Formula):
    """Π part^exponent. The part under a fractional exponent is never negative."""

    __slots__ = ("exponents",)

    def __init__(self, parts: Sequence[Formula], exponents: Sequence[mpq]) -> None:
        sign = 1
        for part, exponent in zip(parts, exponents, strict=True):
            sign *= part.sign if exponent % 2 == 1 else 1
        super().__init__(parts, sign)
        self.exponents = tuple(exponents)


class Call(Formula):
    __slots__ = ("function",)

    def __init__(self, function: Function, argument: Formula) -> None:
        is_odd = function in ("erf", "atan")
        super().__init__((argument,), argument.sign if is_odd else int(function in ("exp", "abs", "erfc")))
        self.function: Function = function


class Quotient(Formula):
    """top(part)/bottom(part), for long polynomials, which are bounded whole. Coefficients come lowest first."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: Coefficients, bottom: Coefficients, argument: Formula) -> None:
        super().__init__((argument,), int(argument.sign > 0 and min(*top, *bottom) >= 0))
        self.top, self.bottom = top, bottom


_serials = itertools.count()
_known: weakref.WeakValueDictionary[Hashable, Formula] = weakref.WeakValueDictionary()
_Kind = TypeVar("_Kind", bound=Formula)


def _unique(kind: Callable[..., _Kind], *arguments: Hashable) -> Formula:
    if (formula := _known.get(key := (kind, *arguments))) is None:
        formula = _known[key] = kind(*arguments)
    return formula


def symbol(name: str, is_positive: bool = False) -> Formula:
    return _unique(Symbol, name, int(is_positive))


def constant(form: Scalar, sign: int) -> Formula:
    return _unique(Constant, form, sign)


def between(low: mpq, high: mpq) -> Formula:
    return _unique(Between, low, high)


def rational(value: Rational) -> Formula:
    return _unique(Sum, mpq(value), (), ())


ZERO, ONE = rational(0), rational(1)


def quotient(top: Coefficients, bottom: Coefficients, argument: Formula) -> Formula:
    return _unique(Quotient, top, bottom, argument)


def rational_value(formula: Formula) -> mpq | None:
    return formula.offset if isinstance(formula, Sum) and not formula.parts else None


def terms_of(formula: Formula) -> tuple[mpq, list[tuple[Formula, mpq]]]:
    """The offset, and each part with its multiple."""
    if isinstance(formula, Sum):
        return formula.offset, list(zip(formula.parts, formula.multiples, strict=True))
    return mpq(0), [(formula, mpq(1))]


def factors_of(formula: Formula) -> tuple[mpq, list[tuple[Formula, mpq]]]:
    """A rational, and each base with its exponent. A base that is a sum has 1 as its first multiple."""
    scale = mpq(1)
    if isinstance(formula, Sum):
        if not formula.parts:
            return formula.offset, []
        if (scale := formula.multiples[0]) != 1:
            formula = formula * (1 / scale)
    if isinstance(formula, Product):
        return scale, list(zip(formula.parts, formula.exponents, strict=True))
    return scale, [(formula, mpq(1))]


def _in_order(entries: dict[Formula, mpq]) -> tuple[tuple[Formula, ...], tuple[mpq, ...]]:
    parts = tuple(sorted((part for part, number in entries.items() if number), key=lambda part: part.serial))
    return parts, tuple(entries[part] for part in parts)


def combination(terms: Iterable[tuple[Formula, Rational]], offset: Rational = 0) -> Formula:
    """offset + Σ multiple·formula."""
    gathered: dict[Formula, mpq] = {}
    offset = mpq(offset)
    for formula, multiple in terms:
        own, parts = terms_of(formula)
        offset += own * multiple
        for part, inner in parts:
            gathered[part] = gathered.get(part, 0) + inner * multiple
    for part in [part for part in gathered if is_call(part, "erfc")]:
        if multiple := gathered.pop(_unique(Call, "erf", part.parts[0]), 0):
            offset, gathered[part] = offset + multiple, gathered[part] - multiple
    kept, multiples = _in_order(gathered)
    if len(kept) == 1:
        (part,), (multiple,) = kept, multiples
        if not offset and multiple == 1:
            return part
        # These differences would cancel in a tail.
        if is_call(part, "erf") and abs(multiple) == abs(offset):
            return call("erfc", part.parts[0] * (-multiple / offset)) * offset
        if is_call(part, "erfc") and offset == -2 * multiple:
            return call("erfc", -part.parts[0]) * -multiple
    return _unique(Sum, offset, kept, multiples)


def total(formulas: Iterable[Formula]) -> Formula:
    return combination((formula, 1) for formula in formulas)


def product(factors: Iterable[tuple[Formula, Rational]]) -> Formula:
    """Π formula^exponent. Exponentials in the same symbols become one."""
    scale, gathered, logarithms = mpq(1), dict[Formula, mpq](), list[tuple[Formula, Rational]]()
    for formula, exponent in factors:
        own, parts = factors_of(formula)
        if not own and exponent:
            if exponent < 0:
                raise ZeroDivisionError("a formula divides by 0")
            return ZERO
        if exponent.denominator != 1:
            own, parts = abs(own), [(_magnitude(part), inner) for part, inner in parts]
        for part, inner in [*parts, (rational(own), mpq(1))] if own != 1 else parts:
            if is_call(part, "exp"):
                logarithms.append((part.parts[0], inner * exponent))
            else:
                gathered[part] = gathered.get(part, 0) + inner * exponent
    for part, exponent in gathered.items():
        if (value := rational_value(part)) is not None and _is_short_power(value, exponent):
            scale, gathered[part] = scale * value ** int(exponent), mpq(0)
    gathered.update(dict.fromkeys(_exponentials(combination(logarithms)) if logarithms else (), mpq(1)))
    kept, exponents = _in_order(gathered)
    if not kept:
        return rational(scale)
    whole = kept[0] if exponents == (1,) else _unique(Product, kept, exponents)
    return whole if scale == 1 else whole * scale


def _is_short_power(base: mpq, exponent: mpq) -> bool:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
    return exponent.denominator == 1 and (abs(exponent) == 1 or abs(exponent) * bits <= _LONGEST_POWER_BITS)


def _magnitude(base: Formula) -> Formula:
    return base if base.sign > 0 else _unique(Call, "abs", base)


def _exponentials(argument: Formula) -> list[Formula]:
    """One factor of exp(argument) for each set of symbols, so that a grid evaluates each on the fewest axes."""
    offset, terms = terms_of(argument)
    groups: dict[frozenset[str], list[tuple[Formula, mpq]]] = {frozenset(): [(ONE, offset)]} if offset else {}
    for part, multiple in terms:
        groups.setdefault(part.symbols, []).append((part, multiple))
    return [_unique(Call, "exp", combination(group)) for group in groups.values()]


def common_factor(formulas: Sequence[Formula]) -> Formula:
    """Each base to the exponent nearest to 0, so that no quotient by this has a new pole."""
    first, *others = (dict(factors_of(formula)[1]) for formula in formulas)
    shared = []
    for base, exponent in first.items():
        exponents = [exponent, *(other.get(base, 0) for other in others)]
        shared.append((base, max(min(exponents), min(max(exponents), 0))))
    return product(shared)


def gathered(terms: Sequence[Formula]) -> Formula:
    """A sum with its common factor taken out."""
    shared = common_factor(terms)
    return total(term / shared for term in terms) * shared


def is_call(formula: Formula, function: Function) -> bool:
    return isinstance(formula, Call) and formula.function == function


def call(function: Function, argument: Formula) -> Formula:
    """
    >>> x = symbol("x", is_positive=True)
    >>> call("exp", call("log", x * 4) * mpq(1, 2)) ** 2 is x * 4
    True
    """
    if function == "exp":
        offset, terms = terms_of(argument)
        powers = [(call("abs", part.parts[0]), multiple) for part, multiple in terms if is_call(part, "log")]
        rest = combination([term for term in terms if not is_call(term[0], "log")], offset)
        return product([*powers, (_unique(Call, "exp", rest), 1)])
    if function == "abs":
        scale, factors = factors_of(argument)
        return product((_magnitude(base), exponent) for base, exponent in factors) * abs(scale)
    if function == "log":
        scale, factors = factors_of(argument)
        factors += [(rational(abs(scale)), mpq(1))] * (abs(scale) != 1)
        return combination((_logarithm(base), exponent) for base, exponent in factors)
    if argument is ZERO:
        return ONE if function == "erfc" else ZERO
    return _unique(Call, function, argument)


def _logarithm(base: Formula) -> Formula:
    if is_call(base, "exp"):
        return base.parts[0]
    return _unique(Call, "log", base.parts[0] if is_call(base, "abs") else base)


def gamma(argument: Formula) -> Formula:
    """Γ of a positive argument, with its pole at 0 in plain view."""
    return call("exp", call("log_factorial", argument)) / argument


def inside_out(formulas: Iterable[Formula]) -> Iterator[Formula]:
    """The formulas and all that is in them, each once and after its parts."""
    seen, pending = set[Formula](), list(formulas)
    while pending:
        if (formula := pending.pop()) not in seen:
            seen.add(formula)
            pending += formula.parts
    return iter(sorted(seen, key=lambda formula: formula.serial))
