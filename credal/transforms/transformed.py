"""The transformations as users call them. Their results can be queried, so the solver does not import this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, Unpack

from exactprob.credal.extensions import StrongExtension, check_joint_size, joint_points
from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.transforms.binarization import to_bits, to_controlled_bits
from exactprob.credal.transforms.dts import with_controls
from exactprob.credal.transforms.entries import in_mode
from exactprob.credal.transforms.maps import VariableMap

if TYPE_CHECKING:
    from exactprob.credal.inference.query import Keywords
    from exactprob.credal.inference.results import Bounds


class Transformed(NamedTuple):
    """An ordinary network, and the map from the network that it was made of."""

    network: Network
    map: VariableMap

    def query(
        self, target: str, evidence: Mapping[str, str] | None = None, **options: Unpack[Keywords]
    ) -> dict[str, Bounds]:
        """The bounds on each state of an original variable, computed on the new network. Options are `query`'s."""
        from exactprob.credal.inference.query import probability

        observed = self.map.forward({} if evidence is None else evidence)
        return {
            state: probability(self.network, self.map.forward({target: state}), observed, **options)
            for state in self.map.source[target].states
        }

    def strong_extension(self) -> StrongExtension:
        """The new network's strong extension, marginalised to the original variables and written in their states."""
        states = {node.name: node.states for node in self.map.source.nodes}
        check_joint_size(states)
        carriers = [carrier for name in states for carrier in self.map.carriers[name]]
        joints = (self.map.forward(dict(zip(states, joint, strict=True))) for joint in product(*states.values()))
        positions = [tuple(self.network.state_indices(joint).values()) for joint in joints]
        return StrongExtension(states, joint_points(self.network, carriers, positions))


def binarization(network: Network, *, mode: str = "exact") -> Transformed:
    """Replace each variable by the bits of its state's number. The new strong extension contains the old one.

    Bit j of X has as parents all bits of X's parents, then X's lower bits, each from the highest down. Its bounds
    are the extremes of P(bit j | lower bits, parents) over the vertices that give the lower bits a positive
    probability. Binary variables keep their names and states; the bits of any other X are X_b0, X_b1, ….
    """
    result, names = to_bits(in_mode(network, mode))
    return Transformed(result, replace(names, source=network))


def exact_binarization(network: Network, *, mode: str = "exact") -> Transformed:
    """A binary, separately specified network with the same strong extension on the old variables (Theorem 1)."""
    result, names = to_controlled_bits(in_mode(network, mode))
    return Transformed(result, replace(names, source=network))


def dts(network: Network, *, mode: str = "exact") -> Transformed:
    """Give each variable a control node, which leaves the strong extension on the old variables as it was.

    The control takes over the variable's parents and becomes its only parent. Its states are the distinct vertices
    of the variable's sets, and each of its rows is vacuous on that row's vertices. The control of a variable with
    whole tables is a vacuous root that picks the table. The old variables keep their names and come first.
    """
    result, names = with_controls(in_mode(network, mode))
    check_table_entries(sum(node.entry_count for node in result.nodes), "the DTS")
    return Transformed(result, replace(names, source=network))
