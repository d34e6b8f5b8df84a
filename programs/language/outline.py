"""The block structure of a program's text. Each distinct clause is read once, however often it occurs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from exactprob.notation.grammar import Fault
from exactprob.programs.language.clauses import HEADERS, Clause, ClauseReader
from exactprob.support.errors import ExactProbError, InputError, LimitError, Place
from exactprob.support.limits import MAX_NESTING
from exactprob.support.progress import report

_DELIMITER = re.compile(r"([;{}])")
_UNCOMMENTED_LINE = re.compile(r"\n[^\S\n]*[^#\s]")
TOP_LEVEL = ("param", "data", "return")


@dataclass(slots=True)
class Section:
    """A header and its block. The section of an `if` lists the `else` sections that follow it."""

    header: Clause
    start: int
    items: list[Item] = field(default_factory=list)
    alternatives: list[Section] = field(default_factory=list)
    end: int = 0
    height: int = 1


# A clause, the offset where it starts, and its section if it is a header.
Item = tuple[Clause, int, Section | None]


class Outline:
    """`items` are the top-level statements, and `first_writes` has the offset where each variable first appears."""

    def __init__(self, source: str, file: str | None) -> None:
        self.source = source
        self.file = file
        self.items: list[Item] = []
        self.first_writes: dict[str, int] = {}
        self._clauses: dict[str, Clause] = {}
        self._open: list[Section] = []
        self._read(self._without_comments())

    def clauses(self) -> Iterable[Clause]:
        """The distinct clauses."""
        return self._clauses.values()

    def place(self, offset: int) -> Place:
        return Place.at(self.source, offset, self.file)

    def error(self, fault: Fault, clause: str, start: int) -> ExactProbError:
        return fault.located(self.place(start + fault.offset(clause)))

    def _without_comments(self) -> str:
        """The source with spaces in place of comments, so that offsets are kept."""
        source, done = self.source, 0
        pieces: list[str] = []
        last_closer = source.rfind("=#")
        while (start := source.find("#", done)) >= 0:
            end = self._comment_end(start, closed=start < last_closer)
            pieces += source[done:start], " " * (end - start)
            done = end
        return "".join(pieces) + source[done:]

    def _comment_end(self, start: int, closed: bool) -> int:
        source = self.source
        is_banner = source.startswith("#==", start)
        if not source.startswith("#=", start) or (is_banner and not closed):
            end = source.find("\n", start)
            return end if end >= 0 else len(source)
        if not closed:
            raise InputError("'#=' opens a comment that no '=#' closes", self.place(start))
        end = source.index("=#", start) + 2
        if is_banner and source.find("#=", start + 1, end) >= 0 and _UNCOMMENTED_LINE.search(source, start, end):
            raise InputError(
                f"this banner opens a comment that would hide everything up to line {self.place(end).line}; "
                "put a space after its '#'",
                self.place(start),
            )
        return end

    def _read(self, code: str) -> None:
        pieces = _DELIMITER.split(code)
        pieces.append("")
        statements: dict[str, tuple[Clause, int]] = {}
        items, offset = self.items, 0
        for piece, delimiter in zip(pieces[::2], pieces[1::2], strict=True):
            if delimiter == ";" and (known := statements.get(piece)):
                items.append((known[0], offset + known[1], None))
            else:
                text = piece.lstrip()
                start = offset + len(piece) - len(text)
                clause = self._clause(text.rstrip(), start) if text else None
                if delimiter == "{":
                    self._enter(clause, start, items)
                elif clause:
                    self._add(clause, start, items)
                    if clause.kind not in TOP_LEVEL:
                        statements[piece] = clause, start - offset
                if delimiter == "}":
                    self._leave(offset + len(piece))
                items = self._open[-1].items if self._open else self.items
            offset += len(piece) + 1
        if self._open:
            raise InputError("this block is never closed; a '}' is missing", self.place(self._open[-1].start))

    def _clause(self, text: str, start: int) -> Clause:
        if text not in self._clauses:
            if not len(self._clauses) % 4096:
                report("reading the program", start, len(self.source))
            try:
                self._clauses[text] = ClauseReader(text).clause()
            except Fault as fault:
                raise self.error(fault, text, start) from None
        return self._clauses[text]

    def _add(self, clause: Clause, start: int, items: list[Item]) -> None:
        if clause.kind in HEADERS:
            raise InputError(
                f"expected '{{' to open the block of '{clause.kind}'", self.place(start + len(clause.text))
            )
        if clause.kind in TOP_LEVEL and self._open:
            raise InputError(
                f"'{clause.kind}' cannot stand inside a block, and the one on line "
                f"{self.place(self._open[-1].start).line} is still open",
                self.place(start),
            )
        if not clause.kind.isalpha():
            self.first_writes.setdefault(clause.parts[0].text, start)
        items.append((clause, start, None))

    def _enter(self, header: Clause | None, start: int, items: list[Item]) -> None:
        if header is None or header.kind not in HEADERS:
            raise InputError(
                "'{' must follow if, else, loop, while, for or normalize",
                self.place(start + len(header.text) if header else start),
            )
        section = Section(header, start)
        if header.kind.startswith("else"):
            chain = _sole_chain(items[-1:])
            if chain is None or (chain.alternatives and chain.alternatives[-1].header.kind == "else"):
                raise InputError("this 'else' does not follow the block of an 'if'", self.place(start))
            chain.alternatives.append(section)
        else:
            items.append((header, start, section))
        self._open.append(section)

    def _leave(self, offset: int) -> None:
        if not self._open:
            raise InputError("this '}' closes no block", self.place(offset))
        section = self._open.pop()
        owner = (self._open[-1].items if self._open else self.items)[-1][2]
        assert owner is not None
        owner.end = offset + 1
        if section.header.kind == "else" and (inner := _sole_chain(section.items)):
            # `else { if … }` is `else if …`, and adds no depth.
            owner.alternatives[-1:] = inner, *inner.alternatives
            inner.alternatives = []
            height = inner.height
        else:
            height = 1 + max([inner.height for _, _, inner in section.items if inner], default=0)
        owner.height = max(owner.height, height)
        if height > MAX_NESTING:
            raise LimitError(
                f"blocks are nested more deeply than the limit of {MAX_NESTING} levels", self.place(section.start)
            )


def _sole_chain(items: list[Item]) -> Section | None:
    return items[0][2] if len(items) == 1 and items[0][0].kind == "if" else None
