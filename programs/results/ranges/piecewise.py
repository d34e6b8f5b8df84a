"""The answers of a program with parameters, each right wherever the constants are in their domains."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, Scalar, symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import PiecewiseValue
from exactprob.exact.values import RationalValue, Value
from exactprob.programs.core import variants
from exactprob.programs.core.operators import Constant, plain
from exactprob.programs.core.statements import While
from exactprob.programs.limits import MAX_TABLE_ROWS
from exactprob.programs.results.measure import Point
from exactprob.programs.results.ranges.exceptions import Question, defined, with_exceptions
from exactprob.programs.results.ranges.faces import Faces, Fixed
from exactprob.programs.results.remembering import answer
from exactprob.programs.results.trace import TraceStep, traced
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.errors import ImpossibleEvidenceError, LimitError

if TYPE_CHECKING:
    from exactprob.programs.results.formulas.densities import Density
    from exactprob.programs.results.formulas.expressions import Formula
    from exactprob.programs.results.formulas.laws import Law

EVIDENCE = Question(lambda values, _: values.evidence, if_impossible=RationalValue(mpq(0)))


def _point_on(point: Point, fixed: Fixed) -> Point:
    return tuple(plain(substitute(own, fixed)) if isinstance(own, Ratio | Form) else own for own in point)


@functools.lru_cache(maxsize=8)
def _moving_points(values: PosteriorValues) -> Sequence[Point]:
    """The result's values, unless their types show that they hold no parameter."""
    supports = [values.supports[name] for name in values.variables]
    if all(own.is_whole for own in supports) or not values.program.parameters:
        return ()
    return values.compiled.ask(values.variables, lambda solution: solution.points(MAX_TABLE_ROWS))


def _gap(first: Constant, second: Constant) -> Scalar:
    return mpq(first != second) if isinstance(first, str) or isinstance(second, str) else first - second


def _ties(points: Iterable[Point], values: PosteriorValues, fixed: Fixed) -> Iterator[Scalar]:
    """What is 0 where a value that holds a parameter meets one that was asked for."""
    others = _moving_points(values)
    moving = [own for own in others if any(isinstance(part, Ratio | Form) for part in own)]
    for point in (_point_on(own, fixed) for own in points):
        for other in others if any(isinstance(part, Ratio | Form) for part in point) else moving:
            gaps = list(map(_gap, point, other))
            if all(gap == 0 or symbols_of(gap) for gap in gaps):
                yield from (gap for gap in gaps if gap != 0)


def mass_question(
    point: Point, together: tuple[Point, ...], known: dict[PosteriorValues, dict[Point, Value]]
) -> Question:
    """A face finds the masses of all the points that come `together` at once, and keeps them in `known`."""

    def mass(values: PosteriorValues, fixed: Fixed) -> Value:
        if values not in known:
            known[values] = values.masses_at(tuple(_point_on(own, fixed) for own in together))
        return known[values][_point_on(point, fixed)]

    return Question(mass, ties=lambda values, fixed: _ties([point], values, fixed))


def rest_question(points: tuple[Point, ...]) -> Question:
    return Question(
        lambda values, fixed: values.rest(tuple(dict.fromkeys(_point_on(own, fixed) for own in points))),
        ties=lambda values, fixed: _ties(points, values, fixed),
    )


class PiecewiseValues(PosteriorValues):
    """An answer is a `PiecewiseValue` if its formula fails somewhere. `faces.whole` has the formulas."""

    @functools.cached_property
    def faces(self) -> Faces:
        return Faces(PosteriorValues(self.compiled, self.variables, self.is_count))

    def __getstate__(self) -> dict[str, object]:
        return {name: own for name, own in super().__getstate__().items() if name != "faces"}

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*super().notes, *self.faces.whole.notes]))

    def _everywhere(self, ask: Callable[[PosteriorValues], Value | None]) -> Value | None:
        return with_exceptions(self.faces, Question(lambda values, _: ask(values)))

    @property
    @answer
    def evidence(self) -> Value | None:
        return None if self.faces.whole.evidence is None else with_exceptions(self.faces, EVIDENCE)

    @answer
    def moment(self, order: int, *, central: bool = False) -> Value | None:
        return self._everywhere(lambda values: values.moment(order, central=central))

    def _of_moments(self, ask: Callable[[PosteriorValues], Value | None], order: int) -> Value | None:
        def moments(values: PosteriorValues) -> list[Value | None]:
            return [values.moment(own, central=True) for own in {2, order}]

        return None if self.is_joint else with_exceptions(self.faces, Question(lambda own, _: ask(own), parts=moments))

    @property
    @answer
    def sd(self) -> Value | None:
        return self._of_moments(lambda values: values.sd, 2)

    @property
    @answer
    def skewness(self) -> Value | None:
        return self._of_moments(lambda values: values.skewness, 3)

    @property
    @answer
    def kurtosis(self) -> Value | None:
        return self._of_moments(lambda values: values.kurtosis, 4)

    @answer
    def masses_at(self, points: tuple[Point, ...]) -> dict[Point, Value]:
        known: dict[PosteriorValues, dict[Point, Value]] = {}
        return {point: defined(self.faces, mass_question(point, points, known)) for point in points}

    @answer
    def rest(self, points: tuple[Point, ...]) -> Value:
        return defined(self.faces, rest_question(points))

    @answer
    def derivative(self, order: int) -> Value | None:
        return self._everywhere(lambda values: values.derivative(order))

    @answer
    def cdf(self, value: object) -> Value:
        return defined(self.faces, Question(lambda values, _: values.cdf(value)))

    @answer
    def covariance(self, first: Hashable | None = None, second: Hashable | None = None) -> Value | None:
        return self._everywhere(lambda values: values.covariance(first, second))

    @property
    @answer
    def gf(self) -> Value:
        return defined(self.faces, Question(lambda values, _: values.function_in(tuple(self.symbols))))

    @property
    @answer
    def law(self) -> Law | None:
        law, start = self.faces.whole.law, self.faces.where({})
        return None if law is not None and start and start.jumps and isinstance(self.gf, PiecewiseValue) else law

    @property
    @answer
    def pmf(self) -> Formula:
        from exactprob.programs.results.ranges.formulas import formula_everywhere

        return formula_everywhere(self.faces, lambda values: values.pmf)

    @property
    @answer
    def density(self) -> Density:
        from exactprob.programs.results.ranges.formulas import mend_density

        mend_density(density := super().density, self.faces)
        return density

    @property
    @answer
    def nontermination(self) -> Value | None:
        if not variants.contains(self.program.body, While):
            return None
        compiled, names = self._without_rejection()
        try:
            faces = self.faces if compiled is self.compiled else Faces(PosteriorValues(compiled, names))
        except ImpossibleEvidenceError:
            return RationalValue(mpq(1))
        return with_exceptions(faces, Question(lambda values, _: values.lost, RationalValue(mpq(1))))

    @property
    @answer
    def trace(self) -> list[TraceStep]:
        known: dict[PosteriorValues, list[TraceStep]] = {}

        def steps(values: PosteriorValues) -> list[TraceStep]:
            if values not in known:
                with values.compiled.recording():
                    known[values] = traced(values.program, known.get(self.faces.whole, ()))
            if len(known[values]) != len(known[self.faces.whole]):
                raise LimitError("a statement does nothing at some values of the parameters; fix them with --set")
            return known[values]

        def function(place: int) -> Value:
            return defined(self.faces, Question(lambda values, _: steps(values)[place].gf))

        return [step._replace(gf=function(place)) for place, step in enumerate(steps(self.faces.whole))]
