"""Network files: the format of a file is found from its content, and chosen for writing by name or ending."""

from __future__ import annotations

import os
import re
from typing import Literal, assert_never

from exactprob.credal.formats import others
from exactprob.credal.network import Network, checked_network
from exactprob.support.errors import InputError, Place, suggestion
from exactprob.support.files import PathLike, decoded, plain_lines, read_bytes, read_text, write_atomically

FORMATS = ("json", "uai", "bayes", "v-credal", "h-credal", "bif", "xmlbif", "bif-min", "bif-max")
PARENT_ORDERS = ("crema", "standard")

_BY_ENDING = {".json": "json", ".uai": "uai", ".bif": "bif", ".xml": "xmlbif", ".xmlbif": "xmlbif", ".bifxml": "xmlbif"}
_FIRST_WORD = re.compile(r"(?:\s++|(?:#|%|//).*+|/\*(?s:.*?)\*/)*+(\[EVIDENCE|[{<]|[\w-]*)", re.IGNORECASE)
_XML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<|\xff\xfe<\0|\xfe\xff\0<")

Family = Literal["json", "xml", "uai", "bif", "hugin"]

_OPENINGS: dict[str, Family] = {
    "{": "json",
    "<": "xml",
    **dict.fromkeys(("net", "class", "node", "discrete"), "hugin"),
    "BAYES": "uai",
    "V-CREDAL": "uai",
    "H-CREDAL": "uai",
    "network": "bif",
    "variable": "bif",
    "probability": "bif",
}


def read_network(path: PathLike, *, upper: PathLike | None = None, parent_order: str = "crema") -> Network:
    """Read a JSON, BIF, XMLBIF, Hugin NET, GeNIe XDSL, BAYES, V-CREDAL or H-CREDAL file, which may be gzipped.

    With `upper`, the two are BIF files of lower and upper probabilities. `parent_order` says whether the rows
    of V-CREDAL and H-CREDAL files are in CREMA's order, or the "standard" one with the last parent fastest.
    """
    parent_order = _choice(parent_order, PARENT_ORDERS, "parent order")
    if isinstance(path, str) and "\n" in path and not os.path.exists(path):
        raise InputError("this is text, not the name of a file; read it with parse_network")
    if upper is None:
        data, file = read_bytes(path), os.fspath(path)
        # XML names its own encoding.
        if _XML_START.match(data):
            return _parse_xml(data, file)
        others.refuse_known(data[: others.OPENING_LENGTH].decode("latin-1"), file)
        return _parse(decoded(data, file), file, parent_order)
    from exactprob.credal.formats.bif import parse_bif_pair

    lower_half, upper_half = ((read_text(half), os.fspath(half)) for half in (path, upper))
    for text, file in lower_half, upper_half:
        if _family(text, file) != "bif":
            raise InputError("a pair of lower and upper probabilities must be two BIF files", Place(file))
    return parse_bif_pair(*lower_half, *upper_half)


def parse_network(text: str, *, parent_order: str = "crema") -> Network:
    """The network in some text, in any format that `read_network` reads."""
    if isinstance(text, tuple):
        raise TypeError("expected the text of a network, got a tuple; network_text returns (text, notes), so take [0]")
    if not isinstance(text, str):
        raise TypeError(f"expected the text of a network, got {type(text).__name__}; read a file with read_network")
    others.refuse_known(text[: others.OPENING_LENGTH], None)
    return _parse(plain_lines(text), None, _choice(parent_order, PARENT_ORDERS, "parent order"))


def _family(text: str, file: str | None) -> Family:
    match = _FIRST_WORD.match(text)
    assert match, "the pattern matches the empty text"
    word = match[1].lower()
    for opening, family in _OPENINGS.items():
        if word == opening.lower():
            return family
    if match.start(1) == len(text):
        raise InputError("the file is empty", Place(file))
    found = text[match.start(1) : match.start(1) + 30].split()[0]
    unknown = f"a network in JSON, BIF, XML, NET or UAI cannot start with {found!r}{suggestion(word, _OPENINGS)}"
    raise InputError(others.BY_FIRST_WORD.get(word, unknown), Place.at(text, match.start(1), file))


