"""Reports as LaTeX to put in a document. They need amsmath and nothing else."""

from __future__ import annotations

import re
import unicodedata

from exactprob.exact.values import Value
from exactprob.reports.cells import Markup, grid
from exactprob.reports.formulas import LONGEST_FORMULA, decimal_latex, form_latex
from exactprob.reports.tables import Report, Style, Table

# A tabular cannot break across pages, so a long table becomes several.
_ROWS_IN_A_BLOCK = 30
_CHARACTERS_IN_A_LINE = 60

_SPECIAL = {
    **{character: "\\" + character for character in "#$%&{}_"},
    **{character: f"{{{character}}}" for character in "[]*`'"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r'\texttt{"}',
    "-": "-{}",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≠": r"$\ne$",
    "¬": r"$\neg$",
    "∞": r"$\infty$",
    "−": "$-$",
}
# What pdfLaTeX's default fonts can set: these characters, and Latin letters with these accents.
_OTHER_LETTERS = frozenset("ßæÆœŒøØłŁı¡¿°±×÷§·µ£€–—‘’“”…")
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
            "varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)


def escaped(text: str) -> str:
    """Text that LaTeX prints and does not obey. A character that it has no glyph for is given by its code point."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if " " <= character <= "~" or character in _OTHER_LETTERS:
        return character
    if character.isspace():
        return " "
    if character in _GREEK:
        return f"$\\{_GREEK[character]}$"
    letter, *marks = unicodedata.normalize("NFD", character)
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def write(report: Report, style: Style) -> str:
    long_forms: list[str] = []

    def form(value: Value, text: str) -> str:
        if len(text) <= LONGEST_FORMULA:
            return f"${form_latex(value, text)}$"
        long_forms.append(text)
        return f"$F_{{{len(long_forms)}}}$"

    markup = Markup(text=escaped, decimal=lambda text: f"${decimal_latex(text)}$", form=form)
    blocks = [_table(part, style, markup) if isinstance(part, Table) else _paragraph(part) for part in report.parts]
    blocks += [_long_form(number, text) for number, text in enumerate(long_forms, 1)]
    return "\n\n\\medskip\n".join(blocks) + "\n"


def _paragraph(text: str) -> str:
    return "\n\n".join(r"\noindent " + escaped(line) for line in text.split("\n"))


def _table(table: Table, style: Style, markup: Markup) -> str:
    header, rows = grid(table, style, markup)
    blocks = [_paragraph(table.title)] if table.title else []
    for start in range(0, len(rows) or 1, _ROWS_IN_A_BLOCK):
        head, *body = (" & ".join(row) + r" \\" for row in (header, *rows[start : start + _ROWS_IN_A_BLOCK]))
        opening = rf"\noindent{{\renewcommand{{\arraystretch}}{{1.3}}\begin{{tabular}}{{{'l' * len(header)}}}"
        blocks.append("\n".join([opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}}"]))
    return "\n\n".join(blocks)


def _long_form(number: int, text: str) -> str:
    starts = range(0, len(text), _CHARACTERS_IN_A_LINE)
    lines = (rf"\noindent\texttt{{{escaped(text[start : start + _CHARACTERS_IN_A_LINE])}}}\par" for start in starts)
    return "\n".join([rf"\noindent $F_{{{number}}} =$\par", *lines])
