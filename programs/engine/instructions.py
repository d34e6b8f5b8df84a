"""What the table engine runs: the statements and tests that have a generating-function rule, and two for all others.

`Compute` and `Holds` apply any expression to the values in a row, and use a rule if what is then left has one.
"""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from exactprob.programs.core.expressions import Expression
from exactprob.programs.core.operators import Number
from exactprob.programs.core.statements import NOWHERE, Span
from exactprob.programs.engine.laws import Law
from exactprob.support.records import record

Relation = Literal["=", "!=", "<", "<=", ">", ">="]
MIRRORED: dict[str, Relation] = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


@record
class Truth:
    holds: bool


@record
class Compare:
    """`right` is a natural number, or the name of a variable."""

    left: str
    relation: Relation
    right: int | str


@record
class Member:
    variable: str
    values: frozenset[int]


@record
class Drawn:
    """A fresh, hidden draw equals `value`."""

    value: int
    law: Law


@record
class Holds:
    """Any condition without draws, or the equality of one draw and a value, neither with a draw inside."""

    condition: Expression


@record
class Not:
    event: Event


@record
class And:
    events: tuple[Event, ...]


@record
class Or:
    events: tuple[Event, ...]


Event = Truth | Compare | Member | Drawn | Holds | Not | And | Or


@record
class _Placed:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@record
class Draw(_Placed):
    """Replace the target with a draw, or add one to it."""

    target: str
    law: Law
    adds: bool = False


@record
class Combine(_Placed):
    """target := Σ factor·variable + offset, where each variable occurs once. In a plan, nothing in it is negative."""

    target: str
    terms: tuple[tuple[str, Number], ...]
    offset: Number


@record
class Decrement(_Placed):
    """Subtract, stopping at 0."""

    target: str
    amount: int


@record
class Compute(_Placed):
    """The value is an expression without draws, or a draw with such arguments. `reach` bounds its size, if not 0."""

    target: str
    value: Expression
    reach: int = 0


@record
class Observe(_Placed):
    event: Event


@record
class Observations(_Placed):
    """Observations of the same variables, each with the number of times that it is made."""

    counted: tuple[tuple[Event, int], ...]


@record
class Branch(_Placed):
    arms: tuple[tuple[Event, Block], ...]
    otherwise: Block


@record
class Repeat(_Placed):
    count: int
    body: Block


@record
class While(_Placed):
    guard: Event
    body: Block
    unroll: int | None = None


@record
class Normalize(_Placed):
    """With a `flag`, which the body must write, a slice that would vanish is kept, with 1 there."""

    given: tuple[str, ...]
    body: Block
    flag: str | None = None


Update = Draw | Combine | Decrement | Compute
Instruction = Update | Observe | Observations | Branch | Repeat | While | Normalize
Block = tuple[Instruction, ...]
