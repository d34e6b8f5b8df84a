"""The layout that text, LaTeX and HTML share: each Value is shown as its digits and its exact form."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.values import RationalValue, Value
from exactprob.reports.tables import Cell, Style, Table, as_value

# A row stays readable with this many characters of exact forms. A form that has no digits may be longer.
ROOM_FOR_FORMS = 80


class Markup(NamedTuple):
    """How a format writes plain text, decimals and intervals of them, and an exact form given as text."""

    text: Callable[[str], str]
    decimal: Callable[[str], str]
    form: Callable[[Value, str], str]


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def grid(table: Table, style: Style, markup: Markup) -> Grid:
    """A table's cells in a format's markup. A column of exact forms that would add nothing is left out."""
    columns: list[list[str]] = []
    wide = table.value_columns()
    room = ROOM_FOR_FORMS // max(sum(wide), 1)
    for index, (name, is_wide) in enumerate(zip(table.columns, wide, strict=True)):
        cells = [row[index] for row in table.rows]
        if not is_wide:
            columns.append([markup.text(name), *(_plain(cell, style, markup) for cell in cells)])
            continue
        pairs = [digits_and_form(as_value(cell), style, markup, room) for cell in cells]
        columns.append([markup.text(name), *(digits for digits, _ in pairs)])
        if any(form not in ("", digits) for digits, form in pairs):
            columns.append([markup.text("exact"), *(form for _, form in pairs)])
    header, *rows = (list(row) for row in zip(*columns, strict=True))
    return Grid(header, rows)


def _plain(cell: Cell, style: Style, markup: Markup) -> str:
    if isinstance(cell, mpq):
        digits, form = digits_and_form(value := RationalValue(cell), style, markup, ROOM_FOR_FORMS)
        return form if style.full or value.text(ROOM_FOR_FORMS) else f"{digits} {form}"
    if isinstance(cell, float):
        return markup.decimal(f"{cell:.{min(style.digits, 17)}g}" if style.digits < 17 else repr(cell))
    return markup.text("" if cell is None else str(cell))


def digits_and_form(cell: Cell, style: Style, markup: Markup, room: int) -> tuple[str, str]:
    if not isinstance(cell, Value):
        return _plain(cell, style, markup), ""
    decimal = cell.decimal(style.digits)
    if cell.status == "enclosed":
        return markup.decimal(decimal if decimal and _is_narrow(cell, decimal, style) else _interval(cell, style)), ""
    if cell.status == "float":
        return markup.decimal(decimal or ""), ""
    text = cell.text(room if decimal and not style.full else style.longest)
    if text is None:
        form = markup.text(f"(about {cell.size():,} characters)")
    else:
        form = markup.decimal(text) if text == decimal else markup.form(cell, text)
    return (form, "") if decimal is None else (markup.decimal(decimal), form)


def _is_narrow(value: Value, decimal: str, style: Style) -> bool:
    """Whether every digit that was asked for is proved."""
    figures = decimal.partition("e")[0].replace(".", "").lstrip("-0")
    return len(figures) >= style.digits or len(set(value.enclosure(style.digits) or ())) == 1


def _interval(value: Value, style: Style) -> str:
    return "[{}, {}]".format(*value.enclosure(max(style.digits - 3, 1)) or ())
