"""Every answer about a program as a Value, computed when it is first asked for."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from gmpy2 import mpq

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import exact_value
from exactprob.exact.rationals import brief, to_rational
from exactprob.exact.values import Value
from exactprob.programs.language import walks
from exactprob.programs.language.checks import check
from exactprob.programs.language.parser import parse_event
from exactprob.programs.language.supports import Support
from exactprob.programs.language.syntax import Program
from exactprob.programs.limits import MAX_MOMENT_ORDER, MAX_QUANTILE, MAX_TABLE_ROWS
from exactprob.programs.results import variants
from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.solving import Options, solve
from exactprob.programs.results.summaries import Summaries
from exactprob.programs.results.trace import TraceStep, free_symbols, traced
from exactprob.support.arguments import natural
from exactprob.support.errors import InputError, LimitError, suggestion
from exactprob.support.progress import time_limited

if TYPE_CHECKING:
    from exactprob.programs.results.formulas.densities import Density
    from exactprob.programs.results.formulas.expressions import Formula
    from exactprob.programs.results.formulas.laws import Law
    from exactprob.programs.results.ranges.results import Ranges

_DEFAULT_TAIL = mpq(1, 256)
_MOST_DEFAULT_MASSES = 1000
_MASSES_WITH_PARAMETERS = 10

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def answer(
    method: Callable[Concatenate[PosteriorValues, _Arguments], _Result],
) -> Callable[Concatenate[PosteriorValues, _Arguments], _Result]:
    """Remember a method's results, and run it under the time limit and the clock."""

    @functools.wraps(method)
    def remembering(self: PosteriorValues, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        key = method.__name__, arguments, tuple(options.items()), tuple(map(type, arguments))
        if key not in self._known:
            started, before = time.perf_counter(), self.seconds
            # A cut-off loop has had its time, and left enough to be read.
            with time_limited(None if self.is_cut_off else self.options.time_limit):
                self._known[key] = method(self, *arguments, **options)
            self.seconds = before + time.perf_counter() - started
        return self._known[key]

    return remembering


class PosteriorValues:
    """An undefined value is None. What describes one discrete variable is None or empty for any other result."""

    def __init__(self, program: Program, supports: Mapping[str, Support], options: Options) -> None:
        self.program, self.supports, self.options = program, supports, options
        self.variables = program.returned
        self.continuous = [supports[name].continuous for name in self.variables]
        self._known: dict[Any, Any] = {}
        self._solved: Summaries | CutOffSummaries | None = None
        started = time.perf_counter()
        with time_limited(options.time_limit):
            self.is_cut_off = self._summaries.is_cut_off
        # Side questions about a cut-off program are answered to the depth that it reached.
        self.depth = self._summaries.answers.depth
        self.options = dataclasses.replace(options, unroll=self.depth) if self.is_cut_off else options
        self.seconds = time.perf_counter() - started

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_solved": None}

    @property
    def _summaries(self) -> Summaries | CutOffSummaries:
        if self._solved is None:
            self._solved = self._solution(self.program)
        return self._solved

    def _solution(self, program: Program) -> Summaries | CutOffSummaries:
        supports = [self.supports.get(name, Support(0, 1)) for name in program.returned]
        return solve(program, program.returned, supports, self.options)

    @property
    def is_joint(self) -> bool:
        return len(self.variables) > 1

    @property
    def has_masses(self) -> bool:
        return not any(self.continuous)

    def _single(self, what: str, discrete: bool = False) -> Summaries | CutOffSummaries:
        if self.is_joint:
            raise InputError(f"{what} is for one variable, and the program returns several; take a marginal first")
        if discrete and not self.has_masses:
            raise InputError(f"{what} is for a discrete result, and {self.variables[0]} is continuous")
        return self._summaries

    @property
    @answer
    def evidence(self) -> Value:
        return self._summaries.evidence()

    @property
    def mean(self) -> Value | None:
        return None if self.is_joint else self.moment(1)

    @property
    def variance(self) -> Value | None:
        return None if self.is_joint else self.moment(2, central=True)

    @property
    @answer
    def skewness(self) -> Value | None:
        return None if self.is_joint else self._summaries.standardised(3)

    @property
    @answer
    def kurtosis(self) -> Value | None:
        return None if self.is_joint else self._summaries.standardised(4)

    @answer
    def moment(self, order: int, *, central: bool = False) -> Value | None:
        return self._single("a moment").moment(natural(order, "the order of a moment", MAX_MOMENT_ORDER), central)

    @property
    @answer
    def limit(self) -> int:
        """How many masses are listed."""
        if self.is_joint or not self.has_masses:
            return 0
        if self.options.limit is not None:
            return self.options.limit
        summaries = self._summaries
        if summaries.highs[0] is not None and summaries.highs[0] < MAX_TABLE_ROWS:
            return summaries.highs[0] + 1
        if self.program.parameters:
            return _MASSES_WITH_PARAMETERS
        return summaries.count_reaching(1 - _DEFAULT_TAIL, _MOST_DEFAULT_MASSES, surely=False) or _MOST_DEFAULT_MASSES

    @property
    @answer
    def masses(self) -> dict[Any, Value]:
        """By value, or by tuple of values for a joint result."""
        if not self.has_masses:
            return {}
        if not self.is_joint:
            return dict(enumerate(self._summaries.masses(self.limit)))
        counts = [self.marginal(name).limit for name in self.variables]
        return dict(zip(itertools.product(*map(range, counts)), self._summaries.joint_masses(counts), strict=True))

    @property
    @answer
    def tail(self) -> Value | None:
        """The probability of the values that `masses` leaves out."""
        if not self.has_masses:
            return None
        if not self.is_joint:
            return self._summaries.tail(self.limit)
        return self.probability(" or ".join(f"{name} >= {self.marginal(name).limit}" for name in self.variables))

    @answer
    def mass(self, *values: int) -> Value:
        checked = [natural(value, "a value") for value in values]
        if len(values) != len(self.variables):
            raise TypeError(f"mass takes one value for each of {', '.join(self.variables)}")
        if self.is_joint:
            return self.probability(" and ".join(map("{} = {}".format, self.variables, checked)))
        return self._single("a mass", discrete=True).mass(checked[0])

    @answer
    def derivative(self, order: int) -> Value | None:
        """Of the posterior generating function, at 0: k!·P(X = k), or the k-th moment if X is continuous."""
        summaries, order = self._single("a derivative"), natural(order, "the order of a derivative", MAX_QUANTILE)
        return summaries.mass(order, math.factorial(order)) if self.has_masses else self.moment(order)

    @answer
    def cdf(self, value: int) -> Value:
        """P(X ≤ value)."""
        summaries, value = self._single("a cumulative probability", discrete=True), natural(value, "a value")
        return summaries.head(1 + (value if summaries.highs[0] is None else min(value, summaries.highs[0])))

    @answer
    def quantile(self, level: Any) -> int:
        """The least k with P(X ≤ k) ≥ level."""
        summaries, level = self._single("a quantile", discrete=True), to_rational(level)
        if not 0 < level <= 1 or (level == 1 and summaries.highs[0] is None):
            raise InputError(f"the level of a quantile must be above 0 and below 1, not {brief(level)}")
        if self.program.parameters:
            raise InputError("a quantile needs numbers for the parameters; fix them with --set")
        high = summaries.highs[0]
        count = summaries.count_reaching(level, MAX_QUANTILE if high is None else min(high + 1, MAX_QUANTILE))
        if count is not None:
            return count - 1
        if high is None or high >= MAX_QUANTILE:
            raise LimitError(f"the quantile is over the limit of {MAX_QUANTILE:,}")
        # Rounding left the sum of all masses just short of the level.
        return high

    def interval(self, level: Any = "0.95") -> tuple[int, int]:
        """The central credible interval, ends included, which has at least this probability."""
        if not 0 < (level := to_rational(level)) < 1:
            raise InputError(f"the level of an interval must be above 0 and below 1, not {brief(level)}")
        upper = self.quantile((1 + level) / 2)
        return self.quantile((1 - level) / 2), upper

    @answer
    def probability(self, event: str) -> Value:
        """The posterior probability of an event about any variables at the end, such as "X > 3 and Y = 0"."""
        if not isinstance(event, str):
            raise TypeError(f"an event is text, such as 'X > 3', not {type(event).__name__}")
        program = variants.flagging(self.program, parse_event(event, self.program))
        check(program)
        return self._solution(program).mass(1)

    @answer
    def marginal(self, name: str) -> PosteriorValues:
        """The posterior of one variable at the end, returned or not."""
        if name not in self.supports:
            raise InputError(
                f"the program has no variable {name!r}{suggestion(str(name), walks.variables(self.program))}"
            )
        return PosteriorValues(dataclasses.replace(self.program, returned=(name,)), self.supports, self.options)

    @answer
    def covariance(self, first: str | None = None, second: str | None = None) -> Value | None:
        """Of two variables; by default of the two that are returned."""
        if first is None or second is None:
            if len(self.variables) != 2 or (first, second) != (None, None):
                raise InputError("name two variables, or return exactly two")
            first, second = self.variables
        if self.marginal(first) is self.marginal(second):
            return self.marginal(first).variance
        pair = (first, second)
        same = self.variables == pair
        return (
            self._summaries if same else self._solution(dataclasses.replace(self.program, returned=pair))
        ).covariance()

    @property
    def symbols(self) -> list[str]:
        """The symbols of `gf`, one for each returned variable."""
        letters = itertools.chain("xyz", (f"x{index}" for index in itertools.count(4)))
        return free_symbols(([letter] for letter, _ in zip(letters, self.variables, strict=False)), self.program)

    @property
    @answer
    def gf(self) -> Value:
        """E[x^X], or E[exp(xX)] for a continuous X. It is exact in every mode."""
        return exact_value(self._summaries.function([parameter(symbol) for symbol in self.symbols], self.continuous))

    @property
    @answer
    def ranges(self) -> Ranges | None:
        """Lower and upper answers, if there are parameters and each has a range."""
        if not self.program.parameters or not all(declared.range for declared in self.program.parameters):
            return None
        from exactprob.programs.results.ranges.results import Ranges

        return Ranges(self)

    @property
    @answer
    def law(self) -> Law | None:
        """The law by name, if it has one."""
        from exactprob.programs.results.formulas.laws import law_of

        return None if self.is_joint else law_of(self._summaries, not self.has_masses)

    @property
    @answer
    def pmf(self) -> Formula:
        """The mass as a formula, valid for every k ≥ 0. It is exact in every mode."""
        from exactprob.programs.results.formulas.results import pmf_of

        return pmf_of(self, self._single("a formula for the masses", discrete=True))

    @property
    @answer
    def density(self) -> Density:
        """The density and the point masses of a continuous result. They are exact in every mode."""
        from exactprob.programs.results.formulas.results import density_of

        return density_of(self, self._single("a density"))

    @property
    @answer
    def nontermination(self) -> Value | None:
        """The prior probability of a run that never ends. None for a program without `while`."""
        if not variants.loops(self.program.body):
            return None
        rejects = variants.rejects(self.program.body)
        return (self._solution(variants.without_rejection(self.program)) if rejects else self._summaries).lost()

    @property
    @answer
    def trace(self) -> list[TraceStep]:
        return traced(self.program)
