"""The extremes of Σ weight·P(event and given) / P(given) over the distributions of the hidden parents.

Both parts are linear in each hidden parent, so the extremes lie at vertices. With the others at theirs, elimination
leaves one fractional linear program in the hidden parent that has most freedom. Where too many matter for that, the
twin network goes to the solver as a credal network (Zaffalon, Antonucci and Cabañas 2020).
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from gmpy2 import mpq

from exactprob.credal.causal.responses import HiddenParent, Pattern
from exactprob.credal.causal.worlds import Event, Term, Worlds, conjunction, response
from exactprob.credal.inference.query import expectation
from exactprob.credal.limits import MAX_TABLE_ENTRIES, check_size, check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ONE, ZERO, CredalSet
from exactprob.exact.elimination.dense import DenseAlgebra
from exactprob.exact.elimination.passes import eliminate
from exactprob.exact.elimination.plan import Plan
from exactprob.exact.values import RationalValue, Value
from exactprob.support import progress
from exactprob.support.errors import ImpossibleEvidenceError

Group = tuple[str, ...]
# A linear function of the probabilities of patterns.
Form = Mapping[Pattern, mpq]

_IMPOSSIBLE = "what is given has probability 0 in every model that fits the data"
# The solver pays off past so many choices of vertices, unless one hidden parent has very many of its own.
_CHOICES_WORTH_THE_SOLVER = 200
_MOST_DIMENSIONS_FOR_THE_SOLVER = 8


def extremes(
    worlds: Worlds, known: Mapping[Group, Mapping[Pattern, mpq]], terms: Sequence[Term], given: Event
) -> tuple[Value, Value]:
    """Over the models in which `given` has positive probability."""
    joint = [Term(weight, conjunction([event, given])) for weight, event in terms]
    *parts, condition = (_Probability(worlds, list(known), term) for term in (*joint, Term(ONE, given)))
    if not condition.is_possible:
        raise ImpossibleEvidenceError(_IMPOSSIBLE)
    hidden = {
        group: HiddenParent(facts, (p for part in (*parts, condition) for p in part.patterns(group)), worlds.sizes)
        for group, facts in known.items()
    }
    *others, freest = sorted(hidden, key=lambda group: hidden[group].dimension)
    choices = math.prod(hidden[group].vertex_count() for group in others)
    if choices > _CHOICES_WORTH_THE_SOLVER and hidden[freest].dimension <= _MOST_DIMENSIONS_FOR_THE_SOLVER:
        return _by_solver(worlds, hidden, terms, given)
    ends: dict[int, mpq | None] = {1: None, -1: None}
    for done, fixed in enumerate(_choices({group: hidden[group] for group in others})):
        progress.report("bounding the counterfactual", done, choices)
        top, bottom = (_sum(part.form(freest, fixed) for part in side) for side in (parts, [condition]))
        for sign, best in ends.items():
            ends[sign] = _least_ratio(hidden[freest], {p: sign * c for p, c in top.items()}, bottom, best)
    if ends[1] is None or ends[-1] is None:
        raise ImpossibleEvidenceError(_IMPOSSIBLE)
    return RationalValue(ends[1]), RationalValue(-ends[-1])


def _choices(hidden: Mapping[Group, HiddenParent]) -> Iterator[dict[Group, Form]]:
    blocks = [block for parent in hidden.values() for block in parent.blocks]
    for choice in itertools.product(*(block.vertices for block in blocks)):
        points = iter(choice)
        yield {g: parent.probabilities([next(points) for _ in parent.blocks]) for g, parent in hidden.items()}


class _Probability:
    """A term as a sum, over the states of the copies, of a product with one pattern's probability for each group."""

    def __init__(self, worlds: Worlds, groups: Sequence[Group], term: Term) -> None:
        domains = worlds.domains(term.event)
        self._weight = term.weight
        self._sizes = {number: len(states) for number, states in domains.items()}
        self.is_possible = all(domains.values())
        self._tables = {group: worlds.table(group, domains) for group in groups if self.is_possible}
        self._algebra = DenseAlgebra(self._sizes, object)
        self._plans: dict[Group, Plan] = {}

    def patterns(self, group: Group) -> list[Pattern]:
        return list(filter(None, self._tables[group].patterns)) if self.is_possible else []

    def form(self, free: Group, fixed: Mapping[Group, Form]) -> Iterator[tuple[Pattern, mpq]]:
        """The coefficient of each of one group's patterns, given the probabilities of the others'."""
        if not self.is_possible:
            return
        if free not in self._plans:
            scopes = [table.scope for table in self._tables.values()]
            self._plans[free] = plan = Plan.planned(scopes, self._sizes, 100, kept=self._tables[free].scope)
            check_size(plan.entries, MAX_TABLE_ENTRIES, "the elimination across the worlds", "table entries")
        arrays = []
        for group, (scope, patterns) in self._tables.items():
            cells = [self._weight if group == free else ZERO if p is None else fixed[group][p] for p in patterns]
            arrays.append(np.array(cells, object).reshape(1, *(self._sizes[number] for number in scope)))
        coefficients = eliminate(self._plans[free], self._algebra, arrays).ravel().tolist()
        pairs = zip(self._tables[free].patterns, coefficients, strict=True)
        yield from ((pattern, coefficient) for pattern, coefficient in pairs if pattern is not None)


