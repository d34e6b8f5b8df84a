"""Running pipelines.

A stage makes its rows a block at a time, and reduces each block at once. Every stage is linear in the weights. So
when its result outgrows a buffer, that part is sent through the later stages alone, and memory stays bounded.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, assert_never

import numpy as np
from gmpy2 import mpq

from exactprob.programs.core.operators import Constant
from exactprob.programs.finite import independent
from exactprob.programs.finite.columns import Codes, Column, grouped
from exactprob.programs.finite.dataflow import Compute, Draw, Flow, Loop, Operand, Rescale, Wire, blamed
from exactprob.programs.finite.draws import Draws
from exactprob.programs.finite.loops.passing import Passes, through_loop
from exactprob.programs.finite.operations import applied
from exactprob.programs.finite.pipelines import Pipeline, Stage, Steps, scheduled
from exactprob.programs.finite.tables import UNIT, Buffer, Pairs, Table, check_size
from exactprob.programs.finite.weights import Weight, Weights
from exactprob.programs.limits import MAX_STREAMED_BYTES
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

BUFFER_BYTES = 2**28
# A row that Python works on takes as long as so many bytes of rows that NumPy does.
_BYTES_PER_CASE = 2000

Ratios = dict[tuple[Constant, ...], Weight]


class OverBudgetError(Exception):
    """Running forward looks dearer than the caller's other way."""


class _Part(NamedTuple):
    """Some rows that are to enter a stage, and how many such parts there will be."""

    table: Table
    copies: float
    is_last: bool


