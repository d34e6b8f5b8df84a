"""Programs that answer a question about another, by flagging some of its runs and letting them skip the rest."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from itertools import groupby

from exactprob.programs.core.expressions import Expression, Variable, apply, draws_in, is_operation, variables_of
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Require,
    Statement,
    While,
    distinct_statements,
    with_blocks,
)
from exactprob.support.records import record

FLAG, WITNESS = "#flagged", "#witness"
_CLEAR = apply("==", Variable(FLAG), 0)


@record
class Flagging(Normalize):
    """A `normalize` that keeps a slice which would vanish, with 1 in `flag`. The array engine does not know it."""

    flag: str


def contains(block: Block, *kinds: type[Statement]) -> bool:
    return any(isinstance(statement, kinds) for statement in distinct_statements(block))


def _if_clear(*block: Statement, otherwise: Block = ()) -> Statement:
    return Branch(((_CLEAR, block),), otherwise, span=block[0].span)


def _is_plain(expression: Expression) -> bool:
    """Whether evaluating it costs the same in a run that an observation should have stopped."""
    if is_operation(expression, "not", "and", "or"):
        return all(map(_is_plain, expression.operands))
    is_one_test = not is_operation(expression, "==", "!=", "<", "<=") or len(expression.variables) < 2
    return is_one_test and not any(own.variables for own in draws_in(expression))


def _skipping(statement: Statement, inner: Callable[[Block], Block]) -> Statement:
    """The statement as a flagged run passes it: it enters no loop, and does nothing that relied on being stopped.

    Skipping every statement would keep overwritten variables alive.
    """
    changed = with_blocks(statement, inner)
    if isinstance(changed, While):
        return dataclasses.replace(changed, guard=apply("and", _CLEAR, changed.guard))
    if isinstance(changed, Branch):
        arms = tuple((g if _is_plain(g) else apply("and", _CLEAR, g), body) for g, body in changed.arms)
        return dataclasses.replace(changed, arms=arms)
    if isinstance(changed, Assign) and not _is_plain(changed.value):
        is_read = changed.target in variables_of(changed.value)
        return _if_clear(changed, otherwise=() if is_read else (Assign(changed.target, 0),))
    return _if_clear(changed) if isinstance(changed, Normalize) else changed


def without_rejection(block: Block) -> Block:
    """A run that fails an observation just ends, so the evidence is the probability of ending."""
    return tuple(_ended(statement) for statement in block if not isinstance(statement, ObserveValue))


def _ended(statement: Statement) -> Statement:
    if isinstance(statement, Observe):
        fails = apply("and", _CLEAR, apply("not", statement.condition))
        return Branch(((fails, (Assign(FLAG, 1),)),), span=statement.span)
    if isinstance(statement, Normalize) and contains(statement.body, Observe):
        return _if_clear(Flagging(statement.given, (*statement.body, Assign(FLAG, 0)), FLAG, span=statement.span))
    return _skipping(statement, without_rejection)


def breaking(block: Block) -> tuple[Block, list[Require]]:
    """The runs that break a requirement, and the requirements. The flag numbers the first that a run breaks, from 1."""
    found: list[Require] = []

    def flagged(block: Block) -> Block:
        result: list[Statement] = []
        for is_observation, group in groupby(block, lambda own: isinstance(own, (Observe, ObserveValue))):
            run = tuple(group)
            result += map(checked, run) if not is_observation else [_if_clear(*run)] if found else run
        return tuple(result)

    def checked(statement: Statement) -> Statement:
        if not isinstance(statement, Require):
            if contains((statement,), Require) and not found:
                # In a loop, what comes before the requirement also comes after it.
                found.append(Require(1, ""))
            return _skipping(statement, flagged) if found else statement
        found.append(statement)
        witness = Assign(WITNESS, 0 if statement.subject is None else statement.subject)
        fails = apply("and", _CLEAR, apply("not", statement.condition))
        return Branch(((fails, (Assign(FLAG, len(found)), witness)),), span=statement.span)

    last = max(index for index, statement in enumerate(block) if contains((statement,), Require))
    return (*flagged(block[: last + 1]), Observe(apply("not", _CLEAR))), found
