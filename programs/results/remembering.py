"""Answers that are computed once, under the time limit and the clock."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Hashable
from typing import Concatenate, ParamSpec, TypeVar, cast

from exactprob.programs.core.solutions import Options
from exactprob.support.progress import time_limited


class Remembering:
    """`known` has the answers so far, by the name of the method and then its arguments. They took `seconds`."""

    def __init__(self, options: Options) -> None:
        self.options, self.seconds = options, 0.0
        self.known: dict[tuple[Hashable, ...], object] = {}


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Owner = TypeVar("_Owner", bound=Remembering)


def answer(
    method: Callable[Concatenate[_Owner, _Arguments], _Result],
) -> Callable[Concatenate[_Owner, _Arguments], _Result]:
    @functools.wraps(method)
    def remembering(self: _Owner, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        key = method.__name__, arguments, tuple(options.items()), tuple(map(type, arguments))
        # A user's function may read variables that have changed since it was last asked about.
        is_kept = not any(map(callable, (*arguments, *options.values())))
        if is_kept and key in self.known:
            return cast(_Result, self.known[key])
        started, before = time.perf_counter(), self.seconds
        with time_limited(self.options.time_limit):
            result = method(self, *arguments, **options)
        self.seconds = before + time.perf_counter() - started
        if is_kept:
            self.known[key] = result
        return result

    return remembering
