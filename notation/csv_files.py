"""CSV files as people save them: any of three separators, titles above the headings, blank rows."""

from __future__ import annotations

import functools
import io
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.rationals import parse_rational
from exactprob.notation.containers import MISSING_WORDS
from exactprob.support.errors import InputError, Place, suggestion
from exactprob.support.files import PathLike, read_text

_TRUTH = {"false": mpq(0), "true": mpq(1)}
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum):?", re.IGNORECASE)
_AVERAGE = re.compile(r"(mean|average):?", re.IGNORECASE)
_SEPARATORS = (";", "\t", ",")
# 1,234 is a thousand and more to some, and a little over one to others.
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[,.][0-9]{3}")
# Also what is no number but no heading either, such as <5 or 3%: it must be refused, not passed over as a title.
_NUMERAL = re.compile(r"\W*[0-9][\W0-9eE]*")
_MAX_TITLE_ROWS = 100


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet(NamedTuple):
    """The rows of a file from its first that is not blank."""

    file: str
    separator: str
    rows: list[Row]

    def place(self, row: Row) -> Place:
        return Place(self.file, row.line)

    def body(self, first: int) -> list[Row]:
        """The rows from `first` on. A blank one is an empty entry only in a table of one column."""
        if len(self.rows[max(first - 1, 0)].cells) <= 1:
            return [row if row.cells else Row(row.line, [""]) for row in self.rows[first:]]
        return [row for row in self.rows[first:] if any(row.cells)]

    def check_width(self, row: Row, least: int, width: int) -> None:
        if len(row.cells) < least or any(row.cells[width:]):
            raise InputError(f"this row has {len(row.cells)} cell(s), but the table has {width}", self.place(row))


def read_sheet(path: PathLike, headings: Collection[str] = ()) -> Sheet:
    """A file's cells. The separator is that which reveals most of `headings`, or else that of the last line."""
    file, text = os.fspath(path), read_text(path).rstrip("\n ")
    last_line = re.sub(r'"[^"]*"', "", text.rpartition("\n")[2])
    separators = [mark for part in (last_line, text) for mark in _SEPARATORS if mark in part] or [","]

    def revealed(separator: str) -> int:
        try:
            rows = itertools.islice(_rows(text, separator, file), _MAX_TITLE_ROWS)
            return max((_count_among(headings, row) for row in rows if row.cells[1:]), default=0)
        except InputError:
            return 0

    separator = max(dict.fromkeys(separators), key=revealed) if headings else separators[0]
    rows = list(itertools.dropwhile(lambda row: not any(row.cells), _rows(text, separator, file)))
    if not rows:
        raise InputError("the file is empty", Place(file))
    return Sheet(file, separator, rows)


def _rows(text: str, separator: str, file: str) -> Iterator[Row]:
    import csv

    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield Row(reader.line_num, list(map(str.strip, cells)))
    except csv.Error as error:
        raise InputError(f"this is not valid CSV: {error}", Place(file, reader.line_num)) from None


def _count_among(headings: Collection[str], row: Row) -> int:
    return len({heading.casefold() for heading in headings}.intersection(map(str.casefold, row.cells)))


def heading_positions(cells: Sequence[str], heading: str) -> list[int]:
    """Where a heading stands: as it is spelt, or else in any case."""
    exact = [i for i, cell in enumerate(cells) if cell == heading]
    return exact or [i for i, cell in enumerate(cells) if cell.casefold() == heading.casefold()]


def listing(headings: Sequence[str]) -> str:
    return f"the headings are {', '.join(map(repr, headings[:20]))}{', …' * (len(headings) > 20)}"


