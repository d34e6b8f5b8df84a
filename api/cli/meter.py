"""The progress line on a terminal. It is erased when the work ends."""

from __future__ import annotations

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn


class Meter:
    def __init__(self) -> None:
        self._line = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[figures]}"),
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
        )
        self._task = self._line.add_task("", total=None, figures="")
        self._line.start()

    def show(self, stage: str, done: int, total: int | None, seconds: float) -> None:
        count = f"{done:,} of {total:,}, " if total else f"{done:,}, " if done else ""
        self._line.tasks[0].total = total
        self._line.update(self._task, description=stage, completed=done, figures=f"{count}{seconds:.0f} s")
        self._line.refresh()

    def close(self) -> None:
        self._line.stop()
