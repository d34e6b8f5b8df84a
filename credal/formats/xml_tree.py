"""XML as a tree that remembers where each element stands. Entities are refused, since they can expand without bound."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from xml.parsers import expat

from exactprob.support.errors import ExactProbError, InputError, LimitError, Place, suggestion
from exactprob.support.limits import MAX_NESTING

# XML allows no blank lines before its declaration, but editors leave them. JavaBayes wrote it in capitals.
_LEADING_BLANKS = re.compile(rb"(?:\xef\xbb\xbf)?(\s*+)")
_OLD_DECLARATION = re.compile(rb"\A<\?XML\s[^>]*+>")


@dataclass
class Element:
    """Tags and the names of attributes are in capitals."""

    tag: str
    place: Place
    attributes: dict[str, str]
    pieces: list[str] = field(default_factory=list)
    children: list[Element] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> Element:
        if len(found := self.all(tag)) != 1:
            raise InputError(f"{self.tag} must hold one {tag} element, but holds {len(found)}", self.place)
        return found[0]

    def allow(self, *tags: str) -> None:
        """Refuse any other child, since passing over it could change the meaning."""
        for child in self.children:
            if child.tag not in tags:
                hint = suggestion(child.tag, tags) or f"; it may hold {', '.join(tags)}"
                raise InputError(f"{child.tag[:40]} is not read inside {self.tag}{hint}", child.place)

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except ExactProbError as error:
            raise error.locate(self.place) from None


def parse_xml(source: str | bytes, file: str | None) -> Element:
    """The outer element. Bytes are in the encoding that they declare."""
    data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    blanks = _LEADING_BLANKS.match(data)
    assert blanks, "the pattern matches the empty text"
    skipped = blanks[1].count(b"\n")
    body = _OLD_DECLARATION.sub(lambda match: match[0].lower(), data[blanks.end() :], count=1)
    # A byte-order mark outranks the declaration, which an editor leaves as it was.
    parser = expat.ParserCreate("UTF-8" if isinstance(source, str) or blanks.start(1) else None)
    parser.buffer_text = True
    open_elements = [Element("the file", Place(file), {})]

    def here() -> Place:
        return Place(file, skipped + parser.CurrentLineNumber, parser.CurrentColumnNumber + 1)

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_NESTING:
            raise LimitError(f"elements are nested deeper than the limit of {MAX_NESTING}", here())
        element = Element(name.upper(), here(), {key.upper(): value for key, value in attributes.items()})
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise InputError(f"the entity {name[:40]!r} is not allowed; write its text in its place", here())

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # Defaults in a DTD would be copied into every element, as entities would.
    parser.specified_attributes = True
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        place = Place(file, skipped + error.lineno, error.offset + 1)
        hint = "" if body.isascii() else "; is the file saved in the encoding that it declares, or else in UTF-8?"
        raise InputError(f"this is not well-formed XML: {expat.ErrorString(error.code)}{hint}", place) from None
    except ExactProbError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"the declared encoding cannot be read ({error}); save the file as UTF-8", here()) from None
    return open_elements[0].children[0]
