"""The syntax tree of a program.

Data, `for` loops and constant arithmetic are resolved by the parser, and synonyms share a node: `Bernoulli(p)` is
`Binomial(1, p)`, `Geometric(p)` is `NegBinomial(1, p)` and `Exponential(r)` is `Gamma(1, r)`. Nodes are immutable
and compare by meaning, not by position.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from gmpy2 import mpq

from exactprob.support.errors import Place

# An mpq, or a closed form that is a rational function of the program's parameters.
Constant = Any
# A natural number, or the name of a variable.
Count = int | str
Relation = Literal["=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True, slots=True)
class Dirac:
    value: Constant


@dataclass(frozen=True, slots=True)
class Binomial:
    count: Count
    chance: Constant


@dataclass(frozen=True, slots=True)
class Trials:
    """`Binomial(n, X)` and `Bernoulli(X)`: the chance of success is a variable in [0, 1]."""

    count: int
    chance: str


@dataclass(frozen=True, slots=True)
class NegBinomial:
    count: Count
    chance: Constant


@dataclass(frozen=True, slots=True)
class Poisson:
    """The mean is `rate`, times the variable `scale` if there is one."""

    rate: Constant
    scale: str | None = None


@dataclass(frozen=True, slots=True)
class Categorical:
    """The weights sum to exactly 1."""

    weights: tuple[Constant, ...]


@dataclass(frozen=True, slots=True)
class UniformDisc:
    """Uniform on start, …, stop − 1."""

    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class UniformCont:
    low: Constant
    high: Constant


@dataclass(frozen=True, slots=True)
class Gamma:
    shape: Constant
    rate: Constant


@dataclass(frozen=True, slots=True)
class Beta:
    alpha: Constant
    beta: Constant


Distribution = (
    Dirac | Binomial | Trials | NegBinomial | Poisson | Categorical | UniformDisc | UniformCont | Gamma | Beta
)


@dataclass(frozen=True, slots=True)
class Truth:
    """An event that the parser decided. `fail` is `Observe(Truth(False))`."""

    holds: bool


@dataclass(frozen=True, slots=True)
class Compare:
    left: str
    relation: Relation
    right: Count


@dataclass(frozen=True, slots=True)
class Member:
    variable: str
    values: frozenset[int]


@dataclass(frozen=True, slots=True)
class Drawn:
    """A fresh, hidden draw equals `value`."""

    value: int
    distribution: Distribution


@dataclass(frozen=True, slots=True)
class Not:
    event: Event


@dataclass(frozen=True, slots=True)
class And:
    events: tuple[Event, ...]


@dataclass(frozen=True, slots=True)
class Or:
    events: tuple[Event, ...]


Event = Truth | Compare | Member | Drawn | Not | And | Or


@dataclass(frozen=True, slots=True)
class Statement:
    """`span` holds the offsets of the statement's first character and of the one after its last."""

    span: tuple[int, int] = field(default=(0, 0), compare=False, kw_only=True)


Block = tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Draw(Statement):
    """`X ~ D`, or `X +~ D` when it `adds`."""

    target: str
    distribution: Distribution
    adds: bool = False


@dataclass(frozen=True, slots=True)
class Assign(Statement):
    """target := Σ factor·variable + offset. Each variable occurs once, with a factor of at least 1."""

    target: str
    terms: tuple[tuple[str, int], ...]
    offset: int


@dataclass(frozen=True, slots=True)
class Decrement(Statement):
    target: str
    amount: int


@dataclass(frozen=True, slots=True)
class Observe(Statement):
    event: Event


@dataclass(frozen=True, slots=True)
class Branch(Statement):
    """A whole `if … else if … else` chain, so that its length adds no depth. `starts` are the arms' offsets."""

    arms: tuple[tuple[Event, Block], ...]
    otherwise: Block
    starts: tuple[int, ...] = field(default=(), compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Repeat(Statement):
    count: int
    body: Block


@dataclass(frozen=True, slots=True)
class While(Statement):
    guard: Event
    body: Block
    unroll: int | None = None


@dataclass(frozen=True, slots=True)
class Normalize(Statement):
    given: tuple[str, ...]
    body: Block


@dataclass(frozen=True, slots=True)
class Parameter:
    """A symbol, or with a range, one unknown value in it. Parameters that the user has set are not listed."""

    name: str
    range: tuple[mpq, mpq] | None = None


@dataclass(frozen=True, slots=True)
class Program:
    body: Block
    returned: tuple[str, ...]
    parameters: tuple[Parameter, ...] = ()
    notes: tuple[str, ...] = ()
    source: str = field(default="", compare=False, repr=False)
    file: str | None = field(default=None, compare=False)

    def place(self, statement: Statement) -> Place:
        return Place.at(self.source, statement.span[0], self.file)
