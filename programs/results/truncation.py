"""A program with unbounded draws as a finite one, for the array engine. Importing this module loads NumPy.

Each unbounded law gives way to its masses rounded down to multiples of a power of 2, which lose at most ε of the whole
and are then rescaled to sum to 1. After at most N such draws the finite program's measure, times 1 − Nε, is below the
true one, and what it leaves out weighs at most 2Nε.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.exact.domains.domain import Domain
from exactprob.programs.core.expressions import (
    Expression,
    Requirement,
    Sample,
    children,
    has_draws,
    is_operation,
    with_children,
)
from exactprob.programs.core.operators import Number
from exactprob.programs.core.solutions import NoRuleError, Options
from exactprob.programs.core.statements import Block, Observe, Program, Repeat, Statement, with_blocks, with_expressions
from exactprob.programs.core.supports import ZERO, Kind, Support
from exactprob.programs.distributions.base import Arithmetic, DiscreteDistribution, Weight
from exactprob.programs.engine.running import Outcome
from exactprob.programs.limits import MAX_TABLE_ROWS
from exactprob.programs.results.answers import Runs
from exactprob.programs.results.arrays import ArrayRuns, Arrays
from exactprob.programs.results.solving import FIRST_DEPTH
from exactprob.support.errors import ImpossibleEvidenceError, LimitError
from exactprob.support.progress import report

# Rounding down each of up to MAX_TABLE_ROWS masses must lose far less than ε.
_ROUNDING_BITS = 24
_SPARE_BITS = 64


class _Truncated(DiscreteDistribution):
    def __init__(self, law: DiscreteDistribution, bits: int) -> None:
        self._law, self._bits = law, bits
        self._table = functools.cache(self._rounded_down)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self._law.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Truncated) and (self._law, self._bits) == (other._law, other._bits)

    def __hash__(self) -> int:
        return hash(self._law)

    def requirements(self, *arguments: Expression) -> list[Requirement]:
        return self._law.requirements(*arguments)

    def support(self, *arguments: Support) -> Support:
        return self._law.support(*arguments)._replace(kind=Kind.FINITE)

    def _rounded_down(self, *arguments: Number) -> tuple[int, list[int]]:
        """The least value that keeps a mass, and the masses from there in units of the rounding."""
        (low, high), function = self._law.ends(*arguments), self._law.generating_function(*arguments)
        if low == high or function is None:
            return low, [1]
        places, count = self._bits + _ROUNDING_BITS, self._bits // 2
        domain = BallDomain(places + _SPARE_BITS)
        with domain.working():
            while count <= MAX_TABLE_ROWS:
                report("cutting the tail of a count")
                masses = domain.coefficients(function.taylor(domain, mpq(0), count), count)
                unit = arb(2) ** places
                units = [max(int((mass * unit).lower().floor().unique_fmpz()), 0) for mass in masses]
                if (1 << places) - sum(units) <= 1 << _ROUNDING_BITS:
                    kept = [value for value, own in enumerate(units) if own]
                    return low + kept[0], units[kept[0] : kept[-1] + 1]
                count *= 2
        raise LimitError(f"the bulk of a {self.name} draw is over the limit of {MAX_TABLE_ROWS:,} values")

    def ends(self, *arguments: Number) -> tuple[int, int]:
        least, units = self._table(*arguments)
        return least, least + len(units) - 1

    def proportions(self, *arguments: Number) -> list[int]:
        return self._table(*arguments)[1]

    def mass(self, numbers: Arithmetic[Weight], value: int, *arguments: Number) -> Weight:
        least, units = self._table(*arguments)
        return numbers.convert(mpq(units[value - least], sum(units)))


class _Truncation:
    """`draws` bounds how many truncated draws a run makes."""

    def __init__(self, bits: int) -> None:
        self.draws = 0
        self._laws = functools.cache(functools.partial(_Truncated, bits=bits))

    def block(self, block: Block) -> Block:
        return tuple(map(self._statement, block))

    def _statement(self, statement: Statement) -> Statement:
        before = self.draws
        if (
            isinstance(statement, Observe)
            and is_operation(test := statement.condition, "==")
            and isinstance(draw := test.operands[0], Sample)
        ):
            # An observed draw is never listed.
            seen = with_children(draw, list(map(self._expression, draw.arguments)))
            return Observe(with_children(test, [seen, self._expression(test.operands[1])]), span=statement.span)
        statement = with_blocks(with_expressions(statement, self._expression), self.block)
        self.draws += (self.draws - before) * (statement.count if isinstance(statement, Repeat) else 0)
        return statement

    def _expression(self, expression: Expression) -> Expression:
        if not has_draws(expression):
            return expression
        parts = list(map(self._expression, children(expression)))
        if isinstance(expression, Sample) and isinstance(law := expression.distribution, DiscreteDistribution):
            is_unbounded = law.support(*(ZERO for _ in parts)).kind != Kind.FINITE
            self.draws += is_unbounded
            return Sample(self._laws(law) if is_unbounded else law, tuple(parts))
        return with_children(expression, parts)


class Truncations:
    """A program without `while` and `normalize`, at each depth that is asked for."""

    def __init__(self, program: Program, options: Options, first_bits: int) -> None:
        self._program, self._options, self._first_bits = program, options, first_bits
        self._known: dict[int, tuple[Arrays, int, mpq]] = {}

    def at(self, depth: int) -> tuple[Arrays, int, mpq]:
        """The finite program, the bits of ε, and Nε."""
        if depth not in self._known:
            truncation = _Truncation(bits := self._first_bits * depth // FIRST_DEPTH)
            program = dataclasses.replace(self._program, body=truncation.block(self._program.body))
            self._known[depth] = Arrays(program, self._options), bits, mpq(truncation.draws, 1 << bits)
        return self._known[depth]


class TruncatedRuns:
    has_loops = has_unsolved_loops = False
    stays_exact = True

    def __init__(self, truncations: Truncations, names: Sequence[str]) -> None:
        self._truncations, self._names = truncations, names

    def run(self, domain: Domain, depth: int) -> Outcome:
        """Whatever the domain, weights are rationals or balls."""
        arrays, bits, lost = self._truncations.at(depth)
        balls = BallDomain(2 * bits)
        with balls.working():
            try:
                rows, scale, *_ = ArrayRuns(arrays, self._names, _no_closed_forms).run(balls, depth)
            except ImpossibleEvidenceError:
                rows, scale = {}, mpq(1)
            kept = scale * (1 - lost) if isinstance(scale, mpq) else scale * balls.convert(1 - lost)
        return Outcome(rows, kept, [2 * lost], deepens=True, tail_bits=bits)


def _no_closed_forms() -> Runs:
    raise NoRuleError("a program whose tails were cut has no closed forms")
