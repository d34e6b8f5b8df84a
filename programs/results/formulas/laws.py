"""The law of a result by name. Its moments suggest a law, and its generating function proves it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gmpy2
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import Form, Scalar, exp, power, symbols_of
from exactprob.exact.closed.hypergeometric import kummer
from exactprob.exact.closed.normal import UndecidedError, is_zero, simplified
from exactprob.exact.closed.printing import form_size, form_text
from exactprob.exact.closed.values import exact_value
from exactprob.programs.engine.graph import BranchPointError, ImplicitFunctionError
from exactprob.programs.results.cutoff import CutOffSummaries
from exactprob.programs.results.formulas.source import Source, X
from exactprob.programs.results.formulas.terms import SYMBOL, Kummer, NoFormulaError, is_multiple, is_whole, terms_of
from exactprob.programs.results.summaries import Summaries

_LONGEST_MOMENT = 20_000
# Balls at two points refute most guesses cheaply.
_PROBES = (-0.125, -0.375)


@dataclass(frozen=True)
class Law:
    """offset + factor·name(constants), with the names and conventions of the program language."""

    name: str
    constants: tuple[Scalar, ...]
    offset: Scalar = 0
    factor: Scalar = 1

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(exact_value(constant).number for constant in self.constants)

    @property
    def shift(self) -> Any:
        return exact_value(self.offset).number

    @property
    def scale(self) -> Any:
        return exact_value(self.factor).number

    def __str__(self) -> str:
        call = f"{self.name}({', '.join(map(form_text, self.constants))})"
        if self.factor != 1:
            factor = form_text(self.factor)
            call = f"({factor})*{call}" if " " in factor else f"{factor}*{call}"
        return f"{form_text(self.offset)} + {call}" if self.offset else call

    def __repr__(self) -> str:
        return f"<Law {self}>"


def law_of(summaries: Summaries | CutOffSummaries, is_continuous: bool) -> Law | None:
    try:
        source = Source(summaries, is_continuous)
        if form_size(mean := source.moment(1)) > _LONGEST_MOMENT:
            return None
        if is_zero(variance := source.moment(2)):
            return Law("Dirac", (mean,))
        search = _continuous if is_continuous else _discrete
        return next(search(source, mean, variance, simplified(source.moment(3) / variance)), None)
    except (NoFormulaError, UndecidedError, BranchPointError, ImplicitFunctionError):
        return None


def _is_natural(number: Scalar) -> bool:
    return is_whole(number) and number >= 0


def _can_be_exponent(number: Scalar) -> bool:
    return not isinstance(number, Form) and (bool(symbols_of(number)) or mpq(number) > 0)


def _is_proportional(function: Scalar, model: Scalar) -> bool:
    """Two generating functions are then equal, which spares comparing their normalising constants."""
    quotient = function / model
    others = {name: arb(1) / (7 + index) for index, name in enumerate(sorted(symbols_of(quotient)))}
    one, another = (ball_of(quotient, 256, {**others, SYMBOL: arb(x)}) for x in _PROBES)
    return one.overlaps(another) and is_multiple(terms_of(function), terms_of(model))


def _discrete(source: Source, mean: Scalar, variance: Scalar, lean: Scalar) -> Iterator[Law]:
    """`lean` is κ₃/κ₂. It is 1 − 2p for (1 − p + p·x)ⁿ: binomial if p > 0, else negative binomial, or Poisson at 0."""
    chance = simplified((1 - lean) / 2)
    if is_zero(chance):
        shift = simplified(mean - variance)
        if _is_natural(shift) and _is_proportional(source.function, power(X, shift) * exp(variance * X)):
            yield Law("Poisson", (variance,), shift)
    elif not is_zero(1 - chance):
        count = simplified(variance / (chance * (1 - chance)))
        if _is_natural(shift := simplified(mean - count * chance)):
            yield from _binomial(source, shift, count, chance)
    yield from _uniform(source, mean, variance)


def _uniform(source: Source, mean: Scalar, variance: Scalar) -> Iterator[Law]:
    if not _is_natural(square := 12 * variance + 1):
        return
    count = int(gmpy2.isqrt(mpq(square).numerator))
    if count**2 != square or not _is_natural(start := simplified(mean - mpq(count - 1, 2))):
        return
    if is_zero(source.function - power(X, start) * ((1 - power(X, count)) / ((1 - X) * count))):
        yield Law("UniformDisc", (start, start + count))


def _binomial(source: Source, shift: mpq, count: Scalar, chance: Scalar) -> Iterator[Law]:
    if _is_natural(count):
        if is_zero(source.function - power(X, shift) * power(1 - chance + chance * X, count)):
            yield Law("Bernoulli", (chance,), shift) if count == 1 else Law("Binomial", (count, chance), shift)
    elif _can_be_exponent(-count):
        success = simplified(1 / (1 - chance))
        if _is_proportional(source.function, power(X, shift) * power(1 - (1 - success) * X, count)):
            yield Law("Geometric", (success,), shift) if count == -1 else Law("NegBinomial", (-count, success), shift)


def _continuous(source: Source, mean: Scalar, variance: Scalar, lean: Scalar) -> Iterator[Law]:
    """For a Gamma law, `lean` = κ₃/κ₂ is 2/rate."""
    if not is_zero(lean) and _can_be_exponent(shape := simplified(4 * variance / lean**2)):
        rate, shift = simplified(2 / lean), simplified(mean - shape * lean / 2)
        fits = is_zero(source.moment(4) - 3 * variance**2 - 6 * shape / rate**4)
        if fits and _is_proportional(source.function, exp(shift * X) * power(1 - X / rate, -shape)):
            yield Law("Exponential", (rate,), shift) if shape == 1 else Law("Gamma", (shape, rate), shift)
    if not isinstance(mean, Form):
        for start, width in _intervals(source):
            yield from _beta(source, mean, variance, start, width)


def _intervals(source: Source) -> Iterator[tuple[Scalar, Scalar]]:
    """The start and width of each interval that a Beta law might fill. One may be written as a difference of two."""
    shapes = terms_of(source.function)
    spans = {(shape.rate, shape.special.slope) for shape in shapes if isinstance(shape.special, Kummer)}
    if len(spans) <= 2:
        yield from spans
        for (start, short), (other, long) in itertools.permutations(spans, 2):
            if start == other and any(_is_positive_number((long - short) / width) for width in source.widths()):
                yield start + short, long - short


def _is_positive_number(number: Scalar) -> bool:
    return isinstance(number, mpq) and number > 0


def _beta(source: Source, mean: Scalar, variance: Scalar, start: Scalar, width: Scalar) -> Iterator[Law]:
    share = (mean - start) / width
    size = simplified(share * (1 - share) * width**2 / variance - 1)
    a, b = share * size, (1 - share) * size
    if all(map(_can_be_exponent, (a, b))) and is_zero(source.function - exp(start * X) * kummer(a, size, width * X)):
        yield Law("UniformCont", (start, start + width)) if a == b == 1 else Law("Beta", (a, b), start, width)
