"""What a model calls: distributions, observations and exact functions, and `model` itself.

Called by Python they do nothing but say so, unless a reference interpreter has taken them over with `interpreted_by`.
"""

from __future__ import annotations

import functools
import inspect
import linecache
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import FunctionType

from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.support.errors import InputError

Interpreter = Callable[..., object]
_interpreter: ContextVar[Interpreter | None] = ContextVar("interpreter", default=None)


class OutsideModelError(InputError):
    """Python itself called something that has a meaning only in a model."""


class Primitive:
    def __init__(self, name: str, arguments: tuple[str, ...], optional: int = 0) -> None:
        self.name = self.__name__ = name
        self.arguments, self.optional = arguments, optional

    @property
    def __signature__(self) -> inspect.Signature:
        kind, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, len(self.arguments) - self.optional
        defaults = [inspect.Parameter.empty] * required + [None] * self.optional
        return inspect.Signature(
            [inspect.Parameter(n, kind, default=d) for n, d in zip(self.arguments, defaults, strict=True)]
        )

    def __call__(self, *arguments: object, **keywords: object) -> object:
        if (interpreter := _interpreter.get()) is None:
            raise OutsideModelError(f"{self.name}() has a meaning only in a model; call it in a function with @model")
        return interpreter(self.name, *arguments, **keywords)

    def __reduce__(self) -> tuple[Callable[[str], Primitive], tuple[str]]:
        return _named, (self.name,)

    def __repr__(self) -> str:
        return f"{self.name}{self.__signature__}"


def _named(name: str) -> Primitive:
    return PRIMITIVES[name]


PRIMITIVES = {
    own.name: own
    for own in (
        *(Primitive(name, law.arguments) for name, law in DISTRIBUTIONS.items()),
        *(Primitive(name, ("x",)) for name in ("exp", "log", "sqrt", "floor")),
        Primitive("choice", ("values", "ps"), 1),
        Primitive("observe", ("x", "value"), 1),
        Primitive("nested", ("f",)),
        Primitive("param", ("name", "low", "high"), 2),
    )
}


@contextmanager
def interpreted_by(interpreter: Interpreter) -> Iterator[None]:
    """Send each call of a primitive to a function, with the primitive's name first."""
    token = _interpreter.set(interpreter)
    try:
        yield
    finally:
        _interpreter.reset(token)


def text_of(function: FunctionType) -> str:
    """The text of the file or the notebook cell in which a function was defined; nothing if Python has not kept it."""
    linecache.checkcache(file := function.__code__.co_filename)
    return "".join(linecache.getlines(file, function.__globals__))


class Model:
    """A function that describes a distribution. Calling it binds its arguments, for `infer`."""

    def __init__(self, function: Callable[..., object]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"a model is made from a function, not from {type(function).__name__}")
        functools.update_wrapper(self, function)
        self.function = function
        # The file may change before the model is used.
        self.text = text_of(function)

    def __call__(self, *arguments: object, **keywords: object) -> BoundModel:
        inspect.signature(self.function).bind_partial(*arguments, **keywords)
        return BoundModel(self, arguments, keywords)

    def __repr__(self) -> str:
        return f"<model {self.function.__name__}{inspect.signature(self.function)}>"


@dataclass(frozen=True, eq=False, repr=False)
class BoundModel:
    model: Model
    arguments: tuple[object, ...]
    keywords: Mapping[str, object]

    def __repr__(self) -> str:
        return f"<model {self.model.function.__name__} with its arguments; pass it to exactprob.infer>"


def model(function: Callable[..., object]) -> Model:
    """Mark a function as a model."""
    return function if isinstance(function, Model) else Model(function)
