"""Reading BIF: one file with a Bayesian network, or aGrUM's pair of files with lower and upper probabilities."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family, alternatives, table_rows
from exactprob.credal.formats.javabayes import Properties
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, find_state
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
# Names may hold parentheses, as (40,90] does, so a list ends at the last one of its statement.
_PLAIN_NAMES = rf'(?:{_QUOTED}|[^"(){{}};]++)*+'
_NAMES = re.compile(rf'{_PLAIN_NAMES}(?=\)[^(){{}};]*+[;{{}}])|(?:{_QUOTED}|[^"{{}};\n])*(?=\))|{_PLAIN_NAMES}')
_BRACKETED_NAME = re.compile(rf'{_QUOTED}|(?:[(\[][^()\[\]"\n]*+[)\]]|[^",|\n])++')
_SPACED_NAME = re.compile(rf'{_QUOTED}|(?:,(?!\s)|[^",|\n])++')
# A property may run over lines, but one that lacks its semicolon must not swallow the next row.
_PROPERTY = re.compile(rf"(?:{_QUOTED}|(?!\n[ \t]*+(?:\(|table\b|default\b))[^;])*+", re.IGNORECASE)
_COUNT = re.compile(r"\s*+(?:\[\s*+([0-9]{1,18})\s*+\])?")
_NUMBERS = re.compile(r"[^;(){}]*+")
_NUMBER = re.compile(r"[^\s,]+")
_BRACKETS = re.compile(r"[()\[\]]")
_BLOCKS = ("network", "variable", "probability")


class _Line(NamedTuple):
    """The numbers after `table`, `default` or a row's labels, with the offset of that start."""

    at: int
    numbers: Sequence[mpq]


@dataclass
class _Block:
    at: int
    names: list[str]
    labelled: list[tuple[str, _Line]] = field(default_factory=list)
    tables: list[_Line] = field(default_factory=list)
    default: _Line | None = None


def parse_bif(text: str, file: str | None = None) -> Network:
    source = _File(text, file)
    try:
        with source.located():
            nodes = [
                alternatives([source.node(family, lines) for lines in tables])
                for family, tables in source.tables.values()
            ]
    except InputError as error:
        raise InputError(error.cause + _pair_advice(source), error.place) from None
    return source.properties.applied(source.assembly.network(nodes, file, source.notes()))


def _pair_advice(source: _File) -> str:
    """The end of a message about a file whose rows all miss 1 on one side, as those of half a pair do."""
    distinct = {id(line): line for _, tables in source.tables.values() for line in tables[0]}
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
    for half, file in (lower, lower_file), (upper, upper_file):
        if half.properties.contamination is not None or any(tables[1:] for _, tables in half.tables.values()):
            raise InputError("this file holds credal sets of its own, so it cannot be half of a pair", Place(file))
    intervals = _repeating(CredalSet.from_intervals)
    nodes = []
    for name, (family, (lines,)) in lower.tables.items():
        rows = []
        with lower.located():
            for index, (low, high) in enumerate(zip(lines, upper.tables[name][1][0], strict=True)):
                lower.start = low.at
                rows.append(lower.assembly.row(family, index, intervals, low.numbers, high.numbers))
        nodes.append(family.node(rows))
    network = lower.assembly.network(nodes, lower_file, dict.fromkeys(lower.notes() + upper.notes()))
    return lower.properties.applied(network)


def _repeating(make: Callable[..., CredalSet]) -> Callable[..., CredalSet]:
    """`make`, which gives its last set again for the same numbers: one `default` line can fill millions of rows."""
    last: list[tuple[tuple[Sequence[mpq], ...], CredalSet]] = []

    def made(*numbers: Sequence[mpq]) -> CredalSet:
        if not last or numbers != last[0][0]:
            last[:] = [(numbers, make(*numbers))]
        return last[0][1]

    return made


def _names(text: str, fits: Callable[[list[str]], bool]) -> list[str]:
    """The names in a list, parted in the first way that fits; failing that, by commas.

    The ways: by commas, so that names may hold blanks; by commas outside brackets, for bins such as (40,90]; by
    commas before a blank; and by blanks.
    """
    for pattern in (_LISTED_NAME, _BRACKETED_NAME, _SPACED_NAME, _NAME, _LISTED_NAME):
        names = [name.strip().strip('"') for name in pattern.findall(text) if not name.isspace()]
        if fits(names):
            break
    return names


def _states(listing: str, count: str | None) -> list[str]:
    if count:
        return _names(listing, lambda names: len(names) == int(count))
    if "," not in listing:
        return [name.strip('"') for name in _NAME.findall(listing)]
    return _names(listing, lambda names: all(len(_BRACKETS.findall(name)) % 2 == 0 for name in names))


