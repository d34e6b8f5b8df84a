"""Two simple Monte Carlo baselines, on the semantics of the reference interpreter."""

from __future__ import annotations

import bisect
import itertools
import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple, assert_never

import gmpy2

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.values import exact_value
from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import Expression, Operation, Variable, is_operation
from exactprob.programs.core.expressions import Sample as Draw
from exactprob.programs.core.statements import Block, Program
from exactprob.programs.reading import Given, Language, ProgramLike, python_model, read_program
from exactprob.programs.reference import laws, semantics
from exactprob.programs.reference.laws import Real
from exactprob.programs.reference.models.importance import Run, Sampler
from exactprob.support.errors import ImpossibleEvidenceError, InputError, suggestion
from exactprob.support.progress import report

METHODS = ("importance", "metropolis")
_STARTS_TRIED = 100_000
_PILOT_RUNS = 1_000
_LOG_RANK = 200


class Sample(NamedTuple):
    """What one run returned (a tuple for several variables, or a model's dict), and the logarithm of its weight."""

    value: object
    log_weight: float


# A run from its noise, which it lengthens or cuts to what it uses.
Runner = Callable[[list[float]], Sample]


def simulate(
    source: ProgramLike,
    method: str = "importance",
    *,
    language: Language | None = None,
    seed: int = 0,
    settings: Given = None,
    data: Given = None,
) -> Iterator[Sample]:
    """An endless stream of weighted runs of a program, to compare approximate answers with exact ones.

    "importance" draws from the prior and weights by the observations. "metropolis" redraws one random choice at a
    time, and its samples all have weight 1. A model in Python is run by Python itself.
    """
    if method not in METHODS:
        raise InputError(f"the method must be one of {', '.join(METHODS)}, not {method!r}{suggestion(method, METHODS)}")
    generator = random.Random(seed)
    if (model := python_model(source, language, data)) is not None:
        run = _ranked(Sampler(model, settings, generator).sample)
    else:
        run = _Sampler(_for_sampling(read_program(source, language, settings, data)), generator).run
    return (run([]) for _ in itertools.count()) if method == "importance" else _metropolis(run, generator)


def _for_sampling(program: Program) -> Program:
    if program.parameters:
        raise InputError(f"sampling needs a value for the parameter {program.parameters[0].name!r}")
    for statement in core.statements(program.body):
        if isinstance(statement, core.Normalize):
            raise InputError("'normalize' cannot be sampled one run at a time", statement.span.place)
    return program


def _ranked(sample: Callable[[list[float]], Run]) -> Runner:
    """Runs that meet more densities than the best of a pilot have no weight. One that meets fewer outweighs them."""
    pilot = [run for _ in range(_PILOT_RUNS) if (run := sample([])).log_weight > -math.inf]
    best = min(pilot, key=lambda run: run.densities, default=None)

    def ranked(noise: list[float]) -> Sample:
        nonlocal best
        if (run := sample(noise)).log_weight == -math.inf:
            return Sample(best.value if best else math.nan, -math.inf)
        if run.densities > (best := best or run).densities:
            return Sample(run.value, -math.inf)
        return Sample(run.value, run.log_weight + _LOG_RANK * (best.densities - run.densities))

    return ranked


def _metropolis(run: Runner, generator: random.Random) -> Iterator[Sample]:
    for _ in range(_STARTS_TRIED):
        if (current := run(noise := list[float]())).log_weight > -math.inf:
            break
    else:
        raise ImpossibleEvidenceError(f"none of {_STARTS_TRIED:,} runs met the observations")
    while True:
        yield Sample(current.value, 0.0)
        if noise:
            changed = noise.copy()
            changed[generator.randrange(len(noise))] = generator.random()
            proposal = run(changed)
            log_odds = proposal.log_weight - current.log_weight + math.log(len(noise) / len(changed))
            if generator.random() < math.exp(min(log_odds, 0)):
                current, noise = proposal, changed


