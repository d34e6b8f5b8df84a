"""Lists, tuples, dicts and ranges: reading them in order, indexing them, and changing them."""

from __future__ import annotations

import itertools
import math
import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Sized

from exactprob.notation import containers as foreign
from exactprob.programs.core.expressions import Expression, apply, difference, is_constant, is_operation
from exactprob.programs.models.lowering import outside
from exactprob.programs.models.lowering.arithmetic import whole
from exactprob.programs.models.lowering.machine import Machine, check_length
from exactprob.programs.models.lowering.merging import selected
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    DictValue,
    Item,
    Keys,
    ListValue,
    OneOf,
    Random,
    RandomRange,
    RandomSet,
    RefusalError,
    Stream,
    View,
    described,
    expression_of,
    is_number,
    is_same,
    is_text,
    like,
    scalar,
)

_LONGEST_RANDOM_RANGE = 10_000
_MOST_GROWTH = 8
OUT_OF_RANGE = "an index must be inside its list"


def range_length(own: RandomRange) -> Expression:
    gap = difference(own.stop, own.start) if own.step > 0 else difference(own.start, own.stop)
    return gap if abs(own.step) == 1 else apply("//", apply("+", gap, abs(own.step) - 1), abs(own.step))


def longest(machine: Machine, own: RandomRange) -> int | None:
    high = machine.variables.support(range_length(own)).high
    return None if high == math.inf else max(int(high), 0)


def items(machine: Machine, value: object) -> Iterator[Item]:
    """What a `for` would meet."""
    if type(value) is tuple or type(value) is range or type(value) is str:
        return zip(itertools.repeat(1), value)
    if isinstance(value, ListValue):
        return _list_items(value)
    if isinstance(value, DictValue | View):
        return _dict_items(machine, value if isinstance(value, View) else View(value, "keys"))
    if isinstance(value, Stream):
        return outside.taken(machine, value).items
    if isinstance(value, RandomRange):
        return _range_items(machine, value)
    if isinstance(value, RandomSet):
        raise RefusalError("a set of random values has no order; it can be counted with len(), and tested with 'in'")
    if isinstance(value, OneOf):
        return _option_items(machine, value)
    if isinstance(value, Random) and value.sort == "text":
        return _letters(machine, value)
    if type(value) in SCALAR_TYPES or not (isinstance(value, Iterable) or hasattr(value, "__getitem__")):
        machine.fail(f"{described(value)} has no entries to go through")
    is_array = hasattr(value, "dtype") and getattr(value, "ndim", 0) == 1 and not foreign.frame_columns(value)
    if is_array and (entries := foreign.entries(value)) is not None:
        return _array_items(machine, value, entries, machine.outside_effects)
    return items(machine, outside.evaluated(machine, iter, [value]))


def _letters(machine: Machine, text: Random) -> Iterator[Item]:
    """One item for each position, so that an item's number is its index."""
    word, lengths = machine.stored(text), [len(own) for own in text.texts]
    length = machine.bind(expression_of(length_of(machine, word)))
    letters = [machine.stored(entry_at(machine, word, slice(at, at + 1))) for at in range(max(lengths))]
    return ((1 if at < min(lengths) else apply("<", at, length), own) for at, own in enumerate(letters))


def _array_items(machine: Machine, array: object, entries: list[object], effects: int) -> Iterator[Item]:
    """`entries` were read in bulk. The array is asked for its mark of a missing one, and once it may have changed."""
    is_known = type(array).__module__.startswith(("numpy", "pandas"))
    indexed = getattr(array, "iloc", array)
    for at, entry in enumerate(entries):
        if is_known and (entry is None or machine.outside_effects != effects) and hasattr(indexed, "__getitem__"):
            yield 1, machine.entered(indexed[at])
        else:
            yield 1, math.nan if entry is None else machine.entered(entry)


def _list_items(own: ListValue) -> Iterator[Item]:
    cells, at, room = own.cells, 0, len(own.cells)
    while at in cells:
        if type(size := cells[SIZE]) is not int and at > room + _MOST_GROWTH:
            raise RefusalError("a list grows at random while a loop goes through it; use 'for' with a range instead")
        yield 1 if type(size) is int else apply("<", at, expression_of(size)), cells[at]
        at += 1


