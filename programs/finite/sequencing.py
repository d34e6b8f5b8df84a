"""The sequence in which a flow's instructions run: the program's own, but with what adds rows late.

A draw multiplies the rows, so it waits for its first use. An observation removes rows, and a computation on one table
lets its inputs die, so those run as soon as they can.
"""

from __future__ import annotations

from collections import defaultdict

from exactprob.programs.finite.dataflow import Compute, Draw, Flow, Instruction, Partition, Wire

# A value with so many uses, such as a shared parameter, is alive for long whatever the sequence.
USES_OF_A_HUB = 12
_MOST_HELD_HUBS = 4


def sequenced(flow: Flow) -> list[Instruction]:
    """Cost: about O(size of the flow)."""
    sequence = _Sequence(flow)
    for instruction in flow.instructions:
        if instruction not in sequence.placed and not sequence.waits(instruction):
            sequence.place(instruction)
    for instruction in flow.instructions:
        if instruction not in sequence.placed:
            sequence.place(instruction)
    return list(sequence.placed)


class _Sequence:
    def __init__(self, flow: Flow) -> None:
        self.placed: dict[Instruction, None] = {}
        self._users: dict[Wire, list[Instruction]] = defaultdict(list)
        # The instruction that makes each wire, while it is not placed.
        self._missing = {wire: instruction for instruction in flow.instructions for wire in instruction.outputs}
        # For each instruction, how many of its inputs still depend on a draw that is not placed.
        self._unknown = dict.fromkeys(flow.instructions, 0)
        for instruction in flow.instructions:
            for wire in instruction.inputs:
                self._users[wire].append(instruction)
                self._unknown[instruction] += wire in self._missing
        self._sources = {own for own, count in self._unknown.items() if not count or not isinstance(own, Compute)}
        self._tables = Partition(flow.inputs)
        # For each waiting wire whose draws serve nothing else, the hubs that it keeps alive.
        self._trees: dict[Wire, frozenset[Wire]] = {}

    def _is_hub(self, wire: Wire) -> bool:
        return len(self._users[wire]) >= USES_OF_A_HUB

    def waits(self, instruction: Instruction) -> bool:
        """A computation waits with its draws, if that keeps nothing else alive but a few hubs."""
        if not isinstance(instruction, (Compute, Draw)) or not instruction.outputs:
            return False
        inputs, (output,) = instruction.inputs, instruction.outputs
        late = [wire for wire in inputs if wire in self._missing]
        if len(self._users[output]) == 1 and isinstance(instruction, Draw):
            self._trees[output] = frozenset()
        elif late and len(self._users[output]) == 1 and all(wire in self._trees for wire in late):
            early = frozenset(inputs).difference(late)
            held = early.union(*(self._trees[wire] for wire in late))
            if len(held) <= _MOST_HELD_HUBS and all(map(self._is_hub, early)):
                self._trees[output] = held
        return isinstance(instruction, Draw) or output in self._trees or len(inputs) == len(late) == 1

    def place(self, first: Instruction) -> None:
        """Place an instruction after what it needs, and then what that lets run early."""
        due, offered = [first], list[Instruction]()
        while due or offered:
            if due:
                self._place_after_inputs(due.pop(), due, offered)
            elif (compute := offered.pop()) not in self.placed and self._is_free(compute):
                due.append(compute)

    def _is_free(self, compute: Instruction) -> bool:
        """Whether its inputs are in one table already, and none is a hub, whose uses would be too many columns."""
        if any(wire in self._missing or self._is_hub(wire) for wire in compute.inputs):
            return False
        return len(set(map(self._tables.leader, compute.inputs))) == 1

    def _place_after_inputs(self, last: Instruction, due: list[Instruction], offered: list[Instruction]) -> None:
        missing, stack = self._missing, [(last, iter(last.inputs))]
        while stack:
            instruction, inputs = stack[-1]
            for wire in inputs:
                if wire in missing:
                    stack.append((missing[wire], iter(missing[wire].inputs)))
                    break
            else:
                stack.pop()
                if instruction not in self.placed:
                    self._append(instruction, due, offered)

    def _append(self, instruction: Instruction, due: list[Instruction], offered: list[Instruction]) -> None:
        self.placed[instruction] = None
        self._tables.unite(instruction.inputs + instruction.outputs)
        for wire in instruction.outputs:
            del self._missing[wire]
            offered += [user for user in reversed(self._users[wire]) if isinstance(user, Compute)]
        known = list(instruction.outputs) if instruction in self._sources else []
        for wire in known:
            for user in self._users[wire]:
                self._unknown[user] -= 1
                if not self._unknown[user] and isinstance(user, Compute):
                    known += user.outputs
                elif not self._unknown[user] and not user.outputs:
                    due.append(user)
