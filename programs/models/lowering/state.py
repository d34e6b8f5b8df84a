"""The state of a model on one path: its cells, with a record of each write, and the section being written."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, NoReturn

from gmpy2 import mpq

from exactprob.exact.decimals import decimal_text
from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Requirement,
    Sample,
    Variable,
    has_draws,
    is_constant,
    variables_of,
)
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.statements import NOWHERE, Assign, Require, expressions
from exactprob.programs.core.supports import Kind
from exactprob.programs.core.typing import described
from exactprob.programs.models.lowering.drafts import Section, Simple, Variables, scaled_parts
from exactprob.programs.models.lowering.merging import Path
from exactprob.programs.models.lowering.values import (
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    Cells,
    Frame,
    ListValue,
    Location,
    PathEnded,
    Random,
)
from exactprob.support.errors import InputError

_DEEPEST_EXPRESSION = 24


class Checkpoint(NamedTuple):
    layer: int
    section: Section
    items: int
    facts: int
    guards: int
    parked: int
    evictions: int


def _shown(value: Constant) -> str:
    """With digits enough to show what a float from outside has lost."""
    return decimal_text(value, 20) if isinstance(value, mpq) else described(value)


class State:
    def __init__(self) -> None:
        self.variables = Variables()
        self.root = self.section = Section(None)
        self.span = NOWHERE
        # For each open construct, the values that cells had when it began.
        self.layers: list[dict[Location, object]] = []
        self.parked: list[Path] = []
        # The variable that each home holds.
        self.holders = Cells({SIZE: True})
        self.main: Frame | None = None
        self.frames: list[Frame] = []
        # What the statements under way have read, and what came from outside: references that no cell shows.
        self.held: list[object] = []
        self.shared: dict[int, object] = {}

    @property
    def is_sure(self) -> bool:
        """Whether every run comes here, and only once."""
        return self.section is self.root

    def roots(self) -> list[object]:
        return [*self.frames, *self.held, *self.held, *self.shared.values(), *self.shared.values()]

    def write(self, container: Cells, key: Hashable, value: object) -> None:
        cells = container.cells
        container.writes += 1
        if self.layers:
            self.layers[-1].setdefault((container, key), cells.get(key, UNBOUND))
        if value is UNBOUND:
            cells.pop(key, None)
        else:
            cells[key] = value
            if type(value) not in SCALAR_TYPES:
                container.is_flat = False

    def changes_since(self, layer: int) -> dict[Location, object]:
        return {own: own[0].cells.get(own[1], UNBOUND) for records in self.layers[layer:] for own in records}

    def undo(self, layer: int) -> None:
        """Go back to the state in which a layer began, and close it."""
        while len(self.layers) > layer:
            for (container, key), old in self.layers.pop().items():
                if old is UNBOUND:
                    container.cells.pop(key, None)
                else:
                    container.cells[key] = old

    def keep(self) -> None:
        """Close the last layer, and keep its changes."""
        records = self.layers.pop()
        if self.layers:
            for location, old in records.items():
                self.layers[-1].setdefault(location, old)

    def checkpoint(self) -> Checkpoint:
        """Open a layer, for an attempt that may be taken back."""
        self.layers.append({})
        section = self.section
        sizes = len(section.items), len(section.facts), len(section.guards)
        return Checkpoint(len(self.layers) - 1, section, *sizes, len(self.parked), len(self.variables.evictions))

    def take_back(self, point: Checkpoint) -> None:
        self.undo(point.layer)
        self.section = point.section
        del point.section.items[point.items :], point.section.guards[point.guards :], self.parked[point.parked :]
        while len(point.section.facts) > point.facts:
            point.section.facts.popitem()
        while len(self.variables.evictions) > point.evictions:
            self.variables.evictions.popitem()

    def home(self, place: Hashable) -> str:
        if isinstance(place, tuple) and place[0] is self.main and isinstance(place[1], str) and "#" not in place[1]:
            return place[1]
        return self.variables.hidden_home(place)

    def variable(self, place: Hashable) -> str:
        return self.variables.fresh(None if place is None else self.home(place))

    def note_reads(self, expression: Expression, reader: str | None = None, path: Path | None = None) -> None:
        homes = self.variables.homes
        for name in variables_of(expression):
            if name in homes:
                holder = path.read(self.holders, homes[name]) if path else self.holders.cells.get(homes[name])
                if holder != name:
                    self.variables.evictions[name, reader] = None

    def emit(self, statement: Simple) -> None:
        for own in expressions(statement):
            self.note_reads(own)
        self.section.items.append(statement)

    def assign(self, name: str, value: Expression, path: Path | None = None, is_carried: bool = False) -> None:
        """Write an assignment here, or at the end of a path."""
        self.note_reads(value, name, path)
        (path.section if path else self.section).items.append(Assign(name, value, span=self.span))
        if not is_carried:
            self.variables.definitions.setdefault(name, []).append(value)
        if (home := self.variables.homes.get(name)) is not None:
            if path:
                path.changes[self.holders, home] = name
            else:
                self.write(self.holders, home, name)

    def bind(self, expression: Expression, place: Hashable = None) -> Expression:
        """A constant or a variable with the value of an expression."""
        if not isinstance(expression, (Operation, Sample)):
            return expression
        self.assign(name := self.variable(place), expression)
        return Variable(name)

    def _kept(self, expression: Expression, place: Hashable = None) -> Expression:
        """An expression computed once. Engines have rules for a count, so a fraction of one stays a product."""
        count, factor = scaled_parts(expression)
        if type(factor) is not int and (own := self.variables.support(count)).is_whole and own.kind == Kind.COUNT:
            return Operation("*", (self.bind(count), factor))
        return self.bind(expression, place)

    def without_draws(self, expression: Expression) -> Expression:
        return self._kept(expression) if has_draws(expression) else expression

    def shallow(self, expression: Expression) -> Expression:
        return self.bind(expression) if getattr(expression, "depth", 0) > _DEEPEST_EXPRESSION else expression

    def pinned(self, value: object) -> object:
        """The same value, made fit to be used any number of times."""
        if type(value) is Random and has_draws(value.expression):
            return Random(self.bind(value.expression), value.sort, value.texts)
        return value

    def stored(self, value: object, place: Hashable = None) -> object:
        """A value as a cell holds it: computed once."""
        if type(value) is Random and type(value.expression) is not Variable and self._is_computed(value.expression):
            return Random(self._kept(value.expression, place), value.sort, value.texts)
        return value

    @staticmethod
    def _is_computed(expression: Expression) -> bool:
        """A test of parameters alone is left as it is, for the types to settle."""
        return has_draws(expression) or bool(variables_of(expression))

    def created(self, container: Cells, size: object) -> None:
        self.write(container, SIZE, size)

    def new_list(self, entries: Sequence[object]) -> ListValue:
        made = ListValue(dict(enumerate(map(self.stored, entries))))
        self.created(made, len(entries))
        return made

    def is_known(self, condition: Expression) -> bool:
        condition = self.variables.resolved(condition)
        return any(condition in section.facts for section in self.section.outward())

    def require(self, condition: Expression, rule: str, subject: Expression | None = None) -> None:
        if isinstance(condition, (int, mpq)):
            if not condition:
                self.fail(rule, subject)
        elif not self.is_known(condition):
            self.section.facts[condition := self.variables.resolved(condition)] = None
            self.emit(Require(condition, rule, subject, span=self.span))

    def require_all(self, requirements: Sequence[Requirement]) -> None:
        for own in requirements:
            self.require(*own)

    def fail(self, rule: str, subject: Expression | None = None) -> NoReturn:
        """Python would raise here. That is an error unless no run comes here."""
        if self.is_sure:
            found = f", but this is {_shown(subject)}" if subject is not None and is_constant(subject) else ""
            raise InputError(rule + found, self.span.place)
        self.emit(Require(0, rule, subject, span=self.span))
        raise PathEnded