class _File:
    """The variables of one file, and the numbers of each row. `start` is where an error without a place is put."""

    def __init__(self, text: str, file: str | None) -> None:
        if "//" in text or "/*" in text:
            text = _KEPT_OR_COMMENT.sub(lambda match: match[1] or _VISIBLE.sub(" ", match[0]), text)
        self._text, self._file = text, file
        self._offset = self.start = 0
        self.properties = Properties()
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

    def node(self, family: Family, lines: list[_Line]) -> Node:
        rows: list[CredalSet] = []
        for index, line in enumerate(lines):
            self.start = line.at
            # One `default` line can fill millions of rows.
            is_again = index and line is lines[index - 1] and any(line.numbers)
            rows.append(rows[-1] if is_again else self.assembly.distribution(family, index, line.numbers))
        return family.node(rows)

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

    def _statements(self, owner: str | None, *wanted: str) -> Iterator[str]:
        """The first word of each statement between braces, but for properties and stray semicolons."""
        self._expect("{")
        while (word := self._expect(*wanted, "property", ";", "}")) != "}":
            if word == "property":
                self.properties.take(owner, self._match(_PROPERTY)[0])
                self._expect(";")
            elif word != ";":
                yield word

    def _blocks(self) -> list[_Block]:
        blocks = []
        while word := self._expect(*_BLOCKS, ";", ""):
            progress.report("reading the file", self._offset, len(self._text))
            if word == "network":
                self._match(_HEADING)
                list(self._statements(None))
            elif word == "variable":
                self._variable()
            elif word == "probability":
                blocks.append(self._probability())
        return blocks

    def _variable(self) -> None:
        at, name = self.start, self._match(_HEADING)[0].strip().strip('"')
        for _ in self._statements(name, "type"):
            self._expect("discrete")
            count = self._match(_COUNT)[1]
            self._expect("{")
            states = _states(self._match(_STATES)[0], count)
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
        names = _names(heading, lambda names: all(name in self.assembly.states for name in names))
        if not all(name in self.assembly.states for name in names):
            # The variables may be declared further down.
            names = [name.strip('"') for name in _NAME.findall(heading)]
        if not names or not names[0]:
            raise InputError("expected the name of a variable")
        if "|" in (rest := heading.partition(names[0])[2]) and rest.partition("|")[0].strip(' "\t\n'):
            raise InputError("this table is for several variables at once; give each variable its own")
        block = _Block(at, names)
        for word in self._statements(names[0], "(", "table", "default"):
            at = self.start
            if word == "(":
                labels = self._match(_NAMES)[0]
                self._expect(")")
                block.labelled.append((labels, self._line(at)))
            elif word == "table":
                block.tables.append(self._line(at))
            elif block.default:
                raise InputError(f"the table of {names[0]!r} has two 'default' lines")
            else:
                block.default = self._line(at)
        return block

    def _line(self, at: int) -> _Line:
        match = self._match(_NUMBERS)
        numbers: list[mpq] = []
        try:
            numbers.extend(map(self.assembly.numbers.__getitem__, match[0].replace(",", " ").split()))
        except ExactProbError:
            self.start = [*_NUMBER.finditer(self._text, *match.span())][len(numbers)].start()
            raise
        if not self._text.startswith("}", self._offset):
            self._expect(";")
        return _Line(at, numbers)

    def _table(self, block: _Block) -> tuple[Family, list[list[_Line]]]:
        """Each `table` line is an alternative: JavaBayes writes one for each vertex of a credal set."""
        self.start = block.at
        family = self.assembly.family(block.names[0], block.names[1:])
        return family, [self._lines(family, block, table) for table in block.tables] or [self._lines(family, block)]

    def _lines(self, family: Family, block: _Block, table: _Line | None = None) -> list[_Line]:
        count = family.row_count
        rows: dict[int, _Line] = {}
        if table:
            self.start = table.at
            rows = {
                i: _Line(table.at, row) for i, row in enumerate(table_rows(family, table.numbers, child_slowest=True))
            }
        stray = self._place_labelled(family, block, rows)
        if stray and len(rows) < count:
            self.start, labels = stray[0]
            for parent, states, label in zip(family.parents, family.parent_states, labels, strict=True):
                find_state(parent, states, label)
        self._stray += [f"({', '.join(labels)}) of {family.name!r}" for _, labels in stray]
        if block.default:
            return [rows.get(index, block.default) for index in range(count)]
        if len(rows) < count:
            self.start = block.at
            raise InputError(f"{family.row_name(next(i for i in range(count) if i not in rows))} is missing")
        return [rows[index] for index in range(count)]

    def _place_labelled(self, family: Family, block: _Block, rows: dict[int, _Line]) -> list[tuple[int, list[str]]]:
        """Put each labelled line in its row. Return the offset and labels of each line that has no row."""
        positions = [{state: position for position, state in enumerate(states)} for states in family.parent_states]
        stray = []

        def are_states(labels: list[str]) -> bool:
            return len(labels) == len(positions) and all(map(dict.__contains__, positions, labels))

        for text, line in block.labelled:
            self.start, labels, index = line.at, text.split(", "), 0
            if not are_states(labels) and not are_states(labels := _names(text, are_states)):
                labels = _names(text, lambda labels: len(labels) == len(positions))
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
