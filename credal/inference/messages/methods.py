"""The message-passing methods: 2U, L2U, and L2U after a binarization (BIN) or an exact binarization (GL2U)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from exactprob.credal.inference.messages import schedule
from exactprob.credal.inference.messages.support import confirm_evidence
from exactprob.credal.inference.question import Question
from exactprob.credal.network import Network
from exactprob.credal.sets import CredalSet
from exactprob.support.errors import ImpossibleEvidenceError, InputError

if TYPE_CHECKING:
    from exactprob.credal.inference.messages.propagation import Beliefs, BinaryModel, Interval

MAX_ITERATIONS = 100


class Propagation(NamedTuple):
    """`bounds` has the lower and upper probability of each state. `guarantee` is what holds in exact arithmetic."""

    bounds: dict[str, list[Interval]]
    guarantee: str
    iterations: int
    converged: bool
    notes: tuple[str, ...]


def obstacle_to_2u(network: Network) -> str | None:
    """Why 2U is not exact on this network; None if it is a separately specified binary polytree."""
    if obstacle := obstacle_to_l2u(network):
        return obstacle
    return None if _is_polytree(network) else "the graph has a loop"


def obstacle_to_l2u(network: Network) -> str | None:
    """Why L2U cannot run on this network; None if it is binary and separately specified."""
    for node in network.nodes:
        if node.size != 2:
            return f"variable {node.name!r} has {node.size} state{'s' * (node.size > 1)}"
        if len(node.tables) > 1:
            return f"variable {node.name!r} is not separately specified"
    return None


def _parent_numbers(network: Network) -> tuple[dict[str, int], list[list[int]]]:
    numbers = {name: number for number, name in enumerate(network.order)}
    return numbers, [[numbers[parent] for parent in network[name].parents] for name in numbers]


def _is_polytree(network: Network) -> bool:
    return schedule.is_forest(_parent_numbers(network)[1], range(len(network)))


def propagate(
    network: Network,
    targets: Sequence[str],
    evidence: Mapping[str, int],
    method: str,
    *,
    floats: bool,
    max_iterations: int | None = None,
) -> Propagation:
    """Bounds for all the targets from one run of "2u", "l2u", "bin" or "gl2u"."""
    from exactprob.credal.inference.messages.propagation import beliefs

    question = Question(network, tuple(targets), evidence, floats)
    binary, bits = _binary_network(network, method)
    numbers, model = _model(binary)
    forest = schedule.is_forest(model.parents, range(len(numbers)))
    possible = (forest and binary is network) or confirm_evidence(question)
    observed = {
        numbers[bit]: state >> place & 1 for name, state in evidence.items() for place, bit in enumerate(bits[name])
    }
    families = [(numbers[bits[name][-1]], len(bits[name]) - 1) for name in targets]
    try:
        found = beliefs(model, families, observed, floats=floats, max_iterations=max_iterations or MAX_ITERATIONS)
    except ImpossibleEvidenceError:
        # A probability below the range of floats looks like 0.
        underflow = floats and confirm_evidence(question)
        raise (question.underflow() if underflow else question.impossible()) from None
    bounds = {name: states[: network[name].size] for name, states in zip(targets, found.bounds, strict=True)}
    guarantee = "none"
    if all(len(bits[name]) == 1 for name in targets) and forest:
        guarantee = "outer" if method == "bin" and obstacle_to_l2u(network) else "tight"
    return Propagation(bounds, guarantee, found.iterations, found.converged, _notes(found, possible))


def _binary_network(network: Network, method: str) -> tuple[Network, Mapping[str, tuple[str, ...]]]:
    """The network that messages pass through, and the bits that stand for each variable there."""
    if network.parameters:
        raise InputError(
            f"method {method} needs numbers, and the network has parameters; fix them with --set, or use method auto"
        )
    if method in ("bin", "gl2u"):
        from exactprob.credal.transforms.binarization import to_bits, to_controlled_bits

        binary, names = (to_bits if method == "bin" else to_controlled_bits)(network)
        return binary, names.carriers
    if obstacle := obstacle_to_l2u(network):
        raise InputError(
            f"method {method} needs binary, separately specified variables, but {obstacle}; "
            "use method auto for the true bounds, or gl2u for an approximation"
        )
    if method == "2u" and not _is_polytree(network):
        raise InputError(
            "method 2u needs a polytree, but the graph has a loop; "
            "use method auto for the true bounds, or l2u for an approximation"
        )
    return network, {name: (name,) for name in network}


def _model(network: Network) -> tuple[dict[str, int], BinaryModel]:
    import numpy as np

    from exactprob.credal.inference.messages.propagation import BinaryModel

    numbers, parents = _parent_numbers(network)
    sets: list[CredalSet] = []
    ends = []
    for name in numbers:
        node = network[name]
        sets += node.rows or [CredalSet.trusted([row]) for row in node.tables[0]]
        ends.append(len(sets))
    # A binarization has millions of rows but shares few objects among them.
    _, first, rows = np.unique(np.fromiter(map(id, sets), np.intp), return_index=True, return_inverse=True)
    distinct = [sets[row] for row in first.tolist()]
    return numbers, BinaryModel(parents, [rows[a:b] for a, b in zip([0, *ends], ends, strict=False)], distinct)


def _notes(found: Beliefs, possible: bool) -> tuple[str, ...]:
    from exactprob.credal.inference.messages.arithmetic import EXACT_MESSAGE_BITS, GRID_BITS

    notes = [] if possible else ["the network is too large to confirm that the evidence has positive probability"]
    if not found.converged:
        notes.append(f"the messages had not settled when they were stopped, after iteration {found.iterations}")
    if found.exact_iterations is not None:
        first = min(found.exact_iterations + 1, found.iterations)
        notes.append(
            f"messages outgrew {EXACT_MESSAGE_BITS} bits in iteration {first}; "
            f"from then on their odds were rounded to {GRID_BITS} significant bits"
        )
    return tuple(notes)
