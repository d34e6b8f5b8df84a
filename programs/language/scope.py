"""What names stand for, and the values of a program's expressions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.ratios import RATIONAL_TYPES, Ratio
from exactprob.exact.rationals import brief
from exactprob.notation.expressions import evaluate
from exactprob.notation.grammar import Call, Fault, Name, Tree, shown
from exactprob.programs.language.clauses import Entries, Index, Term
from exactprob.programs.language.data import Missing, Series
from exactprob.programs.language.syntax import Constant
from exactprob.programs.limits import MAX_FOR_STATEMENTS
from exactprob.support.errors import LimitError, suggestion


class MissingValue(Fault):
    """An expression used a missing entry. An observation is then skipped; anywhere else this is an error."""

    def __init__(self, entry: Missing, at: int) -> None:
        super().__init__(
            f"{entry.label} is missing, and only an observation can skip it; test it with 'if not missing(…)'", at
        )
        self.entry = entry


@dataclass(slots=True)
class Linear:
    """Σ factor·variable + offset, with at least one factor, none of them 0."""

    factors: dict[str, Constant]
    offset: Constant = 0

    @property
    def variable(self) -> str | None:
        """The variable, if this is nothing more."""
        name, factor = next(iter(self.factors.items()))
        return name if len(self.factors) == 1 and factor == 1 and self.offset == 0 else None

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, Linear):
            return Linear(self.factors, self.offset + other)
        factors = self.factors.copy()
        for name, factor in other.factors.items():
            factors[name] = factors.get(name, 0) + factor
            if factors[name] == 0:
                del factors[name]
        return Linear(factors, self.offset + other.offset) if factors else self.offset + other.offset

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Linear):
            return NotImplemented
        if other == 0:
            return 0
        return Linear({name: factor * other for name, factor in self.factors.items()}, self.offset * other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Any) -> Any:
        return self + other * -1

    def __rsub__(self, other: Any) -> Any:
        return self * -1 + other

    def __truediv__(self, other: Any) -> Any:
        return self * (mpq(1) / other)


class Scope:
    """`constants` holds parameters, data and the values of open `for` loops.

    A variable is known from the offset that `first_writes` gives it; `position` is the offset now being resolved.
    """

    def __init__(self, first_writes: dict[str, int]) -> None:
        self.first_writes = first_writes
        self.position = 0
        self.constants: dict[str, Any] = {}
        self.ranges: dict[str, tuple[mpq, mpq]] = {}
        self.loop_names: list[str] = []
        self._remembered: dict[Any, Any] = {}

    def remembered(self, node: Any, resolve: Callable[[Any], Any]) -> Any:
        """Resolve a clause or a law once for each set of values of the loop names among its `words`."""
        key = node
        for name in self.loop_names:
            if name in node.words:
                key = key, name, self.constants[name]
        if (known := self._remembered.get(key)) is None:
            known = self._remembered[key] = resolve(node)
        return known

    def is_variable(self, name: str) -> bool:
        return name in self.first_writes and self.first_writes[name] <= self.position

    def variable(self, name: Name) -> str:
        if name.text in self.constants:
            raise Fault(f"{shown(name.text)} is a constant, but a variable must stand here", name.at)
        if self.is_variable(name.text):
            return name.text
        if name.text in self.first_writes:
            raise Fault(f"{shown(name.text)} is read before any statement gives it a value", name.at)
        hint = suggestion(name.text, [*self.first_writes, *self.constants])
        advice = f"; give it a value first, or declare 'param {name.text[:40]};'"
        raise Fault(f"unknown variable {shown(name.text)}{hint or advice}", name.at)

    def declare(self, name: Name, value: Any) -> None:
        if name.text in self.constants or self.is_variable(name.text):
            raise Fault(f"the name {shown(name.text)} is already in use", name.at)
        self.constants[name.text] = value

    def anything(self, tree: Tree, label: str = "the list") -> Any:
        """A value that may also be a Series or Missing. `label` names the missing entries of a written list."""
        kind = type(tree)
        if kind is Name:
            if tree.text not in self.constants:
                return Linear({self.variable(tree): 1})
            return self.constants[tree.text]
        if kind is Index:
            return self._entry(tree)
        if kind is Entries:
            return Series(tuple(self._written(entry, f"{label}[{i}]", tree.at) for i, entry in enumerate(tree.entries)))
        if kind is Call:
            return self._call(tree)
        return evaluate(tree, self._scalar)

    def _scalar(self, tree: Any) -> Any:
        value = self.anything(tree)
        if type(value) is Missing:
            raise MissingValue(value, tree.at)
        if type(value) is Series:
            raise Fault("this is a list, but a number must stand here; index it, or loop over it with 'for'", tree.at)
        return value

    def value(self, term: Term) -> Any:
        """A constant or a Linear."""
        return evaluate(term.tree, self._scalar)

    def constant(self, term: Term, what: str) -> Constant:
        value = self.value(term)
        if isinstance(value, Linear):
            raise Fault(f"{what} must be a constant, but {shown(next(iter(value.factors)))} is a variable", term.at)
        return mpq(value) if isinstance(value, int) else value

    def natural(self, term: Term, what: str) -> int:
        return natural(self.value(term), what, term.at)

    def series(self, term: Term) -> Series:
        value = self.anything(term.tree)
        if not isinstance(value, Series):
            raise Fault("expected a list such as [1, 2, 3], the name of data, or range(n)", term.at)
        return value

    def _written(self, entry: Tree | None, label: str, at: int) -> Any:
        if entry is None or (isinstance(entry, Name) and entry.text == "NA" and "NA" not in self.constants):
            return Missing(label)
        value = self.anything(entry, label)
        if isinstance(value, Linear):
            raise Fault("a list holds constants, not variables", getattr(entry, "at", at))
        return value

    def _entry(self, index: Index) -> Any:
        value = self.anything(index.series)
        for tree in index.positions:
            if not isinstance(value, Series):
                raise Fault("only a list can be indexed", index.at)
            position = self.natural(Term(tree, index.at), "an index")
            if position >= len(value.entries):
                raise Fault(
                    f"index {brief(mpq(position))} is past the end: the list has {len(value.entries)} entries, "
                    "counted from 0",
                    index.at,
                )
            value = value.entries[position]
        return value

    def _call(self, call: Call) -> Any:
        terms = [Term(argument, call.at) for argument in call.arguments]
        if call.function == "len" and len(terms) == 1:
            return len(self.series(terms[0]).entries)
        if call.function == "range" and 1 <= len(terms) <= 3:
            ends = [whole(self.value(term), "an argument of range", call.at) for term in terms]
            if ends[2:] == [0]:
                raise Fault("the step of a range cannot be 0", call.at)
            if range(*ends)[MAX_FOR_STATEMENTS:]:
                raise Fault(f"this range is longer than the limit of {MAX_FOR_STATEMENTS:,}", call.at, LimitError)
            return Series(range(*ends))
        raise Fault(
            f"{shown(call.function + '(…)')} is no value: the functions are len(list) and range(start, stop, step), "
            "and a draw is written 'X ~ Poisson(3)'",
            call.at,
        )


def described(value: Any) -> str:
    """A constant or a Linear, for a message."""
    if isinstance(value, Linear):
        return f"the variable {shown(value.variable)}" if value.variable else "an expression in variables"
    return repr(value)[:60] if isinstance(value, Ratio) else brief(mpq(value))


def whole(value: Any, what: str, at: int) -> int:
    if isinstance(value, RATIONAL_TYPES) and value.denominator == 1:
        return int(value)
    advice = f"; give {value.symbols[0]!r} a value" if isinstance(value, Ratio) else ""
    raise Fault(f"{what} must be a whole number, not {described(value)}{advice}", at)


def natural(value: Any, what: str, at: int) -> int:
    if (number := value if type(value) is int else whole(value, what, at)) < 0:
        raise Fault(f"{what} cannot be negative, but is {described(value)}", at)
    return number
