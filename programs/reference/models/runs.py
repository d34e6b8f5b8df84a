"""One run of a model by Python, with the primitives taken over. How a value is chosen is left to a subclass."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from gmpy2 import mpq

from exactprob.programs.models.primitives import BoundModel, Primitive, interpreted_by
from exactprob.programs.reference import laws
from exactprob.programs.reference.laws import Discrete, Real
from exactprob.programs.reference.models.exact_code import World, whole_if_so
from exactprob.support.errors import InputError


class Rejected(BaseException):
    """The run has weight 0. A model's own `except Exception` must not catch this."""


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


class Runner(ABC):
    def __init__(self, bound: BoundModel, settings: Mapping[str, object] | None) -> None:
        self.bound, self.settings = bound, settings or {}
        self.world = World({"postponed": self._postponed, "observed": self._observed}, self._parameter)

    @abstractmethod
    def pick(self, law: Discrete) -> int: ...

    @abstractmethod
    def weigh(self, mass: Real) -> None: ...

    @abstractmethod
    def nested(self, function: Callable[[], object]) -> object: ...

    @abstractmethod
    def continuous(self, name: str, *arguments: object, **keywords: object) -> object: ...

    def number(self, value: object) -> object:
        """An argument of a distribution, or a list of them."""
        if isinstance(value, str) or value is None:
            raise TypeError("a distribution takes numbers")
        if hasattr(value, "__iter__"):
            return [self.number(own) for own in value]
        return mpq(own) if isinstance(own := self.world.exact(value), Fraction) else own

    def run(self) -> object:
        world = self.world
        world.reset()
        function, keywords = world.exact(self.bound.model), world.exact(dict(self.bound.keywords))
        assert callable(function) and isinstance(keywords, dict)
        with interpreted_by(self.primitive):
            return function(*map(world.exact, self.bound.arguments), **keywords)

    def _parameter(self, name: str, low: object = None, high: object = None) -> object:
        if name not in self.settings:
            raise InputError(f"sampling needs a value for the parameter {name!r}")
        return whole_if_so(Fraction(str(self.settings[name])))

    def _law(self, name: str, *arguments: object, **keywords: object) -> Discrete:
        return laws.DISCRETE[name](*map(self.number, arguments), **{k: self.number(own) for k, own in keywords.items()})

    def primitive(self, name: str, *arguments: object, **keywords: object) -> object:
        if name in laws.DISCRETE:
            return self.pick(self._law(name, *arguments, **keywords))
        meanings: dict[str, Callable[..., object]] = {
            "observe": self.observe,
            "nested": lambda f, *given, **named: self.nested(functools.partial(f, *given, **named)),
            "choice": self._choice,
            "Multinomial": self._multinomial,
            "param": self._parameter,
            "floor": lambda x: math.floor(x),
        }
        return meanings.get(name, functools.partial(self.continuous, name))(*arguments, **keywords)

    def _choice(self, values: Sequence[object], ps: Sequence[object] | None = None) -> object:
        values = list(values)
        if ps is not None and len(ps) != len(values):
            raise ValueError("choice needs one weight for each value")
        return values[self.pick(laws.uniform_int(0, len(values) - 1) if ps is None else self._law("Categorical", ps))]

    def _multinomial(self, n: int, ps: Sequence[object]) -> list[int]:
        law, counts = self._law("Categorical", ps), [0] * len(ps)
        for _ in range(self._law("Binomial", n, 1).last or 0):
            counts[self.pick(law)] += 1
        return counts

    def observe(self, x: object, value: object = ...) -> None:
        if isinstance(x, list | tuple) and isinstance(value, list | tuple) and len(x) == len(value):
            for pair in zip(x, value, strict=True):
                self.observe(*pair)
        elif value is ... or not is_missing(value):
            self.weigh(bool(x if value is ... else x == self.world.exact(value)))

    def _postponed(self, function: Callable[..., object], *arguments: object, **keywords: object) -> object:
        if isinstance(function, Primitive) and function.name in laws.DISCRETE:
            return self._law(function.name, *arguments, **keywords)
        return function(*arguments, **keywords)

    def _observed(self, form: str, observe: Callable[..., object], drawn: object, value: object) -> object:
        if isinstance(drawn, Discrete):
            value = self.world.exact(value)
            if isinstance(observe, Primitive) and isinstance(value, int):
                return self.weigh(drawn.mass(value))
            drawn = self.pick(drawn)
        return observe(drawn == value) if form == "equal" else observe(drawn, value)
