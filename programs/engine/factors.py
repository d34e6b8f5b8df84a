"""The state of a program as a product of small tables, so that cost follows treewidth and not the number of variables.

Each top-level step runs on a table of just the variables that it touches. The result is a new factor, from their old
values to their new ones. Old values are summed out when that is cheap, and otherwise at the end, in a good order.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from exactprob.exact.elimination.passes import eliminate
from exactprob.exact.elimination.plan import Plan
from exactprob.exact.elimination.plan import Step as Product
from exactprob.programs.engine.machine import Machine, Run
from exactprob.programs.engine.plan import Step
from exactprob.programs.engine.table import Key, Rows, Table, Wide, Work, check_rows, merged
from exactprob.programs.engine.weights import Weight

_MOST_STEPS = 1_000
_ROWS_FROM_A_TEST = 4
_DEARER_THAN_FLOATS = 1_000


class Column:
    """One version of a variable. If it is wide in some row, it is in one factor only."""

    __slots__ = ("factors", "is_aside", "is_current", "is_wide", "values")

    def __init__(self, values: set[Any]) -> None:
        self.values = values
        self.is_wide = Wide.DISCRETE in values or Wide.CONTINUOUS in values
        self.is_current = True
        self.is_aside = False
        self.factors: dict[Factor, None] = {}


class Factor:
    """`steps` counts the statements that went into it, which the length of its exact numbers follows."""

    __slots__ = ("columns", "rows", "steps")

    def __init__(self, columns: Sequence[Column], rows: Rows, steps: int = 0) -> None:
        self.columns = columns
        self.rows = rows
        self.steps = steps

    def picker(self, columns: Iterable[Column]) -> Callable[[Key], Key]:
        return _picker([self.columns.index(column) for column in columns])

    def joined(self, other: Factor, work: Work) -> Factor:
        shared = [column for column in other.columns if column in self.columns]
        added = [column for column in other.columns if column not in self.columns]
        mine, theirs, rest = self.picker(shared), other.picker(shared), other.picker(added)
        matches: dict[Key, list[tuple[Key, Weight]]] = {}
        for key, weight in other.rows.items():
            matches.setdefault(theirs(key), []).append((rest(key), weight))
        work.budget.spend(count := len(self.rows) * len(other.rows) // max(len(matches), 1))
        check_rows(count)
        rows = {
            key + more: weight * factor
            for key, weight in self.rows.items()
            for more, factor in matches.get(mine(key), ())
        }
        return Factor([*self.columns, *added], rows, self.steps + other.steps)

    def projected(self, columns: Sequence[Column]) -> Factor:
        pick = self.picker(columns)
        return Factor(columns, merged((pick(key), weight) for key, weight in self.rows.items()), self.steps)


def _picker(places: list[int]) -> Callable[[Key], Key]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class _RowAlgebra:
    def __init__(self, columns: Sequence[Column], work: Work) -> None:
        self.columns, self.work, self.one = columns, work, Factor([], {(): work.scalars.one})

    def product(self, left: Factor, right: Factor, step: Product) -> Factor:
        joined = left if right is self.one else left.joined(right, self.work)
        return joined.projected([self.columns[number] for number in step.result])


class FactoredState:
    def __init__(self, run: Run, is_counter: Callable[[str], bool]) -> None:
        self.run = run
        self.is_impossible = False
        self._is_counter = is_counter
        self._columns: dict[str, Column] = {}
        self._constants: dict[str, Any] = {}
        self._retired: dict[Column, None] = {}
        self._scalars: list[Weight] = []
        self._factors: dict[Factor, None] = {}
        self.residue: list[Weight] = []

    def combinations(self, step: Step) -> int:
        """About how many rows a step can come to hold, with two values for each variable that it brings to life."""
        columns = {name: self._columns[name] for name in step.inputs if name in self._columns}
        tested = sum(column.is_wide and not self._is_counter(name) for name, column in columns.items())
        rows = math.prod(len(column.values) for column in columns.values())
        return rows * _ROWS_FROM_A_TEST**tested << len(step.outputs - step.inputs)

    def apply(self, step: Step, is_global: bool) -> None:
        """Run a step. One that `is_global` rescales by total weights, so it must see all that its inputs depend on."""
        names = sorted(step.touched)
        inputs = {name: self._columns[name] for name in names if name in self._columns}
        absorbed = _component(inputs.values()) if is_global else _within(inputs.values())
        joined = self._joined(absorbed, inputs.values())
        rewritten = step.written | {name for name, column in inputs.items() if column.is_wide}
        self.drop(name for name in inputs if name in rewritten or name not in step.outputs)
        kept = [column for column in joined.columns if column.is_current or column.factors]
        constants = tuple(self._constants.get(name, 0) for name in names)
        width = len(joined.columns)
        places = [joined.columns.index(inputs[name]) if name in inputs else width + i for i, name in enumerate(names)]
        pick, context = _picker(places), joined.picker(kept)
        rows = merged(((*pick(key + constants), context(key)), weight) for key, weight in joined.rows.items())
        rows = (machine := Machine(self.run, names, self._is_counter)).step(step, rows)
        if cut := self.run.work.residue:
            self._lose(Factor(kept, merged((key[-1], weight) for key, weight in cut)), machine.table)
            cut.clear()
        for name in step.touched - step.outputs:
            self._constants.pop(name, None)
        outputs = []
        for slot, name in enumerate(names):
            if name in rewritten and name in step.outputs and self._define(name, {key[slot] for key in rows}):
                outputs.append(slot)
        pick = _picker(outputs)
        columns = [*kept, *(self._columns[names[slot]] for slot in outputs)]
        rows = merged((key[-1] + pick(key), weight) for key, weight in rows.items())
        self._add(factor := Factor(columns, rows, joined.steps + 1))
        self._tidy(joined.columns)
        if self.run.work.scalars.is_exact:
            self._set_aside(
                next((own for column in columns for own in column.factors if own.steps > _MOST_STEPS), factor)
            )

    def _lose(self, cut: Factor, table: Table) -> None:
        """Record the whole weight of rows that were cut off, with all that has happened so far summed out."""
        summed = [Factor(f.columns, {key: table.total(w) for key, w in f.rows.items()}) for f in self._factors]
        self.residue += [weight * self.scale() for weight in self._eliminated([cut, *summed], []).rows.values()]

    def _set_aside(self, factor: Factor) -> None:
        """Go on with copies of a long factor's variables, so that long numbers meet at the end, in a balanced tree."""
        if factor.steps <= _MOST_STEPS or any(column.is_wide or column.is_aside for column in factor.columns):
            return
        for name, column in [item for item in self._columns.items() if item[1] in factor.columns]:
            self.drop([name])
            column.is_aside, self._columns[name] = True, Column(column.values)
            self._add(Factor([column, self._columns[name]], {(v, v): self.run.work.scalars.one for v in column.values}))

    def _define(self, name: str, values: set[Any]) -> bool:
        """Record a variable's new values, and say whether it needs a column."""
        column = Column(values)
        if len(values) == 1 and not column.is_wide:
            (self._constants[name],) = values
            return False
        self._constants.pop(name, None)
        self._columns[name] = column
        return True

    def drop(self, names: Iterable[str]) -> None:
        """Retire the finite variables among these, whose values no longer matter."""
        for name in names:
            self._constants.pop(name, None)
            if (column := self._columns.pop(name, None)) is not None:
                column.is_current = False
                self._retired[column] = None

    def _add(self, factor: Factor) -> None:
        self.is_impossible |= not factor.rows
        if not factor.columns:
            self._scalars += factor.rows.values()
        else:
            self._factors[factor] = None
        for column in factor.columns:
            column.factors[factor] = None

    def _joined(self, factors: Iterable[Factor], columns: Iterable[Column] = ()) -> Factor:
        """Take factors out of the state and multiply them, over at least some columns."""
        pending, one = sorted(factors, key=lambda factor: len(factor.rows)), self.run.work.scalars.one
        for factor in pending:
            del self._factors[factor]
            for column in factor.columns:
                del column.factors[factor]
        joined = pending.pop(0) if pending else Factor([], {(): one})
        while pending:
            # A factor that shares a column multiplies the rows less than one that does not.
            index = next((i for i, f in enumerate(pending) if any(c in joined.columns for c in f.columns)), 0)
            joined = joined.joined(pending.pop(index), self.run.work)
        for column in columns:
            if column not in joined.columns:
                self.run.work.budget.spend(count := len(joined.rows) * len(column.values))
                check_rows(count)
                rows = {(*key, value): weight for key, weight in joined.rows.items() for value in column.values}
                joined = Factor([*joined.columns, column], rows, joined.steps)
        return joined

    def _tidy(self, columns: Iterable[Column]) -> None:
        """Sum out retired columns where that cannot spoil the order, or where a generating function would be copied."""
        pending = list(columns)
        while pending:
            column = pending.pop()
            if column.is_current or column not in self._retired or column.is_aside:
                continue
            scope = _scope(column)
            harmless = len(scope) <= 3 or any(len(factor.columns) == len(scope) for factor in column.factors)
            if harmless or any(other.is_wide for other in scope):
                pending += self._eliminate(column)

    def _eliminate(self, column: Column) -> Sequence[Column]:
        del self._retired[column]
        if not column.factors:
            return ()
        joined = self._joined(column.factors)
        kept = [other for other in joined.columns if other.is_current or other.factors]
        self._add(joined.projected(kept))
        return kept

    def scale(self) -> Weight:
        """The weight of all that no variable depends on any more."""
        return self.run.work.scalars.product(self._scalars)

    def _eliminated(self, factors: Sequence[Factor], kept: Sequence[Column]) -> Factor:
        """The product of factors, summed down to some columns."""
        if len(factors) == 1:
            return factors[0].projected(kept)
        numbers = {column: n for n, column in enumerate(dict.fromkeys(c for own in factors for c in own.columns))}
        scopes = [tuple(map(numbers.__getitem__, factor.columns)) for factor in factors]
        sizes = {number: len(column.values) for column, number in numbers.items()}
        plan = Plan.planned(scopes, sizes, _DEARER_THAN_FLOATS, kept=[numbers[column] for column in kept])
        return eliminate(plan, _RowAlgebra(list(numbers), self.run.work), factors)

    def table(self, names: Sequence[str]) -> Rows:
        """The joint table of the variables that still matter, which are `names`."""
        columns = [self._columns[name] for name in names if name in self._columns]
        linked = _component(columns)
        if apart := [factor for factor in self._factors if factor not in linked]:
            self._add(self._eliminated(apart, []))
        joined = self._eliminated(list(linked), columns)
        values = [joined.picker([self._columns[name]]) if name in self._columns else None for name in names]
        constants = [self._constants.get(name, 0) for name in names]
        return {
            (*(pick(key)[0] if pick else value for pick, value in zip(values, constants, strict=True)), ()): weight
            for key, weight in joined.rows.items()
        }


def _scope(column: Column) -> set[Column]:
    return {other for factor in column.factors for other in factor.columns}


def _within(columns: Iterable[Column]) -> dict[Factor, None]:
    """The factors that hold a wide one of these columns, or no other column."""
    inside = dict.fromkeys(columns)
    return {
        factor: None
        for column in inside
        for factor in column.factors
        if column.is_wide or all(other in inside for other in factor.columns)
    }


def _component(columns: Iterable[Column]) -> dict[Factor, None]:
    found: dict[Factor, None] = {}
    pending = list(columns)
    while pending:
        for factor in pending.pop().factors:
            if factor not in found:
                found[factor] = None
                pending += factor.columns
    return found
