"""Reading exactprob's own JSON format, which holds every network exactly."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import partial

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family
from exactprob.credal.formats.numbers import NumberReader
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, find_state, to_name
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.credal.variables import SetMaker, repeated, rescaling_notes, set_maker, whole_tables
from exactprob.exact.rationals import rescale_distribution
from exactprob.support.errors import ExactProbError, InputError, LimitError, Place, suggestion

FORMAT = "exactprob-network/1"

Path = tuple[str | int, ...]

_ROW_KINDS = ({"probabilities"}, {"vertices"}, {"lower", "upper"}, {"coefficients", "bounds"})
_VARIABLE_KEYS = ("name", "states", "parents", "rows", "tables")
_ROW_KEYS = ("given", "probabilities", "vertices", "lower", "upper", "coefficients", "bounds")
_PUNCTUATION = re.compile(r"[\s,:]*")
# Numbers stay text, so that none passes through a float.
_Decoder = partial(json.JSONDecoder, parse_float=str, parse_int=str, parse_constant=str)


class _Repeating(dict[str, object]):
    """An object in which a key occurs twice."""

    key: str


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(fields := dict(pairs)) == len(pairs):
        return fields
    marked = _Repeating(fields)
    marked.key = str(repeated([key for key, _ in pairs]))
    return marked


def parse_json(text: str, file: str | None = None) -> Network:
    try:
        document = _Decoder(object_pairs_hook=_object).decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON: {error.msg}", Place(file, error.lineno, error.colno)) from None
    except RecursionError:
        raise LimitError("the JSON is nested too deeply", Place(file)) from None
    reader = _Reader(file)
    try:
        return reader.network(document)
    except ExactProbError as error:
        raise error if error.place else error.locate(Place.at(text, _offset(text, reader.path), file)) from None


def _offset(text: str, path: Path) -> int:
    """Where the value at a path starts."""
    decoder = _Decoder()

    def skip(offset: int) -> int:
        match = _PUNCTUATION.match(text, offset)
        return match.end() if match else offset

    offset = skip(0)
    for step in path:
        offset = skip(offset + 1)
        if isinstance(step, int):
            for _ in range(step):
                offset = skip(decoder.raw_decode(text, offset)[1])
            continue
        while (key := decoder.raw_decode(text, offset))[0] != step:
            offset = skip(decoder.raw_decode(text, skip(key[1]))[1])
        offset = skip(key[1])
    return offset


def _fields(value: object, what: str, allowed: Sequence[str] | None, required: Sequence[str] = ()) -> dict[str, object]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be an object, in {{ }}")
    if isinstance(value, _Repeating):
        raise InputError(f"{what} has the key {value.key[:40]!r} twice")
    for key in value:
        if allowed and key not in allowed:
            hint = suggestion(key, allowed) or f"; it may have {', '.join(allowed)}"
            raise InputError(f"{what} has the unknown key {key[:40]!r}{hint}")
    for key in required:
        if key not in value:
            raise InputError(f"{what} needs the key {key!r}")
    return value


def _list(value: object, what: str) -> list[object]:
    if not isinstance(value, list):
        raise InputError(f"{what} must be a list, in [ ]")
    return value


def _scalars(value: object, what: str) -> list[str]:
    items = _list(value, what)
    texts = [item for item in items if isinstance(item, str)]
    if len(texts) < len(items):
        raise InputError(f"{what} must be a list of strings or numbers")
    return texts


def _names(value: object, what: str) -> list[str]:
    return [to_name(name, what) for name in _scalars(value, what)]


def _float_set(vertices: Sequence[Sequence[mpq]]) -> CredalSet:
    """Floats are kept as they are, since rescaling them would make them look exact."""
    if len({len(vertex) for vertex in vertices}) != 1:
        raise InputError("a credal set needs vertices, all of one length")
    for vertex in vertices:
        rescale_distribution(vertex, "a distribution")
    return CredalSet.trusted(tuple(map(float, vertex)) for vertex in vertices)


class _Reader:
    """`path` leads to the value that is being read."""

    def __init__(self, file: str | None) -> None:
        self.file = file
        self.path: Path = ()
        self.assembly, self.numbers = Assembly(), NumberReader()
        self.ranges: dict[str, tuple[mpq, mpq]] = {}
        self.sets: SetMaker = CredalSet
        self.from_vertices: Callable[[Sequence[Sequence[mpq | str]]], CredalSet] = CredalSet
        self.rescaled: dict[str, None] = {}

    def network(self, given: object) -> Network:
        document = _fields(given, "a network", None)
        self._header(document)
        names, variables = [], []
        for number, listed in enumerate(_list(document["variables"], "'variables'")):
            self.path = ("variables", number)
            variable = _fields(listed, "a variable", _VARIABLE_KEYS, ("name", "states"))
            variables.append(variable)
            if type(variable["name"]) is not str:
                raise InputError("the name of a variable must be a string")
            names.append(to_name(variable["name"], "a variable"))
            self.assembly.declare(names[-1], _names(variable["states"], "'states'"))
        nodes = [self._node(("variables", number), name, variables[number]) for number, name in enumerate(names)]
        self.path = ()
        notes = (*_names(document.get("notes", []), "'notes'"), *rescaling_notes(list(self.rescaled)))
        checked = self.assembly.network(nodes, self.file)
        return Network.trusted(checked.nodes, parameters=self.ranges, notes=dict.fromkeys(notes))

    def _header(self, document: dict[str, object]) -> None:
        version = document.get("format")
        if version != FORMAT:
            newer = isinstance(version, str) and version.startswith("exactprob-network/")
            cause = f"this release reads {FORMAT}, not {version!s:.40}; upgrade exactprob"
            raise InputError(cause if newer else f'this is not a network: it needs "format": "{FORMAT}"')
        _fields(document, "the network", ("format", "arithmetic", "parameters", "notes", "variables"), ("variables",))
        if "parameters" in document:
            from exactprob.credal.parameters import checked_ranges

            self.path = ("parameters",)
            given = _fields(document["parameters"], "'parameters'", None)
            self.ranges = checked_ranges({name: self._numbers(ends, "a range") for name, ends in given.items()})
            self.sets = set_maker(self.ranges)
            self.from_vertices = self.sets.from_vertices
        if "arithmetic" in document:
            self.path = ("arithmetic",)
            if document["arithmetic"] != "float" or self.ranges:
                raise InputError("'arithmetic' can only be \"float\", in a network without parameters")
            self.from_vertices = _float_set

    def _node(self, path: Path, name: str, variable: dict[str, object]) -> Node:
        self.path = path
        family = self.assembly.family(name, _names(variable.get("parents", []), "'parents'"))
        if ("rows" in variable) == ("tables" in variable):
            raise InputError(f"variable {name!r} needs either 'rows' or 'tables'")
        if "rows" in variable:
            return family.node(self._rows((*path, "rows"), family, variable["rows"]))
        tables: list[tuple[Distribution, ...]] = []
        for number, table in enumerate(_list(variable["tables"], "'tables'")):
            rows = self._rows((*path, "tables", number), family, table)
            if not all(row.is_precise for row in rows):
                raise InputError(f"variable {name!r}: each row of a whole table must be one distribution")
            tables.append(tuple(row.vertices[0] for row in rows))
        return whole_tables(family.node(()), tables, self.from_vertices)

    def _rows(self, path: Path, family: Family, given: object) -> list[CredalSet]:
        self.path = path
        positions = [{state: position for position, state in enumerate(states)} for states in family.parent_states]
        rows: dict[int, CredalSet] = {}
        count = family.row_count
        for number, listed in enumerate(_list(given, "the rows")):
            self.path = (*path, number)
            index = number
            if "given" in (row := _fields(listed, "a row", _ROW_KEYS)):
                index = _row_index(family, positions, _names(row["given"], "'given'"))
            if index >= count:
                raise InputError(f"variable {family.name!r} has more than its {count:,} rows")
            if index in rows:
                raise InputError(f"{family.row_name(index)} is given twice")
            rows[index] = self.assembly.row(family, index, self._set, row)
            if rows[index].rescaled:
                self.rescaled[family.name] = None
        self.path = path
        if len(rows) < count:
            raise InputError(f"{family.row_name(next(i for i in range(count) if i not in rows))} is missing")
        return [rows[index] for index in range(count)]

    def _set(self, row: dict[str, object]) -> CredalSet:
        keys = row.keys() - {"given"}
        if keys not in _ROW_KINDS:
            raise InputError("give 'probabilities', 'vertices', 'lower' and 'upper', or 'coefficients' and 'bounds'")
        if "probabilities" in keys:
            return self.from_vertices([self._entries(row["probabilities"], "'probabilities'")])
        if "vertices" in keys:
            return self.from_vertices([self._entries(v, "a vertex") for v in _list(row["vertices"], "'vertices'")])
        if self.from_vertices is _float_set:
            raise InputError("a network of floats must give 'probabilities' or 'vertices'")
        if "lower" in keys:
            return self.sets.from_intervals(*(self._entries(row[end], repr(end)) for end in ("lower", "upper")))
        matrix = [self._numbers(line, "a row of coefficients") for line in _list(row["coefficients"], "'coefficients'")]
        return CredalSet.from_inequalities(matrix, self._numbers(row["bounds"], "'bounds'"))

    def _numbers(self, given: object, what: str) -> list[mpq]:
        return [self.numbers[entry] for entry in _scalars(given, what)]

    def _entries(self, given: object, what: str) -> Sequence[mpq | str]:
        return _scalars(given, what) if self.ranges else self._numbers(given, what)


def _row_index(family: Family, positions: list[dict[str, int]], labels: list[str]) -> int:
    if len(labels) != len(positions):
        raise InputError(f"'given' names {len(labels)} states, but {family.name!r} has {len(positions)} parents")
    index = 0
    for parent, known, label in zip(family.parents, positions, labels, strict=True):
        index = index * len(known) + (known[label] if label in known else find_state(parent, list(known), label))
    return index
