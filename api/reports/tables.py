"""What a report is made of, whatever its format."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.exact.decimals import DEFAULT_DIGITS
from exactprob.exact.values import LONGEST_FORM, RationalValue, Value
from exactprob.reports.comparison import Compared
from exactprob.support.records import record

RESULT_FORMAT = "exactprob-result/1"
FORMATS = ("text", "json", "csv", "latex")

# Text is shown as it is, and never evaluated. An mpq is a bare fraction. A Value comes with its digits and its status.
Cell: TypeAlias = str | int | float | mpq | Value | Compared | None


Document = dict[str, Any]


@record
class Formula:
    """In a document, a Value that JSON gives as its bare exact form."""

    value: Value


@record
class Annotated:
    """In a document, a Value to which JSON adds more fields."""

    value: Value
    fields: Mapping[str, Any]


class Table(NamedTuple):
    """With `formulas`, the last column holds formulas that need a line of their own on paper."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    formulas: bool = False

    def value_columns(self) -> list[bool]:
        """Which columns hold Values, and so take more than one column of output."""
        return [any(isinstance(row[index], Value) for row in self.rows) for index in range(len(self.columns))]

    def side_by_side(self) -> Table:
        """This table with two more columns after each that holds comparisons: the float, and its error."""
        split = {index for row in self.rows for index, cell in enumerate(row) if isinstance(cell, Compared)}
        if not split:
            return self
        heads = ([name, "float", "relative error"] if i in split else [name] for i, name in enumerate(self.columns))
        rows = [
            [part for index, cell in enumerate(row) for part in (_sides(cell) if index in split else [cell])]
            for row in self.rows
        ]
        return Table([name for names in heads for name in names], rows, self.title)


def _sides(cell: Cell) -> list[Cell]:
    if isinstance(cell, Compared):
        number = cell.approximation.number
        return [
            cell.reference,
            number if isinstance(number, float) else cell.approximation.decimal(),
            cell.relative_error(),
        ]
    return [cell, None, None]


class Report(NamedTuple):
    """Sentences and tables, for people, and the same content as a document for JSON, in which Values may stand.

    CSV has only the tables. Without a document, JSON is made from the parts.
    """

    parts: Sequence[str | Table]
    document: Mapping[str, Any] | None = None


class Style(NamedTuple):
    format: str = "text"
    digits: int = DEFAULT_DIGITS
    full: bool = False

    @property
    def longest(self) -> int | None:
        return None if self.full else LONGEST_FORM


def as_value(cell: Cell) -> Cell:
    """A cell of a column of Values, where a bare fraction gets digits too."""
    return RationalValue(cell) if isinstance(cell, mpq) else cell


def render(report: Report, style: Style) -> str:
    """A report in the style's format, ending with a line break."""
    parts = [part.side_by_side() if isinstance(part, Table) else part for part in report.parts]
    return importlib.import_module(f"exactprob.reports.as_{style.format}").write(report._replace(parts=parts), style)
