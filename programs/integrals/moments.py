"""Moments of a measure, with the proof that they exist.

Integrating one symbol at a time can give 0 for a mean that does not exist. So an odd moment counts only if the next
even one is finite, or else if its positive and its negative part are.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from enum import Enum

from exactprob.exact.closed import forms
from exactprob.exact.closed.forms import Scalar
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import (
    ONE,
    ZERO,
    Symbols,
    components,
    is_polynomial,
    is_random,
    random_among,
    summands,
    symbols_in,
)
from exactprob.programs.integrals.elimination import Elimination
from exactprob.programs.integrals.factors import Factor
from exactprob.programs.integrals.measure import Measure, Part
from exactprob.programs.integrals.regions import EVERYWHERE
from exactprob.programs.integrals.signs import cases, sign_in
from exactprob.programs.integrals.totals import Product, Total
from exactprob.programs.integrals.valuing import Quantity, Valuing
from exactprob.programs.integrals.weights import Weight
from exactprob.support.errors import InputError, LimitError

# The places of some returned values, each with its power.
Powers = tuple[tuple[int, int], ...]

_HIGHEST_EXPANDED_ORDER = 12
_SHARED_SLOTS = 4
_MOST_EXPANDED = 4


class Missing(Enum):
    """Why a moment is no number."""

    ABOVE = 1
    BELOW = -1
    UNDEFINED = 0


def _factors(part: Part, powers: Powers) -> list[tuple[Scalar, int]]:
    found = [(part.values[slot], count) for slot, count in powers]
    if any(isinstance(value, str) for value, _ in found):
        raise InputError("text has no moments")
    return [(value * ONE, count) for value, count in found]


def _times(weight: Weight, values: Sequence[tuple[Scalar, int]]) -> Weight | None:
    """A low power goes in front, so that a kernel's own powers are the same in every moment."""
    parts = (
        terms.Term(value**count)
        if is_polynomial(value) and count <= _HIGHEST_EXPANDED_ORDER
        else terms.power(value, count, weight.region)
        for value, count in values
    )
    return weight.times(factors.simple(terms.product(list(parts))))


