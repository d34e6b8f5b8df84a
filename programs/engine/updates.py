"""The statements that write a variable: draws, assignments and decrements."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from exactprob.exact.domains.domain import Number
from exactprob.programs.engine import events, laws, rules
from exactprob.programs.engine.plan import Names
from exactprob.programs.engine.table import Key, Row, Rows, Table, Wide, check_rows
from exactprob.programs.engine.weights import Weight
from exactprob.programs.language import syntax, walks
from exactprob.programs.language.syntax import Distribution


def draw(table: Table, rows: Rows, statement: syntax.Draw, live: Names) -> Iterator[Row]:
    target, distribution, source = statement.target, statement.distribution, walks.argument(statement.distribution)
    outcomes: dict[Any, tuple[Distribution, list[tuple[Any, Number]] | None]] = {}
    for key, weight in events.with_known_chance(table, rows, distribution).items():
        value = None if source is None else key[table.slots[source]]
        if source is not None and isinstance(value, Wide):
            yield from _compound(table, key, weight, statement, source, live)
            continue
        if value not in outcomes:
            law = distribution if source is None else laws.given(distribution, value)
            outcomes[value] = law, _outcomes(table, law)
        law, listed = outcomes[value]
        if not statement.adds and source == target:
            key = table.put(key, target, 0)
        if listed is None:
            yield table.plus(key, rules.plus_prior(weight, target, laws.prior(law, target)), target)
        else:
            yield from (table.plus(key, weight * chance, target, outcome) for outcome, chance in listed)


def _outcomes(table: Table, law: Distribution) -> list[tuple[Any, Number]] | None:
    if (point := laws.point_of(law)) is not None:
        return [(point, table.scalars.one)]
    if (values := laws.support(law)) is None:
        return None
    masses = ((value, laws.mass(table.scalars, law, value)) for value in values)
    return [(value, mass) for value, mass in masses if not laws.vanishes(mass)]


def _compound(
    table: Table, key: Key, weight: Weight, statement: syntax.Draw, source: str, live: Names
) -> Iterator[Row]:
    target, distribution = statement.target, statement.distribution
    keeps = statement.adds if source == target else source in live
    if not isinstance(distribution, syntax.Trials):
        weight = rules.plus_compound(weight, target, source, distribution, keeps)
        yield table.plus(key if keeps else table.put(key, source, 0), weight, target)
        return
    check_rows(distribution.count)
    for value in range(distribution.count + 1):
        row = key, events.weighed_by_draws(table, weight, source, [(syntax.Drawn(value, distribution), 1)])
        yield table.plus(*(row if keeps else table.forget(*row, source)), target, value)


def assign(table: Table, rows: Rows, statement: syntax.Assign, live: Names) -> Iterator[Row]:
    target = statement.target
    # The target's own old value is scaled before anything is added to it.
    terms = sorted(statement.terms, key=lambda term: term[0] != target)
    for key, weight in rows.items():
        amount = statement.offset
        for source, factor in terms:
            value = key[table.slots[source]]
            if not isinstance(value, Wide):
                amount += value * (factor - (source == target))
            elif source != target or factor != 1:
                keeps = source != target and source in live
                weight = rules.plus_multiple(weight, target, source, factor, keeps)
                key = key if keeps else table.put(key, source, 0)
        yield table.plus(key, weight, target, amount)


def decrement(table: Table, rows: Rows, statement: syntax.Decrement) -> Iterator[Row]:
    for key, weight in rows.items():
        below, above = table.capped(key, weight, statement.target, statement.amount)
        yield from (table.forget(*row, statement.target) for row in below)
        yield from above