class Runner:
    """Weights of over `most_bits` bits become balls.

    `budget` counts down the bytes of the rows that are made, by the stages that are wider than `free_width`.
    """

    def __init__(self) -> None:
        self.codes = Codes()
        self.most_bits = math.inf
        self.budget = math.inf
        self.free_width = 0
        self.reach: int | None = None
        self.ratios: dict[Rescale, Ratios] = {}
        self._draws = Draws(self.codes)
        self._constants: dict[Constant, Column] = {}
        self._passes: dict[Loop, Passes] = {}

    @property
    def met_growing_cycle(self) -> bool:
        return any(passes.has_growing_cycle for passes in self._passes.values())

    def column(self, table: Table, operand: Operand) -> Column:
        if isinstance(operand, Wire):
            return table.columns[operand]
        return Column.constant(self.codes.entry(operand), table.rows)

    def rounded(self, weights: Weights) -> Weights:
        return weights.as_balls() if not weights.are_small and weights.bits > self.most_bits else weights

    def procedure(self, flow: Flow) -> Callable[[], list[Table]]:
        """A flow with no inputs, as a call that gives independent tables whose product is its result."""
        schedule = functools.cache(lambda: scheduled(flow))
        return lambda: list(self._made([*schedule().joined, *schedule().last]).values())

    def function(self, flow: Flow) -> Callable[[Table], Table]:
        """A flow with inputs, as a map from their table to that of its outputs. What they do not affect is run once."""
        schedule = scheduled(flow)
        return functools.partial(self._run, schedule.main, made=self._made(schedule.joined))

    def _made(self, pipelines: Sequence[Pipeline]) -> dict[Pipeline, Table]:
        """The tables of those pipelines that none of the others takes in."""
        made: dict[Pipeline, Table] = {}
        for pipeline in pipelines:
            made[pipeline] = self._run(pipeline, UNIT, made)
            for stage in pipeline.stages:
                if isinstance(stage.head, Pipeline):
                    del made[stage.head]
        return made

    def _run(self, pipeline: Pipeline, table: Table, made: dict[Pipeline, Table]) -> Table:
        stages = pipeline.stages
        pending: list[tuple[int, Iterator[_Part]]] = [(0, iter([_Part(table, 1, True)]))]
        result = Buffer(merges=True)
        is_whole = True
        while pending:
            index, parts = pending[-1]
            part = next(parts)
            is_whole &= part.is_last
            if part.is_last:
                pending.pop()
            if index < len(stages):
                report("running the program", index, len(stages))
                pending.append((index + 1, self._stage(stages[index], part, made, len(stages) - index)))
            elif is_whole:
                return part.table
            else:
                result.add_within_limit(part.table)
        return result.table()

    def _stage(self, stage: Stage, part: _Part, made: dict[Pipeline, Table], stages_left: int) -> Iterator[_Part]:
        pairs, steps, merges = self._pairs(stage, part.table, made)
        cost = pairs.rows * pairs.row_bytes
        if stage.width > self.free_width:
            if cost * part.copies * (1 + stages_left / 4) > self.budget:
                raise OverBudgetError
            self.budget -= cost
        _check_work(pairs, part.copies)
        if stages_left == 1 and not merges and all(isinstance(step, Compute) for step, _ in steps):
            check_size(pairs.rows, pairs.row_bytes, pairs.wires)
        if pairs.is_one_block:
            table = self._stepped(next(pairs.blocks()), steps)
            yield _Part(self._finished(table.merged() if merges else table, merges), part.copies, True)
            return
        buffer, done, flushed = Buffer(merges), 0, 0
        for block in pairs.blocks():
            report("running the program", done, pairs.rows)
            done += block.rows
            buffer.add(self._stepped(block, steps))
            if buffer.bytes > BUFFER_BYTES and done < pairs.rows:
                table = buffer.table()
                if 2 * buffer.bytes > BUFFER_BYTES:
                    yield _Part(table, part.copies * pairs.rows / (done - flushed), False)
                    buffer, flushed = Buffer(merges), done
        yield _Part(self._finished(buffer.table(), merges), part.copies * (2 if flushed else 1), True)

    def _finished(self, table: Table, is_merged: bool) -> Table:
        """Bounds on columns drift wider with each operation, so they are measured again after a merge."""
        return Table((table.tightened() if is_merged else table).columns, self.rounded(table.weights))

    def _pairs(self, stage: Stage, table: Table, made: dict[Pipeline, Table]) -> tuple[Pairs, Steps, bool]:
        """The rows that a stage's head makes, the steps that are left, and whether to merge after them."""
        head, steps = stage.head, stage.steps
        carried = [wire for wire in table.columns if wire not in stage.spent]
        match head:
            case None:
                pairs = Pairs(table.only(carried), UNIT)
            case Pipeline():
                first, dying = steps[0] if steps else (None, [])
                if isinstance(first, Compute) and (whole := independent.combined(first, dying, table, made[head])):
                    return Pairs(whole, UNIT), steps[1:], True
                pairs = Pairs(table, made[head])
            case Draw():
                pairs = self._draws.pairs(head, table, carried)
            case Loop():
                with self.exactly():
                    if head not in self._passes:
                        self._passes[head] = Passes(head, self)
                    return Pairs(through_loop(self._passes[head], table, carried), UNIT), steps, True
            case Rescale():
                pairs = self._rescaled(head, table, carried)
            case _:
                assert_never(head)
        return pairs, steps, stage.merges

    @contextlib.contextmanager
    def exactly(self) -> Iterator[None]:
        """For work that no other way avoids, and whose results must be rational: loops, and ratios that are kept."""
        outside = self.budget, self.most_bits
        self.budget = self.most_bits = math.inf
        try:
            yield
        finally:
            self.budget, self.most_bits = outside

    def _stepped(self, table: Table, steps: Steps) -> Table:
        cases = self.codes.cases
        table, rows, constants = Table(dict(table.columns), table.weights), table.rows, self._constants
        for step, dead in steps:
            columns = table.columns
            if isinstance(step, Compute):
                operands = [
                    columns[own] if type(own) is Wire else constants.get(own) or self._constant(own)
                    for own in step.operands
                ]
                columns[step.outputs[0]] = applied(step.operator, operands, rows, self.codes)
                chosen = None
            else:
                chosen = (self.column(table, step.condition).data != 0).nonzero()[0]
            for wire in dead:
                del columns[wire]
            if chosen is not None and len(chosen) < rows:
                table, rows = table.taken(chosen), len(chosen)
        self.budget -= (self.codes.cases - cases) * _BYTES_PER_CASE
        return table

    def _constant(self, value: Constant) -> Column:
        return self._constants.setdefault(value, Column.constant(self.codes.entry(value)))

    def _rescaled(self, rescale: Rescale, table: Table, carried: Sequence[Wire]) -> Pairs:
        operands = [self.column(table, own) for own in (rescale.selector, *rescale.given)]
        places, count, distinct = grouped(operands, table.rows)
        cases = list(self.codes.rows(distinct, count))
        ratios = self.ratios.setdefault(rescale, {})
        if rescale.before is None and (new := [i for i, case in enumerate(cases) if case[0] and case not in ratios]):
            number = Wire()
            flow = Flow((number, *rescale.after.inputs), rescale.after.instructions, (number,))
            columns = [Column.counting(count), *distinct[1:]]
            start = Table(dict(zip(flow.inputs, columns, strict=True)), Weights.equal(count)).taken(np.array(new))
            with self.exactly():
                left = self.function(flow)(start)
            for index, weight in zip(left.columns[number].data.tolist(), left.weights.numbers(), strict=True):
                ratios[cases[index]] = 1 / weight
        factors = [ratios.get(case) if case[0] else mpq(1) for case in cases]
        counts = np.array([factor is not None for factor in factors], np.intp)
        weights = Weights.of([factor for factor in factors if factor is not None])
        return Pairs(table.only(carried), Table({}, weights), places, counts)


def _check_work(pairs: Pairs, copies: float) -> None:
    if pairs.rows * pairs.row_bytes * copies > MAX_STREAMED_BYTES:
        raise LimitError(
            f"the joint values of {blamed(pairs.wires)} come to about {pairs.rows * copies:.1e} rows, which is over "
            f"the limit of {MAX_STREAMED_BYTES / pairs.row_bytes:.1e} for rows of this size"
        )
