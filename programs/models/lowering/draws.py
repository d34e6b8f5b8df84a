"""The meaning of what `exactprob.models` offers: draws, observations, nested inference and parameters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from gmpy2 import mpq

from exactprob.programs.core.expressions import (
    Distribution,
    Expression,
    Requirement,
    Sample,
    apply,
    is_constant,
    is_operation,
    variables_of,
)
from exactprob.programs.core.statements import Observe, ObserveValue
from exactprob.programs.distributions.base import VectorDistribution
from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.programs.models.lowering import containers, operations
from exactprob.programs.models.lowering.arithmetic import checked, number
from exactprob.programs.models.lowering.drafts import Nest, Section
from exactprob.programs.models.lowering.machine import Keywords, Machine
from exactprob.programs.models.lowering.values import (
    Cells,
    Closure,
    DictValue,
    ListValue,
    OneOf,
    PathEnded,
    Random,
    RefusalError,
    Stream,
    described,
    expression_of,
    is_number,
    is_same,
    is_text,
    scalar,
)
from exactprob.programs.models.primitives import BoundModel, Primitive
from exactprob.support.errors import InputError, suggestion


def call_primitive(machine: Machine, own: Primitive, arguments: Sequence[object], keywords: Keywords) -> object:
    if own.name == "nested" and arguments:
        return nested(machine, arguments[0], arguments[1:], keywords)
    if keywords or not len(own.arguments) - own.optional <= len(arguments) <= len(own.arguments):
        arguments = _in_order(own, arguments, keywords)
    if own.name == "observe":
        return _observe(machine, *arguments)
    if own.name in _MEANINGS:
        return machine.split_all(arguments, functools.partial(_MEANINGS[own.name], machine))
    return machine.split_all(arguments, functools.partial(draw, machine, DISTRIBUTIONS[own.name]))


def _in_order(own: Primitive, arguments: Sequence[object], keywords: Keywords) -> list[object]:
    try:
        bound = own.__signature__.bind(*arguments, **keywords)
    except TypeError as error:
        hints = "".join(suggestion(name, own.arguments) for name in keywords if name not in own.arguments)
        raise InputError(f"{error}{hints or f'; write {own!r}'}") from None
    if bound.kwargs:
        bound.apply_defaults()
    return list(bound.args)


def _check_listed(value: object, taker: str) -> None:
    """Python would go through the keys of a dict, which nobody means."""
    if isinstance(value, DictValue | Mapping):
        advice = "to draw a key, write choice(list(d), list(d.values()))"
        raise RefusalError(f"{taker} takes a list, not a dict; give its keys and its values apart: {advice}")


def draw(machine: Machine, law: Distribution | VectorDistribution, *arguments: object) -> object:
    if isinstance(law, Distribution) and not law.takes_list:
        return _drawn(machine, law, arguments)
    if is_number(arguments[-1]):
        machine.fail(f"{law.name} takes a list as its last argument")
    _check_listed(arguments[-1], law.name)
    first = arguments[:-1]
    return containers.with_entries(
        machine,
        arguments[-1],
        lambda last: _drawn(machine, law, [*first, *last]) if last else machine.fail(f"{law.name} needs some entries"),
    )


def _drawn(machine: Machine, law: Distribution | VectorDistribution, arguments: Sequence[object]) -> object:
    for argument in arguments:
        if type(argument) is OneOf:
            return machine.split_all(arguments, lambda *given: _drawn(machine, law, given))
        if hasattr(argument, "__array__") or isinstance(argument, ListValue):
            raise RefusalError(f"{law.name} takes numbers, not arrays; draw one value for each entry, in a loop")
    given = [machine.without_draws(number(machine, own, f"an argument of {law.name}")) for own in arguments]
    if isinstance(law, VectorDistribution):
        given = [machine.bind(own) for own in given]
        _require(machine, law.requirements(*given))
        return machine.new_list([scalar(own) for own in law.entries(machine.bind, *given)])
    sample = Sample(law, tuple(given))
    # If the section has drawn this before, the requirements hold. That is cheap to see only for a small draw.
    if sample.depth > 2:
        _require(machine, law.requirements(*given))
    elif sample not in machine.section.facts:
        _require(machine, law.requirements(*given))
        machine.section.facts[sample] = None
    return Random(sample) if given else machine.pinned(Random(sample))


def _require(machine: Machine, requirements: Sequence[Requirement]) -> None:
    machine.require_all([own for own in requirements if not _holds_for_each_entry(own.condition)])


def _holds_for_each_entry(condition: Expression) -> bool:
    """Whether a test of one entry of a table of constants holds for them all."""
    if not is_operation(condition, "<", "<=") or not variables_of(condition):
        return False
    sides = [own.operands[1:] if is_operation(own, "if", "select") else (own,) for own in condition.operands]
    if not all(isinstance(entry, (int, mpq)) for side in sides for entry in side):
        return False
    return bool(apply(condition.operator, apply("max", *sides[0]), apply("min", *sides[1])))


def _choice(machine: Machine, values: object, ps: object = None) -> object:
    if type(values) is range and ps is None and values:
        last = (values[-1] - values[0]) // values.step
        steps = draw(machine, DISTRIBUTIONS["UniformInt"], 0, last)
        return scalar(apply("+", apply("*", expression_of(steps), values.step), values.start))
    _check_listed(values, "choice")
    _check_listed(ps, "choice")
    if isinstance(values, set | frozenset):
        if ps is not None:
            machine.fail("a set has no order to match the weights of choice; use a list")
        values = tuple(map(machine.entered, sorted(values, key=repr)))

    def weighted(entries: list[object], weights: list[object]) -> object:
        if len(weights) != len(entries):
            machine.fail(f"choice has {len(entries)} values and {len(weights)} weights")
        return _picked(machine, entries, _drawn(machine, DISTRIBUTIONS["Categorical"], weights))

    def among(entries: list[object]) -> object:
        if not entries:
            machine.fail("choice needs at least one value")
        if ps is None:
            return _picked(machine, entries, draw(machine, DISTRIBUTIONS["UniformInt"], 0, len(entries) - 1))
        return containers.with_entries(machine, ps, lambda weights: weighted(entries, weights))

    return containers.with_entries(machine, values, among)


def _picked(machine: Machine, entries: Sequence[object], index: object) -> object:
    return containers.pick(machine, expression_of(index), entries)


def _is_missing(value: object) -> bool:
    return value is None or (type(value) is float and value != value)


def _observe(machine: Machine, *arguments: object) -> object:
    if len(arguments) == 2:
        return observe_value(machine, *arguments)
    (event,) = arguments
    if isinstance(event, Cells | Stream | Closure | None) or type(event) in (tuple, float) or is_text(event):
        raise RefusalError(f"observe takes an event, not {described(event)}; for a list, write observe(all(events))")
    if machine.compared_missing and event is False:
        raise RefusalError("this compares with a missing value; write observe(x, value), which skips one")
    keep_if(machine, operations.truth_of(machine, event))
    return None


def keep_if(machine: Machine, condition: Expression) -> None:
    if not is_same(condition, 1):
        statement = Observe(condition, span=machine.span)
        # Engines work out a statement once, however often it occurs.
        is_small = getattr(condition, "depth", 0) <= 3
        machine.emit(
            machine.observations.setdefault((statement.span.start, condition), statement) if is_small else statement
        )
    if is_same(condition, 0):
        raise PathEnded


def observe_value(machine: Machine, quantity: object, value: object) -> object:
    if isinstance(quantity, OneOf) or isinstance(value, OneOf):
        return machine.split_all((quantity, value), functools.partial(observe_value, machine))
    if _is_missing(value):
        machine.note(("missing", machine.span.start), "missing values are skipped")
    elif is_number(quantity) and is_number(value):
        pair = expression_of(quantity), expression_of(value)
        if all(map(is_constant, pair)):
            keep_if(machine, apply("==", *pair))
        else:
            machine.emit(ObserveValue(*(pair[::-1] if is_constant(pair[0]) else pair), span=machine.span))
    elif isinstance(quantity, ListValue) or type(quantity) is tuple:
        if is_number(value) or is_text(value) or isinstance(value, DictValue | Mapping):
            cause = f"observe(x, value) has a list for x and {described(value)}"
            raise RefusalError(f"{cause}; observe each entry in a loop")
        entries = containers.with_entries
        entries(machine, quantity, lambda xs: entries(machine, value, lambda seen: _observe_each(machine, xs, seen)))
    elif is_number(quantity) and not is_text(value) and type(value) is not float:
        raise RefusalError(f"observe(x, value) has a number for x and {described(value)}; observe each entry in a loop")
    else:
        keep_if(machine, operations.truth_of(machine, operations.equal(machine, quantity, value)))
    return None


def _observe_each(machine: Machine, quantities: Sequence[object], values: Sequence[object]) -> None:
    if len(quantities) != len(values):
        keep_if(machine, 0)
    for pair in zip(quantities, values, strict=True):
        observe_value(machine, *pair)


def nested(machine: Machine, function: object, arguments: Sequence[object], keywords: Keywords) -> object:
    arguments = [machine.stored(own) for own in arguments]
    keywords = {name: machine.stored(own) for name, own in keywords.items()}
    outer, span = machine.section, machine.span
    machine.section = inner = Section(outer)
    outer.items.append(Nest(inner, span))
    value = machine.call(function, arguments, keywords)
    value = machine.stored(machine.call(value, (), {}) if isinstance(value, BoundModel) else value)
    machine.section = outer
    return value


def _param(machine: Machine, name: object, low: object = None, high: object = None) -> object:
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError('a parameter is named by text, as in param("p", 0, 1)')
    if low is None and high is None:
        return machine.declared(name)
    if not (isinstance(low, (int, mpq)) and isinstance(high, (int, mpq)) and low <= high):
        raise InputError('a parameter\'s range is two rational numbers, the lower first, as in param("p", 1/5, 9/10)')
    return machine.declared(name, (mpq(low), mpq(high)))


def exp(machine: Machine, x: object) -> object:
    return scalar(machine.shallow(apply("exp", number(machine, x, "the argument of exp"))))


def log(machine: Machine, x: object) -> object:
    return scalar(checked(machine, "log", number(machine, x, "the argument of log")))


def sqrt(machine: Machine, x: object) -> object:
    own = machine.without_draws(number(machine, x, "the argument of sqrt"))
    machine.require(apply("<=", 0, own), "the argument of sqrt must be at least 0", own)
    return scalar(machine.shallow(apply("**", own, mpq(1, 2))))


def floor(machine: Machine, x: object) -> object:
    return scalar(machine.shallow(apply("floor", number(machine, x, "the argument of floor"))))


_MEANINGS: dict[str, Callable[..., object]] = {
    "choice": _choice,
    "param": _param,
    **{function.__name__: function for function in (exp, log, sqrt, floor)},
}
