"""The plain reference: Bayes' rule on the joint distribution of every choice of vertices (Eq. 1, 2 and 4).

It shares no logic with the other methods, and its cost is exponential in the number of rows.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from exactprob.credal.inference.limits import MAX_ENUMERATED_CHOICES, MAX_ENUMERATED_STATES
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme, Selection
from exactprob.credal.nodes import Node
from exactprob.credal.sets import Entry
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

Joint = list[tuple[tuple[int, ...], Entry]]


def enumerate_bounds(question: Question) -> Answer:
    return Answer({target: _extremes(question, target) for target in question.targets})


def _extremes(question: Question, target: str) -> list[tuple[Extreme, Extreme]]:
    found: dict[int, tuple[Extreme, Extreme]] = {}
    for selection, masses in joint_masses(question, target):
        total = sum(masses)
        for state, mass in enumerate(masses):
            posterior = Extreme(question.ratio(mass, total), selection)
            lower, upper = found.get(state, (posterior, posterior))
            found[state] = (
                posterior if posterior.value < lower.value else lower,
                posterior if posterior.value > upper.value else upper,
            )
    if not found:
        raise question.impossible()
    return list(found.values())


def joint_masses(question: Question, target: str) -> Iterator[tuple[Selection, list[Entry]]]:
    """Each choice of vertices that allows the evidence, with P(state, evidence) for each state of the target."""
    relevant = set(question.ancestors([target]))
    nodes = [question.network[name] for name in question.network.order if name in relevant]
    position = {node.name: index for index, node in enumerate(nodes)}
    _check_size(question, nodes)
    start: tuple[Selection, Joint] = {}, [((), 1)]
    stack = [iter([start])]
    done = 0
    while stack:
        report("enumerating vertices", done)
        if (partial := next(stack[-1], None)) is None:
            stack.pop()
        elif not partial[1]:
            continue
        elif len(stack) <= len(nodes):
            node = nodes[len(stack) - 1]
            stack.append(_extensions(question, node, [position[parent] for parent in node.parents], *partial))
        else:
            masses: list[Entry] = [0] * question.network[target].size
            for states, mass in partial[1]:
                masses[states[position[target]]] += mass
            done += 1
            yield partial[0], masses


def _extensions(
    question: Question, node: Node, parents: Sequence[int], selection: Selection, joint: Joint
) -> Iterator[tuple[Selection, Joint]]:
    """The joint with one more variable, for each choice in the rows that have positive probability."""
    rows = [question.network.row_index(node.name, [states[parent] for parent in parents]) for states, _ in joint]
    reached = set(rows)
    allowed = [question.evidence[node.name]] if node.name in question.evidence else range(node.size)
    choices = node.choices()
    ranges = [range(1 if reached.isdisjoint(choice.rows) else len(choice.options)) for choice in choices]
    for options in itertools.product(*ranges):
        table = [row for choice, option in zip(choices, options, strict=True) for row in choice.options[option]]
        if question.floats:
            table = [tuple(map(float, row)) for row in table]
        longer = [
            ((*states, state), mass * table[row][state])
            for (states, mass), row in zip(joint, rows, strict=True)
            for state in allowed
            if table[row][state]
        ]
        if len(longer) > MAX_ENUMERATED_STATES:
            raise _too_large(f"the joint distribution has over {MAX_ENUMERATED_STATES:,} states")
        yield {**selection, node.name: options}, longer


def _check_size(question: Question, nodes: Sequence[Node]) -> None:
    # Every row of a variable is reached if no variable so far has a zero, and no parent is observed.
    positive = itertools.takewhile(lambda node: all(map(all, node.distributions())), nodes)
    reached = (node for node in positive if question.evidence.keys().isdisjoint(node.parents))
    if math.prod(len(choice.options) for node in reached for choice in node.choices()) > MAX_ENUMERATED_CHOICES:
        raise _too_large(f"there are over {MAX_ENUMERATED_CHOICES:,} choices of vertices")


def _too_large(cause: str) -> LimitError:
    return LimitError(f"the network is too large to enumerate: {cause}; method auto gives the same bounds")