def _dict_items(machine: Machine, view: View) -> Iterator[Item]:
    owner, keys = view.owner, view.owner.order
    for key in keys:
        yield 1, key if view.part == "keys" else owner.cells[key] if view.part == "values" else (key, owner.cells[key])
        if len(owner.order) != len(keys):
            machine.fail("a dict must not change its size while a loop goes through it")


def _range_items(machine: Machine, own: RandomRange) -> Iterator[Item]:
    if (count := longest(machine, own)) is None or count > _LONGEST_RANDOM_RANGE:
        cause = f"this random range has no bound under {_LONGEST_RANDOM_RANGE:,}"
        raise RefusalError(f"{cause}; go through it with a 'for' statement or sum(), or bound it with min()")
    length = range_length(own)
    least = machine.variables.support(length).low
    for at in range(count):
        yield 1 if at < least else apply("<", at, length), scalar(apply("+", own.start, at * own.step))


def _option_items(machine: Machine, own: OneOf) -> Iterator[Item]:
    for at, option in enumerate(own.options):
        if option is EXCLUDED or machine.variables.is_excluded(own.selector, at, machine.section):
            continue
        if type(option) in SCALAR_TYPES and not is_text(option):
            machine.require(apply("!=", own.selector, at), f"{described(option)} has no entries to go through")
            continue
        for guard, item in items(machine, option):
            yield apply("and", apply("==", own.selector, at), guard), item


def append(machine: Machine, target: ListValue, entry: object, guard: Expression = 1) -> None:
    size, room = target.cells[SIZE], len(target.cells) - 1
    check_length(room)
    if type(size) is int and is_same(guard, 1):
        machine.write(target, size, machine.stored(entry, (target, size)))
        machine.write(target, SIZE, size + 1)
        return
    # Cells past the end may hold anything.
    entry, length = machine.stored(entry), expression_of(size)
    for at in range(max(int(max(machine.variables.support(length).low, 0)), 0), room):
        machine.step()
        new = machine.choose(apply("<=", length, at), entry, target.cells[at])
        machine.write(target, at, machine.stored(new, (target, at)))
    machine.write(target, room, entry)
    machine.write(target, SIZE, machine.stored(scalar(apply("+", length, guard)), (target, SIZE)))


def collected(machine: Machine, found: Iterable[Item]) -> ListValue:
    made = machine.new_list(())
    for guard, item in found:
        machine.step()
        if type(size := made.cells[SIZE]) is int and type(guard) is int:
            check_length(size)
            machine.write(made, size, machine.stored(item))
            made.cells[SIZE] = size + 1
        else:
            append(machine, made, item, guard)
    return made


def with_entries(machine: Machine, value: object, act: Callable[[list[object]], object]) -> object:
    """Act on all the entries of something, for each number of them that there can be."""
    if type(value) is tuple:
        return act(list(value))
    if isinstance(value, OneOf):
        return machine.split(value, lambda own: with_entries(machine, own, act))
    own = value if isinstance(value, ListValue) else collected(machine, items(machine, value))
    entries, size = own.entries(), own.cells[SIZE]
    if type(size) is int:
        return act(entries)
    support = machine.variables.support(length := machine.bind(expression_of(size)))
    sizes = range(int(max(support.low, 0)), int(min(support.high, len(entries))) + 1)
    return machine.cases(length, sizes, lambda at: act(entries[: sizes[at]]))


def length_of(machine: Machine, value: object) -> object:
    if isinstance(value, ListValue):
        return value.cells[SIZE]
    if isinstance(value, DictValue | View):
        return len((value.owner if isinstance(value, View) else value).order)
    if isinstance(value, RandomRange):
        return scalar(apply("max", range_length(value), 0))
    if isinstance(value, RandomSet):
        return scalar(apply("+", 0, *(guard for guard, _ in value.members)))
    return len(value) if type(value) is tuple else outside.evaluated(machine, len, [value])


