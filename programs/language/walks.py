"""Plain walks over a syntax tree."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator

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


def with_blocks(statement: Statement, change: Callable[[Block], Block]) -> Statement:
    """The statement with each block directly inside it changed."""
    match statement:
        case syntax.Branch(arms, otherwise):
            changed = tuple((guard, change(body)) for guard, body in arms)
            return dataclasses.replace(statement, arms=changed, otherwise=change(otherwise))
        case syntax.Repeat() | syntax.While() | syntax.Normalize():
            return dataclasses.replace(statement, body=change(statement.body))
    return statement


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


def conjuncts(event: Event) -> list[Event]:
    return [own for inner in event.events for own in conjuncts(inner)] if isinstance(event, syntax.And) else [event]


def targets(block: Block) -> list[str]:
    """The variables that a block writes, in the order of the text."""
    writes = (syntax.Draw, syntax.Assign, syntax.Decrement)
    return list(dict.fromkeys(statement.target for statement in statements(block) if isinstance(statement, writes)))


def variables(program: Program) -> list[str]:
    return list(dict.fromkeys([*targets(program.body), *program.returned]))


def distributions(statement: Statement) -> Iterator[syntax.Distribution]:
    """The distributions that a statement itself draws from, hidden draws included."""
    if isinstance(statement, syntax.Draw):
        yield statement.distribution
    yield from (event.distribution for event in events(statement) if isinstance(event, syntax.Drawn))


def argument(distribution: syntax.Distribution) -> str | None:
    """The variable on which a distribution depends, if any."""
    match distribution:
        case syntax.Binomial(str(name)) | syntax.NegBinomial(str(name)) | syntax.Trials(_, name):
            return name
        case syntax.Poisson(_, scale):
            return scale
    return None


def own_reads(statement: Statement) -> Iterator[str]:
    """The variables that a statement reads outside its blocks."""
    yield from filter(None, map(argument, distributions(statement)))
    for event in events(statement):
        match event:
            case syntax.Compare(left, _, str(right)):
                yield from (left, right)
            case syntax.Compare(name) | syntax.Member(name):
                yield name
    match statement:
        case syntax.Draw(target, adds=True) | syntax.Decrement(target):
            yield target
        case syntax.Assign(_, terms):
            yield from (name for name, _ in terms)
        case syntax.Normalize(given):
            yield from given


def reads(statement: Statement) -> frozenset[str]:
    return frozenset(name for inner in statements((statement,)) for name in own_reads(inner))
