"""Lists, arrays and data frames as plain Python, by what each kind of object is and never by what iterating it gives.

Neither pandas nor NumPy is imported for an object that does not come from it.
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from typing import TYPE_CHECKING, TypeAlias

from gmpy2 import mpq

from exactprob.exact.rationals import to_rational
from exactprob.support.errors import InputError
from exactprob.support.limits import MAX_NESTING

if TYPE_CHECKING:
    from pandas import Series

MISSING_WORDS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan"})

Numbers: TypeAlias = int | mpq | list["Numbers"] | None


def frame_columns(value: object) -> list[tuple[object, object]] | None:
    """The label and the content of each column of a data frame or a structured array; None for anything else."""
    if hasattr(value, "iloc") and hasattr(value, "items") and getattr(value, "ndim", 0) == 2:
        return list(value.items())
    fields = getattr(getattr(value, "dtype", None), "names", None) if getattr(value, "ndim", 0) else None
    # Arrow and Polars tables, which iterate by columns.
    labels = fields or getattr(value, "column_names", None) or getattr(value, "columns", None)
    if isinstance(labels, list | tuple) and hasattr(value, "__getitem__"):
        return [(label, value[label]) for label in labels]
    return None


def entries(value: object) -> list[object] | None:
    """The entries of a list-like object, one level deep; None for a scalar, text, a mapping or a set.

    A data frame of one column gives that column, and one of several gives its rows. Whatever an array or a frame
    marks as missing is None.

    >>> import numpy
    >>> entries(numpy.ma.masked_equal([3, -1], -1)), entries("text")
    ([3, None], None)
    """
    if isinstance(value, list | tuple | range):
        return list(value)
    if isinstance(value, str | bytes | bytearray | Mapping | Set | numbers.Number):
        return None
    if (labelled := frame_columns(value)) is not None:
        columns = [entries(column) or [] for _, column in labelled]
        return columns[0] if len(columns) == 1 else [list(row) for row in zip(*columns, strict=True)]
    if hasattr(value, "isna") and hasattr(value, "to_numpy") and getattr(value, "nlevels", 1) == 1:
        return _pandas_entries(value)
    for method in ("to_pylist", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "tolist") and hasattr(value, "is_Matrix"):
        return value.tolist()
    if hasattr(value, "__array__"):
        return _array_entries(value)
    return list(value) if isinstance(value, Iterable) else None


def _pandas_entries(value: Series) -> list[object]:
    """As arrays, integers and categories would turn into floats once an entry is missing."""
    values = getattr(value, "array", value)
    if hasattr(values, "categories"):
        # The code of a missing entry is −1.
        return list(map([*_pandas_entries(values.categories), None].__getitem__, values.codes.tolist()))
    is_float = values.dtype.kind == "f"
    cells = _array_entries(value.to_numpy(na_value=float("nan")) if is_float else value.to_numpy(dtype=object)) or []
    for index in values.isna().nonzero()[0].tolist():
        cells[index] = None
    return cells


def _array_entries(value: object) -> list[object] | None:
    import numpy

    array = numpy.asarray(value)
    if not array.ndim:
        return None
    hidden = getattr(value, "mask", None) if isinstance(value, numpy.ndarray) else None
    if array.ndim > 1:
        return list(array if hidden is None else numpy.ma.array(array, mask=hidden))
    # `tolist` would give a float32 digits that it does not print, and turn times into integers.
    if array.dtype.kind in "mM":
        cells = [None if text == "NaT" else text for text in map(str, array)]
    else:
        cells = list(array) if array.dtype.kind == "f" and array.itemsize != 8 else array.tolist()
    if hidden is None:
        return list(cells)
    return [None if gone else cell for cell, gone in zip(cells, numpy.broadcast_to(hidden, len(cells)), strict=True)]


def labelled_entries(value: object) -> list[tuple[object, object]] | None:
    """The labels and entries of a mapping or a pandas Series; None for anything else."""
    if isinstance(value, Mapping):
        return list(value.items())
    if hasattr(value, "iloc") and hasattr(value, "index") and getattr(value, "ndim", 0) == 1:
        return list(zip(value.index, entries(value) or (), strict=True))
    return None


def is_absent(value: object) -> bool:
    """Whether a scalar is None, a NaN, pandas' NA or NaT, or NumPy's masked constant."""
    if value is None or isinstance(value, str | int):
        return value is None
    if isinstance(value, Decimal):
        return value.is_nan()
    if isinstance(value, numbers.Real):
        return bool(value != value)
    markers = (("pandas", "NA"), ("pandas", "NaT"), ("numpy.ma", "masked"))
    return any(value is getattr(sys.modules.get(module), name, None) for module, name in markers)


def scalar(value: object) -> object:
    """A NumPy Boolean, or an array without dimensions, as the scalar that it is."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "__getitem__") and hasattr(value, "dtype"):
        return bool(value) if value.dtype.kind == "b" and not is_absent(value[()]) else value[()]
    return value


def exact_numbers(value: object, label: str, depth: int = 0) -> Numbers:
    """A user's number, or nested lists of them, exactly. A missing entry is None. `label` names it in an error.

    >>> exact_numbers([[1, 0.5], [True, "NA"]], "y")
    [[1, mpq(1,2)], [1, None]]
    """
    if type(value) is int:
        return value
    if depth < MAX_NESTING and (inner := entries(value)) is not None:
        return [exact_numbers(entry, f"{label}[{i}]", depth + 1) for i, entry in enumerate(inner)]
    value = scalar(value)
    if isinstance(value, bool):
        return int(value)
    if is_absent(value) or (isinstance(value, str) and value.strip().casefold() in MISSING_WORDS):
        return None
    try:
        number = to_rational(value)
    except InputError as error:
        raise InputError(f"in the data {label}: {error.cause}") from None
    except TypeError as error:
        raise TypeError(f"in the data {label}: {error}") from None
    return int(number) if number.denominator == 1 else number
