"""Credal networks from data, by the imprecise Dirichlet model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from gmpy2 import mpq

from exactprob.credal.limits import check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node, to_name
from exactprob.credal.sets import CredalSet
from exactprob.credal.structures import Parents, Records, coded_records, declared_states, parents_of, records_table
from exactprob.exact.rationals import to_rational
from exactprob.notation.tables import MISSING, Table, read_table
from exactprob.support import progress
from exactprob.support.arguments import check_word
from exactprob.support.errors import InputError

MISSING_RULES = ("conservative", "ignore")


def imprecise_dirichlet(
    structure: object,
    data: object,
    strength: object = 2,
    *,
    target: str | None = None,
    states: Mapping[str, object] | None = None,
    counts: str | None = None,
    missing: Literal["conservative", "ignore"] = "conservative",
) -> Network:
    """A credal network learned from records by the imprecise Dirichlet model, row by row.

    `structure` is a network, a dict from each variable to its parents, a DiGraph, a list of (parent, child) arcs, or
    "naive", in which `target` is the only parent of every other column. `data` is a CSV file, a DataFrame, a dict of
    columns or a list of records, in which the column `counts` may say how often each row occurs; or a dict from tuples
    of states to counts. The states are those of `states`, of the network, of a Categorical, or else those
    that occur. Each row holds what any completion of the missing cells gives; `missing="ignore"` instead leaves a
    record out of each table for which it is incomplete.
    """
    check_word("rule for missing cells", missing, MISSING_RULES)
    if (hidden := to_rational(strength)) < 0:
        raise InputError("the strength must not be negative")
    parents, table, counts = _graph_and_table(structure, data, target, counts)
    records = coded_records(table, parents, declared_states(structure, states), counts)
    entries = 0
    for name, own in parents.items():
        size = len(records.states[name])
        entries += math.prod(len(records.states[parent]) for parent in own) * size**2
        check_table_entries(entries, f"the network, up to {name!r} with its {size:,} states,", at_least=True)
    nodes: list[Node] = []
    for name, own in parents.items():
        progress.report("learning", len(nodes), len(parents))
        nodes.append(Node(name, records.states[name], own, _rows(records, name, own, hidden, missing == "ignore")))
    notes = records.notes
    if gaps := sum(codes.count(MISSING) for codes in records.codes.values()):
        treated = "their records were left out" if missing == "ignore" else "each row covers every way to fill them"
        notes.append(f"{gaps:,} cell(s) of the data are missing (empty, ? or NA); {treated}.")
    return Network.trusted(nodes, notes=notes)


def _graph_and_table(
    structure: object, data: object, target: str | None, counts: str | None
) -> tuple[Parents, Table, str | None]:
    if not isinstance(structure, str):
        if target is not None:
            raise InputError('only the structure "naive" takes a target')
        parents = parents_of(structure)
        return parents, *records_table(data, list(parents), counts)
    check_word("structure", structure, ["naive"])
    if target is None:
        raise InputError('the structure "naive" needs the name of the class, as target=')
    root = to_name(target, "the target")
    table = read_table(data, [root])
    taken = [table.column(name).heading for name in (root, counts) if name is not None]
    return {root: (), **{name: (root,) for name in table.headings if name not in taken}}, table, counts


def _rows(records: Records, name: str, parents: Sequence[str], strength: mpq, ignore: bool) -> tuple[CredalSet, ...]:
    """Cost: O(records × parents), and O(rows) for each distinct record in which a parent is missing."""
    import numpy

    size = len(records.states[name])
    # MISSING is −1, so it indexes one more place after the states.
    shape = (*(len(records.states[parent]) for parent in parents), size + 1)
    sure, possible = numpy.zeros(shape, object), numpy.zeros(shape, object)
    for cell, count in records.tally([*parents, name]).items():
        if ignore and MISSING in cell:
            continue
        where = (*(slice(None) if code == MISSING else code for code in cell[:-1]), cell[-1])
        (possible if MISSING in cell[:-1] else sure)[where] += count
    made: dict[tuple[int | mpq, ...], CredalSet] = {}
    rows = []
    for counts, optional in zip(*(tally.reshape(-1, size + 1).tolist() for tally in (sure, possible)), strict=True):
        if (key := (*counts, *optional)) not in made:
            progress.report("learning")
            made[key] = _row(counts[:-1], optional[:-1], strength + counts[MISSING] + optional[MISSING])
        rows.append(made[key])
    return tuple(rows)


def _row(counts: Sequence[int | mpq], optional: Sequence[int | mpq], free: mpq) -> CredalSet:
    """The least intervals that hold the model's set for every completion of the records.

    With n records of a state among N, m more of it among M that may belong to another row, and f free to be any state:

        n / (N + f + M − m)  ≤  p  ≤  (n + f + m) / (N + f + m)

    >>> _row([3, 0], [0, 0], mpq(2)).lower
    (mpq(3,5), mpq(0,1))
    """
    if not any(counts):
        return CredalSet.vacuous(len(counts))
    total, others = sum(counts) + free, sum(optional)
    pairs = list(zip(counts, optional, strict=True))
    return CredalSet.from_intervals(
        [n / (total + others - m) for n, m in pairs], [(n + free + m) / (total + m) for n, m in pairs]
    )
