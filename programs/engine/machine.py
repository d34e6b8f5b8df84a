"""Running steps on one joint table."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from exactprob.exact.domains.domain import Domain, Number
from exactprob.programs.engine import events, laws, updates
from exactprob.programs.engine.plan import Flagging, Observations, Plan, Step
from exactprob.programs.engine.routing import routed
from exactprob.programs.engine.table import Key, Rows, Table, merged
from exactprob.programs.engine.weights import Weight, totals
from exactprob.programs.language import syntax
from exactprob.programs.language.syntax import Program
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import report

_MOST_CONTEXTS_TO_WIDEN = 8


@dataclass
class Run:
    """What the steps of one run share.

    `solve` gives a loop's exact result or None. Other loops make `depth` passes. The true measure is then the table
    plus an unknown one whose total is at most that of `residue`; `deepens` says whether more passes would shrink it.
    """

    program: Program
    scalars: Domain
    solve: Callable[[Machine, Step, Rows], Rows | None]
    depth: int
    is_final_domain: bool = True
    residue: list[Weight] = field(default_factory=list)
    deepens: bool = False
    unsolved: set[int] = field(default_factory=set)


class Machine:
    """Variables in `counters` are only ever added to, so they may leave the key when they have many values."""

    def __init__(self, run: Run, names: Iterable[str], counters: Callable[[str], bool] = lambda _: False) -> None:
        self.run = run
        self.table = Table(names, run.scalars, run.is_final_domain)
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
            return self.table.dropped(self._transformed(step, rows), step.touched - step.outputs)
        except ExactProbError as error:
            raise error.locate(self.run.program.place(step.statement)) from None

    def _transformed(self, step: Step, rows: Rows) -> Rows:
        table = self.table
        match statement := step.statement:
            case Observations(counted):
                return events.observe(table, rows, counted)
            case syntax.Draw(target):
                return self._narrowed(merged(updates.draw(table, rows, statement, step.outputs)), step, target)
            case syntax.Assign(target):
                return self._narrowed(merged(updates.assign(table, rows, statement, step.outputs)), step, target)
            case syntax.Decrement():
                return merged(updates.decrement(table, rows, statement))
            case syntax.Branch(arms):
                result: Rows = {}
                for plan, part in zip(step.plans, routed(table, [guard for guard, _ in arms], rows), strict=True):
                    merged(self.execute(plan, part).items(), result)
                return result
            case syntax.Repeat(count):
                for done in range(count):
                    report("running a loop", done, count)
                    rows = self.execute(step.plans[0], rows)
                return rows
            case syntax.Normalize():
                return self._normalized(step.plans[0], statement, rows)
            case syntax.While():
                return self._looped(step, statement, rows)
        raise TypeError(f"not a statement: {statement!r}")

    def _narrowed(self, rows: Rows, step: Step, target: str) -> Rows:
        """The rows with a running total moved out of the key, once it has many values and that merges them."""
        if len(rows) <= laws.LONGEST_TABLE or target not in step.inputs or not self._is_counter(target):
            return rows
        values, contexts = ({key[slot] for key in rows} for slot in (self.table.slots[target], -1))
        if len(values) <= laws.LONGEST_TABLE or len(contexts) > _MOST_CONTEXTS_TO_WIDEN:
            return rows
        return merged(self.table.widened(key, weight, target) for key, weight in rows.items())

    def _total(self, weights: Iterable[Weight]) -> Number:
        return self.run.scalars.total(totals(self.run.scalars, weights))

    def _normalized(self, body: Plan, statement: syntax.Normalize, rows: Rows) -> Rows:
        for name in statement.given:
            rows = merged(row for key, weight in rows.items() for row in self.table.enumerated(key, weight, name))
        slices: dict[Key, Rows] = {}
        for key, weight in rows.items():
            slices.setdefault(tuple(key[self.table.slots[name]] for name in statement.given), {})[key] = weight
        scalars, result, earlier = self.run.scalars, Rows(), self.run.residue
        later = list(earlier)
        for part in slices.values():
            self.run.residue = list(earlier)
            before, after_rows = self._total(part.values()), self.execute(body, part)
            after, unknown = self._total(after_rows.values()), self._total(self.run.residue)
            if scalars.is_zero(after + unknown):
                if isinstance(statement, Flagging):
                    merged(((self.table.put(key, statement.flag, 1), weight) for key, weight in part.items()), result)
                continue
            # What was cut off may all belong to this slice, which bounds the scale from below.
            scale = before / (after + unknown)
            merged(((key, weight * scale) for key, weight in after_rows.items()), result)
            if self.run.residue:
                later.append(unknown * scale)
        self.run.residue = later
        return result

    def _looped(self, step: Step, loop: syntax.While, rows: Rows) -> Rows:
        if id(step) not in self.run.unsolved:
            if (solved := self.run.solve(self, step, rows)) is not None:
                return solved
            self.run.unsolved.add(id(step))
        passes = self.run.depth if loop.unroll is None else loop.unroll
        result: Rows = {}
        for done in range(passes + 1):
            report("unrolling a loop", done, passes)
            rows, leaving = events.split(self.table, rows, loop.guard)
            merged(self.table.dropped(leaving, step.touched - step.outputs).items(), result)
            if not rows:
                break
            if done < passes:
                rows = self.execute(step.plans[0], rows)
        self.run.residue += rows.values()
        self.run.deepens |= bool(rows) and loop.unroll is None
        return result
