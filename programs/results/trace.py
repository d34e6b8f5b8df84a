"""The generating function of all variables after each statement."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import exact_value
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.values import Value
from exactprob.programs.engine.loops.countdown import with_countdowns
from exactprob.programs.engine.machine import Machine, Run
from exactprob.programs.engine.plan import Planner
from exactprob.programs.engine.running import Outcome, solve_loop
from exactprob.programs.language import walks
from exactprob.programs.language.syntax import Program
from exactprob.programs.results.measure import Measure
from exactprob.support.errors import LimitError

_LONGEST_STATEMENT = 70
_DEPTH = 256


class TraceStep(NamedTuple):
    """`symbols` maps each variable to its symbol in `gf`. Those in `continuous` are held as E[exp(xX)]."""

    line: int
    statement: str
    gf: Value
    symbols: Mapping[str, str]
    continuous: tuple[str, ...]


def free_symbols(wishes: Iterable[Sequence[str]], program: Program) -> list[str]:
    """For each list of wishes, the first that is not taken, or the last with underscores added."""
    taken, chosen = {declared.name for declared in program.parameters}, []
    for names in wishes:
        name = next((name for name in names if name not in taken), names[-1])
        while name in taken:
            name += "_"
        taken.add(name)
        chosen.append(name)
    return chosen


def traced(program: Program) -> list[TraceStep]:
    """The unnormalised function after each top-level statement, and last the normalised one."""
    names = walks.variables(program)
    symbols = free_symbols(((name.lower(), name) for name in names), program)
    run = Run(program, EXACT, solve_loop, _DEPTH)
    body = with_countdowns(program.body)
    machine = Machine(run, dict.fromkeys([*names, *walks.targets(body)]))
    rows, steps = {(*(0 for _ in machine.table.slots), ()): EXACT.one}, []

    def described(line: int, text: str, normalised: bool) -> TraceStep:
        measure = Measure(EXACT, Outcome(rows), names)
        kinds = [measure.is_continuous(slot) for slot in range(len(names))]
        function = measure.function([parameter(symbol) for symbol in symbols], kinds)
        value = exact_value(function / measure.total if normalised else function)
        continuous = tuple(name for name, kind in zip(names, kinds, strict=True) if kind)
        return TraceStep(line, text, value, dict(zip(names, symbols, strict=True)), continuous)

    for statement in body:
        plan = Planner().plan((statement,), names)
        # Planning takes an overwritten variable to be forgotten already.
        plan.dropped = plan.dropped.union(*(step.touched - step.inputs for step in plan.steps))
        rows, place = machine.execute(plan, rows), program.place(statement)
        if run.residue:
            raise LimitError("this loop has no exact solution, so the trace cannot pass it", place)
        text = " ".join(program.source[slice(*statement.span)].split())
        short = text if len(text) <= _LONGEST_STATEMENT else text[: _LONGEST_STATEMENT - 1] + "…"
        steps.append(described(place.line or 0, short, normalised=False))
    return [*steps, described(program.source.rstrip().count("\n") + 1, "normalised", normalised=True)]
