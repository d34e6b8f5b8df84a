"""Loops: unrolled where constants decide how long they run, and otherwise written once, as a `While` or a `Repeat`.

For that, what a pass changes must be held in variables. The pass is written from a state that covers the entry; if the
state at its end is not covered too, the attempt is taken back and made again from a state that covers both.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from exactprob.programs.core.expressions import Expression, Variable, apply, truth, variables_of
from exactprob.programs.core.statements import Assign, Observe, ObserveValue, Require
from exactprob.programs.models.lowering import containers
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
    RandomRange,
    RefusalError,
    expression_of,
    is_same,
    scalar,
)

# Past this many passes a loop is written once, if it can be.
_LONGEST_UNROLLED = 64
# The same, for a loop that can end at random, where that costs a counter.
_LONGEST_COUNTED = 256
# Past this many passes even a count of them is kept in a variable.
_LONGEST_WITH_CONSTANTS = 20_000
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


class _Pass:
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


def _carried(machine: Machine, body: Action, keeps_constants: bool = False) -> _Pass:
    """A pass that can be repeated. The machine is left at the head of the loop, with the entry written."""
    entry, templates = Path(machine.section, {}), Templates()
    merger, outer = Merger(machine.variable, machine.roots, entry), machine.carried
    sizes = {0}
    while len(sizes) <= _MOST_GROWTH:
        machine.step()
        attempt = _Pass(machine, merger, templates, entry)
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


def _write_while(machine: Machine, loop: Loop, region: Region) -> None:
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

    written = _carried(machine, one_pass)
    if guard is not None:
        written.section.items += before_guard
        machine.section.items += [*before_guard, Nest(written.section, span, guard=guard)]
        loop.otherwise()
        return
    running = machine.variable(None)
    for path in machine.parked[parked:]:
        path.section.items.append(Assign(running, 0, span=span))
    machine.section.items += [Assign(running, 1, span=span), Nest(written.section, span, truth(Variable(running)))]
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
        doubtful += len(machine.parked) > parked
        if doubtful > (_LONGEST_COUNTED if is_counted or is_forced else 0):
            break
        if passes > _LONGEST_WITH_CONSTANTS and not (is_counted or is_forced):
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
        if _kept(machine, point, lambda: _unrolled(machine, loop, region, False)):
            return
        if machine.outside_effects == effects:
            machine.take_back(point)
        else:
            machine.keep()
        machine.span = span
        _first_that_works(
            machine, lambda: _write_while(machine, loop, region), lambda: _by_force(machine, loop, region)
        )

    machine.within(attempts)


def _kept(machine: Machine, point: Checkpoint, attempt: Callable[[], object]) -> bool:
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


def _first_that_works(machine: Machine, preferred: Action, fallback: Action) -> None:
    """If both are refused, or the second gives False, the refusal is the first one's."""
    span, held, point = machine.span, len(machine.held), machine.checkpoint()
    try:
        _kept(machine, point, preferred)
        return
    except RefusalError as error:
        refusal = error.locate(machine.span.place)
    machine.take_back(point)
    machine.span = span
    del machine.held[held:]
    if fallback() is False:
        raise refusal


@dataclass(frozen=True)
class Each:
    """A `for`: `bind` gives the target an item."""

    bind: Callable[[object], object]
    body: Callable[[Region | None], object]
    otherwise: Action
    has_exits: bool
    reads_target: bool


def is_long(machine: Machine, counts: RandomRange) -> bool:
    return (count := containers.longest(machine, counts)) is None or count > _LONGEST_COUNTED


def run_for(machine: Machine, source: object, loop: Each) -> None:
    def unrolled() -> object:
        if loop.has_exits:
            return machine.within(lambda region: _go_through(machine, source, loop, region))
        _go_through(machine, source, loop, None)
        return None

    if isinstance(source, RandomRange) and is_long(machine, source):
        is_bounded = containers.longest(machine, source) is not None
        _first_that_works(machine, lambda: _count_down(machine, source, loop), lambda: is_bounded and unrolled())
    elif isinstance(source, range) and source[_LONGEST_UNROLLED:] and not (loop.reads_target or loop.has_exits):
        _repeat(machine, source, loop)
    elif isinstance(source, range) and source[_LONGEST_WITH_CONSTANTS:] and loop.has_exits:
        counted = RandomRange(source.start, source.stop, source.step)
        _first_that_works(machine, lambda: _count_down(machine, counted, loop), unrolled)
    else:
        unrolled()


