"""`while` loops: unrolled where constants decide how long they run, and otherwise written once, as a `While`.

For that, what a pass changes must be held in variables. The pass is written from a state that covers the entry; if the
state at its end is not covered too, the attempt is taken back and made again from a state that covers both.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from exactprob.programs.core.expressions import Expression, Variable, apply, variables_of
from exactprob.programs.core.statements import Assign
from exactprob.programs.models.lowering.drafts import Drafted, Fork, Nest, Section
from exactprob.programs.models.lowering.machine import Machine
from exactprob.programs.models.lowering.merging import UNCARRIED, Assignments, Merger, Path
from exactprob.programs.models.lowering.paths import Region, fitted
from exactprob.programs.models.lowering.state import Checkpoint
from exactprob.programs.models.lowering.values import (
    SIZE,
    UNBOUND,
    Action,
    Cells,
    Frame,
    Location,
    OneOf,
    PathEnded,
    Random,
    RefusalError,
    expression_of,
    is_same,
)

# Past this many passes, a loop that can end at random is written once, with a counter.
LONGEST_COUNTED = 256
# Past this many passes even a count of them is kept in a variable.
LONGEST_WITH_CONSTANTS = 20_000
# How often the state that a loop carries may get larger before it is taken to have no bound.
_MOST_GROWTH = 12

Templates = dict[Location, object]


@dataclass(frozen=True)
class Loop:
    """`test` gives the guard, and whether constants may end the loop. `body` takes the region that `break` leaves."""

    test: Callable[[], tuple[Expression, bool]]
    body: Callable[[Region], object]
    otherwise: Action
    has_exits: bool


class Pass:
    """One attempt to write a loop's body."""

    def __init__(self, machine: Machine, merger: Merger, templates: Templates, entry: Path) -> None:
        self.machine, self.merger, self.templates, self.entry = machine, merger, templates, entry
        self.point = machine.checkpoint()
        for name, value in self._fits(entry, fitted).items():
            machine.assign(name, value, is_carried=True)
        for location, template in templates.items():
            machine.write(*location, template)
        machine.create(merger)
        self.section = Section(machine.section)
        self.back: Path | None = None

    def _fits(self, path: Path, fit: Callable[[Merger, object, object, Path], Assignments]) -> Assignments:
        assignments: Assignments = {}
        for (container, key), template in self.templates.items():
            if (value := path.read(container, key)) is not UNBOUND or isinstance(container, Frame):
                assignments |= fit(self.merger, template, value, path)
        return assignments

    def write(self, body: Action) -> None:
        machine, layer, outer = self.machine, len(self.machine.layers), self.machine.loop
        machine.layers.append({})
        machine.section, machine.loop = self.section, self
        try:
            with contextlib.suppress(PathEnded):
                body()
                self.back = Path(machine.section, machine.changes_since(layer))
        finally:
            machine.undo(layer)
            machine.section, machine.loop = self.point.section, outer

    def changed(self) -> list[Location]:
        """The cells that outlive a pass, and that it writes."""
        own = self.merger.made.keys() | {self.machine.holders}
        return [at for at in (self.back.changes if self.back else ()) if SIZE in at[0].cells and at[0] not in own]

    def _forget_second_names(self, back: Path) -> None:
        """A name that is first bound in a pass, to a list with another name, is most likely not read in the next."""
        for container, key in self.changed():
            value = back.read(container, key)
            if isinstance(container, Frame) and isinstance(value, Cells):
                is_new = SIZE not in value.cells or value in self.merger.made
                is_unbound = container.cells.get(key, UNBOUND) is UNBOUND or container.cells[key] is UNCARRIED
                if is_new and is_unbound and not self.merger.is_alone(value, back):
                    back.changes[container, key], back.references = UNCARRIED, None

    def closed(self) -> bool:
        """End the pass by assigning what the next one needs, if its head covers its end."""
        machine, back, assignments = self.machine, self.back, Assignments()
        if back is None:
            return True
        self._forget_second_names(back)
        for container, key in dict.fromkeys((*self.templates, *self.changed())):
            if (value := back.read(container, key)) is not UNBOUND or isinstance(container, Frame):
                if (found := self.merger.fit(container.cells.get(key, UNBOUND), value, back)) is None:
                    return False
                assignments |= found
        if not all(machine.variables.can_carry(name, value) for name, value in assignments.items()):
            return False
        moving = {name for name, value in assignments.items() if not is_same(Random(value), Random(Variable(name)))}
        for name, value in assignments.items():
            if (variables_of(value) - {name}) & moving:
                machine.assign(copy := machine.variable(None), value, back)
                assignments[name] = Variable(copy)
        for name, value in assignments.items():
            machine.assign(name, value, back, is_carried=True)
        for container, home in back.changes:
            if container is machine.holders and (old := container.cells.get(home)) != back.changes[container, home]:
                machine.write(container, home, None)
                if isinstance(old, str):
                    machine.variables.evictions[old, None] = None
        return True

    def counts_with_constants(self) -> bool:
        """Whether a pass turns a constant into another, which only unrolling keeps constant."""
        values = (self.back.read(*location) for location in self.changed() if self.back)
        return any(
            not _holds_random(new) and not is_same(new, location[0].cells.get(location[1]))
            for location, new in zip(self.changed(), values, strict=True)
            if not _holds_random(location[0].cells.get(location[1])) and not isinstance(new, Cells)
        )

    def widened(self) -> tuple[Merger, Templates]:
        """Take the attempt back, and give a head that covers its end too."""
        machine, back = self.machine, self.back
        assert back is not None
        locations = dict.fromkeys((*self.templates, *self.changed()))
        head = Path(self.section, machine.changes_since(self.point.layer))
        back.changes = head.changes | back.changes
        machine.take_back(self.point)
        merger, templates = Merger(machine.variable, machine.roots, self.entry), Templates()
        for container, key in locations:
            seen = [(path.read(container, key), path) for path in (self.entry, head, back)]
            if seen := [own for own in seen if own[0] is not UNBOUND or isinstance(container, Frame)]:
                templates[container, key] = merger.template(seen, (container, key))
        for name, sources in merger.sources.items():
            machine.variables.carry(name, [expression_of(own) for own in sources])
        return merger, templates


