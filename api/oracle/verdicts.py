"""Judging one reply against the proved answer. All comparisons are made in rationals."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.decimals import decimal_text
from exactprob.exact.rationals import RationalLike, to_rational
from exactprob.oracle.cases import DIGITS, MOMENTS, PROGRAM_PARTS, Case, Truth
from exactprob.oracle.replies import CLAIMS, NoAnswer, checked_reply, ends, entries, label
from exactprob.samples.limits import FALSE_ALARM_RATE, checked_rate
from exactprob.support.errors import InputError, suggestion
from exactprob.support.workers.serving import off_the_clock

FAILURES = ("wrong", "nan", "missing", "malformed", "crash", "timeout", "too-few")
ZERO, ONE = mpq(0), mpq(1)

_LARGEST_FLOAT = mpq(sys.float_info.max)
_SHOWN_DIGITS = 17


class Tolerance(NamedTuple):
    """An error passes if any one of the three allows it."""

    absolute: mpq = ZERO
    relative: mpq = ZERO
    ulps: mpq = ZERO

    def __str__(self) -> str:
        parts = [f"{name} {decimal_text(size, 6)}" for name, size in self._asdict().items() if size]
        return " or ".join(parts) or "none"


DEFAULT_TOLERANCE = Tolerance(mpq(1, 10**12), mpq(1, 10**9))


@dataclass(frozen=True)
class Standard:
    """What replies are held to. With no `claim`, each is held to its own, which is "tight" unless it says."""

    tolerance: Tolerance = DEFAULT_TOLERANCE
    claim: str | None = None
    omit: tuple[str, ...] = ()
    # For draws. The rate is that of a whole check, so its cases share it.
    false_alarm_rate: float = FALSE_ALARM_RATE
    cases: int = field(default=1, repr=False)

    @classmethod
    def of(
        cls,
        absolute: RationalLike | None = None,
        relative: RationalLike | None = None,
        ulps: RationalLike | None = None,
        claim: str | None = None,
        omit: str | Iterable[str] = (),
        default: Tolerance = DEFAULT_TOLERANCE,
        false_alarm_rate: float = FALSE_ALARM_RATE,
    ) -> Standard:
        """A user's options, checked. Any tolerance that is given replaces the whole default."""
        sizes = absolute, relative, ulps
        tolerance = Tolerance(*(ZERO if size is None else to_rational(size) for size in sizes))
        if min(tolerance) < 0:
            raise InputError("a tolerance cannot be negative")
        parts = (omit,) if isinstance(omit, str) else tuple(omit)
        for word, words in [(claim or "tight", CLAIMS), *((part, PROGRAM_PARTS) for part in parts)]:
            if word not in words:
                raise InputError(f"{word!r} is not one of {', '.join(words)}{suggestion(str(word), words)}")
        return cls(
            default if all(size is None for size in sizes) else tolerance, claim, parts, checked_rate(false_alarm_rate)
        )


class Difference(NamedTuple):
    """How far a number lies from where it must be. `excess` is that error as a multiple of the tolerance."""

    quantity: str
    relation: str
    expected: str
    got: str
    absolute: float
    relative: float
    ulps: float
    excess: float
    passes: bool

    def rank(self) -> tuple[bool, float, float]:
        return not self.passes, self.excess, self.absolute

    @property
    def demand(self) -> str:
        return f"{self.relation} {self.expected}".lstrip()

    def __str__(self) -> str:
        errors = f"off by {self.absolute:.3g}" + (f", relative {self.relative:.3g}" if self.expected != "0" else "")
        return f"{self.quantity} is {self.got}, expected {self.demand} ({errors})"


class Verdict(NamedTuple):
    """`outcome` is "pass", "unsupported", "damaged" or one of FAILURES.

    `differences` holds those that fail, worst first, or the worst that passes. `gap` is the furthest that a bound
    lies from the true one, which an inner or outer claim allows. For draws the claim is "samples", and `gap` is the
    error in a probability that they could have hidden.
    """

    outcome: str
    message: str = ""
    differences: tuple[Difference, ...] = ()
    claim: str | None = None
    gap: float = 0


