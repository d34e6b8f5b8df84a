"""Moving each `observe X = k` up to where X is written.

A model that draws all its data first and observes them at the end then costs what the interleaved one does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from exactprob.programs.engine import instructions, walks
from exactprob.programs.engine.instructions import Block, Compare, Instruction, Observe


def hoisted(block: Block) -> Block:
    """An equivalent block."""
    if not any(isinstance(own, Observe) and isinstance(own.event, Compare | instructions.And) for own in block):
        return block
    kept: list[Instruction] = []
    # A place is the number of kept statements before it.
    moved: dict[int, list[Instruction]] = defaultdict(list)
    written: dict[str, int] = {}
    earliest = 0
    for statement in _separated(block):
        match statement:
            case Observe(Compare(name, "=", int())):
                moved[max(written.get(name, 0), earliest)].append(statement)
                continue
        kept.append(statement)
        for inner in walks.statements((statement,)):
            if isinstance(inner, instructions.Update):
                written[inner.target] = len(kept)
            elif isinstance(inner, instructions.Normalize):
                # Rescaling does not commute with an observation.
                earliest = len(kept)
    return *moved[0], *(own for place, first in enumerate(kept, 1) for own in _followed(first, tuple(moved[place])))


def _separated(block: Block) -> Iterator[Instruction]:
    for statement in block:
        if isinstance(statement, Observe) and isinstance(statement.event, instructions.And):
            yield from (Observe(event, span=statement.span) for event in walks.conjuncts(statement.event))
        else:
            yield statement


def _followed(statement: Instruction, observations: Block) -> Block:
    """Observations go to the end of every arm of a branch, where they can meet its draws."""
    if observations and isinstance(statement, instructions.Branch):
        return (walks.with_blocks(statement, lambda arm: arm + observations),)
    return statement, *observations
