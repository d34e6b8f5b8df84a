"""Plain walks over instructions."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator

from exactprob.programs.engine import instructions
from exactprob.programs.engine.instructions import Block, Event, Instruction


def blocks(statement: Instruction) -> tuple[Block, ...]:
    """The blocks directly inside a statement."""
    match statement:
        case instructions.Branch(arms, otherwise):
            return *(body for _, body in arms), otherwise
        case instructions.Repeat(body=body) | instructions.While(body=body) | instructions.Normalize(body=body):
            return (body,)
    return ()


def with_blocks(statement: Instruction, change: Callable[[Block], Block]) -> Instruction:
    """The statement with each block directly inside it changed."""
    match statement:
        case instructions.Branch(arms, otherwise):
            changed = tuple((guard, change(body)) for guard, body in arms)
            return dataclasses.replace(statement, arms=changed, otherwise=change(otherwise))
        case instructions.Repeat() | instructions.While() | instructions.Normalize():
            return dataclasses.replace(statement, body=change(statement.body))
    return statement


def statements(block: Block) -> Iterator[Instruction]:
    """Every statement at any depth, in the order of the text."""
    for statement in block:
        yield statement
        for inner in blocks(statement):
            yield from statements(inner)


def events(statement: Instruction) -> Iterator[Event]:
    """The events that a statement itself tests, and all their parts."""
    match statement:
        case instructions.Observe(event) | instructions.While(event):
            yield from parts(event)
        case instructions.Branch(arms):
            for guard, _ in arms:
                yield from parts(guard)


def parts(event: Event) -> Iterator[Event]:
    yield event
    match event:
        case instructions.Not(inner):
            yield from parts(inner)
        case instructions.And(inners) | instructions.Or(inners):
            for inner in inners:
                yield from parts(inner)


def conjuncts(event: Event) -> list[Event]:
    return (
        [own for inner in event.events for own in conjuncts(inner)] if isinstance(event, instructions.And) else [event]
    )


def targets(block: Block) -> list[str]:
    """The variables that a block writes, in the order of the text."""
    return list(
        dict.fromkeys(statement.target for statement in statements(block) if isinstance(statement, instructions.Update))
    )
