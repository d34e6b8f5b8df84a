"""Decimals and exact forms in TeX's mathematical notation, for LaTeX and for Jupyter."""

from __future__ import annotations

import re

from exactprob.exact.values import RationalValue, Value
from exactprob.reports.latex_text import GREEK_NAMES, escaped

# A formula cannot break across lines, and TeX refuses one over 16,383 points wide. A longer form is set as text.
LONGEST_FORMULA = 400


def decimal_latex(text: str) -> str:
    r"""A decimal, or an interval of two.

    >>> print(decimal_latex("[1.5e-7, oo]"))
    [1.5 \times 10^{-7}, \infty]
    """
    text = re.sub(r"e\+?(-?)0*([0-9]+)", r" \\times 10^{\1\2}", text)
    return re.sub("oo|inf", r"\\infty", text).replace("nan", r"\mathrm{NaN}")


def form_latex(value: Value, text: str) -> str:
    """The formula of an exact value whose text is `text`."""
    if isinstance(value, RationalValue):
        return re.sub(r"([0-9]+)/([0-9]+)", r"\\frac{\1}{\2}", text)
    import sympy

    expression = value.number
    # SymPy passes a name through as TeX, which is safe and readable only for a letter, Latin or Greek, with an index.
    names = {
        symbol: rf"\,\textit{{{escaped(symbol.name)}}}\,"
        for symbol in getattr(expression, "free_symbols", ())
        if not re.fullmatch(rf"([A-Za-z]|{'|'.join(GREEK_NAMES)})(_?[0-9]+)?", symbol.name)
    }
    return sympy.latex(expression, symbol_names=names)
