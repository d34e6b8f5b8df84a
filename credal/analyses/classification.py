"""Credal classification: for each case, the classes that a decision rule keeps when a right guess is worth 1."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from gmpy2 import mpq

from exactprob.credal.analyses.decisions import NameSet
from exactprob.credal.analyses.expectations import SolvedExpectations, check_rational, indicators
from exactprob.credal.analyses.parts import UNSEEN, WITHHELD, BoxExpectations, Case, Parts, maximal_classes
from exactprob.credal.analyses.rules import RULES, Expectations, Rule, Truth, verdicts
from exactprob.credal.inference.evidence import MISSING, Finding, Situation
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.network import Network
from exactprob.credal.variables import some_names
from exactprob.notation import tables
from exactprob.support.arguments import check_time_limit, check_word
from exactprob.support.errors import ExactProbError, ImpossibleEvidenceError, LimitError
from exactprob.support.presentation import Tabular
from exactprob.support.progress import report, time_limited

if TYPE_CHECKING:
    from pandas import DataFrame

Gaps = Literal["ignore", "conservative"]
GAPS: tuple[Gaps, ...] = ("ignore", "conservative")


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Tabular):
    """For each case in order, its set of classes and its true label, if it has one.

    A case that failed has the prediction None, and its error in `errors`. Classes that the brackets left undecided
    are in the prediction, and in `undecided`. Both are keyed by the case's position, from 0. A score is None if no
    case counts towards it; failed cases count towards none.
    """

    target: str
    classes: tuple[str, ...]
    rule: Rule
    predictions: list[NameSet | None]
    labels: list[str | None]
    errors: dict[int, ExactProbError]
    undecided: dict[int, NameSet]
    index: Sequence[object] | None
    notes: tuple[str, ...]
    seconds: float

    @property
    def guarantee(self) -> str:
        """Whether each prediction is the rule's own set ("tight"), or some are only proved to contain it ("outer")."""
        return "outer" if self.undecided else "tight"

    @property
    def determinacy(self) -> mpq | None:
        """The share of cases that get one class."""
        sizes = [len(classes) for classes in self.predictions if classes is not None]
        return mpq(sizes.count(1), len(sizes)) if sizes else None

    @property
    def single_accuracy(self) -> mpq | None:
        """Among the labelled cases that get one class, the share that get the right one."""
        return self._score(lambda size: mpq(1), lambda size: size == 1)

    @property
    def set_accuracy(self) -> mpq | None:
        """Among the labelled cases that get several classes, the share whose label is one of them."""
        return self._score(lambda size: mpq(1), lambda size: size > 1)

    @property
    def u65(self) -> mpq | None:
        """The mean of 1.6/k − 0.6/k² for a right set of k classes, and 0 for a wrong one (Zaffalon et al. 2012)."""
        return self._score(lambda size: mpq(8 * size - 3, 5 * size**2))

    @property
    def u80(self) -> mpq | None:
        """The mean of 2.2/k − 1.2/k² for a right set of k classes, and 0 for a wrong one."""
        return self._score(lambda size: mpq(11 * size - 6, 5 * size**2))

    def _score(self, worth: Callable[[int], mpq], counts: Callable[[int], bool] = bool) -> mpq | None:
        pairs = zip(self.predictions, self.labels, strict=True)
        tally = Counter((len(z), label in z) for z, label in pairs if z and label is not None and counts(len(z)))
        earned = sum((count * worth(size) for (size, right), count in tally.items() if right), mpq(0))
        return earned / tally.total() if tally else None

    def to_frame(self) -> DataFrame:
        """One row for each case, with sets of classes, and with the index of the DataFrame that the cases came in."""
        frame = super().to_frame().drop(columns="row")
        frame["prediction"] = self.predictions
        frame["undecided"] = [self.undecided.get(row, NameSet()) for row in range(len(frame))]
        return frame if self.index is None else frame.set_axis(self.index)

    def __repr__(self) -> str:
        failed = f", {len(self.errors):,} failed" * bool(self.errors)
        return f"<Classification of {len(self.predictions):,} cases by {self.rule}{failed}>"


