"""The heights of a formula's curve. They come from balls or exact numbers, so cancellation cannot bend it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.values import ClosedValue
from exactprob.exact.values import Value
from exactprob.support.progress import report

if TYPE_CHECKING:
    from sympy import Expr

_PRECISIONS = (64, 256, 1024, 4096)
_GOOD_BITS = 20


def symbols_in(value: Value) -> set[str]:
    if isinstance(value, ClosedValue):
        return set(symbols_of(value.form))
    return {symbol.name for symbol in getattr(value.number, "free_symbols", ())}


def sampled(value: Value, name: str, points: Sequence[mpq]) -> list[float]:
    """The value at each point of its one symbol, and NaN where it has none."""
    if not symbols_in(value):
        return [float(value)] * len(points)
    heights: list[float] = []
    for point in points:
        report("drawing", len(heights), len(points))
        heights.append(
            _form_at(value.form, name, point) if isinstance(value, ClosedValue) else _expression_at(value.number, point)
        )
    return heights


def _form_at(form: Scalar, name: str, point: mpq) -> float:
    for bits in _PRECISIONS:
        ball = ball_of(form, bits, {name: ball_of(point, bits)})
        if ball.is_finite() and (ball.rel_accuracy_bits() > _GOOD_BITS or abs(ball) < 1e-300):
            return float(ball)
    return math.nan


def _expression_at(expression: Expr, point: mpq) -> float:
    from exactprob.exact.closed.symbolic import to_sympy

    try:
        return float(expression.xreplace(dict.fromkeys(expression.free_symbols, to_sympy(point))))
    except (TypeError, ValueError):
        return math.nan
