"""Reading Hugin's NET language, for discrete chance nodes. In a table the child is fastest, then the last parent."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family, table_rows
from exactprob.credal.formats.others import influence_diagram
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.variables import some_names
from exactprob.support import progress
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion

_STRING = r'"(?:[^"\\]++|\\(?s:.))*+"'
_WORD = r'[^\s"(){};=|]++'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|%.*")
_TOKEN = re.compile(rf"\s*+({_WORD}|\S?)")
_ITEM = re.compile(rf"{_STRING}|{_WORD}")
_VALUE = re.compile(rf'(?:{_STRING}|[^";{{}}]++)*+')
_ESCAPE = re.compile(r'\\(["\\])')
_BLOCKS = ("net", "node", "discrete", "potential", "class")
_NOT_READ = {
    "continuous": "continuous nodes are not supported",
    "function": "function nodes are not supported",
    "instance": "instances of classes are not supported; in Hugin, save the runtime domain as a .net file",
    "temporal": "dynamic networks are not supported; in Hugin, save the runtime domain as a .net file",
}


class _Attribute(NamedTuple):
    at: int
    text: str

    def items(self) -> list[str]:
        return [_ESCAPE.sub(r"\1", item[1:-1]) if item[0] == '"' else item for item in _ITEM.findall(self.text)]


class _Potential(NamedTuple):
    at: int
    names: list[str]
    attributes: dict[str, _Attribute]


def parse_hugin(text: str, file: str | None = None) -> Network:
    reader = _Reader(_STRING_OR_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text))
    try:
        nodes = [reader.node(potential) for potential in reader.blocks()]
    except ExactProbError as error:
        raise error.locate(Place.at(text, reader.start, file)) from None
    counted = f"Rows of counts in {some_names(list(reader.counted))} were divided by their sums, as Hugin does."
    return reader.assembly.network(nodes, file, [counted] if reader.counted else [])


class _Reader:
    """`start` is where an error without a place is put."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = self.start = 0
        self.assembly = Assembly()
        self.counted: dict[str, None] = {}

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self._text, self._offset)
        assert match, "every pattern that is used here matches the empty text"
        self._offset = match.end()
        return match

    def _token(self) -> str:
        match = self._match(_TOKEN)
        self.start = match.start(1)
        return match[1]

    def _unexpected(self, token: str, *wanted: str) -> InputError:
        found = f"found {token[:40]!r}{suggestion(token, wanted)}" if token else "the file ends too early"
        return InputError(f"expected {' or '.join(map(repr, wanted)) or 'a name'}, but {found}")

    def _expect(self, wanted: str) -> None:
        if (token := self._token()) != wanted:
            raise self._unexpected(token, wanted)

    def _name(self, token: str) -> str:
        if not re.fullmatch(_WORD, token):
            raise self._unexpected(token)
        return token

    def blocks(self) -> list[_Potential]:
        """Declare the nodes, and return the potentials. A class without instances is an ordinary network."""
        potentials = []
        is_first, in_class = True, False
        while (word := self._token()) or in_class:
            progress.report("reading the file", self._offset, len(self._text))
            at = self.start
            word = self._token() if word == "discrete" else word
            if word == "net":
                self._attributes()
            elif word == "class" and is_first:
                self._name(self._token())
                self._expect("{")
                in_class = True
            elif word == "node":
                self._declare(at, self._name(self._token()), self._attributes())
            elif word == "potential":
                potentials.append(_Potential(at, self._heading(), self._attributes()))
            elif word in ("decision", "utility"):
                raise influence_diagram(self._token(), word)
            elif word in _NOT_READ or word == "class":
                raise InputError(_NOT_READ.get(word, _NOT_READ["instance"]))
            elif in_class and word == "}":
                in_class = False
            elif in_class:
                self._attribute(word)
            else:
                raise self._unexpected(word, *_BLOCKS)
            is_first = False
        return potentials

    def _attribute(self, token: str) -> _Attribute:
        self._name(token)
        at = self.start
        self._expect("=")
        text = self._match(_VALUE)[0]
        self._expect(";")
        return _Attribute(at, text)

    def _attributes(self) -> dict[str, _Attribute]:
        self._expect("{")
        attributes: dict[str, _Attribute] = {}
        while (token := self._token()) != "}":
            attribute = self._attribute(token)
            is_repeated = attributes.setdefault(token, attribute) is not attribute
            # A lost semicolon would hide the next attribute inside this one.
            is_joined = token != "model_data" and "=" in re.sub(_STRING, "", attribute.text)
            if is_joined or (is_repeated and token in ("states", "data")):
                self.start = attribute.at
                raise InputError(f"{token!r} " + ("lacks its closing ';'" if is_joined else "is given twice"))
        return attributes

    def _heading(self) -> list[str]:
        self._expect("(")
        names = [self._name(self._token())]
        token = self._token()
        if token == "|":
            while (token := self._token()) != ")":
                names.append(self._name(token))
        elif token != ")":
            raise InputError("a potential must be for one node, with a | before its parents")
        return names

    def _declare(self, at: int, name: str, attributes: dict[str, _Attribute]) -> None:
        """A numbered or interval node may leave its states blank, and is then named by its values."""
        self.start = at
        states, subtype, values = (
            attributes[key].items() if key in attributes else [] for key in ("states", "subtype", "state_values")
        )
        if not any(states):
            if subtype == ["interval"]:
                values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
            if states and values and len(states) != len(values):
                raise InputError(f"node {name!r} has {len(states)} states, but values for {len(values)}")
            states = ["false", "true"] if subtype == ["boolean"] else values or list(map(str, range(len(states))))
        self.assembly.declare(name, states)

    def node(self, potential: _Potential) -> Node:
        self.start, (name, *parents), attributes = potential
        family = self.assembly.family(name, parents)
        # A table beside expressions is only what they gave when they were last run.
        if "model_data" in attributes and attributes["model_data"].items():
            self.start = attributes["model_data"].at
            raise InputError(
                f"the table of {name!r} is given by expressions, which are not read; in Hugin, switch it to manual"
            )
        if "data" not in attributes:
            raise InputError(f"the potential of {name!r} has no data")
        self.start, text = attributes["data"]
        numbers = [self.assembly.numbers[word] for word in text.replace("(", " ").replace(")", " ").split()]
        rows = table_rows(family, numbers)
        _check_nesting(family, re.sub(r"[^()]+", "", text))
        for index, row in enumerate(rows):
            if (total := sum(row, mpq(0))) > 1 and all(count >= 0 and count.denominator == 1 for count in row):
                self.counted[name] = None
                rows[index] = [count / total for count in row]
        return family.node(self.assembly.distribution(family, index, row) for index, row in enumerate(rows))


def _check_nesting(family: Family, parentheses: str) -> None:
    """Data may be flat. With a level for each parent, the levels must follow the parents."""
    expected = "()"
    for states in reversed(family.parent_states):
        expected = f"({expected * len(states)})"
    if parentheses.count("(") != parentheses.count(")"):
        raise InputError(f"the parentheses in the data of {family.name!r} do not balance")
    if parentheses.startswith("(" * (len(family.parents) + 1) + ")") and parentheses != expected:
        sizes = " × ".join(str(len(states)) for states in (*family.parent_states, family.states))
        raise InputError(f"the data of {family.name!r} are not nested as {sizes}, the sizes of its parents and itself")
