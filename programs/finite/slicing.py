"""The part of a flow that a question needs, with the least state in each of its loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from exactprob.programs.finite.dataflow import Carried, Compute, Instruction, Loop, Operand, Wire, wires


def sliced(instructions: Sequence[Instruction], wanted: Iterable[Operand]) -> tuple[list[Instruction], set[Wire]]:
    """The instructions that the wanted values or the total weight depend on, and all wires that they need."""
    needed, kept = set(wires(wanted)), list[Instruction]()
    for instruction in reversed(instructions):
        if isinstance(instruction, Loop):
            instruction, sums = _from_zero(_sliced_loop(instruction, needed))
            kept += reversed(sums)
            needed.update(wire for own in sums for wire in own.inputs)
        elif instruction.outputs and instruction.outputs[0] not in needed:
            continue
        kept.append(instruction)
        needed.update(instruction.inputs)
    return kept[::-1], needed


def _sliced_loop(loop: Loop, wanted: set[Wire]) -> Loop:
    """A loop stays even if no result is wanted, since the runs that never leave it are lost."""
    results = [own for own in loop.results if own.result in wanted]
    state: list[Carried] = []
    tally = loop.tally if loop.tally and loop.tally.total in wanted else None
    step = tally.step if tally else 0
    while True:
        body, needed = sliced(loop.body, [loop.repeats, step, *(own.end for own in (*state, *results))])
        read = [own for own in loop.state if own.start in needed]
        if len(read) == len(state):
            return Loop(loop.selector, body, loop.repeats, state, results, tally)
        state = read


def _from_zero(loop: Loop) -> tuple[Loop, list[Compute]]:
    """Start at 0 each result that the loop only adds to, and add its first value afterwards.

    Its first values then do not multiply the states.
    """
    changed, sums = {}, []
    for own in loop.results:
        if isinstance(own.initial, Wire) and own in loop.state and _is_only_added_to(own, loop):
            gain, is_same, total = Wire(own.result.name), Wire(is_truth=True), Wire()
            changed[own] = own._replace(initial=0, result=gain)
            # A value that nothing was added to may be text.
            sums += [Compute(is_same, "not", (gain,)), Compute(total, "+", (own.initial, gain))]
            sums.append(Compute(own.result, "if", (is_same, own.initial, total)))
    state, results = ([changed.get(own, own) for own in part] for part in (loop.state, loop.results))
    return Loop(loop.selector, loop.body, loop.repeats, state, results, loop.tally), sums


def _is_only_added_to(variable: Carried, loop: Loop) -> bool:
    """Whether all that depends on it is itself plus something that does not, and only its own next value is such."""
    shifted: set[Operand] = {variable.start}
    for instruction in loop.body:
        if not shifted.isdisjoint(instruction.inputs):
            if not isinstance(instruction, Compute):
                return False
            pattern = instruction.operator, *(operand in shifted for operand in instruction.operands)
            if pattern not in (("+", True, False), ("+", False, True), ("if", False, True, True)):
                return False
            shifted.update(instruction.outputs)
    ends = (own.end for own in (*loop.state, *loop.results) if own is not variable)
    return variable.end in shifted and shifted.isdisjoint([loop.repeats, loop.tally.step if loop.tally else 0, *ends])
