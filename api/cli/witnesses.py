"""Saving the Bayesian networks that attain a query's bounds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from exactprob.credal.formats.files import write_network
from exactprob.credal.inference.results import Bounds, QueryResult
from exactprob.support.errors import InputError
from exactprob.support.files import make_folder
from exactprob.support.progress import report

_SUFFIXES = {"bayes": "uai"}
_LONGEST_NAME = 25


def save_witnesses(answer: QueryResult | Bounds, document: dict[str, Any], folder: str, format: str) -> None:
    """Write each witness as VARIABLE=STATE.lower or .upper, and name the files in the answer's document."""
    entries = list(_entries(answer, document))
    if any(bounds.lower_witness is None or bounds.upper_witness is None for _, bounds, _ in entries):
        raise InputError("this answer has no witnesses to save")
    make_folder(folder)
    notes: dict[str, None] = {}
    taken: set[str] = set()
    for number, (stem, bounds, entry) in enumerate(entries):
        report("saving witnesses", number, len(entries))
        # Different names may come out alike, above all where the file system ignores case.
        stem += f"~{number}" if stem.casefold() in taken else ""
        taken.add(stem.casefold())
        entry["witnesses"] = {}
        for side, witness in (("lower", bounds.lower_witness), ("upper", bounds.upper_witness)):
            assert witness is not None
            entry["witnesses"][side] = path = os.path.join(folder, f"{stem}.{side}.{_SUFFIXES.get(format, format)}")
            notes.update(dict.fromkeys(write_network(witness.network(), path, format)))
    document["notes"] += [f"saved {2 * len(entries):,} witnesses in {folder}", *notes]


def _entries(answer: QueryResult | Bounds, document: dict[str, Any]) -> Iterator[tuple[str, Bounds, dict[str, Any]]]:
    if isinstance(answer, Bounds):
        yield "witness", answer, document
        return
    for name, states in answer.bounds.items():
        for state, bounds in states.items():
            yield f"{_safe(name)}={_safe(state)}", bounds, document["bounds"][name][state]


def _safe(name: str) -> str:
    return re.sub(r"\W", "_", name)[:_LONGEST_NAME]
