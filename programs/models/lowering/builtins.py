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
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, apply, is_constant
from exactprob.programs.core.operators import IN_ORDER, Operator
from exactprob.programs.models import prelude
from exactprob.programs.models.lowering import arithmetic, containers, draws, operations, outside
from exactprob.programs.models.lowering.machine import Keywords, Machine
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    SIZE,
    UNBOUND,
    Cells,
    DictValue,
    Item,
    ListValue,
    Method,
    OneOf,
    Random,
    RandomRange,
    RefusalError,
    Stream,
    View,
    expression_of,
    is_number,
    is_same,
    is_text,
    like,
    scalar,
    sort_of,
)

Meaning = Callable[..., object]
# What a meaning gives for a call that Python itself is to evaluate.
BY_PYTHON = object()
_NO_ITEM = 0, UNBOUND


def _total(machine: Machine, symbol: Operator, source: object, start: object) -> object:
    """One sum or product of all the numbers in a row."""
    parts: list[Expression] = []
    total, neutral = start, int(symbol == "*")

    def flushed() -> object:
        own = scalar(apply(symbol, neutral, *parts))
        return machine.stored(operations.binary(machine, symbol, total, own)) if parts else total

    for guard, item in containers.items(machine, source):
        machine.step()
        if is_number(item) and is_number(total):
            own = expression_of(item)
            parts.append(own if type(guard) is int and guard else _where(guard, own, neutral))
            continue
        total, parts = flushed(), []
        with_item = functools.partial(operations.binary, machine, symbol, total, item)
        total = machine.stored(machine.either(guard, with_item, lambda total=total: total))
    return scalar(machine.shallow(apply(symbol, expression_of(total), *parts))) if parts else total


def _where(guard: Expression, value: Expression, otherwise: int) -> Expression:
    return apply("*", guard, value) if is_constant(value) and not otherwise else apply("if", guard, value, otherwise)


def _sum(machine: Machine, source: object, /, start: object = 0) -> object:
    return _total(machine, "+", source, start)


def _product(machine: Machine, source: object, /, *, start: object = 1) -> object:
    return _total(machine, "*", source, start)


def _any(machine: Machine, source: object, /) -> object:
    return scalar(operations.searched(machine, source, functools.partial(operations.truth_of, machine)), "bool")


def _all(machine: Machine, source: object, /) -> object:
    fails = operations.searched(machine, source, lambda own: arithmetic.negation(operations.truth_of(machine, own)))
    if getattr(fails, "operator", None) == "or":
        return scalar(apply("and", *map(arithmetic.negation, fails.operands)), "bool")
    return scalar(arithmetic.negation(fails), "bool")


def _extreme(
    name: Operator, machine: Machine, *given: object, key: object = None, default: object = prelude.ABSENT
) -> object:
    if key is None and len(given) > 1 and (found := arithmetic.extreme(machine, name, given)) is not None:
        return found
    source = given[0] if len(given) == 1 else tuple(map(machine.stored, given))
    if key is None:
        source = containers.collected(machine, containers.items(machine, source))
        entries = source.entries() if type(source.cells[SIZE]) is int else []
        if entries and (found := arithmetic.extreme(machine, name, entries)) is not None:
            return found
    is_better = operator.lt if name == "min" else operator.gt
    return machine.call(prelude.best, [source, prelude.same if key is None else key, is_better, default, EXCLUDED], {})


def _sorted(machine: Machine, source: object, /, *, key: object = None, reverse: object = False) -> object:
    def in_order(entries: list[object], descending: object) -> object:
        keys = entries if key is None else [machine.stored(machine.call(key, [own], {})) for own in entries]
        if all(type(own) in (int, bool, type(mpq())) for own in keys) or all(type(own) is str for own in keys):
            order = sorted(range(len(keys)), key=lambda at: IN_ORDER(keys[at]), reverse=bool(descending))
            return machine.new_list([entries[at] for at in order])
        if key is None and (all(map(is_number, entries)) or all(map(is_text, entries))):
            return machine.new_list(_by_network(machine, entries)[:: -1 if descending else 1])
        is_before = operator.gt if descending else operator.lt
        lists = [machine.new_list(entries), machine.new_list(keys)]
        return machine.call(prelude.by_insertion, [*lists, is_before], {})

    test = machine.without_draws(operations.truth_of(machine, reverse))
    return containers.with_entries(
        machine, source, lambda own: machine.either(test, lambda: in_order(own, True), lambda: in_order(own, False))
    )


def _by_network(machine: Machine, entries: Sequence[object]) -> list[object]:
    """Insertion sort with min and max: n²/2 exchanges."""
    done: list[object] = []
    for entry in entries:
        for at, old in enumerate(done):
            machine.step()
            pair = [expression_of(old), expression_of(entry)]
            done[at], entry = (machine.stored(like(apply(name, *pair), (old, entry))) for name in ("min", "max"))
        done.append(entry)
    return done


