"""The properties by which JavaBayes adds meaning to BIF and XMLBIF files. All others are remarks."""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.credal.variables import some_names, whole_tables
from exactprob.exact.rationals import parse_rational
from exactprob.support.errors import InputError


class Properties:
    def __init__(self) -> None:
        self.contamination: mpq | None = None
        self._observed: list[str] = []

    def take(self, variable: str | None, text: str) -> None:
        """One property of a variable or its table, or with None of the network."""
        match text.replace('"', " ").replace("=", " ").split():
            case ["credal-set", "none", *_]:
                pass
            case ["credal-set", "epsilon-contaminated", size] if variable is None and self.contamination is None:
                self.contamination = parse_rational(size)
                if not 0 <= self.contamination <= 1:
                    raise InputError(f"epsilon must lie between 0 and 1, not at {size[:40]}")
            case ["credal-set", *rest]:
                raise InputError(
                    f"the property credal-set {' '.join(rest)[:60]} is not supported; a file may give one 'table' for "
                    "each vertex, or the network one property 'credal-set epsilon-contaminated EPSILON'"
                )
            case ["observed", *state] if variable is not None and state:
                self._observed.append(f"{variable}={' '.join(state)}")

    def applied(self, network: Network) -> Network:
        nodes, notes = list(network.nodes), list(network.notes)
        if self._observed:
            notes.append(f"The file marks {some_names(self._observed)} as observed, which is not taken as evidence.")
        if self.contamination:
            nodes = _contaminated(network, self.contamination)
            notes.append(
                f"The file contaminates the joint distribution by {self.contamination}; "
                f"the added variable {nodes[-1].name!r} says whether the unknown distribution holds."
            )
        return Network.trusted(nodes, notes=notes)


def _contaminated(network: Network, epsilon: mpq) -> list[Node]:
    """(1 − ε)·P + ε·Q for any joint Q: a switch that is on with chance ε, and then leaves every variable free.

    The free variables reach every point mass, and so their hull is every Q.
    """
    switch = "contaminated"
    while switch in network:
        switch += "_"
    check_table_entries(sum(node.row_count * node.size**2 * max(len(node.tables), 1) for node in network.nodes))
    nodes = []
    for node in network.nodes:
        free = CredalSet.vacuous(node.size)
        new = Node(node.name, node.states, (switch, *node.parents), (*node.rows, *[free] * node.row_count))
        if node.tables:
            tables = ((*table, *[point] * node.row_count) for table in node.tables for point in free.vertices)
            new = whole_tables(new, tables, CredalSet)
        nodes.append(new)
    return [*nodes, Node(switch, ("no", "yes"), (), (CredalSet.precise([1 - epsilon, epsilon]),))]
