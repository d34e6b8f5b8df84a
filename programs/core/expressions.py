"""Expressions: constants, variables, operations and draws.

Each *occurrence* of a `Sample` is a fresh draw, even of one node. So a value with a draw in it that is needed twice
must first be assigned to a variable. Nodes are immutable, and compare by content.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import eq, le, lt, ne
from typing import ClassVar, NamedTuple, TypeAlias, TypeGuard

from gmpy2 import mpq

from exactprob.programs.core.operators import TESTS, Constant, Operator, ParameterError, computed, is_true, plain
from exactprob.programs.core.supports import UNORDERED, Growth, Support

Names = frozenset[str]
NO_NAMES: Names = frozenset()


@dataclass(frozen=True, slots=True)
class Variable:
    """A name that starts with `#` is hidden from users. A variable that was never assigned is 0."""

    name: str


class _Compound:
    """`variables` are all that it reads, `draws` says whether it holds a draw, and `depth` is its height.

    Readers make very many nodes, and a frozen dataclass would take three times as long to make.
    """

    __slots__ = ("depth", "draws", "variables")

    def _summarise(self, parts: Sequence[Expression], draws: bool) -> None:
        variables, depth = NO_NAMES, 0
        names: list[str] = []
        for part in parts:
            if type(part) is Variable:
                names.append(part.name)
            elif isinstance(part, _Compound):
                draws, depth = draws or part.draws, part.depth if part.depth > depth else depth
                if variables:
                    names += part.variables
                else:
                    variables = part.variables
        self.variables: Names = variables.union(names) if names else variables
        self.draws: bool = draws
        self.depth: int = depth + 1


@dataclass(init=False, unsafe_hash=True)
class Operation(_Compound):
    """Made by `apply`."""

    __slots__ = ("operands", "operator")
    operator: Operator
    operands: tuple[Expression, ...]

    def __init__(self, operator: Operator, operands: tuple[Expression, ...]) -> None:
        self.operator, self.operands = operator, operands
        self._summarise(operands, False)


@dataclass(init=False, unsafe_hash=True)
class Sample(_Compound):
    """A fresh draw. No run that counts gives it arguments outside their domain; an engine may give those no weight."""

    __slots__ = ("arguments", "distribution")
    distribution: Distribution
    arguments: tuple[Expression, ...]

    def __init__(self, distribution: Distribution, arguments: tuple[Expression, ...]) -> None:
        self.distribution, self.arguments = distribution, arguments
        self._summarise(arguments, True)


Expression: TypeAlias = Constant | Variable | Operation | Sample

_RANDOM = (Variable, _Compound)
_RATIONAL = (int, mpq)
_RELATIONS: dict[str, Callable[..., bool]] = {"==": eq, "!=": ne, "<": lt, "<=": le}


class Requirement(NamedTuple):
    """A condition without which something has no meaning, the rule in words, and the value that it is about."""

    condition: Expression
    rule: str
    subject: Expression


class Distribution(ABC):
    """What the core knows of a distribution. `arguments` names them; with `takes_list` there are any number."""

    name: ClassVar[str]
    arguments: ClassVar[tuple[str, ...]]
    takes_list: ClassVar[bool] = False
    is_continuous: ClassVar[bool] = False

    @abstractmethod
    def requirements(self, *arguments: Expression) -> list[Requirement]:
        """The domain. The arguments hold no draws."""

    @abstractmethod
    def support(self, *arguments: Support) -> Support:
        """The type of a draw, from those of its arguments."""

    def growth(self, arguments: Sequence[Growth], types: Sequence[Support]) -> Growth | None:
        """A bound on all the moments of an unbounded draw, from those of its arguments."""
        return None

    def can_be_a_point(self, *arguments: Support) -> bool:
        """Whether a continuous law can have all its weight on one value."""
        return False

    @property
    def is_diffuse(self) -> bool:
        """Whether no value has positive probability, whatever the arguments."""
        return self.is_continuous and not self.can_be_a_point(*[UNORDERED] * len(self.arguments))

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.name)


def is_constant(expression: Expression) -> TypeGuard[Constant]:
    return not isinstance(expression, _RANDOM)


def variables_of(expression: Expression) -> Names:
    if isinstance(expression, _Compound):
        return expression.variables
    return frozenset((expression.name,)) if isinstance(expression, Variable) else NO_NAMES


def has_draws(expression: Expression) -> bool:
    return isinstance(expression, _Compound) and expression.draws


def is_operation(expression: Expression, *operators: Operator) -> TypeGuard[Operation]:
    return isinstance(expression, Operation) and expression.operator in operators


def children(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Operation):
        return expression.operands
    return expression.arguments if isinstance(expression, Sample) else ()


def nodes(expression: Expression) -> Iterator[Expression]:
    """An expression and all its parts."""
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        pending += children(node)


def draws_in(expression: Expression) -> Iterator[Sample]:
    return (node for node in nodes(expression) if isinstance(node, Sample))


def with_children(expression: Expression, parts: Sequence[Expression]) -> Expression:
    if isinstance(expression, Operation):
        return apply(expression.operator, *parts)
    return Sample(expression.distribution, tuple(parts)) if isinstance(expression, Sample) else expression


def substituted(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """The expression with values for some variables. With constants for all of them and no draws, a constant."""
    if isinstance(expression, Variable):
        return values.get(expression.name, expression)
    if not isinstance(expression, _Compound) or not any(name in values for name in expression.variables):
        return expression
    if is_operation(expression, "if") and is_constant(condition := substituted(expression.operands[0], values)):
        return substituted(expression.operands[1 if is_true(condition) else 2], values)
    return with_children(expression, [substituted(part, values) for part in children(expression)])


def apply(operator: Operator, *operands: Expression) -> Expression:
    """An operation, with what constants decide worked out. One that tests a free parameter stays as it is.

    >>> apply("+", 1, apply("+", Variable("x"), 2))
    Operation(operator='+', operands=(Variable(name='x'), 3))
    """
    first = operands[0]
    if operator in _RELATIONS and type(first) in _RATIONAL and type(operands[1]) in _RATIONAL:
        return int(_RELATIONS[operator](first, operands[1]))
    for operand in operands:
        if isinstance(operand, _RANDOM):
            break
    else:
        try:
            return computed(operator, *operands)
        except ParameterError:
            return Operation(operator, operands)
    if operator in _RELATIONS:
        return Operation(operator, operands)
    if operator in ("+", "*"):
        return _gathered(operator, operands)
    if operator in ("and", "or"):
        return _joined(operator, operands)
    if operator == "/" and is_constant(operands[1]):
        return apply("*", first, computed("/", 1, operands[1]))
    if operator == "if" and isinstance(first, (int, mpq)):
        return operands[1 if first else 2]
    if operator == "select" and isinstance(first, int):
        return operands[1 + first if 0 <= first < len(operands) - 1 else -1]
    if operator == "not" and is_operation(first, "not"):
        return truth(first.operands[0])
    return Operation(operator, operands)


def _flattened(operator: Operator, operands: Sequence[Expression]) -> list[Expression]:
    return [part for own in operands for part in (own.operands if is_operation(own, operator) else (own,))]


def _gathered(operator: Operator, operands: Sequence[Expression]) -> Expression:
    """A sum or product, with one constant, last."""
    flat, neutral = _flattened(operator, operands), int(operator == "*")
    constant = computed(operator, neutral, *filter(is_constant, flat))
    parts = [part for part in flat if not is_constant(part)]
    if operator == "*" and constant == 0:
        return 0
    if constant != neutral:
        parts.append(constant)
    return Operation(operator, tuple(parts)) if parts[1:] else parts[0]


def _joined(operator: Operator, operands: Sequence[Expression]) -> Expression:
    parts, settling = [], int(operator == "or")
    for part in _flattened(operator, operands):
        if not isinstance(part, (int, mpq)):
            parts.append(part)
        elif bool(part) == settling:
            return settling
    return Operation(operator, tuple(parts)) if parts[1:] else truth(parts[0])


def truth(expression: Expression) -> Expression:
    """1 where a number is true, and otherwise 0."""
    return expression if is_operation(expression, *TESTS) else apply("!=", expression, 0)


def difference(left: Expression, right: Expression) -> Expression:
    return apply("+", left, apply("*", right, -1))


def is_whole(expression: Expression) -> Expression:
    return 1 if type(expression) is int else apply("==", apply("floor", expression), expression)


def requirements_of(operator: Operator, *operands: Expression) -> list[Requirement]:
    """Where Python would raise. The operands that these mention must hold no draws."""
    first, last = operands[0], plain(operands[-1])
    if operator in ("/", "//", "%"):
        return [Requirement(apply("!=", last, 0), "a divisor must not be 0", last)]
    if operator == "**" and not (isinstance(last, int) and last >= 0):
        rule = "0 has no negative power, and a negative number has only whole powers"
        real = apply("or", apply("<=", 0, first), is_whole(last))
        return [Requirement(apply("and", real, apply("or", apply("!=", first, 0), apply("<=", 0, last))), rule, first)]
    if operator == "log":
        return [Requirement(apply("<", 0, first), "the argument of log must be positive", first)]
    if operator in ("&", "|", "^"):
        return [Requirement(is_whole(own), f"an operand of {operator} must be whole", own) for own in operands]
    return []