def _holds_random(value: object) -> bool:
    return any(map(_holds_random, value)) if type(value) is tuple else hasattr(value, "expression")


def _size(template: object) -> int:
    if isinstance(template, OneOf | tuple):
        return sum(map(_size, template.options if isinstance(template, OneOf) else template))
    return 1 + len(template.texts) if isinstance(template, Random) else 1 + isinstance(template, str)


def carried(machine: Machine, body: Action, keeps_constants: bool = False) -> Pass:
    """A pass that can be repeated. The machine is left at the head of the loop, with the entry written."""
    entry, templates = Path(machine.section, {}), Templates()
    merger, outer = Merger(machine.variable, machine.roots, entry), machine.carried
    sizes = {0}
    while len(sizes) <= _MOST_GROWTH:
        machine.step()
        attempt = Pass(machine, merger, templates, entry)
        machine.carried = outer | templates.keys()
        try:
            attempt.write(body)
        finally:
            machine.carried = outer
        if attempt.closed():
            machine.keep()
            return attempt
        if keeps_constants and attempt.counts_with_constants():
            break
        merger, templates = attempt.widened()
        made = (own for cells in merger.made.values() for own in cells.values())
        sizes.add(sum(map(_size, (*templates.values(), *made))))
    raise RefusalError("a list or dict grows in a loop whose end is random; keep a count instead, or bound the loop")


