"""Strict JSON, for cases and replies alike."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable

from exactprob.support.errors import InputError, Place


def parse_json(text: str, file: str | None = None, *, number: Callable[[str], object] | None = None) -> object:
    """A document in which no key is repeated. `number` is given the text of each number, NaN included."""
    try:
        return json.loads(text, object_pairs_hook=_unique, parse_float=number, parse_int=number, parse_constant=number)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", Place(file, error.lineno, error.colno)) from None
    except RecursionError:
        raise InputError("this JSON is nested too deeply", Place(file)) from None
    except ValueError as error:
        raise InputError(str(error), Place(file)) from None


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:80]!r} is given twice")
    return members


def format_of(document: object) -> str:
    """The format that a document says it has, with its version; empty if it does not say."""
    return str(document.get("format", "")) if isinstance(document, dict) else ""
