"""From a program to the table of the variables that it returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.programs.engine.factors import FactoredState
from exactprob.programs.engine.loops.countdown import with_countdowns
from exactprob.programs.engine.machine import Machine, Run
from exactprob.programs.engine.plan import NOTHING, Names, Observations, Planner, Step, variables_of
from exactprob.programs.engine.splitting import Splitter
from exactprob.programs.engine.table import Rows
from exactprob.programs.engine.weights import Weight
from exactprob.programs.language import syntax, walks
from exactprob.programs.language.syntax import Program, Statement
from exactprob.support.errors import ImpossibleEvidenceError
from exactprob.support.progress import report

_MOST_UNSPLIT_INPUTS = 4
_MOST_UNSPLIT_ROWS = 4096
_ROWS_WORTH_A_STEP = 16

IMPOSSIBLE = "the evidence has probability 0, so there is no posterior"


class Outcome(NamedTuple):
    """The unnormalised joint measure, whose keys start with the returned variables, and what was cut off from it.

    `scale` multiplies every row. It is kept apart because only the evidence depends on it.
    """

    rows: Rows
    scale: Weight = 1
    residue: Sequence[Weight] = ()
    deepens: bool = False


def solve_loop(machine: Machine, step: Step, rows: Rows) -> Rows | None:
    from exactprob.programs.engine.loops import solver

    return solver.solve(machine, step, rows)


class Compiled:
    """A planned program, which can be run in any domain."""

    def __init__(self, program: Program, names: Sequence[str]) -> None:
        self.program = program
        self.names = names
        self._planner = Planner()
        self._plan = self._planner.plan(program.body, names)
        steps = self._plan.all_steps()
        self.has_loops = any(isinstance(step.statement, syntax.While) for step in steps)
        if self.has_loops:
            self._plan = self._planner.plan(with_countdowns(program.body), names)
            steps = self._plan.all_steps()
        self._normalizes = any(isinstance(step.statement, syntax.Normalize) for step in steps)
        self._tested, has_likelihoods = _survey(steps)
        # Likelihood polynomials and the equations of loops are exact, so the tables that feed them stay exact too.
        self.stays_exact = has_likelihoods or self.has_loops
        self._unsolved: set[int] = set()

    def run(self, domain: Domain, depth: int) -> Outcome:
        """`depth` is the number of passes for a loop that has no exact solution."""
        if not self._unsolved and (outcome := self._factored(self._start(domain, depth))) is not None:
            return outcome
        return self._joint(self._start(domain, depth))

    def _start(self, domain: Domain, depth: int) -> Run:
        scalars = EXACT if self.stays_exact else domain
        return Run(self.program, scalars, solve_loop, depth, scalars is domain, unsolved=set(self._unsolved))

    def _is_counter(self, name: str) -> bool:
        return name not in self._tested

    def _factored(self, run: Run) -> Outcome | None:
        """None if a loop is cut off, since only a joint table says how much weight that loses."""
        state, splitter = FactoredState(run, self._is_counter), Splitter()
        pending = [_counted(self._plan.steps)]
        while pending:
            if (step := next(pending[-1], None)) is None:
                pending.pop()
                continue
            is_global = self._normalizes and any(isinstance(inner.statement, syntax.Normalize) for inner in step.walk())
            if isinstance(step.statement, syntax.Repeat):
                pending.append(_repeated(step, step.statement.count))
            elif not is_global and _is_large(state, step) and (pieces := splitter.pieces(step.pruned())):
                pending.append(self._replanned(pieces, step))
            else:
                state.apply(step, is_global)
            if run.residue:
                self._unsolved = run.unsolved
                return None
            if state.is_impossible:
                raise ImpossibleEvidenceError(IMPOSSIBLE, self.program.place(step.statement))
        return Outcome(state.table(self.names), state.scale())

    def _replanned(self, pieces: syntax.Block, step: Step) -> Iterator[Step]:
        yield from self._planner.plan(pieces, step.outputs).steps
        yield from _dropping(step.statement, step.touched - step.outputs)

    def _joint(self, run: Run) -> Outcome:
        names = dict.fromkeys([*self.names, *sorted(NOTHING.union(*(step.touched for step in self._plan.steps)))])
        rows = Machine(run, names, self._is_counter).execute(self._plan, {(*(0 for _ in names), ()): run.scalars.one})
        return Outcome(rows, 1, run.residue, run.deepens)


def _counted(steps: list[Step]) -> Iterator[Step]:
    for done, step in enumerate(steps):
        report("running the program", done, len(steps))
        yield step


def _repeated(step: Step, count: int) -> Iterator[Step]:
    (body,) = step.plans
    for done in range(count):
        report("running a loop", done, count)
        yield from _dropping(step.statement, body.dropped)
        yield from body.steps
    yield from _dropping(step.statement, step.touched - step.outputs)


def _dropping(statement: Statement, names: Names) -> Iterator[Step]:
    """Steps that do nothing but end the life of variables."""
    for name in sorted(names):
        own = frozenset((name,))
        yield Step(Observations((), span=statement.span), own, NOTHING, own)


def _is_large(state: FactoredState, step: Step) -> bool:
    if len(step.inputs | step.outputs) <= _MOST_UNSPLIT_INPUTS:
        return False
    rows = state.combinations(step)
    return rows > _MOST_UNSPLIT_ROWS and rows > _ROWS_WORTH_A_STEP * sum(1 for _ in step.walk())


def _survey(steps: list[Step]) -> tuple[set[str], bool]:
    """The variables that guards or decrements test, and whether any likelihood has a variable."""
    tested: set[str] = set()
    distributions = []
    for step in steps:
        match statement := step.statement:
            case syntax.Draw(_, distribution):
                distributions.append(distribution)
            case syntax.Decrement(target):
                tested.add(target)
        for event in step.events():
            if isinstance(event, syntax.Drawn):
                distributions.append(event.distribution)
            elif isinstance(event, syntax.Compare | syntax.Member) and not isinstance(statement, Observations):
                tested |= variables_of(event)
    weighing = (syntax.Poisson, syntax.Trials)
    return tested, any(isinstance(law, weighing) and walks.argument(law) is not None for law in distributions)
