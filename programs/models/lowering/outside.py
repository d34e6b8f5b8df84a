"""Calls that Python itself evaluates. An argument that depends on a draw is tried at each of its values."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from types import FunctionType

from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import symbols_of
from exactprob.programs.limits import MAX_CASES
from exactprob.programs.models.lowering import effects
from exactprob.programs.models.lowering.machine import Keywords, Machine
from exactprob.programs.models.lowering.values import (
    NUMBER_TYPES,
    SIZE,
    UNBOUND,
    Cells,
    Closure,
    DictValue,
    Keys,
    ListValue,
    Method,
    OneOf,
    Partial,
    PathEnded,
    Random,
    RandomRange,
    RandomSet,
    RefusalError,
    Stream,
    View,
    is_same,
    scalar,
)
from exactprob.programs.models.primitives import OutsideModelError, Primitive
from exactprob.support.errors import ExactProbError, InputError
from exactprob.support.progress import report

# These pass the entries of an outside container to and fro, and never look into them.
_HANDLING = frozenset((
    "getitem", "setitem", "delitem", "contains", "len", "bool", "iter", "dict",
    "get", "setdefault", "keys", "values", "items", "append", "appendleft", "pop", "popleft",
))  # fmt: skip
_TAKE_FRACTIONS = ("fractions", "gmpy2", "sympy", "statistics")


class OutsideChangeError(InputError):
    """An outside object was changed on some runs only. It cannot be changed back, so nothing else may be tried."""


class _UndecidedError(Exception):
    def __init__(self, value: Random | OneOf) -> None:
        self.value = value


def replace_entries(machine: Machine, target: ListValue, entries: Sequence[object]) -> None:
    cells = target.cells
    for at in range(len(entries), len(cells) - 1):
        machine.write(target, at, UNBOUND)
    for at, entry in enumerate(entries):
        if cells.get(at, UNBOUND) is not entry:
            machine.write(target, at, machine.stored(entry, (target, at)))
    machine.write(target, SIZE, len(entries))


def replace_pairs(machine: Machine, target: DictValue, pairs: Mapping[Hashable, object]) -> None:
    for key in target.order:
        if key not in pairs:
            machine.write(target, key, UNBOUND)
    for key, entry in pairs.items():
        if target.cells.get(key, UNBOUND) is not entry:
            machine.write(target, key, machine.stored(entry, (target, key)))
    if (keys := Keys(tuple(pairs))) != target.cells[SIZE]:
        machine.write(target, SIZE, keys)


def taken(machine: Machine, stream: Stream) -> Stream:
    """Claim an iterator, which no two paths and no two passes can share."""
    if stream.is_taken or stream.loop is not machine.loop:
        raise RefusalError("an iterator or a generator can be read only once, in one place; make a list of it first")
    stream.is_taken = True
    return stream


class _Crossing:
    """Values on their way out to one call, and back. What comes back as it went is what it was, so it stays exact."""

    def __init__(self, machine: Machine, decided: Mapping[object, object], as_fractions: bool) -> None:
        self.machine, self.decided, self.as_fractions = machine, decided, as_fractions
        self.originals: dict[int, tuple[object, object]] = {}
        self.containers: dict[Cells, tuple[object, object]] = {}
        self.changeable: list[object] = []
        # The containers that were arguments, whose copies an iterator may go on reading, with their `writes`.
        self.being_read: dict[Cells, int] = {}
        # With `is_lending`, an outside object may keep what it is given, and may still refer to what it gives.
        self.has_functions = self.is_lending = False

    def decision(self, value: object) -> object:
        while isinstance(value, Random | OneOf):
            if (key := _key(value)) not in self.decided:
                raise _UndecidedError(value)
            value = self.decided[key]
        return value

    def _whole(self, value: object) -> int:
        decided = self.decision(value)
        assert isinstance(decided, int)
        return decided

    def out(self, value: object) -> object:
        if type(value := self.decision(value)) in (int, bool, str, float, type(None)):
            return value
        if isinstance(value, Cells) and value in self.containers:
            return self.containers[value][0]
        made = self._made(value)
        self.originals[id(made)] = made, value
        if type(made) is float:
            # An outside object may keep it, and give it back in a later call.
            self.machine.copies[id(made)] = made, value
        if isinstance(value, Cells) and isinstance(made, list | dict):
            self.containers[value] = made, made.copy()
        return made

    def _made(self, value: object) -> object:
        if type(value) in NUMBER_TYPES:
            return self._number(value)
        if type(value) is tuple:
            return tuple(map(self.out, value))
        if isinstance(value, ListValue):
            return [self.out(entry) for entry in value.entries()[: self._whole(value.cells[SIZE])]]
        if isinstance(value, DictValue):
            return {self.out(key): self.out(value.cells[key]) for key in value.order}
        if isinstance(value, RandomSet):
            raise RefusalError("a set of random values can only be counted with len(), and tested with 'in'")
        if isinstance(value, View):
            return getattr(self.out(value.owner), value.part)()
        if isinstance(value, slice):
            return slice(*map(self.out, (value.start, value.stop, value.step)))
        if isinstance(value, RandomRange):
            return range(self._whole(scalar(value.start)), self._whole(scalar(value.stop)), value.step)
        if isinstance(value, Stream):
            self.has_functions = True
            return self._read(taken(self.machine, value))
        if isinstance(value, Closure | Partial | Method | Primitive):
            self.has_functions = True
            return lambda *arguments, **keywords: self._called_back(value, arguments, keywords)
        self.changeable += effects.reach(value)
        return value

    def _number(self, value: object) -> object:
        if names := symbols_of(value):
            raise RefusalError(f"Python cannot compute with the free parameter {min(names)!r}; give it a value")
        if not isinstance(value, mpq):
            return float(ball_of(value, 80).mid())
        exact = Fraction(int(value.numerator), int(value.denominator))
        return exact if self.as_fractions else float(exact)

    def _constant(self, value: object) -> object:
        try:
            return self.out(value)
        except _UndecidedError:
            raise RefusalError("a random value would reach Python's own code here; make a list of it first") from None

    def _read(self, stream: Stream) -> Iterator[object]:
        for guard, item in stream.items:
            yield self._constant(item if is_same(guard, 1) else Random(guard))

    def _called_back(self, function: object, arguments: Sequence[object], keywords: Keywords) -> object:
        keywords = {name: self.back(value) for name, value in keywords.items()}
        return self._constant(self.machine.call(function, [self.back(own) for own in arguments], keywords))

    def back(self, value: object) -> object:
        machine = self.machine
        if id(value) in self.originals:
            return self.originals[id(value)][1]
        if id(value) in machine.copies:
            return machine.entered(value)
        if type(value) is tuple:
            return tuple(map(self.back, value))
        if self.is_lending and type(value) in (list, dict):
            return machine.borrowed(value)
        if type(value) is list:
            made: object = machine.new_list([self.back(entry) for entry in value])
        elif type(value) is dict:
            made = machine.new_dict({self.back(key): self.back(entry) for key, entry in value.items()})
        elif isinstance(value, Iterator):
            return Stream(self._items(value), tuple(self.containers), machine.loop)
        else:
            return machine.entered(value)
        self.originals[id(value)] = value, made
        return made

    def _items(self, iterator: Iterator[object]) -> Iterator[tuple[int, object]]:
        while all(own.writes == writes for own, writes in self.being_read.items()):
            if (item := _run(self.machine, next, (iterator, UNBOUND), {})) is UNBOUND:
                return
            yield 1, self.back(item)
        raise RefusalError("a list or dict changes while one of Python's iterators reads it; make a list of that first")

    def lend(self) -> None:
        """If a copy that went out comes back later, it is the model's own list or dict again."""
        for container, (made, _) in self.containers.items():
            self.machine.copies[id(made)] = made, container
            self.machine.borrowed(made)

    def write_back(self) -> None:
        """Repeat on the model's own lists and dicts what the call did to their copies."""
        for container, (made, before) in list(self.containers.items()):
            if isinstance(container, ListValue) and isinstance(made, list) and _differ(made, before):
                replace_entries(self.machine, container, [self.back(entry) for entry in made])
            elif isinstance(container, DictValue) and isinstance(made, dict) and _differ(made, before):
                replace_pairs(self.machine, container, {self.back(key): self.back(own) for key, own in made.items()})


