"""Python's built-in functions, and the methods of lists and dicts, on values that may depend on draws."""

from __future__ import annotations

import builtins
import copy
import functools
import inspect
import itertools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction

from gmpy2 import mpq

from exactprob.programs.core.expressions import apply
from exactprob.programs.models import prelude
from exactprob.programs.models.lowering import arithmetic, containers, draws, iterables, operations, outside
from exactprob.programs.models.lowering.iterables import BY_PYTHON, Meaning
from exactprob.programs.models.lowering.machine import Keywords, Machine
from exactprob.programs.models.lowering.values import (
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    Cells,
    DictValue,
    ListValue,
    Method,
    OneOf,
    Random,
    RefusalError,
    Stream,
    View,
    expression_of,
    is_number,
    scalar,
    sort_of,
)


def _isinstance(machine: Machine, value: object, kinds: object, /) -> object:
    if isinstance(value, Cells) or type(value) is tuple:
        empty: object = [] if isinstance(value, ListValue) else {} if isinstance(value, DictValue) else ()
        return outside.evaluated(machine, isinstance, [empty, kinds])
    if is_number(value) and sort_of(value) != "bool":
        verdicts = {outside.evaluated(machine, isinstance, [own, kinds]) for own in (2, mpq(1, 2))}
        if len(verdicts) > 1 and isinstance(value, Random):
            raise RefusalError("a model's numbers are exact, and neither int nor float; test x == int(x) instead")
        if isinstance(value, Random) and value.sort == "number":
            return verdicts.pop()
    return BY_PYTHON


def _copied(machine: Machine, value: object, depth: float = 1, made: dict[Cells, Cells] | None = None) -> object:
    made = {} if made is None else made
    if isinstance(value, OneOf):
        return OneOf(value.selector, tuple(_copied(machine, own, depth, made) for own in value.options))
    if type(value) is tuple and depth > 1:
        return tuple(_copied(machine, own, depth, made) for own in value)
    if not isinstance(value, ListValue | DictValue):
        return (
            value
            if isinstance(value, tuple) or type(value) in SCALAR_TYPES
            else outside.evaluated(machine, copy.deepcopy if depth > 1 else copy.copy, [value])
        )
    if value not in made:
        cells = {key: own for key, own in value.cells.items() if key is not SIZE}
        made[value] = type(value)(
            {key: _copied(machine, own, depth, made) for key, own in cells.items()} if depth > 1 else cells
        )
        machine.created(made[value], value.cells[SIZE])
    return made[value]


def _on_number(meaning: Meaning, constants_too: bool = True) -> Meaning:
    """A meaning for one number; Python has the rest."""

    def chosen(machine: Machine, *arguments: object, **keywords: object) -> object:
        if keywords or len(arguments) != 1 or not is_number(arguments[0]):
            return BY_PYTHON
        is_plain = type(arguments[0]) in (int, bool, type(mpq()))
        return BY_PYTHON if is_plain and not constants_too else meaning(machine, arguments[0])

    return chosen


def _inlined(function: object, needs_numbers: bool = False) -> Meaning:
    def meaning(machine: Machine, *arguments: object, **keywords: object) -> object:
        if needs_numbers and not all(own is None or is_number(own) for own in (*arguments, *keywords.values())):
            return BY_PYTHON
        return machine.call(function, arguments, keywords)

    return meaning


def _fraction(machine: Machine, top: object = 0, bottom: object = 1, /) -> object:
    return operations.binary(machine, "/", top, bottom) if is_number(top) and is_number(bottom) else BY_PYTHON


def _print(machine: Machine, *arguments: object, **keywords: object) -> object:
    if not machine.is_sure or not all(containers.is_key(own) for own in arguments):
        raise RefusalError("print() has no one value to show here; return the value from the model instead")
    return BY_PYTHON


def _refused(machine: Machine, *arguments: object, **keywords: object) -> object:
    raise RefusalError("a model cannot look at its own names or objects; use the values themselves")


def _operator(act: Callable[..., object], symbol: str) -> Meaning:
    return lambda machine, left, right, /: act(machine, symbol, left, right)


