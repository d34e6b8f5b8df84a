"""From a core program to dataflow. Constants are folded, equal computations are shared, and known passes unrolled."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never

from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import Expression, Operation, Sample, Variable, is_operation
from exactprob.programs.core.operators import TESTS, Operator, computed, is_true
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.distributions.base import DiscreteDistribution
from exactprob.programs.distributions.discrete import Bernoulli
from exactprob.programs.finite.dataflow import (
    Carried,
    Compute,
    Draw,
    Filter,
    Flow,
    Instruction,
    Loop,
    Operand,
    Option,
    Rescale,
    Tally,
    Wire,
    components,
    wires,
)
from exactprob.programs.finite.decisions import (
    Decision,
    Hoisted,
    has_harmless_arguments,
    hoisted,
    is_harmless,
    measurement,
    split_draw,
    split_measurement,
    tabulated,
)
from exactprob.programs.finite.loops.counters import POWERS
from exactprob.programs.finite.slicing import sliced
from exactprob.programs.limits import MAX_INSTRUCTIONS
from exactprob.support.progress import report

_ASSOCIATIVE = frozenset(("+", "*", "min", "max", "and", "or"))
# A loop whose guard is still a true constant after so many passes is left to be explored.
MOST_KNOWN_PASSES = 20_000
_DEEPEST_ASSUMPTION = 2


class Builder:
    """`values` holds each variable's operand. A `path` is the truth that says whether a row reaches a statement."""

    def __init__(self, values: Mapping[str, Operand] | None = None, powers: int = 1) -> None:
        """`values` are given for an inner flow. `powers` bounds the variable POWERS, in a program that has it."""
        self._powers, self._span = powers, core.NOWHERE
        self.instructions: list[Instruction] = []
        self.values = dict(values or {})
        self._is_whole_program = values is None
        self._computed: dict[tuple[Operand, ...], Wire] = {}
        self._makers: dict[Operand, Compute] = {}
        self._overwritten: dict[str, Operand] = {}

    def block(self, block: core.Block, path: Operand = 1) -> None:
        if len(self.instructions) > MAX_INSTRUCTIONS:
            raise NoRuleError(f"written out, the program has over {MAX_INSTRUCTIONS:,} operations")
        for statement in block:
            report("compiling the program")
            self._span = statement.span if statement.span.end else self._span
            match statement:
                case core.Assign(target, value):
                    self._assign(target, self.operand(value, path))
                case core.Observe(condition):
                    self._observe(condition, path)
                case core.Branch():
                    self._branch(statement, path)
                case core.Repeat(count, body):
                    for _ in range(count):
                        self.block(body, path)
                case core.While():
                    self._while(statement, path)
                case core.Normalize():
                    self._normalize(statement, path)
                case core.ObserveValue() | core.Require():
                    raise NoRuleError("a measured density is not finite")
                case _:
                    assert_never(statement)

    def flow(self, names: Sequence[str]) -> Flow:
        """What these variables and the total weight depend on."""
        outputs = tuple(self.values.get(name, 0) for name in names)
        return Flow((), sliced(self.instructions, outputs)[0], outputs)

    def operand(self, expression: Expression, path: Operand) -> Operand:
        if isinstance(expression, Variable):
            return self.values.get(expression.name, 0)
        if isinstance(expression, Sample):
            return self._draw(path, [self._option(expression, path)])
        if not isinstance(expression, Operation):
            return expression
        operator, parts = expression.operator, expression.operands
        if operator in ("if", "select"):
            return self._choice(expression, path)
        operands = (self.operand(part, path) for part in parts)
        if operator in _ASSOCIATIVE:
            result = functools.reduce(functools.partial(self.compute, operator), operands)
            return self.truth(result) if operator in TESTS else result
        if operator == "**":
            # A row that does not get here may have an exponent that is past all limits.
            base, exponent = operands
            return self.compute("**", base, self.compute("if", path, exponent, 0) if wires([exponent]) else exponent)
        return self.compute(operator, *operands)

    def compute(self, operator: Operator, *operands: Operand) -> Operand:
        if Wire not in map(type, operands):
            return computed(operator, *operands)
        if operator in ("and", "or"):
            operands = tuple(map(self.truth, operands))
        elif operator == "if":
            condition = self.truth(operands[0])
            operands = condition, self._assuming(condition, operands[1], _DEEPEST_ASSUMPTION), operands[2]
        simpler = _simplified(operator, operands)
        return self._shared(operator, operands) if simpler is None else simpler

    def truth(self, operand: Operand) -> Operand:
        if isinstance(operand, Wire):
            return operand if operand.is_truth else self._shared("and", (operand,))
        return int(is_true(operand))

    def _assuming(self, condition: Operand, value: Operand, depth: int) -> Operand:
        """A value where `index == k` holds, with entry k for a `select` by that index. So a[i] += 1 keeps a apart."""
        test, maker = self._makers.get(condition), self._makers.get(value)
        if not test or not maker or test.operator != "==" or isinstance(test.operands[1], Wire):
            return value
        if maker.operator == "select" and maker.operands[0] is test.operands[0]:
            return self.compute("select", test.operands[1], *maker.operands[1:])
        if not depth or len(maker.operands) > 2:
            return value
        operands = tuple([self._assuming(condition, operand, depth - 1) for operand in maker.operands])
        return value if operands == maker.operands else self.compute(maker.operator, *operands)

    def _shared(self, operator: Operator, operands: tuple[Operand, ...]) -> Wire:
        if (wire := self._computed.get(key := (operator, *operands))) is None:
            is_truth = operator in TESTS or (operator == "if" and all(map(_is_truth, operands)))
            wire = self._computed[key] = Wire(is_truth=is_truth)
            self._makers[wire] = Compute(wire, operator, operands)
            self.instructions.append(self._makers[wire])
        return wire

    def _assign(self, name: str, value: Operand) -> None:
        self._overwritten.setdefault(name, self.values.get(name, 0))
        self.values[name] = value
        if isinstance(value, Wire) and value.name[:1] in ("", "#"):
            value.name = name
            value.span = value.span if value.span.end else self._span

    def _option(self, sample: Sample, path: Operand, observed: Expression = 0) -> Option:
        if not isinstance(sample.distribution, DiscreteDistribution):
            raise NoRuleError(f"{sample.distribution.name} is not finite")
        arguments = tuple([self.operand(argument, path) for argument in sample.arguments])
        return Option(sample.distribution, arguments, self.operand(observed, path))

    def _draw(self, selector: Operand, options: Sequence[Option]) -> Wire:
        wire = Wire(is_truth=all(isinstance(option.distribution, Bernoulli) for option in options))
        wire.span = self._span
        self.instructions.append(Draw(wire, selector, options))
        return wire

    def _choice(self, choice: Operation, path: Operand) -> Operand:
        operator, (first, *entries) = choice.operator, choice.operands
        index = self.operand(first, path)
        places = range(1, len(entries) + 1)
        if not isinstance(index, Wire):
            return self.operand(entries[int(computed(operator, index, *places)) - 1], path)  # type: ignore[arg-type]
        if all(map(is_harmless, entries)):
            return self.compute(operator, index, *(self.operand(entry, path) for entry in entries))
        place = self.compute("if", path, self.compute(operator, index, *places), 0)
        samples = [entry for entry in entries if isinstance(entry, Sample) and has_harmless_arguments(entry)]
        if len(samples) == len(entries):
            return self._draw(place, [self._option(sample, path) for sample in samples])
        paths = (self.compute("==", place, own) for own in places)
        return self.compute(operator, index, *map(self.operand, entries, paths))

    def _observe(self, condition: Expression, path: Operand) -> None:
        for part in condition.operands if is_operation(condition, "and") else (condition,):
            if measured := measurement(part):
                self.instructions.append(Draw(None, path, [self._option(measured[0], path, measured[1])]))
                continue
            pending = [self.truth(self.operand(part, path))]
            while pending:
                truth = pending.pop()
                maker = self._makers.get(truth)
                if maker and maker.operator == "and" and len(maker.inputs) == 2:
                    pending += reversed(maker.operands)
                elif (holds := self.compute("or", self.compute("not", path), truth)) != 1:
                    self.instructions.append(Filter(holds))

    def _branch(self, branch: core.Branch, path: Operand) -> None:
        drawn = f"#drawn {len(self.instructions)}"
        if found := hoisted(branch, split_measurement):
            self.instructions.append(Draw(None, *self._selection(found, path)))
        elif found := hoisted(branch, functools.partial(split_draw, Variable(drawn))):
            self.values[drawn] = self._draw(*self._selection(found, path))
        else:
            self._arms(branch, path)
            return
        # Hoisting again and again from long arms would be quadratic, and would nest as deep as they are long.
        for statement in found.rest:
            if isinstance(statement, core.Branch):
                self._arms(statement, path)
            else:
                self.block((statement,), path)

    def _arms(self, branch: core.Branch, path: Operand) -> None:
        arms: list[tuple[Operand, dict[str, Operand]]] = []
        for guard, body in (*branch.arms, (1, branch.otherwise)):
            if (truth := self.truth(self.operand(guard, path))) == 0:
                continue
            arms.append((truth, self._changes(body, self.compute("and", path, truth))))
            if truth == 1:
                break
            path = self.compute("and", path, self.compute("not", truth))
        for name in dict.fromkeys(name for _, changes in arms for name in changes):
            value = before = self.values.get(name, 0)
            for truth, changes in reversed(arms):
                value = self.compute("if", truth, changes.get(name, before), value)
            self._assign(name, value)

    def _changes(self, block: core.Block, path: Operand) -> dict[str, Operand]:
        """The values that a block assigns. The variables keep those that they had."""
        outer, self._overwritten = self._overwritten, {}
        self.block(block, path)
        changes = {name: self.values[name] for name in self._overwritten}
        self.values.update(self._overwritten)
        self._overwritten = outer
        return changes

    def _selection(self, found: Hoisted, path: Operand) -> tuple[Operand, list[Option]]:
        options = [self._option(sample, 1, observed) for sample, observed in found.draws]
        return self.compute("if", path, self._selector(found.decision), 0), options

    def _selector(self, decision: Decision | int) -> Operand:
        if isinstance(decision, int):
            return decision
        *arms, selector = map(self._selector, decision.arms)
        if table := tabulated(decision.guards):
            entries = [selector if arm is None else arms[arm] for arm in table.arms]
            return self.compute("select", self.operand(table.place, 1), *entries)
        for guard, arm in zip(reversed(decision.guards), reversed(arms), strict=True):
            selector = self.compute("if", self.operand(guard, 1), arm, selector)
        return selector

    def _while(self, loop: core.While, path: Operand) -> None:
        guard = self.truth(self.operand(loop.guard, path))
        written = [name for name in core.targets(loop.body) if name != POWERS]
        known = None
        for _ in range(MOST_KNOWN_PASSES):
            before, known = known, [None if type(own := self.values.get(name, 0)) is Wire else own for name in written]
            if guard != 1 or known == before:
                break
            self.block(loop.body, path)
            guard = self.truth(self.operand(loop.guard, path))
        if guard == 0:
            return
        starts = self._starts(core.reads((loop,)), written)
        inner = Builder(self._inner_values(core.reads((loop,)), starts) | {POWERS: 0}, self._powers)
        inner.block(loop.body)
        repeats = inner.truth(inner.operand(loop.guard, 1))
        carried = {
            name: Carried(self.values.get(name, 0), start, inner.values[name], Wire(name))
            for name, start in starts.items()
        }
        selector, results = self.compute("and", path, guard), [carried[name] for name in written]
        tally = Tally(inner.values[POWERS], Wire(), self._powers) if inner.values[POWERS] else None
        self.instructions.append(Loop(selector, inner.instructions, repeats, list(carried.values()), results, tally))
        if tally:
            self._assign(POWERS, self.compute("+", self.values.get(POWERS, 0), tally.total))
        for name, own in zip(written, results, strict=True):
            self._assign(name, self.compute("if", guard, own.result, own.initial))

    def _starts(self, read: Iterable[str], written: Iterable[str] = ()) -> dict[str, Wire]:
        """Inputs for an inner flow: the variables that it writes, and those that it reads and that are not constant."""
        varying = (name for name in sorted(read) if isinstance(self.values.get(name), Wire))
        return {name: Wire(name) for name in (*varying, *written)}

    def _inner_values(self, read: Iterable[str], starts: Mapping[str, Wire]) -> dict[str, Operand]:
        return {**{name: self.values.get(name, 0) for name in read}, **starts}

    def _normalize(self, statement: core.Normalize, path: Operand) -> None:
        given = {name: self.values.get(name, 0) for name in statement.given}
        read = core.reads(statement.body)
        starts = self._starts(read)
        inner = Builder(self._inner_values(read, starts))
        outside = {name: self.values[name] for name in starts}
        first = len(self.instructions)
        self.block(statement.body, path)
        try:
            inner.block(statement.body)
        except NoRuleError:
            names = None
        else:
            weighing, needed = sliced(inner.instructions, ())
            if not weighing:
                return
            names = [name for name, start in starts.items() if start in needed]
        if names is not None and all(outside[name] in given.values() for name in names):
            after = Flow(tuple(starts[name] for name in names), weighing, ())
            self.instructions.append(Rescale(path, [outside[name] for name in names], None, after))
        elif self._is_whole_program:
            self._rescale_component(first, path, list(given.values()))
        else:
            raise NoRuleError("a normalize block inside another block observes values that it is not given")

    def _rescale_component(self, first: int, path: Operand, given: Sequence[Operand]) -> None:
        """For a block, from instruction `first` on, whose observations bear on earlier values."""
        outputs, new = (path, *given), self.instructions[first:]
        touched = wires([*outputs, *(wire for own in new for wire in (*own.inputs, *own.outputs))])
        related = set(components(self.instructions, touched)[0])
        earlier = [own for own in self.instructions[:first] if own in related]
        before, after = (Flow((), sliced(part, outputs)[0], outputs) for part in (earlier, earlier + new))
        self.instructions.append(Rescale(path, given, before, after))


def _is_truth(operand: Operand) -> bool:
    return operand.is_truth if isinstance(operand, Wire) else type(operand) is int and operand in (0, 1)


def _simplified(operator: Operator, operands: tuple[Operand, ...]) -> Operand | None:
    """An operand or a constant that an operation equals, if that is plain to see."""
    first, last = operands[0], operands[-1]
    if operator == "if":
        if not isinstance(first, Wire):
            return operands[1] if first else last
        return last if operands[1] == last else first if operands[1:] == (1, 0) else None
    if operator == "select" and not isinstance(first, Wire):
        return operands[1 + first if isinstance(first, int) and 0 <= first < len(operands) - 1 else -1]
    constant, other = (last, first) if isinstance(first, Wire) else (first, last)
    if type(constant) is not int:
        return first if first is last and operator in ("and", "or", "min", "max") else None
    if operator in ("and", "or"):
        return other if constant == (operator == "and") else constant
    if (operator, constant) in (("+", 0), ("*", 1)) or (
        (operator, constant) in (("!=", 0), ("==", 1)) and _is_truth(other)
    ):
        return other
    return 0 if (operator, constant) == ("*", 0) else None