def classify(
    network: Network,
    target: str,
    cases: object,
    *,
    rule: Rule = "maximality",
    missing: Gaps = "ignore",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Classification:
    """The states of `target` that `rule` keeps, for each row of a CSV file, a DataFrame or a list of records.

    A column for the target holds the true labels. An empty cell counts as not observed; with `missing="conservative"`
    the prediction covers each value that it may have had. `time_limit` is for each case.
    """
    started = time.perf_counter()
    check_word("rule", rule, RULES)
    check_word("treatment of missing cells", missing, GAPS)
    check_time_limit(time_limit)
    check_rational(network, "classification")
    node = network[target]
    batch = _read(network, node.name, tables.read_table(cases, list(network)), missing)
    classifier = _Classifier(network, node.name, rule, time_limit)
    predictions: list[NameSet | None] = [None] * len(batch.cases)
    errors, undecided = dict(batch.errors), {}
    for row, case in enumerate(batch.cases):
        report("classifying", row, len(batch.cases))
        if row in errors:
            continue
        outcome = classifier.outcome(case)
        if isinstance(outcome, ExactProbError):
            place = batch.table.place(row)
            errors[row] = type(outcome)(f"row {row + 1}: {outcome.cause}", place)
            continue
        predictions[row], unsure = outcome
        if unsure:
            undecided[row] = unsure
    notes = [*network.notes, *batch.notes]
    if undecided:
        notes.append(f"the brackets leave classes undecided in {len(undecided):,} case(s); these classes are kept")
    return Classification(
        node.name,
        node.states,
        rule,
        predictions,
        batch.labels,
        dict(sorted(errors.items())),
        undecided,
        getattr(cases, "index", None) if hasattr(cases, "iloc") else None,
        tuple(notes),
        time.perf_counter() - started,
    )


class _Batch(NamedTuple):
    table: tables.Table
    cases: list[Case]
    labels: list[str | None]
    errors: dict[int, ExactProbError]
    notes: list[str]


def _read(network: Network, target: str, table: tables.Table, missing: Gaps) -> _Batch:
    columns = table.columns_for(network)
    if table.columns and not columns.keys() - {target} and len(network) > 1:
        table.column(next(name for name in network if name != target))
    codes: dict[str, list[int]] = {}
    errors: dict[int, ExactProbError] = {}
    gap = WITHHELD if missing == "conservative" else UNSEEN
    empty = 0
    for name, column in columns.items():
        codes[name] = own = column.codes(network[name].states)
        for row in [row for row, code in enumerate(own) if code < 0]:
            if own[row] == tables.MISSING:
                own[row], empty = gap, empty + (name != target)
            elif column.cells[row] == str(MISSING):
                own[row] = WITHHELD
            elif row not in errors:
                errors[row] = table.unknown_state(row, column, network[name].states)
    unseen = [UNSEEN] * table.size
    labels = [network[target].states[code] if code >= 0 else None for code in codes.pop(target, unseen)]
    notes = list(table.notes)
    used = {column.heading for column in columns.values()}
    if others := [heading for heading in table.headings if heading not in used]:
        notes.append(f"columns that name no variable were passed over: {some_names(others)}")
    if empty and missing == "ignore":
        notes.append(
            f"{empty:,} empty cell(s) were taken as missing at random; if a value can be the reason for its own "
            "absence, set missing to conservative"
        )
    return _Batch(table, list(zip(*(codes.get(name, unseen) for name in network), strict=True)), labels, errors, notes)


class _Classifier:
    """Independent parts settle most cases. The solver gets the rest, one at a time."""

    def __init__(self, network: Network, target: str, rule: Rule, time_limit: float | None) -> None:
        self._network, self._target, self._rule, self._time_limit = network, target, rule, time_limit
        self._parts = Parts(network, target)
        self.outcome = cache(self._outcome)

    def _outcome(self, case: Case) -> tuple[NameSet, NameSet] | ExactProbError:
        """The classes that stay, and those of them that are undecided."""
        try:
            with time_limited(self._time_limit):
                found = self._verdicts(case)
        except ImpossibleEvidenceError:
            return ImpossibleEvidenceError("the case has probability 0 under every distribution of the network")
        except LimitError as error:
            return error
        states = self._network[self._target].states
        kept = NameSet(states[c] for c, verdict in found.items() if verdict is not False)
        return kept, NameSet(states[c] for c, verdict in found.items() if verdict is None)

    def _verdicts(self, case: Case) -> Mapping[int, Truth]:
        rivals: Sequence[int] = range(self._network[self._target].size)
        expectations: Expectations | None = None
        if (parts := self._parts.of(case)) is not None:
            if not (maximal := maximal_classes(parts)):
                raise ImpossibleEvidenceError("")
            # The two narrower rules keep some maximal class. With two classes, intervals tell as much as dominance.
            narrower = self._rule in ("e-admissibility", "gamma-maximin")
            if len(maximal) == 1 if narrower else (self._rule == "maximality" or len(rivals) in (2, len(maximal))):
                return dict.fromkeys(maximal, True)
            expectations = BoxExpectations.of(parts)
        if expectations is None:
            situation = Situation.of(self._network, self._evidence(case))
            expectations = SolvedExpectations(situation, indicators(self._network, self._target))
        return verdicts(self._rule, expectations, rivals)

    def _evidence(self, case: Case) -> dict[str, Finding]:
        pairs = zip(self._network.nodes, case, strict=True)
        return {node.name: MISSING if code == WITHHELD else node.states[code] for node, code in pairs if code != UNSEEN}
