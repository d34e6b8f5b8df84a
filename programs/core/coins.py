"""A fresh uniform draw that is only compared with a number is a coin. Seen as one, it leaves a loop finite."""

from __future__ import annotations

import dataclasses

from gmpy2 import mpq

from exactprob.programs.core.expressions import (
    Expression,
    Sample,
    apply,
    children,
    has_draws,
    is_operation,
    with_children,
)
from exactprob.programs.core.operators import plain
from exactprob.programs.core.statements import Assign, Block, Branch, Observe, Statement, While, with_blocks
from exactprob.programs.distributions.continuous import Uniform
from exactprob.programs.distributions.discrete import Bernoulli


def with_coins(block: Block) -> Block:
    return tuple(_statement(with_blocks(statement, with_coins)) for statement in block)


def _statement(statement: Statement) -> Statement:
    if isinstance(statement, Assign):
        return dataclasses.replace(statement, value=_expression(statement.value))
    if isinstance(statement, Observe):
        return dataclasses.replace(statement, condition=_expression(statement.condition))
    if isinstance(statement, While):
        return dataclasses.replace(statement, guard=_expression(statement.guard))
    if isinstance(statement, Branch):
        return dataclasses.replace(statement, arms=tuple((_expression(guard), body) for guard, body in statement.arms))
    return statement


def _expression(expression: Expression) -> Expression:
    if not has_draws(expression):
        return expression
    for place, draw in enumerate(expression.operands) if is_operation(expression, "<", "<=") else ():
        if isinstance(draw, Sample) and isinstance(draw.distribution, Uniform):
            numbers = (*draw.arguments, children(expression)[1 - place])
            known = [mpq(own) for own in numbers if isinstance(own, (int, mpq))]
            if len(known) == len(numbers) and known[0] < known[1]:
                low, high, bound = known
                below = min(max((bound - low) / (high - low), 0), 1)
                return apply("!=", Sample(Bernoulli(), (plain(1 - below if place else below),)), 0)
    return with_children(expression, [_expression(part) for part in children(expression)])