def position(machine: Machine, index: object, size: Expression, from_end: bool = True) -> Expression:
    """An index that is checked, and counted from the start."""
    own = whole(machine, index, "an index")
    support = machine.variables.support(own)
    if not (isinstance(size, int) and -size * from_end <= support.low and support.high < size):
        least = 1 if support.low >= 0 else apply("<=", apply("*", size, -from_end), own)
        machine.require(apply("and", least, apply("<", own, size)), OUT_OF_RANGE, own)
    if support.low >= 0 or not from_end:
        return own
    return apply("+", own, size) if support.high < 0 else apply("%", own, size)


def pick(machine: Machine, index: Expression, entries: Sequence[object]) -> object:
    """The entry at an index from 0 that is in range."""
    if isinstance(index, int):
        return entries[index] if 0 <= index < len(entries) else machine.fail(OUT_OF_RANGE)
    low, high, *_ = machine.variables.support(index)
    first, last = int(max(low, 0)), int(min(high, len(entries) - 1))
    part = entries[first : last + 1]
    if not part:
        machine.fail(OUT_OF_RANGE)
    if all(map(is_number, part)) or all(map(is_text, part)):
        return like(machine.shallow(selected(apply("+", index, -first), [expression_of(own) for own in part])), part)
    rows = [own for own in part if type(own) is tuple]
    if len(rows) == len(part) and len(set(map(len, rows))) == 1:
        index = machine.bind(apply("+", index, -first))
        return tuple(machine.stored(pick(machine, index, column)) for column in zip(*rows, strict=True))
    return OneOf(machine.bind(index), (EXCLUDED,) * first + tuple(part)) if part[1:] else part[0]


def is_key(value: object) -> bool:
    """Whether a value is a constant that can be a key."""
    if type(value) is tuple:
        return all(map(is_key, value))
    return isinstance(value, Hashable) and not isinstance(value, Random | OneOf | ListValue | DictValue | RandomSet)


def with_key(machine: Machine, key: object, act: Callable[[Hashable], object]) -> object:
    """Act on each constant that a key can be."""
    if is_key(key):
        return act(key)
    if type(key) is tuple:
        at = next(at for at, own in enumerate(key) if not is_key(own))
        return with_key(machine, key[at], lambda own: with_key(machine, (*key[:at], own, *key[at + 1 :]), act))
    if isinstance(key, OneOf):
        return machine.split(key, lambda own: with_key(machine, own, act))
    if isinstance(key, Random):
        return machine.each_value(key, act, "a key")
    return machine.fail(f"{described(key)} cannot be a key")


def looked_up(machine: Machine, owner: DictValue, key: object, act: Callable[[Hashable | None], object]) -> object:
    """Act on each key of a dict that a value can equal, or on `SIZE` for none."""
    keys = owner.order
    if not isinstance(key, Random) or key.sort == "text":
        return with_key(machine, key, lambda own: act(own if own in owner.cells else SIZE))
    subject, few = machine.bind(key.expression), machine.values_of(key)
    numbers = [own for own in keys if is_number(own) and (few is None or own in few)]
    is_covered = few is not None and len(numbers) == len(few)
    values = [expression_of(own) for own in numbers]

    def among() -> object:
        return machine.cases(subject, values, lambda at: act(numbers[at]))

    return among() if is_covered else machine.either(apply("in", subject, *values), among, lambda: act(SIZE))


def _is_sequence(value: object) -> bool:
    """Whether an outside object is indexed by position."""
    return isinstance(value, Sequence) or (hasattr(value, "__array__") and not hasattr(value, "iloc"))


