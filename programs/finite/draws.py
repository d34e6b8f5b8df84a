"""The tables of draws. Every mass comes from a distribution's class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import ctx
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.programs.core.expressions import is_constant
from exactprob.programs.core.operators import Constant, Number, compared, computed, is_true
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.distributions.base import DiscreteDistribution
from exactprob.programs.engine.laws import InDomain
from exactprob.programs.finite.columns import FIRST_CODE, Codes, Column, grouped, stacked
from exactprob.programs.finite.dataflow import Draw, Operand, Wire
from exactprob.programs.finite.tables import Pairs, Table, check_size
from exactprob.programs.finite.weights import Weight, Weights, concatenated
from exactprob.support.progress import report

# What a value of a draw takes while its table is made, beside the digits of its weight.
_BYTES_PER_VALUE = 32
_CASES_BETWEEN_REPORTS = 256


class _Masses(NamedTuple):
    values: Column
    weights: Weights


_CLOSED_FORMS = InDomain(EXACT)
_NOT_DRAWN = _Masses(Column.constant(0, 1), Weights.equal(1))
_IMPOSSIBLE = _Masses(Column.constant(0, 0), Weights.equal(0))


class Draws:
    """Remembers the masses of each distribution at each list of arguments."""

    def __init__(self, codes: Codes) -> None:
        self._codes = codes
        self._known: dict[tuple[DiscreteDistribution, tuple[Constant, ...], Constant | None], _Masses] = {}

    def pairs(self, draw: Draw, table: Table, carried: Sequence[Wire]) -> Pairs:
        """Each row with each value that it can draw. Cost: O(rows), and one law for each distinct row of inputs."""
        places, count, distinct = grouped([table.columns[wire] for wire in draw.inputs], table.rows)
        laws: list[_Masses] = []
        size = 0
        for case in self._codes.rows(distinct, count):
            if not len(laws) % _CASES_BETWEEN_REPORTS:
                report("listing masses", len(laws), count)
            laws.append(self._law(draw, dict(zip(draw.inputs, case, strict=True))))
            size += len(laws[-1].weights.data)
            check_size(size, _BYTES_PER_VALUE, (*draw.outputs, *draw.inputs))
        counts = np.array([len(law.weights.data) for law in laws], np.intp)
        values, weights = laws[0] if count == 1 else _one_after_another(laws or [_IMPOSSIBLE])
        return Pairs(table.only(carried), Table(dict.fromkeys(draw.outputs, values), weights), places, counts)

    def _law(self, draw: Draw, case: dict[Operand, Constant]) -> _Masses:
        selector = case[draw.selector] if isinstance(draw.selector, Wire) else draw.selector
        if not selector:
            return _NOT_DRAWN
        distribution, operands, observed = draw.options[int(selector) - 1]  # type: ignore[arg-type]
        *arguments, value = [case[own] if isinstance(own, Wire) else own for own in (*operands, observed)]
        key = distribution, tuple(arguments), None if draw.outputs else value
        if (law := self._known.get(key)) is None:
            if (numbers := _in_domain(distribution, arguments)) is None:
                law = _NOT_DRAWN
            elif draw.outputs:
                law = self._all_masses(distribution, numbers, draw.outputs)
            else:
                law = _likelihood(distribution, numbers, value)
            self._known[key] = law
        return law

    def _all_masses(
        self, distribution: DiscreteDistribution, arguments: Sequence[Number], wires: Sequence[Wire]
    ) -> _Masses:
        low, high = distribution.ends(*arguments)
        if high is None:
            raise NoRuleError(f"{distribution.name} has no greatest value")
        count = high - low + 1
        check_size(count, _BYTES_PER_VALUE, wires)
        if isinstance(first := _mass(distribution, arguments, low), mpq):
            check_size(count, _BYTES_PER_VALUE + first.denominator.bit_length() // 8, wires)
        if (proportions := distribution.proportions(*arguments)) is not None:
            weights = Weights.of_integers(proportions)
            weights = weights.scaled(1 / weights.total())
            is_possible = weights.data != 0
        else:
            masses = [first, *(_mass(distribution, arguments, value) for value in range(low + 1, high + 1))]
            weights, is_possible = (
                Weights.of([mpq(0) if mass is None else mass for mass in masses]),
                np.array([mass is not None for mass in masses]),
            )
        is_plain = max(-low, high) < FIRST_CODE
        values = Column.counting(count, low) if is_plain else self._codes.column(range(low, high + 1))
        if not is_possible.all():
            rows = is_possible.nonzero()[0]
            values, weights = values.taken(rows), weights.taken(rows)
        return _Masses(values, weights.reduced())


def _one_after_another(laws: Sequence[_Masses]) -> _Masses:
    return _Masses(stacked([law.values for law in laws]), concatenated([law.weights for law in laws]))


def _in_domain(distribution: DiscreteDistribution, arguments: Sequence[Constant]) -> list[Number] | None:
    numbers = [argument for argument in arguments if not isinstance(argument, str)]
    if len(numbers) < len(arguments):
        return None
    conditions = (requirement.condition for requirement in distribution.requirements(*numbers))
    return numbers if all(is_constant(condition) and is_true(condition) for condition in conditions) else None


def _mass(distribution: DiscreteDistribution, arguments: Sequence[Number], value: int) -> Weight | None:
    """None if it is 0, which a ball could not show."""
    mass = distribution.mass(_CLOSED_FORMS, value, *arguments)
    if is_zero(mass):
        return None
    return ball_of(mass, ctx.prec) if isinstance(mass, Form) else mpq(mass)


def _likelihood(distribution: DiscreteDistribution, arguments: Sequence[Number], observed: Constant) -> _Masses:
    if isinstance(observed, str) or not isinstance(value := computed("floor", observed), int):
        return _IMPOSSIBLE
    low, high = distribution.ends(*arguments)
    if compared(value, observed) or value < low or (high is not None and value > high):
        return _IMPOSSIBLE
    mass = _mass(distribution, arguments, value)
    return _IMPOSSIBLE if mass is None else _Masses(_NOT_DRAWN.values, Weights.of([mass]))
