"""Built-in functions and methods, written in Python for models to inline. They mean what Python's own do."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Entry = TypeVar("Entry")
ABSENT = object()


def best(
    entries: Iterable[Entry],
    key: Callable[..., object],
    is_better: Callable[..., object],
    default: object,
    blank: object,
) -> object:
    """`blank` is a value that the lowering knows is never used."""
    found, winner, score = False, blank, blank
    for entry in entries:
        own = key(entry)
        if not found or is_better(own, score):
            found, winner, score = True, entry, own
    if not found and default is ABSENT:
        raise ValueError("min() and max() need at least one value")
    return winner if default is ABSENT or found else default


def same(entry: Entry) -> Entry:
    return entry


def by_insertion(entries: list[Entry], keys: list[object], is_before: Callable[..., object]) -> list[Entry]:
    """A stable sorting network."""
    for last in range(1, len(entries)):
        for at in range(last, 0, -1):
            if is_before(keys[at], keys[at - 1]):
                keys[at], keys[at - 1] = keys[at - 1], keys[at]
                entries[at], entries[at - 1] = entries[at - 1], entries[at]
    return entries


def first(entries: Iterable[Entry], default: object = ABSENT) -> object:
    for entry in entries:
        return entry
    if default is ABSENT:
        raise StopIteration("next() found no item")
    return default


def index(entries: Sequence[Entry], value: Entry, start: int = 0, stop: int | None = None) -> int:
    for at in range(len(entries))[start:stop] if start or stop is not None else range(len(entries)):
        if (entries[at],) == (value,):
            return at
    raise ValueError("the value is not in the list")


def count(entries: Sequence[Entry], value: Entry) -> int:
    # In a tuple, as in a list, a NaN equals itself.
    return sum((entry,) == (value,) for entry in entries)


def remove(entries: list[Entry], value: Entry) -> None:
    entries.pop(entries.index(value))


def sort(entries: list[Entry], *, key: Callable[..., object] | None = None, reverse: bool = False) -> None:
    entries[:] = sorted(entries, key=key, reverse=reverse)  # type: ignore[type-var, arg-type]


def setdefault(entries: dict[object, Entry | None], key: object, default: Entry | None = None) -> Entry | None:
    if key not in entries:
        entries[key] = default
    return entries[key]


def mapped(function: Callable[..., Entry], *sources: Iterable[object]) -> Iterable[Entry]:
    if len(sources) == 1:
        return (function(entry) for entry in sources[0])
    return (function(*row) for row in zip(*sources, strict=False))


def filtered(function: Callable[[Entry], object] | None, entries: Iterable[Entry]) -> Iterable[Entry]:
    return (entry for entry in entries if (entry if function is None else function(entry)))


def reduced(function: Callable[[object, Entry], object], entries: Iterable[Entry], total: object = ABSENT) -> object:
    for entry in entries:
        total = entry if total is ABSENT else function(total, entry)
    if total is ABSENT:
        raise TypeError("reduce() needs at least one value")
    return total


def accumulated(
    entries: Iterable[object], func: Callable[..., object] | None = None, *, initial: object = None
) -> Iterable[object]:
    total, has_begun = initial, initial is not None

    def advanced(entry: object) -> object:
        nonlocal total, has_begun
        total, has_begun = (func or operator.add)(total, entry) if has_begun else entry, True
        return total

    return itertools.chain([initial] if has_begun else [], (advanced(entry) for entry in entries))


def rounded(number: float, ndigits: int | None = None) -> float:
    """A half goes to the even neighbour."""
    scale = 10 ** (ndigits or 0)
    below = number * scale // 1
    rest = number * scale - below
    return (below + (rest > 1 / 2 or (rest == 1 / 2 and below % 2 == 1))) / scale


def quotient_and_remainder(left: float, right: float) -> tuple[float, float]:
    return left // right, left % right


def mean(entries: Iterable[float]) -> float:
    listed = list(entries)
    return sum(listed) / len(listed)
