"""Whether evidence is possible. Messages see that only locally, so around loops they can miss a contradiction."""

from __future__ import annotations

from dataclasses import replace

from exactprob.credal.inference.question import Question
from exactprob.credal.nodes import Node
from exactprob.support import progress
from exactprob.support.errors import LimitError

_MOST_SECONDS = 10


def confirm_evidence(question: Question) -> bool:
    """Raise ImpossibleEvidenceError if no distribution allows the evidence. False if that is too hard to decide."""
    if all(_always_allowed(question.network[name], state) for name, state in question.evidence.items()):
        return True
    from exactprob.credal.inference.factors import Factors
    from exactprob.credal.inference.feasibility import allowing_evidence

    try:
        with progress.time_limited(min(_MOST_SECONDS, progress.seconds_left() / 4)):
            allowing_evidence(Factors(replace(question, floats=question.network.is_float)))
    except LimitError:
        return False
    return True


def _always_allowed(node: Node, state: int) -> bool:
    return all(any(vertex[state] for vertex in vertices) for vertices in node.row_vertices())
