"""The record of one search, from which a certificate is written. Alternatives are numbered as in its `model`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from exactprob.credal.inference.limits import MAX_PROOF_NODES
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.relaxation import Schedule
from exactprob.support.errors import LimitError


class Drop(NamedTuple):
    """The objective with `alternative` is at least `multiple` times that with `leader`."""

    schedule: Schedule
    alternative: int
    leader: int
    multiple: float


class Split(NamedTuple):
    """The first child keeps these alternatives of one choice, and the second the others."""

    alternatives: list[int]
    first: int
    second: int


class Leaf(NamedTuple):
    schedule: Schedule


class Proof:
    """Each node has some drops, and ends in a split or as a leaf. Node 0 is the root."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.nodes: list[list[Drop | Split | Leaf]] = [[]]

    @classmethod
    def at_root(cls, model: Model, schedule: Schedule) -> Proof:
        proof = cls(model)
        proof.nodes[0].append(Leaf(schedule))
        return proof

    def split(self, node: int, alternatives: list[int]) -> tuple[int, int]:
        if (first := len(self.nodes)) > MAX_PROOF_NODES:
            raise LimitError(
                f"the proof has over {MAX_PROOF_NODES:,} cases, which is the limit for a certificate; "
                "a query with a shorter time limit gives a wider bracket with a shorter proof"
            )
        self.nodes[node].append(Split(alternatives, first, first + 1))
        self.nodes += [], []
        return first, first + 1

    def __iter__(self) -> Iterator[Drop | Split | Leaf]:
        """The steps, depth first."""
        pending = [0]
        while pending:
            for step in self.nodes[pending.pop()]:
                yield step
                if isinstance(step, Split):
                    pending += step.second, step.first
