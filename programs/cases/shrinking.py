"""Makes a program that shows a fault as short as it can."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar, assert_never

from gmpy2 import mpq

from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import Expression, Sample, children, is_operation, with_children
from exactprob.programs.core.statements import Block, Program, Statement
from exactprob.programs.core.typing import typed
from exactprob.programs.distributions.discrete import Bernoulli
from exactprob.programs.language.parser import parse_program
from exactprob.programs.language.printer import program_text
from exactprob.support.errors import ExactProbError
from exactprob.support.progress import report

Item = TypeVar("Item")

_COIN = Sample(Bernoulli(), (mpq(1, 2),))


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
        typed(program := parse_program(text))
    except ExactProbError:
        return None
    return program


def _without_one(items: tuple[Item, ...]) -> Iterator[tuple[Item, ...]]:
    return (items[:index] + items[index + 1 :] for index in range(len(items)))


def _with_one_simpler(items: tuple[Item, ...], simpler: Callable[[Item], Iterator[Item]]) -> Iterator[tuple[Item, ...]]:
    return ((*items[:index], new, *items[index + 1 :]) for index, item in enumerate(items) for new in simpler(item))


def _programs(program: Program) -> Iterator[Program]:
    yield from (replace(program, body=body) for body in _blocks(program.body))
    yield from (replace(program, parameters=rest) for rest in _without_one(program.parameters))
    yield from (replace(program, returned=(name,)) for name in core.targets(program.body))


def _blocks(block: Block) -> Iterator[Block]:
    length = len(block)
    while length:
        yield from (block[:start] + block[start + length :] for start in range(0, len(block), length))
        length //= 2
    for index, statement in enumerate(block):
        yield from (block[:index] + inner + block[index + 1 :] for inner in core.blocks(statement))
    yield from _with_one_simpler(block, _statements)


def _statements(statement: Statement) -> Iterator[Statement]:
    match statement:
        case core.Assign(target, value):
            yield from (core.Assign(target, simpler) for simpler in _expressions(value))
        case core.Observe(condition):
            yield from map(core.Observe, _expressions(condition))
        case core.ObserveValue(quantity, value):
            yield from (core.ObserveValue(*pair) for pair in _with_one_simpler((quantity, value), _expressions))
        case core.Require():
            return
        case core.Branch(arms, otherwise):
            yield from (core.Observe(guard) for guard, _ in arms)
            yield from (core.Branch(rest, otherwise) for rest in _without_one(arms) if rest)
            yield from (core.Branch(arms, simpler) for simpler in _blocks(otherwise))
            yield from (core.Branch(simpler, otherwise) for simpler in _with_one_simpler(arms, _arms))
        case core.Repeat(count, body):
            yield core.Repeat(count // 2, body)
            yield from (core.Repeat(count, simpler) for simpler in _blocks(body))
        case core.While(guard, body, unroll):
            yield from (core.While(*simpler, unroll) for simpler in _arms((guard, body)))
        case core.Normalize(given, body):
            yield from (core.Normalize(rest, body) for rest in _without_one(given))
            yield from (core.Normalize(given, simpler) for simpler in _blocks(body))
        case _:
            assert_never(statement)


def _arms(arm: tuple[Expression, Block]) -> Iterator[tuple[Expression, Block]]:
    guard, body = arm
    yield from ((guard, simpler) for simpler in _blocks(body))
    yield from ((simpler, body) for simpler in _expressions(guard))


def _expressions(expression: Expression) -> Iterator[Expression]:
    parts = children(expression)
    yield from (0, 1, 2, *parts)
    if isinstance(expression, (int, mpq)):
        yield expression // 2 if isinstance(expression, int) else mpq(1, 2)
    if isinstance(expression, Sample):
        yield _COIN
    if is_operation(expression, "+", "*", "and", "or", "min", "max", "in") and parts[2:]:
        yield from (with_children(expression, rest) for rest in _without_one(parts))
    yield from (with_children(expression, simpler) for simpler in _with_one_simpler(parts, _expressions))
