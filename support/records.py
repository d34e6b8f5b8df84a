"""Dataclasses that are quick to define, as every command defines dozens. A record is hashed, so it is never changed."""

from __future__ import annotations

import dataclasses
from operator import attrgetter
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def record(cls: type[Class]) -> type[Class]:
    """As `dataclass(slots=True, unsafe_hash=True)`, in under half its time: only `__init__` is compiled."""
    # Without a docstring, `dataclass` would inspect the signature to write one.
    cls.__doc__ = cls.__doc__ or cls.__name__
    made = dataclasses.dataclass(slots=True, eq=False, repr=False)(cls)
    fields = dataclasses.fields(made)  # type: ignore[arg-type]
    # The docstring makes the key a tuple, however few the fields are.
    key = attrgetter("__doc__", *(own.name for own in fields if own.compare))

    def equals(self: Class, other: object) -> object:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    def shown(self: Class) -> str:
        parts = (f"{own.name}={getattr(self, own.name)!r}" for own in fields if own.repr)
        return f"{made.__qualname__}({', '.join(parts)})"

    for name, method in {"__eq__": equals, "__hash__": lambda self: hash(key(self)), "__repr__": shown}.items():
        setattr(made, name, method)
    return made
