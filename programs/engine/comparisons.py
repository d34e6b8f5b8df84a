"""The tests of a variable that have a generating-function rule."""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, Variable, difference, is_operation
from exactprob.programs.core.polynomials import linear
from exactprob.programs.engine.instructions import MIRRORED, Compare, Event, Member, Relation, Truth

_RELATIONS: dict[str, Relation] = {"==": "=", "!=": "!=", "<": "<", "<=": "<="}


def _is_natural(value: Expression) -> bool:
    return type(value) is int and value >= 0


def rule_for_test(test: Expression) -> Event | None:
    """For a variable of any type against a natural number, a list of them, or another variable."""
    if is_operation(test, "in"):
        element, *entries = test.operands
        is_plain = isinstance(element, Variable) and all(map(_is_natural, entries))
        return Member(element.name, frozenset(entries)) if is_plain else None
    if not is_operation(test, *_RELATIONS):
        return None
    (left, right), relation = test.operands, _RELATIONS[test.operator]
    if not isinstance(left, Variable):
        left, relation, right = right, MIRRORED[relation], left
    if not isinstance(left, Variable) or not (isinstance(right, Variable) or _is_natural(right)):
        return None
    return Compare(left.name, relation, right.name if isinstance(right, Variable) else right)


def rule_for_count(test: Expression) -> Event | None:
    """For a test that is linear in one variable, whose values are natural."""
    if not is_operation(test, *_RELATIONS) or any(isinstance(own, str) for own in test.operands):
        return None
    terms, offset = linear(difference(*test.operands))
    if len(terms) != 1 or not isinstance(count := terms[0][0], Variable):
        return None
    if not isinstance(offset, (int, mpq)) or not isinstance(factor := terms[0][1], (int, mpq)):
        return None
    relation, bound = _RELATIONS[test.operator], -mpq(offset) / factor
    relation = relation if factor > 0 else MIRRORED[relation]
    if bound >= 0 and bound.denominator == 1:
        return Compare(count.name, relation, int(bound))
    if relation in ("=", "!="):
        return Truth(relation == "!=")
    return Compare(count.name, "<" if "<" in relation else ">=", max(0, int(bound.numerator // bound.denominator) + 1))
