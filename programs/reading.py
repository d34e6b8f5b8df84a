"""A program as users hand it over, in any of the three languages: as a function, as text, or as a file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from exactprob.programs.core.statements import Program
from exactprob.programs.language.parser import parse_program
from exactprob.support.arguments import check_word
from exactprob.support.files import PathLike, read_text

if TYPE_CHECKING:
    from exactprob.programs.models.primitives import BoundModel

Language = Literal["sgcl", "python", "psi"]
LANGUAGES: tuple[Language, ...] = ("sgcl", "python", "psi")
Given = Mapping[str, object] | None

_ENDINGS: dict[Language, str] = {"sgcl": r"\.sgcl", "python": r"\.py(:\w+)?", "psi": r"\.psi"}


class Bound(Protocol):
    """A model with its arguments."""

    @property
    def arguments(self) -> tuple[object, ...]: ...


ProgramLike: TypeAlias = PathLike | Callable[..., object] | Bound


def language_and_file(source: PathLike, language: Language | None) -> tuple[Language, str | None]:
    """A Path is a file, and so is one line that ends as a file of the language does, since no program ends so."""
    if language is not None:
        check_word("language", language, LANGUAGES)
    name, is_path = os.fspath(source), isinstance(source, os.PathLike)
    if is_path or ("\n" not in name and "#" not in name and " //" not in name):
        for own in [language] if language else LANGUAGES:
            if re.search(f"{_ENDINGS[own]}$", name[-300:], re.IGNORECASE):
                return own, name
    return language or "sgcl", name if is_path else None


def python_model(source: ProgramLike, language: Language | None, data: Given) -> BoundModel | None:
    """The model with its arguments, if a program is in Python. Only that is run as code."""
    language, file = language_and_file(source, language) if isinstance(source, (str, os.PathLike)) else ("python", None)
    if language != "python":
        return None
    from exactprob.programs.models.primitives import BoundModel
    from exactprob.programs.models.reading import bound_model, model_in_file, model_in_text

    if isinstance(source, (str, os.PathLike)):
        return bound_model(model_in_file(file) if file else model_in_text(str(source)), data)
    if not callable(source) and not isinstance(source, BoundModel):
        raise TypeError(f"a program is a model, text or a Path, not {type(source).__name__}")
    return bound_model(source, data)


def read_program(source: ProgramLike, language: Language | None, settings: Given, data: Given) -> Program:
    for name, given in (("settings", settings), ("data", data)):
        if given is not None and not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
            raise TypeError(f"{name} must be a mapping from names to values")
    if (model := python_model(source, language, data)) is not None:
        from exactprob.programs.models.reading import lower_model

        return lower_model(model, settings=settings)
    assert isinstance(source, (str, os.PathLike))
    language, file = language_and_file(source, language)
    text = read_text(file) if file else str(source)
    if language == "psi":
        from exactprob.programs.models.psi.reading import lower_psi

        return lower_psi(text, file, settings=settings, data=data)
    return parse_program(text, file, settings=settings, data=data)
