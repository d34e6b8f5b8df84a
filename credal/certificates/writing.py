"""Writing a certificate: each bound is searched for again, at its known level, and the record is put in JSON.

Variables are numbered by their place in the network, after which come those added for an event or a function. A factor
has the number of its variable, and the factors that lemmas make come after all those.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import assert_never

import numpy as np
from gmpy2 import mpq

from exactprob.credal.certificates.checker import MAX_BYTES, MAX_DIGITS, MAX_ENTRIES, Json
from exactprob.credal.inference.auxiliary import Quantity
from exactprob.credal.inference.factors import Factor, Factors
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Bounds, Witness
from exactprob.credal.inference.search.cones import Cover
from exactprob.credal.inference.search.lemmas import Lemma, lemmas_behind, origin_of
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.proofs import Drop, Leaf, Proof, Split
from exactprob.credal.inference.search.relaxation import Chosen, Schedule
from exactprob.credal.inference.search.solver import recorded_proofs
from exactprob.credal.limits import check_size
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import Distribution
from exactprob.exact.elimination.ordering import elimination_order, fill_in
from exactprob.exact.values import Enclosure
from exactprob.support.errors import InputError
from exactprob.support.progress import report

FORMAT = "exactprob-certificate/1"


def certificate_text(
    network: Network,
    evidence: Mapping[str, int],
    kind: str,
    quantity: Quantity | None,
    bounds: Mapping[str, Mapping[str, Bounds]],
) -> str:
    query: dict[str, Json] = {"evidence": {name: network[name].states[state] for name, state in evidence.items()}}
    proofs: dict[str, Json] = {}
    for name, states in bounds.items():
        if quantity is None:
            question = Question(network, (name,), evidence, floats=False)
            wanted = {state: network[name].state_index(state) for state in states}
            proofs[name] = _target_proofs(question, states, wanted, mpq(0), mpq(1))
        else:
            query |= _stated(network, kind, quantity)
            question = Question(quantity.network, (quantity.variable,), evidence, floats=False)
            proofs[name] = _target_proofs(question, states, dict.fromkeys(states, 1), quantity.offset, quantity.scale)
    document: dict[str, Json] = {
        "format": FORMAT,
        "query": query,
        "bounds": {name: {state: _claim(b) for state, b in states.items()} for name, states in bounds.items()},
        "network": network_document(network),
        "proofs": proofs,
    }
    parts = (f"{json.dumps(key)}: {_encoded(key, value)}" for key, value in document.items())
    text = "{\n" + ",\n".join(parts) + "\n}\n"
    check_size(len(text), MAX_BYTES, "the certificate", "bytes")
    return text


def _encoded(key: str, value: Json) -> str:
    """The claim is for people to read."""
    return json.dumps(value, indent=1) if key == "bounds" else json.dumps(value, separators=(",", ":"))


def _number(value: mpq) -> str:
    text = str(mpq(value))
    check_size(max(map(len, text.split("/"))), MAX_DIGITS, "a number of the certificate", "digits")
    return text


def network_document(network: Network) -> Json:
    """The part of exactprob-network/1 that the checker reads: every row labelled, and every vertex listed."""

    def rows(node: Node, sets: Sequence[Sequence[Distribution]]) -> Json:
        return [
            {"given": list(given), "vertices": [list(map(_number, vertex)) for vertex in vertices]}
            for given, vertices in zip(network.configurations(node.name), sets, strict=True)
        ]

    def variable(node: Node) -> Json:
        report("writing the certificate")
        heading: dict[str, Json] = {"name": node.name, "states": list(node.states), "parents": list(node.parents)}
        if node.tables:
            return heading | {"tables": [rows(node, list(zip(table))) for table in node.tables]}
        return heading | {"rows": rows(node, node.row_vertices())}

    return {"format": "exactprob-network/1", "variables": list(map(variable, network.nodes))}


def _stated(network: Network, kind: str, quantity: Quantity) -> dict[str, Json]:
    """The event or the function, read off the variables that were added for it."""
    added = quantity.network.nodes[len(network) :]
    if kind == "event":
        event: dict[str, Json] = {}
        for node in added:
            states = network[node.parents[-1]].states
            rows = zip(states, node.rows[-len(states) :], strict=True)
            event[node.parents[-1]] = [state for state, row in rows if row.vertices[0][1]]
        return {"event": event}
    if len(added) > 1:
        raise InputError("a certificate needs the function as one table")
    values = (quantity.offset + quantity.scale * row.vertices[0][1] for row in added[0].rows)
    return {"function": list(added[0].parents), "values": list(map(_number, values))}


def _claim(bounds: Bounds) -> Json:
    claim: dict[str, Json] = {"lower": _number(bounds.lower), "upper": _number(bounds.upper)}
    if isinstance(bounds.lower_value, Enclosure) or isinstance(bounds.upper_value, Enclosure) or not bounds.inner:
        claim["inner"] = list(map(_number, bounds.inner)) if bounds.inner else [None, None]
    return claim


def _target_proofs(
    question: Question, states: Mapping[str, Bounds], wanted: Mapping[str, int], offset: mpq, scale: mpq
) -> Json:
    """A state's upper bound is the lower bound of its complement, so each proof is about one of the model's events."""
    size = question.network[question.targets[0]].size
    levels = [mpq(0)] * (size if size == 2 else 2 * size)
    witnesses: dict[int, Witness | None] = {}
    events = {state: (index, 1 - index if size == 2 else size + index) for state, index in wanted.items()}
    for state, (least, most) in events.items():
        bounds = states[state]
        levels[least], levels[most] = (bounds.lower - offset) / scale, 1 - (bounds.upper - offset) / scale
        witnesses |= {least: bounds.lower_witness, most: bounds.upper_witness}
    factors, proofs = recorded_proofs(question, levels)
    writer = _ProofWriter(factors)
    place = {event: position for position, event in enumerate(witnesses)}
    return {
        "states": {state: [place[event] for event in pair] for state, pair in events.items()},
        "proofs": [writer.witness(witness) | writer.proof(proofs[event]) for event, witness in witnesses.items()],
        "orders": writer.orders,
        "lemmas": writer.lemmas,
    }


class _ProofWriter:
    """The proofs about one target share their `orders` and `lemmas`."""

    def __init__(self, factors: Factors) -> None:
        self.orders: list[Json] = []
        self.lemmas: list[Json] = []
        self._factors = factors
        self._relevant = factors.of_ancestors(factors.question.targets)
        self._places = {name: place for place, name in enumerate(factors.question.network)}
        self._variables = {number: self._places[name] for name, number in factors.numbers.items()}
        self._order_numbers: dict[tuple[Model, Schedule], int] = {}
        self._lemma_numbers: dict[Lemma, int] = {}
        self._witness_order: int | None = None

    def witness(self, witness: Witness | None) -> dict[str, Json]:
        if witness is None:
            return {}
        if self._witness_order is None:
            self._witness_order = len(self.orders)
            order = elimination_order((f.scope for f in self._relevant), fill_in(self._factors.sizes), {})
            self.orders.append([["sum", self._variables[variable]] for variable in order])
        return {"witness": [list(options) for options in witness.options()], "order": self._witness_order}

    def proof(self, proof: Proof | None) -> dict[str, Json]:
        if proof is None:
            # The target's state is known, or the bound is trivial. Either way no value of the objective is negative.
            return {}
        model = proof.model
        lemmas: list[Json] = list(map(self._lemma, lemmas_behind(model.factors)))
        choices = [
            (self._name(origin_of(model.factors[index])), row)
            for index, slot in model.slots.items()
            for row in range(slot.stop - slot.start)
        ]
        choice_of, option_of = model.choice_of.tolist(), model.option_of.tolist()
        steps: list[Json] = []
        for step in proof:
            report("writing the certificate")
            match step:
                case Leaf(schedule):
                    steps.append(["leaf", self._order(model, schedule)])
                case Split(alternatives):
                    steps.append(["split", *choices[choice_of[alternatives[0]]], [option_of[a] for a in alternatives]])
                case Drop(schedule, alternative, leader, multiple):
                    reason = option_of[leader], _number(mpq(multiple)), self._order(model, schedule)
                    steps.append(["drop", *choices[choice_of[leader]], [option_of[alternative]], *reason])
                case _:
                    assert_never(step)
        return {"lemmas": lemmas, "steps": steps}

    def _name(self, origin: Factor | Lemma) -> int:
        if isinstance(origin, Lemma):
            return len(self._places) + self._lemma_numbers[origin]
        assert origin.node is not None
        return self._places[origin.node.name]

    def _order(self, model: Model, schedule: Schedule) -> int:
        if (model, schedule) not in self._order_numbers:
            check_size(schedule.largest, MAX_ENTRIES, "a table of the proof", "entries")
            self._order_numbers[model, schedule] = len(self.orders)
            self.orders.append(
                [
                    ["choose", self._name(origin_of(model.factors[step.factor]))]
                    if isinstance(step, Chosen)
                    else ["sum", *map(self._variables.__getitem__, (step.variable, *step.forgotten))]
                    for step in schedule.steps
                ]
            )
        return self._order_numbers[model, schedule]

    def _lemma(self, lemma: Lemma) -> int:
        if lemma not in self._lemma_numbers:
            self._lemma_numbers[lemma] = len(self.lemmas)
            covers = list(map(_cover, lemma.covers))
            variables: Json = [self._variables[variable] for variable in lemma.variables]
            hints = covers if lemma.rule == "group" else next(iter(covers), None)
            self.lemmas.append([lemma.rule, list(map(self._name, lemma.inputs)), variables, hints])
        return self._lemma_numbers[lemma]


def _cover(cover: Cover) -> Json:
    """The vectors that are kept, and then each cone with the vectors in it."""
    report("writing the certificate")
    cones: dict[tuple[int, ...], list[Json]] = {}
    dropped = np.setdiff1d(np.arange(len(cover.bases)), cover.kept)
    for vector, basis in zip(dropped.tolist(), cover.bases[dropped].tolist(), strict=True):
        cones.setdefault(tuple(basis), []).append(vector)
    listed: list[Json] = [[[ray for ray in basis if ray >= 0], members] for basis, members in cones.items()]
    return [cover.kept.tolist(), *listed]