def read_records(path: PathLike, expected: Collection[str]) -> tuple[Sheet, int]:
    """A sheet of the headings and the records, and the number of blank rows passed over between those.

    The headings are the first row that holds most of `expected`. Each record has a cell under each heading.
    """
    sheet = read_sheet(path, expected)
    top = sheet.rows[:_MAX_TITLE_ROWS]
    candidates = [i for i, row in enumerate(top) if sum(map(bool, row.cells)) > 1] or range(len(top))
    at = max(candidates, key=lambda i: _count_among(expected, top[i]))
    if len(sheet.rows[-1].cells) <= 1 and not _count_among(expected, top[at]):
        at = max(range(len(top)), key=lambda i: _count_among(expected, top[i]))
    headings, records = top[at].cells, sheet.body(at + 1)
    width = len(headings)
    least = max(i for i, heading in enumerate(headings, 1) if heading)
    for row in records:
        if len(row.cells) != width:
            sheet.check_width(row, least, width)
            row.cells[:] = (row.cells + [""] * width)[:width]
        if row.cells == headings and width > 1:
            raise InputError("this row repeats the headings; remove it", sheet.place(row))
    if records[1:]:
        _refuse_footer(sheet, records)
    between = [row for row in sheet.rows[at + 1 :] if records and row.line < records[-1].line]
    blanks = sum(len(row.cells) > 1 and not any(row.cells) for row in between)
    return sheet._replace(rows=[top[at], *records]), blanks


def _refuse_footer(sheet: Sheet, records: list[Row]) -> None:
    """A last row whose first cell is in no other row, if it reads as a total or as a remark set apart."""
    *others, last = records
    label, *rest = last.cells
    is_remark = rest and not any(rest) and (last.line > others[-1].line + 1 or " " in label)
    if (is_remark or _TOTAL.fullmatch(label)) and all(row.cells[0] != label for row in others):
        raise InputError("this row looks like a total or a remark, not a record; remove it", sheet.place(last))


def read_column(path: PathLike, column: str | int | None = None) -> list[mpq | None]:
    """The numbers in one column of a CSV file, with None for an empty or NA entry.

    `column` is a heading, or a position counted from 1, and may be left out if there is only one. Cells are separated
    by commas, semicolons or tabs. Titles above the headings are passed over.
    """
    columns = None if column is None else _checked_columns([column])
    sheet = read_sheet(path, _names(columns))
    first, positions = _find_columns(sheet, columns)
    if positions[1:]:
        headings = listing(sheet.rows[first - 1].cells) if first else "the file has no headings"
        raise InputError(f"say which of the {len(positions)} columns to read; {headings}", Place(sheet.file))
    return [number for (number,) in _numbers(sheet, first, positions)]


def read_matrix(path: PathLike, columns: Iterable[str | int] | None = None) -> list[list[mpq | None]]:
    """The rows of a CSV file as lists of numbers, with None for an empty or NA entry.

    `columns` lists headings, or positions counted from 1; by default all are read. See `read_column` for the rest.
    """
    if isinstance(columns, str | set | frozenset) or not isinstance(columns, Iterable | None):
        raise TypeError(f"the columns must be a list of headings or positions, got {type(columns).__name__}")
    chosen = None if columns is None else _checked_columns(list(columns))
    sheet = read_sheet(path, _names(chosen))
    return _numbers(sheet, *_find_columns(sheet, chosen))


def read_selection(path: PathLike, selection: str | None) -> list[mpq | None] | list[list[mpq | None]]:
    """What FILE, FILE:a or FILE:a,b,c names on a command line: a list for one column, and rows for several."""
    columns: list[str | int] | None = None if selection is None else [*selection.split(",")]
    sheet = read_sheet(path, _names(columns))
    if selection and any(heading_positions(row.cells, selection.strip()) for row in sheet.rows[:_MAX_TITLE_ROWS]):
        columns = [selection]
    rows = _numbers(sheet, *_find_columns(sheet, columns and _checked_columns(columns)))
    return rows if rows[0][1:] else [number for (number,) in rows]


def _checked_columns(columns: Sequence[object]) -> list[str | int]:
    if not columns:
        raise InputError("name at least one column")
    checked: list[str | int] = []
    for column in columns:
        if isinstance(column, str):
            checked.append(column.strip())
        elif hasattr(column, "__index__") and not isinstance(column, bool):
            checked.append(column.__index__())
        else:
            raise TypeError(f"a column is a heading or a position, not {type(column).__name__}")
    return checked


def _names(columns: Sequence[str | int] | None) -> list[str]:
    return [column.strip() for column in columns or () if isinstance(column, str) and not column.isdecimal()]


