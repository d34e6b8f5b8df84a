"""The array engine's tables as outcomes. Importing this module loads NumPy."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from flint import arb
from gmpy2 import mpq

from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.exact.domains.domain import Domain
from exactprob.programs.core.solutions import Options
from exactprob.programs.core.statements import Program
from exactprob.programs.engine.running import Outcome
from exactprob.programs.finite.compiled import Compiled, Law
from exactprob.programs.results.answers import Runs

_DIGITS_A_BIT = 0.3


class Arrays:
    """A finite program at each precision that is asked for. Its results' marginals come from one pass."""

    def __init__(self, program: Program, options: Options) -> None:
        self._program, self._options = program, options
        self._compiled: dict[int, Compiled] = {}
        self._marginals: dict[int, dict[str, Law]] = {}

    def compiled(self, digits: int) -> Compiled:
        """With 0 digits it is exact."""
        if digits not in self._compiled:
            options = dataclasses.replace(self._options, mode="certified" if digits else "exact", digits=digits or 1)
            self._compiled[digits] = Compiled(self._program, options)
        return self._compiled[digits]

    def law(self, names: Sequence[str], digits: int) -> Law:
        returned = self._program.returned
        if len(names) != 1 or len(returned) == 1 or names[0] not in returned:
            return self.compiled(digits).table(names)
        if digits not in self._marginals:
            self._marginals[digits] = dict(zip(returned, self.compiled(digits).marginals(returned), strict=True))
        return self._marginals[digits][names[0]]


class ArrayRuns:
    """`by_rows` serves for the closed forms of irrational weights, which arrays hold only as balls."""

    has_loops = has_unsolved_loops = rescales = False

    def __init__(self, arrays: Arrays, names: Sequence[str], by_rows: Callable[[], Runs]) -> None:
        self._arrays, self._names, self._by_rows = arrays, names, by_rows
        self.stays_exact = False

    def run(self, domain: Domain, depth: int) -> Outcome:
        law = self._arrays.law(self._names, int(domain.bits * _DIGITS_A_BIT) if type(domain) is BallDomain else 0)
        if not law.is_exact and type(domain) is not BallDomain:
            return self._by_rows().run(domain, depth)
        self.stays_exact = law.is_exact
        keys = zip(*law.columns, strict=True) if law.columns else [()]
        weights = law.weights if isinstance(law.total, arb) else map(mpq, law.weights)
        scale = law.evidence / law.total if law.is_exact else domain.convert(law.evidence) / domain.convert(law.total)
        return Outcome(dict(zip(keys, weights, strict=True)), scale)
