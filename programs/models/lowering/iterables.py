"""Python's built-in functions that go through something, where the items may depend on draws."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, apply, is_constant, is_operation
from exactprob.programs.core.operators import IN_ORDER, Operator
from exactprob.programs.models import prelude
from exactprob.programs.models.lowering import arithmetic, containers, for_loops, operations, outside
from exactprob.programs.models.lowering.machine import Machine
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    SIZE,
    UNBOUND,
    Cells,
    DictValue,
    Item,
    ListValue,
    OneOf,
    Random,
    RandomRange,
    RandomSet,
    RefusalError,
    Stream,
    View,
    expression_of,
    is_number,
    is_same,
    is_text,
    like,
    scalar,
)

Meaning = Callable[..., object]
# What a meaning gives for a call that Python itself is to evaluate.
BY_PYTHON = object()
_NO_ITEM = 0, UNBOUND


def _total(machine: Machine, symbol: Operator, source: object, start: object) -> object:
    """One sum or product of all the numbers in a row."""
    if isinstance(source, Stream) and source.counted and for_loops.is_long(machine, source.counted[0]):
        return _total_in_a_loop(machine, symbol, *(outside.taken(machine, source).counted or source.counted), start)
    parts: list[Expression] = []
    total, neutral = start, int(symbol == "*")

    def flushed() -> object:
        own = scalar(apply(symbol, neutral, *parts))
        return machine.stored(operations.binary(machine, symbol, total, own)) if parts else total

    for guard, item in containers.items(machine, source):
        machine.step()
        if is_number(item) and is_number(total):
            own = expression_of(item)
            parts.append(own if type(guard) is int and guard else _where(guard, own, neutral))
            continue
        total, parts = flushed(), []
        with_item = functools.partial(operations.binary, machine, symbol, total, item)
        total = machine.stored(machine.either(guard, with_item, functools.partial(prelude.same, total)))
    return scalar(machine.shallow(apply(symbol, expression_of(total), *parts))) if parts else total


def _total_in_a_loop(
    machine: Machine, symbol: Operator, counts: RandomRange, items_of: Callable[[object], Iterator[Item]], start: object
) -> object:
    state = machine.new_list([start, None])

    def body(_: object) -> None:
        total = _total(machine, symbol, Stream(items_of(state.cells[1]), (), machine.loop), state.cells[0])
        machine.write(state, 0, machine.stored(total, (state, 0)))
        machine.write(state, 1, None)

    for_loops.run_for(
        machine, counts, for_loops.Each(functools.partial(machine.write, state, 1), body, lambda: None, False, True)
    )
    return state.cells[0]


def set_of(kind: type, machine: Machine, source: object = (), /) -> object:
    found = [(guard, machine.stored(item)) for guard, item in containers.items(machine, source)]
    if all(type(guard) is int and containers.is_key(item) for guard, item in found):
        return outside.evaluated(machine, kind, [tuple(item for _, item in found)])
    members: list[Item] = []
    for at, (guard, item) in enumerate(found):
        if isinstance(item, Cells):
            machine.fail("a list or a dict cannot be in a set")
        is_repeated = operations.truth_of(machine, operations.contains(machine, RandomSet(tuple(found[:at])), item))
        members.append((machine.bind(apply("and", guard, arithmetic.negation(is_repeated))), item))
    return RandomSet(tuple(members))


def _where(guard: Expression, value: Expression, otherwise: int) -> Expression:
    return apply("*", guard, value) if is_constant(value) and not otherwise else apply("if", guard, value, otherwise)


def summed(machine: Machine, source: object, /, start: object = 0) -> object:
    return _total(machine, "+", source, start)


def multiplied(machine: Machine, source: object, /, *, start: object = 1) -> object:
    return _total(machine, "*", source, start)


def any_of(machine: Machine, source: object, /) -> object:
    return scalar(operations.searched(machine, source, functools.partial(operations.truth_of, machine)), "bool")


def all_of(machine: Machine, source: object, /) -> object:
    fails = operations.searched(machine, source, lambda own: arithmetic.negation(operations.truth_of(machine, own)))
    if is_operation(fails, "or"):
        return scalar(apply("and", *map(arithmetic.negation, fails.operands)), "bool")
    return scalar(arithmetic.negation(fails), "bool")


def extreme(
    name: Operator, machine: Machine, *given: object, key: object = None, default: object = prelude.ABSENT
) -> object:
    if key is None and len(given) > 1 and (found := arithmetic.extreme(machine, name, given)) is not None:
        return found
    source = given[0] if len(given) == 1 else tuple(map(machine.stored, given))
    if key is None:
        source = containers.collected(machine, containers.items(machine, source))
        entries = source.entries() if type(source.cells[SIZE]) is int else []
        if entries and (found := arithmetic.extreme(machine, name, entries)) is not None:
            return found
    is_better = operator.lt if name == "min" else operator.gt
    return machine.call(prelude.best, [source, prelude.same if key is None else key, is_better, default, EXCLUDED], {})


def in_order(machine: Machine, source: object, /, *, key: object = None, reverse: object = False) -> object:
    def ordered(entries: list[object], descending: object) -> object:
        keys = entries if key is None else [machine.stored(machine.call(key, [own], {})) for own in entries]
        if all(type(own) in (int, bool, type(mpq())) for own in keys) or all(type(own) is str for own in keys):
            order = sorted(range(len(keys)), key=lambda at: IN_ORDER(keys[at]), reverse=bool(descending))
            return machine.new_list([entries[at] for at in order])
        if key is None and (all(map(is_number, entries)) or all(map(is_text, entries))):
            return machine.new_list(_by_network(machine, entries)[:: -1 if descending else 1])
        is_before = operator.gt if descending else operator.lt
        lists = [machine.new_list(entries), machine.new_list(keys)]
        return machine.call(prelude.by_insertion, [*lists, is_before], {})

    test = machine.without_draws(operations.truth_of(machine, reverse))
    return containers.with_entries(
        machine, source, lambda own: machine.either(test, lambda: ordered(own, True), lambda: ordered(own, False))
    )


def _by_network(machine: Machine, entries: Sequence[object]) -> list[object]:
    """Insertion sort with min and max: n²/2 exchanges."""
    done: list[object] = []
    for entry in entries:
        for at, old in enumerate(done):
            machine.step()
            pair = [expression_of(old), expression_of(entry)]
            done[at], entry = (machine.stored(like(apply(name, *pair), (old, entry))) for name in ("min", "max"))
        done.append(entry)
    return done


def stream_of(machine: Machine, items: Iterator[Item], *sources: object) -> Stream:
    return Stream(items, sources, machine.loop, any(isinstance(own, Stream) and own.runs_code for own in sources))


def zipped(machine: Machine, *sources: object, strict: object = False) -> object:
    if isinstance(strict, Random):
        raise RefusalError("the argument strict of zip() must not depend on a draw")
    readers = [containers.items(machine, own) for own in sources]

    def advanced(at: int) -> Item:
        guard, item = next(readers[at], _NO_ITEM)
        if type(guard) is not int and isinstance(sources[at], Stream):
            raise RefusalError("zip() cannot pair the items of a filtered generator; make a list of it")
        return guard, item

    def advanced_if(is_reached: Expression, at: int) -> Item:
        item = machine.only_if(is_reached, lambda: EXCLUDED if (own := advanced(at)[1]) is UNBOUND else own)
        return _NO_ITEM if item is EXCLUDED else (1, item)

    def rows() -> Iterator[Item]:
        guard: Expression = 1
        runs_code = [isinstance(own, Stream) and own.runs_code and not strict for own in sources]
        while readers:
            before, guards, row = guard, list[Expression](), list[object]()
            for at, is_lazy in enumerate(runs_code):
                # A generator is advanced only on the runs in which nothing has ended before it.
                guard, item = advanced_if(apply("and", before, *guards), at) if is_lazy else advanced(at)
                if item is UNBOUND and not strict:
                    return
                guards.append(guard)
                row.append(machine.stored(item))
            if guards.count(guard) != len(guards):
                if strict:
                    agree = apply("and", *(apply("==", own, guard) for own in guards))
                    machine.require(agree, "the arguments of zip() must have one length")
                guard = apply("and", *guards)
            if type(guard) is int and not guard:
                return
            yield guard, tuple(row)

    return stream_of(machine, rows(), *sources)


def numbered(machine: Machine, iterable: object, start: object = 0) -> object:
    found, first = containers.items(machine, iterable), arithmetic.whole(machine, start, "the start of enumerate")

    def pairs() -> Iterator[Item]:
        count = first
        for guard, item in found:
            yield guard, (machine.stored(scalar(count)), machine.stored(item))
            # Only a generator can leave an item out and go on.
            step = guard if isinstance(iterable, Stream | OneOf) else 1
            count = count + 1 if type(count) is int and type(step) is int else machine.bind(apply("+", count, step))

    return stream_of(machine, pairs(), iterable)


def backwards(machine: Machine, source: object, /) -> object:
    if isinstance(source, Stream):
        machine.fail("an iterator cannot be reversed")
    if isinstance(source, ListValue) and type(size := source.cells[SIZE]) is int:
        cells = source.cells
        places = itertools.takewhile(cells.__contains__, range(size - 1, -1, -1))
        return stream_of(machine, ((1, containers.entry_at(machine, source, at)) for at in places), source)
    if not isinstance(source, Cells | tuple | RandomRange | View | range):
        return BY_PYTHON
    if isinstance(source, range):
        return stream_of(machine, containers.items(machine, source[::-1]))
    found = list(containers.items(machine, source))
    owner = source.owner if isinstance(source, View) else source
    writes = getattr(owner, "writes", 0)

    def from_the_end() -> Iterator[Item]:
        nonlocal found, writes
        guards = [guard for guard, _ in found]
        for at in reversed(range(len(found))):
            if isinstance(owner, Cells) and owner.writes != writes:
                found, writes = list(containers.items(machine, source)), owner.writes
                if [guard for guard, _ in found] != guards:
                    raise RefusalError("this changes its length while reversed() reads it; reverse a copy of it")
            yield found[at]

    return stream_of(machine, from_the_end(), source)


def range_of(machine: Machine, first: object, /, *others: object) -> object:
    if len(others) > 2:
        return BY_PYTHON
    ends = [arithmetic.whole(machine, own, "an argument of range") for own in (first, *others)]
    start, stop, step = (0, ends[0], 1) if not others else (*ends, 1)[:3]

    def stepping(own: object) -> object:
        if not isinstance(own, int) or not own:
            machine.fail("the step of a range must be a whole number other than 0")
        if isinstance(start, int) and isinstance(stop, int):
            return range(start, stop, own)
        return RandomRange(start, stop, own)

    start, stop = machine.bind(start), machine.bind(stop)
    return machine.each_value(scalar(step), stepping, "the step of a range")


def list_of(machine: Machine, source: object = (), /) -> object:
    return containers.collected(machine, containers.items(machine, source))


def dict_of(machine: Machine, source: object = (), /, **named: object) -> object:
    made = machine.new_dict({})
    outside.replace_pairs(machine, made, dict(_pairs(machine, source)) | named)
    return made


def update(machine: Machine, owner: DictValue, source: object = (), /, **named: object) -> None:
    pairs = itertools.chain(_pairs(machine, source), named.items())
    if isinstance(source, Stream) and source.runs_code:
        # It may read what it has set.
        for key, value in pairs:
            containers.set_key(machine, owner, key, value)
    else:
        outside.replace_pairs(machine, owner, {key: owner.cells[key] for key in owner.order} | dict(pairs))


def _pairs(machine: Machine, source: object) -> Iterator[tuple[Hashable, object]]:
    if hasattr(source, "keys") and not isinstance(source, DictValue):
        source = outside.evaluated(machine, dict, [source])
    for guard, pair in containers.items(machine, View(source, "items") if isinstance(source, DictValue) else source):
        both = containers.with_entries(machine, pair, tuple)
        if type(both) is not tuple or len(both) != 2:
            machine.fail("a dict is made from pairs")
        if not is_same(guard, 1) or not containers.is_key(both[0]):
            raise RefusalError("the keys of a dict must not depend on a draw; give it all its keys, and random values")
        yield both[0], both[1]


def next_of(machine: Machine, source: object, default: object = prelude.ABSENT, /) -> object:
    if not isinstance(source, Stream):
        return BY_PYTHON
    was_sure, count = machine.is_sure, len(machine.section.items)
    value = machine.call(prelude.first, [source, default], {})
    if was_sure and all(not hasattr(own, "sections") for own in machine.section.items[count:]):
        source.is_taken, source.endless, source.counted = False, None, None
        machine.outside_effects += 1
    return value


def arranged(function: Callable[..., Iterator[tuple[object, ...]]], lists: int | None = 1) -> Meaning:
    """A function of itertools that only puts entries into tuples, and takes so many iterables first."""

    def meaning(machine: Machine, *arguments: object, **keywords: object) -> object:
        pools = [list(containers.items(machine, own)) for own in arguments[:lists]]
        rest = [] if lists is None else arguments[lists:]
        if not all(is_same(guard, 1) for pool in pools for guard, _ in pool) or not containers.is_key(
            (*rest, *keywords.values())
        ):
            raise RefusalError(f"{function.__name__}() needs lists whose lengths do not depend on a draw")
        try:
            rows = function(*([machine.stored(item) for _, item in pool] for pool in pools), *rest, **keywords)
        except (TypeError, ValueError) as error:
            machine.fail(str(error))
        return stream_of(machine, ((1, row) for row in rows), *(item for pool in pools for _, item in pool))

    return meaning


def neighbours(machine: Machine, source: object, /) -> object:
    found = ((guard, machine.stored(item)) for guard, item in containers.items(machine, source))

    def pairs() -> Iterator[Item]:
        for (before, first), (guard, second) in itertools.pairwise(found):
            if isinstance(source, Stream) and not (is_same(before, 1) and is_same(guard, 1)):
                raise RefusalError("pairwise() cannot pair the items of a filtered generator; make a list of it")
            yield guard, (first, second)

    return stream_of(machine, pairs(), source)


def counting(machine: Machine, start: object = 0, step: object = 1) -> object:
    if not (isinstance(start, int) and isinstance(step, int)):
        return BY_PYTHON
    return Stream(((1, own) for own in itertools.count(start, step)), (), machine.loop, endless=(start, step))


def chained(machine: Machine, *sources: object) -> object:
    return stream_of(machine, (found for own in sources for found in containers.items(machine, own)), *sources)
