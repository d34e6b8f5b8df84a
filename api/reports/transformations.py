"""The report on a transformation: where each variable went, and what float64 lost."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from exactprob.credal.transforms.transformed import Transformed
from exactprob.reports.tables import Cell, Report, Table

_TITLES = {"dts": "DTS", "binary": "binarization", "exact-binary": "exact binarization"}


def transformation_report(
    result: Transformed, kind: str, mode: str, file: str, numbered: bool, errors: Mapping[str, float | None] | None
) -> Report:
    """`numbered` says that the file calls variables by position. `errors` are the float mode's, by new variable."""
    network, names = result
    label = {name: str(position) if numbered else name for position, name in enumerate(network)}
    variables: dict[str, dict[str, Any]] = {
        node.name: {
            "carriers": [label[name] for name in names.carriers[node.name]],
            "controls": [label[name] for name in names.controls.get(node.name, ())],
            "states": {
                state: {
                    label[name]: str(network[name].state_index(code)) if numbered else code
                    for name, code in names.forward({node.name: state}).items()
                }
                for state in node.states
            },
        }
        for node in names.source.nodes
    }
    rows = sum(node.row_count for node in network.nodes)
    degree = max(len(node.parents) for node in network.nodes)
    if mode == "float":
        promise = "It was computed in float64, so its entries are approximate."
    elif kind == "binary":
        promise = "Its bounds contain the original's, and may be wider."
    else:
        promise = "The transformation changes no bound."
    columns = ["variable", "held by", *(["control"] if names.controls else [])]
    table = [[name, " ".join(new["carriers"]), " ".join(new["controls"])] for name, new in variables.items()]
    parts: list[str | Table] = [
        f"Wrote the {_TITLES[kind]} to {file}: {len(network):,} variables, {rows:,} rows, in-degree at most {degree}.",
        promise + " Bits are listed from the lowest, and spell a state's position from 0." * (kind != "dts"),
        Table(columns, [row[: len(columns)] for row in table]),
    ]
    document = {
        "format": "exactprob-transformation/1",
        "to": kind,
        "mode": mode,
        "file": file,
        "size": {"variables": len(network), "rows": rows, "in_degree": degree},
        "variables": variables,
    }
    if errors is not None:
        document["float_errors"] = {label.get(name, name): error for name, error in errors.items()}
        lines: list[list[Cell]] = [
            [label.get(name, name), "vertices merged" if error is None else f"{error:.2g}"]
            for name, error in errors.items()
        ]
        parts.append(Table(["new variable", "greatest relative error"], lines, "Float64 against exact"))
    return Report(parts, document)
