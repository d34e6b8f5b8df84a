"""The solution that has the cdf and the density of one continuous result, even if its moments came by other rules."""

from __future__ import annotations

from collections.abc import Callable

from exactprob.programs.core import variants
from exactprob.programs.core.operators import ParameterError
from exactprob.programs.core.solutions import Solution
from exactprob.programs.core.statements import Assign, While, statements
from exactprob.programs.core.supports import Kind
from exactprob.programs.integrals.solution import IntegralSolution
from exactprob.programs.results.dispatch import Compiled, Names
from exactprob.programs.results.summaries import Summaries


def solution_with_curves(compiled: Compiled, names: Names, first: Callable[[], Solution]) -> IntegralSolution:
    """`first` gives the solution of the first engine that has one."""
    body = compiled.program.body
    kinds = {own.support.kind for own in statements(body) if isinstance(own, Assign) and own.support}
    needs_sums = Kind.COUNT in kinds or Kind.REAL not in kinds or variants.contains(body, While)
    if needs_sums and (solution := _inverted(first())) is not None:
        return solution
    try:
        return compiled.integrated(names)
    except ParameterError:
        if (solution := _inverted(first())) is None:
            raise
        return solution


def _inverted(solution: Solution) -> IntegralSolution | None:
    from exactprob.programs.results.formulas.pieces import solution_of

    return solution_of(solution) if isinstance(solution, Summaries) else None
