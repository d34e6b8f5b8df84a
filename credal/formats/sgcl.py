"""A query on a network, written as a probabilistic program with a parameter for each imprecise row."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping

from gmpy2 import mpq

from exactprob.credal.formats.native_writer import entry_text
from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node
from exactprob.credal.variables import topological_order
from exactprob.exact.closed.ratios import Ratio
from exactprob.support.errors import InputError

_NOT_IN_A_NAME = re.compile(r"\W", re.ASCII)


def query_program(network: Network, target: str, evidence: Mapping[str, str] | None = None) -> str:
    """An SGCL program whose mass at k is the posterior of the target's state k, counted from 0.

    Each imprecise row must have two states, and becomes `param … in [lower, upper]`: the ranges of the program's
    masses are then the network's bounds. Variables that are no ancestors of the query are left out.
    """
    observed = checked_network(network).state_indices({} if evidence is None else evidence)
    target = network[target].name
    nodes = [network[name] for name in _ancestors(network, [*observed, target])]
    names = _identifiers(node.name for node in nodes)
    symbols = {name: f"t_{identifier}" for name, identifier in _identifiers(network.parameters).items()}
    declarations = [_declaration(symbols[name], *ends) for name, ends in network.parameters.items()]
    statements = []
    for node in nodes:
        variable = f"X_{names[node.name]}"
        draws = [f"{variable} ~ {law};" for law in _laws(node, names[node.name], symbols, declarations)]
        statements += ["", f"# {node.name!r}: " + ", ".join(f"{k} is {state!r}" for k, state in enumerate(node.states))]
        statements += _branches(
            [f"X_{names[parent]}" for parent in node.parents], network.parent_sizes(node.name), draws
        )
        if node.name in observed:
            statements.append(f"observe {variable} = {observed[node.name]};")
    return "\n".join([*declarations, *statements, "", f"return X_{names[target]};", ""]).lstrip()


def _ancestors(network: Network, names: list[str]) -> tuple[str, ...]:
    """These variables and their ancestors, each as late as it can be, so that few are live at once."""
    parents: dict[str, tuple[str, ...]] = {}
    pending = list(names)
    for name in pending:
        if name not in parents:
            parents[name] = network[name].parents
            pending += parents[name]
    position = {name: index for index, name in enumerate(network.order)}
    return topological_order({name: parents[name] for name in sorted(names, key=position.__getitem__)} | parents)


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """Distinct words of ASCII letters, digits and underscores, as near to the names as they can be."""
    words = {name: _NOT_IN_A_NAME.sub("_", name) for name in names}
    if len(set(words.values())) == len(words):
        return words
    return {name: f"{word}_{number}" for number, (name, word) in enumerate(words.items())}


def _declaration(name: str, lower: mpq | Ratio, upper: mpq | Ratio) -> str:
    return f"param {name} in [{entry_text(lower)}, {entry_text(upper)}];"


def _laws(node: Node, word: str, symbols: Mapping[str, str], declarations: list[str]) -> list[str]:
    """The distribution of each row. The parameters that they need are added to `declarations`."""
    if not node.is_separate:
        raise InputError(f"variable {node.name!r} has whole tables, which a program's parameters cannot express")
    laws = []
    for index, row in enumerate(node.rows):
        if row.is_precise:
            weights = [entry_text(entry, symbols) for entry in row.vertices[0]]
            laws.append(f"Bernoulli({weights[1]})" if node.size == 2 else f"Categorical({', '.join(weights)})")
            continue
        if node.size != 2:
            raise InputError(
                f"variable {node.name!r} is imprecise and has {node.size} states, but a program can take only "
                "imprecise rows of two states; transform the network to exact-binary first"
            )
        if any(isinstance(vertex[1], Ratio) for vertex in row.vertices):
            raise InputError(f"the bounds of variable {node.name!r} depend on parameters; give those values first")
        ends = [vertex[1] for vertex in row.vertices]
        declarations.append(_declaration(f"p_{word}_{index}", min(ends), max(ends)))
        laws.append(f"Bernoulli(p_{word}_{index})")
    return laws


def _branches(parents: list[str], sizes: tuple[int, ...], draws: list[str]) -> list[str]:
    if len(draws) == 1:
        return draws
    guards = (
        " and ".join(f"{parent} = {state}" for parent, state in zip(parents, states, strict=True))
        for states in itertools.product(*map(range, sizes))
    )
    first, *rest = (f"if {guard} {{ {draw} }}" for guard, draw in zip(guards, draws[:-1], strict=False))
    return [first, *(f"else {branch}" for branch in rest), f"else {{ {draws[-1]} }}"]
