"""Reports as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping

from gmpy2 import mpq, mpz

from exactprob.exact.values import Value
from exactprob.reports.comparison import Compared
from exactprob.reports.tables import Annotated, Formula, Report, Style, Table


def write(report: Report, style: Style) -> str:
    document = report.document or {
        "format": "exactprob-tables/1",
        "text": [part for part in report.parts if isinstance(part, str)],
        "tables": [
            {"title": part.title, "columns": part.columns, "rows": part.rows}
            for part in report.parts
            if isinstance(part, Table)
        ],
    }
    return _encoded(document, style, "") + "\n"


def value_document(value: Value, style: Style) -> dict[str, object]:
    exact = value.text(style.longest)
    document: dict[str, object] = {
        "exact": exact,
        "decimal": value.decimal(style.digits),
        "enclosure": value.enclosure(style.digits),
        "status": value.status,
    }
    if exact is None and value.status == "exact":
        document["size"] = value.size()
    return document


def _encoded(item: object, style: Style, indent: str) -> str:
    """Indented JSON that keeps each value, and each list of scalars, on one line."""
    inner = indent + "  "
    if isinstance(item, Value):
        return json.dumps(value_document(item, style))
    if isinstance(item, Formula):
        return json.dumps(item.value.text(style.longest))
    if isinstance(item, Annotated):
        fields = value_document(item.value, style) | dict(item.fields)
        return json.dumps(fields, default=lambda value: value_document(value, style))
    if isinstance(item, Compared):
        error = item.relative_error()
        beside = {"float": item.approximation.decimal(), "relative_error": "oo" if error == math.inf else error}
        return json.dumps(value_document(item.reference, style) | beside)
    if isinstance(item, Mapping) and item:
        lines = (f"{inner}{json.dumps(str(key))}: {_encoded(entry, style, inner)}" for key, entry in item.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(item, list | tuple):
        entries = [_encoded(entry, style, inner) for entry in item]
        if any(isinstance(entry, Mapping | list | tuple | Value) for entry in item):
            return f"[\n{inner}" + f",\n{inner}".join(entries) + f"\n{indent}]"
        return f"[{', '.join(entries)}]"
    if isinstance(item, mpq | mpz) or (isinstance(item, float) and not math.isfinite(item)):
        return f'"{item}"'
    return json.dumps(item)
