"""The map that carries states from a network over to its transformation."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass

from exactprob.credal.network import Network
from exactprob.support.errors import InputError


@dataclass(frozen=True)
class VariableMap:
    """Where the variables of `source` went.

    `carriers[X]` names the new variables that hold the state of X: X itself, or its bits from the lowest up.
    `controls[X]` names those that hold its control node in the same way, if it has one.
    """

    source: Network
    carriers: Mapping[str, tuple[str, ...]]
    controls: Mapping[str, tuple[str, ...]]

    def forward(self, assignment: Mapping[str, str]) -> dict[str, str]:
        """Evidence, or a joint state, in terms of the new network."""
        carried = {}
        for name, state in self.source.state_indices(assignment).items():
            if self.carriers[name] == (name,):
                carried[name] = self.source[name].states[state]
            else:
                carried.update({bit: str(state >> place & 1) for place, bit in enumerate(self.carriers[name])})
        return carried

    def backward(self, assignment: Mapping[str, str]) -> dict[str, str]:
        """The states of the original variables that an assignment to the new ones stands for; controls are left out."""
        given = {str(name): str(state) for name, state in assignment.items()}
        known = {name for group in (*self.carriers.values(), *self.controls.values()) for name in group}
        if unknown := sorted(given.keys() - known):
            raise InputError(f"the new network has no variable {unknown[0]!r}")
        restored = {}
        for name, carriers in self.carriers.items():
            if part := {carrier: given[carrier] for carrier in carriers if carrier in given}:
                states = (state for state in self.source[name].states if self.forward({name: state}) == part)
                if (state := next(states, None)) is None:
                    raise InputError(f"{part} does not stand for a state of {name!r}, which is held by {carriers}")
                restored[name] = state
        return restored


def unused_name(name: str, *taken: Container[str]) -> str:
    while any(name in names for names in taken):
        name += "_"
    return name
