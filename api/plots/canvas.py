"""What all pictures share: the figure, its colours, users' names as labels, and saving."""

from __future__ import annotations

import io
import textwrap

from matplotlib.axes import Axes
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


def new_axes(width: float, height: float) -> Axes:
    """The axes of a new figure of this size in inches."""
    return new_panels(1, width, height)[0]


def new_panels(count: int, width: float, height: float) -> list[Axes]:
    """Axes of this size each, in one new figure, three to a row."""
    columns, rows = min(count, 3), -(-count // 3)
    figure = Picture(figsize=(width * columns, height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return panels


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """A user's text, shortened to fit, in which Matplotlib will not look for mathematics."""
    text = printable(name)
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """A user's text in full, on as many lines as it needs."""
    return "\n".join(label(line, len(line)) for line in textwrap.wrap(printable(text), width))


def set_title(ax: Axes, text: str, points: float = 11) -> None:
    """A title that wraps to the width of its axes. A figure of our own grows by the added lines."""
    figure = ax.figure
    # Labels on either side take room from the axes, and a character is a little over half a point size wide.
    inches = 0.75 * ax.bbox.width / figure.dpi
    title = wrapped(text, max(int(inches * 72 / (0.6 * points)), 20))
    if isinstance(figure, Picture):
        added = title.count("\n") - ax.get_title().count("\n")
        figure.set_figheight(figure.get_figheight() + added * 1.25 * points / 72)
    ax.set_title(title, fontsize=points)


def encoded(figure: Figure, kind: str) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=kind, dpi=DOTS_PER_INCH, metadata=_METADATA.get(kind))
    return data.getvalue()


def save(figure: Figure, file: PathLike) -> None:
    write_atomically(file, encoded(figure, picture_kind(file)))