_EXACT = {name: _on_number(getattr(draws, name), name == "floor") for name in ("exp", "log", "sqrt", "floor")}
_ABS = _on_number(lambda machine, own: scalar(apply("abs", expression_of(own))))
_ORDER = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_FUNCTIONS: dict[object, Meaning] = {
    sum: iterables.summed,
    math.fsum: iterables.summed,
    math.prod: iterables.multiplied,
    any: iterables.any_of,
    all: iterables.all_of,
    min: functools.partial(iterables.extreme, "min"),
    max: functools.partial(iterables.extreme, "max"),
    sorted: iterables.in_order,
    zip: iterables.zipped,
    enumerate: iterables.numbered,
    reversed: iterables.backwards,
    range: iterables.range_of,
    list: iterables.list_of,
    dict: iterables.dict_of,
    set: functools.partial(iterables.set_of, set),
    frozenset: functools.partial(iterables.set_of, frozenset),
    next: iterables.next_of,
    isinstance: _isinstance,
    print: _print,
    len: lambda machine, own, /: containers.length_of(machine, own),
    tuple: lambda machine, own=(), /: containers.with_entries(machine, own, tuple),
    iter: lambda machine, own, /: (
        own if isinstance(own, Stream) else iterables.stream_of(machine, containers.items(machine, own), own)
    ),
    bool: lambda machine, own=False, /: scalar(operations.truth_of(machine, own), "bool"),
    abs: _ABS,
    math.fabs: _ABS,
    int: _on_number(lambda machine, own: scalar(arithmetic.truncated(machine, own))),
    math.trunc: _on_number(lambda machine, own: scalar(arithmetic.truncated(machine, own))),
    float: _on_number(lambda machine, own: scalar(expression_of(own))),
    math.ceil: _on_number(lambda machine, own: scalar(arithmetic.ceiling(expression_of(own)))),
    pow: lambda machine, *given: operations.binary(machine, "**", *given) if len(given) == 2 else BY_PYTHON,
    round: _inlined(prelude.rounded, needs_numbers=True),
    divmod: _inlined(prelude.quotient_and_remainder, needs_numbers=True),
    map: _inlined(prelude.mapped),
    filter: _inlined(prelude.filtered),
    functools.reduce: _inlined(prelude.reduced),
    itertools.accumulate: _inlined(prelude.accumulated),
    itertools.count: iterables.counting,
    itertools.chain: iterables.chained,
    itertools.product: iterables.arranged(itertools.product, None),
    copy.copy: lambda machine, own, /: _copied(machine, own),
    copy.deepcopy: lambda machine, own, /: _copied(machine, own, math.inf),
    Fraction: _fraction,
    mpq: _fraction,
    itertools.combinations: iterables.arranged(itertools.combinations),
    itertools.permutations: iterables.arranged(itertools.permutations),
    itertools.pairwise: iterables.neighbours,
    **{getattr(math, name): meaning for name, meaning in _EXACT.items()},
    **{getattr(builtins, name): _refused for name in ("locals", "globals", "vars", "eval", "exec", "id", "super")},
    **{function: _operator(operations.binary, symbol) for symbol, function in operations.BINARY.items()},
    **{function: _operator(operations.compared, symbol) for symbol, function in _ORDER.items()},
}
_BY_IDENTITY = {id(function): meaning for function, meaning in _FUNCTIONS.items()}


def _on_random_list(meaning: Meaning, count: int = 1) -> Meaning:
    def chosen(machine: Machine, *arguments: object, **keywords: object) -> object:
        lists = [own.entries() if isinstance(own, ListValue) else own for own in arguments]
        is_random = any(isinstance(own, list | tuple) and any(isinstance(one, Random) for one in own) for own in lists)
        return meaning(machine, *arguments) if is_random and len(arguments) == count and not keywords else BY_PYTHON

    return chosen


_NUMPY: dict[str, Meaning] = {
    **{name: _on_number(getattr(draws, name), False) for name in _EXACT},
    "absolute": _ABS,
    "dot": _on_random_list(operations.dot, 2),
    "sum": _on_random_list(iterables.summed),
    "mean": _on_random_list(_inlined(prelude.mean)),
}


def meaning_of(function: object) -> Meaning | None:
    if id(function) in _BY_IDENTITY:
        return _BY_IDENTITY[id(function)]
    name = getattr(function, "__name__", None)
    is_numpy = isinstance(name, str) and name in _NUMPY and getattr(sys.modules.get("numpy"), name, None) is function
    return _NUMPY[name] if is_numpy and isinstance(name, str) else None


def _insert(machine: Machine, owner: ListValue, index: object, entry: object, /) -> object:
    entry = machine.stored(entry)

    def at(own: object) -> object:
        if not isinstance(own, int):
            machine.fail("an index must be a whole number")
        return containers.changed(machine, owner, lambda entries: entries.insert(own, entry))

    return machine.each_value(index, at, "the index of insert()")


def _view(part: str, machine: Machine, owner: DictValue, /) -> object:
    return View(owner, part)


def _get(machine: Machine, owner: DictValue, key: object, default: object = None, /) -> object:
    return containers.looked_up(machine, owner, key, lambda own: default if own is SIZE else owner.cells[own])


_SEQUENCE_METHODS: dict[str, Meaning] = {"index": _inlined(prelude.index), "count": _inlined(prelude.count)}
METHODS: dict[type, dict[str, Meaning]] = {
    tuple: _SEQUENCE_METHODS,
    ListValue: {
        **_SEQUENCE_METHODS,
        "append": lambda machine, owner, entry, /: containers.append(machine, owner, entry),
        "extend": operations.extend,
        "insert": _insert,
        "pop": containers.removed,
        "remove": _inlined(prelude.remove),
        "sort": _inlined(prelude.sort),
        "reverse": lambda machine, owner, /: containers.changed(machine, owner, list.reverse),
        "clear": lambda machine, owner, /: outside.replace_entries(machine, owner, ()),
        "copy": lambda machine, owner, /: _copied(machine, owner),
    },
    DictValue: {
        **{part: functools.partial(_view, part) for part in ("keys", "values", "items")},
        "get": _get,
        "update": iterables.update,
        "setdefault": _inlined(prelude.setdefault),
        "pop": lambda machine, owner, key, default=UNBOUND, /: containers.popped(machine, owner, key, default),
        "clear": lambda machine, owner, /: outside.replace_pairs(machine, owner, {}),
        "copy": lambda machine, owner, /: _copied(machine, owner),
    },
}


def applied(
    machine: Machine, function: object, meaning: Meaning, arguments: Sequence[object], keywords: Keywords
) -> object:
    """A call of a function that has a meaning here, for each thing that its arguments can be."""
    if OneOf in map(type, arguments) and not (isinstance(function, Method) and function.name == "append"):
        return machine.split_all(arguments, lambda *given: applied(machine, function, meaning, given, keywords))
    try:
        if (value := meaning(machine, *arguments, **keywords)) is not BY_PYTHON:
            return value
    except TypeError:
        if _accepts(meaning, [machine, *arguments], keywords):
            raise
    if not callable(function):
        machine.fail("this method has the wrong arguments")
    return outside.evaluated(machine, function, arguments, keywords)


def _accepts(meaning: Meaning, arguments: Sequence[object], keywords: Keywords) -> bool:
    try:
        inspect.signature(meaning).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
