"""A table's way through a loop.

While no state comes back, the passes are simply run. From there on the loop is a chain: its states are explored a
frontier at a time, with the body run on all of a frontier at once, and its paths are summed.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from gmpy2 import mpq

from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.finite.columns import FIRST_CODE, Column, grouped
from exactprob.programs.finite.dataflow import Compute, Draw, Flow, Instruction, Loop, Operand, Wire, blamed
from exactprob.programs.finite.loops.chains import POWER, SOURCE, TARGET, Chain, edge_table, paths
from exactprob.programs.finite.loops.states import States, keys_of_rows, matrix_of
from exactprob.programs.finite.tables import Buffer, Pairs, Table, united
from exactprob.programs.finite.weights import Weights
from exactprob.programs.limits import MAX_CHAIN_STATES, MAX_CHAIN_TRANSITIONS
from exactprob.support.errors import LimitError
from exactprob.support.progress import TimeLimitError, report

# A frontier of fewer states is mostly overhead. After so many of them, states are guessed and run beside it.
THIN_FRONTIER = 64
MOST_THIN_PASSES = 48
_MOST_STALLS = 2000
_MOST_GUESSES = 2**17
_FIRST_FRONTIER_ROWS = 2**12
_STATES_BEFORE_A_PROBE = 5000
_EDGES_BEFORE_GIVING_UP = 20_000
_LONGEST_PROBE = 2000
_PROBED_STATES = 16


class UnboundedError(NoRuleError):
    """A loop's variables seem to have no bound."""


class Host(Protocol):
    """`reach` is how far the loop that is running may go before it is given up, and None outside all loops."""

    reach: int | None

    def column(self, table: Table, operand: Operand) -> Column: ...

    def function(self, flow: Flow) -> Callable[[Table], Table]: ...


class Passes:
    """One pass of a loop, on tables of SOURCE and the state. Whatever is dead after a pass is set to 0."""

    def __init__(self, loop: Loop, host: Host) -> None:
        self.loop, self.host = loop, host
        self.starts = [own.start for own in loop.state]
        self.has_draws = any(isinstance(own, (Draw, Loop)) and own.outputs for own in loop.body)
        self.has_growing_cycle = self._was_probed = False
        body = list(loop.body)

        def masked(then: Operand, otherwise: Operand) -> Operand:
            if not isinstance(loop.repeats, Wire):
                return then if loop.repeats else otherwise
            body.append(Compute(Wire(), "if", (loop.repeats, then, otherwise)))
            return body[-1].outputs[0]

        self._nexts = [masked(own.end, 0) for own in loop.state]
        self._results = [masked(0, own.end) for own in loop.results]
        self._power = loop.tally.step if loop.tally else 0
        # An inner loop has a SOURCE of its own.
        self._source = Wire()
        outputs = (self._source, loop.repeats, self._power, *self._nexts, *self._results)
        self._run = host.function(Flow((self._source, *self.starts), body, outputs))

    def __call__(self, table: Table) -> tuple[Table, Table]:
        """The rows that go on, over SOURCE, POWER and the state, and those that leave, with the loop's results."""
        after = self._run(Table(table.columns | {self._source: table.columns[SOURCE]}, table.weights))
        repeats = self.host.column(after, self.loop.repeats).data
        parts = []
        for rows, names, values in (repeats, self.starts, self._nexts), (repeats == 0, self.results, self._results):
            pairs = zip((SOURCE, POWER, *names), (self._source, self._power, *values), strict=True)
            own = Table({name: self.host.column(after, value) for name, value in pairs}, after.weights)
            parts.append(own.taken(rows.nonzero()[0]))
        return parts[0], parts[1]

    @property
    def results(self) -> list[Wire]:
        return [own.result for own in self.loop.results]

    def matrix(self, table: Table) -> np.ndarray:
        return matrix_of([table.columns[start] for start in self.starts], table.rows)

    def of_states(self, matrix: np.ndarray, first: int) -> tuple[Table, Table]:
        """A pass from each of these states, with SOURCE counting from `first`."""
        lows, highs = matrix.min(axis=0).tolist(), matrix.max(axis=0).tolist()
        columns = dict(zip(self.starts, map(Column.within, matrix.T.copy(), lows, highs), strict=False))
        return self(Table({SOURCE: Column.counting(len(matrix), first), **columns}, Weights.equal(len(matrix))))

    def reach(self, entering: Table) -> int:
        """Far beyond all that the loop mentions. If its depth and values both pass this, it seems to have no bound."""
        return (max(_greatest_constant(self.loop.body), int(_sizes(self.matrix(entering)).max(initial=0))) + 8) ** 2

    def check(self, states: int, depth: int, frontier: np.ndarray, edges: int = 0) -> None:
        """Values that rise fast at random need not wait for the depth, once the edges are many."""
        reach = self.host.reach or 0
        is_far_on = depth > reach or (self.has_draws and edges > _EDGES_BEFORE_GIVING_UP)
        is_endless = is_far_on and _sizes(frontier).max() > reach
        if states > _STATES_BEFORE_A_PROBE and reach <= _LONGEST_PROBE and not self._was_probed:
            self._was_probed = True
            is_endless = is_endless or self._climbs(frontier, reach)
        if is_endless:
            raise UnboundedError(f"a loop over {blamed(self.starts)} seems to have no bound")
        if states > MAX_CHAIN_STATES:
            raise NoRuleError(f"a loop over {blamed(self.starts)} has more than {MAX_CHAIN_STATES:,} states")

    def _climbs(self, states: np.ndarray, reach: int) -> bool:
        """Whether following only the greatest states goes on for so many passes, and rises so high."""
        record = stalls = 0
        for depth in itertools.count():
            sizes = _sizes(states)
            record, stalls = (int(sizes.max()), 0) if sizes.max(initial=0) > record else (record, stalls + 1)
            if not len(states) or stalls > _PROBED_STATES or min(depth, record) > reach:
                break
            states = np.unique(states[sizes.argsort()[-_PROBED_STATES:]], axis=0)
            states = self.matrix(self.of_states(states, 0)[0])
        return min(depth, record) > reach


