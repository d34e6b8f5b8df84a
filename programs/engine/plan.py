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
from typing import assert_never, cast

from exactprob.programs.core import expressions
from exactprob.programs.engine import instructions, walks
from exactprob.programs.engine.hoisting import hoisted
from exactprob.programs.engine.instructions import Block, Event, Instruction, Observations

Names = frozenset[str]
NOTHING: Names = frozenset()


@dataclass(slots=True)
class Step:
    """`inputs` and `outputs` are the touched variables whose values matter before and after the step."""

    statement: Instruction
    inputs: Names
    outputs: Names
    touched: Names
    written: Names = NOTHING
    plans: tuple[Plan, ...] = ()
    holds_normalize: bool = False

    @property
    def normalizes(self) -> bool:
        return self.holds_normalize or isinstance(self.statement, instructions.Normalize)

    def events(self) -> Iterator[Event]:
        """The events that the step itself tests, and all their parts."""
        if not isinstance(self.statement, Observations):
            return walks.events(self.statement)
        return itertools.chain.from_iterable(
            (event,) if isinstance(event, instructions.Drawn) else walks.parts(event)
            for event, _ in self.statement.counted
        )

    def pruned(self) -> Instruction:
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
        case instructions.Compare(left, _, right):
            return frozenset((left, right) if isinstance(right, str) else (left,))
        case instructions.Member(name):
            return frozenset((name,))
        case instructions.Drawn(_, law):
            return NOTHING if law.source is None else frozenset((law.source,))
        case instructions.Holds(condition):
            return expressions.variables_of(condition)
        case instructions.Truth() | instructions.Not() | instructions.And() | instructions.Or():
            return NOTHING.union(
                *(variables_of(part) for part in walks.parts(event) if is_leaf(part) and part is not event)
            )
        case _:
            assert_never(event)


def threshold_of(event: Event) -> tuple[str, int] | None:
    """For a test of one variable against constants: the variable, and the value from which all values test alike."""
    match event:
        case instructions.Compare(name, relation, int(bound)):
            return name, bound + (relation not in ("<", ">="))
        case instructions.Member(name, values):
            return name, max(values, default=-1) + 1
    return None


def needs_bounds(event: Event) -> bool:
    """Whether an event gains from the tests before it, which bound what it lists or keep a chance within 1."""
    return any(
        isinstance(part, instructions.Holds)
        or (isinstance(part, instructions.Drawn) and part.law.is_trials)
        or (isinstance(part, instructions.Compare) and isinstance(part.right, str))
        for part in walks.parts(event)
    )


