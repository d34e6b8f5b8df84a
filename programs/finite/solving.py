"""The questions that a flow answers, each by the cheaper of two ways.

Running forward meets only the rows that can occur, and costs what the widest cut of the program's order costs.
Elimination costs what the treewidth does, but must list each factor on all combinations of its inputs. So the two take
turns on a growing budget. Once there is a plan, running forward may spend what that would cost.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from exactprob.programs.core.operators import Constant
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.finite.columns import Column
from exactprob.programs.finite.dataflow import Flow, Loop, Rescale, Wire, components, wires
from exactprob.programs.finite.elimination import Elimination
from exactprob.programs.finite.factors import Factorisation
from exactprob.programs.finite.forward import OverBudgetError, Runner
from exactprob.programs.finite.tables import UNIT, Pairs, Table, check_size
from exactprob.programs.finite.weights import Weight, Weights, as_ball
from exactprob.support.errors import LimitError
from exactprob.support.progress import TimeLimitError

Result = TypeVar("Result")

# Budgets, in bytes of rows. The first is about what planning takes, and the last a few seconds.
BUDGET_PER_INSTRUCTION = 20_000
BUDGET_WITH_LOOPS = 2**28
LEAST_FACTOR_BUDGET = 2**22
_MOST_FACTOR_BUDGET = 2**28
_FORWARD_TO_FACTORS = 4
_GROWTH = 8
_BUDGET_BEFORE_REFUSING = 2**36
# A table of so few values, which some instruction needs together, is one that elimination would make too.
FREE_WIDTH = 2


class Solver:
    """Each question is about a sliced flow with no inputs, and gives tables whose weights are not normalised."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._factors: dict[Hashable, Factorisation] = {}

    def joint(self, flow: Flow) -> Table:
        return product([table for part in self._parts(flow) for table in self._joint(part)])

    def marginals(self, flow: Flow) -> tuple[dict[Wire, Table], list[Table]]:
        """A table for each output, up to a factor, and tables whose total weights multiply to the evidence."""
        marginals: dict[Wire, Table] = {}
        totals = []
        for part in self._parts(flow):
            outputs = wires(part.outputs)
            found = self._solved(part, functools.partial(Elimination, runner=self.runner), sweeps=3)
            if isinstance(found, Elimination):
                tables = found.marginals(outputs) if outputs else [found.joint(())]
                marginals.update(zip(outputs, tables, strict=False))
                totals.append(tables[0])
            else:
                marginals.update((wire, table.only([wire]).merged()) for table in found for wire in table.columns)
                totals += found
        return marginals, totals

    def best(self, flow: Flow) -> Table:
        """A heaviest row of the outputs, or none if there is no weight."""
        rows = []
        for part in self._parts(flow):
            outputs = wires(part.outputs)
            found = self._solved(part, functools.partial(Elimination, runner=self.runner, maximised=outputs))
            tables = [found.best(outputs)] if isinstance(found, Elimination) else found
            if any(table.weights.are_balls for table in tables):
                raise NoRuleError("irrational masses cannot be ranked exactly")
            rows += [own.taken(np.array([own.weights.data.argmax()])) if own.rows else own for own in tables]
        return product(rows)

    def _joint(self, flow: Flow) -> list[Table]:
        outputs = wires(flow.outputs)
        found = self._solved(flow, functools.partial(Elimination, runner=self.runner, kept=outputs))
        return [found.joint(outputs)] if isinstance(found, Elimination) else found

    def _parts(self, flow: Flow) -> list[Flow]:
        for instruction in flow.instructions:
            if isinstance(instruction, Rescale) and instruction not in self.runner.ratios:
                with self.runner.exactly():
                    self._prepare(instruction)
        wanted = set(wires(flow.outputs))
        parts = (part for part in components(flow.instructions) if part)
        return [Flow((), part, tuple(w for own in part for w in own.outputs if w in wanted)) for part in parts]

    def _prepare(self, rescale: Rescale) -> None:
        """Find the ratios that need a whole flow solved. The runner finds the others as it meets their inputs."""
        if rescale.before is not None:
            before, after = self._weights(rescale.before), self._weights(rescale.after)
            self.runner.ratios[rescale] = {case: _quotient(before[case], weight) for case, weight in after.items()}
        elif not rescale.inputs:
            after = self._weights(rescale.after)
            self.runner.ratios[rescale] = {(1,): 1 / after[()]} if after else {}

    def _weights(self, flow: Flow) -> dict[tuple[Constant, ...], Weight]:
        table = self.joint(flow)
        columns = [self.runner.column(table, output) for output in flow.outputs]
        return dict(zip(self.runner.codes.rows(columns, table.rows), table.weights.numbers(), strict=True))

    def _solved(
        self, flow: Flow, planned: Callable[[Factorisation], Elimination], sweeps: int = 1
    ) -> list[Table] | Elimination:
        """The independent tables of the outputs if running forward is cheaper, and otherwise the plan."""
        forward = self.runner.procedure(flow)
        has_loops = any(isinstance(instruction, Loop) for instruction in flow.instructions)
        budget = BUDGET_PER_INSTRUCTION * len(flow.instructions) + BUDGET_WITH_LOOPS * has_loops
        key = tuple(flow.instructions), flow.outputs
        factors = self._factors.get(key)
        while factors is None:
            if (tables := self._within(budget, forward, FREE_WIDTH)) is not None:
                return tables
            share = max(budget // _FORWARD_TO_FACTORS, LEAST_FACTOR_BUDGET)
            try:
                factors = self._within(share, lambda: Factorisation(flow, self.runner))
            except TimeLimitError:
                raise
            except (LimitError, NoRuleError):
                # A factor is too large, or fails on a combination of inputs that may be unable to occur.
                return forward()
            if factors is None and share > _MOST_FACTOR_BUDGET:
                return forward()
            if factors is None:
                budget = share * _FORWARD_TO_FACTORS * _GROWTH
        if not any(factor.weights.are_balls for factor in factors.factors):
            self._factors = {key: factors}
        if any(not len(factor.weights.data) for factor in factors.factors):
            return [Table(dict.fromkeys(wires(flow.outputs), Column.constant(0, 0)), Weights.equal(0))]
        plan = planned(factors)
        cost = plan.cost * sweeps if plan.fits else _BUDGET_BEFORE_REFUSING
        if cost > 4 * budget and (tables := self._within(cost, forward, FREE_WIDTH)) is not None:
            return tables
        if not plan.fits:
            raise plan.refusal()
        return plan

    def _within(self, budget: float, work: Callable[[], Result], free_width: int = 0) -> Result | None:
        self.runner.budget, self.runner.free_width = budget, free_width
        try:
            return work()
        except OverBudgetError:
            return None
        finally:
            self.runner.budget = math.inf


def product(tables: Sequence[Table]) -> Table:
    """Of independent tables."""
    rows = math.prod(table.rows for table in tables)
    row_bytes = sum(table.row_bytes - UNIT.row_bytes for table in tables if table.rows > 1)
    check_size(rows, row_bytes + UNIT.row_bytes, (wire for table in tables for wire in table.columns))
    level = sorted(tables, key=lambda table: table.rows) or [UNIT]
    while len(level) > 1:
        level = [Pairs(a, b).table() for a, b in zip(level[::2], level[1::2], strict=False)] + level[len(level) & ~1 :]
    return level[0]


def _quotient(top: Weight, bottom: Weight) -> Weight:
    return top / bottom if type(top) is type(bottom) else as_ball(top) / as_ball(bottom)