def _find_columns(sheet: Sheet, columns: Sequence[str | int] | None) -> tuple[int, list[int]]:
    """The index of the first row of numbers, and those of the columns."""
    first = _first_under_headings(sheet, columns or ())
    if first is None:
        first = _first_with_numbers(sheet)
    heading_row = sheet.rows[max(first - 1, 0)]
    if columns is not None:
        return first, [_position(sheet, heading_row, bool(first), column) for column in columns]
    body = sheet.body(first)
    positions = []
    for position, heading in enumerate(heading_row.cells):
        is_filled = any(any(row.cells[position : position + 1]) for row in body)
        if first and is_filled and not heading:
            raise InputError(
                f"column {position + 1} has no heading, so it may only number the rows; "
                f"say which columns to read; {listing(heading_row.cells)}",
                sheet.place(heading_row),
            )
        if heading or is_filled:
            positions.append(position)
    return first, positions


def _first_under_headings(sheet: Sheet, columns: Sequence[str | int]) -> int | None:
    """A numeral is a heading only in the top row, or beside one that is a word."""
    if names := _names(columns):
        found = [(_count_among(names, row), -i) for i, row in enumerate(sheet.rows[:_MAX_TITLE_ROWS])]
        count, at = max(found)
        return 1 - at if count else None
    top = sheet.rows[0].cells
    return 1 if columns and all(isinstance(column, str) and column in top for column in columns) else None


def _first_with_numbers(sheet: Sheet) -> int:
    filled = [i for i, row in enumerate(sheet.rows) if any(row.cells)]
    at = next((k for k, i in enumerate(filled) if any(map(_is_datum, sheet.rows[i].cells))), len(filled))
    if not at and not all(_is_datum(cell) for cell in sheet.rows[0].cells if cell):
        raise InputError(
            "this row mixes words and numbers, so it may be the headings or the first entries; "
            "name the column by its heading, or add a row of headings",
            sheet.place(sheet.rows[0]),
        )
    return filled[at - 1] + 1 if at else 0


def _is_datum(cell: str) -> bool:
    return bool(cell) and (bool(_NUMERAL.fullmatch(cell)) or cell.casefold() in MISSING_WORDS | _TRUTH.keys())


def _position(sheet: Sheet, heading_row: Row, has_headings: bool, column: str | int) -> int:
    headings = heading_row.cells
    if isinstance(column, str):
        found = heading_positions(headings, column) if has_headings else []
        if found[1:]:
            raise InputError(f"more than one column has the heading {column!r}", sheet.place(heading_row))
        if found:
            return found[0]
        if not (column.isdecimal() and len(column) < 9):
            known = listing(headings) + suggestion(column, headings) if has_headings else "the file has no headings"
            raise InputError(f"there is no column {column!r}; {known}", Place(sheet.file))
    if not 1 <= int(column) <= len(headings):
        raise InputError(f"there is no column {column}; they count from 1 to {len(headings)}", Place(sheet.file))
    return int(column) - 1


def _numbers(sheet: Sheet, first: int, positions: list[int]) -> list[list[mpq | None]]:
    headings = sheet.rows[max(first - 1, 0)].cells
    number = functools.cache(functools.partial(number_in, separator=sheet.separator))
    least = max(positions) + 1
    matrix = []
    for row in sheet.body(first):
        sheet.check_width(row, least, len(headings))
        if _TOTAL.fullmatch(row.cells[0]) or _AVERAGE.fullmatch(row.cells[0]):
            raise InputError("this row is a total, not an observation; remove it", sheet.place(row))
        numbers: list[mpq | None] = []
        try:
            numbers.extend(number(row.cells[position]) for position in positions)
        except InputError as error:
            at = positions[len(numbers)]
            column = f"in column {repr(headings[at]) if first else at + 1}, " if positions[1:] else ""
            raise InputError(column + error.cause, sheet.place(row)) from None
        matrix.append(numbers)
    if not matrix:
        raise InputError("the column has no entries", Place(sheet.file))
    return matrix


def number_in(cell: str, separator: str) -> mpq | None:
    if cell.casefold() in MISSING_WORDS:
        return None
    if cell.casefold() in _TRUTH:
        return _TRUTH[cell.casefold()]
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if _GROUPED.fullmatch(cell) and ("," in cell or separator == ";"):
        raise InputError(f"{cell!r} may be a decimal or have a thousands separator; write it with neither or add a 0")
    return parse_rational(cell.replace(",", ".") if separator != "," else cell)
