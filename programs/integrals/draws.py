"""What a draw, or an observation of one, puts into a weight."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence

from exactprob.exact.closed import forms
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.core.encounters import note_draw
from exactprob.programs.core.expressions import Distribution, Expression, difference, is_constant, is_operation
from exactprob.programs.core.operators import Constant, Number, is_true
from exactprob.programs.core.statements import NOWHERE, Span
from exactprob.programs.distributions.base import ContinuousDistribution, DiscreteDistribution
from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import are_equal, fresh, is_count, is_random, symbols_in
from exactprob.programs.integrals.factors import Cell, Factor
from exactprob.programs.integrals.regions import Region
from exactprob.programs.integrals.signs import cases, where_positive
from exactprob.programs.integrals.terms import Term, TermArithmetic
from exactprob.programs.integrals.weights import Weight
from exactprob.support.errors import InputError, LimitError
from exactprob.support.progress import report

# The values that an expression can take, each with the weight of the runs that give it.
Outcomes = list[tuple[Constant, Weight]]

# The same for the arguments of a draw.
Cases = list[tuple[Sequence[Number], Weight]]
# A name or a description, and a place.
Origin = tuple[str, Span]

MOST_ENUMERATED = 5_000


def _where(region: Region, gaps: Iterable[Scalar]) -> list[Region]:
    """Where no gap is negative."""
    regions = [region]
    for gap in gaps:
        regions = [part for own in regions for side, part in cases(gap, own) if side >= 0]
    return regions


def _gaps(low: Number | None, value: Number, high: Number | None) -> list[Scalar]:
    return [*([] if low is None else [value - low]), *([] if high is None else [high - value])]


class Draws:
    """`assumed` is what the domains ask of parameters, and `origins` describes each symbol for a message."""

    def __init__(self, assumed: Region) -> None:
        self.assumed = assumed
        self.origins: dict[str, Origin] = {}
        self.span = NOWHERE
        self.is_proper = True
        self._domains: dict[tuple[Distribution, tuple[Number | None, ...]], list[Scalar] | None] = {}
        self._likelihoods: dict[tuple[Distribution, Region, Number, tuple[Number, ...]], Factor] = {}

    def new_symbol(self, what: str, is_count: bool = False) -> Scalar:
        self.origins[symbol := fresh(is_count)] = what, self.span
        return parameter(symbol)

    def _in_domain(self, law: Distribution, arguments: Sequence[Number], weight: Weight) -> Weight | None:
        """Random arguments are trusted, and parameters are assumed to be in the domain."""
        note_draw(law, arguments)
        key = law, tuple(None if is_random(own) else own for own in arguments)
        if key not in self._domains:
            conditions = [own.condition for own in law.requirements(*arguments)]
            is_met = all(is_true(own) for own in conditions if is_constant(own))
            self._domains[key] = [gap for own in conditions for gap in _margins(own)] if is_met else None
        if (gaps := self._domains[key]) is None:
            return None
        for gap in gaps:
            if len(assumed := _where(self.assumed, [gap])) == 1 and len(own := _where(weight.region, [gap])) == 1:
                self.assumed, weight = assumed[0], weight.within(own[0])
        return weight

    def _listed(self, law: Distribution, arguments: Sequence[Number], weight: Weight) -> Cases:
        """With numbers for the counts, if the law compares its arguments to find its ends."""
        if not isinstance(law, DiscreteDistribution):
            return [(arguments, weight)]
        try:
            law.ends(*arguments)
        except TypeError:
            place = next(index for index, own in enumerate(arguments) if is_random(own))
        else:
            return [(arguments, weight)]
        if (values := whole_values(arguments[place], weight)) is None:
            raise LimitError(f"beside continuous values, the arguments of {law.name} must have few values")
        changed = (([*arguments[:place], value, *arguments[place + 1 :]], part) for value, part in values)
        return [own for case in changed for own in self._listed(law, *case)]

    def drawn(self, law: Distribution, arguments: Sequence[Number], weight: Weight) -> Outcomes:
        return [own for case in self._listed(law, arguments, weight) for own in self._drawn(law, *case)]

    def _drawn(self, law: Distribution, arguments: Sequence[Number], given: Weight) -> Outcomes:
        if (weight := self._in_domain(law, arguments, given)) is None:
            return []
        what = f"the {law.name} draw"
        if isinstance(law, DiscreteDistribution):
            low, high = law.ends(*arguments)
            if isinstance(low, int) and isinstance(high, int) and (high - low < MOST_ENUMERATED or law.takes_list):
                return [(k, own) for k in range(low, high + 1) for own in self._weighed(law, k, arguments, weight)]
            return self._with_a_symbol(law, self.new_symbol(what, is_count=True), arguments, weight)
        assert isinstance(law, ContinuousDistribution)
        self.is_proper = self.is_proper and law.is_proper
        if (logarithm := law.logarithm()) is not None:
            return [(forms.exp(value), own) for value, own in self.drawn(logarithm, arguments, weight)]
        found: Outcomes = []
        for point, part in points_apart(law, arguments, weight):
            found += (
                self._with_a_symbol(law, self.new_symbol(what), arguments, part) if point is None else [(point, part)]
            )
        return found

    @staticmethod
    def _with_a_symbol(law: Distribution, value: Scalar, arguments: Sequence[Number], weight: Weight) -> Outcomes:
        factor = _likelihood(law, value, arguments, weight.region)
        drawn = weight.times(*factors.holding([factor], symbols_in([value])))
        return [] if drawn is None else [(value, drawn)]

    def observed(self, law: Distribution, value: Number, arguments: Sequence[Number], given: Weight) -> list[Weight]:
        """Times the mass or the density at a value."""
        valid = ((own, self._in_domain(law, own, part)) for own, part in self._listed(law, arguments, given))
        return [found for own, part in valid if part is not None for found in self._weighed(law, value, own, part)]

    def _weighed(self, law: Distribution, value: Number, arguments: Sequence[Number], weight: Weight) -> list[Weight]:
        report("weighing by a distribution")
        symbols = symbols_in((value, *arguments))
        if len(symbols) > 2:
            factor = _likelihood(law, value, arguments, weight.region)
        else:
            if (key := (law, box := weight.region.box(symbols), value, (*arguments,))) not in self._likelihoods:
                self._likelihoods[key] = _likelihood(law, value, arguments, box)
            factor = self._likelihoods[key]
        return [] if (weighed := weight.times(factor)) is None else [weighed]


def points_apart(
    law: ContinuousDistribution, arguments: Sequence[Number], weight: Weight
) -> list[tuple[Number | None, Weight]]:
    """The law's only value where its ends meet, as they may at some values of a count, and None elsewhere."""
    low, *_, high = law.ends(*arguments)
    if are_equal(low, high):
        return [(low, weight)]
    if low is None or high is None or not any(map(is_count, symbols_in([high - low]))):
        return [(None, weight)]
    return [(None if side else low, weight.within(region)) for side, region in cases(high - low, weight.region)]


