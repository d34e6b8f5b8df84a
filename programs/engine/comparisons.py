"""The tests of a variable that have a generating-function rule."""

from __future__ import annotations

from typing import TypeGuard

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, Variable, difference, is_operation
from exactprob.programs.core.operators import Operator
from exactprob.programs.core.polynomials import linear
from exactprob.programs.engine.instructions import MIRRORED, Compare, Event, Member, Relation, Truth

_RELATIONS: dict[Operator, Relation] = {"==": "=", "!=": "!=", "<": "<", "<=": "<="}


def _is_natural(value: Expression) -> TypeGuard[int]:
    return type(value) is int and value >= 0


def rule_for_test(test: Expression) -> Event | None:
    """For a variable of any type against a natural number, a list of them, or another variable."""
    if is_operation(test, "in"):
        element, *entries = test.operands
        values = frozenset(filter(_is_natural, entries))
        return Member(element.name, values) if isinstance(element, Variable) and values.issuperset(entries) else None
    if not is_operation(test, *_RELATIONS):
        return None
    (left, right), relation = test.operands, _RELATIONS[test.operator]
    if not isinstance(left, Variable):
        left, relation, right = right, MIRRORED[relation], left
    if isinstance(left, Variable) and isinstance(right, Variable):
        return Compare(left.name, relation, right.name)
    return Compare(left.name, relation, right) if isinstance(left, Variable) and _is_natural(right) else None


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
