"""The known-failures file: a case's id on each line, then optionally how it fails, then optionally a # comment."""

from __future__ import annotations

import os

from exactprob.oracle.verdicts import FAILURES, Verdict
from exactprob.support.errors import InputError, Place, suggestion
from exactprob.support.files import PathLike, read_text

Known = dict[str, frozenset[str]]


def read_known_failures(path: PathLike) -> Known:
    """The ways in which each listed case may fail."""
    known: Known = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        name, *ways = words
        for way in ways:
            if way.lower() not in FAILURES:
                hint = suggestion(way, FAILURES) or f"; use one of {', '.join(FAILURES)}, or start a comment with #"
                place = Place(os.fspath(path), number, line.index(way, line.index(name) + len(name)) + 1)
                raise InputError(f"{way[:40]!r} is not a way to fail{hint}", place)
        known[name] = known.get(name, frozenset()).union(map(str.lower, ways or FAILURES))
    return known


def in_light_of(known: Known, name: str, verdict: Verdict) -> Verdict:
    """A listed failure becomes "known". A listed case that does not fail is "stale": it would hide a relapse."""
    if name not in known or verdict.outcome == "damaged":
        return verdict
    if verdict.outcome in known[name]:
        return verdict._replace(outcome="known", message=f"{verdict.outcome}: {verdict.message}")
    if verdict.outcome in FAILURES:
        return verdict._replace(message=f"{verdict.message}; it is listed only as {' or '.join(sorted(known[name]))}")
    now = "passes" if verdict.outcome == "pass" else "is unsupported"
    return Verdict("stale", f"it {now} now; remove it from the known failures")
