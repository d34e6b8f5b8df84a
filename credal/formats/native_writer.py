"""Writing exactprob's own JSON format, one row a line."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from gmpy2 import mpq

from exactprob.credal.formats.native import FORMAT
from exactprob.credal.formats.numbers import exact_decimal
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import Distribution
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import to_mpq
from exactprob.support import progress

_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_document(network: Network) -> dict[str, Any]:
    """The network as lists, dicts and strings."""
    document: dict[str, Any] = {"format": FORMAT}
    if network.is_float:
        document["arithmetic"] = "float"
    if network.parameters:
        document["parameters"] = {name: list(map(entry_text, ends)) for name, ends in network.parameters.items()}
    if network.notes:
        document["notes"] = list(network.notes)
    document["variables"] = [_variable(network, node) for node in network.nodes]
    return document


def _variable(network: Network, node: Node) -> dict[str, Any]:
    progress.report("writing the network")
    variable: dict[str, Any] = {"name": node.name, "states": list(node.states)}
    if node.parents:
        variable["parents"] = list(node.parents)
    labels = list(network.configurations(node.name))
    if node.tables:
        variable["tables"] = [list(map(_row, labels, zip(table))) for table in node.tables]
    else:
        variable["rows"] = list(map(_row, labels, (row.vertices for row in node.rows)))
    return variable


def _row(given: Sequence[str], vertices: Sequence[Distribution]) -> dict[str, Any]:
    row: dict[str, Any] = {"given": list(given)} if given else {}
    texts = [list(map(entry_text, vertex)) for vertex in vertices]
    return {**row, "probabilities": texts[0]} if len(texts) == 1 else {**row, "vertices": texts}


def entry_text(entry: Any, renamed: Mapping[str, str] | None = None) -> str:
    """A decimal if that is exact and about as short as the fraction; else a fraction, or an expression."""
    if isinstance(entry, float):
        return repr(float(entry))
    if not isinstance(entry, Ratio):
        return _rational_text(entry)
    symbols = [renamed[name] for name in entry.symbols] if renamed else entry.symbols
    top, bottom = (_polynomial_text(part, symbols) for part in (entry.numerator, entry.denominator))
    return top if bottom == "1" else f"({top})/({bottom})"


@lru_cache(maxsize=4096)
def _rational_text(value: mpq) -> str:
    fraction, decimal = str(value), exact_decimal(value)
    return decimal if decimal and len(decimal) <= len(fraction) + 2 else fraction


def _polynomial_text(polynomial: Any, symbols: Sequence[str]) -> str:
    terms = []
    for powers, coefficient in reversed(list(polynomial.terms())):
        factors = [
            name if power == 1 else f"{name}^{power}" for name, power in zip(symbols, powers, strict=True) if power
        ]
        size = [] if factors and abs(coefficient) == 1 else [_rational_text(abs(to_mpq(coefficient)))]
        terms.append(("- " if coefficient < 0 else "+ ") + "*".join(size + factors))
    return " ".join(terms).removeprefix("+ ")


def json_text(network: Network) -> tuple[str, tuple[str, ...]]:
    document = to_document(network)
    variables = ",\n".join(map(_variable_text, document.pop("variables")))
    header = "".join(f"  {_encode(key)}: {_encode(value)},\n" for key, value in document.items())
    return f'{{\n{header}  "variables": [\n{variables}\n  ]\n}}\n', ()


def _variable_text(variable: dict[str, Any]) -> str:
    key, body = variable.popitem()
    if key == "rows":
        text = _rows_text(body, 6)
    else:
        text = ",\n".join(f"      [\n{_rows_text(table, 8)}\n      ]" for table in body)
    return f'    {_encode(variable)[:-1]}, "{key}": [\n{text}\n    ]}}'


def _rows_text(rows: list[dict[str, Any]], indent: int) -> str:
    return ",\n".join(" " * indent + _encode(row) for row in rows)
