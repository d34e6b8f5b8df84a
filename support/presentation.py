"""How results get tables and pictures without importing the code that makes them.

A result class inherits `Presentable`. The package's front door says, through `present_with`, who does the work.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Presenter(Protocol):
    def written(self, subject: object, format: str, **options: object) -> str: ...

    def frame(self, subject: object) -> DataFrame: ...

    def plot(self, subject: object, file: str | os.PathLike[str] | None, **options: object) -> Figure: ...


_load_presenter: Callable[[], Presenter]


def present_with(load: Callable[[], Presenter]) -> None:
    """Name the presenter. `load` is not called until something is shown."""
    global _load_presenter
    _load_presenter = load


class Drawable:
    """Something with a picture, and with a display in Jupyter."""

    __slots__ = ()

    def plot(self, file: str | os.PathLike[str] | None = None, **options: object) -> Figure:
        """Draw this and return the Matplotlib figure. `file` saves it; `ax=` draws on axes of your own."""
        return _load_presenter().plot(self, file, **options)

    def _repr_html_(self) -> str:
        return _load_presenter().written(self, "html")


class Presentable(Drawable):
    """A result that can be written as the command line writes it. The options are `digits=` and `full=`."""

    __slots__ = ()

    def to_text(self, **options: object) -> str:
        return _load_presenter().written(self, "text", **options)

    def to_json(self, **options: object) -> str:
        return _load_presenter().written(self, "json", **options)

    def to_csv(self, **options: object) -> str:
        return _load_presenter().written(self, "csv", **options)

    def to_latex(self, **options: object) -> str:
        return _load_presenter().written(self, "latex", **options)

    def __str__(self) -> str:
        return self.to_text().rstrip()


class Tabular(Presentable):
    """A result that has rows."""

    __slots__ = ()

    def to_frame(self) -> DataFrame:
        """The rows as a pandas DataFrame. Numbers stay exact; `.astype(float)` rounds a column."""
        return _load_presenter().frame(self)
