"""One spelling for each value of a result, since equal closed forms may differ, as log(36)/log(6) and 2 do."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterable
from typing import TypeGuard

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import Form
from exactprob.programs.core.operators import Constant, compared
from exactprob.support.progress import timed

Point = tuple[Constant, ...]

_BITS = 128


def is_irrational(value: object) -> TypeGuard[Form]:
    """As far as its spelling shows."""
    return isinstance(value, Form) and not value.symbols


class Spellings:
    """The numbers among some values. A rational is preferred to a form that equals it.

    Cost: n log n comparisons of balls if there is a form, and an exact test wherever two of them overlap.
    """

    def __init__(self, values: Iterable[object]) -> None:
        self._values = dict.fromkeys(values)
        self._balls: dict[Constant, arb] = {}

    @functools.cached_property
    def _distinct(self) -> list[Constant]:
        if Form not in map(type, self._values):
            return []
        forms = filter(is_irrational, self._values)
        numbers = [*(value for value in self._values if isinstance(value, (int, mpq))), *forms]
        distinct: list[Constant] = []
        for value in timed(sorted(numbers, key=functools.cmp_to_key(self._compared)), "comparing the values"):
            if not distinct or self._compared(distinct[-1], value):
                distinct.append(value)
        return distinct

    def _compared(self, left: Constant, right: Constant) -> int:
        for value in (left, right):
            if value not in self._balls:
                self._balls[value] = ball_of(value if isinstance(value, Form) else mpq(value), _BITS)
        one, other = self._balls[left], self._balls[right]
        return -1 if one < other else 1 if one > other else 0 if left == right else compared(left, right)

    def spelt(self, value: Constant) -> Constant:
        """The chosen spelling of a number that is among those given, and any other value as it is."""
        if not self._distinct or not (isinstance(value, (int, mpq)) or is_irrational(value)):
            return value
        key = functools.cmp_to_key(self._compared)
        place = bisect.bisect_left(self._distinct, key(value), hi=len(self._distinct) - 1, key=key)
        return value if self._compared(self._distinct[place], value) else self._distinct[place]

    def of(self, point: Point) -> Point:
        return tuple(map(self.spelt, point)) if self._distinct else point
