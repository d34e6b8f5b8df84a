"""The formulas of a posterior, with one message for a result that has none."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.formulas.densities import Density
from exactprob.programs.results.formulas.expressions import Formula
from exactprob.programs.results.formulas.masses import mass_formula
from exactprob.programs.results.formulas.source import Source
from exactprob.programs.results.formulas.terms import NoFormulaError
from exactprob.programs.results.summaries import Summaries
from exactprob.programs.results.trace import free_symbols
from exactprob.support.errors import InputError

if TYPE_CHECKING:
    from exactprob.programs.results.values import PosteriorValues


@contextmanager
def _explaining(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except NoFormulaError as error:
        raise InputError(f"no formula is known for {what}, since {error}; {advice}") from None


def pmf_of(values: PosteriorValues, summaries: Summaries | CutOffSummaries) -> Formula:
    (symbol,) = free_symbols([["k"]], values.program)
    with _explaining(f"the masses of {values.variables[0]}", "ask for them one by one"):
        # Each observation of a continuous rate raises the powers in its generating function.
        has_high_powers = any(support.continuous for support in values.supports.values())
        return mass_formula(Source(summaries, False), values.law, symbol, has_high_powers)


def density_of(values: PosteriorValues, summaries: Summaries | CutOffSummaries) -> Density:
    if values.has_masses:
        raise InputError(f"a density is for a continuous result, and {values.variables[0]} is discrete")
    with _explaining(f"the density of {values.variables[0]}", "its moments are still available"):
        return Density(Source(summaries, True), values.law, values.symbols[0])
