"""The result of a program, as users see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from exactprob.exact.values import Mode, Value
from exactprob.programs.results.trace import TraceStep
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.presentation import Presentable

if TYPE_CHECKING:
    from exactprob.programs.results.formulas.laws import Law
    from exactprob.programs.results.ranges.results import Ranges


def _number(value: Value | None) -> Any:
    return None if value is None else value.number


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
        notes = [*self.values.program.notes, *self._notes, *self.values.options.floats.notes]
        if self.values.is_cut_off:
            notes.append(
                f"a loop has no exact solution and was unrolled (depth {self.values.depth:,}); values are enclosed"
            )
            if any(self.values.supports[name].high is None for name in self.variables):
                notes.append("the runs that were cut off may end on any value, so the moments have no upper bound")
        return tuple(notes)

    @property
    def evidence(self) -> Any:
        """The probability that a run ends and passes every observation."""
        return _number(self.values.evidence)

    @property
    def mean(self) -> Any:
        return _number(self.values.moment(1))

    @property
    def variance(self) -> Any:
        return _number(self.values.moment(2, central=True))

    @property
    def skewness(self) -> Any:
        return _number(self.values.skewness)

    @property
    def kurtosis(self) -> Any:
        """μ₄/σ⁴, not the excess."""
        return _number(self.values.kurtosis)

    def moment(self, order: int, *, central: bool = False) -> Any:
        return _number(self.values.moment(order, central=central))

    @property
    def masses(self) -> dict[Any, Any]:
        """The first masses by value, or by tuple of values for a joint result. Empty for a continuous one."""
        return {value: mass.number for value, mass in self.values.masses.items()}

    @property
    def tail(self) -> Any:
        """The probability of the values that `masses` leaves out."""
        return _number(self.values.tail)

    def mass(self, *values: int) -> Any:
        return _number(self.values.mass(*values))

    def derivative(self, order: int) -> Any:
        """The derivative of `gf` at 0."""
        return _number(self.values.derivative(order))

    @property
    def gf(self) -> Any:
        """E[x^X], or E[exp(xX)] for a continuous X, as a SymPy expression."""
        from exactprob.exact.closed.symbolic import to_sympy

        function = self.values.gf.number
        return function if hasattr(function, "free_symbols") else to_sympy(function)

    def cdf(self, value: int) -> Any:
        """P(X ≤ value)."""
        return _number(self.values.cdf(value))

    def quantile(self, level: Any) -> int:
        """The least k with P(X ≤ k) ≥ level."""
        return self.values.quantile(level)

    def interval(self, level: Any = "0.95") -> tuple[int, int]:
        """The central credible interval, ends included, which has at least this probability."""
        return self.values.interval(level)

    def probability(self, event: str) -> Any:
        """The posterior probability of an event about any variables at the end, such as "X > 3 and Y = 0"."""
        return _number(self.values.probability(event))

    def marginal(self, name: str) -> Posterior:
        """The posterior of one variable at the end, returned or not."""
        return Posterior(self.values.marginal(name), self._parse_seconds, self._notes)

    def covariance(self, first: str | None = None, second: str | None = None) -> Any:
        """Of two variables; by default of the two that are returned."""
        return _number(self.values.covariance(first, second))

    @property
    def ranges(self) -> Ranges | None:
        """Lower and upper answers, if there are parameters and each has a range."""
        return self.values.ranges

    @property
    def law(self) -> Law | None:
        """The law by name, such as 2 + Poisson(18), if it has one."""
        return self.values.law

    def pmf(self, k: Any = None) -> Any:
        """The mass as a SymPy formula in a symbol, valid for every k ≥ 0; or the mass at an integer."""
        return self.mass(k) if hasattr(k, "__index__") else self.values.pmf.at(k)

    def density(self, x: Any = None) -> Any:
        """The density as a SymPy formula in a symbol, or at a number. `point_masses` has what it leaves out."""
        return self.values.density.at(x)

    @property
    def point_masses(self) -> dict[Any, Any]:
        """The single values of a continuous result that have positive probability."""
        return {position.number: mass.number for position, mass in self.values.density.atoms}

    @property
    def nontermination(self) -> Any:
        """The prior probability of a run that never ends. None for a program without `while`."""
        return _number(self.values.nontermination)

    @property
    def trace(self) -> list[TraceStep]:
        """The generating function after each top-level statement, and last the normalised one."""
        return self.values.trace
