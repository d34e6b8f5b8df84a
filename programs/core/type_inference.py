"""Follows the types of the variables through a program: an abstract interpretation in intervals.

A loop's types grow by hulls, then jump to the constants in the loop, then lose their bound.
"""

from __future__ import annotations

import bisect
import math
from collections import Counter, defaultdict
from typing import assert_never

from gmpy2 import mpq

from exactprob.exact.rationals import Ranges
from exactprob.programs.core import intervals
from exactprob.programs.core.environment import Changes, Merge
from exactprob.programs.core.expressions import (
    Expression,
    Sample,
    Variable,
    apply,
    children,
    is_constant,
    is_operation,
    nodes,
    variables_of,
)
from exactprob.programs.core.narrowing import Narrowing, is_plain_outcome
from exactprob.programs.core.solutions import CONTINUOUS_TIE
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Repeat,
    Require,
    Statement,
    While,
    blocks,
    expressions,
    statements,
    targets,
)
from exactprob.programs.core.supports import Atoms, End, Kind, Support
from exactprob.support.errors import InputError
from exactprob.support.progress import report

# A counted loop is followed pass by pass until so many statements have been visited, and is then bounded as a whole.
_EXACT_VISITS = 10_000
_STEPS_BEFORE_WIDENING = 4
_THRESHOLDS_TRIED = 6
# Loops nested more deeply start from their last invariant, or the passes would multiply.
_LEVELS_SOLVED_AFRESH = 2


