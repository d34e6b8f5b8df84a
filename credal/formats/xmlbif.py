"""XMLBIF 0.3. A table lists the child fastest, and the first GIVEN slowest."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from exactprob.credal.formats.assembly import Assembly, chunks
from exactprob.credal.formats.numbers import DecimalWriter, NumberReader
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.support.errors import ExactProbError, InputError, LimitError, Place
from exactprob.support.limits import MAX_NESTING

# Version 0.2, which JavaBayes wrote, has other names for two elements.
_NEWER_TAGS = {"PROBABILITY": "DEFINITION", "VALUE": "OUTCOME"}
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


@dataclass
class _Element:
    tag: str
    place: Place
    attributes: dict[str, str]
    pieces: list[str] = field(default_factory=list)
    children: dict[str, list[_Element]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, tag: str) -> list[_Element]:
        return self.children.get(tag, [])

    def one(self, tag: str) -> _Element:
        if len(found := self.all(tag)) != 1:
            raise InputError(f"{self.tag} must hold one {tag} element, but holds {len(found)}", self.place)
        return found[0]


def _document(text: str, file: str | None) -> _Element:
    # XML allows no blank lines before its declaration, but editors leave them.
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    parser = expat.ParserCreate()
    parser.buffer_text = True
    open_elements = [_Element("the file", Place(file), {})]

    def here() -> Place:
        return Place(file, skipped + parser.CurrentLineNumber, parser.CurrentColumnNumber + 1)

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_NESTING:
            raise LimitError(f"elements are nested deeper than the limit of {MAX_NESTING}", here())
        tag = _NEWER_TAGS.get(name.upper(), name.upper())
        element = _Element(tag, here(), {key.upper(): value for key, value in attributes.items()})
        open_elements[-1].children.setdefault(tag, []).append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: Any) -> None:
        raise InputError(f"the entity {name[:40]!r} is not allowed; write its text in its place", here())

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda data: open_elements[-1].pieces.append(data)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # Defaults in a DTD would be copied into every element, as entities would.
    parser.specified_attributes = True
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        place = Place(file, skipped + error.lineno, error.offset + 1)
        raise InputError(f"this is not well-formed XML: {expat.ErrorString(error.code)}", place) from None
    return open_elements[0]


def parse_xmlbif(text: str, file: str | None = None) -> Network:
    network = _document(text, file).one("BIF").one("NETWORK")
    assembly, numbers, nodes = Assembly(), NumberReader(), []
    try:
        for element in network.all("VARIABLE"):
            name = element.one("NAME").text
            if (kind := element.attributes.get("TYPE", "nature")).lower() in ("decision", "utility"):
                raise InputError(f"{name!r} is a {kind} node; influence diagrams are not supported")
            assembly.declare(name, [outcome.text for outcome in element.all("OUTCOME")])
        for element in network.all("DEFINITION"):
            nodes.append(_node(element, assembly, numbers))
    except ExactProbError as error:
        raise error.locate(element.place) from None
    return assembly.network(nodes, file)


def _node(definition: _Element, assembly: Assembly, numbers: NumberReader) -> Node:
    family = assembly.family(definition.one("FOR").text, [given.text for given in definition.all("GIVEN")])
    table, size = definition.one("TABLE"), len(family.states)
    try:
        entries = [numbers[word] for word in table.text.replace(",", " ").split()]
        if len(entries) != family.row_count * size:
            raise InputError(f"the table of {family.name!r} has {len(entries)} numbers, not {family.row_count * size}")
        return family.node(
            assembly.row(family, i, CredalSet.precise, row) for i, row in enumerate(chunks(entries, size))
        )
    except ExactProbError as error:
        raise error.locate(table.place) from None


def xmlbif_text(network: Network) -> tuple[str, tuple[str, ...]]:
    decimals = DecimalWriter()
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>", "<NAME>unknown</NAME>"]
    for node in network.nodes:
        lines += ['<VARIABLE TYPE="nature">', _named("NAME", node.name)]
        lines += [*(_named("OUTCOME", state) for state in node.states), "</VARIABLE>"]
    for node in network.nodes:
        lines += ["<DEFINITION>", _named("FOR", node.name), *(_named("GIVEN", parent) for parent in node.parents)]
        lines += ["  <TABLE>", *("    " + decimals.distribution(row) for row in node.distributions())]
        lines += ["  </TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""]), decimals.notes()


def _named(tag: str, name: str) -> str:
    if name != name.strip() or _NOT_XML.search(name):
        raise InputError(f"XMLBIF cannot hold the name {name!r}; JSON can")
    return f"  <{tag}>{html.escape(name, quote=False)}</{tag}>"
