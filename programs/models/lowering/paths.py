"""The state of a model on one path, and how paths part and meet.

Each write to a cell is recorded, so that the state can go back to where a branch began. A path that leaves a loop or a
function early is *parked* until the end of that, where all the paths are merged. Meanwhile the statements that follow
go into the section of the one path that is left, or where several are left, under a flag that the parked paths clear.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from gmpy2 import mpq

from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Requirement,
    Sample,
    Variable,
    apply,
    has_draws,
    is_constant,
    truth,
    variables_of,
)
from exactprob.programs.core.statements import NOWHERE, Assign, Require, expressions
from exactprob.programs.core.typing import described
from exactprob.programs.models.lowering.drafts import Fork, Section, Simple, Variables
from exactprob.programs.models.lowering.merging import Assignments, Merger, Path, selected
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    Action,
    Cells,
    Frame,
    ListValue,
    Location,
    OneOf,
    PathEnded,
    Random,
    is_same,
)
from exactprob.support.errors import InputError

_DEEPEST_EXPRESSION = 24


@dataclass(slots=True)
class Anchor:
    """Where a construct begins, and how many paths were parked then. `flag` is 1 on the paths that are still in it."""

    section: Section
    index: int
    parked: int
    flag: str | None = None
    flagged: int = 0
    guarded: Section | None = None


@dataclass(slots=True, eq=False)
class Region:
    """A function's body, a loop or a pass, which paths can leave early."""

    layer: int


class Checkpoint(NamedTuple):
    layer: int
    section: Section
    items: int
    facts: int
    guards: int
    parked: int
    evictions: int


