"""The result of a program, as users see it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import exact_value
from exactprob.exact.values import Mode, Value
from exactprob.programs.core.operators import Constant
from exactprob.programs.results.measure import Point
from exactprob.programs.results.questions import Question
from exactprob.programs.results.trace import TraceStep
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.presentation import Presentable
from exactprob.support.progress import time_limited, timed

if TYPE_CHECKING:
    from exactprob.programs.results.formulas.laws import Law
    from exactprob.programs.results.ranges.results import Ranges


# What users compute with: an mpq, a SymPy expression, an Enclosure, a float, or None where there is no value.
Answer = Any


def _plain(item: Value | Constant | tuple[Constant | float | Value, ...] | float | None) -> Answer:
    if isinstance(item, tuple):
        return tuple(map(_plain, item))
    if isinstance(item, (Form, Ratio)):
        item = exact_value(item)
    return item.number if isinstance(item, Value) else item


class Posterior(Presentable):
    """The posterior of a program. Each answer is computed when it is first asked for.

    In exact mode a number is a `gmpy2.mpq` if it is rational and a SymPy expression otherwise; in certified mode it is
    an `Enclosure`, and in float mode a float. An undefined one is None. `values` has the same answers as objects that
    give digits, size and status without building a closed form.
    """

    def __init__(self, values: PosteriorValues, parse_seconds: float = 0.0, notes: tuple[str, ...] = ()) -> None:
        self.values = values
        self._parse_seconds = parse_seconds
        self._notes = notes
        self._ranges: Ranges | None = None

    def _number(self, item: Value | Constant | Point | float | None) -> Answer:
        # Building a long closed form in SymPy takes time too.
        with time_limited(self.values.options.time_limit):
            return _plain(item)

    def _numbers(self, values: Mapping[Constant | Point | Value, Value]) -> dict[Answer, Answer]:
        with time_limited(self.values.options.time_limit):
            return {_plain(key): value.number for key, value in timed(values.items(), "writing out the answers")}

    def __repr__(self) -> str:
        return f"<Posterior of {self.variable}, {self.mode} mode>"

    @property
    def mode(self) -> Mode:
        return self.values.options.mode

    @property
    def digits(self) -> int:
        return self.values.options.digits

    @property
    def variables(self) -> tuple[str, ...]:
        return self.values.variables

    @property
    def variable(self) -> str:
        return ", ".join(self.variables)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(declared.name for declared in self.values.program.parameters)

    @property
    def seconds(self) -> dict[str, float]:
        """The time spent on reading the program, and on the answers so far."""
        return {"parse": self._parse_seconds, "infer": self.values.seconds}

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.values.program.notes, *self._notes, *self.values.options.floats.notes, *self.values.notes)

    @property
    def evidence(self) -> Answer:
        """The probability that a run ends and passes every observation; a density if one was of a continuous value."""
        return self._number(self.values.evidence)

    @property
    def mean(self) -> Answer:
        return self._number(self.values.moment(1))

    @property
    def variance(self) -> Answer:
        return self._number(self.values.moment(2, central=True))

    @property
    def sd(self) -> Answer:
        return self._number(self.values.sd)

    @property
    def skewness(self) -> Answer:
        return self._number(self.values.skewness)

    @property
    def kurtosis(self) -> Answer:
        """μ₄/σ⁴, not the excess."""
        return self._number(self.values.kurtosis)

    def moment(self, order: int, *, central: bool = False) -> Answer:
        return self._number(self.values.moment(order, central=central))

    @property
    def masses(self) -> dict[Any, Any]:
        """The first masses by value, or by tuple of values for a joint result. Empty for a continuous one."""
        with time_limited(self.values.options.time_limit):
            return self._numbers(self.values.masses)

    @property
    def tail(self) -> Answer:
        """The probability of the values that `masses` leaves out."""
        return self._number(self.values.tail)

    def mass(self, *values: object) -> Answer:
        return self._number(self.values.mass(*values))

    def derivative(self, order: int) -> Answer:
        """The derivative of `gf` at 0."""
        return self._number(self.values.derivative(order))

    @property
    def gf(self) -> Answer:
        """E[x^X], or E[exp(xX)] for a continuous X, as a SymPy expression."""
        from exactprob.exact.closed.symbolic import to_sympy

        function = self.values.gf.number
        return function if hasattr(function, "free_symbols") else to_sympy(function)

    def cdf(self, value: object) -> Answer:
        """P(X ≤ value)."""
        return self._number(self.values.cdf(value))

    def quantile(self, level: object) -> Answer:
        """The least x with P(X ≤ x) ≥ level."""
        return self._number(self.values.quantile(level))

    def interval(self, level: object = "0.95") -> tuple[Answer, Answer]:
        """The central credible interval, ends included, which has at least this probability."""
        return self._number(self.values.interval(level))

    @property
    def most_probable(self) -> Answer:
        """The value of greatest mass, jointly and in the model's own shape for several results; or a density's mode."""
        return self._shaped(self.values.most_probable)

    def sample(self, n: int, seed: int | None = None) -> list[Answer]:
        """Independent draws from the posterior. Those of a continuous result are floats."""
        return list(map(self._shaped, self.values.sample(n, seed)))

    def _shaped(self, point: tuple[Constant | float | Value, ...]) -> Answer:
        values, keys = _plain(point), self.values.keys
        if self.values.program.keys is not keys:
            return values if self.values.is_joint else values[0]
        return values if keys == tuple(range(len(keys))) else dict(zip(keys, values, strict=True))

    def probability(self, event: Question) -> Answer:
        """Of an event: text about any variables at the end, such as "X > 3 and Y = 0", or a function of the results."""
        return self._number(self.values.probability(event))

    def expectation(self, function: Question) -> Answer:
        """The mean of a function of the results, or of text in any variables at the end, such as "max(X, Y)"."""
        return self._number(self.values.expectation(function))

    def marginal(self, name: Hashable) -> Posterior:
        """The posterior of a result by its key or position, or of any variable at the end by its name."""
        return Posterior(self.values.marginal(name), self._parse_seconds, self._notes)

    @property
    def marginals(self) -> dict[Hashable, Posterior]:
        """The posterior of each result, by its key, position or name."""
        return {key: self.marginal(key) for key in self.values.keys}

    def covariance(self, first: Hashable | None = None, second: Hashable | None = None) -> Answer:
        """Of two variables; by default of the two that are returned."""
        return self._number(self.values.covariance(first, second))

    @property
    def ranges(self) -> Ranges | None:
        """Lower and upper answers, if there are parameters and each has a range."""
        if self._ranges is None and self.values.program.parameters:
            from exactprob.programs.results.ranges.results import ranges_of

            self._ranges = ranges_of(self.values)
        return self._ranges

    @property
    def law(self) -> Law | None:
        """The law by name, such as 2 + Poisson(18), if it has one."""
        return self.values.law

    def pmf(self, k: Any = None) -> Answer:
        """The mass as a SymPy formula in a symbol, valid for every k ≥ 0; or the mass at an integer."""
        return self.mass(k) if hasattr(k, "__index__") else self.values.pmf.at(k)

    def density(self, x: Any = None) -> Answer:
        """The density as a SymPy formula in a symbol, or at a number. `point_masses` has what it leaves out."""
        return self.values.density.at(x)

    @property
    def point_masses(self) -> dict[Any, Any]:
        """The single values of a continuous result that have positive probability."""
        return self._numbers(dict(self.values.density.atoms))

    @property
    def nontermination(self) -> Answer:
        """The prior probability of a run that never ends. None for a program without `while`."""
        return self._number(self.values.nontermination)

    @property
    def trace(self) -> list[TraceStep]:
        """The generating function after each top-level statement, and last the normalised one."""
        return self.values.trace
