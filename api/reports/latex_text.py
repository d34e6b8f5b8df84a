"""Any text as LaTeX that prints it."""

from __future__ import annotations

import unicodedata

_SPECIAL = {
    **{character: "\\" + character for character in "#$%&{}_"},
    **{character: f"{{{character}}}" for character in "[]*`'"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"$\sim$",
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
GREEK_NAMES = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu"),
    *("xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"),
    *("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"),
)
_GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", GREEK_NAMES, strict=True))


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
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
