"""Bounds on all the moments of a program's variables at once, which say how much a cut-off tail can matter.

A pair (c, d) says that ‖X‖ₚ ≤ c·pᵈ for every p ≥ 1, where X counts as 0 on the runs that an observation stopped. Then

    ‖A + B‖ₚ ≤ ‖A‖ₚ + ‖B‖ₚ,    ‖AB‖ₚ ≤ ‖A‖₂ₚ·‖B‖₂ₚ,    and a branch is at most the sum of its arms.

Cost: one pass over the program.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import assert_never

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, Operation, Sample, Variable
from exactprob.programs.core.intervals import ceiling
from exactprob.programs.core.narrowing import Narrowing, anywhere
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Repeat,
    Require,
    While,
    targets,
)
from exactprob.programs.core.supports import Growth, Support

_MOST_VISITS = 200_000
_LONGEST_SCALE_BITS = 20_000
_HIGHEST_DEGREE = 200
_NOTHING = Growth(0, 0)

# None where no bound is known.
Growths = dict[str, Growth | None]


def growths(block: Block) -> Growths:
    """For each variable at the end of a typed block, as if no `normalize` rescaled."""
    found: Growths = {}
    _Pass(block).block(block, found)
    return found


def _bounded(support: Support) -> Growth | None:
    reach = max(-support.low, support.high)
    return None if reach == math.inf else Growth(int(ceiling(reach)), 0)


def _sum(parts: Iterable[Growth | None]) -> Growth | None:
    known = list(parts)
    if None in known:
        return None
    return Growth(sum(own.scale for own in known if own), max(own.degree for own in known if own))


def _product(left: Growth | None, right: Growth | None) -> Growth | None:
    return left and right and left.times(right)


class _Pass:
    def __init__(self, block: Block) -> None:
        self.visits = 0
        self.types = anywhere(block, Narrowing({}))

    def block(self, block: Block, found: Growths) -> None:
        self.visits += len(block) + 1
        for statement in block:
            match statement:
                case Observe() | Require():
                    continue
                case Assign(target, value):
                    own = _bounded(statement.support or self.types.support(value)) or self._of(value, found)
                    is_usable = own and own.scale.bit_length() < _LONGEST_SCALE_BITS and own.degree < _HIGHEST_DEGREE
                    found[target] = own if is_usable else None
                case Branch(arms, otherwise):
                    ends = [self._after(body, found) for body in (*(body for _, body in arms), otherwise)]
                    for name in targets((statement,)):
                        # Arms that leave a bound as it is count once. Equal bounds on different values do not.
                        bounds = {id(own): own for end in ends for own in [end.get(name, _NOTHING)]}
                        found[name] = self._limited(name, _sum(bounds.values()))
                case Repeat(count, body):
                    for _ in range(count):
                        if self.visits > _MOST_VISITS:
                            self._forget(targets(body), found)
                            break
                        self.block(body, found)
                case Normalize(_, body):
                    self.block(body, found)
                case While(_, body):
                    self._forget(targets(body), found)
                case ObserveValue():
                    self._forget(list(found), found)
                case _:
                    assert_never(statement)

    def _after(self, block: Block, found: Growths) -> Growths:
        self.visits += len(found) // 16
        self.block(block, own := dict(found))
        return own

    def _limited(self, name: str, growth: Growth | None) -> Growth | None:
        return _bounded(self.types.environment[name]) or growth

    def _forget(self, names: Iterable[str], found: Growths) -> None:
        found.update({name: self._limited(name, None) for name in names})

    def _of(self, value: Expression, found: Growths) -> Growth | None:
        if (bounded := _bounded(self.types.support(value))) or not isinstance(value, (Variable, Sample, Operation)):
            return bounded
        if isinstance(value, Variable):
            return found.get(value.name, _NOTHING)
        parts = value.arguments if isinstance(value, Sample) else value.operands
        known, types = [self._of(part, found) for part in parts], [self.types.support(part) for part in parts]
        if isinstance(value, Sample):
            return None if None in known else value.distribution.growth([own for own in known if own], types)
        operator, last = value.operator, types[-1]
        if operator in ("+", "min", "max", "abs", "floor", "&", "|", "^"):
            return (
                _product(_sum([*known, Growth(1, 0)]), Growth(2, 0))
                if operator in ("floor", "&", "|", "^")
                else _sum(known)
            )
        if operator in ("if", "select", "%"):
            return _sum(known[1:])
        if operator == "*":
            return functools.reduce(_product, known)
        if operator in ("/", "//") and (last.is_whole or last.low > 0):
            return _sum(
                [_product(known[0], Growth(1 if last.is_whole else int(ceiling(mpq(1) / last.low)), 0)), Growth(1, 0)]
            )
        if (
            operator == "**"
            and last.low >= 0
            and last.high < _HIGHEST_DEGREE
            and (base := _sum([known[0], Growth(1, 0)]))
        ):
            times = max(int(ceiling(last.high)), 1)
            return Growth(base.scale**times * times ** (base.degree * times), base.degree * times)
        return known[0] if operator == "log" and (types[0].is_whole or types[0].low >= 1) else None
