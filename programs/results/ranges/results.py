"""The ranges of a posterior, as users see them."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.algebraic import Algebraic
from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import InfiniteValue, exact_value
from exactprob.exact.extremes.optimum import GREATEST, LEAST, Bounds, Extremum, Optimum
from exactprob.exact.extremes.reduction import Optimiser
from exactprob.exact.rationals import to_rational
from exactprob.exact.values import Enclosure, Value
from exactprob.programs.core.statements import ObserveValue
from exactprob.programs.core.variants import contains
from exactprob.programs.results import questions
from exactprob.programs.results.measure import Point
from exactprob.programs.results.ranges.bounding import Bounding, extreme
from exactprob.programs.results.ranges.exceptions import Question, jumping_faces
from exactprob.programs.results.ranges.piecewise import EVIDENCE, PiecewiseValues, mass_question, rest_question
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.progress import time_limited

if TYPE_CHECKING:
    from sympy import Expr

Answer: TypeAlias = "mpq | Expr | Enclosure | float | str | tuple[Answer, ...]"

_LONGEST_SHOWN = 60
_PROBABILITY = mpq(0), mpq(1)


@dataclass(frozen=True)
class Extreme:
    """An infimum or supremum. `attained` is None if that could not be decided.

    `point` gives parameter values that attain or approach it. For an enclosed value, the answer there is in the
    enclosure, and unless it is `attained` the point is only the best that was found.
    """

    value: Value
    attained: bool | None
    point: Mapping[str, Value]

    @property
    def at(self) -> dict[str, Answer]:
        """`point` as numbers."""
        return {name: value.number for name, value in self.point.items()}


@dataclass(frozen=True)
class Range:
    """How far an answer moves over the parameter values that give the evidence positive probability."""

    least: Extreme
    greatest: Extreme

    @property
    def lower(self) -> Answer:
        return self.least.value.number

    @property
    def upper(self) -> Answer:
        return self.greatest.value.number

    def __str__(self) -> str:
        """A round bracket marks an end that is not attained."""
        opening = "(" if self.least.attained is False else "["
        closing = ")" if self.greatest.attained is False else "]"
        return f"{opening}{_shown(self.least.value)}, {_shown(self.greatest.value)}{closing}"

    def __repr__(self) -> str:
        return f"<Range {self}>"


def _shown(value: Value) -> str:
    return value.text(_LONGEST_SHOWN) or (repr(value) if isinstance(value, Enclosure) else f"{value.decimal()}...")


class Ranges:
    """Lower and upper answers. Each is computed when it is first asked for."""

    def __init__(self, values: PiecewiseValues) -> None:
        self._values = values
        self._known: dict[Hashable, Range] = {}

    def __repr__(self) -> str:
        return f"<Ranges over {', '.join(declared.name for declared in self._values.program.parameters)}>"

    @property
    def _formulas(self) -> PosteriorValues:
        return self._values.faces.whole

    @property
    def evidence(self) -> Range | None:
        if self._formulas.evidence is None:
            return None
        may_be_a_density = contains(self._values.program.body, ObserveValue)
        bounds = self._range("evidence", EVIDENCE, (mpq(0), math.inf) if may_be_a_density else _PROBABILITY)
        # By definition an evidence of 0 is only approached.
        is_zero = bounds.least.value == exact_value(mpq(0))
        return replace(bounds, least=replace(bounds.least, attained=False)) if is_zero else bounds

    @property
    def mean(self) -> Range | None:
        return None if self._values.is_joint else self.moment(1)

    @property
    def variance(self) -> Range | None:
        if self._formulas.variance is None:
            return None
        low, high = self._powers(1)
        ceiling = math.inf if math.inf in (-low, high) else (high - low) ** 2 / 4
        return self._range("variance", Question(lambda values, _: values.variance), (mpq(0), ceiling))

    def moment(self, order: int) -> Range | None:
        """Of E[X^order]. None if that is undefined."""
        if self._formulas.moment(order) is None:
            return None
        return self._range(("moment", order), Question(lambda values, _: values.moment(order)), self._powers(order))

    def _powers(self, order: int) -> Bounds:
        """Bounds on X^order."""
        low, high = self._values.supports[self._values.variables[0]][:2]
        ends = [mpq(1) if not order else (end if isinstance(end, float) else mpq(end)) ** order for end in (low, high)]
        return mpq(0) if not order % 2 and low < 0 < high else min(ends), max(ends)

    def marginal(self, name: Hashable) -> Ranges:
        """Of a result by its key or position, or of any variable at the end by its name."""
        return _ranges_of(self._values.marginal(name))

    @property
    def masses(self) -> dict[Answer, Range]:
        """For the values that the posterior's `masses` lists."""
        return {_plain(point) if point[1:] else _plain(point)[0]: own for point, own in self.listed.items()}

    @property
    def listed(self) -> dict[Point, Range]:
        """The same, by tuples of the program's own constants."""
        points, known = self._formulas.listed, dict[PosteriorValues, dict[Point, Value]]()
        return {point: self._range(("mass", *point), mass_question(point, points, known)) for point in points}

    @property
    def tail(self) -> Range | None:
        """Of the probability of the values that `masses` leaves out."""
        return self._range("tail", rest_question(self._formulas.listed)) if self._values.has_masses else None

    def mass(self, *values: object) -> Range:
        point = self._formulas.point_of(values)
        return self._range(("mass", *point), mass_question(point, (point,), {}))

    def cdf(self, value: object) -> Range:
        return self._range(("cdf", to_rational(value)), Question(lambda values, _: values.cdf(value)))

    def probability(self, event: questions.Question) -> Range:
        """Of an event about any variables at the end, such as "X > 3 and Y = 0", or of a function of the results."""
        with time_limited(self._values.options.time_limit):
            return _ranges_of(self._values.asking(event, is_event=True)).mass(1)

    def expectation(self, function: questions.Question) -> Range | None:
        with time_limited(self._values.options.time_limit):
            return _ranges_of(self._values.asking(function, is_event=False)).mean

    def _range(self, key: Hashable, question: Question, bounds: Bounds = _PROBABILITY) -> Range:
        values = self._values
        if key not in self._known:
            started, before = time.perf_counter(), values.seconds
            with time_limited(values.options.time_limit):
                parts = [Bounding(face, question) for face in jumping_faces(values.faces, question)]
                optimiser = Optimiser(values.options.digits, bounds)
                ends = (extreme(parts, optimiser, sense) for sense in (LEAST, GREATEST))
                self._known[key] = Range(*(self._described(*own) for own in ends))
            values.seconds = before + time.perf_counter() - started
        return self._known[key]

    def _described(self, optimum: Optimum, attained: bool | None) -> Extreme:
        point = {name: _value(optimum.point[name]) for name in self._values.faces.declared}
        return Extreme(_value(optimum.value), attained, point)


def _ranges_of(values: PosteriorValues) -> Ranges:
    assert isinstance(values, PiecewiseValues)
    return Ranges(values)


def ranges_of(values: PosteriorValues) -> Ranges | None:
    """None unless there are parameters and each has a range."""
    parameters = values.program.parameters
    return _ranges_of(values) if parameters and all(declared.range for declared in parameters) else None


def _plain(point: Point) -> tuple[Answer, ...]:
    return tuple(exact_value(own).number if isinstance(own, Form | Ratio) else own for own in point)


def _value(number: Extremum) -> Value:
    if isinstance(number, Algebraic):
        return number.plainest()
    if isinstance(number, Enclosure):
        return number
    return InfiniteValue(1 if number > 0 else -1) if isinstance(number, float) else exact_value(number)
