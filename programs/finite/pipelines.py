"""A flow as pipelines, each of which carries one table forward.

Values that are independent stay in different pipelines until an instruction needs both. A column is dropped
after its last use.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from exactprob.programs.finite.dataflow import Compute, Draw, Filter, Flow, Loop, Rescale, Wire, wires
from exactprob.programs.finite.sequencing import sequenced

Steps = list[tuple[Compute | Filter, list[Wire]]]


@dataclass(eq=False)
class Stage:
    """The `head` makes rows from those that come in, less the `spent` columns. Each step then drops its dead wires.

    A head that is a pipeline stands for the product with that one's table. `width` is how many columns tell the
    head's rows apart, and `merges` says if one of those has died by the end.
    """

    head: Pipeline | Draw | Loop | Rescale | None
    spent: Collection[Wire] = ()
    steps: Steps = field(default_factory=list)
    width: int = 0
    merges: bool = False


@dataclass(eq=False)
class Pipeline:
    """The columns of `key` tell all rows apart. `derived` maps each other column to those that it was computed from."""

    stages: list[Stage] = field(default_factory=list)
    key: set[Wire] = field(default_factory=set)
    derived: dict[Wire, Sequence[Wire]] = field(default_factory=dict)

    def open_stage(self, stage: Stage, key: Iterable[Wire]) -> None:
        self.close_stage()
        self.stages.append(stage)
        self.key.update(key)
        stage.width = len(self.key)

    def close_stage(self) -> None:
        if self.stages and self.stages[-1].merges:
            key, derived = self.key, self.derived
            key.update([wire for wire, own in derived.items() if not all(w in key or w in derived for w in own)])
            self.derived = {wire: own for wire, own in derived.items() if wire not in key}

    def drop(self, wires: Iterable[Wire]) -> None:
        for wire in wires:
            if self.derived.pop(wire, None) is None:
                self.key.remove(wire)
                self.stages[-1].merges = True


@dataclass(frozen=True)
class Schedule:
    """`main` takes the flow's inputs. Each of `joined` comes after those that it needs; nothing needs one of `last`."""

    main: Pipeline
    joined: list[Pipeline]
    last: list[Pipeline]


def scheduled(flow: Flow) -> Schedule:
    """A flow with inputs ends in `main` alone. Cost: about O(size of the flow)."""
    order = sequenced(flow)
    uses = Counter([*wires(flow.outputs), *(wire for instruction in order for wire in instruction.inputs)])
    main, unused = Pipeline(), [wire for wire in flow.inputs if not uses[wire]]
    main.open_stage(Stage(None, unused), flow.inputs)
    main.drop(unused)
    homes = dict.fromkeys(flow.inputs, main)
    joined: list[Pipeline] = []
    running: dict[Pipeline, None] = {}

    def join(pipeline: Pipeline, other: Pipeline) -> None:
        other.close_stage()
        pipeline.open_stage(Stage(other), other.key)
        pipeline.derived |= other.derived
        homes.update(dict.fromkeys([*other.key, *other.derived], pipeline))
        joined.append(other)
        del running[other]

    for instruction in order:
        involved = list(dict.fromkeys([homes[wire] for wire in instruction.inputs]))
        if not involved:
            involved.append(Pipeline([] if instruction.outputs else [Stage(None)]))
            running[involved[0]] = None
        pipeline = involved[0]
        if len(involved) > 1:
            pipeline = main if main in involved else max(involved, key=lambda own: len(own.stages))
            for other in involved:
                if other is not pipeline:
                    join(pipeline, other)
        dead = []
        for wire in instruction.inputs:
            uses[wire] -= 1
            if not uses[wire]:
                dead.append(wire)
        if isinstance(instruction, (Compute, Filter)):
            pipeline.stages[-1].steps.append((instruction, dead))
            pipeline.derived.update(dict.fromkeys(instruction.outputs, instruction.inputs))
        else:
            pipeline.open_stage(Stage(instruction, set(dead)), instruction.outputs)
        pipeline.drop(dead)
        homes.update(dict.fromkeys(instruction.outputs, pipeline))
    for other in list(running) if flow.inputs else ():
        join(main, other)
    return Schedule(main, joined, list(running))