def _differ(now: list[object] | dict[object, object], before: object) -> bool:
    assert isinstance(before, list | dict)
    flat = [[*own, *(own.values() if isinstance(own, dict) else ())] for own in (now, before)]
    return list(map(id, flat[0])) != list(map(id, flat[1]))


def _key(value: Random | OneOf) -> object:
    return (value.expression, value.sort) if isinstance(value, Random) else value


def _run(machine: Machine, function: Callable[..., object], arguments: Sequence[object], keywords: Keywords) -> object:
    try:
        return function(*arguments, **keywords)
    except OutsideModelError as error:
        name = getattr(function, "__name__", "this function")
        cause = f"Python runs {name}() itself, so it cannot draw or observe ({error.cause.partition(' ')[0]})"
        raise RefusalError(f"{cause}; make it a plain function, in a file or a notebook") from None
    except (ExactProbError, PathEnded, RecursionError, MemoryError):
        raise
    except Exception as error:
        machine.fail(f"{type(error).__name__}: {error}")


def _check_not_random(machine: Machine, function: object, name: str) -> None:
    owner, numpy = getattr(function, "__self__", None), sys.modules.get("numpy.random")
    hidden = [getattr(sys.modules.get("random"), "_inst", UNBOUND), numpy.mtrand._rand if numpy else UNBOUND]
    if name == "rvs" or any(owner is own for own in hidden):
        raise RefusalError(f"{name}() would give one random number for all runs; draw with exactprob.models instead")
    if type(owner).__module__.startswith(("random", "numpy.random")):
        machine.note("generator", f"{name}() is evaluated once by Python, and so is a constant and not a draw")


