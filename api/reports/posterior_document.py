"""The answers about a program that a report holds, as the JSON document of the result."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from exactprob.exact.closed.values import exact_value
from exactprob.exact.values import Value
from exactprob.programs.core.operators import Constant
from exactprob.programs.results.posterior import Posterior
from exactprob.programs.results.values import PosteriorValues
from exactprob.reports.tables import RESULT_FORMAT, Annotated, Document, Formula
from exactprob.support.errors import LimitError
from exactprob.support.progress import TimeLimitError, time_limited

SUMMARIES = ("mean", "variance", "skewness", "kurtosis")


class Wanted(NamedTuple):
    """What to report beside the evidence and the summaries."""

    masses: bool = True
    joint: bool = False
    most_probable: bool = False
    derivative: int | None = None
    moments: Sequence[int] = ()
    central_moments: Sequence[int] = ()
    cdf: Sequence[object] = ()
    quantiles: Sequence[Any] = ()
    intervals: Sequence[Any] = ()
    events: Sequence[str] = ()
    expectations: Sequence[str] = ()
    gf: bool = False
    pmf: bool = False
    density: bool = False
    trace: bool = False


def posterior_document(posterior: Posterior, wanted: Wanted) -> Document:
    values, notes = posterior.values, list[str]()

    def unasked(what: str, compute: Callable[[PosteriorValues], Document]) -> Document:
        """What is given by default is left out with a note if it is past a limit, since the rest still stands."""
        try:
            return compute(values)
        except TimeLimitError:
            raise
        except LimitError as error:
            notes.append(f"{what} could not be given: {error}")
            return {}

    document: Document = {"format": RESULT_FORMAT, "mode": posterior.mode, "variable": posterior.variable}
    document |= {"evidence": values.evidence} | ({"evidence_is_density": True} if values.densities else {})
    # A model that returns a container is reported by its marginals, and an SGCL program by its joint masses too.
    by_marginals = values.is_joint and values.program.keys is not None and not wanted.joint
    document |= unasked(
        "the moments", partial(_joint, with_masses=by_marginals and wanted.masses) if values.is_joint else _summaries
    )
    document |= unasked("the chance of not ending", _nontermination)
    asked = _asked(values, wanted)
    if values.is_joint:
        for key in values.keys:
            if own := _asked_of_one(values.marginal(key), wanted):
                document.setdefault("marginals", {}).setdefault(str(key), {}).update(own)
    if wanted.masses and not by_marginals:
        document |= unasked("the masses", _masses) if values.options.limit is None else _masses(values)
    document |= unasked("the ranges", lambda _: _ranges(posterior, with_masses="masses" in document))
    document |= asked
    started = time.perf_counter()
    _settle(document)
    seconds = posterior.seconds | {"infer": posterior.seconds["infer"] + time.perf_counter() - started}
    return document | {
        "seconds": {stage: round(taken, 6) for stage, taken in seconds.items()},
        "notes": [*posterior.notes, *notes],
    }


def _settle(item: Any) -> None:
    """A closed form is put in lowest terms when it is first measured. That is inference, and is timed as such."""
    if isinstance(item, Value):
        item.size()
    elif isinstance(item, dict):
        for entry in item.values():
            _settle(entry)


def _answered(**lists: tuple[Sequence[Any], Callable[[Any], object]]) -> Document:
    return {key: {str(at): compute(at) for at in ats} for key, (ats, compute) in lists.items() if ats}


def _asked_of_one(values: PosteriorValues, wanted: Wanted) -> Document:
    """With several results, each is asked these."""
    return _answered(
        moments=(wanted.moments, values.moment),
        central_moments=(wanted.central_moments, partial(values.moment, central=True)),
        cdf=(wanted.cdf, values.cdf),
        quantiles=(wanted.quantiles, lambda level: _cell(values.quantile(level))),
        intervals=(wanted.intervals, lambda level: tuple(map(_cell, values.interval(level)))),
    )


def _asked(values: PosteriorValues, wanted: Wanted) -> Document:
    document = _answered(
        probabilities=(wanted.events, values.probability), expectations=(wanted.expectations, values.expectation)
    )
    document |= {} if values.is_joint else _asked_of_one(values, wanted)
    if wanted.most_probable:
        document["most_probable"] = {
            str(key): _cell(v) for key, v in zip(values.keys, values.most_probable, strict=True)
        }
    if wanted.derivative is not None:
        document |= {"derivative": values.derivative(wanted.derivative), "derivative_order": wanted.derivative}
    formulas = (wanted.gf, _generating_function), (wanted.pmf, _pmf), (wanted.density, _density), (wanted.trace, _trace)
    for is_wanted, compute in formulas:
        document |= compute(values) if is_wanted else {}
    return document


def _summaries(values: PosteriorValues) -> Document:
    return {name: getattr(values, name) for name in SUMMARIES}


def _cell(value: Constant | Value) -> int | str | Value:
    return value if isinstance(value, (int, str, Value)) else exact_value(value)


def _joint(values: PosteriorValues, with_masses: bool) -> Document:
    parts = {str(key): values.marginal(key) for key in values.keys}
    marginals = {key: _summaries(own) | (_masses(own) if with_masses else {}) for key, own in parts.items()}
    covariance = {"covariance": values.covariance()} if len(values.variables) == 2 else {}
    return dict.fromkeys(SUMMARIES) | {"marginals": marginals} | covariance


def _nontermination(values: PosteriorValues) -> Document:
    """This may run the loops again. If they were cut off for time, it must not cost the enclosures that are in hand."""
    limit = values.options.time_limit
    try:
        with time_limited(max(limit - values.seconds, 0.5) if limit and values.is_cut_off else None):
            return {} if values.nontermination is None else {"nontermination": values.nontermination}
    except TimeLimitError as error:
        raise LimitError(error.cause) from None


def _key(value: Constant | tuple[Constant, ...]) -> str:
    """Text in a tuple is quoted if it holds a comma."""
    if isinstance(value, tuple):
        import json

        return ",".join(
            json.dumps(own) if isinstance(own, str) and "," in own and value[1:] else _key(own) for own in value
        )
    return (
        str(value)
        if isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**64)
        else str(exact_value(value).text(None))
    )


def _masses(values: PosteriorValues) -> Document:
    return {"masses": {_key(value): mass for value, mass in values.masses.items()}, "tail": values.tail}


def _ranges(posterior: Posterior, with_masses: bool) -> Document:
    if (ranges := posterior.ranges) is None:
        return {}
    masses = {_key(point): _range(each) for point, each in ranges.listed.items()} if with_masses else {}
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
