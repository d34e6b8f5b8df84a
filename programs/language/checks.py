"""Follows the supports through a program, and refuses what has no meaning or no generating-function rule."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from itertools import repeat
from typing import Any

from gmpy2 import mpq

from exactprob.exact.rationals import brief
from exactprob.programs.language import supports, syntax, walks
from exactprob.programs.language.environment import Changes, Environment, Merge
from exactprob.programs.language.events import MIRRORED
from exactprob.programs.language.supports import Support, exceeds, hull, weighted_sum
from exactprob.programs.language.syntax import Block, Event, Program, Statement
from exactprob.support.errors import InputError, Place
from exactprob.support.progress import report

_NEGATED = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_CONTINUOUS_USES = (
    "a continuous variable can be added, scaled and returned, and be the mean of Poisson "
    "or the probability of Bernoulli or Binomial"
)

# A counted loop is followed pass by pass until so many statements have been visited, and is then bounded as a whole.
_EXACT_VISITS = 10_000
_STEPS_BEFORE_WIDENING = 4
_THRESHOLDS_TRIED = 6
# Loops nested more deeply start from their last invariant, or the passes would multiply.
_LEVELS_SOLVED_AFRESH = 2


def check(program: Program) -> dict[str, Support]:
    """The final support of every variable. Raise InputError, with its place, for a misuse of one.

    Code that no path reaches is not checked. If no path reaches the end, the supports mean nothing.
    """
    analysis = _Analysis(program)
    analysis.block(program.body)
    finals = {name: analysis.environment[name] for name in (*analysis.written, *program.returned)}
    return {name: Support(s.low, None, s.continuous) if s.assumed else s for name, s in finals.items()}


class _Analysis:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.ranges = {parameter.name: parameter.range for parameter in program.parameters if parameter.range}
        self.environment = Environment()
        self.written: dict[str, None] = {}
        self.offset = 0
        self.visits = 0
        self.visit_limit = math.inf
        # While an invariant is sought the ranges may be too wide, and nothing is refused.
        self.searches = 0
        self.invariants: dict[int, dict[str, Support]] = {}
        self.addends: dict[int, Any] = {}

    def refuse(self, cause: str) -> None:
        if not self.searches:
            raise InputError(cause, Place.at(self.program.source, self.offset, self.program.file))

    def discrete(self, name: str, use: str) -> Support:
        support = self.environment[name]
        if support.continuous:
            self.refuse(f"{name!r} can be continuous here, so it cannot be {use}; {_CONTINUOUS_USES}")
            return supports.COUNTS
        return support

    def block(self, block: Block) -> bool:
        """Run a block, and say whether any path gets through it."""
        self.visits += len(block) + 1
        observed: set[int] = set()
        for statement in block:
            if type(statement) is not syntax.Observe:
                observed.clear()
                if not self.statement(statement):
                    return False
            elif id(statement.event) not in observed:
                observed.add(id(statement.event))
                self.offset = statement.span[0]
                if not self.environment.apply(self.split(statement.event)[0]):
                    return False
        return True

    def path(self, entry: Changes, block: Block) -> Changes:
        """What a block would change, after the changes `entry`."""
        self.environment.begin()
        passes = self.environment.apply(entry) and self.block(block)
        changes = self.environment.undo()
        return changes if passes else None

    def statement(self, statement: Statement) -> bool:
        environment, self.offset = self.environment, statement.span[0]
        match statement:
            case syntax.Draw(target, distribution, adds):
                self.write(statement, target, self.draw(distribution), adds)
            case syntax.Assign(target, terms, offset):
                adds = (target, 1) in terms
                others = ((environment[name], factor) for name, factor in terms if not adds or name != target)
                self.write(statement, target, weighted_sum(others, offset), adds)
            case syntax.Decrement(target, amount):
                self.write(statement, target, supports.decremented(self.discrete(target, "decremented"), amount))
            case syntax.Branch():
                return self.branch(statement)
            case syntax.Repeat():
                return self.repeat(statement)
            case syntax.While(guard):
                environment.apply(self.invariant(statement, guard))
                if not self.searches:
                    self.one_pass(statement, guard)
                self.offset = statement.span[0]
                return environment.apply(self.split(guard)[1])
            case syntax.Normalize(given, body):
                for name in given:
                    self.discrete(name, "listed after 'normalize'")
                return self.block(body)
        return True

    def write(self, statement: Statement, target: str, support: Support, adds: bool = False) -> None:
        self.written[target] = None
        if adds:
            if exceeds(support.high, self.addends.setdefault(id(statement), 0)):
                self.addends[id(statement)] = support.high
            support = weighted_sum(((self.environment[target], 1), (support, 1)))
        self.environment[target] = support

    def draw(self, distribution: syntax.Distribution) -> Support:
        if isinstance(distribution, syntax.Binomial | syntax.NegBinomial) and isinstance(distribution.count, str):
            if self.discrete(distribution.count, "a number of trials").high is None:
                return supports.COUNTS
        elif isinstance(distribution, syntax.Trials) and exceeds(high := self.environment[distribution.chance].high, 1):
            reach = "has no upper bound" if high is None else f"reaches {brief(mpq(high))}"
            self.refuse(
                f"{distribution.chance!r} is used as a probability but can exceed 1: its range {reach}; "
                "draw it from Beta or UniformCont(0, 1), or observe that it is at most 1 if it is discrete"
            )
        return supports.drawn(distribution, self.environment.__getitem__, self.ranges)

    def split(self, event: Event) -> tuple[Changes, Changes]:
        """How the supports narrow where the event holds, and where it does not."""
        match event:
            case syntax.Drawn(_, distribution):
                if self.draw(distribution).continuous:
                    self.refuse(
                        "a continuous draw cannot be observed or tested, since each value has probability 0; "
                        "observe a count that depends on it, such as a Poisson or Binomial draw"
                    )
                return {}, {}
            case syntax.Compare(left, relation, right):
                return self.compared(left, relation, right), self.compared(left, _NEGATED[relation], right)
            case syntax.Member(name, values):
                support = self.discrete(name, "tested for membership")
                inside, outside = supports.among(support, values), supports.without(support, values)
                return inside and {name: inside}, outside and {name: outside}
            case syntax.Not(inner):
                return self.split(inner)[::-1]
            case syntax.And(parts):
                return self.all_of(parts, holds=True)
            case syntax.Or(parts):
                return self.all_of(parts, holds=False)[::-1]
        return ({}, None) if event.holds else (None, {})

    def compared(self, left: str, relation: str, right: syntax.Count) -> Changes:
        first = self.discrete(left, "compared")
        second = self.discrete(right, "compared") if isinstance(right, str) else Support(right, right)
        if (narrowed := supports.related(first, relation, second)) is None:
            return None
        changes = {left: narrowed}
        if isinstance(right, str):
            changes[right] = supports.related(second, MIRRORED[relation], first) or second
        return changes

    def all_of(self, parts: tuple[Event, ...], holds: bool) -> tuple[Changes, Changes]:
        """The narrowing where every part holds (or every part fails), and where not."""
        merge, possible = Merge(self.environment), True
        for part in parts:
            agreeing, differing = self.split(part)[:: 1 if holds else -1]
            merge.leave(differing)
            if not (possible := merge.narrow(agreeing)):
                break
        others, trunk = merge.close()
        return trunk if possible else None, others

    def branch(self, branch: syntax.Branch) -> bool:
        merge = Merge(self.environment)
        for (guard, body), start in zip(branch.arms, branch.starts or repeat(branch.span[0]), strict=False):
            self.offset = start
            taken, passed = self.split(guard)
            merge.leave(self.path(taken, body))
            if not merge.narrow(passed):
                break
        else:
            merge.leave(self.path({}, branch.otherwise))
        return self.environment.apply(merge.close()[0])

    def repeat(self, loop: syntax.Repeat) -> bool:
        outer_limit = self.visit_limit
        self.visit_limit = min(outer_limit, self.visits + _EXACT_VISITS)
        passes = self.passes(loop)
        self.visit_limit = outer_limit
        return passes

    def passes(self, loop: syntax.Repeat) -> bool:
        environment, remaining = self.environment, loop.count
        while remaining and (self.visits < self.visit_limit or remaining == 1):
            changes = self.path({}, loop.body)
            if not changes:
                return changes is not None
            environment.apply(changes)
            remaining -= 1
        if not remaining:
            return True
        entry = {name: environment[name] for name in walks.targets(loop.body)}
        environment.apply(self.invariant(loop, syntax.Truth(True)))
        if not self.block(loop.body):
            return False
        for name, gain in self.gains(loop.body).items():
            if gain is not None and entry[name].high is not None:
                high = entry[name].high + remaining * gain
                if exceeds(environment[name].high, high):
                    environment[name] = environment[name]._replace(high=high)
        return True

    def gains(self, block: Block) -> dict[str, Any]:
        """The most that one pass adds to each variable that it writes, or None where there is no such bound."""
        totals: dict[str, Any] = {}
        for statement in block:
            for name, gain in self.own_gains(statement).items():
                total = totals.get(name, 0)
                totals[name] = None if total is None or gain is None else total + gain
        return totals

    def own_gains(self, statement: Statement) -> dict[str, Any]:
        match statement:
            case syntax.Draw(target) | syntax.Assign(target):
                return {target: self.addends.get(id(statement))}
            case syntax.While(_, body):
                return dict.fromkeys(walks.targets(body))
            case syntax.Repeat(count, body):
                return {name: gain and count * gain for name, gain in self.gains(body).items()}
        largest: dict[str, Any] = {}
        for inner in walks.blocks(statement):
            largest |= {name: gain for name, gain in self.gains(inner).items() if exceeds(gain, largest.get(name, 0))}
        return largest

    def one_pass(self, loop: syntax.Repeat | syntax.While, guard: Event) -> Changes:
        self.offset = loop.span[0]
        return self.path(self.split(guard)[0], loop.body)

    def invariant(self, loop: syntax.Repeat | syntax.While, guard: Event) -> dict[str, Support]:
        """Changes that make the supports hold at the loop's head after any number of passes.

        Ranges grow by hulls, then jump to the constants in the loop, then lose their bound. The last pass, which
        confirms them, takes back what the jumps overshot.
        """
        environment = self.environment
        self.searches += 1
        environment.begin()
        if self.searches > _LEVELS_SOLVED_AFRESH:
            environment.apply({n: hull(environment[n], s) for n, s in self.invariants.get(id(loop), {}).items()})
        steps: Counter[str] = Counter()
        thresholds: list[int] = []
        while True:
            report("finding the ranges of variables")
            after = self.one_pass(loop, guard) or {}
            grown = {n: wider for n, s in after.items() if (wider := hull(environment[n], s)) != environment[n]}
            if not grown:
                break
            steps.update(grown.keys())
            for name, wider in grown.items():
                if (jumps := steps[name] - _STEPS_BEFORE_WIDENING) > 0:
                    thresholds = thresholds or _thresholds(loop)
                    wider = _widened(
                        environment[name], wider, thresholds if jumps <= _THRESHOLDS_TRIED else thresholds[-1:]
                    )
                environment[name] = wider
        self.searches -= 1
        self.invariants[id(loop)] = head = environment.undo()
        return {name: hull(environment[name], after.get(name, support)) for name, support in head.items()}


def _widened(old: Support, new: Support, thresholds: list[int]) -> Support:
    high = new.high
    if high is not None and exceeds(high, old.high):
        index = bisect.bisect_left(thresholds, high)
        high = thresholds[index] if index < len(thresholds) else None
    return new._replace(low=0 if new.low < old.low else new.low, high=high)


def _thresholds(loop: Statement) -> list[int]:
    """The constants at which a range in this loop is likely to stop growing."""
    constants = {1}
    for statement in walks.statements((loop,)):
        if isinstance(statement, syntax.Assign):
            constants.add(statement.offset)
        for event in walks.events(statement):
            if isinstance(event, syntax.Compare) and isinstance(event.right, int):
                constants |= {event.right, event.right + 1}
    return sorted(constants)
