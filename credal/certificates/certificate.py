"""A certificate as users hold it."""

from __future__ import annotations

from dataclasses import dataclass

from exactprob.support.files import PathLike, write_atomically


@dataclass(frozen=True, repr=False)
class Certificate:
    """A proof of some bounds, as JSON `text` in the format exactprob-certificate/1."""

    text: str

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.text)

    def check(self) -> list[str]:
        """Run the checker, and return the claims that it has proved, one a line."""
        from exactprob.credal.certificates.checker import check

        return check(self.text.encode())

    def to_json(self) -> str:
        return self.text

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Certificate of {len(self.text):,} bytes>"
