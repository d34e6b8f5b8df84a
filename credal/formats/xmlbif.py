"""XMLBIF. The last GIVEN changes fastest; the child faster in 0.3's DEFINITION, and slowest in 0.2's PROBABILITY."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family, alternatives, are_distributions, table_rows
from exactprob.credal.formats.javabayes import Properties
from exactprob.credal.formats.numbers import DecimalWriter
from exactprob.credal.formats.others import influence_diagram
from exactprob.credal.formats.xml_tree import Element
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.support.errors import InputError

_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def parse_xmlbif(root: Element) -> Network:
    network = root.one("NETWORK")
    network.allow("NAME", "PROPERTY", "VARIABLE", "DEFINITION", "PROBABILITY")
    assembly, properties, nodes = Assembly(), Properties(), []

    def take_properties(element: Element, owner: str | None) -> None:
        for child in element.all("PROPERTY"):
            with child.located():
                properties.take(owner, child.text)

    take_properties(network, None)
    for element in network.all("VARIABLE"):
        with element.located():
            take_properties(element, name := element.one("NAME").text)
            for kind in map(str.lower, [element.attributes.get("TYPE", ""), *(e.text for e in element.all("TYPE"))]):
                if kind in ("decision", "utility"):
                    raise influence_diagram(name, kind)
                if kind == "continuous":
                    raise InputError(f"{name!r} is continuous; only discrete variables are supported")
            assembly.declare(name, [outcome.text for outcome in element.all("OUTCOME", "VALUE")])
    for element in network.all("DEFINITION", "PROBABILITY"):
        with element.located():
            nodes.append(_node(element, assembly, root.attributes.get("VERSION")))
            take_properties(element, nodes[-1].name)
    return properties.applied(assembly.network(nodes, root.place.file))


def _node(definition: Element, assembly: Assembly, version: str | None) -> Node:
    definition.allow("FOR", "GIVEN", "TABLE", "PROPERTY")
    family = assembly.family(definition.one("FOR").text, [given.text for given in definition.all("GIVEN")])
    tables = []
    for table in definition.all("TABLE") or [definition.one("TABLE")]:
        with table.located():
            numbers = [assembly.numbers[word] for word in table.text.replace(",", " ").split()]
            tables.append(assembly.table(family, numbers, _is_child_slowest(definition.tag, version, family, numbers)))
    return alternatives(tables)


def _is_child_slowest(tag: str, version: str | None, family: Family, numbers: Sequence[mpq]) -> bool:
    """The element tells the layout. If the file's version says otherwise, only one layout must make sense."""
    is_old = tag == "PROBABILITY"
    if version is None or (version.strip() in ("0.1", "0.2")) == is_old:
        return is_old
    fastest, slowest = (table_rows(family, numbers, child_slowest) for child_slowest in (False, True))
    if fastest != slowest and are_distributions([*fastest, *slowest]):
        raise InputError(
            f"XMLBIF {version[:20]} has no {tag} element, so the order of this table is unclear: the child changes "
            "fastest in a DEFINITION of version 0.3, and slowest in a PROBABILITY of version 0.2; make the two agree"
        )
    return are_distributions(slowest)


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
