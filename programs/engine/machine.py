"""Running steps on one joint table."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import assert_never

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.domains.domain import Number
from exactprob.programs.core.encounters import note_divisor, note_test
from exactprob.programs.engine import events, instructions, laws, updates
from exactprob.programs.engine.instructions import Observations
from exactprob.programs.engine.plan import Plan, Step
from exactprob.programs.engine.routing import routed
from exactprob.programs.engine.table import Key, Rows, Table, Wide, Work, merged
from exactprob.programs.engine.weights import Factored, Weight, totals
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import report

_MOST_CONTEXTS_TO_WIDEN = 8
_OPERATIONS_A_TERM = 8


@dataclass
class Run:
    """What the steps of one run share. `solve` gives a loop's exact result or None."""

    work: Work
    solve: Callable[[Machine, Step, Rows], Rows | None]
    unsolved: set[int] = field(default_factory=set)


class Machine:
    """Variables in `counters` are only ever added to, so they may leave the key when they have many values."""

    def __init__(self, run: Run, names: Iterable[str], counters: Callable[[str], bool] = lambda _: False) -> None:
        self.run = run
        self.table = Table(names, run.work)
        self._is_counter = counters

    def execute(self, plan: Plan, rows: Rows) -> Rows:
        if rows:
            rows = self.table.dropped(rows, plan.dropped)
        for step in plan.steps:
            if not rows:
                break
            rows = self.step(step, rows)
        return rows

    def step(self, step: Step, rows: Rows) -> Rows:
        try:
            self.table.spend(
                len(rows) * (_OPERATIONS_A_TERM if isinstance(next(iter(rows.values()), 0), Factored) else 1)
            )
            work, was_cut = self.table.work, self.table.work.was_cut
            rows = self.table.dropped(self._transformed(step, rows), step.touched - step.outputs)
            if work.was_cut and (step.holds_normalize or (was_cut and step.normalizes and step.inputs)):
                work.gains = None
            return rows
        except ExactProbError as error:
            raise error.locate(step.statement.span.place) from None

    def _transformed(self, step: Step, rows: Rows) -> Rows:
        table = self.table
        match statement := step.statement:
            case Observations(counted):
                return events.observe(table, rows, counted)
            case instructions.Draw(target):
                return self._narrowed(merged(updates.draw(table, rows, statement, step.outputs)), step, target)
            case instructions.Combine(target):
                return self._narrowed(merged(updates.combine(table, rows, statement, step.outputs)), step, target)
            case instructions.Compute():
                return merged(updates.compute(table, rows, statement, step.outputs))
            case instructions.Observe(event):
                return events.observe(table, rows, [(event, 1)])
            case instructions.Decrement():
                return merged(updates.decrement(table, rows, statement))
            case instructions.Branch(arms):
                result: Rows = {}
                for plan, part in zip(step.plans, routed(table, [guard for guard, _ in arms], rows), strict=True):
                    merged(self.execute(plan, part).items(), result)
                return result
            case instructions.Repeat(count):
                for done in range(count):
                    report("running a loop", done, count)
                    rows = self.execute(step.plans[0], rows)
                return rows
            case instructions.Normalize():
                return self._normalized(step, statement, rows)
            case instructions.While():
                return self._looped(step, statement, rows)
            case _:
                assert_never(statement)

    def _narrowed(self, rows: Rows, step: Step, target: str) -> Rows:
        """The rows with a running total moved out of the key, once it has many values and that merges them."""
        if len(rows) <= laws.LONGEST_TABLE or target not in step.inputs or not self._is_counter(target):
            return rows
        values, contexts = ({key[slot] for key in rows} for slot in (self.table.slots[target], -1))
        if len(values) <= laws.LONGEST_TABLE or len(contexts) > _MOST_CONTEXTS_TO_WIDEN:
            return rows
        if not all(isinstance(value, Wide) or type(value) is int for value in values):
            return rows
        return merged(self.table.widened(key, weight, target) for key, weight in rows.items())

    def _total(self, weights: Iterable[Weight]) -> Number:
        return self.table.scalars.total(totals(self.table.scalars, weights))

    def _normalized(self, step: Step, statement: instructions.Normalize, rows: Rows) -> Rows:
        for name in statement.given:
            rows = merged(row for key, weight in rows.items() for row in self.table.enumerated(key, weight, name))
        slices: dict[Key, Rows] = {}
        for key, weight in rows.items():
            slices.setdefault(tuple(key[self.table.slots[name]] for name in statement.given), {})[key] = weight
        for values in map(dict.fromkeys, zip(*slices, strict=True)):
            for one, other in product([own for own in values if isinstance(own, Ratio | Form)], values):
                note_test(None if isinstance(other, str) else one - other)
        work, result = self.table.work, Rows()
        earlier, later, gains = work.residue, list(work.residue), list[Number]()
        for part in slices.values():
            work.residue = [] if is_local(step) else list(earlier)
            before, after_rows = self._total(part.values()), self.execute(step.plans[0], part)
            after, unknown = self._total(after_rows.values()), self._total(weight for _, weight in work.residue)
            if work.scalars.is_zero(after + unknown):
                if statement.flag is not None:
                    merged(((self.table.put(key, statement.flag, 1), weight) for key, weight in part.items()), result)
                continue
            # What was cut off may all belong to this slice, which bounds the scale from below.
            scale = before / (after + unknown)
            if work.was_cut and work.scalars.is_zero(after):
                work.gains = None
            else:
                gains.append(before / after if work.residue else scale)
            note_divisor(after)
            merged(((key, weight * scale) for key, weight in after_rows.items()), result)
            later += [(key, weight * scale) for key, weight in work.residue]
        work.residue = later
        if work.gains is not None:
            work.gains.append(gains)
        return result

    def _looped(self, step: Step, loop: instructions.While, rows: Rows) -> Rows:
        if id(step) not in self.run.unsolved:
            if (solved := self.run.solve(self, step, rows)) is not None:
                return solved
            self.run.unsolved.add(id(step))
        fixed = self.table.work.passes if loop.unroll is None else loop.unroll
        passes = self.table.work.depth if fixed is None else fixed
        result: Rows = {}
        for done in range(passes + 1):
            report("unrolling a loop", done, passes)
            rows, leaving = events.split(self.table, rows, loop.guard)
            merged(self.table.dropped(leaving, step.touched - step.outputs).items(), result)
            if not rows:
                break
            if done < passes:
                rows = self.execute(step.plans[0], rows)
        self.table.cut(rows.items(), deepens=fixed is None)
        return result


def is_local(step: Step) -> bool:
    """Whether a `normalize` reads only what it is given, so that it rescales each row without regard to the others."""
    return step.inputs <= frozenset(getattr(step.statement, "given", ()))
