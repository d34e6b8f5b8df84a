"""The kinds of picture file, known without loading Matplotlib so that a wrong name is refused before any work."""

from __future__ import annotations

import os

from exactprob.support.errors import InputError, Place
from exactprob.support.files import PathLike

KINDS = ("png", "svg", "pdf", "eps", "jpg", "jpeg")


def picture_kind(file: PathLike) -> str:
    kind = os.path.splitext(file)[1].lower().removeprefix(".")
    if kind not in KINDS:
        raise InputError("the name of a picture must end in .png, .svg, .pdf, .eps or .jpg", Place(os.fspath(file)))
    return kind
