"""The type of an expression where the variables have given types, and how a condition narrows those."""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import Ranges
from exactprob.programs.core import intervals
from exactprob.programs.core.environment import Changes, Environment, Merge
from exactprob.programs.core.expressions import Expression, Operation, Sample, Variable, has_draws, is_operation
from exactprob.programs.core.parameters import constant_support
from exactprob.programs.core.statements import Assign, Block, distinct_statements
from exactprob.programs.core.supports import BOOLEAN, Atoms, Kind, Support

_NEGATED = {"==": "!=", "!=": "==", "<": ">=", "<=": ">"}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Narrowing:
    """`has_reals` says whether any continuous draw was seen."""

    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.environment = Environment()
        self.has_reals = False
        self._constants: dict[Ratio | Form, Support] = {}

    def support(self, expression: Expression) -> Support:
        if type(expression) is Variable:
            return self.environment[expression.name]
        if type(expression) is int or type(expression) is mpq:
            return Support(expression, expression, Kind.FINITE, type(expression) is int)
        if isinstance(expression, Sample):
            return self._drawn(expression)
        if isinstance(expression, (Ratio, Form)):
            if expression not in self._constants:
                self._constants[expression] = constant_support(expression, self.ranges)
            return self._constants[expression]
        if not isinstance(expression, Operation):
            return constant_support(expression, self.ranges)
        if expression.operator == "if":
            return self._chosen(*expression.operands)
        operands = expression.operands
        if expression.operator == "*" and operands[0] == operands[1] and not expression.draws:
            square = intervals.support_of("**", [self.support(operands[0]), self.support(2)])
            return intervals.support_of("*", [square, *map(self.support, operands[2:])])
        return intervals.support_of(expression.operator, [self.support(own) for own in operands])

    def _drawn(self, sample: Sample) -> Support:
        # A long list of weights says nothing of the type, unless it hides a continuous draw.
        is_plain = sample.distribution.takes_list and sample.depth == 1
        arguments = [BOOLEAN if is_plain else self.support(own) for own in sample.arguments]
        support = sample.distribution.support(*arguments)
        if support.kind != Kind.REAL:
            return support
        self.has_reals = True
        return support if sample.distribution.can_be_a_point(*arguments) else support._replace(atoms=Atoms.NONE)

    def _chosen(self, condition: Expression, *values: Expression) -> Support:
        arms = []
        for changes, value in zip(self.split(condition), values, strict=True):
            self.environment.begin()
            if self.environment.apply(changes):
                arms.append(self.support(value))
            self.environment.undo()
        return intervals.hull_of(arms or map(self.support, values))

    def split(self, condition: Expression) -> tuple[Changes, Changes]:
        """How the types narrow where a condition is true, and where it is false."""
        if is_plain_outcome(condition):
            return {}, {}
        if not is_operation(condition, "==", "!=", "<", "<=", "in", "not", "and", "or"):
            return self._compared("!=", condition, 0)
        first, *others = condition.operands
        if condition.operator == "not":
            return self.split(first)[::-1]
        if condition.operator == "and":
            return self._all_of(condition.operands, holds=True)
        if condition.operator == "or":
            return self._all_of(condition.operands, holds=False)[::-1]
        if condition.operator == "in":
            return self._among(first, others)
        return self._compared(condition.operator, first, others[0])

    def _compared(self, relation: str, left: Expression, right: Expression) -> tuple[Changes, Changes]:
        first, second = self.support(left), self.support(right)
        if relation == "==" and second.is_whole and isinstance(right, (Variable, Operation)):
            is_floor = is_operation(left, "floor") and left.operands[0] == right and not left.draws
            if is_floor:
                return {}, None

        def narrowed(relation: str) -> Changes:
            own, other = (
                intervals.related(first, relation, second),
                intervals.related(second, _MIRRORED[relation], first),
            )
            if own is None or other is None:
                return None
            return {side.name: support for side, support in ((left, own), (right, other)) if isinstance(side, Variable)}

        return narrowed(relation), narrowed(_NEGATED[relation])

    def _among(self, element: Expression, entries: list[Expression]) -> tuple[Changes, Changes]:
        own, numbers = self.support(element), [entry for entry in entries if isinstance(entry, (int, mpq))]
        if not isinstance(element, Variable) or len(numbers) < len(entries):
            return {}, {}
        met = [number for number in numbers if own.low <= number <= own.high]
        inside, outside = intervals.clipped(own, min(met), max(met)) if met else None, intervals.without(own, numbers)
        return inside and {element.name: inside}, outside and {element.name: outside}

    def _all_of(self, parts: tuple[Expression, ...], holds: bool) -> tuple[Changes, Changes]:
        """The narrowing where every part holds (or every part fails), and where not."""
        merge, possible = Merge(self.environment), True
        for part in parts:
            agreeing, differing = self.split(part)[:: 1 if holds else -1]
            merge.leave(differing)
            if not (possible := merge.narrow(agreeing)):
                break
        others, trunk = merge.close()
        return trunk if possible else None, others


def is_plain_outcome(condition: Expression) -> bool:
    """Whether this is the commonest test, of a discrete draw against an integer, which narrows nothing."""
    if type(condition) is not Operation or condition.operator != "==":
        return False
    drawn, value = condition.operands
    if type(drawn) is not Sample or type(value) is not int or drawn.distribution.is_continuous:
        return False
    return drawn.depth == 1 or not any(map(has_draws, drawn.arguments))


def anywhere(block: Block, types: Narrowing) -> Narrowing:
    """Widen the type of each variable to all the values that a typed block gives it."""
    for statement in distinct_statements(block):
        if isinstance(statement, Assign) and statement.support:
            types.environment[statement.target] = types.environment[statement.target].hull(statement.support)
    return types
