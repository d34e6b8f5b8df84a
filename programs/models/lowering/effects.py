"""What a call that Python evaluates can change outside the model, and whether it did."""

from __future__ import annotations

import io
import numbers
import pickle
from collections.abc import Sequence
from enum import Enum
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType

from exactprob.programs.models.lowering.machine import Machine
from exactprob.programs.models.lowering.values import UNBOUND, Cells, is_same
from exactprob.programs.models.primitives import Model, Primitive
from exactprob.programs.models.sources import is_users

_UNCHANGING = (
    numbers.Number,
    str,
    bytes,
    type(None),
    range,
    slice,
    frozenset,
    Enum,
    ModuleType,
    type,
    Primitive,
    Model,
)


class _Bindings:
    """The outer names that a function mentions. It pickles as the identities of what they hold at that time."""

    def __init__(self, function: FunctionType) -> None:
        codes = [function.__code__]
        for code in codes:
            codes += [own for own in code.co_consts if isinstance(own, CodeType)]
        self.function, self.names = function, sorted({name for code in codes for name in code.co_names})
        # While these live, nothing new can have their identities.
        self.values = self._held()

    def _held(self) -> list[object]:
        cells = [own.cell_contents for own in self.function.__closure__ or () if own != CellType()]
        return [*map(self.function.__globals__.get, self.names), *cells, *(self.function.__defaults__ or ())]

    def __reduce__(self) -> tuple[type, tuple[list[int]]]:
        return list, (list(map(id, self._held())),)


def reach(value: object) -> list[object]:
    """The objects that a call could change through a value: itself, its owner, or what a user's function names."""
    found, pending, seen = list[object](), [value], set[int]()
    while pending:
        if id(own := pending.pop()) in seen or isinstance(own, _UNCHANGING):
            continue
        seen.add(id(own))
        if isinstance(own, FunctionType):
            if is_users(own):
                found.append(bindings := _Bindings(own))
                pending += bindings.values
        elif isinstance(own, BuiltinFunctionType) or any(
            hasattr(type(own), name) for name in ("__self__", "cache_info")
        ):
            pending += [getattr(own, name, None) for name in ("__self__", "__func__", "__wrapped__")]
        elif not (callable(own) and type(own).__module__.partition(".")[0] in ("numpy", "scipy", "builtins")):
            found.append(own)
    return found


def can_hold_lists(value: object) -> bool:
    """Whether an outside object may keep a list that it is given, or give one that it keeps."""
    package = type(value).__module__.partition(".")[0]
    return not isinstance(value, (*_UNCHANGING, set, _Bindings)) and package not in ("numpy", "pandas", "scipy")


class _Snapshot(pickle.Pickler):
    def persistent_id(self, value: object) -> int | None:
        """Classes and functions need not be importable."""
        return id(value) if isinstance(value, type | FunctionType | ModuleType) else None


def snapshot(objects: Sequence[object]) -> bytes | None:
    """None if their state cannot be seen."""
    try:
        _Snapshot(buffer := io.BytesIO()).dump(objects)
    except Exception:
        return None
    return buffer.getvalue()


def is_changed(machine: Machine, original: object) -> bool:
    """Whether the model's copy of a list or dict differs from it."""
    copy = machine.copies[id(original)][1]
    if not isinstance(original, list | dict) or not isinstance(copy, Cells):
        return False
    entries = enumerate(original) if isinstance(original, list) else original.items()
    pairs = ((copy.cells.get(machine.entered(key), UNBOUND), entry) for key, entry in entries)
    return len(original) != len(copy.cells) - 1 or any(
        not is_same(now, machine.entered(entry)) or (id(entry) in machine.copies and is_changed(machine, entry))
        for now, entry in pairs
    )