class Moments:
    def __init__(self, measure: Measure, valuing: Valuing, evidence: Total) -> None:
        self.measure, self.valuing, self.evidence = measure, valuing, evidence
        self._totals: dict[tuple[Powers, int], Total] = {}
        self._answers: dict[Powers, Total | Missing] = {}
        self._shared: set[int] = set()

    def _total(self, powers: Powers, side: int = 0) -> Total:
        """Of the product, or of the size of its part with one sign."""

        def integrand(part: Part) -> Iterator[Weight | None]:
            values, weight = _factors(part, powers), part.weight
            if not side:
                yield _times(weight, values)
                return
            for own, region in cases(math.prod(value for value, count in values if count % 2), weight.region):
                if own == side:
                    yield _times(weight.within(region), [*values, (side * ONE, 1)])

        def late(part: Part) -> Symbols:
            return random_among(symbols_in(part.values[slot] for slot, _ in powers))

        if (powers, side) not in self._totals:
            is_sum = (
                len(powers) == 1 and not side and any(len(late(own)) > _MOST_EXPANDED for own in self.measure.parts)
            )
            found = self._of_independent_parts(*powers[0]) if is_sum else None
            self._totals[powers, side] = found or self.measure.total(integrand, late)
        return self._totals[powers, side]

    def _of_independent_parts(self, slot: int, order: int) -> Total | None:
        """E[(A + B)ᵏ] = Σ C(k, j)·E[Aʲ]·E[Bᵏ⁻ʲ], where the power of a long sum would have too many terms."""
        sums = []
        for part in self.measure.parts:
            ((value, _),) = _factors(part, ((slot, 1),))
            constant, pieces = summands(value)
            groups = components({own: own.symbols for own in part.weight.since()} | pieces)
            scale = self.measure.of_products([[own for own in part.weight.since() if not own.symbols]])
            moments, is_infinite = [scale.closed * constant**j for j in range(order + 1)], False
            for members, _ in groups:
                piece = forms.total(own for own in members if not isinstance(own, Factor))
                weight = Weight.start(EVERYWHERE).times(*(own for own in members if isinstance(own, Factor)))
                own = [self._of_piece(weight, piece, j, part.elimination) for j in range(order + 1)]
                if any(total.integrals for total in own) or (order % 2 and own[-1].is_infinite):
                    return None
                is_infinite |= own[-1].is_infinite
                moments = [
                    forms.total(math.comb(k, j) * moments[j] * own[k - j].closed for j in range(k + 1))
                    for k in range(order + 1)
                ]
            sums.append(moments[-1])
            if is_infinite and moments[0]:
                return Total(ZERO, is_infinite=True)
        return Total(forms.total(sums))

    def _of_piece(self, weight: Weight | None, piece: Scalar, order: int, elimination: Elimination) -> Total:
        if weight is None or (order and not piece):
            return Total(ZERO)
        alone = self.measure.with_parts([Part((), weight, elimination)])
        return alone.total(lambda part: [_times(part.weight, [(piece, order)]) if order else part.weight])

    def _is_plain(self, powers: Powers) -> bool:
        """Whether the product is never negative, or is bounded."""
        for part in self.measure.parts:
            values, region = _factors(part, powers), part.weight.region
            ends = (end for name in random_among(symbols_in(own for own, _ in values)) for end in region.ends(name))
            has_no_pole = all(is_polynomial(own) or not is_random(own) for own, _ in values)
            if has_no_pole and not any(isinstance(end, float) for end in ends):
                continue
            if sign_in(math.prod((own for own, count in values if count % 2), start=ONE), region) not in (0, 1):
                return False
        return True

    def share_nodes(self, slot: int) -> None:
        """One quadrature gives the evidence and four moments of several values for little more than the first."""
        start = slot - slot % _SHARED_SLOTS
        slots = range(start, min(start + _SHARED_SLOTS, len(self.measure.parts[0].values)))
        if self.evidence.integrals and start not in self._shared:
            self._shared.add(start)
            totals = [self.evidence]
            for own, order in itertools.product(slots, range(1, 5)):
                # What has no moments, or is past a limit, says so when it is asked for.
                with contextlib.suppress(InputError, LimitError):
                    totals.append(self._total(((own, order),)))
            self.valuing.batch(totals)

    def total(self, powers: Powers) -> Total | Missing:
        if powers not in self._answers:
            self.share_nodes(powers[0][0])
            self._answers[powers] = self._proved(powers)
        return self._answers[powers]

    def _proved(self, powers: Powers) -> Total | Missing:
        if self._is_plain(powers):
            total = self._total(powers)
            return total if self.valuing.converge([self.evidence, total])[1] else Missing.ABOVE
        order = sum(count for _, count in powers)
        evens = [self._total(((slot, order + order % 2),)) for slot, _ in powers]
        may_converge = not any(own.is_infinite for own in evens)
        if may_converge and self.valuing.are_bounded([self.evidence, total := self._total(powers), *evens]):
            return total
        above, below = self._total(powers, 1), self._total(powers, -1)
        is_finite_above, is_finite_below = self.valuing.converge([above, below])
        if not (is_finite_above and is_finite_below):
            return Missing(is_finite_below - is_finite_above)
        if not (total := self._total(powers)).integrals and self.valuing.are_bounded([total, above, below]):
            return total
        negated = (own._replace(integrand=_negated(own.integrand)) for own in below.integrals)
        return Total(above.closed - below.closed, (*above.integrals, *negated))


def _negated(product: Product) -> Product:
    return terms.Term(-product.front, product.powers, product.gammas, product.exponent)


def central(raw: Sequence[Quantity]) -> Quantity:
    """E[(X − EX)ᵏ] from the first k moments, by Horner's rule."""
    result = -raw[0]
    for j, moment in enumerate(raw, 1):
        result = (result + moment * math.comb(len(raw), j)) * (-raw[0] if j < len(raw) else 1)
    return result
