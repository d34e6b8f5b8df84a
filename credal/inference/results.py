"""What a query returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

from gmpy2 import mpq

from exactprob.credal.certificates.certificate import Certificate
from exactprob.credal.inference.evidence import Finding
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, find_state, to_name
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.exact.decimals import DEFAULT_DIGITS
from exactprob.exact.values import Enclosure, Mode, Value
from exactprob.support.arguments import check_time_limit
from exactprob.support.errors import InputError, suggestion
from exactprob.support.presentation import Tabular
from exactprob.support.progress import time_limited

if TYPE_CHECKING:
    from sympy import Expr

Method = Literal["auto", "enumerate", "2u", "l2u", "bin", "gl2u", "ls"]
METHODS: tuple[Method, ...] = ("auto", "enumerate", "2u", "l2u", "bin", "gl2u", "ls")
Guarantee = Literal["tight", "bracket", "inner", "outer", "none"]

# For each variable, the option taken in each of its node's choices. A variable that is missing takes the first.
# A row that does not list its vertices has the vertex itself.
Selection = Mapping[str, Sequence[int | Distribution]]
# It writes the certificate of some bounds, which are given by variable and state.
Certifier = Callable[[Mapping[str, Mapping[str, "Bounds"]]], Certificate]

CERTIFICATE_SECONDS = 600


class UnknownKeyError(InputError, KeyError):
    """A result was asked for a variable or a state that it does not hold."""


@dataclass(frozen=True, eq=False, repr=False)
class Witness:
    """A choice of one vertex from every local credal set, at which a bound is attained."""

    source: Network
    selection: Selection | Callable[[], Selection]

    def network(self) -> Network:
        """The Bayesian network of this choice. Any tool can re-evaluate the bound on it."""
        return Network.trusted(map(_selected, self.source.nodes, self._chosen()), parameters=self.source.parameters)

    def options(self) -> list[Sequence[int]]:
        """For each variable, the position of the vertex that each row takes, or of the whole table."""
        pairs = zip(self.source.nodes, self._chosen(), strict=True)
        return [[_position(node, *choice) for choice in enumerate(options)] for node, options in pairs]

    def _chosen(self) -> list[Sequence[int | Distribution]]:
        selection = self.selection() if callable(self.selection) else self.selection
        return [selection.get(node.name) or [0] * (len(node.rows) or 1) for node in self.source.nodes]

    def __repr__(self) -> str:
        return "<Witness: call .network() for the Bayesian network>"


def _selected(node: Node, options: Sequence[int | Distribution]) -> Node:
    table = node.tables[_position(node, 0, options[0])] if node.tables else map(vertex_of, node.rows, options)
    return Node(node.name, node.states, node.parents, tuple(CredalSet.trusted([row]) for row in table))


def _position(node: Node, row: int, option: int | Distribution) -> int:
    return node.rows[row].vertices.index(option) if isinstance(option, tuple) else option


def vertex_of(row: CredalSet, option: int | Distribution) -> Distribution:
    if isinstance(option, tuple):
        return option
    return row.vertices[option] if option else row.any_vertex()


class Provenance(TypedDict):
    """The fields of `_Reported`, which all the bounds of one run share."""

    guarantee: Guarantee
    evidence: dict[str, Finding]
    interventions: dict[str, str]
    parameters: dict[str, tuple[mpq, mpq]]
    mode: Mode
    digits: int
    method: Method
    iterations: int | None
    converged: bool | None
    notes: tuple[str, ...]
    seconds: float
    certifier: Certifier | None


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class _Reported(Tabular):
    """How an answer was found. `guarantee` says how its bounds relate to the true ones."""

    guarantee: Guarantee
    evidence: dict[str, Finding] = field(compare=False)
    interventions: dict[str, str] = field(compare=False, default_factory=dict)
    parameters: dict[str, tuple[mpq, mpq]] = field(compare=False)
    mode: Mode = field(compare=False)
    digits: int = field(compare=False, default=DEFAULT_DIGITS)
    method: Method = field(compare=False)
    iterations: int | None = field(compare=False)
    converged: bool | None = field(compare=False)
    notes: tuple[str, ...] = field(compare=False)
    seconds: float = field(compare=False)
    certifier: Certifier | None = field(default=None, compare=False)

    def _certificate(self, bounds: Mapping[str, Mapping[str, Bounds]], time_limit: float | None) -> Certificate:
        check_time_limit(time_limit)
        if self.parameters:
            raise InputError("a certificate needs numbers; give the network's parameters values")
        if self.method not in ("auto", "enumerate") or self.mode == "float":
            raise InputError("a certificate needs method auto or enumerate, and exact mode")
        if self.certifier is None:
            raise InputError(
                "this answer has no certificate: only states, events and expectations have, given plain observations "
                "and in rationals"
            )
        with time_limited(time_limit):
            return self.certifier(bounds)


@dataclass(frozen=True, repr=False)
class Bounds(_Reported):
    """A lower and an upper probability or expectation. An end that is only bracketed has an Enclosure as its value."""

    quantity: str = field(compare=False)
    lower_value: Value
    upper_value: Value
    lower_witness: Witness | None = field(default=None, compare=False)
    upper_witness: Witness | None = field(default=None, compare=False)
    subject: tuple[str, str] = field(default=("", ""), compare=False)  # Its two keys in a certificate's `bounds`.

    @property
    def lower(self) -> mpq | float | Expr:
        """The lower bound; in a bracket, its proved outer end."""
        return self.lower_value.lower if isinstance(self.lower_value, Enclosure) else self.lower_value.number

    @property
    def upper(self) -> mpq | float | Expr:
        """The upper bound; in a bracket, its proved outer end."""
        return self.upper_value.upper if isinstance(self.upper_value, Enclosure) else self.upper_value.number

    @property
    def inner(self) -> tuple[mpq | float, mpq | float] | None:
        """The values that the two witnesses attain, or None if there are no witnesses."""
        if self.lower_witness is None or self.upper_witness is None:
            return None
        return (
            self.lower_value.upper if isinstance(self.lower_value, Enclosure) else self.lower,
            self.upper_value.lower if isinstance(self.upper_value, Enclosure) else self.upper,
        )

    def certificate(self, time_limit: float | None = CERTIFICATE_SECONDS) -> Certificate:
        """A proof of these bounds that a small, separate program can check. It takes about as long as the query."""
        name, state = self.subject
        return self._certificate({name: {state: self}}, time_limit)

    def __repr__(self) -> str:
        ends = (_brief(value) for value in (self.lower_value, self.upper_value))
        return "<Bounds [{}, {}], {}>".format(*ends, self.guarantee)


def _brief(value: Value) -> str:
    ends = value.enclosure(3)
    return "…".join(ends) if ends else value.text(40) or value.decimal(6) or "a long form"


class StateBounds(dict[str, Bounds]):
    """The bounds of each state of one variable."""

    def __init__(self, variable: str, bounds: Mapping[str, Bounds]) -> None:
        super().__init__(bounds)
        self.variable = variable

    def __missing__(self, state: str | int) -> Bounds:
        states = list(self)
        try:
            return self[states[find_state(self.variable, states, state)]]
        except InputError as error:
            raise UnknownKeyError(error.cause) from None


@dataclass(frozen=True, repr=False, eq=False)
class QueryResult(_Reported, Mapping[str, Bounds | StateBounds]):
    """The bounds of a query. For one target it maps states to Bounds, and otherwise variables to such mappings."""

    bounds: dict[str, StateBounds]
    target: str | None

    def __getitem__(self, key: str | int) -> Bounds | StateBounds:
        if self.target is not None:
            return self.bounds[self.target][key]  # type: ignore[index]
        name = to_name(key, "a variable")
        if name not in self.bounds:
            hint = suggestion(name, self.bounds) or "; with several targets, write result[variable][state]"
            raise UnknownKeyError(f"the result has no variable {name[:80]!r}{hint}")
        return self.bounds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.bounds if self.target is None else self.bounds[self.target])

    def __len__(self) -> int:
        return len(self.bounds if self.target is None else self.bounds[self.target])

    def certificate(self, time_limit: float | None = CERTIFICATE_SECONDS) -> Certificate:
        """A proof of all the bounds that a small, separate program can check. It takes about as long as the query."""
        return self._certificate(self.bounds, time_limit)

    def __repr__(self) -> str:
        subject = repr(self.target) if self.target is not None else f"{len(self.bounds):,} variables"
        return f"<QueryResult for {subject} by {self.method}, {self.guarantee}>"


class Extreme(NamedTuple):
    """One bound as a method finds it. If it is only bracketed, the true bound lies between `outer` and `value`."""

    value: mpq | float  # With parameters, an expression in them.
    selection: Selection | Callable[[], Selection] | None = None
    outer: mpq | None = None

    def mapped(self, offset: mpq, scale: mpq) -> Extreme:
        """The bound of offset + scale·x, for this bound of x."""
        outer = None if self.outer is None else offset + scale * self.outer
        return Extreme(offset + scale * self.value, self.selection, outer)


class Answer(NamedTuple):
    """What a method returns: for each target, the lower and upper bound of each state in order."""

    extremes: Mapping[str, Sequence[tuple[Extreme, Extreme]]]
    guarantee: Guarantee = "tight"
    iterations: int | None = None
    converged: bool | None = None
    notes: Sequence[str] = ()
    is_rounded: bool = False  # Whether enclosures stand for values that the witnesses attain.