class TypeInference(Narrowing):
    """After `block`, the identity of each statement that a path reaches leads to what was found about it.

    `assigned` has the type of each assigned value, `unproved` the requirements that may fail, and `densities` the
    measurements that may be of continuous quantities.
    """

    def __init__(self, ranges: Ranges) -> None:
        super().__init__(ranges)
        self.assigned: dict[int, Support] = {}
        self.unproved: set[int] = set()
        self.densities: set[int] = set()
        self._visits = 0
        self._visit_limit = math.inf
        self._open_loops = 0
        self._has_loops = False
        # While an invariant is sought the ranges may be too wide, and nothing is recorded.
        self._searches = 0
        self._invariants: dict[int, dict[str, Support]] = {}
        self._splits: dict[tuple[object, ...], tuple[Changes, Changes]] = {}
        self._addends: dict[int, End] = {}
        self._ties: defaultdict[str, set[str]] = defaultdict(set)

    @property
    def is_finite(self) -> bool:
        return not (self.has_reals or self._has_loops or any(own.kind for own in self.assigned.values()))

    def block(self, block: Block) -> bool:
        """Run a block, and say whether any path gets through it."""
        self._visits += len(block) + 1
        seen: set[int] = set()
        for statement in block:
            if type(statement) is Observe:
                if (key := id(statement.condition)) in seen:
                    continue
                seen.add(key)
                if is_plain_outcome(statement.condition):
                    continue
            elif type(statement) is not Require:
                seen.clear()
            if not self._statement(statement):
                return False
        return True

    def _path(self, entry: Changes, block: Block) -> Changes:
        """What a block would change, after the changes `entry`."""
        self.environment.begin()
        passes = self.environment.apply(entry) and self.block(block)
        changes = self.environment.undo()
        return changes if passes else None

    def _statement(self, statement: Statement) -> bool:
        environment = self.environment
        match statement:
            case Observe(condition):
                return environment.apply(self._remembered_split(condition)[0]) or self._impossible(statement)
            case Assign():
                self._assign(statement)
                return True
            case Require(condition, is_advice=is_advice):
                holding, failing = self._remembered_split(condition)
                if failing is not None and not self._searches:
                    self.unproved.add(id(statement))
                return is_advice or environment.apply(holding)
            case ObserveValue(quantity, value):
                if isinstance(quantity, Sample) and quantity.distribution.is_diffuse and is_constant(value):
                    self.densities.add(id(statement))
                    self.has_reals = True
                    return True
                if Kind.REAL not in (self.support(quantity).kind, self.support(value).kind):
                    return environment.apply(self.split(apply("==", quantity, value))[0])
                self.densities.add(id(statement))
                self._pin(self._followed(quantity) | self._followed(value))
                return True
            case Branch():
                return self._branch(statement)
            case Repeat():
                return self._repeat(statement)
            case While(guard, body):
                self._open_loops, self._has_loops = self._open_loops + 1, True
                environment.apply(self._invariant(statement, guard))
                if not self._searches:
                    self._path(self.split(guard)[0], body)
                self._open_loops -= 1
                return environment.apply(self.split(guard)[1])
            case Normalize(_, body):
                return self.block(body)
            case _:
                assert_never(statement)

    def _remembered_split(self, condition: Expression) -> tuple[Changes, Changes]:
        """One condition stands in many places, and mostly meets the same types there."""
        key = id(condition), *(self.environment[name] for name in variables_of(condition))
        if key not in self._splits:
            self._splits[key] = self.split(condition)
        return self._splits[key]

    def _followed(self, expression: Expression) -> set[str]:
        """The continuous variables of which an expression is a function, with no continuous draw in between."""
        if isinstance(expression, Variable):
            return {expression.name} if self.support(expression).kind == Kind.REAL else set()
        is_fresh = isinstance(expression, Sample) and self.support(expression).atoms == Atoms.NONE
        if is_fresh or not variables_of(expression):
            return set()
        return set().union(*map(self._followed, children(expression)))

    def _pin(self, names: set[str]) -> None:
        """After a measurement these variables, and those tied to them, may have a value of positive weight."""
        pending = list(names)
        while pending:
            name = pending.pop()
            self.environment[name] = self.environment[name]._replace(atoms=Atoms.ANY)
            pending += (fresh := self._ties[name] - names)
            names |= fresh

    def _impossible(self, observation: Observe) -> bool:
        for test in nodes(observation.condition) if not self._searches else ():
            if is_operation(test, "==", "in") and any(self.support(own).atoms == Atoms.NONE for own in test.operands):
                raise InputError(CONTINUOUS_TIE, observation.span.place)
        return False

    def _assign(self, statement: Assign) -> None:
        value, key = statement.value, id(statement)
        support = self.support(value)
        if self._open_loops and not support.is_whole and support.kind == Kind.FINITE and variables_of(value):
            support = support._replace(kind=Kind.COUNT)
        if self._visit_limit < math.inf and is_operation(value, "+") and Variable(statement.target) in value.operands:
            added = list(value.operands)
            added.remove(Variable(statement.target))
            self._addends[key] = max(self._addends.get(key, 0), self.support(apply("+", *added)).high)
        for name in self._followed(value) if support.kind == Kind.REAL else ():
            self._ties[name].add(statement.target)
            self._ties[statement.target].add(name)
        if not self._searches:
            self.assigned[key] = self.assigned[key].hull(support) if key in self.assigned else support
        self.environment[statement.target] = support

    def _branch(self, branch: Branch) -> bool:
        merge = Merge(self.environment)
        for guard, body in branch.arms:
            taken, passed = self._remembered_split(guard)
            merge.leave(self._path(taken, body))
            if not merge.narrow(passed):
                break
        else:
            merge.leave(self._path({}, branch.otherwise))
        return self.environment.apply(merge.close()[0])

    def _repeat(self, loop: Repeat) -> bool:
        outer_limit = self._visit_limit
        self._visit_limit = min(outer_limit, self._visits + _EXACT_VISITS)
        passes = self._passes(loop)
        self._visit_limit = outer_limit
        return passes

    def _passes(self, loop: Repeat) -> bool:
        environment, remaining = self.environment, loop.count
        while remaining and (self._visits < self._visit_limit or remaining == 1):
            changes = self._path({}, loop.body)
            if not changes:
                return changes is not None
            environment.apply(changes)
            remaining -= 1
        if not remaining:
            return True
        entry = {name: environment[name] for name in targets(loop.body)}
        environment.apply(self._invariant(loop, 1))
        if not self.block(loop.body):
            return False
        for name, gain in self._gains(loop.body).items():
            if gain != math.inf and entry[name].high != math.inf:
                own = environment[name]
                environment[name] = intervals.clipped(own, own.low, entry[name].high + remaining * gain) or own
        return True

    def _gains(self, block: Block) -> dict[str, End]:
        """The most that one pass adds to each variable that it writes."""
        totals: dict[str, End] = {}
        for statement in block:
            for name, gain in self._own_gains(statement).items():
                totals[name] = math.inf if math.inf in (gain, totals.get(name)) else totals.get(name, 0) + gain
        return totals

    def _own_gains(self, statement: Statement) -> dict[str, End]:
        if isinstance(statement, Assign):
            return {statement.target: self._addends.get(id(statement), math.inf)}
        if isinstance(statement, While):
            return dict.fromkeys(targets(statement.body), math.inf)
        times = statement.count if isinstance(statement, Repeat) else 1
        largest: dict[str, End] = {}
        for inner in blocks(statement) if times else ():
            largest |= {name: max(times * gain, largest.get(name, 0)) for name, gain in self._gains(inner).items()}
        return largest

    def _invariant(self, loop: Repeat | While, guard: Expression) -> dict[str, Support]:
        """Changes that make the types hold at the loop's head after any number of passes.

        The last pass, which confirms them, takes back what the jumps overshot.
        """
        environment = self.environment
        self._searches += 1
        environment.begin()
        if self._searches > _LEVELS_SOLVED_AFRESH:
            environment.apply({n: environment[n].hull(s) for n, s in self._invariants.get(id(loop), {}).items()})
        steps: Counter[str] = Counter()
        thresholds: list[End] = []
        while True:
            report("finding the ranges of variables")
            after = self._path(self.split(guard)[0], loop.body) or {}
            grown = {n: wider for n, s in after.items() if (wider := environment[n].hull(s)) != environment[n]}
            if not grown:
                break
            steps.update(grown.keys())
            for name, wider in grown.items():
                if (jumps := steps[name] - _STEPS_BEFORE_WIDENING) > 0:
                    thresholds = thresholds or _thresholds(loop)
                    few = [thresholds[0], 0, thresholds[-1]]
                    wider = _widened(environment[name], wider, thresholds if jumps <= _THRESHOLDS_TRIED else few)
                    if isinstance(loop, While) and wider.is_whole:
                        wider = wider._replace(kind=max(wider.kind, Support.integers(*wider[:2]).kind))
                environment[name] = wider
        self._searches -= 1
        self._invariants[id(loop)] = head = environment.undo()
        return {name: environment[name].hull(after.get(name, support)) for name, support in head.items()}


def _widened(old: Support, new: Support, thresholds: list[End]) -> Support:
    ends = [-math.inf, *thresholds, math.inf]
    low = ends[bisect.bisect_right(ends, new.low) - 1] if new.low < old.low else new.low
    high = ends[bisect.bisect_left(ends, new.high)] if new.high > old.high else new.high
    return new._replace(low=low, high=high)


def _thresholds(loop: Statement) -> list[End]:
    """The constants at which a range in this loop is likely to stop growing."""
    constants: set[End] = {0, 1}
    for statement in statements((loop,)):
        for expression in expressions(statement):
            for node in nodes(expression):
                parts = node.operands if is_operation(node, "==", "!=", "<", "<=", "%", "min", "max") else ()
                near = [intervals.floor(part) for part in parts if isinstance(part, (int, mpq))]
                constants.update(number + step for number in near for step in (-1, 0, 1) if number or step >= 0)
            constants.update([expression] if isinstance(expression, int) else [])
    return sorted(constants)
