"""Python's operators on values of every kind."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence, Set

from exactprob.programs.core.expressions import Expression, apply, is_constant
from exactprob.programs.models.lowering import containers, outside
from exactprob.programs.models.lowering.arithmetic import (
    is_infinite,
    negation,
    on_numbers,
    ordered,
    scalar_truth,
    whole,
)
from exactprob.programs.models.lowering.machine import Machine, check_length
from exactprob.programs.models.lowering.values import (
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    Cells,
    Closure,
    DictValue,
    ListValue,
    Method,
    OneOf,
    Partial,
    Random,
    RandomRange,
    RandomSet,
    RefusalError,
    Stream,
    View,
    described,
    expression_of,
    is_number,
    is_same,
    is_text,
    scalar,
    sort_of,
)

BINARY: dict[str, Callable[..., object]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "@": operator.matmul,
}  # fmt: skip
_UNARY: dict[str, Callable[..., object]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}
_OURS = (Cells, Closure, Method, Partial, Stream, tuple, RandomRange)


def _is_outside(value: object) -> bool:
    return type(value) not in SCALAR_TYPES and (not isinstance(value, _OURS) or _is_named_tuple(value))


def _is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and type(value) is not tuple


def binary(machine: Machine, symbol: str, left: object, right: object, in_place: bool = False) -> object:
    if type(left) is int and type(right) is int and (symbol in "+-" or (right and symbol in ("//", "%"))):
        return BINARY[symbol](left, right)
    if is_number(left) and is_number(right):
        return on_numbers(machine, symbol, left, right)
    if isinstance(left, OneOf) or isinstance(right, OneOf):
        return machine.split_all((left, right), lambda first, second: binary(machine, symbol, first, second, in_place))
    if isinstance(left, ListValue) and in_place and symbol == "+":
        extend(machine, left, right)
        return left
    kinds = ListValue, tuple
    if symbol == "+" and type(left) is type(right) and type(left) in kinds:
        return _joined(machine, left, right)
    if symbol == "*" and any(type(own) in kinds for own in (left, right)) and any(map(is_number, (left, right))):
        owner, times = (left, right) if is_number(right) else (right, left)
        count = scalar(whole(machine, times, "a number of copies"))
        is_changed = in_place and owner is left
        return machine.each_value(count, lambda own: _copies(machine, owner, own, is_changed), "a number of copies")
    if symbol == "|" and isinstance(left, DictValue) and isinstance(right, DictValue):
        pairs = {key: own.cells[key] for own in (left, right) for key in own.order}
        if not in_place:
            return machine.new_dict(pairs)
        outside.replace_pairs(machine, left, pairs)
        return left
    if symbol == "@" and {type(left) is ListValue, type(right) is ListValue} == {True, False}:
        listed, array = (left, right) if isinstance(left, ListValue) else (right, left)
        if getattr(array, "ndim", 0) == 1:
            return dot(machine, left, right)
        if isinstance(listed, ListValue) and Random in map(type, listed.entries()):
            raise RefusalError("an array cannot hold random values; write a comprehension, as in [x @ b for x in xs]")
    if any(type(own) is float for own in (left, right)) and any(isinstance(own, Random) for own in (left, right)):
        other = left if type(left) is float else right
        raise RefusalError(f"{described(other)} cannot be used in arithmetic with a random value; test for it first")
    if any(hasattr(own, "__array__") for own in (left, right)) and any(
        isinstance(own, Random) for own in (left, right)
    ):
        raise RefusalError("an array cannot hold random values; write a comprehension, as in [b * x for x in xs]")
    if not any(map(_is_outside, (left, right))) and not any(
        is_text(own) or type(own) is float for own in (left, right)
    ):
        machine.fail(f"{symbol} is not defined on {described(left)} and {described(right)}")
    if symbol not in ("*", "%") and any(map(is_number, (left, right))) and any(map(is_text, (left, right))):
        machine.fail(f"{symbol} is not defined on text and a number")
    if symbol == "*" and isinstance(left, str) and isinstance(right, int):
        check_length(len(left) * right)
    function = getattr(operator, f"i{BINARY[symbol].__name__.rstrip('_')}") if in_place else BINARY[symbol]
    return outside.evaluated(machine, function, [left, right])


def dot(machine: Machine, left: object, right: object) -> object:
    def total(first: list[object], second: list[object]) -> object:
        if len(first) != len(second):
            machine.fail(f"the two sides of a dot product have {len(first)} and {len(second)} entries")
        if not all(map(is_number, (*first, *second))):
            raise RefusalError("a dot product with random values needs two lists of numbers; write it with sum()")
        pairs = zip(map(expression_of, first), map(expression_of, second), strict=True)
        if all(sort_of(own) == "bool" for own in (*first, *second)):
            # NumPy adds Booleans with `or`.
            return scalar(apply("or", 0, *(apply("and", *pair) for pair in pairs)), "bool")
        return scalar(apply("+", 0, *(apply("*", *pair) for pair in pairs)))

    return _with_both(machine, left, right, total)


def _with_both(
    machine: Machine, left: object, right: object, act: Callable[[list[object], list[object]], object]
) -> object:
    entries = containers.with_entries
    return entries(machine, left, lambda first: entries(machine, right, lambda second: act(first, second)))


def extend(machine: Machine, target: ListValue, more: object) -> None:
    found = containers.items(machine, more)
    for guard, item in list(found) if more is target else found:
        containers.append(machine, target, item, guard)


def _joined(machine: Machine, left: object, right: object) -> object:
    if isinstance(left, tuple) and isinstance(right, tuple):
        check_length(len(left) + len(right))
        return left + right
    assert isinstance(left, ListValue)
    made = ListValue(dict(enumerate(left.entries())))
    machine.created(made, left.cells[SIZE])
    extend(machine, made, right)
    return made


def _copies(machine: Machine, owner: object, times: object, in_place: bool) -> object:
    assert isinstance(times, int)

    def act(entries: list[object]) -> object:
        check_length(len(entries) * times)
        entries = entries * max(times, 0) if entries else []
        if isinstance(owner, ListValue) and in_place:
            outside.replace_entries(machine, owner, entries)
            return owner
        return machine.new_list(entries) if isinstance(owner, ListValue) else tuple(entries)

    return containers.with_entries(machine, owner, act)


def unary(machine: Machine, symbol: str, value: object) -> object:
    if isinstance(value, OneOf):
        return machine.split(value, lambda own: unary(machine, symbol, own))
    if not is_number(value):
        return outside.evaluated(machine, _UNARY[symbol], [value])
    if symbol == "~":
        return scalar(apply("+", apply("*", whole(machine, value, "the operand of ~"), -1), -1))
    return scalar(apply("*", expression_of(value), -1 if symbol == "-" else 1))


def truth_of(machine: Machine, value: object) -> Expression:
    """1 where Python takes a value as true, and otherwise 0."""
    if type(value) is bool:
        return int(value)
    if is_number(value) or is_text(value):
        return scalar_truth(value)
    if isinstance(value, OneOf):
        return scalar_truth(machine.split(value, lambda own: scalar(truth_of(machine, own), "bool")))
    if isinstance(value, ListValue | DictValue | View | RandomRange | RandomSet) or type(value) is tuple:
        return scalar_truth(containers.length_of(machine, value))
    if value is None or isinstance(value, Closure | Method | Partial | Stream):
        return int(value is not None)
    return scalar_truth(outside.evaluated(machine, bool, [value]))


def equal(machine: Machine, left: object, right: object) -> object:
    if (is_number(left) and is_number(right)) or (is_text(left) and is_text(right)):
        return scalar(apply("==", expression_of(left), expression_of(right)), "bool")
    if isinstance(left, OneOf) or isinstance(right, OneOf):
        return machine.split_all((left, right), lambda first, second: equal(machine, first, second))
    if any(hasattr(own, "__array__") for own in (left, right)) and any(
        isinstance(own, Random) for own in (left, right)
    ):
        raise RefusalError("a random value cannot be compared with an array; compare it with each entry in a loop")
    if _is_outside(left) or _is_outside(right):
        return outside.evaluated(machine, operator.eq, [left, right])
    if type(left) is not type(right) or type(left) in SCALAR_TYPES:
        pair = left, right
        is_missing = any(own is None or (type(own) is float and own != own) for own in pair)
        machine.compared_missing |= is_missing and any(isinstance(own, Random) for own in pair)
        return (left is None and right is None) or (is_infinite(left) and left == right)
    if isinstance(left, DictValue) and isinstance(right, DictValue):
        keys = left.order
        if set(keys) != set(right.order):
            return False
        return _all_equal(machine, [left.cells[key] for key in keys], [right.cells[key] for key in keys])
    if isinstance(left, ListValue | RandomRange) or type(left) is tuple:
        return _with_both(machine, left, right, lambda first, second: _all_equal(machine, first, second))
    return left == right


def _entry_test(machine: Machine, left: object, right: object) -> Expression:
    """As in a container, where an object equals itself."""
    return 1 if left is right else truth_of(machine, equal(machine, left, right))


def _all_equal(machine: Machine, left: Sequence[object], right: Sequence[object]) -> object:
    if len(left) != len(right):
        return False
    return scalar(apply("and", 1, *(_entry_test(machine, *pair) for pair in zip(left, right, strict=True))), "bool")


def less(machine: Machine, left: object, right: object, strictly: bool) -> object:
    if (test := ordered(machine, left, right, strictly)) is not None:
        return scalar(test, "bool")
    if isinstance(left, OneOf) or isinstance(right, OneOf):
        return machine.split_all((left, right), lambda first, second: less(machine, first, second, strictly))
    if type(left) is type(right) and type(left) in (tuple, ListValue):
        return _with_both(machine, left, right, lambda first, second: _before(machine, first, second, strictly))
    if not _is_outside(left) and not _is_outside(right):
        machine.fail(f"{described(left)} and {described(right)} have no order")
    return outside.evaluated(machine, operator.lt if strictly else operator.le, [left, right])


def _before(machine: Machine, left: Sequence[object], right: Sequence[object], strictly: bool) -> object:
    """The first entries that differ decide."""
    same: Expression = 1
    deciding = []
    for first, second in zip(left, right, strict=False):
        is_equal = machine.bind(_entry_test(machine, first, second))
        is_first = apply("and", same, negation(is_equal))
        decided = machine.either(is_first, functools.partial(less, machine, first, second, True), lambda: False)
        deciding.append(truth_of(machine, decided))
        if is_same(same := machine.bind(apply("and", same, is_equal)), 0):
            break
    by_length = len(left) < len(right) if strictly else len(left) <= len(right)
    return scalar(apply("or", apply("and", same, int(by_length)), *deciding), "bool")


def identical(machine: Machine, left: object, right: object) -> object:
    if isinstance(left, OneOf) or isinstance(right, OneOf):
        return machine.split_all((left, right), lambda first, second: identical(machine, first, second))
    if is_number(left) and is_number(right):
        sorts = {sort_of(left), sort_of(right)}
        if "bool" in sorts and "either" not in sorts:
            return len(sorts) == 1 and equal(machine, left, right)
    elif not (is_text(left) and is_text(right)) and not (type(left) is type(right) is tuple):
        return left is right
    raise RefusalError("'is' depends on how Python stores numbers, text and tuples; compare them with ==")


def contains(machine: Machine, owner: object, value: object) -> object:
    if isinstance(owner, OneOf) or isinstance(value, OneOf):
        return machine.split_all((owner, value), lambda first, second: contains(machine, first, second))
    if isinstance(owner, RandomRange | range) and is_number(value):
        own, step = machine.without_draws(expression_of(value)), owner.step
        low, high = (owner.start, apply("+", owner.stop, -1)) if step > 0 else (apply("+", owner.stop, 1), owner.start)
        offset = apply("+", own, apply("*", owner.start, -1))
        is_on_step = abs(step) == 1 and machine.variables.support(offset).is_whole
        on_step = 1 if is_on_step else apply("==", apply("%", offset, step), 0)
        return scalar(apply("and", apply("<=", low, own), apply("<=", own, high), on_step), "bool")
    if isinstance(owner, DictValue) and containers.is_key(value):
        return bool(owner.order) and value in owner.cells
    is_listed = isinstance(owner, Set) or type(owner).__name__ == "ndarray"
    if not isinstance(owner, (*_OURS, View, RandomSet)) and not (is_listed and isinstance(value, Random)):
        return outside.evaluated(machine, operator.contains, [owner, value])
    if isinstance(owner, Stream):
        value = machine.pinned(value)
        return scalar(searched(machine, owner, lambda item: _entry_test(machine, item, value)), "bool")
    found = list(owner.members if isinstance(owner, RandomSet) else containers.items(machine, owner))
    if isinstance(value, Random) and all(type(guard) is int and type(own) in (int, str) for guard, own in found):
        entries = [own for _, own in found if is_text(own) == is_text(value)]
        return scalar(apply("in", value.expression, *entries) if entries else 0, "bool")
    value = machine.pinned(value)
    return scalar(apply("or", 0, *(apply("and", g, _entry_test(machine, own, value)) for g, own in found)), "bool")


def searched(machine: Machine, owner: object, test: Callable[[object], Expression]) -> Expression:
    """Whether some item passes a test. An iterator is advanced only on the runs in which none has yet."""
    found, is_lazy = containers.items(machine, owner), isinstance(owner, Stream)
    passed: list[Expression] = []
    is_exhausted = False

    def advanced() -> object:
        nonlocal is_exhausted
        is_exhausted = True
        guard, item = next(found, (0, UNBOUND))
        is_exhausted = item is UNBOUND
        return machine.either(guard, lambda: scalar(test(item), "bool"), lambda: False, inline_draws=True)

    while not is_exhausted:
        machine.step()
        if is_lazy and passed:
            result = machine.either(passed[0], lambda: True, advanced, inline_draws=True)
            passed = [machine.bind(own) if len(getattr(own := scalar_truth(result), "operands", ())) > 64 else own]
        elif not is_same(own := scalar_truth(advanced()), 0):
            passed.append(own)
        if passed and is_constant(passed[-1]) and passed[-1]:
            return 1
    return scalar_truth(scalar(apply("or", 0, *passed)))


def compared(machine: Machine, symbol: str, left: object, right: object) -> object:
    if symbol in ("<", "<=", ">", ">="):
        return less(machine, *((left, right) if "<" in symbol else (right, left)), "=" not in symbol)
    if symbol == "!=" and any(hasattr(own, "__array__") for own in (left, right)):
        return outside.evaluated(machine, operator.ne, [left, right])
    if symbol in ("==", "!="):
        result = equal(machine, left, right)
    else:
        result = contains(machine, right, left) if "in" in symbol else identical(machine, left, right)
    return scalar(negation(truth_of(machine, result)), "bool") if symbol == "!=" or "not" in symbol else result