def _margins(condition: Expression) -> list[Scalar]:
    """What an inequality between parameters says is not negative."""
    if not is_operation(condition, "<", "<="):
        return []
    gap = difference(*reversed(condition.operands))
    return [gap] if is_constant(gap) and not isinstance(gap, str) and not is_random(gap) else []


def _likelihood(law: Distribution, value: Number, arguments: Sequence[Number], region: Region) -> Factor:
    cells = []
    assert isinstance(law, (DiscreteDistribution, ContinuousDistribution))
    write: Callable[..., Term] = law.mass if isinstance(law, DiscreteDistribution) else law.density
    for place, (low, high) in enumerate(itertools.pairwise(law.ends(*arguments))):
        # A kink belongs to the piece below it only.
        above = where_positive(value - low, region) if place and low is not None else [region]
        for part in (part for own in above for part in _where(own, _gaps(low, value, high))):
            try:
                term = write(TermArithmetic(part), value, *arguments)
            except ZeroDivisionError:
                raise InputError(f"the density of {law.name} is infinite at the observed value, or can be") from None
            cells += [Cell(part.beyond(region), (term,))] if term.front else []
    return Factor(cells)


def whole_values(value: Scalar, weight: Weight) -> Outcomes | None:
    """Each value of the floor. None if there is no end to them."""
    reaches = []
    for turn in (-1, 1):
        tried = (2**bits - 1 for bits in (0, 1, 2, 4, 8, 16, 64))
        found = (own for own in tried if all(side <= 0 for side, _ in cases(value * turn - own, weight.region)))
        if (reach := next(found, None)) is None:
            return None
        reaches.append(reach * turn)
    outcomes: Outcomes = []
    pending = [(reaches[0], reaches[1] + 1, weight.region)]
    while pending:
        low, high, region = pending.pop()
        if len(outcomes) > MOST_ENUMERATED:
            return None
        if high - low == 1:
            outcomes.append((low, weight.within(region)))
            continue
        middle = (low + high) // 2
        for side, part in cases(value - middle, region):
            pending.append((middle, high, part) if side >= 0 else (low, middle, part))
    return outcomes