def entry_at(machine: Machine, owner: object, index: object) -> object:
    if type(index) is int:
        if type(owner) is ListValue and type(size := owner.cells[SIZE]) is int and -size <= index < size:
            return owner.cells[index if index >= 0 else index + size]
        if type(owner) is tuple and -len(owner) <= index < len(owner):
            return owner[index]
    if isinstance(owner, OneOf):
        return machine.split(owner, lambda own: entry_at(machine, own, index))
    if isinstance(index, OneOf):
        return machine.split(index, lambda own: entry_at(machine, owner, own))
    if isinstance(owner, DictValue):
        missing = "a key must be in its dict", expression_of(index) if is_key(index) and is_text(index) else None
        return looked_up(machine, owner, index, lambda key: machine.fail(*missing) if key is SIZE else owner.cells[key])
    if isinstance(owner, ListValue) or type(owner) is tuple:
        if isinstance(index, slice):
            make = tuple if type(owner) is tuple else machine.new_list
            return _with_slice(machine, index, lambda cut: with_entries(machine, owner, lambda own: make(own[cut])))
        entries = owner.entries() if isinstance(owner, ListValue) else owner
        return pick(machine, position(machine, index, expression_of(length_of(machine, owner))), entries)
    if isinstance(index, Random) and is_number(index) and _is_sequence(owner):
        return entry_at(machine, collected(machine, items(machine, owner)), index)
    if (numpy := sys.modules.get("numpy")) and isinstance(owner, Sized) and type(owner).__name__ == "ndarray":
        if type(index) is tuple and not is_key(index) and not any(isinstance(own, slice) for own in index):
            return entry_at(machine, entry_at(machine, owner, index[0]), index[1:] if index[2:] else index[1])
        if type(index) is int and numpy.ndim(owner) and -len(owner) <= index < len(owner):
            return machine.entered(numpy.asarray(owner)[index])
    return outside.evaluated(machine, operator.getitem, [owner, index])


def _with_slice(machine: Machine, cut: slice, act: Callable[[slice], object]) -> object:
    ends = [cut.start, cut.stop, cut.step]
    for at, end in enumerate(ends):
        if isinstance(end, Random | OneOf):

            def given(own: object, at: int = at) -> object:
                return _with_slice(machine, slice(*[*ends[:at], own, *ends[at + 1 :]]), act)

            is_scalar = isinstance(end, Random)
            return machine.each_value(end, given, "an end of a slice") if is_scalar else machine.split(end, given)
        if end is not None and not isinstance(end, int):
            machine.fail("an end of a slice must be a whole number")
    return machine.fail("the step of a slice must not be 0") if cut.step == 0 else act(cut)


def changed(machine: Machine, owner: ListValue, change: Callable[[list[object]], object]) -> object:
    """Apply one of Python's own list operations, which must not look into the entries."""

    def act(entries: list[object]) -> object:
        try:
            result = change(entries)
        except (IndexError, ValueError, TypeError, OverflowError) as error:
            machine.fail(str(error))
        check_length(len(entries))
        outside.replace_entries(machine, owner, entries)
        return result

    return with_entries(machine, owner, act)


def set_key(machine: Machine, owner: DictValue, key: Hashable, value: object) -> None:
    keys = owner.order
    if key not in owner.cells:
        machine.write(owner, SIZE, Keys((*keys, key)))
    machine.write(owner, key, machine.stored(value, (owner, key)))


def set_entry(machine: Machine, owner: object, index: object, value: object) -> object:
    """owner[index] = value."""
    if isinstance(owner, OneOf):
        return machine.split(owner, lambda own: set_entry(machine, own, index, value))
    if isinstance(index, OneOf):
        return machine.split(index, lambda own: set_entry(machine, owner, own, value))
    if isinstance(owner, DictValue):
        if not isinstance(index, Random):
            return with_key(machine, index, lambda key: set_key(machine, owner, key, value))
        rule = "a random key must be one that the dict has already"
        return looked_up(
            machine,
            owner,
            index,
            lambda key: machine.fail(rule) if key is SIZE else set_key(machine, owner, key, value),
        )
    if not isinstance(owner, ListValue):
        if not all(map(is_key, (index, value))) and not isinstance(index, slice) and type(owner) is not tuple:
            raise RefusalError(f"{described(owner)} cannot hold what depends on a draw; use a list or a dict")
        return outside.evaluated(machine, operator.setitem, [owner, index, value])
    if isinstance(index, slice):
        return _with_slice(machine, index, lambda cut: _set_slice(machine, owner, cut, value))
    at = position(machine, index, expression_of(owner.cells[SIZE]))
    if isinstance(at, int) and at >= len(owner.cells) - 1:
        machine.fail(OUT_OF_RANGE)
    for own, entry in updated(machine, at, owner.cells, len(owner.cells) - 1, value).items():
        machine.write(owner, own, machine.stored(entry, (owner, own)))
    return None


