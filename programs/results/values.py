"""Every answer about a program as a Value, computed when it is first asked for."""

from __future__ import annotations

import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import exact_value
from exactprob.exact.rationals import brief, to_rational
from exactprob.exact.values import Value
from exactprob.programs.core import variants
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.solutions import NoRuleError, Solution
from exactprob.programs.core.statements import Block, Observe, While
from exactprob.programs.core.supports import Kind
from exactprob.programs.limits import MAX_MOMENT_ORDER, MAX_QUANTILE, MAX_TABLE_ROWS
from exactprob.programs.results import arithmetic, listing, questions
from exactprob.programs.results.cutoff import NO_BOUND_ON_MOMENTS, CutOffSummaries
from exactprob.programs.results.dispatch import Compiled
from exactprob.programs.results.measure import Point
from exactprob.programs.results.questions import Question
from exactprob.programs.results.remembering import Remembering, answer
from exactprob.programs.results.solving import Tabulated
from exactprob.programs.results.trace import TraceStep, free_symbols, traced
from exactprob.support.arguments import natural
from exactprob.support.errors import InputError, LimitError, suggestion
from exactprob.support.progress import time_limited

if TYPE_CHECKING:
    from exactprob.programs.integrals.solution import IntegralSolution
    from exactprob.programs.results.formulas.densities import Density
    from exactprob.programs.results.formulas.expressions import Formula
    from exactprob.programs.results.formulas.laws import Law

_Result = TypeVar("_Result")
# Answers that hold the symbols of this process.
_UNPICKLED = ("density", "_integrated")


def _tabulated(solution: Solution, what: str) -> Tabulated:
    if not isinstance(solution, Tabulated):
        raise NoRuleError(f"there is no {what}, since this result does not come from generating functions")
    return solution


