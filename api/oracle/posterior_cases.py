"""Reference posteriors for samplers: a model, its data, its log density and its proved marginals."""

from __future__ import annotations

import random
from collections.abc import Hashable, Mapping
from typing import cast

from exactprob.exact.values import Value
from exactprob.oracle.cases import Case, Entry, truth_of, value_entry
from exactprob.oracle.posterior_models import FAMILIES
from exactprob.programs.inference import infer
from exactprob.programs.results.posterior import Posterior
from exactprob.samples.references import Reference, reference_of

_PROVED_DIGITS = 12
_LONGEST_FORM = 2000


def draw_posterior_case(name: str, index: int, size: int) -> Case:
    """`size` is the number of observations, or of groups. The case depends on its name alone, which holds the seed."""
    model = FAMILIES[index % len(FAMILIES)](random.Random(name), size)
    results = {own + "[0]" * bool(x.length): own + "_0" * bool(x.length) for own, x in model.unknowns.items()}
    lines = [f"data {own} = {numbers};" for own, numbers in model.data.items()]
    text = "\n".join([*lines, *model.statements, f"return {', '.join(results.values())};\n"])
    posterior = infer(text, language="sgcl", digits=_PROVED_DIGITS, time_limit=0)
    query = {
        "unknowns": {own: unknown._asdict() for own, unknown in model.unknowns.items()},
        "data": model.data,
        "log_density": model.log_density,
        "results": list(results),
    }
    expected = {"marginals": {own: _marginal(posterior.marginal(variable)) for own, variable in results.items()}}
    return Case(name, "posteriors", tuple(sorted(model.features)), query, expected, {"sgcl": text})


def _marginal(posterior: Posterior) -> dict[str, Entry | dict[str, Entry]]:
    """All that draws are compared with."""

    def entry(value: Value | None) -> Entry:
        assert value is not None
        return value_entry(value, _LONGEST_FORM, _PROVED_DIGITS)

    reference, values = reference_of(posterior), posterior.values
    moments = {"mean": (reference.mean, 1), "variance": (reference.variance, 2), "fourth": (reference.fourth, 4)}
    return {
        **{part: entry(values.moment(k, central=k > 1)) for part, (own, k) in moments.items() if own is not None},
        "cdf": {repr(point): entry(values.cdf(point)) for point in reference.cdf},
        "masses": {str(value): entry(mass) for value, mass in values.masses.items()},
    }


def stored_reference(marginal: Mapping[str, Mapping[str, object]]) -> Reference:
    def number(entry: object) -> float:
        return float(truth_of(cast(Entry, entry)).lower)

    mean, variance, fourth = (
        number(marginal[part]) if part in marginal else None for part in ("mean", "variance", "fourth")
    )
    cdf = {float(point): number(entry) for point, entry in marginal["cdf"].items()}
    masses: dict[Hashable, float] = {int(value): number(entry) for value, entry in marginal["masses"].items()}
    # Each discrete unknown is finite, so all its values are listed.
    return Reference(mean, variance, fourth, cdf, masses, lambda value: bool(masses.get(value)))
