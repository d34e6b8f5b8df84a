"""A program as users hand it over: as text, or as a file."""

from __future__ import annotations

import os

from exactprob.support.files import PathLike, read_text


def text_and_file(source: PathLike) -> tuple[str, str | None]:
    if isinstance(source, os.PathLike):
        return read_text(source), os.fspath(source)
    if not isinstance(source, str):
        raise TypeError(f"a program is text or a Path, not {type(source).__name__}")
    if source.lower().endswith(".sgcl") and "\n" not in source and "#" not in source:
        # No program ends in this way, so it can only be a file's name.
        return read_text(source), source
    return source, None
