"""The exact law of a discrete model: run it again and again, once for each sequence of values that its draws can have.

Cost: one run for each such sequence.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

import gmpy2
from gmpy2 import mpq

from exactprob.programs.models.primitives import BoundModel
from exactprob.programs.reference.laws import Discrete, Real
from exactprob.programs.reference.models.runs import Rejected, Runner
from exactprob.support.errors import ExactProbError, InputError, LimitError

# The masses of Poisson are the only ones that are not exact.
_POISSON_BITS = 400


@dataclass
class Replay:
    """The weight of each result, that of the runs that were cut off, and the errors that have positive probability.

    A container is a tuple of its entries, in order and flattened.
    """

    weights: dict[Hashable, mpq] = field(default_factory=lambda: defaultdict(mpq))
    lost: int | mpq = 0
    errors: list[Exception] = field(default_factory=list)

    @property
    def evidence(self) -> mpq:
        return sum(self.weights.values(), mpq(0))


def flattened(result: object) -> Hashable:
    if not isinstance(result, list | tuple | dict):
        return result
    parts = map(flattened, result.values() if isinstance(result, dict) else result)
    return tuple(entry for part in parts for entry in (part if isinstance(part, tuple) else (part,)))


class _Replayer(Runner):
    def __init__(self, bound: BoundModel, settings: Mapping[str, object] | None, least: int | mpq, most: float) -> None:
        super().__init__(bound, settings)
        self.least, self.runs_left, self.replay = least, most, Replay()
        self.weight = mpq(1)
        # For each draw of the present run, the values still to be tried with their masses, the present one last.
        self.trail: list[list[tuple[int, mpq]]] = []
        self.depth = 0

    def _options(self, law: Discrete) -> list[tuple[int, mpq]]:
        options, left, value = [], mpq(1), law.first
        while (law.last is None or value <= law.last) and left * self.weight > self.least:
            if mass := mpq(law.mass(value)):
                options.append((value, mass))
            left, value = left - mass, value + 1
            if law.last is None and not self.least:
                raise LimitError("a draw has no greatest value, so runs of small weight must be cut off")
        self.replay.lost += left * self.weight
        return options[::-1]

    def pick(self, law: Discrete) -> int:
        if self.depth == len(self.trail):
            if not (options := self._options(law)):
                raise Rejected
            self.trail.append(options)
        value, mass = self.trail[self.depth][-1]
        self.depth, self.weight = self.depth + 1, self.weight * mass
        return value

    def weigh(self, mass: Real) -> None:
        self.weight *= mpq(mass)
        if not mass:
            raise Rejected

    def continuous(self, name: str, *arguments: object, **keywords: object) -> object:
        raise InputError(f"{name}() cannot be replayed exactly")

    def _all_runs(self, run: Callable[[], object]) -> list[tuple[object, mpq]]:
        results = []
        self.trail = []
        while True:
            if (left := self.runs_left - 1) < 0:
                raise LimitError("the model has too many runs to replay")
            self.runs_left, self.weight, self.depth = left, mpq(1), 0
            try:
                results.append((run(), self.weight))
            except Rejected:
                pass
            except ExactProbError:
                raise
            except Exception as error:
                self.replay.errors.append(error)
            while self.trail and len(self.trail[-1]) == 1:
                self.trail.pop()
            if not self.trail:
                return results
            self.trail[-1].pop()

    def nested(self, function: Callable[[], object]) -> object:
        """The function must not change what it is given."""
        outer, lost = (self.trail, self.weight, self.depth), self.replay.lost
        results = self._all_runs(function)
        self.trail, self.weight, self.depth = outer
        if self.replay.lost != lost:
            raise LimitError("a nested model cannot be cut off")
        if not (total := sum(weight for _, weight in results)):
            raise Rejected
        return results[self.pick(Discrete(0, len(results) - 1, lambda at: results[at][1] / total))][0]

    def result(self) -> Replay:
        for value, weight in self._all_runs(lambda: flattened(self.run())):
            self.replay.weights[value] += weight
        return self.replay


def replayed(
    bound: BoundModel,
    settings: Mapping[str, object] | None = None,
    least: int | mpq = 0,
    most: float = math.inf,
) -> Replay:
    """Runs whose weight falls to `least` are cut off. More than `most` runs raise LimitError."""
    with gmpy2.context(precision=_POISSON_BITS):
        return _Replayer(bound, settings, least, most).result()
