"""The order in which statements run, and where each variable dies. Both keep few values alive at once.

A draw waits until it is needed, a long sum takes its terms one at a time, and what nothing reads is dropped.
The cost is linear in the length of the program, times its depth.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from exactprob.programs.core.expressions import (
    NO_NAMES,
    Expression,
    Names,
    Operation,
    Sample,
    Variable,
    children,
    has_draws,
    is_operation,
    nodes,
    variables_of,
    with_children,
)
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Repeat,
    Statement,
    While,
    blocks,
    expressions,
    own_reads,
    reads,
    statements,
    targets,
)
from exactprob.programs.distributions.base import ContinuousDistribution

_serials = itertools.count()


class Step(NamedTuple):
    """A statement, the plans of its blocks, and the variables that nothing reads after it.

    A loop also has those that nothing reads after one pass.
    """

    statement: Statement
    blocks: tuple[Plan, ...]
    dying: Names
    dying_each_pass: Names = NO_NAMES


Plan = tuple[Step, ...]


def _reads(statement: Statement) -> Names:
    return reads((statement,)) if blocks(statement) else own_reads(statement)


def _writes(statement: Statement) -> list[str]:
    return [] if isinstance(statement, (Observe, ObserveValue)) else targets((statement,))


def exposed(block: Block) -> tuple[Names, Names]:
    """The variables that a block may read before it writes them, and those that it surely writes."""
    read, written = set[str](), set[str]()
    for statement in block:
        inner = [exposed(own) for own in blocks(statement)]
        read |= own_reads(statement).union(*(own for own, _ in inner)) - written
        if isinstance(statement, Assign):
            written.add(statement.target)
        elif isinstance(statement, (Branch, Normalize)) or (isinstance(statement, Repeat) and statement.count):
            written |= frozenset.intersection(*(own for _, own in inner))
    return frozenset(read), frozenset(written)


def keeps_weight(statement: Statement) -> bool:
    """Whether it only changes variables."""
    for own in statements((statement,)):
        if not isinstance(own, (Assign, Branch, Repeat)):
            return False
        draws = (node for part in expressions(own) if has_draws(part) for node in nodes(part))
        laws = (node.distribution for node in draws if isinstance(node, Sample))
        if any(isinstance(law, ContinuousDistribution) and not law.is_proper for law in laws):
            return False
    return True


def _backwards(block: Block, live: set[str]) -> Iterator[tuple[Statement, Names]]:
    """Each statement that matters, last first, with the variables that die there. `live` is as after that one."""
    for statement in reversed(block):
        written = _writes(statement)
        if live.isdisjoint(written) and not isinstance(statement, (Observe, ObserveValue)) and keeps_weight(statement):
            continue
        yield statement, (touched := _reads(statement)).union(written) - live
        read, surely_written = exposed((statement,)) if blocks(statement) else (touched, written)
        live.difference_update(surely_written)
        live |= read


def _is_observation(statement: Statement) -> bool:
    return isinstance(statement, (Observe, ObserveValue))


def _counted(block: Block) -> Iterator[Statement]:
    """Neighbouring observations commute, so those that readers made as one node become one `Repeat`."""
    for is_observation, group in itertools.groupby(block, _is_observation):
        run = list(group)
        counts = Counter(map(id, run))
        for own in {id(own): own for own in run}.values() if is_observation else run:
            yield Repeat(counts[id(own)], (own,), span=own.span) if is_observation and counts[id(own)] > 1 else own


def planned(block: Block, live: Names) -> Plan:
    """`live` is what may be read afterwards."""
    parts = [_in_small_steps(*own) for own in _backwards(tuple(_counted(block)), set(live))]
    ordered, after, plan = _ordered([own for part in reversed(parts) for own in part], live), set(live), []
    for statement, dying in _backwards(ordered, after):
        if not blocks(statement):
            plan.append(Step(statement, (), dying))
            continue
        touched = _reads(statement).union(_writes(statement))
        later = touched & after
        if isinstance(statement, (Repeat, While)):
            later |= exposed((statement,))[0]
        elif isinstance(statement, Normalize):
            later |= frozenset(statement.given)
        plan.append(Step(statement, tuple(planned(own, later) for own in blocks(statement)), dying, touched - later))
    return tuple(reversed(plan))


def _in_small_steps(statement: Statement, dying: Names) -> list[Statement]:
    """Statements with the same effect, in which no operation uses up more than two values."""
    before: list[Statement] = []

    def uses_up(expression: Expression) -> bool:
        return has_draws(expression) or not dying.isdisjoint(variables_of(expression))

    def small(expression: Expression, is_whole: bool = False) -> Expression:
        if not (dying or isinstance(expression, Operation) or any(map(has_draws, children(expression)))):
            return expression
        if not uses_up(expression) or not (parts := children(expression)):
            return expression
        if is_operation(expression, "+", "*", "min", "max", "and", "or") and sum(map(uses_up, parts)) > 1 + is_whole:
            return accumulated(expression)
        # Only the first operand of these is surely evaluated.
        sure = 1 if is_operation(expression, "if", "select", "and", "or") else len(parts)
        count, changed = len(before), [*map(small, parts[:sure]), *parts[sure:]]
        return with_children(expression, changed) if len(before) > count else expression

    def accumulated(operation: Operation) -> Variable:
        total, held = Variable(f"#step{next(_serials)}"), list[Expression]()
        for index, part in enumerate(operation.operands):
            held.append(part if index and operation.operator in ("and", "or") else small(part))
            if held[1:] and (uses_up(part) or index == len(operation.operands) - 1):
                before.append(Assign(total.name, Operation(operation.operator, tuple(held)), span=statement.span))
                held = [total]
        return total

    if isinstance(statement, Observe) and is_operation(statement.condition, "and"):
        parts = (Observe(own, span=statement.span) for own in statement.condition.operands)
        return [own for part in parts for own in _in_small_steps(part, dying)]
    if isinstance(statement, Assign):
        dying |= {statement.target}
        statement = dataclasses.replace(statement, value=small(statement.value, is_whole=True))
    elif isinstance(statement, Observe):
        statement = Observe(small(statement.condition), span=statement.span)
    elif isinstance(statement, ObserveValue):
        statement = ObserveValue(small(statement.quantity), small(statement.value), span=statement.span)
    elif isinstance(statement, Branch) and len(statement.arms) == 1:
        dying -= reads((*statement.arms[0][1], *statement.otherwise))
        statement = dataclasses.replace(statement, arms=((small(statement.arms[0][0]), statement.arms[0][1]),))
    return [*before, statement]


class _Dependences:
    """What each statement must follow, and which statements read each value. A value is a variable and its writer."""

    def __init__(self, block: list[Statement], live: Names) -> None:
        self.earlier: list[list[int]] = []
        self.values: list[list[tuple[str, int]]] = []
        self.readers: dict[tuple[str, int], set[int]] = defaultdict(set)
        writers: dict[str, int] = defaultdict(lambda: -1)
        for index, statement in enumerate(block):
            written = _writes(statement)
            used = own_reads(statement) if not blocks(statement) else exposed((statement,))[0]
            self.values.append([(name, writers[name]) for name in used])
            earlier = {writer for _, writer in self.values[-1]}
            for name in written:
                earlier |= {writers[name], *self.readers[name, writers[name]]}
            for value in self.values[-1]:
                self.readers[value].add(index)
            writers.update(dict.fromkeys(written, index))
            self.earlier.append(sorted(earlier - {-1}))
        for name in live:
            self.readers[name, writers[name]].add(len(block))


def _ordered(block: list[Statement], live: Names) -> Block:
    """A statement that keeps the weight runs when another needs it, or as soon as it would end the life of a value.

    An observed event is tested as soon as it can be, except that a `Normalize` would undo that.
    """
    can_wait = [not isinstance(own, (Observe, ObserveValue)) and keeps_weight(own) for own in block]
    if not any(can_wait[:-1]):
        return tuple(block)
    can_hurry = not any(isinstance(own, Normalize) for own in statements(tuple(block)))
    graph, done, order = _Dependences(block, live), [False] * len(block), []
    followers: list[list[int]] = [[] for _ in block]
    for index, own in enumerate(graph.earlier):
        for earlier in own:
            followers[earlier].append(index)
    missing = [len(own) for own in graph.earlier]

    def is_due(index: int) -> bool:
        statement = block[index]
        is_constant = isinstance(statement, Assign) and not graph.values[index] and not has_draws(statement.value)
        is_last_reader = any(len(graph.readers[value]) == 1 for value in graph.values[index])
        return can_wait[index] and (is_constant or is_last_reader)

    def run(index: int) -> None:
        ready = [index]
        while ready:
            if done[index := ready.pop()]:
                continue
            done[index] = True
            order.append(block[index])
            others = list(followers[index])
            for follower in others:
                missing[follower] -= 1
            for value in graph.values[index]:
                graph.readers[value].discard(index)
                others += graph.readers[value] - {len(block)} if len(graph.readers[value]) == 1 else ()
            others = [own for own in reversed(others) if not missing[own]]
            ready += filter(is_due, others)
            ready += (own for own in others if can_hurry and isinstance(block[own], Observe))

    first = [index for index, count in enumerate(missing) if not count and is_due(index)]
    for goal in (*first, *(index for index, waits in enumerate(can_wait) if not waits), *range(len(block))):
        pending = [(goal, iter(graph.earlier[goal]))]
        while pending:
            if (needed := next((own for own in pending[-1][1] if not done[own]), None)) is None:
                run(pending.pop()[0])
            else:
                pending.append((needed, iter(graph.earlier[needed])))
    return tuple(order)
