"""A flow as pipelines, each of which carries one table forward.

Values that are independent stay in different pipelines until an instruction needs both. A draw waits for its first
use, an observation runs as soon as it can, and a column is dropped after its last use.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from exactprob.programs.finite.dataflow import Compute, Draw, Filter, Flow, Instruction, Loop, Rescale, Wire, wires

Steps = list[tuple[Compute | Filter, list[Wire]]]


@dataclass(eq=False)
class Stage:
    """The `head` makes rows from those that come in, whose `carried` columns stay. Each step then drops its dead wires.

    A head that is a pipeline stands for the product with that one's table. `merges` says if rows may now be equal.
    """

    head: Pipeline | Draw | Loop | Rescale | None
    carried: tuple[Wire, ...]
    steps: Steps = field(default_factory=list)
    kept: tuple[Wire, ...] = ()
    merges: bool = False


@dataclass(eq=False)
class Pipeline:
    """`key` holds columns that tell all rows apart. `live` maps each column to those that it was computed from."""

    stages: list[Stage] = field(default_factory=list)
    live: dict[Wire, Sequence[Wire] | None] = field(default_factory=dict)
    key: set[Wire] = field(default_factory=set)

    def close_stage(self) -> None:
        if self.stages:
            stage, live = self.stages[-1], self.live
            stage.kept, stage.merges = tuple(live), not self.key <= live.keys()
            if stage.merges:
                self.key = {wire for wire, own in live.items() if own is None or not live.keys() >= set(own)}


@dataclass(frozen=True)
class Schedule:
    """`main` takes the flow's inputs. Each of `joined` comes after those that it needs; nothing needs one of `last`."""

    main: Pipeline
    joined: list[Pipeline]
    last: list[Pipeline]


def ordered(flow: Flow) -> list[Instruction]:
    """The order of the program, but with draws late and observations early. Cost: O(size of the flow)."""
    makers = {wire: instruction for instruction in flow.instructions for wire in instruction.outputs}
    users = defaultdict(list)
    for instruction in flow.instructions:
        for wire in instruction.inputs:
            users[wire].append(instruction)
    # For each instruction, how many of its inputs still depend on a draw that is not placed.
    unknown = {instruction: sum(wire in makers for wire in instruction.inputs) for instruction in flow.instructions}
    placed: dict[Instruction, None] = {}

    def settle(instruction: Instruction, due: list[Instruction]) -> None:
        known = list(instruction.outputs)
        for wire in known:
            for user in users[wire]:
                unknown[user] -= 1
                if not unknown[user] and isinstance(user, Compute):
                    known += user.outputs
                elif not unknown[user] and not user.outputs:
                    due.append(user)

    def place(first: Instruction) -> None:
        due = [first]
        for wanted in due:
            stack = [(wanted, iter(wanted.inputs))]
            while stack:
                instruction, inputs = stack[-1]
                maker = next((makers[own] for own in inputs if own in makers and makers[own] not in placed), None)
                if maker is not None:
                    stack.append((maker, iter(maker.inputs)))
                elif stack.pop()[0] not in placed:
                    placed[instruction] = None
                    if instruction in sources:
                        settle(instruction, due)

    sources = {own for own in flow.instructions if not isinstance(own, Compute) or not unknown[own]}
    for instruction in flow.instructions:
        inputs = instruction.inputs
        follows = isinstance(instruction, Compute) and len(inputs) == 1 and inputs[0] in makers
        waits = makers[inputs[0]] not in placed if follows else isinstance(instruction, Draw) and instruction.outputs
        if not waits and instruction not in placed:
            place(instruction)
    for instruction in flow.instructions:
        if instruction not in placed:
            place(instruction)
    return list(placed)


def scheduled(flow: Flow, key: Sequence[Wire] | None = None) -> Schedule:
    """A flow with inputs ends in `main` alone. `key` tells the rows of its inputs apart, and is all of them if None."""
    order = ordered(flow)
    uses = Counter([*wires(flow.outputs), *(wire for instruction in order for wire in instruction.inputs)])
    main = Pipeline([], {wire: None for wire in flow.inputs if uses[wire]}, set(flow.inputs if key is None else key))
    main.stages.append(Stage(None, tuple(main.live)))
    homes = dict.fromkeys(main.live, main)
    joined: list[Pipeline] = []
    running: dict[Pipeline, None] = {}

    def join(pipeline: Pipeline, other: Pipeline) -> None:
        pipeline.close_stage()
        other.close_stage()
        pipeline.stages.append(Stage(other, tuple(pipeline.live)))
        pipeline.live |= other.live
        pipeline.key |= other.key
        homes.update(dict.fromkeys(other.live, pipeline))
        joined.append(other)
        del running[other]

    for instruction in order:
        involved = list(dict.fromkeys([homes[wire] for wire in instruction.inputs]))
        if not involved:
            involved.append(Pipeline([] if instruction.outputs else [Stage(None, ())]))
            running[involved[0]] = None
        pipeline = main if main in involved else max(involved, key=lambda own: len(own.stages))
        for other in involved:
            if other is not pipeline:
                join(pipeline, other)
        uses.subtract(instruction.inputs)
        dead = [wire for wire in instruction.inputs if not uses[wire]]
        if isinstance(instruction, (Compute, Filter)):
            pipeline.stages[-1].steps.append((instruction, dead))
        else:
            pipeline.close_stage()
            pipeline.stages.append(Stage(instruction, tuple(wire for wire in pipeline.live if uses[wire])))
            pipeline.key.update(instruction.outputs)
        for wire in dead:
            del pipeline.live[wire]
        for wire in instruction.outputs:
            pipeline.live[wire] = instruction.inputs if isinstance(instruction, Compute) else None
            homes[wire] = pipeline
    for other in list(running) if flow.inputs else ():
        join(main, other)
    for pipeline in main, *running:
        pipeline.close_stage()
    return Schedule(main, joined, list(running))
