"""The slow, obvious meaning of a program: list its states and their weights. It shares no logic with the engine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, product
from math import prod
from typing import assert_never

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.values import exact_value
from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import Expression, Operation, Sample, Variable, children, is_operation
from exactprob.programs.core.statements import Block, Program, Statement
from exactprob.programs.reference import semantics
from exactprob.programs.reference.laws import Real
from exactprob.programs.reference.quadrature import gauss_rule
from exactprob.support.errors import InputError, LimitError
from exactprob.support.progress import report

PRECISION_BITS = 160
_ROUNDING = mpq(1, 2**130)

# The weight of each state. A state lists the variables' values in a fixed order.
State = tuple[Real, ...]
Measure = dict[State, mpfr]
# Values with their probabilities.
Outcomes = list[tuple[Real, mpfr]]


@dataclass(frozen=True)
class Enumeration:
    """The unnormalised `weights` of the returned values, keyed by tuples if several variables are returned.

    The true weights differ from these by at most `error` in all, apart from the error of quadrature if
    `uses_quadrature`. Moments leave out the truncated tail, so they are estimates.
    """

    weights: dict[Real | State, mpq]
    error: mpq
    uses_quadrature: bool

    @property
    def evidence(self) -> mpq:
        return sum(self.weights.values(), mpq(0))

    def mass(self, value: Real | State) -> mpq:
        return self.weights.get(value, 0) / self.evidence

    def evidence_bounds(self) -> tuple[mpq, mpq]:
        return max(self.evidence - self.error, mpq(0)), self.evidence + self.error

    def mass_bounds(self, value: Real | State) -> tuple[mpq, mpq]:
        weight, (low, high) = self.weights.get(value, 0), self.evidence_bounds()
        return max(weight - self.error, 0) / high, min((weight + self.error) / low, mpq(1)) if low else mpq(1)

    def moment(self, order: int, about: Real = 0) -> mpq:
        terms = (w * (value - about) ** order for value, w in self.weights.items() if not isinstance(value, tuple))
        return sum(terms, mpq(0)) / self.evidence

    @property
    def mean(self) -> mpq:
        return self.moment(1)

    @property
    def variance(self) -> mpq:
        return self.moment(2, self.mean)


def enumerate_program(
    program: Program, *, cutoff: float = 1e-22, nodes: int = 24, passes: int = 2000, steps: int = 5_000_000
) -> Enumeration:
    """Run a checked program on every state at once.

    Weights below `cutoff` are dropped and counted as error, and so is what is still in a `while` loop after `passes`
    passes. A continuous draw takes the `nodes` values of a Gauss rule. Raise LimitError after `steps` visits to states.

    >>> from exactprob.programs.language.parser import parse_program
    >>> float(enumerate_program(parse_program("X ~ Poisson(20); observe 2 ~ Binomial(X, 0.1); return X")).mean)
    20.0
    """
    if program.parameters:
        raise InputError(f"enumeration needs a value for the parameter {program.parameters[0].name!r}")
    with gmpy2.context(precision=PRECISION_BITS):
        interpreter = _Interpreter(program, mpfr(cutoff), nodes, passes, steps)
        final = interpreter.block(program.body, {(0,) * len(interpreter.names): mpfr(1)}, frozenset(program.returned))
        weights: dict[Real | State, mpq] = defaultdict(mpq)
        for _, state, weight in interpreter.each(final):
            values = [v if isinstance(v := state[name], int) else mpq(v) for name in program.returned]
            weights[tuple(values) if values[1:] else values[0]] += mpq(weight)
        return Enumeration(dict(weights), mpq(interpreter.error) + _ROUNDING, interpreter.uses_quadrature)


class _Interpreter:
    def __init__(self, program: Program, cutoff: mpfr, nodes: int, passes: int, steps: int) -> None:
        self.names = list(dict.fromkeys([*core.targets(program.body), *core.reads(program.body), *program.returned]))
        self.cutoff, self.nodes, self.passes, self.steps_left = cutoff, nodes, passes, steps
        self.error = mpfr(0)
        self.uses_quadrature = False
        self.tables: dict[tuple[str, tuple[Real, ...]], Outcomes] = {}

    def spend(self, steps: int) -> None:
        report("enumerating states")
        self.steps_left -= steps
        if self.steps_left < 0:
            raise LimitError("the program has too many states to enumerate")

    def each(self, measure: Measure) -> Iterator[tuple[State, dict[str, Real], mpfr]]:
        self.spend(len(measure))
        for values, weight in measure.items():
            yield values, dict(zip(self.names, values, strict=True)), weight

    def block(self, block: Block, measure: Measure, needed: frozenset[str]) -> Measure:
        """`needed` names the variables that are read later. The others are set to 0, which merges states."""
        needs = [needed]
        for statement in reversed(block[1:]):
            needs.append(_needed_before(statement, needs[-1]))
        for statement, later in zip(block, reversed(needs), strict=False):
            if measure:
                measure = self.tidied(self.statement(statement, measure, later), later)
        return measure

    def tidied(self, measure: Measure, needed: frozenset[str]) -> Measure:
        merged: Measure = defaultdict(int)
        keeps = [name in needed for name in self.names]
        for values, weight in measure.items():
            merged[tuple([value if keep else 0 for value, keep in zip(values, keeps, strict=True)])] += weight
        self.error += sum(weight for weight in merged.values() if weight < self.cutoff)
        return {values: weight for values, weight in merged.items() if weight >= self.cutoff}

    def statement(self, statement: Statement, measure: Measure, needed: frozenset[str]) -> Measure:
        match statement:
            case core.Observe(event):
                return self.split(event, measure)[0]
            case core.Branch(arms, otherwise):
                results = []
                for guard, body in arms:
                    taken, measure = self.split(guard, measure)
                    results.append(self.block(body, taken, needed))
                return _added(*results, self.block(otherwise, measure, needed))
            case core.Repeat(times, body):
                inside = needed | core.reads((statement,))
                for _ in range(times):
                    measure = self.block(body, measure, inside)
                return measure
            case core.While():
                return self.loop(statement, measure, _needed_before(statement, needed))
            case core.Normalize():
                return self.normalize(statement, measure, needed)
            case core.Assign():
                return self.write(statement, measure) if statement.target in needed else measure
            case core.Require(condition, rule, _, is_advice):
                if not is_advice and self.split(condition, measure)[1]:
                    raise InputError(rule, statement.span.place)
                return measure
            case core.ObserveValue(quantity, value):
                return self.split(Operation("==", (quantity, value)), measure)[0]
            case _:
                assert_never(statement)

    def write(self, statement: core.Assign, measure: Measure) -> Measure:
        result: Measure = defaultdict(int)
        index = self.names.index(statement.target)
        for values, state, weight in self.each(measure):
            for value, chance in self.outcomes(statement.value, state, weight):
                result[*values[:index], value, *values[index + 1 :]] += weight * chance
        return result

    def outcomes(self, expression: Expression, state: dict[str, Real], weight: mpfr) -> Outcomes:
        """The values of an expression, as far as they matter to a state of this weight."""
        if isinstance(expression, Variable):
            return [(state[expression.name], 1)]
        if not isinstance(expression, (Operation, Sample)):
            return [(mpfr(exact_value(expression).decimal(50)) if isinstance(expression, Form) else expression, 1)]
        parts = children(expression)
        # A draw that is only compared with a value need not be listed.
        tested = parts[0] if is_operation(expression, "==") and isinstance(parts[0], Sample) else None
        parts = parts if tested is None else (*tested.arguments, parts[1])
        found: dict[Real, mpfr] = defaultdict(int)
        own: Outcomes
        for chosen in product(*(self.outcomes(part, state, weight) for part in parts)):
            values, chance = [value for value, _ in chosen], prod(share for _, share in chosen)
            if tested is not None:
                holds = semantics.mass(tested.distribution.name, values[:-1], values[-1])
                own = [(1, holds), (0, 1 - holds)]
            elif isinstance(expression, Sample):
                own = self.draws(expression, tuple(values), weight * chance)
            else:
                own = [(semantics.operated(expression.operator, values), 1)]
            self.steps_left -= len(own) - 1
            for value, share in own:
                found[value] += chance * share
        return [(value, chance) for value, chance in found.items() if chance]

    def draws(self, draw: Sample, arguments: tuple[Real, ...], weight: mpfr) -> Outcomes:
        name = draw.distribution.name
        table = self.tables.setdefault((name, arguments), [])
        if draw.distribution.is_continuous:
            self.uses_quadrature = True
            table[:] = table or gauss_rule(name, arguments, self.nodes)
            return table
        remaining, first = mpfr(1), semantics.least_value(name, arguments)
        for index in count():
            if weight * remaining < self.cutoff or remaining < _ROUNDING:
                break
            if index == len(table):
                self.spend(1)
                table.append((first + index, semantics.mass(name, arguments, first + index)))
            remaining -= table[index][1]
        self.error += weight * remaining if remaining >= _ROUNDING else 0
        return table[:index]

    def split(self, condition: Expression, measure: Measure) -> tuple[Measure, Measure]:
        parts: tuple[Measure, Measure] = defaultdict(int), defaultdict(int)
        for values, state, weight in self.each(measure):
            for value, chance in self.outcomes(condition, state, weight):
                parts[not value][values] += weight * chance
        return parts

    def loop(self, loop: core.While, measure: Measure, needed: frozenset[str]) -> Measure:
        finished: list[Measure] = []
        # The states seen since any weight left the loop or was dropped. Once they repeat, none ever will leave.
        trapped: set[State] = set()
        for _ in range(self.passes):
            if measure.keys() <= trapped:
                return _added(*finished)
            error = self.error
            trapped.update(measure)
            running, leaving = self.split(loop.guard, measure)
            finished.append(leaving)
            measure = self.block(loop.body, running, needed)
            if leaving or self.error != error:
                trapped.clear()
        self.error += sum(measure.values())
        return _added(*finished)

    def normalize(self, statement: core.Normalize, measure: Measure, needed: frozenset[str]) -> Measure:
        slices: dict[State, Measure] = defaultdict(dict)
        for values, state, weight in self.each(measure):
            slices[tuple(state.get(name, 0) for name in statement.given)][values] = weight
        results, error_before, total_error = [], self.error, self.error
        for part in slices.values():
            self.error = error_before
            result = self.block(statement.body, part, needed)
            entering, leaving = sum(part.values()), sum(result.values())
            results.append({values: weight * entering / leaving for values, weight in result.items()})
            # Rescaling magnifies whatever was dropped, inside the block or before it.
            total_error += 2 * entering * (self.error / max(leaving, self.error) if self.error else 0)
        self.error = total_error
        return _added(*results)


def _added(*measures: Measure) -> Measure:
    total: Measure = defaultdict(int)
    for measure in measures:
        for values, weight in measure.items():
            total[values] += weight
    return total


def _needed_before(statement: Statement, needed: frozenset[str]) -> frozenset[str]:
    if isinstance(statement, core.Assign):
        needed -= {statement.target}
    return needed | core.reads((statement,))
