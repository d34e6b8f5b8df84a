"""Reading BIF: one file with a Bayesian network, or aGrUM's pair of files with lower and upper probabilities."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family
from exactprob.credal.formats.numbers import NumberReader
from exactprob.credal.network import Network
from exactprob.credal.nodes import find_state
from exactprob.credal.sets import CredalSet
from exactprob.exact.rationals import SUM_TOLERANCE
from exactprob.support import progress
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion

PLAIN_NAME = r'[^\s"{}(),;|]++'

_QUOTED = r'"[^"\n]*+"'
_KEPT_OR_COMMENT = re.compile(
    rf"({_QUOTED}|\bproperty[ \t]++(?![{{|,)])(?:{_QUOTED}|[^;\n])*+)|//.*|/\*(?s:.*?)(?:\*/|\Z)"
)
_VISIBLE = re.compile(r"[^\n]")
_NEXT = re.compile(r"\s*+([A-Za-z]++|\S?)")
_NAME = re.compile(rf"{_QUOTED}|{PLAIN_NAME}")
_LISTED_NAME = re.compile(rf'{_QUOTED}|[^\s",|](?:[^",|\n]*[^\s",|])?')
_HEADING = re.compile(rf'\s*+(?:{_QUOTED}|[^"{{}};\n])*+')
_STATES = re.compile(rf'(?:{_QUOTED}|[^"{{}};]++)*+')
_NAMES = re.compile(rf'(?:{_QUOTED}|[^"(){{}};]++)*+')
# A property may run over lines, but one that lacks its semicolon must not swallow the next row.
_PROPERTY = re.compile(rf"(?:{_QUOTED}|(?!\n[ \t]*+(?:\(|table\b|default\b))[^;])*+", re.IGNORECASE)
_COUNT = re.compile(r"\s*+(?:\[\s*+([0-9]{1,18})\s*+\])?")
_NUMBERS = re.compile(r"[^;(){}]*+")
_NUMBER = re.compile(r"[^\s,]+")
_BLOCKS = ("network", "variable", "probability")


class _Line(NamedTuple):
    """The numbers after `table`, `default` or a row's labels, with the offset of that start."""

    at: int
    numbers: list[mpq]


@dataclass
class _Block:
    at: int
    names: list[str]
    labelled: list[tuple[str, _Line]] = field(default_factory=list)
    keyed: dict[str, _Line] = field(default_factory=dict)


def parse_bif(text: str, file: str | None = None) -> Network:
    source = _File(text, file)
    precise = _repeating(CredalSet.precise)
    nodes = []
    try:
        for family, lines in source.tables.values():
            rows = []
            with source.located():
                for index, line in enumerate(lines):
                    source.start = line.at
                    rows.append(source.assembly.row(family, index, precise, line.numbers))
            nodes.append(family.node(rows))
    except InputError as error:
        raise InputError(error.cause + _pair_advice(source), error.place) from None
    return source.assembly.network(nodes, file, source.notes())


def _pair_advice(source: _File) -> str:
    """The end of a message about a file whose rows all miss 1 on one side, as those of half a pair do."""
    distinct = {id(line): line for _, lines in source.tables.values() for line in lines}
    misses = [miss for line in distinct.values() if abs(miss := sum(line.numbers) - 1) > SUM_TOLERANCE]
    if len(misses) < 2 or min(misses) < 0 < max(misses):
        return ""
    return "; if this is half of a pair, name the file of lower probabilities, and the other with --upper"


