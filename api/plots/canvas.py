"""What all pictures share: the figure, its colours, users' names as labels, and saving."""

from __future__ import annotations

import io
from typing import Any

from matplotlib.figure import Figure

from exactprob.plots.files import picture_kind
from exactprob.reports.as_text import printable
from exactprob.support.files import PathLike, write_atomically

BLUE, PALE_BLUE, ORANGE, PALE_ORANGE, INK, GREY = "#2b6cb0", "#c9ddf2", "#c05621", "#fbe3c8", "#222222", "#8a8a8a"
DOTS_PER_INCH = 120
LONGEST_LABEL = 40

# Without a date, the same result gives the same file.
_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Picture(Figure):
    """A figure that Jupyter shows even when pyplot has not been loaded."""

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


def new_axes(width: float, height: float) -> Any:
    """The axes of a new figure of this size in inches."""
    axes = Picture(figsize=(width, height), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """A user's text, shortened to fit, in which Matplotlib will not look for mathematics."""
    text = printable(name)
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def encoded(figure: Any, kind: str) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=kind, dpi=DOTS_PER_INCH, metadata=_METADATA.get(kind))
    return data.getvalue()


def save(figure: Any, file: PathLike) -> None:
    write_atomically(file, encoded(figure, picture_kind(file)))
