"""From a program to the table of the variables that it returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.programs.core.expressions import Expression, Sample, nodes
from exactprob.programs.core.solutions import IMPOSSIBLE
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, Poisson
from exactprob.programs.engine import instructions
from exactprob.programs.engine.factors import FactoredState
from exactprob.programs.engine.instructions import Block, Instruction, Observations
from exactprob.programs.engine.laws import Law
from exactprob.programs.engine.loops.countdown import with_countdowns
from exactprob.programs.engine.machine import Machine, Run, is_local
from exactprob.programs.engine.plan import NOTHING, Names, Planner, Step, variables_of
from exactprob.programs.engine.splitting import Splitter
from exactprob.programs.engine.table import Budget, Rows, Work
from exactprob.programs.engine.weights import Weight
from exactprob.support.errors import ImpossibleEvidenceError
from exactprob.support.progress import report

_MOST_UNSPLIT_INPUTS = 4
_MOST_UNSPLIT_ROWS = 4096
_ROWS_WORTH_A_STEP = 16


class Outcome(NamedTuple):
    """The unnormalised joint measure, whose keys start with the returned variables, and what was cut off from it.

    `scale` multiplies every row. It is kept apart because only the evidence depends on it. `gains` and `tail_bits`
    are those of the `Work`.
    """

    rows: Rows
    scale: Weight = 1
    residue: Sequence[Weight] = ()
    deepens: bool = False
    gains: Sequence[Sequence[Number]] | None = ()
    tail_bits: int = 0


def solve_loop(machine: Machine, step: Step, rows: Rows) -> Rows | None:
    from exactprob.programs.engine.loops import solver

    return solver.solve(machine, step, rows)


class Planned:
    """The plan for some variables of a program, which can be run in any domain. `work` is copied for each run."""

    def __init__(self, block: Block, names: Sequence[str], work: Work) -> None:
        self.names = names
        self._work = work
        self._planner = Planner()
        self._plan = self._planner.plan(block, names)
        steps = self._plan.all_steps()
        self.has_loops = any(isinstance(step.statement, instructions.While) for step in steps)
        if self.has_loops:
            self._plan = self._planner.plan(with_countdowns(block), names)
            steps = self._plan.all_steps()
        self._normalizes = any(map(_is_global, steps))
        self._tested, has_likelihoods = _survey(steps)
        # Likelihood polynomials and the equations of loops are exact, so the tables that feed them stay exact too.
        self.stays_exact = has_likelihoods or self.has_loops
        self._unsolved: set[int] = set()
        self._needs_joint_table = False

    @property
    def has_unsolved_loops(self) -> bool:
        return bool(self._unsolved)

    def run(self, domain: Domain, depth: int) -> Outcome:
        """`depth` is where a count that has to be listed, or a loop that has no exact solution, is cut."""
        if not self._needs_joint_table and (outcome := self._factored(self._start(domain, depth))) is not None:
            return outcome
        self._needs_joint_table = True
        return self._joint(self._start(domain, depth))

    def _start(self, domain: Domain, depth: int) -> Run:
        scalars = EXACT if self.stays_exact else domain
        own = self._work
        work = Work(scalars, depth, own.passes, scalars is domain, own.may_forget_values, own.budget)
        # In a loop the tails deepen more slowly than the passes, each of which cuts them again.
        work.tail_bits = int(own.tail_bits * (depth / own.depth) ** (0.5 if self.has_loops else 1))
        return Run(work, solve_loop, self._unsolved)

    def _is_counter(self, name: str) -> bool:
        return name not in self._tested

    def _factored(self, run: Run) -> Outcome | None:
        """None if a `normalize` rescales by a total that something was cut from, which only a joint table bounds."""
        state, splitter = FactoredState(run, self._is_counter), Splitter()
        pending = [_counted(self._plan.steps, run.work.budget)]
        while pending:
            if (step := next(pending[-1], None)) is None:
                pending.pop()
                continue
            is_global = self._normalizes and any(map(_is_global, step.walk()))
            if isinstance(step.statement, instructions.Repeat):
                pending.append(_repeated(step, step.statement.count))
            elif not is_global and _is_large(state, step) and (pieces := splitter.pieces(step.pruned())):
                pending.append(self._replanned(pieces, step))
            else:
                run.work.budget.step()
                state.apply(step, is_global)
                if is_global and state.residue:
                    return None
            if state.is_impossible and state.residue:
                return _outcome({}, 1, state.residue, run.work)
            if state.is_impossible:
                raise ImpossibleEvidenceError(IMPOSSIBLE, step.statement.span.place)
        rows = state.table(self.names)
        return _outcome({} if state.is_impossible else rows, state.scale(), state.residue, run.work)

    def _replanned(self, pieces: Block, step: Step) -> Iterator[Step]:
        yield from self._planner.plan(pieces, step.outputs).steps
        yield from _dropping(step.statement, step.touched - step.outputs)

    def _joint(self, run: Run) -> Outcome:
        names = dict.fromkeys([*self.names, *sorted(NOTHING.union(*(step.touched for step in self._plan.steps)))])
        start = {(*(0 for _ in names), ()): run.work.scalars.one}
        rows = Machine(run, names, self._is_counter).execute(self._plan, start)
        return _outcome(rows, 1, [weight for _, weight in run.work.residue], run.work)


def _outcome(rows: Rows, scale: Weight, residue: Sequence[Weight], work: Work) -> Outcome:
    return Outcome(rows, scale, residue, work.deepens, work.gains, work.tail_bits)


def _is_global(step: Step) -> bool:
    return isinstance(step.statement, instructions.Normalize) and not is_local(step)


def _counted(steps: list[Step], budget: Budget) -> Iterator[Step]:
    for done, step in enumerate(steps):
        report("running the program", done, len(steps))
        budget.reach(done / len(steps))
        yield step


def _repeated(step: Step, count: int) -> Iterator[Step]:
    (body,) = step.plans
    for done in range(count):
        report("running a loop", done, count)
        yield from _dropping(step.statement, body.dropped)
        yield from body.steps
    yield from _dropping(step.statement, step.touched - step.outputs)


def _dropping(statement: Instruction, names: Names) -> Iterator[Step]:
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
    """The variables whose values guards, decrements or expressions need, and whether a likelihood has a variable."""
    tested: set[str] = set()
    drawn: list[Law] = []
    has_likelihoods = False
    for step in steps:
        if isinstance(statement := step.statement, instructions.Draw):
            drawn.append(statement.law)
        elif isinstance(statement, instructions.Decrement | instructions.Compute):
            tested |= step.inputs
            has_likelihoods |= isinstance(statement, instructions.Compute) and _may_weigh(statement.value)
        for event in step.events():
            if isinstance(event, instructions.Drawn):
                drawn.append(event.law)
            elif isinstance(event, instructions.Holds):
                tested |= variables_of(event)
                has_likelihoods |= _may_weigh(event.condition)
            elif isinstance(event, instructions.Compare | instructions.Member) and not isinstance(
                statement, Observations
            ):
                tested |= variables_of(event)
    weighing = (law.is_trials or isinstance(law.distribution, Poisson) for law in drawn if law.source)
    return tested, has_likelihoods or any(weighing)


def _may_weigh(expression: Expression) -> bool:
    draws = (own for own in nodes(expression) if isinstance(own, Sample) and own.variables)
    return any(isinstance(draw.distribution, Poisson | Binomial | Bernoulli) for draw in draws)
