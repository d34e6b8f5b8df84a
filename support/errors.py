"""The errors that users see: one message with a place, a cause and what to do."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import NamedTuple


class Place(NamedTuple):
    """A position in an input. Lines and columns count from 1."""

    file: str | None = None
    line: int | None = None
    column: int | None = None

    @classmethod
    def at(cls, text: str, offset: int, file: str | None = None) -> Place:
        """The place of a character offset. It costs a scan, so keep offsets until an error needs one."""
        return cls(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file or "<input>", self.line, self.column) if part is not None)


class ExactProbError(Exception):
    """The base of every error that exactprob raises on purpose."""

    exit_status = 2

    def __init__(self, cause: str, place: Place | None = None) -> None:
        super().__init__(cause, place)
        self.cause = cause
        self.place = place

    def __str__(self) -> str:
        return self.cause if self.place is None else f"{self.place}: {self.cause}"

    def locate(self, place: Place) -> ExactProbError:
        """This error with a place, unless it has one already."""
        return type(self)(self.cause, self.place or place)


class InputError(ExactProbError, ValueError):
    """A file, program or argument is malformed, or asks for something unsupported."""


class ImpossibleEvidenceError(InputError):
    """The evidence has probability 0, so there is no posterior."""


class MissingExtraError(ExactProbError, ImportError):
    """An optional dependency is not installed."""


class LimitError(ExactProbError):
    """A limit on time, size or precision was reached with nothing to report."""

    exit_status = 3


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word: "; did you mean 'x'?", or nothing."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word[:200].casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{module.partition('.')[0]} is not installed; in the exactprob folder, run: pip install '.[{extra}]'"
        ) from error
