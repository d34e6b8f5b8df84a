"""What a name can hold while a model is lowered.

A constant is itself: an int, a bool, an exact number, text, None, or any object from outside. A tuple is a tuple of
values. Everything that can change lives in the cells of a `Cells`, so that a change can be undone and merged.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NoReturn, TypeGuard

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.programs.core.expressions import Expression, is_constant
from exactprob.programs.core.operators import Number
from exactprob.programs.models.trees import Routine
from exactprob.support.errors import InputError
from exactprob.support.records import record


class RefusalError(InputError):
    """The model is good Python, but it cannot be lowered."""


class PathEnded(Exception):
    """Nothing follows on this path: it has left a loop or a function, or it has failed."""


class Mark(Enum):
    UNBOUND = "no value"
    # The cell with a list's length or a dict's keys. Where it is unbound, the container does not exist.
    SIZE = "size"
    # An option of a `OneOf` that no run takes.
    EXCLUDED = "excluded"


UNBOUND, SIZE, EXCLUDED = Mark.UNBOUND, Mark.SIZE, Mark.EXCLUDED
# "either" is a bool on some runs and another number on others.
Sort = Literal["number", "bool", "either", "text"]


class Random:
    """A scalar that depends on draws. `texts` has the values of one that is text.

    One with a draw inside is used at most once, unless it is first pinned to a variable.
    """

    __slots__ = ("expression", "sort", "texts")

    def __init__(self, expression: Expression, sort: Sort = "number", texts: frozenset[str] = frozenset()) -> None:
        self.expression, self.sort, self.texts = expression, sort, texts

    def __bool__(self) -> NoReturn:
        raise RefusalError("a random value is tested outside the model; test it in the model, or in a plain function")


@dataclass(frozen=True, slots=True, eq=False)
class OneOf:
    """Option number `selector`: values that no scalar can hold, such as a number or None, or either of two lists."""

    selector: Expression
    options: tuple[object, ...]


@record
class Unreadable:
    """A value that a loop could not carry. That matters only if it is read."""

    reason: str


class Cells:
    """`is_flat` holds as long as no cell has held anything that can refer to a container. `writes` only grows."""

    __slots__ = ("cells", "is_flat", "writes")

    def __init__(self, cells: dict[Hashable, object]) -> None:
        self.cells, self.writes = cells, 0
        self.is_flat = SCALAR_TYPES.issuperset(map(type, cells.values()))


class ListValue(Cells):
    """Cell i has entry i. If the length is random, there is a cell for each entry that there can be."""

    __slots__ = ()

    def entries(self) -> list[object]:
        cells = self.cells
        return [cells[index] for index in range(len(cells) - 1)]


@record
class Keys:
    ordered: tuple[Hashable, ...]


class DictValue(Cells):
    __slots__ = ()

    @property
    def order(self) -> tuple[Hashable, ...]:
        if not isinstance(keys := self.cells[SIZE], Keys):
            raise RefusalError("the keys of this dict depend on a draw; give it all its keys first")
        return keys.ordered


class Frame(Cells):
    """The local names of one call. `outer` has the names of the function around it, and `module` its globals."""

    __slots__ = ("is_captured", "module", "outer", "routine")

    def __init__(
        self, routine: Routine, outer: Frame | None, module: Mapping[str, object], cells: dict[Hashable, object]
    ) -> None:
        self.cells, self.is_flat, self.writes = cells, False, 0
        self.routine, self.outer, self.module, self.is_captured = routine, outer, module, False

    def capture(self) -> None:
        """Keep its names, and those around it, for code that may run after it has ended."""
        frame: Frame | None = self
        while frame:
            frame.is_captured, frame = True, frame.outer


@dataclass(frozen=True, slots=True, eq=False)
class Closure:
    routine: Routine
    outer: Frame | None
    module: Mapping[str, object]
    defaults: Mapping[str, object]


@record
class Method:
    owner: object
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Partial:
    """A function with its first arguments."""

    function: object
    arguments: tuple[object, ...]
    keywords: Mapping[str, object]


@record
class View:
    """The keys, the values or the items of a dict."""

    owner: DictValue
    part: str


@dataclass(frozen=True, slots=True, eq=False)
class RandomRange:
    start: Expression
    stop: Expression
    step: int


# An item, and the condition on which it is there. The condition holds no draw.
Item = tuple[Expression, object]


@dataclass(frozen=True, slots=True, eq=False)
class RandomSet:
    """A set with random members. Each is there on the condition that no earlier one equals it."""

    members: tuple[Item, ...]


@dataclass(slots=True, eq=False)
class Stream:
    """An iterator. It cannot be rewound, so it is read once. `sources` is what it refers to.

    With `runs_code`, taking an item can change something.
    """

    items: Iterator[Item]
    sources: tuple[object, ...]
    loop: object
    runs_code: bool = True
    is_taken: bool = False
    # Of `itertools.count`: its start and its step.
    endless: tuple[int, int] | None = None
    # Of a generator over one random range: the range, and the items that one of its values gives.
    counted: tuple[RandomRange, Callable[[object], Iterator[Item]]] | None = None


NUMBER_TYPES = frozenset((int, bool, type(mpq()), Ratio, Form))
SCALAR_TYPES = NUMBER_TYPES | {str, Random, float, type(None), Keys, Mark}
Location = tuple[Cells, Hashable]
Action = Callable[[], object]


def is_number(value: object) -> TypeGuard[Number | Random]:
    return type(value) in NUMBER_TYPES or (type(value) is Random and value.sort != "text")


def is_text(value: object) -> TypeGuard[str | Random]:
    return type(value) is str or (type(value) is Random and value.sort == "text")


def expression_of(value: object) -> Expression:
    """Of a number or of text."""
    if type(value) is Random:
        return value.expression
    return int(value) if type(value) is bool else value


def sort_of(value: object) -> Sort:
    if type(value) is Random:
        return value.sort
    return "text" if type(value) is str else "bool" if type(value) is bool else "number"


def texts_of(value: object) -> frozenset[str]:
    return value.texts if isinstance(value, Random) else frozenset((value,) if isinstance(value, str) else ())


def like(expression: Expression, sources: Iterable[object]) -> object:
    """The value of an expression that gives one of some scalars."""
    sorts, texts = set[Sort](), set[str]()
    for source in sources:
        sorts.add(sort_of(source))
        texts |= texts_of(source)
    sort = sorts.pop() if len(sorts) == 1 else "either"
    return scalar(expression, sort, frozenset(texts))


def scalar(expression: Expression, sort: Sort = "number", texts: frozenset[str] = frozenset()) -> object:
    if is_constant(expression):
        return bool(expression) if sort == "bool" else expression
    return Random(expression, sort, texts)


def is_same(left: object, right: object) -> bool:
    """Whether no model can tell two values apart."""
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if isinstance(left, Random) and isinstance(right, Random):
        return left.sort == right.sort and not getattr(left.expression, "draws", False) and _is_equal(left, right)
    if type(left) is tuple and type(right) is tuple:
        return len(left) == len(right) and all(map(is_same, left, right))
    return (type(left) in SCALAR_TYPES or type(left) in (range, Unreadable)) and bool(left == right)


def _is_equal(left: Random, right: Random) -> bool:
    return type(left.expression) is type(right.expression) and bool(left.expression == right.expression)


def described(value: object) -> str:
    """What a value is, for a message."""
    if is_number(value) or is_text(value):
        return "text" if is_text(value) else "a number"
    if value is None:
        return "None"
    if type(value) is float:
        return "a missing value (NaN)" if value != value else "infinity"
    names: dict[type, str] = {
        ListValue: "list",
        DictValue: "dict",
        Closure: "function",
        Stream: "iterator",
        RandomRange: "range",
    }
    names[RandomSet] = "set"
    return f"a value of type {names.get(type(value), type(value).__name__)}"