def _sizes(states: np.ndarray) -> np.ndarray:
    """How far out each state lies. A code counts as far as there were constants before it."""
    entries = states.astype(np.int64)
    return np.where(entries < FIRST_CODE, np.abs(entries), entries - FIRST_CODE).max(axis=1, initial=0)


def _greatest_constant(body: Sequence[Instruction]) -> int:
    operands: list[Operand] = []
    for own in body:
        if isinstance(own, Compute):
            operands += own.operands
        elif isinstance(own, Draw):
            operands += (argument for option in own.options for argument in option.arguments)
        elif isinstance(own, Loop):
            operands += (_greatest_constant(own.body), *(carried.initial for carried in own.state))
    return int(
        max((max(abs(own.numerator), own.denominator) for own in operands if isinstance(own, (int, mpq))), default=0)
    )


def through_loop(passes: Passes, table: Table, carried: Sequence[Wire]) -> Table:
    """The carried columns and the loop's outputs."""
    loop, host = passes.loop, passes.host
    selector = host.column(table, loop.selector).data
    outside = table.only(carried).taken((selector == 0).nonzero()[0])
    outside.columns.update(dict.fromkeys(loop.outputs, Column.constant(0, outside.rows)))
    if outside.rows == table.rows:
        return outside
    table = table.taken(selector.nonzero()[0])
    initial = [host.column(table, own.initial) for own in loop.state]
    states = grouped(initial, table.rows)
    contexts = grouped([table.columns[wire] for wire in carried], table.rows)
    if states.number < contexts.number or table.weights.are_balls:
        columns = dict(zip(passes.starts, states.distinct, strict=True))
        exits = _exits(passes, Table({SOURCE: Column.counting(states.number), **columns}, Weights.equal(states.number)))
        entering = Table({**table.only(carried).columns, SOURCE: Column.of(states.places)}, table.weights)
        left = Pairs.joining(entering, exits).table()
    else:
        columns = dict(zip(passes.starts, initial, strict=True))
        left = _exits(passes, Table({SOURCE: Column.of(contexts.places), **columns}, table.weights).merged())
        sources = left.columns[SOURCE].data
        left.columns.update((wire, own.taken(sources)) for wire, own in zip(carried, contexts.distinct, strict=True))
    if loop.tally:
        left.columns[loop.tally.total] = left.columns[POWER]
    return united([outside, left.only((*carried, *loop.outputs))])


def _exits(passes: Passes, table: Table) -> Table:
    """From a table of SOURCE and the state to one of SOURCE, POWER and the results."""
    outer = passes.host.reach
    passes.host.reach = outer or passes.reach(table)
    try:
        return _passed(passes, table)
    finally:
        passes.host.reach = outer


def _passed(passes: Passes, table: Table) -> Table:
    exits, seen = Buffer(merges=True), States(len(passes.starts))
    depth = thin = stalls = 0
    while table.rows:
        known = len(seen)
        if passes.loop.tally or thin > MOST_THIN_PASSES or stalls > _MOST_STALLS:
            break
        # Without draws the rows cannot multiply, so it does no harm if a state comes back in another run.
        if passes.has_draws:
            if seen.numbered(matrix := passes.matrix(table)).min() < known:
                break
            passes.check(len(seen), depth, matrix)
        rows, (table, leaving) = table.rows, passes(table)
        exits.add_within_limit(leaving)
        table = table.only((SOURCE, *passes.starts))
        is_stalled = not passes.has_draws and table.rows == rows
        is_thin = (len(seen) - known if passes.has_draws else rows) < THIN_FRONTIER // 8
        depth, thin, stalls = depth + 1, thin + is_thin, (stalls + 1) * is_stalled
    if table.rows:
        exits.add_within_limit(_through_chain(passes, table))
    return exits.table()