def _stream(machine: Machine, items: Iterator[Item], *sources: object) -> Stream:
    return Stream(items, sources, machine.loop, any(isinstance(own, Stream) and own.runs_code for own in sources))


def _zip(machine: Machine, *sources: object, strict: object = False) -> object:
    if isinstance(strict, Random):
        raise RefusalError("the argument strict of zip() must not depend on a draw")
    readers = [containers.items(machine, own) for own in sources]

    def rows() -> Iterator[Item]:
        while readers:
            guards, row = [], []
            for reader in readers:
                guard, item = next(reader, _NO_ITEM)
                if type(guard) is not int and isinstance(sources[len(row)], Stream):
                    raise RefusalError("zip() cannot pair the items of a filtered generator; make a list of it")
                if item is UNBOUND and not strict:
                    return
                guards.append(guard)
                row.append(machine.stored(item))
            if guards.count(guard) != len(guards):
                if strict:
                    agree = apply("and", *(apply("==", own, guard) for own in guards))
                    machine.require(agree, "the arguments of zip() must have one length")
                guard = apply("and", *guards)
            if type(guard) is int and not guard:
                return
            yield guard, tuple(row)

    return _stream(machine, rows(), *sources)


def _enumerate(machine: Machine, iterable: object, start: object = 0) -> object:
    found, first = containers.items(machine, iterable), arithmetic.whole(machine, start, "the start of enumerate")

    def pairs() -> Iterator[Item]:
        count = first
        for guard, item in found:
            yield guard, (machine.stored(scalar(count)), machine.stored(item))
            # Only a generator can leave an item out and go on.
            step = guard if isinstance(iterable, Stream) else 1
            count = count + 1 if type(count) is int and type(step) is int else machine.bind(apply("+", count, step))

    return _stream(machine, pairs(), iterable)


def _reversed(machine: Machine, source: object, /) -> object:
    if isinstance(source, Stream):
        machine.fail("an iterator cannot be reversed")
    if isinstance(source, ListValue) and type(size := source.cells[SIZE]) is int:
        cells = source.cells
        places = itertools.takewhile(cells.__contains__, range(size - 1, -1, -1))
        return _stream(machine, ((1, containers.entry_at(machine, source, at)) for at in places), source)
    if not isinstance(source, Cells | tuple | RandomRange | View | range):
        return BY_PYTHON
    if isinstance(source, range):
        return _stream(machine, containers.items(machine, source[::-1]))
    return _stream(machine, reversed(list(containers.items(machine, source))), source)


def _range(machine: Machine, first: object, /, *others: object) -> object:
    if len(others) > 2:
        return BY_PYTHON
    ends = [arithmetic.whole(machine, own, "an argument of range") for own in (first, *others)]
    start, stop, step = (0, ends[0], 1) if not others else (*ends, 1)[:3]

    def stepping(own: object) -> object:
        if not isinstance(own, int) or not own:
            machine.fail("the step of a range must be a whole number other than 0")
        if isinstance(start, int) and isinstance(stop, int):
            return range(start, stop, own)
        return RandomRange(start, stop, own)

    start, stop = machine.bind(start), machine.bind(stop)
    return machine.each_value(scalar(step), stepping, "the step of a range")


def _list(machine: Machine, source: object = (), /) -> object:
    return containers.collected(machine, containers.items(machine, source))


def _dict(machine: Machine, source: object = (), /, **named: object) -> object:
    made = machine.new_dict({})
    _update(machine, made, source, **named)
    return made


def _update(machine: Machine, owner: DictValue, source: object = (), /, **named: object) -> None:
    if hasattr(source, "keys") and not isinstance(source, DictValue):
        source = outside.evaluated(machine, dict, [source])
    pairs = {key: owner.cells[key] for key in owner.order}
    for guard, pair in containers.items(machine, View(source, "items") if isinstance(source, DictValue) else source):
        both = containers.with_entries(machine, pair, tuple)
        if type(both) is not tuple or len(both) != 2:
            machine.fail("a dict is made from pairs")
        if not is_same(guard, 1) or not containers.is_key(both[0]):
            raise RefusalError("the keys of a dict must not depend on a draw; give it all its keys, and random values")
        pairs[both[0]] = both[1]
    outside.replace_pairs(machine, owner, pairs | named)