def _count_down(machine: Machine, source: RandomRange, loop: Each) -> None:
    """A range of unknown length, as the loop `while left > 0: …; left -= 1`."""
    counters = Cells({})
    if not loop.reads_target:
        loop.bind(UNCARRIED)
    machine.created(counters, True)
    machine.write(counters, "left", machine.stored(scalar(containers.range_length(source))))
    machine.write(counters, "next", scalar(source.start))

    def advance(name: str, step: int) -> None:
        value = scalar(apply("+", expression_of(counters.cells[name]), step))
        machine.write(counters, name, machine.stored(value, (counters, name)))

    def body(region: Region) -> None:
        if loop.reads_target:
            loop.bind(counters.cells["next"])
            advance("next", source.step)
        loop.body(region)
        advance("left", -1)

    def test() -> tuple[Expression, bool]:
        return apply("<", 0, expression_of(counters.cells["left"])), False

    machine.within(lambda region: _write_while(machine, Loop(test, body, loop.otherwise, loop.has_exits), region))


def _repeat(machine: Machine, source: range, loop: Each) -> None:
    span, effects, count = machine.span, machine.outside_effects, (source[-1] - source[0]) // source.step
    loop.bind(source[0])
    loop.body(None)

    def repeated() -> object:
        written = _carried(machine, lambda: loop.body(None), count < _LONGEST_WITH_CONSTANTS)
        if written.section.items:
            machine.section.items.append(Nest(written.section, span, count=count))
        loop.bind(source[-1])
        return None

    def unrolled() -> None:
        _go_through(machine, source[1:], Each(loop.bind, loop.body, lambda: None, False, False), None)

    if machine.outside_effects == effects:
        _first_that_works(machine, repeated, unrolled)
    else:
        unrolled()
    loop.otherwise()


def _observes_only(items: list[Drafted]) -> bool:
    return all(
        all(_observes_only(section.items) for section in own.sections)
        if isinstance(own, Fork)
        else isinstance(own, Observe | ObserveValue | Require)
        for own in items
    )


def _memo_key(item: object) -> Hashable:
    if type(item) is tuple:
        return None if None in (keys := tuple(map(_memo_key, item))) else keys
    return (type(item), item) if isinstance(item, int | str) or type(item).__name__ == "mpq" else None


def _go_through(machine: Machine, source: object, loop: Each, region: Region | None) -> None:
    """While passes change nothing, the statements for an item are used again for each equal one."""

    def one_pass(item: object) -> None:
        loop.bind(item)
        loop.body(region)

    anchor = machine.anchor()
    written: dict[Hashable, list[Drafted]] | None = (
        None if region or isinstance(source, range) or getattr(source, "runs_code", False) else {}
    )
    for guard, item in containers.items(machine, source):
        machine.step()
        if not is_same(guard, 1):
            machine.either(guard, functools.partial(one_pass, item), lambda: None)
            written = None
        elif written is None or (key := _memo_key(item)) is None:
            one_pass(item)
            written = None
        else:
            loop.bind(item)
            if key in written:
                machine.section.items += written[key]
                continue
            effects, point = machine.outside_effects, machine.checkpoint()
            records = machine.layers[-1]
            _kept(machine, point, lambda: loop.body(None))
            written[key] = point.section.items[point.items :]
            made = {container for (container, cell), old in records.items() if cell is SIZE and old is UNBOUND}
            is_still = machine.outside_effects == effects and all(container in made for container, _ in records)
            if not (is_still and _observes_only(written[key])):
                written = None
            else:
                written[key] = [own for own in written[key] if not isinstance(own, Require)]
        if region:
            machine.rejoin(anchor)
    loop.otherwise()
