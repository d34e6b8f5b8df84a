"""What the formulas read of a posterior: its exact measure, whatever the mode."""

from __future__ import annotations

from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, as_atom
from exactprob.exact.closed.normal import simplified
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.core.expressions import Sample, difference, is_constant, nodes
from exactprob.programs.core.statements import expressions, statements
from exactprob.programs.results import statistics
from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.formulas.terms import SYMBOL, NoFormulaError
from exactprob.programs.results.summaries import Summaries

# The symbol inside an atom of its own. Powers of a + b·x then stay as they are, where a Ratio would multiply them out.
X = as_atom(parameter(SYMBOL))


class Source:
    def __init__(self, summaries: Summaries | CutOffSummaries, is_continuous: bool) -> None:
        if summaries.is_cut_off:
            raise NoFormulaError("something had to be cut off")
        self.is_continuous = is_continuous
        self.measure = summaries.answers.exact
        self._summaries = summaries

    @cached_property
    def function(self) -> Scalar:
        """The generating function at X."""
        return self._summaries.function([X], [self.is_continuous])

    def multiplied_out(self) -> Scalar:
        """The same at the bare symbol, which is quicker when the program takes many derivatives."""
        return self._summaries.function([parameter(SYMBOL)], [self.is_continuous])

    def widths(self) -> set[Scalar]:
        """Of the program's uniform intervals. These are positive, whatever the parameters."""
        body = self._summaries.answers.subject.program.body
        parts = (node for statement in statements(body) for own in expressions(statement) for node in nodes(own))
        ends = (own.arguments for own in parts if isinstance(own, Sample) and own.distribution.name == "Uniform")
        return {mpq(0) + width for low, high in ends if is_constant(width := difference(high, low)) and width != 0}

    def masses(self, count: int) -> list[Scalar]:
        return statistics.masses(self.measure, count)

    def moment(self, order: int) -> Scalar:
        """The mean, and then the central moments."""
        return simplified(statistics.moment(self.measure, order, central=order > 1))
