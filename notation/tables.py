"""Tables of records whose cells name states: from a CSV file, a data frame, a dict of columns or a list of records."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from gmpy2 import mpq

from exactprob.exact.rationals import parse_rational
from exactprob.notation.containers import MISSING_WORDS, entries, frame_columns, is_absent, labelled_entries, scalar
from exactprob.notation.csv_files import heading_positions, listing, read_records
from exactprob.support.errors import InputError, Place, suggestion

# The codes of a cell that holds no state.
MISSING, UNKNOWN = -1, -2

_NUMERAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_STATES_SHOWN = 8
_MAX_NUMERAL_CHARACTERS = 100


class Column:
    """One column, whose values are not looked at until it is used."""

    def __init__(self, heading: str, values: Sequence[object], categories: Sequence[object] | None = None) -> None:
        self.heading, self._values, self._categories = heading, values, categories

    @cached_property
    def _names(self) -> dict[object, str]:
        """The name of each value that is not absent. Equal values are one state, as 1 and 1.0 are."""
        try:
            distinct = dict.fromkeys([*(self._categories or ()), *self._values])
        except TypeError:
            # NumPy's masked constant and its arrays without dimensions have no hash, and are yet one value.
            self._values = [None if is_absent(value) else scalar(value) for value in self._values]
            for record, value in enumerate(self._values, 1):
                if not isinstance(value, Hashable):
                    raise InputError(f"row {record}, column {self.heading!r}: {value!r:.40} is not one state") from None
            distinct = dict.fromkeys(self._values)
        names = {value: state_name(value) for value in distinct if not is_absent(value)}
        is_whole = all(name.endswith(".0") and not isinstance(value, str) for value, name in names.items())
        if is_whole and len(names) < len(distinct) and self._categories is None:
            # pandas holds integers as floats once one is missing.
            return {value: name.removesuffix(".0") for value, name in names.items()}
        return names

    @cached_property
    def cells(self) -> list[str | None]:
        """The text of each cell; None where the source itself marks a gap."""
        name_of = self._names.get
        return list(map(name_of, self._values))

    @cached_property
    def categories(self) -> tuple[str, ...] | None:
        """The states that the column's type declares."""
        if self._categories is not None:
            return tuple(state for state in dict.fromkeys(self._names.values()) if state.strip() not in ("", "?"))
        is_boolean = self._names and all(isinstance(scalar(value), bool) for value in self._names)
        return ("False", "True") if is_boolean else None

    def states(self) -> tuple[str, ...]:
        """The declared states, or else those that occur: numbers by size, and other names by their spelling."""
        if self.categories is not None:
            return self.categories
        return in_order(name for name in set(self._names.values()) if not _is_missing_word(name))

    def doubt(self) -> tuple[int, str] | None:
        """The first record of a state that may be a slip, and why."""
        states = self.states() if self.categories is None else ()
        if pair := _lookalikes(states):
            rare, usual = sorted(pair, key=self.cells.count)
            return self.cells.index(rare), f"{rare[:40]!a} may be another spelling of {usual[:40]!a}"
        words = [state for state in states if not isinstance(_value(state), mpq)]
        if len(words) == 1 and len(states) > 2 and self.cells.count(words[0]) == 1:
            return self.cells.index(words[0]), f"{words[0][:40]!r} is the only cell that is not a number"
        return None

    def codes(self, states: Sequence[str]) -> list[int]:
        """The position of each cell among `states`, or MISSING or UNKNOWN. A state called NA is that state."""
        known = {state: position for position, state in enumerate(states)}

        def code(cell: str | None) -> int:
            if cell in known:
                return known[cell]
            if cell is None or _is_missing_word(cell):
                return MISSING
            position = equal_state(cell, states)
            return UNKNOWN if position is None else position

        return list(map({cell: code(cell) for cell in (None, *self._names.values())}.__getitem__, self.cells))


@dataclass(frozen=True)
class Table:
    """Columns of one length. `lines` has each record's line, if they come from a file."""

    columns: tuple[Column, ...]
    size: int
    file: str | None = None
    lines: Sequence[int] = ()
    notes: tuple[str, ...] = ()
    separator: str = ","

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    def find(self, name: str) -> Column | None:
        """The column with this heading: as it is spelt, or else in any case."""
        found = heading_positions(self.headings, name)
        if found[1:]:
            raise InputError(f"more than one column has the heading {name!r}", self.place())
        return self.columns[found[0]] if found else None

    def column(self, name: str) -> Column:
        if (column := self.find(name)) is None:
            raise self.missing_column(name)
        return column

    def missing_column(self, name: str) -> InputError:
        hint = suggestion(name, self.headings) or f"; {listing(self.headings)}" * bool(self.columns)
        return InputError(f"the data has no column {name!r}{hint}", self.place())

    def columns_for(self, names: Iterable[str]) -> dict[str, Column]:
        """The column of each name that has one. A heading that spells one name does not also serve another."""
        wanted = dict.fromkeys(names)
        found = {name: column for name in wanted if (column := self.find(name)) is not None}
        return {
            name: column for name, column in found.items() if column.heading == name or column.heading not in wanted
        }

    def checked_codes(self, column: Column, states: Sequence[str]) -> list[int]:
        """`Column.codes`, with an error at the first cell that is no state."""
        codes = column.codes(states)
        if UNKNOWN in codes:
            raise self.unknown_state(codes.index(UNKNOWN), column, states)
        return codes

    def unknown_state(self, record: int, column: Column, states: Sequence[str]) -> InputError:
        cell = column.cells[record] or ""
        shown = ", ".join(map(repr, states[:_STATES_SHOWN])) + ", …" * (len(states) > _STATES_SHOWN)
        hint = suggestion(cell, states) or f"; its states are {shown}"
        return self.error(record, column, f"there is no state {cell[:80]!r}{hint}")

    def error(self, record: int, column: Column, cause: str) -> InputError:
        """An error at a cell. `record` counts from 0, and the message from 1."""
        return InputError(f"row {record + 1}, column {column.heading!r}: {cause}", self.place(record))

    def place(self, record: int | None = None) -> Place | None:
        return None if self.file is None else Place(self.file, None if record is None else self.lines[record])


