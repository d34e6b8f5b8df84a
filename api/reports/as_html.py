"""Reports as HTML for Jupyter, whose MathJax typesets the formulas."""

from __future__ import annotations

import html

from exactprob.exact.values import Value
from exactprob.reports.cells import Markup, grid
from exactprob.reports.formulas import LONGEST_FORMULA, form_latex
from exactprob.reports.tables import Report, Style, Table

MOST_ROWS = 60


def escaped(text: str) -> str:
    """Text that neither the browser nor MathJax obeys."""
    safe = html.escape(text)
    return f'<span class="tex2jax_ignore mathjax_ignore">{safe}</span>' if "$" in text or "\\" in text else safe


def _form(value: Value, text: str) -> str:
    if len(text) > LONGEST_FORMULA:
        return f"<code>{html.escape(text)}</code>"
    return f"${html.escape(form_latex(value, text))}$"


_MARKUP = Markup(text=escaped, decimal=str, form=_form)


def write(report: Report, style: Style) -> str:
    blocks = (_table(part, style) if isinstance(part, Table) else _paragraph(part) for part in report.parts)
    return "\n".join(blocks) + "\n"


def _paragraph(text: str) -> str:
    return f"<p>{'<br>'.join(map(escaped, text.splitlines()))}</p>"


def _table(table: Table, style: Style) -> str:
    header, rows = grid(table._replace(rows=table.rows[:MOST_ROWS]), style, _MARKUP)
    lines = [
        _paragraph(table.title) if table.title else "",
        f"<table><thead>{_row(header, 'th')}</thead><tbody>",
        *(_row(row, "td") for row in rows),
        "</tbody></table>",
        _paragraph(f"… and {len(table.rows) - MOST_ROWS:,} more rows.") if len(table.rows) > MOST_ROWS else "",
    ]
    return "\n".join(filter(None, lines))


def _row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"
