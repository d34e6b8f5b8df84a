"""2U and L2U on a binary network: which messages are sent when, and when to stop."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import wraps
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.limits import MAX_EXACT_CORNERS, MAX_FLOAT_CORNERS, MAX_MESSAGE_BYTES
from exactprob.credal.inference.messages import rules, schedule
from exactprob.credal.inference.messages.arithmetic import Arithmetic, Array, Floats, Integers, Logarithms
from exactprob.credal.inference.messages.rules import Product
from exactprob.credal.limits import check_size
from exactprob.credal.sets import CredalSet
from exactprob.support import progress
from exactprob.support.errors import LimitError

SETTLED = 1e-10
# Batches of about this many table rows stay in the processor's cache.
_ROWS_PER_BATCH = 8192

Interval = tuple[mpq | float, mpq | float]
Result = TypeVar("Result")


class BinaryModel(NamedTuple):
    """Nodes with parents first. `rows[node]` holds the position in `sets` of each of its rows."""

    parents: schedule.Parents
    rows: Sequence[Array]
    sets: Sequence[CredalSet]


class Beliefs(NamedTuple):
    """For each target, the bounds on its joint states; and how they were reached."""

    bounds: list[list[Interval]]
    iterations: int
    converged: bool
    exact_iterations: int | None


def beliefs(
    model: BinaryModel,
    targets: Sequence[tuple[int, int]],
    evidence: Mapping[int, int],
    *,
    floats: bool,
    max_iterations: int,
) -> Beliefs:
    """Pass messages, and read off each target: a node, and how many of its last parents are its lower bits.

    Only the ancestors of the evidence send to their parents, so only they are iterated; if they form a forest, two
    passes settle them. All other nodes then need one pass in order. `exact_iterations` is None if nothing was rounded.
    """
    with np.errstate(divide="ignore", invalid="ignore", under="raise", over="raise"):
        return _Run(model, targets, evidence, (Floats if floats else Integers)(model.sets)).finish(max_iterations)


def _safe_from_underflow(step: Callable[..., Result]) -> Callable[..., Result]:
    """Where a step of a run leaves the range of floats, take it again, and all later ones, in logarithms."""

    @wraps(step)
    def guarded(run: _Run, *arguments: object) -> Result:
        try:
            return step(run, *arguments)
        except FloatingPointError:
            np.seterr(all="ignore")
            run.K = Logarithms(run.model.sets)
            run.down, run.up, run.belief = np.log(run.down), np.log(run.up), np.log(run.belief)
            return step(run, *arguments)

    return guarded


def _bits(messages: Array) -> int:
    return sum(weight.bit_length() for weight in messages.flat)


class _Batch(NamedTuple):
    """Nodes of one in-degree, with the numbers of their rows and arcs."""

    nodes: Array
    rows: Array
    from_parents: Array
    factors: Array
    starts: Array
    to_children: Array
    senders: Array


class _Run:
    """The messages on each arc. Evidence on a node is one more message from below, on an arc of its own."""

    def __init__(
        self, model: BinaryModel, targets: Sequence[tuple[int, int]], evidence: Mapping[int, int], K: Arithmetic
    ) -> None:
        self.model, self.targets, self.K = model, targets, K
        parents = model.parents
        self.informed = schedule.ancestry(parents, evidence)
        self.is_informed = set(self.informed)
        relevant = schedule.ancestry(parents, [*evidence, *(node for node, _ in targets)])
        self.barren = [node for node in relevant if node not in self.is_informed]
        widest = max(*(len(parents[n]) for n in relevant), *(len(parents[n]) + lower for n, lower in targets))
        check_size(2**widest, MAX_FLOAT_CORNERS, "the largest message", "corners")
        if isinstance(K, Integers):
            check_size(2**widest, MAX_EXACT_CORNERS, "the largest message, which float mode can compute,", "corners")
        self.loopy = not schedule.is_forest(parents, relevant)

        self.first_arc = list(accumulate(map(len, parents), initial=0))
        self.arc_count = self.first_arc[-1]
        self.children: list[list[tuple[int, int]]] = [[] for _ in parents]
        for node in relevant:
            for arc, parent in enumerate(parents[node], self.first_arc[node]):
                self.children[parent].append((node, arc))
        self.down = K.ones(2, 2, self.arc_count)
        self.up = K.ones(2, 2, self.arc_count + len(parents))
        for node, state in evidence.items():
            self.up[:, 1 - state, self.arc_count + node] = K.zero
        self.belief = K.ones(2, 2, len(parents))
        self.exact_iterations = 0
        # Without loops exact messages are never rounded, and grow with the size of the network.
        self.growing = isinstance(K, Integers) and not self.loopy
        self.held_bits = 0
        self.wanted = {node for node, _ in targets}

    def finish(self, max_iterations: int) -> Beliefs:
        iterations, converged = 1, True
        if not schedule.is_forest(self.model.parents, self.informed):
            iterations, converged = self._iterate(max_iterations)
        elif self.informed:
            self._pass_through_forest()
        for stage in schedule.levels(self.model.parents, self.barren):
            for batch in self._batches(stage):
                self._predict(batch)
                self._release(batch, self.wanted)
        return Beliefs(self._read_targets(), iterations, converged, self.exact_iterations if self.K.rounded else None)

    def _pass_through_forest(self) -> None:
        parents = self.model.parents
        exits = {(parent, node) for node in self.barren for parent in parents[node] if parent in self.is_informed}
        wanted = {parent for parent, _ in exits} | (self.is_informed & self.wanted)
        inward, outward = schedule.tree_passes(parents, self.informed, wanted)
        outward.downward_arcs.update(exits)
        revisited = {node for _, downward in outward.stages for node in downward}
        for (stages, arcs), needed in ((inward, revisited), (outward, self.wanted)):
            for upward, downward in stages:
                for batch in self._batches(upward):
                    self._send_up(batch)
                    self._release(batch, revisited)
                for batch in self._batches(downward, arcs.__contains__):
                    self._send_down(batch)
                    self._release(batch, needed)

    def _iterate(self, max_iterations: int) -> tuple[int, bool]:
        """Sweep up and down until no message moves, or the iterations or the time run out."""
        batches = [b for stage in schedule.sweep(self.model.parents, self.informed) for b in self._batches(stage)]
        reserve = progress.seconds_left() / 4
        for batch in batches:
            self._send_down(batch)
        before = self._snapshot()
        for iteration in range(1, max_iterations + 1):
            started = time.monotonic()
            for batch in reversed(batches):
                self._send_up(batch)
            for batch in batches:
                self._send_down(batch)
            self.exact_iterations += not self.K.rounded
            after = self._snapshot()
            if np.abs(after - before).max() <= SETTLED:
                return iteration, True
            if progress.seconds_left() < reserve + 2 * (time.monotonic() - started):
                return iteration, False
            before = after
        return max_iterations, False

    @_safe_from_underflow
    def _snapshot(self) -> Array:
        messages = np.concatenate([self.down, self.up[:, :, : self.arc_count], self.belief], axis=2)
        return self.K.probabilities(messages)[:, 1].astype(float)

    def _batches(
        self, nodes: Sequence[int], sends: Callable[[tuple[int, int]], bool] | None = None, extra_bits: int = 0
    ) -> Iterator[_Batch]:
        """Batches that cover the nodes, and that send to the children on those arcs which `sends` accepts."""
        by_degree = defaultdict(list)
        for node in nodes:
            by_degree[len(self.model.parents[node])].append(node)
        for degree, group in by_degree.items():
            size = max(1, _ROWS_PER_BATCH >> (degree + extra_bits))
            for start in range(0, len(group), size):
                yield self._batch(group[start : start + size], degree, sends)

    def _batch(self, nodes: list[int], degree: int, sends: Callable[[tuple[int, int]], bool] | None) -> _Batch:
        factors: list[int] = []
        starts, to_children, senders = [], [], []
        for place, node in enumerate(nodes):
            starts.append(len(factors))
            factors.append(self.arc_count + node)
            for child, arc in self.children[node]:
                factors.append(arc)
                if sends is None or sends((node, child)):
                    to_children.append(arc)
                    senders.append(place)
        rows = np.array([self.model.rows[node] for node in nodes], dtype=np.intp).T.copy()
        from_parents = np.add.outer(np.arange(degree), [self.first_arc[node] for node in nodes])
        indices = (np.array(part, dtype=np.intp) for part in (factors, starts, to_children, senders))
        return _Batch(np.array(nodes), rows, from_parents, *indices)

    def _family(self, batch: _Batch) -> tuple[Array, Array]:
        progress.report("passing messages")
        return self.K.tables(batch.rows), self.down.take(batch.from_parents, axis=2)

    def _likelihood(self, batch: _Batch) -> Product:
        return Product.of(self.up.take(batch.factors, axis=2), self.K).grouped(batch.starts, self.K)

    def _shortened(self, messages: Array) -> Array:
        return self.K.shortened(messages) if self.loopy else messages

    def _store(self, array: Array, index: Array, messages: Array) -> None:
        if self.growing:
            self.held_bits += _bits(messages) - _bits(array[:, :, index])
            if self.held_bits > 8 * MAX_MESSAGE_BYTES:
                raise LimitError(
                    f"the exact messages pass the limit of {MAX_MESSAGE_BYTES // 2**30} GiB; "
                    "ask for fewer targets, or use float mode"
                )
        array[:, :, index] = messages

    def _release(self, batch: _Batch, needed: Container[int]) -> None:
        """Forget the long numbers that a batch has received, at the nodes that will not be read again."""
        if self.growing:
            done = np.array([node not in needed for node in batch.nodes.tolist()])
            below = batch.factors[np.repeat(done, np.diff(batch.starts, append=len(batch.factors)))]
            for array, index in (
                (self.down, batch.from_parents[:, done]),
                (self.up, below),
                (self.belief, batch.nodes[done]),
            ):
                self._store(array, index, self.K.ones(2, 2, *index.shape))

    @_safe_from_underflow
    def _send_up(self, batch: _Batch) -> None:
        if len(batch.from_parents):
            likelihood = self._shortened(self._likelihood(batch).messages(self.K))
            messages = rules.to_parents(*self._family(batch), likelihood, self.K)
            self._store(self.up, batch.from_parents, self._shortened(messages))

    @_safe_from_underflow
    def _send_down(self, batch: _Batch) -> None:
        K = self.K
        belief = self._likelihood(batch).times(Product.of(rules.prior(*self._family(batch), K), K), K)
        self._store(self.belief, batch.nodes, belief.messages(K))
        own = Product.of(self.up.take(batch.to_children, axis=2), K)
        self._store(self.down, batch.to_children, self._shortened(belief.without(batch.senders, own, K).messages(K)))

    @_safe_from_underflow
    def _predict(self, batch: _Batch) -> None:
        """`_send_down` where no evidence lies below, so that Λ = 1."""
        belief = rules.prior(*self._family(batch), self.K)
        self._store(self.belief, batch.nodes, belief)
        self._store(self.down, batch.to_children, self._shortened(belief).take(batch.senders, axis=2))

    @_safe_from_underflow
    def _read_targets(self) -> list[list[Interval]]:
        by_bits = defaultdict(list)
        for node, lower_bits in self.targets:
            by_bits[lower_bits].append(node)
        single = by_bits.pop(0, [])
        low, high = self.K.probabilities(self.belief[:, :, single]).tolist()
        found = {node: [(high[0][i], low[0][i]), (low[1][i], high[1][i])] for i, node in enumerate(single)}
        for lower_bits, nodes in by_bits.items():
            for batch in self._batches(nodes, extra_bits=lower_bits):
                likelihood = self._likelihood(batch).messages(self.K)
                odds = rules.joint_states(*self._family(batch), likelihood, lower_bits, self.K)
                ends = self.K.probabilities(odds)[:, 1].transpose(2, 1, 0).tolist()
                found.update(
                    {node: list(map(tuple, states)) for node, states in zip(batch.nodes.tolist(), ends, strict=True)}
                )
        return [found[node] for node, _ in self.targets]
