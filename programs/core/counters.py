"""A loop's unbounded counters as ones that are never negative, which is how loops are solved.

A counter is a variable that the loop only adds to, and compares only with constants. One that is never compared is the
difference of two that only grow. One that is bounded on one side is measured from that side.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import count

from gmpy2 import mpq

from exactprob.programs.core.expressions import (
    Expression,
    Variable,
    apply,
    children,
    difference,
    is_operation,
    variables_of,
    with_children,
)
from exactprob.programs.core.narrowing import Narrowing, anywhere
from exactprob.programs.core.operators import plain
from exactprob.programs.core.polynomials import Linear, linear
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Normalize,
    Statement,
    While,
    expressions,
    statements,
    targets,
    with_blocks,
    with_expressions,
)
from exactprob.programs.core.supports import Kind


def with_natural_counters(block: Block) -> Block | None:
    """An equivalent block for a typed one, which needs types again. None if there is nothing to change."""
    rewriter = _Rewriter(anywhere(block, Narrowing({})), set(targets(block)))
    changed = rewriter.block(block)
    return changed if rewriter.has_changed else None


def _step(write: Assign) -> Linear | None:
    """What an assignment adds to its target."""
    terms, offset = linear(write.value)
    others = tuple(term for term in terms if term != (Variable(write.target), 1))
    is_step = len(others) < len(terms) and not any(write.target in variables_of(part) for part, _ in others)
    return Linear(others, offset) if is_step else None


def _is_comparison(expression: Expression, name: str) -> bool:
    if not is_operation(expression, "==", "!=", "<", "<=") or Variable(name) not in expression.operands:
        return False
    return any(isinstance(own, (int, mpq)) for own in expression.operands)


def _only_compares(expression: Expression, name: str) -> bool:
    if name not in variables_of(expression) or _is_comparison(expression, name):
        return True
    return not isinstance(expression, Variable) and all(_only_compares(own, name) for own in children(expression))


def _rewritten(loop: Statement, name: str, write: Callable[[Assign], Block]) -> Statement:
    """The loop with each assignment to a variable replaced."""

    def block(body: Block) -> Block:
        result: list[Statement] = []
        for own in body:
            result += write(own) if isinstance(own, Assign) and own.target == name else [with_blocks(own, block)]
        return tuple(result)

    return with_blocks(loop, block)


class _Rewriter:
    def __init__(self, types: Narrowing, taken: set[str]) -> None:
        self.types = types
        self.has_changed = False
        self._names = (name for name in map("#counter part {}".format, count()) if name not in taken)

    def block(self, block: Block) -> Block:
        return tuple(own for statement in block for own in self._statement(statement))

    def _statement(self, statement: Statement) -> Block:
        if not isinstance(statement, While):
            return (with_blocks(statement, self.block),)
        loop: Statement = statement
        before, after = list[Statement](), list[Statement]()
        for name in targets(statement.body):
            support = self.types.environment[name]
            if support.kind == Kind.COUNT and support.low < 0 and (changed := self._counter(loop, name)):
                self.has_changed, loop = True, changed[1]
                before += changed[0]
                after.append(Assign(name, changed[2], span=statement.span))
        return *before, with_blocks(loop, self.block), *after

    def _counter(self, loop: Statement, name: str) -> tuple[Block, Statement, Expression] | None:
        """What to do first, the loop without the variable, and the variable's value after it."""
        inside = list(statements((loop,)))
        steps = [_step(own) for own in inside if isinstance(own, Assign) and own.target == name]
        others = [own for own in inside if not (isinstance(own, Assign) and own.target == name)]
        uses = [own for statement in others for own in expressions(statement) if name in variables_of(own)]
        if None in steps or any(isinstance(own, Normalize) and name in own.given for own in others):
            return None
        if not uses:
            return self._as_a_difference(loop, name)
        support = self.types.environment[name]
        if not support.is_whole or not all(_only_compares(own, name) for own in uses):
            return None
        if support.low != -math.inf:
            return self._measured_from(loop, name, int(support.low), 1)
        return self._measured_from(loop, name, int(support.high), -1) if support.high != math.inf else None

    def _as_a_difference(self, loop: Statement, name: str) -> tuple[Block, Statement, Expression]:
        gains, losses = next(self._names), next(self._names)

        def write(own: Assign) -> Block:
            terms, offset = _step(own) or Linear((), 0)
            made: list[tuple[str, Expression]] = []
            for part in (offset, *(apply("*", *term) for term in terms)):
                low, high = self.types.support(part)[:2]
                shift = 0 if low >= 0 or high <= 0 or low == -math.inf else plain(-mpq(low))
                side, amount = (losses, apply("*", part, -1)) if high <= 0 else (gains, apply("+", part, shift))
                if shift:
                    made += (held := next(self._names), amount), (losses, apply("+", Variable(losses), shift))
                    amount = Variable(held)
                made += [(side, apply("+", Variable(side), amount))] * (amount != 0)
            return tuple(Assign(target, value, span=own.span) for target, value in made)

        total = apply("+", Variable(name), difference(Variable(gains), Variable(losses)))
        return (Assign(gains, 0), Assign(losses, 0)), _rewritten(loop, name, write), total

    def _measured_from(self, loop: Statement, name: str, end: int, side: int) -> tuple[Block, Statement, Expression]:
        height = Variable(next(self._names))

        def write(own: Assign) -> Block:
            terms, offset = _step(own) or Linear((), 0)
            step = Linear(tuple((part, side * factor) for part, factor in terms), side * offset)
            return (Assign(height.name, apply("+", height, step.expression), span=own.span),)

        def compared(test: Expression) -> Expression:
            if name not in variables_of(test):
                return test
            if not _is_comparison(test, name):
                return with_children(test, list(map(compared, children(test))))
            sides = [
                height if isinstance(own, Variable) else apply("*", difference(own, end), side)
                for own in children(test)
            ]
            return with_children(test, sides[::side])

        def everywhere(statement: Statement) -> Statement:
            return with_blocks(with_expressions(statement, compared), lambda body: tuple(map(everywhere, body)))

        start = Assign(height.name, apply("*", difference(Variable(name), end), side), span=loop.span)
        return (start,), everywhere(_rewritten(loop, name, write)), apply("+", apply("*", height, side), end)
