"""Data for programs: lists from Python and columns of CSV files."""

from __future__ import annotations

import functools
import io
import os
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from exactprob.exact.rationals import parse_rational, to_rational
from exactprob.support.errors import InputError, Place, suggestion
from exactprob.support.files import PathLike, read_text
from exactprob.support.limits import MAX_NESTING

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan"})
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|mean|average):?", re.IGNORECASE)
_SEPARATORS = (";", "\t", ",")
# 1,234 is a thousand and more to some, and a little over one to others.
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[,.][0-9]{3}")


@dataclass(frozen=True, slots=True)
class Missing:
    """An entry of the data that was not observed. `label` says which, as in `counts[3]`."""

    label: str


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """A list of numbers, missing entries and lists. It hashes by identity, so its length costs nothing."""

    entries: tuple[Any, ...] | range


def compact(number: mpq) -> int | mpq:
    return int(number) if number.denominator == 1 else number


def from_python(value: Any, label: str, depth: int = 0) -> Any:
    """A user's number or list, as a program sees it. None, NaN, "" and "NA" are missing."""
    if type(value) is int:
        return value
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set) and depth < MAX_NESTING:
        return Series(tuple(from_python(entry, f"{label}[{i}]", depth + 1) for i, entry in enumerate(value)))
    if type(value).__name__ == "bool":  # NumPy's is no subclass of Python's.
        return int(value)
    if value is None or (not hasattr(value, "denominator") and str(value).strip().casefold() in _MISSING):
        return Missing(label)
    try:
        return compact(to_rational(value))
    except InputError as error:
        raise InputError(f"in the data {label}: {error.cause}") from None
    except TypeError as error:
        raise TypeError(f"in the data {label}: {error}") from None


def read_column(path: PathLike, column: str | int | None = None) -> list[mpq | None]:
    """The numbers in one column of a CSV file, with None for an empty or NA entry.

    `column` is a heading, or a position counted from 1, and may be left out if there is only one. Cells are separated
    by commas, semicolons or tabs. Titles above the headings are passed over.
    """
    if isinstance(column, bool) or not isinstance(column, str | int | None):
        raise TypeError(f"a column is a heading or a position, not {type(column).__name__}")
    name = os.fspath(path)
    separator, rows = _table(read_text(path), name)
    first, position = _find_column(rows, column, name)
    width = len(rows[max(first - 1, 0)][1])
    numbers = []
    number_in = functools.cache(functools.partial(_number, separator=separator))
    for line, cells in rows[first:]:
        if any(cells[width:]) or (cells and len(cells) <= position):
            raise InputError(f"this row has {len(cells)} cell(s), but the table has {width}", Place(name, line))
        if _TOTAL.fullmatch(cells[0] if cells else ""):
            raise InputError("this row is a total, not an observation; remove it", Place(name, line))
        try:
            numbers.append(number_in(cells[position] if cells else ""))
        except InputError as error:
            raise error.locate(Place(name, line)) from None
    if not numbers:
        raise InputError("the column has no entries", Place(name))
    return numbers


Row = tuple[int, list[str]]


def _table(text: str, name: str) -> tuple[str, list[Row]]:
    """The separator, which is the one that the last line uses, and the rows with their line numbers."""
    import csv

    text = text.rstrip("\n ")
    last_line = re.sub(r'"[^"]*"', "", text.rpartition("\n")[2])
    usable = [separator for separator in _SEPARATORS if separator in last_line]
    separator = (usable or [separator for separator in _SEPARATORS if separator in text] or [","])[0]
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"this is not valid CSV: {error}", Place(name, reader.line_num)) from None
    start = next((i for i, (_, cells) in enumerate(rows) if any(cells)), None)
    if start is None:
        raise InputError("the file is empty", Place(name))
    # A blank row is an empty entry only in a table of one column, where there is no other way to write one.
    keeps_blanks = all(len(cells) <= 1 for _, cells in rows)
    return separator, [(line, cells) for line, cells in rows[start:] if any(cells) or keeps_blanks]


def _find_column(rows: list[Row], column: str | int | None, name: str) -> tuple[int, int]:
    """The index of the first row of numbers, and of the column."""
    if isinstance(column, str):
        for index, (line, cells) in enumerate(rows):
            found = _positions(cells, column.strip())
            if found[1:]:
                raise InputError(f"more than one column has the heading {column!r}", Place(name, line))
            if found and (not column.isdecimal() or not index):
                return index + 1, found[0]
    first = next((i for i, (_, cells) in enumerate(rows) if _holds_data(cells)), len(rows))
    headings = rows[max(first - 1, 0)][1]
    if not first and not all(_holds_data([cell]) for cell in headings if cell) and column and str(column).isdecimal():
        raise InputError(
            "this row mixes words and numbers, so it may be the headings or the first entries; "
            "name the column by its heading, or add a row of headings",
            Place(name, rows[0][0]),
        )
    listing = f"the headings are {', '.join(map(repr, headings[:20]))}" if first else "the file has no headings"
    if column is None:
        if any(headings[1:]):
            raise InputError(f"say which of the {len(headings)} columns to read; {listing}", Place(name))
        return first, 0
    if isinstance(column, str) and not (column.isdecimal() and len(column) < 9):
        raise InputError(f"there is no column {column!r}; {listing}{suggestion(column, headings)}", Place(name))
    if not 1 <= int(column) <= len(headings):
        raise InputError(f"there is no column {column}; they count from 1 to {len(headings)}", Place(name))
    return first, int(column) - 1


def _positions(cells: list[str], heading: str) -> list[int]:
    """Where a heading stands: as it is spelt, or else in any case."""
    exact = [i for i, cell in enumerate(cells) if cell == heading]
    return exact or [i for i, cell in enumerate(cells) if cell.casefold() == heading.casefold()]


def _holds_data(cells: list[str]) -> bool:
    return any(
        re.fullmatch(r"[-+.,]*[0-9][-+.,/0-9eE]*", cell) or (cell and cell.casefold() in _MISSING) for cell in cells
    )


def _number(cell: str, separator: str) -> mpq | None:
    if cell.casefold() in _MISSING:
        return None
    if _GROUPED.fullmatch(cell) and ("," in cell or separator == ";"):
        raise InputError(f"{cell!r} may be a decimal or have a thousands separator; write it with neither or add a 0")
    return parse_rational(cell.replace(",", ".") if separator != "," else cell)