def _sum(forms: Iterator[Iterator[tuple[Pattern, mpq]]]) -> Form:
    total: dict[Pattern, mpq] = defaultdict(mpq)
    for pattern, coefficient in itertools.chain.from_iterable(forms):
        total[pattern] += coefficient
    return total


def _least_ratio(hidden: HiddenParent, top: Form, bottom: Form, best: mpq | None) -> mpq | None:
    """The least of `best` and top/bottom where bottom > 0. Wherever bottom is 0, so is top.

    Dinkelbach's method: a ratio below τ exists if and only if min(top − τ·bottom) < 0, and the minimiser has one.
    """

    def parts_at_least(top_weight: mpq, bottom_weight: mpq) -> tuple[mpq, mpq]:
        costs = {p: top_weight * top.get(p, ZERO) + bottom_weight * bottom.get(p, ZERO) for p in (*top, *bottom)}
        found = hidden.probabilities(hidden.least(costs))
        above, below = (sum((c * found[p] for p, c in form.items()), ZERO) for form in (top, bottom))
        return above, below

    if best is None:
        above, below = parts_at_least(ZERO, -ONE)
        if not below:
            return None
        best = above / below
    while True:
        above, below = parts_at_least(ONE, -best)
        if above >= best * below:
            return best
        best = above / below


def _by_solver(
    worlds: Worlds, hidden: Mapping[Group, HiddenParent], terms: Sequence[Term], given: Event
) -> tuple[Value, Value]:
    copies = list(worlds.domains(dict.fromkeys(itertools.chain(given, *(term.event for term in terms)), frozenset())))
    nodes = [node for group, parent in hidden.items() for node in _twin_nodes(worlds, copies, group, parent)]
    asked = sorted({number for term in terms for number in term.event})

    def value(*states: str) -> mpq:
        state = dict(zip(asked, map(int, states), strict=True))
        return sum((w for w, event in terms if all(state[n] in allowed for n, allowed in event.items())), ZERO)

    evidence = {str(number): sorted(map(str, states)) for number, states in given.items()}
    try:
        bounds = expectation(Network.trusted(nodes), list(map(str, asked)), value, evidence, time_limit=None)
    except ImpossibleEvidenceError:
        raise ImpossibleEvidenceError(_IMPOSSIBLE) from None
    return bounds.lower_value, bounds.upper_value


def _twin_nodes(worlds: Worlds, copies: Sequence[int], group: Group, parent: HiddenParent) -> Iterator[Node]:
    """A root whose states are the response functions that the vertices use, and the copies that follow them."""
    mixtures = [parent.mixture(points) for points in parent.vertices()]
    functions = list(dict.fromkeys(frozenset(function.items()) for mixture in mixtures for _, function in mixture))
    check_table_entries(len(mixtures) * len(functions), f"the hidden parent of {', '.join(group)}")
    vertices = []
    for mixture in mixtures:
        masses = dict.fromkeys(functions, ZERO)
        for mass, function in mixture:
            masses[frozenset(function.items())] += mass
        vertices.append(tuple(masses.values()))
    root = f"hidden {group[0]}"
    yield Node(root, tuple(map(str, range(len(functions)))), (), (CredalSet.trusted(vertices),))
    for number in copies:
        if (copy := worlds.copies[number]).variable in group:
            size = worlds.sizes[copy.variable]
            sure = [CredalSet.vacuous(size, [state]) for state in range(size)]
            ranges = [range(worlds.sizes[worlds.copies[above].variable]) for above in copy.parents]
            check_table_entries(len(functions) * math.prod(map(len, ranges)) * size, f"variable {copy.variable!r}")
            asked = [
                response(copy, dict(zip(copy.parents, joint, strict=True))) for joint in itertools.product(*ranges)
            ]
            # A response that no pattern holds cannot matter.
            rows = [sure[function.get(one, 0)] for function in map(dict, functions) for one in asked]
            heading = str(number), tuple(map(str, range(size)))
            if copy.forced is None:
                yield Node(*heading, (root, *map(str, copy.parents)), tuple(rows))
            else:
                yield Node(*heading, (), (sure[copy.forced],))
