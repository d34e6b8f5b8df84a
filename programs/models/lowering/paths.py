"""How paths part and meet.

Each arm of a branch starts from the same state, and the arms are merged at its end. A path that leaves a loop or a
function early is *parked* until the end of that, where all the paths are merged. Meanwhile the statements that follow
go into the section of the one path that is left, or where several are left, under a flag that the parked paths clear.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from gmpy2 import mpq

from exactprob.programs.core.expressions import (
    Expression,
    Variable,
    apply,
    has_draws,
    is_constant,
    truth,
)
from exactprob.programs.core.statements import Assign
from exactprob.programs.models.lowering.drafts import Fork, Section
from exactprob.programs.models.lowering.merging import Assignments, Merger, Path, selected
from exactprob.programs.models.lowering.state import State
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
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


class Paths(State):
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

    def choose(self, test: Expression, then: object, otherwise: object) -> object:
        return self.either(test, lambda: then, lambda: otherwise)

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

    def split_all(self, values: Sequence[object], act: Callable[..., object]) -> object:
        """Call with each combination of the things that some values can be."""
        if OneOf not in (kinds := list(map(type, values))):
            return act(*values)
        at = kinds.index(OneOf)
        return self.split(values[at], lambda own: self.split_all([*values[:at], own, *values[at + 1 :]], act))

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