def is_leaf(event: Event) -> bool:
    return not isinstance(event, instructions.Not | instructions.And | instructions.Or)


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

    def _gathered(self, block: Block) -> list[Instruction]:
        gathered: list[Instruction] = []
        for kind, group in itertools.groupby(hoisted(block), type):
            if kind is not instructions.Observe:
                gathered += group
                continue
            run = cast("list[instructions.Observe]", list(group))
            if gathered and (folded := _folded(gathered[-1], run[0])):
                gathered[-1:] = folded
                del run[0]
            gathered += self._observations(run)
        return gathered

    def _observations(self, run: list[instructions.Observe], times: int = 1) -> list[Instruction]:
        keys = [id(statement.event) for statement in run]
        first = dict(zip(reversed(keys), reversed(run), strict=True))
        groups: dict[Names | int, list[tuple[instructions.Observe, int]]] = {}
        for key, count in Counter(keys).items():
            names = self._variables_of(event := first[key].event)
            # Joining an earlier group would move a comparison ahead of the observation that bounds it.
            group = key if type(event) is not instructions.Drawn and needs_bounds(event) else names
            groups.setdefault(group, []).append((first[key], count * times))
        return [
            Observations(tuple((statement.event, count) for statement, count in group), span=group[0][0].span)
            for group in groups.values()
        ]

    def _step(self, statement: Instruction, live: _Live) -> Step | None:
        match statement:
            case Observations(counted):
                read = self._variables_of(counted[0][0])
                return Step(statement, read, frozenset(filter(live, read)), read)
            case instructions.Draw(target, law, adds):
                return _update(statement, target, [law.source, target if adds else None], live)
            case instructions.Compute(target, value):
                return _update(statement, target, [*expressions.variables_of(value)], live)
            case instructions.Combine(target, terms):
                return _update(statement, target, [name for name, _ in terms], live)
            case instructions.Decrement(target):
                return _update(statement, target, [target], live)
            case instructions.Branch(arms, otherwise):
                read = NOTHING.union(*(self._variables_of(guard) for guard, _ in arms))
                step = self._compound(statement, [*(body for _, body in arms), otherwise], read, live, live)
                return step if any(plan.steps for plan in step.plans) else None
            case instructions.Normalize(given, body):
                return self._compound(statement, [body], frozenset(given), live, live)
            case instructions.Repeat(count, body):
                return self._repeat(statement, live) if count else None
            case instructions.While(guard, body):
                return self._loop(statement, body, self._variables_of(guard), live)
            case instructions.Observe(event):
                return self._step(Observations(((event, 1),), span=statement.span), live)
            case _:
                assert_never(statement)

    def _repeat(self, statement: instructions.Repeat, live: _Live) -> Step | None:
        observed = [inner for inner in statement.body if isinstance(inner, instructions.Observe)]
        if len(observed) == len(statement.body) and statement.count > 1:
            body = tuple(self._observations(observed, statement.count))
            statement = dataclasses.replace(statement, count=1, body=body)
        if statement.count == 1:
            step = self._compound(statement, [statement.body], NOTHING, live, live)
        else:
            step = self._loop(statement, statement.body, NOTHING, live)
        return step if step.plans[0].steps else None

    def _loop(self, statement: Instruction, body: Block, read: Names, live: _Live) -> Step:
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

    def _compound(self, statement: Instruction, blocks: list[Block], read: Names, live: _Live, after: _Live) -> Step:
        entries = [_Live(after) for _ in blocks]
        plans = tuple(Plan(self._steps(block, entry)) for block, entry in zip(blocks, entries, strict=True))
        touched = read.union(*(entry.changes for entry in entries))
        needed = [frozenset(filter(entry, touched)) for entry in entries]
        inputs = read.union(*needed)
        for plan, own in zip(plans, needed, strict=True):
            plan.dropped = inputs - own
        written = NOTHING.union(*(step.written for plan in plans for step in plan.steps))
        holds_normalize = any(step.normalizes for plan in plans for step in plan.steps)
        return Step(statement, inputs, frozenset(filter(live, touched)), touched, written, plans, holds_normalize)


def _update(statement: Instruction, target: str, sources: list[str | None], live: _Live) -> Step | None:
    if not live(target):
        return None
    read = frozenset(source for source in sources if source is not None)
    touched = read | {target}
    return Step(statement, read, frozenset(filter(live, touched)), touched, frozenset((target,)))


def _folded(draw: Instruction, observation: instructions.Observe) -> list[Instruction]:
    test = observation.event
    if not isinstance(test, instructions.Compare) or test.relation != "=" or not isinstance(test.right, int):
        return []
    if not isinstance(draw, instructions.Draw | instructions.Compute) or draw.target != test.left:
        return []
    if isinstance(draw, instructions.Draw) and not draw.adds:
        event: Event = instructions.Drawn(test.right, draw.law)
    elif isinstance(draw, instructions.Compute) and isinstance(draw.value, expressions.Sample):
        event = instructions.Holds(expressions.apply("==", draw.value, test.right))
    else:
        return []
    drawn = Observations(((event, 1),), span=observation.span)
    return [drawn, instructions.Combine(draw.target, (), test.right, span=draw.span)]
