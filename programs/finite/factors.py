"""A flow as a product of factors, for variable elimination.

A wire that several instructions use is a variable, and its factor is made by running its own instructions forward on
all combinations of the values of the earlier variables that they read. A chain of wires that are used once is cut too,
where it would hold many variables. Equal instructions on equal domains are run once, as in the steps of a filter.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.finite.columns import Column, digits_of, grouped
from exactprob.programs.finite.dataflow import Compute, Draw, Filter, Flow, Instruction, Loop, Operand, Wire, wires
from exactprob.programs.finite.forward import Runner
from exactprob.programs.finite.sequencing import sequenced
from exactprob.programs.finite.tables import Pairs, Table
from exactprob.programs.finite.weights import Weights

# The combinations of inputs past which a chain is cut, if it is a short test or if it is anything else.
MOST_TESTED_CASES = 2**14
MOST_CHAINED_CASES = 64
_LONGEST_TEST = 24
_MOST_UNCUT_VALUES = 16
_MOST_CASES = 2**21


class Factor(NamedTuple):
    """A table's columns, in the order of `scope`. Factors that are equal share `columns`. `place` is in the program."""

    scope: tuple[Wire, ...]
    columns: Sequence[Column]
    weights: Weights
    place: int


class _Cone(NamedTuple):
    """The instructions behind a wire that is not a variable: the variables that they read, and how many they are.

    `length` is infinite if there is a draw among them, and `age` is how many factors came before.
    """

    inputs: dict[Wire, None]
    length: float
    age: int

    def is_short_test(self, wire: Wire) -> bool:
        return self.length <= _LONGEST_TEST and (wire.is_truth or len(self.inputs) == 1)


class Factorisation:
    """`domains` has the sorted entries that each variable can have. Raises NoRuleError if a factor is too large."""

    def __init__(self, flow: Flow, runner: Runner) -> None:
        self.factors: list[Factor] = []
        self.domains: dict[Wire, Column] = {}
        self._runner = runner
        self._cones: dict[Wire, _Cone] = {}
        self._known: dict[Hashable, tuple[list[Column], Weights, list[Column]]] = {}
        self._distinct_domains: dict[tuple[int, bytes], Column] = {}
        order = sequenced(flow)
        self._places = {instruction: place for place, instruction in enumerate(order)}
        self._makers = {wire: instruction for instruction in order for wire in instruction.outputs}
        uses, wanted = Counter(wire for own in order for wire in own.inputs), set(wires(flow.outputs))
        for instruction in order:
            cone = self._cone(instruction)
            if cone.inputs and self._cut_inputs(instruction, cone):
                cone = self._cone(instruction)
            if isinstance(instruction, Loop) or not instruction.outputs or instruction.outputs[0] in wanted:
                self._add(instruction)
            elif uses[wire := instruction.outputs[0]] == 1 or cone.is_short_test(wire):
                self._cones[wire] = cone
            else:
                self._add(instruction)
        self.factors.sort(key=lambda factor: factor.place)

    def _cases(self, variables: Iterable[Wire]) -> int:
        return math.prod([len(self.domains[wire].data) for wire in variables])

    def _cone(self, instruction: Instruction) -> _Cone:
        inputs: dict[Wire, None] = {}
        length = 1 if isinstance(instruction, Compute) else math.inf
        for wire in instruction.inputs:
            if cone := self._cones.get(wire):
                inputs |= cone.inputs
                length += cone.length
            else:
                inputs[wire] = None
        return _Cone(inputs, length, len(self.factors))

    def _cut_inputs(self, instruction: Instruction, whole: _Cone) -> bool:
        """Make variables of the inputs that would keep many others waiting, or that stand for many combinations."""
        cones = {wire: self._cones[wire] for wire in instruction.inputs if wire in self._cones}
        cuts = [
            w for w, own in cones.items() if own.age < whole.age and len(own.inputs) > 1 and not own.is_short_test(w)
        ]
        if not cuts and (cases := self._cases(whole.inputs)) > MOST_CHAINED_CASES:
            readers = Counter(
                own for wire in instruction.inputs for own in (cones[wire].inputs if wire in cones else [wire])
            )
            for wire, cone in cones.items():
                if cases > MOST_TESTED_CASES or not cone.is_short_test(wire):
                    own = [variable for variable in cone.inputs if readers[variable] == 1]
                    if len(own) > 1 or self._cases(own) > _MOST_UNCUT_VALUES:
                        cuts.append(wire)
        for wire in cuts:
            self._add(self._makers[wire])
        return bool(cuts)

    def _add(self, last: Instruction) -> None:
        found, inputs = {last: None}, {}
        pending = list(last.inputs)
        for wire in pending:
            if wire in self.domains:
                inputs[wire] = self.domains[wire]
            elif (maker := self._makers[wire]) not in found:
                found[maker] = None
                pending += maker.inputs
        scope = (*inputs, *last.outputs)
        flow = Flow(tuple(inputs), sorted(found, key=self._places.__getitem__), scope)
        key = tuple(map(id, inputs.values())), _shape(flow)
        if key not in self._known:
            table = self._table(flow)
            columns = [table.columns[wire] for wire in scope]
            self._known[key] = columns, table.weights, list(map(self._domain, columns))
        columns, weights, domains = self._known[key]
        self.factors.append(Factor(scope, columns, weights, self._places[last]))
        # A value that a factor lacks has no weight, so an observation narrows its variables too.
        self.domains.update(zip(scope, domains, strict=True))
        for wire in last.outputs:
            self._cones.pop(wire, None)

    def _domain(self, column: Column) -> Column:
        values = Column.of(grouped([column], len(column.data)).distinct[0].data)
        return self._distinct_domains.setdefault((len(values.data), values.data.tobytes()), values)

    def _table(self, flow: Flow) -> Table:
        if not flow.inputs:
            table, *others = self._runner.procedure(flow)()
            for other in others:
                table = Pairs(table, other).table()
            return table
        if (cases := self._cases(flow.inputs)) > _MOST_CASES:
            raise NoRuleError("a factor has too many combinations of inputs")
        domains = [self.domains[wire] for wire in flow.inputs]
        places = digits_of(np.arange(cases), [Column.counting(len(domain.data)) for domain in domains])
        columns = {wire: own.taken(at.data) for wire, own, at in zip(flow.inputs, domains, places, strict=True)}
        return self._runner.function(flow)(Table(columns, Weights.equal(cases)))


def _shape(flow: Flow) -> Hashable:
    """What flows have in common if they differ only in their wires."""
    numbers = {wire: (number,) for number, wire in enumerate(flow.inputs)}

    def named(operands: Iterable[Operand]) -> Hashable:
        return tuple([numbers[own] if type(own) is Wire else own for own in operands])

    parts: list[Hashable] = []
    for own in flow.instructions:
        if isinstance(own, Compute):
            parts.append((own.operator, named(own.operands)))
        elif isinstance(own, Draw):
            options = ((law.name, named((*arguments, observed))) for law, arguments, observed in own.options)
            parts.append((len(own.outputs), named([own.selector]), *options))
        else:
            parts.append(named([own.condition]) if isinstance(own, Filter) else own)
        numbers.update((wire, (len(numbers),)) for wire in own.outputs)
    return tuple(parts)
