"""The state of a lowering, and how values from outside a model enter it."""

from __future__ import annotations

import math
import numbers
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from decimal import Decimal

from gmpy2 import mpq

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.special import PI
from exactprob.exact.rationals import brief, to_rational
from exactprob.notation import containers
from exactprob.programs.core.expressions import Expression, is_operation, requirements_of
from exactprob.programs.core.operators import Constant, Operator, computed, plain
from exactprob.programs.core.statements import Observe, Parameter
from exactprob.programs.limits import MAX_LIST_LENGTH, MAX_MODEL_STEPS
from exactprob.programs.models.lowering.paths import Paths
from exactprob.programs.models.lowering.values import (
    SIZE,
    Cells,
    DictValue,
    Keys,
    ListValue,
    Location,
    Random,
    RefusalError,
    Stream,
)
from exactprob.programs.models.sources import Sources
from exactprob.support.errors import InputError, LimitError
from exactprob.support.limits import MAX_NESTING
from exactprob.support.progress import report

_AS_THEY_ARE = frozenset((int, bool, str, type(None), range))
_DIGITS_OF_A_FLOAT = 15
_MOST_VALUES = 1_000
_SHALLOW_CALLS = 3

Keywords = Mapping[str, object]


class Machine(Paths, ABC):
    def __init__(self, settings: Mapping[str, object]) -> None:
        super().__init__()
        self.sources = Sources()
        self.settings = settings
        self.parameters: dict[str, Parameter] = {}
        self.notes: dict[Hashable, str] = {}
        # What an outside container, float or mark of a missing value stands for, by its identity. It is kept alive.
        self.copies: dict[int, tuple[object, object]] = {}
        self.lent: dict[int, object] = {}
        # The loop with a random end whose pass is being written, and the cells that such loops carry.
        self.loop: object = None
        self.carried: set[Location] = set()
        # How often Python has run something that may have changed an object outside.
        self.outside_effects = 0
        self.compared_missing = self.is_unrolling = False
        self.observations: dict[tuple[int, Expression], Observe] = {}
        self.steps = 0

    @abstractmethod
    def call(self, function: object, arguments: Sequence[object], keywords: Keywords) -> object: ...

    def step(self) -> None:
        self.steps += 1
        if not self.steps % 4096:
            report("reading the model")
            if self.steps > MAX_MODEL_STEPS:
                raise LimitError(f"the model runs for over {MAX_MODEL_STEPS:,} steps; is there an endless loop?")

    def decided(self, test: Expression) -> Expression:
        """A comparison that types settle, as a constant. They are asked only where that may end something."""
        if not (self.is_unrolling or len(self.frames) > _SHALLOW_CALLS) or not is_operation(test, "<", "<="):
            return test
        left, right = map(self.variables.support, test.operands)
        if test.operator == "<":
            return 1 if left.high < right.low else 0 if left.low >= right.high else test
        return 1 if left.high <= right.low else 0 if left.low > right.high else test

    def note(self, kind: Hashable, text: str) -> None:
        if kind not in self.notes:
            line = self.span.place.line
            self.notes[kind] = f"line {line}: {text}" if line else text

    def new_dict(self, pairs: Mapping[Hashable, object]) -> DictValue:
        made = DictValue({key: self.stored(value) for key, value in pairs.items()})
        self.created(made, Keys(tuple(pairs)))
        return made

    def declared(self, name: str, ends: tuple[mpq, mpq] | None = None) -> Constant:
        """A parameter, or the value that the user has set for it."""
        known = self.parameters.get(name)
        if known and known.range and ends and known.range != ends:
            raise InputError(f"the parameter {name!r} has two different ranges")
        if not known or ends:
            self.parameters[name] = Parameter(name, ends)
        if name not in self.settings:
            return parameter(name)
        try:
            value = to_rational(self.settings[name])
        except InputError as error:
            raise InputError(f"in the value given for {name!r}: {error.cause}") from None
        if ends and not ends[0] <= value <= ends[1]:
            shown = f"[{brief(ends[0])}, {brief(ends[1])}]"
            raise InputError(f"the value {brief(value)} given for {name!r} is outside its range {shown}")
        return plain(value)

    def entered(self, value: object, depth: int = 0) -> object:
        """An outside value in exact numbers. Lists and dicts are copied, once each, so that they never change."""
        kind = type(value)
        if kind in _AS_THEY_ARE:
            return value
        if id(value) in self.copies:
            return self.copies[id(value)][1]
        if kind is float:
            return self._decimal(value)
        if depth > MAX_NESTING:
            raise LimitError(f"the data is nested over {MAX_NESTING} deep")
        if isinstance(value, tuple) and kind is tuple:
            copy: object = tuple([self.entered(entry, depth + 1) for entry in value])
        elif isinstance(value, list) and kind is list:
            check_length(len(value))
            copy = ListValue(
                {at: self.entered(entry, depth + 1) for at, entry in enumerate(value)} | {SIZE: len(value)}
            )
        elif isinstance(value, dict) and kind is dict:
            cells = {self.entered(key, depth + 1): self.entered(entry, depth + 1) for key, entry in value.items()}
            copy = DictValue(cells | {SIZE: Keys(tuple(cells))})
        elif hasattr(kind, "__next__") and hasattr(kind, "__iter__"):
            copy = Stream(((1, self.entered(entry)) for entry in value), (), self.loop)  # type: ignore[attr-defined]
        else:
            return self._scalar(value)
        self.copies[id(value)] = value, copy
        return copy

    def from_outside(self, value: object) -> object:
        """A value that the outside still refers to."""
        if isinstance(own := self.entered(value), Cells | tuple):
            self.shared[id(own)] = own
        return own

    def borrowed(self, value: object) -> object:
        """A value that is part of an outside object, which will not see what the model does to it."""
        if type(value) in (list, dict):
            self.lent[id(value)] = value
        return self.from_outside(value)

    def _decimal(self, value: object) -> object:
        text = str(value)
        if text[-1] in "nfNy":
            return value if type(value) is float else float(text)
        digits = text.lower().partition("e")[0].replace(".", "").lstrip("-").strip("0") if len(text) > 15 else ""
        if len(digits) > _DIGITS_OF_A_FLOAT and not isinstance(value, Decimal):
            advice = "compute it in the model, or pass a Fraction, to have it exact"
            self.note(float, f"the float {text} from outside the model is taken as exactly that decimal; {advice}")
        return plain(mpq(text) if type(value) is float else to_rational(value))

    def _scalar(self, value: object) -> object:
        if "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Expr) and not value.is_Matrix:
            return self._formula(value)
        if isinstance(value, type):
            return value
        value = containers.scalar(value)
        if isinstance(value, bool) or (isinstance(value, str) and type(value).__module__ == "numpy"):
            return value if isinstance(value, bool) else str(value)
        if containers.is_absent(value):
            # A NaN for each mark, so that `is` tells them apart as Python does.
            return self.copies.setdefault(id(value), (value, float("nan")))[1]
        if isinstance(value, numbers.Rational):
            return plain(to_rational(value))
        return self._decimal(value) if isinstance(value, numbers.Real | Decimal) else value

    def _formula(self, formula: object) -> Constant:
        sympy = sys.modules["sympy"]
        assert isinstance(formula, sympy.Expr)
        if formula.is_Symbol:
            return self.declared(formula.name)
        if formula.is_Rational or formula.is_Float:
            return plain(to_rational(str(formula)))
        if formula in (sympy.E, sympy.pi):
            return computed("exp", 1) if formula == sympy.E else PI
        operators: dict[object, Operator] = {
            sympy.Add: "+",
            sympy.Mul: "*",
            sympy.Pow: "**",
            sympy.exp: "exp",
            sympy.log: "log",
        }
        if formula.func not in operators:
            raise RefusalError(f"the SymPy expression {formula} is not supported; use arithmetic, exp and log")
        parts = [self._formula(part) for part in formula.args]
        self.require_all(requirements_of(operators[formula.func], *parts))
        return computed(operators[formula.func], *parts)

    def values_of(self, value: Random) -> Sequence[object] | None:
        """A few values among which are all that a scalar can have, if there are such."""
        if value.sort == "text":
            return sorted(value.texts)
        if value.sort == "bool":
            return [False, True]
        low, high, _, is_whole, *_ = self.variables.support(value.expression)
        if is_whole and -math.inf < low and high < math.inf and high - low < _MOST_VALUES:
            return range(int(low), int(high) + 1)
        return None

    def each_value(self, value: object, act: Callable[[object], object], use: str) -> object:
        """Act on each constant that a scalar can be. `use` says what needs the constant."""
        if not isinstance(value, Random):
            return act(value)
        if (values := self.values_of(value)) is None:
            cause = f"{use} must not depend on a draw, unless it is text or one of at most {_MOST_VALUES:,} integers"
            raise RefusalError(f"{cause}; write it with arithmetic, or bound the value with min()")
        self.steps += len(values)
        constants = [int(own) if isinstance(own, bool) else own for own in values]
        return self.cases(self.bind(value.expression), constants, lambda at: act(values[at]))


def check_length(length: int) -> None:
    if length > MAX_LIST_LENGTH:
        raise LimitError(f"a list would be over the limit of {MAX_LIST_LENGTH:,} entries")
