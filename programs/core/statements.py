"""Statements and programs.

A program starts with weight 1 on the state in which every variable is 0. Draws split the weight, and observations
remove some. Statements are never changed, and compare by meaning and not by position. One node may occur many times.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from dataclasses import field
from typing import NamedTuple, assert_never

from gmpy2 import mpq

from exactprob.programs.core.expressions import NO_NAMES, Expression, Names, variables_of
from exactprob.programs.core.supports import Support
from exactprob.support.errors import Place
from exactprob.support.records import record


class Source(NamedTuple):
    """A text that a reader read, and the line of its file on which it starts."""

    text: str = ""
    file: str | None = None
    first_line: int = 1


class Span(NamedTuple):
    """The offsets of a statement's first character, and of the one after its last."""

    start: int = 0
    end: int = 0
    source: Source = Source()

    @property
    def place(self) -> Place:
        text, file, first_line = self.source
        if not self.end:
            return Place(file)
        _, line, column = Place.at(text, self.start)
        return Place(file, (line or 1) + first_line - 1, column)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


NOWHERE = Span()


@record
class _Placed:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@record
class Assign(_Placed):
    """`support` is the type of the value. Readers leave it out, and `typed` fills it in."""

    target: str
    value: Expression
    support: Support | None = field(default=None, compare=False, repr=False, kw_only=True)


@record
class Observe(_Placed):
    """Keep the runs in which the condition is true."""

    condition: Expression


@record
class ObserveValue(_Placed):
    """A quantity was measured: weigh by its mass at the value, or by its density where it is continuous.

    Runs that met fewer densities outrank all others. `typed` turns this into an `Observe` if both sides are discrete.
    """

    quantity: Expression
    value: Expression


@record
class Require(_Placed):
    """The program is in error if the condition can fail here with positive weight. Engines never meet this.

    The message gives the rule, and a value of the subject that breaks it. Neither expression holds a draw. If
    `is_advice`, the rule is only a note, which is given unless the types prove the condition.
    """

    condition: Expression
    rule: str
    subject: Expression | None = None
    is_advice: bool = False


@record
class Branch(_Placed):
    """A whole `if … else if … else` chain, so that its length adds no depth."""

    arms: tuple[tuple[Expression, Block], ...]
    otherwise: Block = ()


@record
class Repeat(_Placed):
    count: int
    body: Block


@record
class While(_Placed):
    """Runs that never leave carry no weight. `unroll` fixes the passes, if the loop has to be unrolled."""

    guard: Expression
    body: Block
    unroll: int | None = None


@record
class Normalize(_Placed):
    """Run the body, then rescale to the weight on entry, apart for each value of `given` on entry.

    A slice that loses all its weight stays lost.
    """

    given: tuple[str, ...]
    body: Block


Statement = Assign | Observe | ObserveValue | Require | Branch | Repeat | While | Normalize
Block = tuple[Statement, ...]


@record
class Parameter:
    """A symbol, or with a range, one unknown value in it. Parameters that the user has set are not listed."""

    name: str
    range: tuple[mpq, mpq] | None = None


@record
class Program:
    """`returned` names the variables to report. `keys` are their keys or positions, if a model returns a container."""

    body: Block
    returned: tuple[str, ...]
    parameters: tuple[Parameter, ...] = ()
    notes: tuple[str, ...] = ()
    keys: tuple[Hashable, ...] | None = None
    source: Source = field(default=Source(), compare=False, repr=False)


def blocks(statement: Statement) -> tuple[Block, ...]:
    """The blocks directly inside a statement."""
    match statement:
        case Assign() | Observe() | ObserveValue() | Require():
            return ()
        case Branch(arms, otherwise):
            return *(body for _, body in arms), otherwise
        case Repeat() | While() | Normalize():
            return (statement.body,)
        case _:
            assert_never(statement)


def with_blocks(statement: Statement, change: Callable[[Block], Block]) -> Statement:
    """The statement with each block directly inside it changed."""
    match statement:
        case Assign() | Observe() | ObserveValue() | Require():
            return statement
        case Branch(arms, otherwise):
            return Branch(tuple((guard, change(body)) for guard, body in arms), change(otherwise), span=statement.span)
        case Repeat() | While() | Normalize():
            return dataclasses.replace(statement, body=change(statement.body))
        case _:
            assert_never(statement)


def expressions(statement: Statement) -> tuple[Expression, ...]:
    """What a statement evaluates outside its blocks."""
    match statement:
        case Assign(_, value) | Observe(value) | While(value):
            return (value,)
        case ObserveValue(quantity, value):
            return quantity, value
        case Require(condition, _, subject):
            return (condition,) if subject is None else (condition, subject)
        case Branch(arms):
            return tuple(guard for guard, _ in arms)
        case Repeat() | Normalize():
            return ()
        case _:
            assert_never(statement)


def with_expressions(statement: Statement, change: Callable[[Expression], Expression]) -> Statement:
    """The statement with each expression outside its blocks changed."""
    match statement:
        case Assign(_, value):
            return dataclasses.replace(statement, value=change(value))
        case Observe(condition):
            return Observe(change(condition), span=statement.span)
        case ObserveValue(quantity, value):
            return ObserveValue(change(quantity), change(value), span=statement.span)
        case Require(condition, _, subject):
            return dataclasses.replace(statement, condition=change(condition), subject=subject and change(subject))
        case Branch(arms):
            return dataclasses.replace(statement, arms=tuple((change(guard), body) for guard, body in arms))
        case While(guard):
            return dataclasses.replace(statement, guard=change(guard))
        case Repeat() | Normalize():
            return statement
        case _:
            assert_never(statement)


def statements(block: Block) -> Iterator[Statement]:
    """Every statement at any depth, in the order of the text."""
    for statement in block:
        yield statement
        if type(statement) is not Observe:
            for inner in blocks(statement):
                yield from statements(inner)


def distinct_statements(block: Block) -> list[Statement]:
    """The same in no order, and a node that a block repeats only once."""
    found = list(dict(zip(map(id, block), block, strict=True)).values())
    for statement in found:
        if type(statement) is not Observe and type(statement) is not Assign:
            for inner in blocks(statement):
                found += dict(zip(map(id, inner), inner, strict=True)).values()
    return found


def targets(block: Block) -> list[str]:
    """The variables that a block writes, in the order of the text."""
    return list(dict.fromkeys(own.target for own in statements(block) if isinstance(own, Assign)))


def own_reads(statement: Statement) -> Names:
    """The variables that a statement reads outside its blocks."""
    if isinstance(statement, Normalize):
        return frozenset(statement.given)
    return NO_NAMES.union(*map(variables_of, expressions(statement)))


def reads(block: Block) -> Names:
    return NO_NAMES.union(*map(own_reads, statements(block)))