def parse_bif_pair(lower_text: str, lower_file: str | None, upper_text: str, upper_file: str | None) -> Network:
    """The network whose rows hold all distributions between the entries of two files."""
    lower, upper = _File(lower_text, lower_file), _File(upper_text, upper_file)
    for name in {**lower.assembly.states, **upper.assembly.states}:
        if lower.assembly.families.get(name) != upper.assembly.families.get(name):
            raise InputError(
                f"variable {name!r} must have the same states and parents, in the same order, as in {lower_file}",
                Place(upper_file),
            )
    intervals = _repeating(CredalSet.from_intervals)
    nodes = []
    for name, (family, lines) in lower.tables.items():
        rows = []
        with lower.located():
            for index, (low, high) in enumerate(zip(lines, upper.tables[name][1], strict=True)):
                lower.start = low.at
                rows.append(lower.assembly.row(family, index, intervals, low.numbers, high.numbers))
        nodes.append(family.node(rows))
    return lower.assembly.network(nodes, lower_file, dict.fromkeys(lower.notes() + upper.notes()))


def _repeating(make: Callable[..., CredalSet]) -> Callable[..., CredalSet]:
    """`make`, which gives its last set again for the same numbers: one `default` line can fill millions of rows."""
    last: list[Any] = [None, None]

    def made(*numbers: list[mpq]) -> CredalSet:
        if numbers != last[0]:
            last[:] = numbers, make(*numbers)
        return last[1]

    return made


def _names(text: str, count: int | None = None) -> list[str]:
    """The names in a list. Commas part them, so that they may hold blanks, unless blanks give the expected count."""
    names = _LISTED_NAME.findall(text)
    if len(names) != count and len(words := _NAME.findall(text)) == (len(words) if count is None else count):
        names = words
    return [name.strip('"') for name in names]