def _through_chain(passes: Passes, table: Table) -> Table:
    states = States(len(passes.starts))
    entered = states.numbered(passes.matrix(table))
    steps, leaving = _Explorer(passes, states).explored()
    if steps.weights.are_balls or leaving.weights.are_balls or table.weights.are_balls:
        raise NoRuleError("a loop has irrational weights")
    exits = grouped([leaving.columns[wire] for wire in passes.results], leaving.rows)
    entries = grouped([table.columns[SOURCE]], table.rows)
    sources, powers = leaving.columns[SOURCE].data, leaving.columns[POWER].data
    parts = [
        united([steps, edge_table(sources, len(states) + exits.places, powers, leaving.weights)]).merged(),
        edge_table(len(states) + exits.number + entries.places, entered, 0 * entered, table.weights).merged(),
    ]
    found, grows = paths(
        Chain(len(states), exits.number, entries.number, *parts), tally.bound if (tally := passes.loop.tally) else 1
    )
    passes.has_growing_cycle |= grows
    columns = {SOURCE: entries.distinct[0].taken(found.columns[SOURCE].data), POWER: found.columns[POWER]}
    results = (own.taken(found.columns[TARGET].data) for own in exits.distinct)
    return Table(columns | dict(zip(passes.results, results, strict=True)), found.weights)


class _Explorer:
    def __init__(self, passes: Passes, states: States) -> None:
        self._passes, self._states = passes, states
        self._done = 0
        self._wait, self._patience, self._guesses = MOST_THIN_PASSES, 1, THIN_FRONTIER

    def explored(self) -> tuple[Table, Table]:
        """The edges between the states, and the rows that leave. Cost: one pass from each state."""
        passes, states = self._passes, self._states
        steps, exits = [], []
        depth = edges = 0
        while self._done < len(states):
            report("exploring a loop", self._done, len(states))
            frontier, first = states.matrix(self._done), self._done
            # The edges to a state so far say how many states can be run at once.
            frontier = frontier[: _FIRST_FRONTIER_ROWS + MAX_CHAIN_TRANSITIONS * first // (8 * edges + 1)]
            going, leaving, run = self._with_guesses(frontier) or (*passes.of_states(frontier, first), len(frontier))
            targets = states.numbered(passes.matrix(going))
            steps.append(edge_table(going.columns[SOURCE].data, targets, going.columns[POWER].data, going.weights))
            exits.append(leaving)
            self._done += run
            depth, edges = depth + max(1, run // len(frontier)), edges + going.rows + leaving.rows
            passes.check(len(states), depth, frontier, edges)
            if edges > MAX_CHAIN_TRANSITIONS:
                raise NoRuleError(f"a loop over {blamed(passes.starts)} has over {MAX_CHAIN_TRANSITIONS:,} transitions")
        return united(steps), united(exits)

    def _with_guesses(self, frontier: np.ndarray) -> tuple[Table, Table, int] | None:
        """A pass from the frontier and from those guessed states that it leads to, which are numbered, and counted."""
        self._wait -= 1
        if self._wait > 0 or len(frontier) >= THIN_FRONTIER or self._done + len(frontier) < len(self._states):
            return None
        self._wait, self._patience = self._patience, min(2 * self._patience, 64)
        if (guesses := self._states.guesses(self._guesses)) is None:
            return None
        batch = np.concatenate([frontier, guesses])
        try:
            going, leaving = self._passes.of_states(batch, 0)
        except TimeLimitError:
            raise
        except (LimitError, NoRuleError):
            # The state that failed may be one that cannot occur.
            self._wait = MAX_CHAIN_STATES
            return None
        reached = _reached(batch, len(frontier), going.columns[SOURCE].data, self._passes.matrix(going))
        if 2 * (len(reached) - len(frontier)) > len(guesses):
            self._wait, self._patience, self._guesses = 0, 1, min(4 * self._guesses, _MOST_GUESSES)
        else:
            self._guesses = max(THIN_FRONTIER, self._guesses // 4)
        numbers = np.full(len(batch), -1)
        numbers[reached] = self._states.numbered(batch[reached])
        parts = []
        for table in going, leaving:
            sources = Column.of(numbers.take(table.columns[SOURCE].data))
            parts.append(
                Table(table.columns | {SOURCE: sources}, table.weights).taken((sources.data >= 0).nonzero()[0])
            )
        return parts[0], parts[1], len(reached)


def _reached(batch: np.ndarray, roots: int, sources: np.ndarray, targets: np.ndarray) -> list[int]:
    """The rows of a batch that edges lead to from its first rows, in the order of a breadth-first search."""
    common = np.promote_types(batch.dtype, targets.dtype)
    places = {key: place for place, key in enumerate(keys_of_rows(batch.astype(common)))}
    order = sources.argsort(kind="stable")
    following = list(map(places.get, keys_of_rows(targets.astype(common).take(order, axis=0))))
    bounds = sources.take(order).searchsorted(np.arange(len(batch) + 1)).tolist()
    reached = list(range(roots))
    seen = set(reached)
    for row in reached:
        for target in following[bounds[row] : bounds[row + 1]]:
            if target is not None and target not in seen:
                seen.add(target)
                reached.append(target)
    return reached
