"""Solving a loop as a finite chain.

The chain's states are the values of the *control* variables. A counter that only grows is control up to its threshold,
and its excess is counted in the weights. One counter may also walk up and down without bound; its excursions above a
boundary are solved apart, and enter the chain as single steps.
"""

from __future__ import annotations

import dataclasses
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in
from exactprob.programs.engine import events, instructions, rules
from exactprob.programs.engine.graph import Node
from exactprob.programs.engine.loops.chains import absorption, added
from exactprob.programs.engine.loops.descent import Exit, Landing, Move, Place, Steps, descents
from exactprob.programs.engine.loops.pairing import Recurrence
from exactprob.programs.engine.loops.roles import Role, UnsolvedError, roles_of
from exactprob.programs.engine.loops.symbols import Symbols, counter, harmonised
from exactprob.programs.engine.machine import Machine
from exactprob.programs.engine.plan import Step
from exactprob.programs.engine.table import Key, Row, Rows, Wide, merged
from exactprob.programs.engine.weights import Weight, assembled, extent_of, part_with, split
from exactprob.programs.limits import MAX_LOOP_STATES
from exactprob.support.progress import report

# How far a control variable may climb past every threshold and starting value before it is taken to be unbounded.
_HEADROOM = 200
_OPERATIONS_AN_EDGE = 8
_MOST_LISTED_TERMS = 64
# Above these heights, a walker's steps are not explored one by one, and its powers are not multiplied out.
_HIGHEST_EXPLORED_START = 2_000
_HIGHEST_EXPANDED_START = 32


def solve(machine: Machine, loop: Step, rows: Rows) -> Rows | None:
    """The rows after a loop, or None if it is of no solvable kind."""
    try:
        roles = roles_of(loop)
    except UnsolvedError:
        return None

    def starts_high(name: str) -> bool:
        values = ((key[machine.table.slots[name]], weight) for key, weight in rows.items())
        heights = (value if isinstance(value, int) else _reach(weight, name) for value, weight in values)
        return max(heights) > roles[name].boundary + _HIGHEST_EXPLORED_START

    walkers = [name for name, role in roles.items() if role.walks and role.drop <= _HIGHEST_EXPLORED_START]
    # A short countdown is quickest state by state. A walk that rises would have to be explored far before that failed.
    likely = [name for name in walkers if roles[name].rises or starts_high(name)]
    for walker in dict.fromkeys([*likely, None, *walkers]):
        operations = (budget := machine.run.work.budget).operations
        try:
            return _Solver(machine, loop, roles, walker).solved(rows)
        except UnsolvedError:
            # Finding that a variable has no bound is no reason to turn to an engine for finite ones.
            budget.operations = max(budget.operations, operations)
    return None


def _size(value: object) -> int:
    """How far a value is from 0. A variable whose size keeps growing is unbounded."""
    if isinstance(value, mpq):
        return max(int(abs(value)), value.denominator.bit_length())
    return abs(value) if isinstance(value, int) else form_size(value) if isinstance(value, Form | Ratio) else 0


def _is_uncountable(start: object, role: Role) -> bool:
    """Whether a counter starts on a value that a power of its symbol cannot stand for."""
    is_count = start is Wide.DISCRETE or (isinstance(start, int) and start >= 0)
    return not is_count and (bool(role.boundary) or isinstance(start, (int, str)))


def _reach(weight: Weight, name: str) -> int:
    """A wide variable's upper bound, or its lower one if it has no other."""
    extent = extent_of(weight, name)
    return 0 if extent is None else extent.high or extent.low


