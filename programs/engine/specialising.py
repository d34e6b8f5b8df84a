"""Putting a row's values into an expression, and listing wide variables until what is left has a rule."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

from exactprob.programs.core.expressions import Expression, substituted, variables_of
from exactprob.programs.core.operators import Constant, ParameterError
from exactprob.programs.engine.table import Rows, Table, Wide, merged
from exactprob.programs.engine.weights import Weight, extent_of
from exactprob.support.progress import report

Rule = TypeVar("Rule")


def specialised(
    table: Table, rows: Rows, expression: Expression, rule_for: Callable[[Expression, Rows], Rule | None]
) -> Iterator[tuple[Rule, Rows]]:
    """Groups of rows, each with the rule for what their values leave of the expression.

    Cost: one substitution for each tuple of values of the expression's variables.
    """
    names = sorted(variables_of(expression))
    slots, pending = [table.slots[name] for name in names], [rows]
    while pending:
        groups: dict[tuple[Constant | Wide, ...], Rows] = {}
        for key, weight in pending.pop().items():
            groups.setdefault(tuple(key[slot] for slot in slots), {})[key] = weight
        table.spend(len(groups) * 4)
        for values, group in groups.items():
            report("running the program")
            known = {name: value for name, value in zip(names, values, strict=True) if not isinstance(value, Wide)}
            rest = substituted(expression, known)
            if (rule := rule_for(rest, group)) is not None:
                yield rule, group
                continue
            if not variables_of(rest):
                raise ParameterError("a test or a rounding here depends on a free parameter; give it a value")
            name = min(sorted(variables_of(rest)), key=lambda name: max(breadth(w, name) for w in group.values()))
            pending.append(merged(row for key, w in group.items() for row in table.enumerated(key, w, name)))


def breadth(weight: Weight, name: str) -> tuple[bool, float]:
    """Whether a wide variable is continuous, and how many values it has."""
    extent = extent_of(weight, name)
    assert extent is not None
    return extent.continuous, math.inf if extent.high is None else extent.high - extent.low + 1