def _parse(text: str, file: str | None, parent_order: str) -> Network:
    # Only the reader that is needed is imported, since start-up is most of the time of a small query.
    match _family(text, file):
        case "json":
            from exactprob.credal.formats.native import parse_json

            return parse_json(text, file)
        case "xml":
            return _parse_xml(text, file)
        case "hugin":
            from exactprob.credal.formats.hugin import parse_hugin

            return parse_hugin(text, file)
        case "uai":
            from exactprob.credal.formats.uai import parse_uai

            return parse_uai(text, file, parent_order)
        case "bif":
            from exactprob.credal.formats.bif import parse_bif

            return parse_bif(text, file)
        case unknown:
            assert_never(unknown)


def _parse_xml(source: str | bytes, file: str | None) -> Network:
    from exactprob.credal.formats import xdsl, xml_tree, xmlbif

    root = xml_tree.parse_xml(source, file)
    if root.tag == "BIF":
        return xmlbif.parse_xmlbif(root)
    if root.tag == "SMILE":
        return xdsl.parse_xdsl(root)
    unknown = f"the outer element must be BIF, for XMLBIF, or smile, for XDSL, and not {root.tag[:40]}"
    raise InputError(others.BY_XML_ROOT.get(root.tag, unknown), root.place)


def write_network(network: Network, path: PathLike, format: str | None = None) -> tuple[str, ...]:
    """Write a network, and return notes on what the format could not keep. A failure leaves an old file whole.

    Without `format`, the ending decides. "uai" is BAYES for a Bayesian network, else V-CREDAL. ".gz" compresses.
    """
    text, notes = network_text(network, format_for(path) if format is None else format)
    write_text(path, text)
    return notes


def write_text(path: PathLike, text: str) -> None:
    import gzip

    write_atomically(
        path, gzip.compress(text.encode(), 6, mtime=0) if os.fspath(path).lower().endswith(".gz") else text
    )


def format_for(path: PathLike) -> str:
    ending = os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]
    if ending not in _BY_ENDING:
        advice = "use .json, .uai, .bif or .xmlbif; `convert --to` names any format"
        raise InputError(f"the ending does not tell the format; {advice}", Place(os.fspath(path)))
    return _BY_ENDING[ending]


def network_text(network: Network, format: str = "json") -> tuple[str, tuple[str, ...]]:
    """The text of a network in one of FORMATS, and notes on what that format could not keep."""
    from exactprob.credal.formats import bif_writer, native_writer, uai_writer, xmlbif

    checked_network(network)
    format = _choice(format, FORMATS, "format")
    if format == "json":
        return native_writer.json_text(network)
    if format == "uai":
        format = "bayes" if network.is_precise else "v-credal"
    _check_fits(network, format)
    if format == "xmlbif":
        text, notes = xmlbif.xmlbif_text(network)
    elif format.startswith("bif"):
        text, notes = bif_writer.bif_text(network, None if format == "bif" else "lower" if "min" in format else "upper")
    else:
        text, notes = uai_writer.uai_text(network, format.upper())
    if network.is_float:
        notes += ("The entries were computed in floats, which only JSON records; other formats read as exact.",)
    return text, notes


def _check_fits(network: Network, format: str) -> None:
    if network.parameters:
        raise InputError(f"{format} cannot hold parameters; use JSON, or give them values")
    for node in network.nodes:
        if not node.is_separate:
            raise InputError(f"{format} cannot hold the whole tables of {node.name!r}; use JSON, or transform to DTS")
        if format in ("bayes", "bif", "xmlbif") and not node.is_precise:
            raise InputError(
                f"{format} holds only Bayesian networks, and {node.name!r} is imprecise; "
                "use json, v-credal, h-credal, or the pair bif-min and bif-max"
            )


def _choice(word: str, choices: tuple[str, ...], what: str) -> str:
    if not isinstance(word, str):
        raise TypeError(f"the {what} must be a string, got {type(word).__name__}")
    if word.lower() not in choices:
        raise InputError(
            f"there is no {what} {word!r}" + (suggestion(word, choices) or f"; choose from {', '.join(choices)}")
        )
    return word.lower()
