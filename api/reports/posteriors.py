"""Reports on the posterior of a program."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from exactprob.exact.values import Enclosure, RationalValue, Value
from exactprob.programs.results.posterior import Posterior
from exactprob.reports.comparison import Compared
from exactprob.reports.posterior_document import SUMMARIES, Wanted, posterior_document
from exactprob.reports.tables import Annotated, Cell, Document, Report, Style, Table
from exactprob.support.errors import suggestion

NEGLIGIBLE = "1e-6"
SHORTEST_FOLDED_RUN = 5


class Entry(NamedTuple):
    """One answer. CSV names it by `quantity` and `at`, and the other formats by `label`."""

    quantity: str
    at: str
    label: str
    value: Cell


def posterior_report(posterior: Posterior, style: Style, **wanted: Any) -> Report:
    for name, given in wanted.items():
        if name not in Wanted._fields:
            raise TypeError(f"there is no option {name!r}{suggestion(name, [*Wanted._fields, 'digits', 'full'])}")
        default = Wanted._field_defaults[name]
        if isinstance(given, str) or (isinstance(default, bool) and not isinstance(given, bool)):
            kind = {False: "True or False", True: "True or False", None: "an integer", (): "a list"}[default]
            raise TypeError(f"{name} must be {kind}, not {given!r:.60}")
    return report_of(posterior_document(posterior, Wanted(**wanted)), style)


def report_of(document: Document, style: Style) -> Report:
    if style.format == "json":
        return Report([], document)
    if style.format == "csv":
        return Report([Table(["quantity", "at", "value"], _flat_rows(document))], document)
    tables = [
        Table(["quantity", "value"], [[entry.label, _or_undefined(entry.value)] for entry in _numbers(document)]),
        _mass_table(document, document["variable"], style),
        *(_mass_table(own, _named(key), style) for key, own in document.get("marginals", {}).items()),
        _range_table(document),
        Table(["function", "formula"], [[entry.label, entry.value] for entry in _formulas(document)], formulas=True),
        _trace_table(document),
    ]
    heading = f"Posterior of {document['variable']}. {_verdict(document)}"
    return Report([heading, *(table for table in tables if table.rows)], document)


def _verdict(document: Document) -> str:
    if document["mode"] == "float":
        return "Every value is approximate: it is a float, and its last digits may be wrong."
    statuses = {value.status for value in _values_in(document)}
    if "enclosed" not in statuses:
        return "Every value is exact, and its decimal is correctly rounded."
    which = "Every value is enclosed" if statuses == {"enclosed"} else "A value without an exact form is enclosed"
    return f"{which}: it is proved to round to the decimal shown, or to lie in the interval."


def _values_in(item: object) -> Iterator[Value]:
    if isinstance(item := _reference(item), Value):
        yield item
    elif isinstance(item, (dict, tuple)):
        for entry in item.values() if isinstance(item, dict) else item:
            yield from _values_in(entry)


def _reference(cell: Any) -> Any:
    return cell.reference if isinstance(cell, Compared) else cell


def _or_undefined(cell: Cell) -> Cell:
    return "undefined" if cell is None else cell


def _numbers(document: Document) -> Iterator[Entry]:
    name = document["variable"]
    yield Entry("evidence", "", "evidence" + " (a density)" * ("evidence_is_density" in document), document["evidence"])
    if "nontermination" in document:
        yield Entry("nontermination", "", "P(never ends)", document["nontermination"])
    if "marginals" not in document:
        yield from (Entry(key, "", key, document[key]) for key in SUMMARIES if key in document)
    for variable, summaries in document.get("marginals", {}).items():
        given = (key for key in SUMMARIES if key in summaries)
        yield from (Entry(key, variable, f"{key} of {_named(variable)}", summaries[key]) for key in given)
    if "covariance" in document:
        yield Entry("covariance", "", "covariance", document["covariance"])
    yield from _asked(document, name)
    for key, own in document.get("marginals", {}).items():
        yield from _asked(own, _named(key), f" of {_named(key)}")
    for atom in document.get("point_masses", ()):
        yield Entry("point mass", _short(atom["at"]), f"P({name} = {_short(atom['at'])})", atom["mass"])
    if "derivative" in document:
        order = str(document["derivative_order"])
        yield Entry("derivative", order, f"derivative {order} at 0", document["derivative"])


def _named(key: str) -> str:
    return f"result[{key}]" if key.isdecimal() else key


def _asked(document: Document, name: str, of: str = "") -> Iterator[Entry]:
    """`of` tells one of several results from the others."""
    labels = {
        "moments": ("moment", f"E[{name}^", "]"),
        "central_moments": ("central moment", f"E[({name} - mean)^", "]"),
        "cdf": ("cdf", f"P({name} <= ", ")"),
        "probabilities": ("probability", "P(", ")"),
        "expectations": ("expectation", "E[", "]"),
        "most_probable": ("most probable", "most probable ", ""),
        "quantiles": ("quantile", "", f" quantile{of}"),
    }
    for key, (quantity, before, after) in labels.items():
        yield from (Entry(quantity + of, at, before + at + after, value) for at, value in document.get(key, {}).items())
    for level, (low, high) in document.get("intervals", {}).items():
        yield Entry(f"interval{of} from", level, f"{level} interval{of}, from", low)
        yield Entry(f"interval{of} to", level, f"{level} interval{of}, to", high)


def _formulas(document: Document) -> Iterator[Entry]:
    for key in ("gf", "pmf", "density"):
        if key in document:
            yield Entry(key, "", document[f"{key}_of"], document[key].value)
    if document.get("law"):
        yield Entry("law", "", "law", document["law"])


def _is_by_count(document: Document) -> bool:
    return all(key == str(count) for count, key in enumerate(document["masses"])) and "marginals" not in document


def _tail_label(document: Document) -> str:
    return f"{len(document['masses'])} or more" if _is_by_count(document) else "other"


def _mass_table(document: Document, name: str, style: Style) -> Table:
    is_joint = "marginals" in document
    masses = [[key.replace(",", ", ") if is_joint else key, mass] for key, mass in document.get("masses", {}).items()]
    rows = masses if style.full else _folded(masses)
    if (tail := document.get("tail")) is not None and not _is_zero(tail):
        rows.append([_tail_label(document), tail])
    return Table([name, "probability"], rows)


def _folded(rows: list[list[Any]]) -> list[list[Any]]:
    """Rows that start with a value and its mass, with each long run of zero or negligible masses as one row."""
    folded = []
    for is_small, group in itertools.groupby(rows, key=lambda row: _is_negligible(row[1])):
        run = list(group)
        if is_small and len(run) >= SHORTEST_FOLDED_RUN:
            size = "0" if all(_is_zero(row[1]) for row in run) else f"each below {NEGLIGIBLE}"
            run = [[f"{run[0][0]} to {run[-1][0]}", size]]
        folded += run
    return folded


def _is_zero(mass: Any) -> bool:
    mass = _reference(mass)
    return mass.lower == mass.upper == 0 if isinstance(mass, Enclosure) else mass.decimal(3) == "0"


def _is_negligible(mass: Any) -> bool:
    mass = _reference(mass)
    if isinstance(mass, Enclosure | RationalValue):
        return bool((mass.upper if isinstance(mass, Enclosure) else mass.rational) < float(NEGLIGIBLE))
    decimal = mass.decimal(3)
    return decimal is not None and abs(float(decimal.replace("oo", "inf"))) < float(NEGLIGIBLE)


def _ranges(document: Document) -> Iterator[tuple[str, str, str, Document]]:
    ranges = document.get("ranges", {})
    if ranges.get("mean"):
        yield "mean", "", "mean", ranges["mean"]
    for key, ends in ranges.get("masses", {}).items():
        yield "mass", key, f"P({document['variable']} = {key})", ends


def _range_table(document: Document) -> Table:
    rows = [
        [label, *(cell for end in ends.values() for cell in (end.value, _where(end)))]
        for _, _, label, ends in _ranges(document)
    ]
    return Table(["quantity", "lower", "where", "upper", "where"], rows, "Over the ranges of the parameters:")


def _where(end: Annotated) -> str:
    point = ", ".join(f"{name} = {_short(value)}" for name, value in end.fields["at"].items())
    word = {True: "at", False: "approached at", None: "near"}[end.fields["attained"]]
    return f"{word} {point}" if point else "everywhere"


def _short(value: Value) -> str:
    return value.text(20) or value.decimal(6) or "[{}, {}]".format(*value.enclosure(3) or ())


def _trace_table(document: Document) -> Table:
    steps = document.get("trace", [])
    symbols = steps[-1]["symbols"] if steps else {}
    meanings = ", ".join(f"{symbol} for {name}" for name, symbol in symbols.items() if symbol != name)
    rows = [[step["line"], step["statement"], step["gf"].value] for step in steps]
    title = f"The generating function, with {meanings}:" if meanings else "The generating function:"
    return Table(["line", "after", "function"], rows, title, formulas=True)


def _flat_rows(document: Document) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[entry.quantity, entry.at, entry.value] for entry in _numbers(document)]
    rows += [["mass", key, mass] for key, mass in document.get("masses", {}).items()]
    if document.get("tail") is not None:
        rows.append(["tail", _tail_label(document), document["tail"]])
    for name, own in document.get("marginals", {}).items():
        rows += [[f"mass of {name}", key, mass] for key, mass in own.get("masses", {}).items()]
        rows += [[f"tail of {name}", _tail_label(own), own["tail"]]] if own.get("tail") is not None else []
    for quantity, at, _, ends in _ranges(document):
        rows += [[f"{side} {quantity}", at, end.value] for side, end in ends.items()]
    rows += [[entry.quantity, entry.at, entry.value] for entry in _formulas(document)]
    return rows + [["gf after", step["statement"], step["gf"].value] for step in document.get("trace", ())]