def write_while(machine: Machine, loop: Loop, region: Region) -> None:
    span, parked = machine.span, len(machine.parked)
    guard: Expression | None = None
    before_guard: list[Drafted] = []

    def one_pass() -> None:
        nonlocal guard, before_guard
        section, guard = machine.section, None
        test, _ = loop.test()
        changes = machine.layers[-1].items()
        made = {container for (container, key), old in changes if key is SIZE and old is UNBOUND} | {machine.holders}
        if loop.has_exits or any(container not in made for (container, _), _ in changes):
            _leave_unless(machine, test, loop, region)
        else:
            machine.note_reads(test)
            guard, before_guard, section.items = test, section.items, []
            section.assume(machine.variables.implied(test, True))
        loop.body(region)

    written = carried(machine, one_pass)
    if guard is not None:
        written.section.items += before_guard
        machine.section.items += [*before_guard, Nest(written.section, span, guard=guard)]
        loop.otherwise()
        return
    # What an exit has yet to assign goes after the loop, so that the body holds only what the model wrote.
    way_out, exits = Variable(machine.variable(None)), machine.parked[parked:]
    for number, path in enumerate(exits, 1):
        path.section.items.append(Assign(way_out.name, number, span=span))
        path.section = Section(machine.section)
    machine.section.items += [Assign(way_out.name, 0, span=span), Nest(written.section, span, apply("==", way_out, 0))]
    if exits:
        tests = [apply("==", way_out, number) for number in range(1, len(exits))]
        machine.section.items.append(Fork(tuple(tests), tuple(path.section for path in exits), span))
    raise PathEnded


def _leave_unless(machine: Machine, test: Expression, loop: Loop, region: Region) -> None:
    def finish() -> None:
        loop.otherwise()
        machine.leave(region)

    machine.either(test, lambda: None, finish)


def _unrolled(machine: Machine, loop: Loop, region: Region, is_forced: bool) -> bool:
    """Write passes one after another, and say whether that reached the end of the loop."""
    anchor, doubtful = machine.anchor(), 0
    for passes in itertools.count():
        machine.step()
        parked = len(machine.parked)
        test, is_counted = loop.test()
        if is_same(test, 0):
            loop.otherwise()
            return True
        _leave_unless(machine, test, loop, region)
        loop.body(region)
        machine.rejoin(anchor)
        doubtful += len(machine.parked) > parked or not isinstance(test, int)
        if doubtful > (LONGEST_COUNTED if is_counted or is_forced else 0):
            break
        if passes > LONGEST_WITH_CONSTANTS and not (is_counted or is_forced):
            break
    return False


def _by_force(machine: Machine, loop: Loop, region: Region) -> bool:
    """Unroll in the hope that the types of the values end the loop."""
    was_unrolling, machine.is_unrolling = machine.is_unrolling, True
    try:
        return _unrolled(machine, loop, region, True)
    finally:
        machine.is_unrolling = was_unrolling


def run_while(machine: Machine, loop: Loop) -> None:
    def attempts(region: Region) -> None:
        span, effects, point = machine.span, machine.outside_effects, machine.checkpoint()
        if kept(machine, point, lambda: _unrolled(machine, loop, region, False)):
            return
        if machine.outside_effects == effects:
            machine.take_back(point)
        else:
            machine.keep()
        machine.span = span
        first_that_works(machine, lambda: write_while(machine, loop, region), lambda: _by_force(machine, loop, region))

    machine.within(attempts)


def kept(machine: Machine, point: Checkpoint, attempt: Callable[[], object]) -> bool:
    """Run an attempt, and close its layer unless it gives False."""
    try:
        if attempt() is False:
            return False
    except PathEnded:
        while len(machine.layers) > point.layer:
            machine.keep()
        raise
    machine.keep()
    return True


def first_that_works(machine: Machine, preferred: Action, fallback: Action) -> None:
    """If both are refused, or the second gives False, the refusal is the first one's."""
    span, held, point = machine.span, len(machine.held), machine.checkpoint()
    try:
        kept(machine, point, preferred)
        return
    except RefusalError as error:
        refusal = error.locate(machine.span.place)
    machine.take_back(point)
    machine.span = span
    del machine.held[held:]
    if fallback() is False:
        raise refusal
