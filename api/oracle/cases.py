"""A case: a model, a query and the proved answer, and the JSON file that holds them."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from gmpy2 import mpq

from exactprob.exact.rationals import parse_rational
from exactprob.exact.values import Value
from exactprob.oracle.documents import format_of, parse_json
from exactprob.oracle.limits import MAX_EXACT_CHARACTERS
from exactprob.support.errors import ExactProbError, InputError, Place
from exactprob.support.files import PathLike, read_text, write_atomically

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

FAMILY = "exactprob-case/"
FORMAT = FAMILY + "1"
KINDS = ("programs", "bayes", "credal", "polytrees", "posteriors")
DIGITS = 40
MOMENTS = ("mean", "variance")
PROGRAM_PARTS = ("evidence", *MOMENTS, "masses")
ENDINGS = {
    "sgcl": ".sgcl",
    "bif": ".bif",
    "xmlbif": ".xml",
    "bayes": ".uai",
    "v-credal": ".uai",
    "h-credal": ".uai",
    "bif-min": ".min.bif",
    "bif-max": ".max.bif",
    "json": ".network.json",
}


class Entry(TypedDict):
    """A value as a case holds it."""

    exact: str | None
    decimal: str | None
    enclosure: list[str] | None
    status: str


class Truth(NamedTuple):
    """The proved bounds of one quantity, equal if it is precise. `doubt` is the relative error of the digits."""

    lower: mpq
    upper: mpq
    doubt: mpq


@dataclass(frozen=True)
class Case:
    """One question with its proved answer. `texts` holds the model in each format, the main one first."""

    id: str
    kind: str
    features: tuple[str, ...] = field(repr=False)
    query: Mapping[str, Any] = field(repr=False)
    expected: Mapping[str, Any] = field(repr=False)
    texts: Mapping[str, str] = field(repr=False)
    folder: Path | None = field(default=None, compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        return self.id

    def __hash__(self) -> int:
        return hash(self.checksum)

    @property
    def question(self) -> str:
        """The query in a few words."""
        if self.kind == "programs":
            return f"the posterior of {self.query['variable']}"
        if self.kind == "posteriors":
            return f"the posterior of {', '.join(self.query['results'])}"
        given = ", ".join(f"{name} = {state}" for name, state in self.query["evidence"].items())
        return f"P({self.query['target']}{given and ' | ' + given})"

    @property
    def format(self) -> str:
        """The format of the main model file."""
        return next(iter(self.texts))

    @property
    def text(self) -> str:
        """The main model file's text."""
        return self.texts[self.format]

    @property
    def path(self) -> Path:
        """The case's JSON file."""
        return (self.folder or Path()) / f"{self.id}.json"

    @property
    def files(self) -> dict[str, Path]:
        """The model's file in each format."""
        return {format: self.path.with_name(self.id + ENDINGS[format]) for format in self.texts}

    @property
    def model(self) -> Path:
        """The main model file."""
        return self.files[self.format]

    @cached_property
    def checksum(self) -> str:
        """Covers the case and its model files, but not what editors and version control do to line ends."""
        lines = {format: [*map(str.rstrip, text.rstrip().split("\n"))] for format, text in self.texts.items()}
        content = json.dumps([self._content(), lines], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    def _content(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            "id": self.id,
            "kind": self.kind,
            "features": list(self.features),
            "model": self.model.name,
            "files": {format: path.name for format, path in self.files.items()},
            "query": self.query,
            "expected": self.expected,
        }

    def document(self) -> dict[str, object]:
        return {**self._content(), "checksum": self.checksum}

    def truths(self) -> dict[tuple[str, ...], Truth]:
        """What a reply must give, by its place: ("mean",), ("mean", "x"), ("masses", "3"), ("states", "a")."""
        if self.kind == "programs":
            values = [((part,), value) for part, value in self.expected.items() if part != "masses"]
            masses = [(("masses", count), value) for count, value in self.expected["masses"].items()]
            return {place: truth_of(value) for place, value in values + masses}
        if self.kind == "posteriors":
            marginals = self.expected["marginals"].items()
            return {(part, name): truth_of(own[part]) for name, own in marginals for part in MOMENTS if part in own}
        if self.kind == "bayes":
            points = self.expected["probabilities"]
            return {("states", state): truth_of(points[state]) for state in self.query["states"]}
        ends = self.expected["bounds"]
        return {("states", state): _bounds(**ends[state]) for state in self.query["states"]}

    def log_density(self, xp: ModuleType | None = None) -> Callable[..., ArrayLike]:
        """Of a `posteriors` case, up to a constant, as a function of its unknowns. `xp` is NumPy or `jax.numpy`."""
        if self.kind != "posteriors":
            raise InputError(f"only a case of the kind posteriors has a log density, and {self.id} is not one")
        import numpy

        from exactprob.oracle.densities import density_function

        return density_function(self.query["log_density"], self.query["unknowns"], self.query["data"], xp or numpy)

    def named(self, stem: str) -> Case:
        """This case under a name that no different case has."""
        return replace(self, id=f"{stem}-{self.checksum[:6]}", folder=None)


def value_entry(value: Value, longest: int = MAX_EXACT_CHARACTERS, proved_digits: int = DIGITS) -> Entry:
    if ends := value.enclosure(proved_digits):
        return Entry(exact=None, decimal=value.decimal(proved_digits), enclosure=list(ends), status="enclosed")
    return Entry(exact=value.text(longest), decimal=value.decimal(DIGITS), enclosure=None, status="exact")


def truth_of(entry: Entry) -> Truth:
    if ends := entry.get("enclosure"):
        low, high = map(parse_rational, ends)
        return Truth(middle := (low + high) / 2, middle, middle and (high - middle) / abs(middle))
    try:
        number, doubt = parse_rational(entry["exact"] or ""), mpq(0)
    except InputError:
        number, doubt = parse_rational(entry["decimal"] or ""), mpq(10) ** (1 - DIGITS)
    return Truth(number, number, doubt)


def _bounds(lower: Entry, upper: Entry) -> Truth:
    least, most = truth_of(lower), truth_of(upper)
    return Truth(least.lower, most.upper, max(least.doubt, most.doubt))


def read_case(path: PathLike) -> Case:
    """The case in a JSON file. A case or model file that was changed after it was written is an error."""
    return case_from(parse_json(read_text(path), os.fspath(path)), Path(path))


def case_from(document: Any, path: Path) -> Case:
    place = Place(str(path))
    if format_of(document) != FORMAT:
        newer = format_of(document).startswith(FAMILY)
        raise InputError("this case needs a newer exactprob" if newer else "this is not an oracle case", place)
    if document.get("id") != path.stem:
        raise InputError(f"the case was renamed; its file must be called {document.get('id')!s:.200}.json", place)
    try:
        formats = sorted(document["files"], key=lambda format: document["files"][format] != document["model"])
        texts = {format: read_text(path.with_name(path.stem + ENDINGS[format])) for format in formats}
        parts = document["kind"], tuple(document["features"]), document["query"], document["expected"]
        case = Case(path.stem, *parts, texts, path.parent.absolute())
        is_whole = case.document() == document
    except (KeyError, TypeError, StopIteration, RecursionError):
        is_whole = False
    if not is_whole:
        raise InputError("the case or its model was changed after it was written, so its answer is not proved", place)
    return case


def write_case(case: Case, folder: Path) -> Case:
    """Write the files that are missing, the JSON last, so that a case is whole or absent. Nothing is replaced."""
    case = replace(case, folder=folder.absolute())
    contents = {case.files[format]: text for format, text in case.texts.items()}
    contents[case.path] = json.dumps(case.document(), indent=2) + "\n"
    taken = {path for path in contents if os.path.lexists(path)}
    for path in sorted(taken):
        if not _holds(path, contents[path]):
            cause = "a different file has this name, and is left as it is; move it away, or choose another folder"
            raise InputError(cause, Place(str(folder / path.name)))
    for path, text in contents.items():
        if path not in taken:
            write_atomically(path, text)
    return case


def _holds(path: Path, text: str) -> bool:
    with suppress(ExactProbError):
        return path.is_file() and read_text(path) == text
    return False


@contextmanager
def on_disk(case: Case) -> Iterator[Case]:
    """The case where it lies, or a copy for the time being if this machine does not have it."""
    try:
        is_here = case.folder is not None and read_case(case.path).checksum == case.checksum
    except ExactProbError:
        is_here = False
    if is_here:
        yield case
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield write_case(case, Path(folder))
