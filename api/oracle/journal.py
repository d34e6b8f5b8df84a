"""The verdicts so far, kept in a file so that an interrupted check can resume."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from exactprob.oracle.cases import Case
from exactprob.oracle.verdicts import Difference, Verdict
from exactprob.support.errors import InputError, Place
from exactprob.support.files import PathLike, read_text, write_atomically

FORMAT = "exactprob-journal/1"


class Journal(NamedTuple):
    """`earlier` holds an interrupted run's verdicts, by each case's checksum."""

    earlier: dict[str, Verdict]
    record: Callable[[Case, Verdict], None]


@contextmanager
def journal_at(path: PathLike | None, settings: str) -> Iterator[Journal]:
    """The file is removed once the block ends well, so that a finished run never speaks for a later engine."""
    if path is None:
        yield Journal({}, lambda case, verdict: None)
        return
    place, heading = Place(os.fspath(path)), json.dumps({"format": FORMAT, "settings": settings})
    if not os.path.lexists(path):
        write_atomically(path, heading)
    first, *lines = read_text(path).split("\n") if os.path.isfile(path) else [""]
    if first != heading:
        what = "the journal of a check with other options" if FORMAT in first else "not the journal of a check"
        raise InputError(f"this file is {what}, and is left as it is; remove it, or name another", place)

    def record(case: Case, verdict: Verdict) -> None:
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([case.checksum, *verdict]))
        except OSError as error:
            raise InputError(f"cannot write the file: {error.strerror}", place) from None

    yield Journal(dict(_entries(lines)), record)
    with suppress(FileNotFoundError):
        os.remove(path)


def _entries(lines: list[str]) -> Iterator[tuple[str, Verdict]]:
    for line in lines:
        # A line that was cut short is of a case that must be run again.
        with suppress(ValueError, TypeError):
            checksum, outcome, message, differences, claim, gap = json.loads(line)
            yield checksum, Verdict(outcome, message, tuple(Difference(*each) for each in differences), claim, gap)