def evaluated(
    machine: Machine, function: Callable[..., object], arguments: Sequence[object], keywords: Keywords | None = None
) -> object:
    """What Python gives for a call."""
    name = getattr(function, "__name__", "this function")
    _check_not_random(machine, function, name)
    pinned = [machine.pinned(own) for own in arguments]
    named = {key: machine.pinned(own) for key, own in (keywords or {}).items()}
    home = str(getattr(function, "__module__", None)).partition(".")[0]
    tried = 0

    def attempt(decided: dict[object, object]) -> object:
        nonlocal tried
        crossing = _Crossing(machine, decided, home in _TAKE_FRACTIONS or function is mpq)
        try:
            outgoing = [crossing.out(own) for own in pinned], {key: crossing.out(own) for key, own in named.items()}
        except _UndecidedError as undecided:
            value = undecided.value
        else:
            return _called(machine, crossing, function, *outgoing)
        if (tried := tried + 1) > MAX_CASES or crossing.has_functions or _is_too_wide(machine, value, decided):
            raise RefusalError(f"{name}() is not supported on these random values; write it as a function of your own")
        if isinstance(value, OneOf):
            return machine.split(value, lambda own: attempt(decided | {value: own}))
        if value.sort == "either" and home != math.__name__:
            raise RefusalError(f"{name}() gets a value that is a bool on some runs only; convert it with int()")
        return machine.each_value(value, lambda own: attempt(decided | {_key(value): own}), f"what {name}() gets")

    def _is_too_wide(machine: Machine, value: Random | OneOf, decided: dict[object, object]) -> bool:
        known = [Random(*key) for key in (*decided, _key(value)) if isinstance(key, tuple)]
        return math.prod(len(machine.values_of(own) or "..") for own in known) > MAX_CASES

    return attempt({})


def _called(
    machine: Machine,
    crossing: _Crossing,
    function: Callable[..., object],
    arguments: Sequence[object],
    keywords: Keywords,
) -> object:
    report("reading the model")
    reached = effects.reach(function)
    changeable = [*crossing.changeable, *reached]
    crossing.is_lending = any(map(effects.can_hold_lists, changeable))
    copied = [own for own in reached if id(own) in machine.copies]
    if crossing.is_lending and (
        isinstance(function, FunctionType) or getattr(function, "__name__", "") not in _HANDLING
    ):
        copied += machine.lent.values()
    if any(effects.is_changed(machine, own) for own in copied):
        raise RefusalError("Python runs this call itself, and it may use a list or dict that the model has changed")
    watched = copied if machine.is_sure else changeable
    before = effects.snapshot(watched) if watched else b""
    if before is None and not machine.is_sure:
        raise RefusalError("this call may change an object from outside on some runs only; make it before any branch")
    machine.outside_effects += bool(changeable)
    section, length = machine.section, len(machine.section.items)
    result = _run(machine, function, arguments, keywords)
    if watched and effects.snapshot(watched) != before:
        cause = "this changes an object from outside the model, on some runs only or behind the model's back"
        raise OutsideChangeError(f"{cause}; use a list or a dict that the model makes")
    if machine.section is not section or len(section.items) != length:
        raise RefusalError("a function that Python calls for the model cannot draw or observe; call it in a loop")
    crossing.write_back()
    given = (crossing.originals.get(id(own), (own, None))[1] for own in (*arguments, *keywords.values()))
    owners = (own.owner if isinstance(own, View) else own for own in given)
    crossing.being_read = {own: own.writes for own in owners if isinstance(own, Cells)}
    is_keeper = type(result) not in (list, dict, tuple) and not isinstance(result, Iterator)
    if crossing.is_lending or (is_keeper and effects.can_hold_lists(result)):
        crossing.lend()
    return crossing.back(result)
