"""A finite program, compiled once and asked many questions."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import bits_for
from exactprob.exact.closed.forms import Form
from exactprob.exact.precision import working_precision
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.solutions import IMPOSSIBLE, NoRuleError, Options
from exactprob.programs.core.statements import Program
from exactprob.programs.finite.building import Builder
from exactprob.programs.finite.columns import Column, grouped, keys_of
from exactprob.programs.finite.dataflow import Flow, Loop, Operand, Wire
from exactprob.programs.finite.forward import Runner
from exactprob.programs.finite.loops.counters import POWERS, counters, pruned, saturated, totals, with_powers
from exactprob.programs.finite.loops.passing import UnboundedError
from exactprob.programs.finite.solving import Solver
from exactprob.programs.finite.tables import UNIT, Table
from exactprob.programs.finite.weights import Weight, as_ball
from exactprob.support.errors import ImpossibleEvidenceError

Row = tuple[Constant, ...]

# Outside exact mode, integers become balls once they are longer than this, and than so many precisions.
MOST_EXACT_BITS = 4096
PRECISIONS_KEPT_EXACT = 4
_GUARD_BITS = 64
_USUAL_MOMENTS = 5


@dataclass(frozen=True)
class Law:
    """A posterior: distinct rows of values in increasing order, with positive weights that sum to `total`.

    Balls have `bits` bits, and arithmetic on them needs that working precision.
    """

    columns: list[list[Constant]]
    weights: list[int] | list[arb]
    total: int | arb
    evidence: mpq | arb
    bits: int

    @property
    def is_exact(self) -> bool:
        return not isinstance(self.total, arb) and not isinstance(self.evidence, arb)

    def masses(self) -> dict[Row, mpq | arb]:
        rows = zip(*self.columns, strict=True) if self.columns else [()]
        total = self.total if isinstance(self.total, arb) else mpq(self.total)
        with working_precision(self.bits):
            return {row: weight / total for row, weight in zip(rows, self.weights, strict=True)}


class _Expansion(NamedTuple):
    rows: dict[Row, list[mpq]]
    length: int
    grows: bool


class Compiled:
    """Raises NoRuleError for what is not finite: at once, or from the first question that depends on it.

    >>> from exactprob.programs.core.expressions import Sample, apply
    >>> from exactprob.programs.core.statements import Assign
    >>> from exactprob.programs.distributions.discrete import UniformInt
    >>> die = Sample(UniformInt(), (1, 10**6))
    >>> program = Program((Assign("less", apply("<", die, die)),), ("less",))
    >>> Compiled(program, Options("exact", 15, None, None, None)).table(["less"]).masses()[1,]
    mpq(999999,2000000)
    """

    def __init__(self, program: Program, options: Options) -> None:
        if program.parameters:
            raise NoRuleError("a free parameter is not a finite value")
        self._body = program.body
        self._expansions: dict[tuple[str, tuple[str, ...], mpq], _Expansion] = {}
        self._builder = Builder()
        self._builder.block(program.body)
        self._bits = bits_for(options.digits) + _GUARD_BITS
        self._solver = Solver(Runner())
        if options.mode != "exact":
            self._solver.runner.most_bits = max(MOST_EXACT_BITS, PRECISIONS_KEPT_EXACT * self._bits)

    def table(self, names: Sequence[str]) -> Law:
        """The joint law."""
        flow = self._flow(names)
        with working_precision(self._bits):
            table = self._solver.joint(flow)
            return self._law(table, flow.outputs, _evidence([table]))

    def marginals(self, names: Sequence[str]) -> list[Law]:
        """Cost: at most three times that of the evidence, if the treewidth is small."""
        flow = self._flow(names)
        with working_precision(self._bits):
            tables, parts = self._solver.marginals(flow)
            evidence = _evidence(parts)
            return [self._law(tables[own] if isinstance(own, Wire) else UNIT, [own], evidence) for own in flow.outputs]

    def most_probable(self, names: Sequence[str]) -> Row:
        """Values that are jointly the most probable. The comparison is exact in every mode."""
        flow, runner = self._flow(names), self._solver.runner
        with working_precision(self._bits), runner.exactly():
            best = self._solver.best(flow)
        if not best.rows:
            raise ImpossibleEvidenceError(IMPOSSIBLE)
        return tuple(_rational_or_text(runner.codes.values(runner.column(best, own)))[0] for own in flow.outputs)

    def grows(self, name: str) -> bool:
        """Whether a result has no bound because it adds up a loop's counter. Only `series` then answers about it."""
        if name not in self._summed_in_loops or name not in counters(pruned(self._body, [name])):
            return False
        try:
            return self._expansion(name, (), mpq(1), _USUAL_MOMENTS).grows
        except UnboundedError:
            raise
        except NoRuleError:
            return False

    def series(self, name: str, point: mpq, length: int, others: Sequence[str] = ()) -> dict[Row, list[mpq]]:
        """For each row of the other results, the first Taylor coefficients of Σₖ P(name = k, row, evidence)·xᵏ.

        The point is in [0, 1]. A row whose coefficients are all 0 is left out.
        Cost: that of the program without its counters, and a linear solve in each loop for each coefficient.
        """
        self._refuse_growing(others)
        rows = self._expansion(name, tuple(others), point, length).rows
        return {row: own[:length] for row, own in rows.items() if any(own[:length])}

    @functools.cached_property
    def _has_loops(self) -> bool:
        return any(isinstance(instruction, Loop) for instruction in self._builder.instructions)

    @functools.cached_property
    def _summed_in_loops(self) -> set[str]:
        """It spares most results of a long program a search of their own."""
        return totals(self._body) if self._has_loops else set()

    def _expansion(self, name: str, others: tuple[str, ...], point: mpq, length: int) -> _Expansion:
        if not isinstance(point, mpq) or not 0 <= point <= 1:
            raise NoRuleError("a counter's generating function is only expanded between 0 and 1")
        if (key := (name, others, point)) not in self._expansions or self._expansions[key].length < length:
            builder, runner = Builder(powers=length), Runner()
            names = name, *others
            builder.block(with_powers(saturated(pruned(self._body, names), names), name, point, length))
            flow = builder.flow((POWERS, *others))
            with working_precision(self._bits):
                table = Solver(runner).joint(flow)
            if table.weights.are_balls:
                raise NoRuleError("a program with a counter has irrational weights")
            found = runner.codes.rows([runner.column(table, own) for own in flow.outputs], table.rows)
            rows: dict[Row, list[mpq]] = defaultdict(lambda: [mpq(0)] * length)
            for (power, *row), weight in zip(found, table.weights.numbers(), strict=True):
                assert isinstance(power, int)
                rows[tuple(_rational_or_text(row))][power] = weight
            self._expansions[key] = _Expansion(dict(rows), length, runner.met_growing_cycle)
        return self._expansions[key]

    def _refuse_growing(self, names: Sequence[str]) -> None:
        if growing := next(filter(self.grows, names), None):
            raise NoRuleError(f"{growing} counts the passes of a loop, and has no greatest value")

    def _flow(self, names: Sequence[str]) -> Flow:
        self._refuse_growing(names)
        if not self._summed_in_loops or (body := saturated(live := pruned(self._body, names), names)) is live:
            return self._builder.flow(names)
        builder = Builder()
        builder.block(body)
        return builder.flow(names)

    def _law(self, table: Table, outputs: Sequence[Operand], evidence: Weight) -> Law:
        runner = self._solver.runner
        columns = [runner.column(table, output) for output in outputs]
        order = keys_of(list(map(self._ranked, columns)), table.rows).data.argsort(kind="stable")
        weights = table.weights.data.take(order).tolist()
        if table.weights.are_balls:
            weights = list(map(arb, weights))
        elif not table.weights.are_small:
            weights = list(map(int, weights))
        values = [runner.codes.values(column.taken(order)) for column in columns]
        return Law(values, weights, sum(weights), evidence, self._bits)

    def _ranked(self, column: Column) -> Column:
        """Entries that are in the order of the values."""
        if not column.is_coded:
            return column
        places, count, (distinct,) = grouped([column], len(column.data))
        values = _rational_or_text(self._solver.runner.codes.values(distinct))
        order = sorted(range(count), key=lambda place: (isinstance(values[place], str), values[place]))
        return Column.of(np.argsort(order)).taken(places)


def _rational_or_text(values: list[Constant]) -> list[Constant]:
    if Form in map(type, values):
        raise NoRuleError("irrational results cannot be told apart by their form")
    return values


def _evidence(tables: Sequence[Table]) -> Weight:
    if not all(table.rows for table in tables):
        raise ImpossibleEvidenceError(IMPOSSIBLE)
    sums = [table.weights.total() for table in tables]
    return math.prod(map(as_ball, sums), start=arb(1)) if arb in map(type, sums) else math.prod(sums, start=mpq(1))
