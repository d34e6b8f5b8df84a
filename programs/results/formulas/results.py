"""The formulas of a posterior, with one message for a result that has none."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.formulas.expressions import Formula
from exactprob.programs.results.formulas.laws import Law
from exactprob.programs.results.formulas.masses import mass_formula
from exactprob.programs.results.formulas.source import Source
from exactprob.programs.results.formulas.terms import NoFormulaError
from exactprob.programs.results.summaries import Summaries
from exactprob.programs.results.trace import free_symbols
from exactprob.support.errors import InputError


@contextmanager
def _explaining(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except NoFormulaError as error:
        raise InputError(f"no formula is known for {what}, since {error}; {advice}") from None


def pmf_of(summaries: Summaries | CutOffSummaries, law: Law | None, has_reals: bool) -> Formula:
    subject = summaries.answers.subject
    (symbol,) = free_symbols([["k"]], subject.program)
    with _explaining(f"the masses of {subject.names[0]}", "ask for them one by one"):
        # Each observation of a continuous rate raises the powers in its generating function.
        return mass_formula(Source(summaries, False), law, symbol, has_high_powers=has_reals)
