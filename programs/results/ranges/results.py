"""The ranges of a posterior, as users see them."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.algebraic import Algebraic
from exactprob.exact.closed.values import InfiniteValue, exact_value
from exactprob.exact.extremes.optimum import GREATEST, LEAST, Sense
from exactprob.exact.extremes.reduction import Optimiser
from exactprob.exact.values import Enclosure, Value
from exactprob.programs.limits import MAX_MOMENT_ORDER
from exactprob.programs.results.ranges.bounding import Bounding, Question
from exactprob.programs.results.ranges.faces import Faces
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.arguments import natural
from exactprob.support.progress import time_limited

_LONGEST_SHOWN = 60
_CERTAINTY = mpq(1)


@dataclass(frozen=True)
class Extreme:
    """An infimum or supremum. `attained` is None if that could not be decided.

    `point` gives parameter values that attain or approach it. For an enclosed value, the answer there is in the
    enclosure.
    """

    value: Value
    attained: bool | None
    point: Mapping[str, Value]

    @property
    def at(self) -> dict[str, Any]:
        """`point` as numbers."""
        return {name: value.number for name, value in self.point.items()}


@dataclass(frozen=True)
class Range:
    """How far an answer moves over the parameter values that give the evidence positive probability."""

    least: Extreme
    greatest: Extreme

    @property
    def lower(self) -> Any:
        return self.least.value.number

    @property
    def upper(self) -> Any:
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

    def __init__(self, values: PosteriorValues) -> None:
        self._values = values
        self._faces: Faces | None = None
        self._known: dict[Any, Range] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_faces": None}

    def __repr__(self) -> str:
        return f"<Ranges over {', '.join(declared.name for declared in self._values.program.parameters)}>"

    @property
    def evidence(self) -> Range:
        bounds = self._range("evidence", lambda values: values.evidence)
        # By definition an evidence of 0 is only approached.
        is_zero = bounds.least.value == exact_value(mpq(0))
        return replace(bounds, least=replace(bounds.least, attained=False)) if is_zero else bounds

    @property
    def mean(self) -> Range | None:
        return None if self._values.is_joint else self.moment(1)

    @property
    def variance(self) -> Range | None:
        if self._values.is_joint:
            return None
        return self._range("variance", lambda values: values.variance, self._ceiling(2))

    def moment(self, order: int) -> Range:
        """Of E[X^order]."""
        return self._range(("moment", order), lambda values: values.moment(order), self._ceiling(order))

    def _ceiling(self, order: int) -> Any:
        """A bound on E[X^order]."""
        support = self._values.supports[self._values.variables[0]]
        is_known = support.is_natural and support.high != math.inf
        return mpq(support.high) ** natural(order, "the order of a moment", MAX_MOMENT_ORDER) if is_known else math.inf

    @property
    def masses(self) -> dict[Any, Range]:
        """For the values that the posterior's `masses` lists."""
        return {key: self.mass(*(key if self._values.is_joint else (key,))) for key in self._values.masses}

    @property
    def tail(self) -> Range | None:
        """Of the probability of the values that `masses` leaves out."""
        whole = self._values
        if not whole.has_masses:
            return None
        return self._range("tail", lambda values: values.rest(whole.listed))

    def mass(self, *point: int) -> Range:
        return self._range(("mass", *point), lambda values: values.mass(*point))

    def cdf(self, value: int) -> Range:
        return self._range(("cdf", value), lambda values: values.cdf(value))

    def probability(self, event: str) -> Range:
        """Of an event about any variables at the end, such as "X > 3 and Y = 0"."""
        return self._range(("probability", event), lambda values: values.probability(event))

    def _range(self, key: Any, question: Question, ceiling: Any = _CERTAINTY) -> Range:
        values = self._values
        # This checks the arguments, whether or not the range is known.
        question(values)
        if key not in self._known:
            started, before = time.perf_counter(), values.seconds
            with time_limited(values.options.time_limit):
                self._faces = self._faces or Faces(values)
                bounding = Bounding(self._faces, question, Optimiser(values.options.digits, ceiling))
                self._known[key] = Range(_extreme(bounding, LEAST), _extreme(bounding, GREATEST))
            values.seconds = before + time.perf_counter() - started
        return self._known[key]


def _extreme(bounding: Bounding, sense: Sense) -> Extreme:
    optimum, attained = bounding.extreme(sense)
    faces = bounding.faces
    point = {**faces.settled, **faces.inside, **optimum.point}
    return Extreme(_value(optimum.value), attained, {name: _value(point[name]) for name in faces.names})


def _value(number: Any) -> Value:
    if isinstance(number, Algebraic):
        return number.plainest()
    if isinstance(number, Enclosure):
        return number
    return InfiniteValue() if number == math.inf else exact_value(number)
