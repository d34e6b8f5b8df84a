"""Single-assignment dataflow: a flat list of instructions, each after those that make its inputs.

There are no branches. A value from either of two arms is an `if`, and an instruction with weight has a selector,
which is 0 in the rows that do not reach it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exactprob.programs.core.operators import Constant, Operator
from exactprob.programs.core.statements import NOWHERE
from exactprob.programs.distributions.base import DiscreteDistribution

_MOST_BLAMED = 12
_MOST_BLAMED_SPANS = 200


class Wire:
    """A value that is assigned once. For messages, `name` is a variable that holds it, and `span` its statement."""

    __slots__ = ("is_truth", "name", "span")

    def __init__(self, name: str = "", is_truth: bool = False) -> None:
        self.name = name
        self.is_truth = is_truth
        self.span = NOWHERE


Operand = Constant | Wire


def wires(operands: Iterable[Operand]) -> tuple[Wire, ...]:
    return tuple(dict.fromkeys([operand for operand in operands if type(operand) is Wire]))


def blamed(culprits: Iterable[Wire]) -> str:
    """For a message: their names, and the lines of those that have none."""
    names, spans = [], []
    for wire in culprits:
        if wire.name[:1] not in ("", "#"):
            names.append(wire.name)
        elif wire.span.end:
            spans.append(wire.span)
    lines = Counter(span.place.line for span in spans[:_MOST_BLAMED_SPANS])
    parts = [*dict.fromkeys(names), *(f"{count} unnamed on line {line}" for line, count in lines.items())]
    more = f" and {len(parts) - _MOST_BLAMED} more" if parts[_MOST_BLAMED:] else ""
    return ", ".join(parts[:_MOST_BLAMED]) + more or "the program's draws"


class _Instruction:
    __slots__ = ("inputs", "outputs")

    def __init__(self, operands: Iterable[Operand], outputs: Iterable[Wire]) -> None:
        self.inputs = wires(operands)
        self.outputs = tuple(outputs)


class Compute(_Instruction):
    __slots__ = ("operands", "operator")

    def __init__(self, output: Wire, operator: Operator, operands: tuple[Operand, ...]) -> None:
        super().__init__(operands, (output,))
        self.operator = operator
        self.operands = operands


class Filter(_Instruction):
    """Keep the rows in which a truth is 1."""

    __slots__ = ("condition",)

    def __init__(self, condition: Operand) -> None:
        super().__init__((condition,), ())
        self.condition = condition


class Option(NamedTuple):
    """A distribution with its arguments, and in an observation, the value that it gave."""

    distribution: DiscreteDistribution
    arguments: tuple[Operand, ...]
    observed: Operand = 0


class Draw(_Instruction):
    """Draw from option number `selector`, counted from 1. With no output, weigh by the mass of the observed value.

    Where the selector is 0, or the arguments of a draw are out of their domain, the value is 0 and the weight is 1.
    """

    __slots__ = ("options", "selector")

    def __init__(self, output: Wire | None, selector: Operand, options: Sequence[Option]) -> None:
        operands = [selector, *(own for option in options for own in (*option.arguments, option.observed))]
        super().__init__(operands, () if output is None else (output,))
        self.selector = selector
        self.options = tuple(options)


class Flow(NamedTuple):
    """Instructions with the wires that they are given, and the values that are wanted of them."""

    inputs: tuple[Wire, ...]
    instructions: Sequence[Instruction]
    outputs: tuple[Operand, ...]


class Carried(NamedTuple):
    """A variable of a loop: on entry, at the start of a pass, at its end, and after the loop."""

    initial: Operand
    start: Wire
    end: Operand
    result: Wire


class Tally(NamedTuple):
    """A loop's output `total` is the sum of `step` over its passes. Runs in which it reaches `bound` are dropped."""

    step: Operand
    total: Wire
    bound: int


class Loop(_Instruction):
    """Where the selector is 1, run the body until `repeats` is 0 after a pass. Elsewhere the results are 0.

    A pass reads the variables of `state`, and those of `results` outlive the loop.
    """

    __slots__ = ("body", "repeats", "results", "selector", "state", "tally")

    def __init__(
        self,
        selector: Operand,
        body: Sequence[Instruction],
        repeats: Operand,
        state: Sequence[Carried],
        results: Sequence[Carried],
        tally: Tally | None = None,
    ) -> None:
        outputs = [*(own.result for own in results), *([tally.total] if tally else [])]
        super().__init__([selector, *(own.initial for own in state)], outputs)
        self.tally = tally
        self.selector = selector
        self.body = body
        self.repeats = repeats
        self.state = state
        self.results = results


class Rescale(_Instruction):
    """Where the selector is 1, weigh by before(given) / after(given), or by 0 where the latter is 0.

    `after` is the weight that a flow leaves. If `before` is None, it is 1 and the given values are that flow's inputs.
    Otherwise both flows have no inputs, and their outputs are the selector and the given values.
    """

    __slots__ = ("after", "before", "given", "selector")

    def __init__(self, selector: Operand, given: Sequence[Operand], before: Flow | None, after: Flow) -> None:
        super().__init__((selector, *given), ())
        self.selector = selector
        self.given = given
        self.before = before
        self.after = after


Instruction = Compute | Filter | Draw | Loop | Rescale


class Partition:
    """Disjoint sets of wires. The first ones are in one set, and every other starts alone."""

    def __init__(self, together: Sequence[Wire] = ()) -> None:
        self._above: dict[Wire, Wire] = {}
        self.unite(together)

    def leader(self, wire: Wire) -> Wire:
        above = self._above
        while wire in above:
            above[wire] = next_wire = above.get(above[wire], above[wire])
            wire = next_wire
        return wire

    def unite(self, members: Sequence[Wire]) -> None:
        if members:
            first = self.leader(members[0])
            for member in members[1:]:
                if (leader := self.leader(member)) is not first:
                    self._above[leader] = first


def components(instructions: Sequence[Instruction], together: Sequence[Wire] = ()) -> list[list[Instruction]]:
    """The parts that share no wire. Those that hold a wire of `together` count as one, which comes first."""
    partition = Partition(together)
    for instruction in instructions:
        partition.unite(instruction.inputs + instruction.outputs)
    parts: dict[Wire | Instruction | None, list[Instruction]] = {
        partition.leader(together[0]) if together else None: []
    }
    for instruction in instructions:
        own = instruction.inputs or instruction.outputs
        parts.setdefault(partition.leader(own[0]) if own else instruction, []).append(instruction)
    return list(parts.values())
