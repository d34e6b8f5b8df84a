"""The sum of one term over a count: a polynomial times an exponential or a binomial series."""

from __future__ import annotations

import itertools
import math

from exactprob.exact.closed import forms
from exactprob.exact.closed.forms import Scalar, is_whole
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.integrals import terms
from exactprob.programs.integrals.algebra import ONE, ZERO, coefficients, holds, horner, is_rational
from exactprob.programs.integrals.regions import Region
from exactprob.programs.integrals.rules.shapes import NoClosedFormError, Shape, is_natural
from exactprob.programs.integrals.terms import Term

_HIGHEST_DEGREE = 120
_MOST_SKIPPED = 200


def _linear(shape: Shape, value: Scalar) -> tuple[Scalar, Scalar]:
    entries = coefficients(value, shape.symbol)
    if entries is None or len(entries) > 2:
        raise NoClosedFormError
    return entries[0], entries[1] if entries[1:] else ZERO


def series(term: Term, symbol: str, first: int, region: Region) -> list[Term]:
    """From `first` on. With the polynomial in falling powers n⁽ʲ⁾,

    Σ n⁽ʲ⁾·zⁿ/n! = zʲ·exp(z),  and  Σ n⁽ʲ⁾·Γ(n + r)·zⁿ/n! = zʲ·Γ(r + j)/(1 − z)^(r+j).
    """
    shape, n = Shape(symbol, None, None, region), parameter(symbol)
    below = [argument - n for argument, count in term.gammas.items() if holds(argument, symbol) and count < 0]
    # The count is moved so that its factorial starts at 0, or else so that the sum does.
    start = 1 - int(below[0]) if len(below) == 1 and is_whole(below[0]) else first
    if not 0 <= first - start <= _MOST_SKIPPED:
        raise NoClosedFormError
    if start:
        return [own for at in term.replaced(symbol, n + start, region) for own in _sum(at, shape, first - start)]
    return _sum(term, shape, first)


def _sum(term: Term, shape: Shape, first: int) -> list[Term]:
    symbol, n, region = shape.symbol, shape.x, shape.region
    offset, slope = _linear(shape, term.exponent)
    ratio, constants, shape.factors = [Term(exponent=slope)], [Term(exponent=offset)], [(term.front, 1)]
    for base, count in term.powers.items():
        if not holds(base, symbol):
            offset, slope = _linear(shape, count)
            constants.append(shape.raised(base, offset))
            ratio.append(shape.raised(base, slope))
        elif is_natural(count):
            shape.factors.append((base, int(count)))
        else:
            raise NoClosedFormError
    gammas = {argument - n: count for argument, count in term.gammas.items() if holds(argument, symbol)}
    constants.append(Term(gammas={own: count for own, count in term.gammas.items() if not holds(own, symbol)}))
    gammas[ONE] = gammas.get(ONE, 0) + 1
    shapes = [(r, count) for r, count in gammas.items() if count]
    if shapes[1:] or any(count != 1 or holds(r, symbol) for r, count in shapes):
        raise NoClosedFormError
    shape.rest, step, weights = terms.product(constants), terms.product(ratio), _in_falling_powers(shape)
    if any(is_rational(count) and abs(count) > _HIGHEST_DEGREE for count in step.powers.values()):
        raise NoClosedFormError
    z = step.value()
    if not shapes:
        found = shape.times(horner(weights, z), Term(exponent=z))
    else:
        r = shapes[0][0]
        shape.require_positive(1 - z)
        weights = [weight * forms.rising(r, j) for j, weight in enumerate(weights)]
        found = shape.times(horner(weights, z / (1 - z)), terms.gamma(r), shape.raised(1 - z, -r))
    return found + [own.with_front(-own.front) for k in range(first) for own in term.replaced(symbol, k + ZERO, region)]


def _in_falling_powers(shape: Shape) -> list[Scalar]:
    """Newton's forward differences at 0, over factorials."""
    entries = shape.entries(shape.polynomial())
    if len(entries) > _HIGHEST_DEGREE:
        raise NoClosedFormError
    values, weights = [horner(entries, k + ZERO) for k in range(len(entries))], []
    for j in range(len(entries)):
        weights.append(values[0] / math.factorial(j))
        values = [b - a for a, b in itertools.pairwise(values)]
    return weights
