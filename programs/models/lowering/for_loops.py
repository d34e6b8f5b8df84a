"""`for` loops: unrolled, or where that is too long or has no end, written as a `Repeat` or a `While`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from exactprob.programs.core.expressions import Expression, apply
from exactprob.programs.core.statements import Observe, ObserveValue, Require
from exactprob.programs.models.lowering import containers
from exactprob.programs.models.lowering.drafts import Drafted, Fork, Nest
from exactprob.programs.models.lowering.loops import (
    LONGEST_COUNTED,
    LONGEST_WITH_CONSTANTS,
    Loop,
    carried,
    first_that_works,
    kept,
    run_while,
    write_while,
)
from exactprob.programs.models.lowering.machine import Machine
from exactprob.programs.models.lowering.merging import UNCARRIED
from exactprob.programs.models.lowering.outside import taken
from exactprob.programs.models.lowering.paths import Region
from exactprob.programs.models.lowering.values import (
    SIZE,
    UNBOUND,
    Action,
    Cells,
    RandomRange,
    RefusalError,
    Stream,
    expression_of,
    is_same,
    scalar,
)

# Past this many passes a loop is written once, if it can be.
_LONGEST_UNROLLED = 64
# A loop over an iterator with more random exits than this is taken to have no end.
_MOST_EXITS = 2_000


@dataclass(frozen=True)
class Each:
    """A `for`: `bind` gives the target an item."""

    bind: Callable[[object], object]
    body: Callable[[Region | None], object]
    otherwise: Action
    has_exits: bool
    reads_target: bool


def is_long(machine: Machine, counts: RandomRange) -> bool:
    return (count := containers.longest(machine, counts)) is None or count > LONGEST_COUNTED


def run_for(machine: Machine, source: object, loop: Each) -> None:
    def unrolled() -> object:
        if loop.has_exits:
            return machine.within(lambda region: _go_through(machine, source, loop, region))
        _go_through(machine, source, loop, None)
        return None

    if isinstance(source, Stream) and source.endless:
        taken(machine, source)
        run_while(machine, _counting(machine, *source.endless, None, loop))
    elif isinstance(source, RandomRange) and is_long(machine, source):
        is_bounded = containers.longest(machine, source) is not None
        first_that_works(machine, lambda: _count_down(machine, source, loop), lambda: is_bounded and unrolled())
    elif isinstance(source, range) and source[_LONGEST_UNROLLED:] and not (loop.reads_target or loop.has_exits):
        _repeat(machine, source, loop)
    elif isinstance(source, range) and source[LONGEST_WITH_CONSTANTS:] and loop.has_exits:
        counted = RandomRange(source.start, source.stop, source.step)
        first_that_works(machine, lambda: _count_down(machine, counted, loop), unrolled)
    else:
        unrolled()


def _counting(machine: Machine, start: Expression, step: int, length: Expression | None, loop: Each) -> Loop:
    """A range as the loop `while left > 0: …; left -= 1`, or without a length, as `while True`."""
    counters = Cells({})
    if not loop.reads_target:
        loop.bind(UNCARRIED)
    machine.created(counters, True)
    machine.write(counters, "left", machine.stored(scalar(1 if length is None else length)))
    machine.write(counters, "next", scalar(start))

    def advance(name: str, by: int) -> None:
        value = scalar(apply("+", expression_of(counters.cells[name]), by))
        machine.write(counters, name, machine.stored(value, (counters, name)))

    def body(region: Region) -> None:
        if loop.reads_target:
            # The target is the counter itself, and no copy of it, which loop solvers would not follow.
            outer, machine.carried = machine.carried, set()
            loop.bind(counters.cells["next"])
            machine.carried = outer
        loop.body(region)
        if loop.reads_target:
            advance("next", step)
        if length is not None:
            advance("left", -1)

    def test() -> tuple[Expression, bool]:
        return apply("<", 0, expression_of(counters.cells["left"])), False

    return Loop(test, body, loop.otherwise, loop.has_exits)


def _count_down(machine: Machine, source: RandomRange, loop: Each) -> None:
    counted = _counting(machine, source.start, source.step, containers.range_length(source), loop)
    machine.within(lambda region: write_while(machine, counted, region))


def _repeat(machine: Machine, source: range, loop: Each) -> None:
    span, effects, count = machine.span, machine.outside_effects, (source[-1] - source[0]) // source.step
    loop.bind(source[0])
    loop.body(None)

    def repeated() -> object:
        written = carried(machine, lambda: loop.body(None), count < LONGEST_WITH_CONSTANTS)
        if written.section.items:
            machine.section.items.append(Nest(written.section, span, count=count))
        loop.bind(source[-1])
        return None

    def unrolled() -> None:
        _go_through(machine, source[1:], Each(loop.bind, loop.body, lambda: None, False, False), None)

    if machine.outside_effects == effects:
        first_that_works(machine, repeated, unrolled)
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
            kept(machine, point, lambda: loop.body(None))
            written[key] = point.section.items[point.items :]
            made = {container for (container, cell), old in records.items() if cell is SIZE and old is UNBOUND}
            is_still = machine.outside_effects == effects and all(container in made for container, _ in records)
            if not (is_still and _observes_only(written[key])):
                written = None
            else:
                written[key] = [own for own in written[key] if not isinstance(own, Require)]
        if region:
            machine.rejoin(anchor)
            if isinstance(source, Stream) and anchor.flagged > _MOST_EXITS:
                raise RefusalError("this iterator may have no end; write the loop with 'while' or itertools.count()")
    loop.otherwise()
