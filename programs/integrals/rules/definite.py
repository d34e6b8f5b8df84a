"""The integral of one term between two limits: the choice of a rule, and the rules for exponentials."""

from __future__ import annotations

import contextlib

from gmpy2 import mpq

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.normal import is_zero, root_spellings
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.integrals import terms
from exactprob.programs.integrals.algebra import (
    HALF,
    ONE,
    ZERO,
    Coefficients,
    antiderivative,
    are_equal,
    coefficients,
    compact,
    derivative,
    fresh,
    holds,
    horner,
    is_affine,
    replaced,
    symbols_in,
)
from exactprob.programs.integrals.regions import Region, axis
from exactprob.programs.integrals.rules import kernels
from exactprob.programs.integrals.rules.algebraic import algebraic_integral, logarithm_of
from exactprob.programs.integrals.rules.shapes import (
    DivergenceError,
    Limit,
    NoClosedFormError,
    Shape,
    UndecidedSignError,
    function_in,
    is_natural,
    shape_of,
)
from exactprob.programs.integrals.signs import root_of, sign_in
from exactprob.programs.integrals.terms import Term

MOST_TERMS = 600

_HIGHEST_REDUCED_DEGREE = 200
_HIGHEST_LOGARITHM = 4
_MOST_DIFFERENTIATED_POWERS = 20


def opened(term: Term, symbol: str, region: Region) -> list[Term]:
    """The term with each sum multiplied out that is no polynomial in the symbol, and each logarithm taken apart."""
    done, pending = list[Term](), [term]
    for _ in range(20 * MOST_TERMS):
        if not pending:
            return done
        term = pending.pop()
        sums = ((base, _as_sum(base, symbol, region)) for base, count in term.powers.items() if is_natural(count))
        base, parts = next(((base, parts) for base, parts in sums if parts), (None, []))
        if base is None:
            done.append(term)
            continue
        expansion = [term * Term(ONE, {base: -term.powers[base]})]
        for _ in range(int(mpq(term.powers[base]))):
            expansion = list(terms.collected(one * other for one in expansion for other in parts))
            if len(expansion) + len(done) + len(pending) > MOST_TERMS:
                raise NoClosedFormError
        pending += expansion
    raise NoClosedFormError


def _as_sum(base: Scalar, symbol: str, region: Region) -> list[Term]:
    if not isinstance(base, Form) or not holds(base, symbol) or coefficients(base, symbol):
        return []
    if isinstance(function := function_in(base), special.Log):
        split = logarithm_of(Shape(symbol, None, None, region), function.operands[0])
        return terms.terms_of(split, region) if split != base else []
    return terms.terms_of(base, region) if len(base.terms) > 1 else []


def integral(term: Term, symbol: str, low: Limit, high: Limit, region: Region) -> list[Term]:
    """The region holds the symbol too. Raise one of the three errors of `shapes`."""
    shape = shape_of(term, symbol, low, high, region)
    with contextlib.suppress(NoClosedFormError):
        return _by_shape(shape)
    with contextlib.suppress(NoClosedFormError):
        return _without_root(term, shape)
    if isinstance(shape.function, special.Log):
        return _by_derivative(term, shape, shape.function)
    if low is None or high is None or len(exponent := shape.entries(shape.exponent)) != 2:
        raise NoClosedFormError
    return kernels.kummer_kernel(shape, low, high, exponent)


def _by_derivative(term: Term, shape: Shape, logarithm: special.Log) -> list[Term]:
    """logⁿ u is a derivative of u^(ε − 1) at ε = 1, which turns a kernel's Γ into digammas."""
    if shape.degree > _HIGHEST_LOGARITHM or len(term.powers) > _MOST_DIFFERENTIATED_POWERS:
        raise NoClosedFormError
    epsilon, argument = parameter(name := "epsilon#"), logarithm.operands[0]
    if not all(shape.sign(line.power + 1) > 0 for line in shape.singular_lines):
        raise NoClosedFormError
    near = shape.region.within(axis(name), ONE, 1 + HALF**64) or shape.region
    tilted = term * Term(ONE, {logarithm.form(): -shape.degree}) * terms.power(argument, epsilon - 1, near)
    found = []
    for part in _inner([tilted], shape.symbol, shape.low, shape.high, near):
        fixed, moving = part.apart(name)
        if any(name.startswith("#") for name in symbols_in(moving.gammas)):
            raise NoClosedFormError
        value = moving.value()
        for _ in range(shape.degree):
            value = derivative(value, name)
        found += terms.times(fixed, replaced(value, name, ONE), shape.region)
    return found


