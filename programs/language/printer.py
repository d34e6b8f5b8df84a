"""A syntax tree as text. It is in Genfer's dialect wherever that can say the same."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gmpy2 import mpz

from exactprob.exact.closed.ratios import Ratio
from exactprob.programs.language import syntax, walks
from exactprob.programs.language.syntax import Block, Constant, Distribution, Event, Program, Statement

_INDENT = "    "
_LONGEST_DECIMAL = 12


def program_text(program: Program) -> str:
    """Text that parses to a program with the same meaning.

    >>> from exactprob.programs.language.parser import parse_program
    >>> print(program_text(parse_program("X ~ Poisson(2/3); observe not X == 0 && flip(.5); return X")), end="")
    X ~ Poisson(2/3);
    observe (not X = 0) and 1 ~ Bernoulli(0.5);
    return X;
    """
    lines = [f"param {p.name}{_range_text(p.range)};" for p in program.parameters]
    lines += [f"{name} := 0;" for name in _read_before_written(program)]
    lines += _block_lines(program.body, "")
    return "\n".join([*lines, f"return {', '.join(program.returned)};\n"])


def _range_text(ends: tuple[Constant, Constant] | None) -> str:
    return f" in [{_constant(ends[0])}, {_constant(ends[1])}]" if ends else ""


def _read_before_written(program: Program) -> list[str]:
    written: set[str] = set()
    early = []
    for statement in walks.statements(program.body):
        early += [name for name in walks.own_reads(statement) if name not in written]
        if isinstance(statement, syntax.Draw | syntax.Assign | syntax.Decrement):
            written.add(statement.target)
    return list(dict.fromkeys([*early, *(name for name in program.returned if name not in written)]))


def _constant(value: Constant) -> str:
    """A variable's name, a short decimal, a fraction, or an expression in parameters."""
    if isinstance(value, str):
        return value
    if isinstance(value, Ratio):
        return re.sub(r"Symbol\('([^']*)'\)", r"\1", repr(value))
    top, bottom = mpz(value.numerator), mpz(value.denominator)
    if bottom == 1:
        return str(top)
    if top < 0 or 10**_LONGEST_DECIMAL % bottom:
        return f"{top}/{bottom}"
    whole, fraction = divmod(top * 10**_LONGEST_DECIMAL // bottom, 10**_LONGEST_DECIMAL)
    return f"{whole}.{int(fraction):0{_LONGEST_DECIMAL}}".rstrip("0")


def distribution_form(distribution: Distribution) -> tuple[str, tuple[Constant, ...]]:
    """The name under which a distribution is written, and its arguments."""
    match distribution:
        case syntax.Binomial(1, chance) | syntax.Trials(1, chance):
            return "Bernoulli", (chance,)
        case syntax.Trials(count, chance):
            return "Binomial", (count, chance)
        case syntax.NegBinomial(1, chance):
            return "Geometric", (chance,)
        case syntax.Gamma(1, rate):
            return "Exponential", (rate,)
        case syntax.Poisson(rate, scale):
            return "Poisson", (rate if scale is None else _scaled(rate, scale),)
        case syntax.Categorical(weights):
            return "Categorical", weights
    return type(distribution).__name__, tuple(getattr(distribution, field) for field in distribution.__match_args__)


def _scaled(factor: Constant, name: str) -> str:
    if factor == 1:
        return name
    return f"({_constant(factor)}) * {name}" if isinstance(factor, Ratio) else f"{_constant(factor)} * {name}"


def _distribution(distribution: Distribution) -> str:
    name, arguments = distribution_form(distribution)
    return f"{name}({', '.join(map(_constant, arguments))})"


def _event(event: Event) -> str:
    match event:
        case syntax.Compare(left, relation, right):
            return f"{left} {relation} {_constant(right)}"
        case syntax.Member(variable, values):
            return f"{variable} in [{', '.join(map(_constant, sorted(values)))}]"
        case syntax.Drawn(value, distribution):
            return f"{_constant(value)} ~ {_distribution(distribution)}"
        case syntax.Not(inner):
            # Genfer reads `not` only straight after a parenthesis.
            return f"(not {_operand(inner)})"
        case syntax.And(parts) | syntax.Or(parts):
            return (" and " if isinstance(event, syntax.And) else " or ").join(map(_operand, parts))
    return "0 = 0" if event.holds else "0 = 1"


def _operand(event: Event) -> str:
    return f"({_event(event)})" if isinstance(event, syntax.And | syntax.Or) else _event(event)


def _block_lines(block: Block, indent: str) -> Iterator[str]:
    for statement in block:
        if not (blocks := walks.blocks(statement)):
            yield from (f"{indent}{text};" for text in _simple_statements(statement))
            continue
        for header, body in zip(_headers(statement), blocks, strict=False):
            yield f"{indent}{header} {{"
            yield from _block_lines(body, indent + _INDENT)
        yield indent + "}"


def _headers(statement: Statement) -> list[str]:
    match statement:
        case syntax.Repeat(count):
            return [f"loop {count}"]
        case syntax.While(guard, _, unroll):
            return [f"while {_event(guard)}" + f" unroll {unroll}" * (unroll is not None)]
        case syntax.Normalize(given):
            return [" ".join(("normalize", *given))]
    assert isinstance(statement, syntax.Branch)
    arms = [f"{'} else ' * bool(index)}if {_event(guard)}" for index, (guard, _) in enumerate(statement.arms)]
    return [*arms, "} else"] if statement.otherwise else arms


def _simple_statements(statement: Statement) -> list[str]:
    match statement:
        case syntax.Draw(target, distribution, adds):
            return [f"{target} {'+' * adds}~ {_distribution(distribution)}"]
        case syntax.Decrement(target, amount):
            return [f"{target} -= {_constant(amount)}"]
        case syntax.Observe(event):
            return ["fail" if event == syntax.Truth(False) else f"observe {_event(event)}"]
    assert isinstance(statement, syntax.Assign)
    # Genfer takes one variable at a time. The target's own term goes first, while it still has its old value.
    target, terms = statement.target, sorted(statement.terms, key=lambda term: term[0] != statement.target)
    adds = terms[:1] == [(target, 1)] and bool(terms[1:] or statement.offset)
    summands = [_scaled(factor, name) for name, factor in terms[adds:]]
    if statement.offset or not summands:
        summands[-1:] = [" + ".join([*summands[-1:], _constant(statement.offset)])]
    return [f"{target} {'+=' if index or adds else ':='} {summand}" for index, summand in enumerate(summands)]
