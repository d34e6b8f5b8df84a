"""The instructions that write a variable."""

from __future__ import annotations

from collections.abc import Iterator

from gmpy2 import mpq

from exactprob.exact.domains.domain import Number
from exactprob.programs.core.expressions import Expression, Sample, Variable, is_constant
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.polynomials import linear
from exactprob.programs.engine import events, instructions, rules
from exactprob.programs.engine.laws import Law, law_in
from exactprob.programs.engine.plan import Names
from exactprob.programs.engine.specialising import breadth, specialised
from exactprob.programs.engine.table import Key, Row, Rows, Table, Wide, check_rows
from exactprob.programs.engine.weights import Weight

# A count with more values than this is scaled or subtracted through its moments, where they may be all that is asked.
_MOST_LISTED = 100_000


def draw(table: Table, rows: Rows, statement: instructions.Draw, live: Names) -> Iterator[Row]:
    target, source = statement.target, statement.law.source
    outcomes: dict[Constant | None, tuple[Law, list[tuple[int, Number]] | None]] = {}
    for key, weight in events.with_known_chance(table, rows, statement.law).items():
        value = None if source is None else key[table.slots[source]]
        if source is not None and isinstance(value, Wide):
            yield from _compound(table, key, weight, statement, source, live)
            continue
        if value not in outcomes:
            law = statement.law if source is None else statement.law.given(value)
            outcomes[value] = law, _outcomes(table, law)
        law, listed = outcomes[value]
        if not statement.adds and source == target:
            key = table.put(key, target, 0)
        if listed is None:
            yield table.plus(key, rules.plus_prior(weight, target, law.prior(target)), target)
        else:
            table.spend(len(listed))
            yield from (table.plus(key, weight * chance, target, outcome) for outcome, chance in listed)


def _outcomes(table: Table, law: Law) -> list[tuple[int, Number]] | None:
    if (values := law.values()) is None:
        return None
    table.spend(values.stop - values.start)
    check_rows(values.stop - values.start)
    return law.masses(table.scalars, values)


def _compound(
    table: Table, key: Key, weight: Weight, statement: instructions.Draw, source: str, live: Names
) -> Iterator[Row]:
    target, law = statement.target, statement.law
    keeps = statement.adds if source == target else source in live
    if not law.is_trials:
        weight = rules.plus_compound(weight, target, source, law, keeps)
        yield table.plus(key if keeps else table.put(key, source, 0), weight, target)
        return
    check_rows(law.trials)
    for value in range(law.trials + 1):
        row = key, events.weighed_by_draws(table, weight, source, [(instructions.Drawn(value, law), 1)])
        yield table.plus(*(row if keeps else table.forget(*row, source)), target, value)


def combine(table: Table, rows: Rows, statement: instructions.Combine, live: Names) -> Iterator[Row]:
    target = statement.target
    # The target's own old value is scaled before anything is added to it.
    terms = sorted(statement.terms, key=lambda term: term[0] != target)
    for key, weight in rows.items():
        amount = statement.offset
        for source, factor in terms:
            value = key[table.slots[source]]
            if not isinstance(value, Wide):
                amount += (0 if isinstance(value, str) else value) * (factor - (source == target))
            elif source != target or factor != 1:
                keeps = source != target and source in live
                weight = rules.plus_multiple(weight, target, source, factor, keeps)
                key = key if keeps else table.put(key, source, 0)
        yield table.plus(key, weight, target, amount)


def decrement(table: Table, rows: Rows, statement: instructions.Decrement) -> Iterator[Row]:
    for key, weight in rows.items():
        below, above = table.capped(key, weight, statement.target, statement.amount)
        yield from (table.forget(*row, statement.target) for row in below)
        yield from above


def compute(table: Table, rows: Rows, statement: instructions.Compute, live: Names) -> Iterator[Row]:
    target = statement.target

    def rule_for(rest: Expression, group: Rows) -> instructions.Update | None:
        if isinstance(rest, Sample):
            return None if (law := law_in(rest)) is None else instructions.Draw(target, law)
        return instructions.Compute(target, rest) if is_constant(rest) else _linear_rule(table, target, rest, group)

    for rule, group in specialised(table, rows, statement.value, rule_for):
        group = group if target in _sources(rule) else table.dropped(group, [target])
        if isinstance(rule, instructions.Draw):
            yield from draw(table, group, rule, live)
        elif isinstance(rule, instructions.Combine):
            yield from combine(table, group, rule, live)
        elif isinstance(rule, instructions.Compute):
            yield from ((table.put(key, target, rule.value), weight) for key, weight in group.items())


def _linear_rule(table: Table, target: str, value: Expression, rows: Rows) -> instructions.Combine | None:
    """For a sum of multiples of wide variables, unless that would needlessly lose the values of a discrete one."""
    terms, offset = linear(value)
    named = tuple((part.name, factor) for part, factor in terms if isinstance(part, Variable))
    if len(named) < len(terms):
        return None
    numbers = [offset, *(factor for _, factor in named)]
    if not all(type(number) is int and number >= 0 for number in numbers):
        sizes = [breadth(weight, name) for weight in rows.values() for name, _ in named]
        is_signed = any(isinstance(number, (int, mpq)) and number < 0 for number in numbers)
        is_real = not is_signed and any(continuous for continuous, _ in sizes)
        if not is_real and (not table.work.may_forget_values or any(size <= _MOST_LISTED for _, size in sizes)):
            return None
    return instructions.Combine(target, named, offset)


def _sources(rule: instructions.Update) -> list[str | None]:
    if isinstance(rule, instructions.Combine):
        return [name for name, _ in rule.terms]
    return [rule.law.source] if isinstance(rule, instructions.Draw) else []
