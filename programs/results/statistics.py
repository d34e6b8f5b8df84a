"""Normalised summaries of a measure, in its own domain. None is an undefined value, and math.inf an infinite one."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.normal import simplified
from exactprob.exact.closed.printing import form_size
from exactprob.exact.domains.domain import Domain, Number
from exactprob.programs.results.measure import Measure
from exactprob.support.progress import timed

_LONGEST_TIDIED = 3_000


def normalised(domain: Domain, weights: Sequence[Number], evidence: Number) -> list[Number]:
    evidence = _tidied(evidence)
    return [weight / evidence for weight in timed(weights, "dividing by the evidence")]


def _tidied(value: Number) -> Number:
    return simplified(value) if isinstance(value, Form) and form_size(value) <= _LONGEST_TIDIED else value


def _about(moments: Sequence[Number], shift: Number, order: int) -> Number:
    """E[(Y + shift)ᵏ] from the moments of Y, by Horner's rule."""
    result = moments[0]
    for j in timed(range(1, order + 1), "centring a moment"):
        result = result * shift + moments[j] * math.comb(order, j)
    return result


def _own_moments(measure: Measure, count: int) -> list[Number]:
    known = measure.normalised_moments
    if len(known) < count:
        evidence, *others = measure.moments(count)
        known += map(_tidied, normalised(measure.domain, others[len(known) - 1 :], evidence))
    return known[:count]


def moment(measure: Measure, order: int, central: bool) -> Number:
    if not order or (central and order == 1):
        return measure.domain.zero if order else measure.domain.one
    moments = _own_moments(measure, order + 1)
    shift = -moments[1] if central else measure.domain.convert(measure.origin)
    measure.domain.check_powers(shift, 1, order)
    return _about(moments, shift, order)


def standardised(measure: Measure, order: int) -> Number | None:
    """Skewness for order 3, and kurtosis (not the excess) for order 4."""
    domain = measure.domain
    variance = _tidied(moment(measure, 2, central=True))
    if domain.is_zero(variance) or (domain.is_negative(variance)):
        return None
    return moment(measure, order, central=True) * domain.power(variance, mpq(-order, 2))


def masses(measure: Measure, count: int) -> list[Number]:
    return normalised(measure.domain, measure.masses(count), measure.total)