def _without_root(term: Term, shape: Shape) -> list[Term]:
    """x = root ± u² clears the only square root."""
    symbol, low, high, region = shape.symbol, shape.low, shape.high, shape.region
    roots = [line for line in shape.singular_lines if not forms.is_whole(line.power)]
    if len(roots) != 1 or not forms.is_whole(2 * roots[0].power) or shape.function:
        raise NoClosedFormError
    line, u = roots[0], parameter(name := fresh())
    ends = [None if own is None else root_of(shape.distance(line, own), region) for own in (low, high)][:: line.side]
    inside = region.within(axis(name), ZERO, float("inf")) or region
    moved = term.replaced(symbol, line.root + line.side * u * u, inside)
    return _inner([own.with_front(own.front * 2 * u) for own in moved], name, ends[0], ends[1], inside)


def _inner(parts: list[Term], symbol: str, low: Limit, high: Limit, region: Region) -> list[Term]:
    """A step on the way to another integral, whose divergence proves nothing."""
    try:
        return [own for part in parts for own in _by_shape(shape_of(part, symbol, low, high, region))]
    except (DivergenceError, UndecidedSignError):
        raise NoClosedFormError from None


def _by_shape(shape: Shape) -> list[Term]:
    if not shape.exponent:
        if shape.function is None or (isinstance(shape.function, special.Log) and _has_linear_argument(shape)):
            return algebraic_integral(shape)
        if not shape.is_polynomial:
            raise NoClosedFormError
        _check_decay_of_function(shape)
        return _by_parts(shape, antiderivative(shape.polynomial(), shape.symbol))
    entries, ray = coefficients(shape.exponent, shape.symbol) or [], kernels.half_line(shape)
    if shape.is_polynomial and len(entries) == 3:
        is_kernel = ray and not shape.function and mpq(shape.power_at(ray[0])) > 2
        if not (ray and is_kernel and is_zero(entries[1] + 2 * entries[2] * ray[0])):
            return _gaussian(shape, entries)
    if ray and not shape.function:
        return kernels.gamma_kernel(shape, *ray)
    if shape.is_polynomial and len(entries) == 2:
        return _exponential(shape, entries[1])
    raise NoClosedFormError


def _has_linear_argument(shape: Shape) -> bool:
    return shape.function is not None and len(coefficients(shape.function.operands[0], shape.symbol) or ()) == 2


def _infinite_sides(shape: Shape) -> list[int]:
    return [side for limit, side in ((shape.high, 1), (shape.low, -1)) if limit is None]


def _check_decay_of_function(shape: Shape) -> None:
    for side in _infinite_sides(shape):
        if shape.function is None or not _has_linear_argument(shape):
            raise NoClosedFormError
        if not isinstance(shape.function, special.Erfc):
            raise DivergenceError
        shape.require_positive(shape.entries(shape.function.operands[0])[1] * side)


def _by_parts(shape: Shape, primitive: Scalar) -> list[Term]:
    """∫ g·Tⁿ = [G·Tⁿ] − ∫ G·(Tⁿ)′ for G = primitive·exp(exponent), where G·Tⁿ is 0 at infinite limits."""
    symbol, region, function, found = shape.symbol, shape.region, shape.function, []
    whole = Term(ONE, {function.form(): shape.degree} if function else {}, exponent=shape.exponent) * shape.rest
    for limit, turn in ((shape.high, 1), (shape.low, -1)):
        if limit is not None and (value := replaced(primitive, symbol, limit)):
            found += [
                own for at in whole.replaced(symbol, limit, region) for own in terms.times(at, value * turn, region)
            ]
    if function is None or not primitive:
        return found
    slope = derivative(function.form(), symbol)
    # A root in a denominator has no rule.
    slope = next(iter(root_spellings(slope)), slope) * primitive * -shape.degree
    rest = terms.times(whole * Term(ONE, {function.form(): -1}), slope, region)
    return found + _inner(list(terms.collected(rest)), symbol, shape.low, shape.high, region)


