"""A stream of tokens separated by white space, as the UAI formats are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice

from gmpy2 import mpq

from exactprob.credal.formats.numbers import NumberReader
from exactprob.support import progress
from exactprob.support.errors import ExactProbError, InputError, Place

_COMMENT = re.compile(r"(?:#|//).*")
_SPACE = re.compile(r"\s")
_TOKEN = re.compile(r"\S+")
_CHUNK = 2**18
_LONGEST_COUNT = 30


class Tokens:
    """Places are found only when an error needs one, from `position`: the number of tokens taken so far."""

    def __init__(self, text: str, file: str | None) -> None:
        self._text = _COMMENT.sub("", text) if "#" in text or "//" in text else text
        self._file = file
        self._stream = chain.from_iterable(map(str.split, self._chunks()))
        self.reader = NumberReader()
        self.position = 0

    def _chunks(self) -> Iterator[str]:
        start, text = 0, self._text
        while start < len(text):
            progress.report("reading the file", start, len(text))
            space = _SPACE.search(text, start + _CHUNK)
            end = space.start() if space else len(text)
            yield text[start:end]
            start = end

    def lines(self) -> list[list[str]]:
        """All tokens, by the lines that have any."""
        return list(filter(None, map(str.split, self._text.split("\n"))))

    def place(self, position: int) -> Place:
        token = next(islice(_TOKEN.finditer(self._text), position, None), None)
        return Place.at(self._text, token.start() if token else len(self._text.rstrip()), self._file)

    def error(self, cause: str) -> InputError:
        """An error at the token that was taken last."""
        return InputError(cause, self.place(self.position - 1))

    @contextmanager
    def located(self) -> Iterator[None]:
        """Give any error without a place that of the token taken last."""
        try:
            yield
        except ExactProbError as error:
            raise error if error.place else error.locate(self.place(max(self.position - 1, 0))) from None

    def take(self, count: int, what: str) -> list[str]:
        tokens = list(islice(self._stream, count))
        self.position += len(tokens)
        if len(tokens) < count:
            raise InputError(f"the file ends too early: expected {what}", self.place(self.position))
        return tokens

    def word(self, what: str) -> str:
        return self.take(1, what)[0]

    def whole(self, what: str) -> int:
        return self.as_whole(self.word(what), what)

    def as_whole(self, token: str, what: str) -> int:
        if not (token.isascii() and token.isdigit() and len(token) <= _LONGEST_COUNT):
            raise self.error(f"expected {what}, a whole number, but found {token[:40]!r}")
        return int(token)

    def numbers(self, count: int, what: str) -> list[mpq]:
        values: list[mpq] = []
        tokens = self.take(count, what)
        try:
            values.extend(map(self.reader.__getitem__, tokens))
        except ExactProbError as error:
            raise error.locate(self.place(self.position - count + len(values))) from None
        return values

    def finish(self, last: str) -> None:
        if (token := next(self._stream, None)) is not None:
            self.position += 1
            raise self.error(f"{token[:40]!r} follows {last}; a count before it may be too small")
