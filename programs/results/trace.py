"""The generating function of all variables after each statement."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import exact_value
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.values import Value
from exactprob.programs.core.statements import Program, targets
from exactprob.programs.engine import walks
from exactprob.programs.engine.loops.countdown import with_countdowns
from exactprob.programs.engine.machine import Machine, Run
from exactprob.programs.engine.plan import Planner
from exactprob.programs.engine.running import Outcome, solve_loop
from exactprob.programs.engine.selection import Selector
from exactprob.programs.engine.table import Work
from exactprob.programs.results.measure import Measure
from exactprob.support.errors import InputError, LimitError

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


def traced(program: Program, like: Sequence[TraceStep] = ()) -> list[TraceStep]:
    """The unnormalised function after each top-level statement, and last the normalised one.

    They are written as in `like`, the trace of the same program with more parameters.
    """
    names = [name for name in dict.fromkeys([*targets(program.body), *program.returned]) if not name.startswith("#")]
    symbols = free_symbols(((name.lower(), name) if name.isidentifier() else ("x",) for name in names), program)
    symbols = [like[0].symbols[name] for name in names] if like else symbols
    held = {(own.line, own.statement): own.continuous for own in like}
    work = Work(EXACT, _DEPTH, may_forget_values=True)
    body = with_countdowns(Selector({}, keeps_values=False).selected(program.body))
    machine = Machine(Run(work, solve_loop), dict.fromkeys([*names, *walks.targets(body)]))
    rows, steps = {(*(0 for _ in machine.table.slots), ()): EXACT.one}, []

    def described(line: int, text: str, normalised: bool) -> TraceStep:
        shown = machine.table.dropped(rows, machine.table.slots.keys() - names)
        measure = Measure(EXACT, Outcome(shown), names)
        if measure.has_text:
            raise InputError("text has no generating function, so this program has no trace")
        kinds = [measure.is_continuous(slot) or name in held.get((line, text), ()) for slot, name in enumerate(names)]
        function = measure.function([parameter(symbol) for symbol in symbols], kinds)
        value = exact_value(function / measure.total if normalised else function)
        continuous = tuple(name for name, kind in zip(names, kinds, strict=True) if kind)
        return TraceStep(line, text, value, dict(zip(names, symbols, strict=True)), continuous)

    for span, group in itertools.groupby(body, lambda instruction: instruction.span):
        plan = Planner().plan(tuple(group), machine.table.slots)
        # Planning takes an overwritten variable to be forgotten already.
        live: frozenset[str] = frozenset()
        for step in reversed(plan.steps):
            live = live - step.touched | step.inputs
        plan.dropped = plan.dropped.union(*(step.touched - live for step in plan.steps))
        rows = machine.execute(plan, rows)
        if work.residue:
            raise LimitError("this statement has no exact solution, so the trace cannot pass it", span.place)
        text = " ".join(span.text.split())
        short = text if len(text) <= _LONGEST_STATEMENT else text[: _LONGEST_STATEMENT - 1] + "…"
        steps.append(described(span.place.line or 0, short, normalised=False))
    last = program.source.text.rstrip().count("\n") + program.source.first_line
    return [*steps, described(last, "normalised", normalised=True)]
