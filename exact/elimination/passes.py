"""The passes over a plan of elimination. What a table is, and its semiring, is up to the algebra that is passed in.

Upward, inside(node) = ⊕ inside(left) ⊗ inside(right). Downward, outside(child) = ⊕ outside(node) ⊗ inside(sibling).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from exactprob.exact.elimination.plan import Plan, Step
from exactprob.support.progress import report

Table = TypeVar("Table")

_STAGE = "eliminating variables"


class Algebra(Protocol[Table]):
    """Tables over a semiring. A table need not know its scope, since each step names it."""

    @property
    def one(self) -> Table:
        """The constant 1, over no variable."""

    def product(self, left: Table, right: Table, step: Step) -> Table:
        """The table over `step.result`. The operands must not be changed."""


class OrderedAlgebra(Algebra[Table], Protocol[Table]):
    def argmax(self, left: Table, right: Table, step: Step, states: Mapping[int, int]) -> Mapping[int, int]:
        """States of the variables that the step eliminates, at which left·right is greatest given `states`.

        `states` holds all variables of `step.result`, and none of those that the step eliminates.
        """


def eliminate(plan: Plan, algebra: Algebra[Table], tables: Sequence[Table]) -> Table:
    """The table over the root's scope. It costs `plan.cost`, and each product is let go as soon as it is used."""
    inside = dict(enumerate(tables))
    for node, (left, right) in plan.children.items():
        report(_STAGE, node - plan.leaves, len(plan.children))
        other = algebra.one if right == plan.unit else inside.pop(right)
        inside[node] = algebra.product(inside.pop(left), other, plan.step_up(node))
    return inside.get(plan.root, algebra.one)


def maximise(plan: Plan, algebra: OrderedAlgebra[Table], tables: Sequence[Table]) -> tuple[Table, dict[int, int]]:
    """The maximum, for a plan that keeps no variable, and states of the maximised variables that attain it.

    Cost: one elimination, with every product held.
    """
    inside = dict(enumerate([*tables, algebra.one]))
    maximum = _inside(plan, algebra, plan.root, inside)
    states: dict[int, int] = {}
    for node in reversed(range(plan.first_maximum, len(plan.scopes))):
        left, right = plan.children[node]
        states.update(algebra.argmax(inside[left], inside[right], plan.step_up(node), states))
    return maximum, states


def sweep(
    plan: Plan,
    algebra: Algebra[Table],
    tables: Sequence[Table],
    wanted: Iterable[int],
    visit: Callable[[int, Table], Table | None],
) -> None:
    """Call `visit(leaf, rest)` for each wanted leaf, where `rest` is the product of all the other tables, reduced to
    `plan.outer_scopes[leaf]`. If `visit` returns a table, that is the leaf's from then on.

    The plan sums out all its variables or maximises out all. Cost: at most three times that of one elimination.
    """
    leads_to_wanted = dict.fromkeys(range(plan.unit + 1), False) | dict.fromkeys(wanted, True)
    for node, (left, right) in plan.children.items():
        leads_to_wanted[node] = leads_to_wanted[left] or leads_to_wanted[right]
    inside = dict(enumerate([*tables, algebra.one]))
    changed = False
    # An entry is a node with the table outside it, and the number of its children that are done.
    stack = [(plan.root, algebra.one, 0)] if leads_to_wanted[plan.root] else []
    while stack:
        node, outside, done = stack.pop()
        if node < plan.leaves:
            if (table := visit(node, outside)) is not None:
                inside[node], changed = table, True
        elif done < 2:
            stack.append((node, outside, done + 1))
            child, sibling = plan.children[node][done], plan.children[node][1 - done]
            if leads_to_wanted[child]:
                report(_STAGE)
                beside = _inside(plan, algebra, sibling, inside)
                stack.append((child, algebra.product(outside, beside, plan.step_down(node, sibling, child)), 0))
        elif changed:
            inside.pop(node, None)


def rests(plan: Plan, algebra: Algebra[Table], tables: Sequence[Table], wanted: Iterable[int]) -> dict[int, Table]:
    """For each wanted leaf, the product of all the other tables, reduced to `plan.outer_scopes[leaf]`."""
    found: dict[int, Table] = {}
    sweep(plan, algebra, tables, wanted, found.__setitem__)
    return found


def marginals(
    plan: Plan, algebra: Algebra[Table], tables: Sequence[Table], variables: Iterable[int]
) -> dict[int, Table]:
    """For each of these variables, the product of all tables reduced to it alone. Cost: one sweep."""
    widest_first = sorted(range(plan.leaves), key=lambda leaf: -len(plan.scopes[leaf]))
    narrowest = {variable: leaf for leaf in widest_first for variable in plan.scopes[leaf]}
    leaves = {variable: narrowest[variable] for variable in variables}
    outside = rests(plan, algebra, tables, leaves.values())
    return {
        variable: algebra.product(outside[leaf], tables[leaf], plan.step_to_variable(leaf, variable))
        for variable, leaf in leaves.items()
    }


def _inside(plan: Plan, algebra: Algebra[Table], top: int, known: dict[int, Table]) -> Table:
    """The product of the tables below a node, from the products that are known."""
    if top in known:
        return known[top]
    missing = [top]
    for node in missing:
        missing += [child for child in plan.children[node] if child not in known]
    for node in reversed(missing):
        report(_STAGE, node - plan.leaves, len(plan.children))
        left, right = plan.children[node]
        known[node] = algebra.product(known[left], known[right], plan.step_up(node))
    return known[top]
