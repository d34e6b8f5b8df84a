"""Running a program on rows. A continuous draw is a symbol, with its density in the weight."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, assert_never

from exactprob.exact.closed.forms import symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.programs.core.encounters import note_any_edge
from exactprob.programs.core.expressions import Expression, Sample, Variable, apply, is_operation
from exactprob.programs.core.operators import Constant, plain
from exactprob.programs.core.statements import (
    NOWHERE,
    Assign,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Program,
    Repeat,
    Require,
    Span,
    While,
    statements,
    targets,
)
from exactprob.programs.core.variants import Flagging
from exactprob.programs.distributions.base import ContinuousDistribution, DiscreteDistribution
from exactprob.programs.integrals.algebra import is_random, is_real
from exactprob.programs.integrals.draws import Draws, points_apart
from exactprob.programs.integrals.evaluation import Evaluation
from exactprob.programs.integrals.factors import simple
from exactprob.programs.integrals.normalizing import is_negligible, normalized, rescaled_by_slices
from exactprob.programs.integrals.pinning import pinned
from exactprob.programs.integrals.regions import Region, axis
from exactprob.programs.integrals.rows import Row, Tidying
from exactprob.programs.integrals.scheduling import Plan, Step, exposed, keeps_weight, planned
from exactprob.programs.integrals.weights import Weight, common_part
from exactprob.programs.limits import MAX_LOOP_STATES
from exactprob.support.errors import ExactProbError, InputError, LimitError
from exactprob.support.progress import report, seconds_left

MOST_ROWS = 20_000

_PASSES_BETWEEN_WEIGHINGS = 128
_PATIENCE_SECONDS = 2.0
_UNENDING = "a loop with continuous values has no bound on its passes"
_NO_DENSITY = "no finite density of this value was found at the measurement; make it affine in one continuous draw"


class Run(NamedTuple):
    """`lost` has the rows that were cut off in a loop, and `tie` is where continuous values were observed equal."""

    rows: list[Row]
    draws: Draws
    lost: Sequence[Row] = ()
    tie: Span | None = None
    is_normalised: bool = False


class Machine:
    def __init__(self, program: Program, unroll: int | None) -> None:
        ranges = {axis(own.name): own.range for own in program.parameters if own.range and own.range[0] < own.range[1]}
        self.program, self.unroll, self.lost = program, unroll, list[Row]()
        self.draws = Draws(Region(ranges))
        self.evaluation = Evaluation(self.draws)
        self.tie: Span | None = None
        measured = [own.quantity for own in statements(program.body) if isinstance(own, ObserveValue)]
        # Only the measurement of a value that was drawn earlier can fall on one of its borders.
        needs_borders = not all(isinstance(own, Sample) for own in measured)
        self.tidying = Tidying(self.draws.origins, self.evaluation.borders if needs_borders else {})
        # Each branch keeps its own density until it is measured, so that each has its own closed range.
        self._measured = frozenset(own.name for own in measured if isinstance(own, Variable))

    def run(self) -> Run:
        note_any_edge()
        plan = planned(self.program.body, frozenset(self.program.returned))
        rows = self._block(plan, [Row({}, Weight.start(self.draws.assumed))])
        if self.lost and (not rows or self._may_gain_weight()):
            raise LimitError(f"{_UNENDING}, and the weight of the runs that were cut off could not be bounded")
        return Run(rows, self.draws, self.lost, self.tie)

    def _may_gain_weight(self) -> bool:
        """Whether a run may be weighed by more than 1 once it is in a loop."""
        loops = (any(isinstance(own, While) for own in statements((top,))) for top in self.program.body)
        first = next(itertools.compress(itertools.count(), loops))
        return not self.draws.is_proper or any(
            isinstance(own, ObserveValue) for own in statements(self.program.body[first:])
        )

    def _block(self, plan: Plan, rows: list[Row]) -> list[Row]:
        for index, step in enumerate(plan):
            if not rows:
                break
            report("running the program", index, len(plan))
            self.draws.span = step.statement.span
            try:
                before, rows = rows, self._step(step, rows)
                if step.dying or not _only_weighs(step, before, rows):
                    rows = self.tidying.tidied(rows, step.dying, self._measured)
                if len(rows) > MOST_ROWS:
                    raise LimitError(self._too_many(rows))
            except ExactProbError as error:
                raise error.locate(step.statement.span.place) if step.statement.span.end else error from None
        return rows

    def _too_many(self, rows: list[Row]) -> str:
        names = sorted({name for row in rows[:100] for name in row.values if not name.startswith("#")})
        blamed = f" of {', '.join(names[:8])}" if names else ""
        return f"beside continuous values there would be over {MOST_ROWS:,} cases{blamed}"

    def _at(self, row: Row) -> Evaluation:
        self.evaluation.values = row.values
        return self.evaluation

    def _step(self, step: Step, rows: list[Row]) -> list[Row]:
        match statement := step.statement:
            case Assign(target, value):
                outcomes = ((row, *own) for row in rows for own in self._at(row).of(value, row.weight))
                return [self._assigned(row, target, own, weight) for row, own, weight in outcomes]
            case Observe(condition):
                self.evaluation.has_met_a_tie = False
                kept = [row.weighted(weight) for row in rows for weight in self._observed(condition, row)]
                self.tie = self.tie or (statement.span if self.evaluation.has_met_a_tie else None)
                return kept
            case ObserveValue(quantity, value):
                return [own for row in rows for own in self._measured_rows(quantity, value, row)]
            case Branch(arms):
                found = []
                for (guard, _), plan in zip(arms, step.blocks, strict=False):
                    taken, rows = self._parted(guard, rows)
                    found += self._block(plan, taken)
                return found + self._block(step.blocks[-1], rows)
            case Repeat(count):
                return self._repeated(step, count, rows)
            case While():
                return self._loop(step, statement, rows)
            case Normalize():
                return self._normalized(statement, step.blocks[0], rows)
            case Require():
                return rows
            case _:
                assert_never(statement)

    def _assigned(self, row: Row, target: str, value: Constant, weight: Weight) -> Row:
        if isinstance(value, Ratio) and not target.startswith("#"):
            self.draws.origins.update(
                dict.fromkeys(weight.symbols.intersection(value.symbols) - row.weight.symbols, (target, NOWHERE))
            )
        return Row({**row.values, target: plain(value)}, weight, *row[2:])

    def _parted(self, guard: Expression, rows: list[Row]) -> tuple[list[Row], list[Row]]:
        """The rows in which a condition holds, and the others."""
        parts: tuple[list[Row], list[Row]] = [], []
        for row in rows:
            for is_so, weight in self._at(row).truth(guard, row.weight):
                parts[not is_so].append(row.weighted(weight))
        return parts

    def _observed(self, condition: Expression, row: Row) -> list[Weight]:
        evaluation = self._at(row)
        for draw, other in itertools.permutations(condition.operands) if is_operation(condition, "==") else ():
            if isinstance(draw, Sample) and isinstance(draw.distribution, DiscreteDistribution):
                given = evaluation.of_all((other, *draw.arguments), row.weight)
                if all(isinstance(values[0], int) for values, _ in given):
                    law = draw.distribution
                    return [own for (k, *rest), part in given for own in self.draws.observed(law, k, rest, part)]
        return [weight for is_so, weight in evaluation.truth(condition, row.weight) if is_so]

    def _measured_rows(self, quantity: Expression, value: Expression, row: Row) -> Iterator[Row]:
        evaluation = self._at(row)
        if not isinstance(quantity, Sample) or not isinstance(law := quantity.distribution, ContinuousDistribution):
            for (measured, reading), weight in evaluation.of_all((quantity, value), row.weight):
                yield from self._equated(measured, reading, row.weighted(weight))
            return
        for (reading, *arguments), weight in evaluation.of_all((value, *quantity.arguments), row.weight):
            for point, part in points_apart(law, arguments, weight):
                if point is not None:
                    yield from self._equated(point, reading, row.weighted(part))
                elif not isinstance(reading, str):
                    for own in self.draws.observed(law, reading, arguments, part):
                        yield Row(row.values, own, row.densities + 1, *row[3:])

    def _equated(self, measured: Constant, reading: Constant, row: Row) -> Iterator[Row]:
        gap = 0 if isinstance(measured, str) or isinstance(reading, str) else measured - reading
        for is_equal, weight in self.evaluation.applied("==", (measured, reading), row.weight):
            if is_equal:
                yield row.weighted(weight)
            elif any(map(is_real, symbols_of(gap))):
                dense = row._replace(weight=weight, densities=row.densities + 1)
                if (found := pinned(dense, gap, self.tidying.outer, self.evaluation.borders)) is None:
                    raise InputError(_NO_DENSITY)
                yield from found

    def _pass(self, step: Step, rows: list[Row]) -> list[Row]:
        rows = self._block(step.blocks[0], rows)
        return self.tidying.tidied(rows, step.dying_each_pass, self._measured)

    def _repeated(self, step: Step, count: int, rows: list[Row]) -> list[Row]:
        """A pass that only multiplies each weight by some factors will do so every time."""
        only_observes = all(isinstance(own.statement, (Observe, ObserveValue)) for own in step.blocks[0])
        for left in reversed(range(count)):
            before, rows = rows, self._pass(step, rows)
            if left and only_observes and len(before) == len(rows) and all(map(_only_grew, before, rows)):
                return [own for old, new in zip(before, rows, strict=True) for own in _again(old, new, left)]
        return rows

    def _loop(self, step: Step, loop: While, rows: list[Row]) -> list[Row]:
        going, left = self._parted(loop.guard, rows)
        again = (*loop.body, Observe(apply("not", loop.guard), span=loop.span))
        read, written = exposed(again)
        changed = targets(loop.body)
        if read.isdisjoint(changed) and written.issuperset(changed) and all(map(keeps_weight, loop.body)):
            # Each pass starts afresh, so the last is one pass given that the loop ends there.
            plan = planned(again, (read | written) - step.dying)
            return left + self._normalized(Normalize(tuple(read), again), plan, going)
        most, started = loop.unroll if self.unroll is None else self.unroll, time.process_time()
        for passes in itertools.count():
            is_late = time.process_time() - started > min(_PATIENCE_SECONDS, seconds_left() / 4)
            is_due = passes and not passes % _PASSES_BETWEEN_WEIGHINGS
            is_enough = (
                left and (is_late or (is_due and is_negligible(going, left))) if most is None else passes >= most
            )
            if not going or is_enough or passes > MAX_LOOP_STATES:
                break
            going, ending = self._parted(loop.guard, self._pass(step, going))
            left += self.tidying.tidied(ending, step.dying, self._measured)
        self.lost += going
        return left

    def _normalized(self, statement: Normalize, plan: Plan, rows: list[Row]) -> list[Row]:
        def run(entering: list[Row]) -> list[Row]:
            count, leaving = len(self.lost), self._block(plan, entering)
            if len(self.lost) > count:
                raise LimitError(f"{_UNENDING}, and so it cannot be in a nested model")
            return leaving

        flag = statement.flag if isinstance(statement, Flagging) else None
        for name in exposed(statement.body)[0] - set(statement.given):
            if len(values := {row.values.get(name, 0) for row in rows}) > 1 or any(map(is_random, values)):
                if self.lost:
                    raise LimitError(f"{_UNENDING}, and so a later normalize cannot reweigh other variables")
                return rescaled_by_slices(statement.given, rows, run, flag)
        found, outer = [], self.tidying.outer
        for row in rows:
            self.tidying.outer = outer | row.weight.symbols
            try:
                found += normalized(row, run([row]), flag)
            finally:
                self.tidying.outer = outer
        return found


def _only_grew(before: Row, after: Row) -> bool:
    is_same = before.values == after.values and before.weight.symbols == after.weight.symbols
    return is_same and common_part((before.weight, after.weight)) is before.weight


def _again(before: Row, after: Row, count: int) -> list[Row]:
    """What one pass did to a row, so many more times."""
    parts = []
    for own in after.weight.since(before.weight.depth):
        parts += [simple(own.cells[0].terms[0] ** count, own.hull)] if own.is_simple else [own] * count
    densities = after.densities + count * (after.densities - before.densities)
    return [after._replace(weight=weight, densities=densities)] if (weight := after.weight.times(*parts)) else []


def _only_weighs(step: Step, before: list[Row], after: list[Row]) -> bool:
    """Whether an observation left each row as tidy as it was."""
    return (
        not step.blocks
        and len(before) == len(after)
        and all(
            a.values is b.values and a.weight.symbols is b.weight.symbols for a, b in zip(before, after, strict=True)
        )
    )
