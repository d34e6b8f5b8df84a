"""Writing exactprob's own JSON format, one row a line."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from gmpy2 import mpq, mpz

from exactprob.credal.constraints import Intervals
from exactprob.credal.formats.native import FORMAT
from exactprob.credal.formats.numbers import exact_decimal
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet, Distribution, UnlistedSet
from exactprob.exact.rationals import to_mpq
from exactprob.support import progress

if TYPE_CHECKING:
    from flint import fmpq_mpoly

    from exactprob.exact.closed.ratios import Ratio

Row = dict[str, list[str] | list[list[str]]]

_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_document(network: Network) -> dict[str, object]:
    """The network as lists, dicts and strings."""
    variables = []
    for node in network.nodes:
        tables = _tables(network, node)
        variables.append(_heading(node) | ({"tables": tables} if node.tables else {"rows": tables[0]}))
    return _header(network) | {"variables": variables}


def _header(network: Network) -> dict[str, object]:
    document: dict[str, object] = {"format": FORMAT}
    if network.is_float:
        document["arithmetic"] = "float"
    if network.parameters:
        document["parameters"] = {name: list(map(entry_text, ends)) for name, ends in network.parameters.items()}
    if network.notes:
        document["notes"] = list(network.notes)
    return document


def _heading(node: Node) -> dict[str, object]:
    return {"name": node.name, "states": list(node.states), **({"parents": list(node.parents)} if node.parents else {})}


def _tables(network: Network, node: Node) -> list[list[Row]]:
    """The whole tables of a node, or the one list of its rows."""
    progress.report("writing the network")
    labels = list(network.configurations(node.name))
    tables = [list(map(_row, labels, zip(table))) for table in node.tables]
    return tables or [list(map(_set_row, labels, node.rows))]


def _set_row(given: Sequence[str], row: CredalSet) -> Row:
    if not isinstance(row, UnlistedSet):
        return _row(given, row.vertices)
    written: Row = {"given": list(given)} if given else {}
    if isinstance(row.constraints, Intervals):
        return {**written, "lower": list(map(entry_text, row.lower)), "upper": list(map(entry_text, row.upper))}
    coefficients = [list(map(entry_text, line)) for line in row.constraints.rows]
    return {**written, "coefficients": coefficients, "bounds": list(map(entry_text, row.constraints.bounds))}


def _row(given: Sequence[str], vertices: Sequence[Distribution]) -> Row:
    row: Row = {"given": list(given)} if given else {}
    texts = [list(map(entry_text, vertex)) for vertex in vertices]
    return {**row, "probabilities": texts[0]} if len(texts) == 1 else {**row, "vertices": texts}


def entry_text(entry: mpq | float | Ratio, renamed: Mapping[str, str] | None = None) -> str:
    """A decimal if that is exact and about as short as the fraction; else a fraction, or an expression."""
    if isinstance(entry, float):
        return repr(float(entry))
    if isinstance(entry, mpq | mpz | int):
        return _rational_text(entry)
    symbols = [renamed[name] for name in entry.symbols] if renamed else entry.symbols
    top, bottom = (_polynomial_text(part, symbols) for part in (entry.numerator, entry.denominator))
    return top if bottom == "1" else f"({top})/({bottom})"


@lru_cache(maxsize=4096)
def _rational_text(value: mpq) -> str:
    fraction, decimal = str(value), exact_decimal(value)
    return decimal if decimal and len(decimal) <= len(fraction) + 2 else fraction


def _polynomial_text(polynomial: fmpq_mpoly, symbols: Sequence[str]) -> str:
    terms = []
    for powers, coefficient in reversed(list(polynomial.terms())):
        factors = [
            name if power == 1 else f"{name}^{power}" for name, power in zip(symbols, powers, strict=True) if power
        ]
        size = [] if factors and abs(coefficient) == 1 else [_rational_text(abs(to_mpq(coefficient)))]
        terms.append(("- " if coefficient < 0 else "+ ") + "*".join(size + factors))
    return " ".join(terms).removeprefix("+ ")


def json_text(network: Network) -> tuple[str, tuple[str, ...]]:
    variables = ",\n".join(_variable_text(node, _tables(network, node)) for node in network.nodes)
    header = "".join(f"  {_encode(key)}: {_encode(value)},\n" for key, value in _header(network).items())
    return f'{{\n{header}  "variables": [\n{variables}\n  ]\n}}\n', ()


def _variable_text(node: Node, tables: list[list[Row]]) -> str:
    if node.tables:
        key, text = "tables", ",\n".join(f"      [\n{_rows_text(table, 8)}\n      ]" for table in tables)
    else:
        key, text = "rows", _rows_text(tables[0], 6)
    return f'    {_encode(_heading(node))[:-1]}, "{key}": [\n{text}\n    ]}}'


def _rows_text(rows: list[Row], indent: int) -> str:
    return ",\n".join(" " * indent + _encode(row) for row in rows)
