"""What the names of a program stand for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from exactprob.notation.grammar import Fault, Name, shown
from exactprob.programs.core.operators import Constant
from exactprob.programs.language.clauses import Clause, Law
from exactprob.programs.language.data import Missing, Series
from exactprob.support.errors import suggestion

Resolved = TypeVar("Resolved")
Written = TypeVar("Written", Clause, Law)


class MissingValue(Fault):
    """An expression used a missing entry. An observation is then skipped; anywhere else this is an error."""

    def __init__(self, entry: Missing, at: int) -> None:
        super().__init__(
            f"{entry.label} is missing, and only an observation can skip it; test it with 'if not missing(…)'", at
        )
        self.entry = entry


class Scope:
    """`constants` holds parameters, data and the values of open `for` loops.

    A variable is known from the offset that `first_writes` gives it; `position` is the offset now being resolved.
    """

    def __init__(self, first_writes: dict[str, int]) -> None:
        self.first_writes = first_writes
        self.position = 0
        self.constants: dict[str, Constant | Series | Missing] = {}
        self.loop_names: list[str] = []
        self._remembered: dict[Any, Any] = {}

    def remembered(self, node: Written, resolve: Callable[[Written], Resolved]) -> Resolved:
        """Resolve a clause or a law once for each set of values of the loop names among its `words`."""
        key: object = node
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

    def declare(self, name: Name, value: Constant | Series | Missing) -> None:
        if name.text in self.constants or self.is_variable(name.text):
            raise Fault(f"the name {shown(name.text)} is already in use", name.at)
        self.constants[name.text] = value
