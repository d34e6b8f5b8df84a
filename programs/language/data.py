"""Data as programs see it."""

from __future__ import annotations

from dataclasses import dataclass

from gmpy2 import mpq

from exactprob.notation.containers import Numbers, exact_numbers
from exactprob.programs.core.operators import Constant
from exactprob.support.records import record


@record
class Missing:
    """An entry of the data that was not observed. `label` says which, as in `counts[3]`."""

    label: str


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """A list of numbers, missing entries and lists. It hashes by identity, so its length costs nothing."""

    entries: tuple[Constant | Missing | Series, ...] | range


def from_python(value: object, label: str) -> int | mpq | Missing | Series:
    """A user's number, list, array or data frame, as a program sees it."""
    return _labelled(exact_numbers(value, label), label)


def _labelled(numbers: Numbers, label: str) -> int | mpq | Missing | Series:
    if isinstance(numbers, list):
        return Series(tuple(_labelled(entry, f"{label}[{i}]") for i, entry in enumerate(numbers)))
    return Missing(label) if numbers is None else numbers