class Paths:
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

    def without_draws(self, expression: Expression) -> Expression:
        return self.bind(expression) if has_draws(expression) else expression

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
            return Random(self.bind(value.expression, place), value.sort, value.texts)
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
            found = f", but this is {described(subject)}" if subject is not None and is_constant(subject) else ""
            raise InputError(rule + found, self.span.place)
        self.emit(Require(0, rule, subject, span=self.span))
        raise PathEnded

    def anchor(self) -> Anchor:
        return Anchor(self.section, len(self.section.items), len(self.parked))

    def rejoin(self, anchor: Anchor) -> None:
        """Go on at the depth at which a construct began."""
        leaving = self.parked[anchor.parked + anchor.flagged :]
        if not leaving and not anchor.flagged:
            self.section = anchor.section
        elif not leaving and anchor.guarded:
            self.section = anchor.guarded
        else:
            if anchor.flag is None:
                anchor.flag = self.variables.fresh()
                anchor.section.items.insert(anchor.index, Assign(anchor.flag, 1, span=self.span))
            for path in leaving:
                path.section.items.append(Assign(anchor.flag, 0, span=self.span))
            anchor.flagged += len(leaving)
            self.section = anchor.guarded = Section(anchor.section)
            arms = self.section, Section(anchor.section)
            anchor.section.items.append(Fork((truth(Variable(anchor.flag)),), arms, self.span))

    def _go_on(self, paths: Sequence[Path], anchor: Anchor) -> None:
        if len(paths) == 1 and len(self.parked) > anchor.parked and not anchor.flagged:
            self.section = paths[0].section
        else:
            self.rejoin(anchor)

    def leave(self, region: Region, value: object = None) -> NoReturn:
        path = Path(self.section, self.changes_since(region.layer), value)
        path.region = region
        self.parked.append(path)
        raise PathEnded

    def within(self, body: Callable[[Region], object], dying: Frame | None = None) -> object:
        """Run a body that paths can leave, and merge them. The cells of `dying` are not needed afterwards."""
        anchor, region = self.anchor(), Region(len(self.layers))
        self.layers.append({})
        value, goes_on = None, False
        with contextlib.suppress(PathEnded):
            value, goes_on = body(region), True
        paths = [path for path in self.parked[anchor.parked :] if path.region is region]
        if goes_on and not paths:
            self.keep()
            return value
        if goes_on:
            paths.append(Path(self.section, self.changes_since(region.layer), value))
        self.undo(region.layer)
        self.parked[anchor.parked :] = [path for path in self.parked[anchor.parked :] if path.region is not region]
        if not paths:
            raise PathEnded
        if dying and not dying.is_captured:
            self.frames.remove(dying)
            for path in paths:
                path.changes = {location: new for location, new in path.changes.items() if location[0] is not dying}
        value = self._merge(paths)
        self.rejoin(anchor)
        return value

    def either(self, test: Expression, then: Action, otherwise: Action, inline_draws: bool = False) -> object:
        if isinstance(test, (int, mpq)):
            return then() if test else otherwise()
        return self._fork([test], [then, otherwise], None, inline_draws)

    def only_if(self, test: Expression, act: Action) -> object:
        """A value that matters only where a test holds."""
        return self.either(test, act, lambda: EXCLUDED)

    def cases(self, subject: Expression, values: Sequence[Expression], act: Callable[[int], object]) -> object:
        """Fork on which of some values a subject without draws has. `act` takes the position of the value."""
        taken = [at for at, own in enumerate(values) if not self.variables.is_excluded(subject, own, self.section)]
        if not taken:
            raise PathEnded
        if len(taken) == 1:
            return act(taken[0])
        guards = [apply("==", subject, values[at]) for at in taken[:-1]]
        low = values[taken[0]]
        is_run = isinstance(low, int) and all(is_same(values[at], low + step) for step, at in enumerate(taken))
        selector = apply("+", subject, -low) if isinstance(low, int) and is_run else None
        return self._fork(guards, [functools.partial(act, at) for at in taken], selector, False)

    def split(self, value: object, act: Callable[[object], object]) -> object:
        """Act on each thing that a value can be."""
        if type(value) is not OneOf:
            return act(value)
        self.held.append(value)
        taken = [at for at, option in enumerate(value.options) if option is not EXCLUDED]
        return self.cases(value.selector, taken, lambda at: self.split(value.options[taken[at]], act))

    def _fork(
        self, guards: list[Expression], actions: list[Action], selector: Expression | None, inline_draws: bool
    ) -> object:
        parent, span, layer, held = self.section, self.span, len(self.layers), len(self.held)
        anchor, implied = self.anchor(), self.variables.implied
        for guard in guards:
            self.note_reads(guard)
        facts = [*(implied(guard, True) for guard in guards), implied(guards[0], False) if len(guards) == 1 else ()]
        sections, paths = [Section(parent, own) for own in facts], []
        for section, action in zip(sections, actions, strict=True):
            self.section, self.span = section, span
            self.layers.append({})
            try:
                value = action()
                paths.append(Path(self.section, self.changes_since(layer), value))
            except PathEnded:
                pass
            self.undo(layer)
            del self.held[held:]
        self.section, self.span = parent, span
        is_silent = len(paths) == len(sections) and not any(section.items for section in sections)
        if is_silent and all(self._is_pure(path, inline_draws) for path in paths):
            return self._chosen(guards, selector, paths)
        parent.items.append(Fork(tuple(guards), tuple(sections), span))
        if not paths:
            raise PathEnded
        value = self._merge(paths)
        self._go_on(paths, anchor)
        if len(paths) == 1 and self.section is parent:
            # Every other arm has failed.
            parent.assume(paths[0].section.guards)
        return value

    def _is_pure(self, path: Path, inline_draws: bool) -> bool:
        """Whether a path has changed only what it made."""
        if isinstance(path.value, Random) and has_draws(path.value.expression) and not inline_draws:
            return False
        return not any(SIZE in container.cells for container, _ in path.changes)

    def _chosen(self, guards: list[Expression], selector: Expression | None, paths: list[Path]) -> object:
        """The value of a fork that needs no statement."""
        self._merge_cells(paths, Merger(self.variable, self.roots), [])
        if all(_is_table(path.value) for path in paths) and not all(is_same(paths[0].value, p.value) for p in paths):
            # Apart, each table can be checked and used as constants.
            index = self._choice(guards, selector, list(range(len(paths))))
            return OneOf(self.bind(index), tuple(path.value for path in paths))
        merger = Merger(self.variable, self.roots)
        template = merger.template([(path.value, path) for path in paths], None)
        fits = [fitted(merger, template, path.value, path) for path in paths]
        if isinstance(template, Random) and merger.leaves:
            (name,) = merger.leaves
            template.expression = self.shallow(self._choice(guards, selector, [found.get(name) for found in fits]))
            return template.expression if is_constant(template.expression) else template
        guards = [self.without_draws(guard) for guard in guards] if merger.leaves else guards
        for name in merger.leaves:
            self.assign(name, self._choice(guards, selector, [found.get(name) for found in fits]))
        self.create(merger)
        return template

    def _choice(
        self, guards: list[Expression], selector: Expression | None, values: Sequence[Expression | None]
    ) -> Expression:
        given = next(own for own in values if own is not None)
        if len(guards) > 1:
            positions = (apply("*", guard, at - len(guards)) for at, guard in enumerate(guards))
            return selected(apply("+", *positions, len(guards)) if selector is None else selector, values)
        then, otherwise = (given if own is None else own for own in values)
        is_binary = self.variables.is_binary
        if is_same(otherwise, 0) and is_binary(then):
            return apply("and", guards[0], then)
        if is_same(then, 1) and is_binary(otherwise):
            return apply("or", guards[0], otherwise)
        return then if then is otherwise else apply("if", guards[0], then, otherwise)

    def create(self, merger: Merger) -> None:
        for container, cells in merger.made.items():
            self.created(container, cells[SIZE])

    def _merge_cells(self, paths: Sequence[Path], merger: Merger, fits: Sequence[Assignments]) -> None:
        merged = {}
        locations = dict.fromkeys(own for path in paths for own in path.changes if own[0] is not self.holders)
        present: dict[Cells, list[int]] = {}
        for container, key in locations:
            if container not in present:
                present[container] = [at for at, path in enumerate(paths) if path.read(container, SIZE) is not UNBOUND]
            values = {at: paths[at].read(container, key) for at in present[container]}
            if not isinstance(container, Frame):
                values = {at: value for at, value in values.items() if value is not UNBOUND}
            seen = [(value, paths[at]) for at, value in values.items()]
            template = merged[container, key] = merger.template(seen, (container, key)) if seen else UNBOUND
            for at, value in values.items():
                if value is not template:
                    fits[at].update(fitted(merger, template, value, paths[at]))
        for (container, key), template in merged.items():
            self.write(container, key, template)

    def _merge(self, paths: Sequence[Path]) -> object:
        """Take up the state that covers some paths, and give the value that covers theirs."""
        merger = Merger(self.variable, self.roots)
        value = merger.template([(path.value, path) for path in paths], None)
        fits = [fitted(merger, value, path.value, path) for path in paths]
        self._merge_cells(paths, merger, fits)
        self.create(merger)
        for path, found in zip(paths, fits, strict=True):
            for name, expression in found.items():
                self.assign(name, expression, path)
        for container, home in dict.fromkeys(own for path in paths for own in path.changes if own[0] is self.holders):
            names = {path.read(container, home) for path in paths}
            self.write(container, home, names.pop() if len(names) == 1 else None)
        return value

    def compacted(self, location: Location) -> None:
        """Make one list of the lists that a name may hold, if nothing else refers to them any more."""
        container, key = location
        path, merger = Path(self.section, {}), Merger(self.variable, self.roots)
        value = container.cells[key]
        assert isinstance(value, OneOf)
        loose = [own for own in value.options if isinstance(own, Cells) and merger.is_alone(own, path)]
        if len(loose) > 1 and not all(map(_is_table, loose)):
            template = merger.template([(value, path), (EXCLUDED, path)], location)
            for name, expression in fitted(merger, template, value, path).items():
                self.assign(name, expression)
            self.create(merger)
            self.write(container, key, template)


def _is_table(value: object) -> bool:
    return isinstance(value, ListValue) and value.is_flat and Random not in map(type, value.cells.values())


def fitted(merger: Merger, template: object, value: object, path: Path) -> Assignments:
    found = merger.fit(template, value, path)
    assert found is not None, "a template covers the values that it was made from"
    return found
