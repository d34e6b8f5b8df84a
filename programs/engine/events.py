"""Splitting a table by an event, and observing one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from gmpy2 import mpq

from exactprob.exact.domains.domain import Number
from exactprob.programs.engine import laws, rules
from exactprob.programs.engine.likelihoods import Likelihood
from exactprob.programs.engine.table import Key, Row, Rows, Table, Wide, merged
from exactprob.programs.engine.weights import Term, Weight, extent_of, part_with, replaced, weighed
from exactprob.programs.language import syntax, walks
from exactprob.programs.language.events import MIRRORED, RELATIONS
from exactprob.programs.language.syntax import Drawn, Event, Relation
from exactprob.support.errors import InputError
from exactprob.support.progress import report


def split(table: Table, rows: Rows, event: Event, sides: tuple[bool, ...] = (True, False)) -> tuple[Rows, Rows]:
    """The parts of the rows where an event holds and where it fails. One that is not in `sides` may be incomplete."""
    if not rows:
        return {}, {}
    match event:
        case syntax.Compare(name, relation, int(bound)):
            slot, holds = table.slots[name], RELATIONS[relation]
            return _sorted(
                rows, slot, lambda value: holds(value, bound), _by_constant(table, name, relation, bound), sides
            )
        case syntax.Compare(left, relation, str(right)):
            return _compared(table, rows, left, relation, right, sides)
        case syntax.Member(name, values):
            slot = table.slots[name]
            return _sorted(
                rows,
                slot,
                values.__contains__,
                lambda *row: table.selected(row[0], row[1], name, values, row[2]),
                sides,
            )
        case Drawn():
            return _drawn(table, rows, event, sides)
        case syntax.Not(inner):
            holding, failing = split(table, rows, inner, tuple(not side for side in sides))
            return failing, holding
        case syntax.And(events):
            return _conjoined(table, rows, events, True, sides)
        case syntax.Or(events):
            return _conjoined(table, rows, events, False, sides)
        case syntax.Truth(holds):
            return (rows, {}) if holds else ({}, rows)
    raise TypeError(f"not an event: {event!r}")


Selector = Callable[[Key, Term, bool], list[Row]]


def _by_constant(table: Table, name: str, relation: Relation, bound: int) -> Selector:
    values = range(bound, bound + 1) if relation in ("=", "!=") else range(bound + (relation in ("<=", ">")))
    inside = relation in ("=", "<", "<=")
    return lambda key, weight, side: table.selected(key, weight, name, values, side == inside)


def _sorted(
    rows: Rows, slot: int, holds: Callable[[int], bool], select: Selector, sides: tuple[bool, ...]
) -> tuple[Rows, Rows]:
    holding: Rows = {}
    failing: Rows = {}
    wide = []
    for key, weight in rows.items():
        if key[slot] is Wide.DISCRETE:
            wide.append((key, weight))
        else:
            (holding if holds(key[slot]) else failing)[key] = weight
    for key, weight in wide:
        for side in sides:
            merged(select(key, weight, side), holding if side else failing)
    return holding, failing


def _compared(
    table: Table, rows: Rows, left: str, relation: Relation, right: str, sides: tuple[bool, ...]
) -> tuple[Rows, Rows]:
    if left == right:
        return (rows, {}) if RELATIONS[relation](0, 0) else ({}, rows)
    results: dict[bool, Rows] = {True: {}, False: {}}
    for row in rows.items():
        for key, weight in _one_enumerated(table, *row, left, right):
            first, second = key[table.slots[left]], key[table.slots[right]]
            if first is Wide.DISCRETE:
                select = _by_constant(table, left, relation, second)
            elif second is Wide.DISCRETE:
                select = _by_constant(table, right, MIRRORED[relation], first)
            else:
                merged([(key, weight)], results[RELATIONS[relation](first, second)])
                continue
            for side in sides:
                merged(select(key, weight, side), results[side])
    return results[True], results[False]


def _one_enumerated(table: Table, key: Key, weight: Weight, left: str, right: str) -> Iterable[Row]:
    extents = {name: extent_of(weight, name) for name in (left, right)}
    if None in extents.values():
        return [(key, weight)]
    sizes = {name: extent.high - extent.low for name, extent in extents.items() if extent and extent.high is not None}
    if not sizes:
        raise InputError(f"{left} and {right} are both unbounded here; one of two compared variables must be bounded")
    return table.enumerated(key, weight, min(sizes, key=sizes.__getitem__))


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
    rows = with_known_chance(table, rows, event.distribution)
    holding = _observed_draws(table, rows, [(event, 1)])
    if False not in sides:
        return holding, {}
    if getattr(event.distribution, "count", None) == 1 and not isinstance(event.distribution, syntax.NegBinomial):
        # The other outcome of one trial needs no subtraction, which floats would suffer from.
        other = Drawn(1 - event.value, event.distribution)
        return holding, _observed_draws(table, rows, [(other, 1)]) if event.value <= 1 else rows
    return holding, merged(((key, -weight) for key, weight in holding.items()), dict(rows))


def with_known_chance(table: Table, rows: Rows, distribution: syntax.Distribution) -> Rows:
    """The rows with the chance of `Trials` written in the key where it is discrete, and so is 0 or 1."""
    if not isinstance(distribution, syntax.Trials):
        return rows
    name, slot = distribution.chance, table.slots[distribution.chance]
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
            if not draws or isinstance(event.distribution, syntax.Trials):
                rows = with_known_chance(table, rows, event.distribution)
            draws.append((event, count))
            continue
        for _ in range(count if any(isinstance(part, Drawn) for part in walks.parts(event)) else 1):
            report("observing")
            rows = split(table, rows, event, (True,))[0]
    return _observed_draws(table, rows, draws) if draws else rows


def _observed_draws(table: Table, rows: Rows, draws: Sequence[tuple[Drawn, int]]) -> Rows:
    """Observe draws that all depend on the same variable, or on none."""
    source, scalars = walks.argument(draws[0][0].distribution), table.scalars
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
        law = event.distribution if value is None else laws.given(event.distribution, value)
        mass = laws.mass(table.scalars, law, event.value)
        yield mass if count == 1 else table.scalars.power(mass, count)


def weighed_by_draws(table: Table, weight: Term, name: str, draws: Sequence[tuple[Drawn, int]]) -> Weight:
    """Observe draws that depend on a wide variable."""
    scalars = table.scalars
    factors, successes, failures, rate = [], 0, 0, mpq(0)
    for event, count in draws:
        match event.distribution:
            case syntax.Poisson(own_rate):
                factor = scalars.power(scalars.convert(own_rate), event.value) / scalars.rising(1, event.value)
                successes, rate = successes + count * event.value, rate + count * own_rate
            case syntax.Trials(trials):
                if event.value > trials:
                    return scalars.zero
                factor = laws.choose(scalars, trials, event.value)
                successes, failures = successes + count * event.value, failures + count * (trials - event.value)
            case _:
                for _ in range(count):
                    part = part_with(weight, name)
                    assert part is not None
                    if (observed := rules.observed_count(part, name, event.value, event.distribution)) is None:
                        return scalars.zero
                    factor, weight = scalars.convert(observed[0]), replaced(weight, name, observed[1])
        factors.append(scalars.power(factor, count))
    if (factor := scalars.product(factors)) == 0:
        return factor
    if successes or failures or rate:
        weight = weighed(weight, name, Likelihood.observed(name, successes, failures, rate))
    return weight * factor