class _Sampler:
    """A run is fixed by its `noise`: one uniform number for each random choice, in the order they are made."""

    def __init__(self, program: Program, generator: random.Random) -> None:
        self.program = program
        self.random = generator
        self.cumulative: dict[tuple[str, tuple[Real, ...]], list[float]] = {}
        self.state: dict[str, Real] = {}
        self.noise: list[float] = []
        self.used = 0
        self.weight: Real = 1

    def run(self, noise: list[float]) -> Sample:
        self.state, self.noise, self.used, self.weight = {}, noise, 0, 1
        self.block(self.program.body)
        del noise[self.used :]
        values = tuple(
            v if isinstance(v := self.state.get(name, 0), int) else float(v) for name in self.program.returned
        )
        return Sample(values if values[1:] else values[0], float(gmpy2.log(self.weight)))

    def uniform(self) -> float:
        if self.used == len(self.noise):
            self.noise.append(self.random.random())
        self.used += 1
        return self.noise[self.used - 1]

    def chance(self, condition: Expression) -> Real:
        """The probability that a condition holds. A draw that is only compared with a value is not made."""
        if is_operation(condition, "==") and isinstance(draw := condition.operands[0], Draw):
            arguments = list(map(self.value, draw.arguments))
            return semantics.mass(draw.distribution.name, arguments, self.value(condition.operands[1]))
        if is_operation(condition, "and"):
            return math.prod(map(self.chance, condition.operands))
        if is_operation(condition, "not", "or"):
            fails = math.prod(1 - self.chance(part) for part in condition.operands)
            return fails if condition.operator == "not" else 1 - fails
        return int(bool(self.value(condition)))

    def holds(self, condition: Expression) -> bool:
        chance = self.chance(condition)
        return bool(chance if chance in (0, 1) else self.uniform() < chance)

    def value(self, expression: Expression) -> Real:
        if isinstance(expression, Variable):
            return self.state.get(expression.name, 0)
        if isinstance(expression, Operation):
            return semantics.operated(expression.operator, list(map(self.value, expression.operands)))
        if isinstance(expression, Draw):
            return self.draw(expression.distribution.name, tuple(map(self.value, expression.arguments)))
        return float(exact_value(expression)) if isinstance(expression, Form) else expression

    def block(self, block: Block) -> None:
        for statement in block:
            if not self.weight:
                return
            match statement:
                case core.Observe(condition):
                    self.weight *= self.chance(condition)
                case core.ObserveValue(quantity, value):
                    self.weight *= self.likelihood(quantity, self.value(value), statement)
                case core.Require(condition, rule, _, is_advice):
                    if not is_advice and not self.value(condition):
                        raise InputError(rule, statement.span.place)
                case core.Assign(target, value):
                    self.state[target] = self.value(value)
                case core.Branch(arms, otherwise):
                    self.block(next((body for guard, body in arms if self.holds(guard)), otherwise))
                case core.Repeat(count, body):
                    for _ in range(count):
                        self.block(body)
                case core.While(guard, body):
                    while self.weight and self.holds(guard):
                        report("sampling a 'while' loop")
                        self.block(body)
                case core.Normalize():
                    raise InputError("'normalize' cannot be sampled one run at a time", statement.span.place)
                case _:
                    assert_never(statement)

    def likelihood(self, quantity: Expression, value: Real, statement: core.ObserveValue) -> Real:
        if isinstance(quantity, Draw) or isinstance(measured := self.value(quantity), float):
            raise InputError("a measured continuous value can be sampled only in a Python model", statement.span.place)
        return int(measured == value)

    def draw(self, name: str, arguments: tuple[Real, ...]) -> Real:
        uniform = self.uniform()
        if name == "UniformInt":
            return arguments[0] + int(uniform * (arguments[1] - arguments[0] + 1))
        if name == "Uniform":
            return float(arguments[0] + uniform * (arguments[1] - arguments[0]))
        if name in laws.CONTINUOUS:
            return laws.CONTINUOUS[name](*map(float, arguments)).draw(random.Random(uniform))
        return self.quantile(name, arguments, uniform)

    def quantile(self, name: str, arguments: tuple[Real, ...], level: float) -> int:
        # A law with a continuous argument never comes again, so its table is not kept.
        recurs = not any(isinstance(own, float | gmpy2.mpfr) for own in arguments)
        sums = self.cumulative.setdefault((name, arguments), [0.0]) if recurs else [0.0]
        # Rounding can leave the sums just short of 1.
        level *= 1 - 1e-9
        while sums[-1] <= level:
            sums.append(sums[-1] + float(semantics.mass(name, arguments, len(sums) - 1)))
        return bisect.bisect_right(sums, level) - 1
