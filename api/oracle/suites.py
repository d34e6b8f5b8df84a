"""A suite: a folder of cases, with a plan for each seeded series so that a missing case is noticed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from exactprob.oracle.cases import ENDINGS, FAMILY, KINDS, Case, case_from
from exactprob.oracle.documents import format_of, parse_json
from exactprob.oracle.features import FEATURES
from exactprob.oracle.limits import DEFAULT_SIZE, MAX_CASE_SIZE, MAX_CASES, MAX_SEED
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion
from exactprob.support.files import PathLike, read_text, write_atomically
from exactprob.support.progress import report

PLAN_FORMAT = "exactprob-suite/1"
PLAN_ENDING = ".suite"
# Each kind starts at 1, and is raised whenever a seed comes to mean other cases, so that two series are never mixed.
GENERATORS = {"programs": 2}


@dataclass(frozen=True)
class Plan:
    """A seeded series of cases. Each depends on its own number and not on `count`."""

    kind: str
    count: int
    seed: int = 0
    size: int = DEFAULT_SIZE
    generator: int = 0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            hint = suggestion(str(self.kind), KINDS) or f"; the kinds are {', '.join(KINDS)}"
            raise InputError(f"there is no kind {self.kind!r}{hint}")
        object.__setattr__(self, "generator", self.generator or GENERATORS.get(self.kind, 1))
        for name, least, most in (("count", 1, MAX_CASES), ("seed", 0, MAX_SEED), ("size", 2, MAX_CASE_SIZE)):
            if type(number := getattr(self, name)) is not int:
                raise TypeError(f"{name} must be a whole number, got {number!r:.60}")
            if not least <= number <= most:
                raise InputError(f"the {name} must be from {least} to {most:,}")

    @property
    def name(self) -> str:
        return f"{self.kind}-s{self.seed}"

    def case_id(self, index: int) -> str:
        return f"{self.name}-{index:04}"


def read_plan(path: Path) -> Plan:
    document = parse_json(read_text(path), str(path))
    try:
        if isinstance(document, dict) and format_of(document) == PLAN_FORMAT:
            del document["format"]
            return Plan(**document)
    except (TypeError, InputError):
        pass
    raise InputError("this is not the plan of a suite, or it needs a newer exactprob", Place(str(path)))


def record_plan(plan: Plan, folder: Path) -> None:
    """Say which cases the folder must hold, before any is written. A series may grow, but not change."""
    path = folder / (plan.name + PLAN_ENDING)
    if os.path.lexists(path):
        earlier = read_plan(path)
        if (earlier.size, earlier.generator) != (plan.size, plan.generator):
            other = f"size {earlier.size}" if earlier.size != plan.size else "another release of exactprob"
            raise InputError(f"this seed's cases were made with {other}; choose another folder", Place(str(path)))
        if earlier.count >= plan.count:
            return
    write_atomically(path, json.dumps({"format": PLAN_FORMAT, **asdict(plan)}) + "\n")


def file_names(folder: PathLike) -> list[str]:
    """The names in a folder, in order, without hidden files."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read the folder: {error.strerror}", Place(os.fspath(folder))) from None


class Suite(NamedTuple):
    """The whole cases of a folder, and what is wrong with each of the others."""

    cases: list[Case]
    damaged: dict[str, str]


def read_suite(folder: PathLike) -> Suite:
    """Every case in a folder. Other files, and folders inside it, are passed over."""
    names = file_names(folder)
    suite, present = Suite([], {}), set(names)
    for done, name in enumerate(names):
        report("reading the cases", done, len(names))
        path = Path(folder, name)
        try:
            if path.suffix.lower() == ".json" and path.is_file() and (case := _case_in(path, present)):
                suite.cases.append(case)
        except ExactProbError as error:
            suite.damaged[path.stem] = str(error)
    found = {case.id for case in suite.cases}
    for path in (Path(folder, name) for name in names if name.endswith(PLAN_ENDING)):
        try:
            plan = read_plan(path)
        except ExactProbError as error:
            suite.damaged[path.name] = str(error)
            continue
        absent = f"{path.name} lists this case, but it is not there; run `oracle generate` again to finish the suite"
        for case_id in map(plan.case_id, range(plan.count)):
            if case_id not in found:
                suite.damaged.setdefault(case_id, absent)
    return suite


def _case_in(path: Path, names: set[str]) -> Case | None:
    text = ""
    try:
        document = parse_json(text := read_text(path), str(path))
    except ExactProbError:
        if FAMILY in text or any(path.stem + ending in names for ending in ENDINGS.values()):
            raise
        return None
    is_case = format_of(document).startswith(FAMILY) or (isinstance(document, dict) and "checksum" in document)
    return case_from(document, path) if is_case else None


def select(suite: Suite, only: str | Iterable[str] = (), skip: str | Iterable[str] = ()) -> list[Case]:
    """The cases that have every tag in `only` and none in `skip`. A case's kind and its id are tags too."""
    tags = [{case.id, case.kind, *case.features} for case in suite.cases]
    known = {*KINDS, *FEATURES, *suite.damaged}.union(*tags)
    wanted, unwanted = _tags(only, known), _tags(skip, known)
    return [case for case, own in zip(suite.cases, tags, strict=True) if wanted <= own and unwanted.isdisjoint(own)]


def _tags(given: str | Iterable[str], known: set[str]) -> set[str]:
    tags = {tag for item in ([given] if isinstance(given, str) else given) for tag in re.findall(r"[^,\s]+", item)}
    for tag in sorted(tags - known):
        raise InputError(f"there is no feature, kind or case {tag[:80]!r}{suggestion(tag, known)}")
    return tags
