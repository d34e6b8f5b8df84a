"""Sending the rows of a table down the arms of an `if … else if` chain."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Sequence

from exactprob.programs.engine import events, instructions
from exactprob.programs.engine.instructions import Event
from exactprob.programs.engine.plan import threshold_of
from exactprob.programs.engine.table import Rows, Table, Wide, merged
from exactprob.support.progress import report

_FEWEST_ARMS_TO_INDEX = 8
_MOST_VALUES_AN_ARM = 16


def routed(table: Table, guards: Sequence[Event], rows: Rows) -> list[Rows]:
    """The rows that take each arm, and then the rest."""
    parts = []
    tests = ((threshold_of(guard) or (None, 0), guard) for guard in guards)
    for name, group in itertools.groupby(tests, lambda test: test[0][0]):
        tested, run = zip(*group, strict=True)
        threshold = max(own for _, own in tested)
        is_dense = threshold <= _MOST_VALUES_AN_ARM * len(run)
        if name is not None and len(run) >= _FEWEST_ARMS_TO_INDEX and _can_index(table, rows, name, is_dense):
            *taken, rows = _indexed(table, name, run, threshold, rows)
            parts += taken
            continue
        for guard in run:
            report("running the program")
            taking, rows = events.split(table, rows, guard)
            parts.append(taking)
    return [*parts, rows]


def _can_index(table: Table, rows: Rows, name: str, is_dense: bool) -> bool:
    values = {key[table.slots[name]] for key in rows}
    return all(type(value) is int or (is_dense and value is Wide.DISCRETE) for value in values)


def _indexed(table: Table, name: str, guards: Sequence[Event], threshold: int, rows: Rows) -> list[Rows]:
    """Route by the value of one variable, in time that follows the rows plus the arms."""
    slot = table.slots[name]
    by_value: dict[int, Rows] = {}
    for key, weight in rows.items():
        pieces = [(key, weight)]
        if key[slot] is Wide.DISCRETE:
            low = table.selected(key, weight, name, range(threshold), inside=True)
            pieces = [piece for row in low for piece in table.enumerated(*row, name)]
            pieces += table.selected(key, weight, name, range(threshold), inside=False)
        for piece in pieces:
            value = piece[0][slot]
            merged([piece], by_value.setdefault(threshold if value is Wide.DISCRETE else value, {}))
    waiting = sorted(by_value)
    groups = [*(_taken(waiting, guard) for guard in guards), waiting]
    return [{key: weight for value in values for key, weight in by_value[value].items()} for values in groups]


def _taken(waiting: list[int], guard: Event) -> list[int]:
    """Remove the values that pass a guard from a sorted list, and return them."""
    if isinstance(guard, instructions.Member):
        return [
            own for value in guard.values for own in _taken(waiting, instructions.Compare(guard.variable, "=", value))
        ]
    assert isinstance(guard, instructions.Compare) and isinstance(guard.right, int)
    start, stop = bisect.bisect_left(waiting, guard.right), bisect.bisect_right(waiting, guard.right)
    taken = []
    for window, side in ((slice(stop, None), 1), (slice(start, stop), 0), (slice(start), -1)):
        if events.RELATIONS[guard.relation](side, 0):
            taken += waiting[window]
            del waiting[window]
    return taken
