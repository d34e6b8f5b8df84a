"""A program that is compiled once, and gives the solution for any of its variables from the engine that suits it."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from gmpy2 import mpq

from exactprob.exact.closed.balls import bits_for
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.values import Mode, Value
from exactprob.programs.core import variants
from exactprob.programs.core.coins import with_coins
from exactprob.programs.core.components import hard_components
from exactprob.programs.core.counters import with_natural_counters
from exactprob.programs.core.encounters import Encounters
from exactprob.programs.core.expressions import draws_in
from exactprob.programs.core.parameters import Listing, check_margin
from exactprob.programs.core.solutions import IMPOSSIBLE, NoRuleError, Options, Solution
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Normalize,
    Observe,
    Program,
    While,
    distinct_statements,
    statements,
)
from exactprob.programs.core.supports import ZERO, Kind
from exactprob.programs.core.typing import Typed, described, typed
from exactprob.programs.engine import instructions
from exactprob.programs.engine.running import Planned
from exactprob.programs.engine.selection import Selector
from exactprob.programs.engine.table import Budget, OverBudgetError, Work
from exactprob.programs.results import arithmetic
from exactprob.programs.results.answers import Runs, Subject
from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.measure import Point
from exactprob.programs.results.solving import FIRST_DEPTH, solve
from exactprob.programs.results.summaries import Summaries
from exactprob.support.errors import ImpossibleEvidenceError, InputError, LimitError, Place
from exactprob.support.progress import TimeLimitError

if TYPE_CHECKING:
    from exactprob.programs.integrals.solution import IntegralSolution
    from exactprob.programs.results.arrays import Arrays
    from exactprob.programs.results.truncation import Truncations

Answer = TypeVar("Answer")
Names = tuple[str, ...]

# Operations on rows that take about as long as arrays need to start: with NumPy still to load, and without.
ROW_BUDGETS = (20_000, 3_000)
# Past so many results, one pass for all their marginals is worth that start.
_MOST_RESULTS_BY_ROWS = 12
# Arrays take about so many for each statement, however small its table.
_OPERATIONS_A_STEP = 40
_SECOND_ROW_BUDGET = 300_000
# Counts with no rule are listed row by row up to so many values in all.
CUT_BUDGET = 100
_PASSES_OF_A_CHECK = 64
# The tail of a count must be negligible in its fourth moment too.
_SPARE_TAIL_BITS = 64


def prepared(source: Program) -> Typed:
    """A program with types, and with its loops in the form that solves most."""
    known = typed(source)
    if known.is_finite or not variants.contains(source.body, While):
        return known
    if known.has_reals:
        known = typed(dataclasses.replace(source, body=with_coins(source.body)))
    if (body := with_natural_counters(known.program.body)) is None:
        return known
    changed = typed(dataclasses.replace(known.program, body=body))
    return known._replace(program=changed.program, supports=changed.supports | known.supports)


class Compiled:
    """`source` is the program as it was read, and `program` the same with types."""

    def __init__(self, source: Program, options: Options, known: Typed | None = None) -> None:
        self.source, self.options = source, options
        known = known or prepared(source)
        self.program, self.supports, self.has_reals, self._is_finite, self.can_end, self._doubtful = known
        ranges = {declared.name: declared.range for declared in source.parameters if declared.range}
        self.selectors = {keeps_values: Selector(ranges, keeps_values) for keeps_values in (False, True)}
        self._parts: dict[frozenset[int], _Part] = {}
        self._checked_depth = 0
        self.met = Encounters() if source.parameters else None
        self._components = [] if self._is_finite else hard_components(self.program.body)
        self._homes: dict[Names, _Part] = {}

    def extended(self, block: Block, returned: Names, options: Options) -> Compiled:
        """The program with more statements at its end. What is known of the rest is kept."""
        added = typed(dataclasses.replace(self.source, body=block, returned=returned), self.supports)
        body = self.program.body
        known = Typed(
            dataclasses.replace(self.program, body=body + added.program.body, returned=returned, keys=None),
            self.supports | added.supports,
            self.has_reals or added.has_reals,
            self._is_finite and added.is_finite,
            self.can_end,
            added.doubtful and body + added.doubtful,
        )
        source = dataclasses.replace(self.source, body=self.source.body + block, returned=returned, keys=None)
        extension = Compiled(source, options, known)
        extension.selectors, extension.met = self.selectors, self.met
        return extension

    def home_of(self, names: Names) -> _Part:
        """The program less its hard components that are apart from these variables."""
        return self._without(self._apart_from(names))

    def _without(self, left_out: frozenset[int]) -> _Part:
        if left_out not in self._parts:
            dropped = {place for index in left_out for place in self._components[index].places}
            body = self.program.body
            self._parts[left_out] = _Part(
                self, tuple(s for i, s in enumerate(body) if i not in dropped) if dropped else body
            )
        return self._parts[left_out]

    def _apart_from(self, names: Names) -> frozenset[int]:
        return frozenset(i for i, own in enumerate(self._components) if own.variables.isdisjoint(names))

    @cached_property
    def _sides(self) -> list[_Part]:
        """A part with the weight of each component: the home of its results, unless what else is there has weight."""
        body, everything = self.program.body, frozenset(range(len(self._components)))
        is_plain = not variants.contains(self._without(everything).body, Observe)
        return [
            self._without(everything - {index})
            if is_plain and not own.variables.isdisjoint(self.program.returned)
            else _Part(self, tuple(body[place] for place in own.places))
            for index, own in enumerate(self._components)
        ]

    def ask(self, names: Names, question: Callable[[Solution], Answer]) -> Answer:
        """The answer of the first engine that has one."""
        if names not in self._homes:
            self.check(
                _PASSES_OF_A_CHECK if self._doubtful and variants.contains(self._doubtful, While) else FIRST_DEPTH
            )
            self._homes[names] = self.home_of(names)
        with self.recording():
            return self._homes[names].ask(names, question)

    def recording(self) -> AbstractContextManager[None]:
        return nullcontext() if self.met is None else self.met.recording()

    def integrated(self, names: Names) -> IntegralSolution:
        """The solution of the integrals engine, whichever would come first."""
        with self.recording():
            return self.home_of(names).by_integrals(names)

    def ask_the_rest(self, names: Names, question: Callable[[Solution], Answer]) -> list[Answer]:
        """The answers of the parts that `ask` leaves out."""
        with self.recording():
            return [self._sides[index].ask((), question) for index in sorted(self._apart_from(names))]

    def evidence(self, names: Names) -> Value | None:
        def evidence(solution: Solution) -> Value | None:
            return solution.evidence()

        parts = [self.ask(names, evidence), *self.ask_the_rest(names, evidence)]
        known = [part for part in parts if part is not None]
        if len(known) < len(parts):
            return None
        return arithmetic.product(known, self.options.digits) if known[1:] else known[0]

    def lost(self, names: Names) -> Value | None:
        """1 − evidence."""
        if not self._apart_from(names) and isinstance(solution := self.ask(names, lambda own: own), Summaries):
            return solution.lost()
        evidence = self.evidence(names)
        return evidence and arithmetic.complement([evidence], self.options.digits)

    def most_probable(self, names: Names) -> Point | None:
        """None unless max-product elimination can find it without the joint table."""
        return self.home_of(names).most_probable(names)

    def check(self, depth: int) -> None:
        """Raise InputError if a run of positive weight breaks a requirement, as far as a cut at this depth shows."""
        if self._doubtful is None or depth <= self._checked_depth:
            return
        self._check(self._doubtful, depth)
        self._checked_depth = depth

    def _check(self, doubtful: Block, depth: int) -> None:
        body, requirements = variants.breaking(doubtful)
        mode: Mode = "exact" if self.program.parameters else "certified"
        program = dataclasses.replace(self.program, body=body, returned=(variants.FLAG,), keys=None)
        broken = Compiled(
            program, Options(mode, self.options.digits, None, self.options.unroll, self.options.time_limit)
        )
        is_listed = broken.supports.get(variants.WITNESS, ZERO).kind != Kind.REAL
        names = (variants.FLAG, variants.WITNESS)[: 1 + is_listed]
        is_listing = any(isinstance(own, Listing) for own in requirements)
        try:
            # Nearly always no run breaks one, and that is quicker to find without the witness.
            part = _Part(broken, broken.program.body, depth)
            found = part.ask(names[:1], _likeliest) and part.ask(names, _all if is_listing else _likeliest)
        except ImpossibleEvidenceError:
            return
        for number, *witness in found:
            requirement = requirements[int(mpq(number)) - 1]
            if isinstance(requirement, Listing):
                ranges = {own.name: own.range for own in self.program.parameters if own.range}
                check_margin(witness[0], requirement.relation, ranges, requirement, "this value")
                continue
            subject = requirement.subject
            what = getattr(subject, "name", "#")
            what = "it" if what.startswith("#") else what
            shown = f"{what} can be {described(witness[0])}" if witness and subject is not None else "that can fail"
            is_always = subject is None and requirement.condition == 0
            found_here = "; some runs come here" if is_always else f", but {shown} here"
            raise InputError(requirement.rule + found_here, requirement.span.place)


def _all(solution: Solution) -> list[Point]:
    return solution.points(sys.maxsize)


def _likeliest(solution: Solution) -> list[Point]:
    return solution.points(1)


class _Part:
    """Statements that are solved together. With a `depth`, whatever is cut off is cut there."""

    def __init__(self, whole: Compiled, body: Block, depth: int | None = None) -> None:
        self._whole, self.body, self._depth = whole, body, depth
        self._program = dataclasses.replace(whole.program, body=body)
        self._solved: dict[tuple[Names, int], Solution | NoRuleError] = {}
        self._instructions: dict[bool, instructions.Block] = {}
        self._is_large = False
        self._results: Names = ()
        self._integral_of_results: IntegralSolution | None = None

    def ask(self, names: Names, question: Callable[[Solution], Answer]) -> Answer:
        for place in range(3 if self._whole.has_reals else 2):
            if (solution := self._solved.get((names, place))) is None:
                solution = self._solved[names, place] = self._solution(names, place)
            if isinstance(solution, NoRuleError):
                refusal = solution
                continue
            try:
                return question(solution)
            except NoRuleError as error:
                refusal = error
            except LimitError as error:
                # Rows may hold a finite variable as a generating function whose series is too long.
                if isinstance(error, TimeLimitError) or self._is_large or not self._suits_arrays:
                    raise
                self._is_large, self._solved = True, {}
                return self.ask(names, question)
        raise InputError(refusal.cause, refusal.place)

    def _solution(self, names: Names, place: int) -> Solution | NoRuleError:
        try:
            return (self._by_rules, self._by_values, self.by_integrals)[place](names)
        except NoRuleError as error:
            return error

    def _by_rules(self, names: Names, keeps_values: bool = False) -> Solution:
        is_one_of_many = len(names) == 1 and len(self._program.returned) > _MOST_RESULTS_BY_ROWS
        # Arrays are slow to find that a loop is not finite.
        operations = ROW_BUDGETS["numpy" in sys.modules and not self._has_loops]
        if not (self._is_large or is_one_of_many) or not self._suits_arrays:
            try:
                budget = Budget(operations, lambda: self._suits_arrays, CUT_BUDGET, self._can_truncate)
                if not self._has_loops:
                    budget.allow(min(_OPERATIONS_A_STEP, operations))
                return self._by_rows(names, keeps_values, budget)
            except OverBudgetError:
                self._is_large = True
        try:
            return self._by_arrays(names) if self._suits_arrays else self._by_truncation(names)
        except NoRuleError:
            self._suits_arrays = False
        except TimeLimitError:
            raise
        except LimitError as refusal:
            # Generating functions can hold a count that is too wide for any table.
            try:
                return self._by_rows(names, keeps_values, Budget(_SECOND_ROW_BUDGET, lambda: True))
            except OverBudgetError:
                raise refusal from None
        return self._by_rows(names, keeps_values, Budget())

    def _by_values(self, names: Names) -> Solution:
        assigned = (own.support for own in statements(self._program.body) if isinstance(own, Assign) and own.support)
        if self._whole.has_reals and all(own.is_natural or own.kind == Kind.REAL for own in assigned):
            raise NoRuleError("only counts can be listed")
        return self._by_rules(names, keeps_values=True)

    def _planned(self, names: Names, keeps_values: bool, budget: Budget) -> Planned:
        whole = self._whole
        if keeps_values not in self._instructions:
            self._instructions[keeps_values] = whole.selectors[keeps_values].selected(self._program.body)
        may_forget = not keeps_values and not whole.has_reals
        work = Work(EXACT, FIRST_DEPTH, whole.options.unroll, may_forget_values=may_forget, budget=budget)
        work.tail_bits = self._tail_bits
        return Planned(self._instructions[keeps_values], names, work)

    def _by_rows(self, names: Names, keeps_values: bool, budget: Budget) -> Solution:
        planned, is_another_way = self._planned(names, keeps_values, budget), budget.is_another_way
        # A loop that outgrew every bound in sight has no finite chain for arrays to explore.
        budget.is_another_way = lambda: not planned.has_unsolved_loops and is_another_way()
        solution = self._solved_by(planned, names, planned.has_loops or self._whole.selectors[keeps_values].may_cut)
        budget.operations = budget.values = math.inf
        return solution

    def _solved_by(self, runs: Runs, names: Names, may_cut: bool) -> Solution:
        supports = [self._whole.supports.get(name, ZERO) for name in names]
        depth = self._depth if self._whole.can_end else FIRST_DEPTH
        solution = solve(Subject(self._program, names, supports, self._whole.options, runs), may_cut, depth)
        if isinstance(solution, CutOffSummaries) and self._depth is None:
            if not self._whole.can_end:
                raise ImpossibleEvidenceError(IMPOSSIBLE, Place(self._program.source.file))
            self._whole.check(solution.answers.depth)
            solution.require_evidence()
        return solution

    @property
    def _tail_bits(self) -> int:
        """Tails are measured in numbers, so a program with parameters has none to go by."""
        return 0 if self._program.parameters else bits_for(self._whole.options.digits) + _SPARE_TAIL_BITS

    def _can_truncate(self) -> bool:
        is_plain = not self._whole.has_reals and not self._program.parameters
        return is_plain and not variants.contains(self._program.body, While, Normalize)

    @cached_property
    def _truncations(self) -> Truncations:
        from exactprob.programs.results.truncation import Truncations

        return Truncations(self._program, self._whole.options, self._tail_bits)

    def _by_truncation(self, names: Names) -> Solution:
        from exactprob.programs.results.truncation import TruncatedRuns

        return self._solved_by(TruncatedRuns(self._truncations, names), names, may_cut=True)

    @cached_property
    def _has_loops(self) -> bool:
        return variants.contains(self._program.body, While)

    @cached_property
    def _suits_arrays(self) -> bool:
        """Whether every draw that is kept has finitely many values, and every weight is a number."""
        if (
            self._whole.has_reals
            or self._program.parameters
            or variants.contains(self._program.body, variants.Flagging)
        ):
            return False
        for statement in distinct_statements(self._program.body):
            if isinstance(statement, Assign) and statement.support and statement.support.kind != Kind.FINITE:
                draws = draws_in(statement.value)
                if any(own.distribution.support(*(ZERO for _ in own.arguments)).kind != Kind.FINITE for own in draws):
                    return False
        return True

    @cached_property
    def _arrays(self) -> Arrays:
        from exactprob.programs.results.arrays import Arrays

        return Arrays(self._program, self._whole.options)

    def _by_arrays(self, names: Names) -> Solution:
        from exactprob.programs.results.arrays import ArrayRuns

        runs = ArrayRuns(self._arrays, names, lambda: self._planned(names, True, Budget()))
        return self._solved_by(runs, names, may_cut=False)

    def most_probable(self, names: Names) -> Point | None:
        try:
            is_large = self._is_large or len(names) > 2
            return self._arrays.any_precision.most_probable(names) if is_large and self._suits_arrays else None
        except NoRuleError:
            return None

    def by_integrals(self, names: Names) -> IntegralSolution:
        returned = self._program.returned
        if not set(names) <= set(returned):
            return self._integrated(names)
        if self._integral_of_results is None:
            self._results = tuple(name for name in returned if name in names or self._whole.home_of((name,)) is self)
            self._integral_of_results = self._integrated(self._results)
        if not set(names) <= set(self._results):
            return self._integrated(names)
        joint = self._integral_of_results
        return joint if names == self._results else joint.marginal([self._results.index(name) for name in names])

    def _integrated(self, names: Names) -> IntegralSolution:
        from exactprob.programs.integrals.solution import IntegralSolution

        return IntegralSolution(dataclasses.replace(self._program, returned=names, keys=None), self._whole.options)
