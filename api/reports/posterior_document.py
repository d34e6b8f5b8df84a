"""The answers about a program that a report holds, as the JSON document of the result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from exactprob.exact.errors import LimitError
from exactprob.exact.progress import TimeLimitError, time_limited
from exactprob.programs.results.posterior import Posterior
from exactprob.programs.results.values import PosteriorValues
from exactprob.reports.tables import RESULT_FORMAT, Annotated, Document, Formula

SUMMARIES = ("mean", "variance", "skewness", "kurtosis")


class Wanted(NamedTuple):
    """What to report beside the evidence and the summaries."""

    masses: bool = True
    derivative: int | None = None
    moments: Sequence[int] = ()
    central_moments: Sequence[int] = ()
    cdf: Sequence[int] = ()
    quantiles: Sequence[Any] = ()
    intervals: Sequence[Any] = ()
    events: Sequence[str] = ()
    gf: bool = False
    pmf: bool = False
    density: bool = False
    trace: bool = False


def posterior_document(posterior: Posterior, wanted: Wanted) -> Document:
    """An answer that is past a limit is left out with a note, since the others still stand."""
    values, notes = posterior.values, []
    document: Document = {
        "format": RESULT_FORMAT,
        "mode": posterior.mode,
        "variable": posterior.variable,
        "evidence": values.evidence,
    }
    for what, compute in _sections(values, wanted):
        try:
            document |= compute()
        except TimeLimitError:
            raise
        except LimitError as error:
            notes.append(f"{what} could not be given: {error}")
    seconds = {stage: round(taken, 6) for stage, taken in posterior.seconds.items()}
    return document | {"seconds": seconds, "notes": [*posterior.notes, *notes]}


def _sections(values: PosteriorValues, wanted: Wanted) -> list[tuple[str, Callable[[], Document]]]:
    def each(key: str, arguments: Sequence[Any], compute: Callable[[Any], Any]) -> Document:
        return {key: {str(argument): compute(argument) for argument in arguments}} if arguments else {}

    def central(order: int) -> Any:
        return values.moment(order, central=True)

    sections: list[tuple[Any, str, Callable[[], Document]]] = [
        (True, "the moments", lambda: _summaries(values)),
        (values.is_joint, "the marginals", lambda: _joint(values)),
        (True, "the chance of not ending", lambda: _nontermination(values)),
        (True, "a probability", lambda: each("probabilities", wanted.events, values.probability)),
        (True, "a moment", lambda: each("moments", wanted.moments, values.moment)),
        (True, "a central moment", lambda: each("central_moments", wanted.central_moments, central)),
        (wanted.masses, "the masses", lambda: _masses(values)),
        (True, "a cumulative probability", lambda: each("cdf", wanted.cdf, values.cdf)),
        (True, "a quantile", lambda: each("quantiles", wanted.quantiles, values.quantile)),
        (True, "an interval", lambda: each("intervals", wanted.intervals, values.interval)),
        (wanted.derivative is not None, "the derivative", lambda: _derivative(values, wanted.derivative or 0)),
        (values.program.parameters, "the ranges", lambda: _ranges(values, wanted.masses)),
        (wanted.gf, "the generating function", lambda: _generating_function(values)),
        (wanted.pmf, "a formula for the masses", lambda: _pmf(values)),
        (wanted.density, "the density", lambda: _density(values)),
        (wanted.trace, "the trace", lambda: _trace(values)),
    ]
    return [(what, compute) for is_wanted, what, compute in sections if is_wanted]


def _summaries(values: PosteriorValues) -> Document:
    return {name: getattr(values, name) for name in SUMMARIES}


def _joint(values: PosteriorValues) -> Document:
    marginals = {"marginals": {name: _summaries(values.marginal(name)) for name in values.variables}}
    return marginals | ({"covariance": values.covariance()} if len(values.variables) == 2 else {})


def _nontermination(values: PosteriorValues) -> Document:
    """This may run the loops again. If they were cut off for time, it must not cost the enclosures that are in hand."""
    limit = values.options.time_limit
    try:
        with time_limited(max(limit - values.seconds, 0.5) if limit and values.is_cut_off else None):
            return {} if values.nontermination is None else {"nontermination": values.nontermination}
    except TimeLimitError as error:
        raise LimitError(error.cause) from None


def _key(value: int | tuple[int, ...]) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _masses(values: PosteriorValues) -> Document:
    return {"masses": {_key(value): mass for value, mass in values.masses.items()}, "tail": values.tail}


def _derivative(values: PosteriorValues, order: int) -> Document:
    return {"derivative": values.derivative(order), "derivative_order": order}


def _ranges(values: PosteriorValues, with_masses: bool) -> Document:
    if (ranges := getattr(values, "ranges", None)) is None:
        return {}
    masses = {_key(value): _range(each) for value, each in ranges.masses.items()} if with_masses else {}
    return {"ranges": {"mean": ranges.mean and _range(ranges.mean), "masses": masses}}


def _range(ends: Any) -> Document:
    sides = {"lower": ends.least, "upper": ends.greatest}
    return {side: Annotated(end.value, {"attained": end.attained, "at": end.point}) for side, end in sides.items()}


def _generating_function(values: PosteriorValues) -> Document:
    kinds = zip(values.symbols, values.variables, values.continuous, strict=True)
    factors = (f"exp({symbol} {name})" if continuous else f"{symbol}^{name}" for symbol, name, continuous in kinds)
    return {"gf": Formula(values.gf), "gf_of": f"E[{' '.join(factors)}]"}


def _pmf(values: PosteriorValues) -> Document:
    formula = {"pmf": Formula(values.pmf), "pmf_of": f"P({values.variables[0]} = {values.pmf.symbol})"}
    return formula | _law(values)


def _density(values: PosteriorValues) -> Document:
    density = values.density
    atoms = [{"at": position, "mass": mass} for position, mass in density.atoms]
    formula = {"density": Formula(density), "density_of": f"density at {density.symbol}", "point_masses": atoms}
    return formula | _law(values)


def _law(values: PosteriorValues) -> Document:
    return {"law": None if values.law is None else str(values.law)}


def _trace(values: PosteriorValues) -> Document:
    return {"trace": [step._asdict() | {"gf": Formula(step.gf)} for step in values.trace]}
