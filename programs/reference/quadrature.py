"""Gauss rules, which stand in for continuous distributions in the reference interpreter."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.programs.reference.laws import Real
from exactprob.support.errors import InputError


def gauss_rule(name: str, arguments: Sequence[Real], nodes: int) -> list[tuple[Real, mpfr]]:
    """Points and probabilities with the same first 2·nodes − 1 moments as the law."""
    bits, (first, second) = gmpy2.get_context().precision, map(mpq, (1, *arguments)[-2:])
    if name in ("Gamma", "Exponential"):
        return [(x / second, w) for x, w in _rule("glaguerre", nodes, first - 1, mpq(0), bits)]
    if name == "Beta":
        return [((x + 1) / 2, w) for x, w in _rule("jacobi", nodes, second - 1, first - 1, bits)]
    if name != "Uniform":
        raise InputError(f"the reference has no rule for {name}")
    middle, radius = (first + second) / 2, (second - first) / 2
    return [(middle + radius * x, w) for x, w in _rule("legendre", nodes, mpq(0), mpq(0), bits)]


@lru_cache(maxsize=256)
def _rule(family: str, nodes: int, alpha: mpq, beta: mpq, bits: int) -> list[tuple[mpfr, mpfr]]:
    import mpmath

    context = mpmath.MPContext()
    context.prec = bits
    exponents = (context.mpf(int(e.numerator)) / int(e.denominator) for e in (alpha, beta))
    points, weights = context.gauss_quadrature(nodes, family, *exponents)
    total = sum(weights)
    return [(mpfr(str(x)), mpfr(str(w / total))) for x, w in zip(points, weights, strict=True)]
