"""Makes a program that shows a fault as short as it can."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from gmpy2 import mpq

from exactprob.programs.language import syntax, walks
from exactprob.programs.language.checks import check
from exactprob.programs.language.parser import parse_program
from exactprob.programs.language.printer import program_text
from exactprob.programs.language.syntax import Block, Distribution, Event, Program, Statement
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import report

_COIN = syntax.Binomial(1, mpq(1, 2))


def shrink_program(program: Program, fails: Callable[[Program], bool]) -> Program:
    """A program that still `fails`, and that no single simplification shortens.

    `fails` sees only programs that parse and pass the static checks, with their text as `source`.
    """
    best, tried = program_text(program), set()
    while True:
        for candidate in _programs(program):
            text = program_text(candidate)
            if (len(text), text) >= (len(best), best) or text in tried:
                continue
            tried.add(text)
            report("shrinking a program", len(tried))
            if (parsed := _valid(text)) and fails(parsed):
                program, best = parsed, text
                break
        else:
            return program


def _valid(text: str) -> Program | None:
    try:
        check(program := parse_program(text))
    except ExactProbError:
        return None
    return program


def _without_one(items: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    return (items[:index] + items[index + 1 :] for index in range(len(items)))


def _with_one_simpler(items: tuple[Any, ...], simpler: Callable[[Any], Iterator[Any]]) -> Iterator[tuple[Any, ...]]:
    return ((*items[:index], new, *items[index + 1 :]) for index, item in enumerate(items) for new in simpler(item))


def _programs(program: Program) -> Iterator[Program]:
    yield from (replace(program, body=body) for body in _blocks(program.body))
    yield from (replace(program, parameters=rest) for rest in _without_one(program.parameters))
    yield from (replace(program, returned=(name,)) for name in walks.variables(program))


def _blocks(block: Block) -> Iterator[Block]:
    length = len(block)
    while length:
        yield from (block[:start] + block[start + length :] for start in range(0, len(block), length))
        length //= 2
    for index, statement in enumerate(block):
        yield from (block[:index] + inner + block[index + 1 :] for inner in walks.blocks(statement))
    yield from _with_one_simpler(block, _statements)


def _statements(statement: Statement) -> Iterator[Statement]:
    match statement:
        case syntax.Draw(target, distribution):
            yield from (syntax.Assign(target, (), value) for value in (1, 2))
            yield replace(statement, adds=False)
            yield from (replace(statement, distribution=simpler) for simpler in _distributions(distribution))
        case syntax.Assign(_, terms):
            yield replace(statement, offset=0)
            yield from (replace(statement, terms=rest) for rest in _without_one(terms))
            yield replace(statement, terms=tuple((name, 1) for name, _ in terms))
        case syntax.Decrement():
            yield replace(statement, amount=1)
        case syntax.Observe(event):
            yield from map(syntax.Observe, _events(event))
        case syntax.Branch(arms, otherwise):
            yield from (syntax.Observe(guard) for guard, _ in arms)
            yield from (syntax.Branch(rest, otherwise) for rest in _without_one(arms) if rest)
            yield from (syntax.Branch(arms, simpler) for simpler in _blocks(otherwise))
            yield from (syntax.Branch(simpler, otherwise) for simpler in _with_one_simpler(arms, _arms))
        case syntax.Repeat(count, body):
            yield syntax.Repeat(count // 2, body)
            yield from (syntax.Repeat(count, simpler) for simpler in _blocks(body))
        case syntax.While(guard, body, unroll):
            yield from (syntax.While(*simpler, unroll) for simpler in _arms((guard, body)))
        case syntax.Normalize(given, body):
            yield from (syntax.Normalize(rest, body) for rest in _without_one(given))
            yield from (syntax.Normalize(given, simpler) for simpler in _blocks(body))


def _arms(arm: tuple[Event, Block]) -> Iterator[tuple[Event, Block]]:
    guard, body = arm
    yield from ((guard, simpler) for simpler in _blocks(body))
    yield from ((simpler, body) for simpler in _events(guard))


def _events(event: Event) -> Iterator[Event]:
    match event:
        case syntax.Not(inner):
            yield inner
            yield from map(syntax.Not, _events(inner))
        case syntax.And(parts) | syntax.Or(parts):
            yield from parts
            yield from (type(event)(rest) for rest in _without_one(parts))
            yield from (type(event)(simpler) for simpler in _with_one_simpler(parts, _events))
        case syntax.Member(variable, values):
            yield from (syntax.Compare(variable, "=", value) for value in sorted(values))
        case syntax.Compare(left, relation, right):
            yield syntax.Compare(left, "=", right)
            yield from (syntax.Compare(left, relation, value) for value in (0, 1))
        case syntax.Drawn(value, distribution):
            yield from (syntax.Drawn(smaller, distribution) for smaller in (0, 1, value // 2))
            yield from (syntax.Drawn(value, simpler) for simpler in _distributions(distribution))


def _distributions(distribution: Distribution) -> Iterator[Distribution]:
    yield _COIN
    if isinstance(distribution, syntax.Categorical):
        return
    for field in distribution.__match_args__:
        is_count = field in ("count", "start", "stop")
        options: list[Any] = [None] if field == "scale" else [1, 2] if is_count else [mpq(1), mpq(1, 2), mpq(2)]
        yield from (replace(distribution, **{field: option}) for option in options)
