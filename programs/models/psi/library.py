"""PSI's built-in functions, and the operators whose meaning is not Python's. Arrays are values, and so tuples."""

from __future__ import annotations

import functools
from collections.abc import Callable

from gmpy2 import mpq

from exactprob.programs.core.expressions import apply, difference, is_constant
from exactprob.programs.core.operators import Operator
from exactprob.programs.core.supports import Kind
from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.programs.models.lowering import arithmetic, containers, draws, operations
from exactprob.programs.models.lowering.arithmetic import number
from exactprob.programs.models.lowering.calls import Intrinsic
from exactprob.programs.models.lowering.machine import Machine, check_length
from exactprob.programs.models.lowering.values import expression_of, is_number, scalar

Meaning = Callable[..., object]


def intrinsic(meaning: Meaning, whole_from: int | None = None) -> Intrinsic:
    """A meaning that is tried at each thing that its arguments, up to some position, can be."""

    def split(machine: Machine, *arguments: object) -> object:
        rest = () if whole_from is None else arguments[whole_from:]
        return machine.split_all(arguments[:whole_from], lambda *given: meaning(machine, *given, *rest))

    return Intrinsic(split)


def _array(machine: Machine, value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else machine.fail("this must be an array or a tuple")


def _arithmetic(symbol: str, machine: Machine, left: object, right: object) -> object:
    if not (is_number(left) and is_number(right)):
        machine.fail("arithmetic needs numbers; arrays are joined by ~")
    return operations.binary(machine, symbol, left, right)


def _unchecked(operator: Operator, machine: Machine, left: object, right: object) -> object:
    return scalar(apply(operator, *(number(machine, own, "an operand of a division") for own in (left, right))))


def _checked(machine: Machine, is_defined: object, name: str, value: object) -> object:
    test = operations.truth_of(machine, is_defined)
    machine.require(test, f"a divisor must not be 0, and {name!r} is the value of such a division")
    return value


def _natural_difference(machine: Machine, left: object, right: object) -> object:
    own = machine.without_draws(expression_of(_arithmetic("-", machine, left, right)))
    machine.require(apply("<=", 0, own), "the value of sub must be at least 0", own)
    return scalar(own)


def _joined(machine: Machine, left: object, right: object) -> object:
    return operations.binary(machine, "+", _array(machine, left), _array(machine, right))


def _entry(machine: Machine, owner: object, index: object) -> object:
    entries = _array(machine, owner)
    return containers.pick(machine, containers.position(machine, index, len(entries), from_end=False), entries)


def _with_entry(machine: Machine, owner: object, index: object, value: object) -> object:
    entries = list(_array(machine, owner))
    at = containers.position(machine, index, len(entries), from_end=False)
    for own, entry in containers.updated(machine, at, entries, len(entries), value).items():
        entries[own] = machine.stored(entry)
    return tuple(entries)


def _slice(machine: Machine, owner: object, first: object, last: object) -> object:
    entries = _array(machine, owner)
    start, stop = (machine.bind(arithmetic.whole(machine, own, "an end of a slice")) for own in (first, last))
    is_inside = apply("and", apply("<=", 0, start), apply("<=", start, stop), apply("<=", stop, len(entries)))
    machine.require(is_inside, "a slice must be inside its array")
    return containers.entry_at(machine, entries, slice(scalar(start), scalar(stop)))


def _filled(machine: Machine, length: object, entry: object = 0) -> object:
    count = arithmetic.whole(machine, length, "the length of an array")
    machine.require(apply("<=", 0, count), "the length of an array must be at least 0", count)
    entry = machine.stored(entry)

    def made(own: object) -> object:
        assert isinstance(own, int)
        check_length(own)
        return (entry,) * own

    return machine.each_value(scalar(count), made, "the length of an array")


def _draw(name: str, machine: Machine, *arguments: object) -> object:
    return draws.draw(machine, DISTRIBUTIONS[name], *arguments)


def _ceiling(machine: Machine, value: object) -> object:
    return scalar(arithmetic.ceiling(number(machine, value, "the argument of ceil")))


def _uniform_integer(machine: Machine, low: object, high: object) -> object:
    ends = [machine.without_draws(number(machine, own, "an end of uniformInt")) for own in (low, high)]
    inward = (arithmetic.ceiling(ends[0]), apply("floor", ends[1]))
    whole = [own if machine.variables.support(own).is_whole else other for own, other in zip(ends, inward, strict=True)]
    return _draw("UniformInt", machine, *map(scalar, whole))


def _gauss(machine: Machine, mean: object, variance: object) -> object:
    own = machine.without_draws(number(machine, variance, "a variance"))
    machine.require(apply("<=", 0, own), "a variance must be at least 0", own)
    support = machine.variables.support(own)
    is_discrete = support.kind != Kind.REAL or is_constant(own)
    is_point = apply("==", own, 0) if is_discrete and support.low <= 0 and not _has_parameters(own) else 0
    return machine.either(
        is_point, lambda: mean, lambda: _draw("Normal", machine, mean, scalar(apply("**", own, mpq(1, 2))))
    )


def _has_parameters(value: object) -> bool:
    return is_constant(value) and not isinstance(value, (int, mpq))


def _truncated_gauss(machine: Machine, mean: object, variance: object, low: object, high: object) -> object:
    def inside(machine: Machine, mean: object, variance: object, low: object, high: object) -> object:
        own = machine.stored(_gauss(machine, mean, variance))
        ends = [number(machine, end, "an end of truncatedGauss") for end in (low, own, high)]
        draws.keep_if(machine, apply("and", apply("<=", *ends[:2]), apply("<=", *ends[1:])))
        return own

    low, high = map(machine.stored, (low, high))
    width = difference(*(number(machine, end, "an end of truncatedGauss") for end in (high, low)))
    machine.require(apply("<", 0, width), "the upper end of truncatedGauss minus the lower must be positive", width)
    return draws.nested(machine, Intrinsic(inside), [mean, variance, low, high], {})


def _positive(machine: Machine, value: object, what: str) -> object:
    own = machine.without_draws(number(machine, value, what))
    machine.require(apply("<", 0, own), f"{what} must be positive", own)
    return own


def _rayleigh(machine: Machine, squared_scale: object) -> object:
    rate = apply("/", mpq(1, 2), _positive(machine, squared_scale, "the argument of rayleigh"))
    return scalar(apply("**", expression_of(_draw("Exponential", machine, scalar(rate))), mpq(1, 2)))


def _weibull(machine: Machine, scale: object, shape: object) -> object:
    size, power = (_positive(machine, own, "an argument of weibull") for own in (scale, shape))
    return scalar(apply("*", size, apply("**", expression_of(_draw("Exponential", machine, 1)), apply("/", 1, power))))


def _chi_squared(machine: Machine, degrees: object) -> object:
    return _draw("Gamma", machine, _arithmetic("/", machine, degrees, 2), mpq(1, 2))


def _dirichlet(machine: Machine, alphas: object) -> object:
    return containers.with_entries(machine, _draw("Dirichlet", machine, _array(machine, alphas)), tuple)


def _observe(machine: Machine, event: object) -> None:
    draws.keep_if(machine, arithmetic.scalar_truth(scalar(number(machine, event, "what is observed"))))


def _assert(machine: Machine, event: object) -> None:
    test = arithmetic.scalar_truth(scalar(number(machine, event, "what is asserted")))
    machine.require(arithmetic.settled(machine, test), "an assertion must hold")


def _on_numbers(operator: Operator, machine: Machine, *values: object) -> object:
    return scalar(apply(operator, *(number(machine, own, f"an argument of {operator}") for own in values)))


_LAWS = {
    "flip": "Bernoulli", "bernoulli": "Bernoulli", "binomial": "Binomial", "categorical": "Categorical",
    "geometric": "Geometric", "negBinomial": "NegBinomial", "poisson": "Poisson", "uniform": "Uniform", "beta": "Beta",
    "gamma": "Gamma", "exponential": "Exponential", "laplace": "Laplace", "cauchy": "Cauchy", "pareto": "Pareto",
}  # fmt: skip
# Each function, with the numbers of arguments that it takes.
_FUNCTIONS: dict[str, tuple[Meaning, tuple[int, ...]]] = {
    **{name: (functools.partial(_draw, law), (len(DISTRIBUTIONS[law].arguments),)) for name, law in _LAWS.items()},
    "uniformInt": (_uniform_integer, (2,)),
    "gauss": (_gauss, (2,)),
    "truncatedGauss": (_truncated_gauss, (4,)),
    "studentT": (lambda machine, degrees: _draw("StudentT", machine, degrees, 0, 1), (1,)),
    "rayleigh": (_rayleigh, (1,)),
    "weibull": (_weibull, (2,)),
    "chiSquared": (_chi_squared, (1,)),
    "dirichlet": (_dirichlet, (1,)),
    "observe": (_observe, (1,)),
    "cobserve": (draws.observe_value, (2,)),
    "assert": (_assert, (1,)),
    "array": (_filled, (1, 2)),
    "exp": (draws.exp, (1,)),
    "log": (draws.log, (1,)),
    "floor": (draws.floor, (1,)),
    "ceil": (_ceiling, (1,)),
    "abs": (functools.partial(_on_numbers, "abs"), (1,)),
    "min": (functools.partial(_on_numbers, "min"), (2,)),
    "max": (functools.partial(_on_numbers, "max"), (2,)),
}
FUNCTIONS = {name: (intrinsic(meaning), counts) for name, (meaning, counts) in _FUNCTIONS.items()}

_SYMBOLS = {"+": "+", "-": "-", "*": "*", "/": "/", "div": "//", "%": "%", "^": "**", "&": "&", "|": "|", "xorb": "^"}
_DIVISIONS: dict[str, Operator] = {"/": "/", "div": "//", "%": "%"}
OPERATORS = {
    **{name: intrinsic(functools.partial(_arithmetic, symbol)) for name, symbol in _SYMBOLS.items()},
    "sub": intrinsic(_natural_difference),
    "~": intrinsic(_joined),
}
# For each division, the one that gives 0 where the divisor is 0.
UNCHECKED = {OPERATORS[name]: intrinsic(functools.partial(_unchecked, own)) for name, own in _DIVISIONS.items()}
CHECKED = Intrinsic(_checked, is_check=True)
ENTRY, WITH_ENTRY, SLICE = intrinsic(_entry), intrinsic(_with_entry, 2), intrinsic(_slice)
LENGTH = intrinsic(lambda machine, owner: len(_array(machine, owner)))