class PosteriorValues(Remembering):
    """An undefined value is None. What describes one discrete variable is None or empty for any other result.

    A variable that `is_count` has its masses listed from 0, and E[x^X] for its generating function.
    """

    def __init__(
        self, compiled: Compiled, variables: Sequence[str] | None = None, is_count: Sequence[bool] = ()
    ) -> None:
        self.compiled, self.program, self.supports = compiled, compiled.program, compiled.supports
        self.variables = self.program.returned if variables is None else tuple(variables)
        self.is_count = is_count or [self.supports[name].is_natural for name in self.variables]
        self.continuous = [not own for own in self.is_count]
        super().__init__(compiled.options)
        started = time.perf_counter()
        # The joint law of several results is found only if it is asked for.
        self._first = self.variables[:1]
        with time_limited(self.options.time_limit):
            solutions = [compiled.ask(self._first, _itself), *compiled.ask_the_rest(self._first, _itself)]
        self.is_cut_off = any(isinstance(own, CutOffSummaries) for own in solutions)
        self.densities = sum(own.densities for own in solutions)
        self._notes = dict.fromkeys(note for own in solutions for note in own.notes)
        # Side questions about a program whose loop was cut off are answered to the depth that it reached.
        cut_off = [own for own in solutions if isinstance(own, CutOffSummaries)]
        if depths := [own.passes for own in cut_off if own.passes is not None]:
            self.options = compiled.options = dataclasses.replace(self.options, unroll=max(depths))
        self.seconds = time.perf_counter() - started

    def __getstate__(self) -> dict[str, object]:
        known = {key: own for key, own in self.known.items() if key[0] not in _UNPICKLED}
        return {**self.__dict__, "compiled": (self.compiled.source, self.options), "known": known}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self.compiled = Compiled(*self.__dict__["compiled"])

    def _ask(self, question: Callable[[Solution], _Result]) -> _Result:
        def noting(solution: Solution) -> _Result:
            result = question(solution)
            # A later solution is asked for masses, and the moments come from the first.
            self._notes |= dict.fromkeys(note for note in solution.notes if note != NO_BOUND_ON_MOMENTS)
            return result

        return self.compiled.ask(self.variables, noting)

    @property
    def notes(self) -> list[str]:
        others = (own.notes for own in self.known.values() if isinstance(own, PosteriorValues) and own is not self)
        return list(dict.fromkeys(itertools.chain(self._notes, *others)))

    @property
    def is_joint(self) -> bool:
        return len(self.variables) > 1

    @property
    def has_masses(self) -> bool:
        return all(self.supports[name].kind != Kind.REAL for name in self.variables)

    def _require_single(self, what: str) -> None:
        if self.is_joint:
            raise InputError(f"{what} is for one variable, and the program returns several; take a marginal first")

    def _require_numbers(self, what: str) -> None:
        if self.program.parameters:
            raise InputError(f"{what} needs numbers for the parameters; fix them with --set")

    @property
    @answer
    def evidence(self) -> Value | None:
        return self.compiled.evidence(self._first)

    @property
    def mean(self) -> Value | None:
        return None if self.is_joint else self.moment(1)

    @property
    def variance(self) -> Value | None:
        return None if self.is_joint else self.moment(2, central=True)

    @property
    @answer
    def sd(self) -> Value | None:
        return None if self.variance is None else arithmetic.root(self.variance, self.options.digits)

    @property
    @answer
    def skewness(self) -> Value | None:
        return None if self.is_joint else self._ask(lambda solution: solution.standardised(3))

    @property
    @answer
    def kurtosis(self) -> Value | None:
        return None if self.is_joint else self._ask(lambda solution: solution.standardised(4))

    @answer
    def moment(self, order: int, *, central: bool = False) -> Value | None:
        self._require_single("a moment")
        order = natural(order, "the order of a moment", MAX_MOMENT_ORDER)
        return self._ask(lambda solution: solution.moment(order, central))

    @property
    def limit(self) -> int:
        """How many masses of a single variable are listed."""
        return 0 if self.is_joint else len(self.listed)

    @property
    @answer
    def listed(self) -> tuple[Point, ...]:
        """The values whose masses are listed."""
        if not self.has_masses:
            return ()
        limit, has_parameters = self.options.limit, bool(self.program.parameters)
        supports = [self.supports[name] for name in self.variables]
        if self.is_joint and all(self.is_count) and self.program.keys is None:
            lists = [self.marginal(name).listed for name in self.variables]
            if math.prod(map(len, lists)) <= MAX_TABLE_ROWS:
                return tuple(itertools.product(*([value for (value,) in own] for own in lists)))
        if not self.is_joint and self.is_count[0]:
            count = (
                self._ask(lambda own: listing.default_count(own, supports[0], has_parameters))
                if limit is None
                else limit
            )
            if count is not None:
                return tuple((value,) for value in range(count))
        if limit is not None:
            return tuple(self._ask(lambda solution: solution.points(limit)))
        return tuple(self._ask(lambda solution: listing.default_points(solution, supports, has_parameters)))

    @property
    @answer
    def masses(self) -> dict[Constant | Point, Value]:
        """By value, or by tuple of values for a joint result."""
        masses = self.masses_at(self.listed).items()
        return dict(masses) if self.is_joint else {value: mass for (value,), mass in masses}

    @answer
    def masses_at(self, points: tuple[Point, ...]) -> dict[Point, Value]:
        return dict(zip(points, self._ask(lambda solution: solution.masses(points)) if points else [], strict=True))

    @property
    def tail(self) -> Value | None:
        """The probability of the values that `masses` leaves out."""
        return self.rest(self.listed) if self.has_masses else None

    @answer
    def rest(self, points: tuple[Point, ...]) -> Value:
        def rest(solution: Solution) -> Value:
            if isinstance(solution, Tabulated):
                return solution.rest(points)
            return arithmetic.complement(solution.masses(points), self.options.digits)

        return self._ask(rest)

    @answer
    def mass(self, *values: object) -> Value:
        point = self.point_of(values)
        return self.masses_at((point,))[point]

    def point_of(self, values: Sequence[object]) -> Point:
        if len(values) != len(self.variables):
            raise TypeError(f"mass takes one value for each of {', '.join(self.variables)}")
        if not self.has_masses:
            raise InputError(f"a mass is for a discrete result, and {', '.join(self.variables)} is continuous")
        return tuple(self.marginal(name)._value(value) for name, value in zip(self.variables, values, strict=True))

    def _value(self, value: object) -> Constant:
        """Text stands for a number, unless the variable holds text."""
        if isinstance(value, str) and self._has_text:
            return str(value)
        if hasattr(value, "free_symbols") and not getattr(value, "is_Number", False):
            # An irrational value can only be named as `masses` names it.
            named = (own for (own,) in self.listed if not isinstance(own, str) and exact_value(own).number == value)
            value = next(named, value)
        return questions.number_in(value)

    @answer
    def derivative(self, order: int) -> Value | None:
        """Of the posterior generating function, at 0: k!·P(X = k) for a count, and otherwise the k-th moment."""
        self._require_single("a derivative")
        order = natural(order, "the order of a derivative", MAX_QUANTILE)
        if not self.is_count[0]:
            return self.moment(order)
        return self._ask(lambda own: _tabulated(own, "generating function").masses([(order,)], math.factorial(order)))[
            0
        ]

    @answer
    def cdf(self, value: object) -> Value:
        """P(X ≤ value)."""
        self._require_single("a cumulative probability")
        bound = to_rational(value)
        return self._ask_of_one(lambda solution: solution.cdf(bound))

    @answer
    def quantile(self, level: object) -> Constant | Value:
        """The least x with P(X ≤ x) ≥ level."""
        self._require_single("a quantile")
        share = to_rational(level)

        def quantile(solution: Solution) -> Constant | Value | None:
            is_bounded = self.supports[self.variables[0]].kind == Kind.FINITE or None not in getattr(
                solution, "highs", [None]
            )
            if not 0 < share <= 1 or (share == 1 and not is_bounded):
                raise InputError(f"the level of a quantile must be above 0 and below 1, not {brief(share)}")
            self._require_numbers("a quantile")
            return solution.quantile(share)

        if (found := self._ask_of_one(quantile)) is None:
            raise LimitError(f"the quantile is over the limit of {MAX_QUANTILE:,}")
        return found

    def interval(self, level: object = "0.95") -> tuple[Constant | Value, Constant | Value]:
        """The central credible interval, ends included, which has at least this probability."""
        if not 0 < (share := to_rational(level)) < 1:
            raise InputError(f"the level of an interval must be above 0 and below 1, not {brief(share)}")
        upper = self.quantile((1 + share) / 2)
        return self.quantile((1 - share) / 2), upper

    @property
    @answer
    def most_probable(self) -> Point | tuple[Value]:
        """The value of greatest mass, jointly for several results, and one of any that tie; or a density's mode."""
        self._require_numbers("the most probable value")
        if not self.has_masses:
            self._require_single("the mode of a continuous result")
            return (self._integrated.curves.mode(),)
        if self.is_joint and (found := self.compiled.most_probable(self.variables)) is not None:
            return found
        return self._ask(lambda solution: questions.most_probable(solution, self.options.digits))

    def sample(self, count: int, seed: int | None) -> Sequence[tuple[Constant | float, ...]]:
        self._require_numbers("a sample")
        with time_limited(self.options.time_limit):
            if self.is_joint and not self.has_masses:
                are_whole = [self.supports[name].is_whole for name in self.variables]
                return questions.jointly_sampled(self.compiled.integrated(self.variables), are_whole, count, seed)
            if self.has_masses:
                return self._ask(lambda solution: questions.sampled(solution, count, seed))
            return [(x,) for x in self._integrated.quantiles_in_floats(questions.random_levels(count, seed))]

    def asking(self, question: Question, is_event: bool) -> PosteriorValues:
        block = questions.block_for(question, is_event, self.variables, self.supports, self.program, self._texts)
        return self._derived(self.compiled.extended(block, (questions.ANSWER,), self.options))

    def _texts(self) -> dict[str, list[str]]:
        texts = (own for own in map(self.marginal, self.keys) if own._has_text)
        return {
            own.variables[0]: [v for (v,) in own._ask(lambda s: s.points(MAX_TABLE_ROWS)) if isinstance(v, str)]
            for own in texts
        }

    @property
    def _has_text(self) -> bool:
        is_possible = self.has_masses and not self.supports[self.variables[0]].is_whole
        return is_possible and self._ask(
            lambda own: any(isinstance(v, str) for (v,) in own.points(listing.MOST_DEFAULT_MASSES))
        )

    def _derived(self, compiled: Compiled) -> PosteriorValues:
        derived = type(self)(compiled)
        self._notes |= dict.fromkeys(derived.notes)
        return derived

    @answer
    def probability(self, event: Question) -> Value:
        """The posterior probability of an event about any variables at the end, such as "X > 3 and Y = 0"."""
        return self.asking(event, is_event=True).mass(1)

    @answer
    def expectation(self, function: Question) -> Value | None:
        """The posterior mean of an expression in any variables at the end, or of a function of the results."""
        return self.asking(function, is_event=False).mean

    @property
    def keys(self) -> tuple[Hashable, ...]:
        """What the results are known by: their keys or positions, or else their names."""
        is_whole = self.variables == self.program.returned
        return self.program.keys if is_whole and self.program.keys is not None else self.variables

    @answer
    def marginal(self, name: Hashable) -> PosteriorValues:
        """The posterior of a result by its key or position, or of any variable at the end by its name."""
        if name in self.keys:
            name = self.variables[self.keys.index(name)]
        elif isinstance(name, int) and -len(self.variables) <= name < len(self.variables):
            name = self.variables[name]
        if not isinstance(name, str) or name not in self.supports:
            known = [own for own in self.supports if not own.startswith("#")]
            raise InputError(f"the program has no variable {name!r}{suggestion(str(name), known)}")
        return self if self.variables == (name,) else type(self)(self.compiled, (name,))

    @answer
    def covariance(self, first: Hashable | None = None, second: Hashable | None = None) -> Value | None:
        """Of two variables; by default of the two that are returned."""
        if first is None or second is None:
            if len(self.variables) != 2 or (first, second) != (None, None):
                raise InputError("name two variables, or return exactly two")
            first, second = self.keys
        pair = self.marginal(first).variables + self.marginal(second).variables
        if pair[0] == pair[1]:
            return self.marginal(first).variance
        return self.compiled.ask(pair, lambda solution: solution.covariance())

    @property
    def symbols(self) -> list[str]:
        """The symbols of `gf`, one for each returned variable."""
        letters = itertools.chain("xyz", (f"x{index}" for index in itertools.count(4)))
        return free_symbols(([letter] for letter, _ in zip(letters, self.variables, strict=False)), self.program)

    @property
    @answer
    def gf(self) -> Value:
        """E[x^X] for a count, and otherwise E[exp(xX)]. It is exact in every mode."""
        return self.function_in(tuple(self.symbols))

    @answer
    def function_in(self, symbols: tuple[str, ...]) -> Value:
        points = list(map(parameter, symbols))
        return exact_value(
            self._ask(lambda own: _tabulated(own, "generating function").function(points, self.continuous))
        )

    @property
    @answer
    def law(self) -> Law | None:
        """The law by name, if it has one."""
        from exactprob.programs.results.formulas.laws import law_of

        if self.is_joint or self._has_text:
            return None
        return self._ask(lambda own: law_of(own, self.continuous[0]) if isinstance(own, Tabulated) else None)

    @property
    @answer
    def pmf(self) -> Formula:
        """The mass as a formula, valid for every k ≥ 0. It is exact in every mode."""
        from exactprob.programs.results.formulas.results import pmf_of

        self._require_single("a formula for the masses")
        if not self.is_count[0]:
            kind = "no count" if self.has_masses else "continuous"
            raise InputError(f"a formula for the masses is for a discrete result, and {self.variables[0]} is {kind}")
        return self._ask(
            lambda own: pmf_of(_tabulated(own, "formula for the masses"), self.law, self.compiled.has_reals)
        )

    @property
    @answer
    def density(self) -> Density:
        """The density and the point masses of a continuous result. They are exact in every mode."""
        from exactprob.programs.results.formulas.densities import Density

        self._require_single("a density")
        if self.is_count[0] or self._has_text:
            raise InputError(f"a density is for a continuous result, and {self.variables[0]} is discrete")
        name = self.variables[0]
        return Density(self._integrated.curves, name, self.symbols[0], self.supports[name])

    @property
    @answer
    def _integrated(self) -> IntegralSolution:
        from exactprob.programs.results.continuous import solution_with_curves

        return solution_with_curves(self.compiled, self.variables, lambda: self._ask(_itself))

    def _ask_of_one(self, question: Callable[[Solution], _Result]) -> _Result:
        return self._ask(question) if self.has_masses or self.is_joint else question(self._integrated)

    @property
    @answer
    def nontermination(self) -> Value | None:
        """The prior probability of a run that never ends. None for a program without `while`."""
        if not variants.contains(self.program.body, While):
            return None
        compiled, names = self._without_rejection()
        return compiled.lost(names)

    @property
    def lost(self) -> Value | None:
        """1 − evidence."""
        return self.compiled.lost(self._first)

    def _without_rejection(self) -> tuple[Compiled, tuple[str, ...]]:
        """A program whose evidence is the probability that this one ends, and the variables to solve it for."""
        body: Block = self.program.body
        if not variants.contains(body, Observe) and not self.densities:
            return self.compiled, self._first
        ending = dataclasses.replace(self.program, body=variants.without_rejection(body), returned=(), keys=None)
        return Compiled(ending, self.options), ()

    @property
    @answer
    def trace(self) -> list[TraceStep]:
        return traced(self.program)


def _itself(solution: Solution) -> Solution:
    return solution
