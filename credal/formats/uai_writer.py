"""Writing the UAI family. Variables and states become numbers, in their order."""

from __future__ import annotations

from exactprob.credal.formats.numbers import DecimalWriter
from exactprob.credal.formats.uai import crema_rows, reordered
from exactprob.credal.limits import MAX_MATRIX_ENTRIES, check_size
from exactprob.credal.network import Network
from exactprob.credal.sets import CredalSet
from exactprob.exact.geometry.vectors import integer_multiple
from exactprob.support import progress


def uai_text(network: Network, kind: str) -> tuple[str, tuple[str, ...]]:
    numbers = {name: str(number) for number, name in enumerate(network)}
    lines = [kind, str(len(network)), " ".join(str(node.size) for node in network.nodes), str(len(network))]
    for node in network.nodes:
        lines.append(" ".join([str(len(node.parents) + 1), *(numbers[name] for name in (*node.parents, node.name))]))
    decimals, matrix_entries = DecimalWriter(), 0
    for done, node in enumerate(network.nodes):
        progress.report("writing the network", done, len(network))
        lines.append("")
        if kind == "BAYES":
            lines += [str(node.entry_count), *map(decimals.distribution, node.distributions())]
            continue
        blocks = [node.rows[row] for row in crema_rows(network.parent_sizes(node.name))]
        if kind == "V-CREDAL":
            for block in blocks:
                lines += [str(len(block.vertices) * node.size), *map(decimals.distribution, block.vertices)]
        else:
            matrix_entries = _write_inequalities(lines, blocks, matrix_entries)
    notes = [*decimals.notes()]
    if any(
        numbers[node.name] != node.name or node.states != tuple(map(str, range(node.size))) for node in network.nodes
    ):
        notes.append("UAI files have no names: variables and states are numbered from 0, in their order.")
    if kind != "BAYES" and any(reordered(network.parent_sizes(name)) for name in network):
        notes.append("Rows are written in CREMA's order, which here is not the order with the last parent fastest.")
    if kind == "BAYES" and any(node.parents for node in network.nodes):
        notes.append("pyAgrum silently misreads standard UAI, and pgmpy has another order; give them XMLBIF.")
    return "\n".join([*lines, ""]), tuple(notes)


def _write_inequalities(lines: list[str], blocks: list[CredalSet], entries: int) -> int:
    """Add one variable's matrix and bounds, which are whole numbers; return the count of matrix entries so far."""
    size = blocks[0].size
    # A row of zeros, which a vacuous set has, would belong to no block.
    systems = [
        [integer_multiple((*row, bound)) for row, bound in zip(*block.inequalities(), strict=True) if any(row)]
        for block in blocks
    ]
    bounds = [row[-1] for rows in systems for row in rows]
    count = len(bounds) * len(blocks) * size
    check_size(entries + count, MAX_MATRIX_ENTRIES, "the H-CREDAL file", "matrix entries", at_least=True)
    lines.append(str(count))
    for block, rows in enumerate(systems):
        before, after = "0 " * (block * size), " 0" * ((len(blocks) - block - 1) * size)
        lines += [before + " ".join(map(str, row[:-1])) + after for row in rows]
    lines += [str(len(bounds)), " ".join(map(str, bounds))]
    return entries + count