def read_table(source: object, expected: Collection[str] = ()) -> Table:
    """The table in a CSV file, a data frame, a structured array, a dict of columns or a list of records.

    `expected` holds headings that a file may have, which tell its row of headings from titles above it. A column
    without a heading, as row numbers are saved, is left out, and so is a frame's index.

    >>> read_table([{"Rain": True, "Wind": 3}, {"Rain": None, "Wind": 10}]).column("Wind").states()
    ('3', '10')
    """
    if isinstance(source, str | os.PathLike):
        (file, separator, ((_, headings), *rows)), blanks = read_records(source, expected)
        cells = zip(*(row.cells for row in rows), strict=True) if rows else [()] * len(headings)
        columns = tuple(Column(*pair) for pair in zip(headings, cells, strict=True) if pair[0])
        notes = (f"{blanks:,} row(s) of empty cells were passed over.",) if blanks else ()
        return Table(columns, len(rows), file, [row.line for row in rows], notes, separator)
    labelled = list(source.items()) if isinstance(source, Mapping) else frame_columns(source)
    if labelled is None:
        return _of_records(source, expected)
    contents = [(state_name(label), _values(label, content), _categories(content)) for label, content in labelled]
    sizes = {len(values): heading for heading, values, _ in contents}
    if len(sizes) > 1:
        shown = " and ".join(f"{sizes[size]!r} has {size:,}" for size in (min(sizes), max(sizes)))
        raise InputError(f"the columns of the data differ in length: {shown}")
    return Table(tuple(Column(*content) for content in contents), min(sizes, default=0))


def _of_records(source: object, expected: Collection[str]) -> Table:
    name = getattr(source, "name", None)
    if name is not None and hasattr(source, "iloc"):
        return read_table({name: source})
    given = entries(source)
    if given is None:
        raise TypeError(
            "the data must be a CSV file, a DataFrame, a dict of columns or a list of records, "
            f"got {type(source).__name__}"
        )
    records = []
    for record in given:
        pairs = labelled_entries(record._asdict() if hasattr(record, "_asdict") else record)
        if pairs is None:
            raise TypeError(f"a record must map each variable to its state, got {type(record).__name__}")
        records.append({label if type(label) is str else state_name(label): cell for label, cell in pairs})
    headings = dict.fromkeys(heading for record in records for heading in record) if records else expected
    return Table(tuple(Column(name, [record.get(name) for record in records]) for name in headings), len(records))


def _values(label: object, content: object) -> list[object]:
    if (values := entries(content)) is None:
        raise TypeError(f"the column {label!r} must be a list, got {type(content).__name__}: {content!r:.60}")
    return values


def _categories(content: object) -> list[object] | None:
    return entries(getattr(getattr(content, "dtype", None), "categories", None))


def state_name(value: object) -> str:
    """The text that stands for a value in a cell or a label."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Numerals by size if all are numerals, and otherwise by spelling."""
    spelt = sorted(names)
    values = {name: value for name in spelt if isinstance(value := _value(name), mpq)}
    return tuple(sorted(spelt, key=values.__getitem__) if len(values) == len(spelt) else spelt)


def _lookalikes(states: Iterable[str]) -> tuple[str, str] | None:
    """Two names that differ only in case, blanks, a final stop, their Unicode form, or how they spell a number.

    >>> _lookalikes(["<=50K", ">50K", ">50K."]), _lookalikes(["1", "2", "1.0"]), _lookalikes(["+", "-"])
    (('>50K', '>50K.'), ('1', '1.0'), None)
    """
    seen: dict[mpq | str, str] = {}
    for state in states:
        value = _value(state)
        key = value if isinstance(value, mpq) else " ".join(normalize("NFKC", state).casefold().split()).rstrip(".")
        if seen.setdefault(key, state) != state:
            return seen[key], state
    return None


def equal_state(name: str, states: Sequence[str]) -> int | None:
    """The position of the only state that spells the same number, truth value or Unicode text, as 1.0 does 1."""
    value = _value(name)
    found = [position for position, state in enumerate(states) if _value(state) == value]
    return found[0] if len(found) == 1 else None


def _value(name: str) -> mpq | str:
    if name.casefold() in ("true", "false"):
        return name.casefold()
    if len(name) < _MAX_NUMERAL_CHARACTERS and _NUMERAL.fullmatch(name):
        return parse_rational(name)
    return normalize("NFC", name)


def _is_missing_word(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_WORDS
