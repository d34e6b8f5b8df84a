"""The report on a causal model."""

from __future__ import annotations

from exactprob.credal.causal.model import CausalModel
from exactprob.reports.tables import Report, Style, Table


def model_report(model: CausalModel, style: Style) -> Report:
    shared = {name: [other for other in group if other != name] for group in model.groups for name in group}
    variables = [
        {"name": name, "states": list(model.states[name]), "parents": list(parents), "confounded with": shared[name]}
        for name, parents in model.parents.items()
    ]
    rows = [[name, *map(", ".join, (model.states[name], own, shared[name]))] for name, own in model.parents.items()]
    table = Table(["variable", "states", "parents", "confounded with"], rows)
    heading = f"A causal model of {len(rows):,} variables, fitted to counts that sum to {model.total}."
    return Report([heading, table], {"variables": variables, "notes": list(model.notes)})