def _set_slice(machine: Machine, owner: ListValue, cut: slice, value: object) -> object:
    return with_entries(machine, value, lambda new: changed(machine, owner, lambda own: own.__setitem__(cut, new)))


def updated(
    machine: Machine, index: Expression, old: Mapping[Hashable, object] | Sequence[object], room: int, value: object
) -> dict[int, object]:
    """The entries that an assignment at an index may change, with their new values."""
    if isinstance(index, int):
        return {index: value}
    index, new = machine.bind(index), {}
    own = expression_of(value) if isinstance(value, Random) else None
    value = machine.stored(value)
    low, high, *_ = machine.variables.support(index)
    for at in range(int(max(low, 0)), int(min(high, room - 1)) + 1):
        machine.step()
        entry = old[at]
        # In `counts[i] += 1`, each new count need not depend on all the old ones.
        if own is not None and is_number(entry) and (step := _step_from(own, index, at, entry)) is not None:
            new[at] = scalar(apply("+", expression_of(entry), apply("*", apply("==", index, at), step)))
        else:
            new[at] = machine.choose(apply("==", index, at), value, entry)
    return new


def _step_from(value: Expression, index: Expression, at: int, entry: object) -> Expression | None:
    """The constant c, if a value is c more than the entry that an index selects."""
    if not is_operation(value, "+") or len(value.operands) != 2 or not is_constant(step := value.operands[1]):
        return None
    chosen = value.operands[0]
    if not is_operation(chosen, "select") or chosen.operands[0] != index or at + 1 >= len(chosen.operands):
        return None
    return step if is_same(scalar(chosen.operands[at + 1]), entry) else None


def delete_entry(machine: Machine, owner: object, index: object) -> object:
    if isinstance(owner, OneOf):
        return machine.split(owner, lambda own: delete_entry(machine, own, index))
    if isinstance(owner, DictValue):
        return popped(machine, owner, index, UNBOUND)
    if not isinstance(owner, ListValue):
        return outside.evaluated(machine, operator.delitem, [owner, index])
    if isinstance(index, slice):
        return _with_slice(machine, index, lambda cut: changed(machine, owner, lambda own: own.__delitem__(cut)))
    return removed(machine, owner, index)


def removed(machine: Machine, owner: ListValue, index: object = -1) -> object:
    """owner.pop(index)."""
    size, entries = expression_of(owner.cells[SIZE]), owner.entries()
    if not entries:
        machine.fail("an entry is taken from an empty list")
    at = machine.bind(position(machine, index, size))
    if isinstance(at, int) and at >= len(entries):
        machine.fail(OUT_OF_RANGE)
    value = machine.stored(pick(machine, at, entries))
    for own in range(at if isinstance(at, int) else len(entries) if is_same(index, -1) else 0, len(entries) - 1):
        entry = machine.choose(apply("<", own, at), entries[own], entries[own + 1])
        machine.write(owner, own, machine.stored(entry, (owner, own)))
    machine.write(owner, len(entries) - 1, UNBOUND)
    machine.write(owner, SIZE, machine.stored(scalar(apply("+", size, -1)), (owner, SIZE)))
    return value


def popped(machine: Machine, owner: DictValue, key: object, default: object) -> object:
    def act(own: Hashable) -> object:
        if own is SIZE:
            return machine.fail("a key must be in its dict") if default is UNBOUND else default
        value = owner.cells[own]
        outside.replace_pairs(machine, owner, {other: owner.cells[other] for other in owner.order if other != own})
        return value

    return looked_up(machine, owner, key, act)
