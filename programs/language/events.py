"""From an event as it is written to its node. What constants decide is decided here."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

from exactprob.exact.closed.ratios import Ratio
from exactprob.notation.grammar import Fault
from exactprob.programs.language.clauses import Term, Test
from exactprob.programs.language.data import Missing, Series
from exactprob.programs.language.laws import Laws
from exactprob.programs.language.scope import Linear, MissingValue, Scope, natural
from exactprob.programs.language.syntax import And, Compare, Drawn, Event, Member, Not, Or, Relation, Truth

ALWAYS, NEVER = Truth(True), Truth(False)
RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MIRRORED: dict[str, Relation] = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Events:
    """Equal draws are one node. `skipped` holds the missing entries whose observations were left out."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.laws = Laws(scope)
        self.skipped: dict[Missing, None] = {}
        self._draws: dict[tuple[int, int], Drawn] = {}

    def observation(self, test: Test) -> Event | None:
        """The event, less those of its conjuncts that use a missing entry. None if nothing is left."""
        if test.operator == "and":
            return _joined(And, filter(None, map(self.observation, test.operands)))
        try:
            return self.event(test)
        except MissingValue as missing:
            self.skipped[missing.entry] = None
            return None

    def event(self, test: Test) -> Event:
        match test.operator:
            case "~":
                return self._drawn(*test.operands)
            case "and" | "or":
                return _joined(And if test.operator == "and" else Or, map(self.event, test.operands))
            case "not":
                inner = self.event(test.operands[0])
                return _truth(not inner.holds) if isinstance(inner, Truth) else Not(inner)
            case "in":
                return self._member(*test.operands)
            case "missing":
                return _truth(isinstance(self.scope.anything(test.operands[0].tree), Missing))
            case "true" | "false":
                return _truth(test.operator == "true")
        return self._comparison(test.operator, *test.operands)

    def _drawn(self, outcome: Term, law: Any) -> Event:
        value = self.scope.value(outcome)
        if isinstance(value, Linear):
            raise Fault(
                "the left of '~' in an event must be a number; draw into a new variable and compare the two", outcome.at
            )
        distribution = self.laws.distribution(law)
        key = natural(value, "an observed value", outcome.at), id(distribution)
        if key not in self._draws:
            self._draws[key] = Drawn(key[0], distribution)
        return self._draws[key]

    def _side(self, term: Term) -> Any:
        """A variable's name or a rational."""
        value = self.scope.value(term)
        if isinstance(value, Linear):
            if value.variable is None:
                raise Fault("a test takes a single variable; assign this expression to a variable first", term.at)
            return value.variable
        if isinstance(value, Ratio):
            raise Fault(f"a test cannot use the free parameter {value.symbols[0]!r}; give it a value", term.at)
        return value

    def _comparison(self, relation: Any, first: Term, second: Term) -> Event:
        left, right = self._side(first), self._side(second)
        if not isinstance(left, str):
            if not isinstance(right, str):
                return _truth(RELATIONS[relation](left, right))
            left, relation, right = right, MIRRORED[relation], left
        if isinstance(right, str):
            return Compare(left, relation, right)
        if right >= 0 and right.denominator == 1:
            return Compare(left, relation, int(right))
        # No count equals this number. The test keeps its variable, which may yet prove to be continuous.
        above = max(0, int(right.numerator // right.denominator) + 1)
        if relation in ("=", "!="):
            return Compare(left, "<" if relation == "=" else ">=", 0)
        return Compare(left, "<" if "<" in relation else ">=", above)

    def _member(self, element: Term, collection: Term) -> Event:
        left, entries = self._side(element), self.scope.series(collection).entries
        for entry in entries:
            if isinstance(entry, Missing):
                raise Fault("this list has an empty or missing entry", collection.at)
            if isinstance(entry, Series | Ratio):
                raise Fault("this list must hold plain numbers", collection.at)
        if not isinstance(left, str):
            return _truth(left in entries)
        return Member(left, frozenset(natural(entry, "a listed value", collection.at) for entry in entries))


def _truth(holds: bool) -> Truth:
    return ALWAYS if holds else NEVER


def _joined(connective: type[And | Or], events: Iterable[Event]) -> Event:
    """Events after one that decides the whole are not resolved, so `i > 0 and y[i - 1] = 0` is safe."""
    neutral = _truth(connective is And)
    kept = []
    for event in events:
        if not isinstance(event, Truth):
            kept.append(event)
        elif event is not neutral:
            return event
    return connective(tuple(kept)) if len(kept) > 1 else kept[0] if kept else neutral
