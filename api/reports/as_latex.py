"""Reports as LaTeX to put in a document. They need amsmath and nothing else."""

from __future__ import annotations

from collections.abc import Sequence

from exactprob.exact.values import LONGEST_FORM, Value
from exactprob.reports.cells import Markup, digits_and_form, grid
from exactprob.reports.formulas import LONGEST_FORMULA, decimal_latex, form_latex
from exactprob.reports.latex_text import escaped
from exactprob.reports.tables import Cell, Report, Style, Table

# A tabular cannot break across pages, so a long table becomes several.
_ROWS_IN_A_BLOCK = 30
_CHARACTERS_IN_A_LINE = 60


def write(report: Report, style: Style) -> str:
    long_forms: list[str] = []

    def form(value: Value, text: str) -> str:
        if len(text) <= LONGEST_FORMULA:
            return f"${form_latex(value, text)}$"
        long_forms.append(text)
        return f"$F_{{{len(long_forms)}}}$"

    markup = Markup(text=escaped, decimal=lambda text: f"${decimal_latex(text)}$", form=form)
    blocks = [_paragraph(part) if isinstance(part, str) else _table(part, style, markup) for part in report.parts]
    blocks += [_long_form(number, text) for number, text in enumerate(long_forms, 1)]
    return "\n\n\\medskip\n".join(blocks) + "\n\\par\n"


def _paragraph(text: str) -> str:
    return "\n\n".join(r"\noindent " + escaped(line) for line in text.split("\n"))


def _table(table: Table, style: Style, markup: Markup) -> str:
    blocks = [_paragraph(table.title)] if table.title else []
    if table.formulas:
        return "\n\n\\smallskip\n".join([*blocks, *(_formula(row, style, markup) for row in table.rows)])
    header, rows = grid(table, style, markup)
    for start in range(0, len(rows) or 1, _ROWS_IN_A_BLOCK):
        head, *body = (" & ".join(row) + r" \\" for row in (header, *rows[start : start + _ROWS_IN_A_BLOCK]))
        opening = rf"\noindent{{\renewcommand{{\arraystretch}}{{1.5}}\begin{{tabular}}{{{'l' * len(header)}}}"
        blocks.append("\n".join([opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}}"]))
    return "\n\n".join(blocks)


def _formula(row: Sequence[Cell], style: Style, markup: Markup) -> str:
    *names, formula = row
    digits, form = digits_and_form(formula, style, markup, LONGEST_FORM)
    return rf"\noindent {escaped(': '.join(map(str, names)))}\par\nopagebreak {form or digits}"


def _long_form(number: int, text: str) -> str:
    starts = range(0, len(text), _CHARACTERS_IN_A_LINE)
    lines = (rf"\noindent\texttt{{{escaped(text[start : start + _CHARACTERS_IN_A_LINE])}}}\par" for start in starts)
    return "\n".join([rf"\noindent $F_{{{number}}} =$\par", *lines])
