"""How a loop uses each variable, as far as its text shows."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from exactprob.programs.core.expressions import nodes
from exactprob.programs.engine import instructions
from exactprob.programs.engine.instructions import Event
from exactprob.programs.engine.machine import is_local
from exactprob.programs.engine.plan import Plan, Step, threshold_of, variables_of


class UnsolvedError(Exception):
    """The loop is of no kind that has an exact solution here."""


@dataclass
class Role:
    """`opaque` if the variable is overwritten, or read other than by comparison with a constant.

    Tests in the guard and in the body cannot tell apart values from their `threshold` on. `drop` is the most that one
    pass can subtract, and `largest` the greatest constant that it writes.
    """

    opaque: bool = False
    written: bool = False
    rises: bool = False
    guard_threshold: int = 0
    body_threshold: int = 0
    drop: float = 0
    largest: int = 0

    @property
    def only_grows(self) -> bool:
        return not self.opaque and not self.drop

    @property
    def walks(self) -> bool:
        return not self.opaque and 0 < self.drop < math.inf

    @property
    def boundary(self) -> int:
        """The value from which a pass behaves the same whatever the value."""
        return max(self.guard_threshold, self.body_threshold + (int(self.drop) if self.walks else 0))


def roles_of(loop: Step) -> dict[str, Role]:
    roles: dict[str, Role] = defaultdict(Role)
    for name, threshold in _thresholds(loop.events(), roles):
        roles[name].guard_threshold = max(roles[name].guard_threshold, threshold)
    for step in list(loop.walk())[1:]:
        for name, threshold in _thresholds(step.events(), roles):
            roles[name].body_threshold = max(roles[name].body_threshold, threshold)
        match step.statement:
            case instructions.Normalize(given):
                if not is_local(step):
                    # Rescaling depends on the whole measure, so a pass is not linear in it.
                    raise UnsolvedError
                for name in given:
                    roles[name].opaque = True
            case instructions.Draw(target, law, adds):
                roles[target].opaque |= not adds
                roles[target].rises = True
                if law.source is not None:
                    roles[law.source].opaque = True
            case instructions.Compute(target, _, reach):
                roles[target].largest = max(roles[target].largest, reach)
                for name in step.touched:
                    roles[name].opaque = True
            case instructions.Combine(target, terms, offset):
                roles[target].largest = max(roles[target].largest, offset if isinstance(offset, int) else 0)
                roles[target].opaque |= (target, 1) not in terms
                roles[target].rises = True
                for source, _ in terms:
                    roles[source].opaque |= source != target
    for name, drop in _drops(loop.plans[0]).items():
        roles[name].drop = drop
    for name in loop.written:
        roles[name].written = True
    return {name: roles[name] for name in sorted(loop.touched)}


def _thresholds(events: Iterable[Event], roles: dict[str, Role]) -> Iterable[tuple[str, int]]:
    for event in events:
        if (tested := threshold_of(event)) is not None:
            yield tested
        elif isinstance(event, instructions.Compare | instructions.Drawn | instructions.Holds):
            parts = nodes(event.condition) if isinstance(event, instructions.Holds) else ()
            largest = max((abs(part) for part in parts if isinstance(part, int)), default=0)
            for name in variables_of(event):
                roles[name].opaque, roles[name].largest = True, max(roles[name].largest, largest)


def _drops(plan: Plan) -> dict[str, float]:
    drops: dict[str, float] = defaultdict(int)
    for step in plan.steps:
        statement = step.statement
        if isinstance(statement, instructions.Decrement):
            drops[statement.target] += statement.amount
        times = math.inf if isinstance(statement, instructions.While) else getattr(statement, "count", 1)
        inner = [_drops(own) for own in step.plans]
        for name in {name for own in inner for name, drop in own.items() if drop}:
            drops[name] += times * max(own.get(name, 0) for own in inner)
    return drops
