"""Splitting a table by an event, and observing one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, assert_never

from gmpy2 import mpq

from exactprob.exact.domains.domain import Number
from exactprob.programs.core.expressions import (
    Expression,
    Sample,
    Variable,
    apply,
    is_constant,
    is_operation,
    variables_of,
)
from exactprob.programs.core.operators import Constant, Operator, compared, is_true
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, Poisson, choose
from exactprob.programs.engine import instructions, laws, rules, walks
from exactprob.programs.engine.comparisons import rule_for_count, rule_for_test
from exactprob.programs.engine.instructions import Drawn, Event, Relation
from exactprob.programs.engine.laws import Law, law_in
from exactprob.programs.engine.likelihoods import Likelihood
from exactprob.programs.engine.specialising import breadth, specialised
from exactprob.programs.engine.table import Key, Row, Rows, Table, Wide, merged
from exactprob.programs.engine.weights import Weight, part_with, replaced, weighed
from exactprob.support.progress import report

RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATORS: dict[str, Operator] = {"=": "==", "!=": "!=", "<": "<", "<=": "<=", ">": "<", ">=": "<="}


def split(table: Table, rows: Rows, event: Event, sides: tuple[bool, ...] = (True, False)) -> tuple[Rows, Rows]:
    """The parts of the rows where an event holds and where it fails. One that is not in `sides` may be incomplete."""
    if not rows:
        return {}, {}
    match event:
        case instructions.Compare(name, relation, bound):
            if isinstance(bound, str):
                pair = (Variable(name), Variable(bound))[:: -1 if ">" in relation else 1]
                return _held(table, rows, apply(_OPERATORS[relation], *pair), sides)
            slot, holds = table.slots[name], RELATIONS[relation]

            def passes(value: Constant) -> bool:
                return holds(value, bound) if type(value) is int else holds(compared(value, bound), 0)

            return _sorted(rows, slot, passes, _by_constant(table, name, relation, bound), sides)
        case instructions.Holds(condition):
            return _held(table, rows, condition, sides)
        case instructions.Member(name, values):
            slot = table.slots[name]
            return _sorted(
                rows,
                slot,
                lambda value: (
                    value in values
                    if isinstance(value, (int, mpq, str))
                    else any(not compared(value, v) for v in values)
                ),
                lambda *row: table.selected(row[0], row[1], name, values, row[2]),
                sides,
            )
        case Drawn():
            return _drawn(table, rows, event, sides)
        case instructions.Not(inner):
            holding, failing = split(table, rows, inner, tuple(not side for side in sides))
            return failing, holding
        case instructions.And(events):
            return _conjoined(table, rows, events, True, sides)
        case instructions.Or(events):
            return _conjoined(table, rows, events, False, sides)
        case instructions.Truth(holds):
            return (rows, {}) if holds else ({}, rows)
        case _:
            assert_never(event)


Selector = Callable[[Key, Weight, bool], list[Row]]


def _by_constant(table: Table, name: str, relation: Relation, bound: int) -> Selector:
    values = range(bound, bound + 1) if relation in ("=", "!=") else range(bound + (relation in ("<=", ">")))
    inside = relation in ("=", "<", "<=")
    return lambda key, weight, side: table.selected(key, weight, name, values, side == inside)


def _sorted(
    rows: Rows, slot: int, holds: Callable[[Constant], bool], select: Selector, sides: tuple[bool, ...]
) -> tuple[Rows, Rows]:
    holding: Rows = {}
    failing: Rows = {}
    wide = []
    for key, weight in rows.items():
        if isinstance(key[slot], Wide):
            wide.append((key, weight))
        else:
            (holding if holds(key[slot]) else failing)[key] = weight
    for key, weight in wide:
        for side in sides:
            merged(select(key, weight, side), holding if side else failing)
    return holding, failing


def _held(table: Table, rows: Rows, condition: Expression, sides: tuple[bool, ...]) -> tuple[Rows, Rows]:
    results: tuple[Rows, Rows] = {}, {}
    for event, group in specialised(table, rows, condition, _rule_for):
        for result, part in zip(results, split(table, group, event, sides), strict=True):
            merged(part.items(), result)
    return results


def _rule_for(test: Expression, rows: Rows) -> Event | None:
    if is_constant(test):
        return instructions.Truth(is_true(test))
    if is_operation(test, "==") and isinstance(draw := test.operands[0], Sample):
        if not is_constant(value := test.operands[1]) or (law := law_in(draw)) is None:
            return None
        return (
            Drawn(value, law)
            if isinstance(value, int) and (value >= 0 or not law.source)
            else instructions.Truth(False)
        )
    if len(variables_of(test)) != 1:
        return None
    if is_operation(test, "==", "!=", "<", "<=") and test.operands[0] == test.operands[1]:
        return instructions.Truth("=" in test.operator and test.operator != "!=")
    (name,) = variables_of(test)
    if any(breadth(weight, name)[0] for weight in rows.values()):
        return None
    return rule_for_test(test) if is_operation(test, "in") else rule_for_count(test)


def _conjoined(
    table: Table, rows: Rows, events: Sequence[Event], unless: bool, sides: tuple[bool, ...]
) -> tuple[Rows, Rows]:
    """Test events in turn until one is not `unless`, which settles the whole."""
    settled: Rows = {}
    for index, event in enumerate(events):
        wanted = sides if index == len(events) - 1 else (unless, *(side for side in sides if side != unless))
        holding, failing = split(table, rows, event, wanted)
        rows, decided = (holding, failing) if unless else (failing, holding)
        merged(decided.items(), settled)
    return (rows, settled) if unless else (settled, rows)


def _drawn(table: Table, rows: Rows, event: Drawn, sides: tuple[bool, ...]) -> tuple[Rows, Rows]:
    law = event.law
    rows = with_known_chance(table, rows, law)
    holding = _observed_draws(table, rows, [(event, 1)])
    if False not in sides:
        return holding, {}
    is_binomial = isinstance(law.distribution, Binomial) and (law.source is None or law.is_trials)
    if isinstance(law.distribution, Bernoulli) or (is_binomial and law.arguments[0] == 1):
        # The other outcome of one trial needs no subtraction, which floats would suffer from.
        other = Drawn(1 - event.value, law)
        return holding, _observed_draws(table, rows, [(other, 1)]) if event.value in (0, 1) else rows
    return holding, merged(((key, -weight) for key, weight in holding.items()), dict(rows))


def with_known_chance(table: Table, rows: Rows, law: Law) -> Rows:
    """The rows with the chance of some trials written in the key where it is a count, and so is 0 or 1."""
    if law.source is None or not law.is_trials:
        return rows
    name, slot = law.source, table.slots[law.source]
    return merged(
        row
        for key, weight in rows.items()
        for row in (
            table.selected(key, weight, name, range(2), True) if key[slot] is Wide.DISCRETE else [(key, weight)]
        )
    )


def observe(table: Table, rows: Rows, counted: Sequence[tuple[Event, int]]) -> Rows:
    """Make observations of the same variables, each some number of times."""
    draws: list[tuple[Drawn, int]] = []
    for event, count in counted:
        if isinstance(event, Drawn):
            if not draws or event.law.is_trials:
                rows = with_known_chance(table, rows, event.law)
            draws.append((event, count))
            continue
        for _ in range(
            count if any(isinstance(part, Drawn | instructions.Holds) for part in walks.parts(event)) else 1
        ):
            report("observing")
            rows = split(table, rows, event, (True,))[0]
    return _observed_draws(table, rows, draws) if draws else rows


def _observed_draws(table: Table, rows: Rows, draws: Sequence[tuple[Drawn, int]]) -> Rows:
    """Observe draws that all depend on the same variable, or on none."""
    source, scalars = draws[0][0].law.source, table.scalars
    factors: dict[Any, Number] = {}
    result = {}
    for key, weight in rows.items():
        value = None if source is None else key[table.slots[source]]
        if source is not None and isinstance(value, Wide):
            weight = weighed_by_draws(table, weight, source, draws)
        else:
            if value not in factors:
                report("observing")
                factors[value] = scalars.product(list(_masses(table, draws, value)))
            weight = factors[value] if factors[value] == 0 else weight * factors[value]
        if not laws.vanishes(weight):
            result[key] = weight
    return result


def _masses(table: Table, draws: Sequence[tuple[Drawn, int]], value: Any) -> Iterator[Number]:
    for event, count in draws:
        mass = (event.law if value is None else event.law.given(value)).mass(table.scalars, event.value)
        yield mass if count == 1 else table.scalars.power(mass, count)


def weighed_by_draws(table: Table, weight: Weight, name: str, draws: Sequence[tuple[Drawn, int]]) -> Weight:
    """Observe draws that depend on a wide variable."""
    scalars = table.scalars
    factors, successes, failures, rate = [], 0, 0, mpq(0)
    for event, count in draws:
        law, first = event.law, event.law.arguments[0]
        if isinstance(law.distribution, Poisson):
            factor = scalars.power(scalars.convert(first), event.value) / scalars.rising(1, event.value)
            successes, rate = successes + count * event.value, rate + count * first
        elif law.is_trials:
            if event.value > law.trials:
                return scalars.zero
            factor = choose(laws.InDomain(scalars), law.trials, event.value)
            successes, failures = successes + count * event.value, failures + count * (law.trials - event.value)
        else:
            for _ in range(count):
                part = part_with(weight, name)
                assert part is not None
                if (observed := rules.observed_count(part, name, event.value, law)) is None:
                    return scalars.zero
                factor, weight = scalars.convert(observed[0]), replaced(weight, name, observed[1])
        factors.append(scalars.power(factor, count))
    if (factor := scalars.product(factors)) == 0:
        return factor
    if successes or failures or rate != 0:
        weight = weighed(weight, name, Likelihood.observed(name, successes, failures, rate))
    return weight * factor
