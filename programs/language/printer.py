"""A core program as SGCL. It is in Genfer's dialect wherever that can say the same."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import assert_never

from gmpy2 import mpq, mpz

from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Sample,
    Variable,
    apply,
    is_constant,
    is_operation,
)
from exactprob.programs.core.operators import TESTS, Constant
from exactprob.programs.core.polynomials import natural_sum, saturated_difference
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Program,
    Repeat,
    Require,
    While,
    own_reads,
    statements,
)

_INDENT = "    "
_LONGEST_DECIMAL = 12
_MIRRORED = {"==": "=", "!=": "!=", "<": ">", "<=": ">="}


def program_text(program: Program) -> str:
    """Text that parses to a program with the same meaning, for a program that came from SGCL.

    >>> from exactprob.programs.language.parser import parse_program
    >>> print(program_text(parse_program("X ~ Poisson(2/3); observe not X == 0 && flip(.5); return X")), end="")
    X ~ Poisson(2/3);
    observe (not X = 0) and 1 ~ Bernoulli(0.5);
    return X;
    """
    lines = [f"param {p.name}{_range_text(p.range)};" for p in program.parameters]
    lines += [f"{_name(name)} := 0;" for name in _read_before_written(program)]
    lines += _block_lines(program.body, "")
    return "\n".join([*lines, f"return {', '.join(map(_name, program.returned))};\n"])


def _name(name: str) -> str:
    """Hidden variables and returned expressions get names that can be typed."""
    if name.isidentifier():
        return name
    return f"_{name[1:]}" if name[1:].isdigit() else f"_value_{zlib.crc32(name.encode()):x}"


def _range_text(ends: tuple[mpq, mpq] | None) -> str:
    return f" in [{_constant(ends[0])}, {_constant(ends[1])}]" if ends else ""


def _read_before_written(program: Program) -> list[str]:
    written: set[str] = set()
    early = []
    for statement in statements(program.body):
        early += sorted(own_reads(statement) - written)
        if isinstance(statement, Assign):
            written.add(statement.target)
    return list(dict.fromkeys([*early, *(name for name in program.returned if name not in written)]))


def _constant(value: Constant) -> str:
    """A short decimal, a fraction, or a formula."""
    if not isinstance(value, (int, mpq)):
        return re.sub(r"Symbol\('([^']*)'\)", r"\1", re.sub(r"\bE\b(?!')", "exp(1)", repr(value)))
    top, bottom = mpz(value.numerator), mpz(value.denominator)
    if bottom == 1:
        return str(top)
    if top < 0 or 10**_LONGEST_DECIMAL % bottom:
        return f"{top}/{bottom}"
    whole, fraction = divmod(top * 10**_LONGEST_DECIMAL // bottom, 10**_LONGEST_DECIMAL)
    return f"{whole}.{int(fraction):0{_LONGEST_DECIMAL}}".rstrip("0")


def written_law(draw: Sample) -> tuple[str, Sequence[Expression]]:
    """The name under which SGCL knows a draw, and its arguments there."""
    name, arguments = draw.distribution.name, draw.arguments
    if name == "UniformInt":
        return "UniformDisc", (arguments[0], apply("+", arguments[1], 1))
    if name in ("Binomial", "NegBinomial", "Gamma") and arguments[0] == 1:
        return {"Binomial": "Bernoulli", "NegBinomial": "Geometric", "Gamma": "Exponential"}[name], arguments[1:]
    return "UniformCont" if name == "Uniform" else name, arguments


def _listed(values: Sequence[Expression]) -> str:
    return ", ".join(map(_value, values))


def _value(expression: Expression) -> str:
    if isinstance(expression, Variable):
        return _name(expression.name)
    if isinstance(expression, Sample):
        name, arguments = written_law(expression)
        return f"{name}({_listed(arguments)})"
    if not isinstance(expression, Operation):
        return _constant(expression)
    operator, operands = expression.operator, expression.operands
    if operator in TESTS:
        return f"({_event(expression)})"
    if operator == "select":
        return f"[{_listed(operands[1:])}][{_value(operands[0])}]"
    if operator.isalpha():
        return f"{operator}({_listed(operands)})"
    if operator == "*" and is_constant(factor := operands[-1]):
        first = _constant(factor) if isinstance(factor, (int, mpq)) else f"({_constant(factor)})"
        return " * ".join([first, *map(_operand, operands[:-1])])
    return f" {operator} ".join(map(_value if operator == "+" else _operand, operands))


def _operand(expression: Expression) -> str:
    text = _value(expression)
    return text if re.fullmatch(r"[\w.]+", text) else f"({text})"


def _event(event: Expression) -> str:
    if not is_operation(event, *TESTS):
        return "0 = 0" if event == 1 else f"{_value(event)} != 0" if event != 0 else "0 = 1"
    operator, (first, *others) = event.operator, event.operands
    if operator == "not":
        # Genfer reads `not` only straight after a parenthesis.
        return f"(not {_part(first)})"
    if operator in ("and", "or"):
        return f" {operator} ".join(map(_part, event.operands))
    if operator == "in":
        return f"{_value(first)} in [{_listed(others)}]"
    if operator == "==" and isinstance(first, Sample) and not first.distribution.is_continuous:
        return f"{_value(others[0])} ~ {_value(first)}"
    if is_constant(first):
        return f"{_value(others[0])} {_MIRRORED[operator]} {_value(first)}"
    return f"{_value(first)} {'=' if operator == '==' else operator} {_value(others[0])}"


def _part(event: Expression) -> str:
    return f"({_event(event)})" if is_operation(event, "and", "or") else _event(event)


def _block_lines(block: Block, indent: str) -> Iterator[str]:
    def section(header: str, body: Block) -> list[str]:
        return [f"{indent}{header} {{", *_block_lines(body, indent + _INDENT)]

    for before, statement in zip((None, *block), block, strict=False):
        match statement:
            case Require():
                # Reading the statement that follows gives it again.
                continue
            case Assign(target, value):
                is_decrement = isinstance(before, Require) and before.is_advice
                yield from (f"{indent}{_name(target)} {text};" for text in _updates(target, value, is_decrement))
                continue
            case Observe(condition):
                yield f"{indent}{'fail' if condition == 0 else 'observe ' + _event(condition)};"
                continue
            case ObserveValue(quantity, value):
                law = _value(quantity) if isinstance(quantity, Sample) else f"Dirac({_value(quantity)})"
                yield f"{indent}observe {_value(value)} ~ {law};"
                continue
            case Branch(arms, otherwise):
                for index, (guard, body) in enumerate(arms):
                    yield from section(f"{'} else ' * bool(index)}if {_event(guard)}", body)
                yield from section("} else", otherwise) if otherwise else ()
            case Repeat(count, body):
                yield from section(f"loop {count}", body)
            case While(guard, body, unroll):
                yield from section(f"while {_event(guard)}" + f" unroll {unroll}" * (unroll is not None), body)
            case Normalize(given, body):
                yield from section(" ".join(("normalize", *map(_name, given))), body)
            case _:
                assert_never(statement)
        yield indent + "}"


def _updates(target: str, value: Expression, is_decrement: bool) -> list[str]:
    old = Variable(target)
    if is_decrement and (lowered := saturated_difference(value)) and lowered[0] == old:
        return [f"-= {lowered[1]}"]
    adds = is_operation(value, "+") and len(value.operands) == 2 and value.operands[0] == old
    added = value.operands[1] if adds and isinstance(value, Operation) else value
    if isinstance(added, Sample):
        return [f"{'+' * adds}~ {_value(added)}"]
    if is_constant(added) and not isinstance(added, int):
        return [f"{'+' * adds}~ Dirac({_value(added)})"]
    if (plain := natural_sum(value)) is None:
        return [f":= {_value(value)}"]
    # Genfer takes one variable at a time. The target's own term goes first, while it still has its old value.
    terms, offset = sorted(plain[0], key=lambda term: term[0] != target), plain[1]
    adds = terms[:1] == [(target, 1)] and bool(terms[1:] or offset)
    summands = [_value(apply("*", Variable(name), factor)) for name, factor in terms[adds:]]
    if offset or not summands:
        summands[-1:] = [" + ".join([*summands[-1:], _constant(offset)])]
    return [f"{'+=' if index or adds else ':='} {summand}" for index, summand in enumerate(summands)]