def _reducible(shape: Shape) -> Coefficients:
    entries = shape.entries(shape.polynomial())
    if len(entries) > _HIGHEST_REDUCED_DEGREE:
        raise NoClosedFormError
    return entries


def _exponential(shape: Shape, slope: Scalar) -> list[Term]:
    """∫ P·exp(c·x) = exp(c·x)·Σ (−1)ᵏ·P⁽ᵏ⁾/cᵏ⁺¹."""
    if shape.function and (isinstance(shape.function, special.Log) or not _has_linear_argument(shape)):
        raise NoClosedFormError
    for side in _infinite_sides(shape):
        tamed = shape.function if isinstance(shape.function, special.Erfc) else None
        if not (tamed and shape.sign(shape.entries(tamed.operands[0])[1]) == side):
            shape.require_positive(-slope * side)
    primitive: Coefficients = [ZERO]
    for degree, entry in reversed(list(enumerate(_reducible(shape)))):
        primitive.append((entry - (degree + 1) * primitive[-1]) / slope)
    return _by_parts(shape, horner(primitive[:0:-1], shape.x))


def _gaussian(shape: Shape, exponent: Coefficients) -> list[Term]:
    """P·exp(E) = (Q·exp(E))′ + C·exp(E), since xʲ·exp(E) lowers its degree through (xʲ⁻¹·exp(E))′."""
    c, b, a = exponent
    if shape.function and not (isinstance(shape.function, (special.Erf, special.Erfc)) and _has_linear_argument(shape)):
        raise NoClosedFormError
    side = shape.sign(a) if is_affine(a) else sign_in(a, shape.region)
    if side != -1:
        raise DivergenceError if side and _infinite_sides(shape) and not shape.function else NoClosedFormError
    entries, inverse = _reducible(shape), 1 / (2 * a)
    centre, primitive = -b * inverse, []
    while len(entries) > 1:
        top = entries.pop()
        primitive.append(top * inverse)
        entries[-1] += top * centre
        if len(entries) > 1:
            entries[-2] -= primitive[-1] * (len(entries) - 1)
    is_idle = shape.function is None and shape.low is None and shape.high is None
    found = [] if is_idle else _by_parts(shape, horner(primitive[::-1], shape.x))
    if not entries[0]:
        return found
    peak = Term(ONE, {special.PI: HALF}, exponent=compact(c + b * centre / 2)) * shape.raised(-a, -HALF)
    return found + shape.times(entries[0] * (ONE if is_idle else _normal_mean(shape, centre, -a)), peak)


def _normal_mean(shape: Shape, centre: Scalar, rate: Scalar) -> Scalar:
    """∫ Tⁿ·√(rate/π)·exp(−rate·(x − centre)²) between the limits, for an error function T or for none."""
    scale, function, low, high = root_of(rate, shape.region), shape.function, shape.low, shape.high
    if function is None:
        if low is not None and high is not None:
            return (special.erf((high - centre) * scale) - special.erf((low - centre) * scale)) / 2
        return special.erfc((centre - high if low is None else low - centre) * scale) / 2
    offset, slope = shape.entries(function.operands[0])
    middle = offset + slope * centre
    if low is None and high is None and shape.degree == 1:
        return function.at(middle / root_of(1 + slope * slope / rate, shape.region))
    if not is_zero(middle):
        raise NoClosedFormError
    turn = 1 if isinstance(function, special.Erf) else -1
    if is_zero(slope * slope - rate):
        side = shape.sign(slope) * turn
        far = [end * side + (turn < 0) for end in (-ONE, ONE)]
        ends = [own if x is None else function.at(offset + slope * x) for x, own in zip((low, high), far, strict=True)]
        return (ends[1] ** (shape.degree + 1) - ends[0] ** (shape.degree + 1)) * side / (2 * shape.degree + 2)
    if shape.degree == 1 and (ray := kernels.half_line(shape)) and are_equal(ray[0], centre):
        return HALF * (turn < 0) + special.atan(slope / scale) * (turn * ray[1]) / special.PI
    raise NoClosedFormError
