"""L2U as the papers write it, one number at a time, for networks without zeros: the reference for loops."""

from itertools import product
from math import prod


def plain_l2u(network, evidence, iterations):
    """{variable: (lower, upper) of its second state}, after flooding. π is a probability, and Λ a likelihood ratio."""
    arcs = [(parent, node.name) for node in network.nodes for parent in node.parents]
    down, up = dict.fromkeys(arcs, (0.5, 0.5)), dict.fromkeys(arcs, (1.0, 1.0))

    def expected(node, end, corner):
        rows = zip(product((0, 1), repeat=len(corner)), node.rows, strict=True)
        return sum(
            float((row.lower, row.upper)[end][1]) * prod(p if u else 1 - p for u, p in zip(us, corner, strict=True))
            for us, row in rows
        )

    def likelihood(name, end, without=None):
        return prod(up[name, child][end] for child in network.children[name] if child != without)

    def posterior(node, without=None):
        if node.name in evidence:
            return (float(evidence[node.name]),) * 2
        corners = list(product(*(down[parent, node.name] for parent in node.parents)))
        priors = [best(expected(node, end, corner) for corner in corners) for end, best in enumerate((min, max))]
        return tuple(1 / (1 + (1 / p - 1) / likelihood(node.name, end, without)) for end, p in enumerate(priors))

    def to_parent(node, parent):
        if node.name in evidence:
            weights = [(1 - evidence[node.name], evidence[node.name])]
        else:
            weights = [(1, likelihood(node.name, end)) for end in (0, 1)]
        ratios = []
        for others in product(*([None] if p == parent else down[p, node.name] for p in node.parents)):
            for (against, in_favour), above, below in product(weights, (0, 1), (0, 1)):
                top = expected(node, above, [1 if p is None else p for p in others])
                bottom = expected(node, below, [0 if p is None else p for p in others])
                ratios.append((against + (in_favour - against) * top) / (against + (in_favour - against) * bottom))
        return min(ratios), max(ratios)

    for _ in range(iterations):
        down, up = (
            {(parent, child): posterior(network[parent], child) for parent, child in arcs},
            {(parent, child): to_parent(network[child], parent) for parent, child in arcs},
        )
    return {node.name: posterior(node) for node in network.nodes}