class _Solver:
    def __init__(self, outer: Machine, loop: Step, roles: dict[str, Role], walker: str | None) -> None:
        assert isinstance(loop.statement, instructions.While)
        self.loop, self.guard, self.roles, self.walker = loop, loop.statement.guard, roles, walker
        work = dataclasses.replace(outer.run.work, residue=[], is_final_domain=True)
        self.machine = Machine(dataclasses.replace(outer.run, work=work, unsolved=set()), outer.table.slots)
        self.table = self.machine.table
        self.symbols = Symbols()
        self.counters = [name for name, role in roles.items() if role.only_grows]
        self.counted = [name for name in (*self.counters, walker) if name and roles[name].written]
        self.control = [name for name in roles if name not in self.counters]
        self.slots = {self.table.slots[name] for name in roles}
        self.ceiling = 0
        self._moves: dict[Place, Steps] = {}
        self._descents: dict[Key, dict[Place, Recurrence]] = {}

    def solved(self, rows: Rows) -> Rows:
        starts = [_size(key[slot]) for key in rows for slot in self.slots]
        if any(_is_uncountable(key[self.table.slots[name]], self.roles[name]) for key in rows for name in self.counted):
            raise UnsolvedError
        self.ceiling = (
            max([*starts, *(max(role.boundary, role.largest) for role in self.roles.values()), 0]) + _HEADROOM
        )
        entries = [
            (outer, *entry) for outer, weight in rows.items() for entry in self._settled(self._own(outer), weight)
        ]
        states = [place for _, place, _ in entries if not isinstance(place, Exit)]
        self.ceiling = max([self.ceiling, *(_size(value) + _HEADROOM for state in states for value in state)])
        edges = self._explored(states, self._passed, {})
        if self.counted and self.walker is None:
            # Over rational functions, each edge may grow with every state that is eliminated.
            self.table.spend(len(edges) * sum(map(len, edges.values())))
        values = absorption(edges, states)
        self._require_whole()
        results = added(
            ((self._beside(outer, end.key), split(weight)[1]), self.symbols.ratio(split(weight)[0]) * value)
            for outer, place, weight in entries
            for end, value in values.get(place, {place: 1}).items()
            if isinstance(end, Exit)
        )
        self.table.spend(len(results) * len(self.counted) * _OPERATIONS_AN_EDGE)
        return merged(row for (key, parts), ratio in results.items() for row in self._left(key, parts, ratio))

    def _own(self, key: Key) -> Key:
        return tuple(value if slot in self.slots else 0 for slot, value in enumerate(key))

    def _beside(self, outer: Key, own: Key) -> Key:
        return tuple(own[slot] if slot in self.slots else value for slot, value in enumerate(outer))

    def _left(self, key: Key, parts: tuple[Node, ...], ratio: Coefficient) -> Iterator[Row]:
        """Ordinary rows, with what the weights counted added to the counters."""
        names = [name for name in (*self.counters, self.walker) if name is not None]
        for amounts, coefficient in _listed(ratio, names):
            before, gained = harmonised([assembled(mpq(1), parts), self.symbols.weight(coefficient)])
            row = key, self.symbols.with_passages(before * gained)
            for name in names:
                row = self.table.plus(*row, name, amounts.get(name, 0))
            yield row

    def _explored(
        self, starts: Iterable[Key], step: Callable[[Key], Steps], edges: dict[Place, Steps]
    ) -> dict[Place, Steps]:
        """Add the steps of every reachable state. The highest go first, to find an unbounded variable soon."""
        serials = itertools.count()
        pending = [(0, next(serials), state) for state in starts]
        while pending:
            state = heapq.heappop(pending)[2]
            if state in edges:
                continue
            report("exploring a loop", len(edges))
            edges[state] = step(state)
            self.table.spend(len(edges[state]) * _OPERATIONS_AN_EDGE)
            for to in edges[state]:
                if not isinstance(to, Exit) and (key := to.phase if isinstance(to, Move) else to) not in edges:
                    heapq.heappush(pending, (-self._height(key), next(serials), key))
            if len(edges) > MAX_LOOP_STATES:
                raise UnsolvedError
        return edges

    def _height(self, key: Key) -> int:
        values = (key[self.table.slots[name]] for name in self.control)
        height = max(map(_size, values), default=0)
        if height > self.ceiling:
            raise UnsolvedError
        return height

    def _body(self, rows: Rows) -> Rows:
        rows = self.machine.execute(self.loop.plans[0], rows)
        self._require_whole()
        return rows

    def _require_whole(self) -> None:
        if self.table.work.residue:
            raise UnsolvedError

    def _passed(self, state: Key) -> Steps:
        rows = self._body({state: mpq(1)}).items()
        return added((place, self.symbols.ratio(weight)) for row in rows for place, weight in self._settled(*row))

    def _settled(self, key: Key, weight: Weight) -> Iterator[tuple[Place, Weight]]:
        """Where a row at the head of the loop goes: to an Exit, or to a state at the start of the body."""
        low = [(key, weight)]
        if self.walker is not None:
            low, high = self.table.capped(key, weight, self.walker, self.roles[self.walker].boundary)
            for end, result in (pair for row in high for pair in self._descended(*row)):
                if isinstance(end, Exit):
                    yield end, result
                else:
                    low.append((end, result))
        for row in low:
            staying, leaving = events.split(self.table, dict([row]), self.guard)
            yield from self._exits(leaving)
            for inside in self.table.dropped(staying, self.loop.plans[0].dropped).items():
                yield from self._states(*inside)

    def _exits(self, rows: Rows) -> Iterator[tuple[Exit, Weight]]:
        for row in self.table.dropped(rows, self.loop.touched - self.loop.outputs).items():
            yield from ((Exit(key), weight) for key, weight in self._saturated(*row))

    def _saturated(self, key: Key, weight: Weight) -> list[Row]:
        """The row with each growing counter held at its threshold, and the excess moved into the weight."""
        rows = [(key, weight)]
        for name in self.counters:
            role, pieces = self.roles[name], list[Row]()
            for row in rows:
                value = row[0][self.table.slots[name]]
                if not role.written and not isinstance(value, Wide):
                    pieces.append(row)
                    continue
                below, above = self.table.capped(*row, name, role.boundary) if role.boundary else ([], [row])
                pieces += [piece for own in below for piece in self.table.enumerated(*own, name)]
                pieces += [self._excess(*own, name, name in self.loop.outputs) for own in above]
            rows = pieces
        return rows

    def _excess(self, key: Key, weight: Weight, name: str, is_kept: bool = True) -> Row:
        """From a row that holds a counter's excess over its boundary, the row with that in the weight."""
        excess = key[self.table.slots[name]]
        if not is_kept:
            key, weight = self.table.forget(key, weight, name)
        elif not isinstance(excess, Wide):
            weight = rules.plus_constant(weight, name, excess)
        return self.table.put(key, name, self.roles[name].boundary), weight

    def _states(self, key: Key, weight: Weight) -> list[Row]:
        rows = self._saturated(key, weight)
        for name in self.control:
            if any(isinstance(own[self.table.slots[name]], Wide) for own, _ in rows):
                extents = (extent_of(own, name) for _, own in rows)
                if any(e is not None and (e.high is None or e.high - e.low > MAX_LOOP_STATES) for e in extents):
                    raise UnsolvedError
                rows = [piece for row in rows for piece in self.table.enumerated(*row, name)]
        return rows

    def _moved(self, phase: Key) -> Steps:
        """The outcomes of one pass that starts with the walker at its boundary."""
        name = self.walker
        assert name is not None
        boundary = self.roles[name].boundary
        staying, leaving = events.split(self.table, {phase: mpq(1)}, self.guard)
        outcomes: list[tuple[Place, Weight]] = [*self._exits(leaving)]
        for row in self._body(staying).items():
            below, above = self.table.capped(*row, name, boundary)
            fallen = [piece for own in below for piece in self.table.enumerated(*own, name)]
            for key, weight in (*fallen, *(self._excess(*own, name) for own in above)):
                drop = boundary - key[self.table.slots[name]]
                outcomes += [(Move(to, drop), x) for to, x in self._states(self.table.put(key, name, boundary), weight)]
        return added((to, self.symbols.ratio(weight)) for to, weight in outcomes)

    def _descended(self, key: Key, weight: Weight) -> Iterator[tuple[Place, Weight]]:
        """The Exits, and the keys below the boundary, of a row that holds the walker's excess over it."""
        name = self.walker
        assert name is not None
        for phase, start in self._states(*self._excess(key, weight, name)):
            if phase not in self._descents:
                moves = self._explored([phase], self._moved, self._moves)
                found = descents(moves, phase, name, name in self.loop.outputs, self.symbols)
                self._descents[phase] = {end: Recurrence(function) for end, function in found.items()}
            for end, recurrence in self._descents[phase].items():
                result = self._paired(start, name, recurrence)
                if isinstance(end, Landing):
                    yield self.table.put(end.phase, name, self.roles[name].boundary - end.depth), result
                else:
                    yield end, result

    def _paired(self, weight: Weight, name: str, recurrence: Recurrence) -> Weight:
        coefficient, parts = split(weight)
        holder = part_with(weight, name)
        rest = assembled(coefficient, (part for part in parts if part is not holder))
        if holder is None:
            return rest * recurrence.paired_with_ratio(mpq(1), name)
        is_long = _reach(weight, name) > _HIGHEST_EXPANDED_START and all(len(f) == 1 for f, _ in recurrence.factors)
        if not is_long and not self.symbols.hides(function := self.symbols.part(holder), name):
            return rest * recurrence.paired_with_ratio(function, name)
        rest, paired = harmonised([rest, recurrence.paired_with_node(holder, name, self.symbols)])
        return rest * paired


def _listed(ratio: Coefficient, names: list[str]) -> list[tuple[dict[str, int], Coefficient]]:
    """A short polynomial in the counters as its terms, so that they stay in the table; anything else whole."""
    terms: list[tuple[dict[str, int], Coefficient]] = [({}, ratio)]
    if not isinstance(ratio, Ratio) or len(ratio.numerator) > _MOST_LISTED_TERMS:
        return terms
    for name in names:
        split_terms = []
        for amounts, coefficient in terms:
            top, bottom = fraction_in(coefficient, counter(name))
            if len(bottom) > 1:
                return [({}, ratio)]
            split_terms += [({**amounts, name: amount}, c / bottom[0]) for amount, c in enumerate(top) if c]
        terms = split_terms
    return terms