def _next(machine: Machine, source: object, default: object = prelude.ABSENT, /) -> object:
    if not isinstance(source, Stream):
        return BY_PYTHON
    was_sure, count = machine.is_sure, len(machine.section.items)
    value = machine.call(prelude.first, [source, default], {})
    if was_sure and all(not hasattr(own, "sections") for own in machine.section.items[count:]):
        source.is_taken = False
        machine.outside_effects += 1
    return value


def _isinstance(machine: Machine, value: object, kinds: object, /) -> object:
    if isinstance(value, Cells) or type(value) is tuple:
        return outside.evaluated(
            machine, isinstance, [{ListValue: list, DictValue: dict}.get(type(value), tuple)(), kinds]
        )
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
        return machine.split(value, lambda own: _copied(machine, own, depth, dict(made)))
    if type(value) is tuple and depth > 1:
        return tuple(_copied(machine, own, depth, made) for own in value)
    if not isinstance(value, ListValue | DictValue):
        return (
            value
            if isinstance(value, Random | tuple) or is_number(value)
            else outside.evaluated(machine, copy.deepcopy if depth > 1 else copy.copy, [value])
        )
    if value not in made:
        cells = {key: own for key, own in value.cells.items() if key is not SIZE}
        made[value] = type(value)(
            {key: _copied(machine, own, depth, made) for key, own in cells.items()} if depth > 1 else cells
        )
        machine.created(made[value], value.cells[SIZE])
    return made[value]


def _arranged(function: Callable[..., Iterator[tuple[object, ...]]], lists: int | None = 1) -> Meaning:
    """A function of itertools that only puts entries into tuples, and takes so many iterables first."""

    def meaning(machine: Machine, *arguments: object, **keywords: object) -> object:
        pools = [list(containers.items(machine, own)) for own in arguments[:lists]]
        rest = [] if lists is None else arguments[lists:]
        if not all(is_same(guard, 1) for pool in pools for guard, _ in pool) or not containers.is_key(
            (*rest, *keywords.values())
        ):
            raise RefusalError(f"{function.__name__}() needs lists whose lengths do not depend on a draw")
        try:
            rows = function(*([machine.stored(item) for _, item in pool] for pool in pools), *rest, **keywords)
        except (TypeError, ValueError) as error:
            machine.fail(str(error))
        return _stream(machine, ((1, row) for row in rows), *(item for pool in pools for _, item in pool))

    return meaning


def _chain(machine: Machine, *sources: object) -> object:
    return _stream(machine, (found for own in sources for found in containers.items(machine, own)), *sources)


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
    sum: _sum,
    math.fsum: _sum,
    math.prod: _product,
    any: _any,
    all: _all,
    min: functools.partial(_extreme, "min"),
    max: functools.partial(_extreme, "max"),
    sorted: _sorted,
    zip: _zip,
    enumerate: _enumerate,
    reversed: _reversed,
    range: _range,
    list: _list,
    dict: _dict,
    next: _next,
    isinstance: _isinstance,
    print: _print,
    len: lambda machine, own, /: containers.length_of(machine, own),
    tuple: lambda machine, own=(), /: containers.with_entries(machine, own, tuple),
    iter: lambda machine, own, /: (
        own if isinstance(own, Stream) else _stream(machine, containers.items(machine, own), own)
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
    itertools.chain: _chain,
    itertools.product: _arranged(itertools.product, None),
    copy.copy: lambda machine, own, /: _copied(machine, own),
    copy.deepcopy: lambda machine, own, /: _copied(machine, own, math.inf),
    Fraction: _fraction,
    mpq: _fraction,
    **{
        getattr(itertools, name): _arranged(getattr(itertools, name))
        for name in ("combinations", "permutations", "pairwise")
    },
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
    "sum": _on_random_list(_sum),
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
        return containers.changed(machine, owner, lambda entries: entries.insert(own, entry))

    return machine.each_value(index, at, "the index of insert()")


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
        **{part: lambda machine, owner, /, part=part: View(owner, part) for part in ("keys", "values", "items")},
        "get": _get,
        "update": _update,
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
    for at, argument in enumerate(arguments):
        if type(argument) is OneOf and not (at and isinstance(function, Method) and function.name in ("append", "get")):
            before, after = arguments[:at], arguments[at + 1 :]
            return machine.split(
                argument, lambda own, b=before, a=after: applied(machine, function, meaning, [*b, own, *a], keywords)
            )
    try:
        value = meaning(machine, *arguments, **keywords)
    except TypeError:
        if _accepts(meaning, [machine, *arguments], keywords):
            raise
        if not callable(function):
            machine.fail("this method has the wrong arguments")
        value = BY_PYTHON
    return outside.evaluated(machine, function, arguments, keywords) if value is BY_PYTHON else value


def _accepts(meaning: Meaning, arguments: Sequence[object], keywords: Keywords) -> bool:
    try:
        inspect.signature(meaning).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
