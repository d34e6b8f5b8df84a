"""PSI's words and symbols, without its comments."""

from __future__ import annotations

import re
from typing import NamedTuple

from exactprob.programs.core.statements import Source, Span
from exactprob.support.errors import InputError

_TOKEN = re.compile(
    r"""(?P<space>\s+|//[^\n]*|/\*.*?\*/)
    |(?P<open>/[*+])
    |(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<symbol>(?:div|sub|xorb)=(?!=)|\|\|=|&&=|:=|\.\.|=>|->|\|\||&&|[-+*/%^~&|<>=!·]=
        |[-+*/%^~&|<>=!·¬≠≤≥⇒→←×⊕()\[\]{},;:.])
    |(?P<word>[^\W\d][\w']*)""",
    re.VERBOSE | re.DOTALL,
)
_NESTING = re.compile(r"/\+|\+/")
_SPELLINGS = {
    "·": "*",
    "·=": "*=",
    "¬": "!",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
    "⇒": "=>",
    "→": "->",
    "←": "=",
    "⊕": "xorb",
}


class Token(NamedTuple):
    """`kind` is "number", "symbol", "word" or "end"."""

    kind: str
    text: str
    start: int
    end: int


def tokens(source: Source) -> list[Token]:
    text, at, found = source.text, 0, []
    while at < len(text):
        if (match := _TOKEN.match(text, at)) is None:
            raise InputError(f"the character {text[at]!r} has no meaning here", Span(at, at + 1, source).place)
        kind, start, at = match.lastgroup, at, match.end()
        if kind == "open":
            at = _after_comment(source, start)
        elif kind and kind != "space":
            found.append(Token(kind, _SPELLINGS.get(match[0], match[0]), start, at))
    return [*found, Token("end", "", len(text), len(text) + 1)]


def _after_comment(source: Source, start: int) -> int:
    """`/+ … +/` nests. A `/*` that comes here has no end."""
    depth = 0
    for mark in _NESTING.finditer(source.text, start) if source.text[start + 1] == "+" else ():
        depth += 1 if mark[0] == "/+" else -1
        if not depth:
            return mark.end()
    raise InputError("this comment is never closed", Span(start, start + 2, source).place)
