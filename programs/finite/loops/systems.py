"""The linear system of one strongly connected set of states: the expected visits x solve x = b + xP."""

from __future__ import annotations

import heapq
from collections.abc import Mapping

from flint import fmpq_mat
from gmpy2 import mpq

from exactprob.exact.rationals import to_fmpq, to_mpq
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.limits import MAX_DENSE_STATES
from exactprob.support.progress import report

Row = dict[int, mpq]

# A state is eliminated by hand while that makes at most so many products, or while the rest is too large for FLINT.
MOST_CHEAP_PRODUCTS = 36
_MOST_PRODUCTS = 10_000
_ZERO = mpq(0)


class System:
    """I − P must be regular. It is factored once, for many b.

    Eliminating state s gives P[u, t] += P[u, s]·P[s, t] / (1 − P[s, s]). That is linear for a thin chain. What is left
    goes to FLINT's solver, which costs O(n³) word operations and O(n²) for each word of the answer.
    """

    def __init__(self, out: dict[int, Row]) -> None:
        self._pivots: list[tuple[int, mpq, Row, Row]] = []
        self._eliminate_cheap_states(out)
        self._rest = {state: place for place, state in enumerate(out)}
        self._matrix = fmpq_mat(len(out), len(out))
        for state, column in self._rest.items():
            self._matrix[column, column] = 1
            for target, weight in out[state].items():
                self._matrix[self._rest[target], column] -= to_fmpq(weight)
        self._solves = 0
        self._inverse: fmpq_mat | None = None

    def _eliminate_cheap_states(self, out: dict[int, Row]) -> None:
        into: dict[int, set[int]] = {state: set() for state in out}
        for state, row in out.items():
            for target in row:
                into[target].add(state)
        # Among equals, the state that has absorbed the fewest others is first. So a path is halved, with short weights.
        absorbed = dict.fromkeys(out, 1)

        def score(state: int) -> tuple[int, int, int]:
            loops = state in out[state]
            return max(4, (len(out[state]) - loops) * (len(into[state]) - loops)), absorbed[state], state

        heap = sorted(map(score, out))
        while heap:
            entry = products, _, state = heapq.heappop(heap)
            if state not in out or entry != score(state):
                continue
            if products > MOST_CHEAP_PRODUCTS and len(out) <= MAX_DENSE_STATES:
                return
            if products > _MOST_PRODUCTS:
                raise NoRuleError(f"over {MAX_DENSE_STATES:,} states of a loop all lead to each other in few passes")
            report("solving a loop", len(self._pivots), len(self._pivots) + len(out))
            row, sources = out.pop(state), into.pop(state) - {state}
            repeated = 1 / (1 - row.pop(state, _ZERO))
            column = {source: out[source].pop(state) * repeated for source in sources}
            for target, weight in row.items():
                into[target].discard(state)
                into[target] |= sources
                for source, share in column.items():
                    out[source][target] = out[source].get(target, _ZERO) + share * weight
            self._pivots.append((state, repeated, row, column))
            for neighbour in sources | row.keys():
                absorbed[neighbour] = max(absorbed[neighbour], absorbed[state] + 1)
                heapq.heappush(heap, score(neighbour))

    def visits(self, arrivals: Mapping[int, mpq]) -> Row:
        visits = dict(arrivals)
        for state, repeated, row, _ in self._pivots:
            if state in visits:
                own = visits[state] = visits[state] * repeated
                for target, weight in row.items():
                    visits[target] = visits.get(target, _ZERO) + own * weight
        if self._rest:
            right = fmpq_mat(len(self._rest), 1, [to_fmpq(visits.get(state, _ZERO)) for state in self._rest])
            visits.update(zip(self._rest, map(to_mpq, self._solved(right).entries()), strict=True))
        for state, _, _, column in reversed(self._pivots):
            report("solving a loop")
            visits[state] = sum((visits[own] * share for own, share in column.items()), visits.get(state, _ZERO))
        return visits

    def _solved(self, right: fmpq_mat) -> fmpq_mat:
        self._solves += 1
        if self._inverse is None and self._solves > 8 + len(self._rest) // 8:
            self._inverse = self._matrix.inv()
        return self._matrix.solve(right) if self._inverse is None else self._inverse * right
