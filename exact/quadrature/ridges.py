"""Which directions an integrand is narrow in, judged from its formula. No proof rests on this.

Boxes follow the axes, so a thin slanted ridge would take very many. A shear turns it onto an axis.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from gmpy2 import mpq

from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.formulas import Formula, Sum, Symbol, is_call, symbol

# The curvature that every axis is taken to have, and by how much a shear must lower the product of two.
_LEAST_CURVATURE = mpq(1, 4)
_LEAST_GAIN = 8

Slopes = dict[str, mpq]


def _slopes(formula: Formula) -> Slopes:
    """Empty unless the formula is linear."""
    terms = [term for term in formulas.terms_of(formula)[1] if term[0].symbols]
    slopes = {part.name: multiple for part, multiple in terms if isinstance(part, Symbol)}
    return slopes if len(slopes) == len(terms) else {}


def _forms(integrand: Formula) -> Iterator[tuple[Slopes, mpq]]:
    """Linear forms, each with about the curvature that it gives to the integrand's logarithm."""
    yield from _squares(integrand)
    for base, exponent in formulas.factors_of(integrand)[1]:
        if len(base.symbols) == 1 and not is_call(base, "exp"):
            yield dict.fromkeys(base.symbols, mpq(1)), abs(exponent) / 4
    for formula in formulas.inside_out([integrand]):
        if is_call(formula, "erf") or is_call(formula, "erfc"):
            yield _slopes(formula.parts[0]), mpq(1)
        if isinstance(formula, Sum):
            # A logistic or an exponential link.
            for part in formula.parts:
                if all(is_call(base, "exp") for base, _ in formulas.factors_of(part)[1]):
                    yield _slopes(formulas.call("log", part)), mpq(1, 4)


def curvatures(integrand: Formula, names: Sequence[str]) -> dict[tuple[str, str], mpq]:
    found = {(x, y): _LEAST_CURVATURE * (x == y) for x in names for y in names}
    for slopes, weight in _forms(integrand):
        for x, y in found:
            found[x, y] += weight * slopes.get(x, 0) * slopes.get(y, 0)
    return found


def _squares(integrand: Formula) -> Iterator[tuple[Slopes, mpq]]:
    for formula in formulas.inside_out([integrand]):
        for part, multiple in formulas.terms_of(formula.parts[0])[1] if is_call(formula, "exp") else ():
            if len(factors := formulas.factors_of(part)[1]) == 1 and factors[0][1] == 2:
                yield _slopes(factors[0][0]), 2 * abs(multiple)


def is_a_logarithm(integrand: Formula, name: str) -> bool:
    """Whether the variable's exponential meets another variable itself, as a log-normal scale meets a location."""
    inner = formulas.inside_out(part for base, _ in formulas.factors_of(integrand)[1] for part in (base, *base.parts))
    for formula in (own for own in inner if len(own.parts) > 1):
        plain = [own for own in formula.parts if not any(is_call(x, "exp") for x in formulas.inside_out([own]))]
        links = (own for own in formula.parts if own not in plain and own.symbols == {name})
        if any(own.symbols - {name} for own in plain) and any(map(_has_linear_exponent, links)):
            return True
    return False


def _has_linear_exponent(formula: Formula) -> bool:
    return all(_slopes(own.parts[0]) for own in formulas.inside_out([formula]) if is_call(own, "exp") and own.symbols)


def count_shear(integrand: Formula, name: str, counts: Sequence[str]) -> dict[str, Formula]:
    """A shift for a variable whose only Gaussian peak moves with the counts, so that it has a tail of its own."""
    own = [slopes for slopes, _ in _squares(integrand) if name in slopes]
    if not own or any(slopes.keys().isdisjoint(counts) for slopes in own):
        return {}
    shift = formulas.combination((symbol(n), own[0].get(n, 0) / own[0][name]) for n in counts)
    return {name: symbol(name) - shift}


def shear(integrand: Formula, names: Sequence[str]) -> dict[str, Formula]:
    """x − k·y to put for x, which keeps areas, if that uncouples some pair."""
    h = curvatures(integrand, names)
    gains = {(x, y): 1 / (1 - h[x, y] ** 2 / (h[x, x] * h[y, y])) for x, y in itertools.combinations(names, 2)}
    if not gains or gains[pair := max(gains, key=gains.__getitem__)] < _LEAST_GAIN:
        return {}
    x, y = pair

    def left(k: mpq) -> mpq:
        return h[y, y] - 2 * k * h[x, y] + k * k * h[x, x]

    # One form's own slope cancels exactly, however far out the ridge runs.
    best = mpq(f"{float(h[x, y] / h[x, x]):.12g}")
    own = min((slopes[y] / slopes[x] for slopes, _ in _forms(integrand) if x in slopes and y in slopes), key=left)
    return {x: symbol(x) - symbol(y) * (own if left(own) <= 2 * left(best) else best)}
