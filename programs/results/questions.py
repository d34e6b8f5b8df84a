"""Answers that any solution gives in the same way, through its masses and quantiles."""

from __future__ import annotations

import bisect
import itertools
import random
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import to_rational
from exactprob.programs.core.expressions import Variable, truth
from exactprob.programs.core.operators import Constant, plain
from exactprob.programs.core.solutions import Solution
from exactprob.programs.core.statements import Assign, Block, Program
from exactprob.programs.core.supports import Support
from exactprob.programs.language.parser import parse_question
from exactprob.programs.limits import MAX_SAMPLES, MAX_TABLE_ROWS
from exactprob.programs.results import arithmetic
from exactprob.programs.results.measure import Point
from exactprob.support.arguments import natural
from exactprob.support.errors import LimitError

if TYPE_CHECKING:
    from exactprob.programs.integrals.solution import IntegralSolution

# SGCL text in the variables at the end, or a Python function of the results.
Question: TypeAlias = str | Callable[..., object]

ANSWER = "#answer"
_RIVALS = 16
_FLOAT_DIGITS = 17


def block_for(
    question: Question,
    is_event: bool,
    results: Sequence[str],
    supports: Mapping[str, Support],
    program: Program,
    texts: Callable[[], Mapping[str, Sequence[str]]],
) -> Block:
    """Statements that put the answer in ANSWER. `texts` gives the values of the results that hold text."""
    if isinstance(question, str):
        return parse_question(question, ANSWER, supports, program, is_event)
    if not callable(question):
        raise TypeError(f"this takes text, such as 'X > 3', or a function, not {type(question).__name__}")
    from exactprob.programs.models.reading import lower_function

    block = lower_function(question, results, ANSWER, texts(), supports)
    return (*block, Assign(ANSWER, truth(Variable(ANSWER)))) if is_event else block


def number_in(value: object) -> Constant:
    """A value as a user names it, which may be one that an answer gave."""
    if isinstance(value, (bool, Ratio, Form)):
        return plain(value)
    return plain(to_rational(value))


def _floats(solution: Solution, points: Sequence[Point]) -> list[float]:
    return [float(sum(arithmetic.ends_of(mass, _FLOAT_DIGITS)) / 2) for mass in solution.masses(points)]


def likeliest_until(solution: Solution, tail: mpq | float, most: int) -> list[Point]:
    """In order, the fewest values that leave out no more than about `tail`, and at most `most`."""
    count = min(32, most)
    while True:
        points = solution.points(count)
        masses = _floats(solution, points)
        if 1 - sum(masses) <= tail or len(points) < count or count == most:
            break
        count = min(2 * count, most)
    ranked = sorted(range(len(points)), key=lambda index: -masses[index])
    needed = bisect.bisect_left(list(itertools.accumulate(masses[index] for index in ranked)), 1 - tail) + 1
    return [points[index] for index in sorted(ranked[:needed])]


def most_probable(solution: Solution, digits: int) -> Point:
    points = solution.points(_RIVALS)
    masses = solution.masses(points)
    best = arithmetic.first_greatest(masses, digits)
    low, high = arithmetic.ends_of(masses[best], digits)
    # An enclosure is as wide as the weight that may lie on a value that was never seen.
    if high - low >= low:
        raise LimitError("too much was cut off to say which value is the most probable")
    return points[best]


def jointly_sampled(
    solution: IntegralSolution, are_whole: Sequence[bool], count: int, seed: int | None
) -> list[tuple[Constant | float, ...]]:
    """Independent draws of several results, of which some are continuous."""
    generator = random.Random(None if seed is None else natural(seed, "the seed"))
    draws = solution.joint_sample(natural(count, "the size of a sample", MAX_SAMPLES), generator.getrandbits(64))
    return [
        tuple(
            round(x) if is_whole and isinstance(x, (float, mpq)) else x
            for x, is_whole in zip(draw, are_whole, strict=True)
        )
        for draw in draws
    ]


def random_levels(count: int, seed: int | None) -> list[float]:
    generator = random.Random(None if seed is None else natural(seed, "the seed"))
    return [generator.random() for _ in range(natural(count, "the size of a sample", MAX_SAMPLES))]


def sampled(solution: Solution, count: int, seed: int | None) -> list[Point]:
    """Independent draws of discrete results, by inverting the distribution function in floats."""
    levels = random_levels(count, seed)
    points = likeliest_until(solution, min(1 - max(levels, default=0), 1e-3) / 2, MAX_TABLE_ROWS)
    masses = _floats(solution, points)
    ranked = sorted(range(len(points)), key=lambda index: -masses[index])
    sums = list(itertools.accumulate(masses[index] for index in ranked))
    if max(levels, default=0) > sums[-1] + 1e-12:
        raise LimitError("too much of the posterior is unknown, or spread over too many values, to sample from it")
    return [points[ranked[min(bisect.bisect_right(sums, level), len(sums) - 1)]] for level in levels]