class _File:
    """The variables of one file, and the numbers of each row. `start` is where an error without a place is put."""

    def __init__(self, text: str, file: str | None) -> None:
        if "//" in text or "/*" in text:
            text = _KEPT_OR_COMMENT.sub(lambda match: match[1] or _VISIBLE.sub(" ", match[0]), text)
        self._text, self._file = text, file
        self._offset = self.start = 0
        self._numbers = NumberReader()
        self._stray: list[str] = []
        self.assembly = Assembly()
        with self.located():
            self.tables = {block.names[0]: self._table(block) for block in self._blocks()}

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except ExactProbError as error:
            raise error.locate(Place.at(self._text, self.start, self._file)) from None

    def notes(self) -> list[str]:
        if not self._stray:
            return []
        more = f", and {len(self._stray) - 1:,} more" if len(self._stray) > 1 else ""
        return [f"Extra rows for states that are not declared were left out: {self._stray[0]}{more}."]

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self._text, self._offset)
        assert match, "every pattern that is used here matches the empty text"
        self._offset = match.end()
        return match

    def _expect(self, *wanted: str) -> str:
        match = self._match(_NEXT)
        self.start, word = match.start(1), match[1].lower()
        if word not in wanted:
            choices = " or ".join(
                repr(choice) for choice in [each for each in wanted if each not in ("", ";")] or wanted
            )
            found = f"found {match[1][:40]!r}{suggestion(word, wanted)}" if word else "the file ends too early"
            raise InputError(f"expected {choices}, but {found}")
        return word

    def _statements(self, *wanted: str) -> Iterator[str]:
        """The first word of each statement between braces, but for properties and stray semicolons."""
        self._expect("{")
        while (word := self._expect(*wanted, "property", ";", "}")) != "}":
            if word == "property":
                self._match(_PROPERTY)
                self._expect(";")
            elif word != ";":
                yield word

    def _blocks(self) -> list[_Block]:
        blocks = []
        while word := self._expect(*_BLOCKS, ";", ""):
            progress.report("reading the file", self._offset, len(self._text))
            if word == "network":
                self._match(_HEADING)
                list(self._statements())
            elif word == "variable":
                self._variable()
            elif word == "probability":
                blocks.append(self._probability())
        return blocks

    def _variable(self) -> None:
        at, name = self.start, self._match(_HEADING)[0].strip().strip('"')
        for _ in self._statements("type"):
            self._expect("discrete")
            count = self._match(_COUNT)[1]
            self._expect("{")
            listing = self._match(_STATES)[0]
            by_commas = len(_LISTED_NAME.findall(listing)) if "," in listing else None
            states = _names(listing, int(count) if count else by_commas)
            self._expect("}")
            self.start = at
            if count and int(count) != len(states):
                raise InputError(f"variable {name!r} is said to have {count} states, but lists {len(states)}")
            self.assembly.declare(name, states)
        if name not in self.assembly.states:
            raise InputError(f"variable {name!r} has no line 'type discrete [ n ] {{ states }};'")

    def _probability(self) -> _Block:
        at = self.start
        self._expect("(")
        heading = self._match(_NAMES)[0]
        self._expect(")")
        names = _names(heading, len(_LISTED_NAME.findall(heading)) if self._names_variables(heading) else None)
        if not names:
            raise InputError("expected the name of a variable")
        block = _Block(at, names)
        for word in self._statements("(", "table", "default"):
            at = self.start
            if word == "(":
                labels = self._match(_NAMES)[0]
                self._expect(")")
                block.labelled.append((labels, self._line(at)))
            elif word in block.keyed:
                raise InputError(f"the table of {names[0]!r} has two '{word}' lines")
            else:
                block.keyed[word] = self._line(at)
        return block

    def _names_variables(self, heading: str) -> bool:
        """Whether the commas and the bar part a heading into declared variables, whose names may then hold blanks."""
        return all(name.strip('"') in self.assembly.states for name in _LISTED_NAME.findall(heading))

    def _line(self, at: int) -> _Line:
        match = self._match(_NUMBERS)
        numbers: list[mpq] = []
        try:
            numbers.extend(map(self._numbers.__getitem__, match[0].replace(",", " ").split()))
        except ExactProbError:
            self.start = [*_NUMBER.finditer(self._text, *match.span())][len(numbers)].start()
            raise
        if not self._text.startswith("}", self._offset):
            self._expect(";")
        return _Line(at, numbers)

    def _table(self, block: _Block) -> tuple[Family, list[_Line]]:
        self.start = block.at
        family = self.assembly.family(block.names[0], block.names[1:])
        count, size = family.row_count, len(family.states)
        rows: dict[int, _Line] = {}
        if table := block.keyed.get("table"):
            self.start = table.at
            if len(table.numbers) != count * size:
                raise InputError(f"the table of {family.name!r} has {len(table.numbers)} numbers, not {count * size}")
            # In one line the child changes slowest.
            rows = {index: _Line(table.at, table.numbers[index::count]) for index in range(count)}
        stray = self._place_labelled(family, block, rows)
        if stray and len(rows) < count:
            self.start, labels = stray[0]
            for parent, states, label in zip(family.parents, family.parent_states, labels, strict=True):
                find_state(parent, states, label)
        self._stray += [f"({', '.join(labels)}) of {family.name!r}" for _, labels in stray]
        if "default" in block.keyed:
            return family, [rows.get(index, block.keyed["default"]) for index in range(count)]
        if len(rows) < count:
            self.start = block.at
            raise InputError(f"{family.row_name(next(i for i in range(count) if i not in rows))} is missing")
        return family, [rows[index] for index in range(count)]

    def _place_labelled(self, family: Family, block: _Block, rows: dict[int, _Line]) -> list[tuple[int, list[str]]]:
        """Put each labelled line in its row. Return the offset and labels of each line that has no row."""
        positions = [{state: position for position, state in enumerate(states)} for states in family.parent_states]
        stray = []
        for text, line in block.labelled:
            self.start, labels, index = line.at, _names(text, len(positions)), 0
            if len(labels) != len(positions):
                raise InputError(
                    f"this row names {len(labels)} states, but {family.name!r} has {len(positions)} parents"
                )
            for label, known in zip(labels, positions, strict=True):
                if label not in known:
                    stray.append((line.at, labels))
                    break
                index = index * len(known) + known[label]
            else:
                if rows.setdefault(index, line) is not line:
                    raise InputError(f"{family.row_name(index)} is given twice")
        return stray
