"""A causal model's graph, with a shaded node for each hidden cause that several variables share."""

from __future__ import annotations

from matplotlib.axes import Axes

from exactprob.credal.causal.model import CausalModel
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.credal.transforms.maps import unused_name
from exactprob.plots.graphs import draw_network


def draw_model(model: CausalModel, ax: Axes | None = None) -> Axes:
    nodes = []
    causes: dict[str, tuple[str]] = {}
    for group in (group for group in model.groups if group[1:]):
        hidden = unused_name(f"U({', '.join(group)})", model.parents)
        nodes.append(Node(hidden, ("0", "1"), (), (CredalSet.vacuous(2),)))
        causes |= dict.fromkeys(group, (hidden,))
    nodes += [Node(name, model.states[name], (*own, *causes.get(name, ()))) for name, own in model.parents.items()]
    return draw_network(Network.trusted(nodes), ax)
