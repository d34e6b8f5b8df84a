"""Users' draws, in any of their usual containers, as one array of chains × draws for each result."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.credal.variables import repeated
from exactprob.exact.rationals import to_rational
from exactprob.notation.containers import frame_columns
from exactprob.support.errors import InputError, suggestion

Floats: TypeAlias = NDArray[np.float64]
Entries: TypeAlias = NDArray[np.generic]

_SHORTEST_CHAIN = 8
_ELEMENT = re.compile(r"(.+?)((?:\[[0-9]+(?:, ?[0-9]+)*\])+)")


def name_of(key: object) -> str:
    """A result inside a list has a path for its key: ("theta", 2) is theta[2]."""
    first, *others = key if isinstance(key, tuple) and key else (key,)
    return f"{first}{''.join(f'[{other}]' for other in others)}"


def named_parts(samples: object) -> dict[str, object] | None:
    """The parts of a dict, a table, ArviZ's data, a named tuple or a list of records. None if it has no names."""
    if frame_columns(samples) is None:
        samples = getattr(samples, "posterior", samples)
    labelled = _labelled(samples)
    if labelled is None and isinstance(samples, Sequence) and samples and _labelled(samples[0]) is not None:
        draws = [dict(_labelled(draw) or ()) for draw in samples]
        if any(draw.keys() != draws[0].keys() for draw in draws):
            raise InputError("the draws must all have the same names")
        labelled = [(key, [draw[key] for draw in draws]) for key in draws[0]]
    if labelled is None:
        return None
    if (twice := repeated([name_of(key) for key, _ in labelled])) is not None:
        raise InputError(f"the draws have two parts called {twice!r}")
    return {name_of(key): part for key, part in labelled}


def _labelled(given: object) -> list[tuple[object, object]] | None:
    if isinstance(given, tuple) and hasattr(given, "_asdict"):
        given = given._asdict()
    return list(given.items()) if isinstance(given, Mapping) else frame_columns(given)


def chains_by_name(samples: object, names: Sequence[str]) -> dict[str, Entries]:
    """Without names, several results lie along the last axis. `theta[2]` is also found in an array `theta`."""
    if (parts := named_parts(samples)) is not None:
        return {name: as_chains(_part(parts, name), f"the draws of {name}") for name in names}
    array = _array(samples, "the draws")
    if len(names) == 1:
        return {names[0]: as_chains(array, "the draws")}
    if array.ndim < 2 or array.shape[-1] != len(names):
        raise InputError(f"give the draws of {', '.join(names)} by name, or along the last axis; got {array.shape}")
    return {name: as_chains(array[..., place], "the draws") for place, name in enumerate(names)}


def _part(parts: Mapping[str, object], name: str) -> object:
    if name in parts:
        return parts[name]
    if (element := _ELEMENT.fullmatch(name)) and element[1] in parts:
        array, index = _array(parts[element[1]], f"the draws of {name}"), [*map(int, re.findall("[0-9]+", element[2]))]
        if array.ndim > len(index) and all(map(int.__lt__, index, array.shape[-len(index) :])):
            return functools.reduce(lambda own, place: own[..., place], reversed(index), array)
    hint = suggestion(name, parts) or f"; there are draws of {', '.join(parts)[:200] or 'nothing'}"
    raise InputError(f"there are no draws of {name!r}{hint}")


def _array(given: object, what: str) -> Entries:
    if isinstance(given, str | bytes | set | frozenset):
        raise TypeError(f"{what} must be a list or an array, not {type(given).__name__}")
    if {"chain", "draw"} <= set(getattr(given, "dims", ())):
        given = given.transpose("chain", "draw", ...)  # type: ignore[attr-defined]
    if isinstance(given, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(given), np.array(None), given.data)
    try:
        array = np.asarray(list(given) if isinstance(given, Iterator | ValuesView) else given)
    except ValueError:
        raise InputError(f"{what} must be chains of one length") from None
    # NumPy would turn the numbers beside a text into text.
    return np.asarray(given, object) if array.dtype.kind == "U" and isinstance(given, list | tuple) else array


def as_chains(given: object, what: str) -> Entries:
    array = _array(given, what)
    if array.ndim == 1 or (array.ndim == 2 and array.shape[1] == 1):
        return array.reshape(1, -1)
    if array.ndim != 2 or (len(array) > _SHORTEST_CHAIN > array.shape[1]):
        raise InputError(f"{what} must be one list, or one row for each chain, and not of shape {array.shape}")
    return array


def as_floats(entries: Entries, what: str) -> Floats:
    """A missing entry is NaN."""
    if entries.dtype.kind in "biuf":
        return entries.astype(float)
    return np.array([_float(entry, what) for entry in entries.flat], float).reshape(entries.shape)


def _float(entry: object, what: str) -> float:
    if is_missing(entry):
        return math.nan
    if isinstance(entry, np.complexfloating | np.timedelta64 | np.datetime64):
        raise InputError(f"{what} must be real numbers, and one is {entry!r:.60}")
    try:
        return float(to_rational(entry) if isinstance(entry, str) and "/" in entry else entry)  # type: ignore[arg-type]
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers, and one is {entry!r:.60}") from None


def is_missing(entry: object) -> bool:
    return entry is None or type(entry).__name__ == "NAType" or (isinstance(entry, float) and math.isnan(entry))


def aligned(weights: object, samples: object) -> object:
    """Pandas weights that have the labels of the draws in another order go with those labels."""
    if not (hasattr(weights, "reindex") and hasattr(weights, "iloc") and hasattr(samples, "iloc")):
        return weights
    own, labels = weights.index, samples.index  # type: ignore[attr-defined]
    is_reordered = own.is_unique and labels.is_unique and len(own) == len(labels) and own.isin(labels).all()
    return weights.reindex(labels) if is_reordered else weights


def checked_weights(weights: object, shape: tuple[int, ...]) -> Floats:
    """Weights with mean 1, or NaN where they are not finite or all 0."""
    if weights is None:
        return np.ones(shape)
    own = as_floats(as_chains(weights, "the weights"), "the weights")
    if own.shape != shape:
        raise InputError(f"there must be one weight for each draw, but their shapes are {own.shape} and {shape}")
    if (own < 0).any():
        raise InputError("a weight is negative; for log weights, give exp(w - max(w))")
    with np.errstate(all="ignore"):
        own = own / own.max(initial=0)
        return own / (own.sum() / max(own.size, 1))
