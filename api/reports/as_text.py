"""Reports as plain text."""

from __future__ import annotations

import unicodedata

from exactprob.reports.cells import Markup, grid
from exactprob.reports.tables import Report, Style, Table

# A longer cell sticks out, rather than pushing its whole column apart.
_WIDEST_COLUMN = 64


def printable(text: str) -> str:
    """Text in which a user's name cannot break the line or send commands to the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


_MARKUP = Markup(text=printable, decimal=str, form=lambda value, text: text)


def write(report: Report, style: Style) -> str:
    blocks = (_table(part, style) if isinstance(part, Table) else _sentences(part) for part in report.parts)
    return "\n\n".join(blocks) + "\n"


def _sentences(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _table(table: Table, style: Style) -> str:
    header, rows = grid(table, style, _MARKUP)
    widths = [
        max((width for width in map(_width, column) if width <= _WIDEST_COLUMN), default=0)
        for column in zip(header, *rows, strict=True)
    ]
    lines = [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in (header, ["-" * width for width in widths], *rows)
    ]
    return "\n".join([printable(table.title), *lines] if table.title else lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
