"""Decision rules (Troffaes 2007), on lower expectations E̲ that may be only bracketed. For utilities uₐ, a stays under

maximality          if E̲[u_b − uₐ] ≤ 0 for every b
E-admissibility     if some mixture P of the posteriors has P[u_b − uₐ] ≤ 0 for every b
Γ-maximin           if E̲[u_b] ≤ E̲[uₐ] for every b
interval dominance  if E̲[u_b] ≤ Ē[uₐ] for every b
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, Protocol, assert_never

from gmpy2 import mpq

from exactprob.exact.geometry.simplex import farkas_certificate
from exactprob.exact.geometry.vectors import Rational
from exactprob.support.progress import TimeLimitError

Rule = Literal["maximality", "e-admissibility", "gamma-maximin", "interval-dominance"]
RULES: tuple[Rule, ...] = ("maximality", "e-admissibility", "gamma-maximin", "interval-dominance")

# Proved true, proved false, or None where the brackets prove neither.
Truth = bool | None


class Bracket(NamedTuple):
    """A bound lies between `least` and `most`."""

    least: mpq
    most: mpq


class Lowest(NamedTuple):
    """A lower expectation. `utilities` gives each action's expected utility where `bracket.most` is attained."""

    bracket: Bracket
    utilities: Callable[[], Sequence[mpq]] | None

    @property
    def is_positive(self) -> Truth:
        return _exceeds(self.bracket, Bracket(mpq(0), mpq(0)))


class Expectations(Protocol):
    """The posterior expectations of the utilities of the actions 0, 1, …"""

    def lowest(self, weights: Mapping[int, Rational]) -> Lowest:
        """E̲[Σ weight·u], at least narrowly enough to tell its sign if there is time for that."""

    def interval(self, action: int) -> tuple[Bracket, Bracket]:
        """E̲[u] and Ē[u]."""


def verdicts(rule: Rule, expectations: Expectations, actions: Sequence[int]) -> dict[int, Truth]:
    """Whether each of these actions stays, in a choice among them alone."""
    match rule:
        case "maximality":
            return _maximal(expectations, actions)
        case "e-admissibility":
            return _admissible(expectations, actions)
        case "gamma-maximin" | "interval-dominance":
            intervals = {action: expectations.interval(action) for action in actions}
            side = 0 if rule == "gamma-maximin" else 1
            return {
                a: none_of(_exceeds(intervals[b][0], intervals[a][side]) for b in actions if b != a) for a in actions
            }
    assert_never(rule)


def none_of(truths: Iterable[Truth]) -> Truth:
    """It stops at the first that is true."""
    verdict: Truth = True
    for truth in truths:
        if truth:
            return False
        if truth is None:
            verdict = None
    return verdict


def _exceeds(one: Bracket, other: Bracket) -> Truth:
    return True if one.least > other.most else False if one.most <= other.least else None


def _maximal(expectations: Expectations, actions: Sequence[int]) -> dict[int, Truth]:
    """Dominance is transitive, so an action that is out need not be tried against others. Cost: O(n²) signs."""
    found: dict[int, Truth] = dict.fromkeys(actions)
    for a in actions:
        rivals = (b for b in actions if b != a and found[b] is not False)
        found[a] = none_of(expectations.lowest({b: 1, a: -1}).is_positive for b in rivals)
    return found


def _admissible(expectations: Expectations, actions: Sequence[int]) -> dict[int, Truth]:
    """Column generation. If no mixture of the known posteriors makes a best, the LP's dual is a mixed action that
    beats a at each of them. Either that beats a everywhere, or the posterior where it does not is new.
    """
    known: list[Sequence[mpq]] = []

    def verdict(a: int) -> Truth:
        rivals = [b for b in actions if b != a]
        slacks = [[int(b == c) for c in rivals] + [0] for b in rivals]
        while rivals:
            columns = [[utilities[b] - utilities[a] for b in rivals] + [1] for utilities in known]
            if (dual := farkas_certificate(columns + slacks, [0] * len(rivals) + [1])) is None:
                break
            # With no posterior yet, any mixed action will do.
            weights = {b: -price if known else 1 for b, price in zip(rivals, dual, strict=False)}
            lowest = expectations.lowest(weights | {a: -sum(weights.values())})
            if lowest.is_positive:
                return False
            if lowest.is_positive is None or lowest.utilities is None:
                return None
            known.append(lowest.utilities())
        return True

    found: dict[int, Truth] = dict.fromkeys(actions)
    with suppress(TimeLimitError):
        for action in actions:
            found[action] = verdict(action)
    return found
