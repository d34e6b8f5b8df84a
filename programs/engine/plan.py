"""A program as steps that know which variables matter afterwards.

Planning drops statements whose result is never used, hoists and gathers observations, and turns
`Y ~ D; observe Y = k` into an observation of the draw.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import cast

from exactprob.programs.engine.hoisting import hoisted
from exactprob.programs.language import syntax, walks
from exactprob.programs.language.syntax import Block, Event, Statement

Names = frozenset[str]
NOTHING: Names = frozenset()


@dataclass(frozen=True, slots=True)
class Observations(Statement):
    """Observations of the same variables, each with the number of times that it is made."""

    counted: tuple[tuple[Event, int], ...]


@dataclass(frozen=True, slots=True)
class Flagging(syntax.Normalize):
    """A `normalize` that keeps a slice which would vanish, with 1 in `flag`. Its body must write the flag."""

    flag: str


@dataclass(slots=True)
class Step:
    """`inputs` and `outputs` are the touched variables whose values matter before and after the step."""

    statement: Statement
    inputs: Names
    outputs: Names
    touched: Names
    written: Names = NOTHING
    plans: tuple[Plan, ...] = ()

    def events(self) -> Iterator[Event]:
        """The events that the step itself tests, and all their parts."""
        if not isinstance(self.statement, Observations):
            return walks.events(self.statement)
        return itertools.chain.from_iterable(
            (event,) if isinstance(event, syntax.Drawn) else walks.parts(event) for event, _ in self.statement.counted
        )

    def pruned(self) -> Statement:
        """The statement without what planning dropped from it, so that it names no variable outside `touched`."""
        plans = iter(self.plans)
        return walks.with_blocks(self.statement, lambda _: tuple(step.pruned() for step in next(plans).steps))

    def walk(self) -> Iterator[Step]:
        yield self
        for plan in self.plans:
            for step in plan.steps:
                yield from step.walk()


@dataclass(slots=True)
class Plan:
    """A block. `dropped` are the variables that matter to the enclosing statement but not on this path."""

    steps: list[Step]
    dropped: Names = NOTHING

    def all_steps(self) -> list[Step]:
        return [step for top in self.steps for step in top.walk()]


def variables_of(event: Event) -> Names:
    match event:
        case syntax.Compare(left, _, right):
            return frozenset((left, right) if isinstance(right, str) else (left,))
        case syntax.Member(name):
            return frozenset((name,))
        case syntax.Drawn(_, distribution):
            source = walks.argument(distribution)
            return NOTHING if source is None else frozenset((source,))
    return NOTHING.union(*(variables_of(part) for part in walks.parts(event) if is_leaf(part) and part is not event))


def threshold_of(event: Event) -> tuple[str, int] | None:
    """For a test of one variable against constants: the variable, and the value from which all values test alike."""
    match event:
        case syntax.Compare(name, relation, int(bound)):
            return name, bound + (relation not in ("<", ">="))
        case syntax.Member(name, values):
            return name, max(values, default=-1) + 1
    return None


def needs_bounds(event: Event) -> bool:
    """Whether an event relies on the tests before it, to bound a compared variable or to keep a chance within 1."""
    return any(
        isinstance(part.distribution, syntax.Trials)
        if isinstance(part, syntax.Drawn)
        else isinstance(part, syntax.Compare) and isinstance(part.right, str)
        for part in walks.parts(event)
    )


def is_leaf(event: Event) -> bool:
    return not isinstance(event, syntax.Not | syntax.And | syntax.Or)


class _Live:
    """Which variables matter at a point, as changes to what matters after the enclosing block."""

    __slots__ = ("changes", "outer")

    def __init__(self, outer: Callable[[str], bool], live: Iterable[str] = ()) -> None:
        self.outer = outer
        self.changes = dict.fromkeys(live, True)

    def __call__(self, name: str) -> bool:
        known = self.changes.get(name)
        return self.outer(name) if known is None else known


class Planner:
    def __init__(self) -> None:
        self._variables: dict[int, tuple[Event, Names]] = {}

    def plan(self, block: Block, live_after: Iterable[str]) -> Plan:
        return Plan(self._steps(block, _Live(lambda _: False, live_after)))

    def _variables_of(self, event: Event) -> Names:
        if id(event) not in self._variables:
            self._variables[id(event)] = event, variables_of(event)
        return self._variables[id(event)][1]

    def _steps(self, block: Block, live: _Live) -> list[Step]:
        steps = []
        for statement in reversed(self._gathered(block)):
            if (step := self._step(statement, live)) is not None:
                live.changes.update(dict.fromkeys(step.touched, False))
                live.changes.update(dict.fromkeys(step.inputs, True))
                steps.append(step)
        return steps[::-1]

    def _gathered(self, block: Block) -> list[Statement]:
        gathered: list[Statement] = []
        for kind, group in itertools.groupby(hoisted(block), type):
            if kind is not syntax.Observe:
                gathered += group
                continue
            run = cast("list[syntax.Observe]", list(group))
            if gathered and (folded := _folded(gathered[-1], run[0])):
                gathered[-1:] = folded
                del run[0]
            gathered += self._observations(run)
        return gathered

    def _observations(self, run: list[syntax.Observe], times: int = 1) -> list[Statement]:
        keys = [id(statement.event) for statement in run]
        first = dict(zip(reversed(keys), reversed(run), strict=True))
        groups: dict[Names | int, list[tuple[syntax.Observe, int]]] = {}
        for key, count in Counter(keys).items():
            names = self._variables_of(event := first[key].event)
            # Joining an earlier group would move a comparison ahead of the observation that bounds it.
            group = key if len(names) > 1 and needs_bounds(event) else names
            groups.setdefault(group, []).append((first[key], count * times))
        return [
            Observations(tuple((statement.event, count) for statement, count in group), span=group[0][0].span)
            for group in groups.values()
        ]

    def _step(self, statement: Statement, live: _Live) -> Step | None:
        match statement:
            case Observations(counted):
                read = self._variables_of(counted[0][0])
                return Step(statement, read, frozenset(filter(live, read)), read)
            case syntax.Draw(target, distribution, adds):
                return _update(statement, target, [walks.argument(distribution), target if adds else None], live)
            case syntax.Assign(target, terms):
                return _update(statement, target, [name for name, _ in terms], live)
            case syntax.Decrement(target):
                return _update(statement, target, [target], live)
            case syntax.Branch(arms, otherwise):
                read = NOTHING.union(*(self._variables_of(guard) for guard, _ in arms))
                step = self._compound(statement, [*(body for _, body in arms), otherwise], read, live, live)
                return step if any(plan.steps for plan in step.plans) else None
            case syntax.Normalize(given, body):
                return self._compound(statement, [body], frozenset(given), live, live)
            case syntax.Repeat(count, body):
                return self._repeat(statement, live) if count else None
            case syntax.While(guard, body):
                return self._loop(statement, body, self._variables_of(guard), live)
        raise TypeError(f"not a statement: {statement!r}")

    def _repeat(self, statement: syntax.Repeat, live: _Live) -> Step | None:
        observed = [inner for inner in statement.body if isinstance(inner, syntax.Observe)]
        if len(observed) == len(statement.body) and statement.count > 1:
            body = tuple(self._observations(observed, statement.count))
            statement = dataclasses.replace(statement, count=1, body=body)
        if statement.count == 1:
            step = self._compound(statement, [statement.body], NOTHING, live, live)
        else:
            step = self._loop(statement, statement.body, NOTHING, live)
        return step if step.plans[0].steps else None

    def _loop(self, statement: Statement, body: Block, read: Names, live: _Live) -> Step:
        """Plan a body until what it needs of the pass before stops growing."""
        while True:
            at_head = _Live(live, read)
            step = self._compound(statement, [body], read, live, at_head)
            needed = step.inputs
            step.inputs |= step.outputs
            if all(map(at_head, step.inputs)):
                step.plans[0].dropped |= step.outputs - needed
                return step
            read = step.inputs

    def _compound(self, statement: Statement, blocks: list[Block], read: Names, live: _Live, after: _Live) -> Step:
        entries = [_Live(after) for _ in blocks]
        plans = tuple(Plan(self._steps(block, entry)) for block, entry in zip(blocks, entries, strict=True))
        touched = read.union(*(entry.changes for entry in entries))
        needed = [frozenset(filter(entry, touched)) for entry in entries]
        inputs = read.union(*needed)
        for plan, own in zip(plans, needed, strict=True):
            plan.dropped = inputs - own
        written = NOTHING.union(*(step.written for plan in plans for step in plan.steps))
        return Step(statement, inputs, frozenset(filter(live, touched)), touched, written, plans)


def _update(statement: Statement, target: str, sources: list[str | None], live: _Live) -> Step | None:
    if not live(target):
        return None
    read = frozenset(source for source in sources if source is not None)
    touched = read | {target}
    return Step(statement, read, frozenset(filter(live, touched)), touched, frozenset((target,)))


def _folded(draw: Statement, observation: syntax.Observe) -> list[Statement]:
    match draw, observation.event:
        case syntax.Draw(target, distribution, False), syntax.Compare(name, "=", int(value)) if name == target:
            drawn = Observations(((syntax.Drawn(value, distribution), 1),), span=observation.span)
            return [drawn, syntax.Assign(target, (), value, span=draw.span)]
    return []
