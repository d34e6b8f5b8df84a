"""Turning a count up to a variable into a count down from it, which can be solved even if that is unbounded.

`I := c; … while I < N { … I += k; … }` gets a hidden counter that always holds max(N − I, 0), and tests that.
"""

from __future__ import annotations

import dataclasses

from exactprob.programs.engine import instructions, walks
from exactprob.programs.engine.instructions import Block, Combine, Compare, Decrement, Event, Instruction, While


def with_countdowns(block: Block) -> Block:
    """An equivalent block, statement for statement."""
    constants: dict[str, int] = {}
    result = []
    for statement in block:
        rewritten = walks.with_blocks(statement, with_countdowns)
        result.append(_counting_down(rewritten, constants) if isinstance(rewritten, While) else rewritten)
        for name in walks.targets((statement,)):
            constants.pop(name, None)
        if isinstance(statement, Combine) and not statement.terms and isinstance(statement.offset, int):
            constants[statement.target] = statement.offset
    return tuple(result)


def _counting_down(loop: While, constants: dict[str, int]) -> Instruction:
    tests = walks.conjuncts(loop.guard)
    for index, test in enumerate(tests):
        if (ordered := _ordered(test)) is None:
            continue
        count, bound, slack = ordered
        if count not in constants or bound in walks.targets(loop.body) or not _only_steps_up(loop.body, count):
            continue
        gap = f"#from {count} to {bound}"
        guard = instructions.And((*tests[:index], Compare(gap, ">", 0), *tests[index + 1 :]))
        body = (
            Combine(gap, ((bound, 1),), slack, span=loop.span),
            Decrement(gap, constants[count], span=loop.span),
            dataclasses.replace(loop, guard=guard, body=_mirrored(loop.body, count, gap)),
        )
        return instructions.Repeat(1, body, span=loop.span)
    return loop


def _ordered(test: Event) -> tuple[str, str, int] | None:
    """The I, N and slack of a test that says I < N + slack."""
    match test:
        case Compare(left, "<" | "<=" as relation, str(right)):
            return left, right, int(relation == "<=")
        case Compare(left, ">" | ">=" as relation, str(right)):
            return right, left, int(relation == ">=")
    return None


def _only_steps_up(body: Block, name: str) -> bool:
    writes = (own for own in walks.statements(body) if getattr(own, "target", None) == name)
    return all(
        isinstance(write, Combine) and write.terms == ((name, 1),) and isinstance(write.offset, int) for write in writes
    )


def _mirrored(block: Block, count: str, gap: str) -> Block:
    """The block with each step up of the count also taken off the gap."""
    result = []
    for statement in block:
        result.append(walks.with_blocks(statement, lambda inner: _mirrored(inner, count, gap)))
        if isinstance(statement, Combine) and statement.target == count and isinstance(statement.offset, int):
            result.append(Decrement(gap, statement.offset, span=statement.span))
    return tuple(result)
