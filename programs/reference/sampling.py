"""Two simple Monte Carlo baselines, on the semantics of the reference interpreter."""

from __future__ import annotations

import bisect
import math
import random
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gmpy2

from exactprob.programs.language import syntax, walks
from exactprob.programs.language.checks import check
from exactprob.programs.language.parser import parse_program
from exactprob.programs.language.reading import text_and_file
from exactprob.programs.language.syntax import Block, Distribution, Event, Program
from exactprob.programs.reference import semantics
from exactprob.support.errors import ImpossibleEvidenceError, InputError, suggestion
from exactprob.support.files import PathLike
from exactprob.support.progress import report

METHODS = ("importance", "metropolis")
_STARTS_TRIED = 100_000


class Sample(NamedTuple):
    """What one run returned (a tuple for several variables), and the logarithm of its weight."""

    value: Any
    log_weight: float


def simulate(
    source: PathLike,
    method: str = "importance",
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
) -> Iterator[Sample]:
    """An endless stream of weighted runs of a program, to compare approximate answers with exact ones.

    "importance" draws from the prior and weights by the observations. "metropolis" redraws one random choice at a
    time, and its samples all have weight 1.
    """
    if method not in METHODS:
        raise InputError(f"the method must be one of {', '.join(METHODS)}, not {method!r}{suggestion(method, METHODS)}")
    check(program := parse_program(*text_and_file(source), settings=settings, data=data))
    if program.parameters:
        raise InputError(f"sampling needs a value for the parameter {program.parameters[0].name!r}")
    for statement in walks.statements(program.body):
        if isinstance(statement, syntax.Normalize):
            raise InputError("'normalize' cannot be sampled one run at a time", program.place(statement))
    sampler = _Sampler(program, random.Random(seed))
    return sampler.importance() if method == "importance" else sampler.metropolis()


class _Sampler:
    """A run is fixed by its `noise`: one uniform number for each random choice, in the order they are made."""

    def __init__(self, program: Program, generator: random.Random) -> None:
        self.program = program
        self.random = generator
        self.cumulative: dict[Distribution, list[float]] = {}
        self.state: dict[str, Any] = {}
        self.noise: list[float] = []
        self.used = 0
        self.weight: Any = 1

    def importance(self) -> Iterator[Sample]:
        while True:
            yield self.run([])

    def metropolis(self) -> Iterator[Sample]:
        current = next((s for _ in range(_STARTS_TRIED) if (s := self.run([])).log_weight > -math.inf), None)
        if current is None:
            raise ImpossibleEvidenceError(f"none of {_STARTS_TRIED:,} runs met the observations")
        noise = self.noise
        while True:
            yield Sample(current.value, 0.0)
            if noise:
                changed = noise.copy()
                changed[self.random.randrange(len(noise))] = self.random.random()
                proposal = self.run(changed)
                log_odds = proposal.log_weight - current.log_weight + math.log(len(noise) / len(self.noise))
                if self.random.random() < math.exp(min(log_odds, 0)):
                    current, noise = proposal, self.noise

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

    def holds(self, event: Event) -> bool:
        chance = semantics.chances(event, self.state)[0]
        return bool(chance if chance in (0, 1) else self.uniform() < chance)

    def block(self, block: Block) -> None:
        for statement in block:
            if not self.weight:
                return
            match statement:
                case syntax.Observe(event):
                    self.weight *= semantics.chances(event, self.state)[0]
                case syntax.Draw(target, distribution):
                    drawn = self.draw(semantics.law_in(distribution, self.state))
                    self.state[target] = semantics.written(statement, self.state, drawn)
                case syntax.Assign(target) | syntax.Decrement(target):
                    self.state[target] = semantics.written(statement, self.state)
                case syntax.Branch(arms, otherwise):
                    self.block(next((body for guard, body in arms if self.holds(guard)), otherwise))
                case syntax.Repeat(count, body):
                    for _ in range(count):
                        self.block(body)
                case syntax.While(guard, body):
                    while self.weight and self.holds(guard):
                        report("sampling a 'while' loop")
                        self.block(body)

    def draw(self, law: Distribution) -> Any:
        if isinstance(law, syntax.Dirac):
            return semantics.point_of(law)
        uniform = self.uniform()
        match law:
            case syntax.UniformDisc(start, stop):
                return start + int(uniform * (stop - start))
            case syntax.UniformCont(low, high):
                return float(low + uniform * (high - low))
            case syntax.Gamma(shape, rate):
                return random.Random(uniform).gammavariate(float(shape), float(1 / rate))
            case syntax.Beta(alpha, beta):
                return random.Random(uniform).betavariate(float(alpha), float(beta))
        return self.quantile(law, uniform)

    def quantile(self, law: Distribution, level: float) -> int:
        # A law with a continuous argument never comes again, so its table is not kept.
        recurs = not any(isinstance(getattr(law, field), float | gmpy2.mpfr) for field in law.__match_args__)
        sums = self.cumulative.setdefault(law, [0.0]) if recurs else [0.0]
        # Rounding can leave the sums just short of 1.
        level *= 1 - 1e-9
        while sums[-1] <= level:
            sums.append(sums[-1] + float(semantics.mass(law, len(sums) - 1)))
        return bisect.bisect_right(sums, level) - 1
