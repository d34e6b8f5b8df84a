"""The array engine's tables as outcomes. Importing this module loads NumPy."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.domains.series import Layout, Series
from exactprob.programs.core import variants
from exactprob.programs.core.solutions import IMPOSSIBLE, NoRuleError, Options
from exactprob.programs.core.statements import Program, While
from exactprob.programs.engine.graph import Extent, PlainNode, Request
from exactprob.programs.engine.running import Outcome
from exactprob.programs.engine.table import Rows, Wide
from exactprob.programs.engine.weights import Factored
from exactprob.programs.finite.compiled import Compiled, Law, Row
from exactprob.programs.results.answers import Runs
from exactprob.programs.results.measure import Measure
from exactprob.support.errors import ImpossibleEvidenceError

_DIGITS_A_BIT = 0.3
_COST_OF_A_COUNTER = 1000


class Arrays:
    """A finite program at each precision that is asked for. Its results' marginals come from one pass."""

    def __init__(self, program: Program, options: Options) -> None:
        self._program, self._options = program, options
        self._has_loops = variants.contains(program.body, While)
        self._compiled: dict[int, Compiled] = {}
        self._marginals: dict[int, dict[str, Law]] = {}

    def compiled(self, digits: int) -> Compiled:
        """With 0 digits it is exact."""
        if digits not in self._compiled:
            options = dataclasses.replace(self._options, mode="certified" if digits else "exact", digits=digits or 1)
            self._compiled[digits] = Compiled(self._program, options)
        return self._compiled[digits]

    @property
    def any_precision(self) -> Compiled:
        """For the questions that are exact in all."""
        return next(iter(self._compiled.values()), None) or self.compiled(0)

    def grows(self, name: str) -> bool:
        return self._has_loops and self.any_precision.grows(name)

    def law(self, names: Sequence[str], digits: int) -> Law:
        returned = self._program.returned
        if len(names) != 1 or len(returned) == 1 or names[0] not in returned:
            return self.compiled(digits).table(names)
        if digits not in self._marginals:
            bounded = [name for name in returned if not self.grows(name)]
            self._marginals[digits] = dict(zip(bounded, self.compiled(digits).marginals(bounded), strict=True))
        return self._marginals[digits][names[0]]


class ArrayRuns:
    """`by_rows` serves for the closed forms of irrational weights, which arrays hold only as balls."""

    has_loops = has_unsolved_loops = False

    def __init__(self, arrays: Arrays, names: Sequence[str], by_rows: Callable[[], Runs]) -> None:
        self._arrays, self._names, self._by_rows = arrays, names, by_rows
        self.stays_exact = False

    def run(self, domain: Domain, depth: int) -> Outcome:
        if counter := next(filter(self._arrays.grows, self._names), None):
            self.stays_exact = self.has_loops = True
            return self._counted(counter, depth)
        law = self._arrays.law(self._names, int(domain.bits * _DIGITS_A_BIT) if type(domain) is BallDomain else 0)
        if not law.is_exact and type(domain) is not BallDomain:
            return self._by_rows().run(domain, depth)
        self.stays_exact = law.is_exact
        keys = zip(*law.columns, strict=True) if law.columns else [()]
        weights = law.weights if isinstance(law.total, arb) else map(mpq, law.weights)
        scale = law.evidence / law.total if law.is_exact else domain.convert(law.evidence) / domain.convert(law.total)
        return Outcome(dict(zip(keys, weights, strict=True)), scale)

    def _counted(self, counter: str, depth: int) -> Outcome:
        """A row for each tuple of the other results, whose weight is the counter's generating function."""
        place, compiled = self._names.index(counter), self._arrays.any_precision
        others = (*self._names[:place], *self._names[place + 1 :])
        series = functools.partial(compiled.series, counter, others=others)

        def formula(point: Scalar) -> Scalar:
            """Only the rows solve a loop over rational functions."""
            if others or (outcome := self._by_rows().run(EXACT, depth)).residue:
                raise NoRuleError("the generating function of this loop's counter has no formula here")
            measure = Measure(EXACT, outcome, self._names)
            return measure.function([point], [False]) * measure.scale

        rows: Rows = {
            (*row[:place], Wide.DISCRETE, *row[place:]): Factored(mpq(1), (_Counter(counter, series, row, formula),))
            for row in series(mpq(1), 1)
        }
        if not rows:
            raise ImpossibleEvidenceError(IMPOSSIBLE)
        return Outcome(rows)


class _Counter(PlainNode):
    """The generating function of a loop's counter, in the runs in which the other results are `row`."""

    def __init__(
        self,
        name: str,
        series: Callable[[mpq, int], Mapping[Row, Sequence[mpq]]],
        row: Row,
        formula: Callable[[Scalar], Scalar],
    ) -> None:
        super().__init__({name: Extent()}, work=_COST_OF_A_COUNTER)
        self._name, self._series, self._row, self._formula = name, series, row, formula

    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series:
        point, length = request.points[self._name], request.lengths[self._name]
        if length == 1 and not (isinstance(point, mpq) and 0 <= point <= 1):
            return Series.constant(domain, domain.convert(self._formula(point)), layout)
        terms = enumerate(self._series(point, length).get(self._row, ()))
        return Series.of(domain, layout, (({self._name: power}, domain.convert(own)) for power, own in terms))