def judge(case: Case, reply: object, standard: Standard) -> Verdict:
    truths = {place: truth for place, truth in case.truths().items() if place[0] not in standard.omit}
    try:
        reply = checked_reply(case, reply)
        if reply.get("samples") is not None:
            return _judge_samples(case, reply, standard)
        if not truths:
            raise NoAnswer("unsupported", "every quantity of this case is omitted")
        given = zip(truths, entries(case, reply, list(truths)), strict=True)
        answers = {place: ends(entry, label(place)) for place, entry in given}
    except NoAnswer as lack:
        return Verdict(lack.outcome, lack.message)
    claim = standard.claim or str(reply.get("claim", "tight"))
    differences: list[Difference] = []
    gap = ZERO
    for place, truth in truths.items():
        lower, upper = answers[place]
        differences += _differences(place, truth, lower, upper, claim, standard.tolerance)
        gap = max(gap, abs(lower - truth.lower), abs(upper - truth.upper))
    differences.sort(key=Difference.rank, reverse=True)
    if failed := tuple(difference for difference in differences if not difference.passes):
        return Verdict("wrong", str(failed[0]), failed, claim, _to_float(gap))
    return Verdict("pass", "", tuple(differences[:1]), claim, _to_float(gap))


def _judge_samples(case: Case, reply: Mapping[str, object], standard: Standard) -> Verdict:
    with off_the_clock():
        from exactprob.oracle.sampled import judge_samples

        results = judge_samples(case, reply, standard.false_alarm_rate / standard.cases)
    for name, result in results.items():
        if result.outcome != "pass":
            return Verdict(result.outcome, f"{name}: {result.cause}", claim="samples")
    weakest = min(results.values(), key=lambda result: result.effective_draws)
    return Verdict("pass", f"the draws would show {weakest.smallest_bias}", claim="samples", gap=weakest.largest_error)


def _differences(
    place: tuple[str, ...], truth: Truth, lower: mpq, upper: mpq, claim: str, tolerance: Tolerance
) -> Iterator[Difference]:
    name = label(place)
    if name == "evidence":
        # Any absolute tolerance would let 0 pass for tiny evidence.
        tolerance = Tolerance(ZERO, max(tolerance.absolute, tolerance.relative), tolerance.ulps)
    if lower == upper and truth.lower == truth.upper:
        checks = [(name, lower, truth.lower, truth.lower)]
    elif claim == "tight":
        checks = [
            (f"lower {name}", lower, truth.lower, truth.lower),
            (f"upper {name}", upper, truth.upper, truth.upper),
        ]
    elif claim == "inner":
        least_upper = min(max(lower, truth.lower), truth.upper)
        checks = [
            (f"lower {name}", lower, truth.lower, truth.upper),
            (f"upper {name}", upper, least_upper, truth.upper),
        ]
    else:
        floor = min(lower, truth.lower) if place[0] == "mean" else ZERO
        ceiling = max(upper, truth.upper) if place[0] in MOMENTS else max(ONE, truth.upper)
        checks = [(f"lower {name}", lower, floor, truth.lower), (f"upper {name}", upper, truth.upper, ceiling)]
    for quantity, got, least, most in checks:
        yield _difference(quantity, got, least, most, truth.doubt, tolerance)


def _difference(quantity: str, got: mpq, least: mpq, most: mpq, doubt: mpq, tolerance: Tolerance) -> Difference:
    nearest = min(max(got, least), most)
    error, scale = abs(got - nearest), abs(nearest)
    # Units in the last place count from the float64 that the reply's digits stand for.
    as_float = mpq(float(got)) if abs(got) <= _LARGEST_FLOAT else got
    ulps = error and abs(as_float - nearest) / mpq(math.ulp(_to_float(scale)))
    excess = _ratio(error, max(tolerance.absolute, tolerance.relative * scale) + doubt * scale)
    if tolerance.ulps:
        excess = min(excess, ulps / tolerance.ulps)
    relation = "" if least == most or not error else "at least" if got < least else "at most"
    is_close = error and error * 10 ** (_SHOWN_DIGITS - 1) < scale and excess > 1
    expected, given = (decimal_text(number, DIGITS if is_close else _SHOWN_DIGITS) for number in (nearest, got))
    absolute, relative, in_ulps, multiple = map(_to_float, (error, _ratio(error, scale), ulps, excess))
    return Difference(quantity, relation, expected, given, absolute, relative, in_ulps, multiple, excess <= 1)


def _ratio(error: mpq, allowed: mpq) -> mpq | float:
    return error / allowed if allowed else math.inf if error else ZERO


def _to_float(size: mpq | float) -> float:
    return math.inf if size == math.inf else float(min(size, _LARGEST_FLOAT))
