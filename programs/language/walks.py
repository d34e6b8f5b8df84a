"""Plain walks over a syntax tree."""

from __future__ import annotations

from collections.abc import Iterator

from exactprob.programs.language import syntax
from exactprob.programs.language.syntax import Block, Event, Program, Statement


def blocks(statement: Statement) -> tuple[Block, ...]:
    """The blocks directly inside a statement."""
    match statement:
        case syntax.Branch(arms, otherwise):
            return *(body for _, body in arms), otherwise
        case syntax.Repeat(body=body) | syntax.While(body=body) | syntax.Normalize(body=body):
            return (body,)
    return ()


def statements(block: Block) -> Iterator[Statement]:
    """Every statement at any depth, in the order of the text."""
    for statement in block:
        yield statement
        for inner in blocks(statement):
            yield from statements(inner)


def events(statement: Statement) -> Iterator[Event]:
    """The events that a statement itself tests, and all their parts."""
    match statement:
        case syntax.Observe(event) | syntax.While(event):
            yield from parts(event)
        case syntax.Branch(arms):
            for guard, _ in arms:
                yield from parts(guard)


def parts(event: Event) -> Iterator[Event]:
    yield event
    match event:
        case syntax.Not(inner):
            yield from parts(inner)
        case syntax.And(inners) | syntax.Or(inners):
            for inner in inners:
                yield from parts(inner)


def targets(block: Block) -> list[str]:
    """The variables that a block writes, in the order of the text."""
    writes = (syntax.Draw, syntax.Assign, syntax.Decrement)
    return list(dict.fromkeys(statement.target for statement in statements(block) if isinstance(statement, writes)))


def variables(program: Program) -> list[str]:
    return list(dict.fromkeys([*targets(program.body), *program.returned]))
