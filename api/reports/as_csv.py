"""Reports as CSV that is safe to open in a spreadsheet: no cell is a formula."""

from __future__ import annotations

import csv
import io
import re

from exactprob.exact.values import Value
from exactprob.reports.tables import Cell, Report, Style, Table, as_value

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")
_FIELDS = ("", " exact", " status", " at least", " at most")


def write(report: Report, style: Style) -> str:
    """The tables, with an empty line between them."""
    return "\n".join(_table(part, style) for part in report.parts if isinstance(part, Table))


def _table(table: Table, style: Style) -> str:
    wide = table.value_columns()
    heads = zip(table.columns, wide, strict=True)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_text(name + field) for name, is_wide in heads for field in (_FIELDS if is_wide else ("",)))
    for row in table.rows:
        cells = zip(row, wide, strict=True)
        writer.writerow(field for cell, is_wide in cells for field in _fields(cell, is_wide, style))
    return output.getvalue()


def _fields(cell: Cell, is_wide: bool, style: Style) -> list[str]:
    value = as_value(cell) if is_wide else cell
    if not isinstance(value, Value):
        text = _text(cell) if isinstance(cell, str) else _form("" if cell is None else str(cell))
        return [text, *[""] * (len(_FIELDS) - 1)] if is_wide else [text]
    ends = value.enclosure(style.digits) or ("", "")
    fields = value.decimal(style.digits), value.text(style.longest), value.status, *ends
    return [_form(field or "") for field in fields]


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _text(text: str) -> str:
    """A leading apostrophe is the spreadsheets' own mark for text."""
    # Before Python 3.13 the csv module leaves a lone carriage return unquoted, which would start a new row.
    return ("'" + text if _is_formula(text) else text).replace("\r", "\n")


def _form(text: str) -> str:
    """Parentheses keep a form that starts with a sign from being evaluated, and leave it readable by programs."""
    return f"({text})" if _is_formula(text) else text
