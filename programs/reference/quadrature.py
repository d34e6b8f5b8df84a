"""Gauss rules, which stand in for continuous distributions in the reference interpreter."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.programs.language import syntax

CONTINUOUS = (syntax.UniformCont, syntax.Gamma, syntax.Beta)


def gauss_rule(law: syntax.UniformCont | syntax.Gamma | syntax.Beta, nodes: int) -> list[tuple[Any, Any]]:
    """Points and probabilities with the same first 2·nodes − 1 moments as the law."""
    bits = gmpy2.get_context().precision
    if isinstance(law, syntax.Gamma):
        return [(x / law.rate, w) for x, w in _rule("glaguerre", nodes, law.shape - 1, mpq(0), bits)]
    if isinstance(law, syntax.Beta):
        return [((x + 1) / 2, w) for x, w in _rule("jacobi", nodes, law.beta - 1, law.alpha - 1, bits)]
    middle, radius = (law.low + law.high) / 2, (law.high - law.low) / 2
    return [(middle + radius * x, w) for x, w in _rule("legendre", nodes, mpq(0), mpq(0), bits)]


@lru_cache(maxsize=256)
def _rule(family: str, nodes: int, alpha: mpq, beta: mpq, bits: int) -> list[tuple[Any, Any]]:
    import mpmath

    context = mpmath.MPContext()
    context.prec = bits
    exponents = (context.mpf(int(e.numerator)) / int(e.denominator) for e in (alpha, beta))
    points, weights = context.gauss_quadrature(nodes, family, *exponents)
    total = sum(weights)
    return [(mpfr(str(x)), mpfr(str(w / total))) for x, w in zip(points, weights, strict=True)]
