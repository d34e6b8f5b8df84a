"""Causal models as users build and ask them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.causal.responses import Block, c_factor, tied
from exactprob.credal.causal.solving import Group, extremes
from exactprob.credal.causal.worlds import Event, Term, Worlds, conjunction
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.inference.results import Bounds
from exactprob.credal.nodes import find_state, to_name
from exactprob.credal.sets import ONE, listed
from exactprob.credal.structures import Parents, Records, coded_records, declared_states, parents_of, records_table
from exactprob.credal.variables import topological_order
from exactprob.exact.values import Enclosure, RationalValue, Value
from exactprob.notation.containers import entries, labelled_entries
from exactprob.notation.tables import MISSING, equal_state, state_name
from exactprob.support.arguments import check_time_limit
from exactprob.support.errors import InputError, suggestion
from exactprob.support.presentation import Presentable
from exactprob.support.progress import time_limited

# The states that an effect compares, if none are named.
_CONTRASTS = (("1", "0"), ("true", "false"), ("yes", "no"))


class Counterfactual(NamedTuple):
    """An event in the world where an action was taken. `had` makes one."""

    action: Mapping[object, object]
    event: Mapping[object, object]


def had(action: Mapping[str, object], event: Mapping[str, object]) -> Counterfactual:
    """The event that each variable of `event` has its state, or one of a list, had `action` set these states."""
    return Counterfactual(_assignment(action, "the action"), _assignment(event, "the event"))


def _assignment(given: object, what: str) -> dict[object, object]:
    if (pairs := labelled_entries(given)) is None:
        raise TypeError(f"{what} must map variables to states, got {type(given).__name__}")
    return dict(pairs)


def causal_model(
    structure: object,
    data: object,
    confounded: Iterable[Iterable[str]] = (),
    *,
    states: Mapping[str, object] | None = None,
    counts: str | None = None,
) -> CausalModel:
    """All structural causal models with this graph that produce the frequencies in `data`.

    `structure`, `data`, `states` and `counts` are as for `imprecise_dirichlet`, with no cell missing. Each group in
    `confounded` shares a hidden cause.

    >>> model = causal_model({"X": [], "Y": ["X"]}, {(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3}, [("X", "Y")])
    >>> model.effect("X", "Y")
    <Bounds [-1/4, 3/4], tight>
    """
    parents = parents_of(structure)
    table, counts = records_table(data, list(parents), counts)
    records = coded_records(table, parents, declared_states(structure, states), counts)
    for name, codes in records.codes.items():
        if MISSING in codes:
            cause = "the cell is missing, and a causal model needs complete records"
            raise table.error(codes.index(MISSING), table.column(name), cause)
    return CausalModel(parents, records, confounded)


class CausalModel(Presentable):
    """What `causal_model` returns. `groups` holds the variables of each hidden parent."""

    def __init__(self, parents: Parents, records: Records, confounded: Iterable[Iterable[str]]) -> None:
        self._parents, self._states = parents, records.states
        self._sizes = {name: len(states) for name, states in records.states.items()}
        self._order = topological_order(parents)
        self.groups, merged = self._grouped(confounded)
        self._is_outer = bool(merged)
        merging = (f"The groups within {', '.join(g)} overlap and were merged, so bounds are outer." for g in merged)
        self.notes = (*records.notes, *merging)
        counts = records.tally(list(parents))
        if not counts:
            raise InputError("the data has no records")
        self.total: mpq = sum(counts.values(), mpq(0))
        self._known = {group: c_factor(group, parents, self._sizes, counts) for group in self.groups}
        for group, known in self._known.items():
            # One variable alone can respond to each context as the data says.
            blocks = (Block({p: known[p] for p in patterns}, [], self._sizes) for patterns in tied(known))
            if group[1:] and not all(block.program.is_feasible for block in blocks):
                raise InputError(
                    f"the graph cannot produce this data: no hidden cause of {', '.join(group)} gives these "
                    "frequencies; an arc or a confounder is missing, or a small sample breaks a constraint by chance"
                )

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        return MappingProxyType(self._parents)

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        return MappingProxyType(self._states)

    def __repr__(self) -> str:
        confounded = sum(len(group) > 1 for group in self.groups)
        return f"<CausalModel of {len(self._parents):,} variables and {confounded:,} confounded group(s)>"

    def _grouped(self, confounded: Iterable[Iterable[str]]) -> tuple[tuple[Group, ...], list[Group]]:
        """Every variable's group, and those groups that only a merger made."""
        given = [
            frozenset(map(self._name, _unordered(group, "a group of confounded variables")))
            for group in _unordered(confounded, "the confounded groups")
        ]
        homes = {name: frozenset([name]) for name in self._order}
        for group in given:
            if len(group) < 2:
                raise InputError(f"a confounded group needs two variables or more, not {sorted(group)}")
            whole = group.union(*(homes[name] for name in group))
            homes |= dict.fromkeys(whole, whole)
        members = defaultdict(list)
        for name in self._order:
            members[homes[name]].append(name)
        merged = [tuple(names) for group, names in members.items() if names[1:] and group not in given]
        return tuple(map(tuple, members.values())), merged

    def probability(
        self,
        *events: Counterfactual | Mapping[str, object],
        given: object = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> Bounds:
        """The bounds on the probability that all `events` hold. A dict is an event in the world that was observed.

        `given` is such an event too, or a list of them.
        """
        worlds = self._worlds()
        event, texts = self._event(worlds, events)
        if not event:
            raise InputError("give at least one event, as had(action, event) or as a dict")
        quantity = f"P({', '.join(name + ' = ' + ' or '.join(states) for name, states in texts)})"
        return self._bounds(quantity, worlds, [Term(ONE, event)], given, time_limit)

    def effect(
        self,
        cause: str,
        outcome: str,
        *,
        treated: object = None,
        control: object = None,
        state: object = None,
        given: object = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> Bounds:
        """The bounds on P(outcome = state | do(cause = treated)) − P(outcome = state | do(cause = control)).

        By default the states are 1 and 0, True and False, or yes and no. `given` is as in `probability`, so
        `{cause: treated}` gives the effect on the treated.
        """
        cause, outcome = self._name(cause), self._name(outcome)
        treated, control = self._contrast(cause, treated, control)
        state = self._usual(outcome, 0, "the state of interest, as state") if state is None else state
        worlds = self._worlds()
        (high, texts), (low, _) = (self._event(worlds, [had({cause: x}, {outcome: state})]) for x in (treated, control))
        quantity = f"effect of {cause} = {treated} against {control} on P({outcome} = {' or '.join(texts[0][1])})"
        return self._bounds(quantity, worlds, [Term(ONE, high), Term(-ONE, low)], given, time_limit)

    def _contrast(self, cause: str, treated: object, control: object) -> tuple[str, str]:
        states = self._states[cause]
        named = [None if state is None else states[self._state(cause, state)] for state in (treated, control)]
        if len(states) == 2 and named.count(None) == 1:
            (other,) = set(states) - set(named)
            named = [other if state is None else state for state in named]
        what = "the states to compare, as treated and control"
        first, second = (self._usual(cause, side, what) if s is None else s for side, s in enumerate(named))
        if first == second:
            raise InputError(f"the effect compares {cause} = {first} with itself; name both treated and control")
        return first, second

    def _usual(self, name: str, side: int, what: str) -> str:
        states = self._states[name]
        for word in (contrast[side] for contrast in _CONTRASTS):
            found = [state for state in states if state.casefold() == word or equal_state(word, [state]) == 0]
            if len(found) == 1:
                return found[0]
        raise InputError(f"{name!r} has the states {list(states[:8])}; name {what}")

    def _worlds(self) -> Worlds:
        return Worlds({name: self._parents[name] for name in self._order}, self._sizes)

    def _name(self, variable: object) -> str:
        if (name := to_name(variable, "a variable")) not in self._parents:
            raise InputError(f"there is no variable {name[:80]!r}{suggestion(name, self._parents)}")
        return name

    def _state(self, name: str, state: object) -> int:
        if _options(state) is not None:
            raise TypeError(f"{name!r} must be set to one state, got {state!r:.60}")
        return find_state(name, self._states[name], state_name(state))

    def _event(self, worlds: Worlds, events: Iterable[object]) -> tuple[Event, list[tuple[str, list[str]]]]:
        """The conjunction of some events, and the name and the states of each of its parts."""
        parts, texts = [], []
        for given in events:
            action, event = given if isinstance(given, Counterfactual) else ({}, _assignment(given, "an event"))
            forced = {self._name(name): self._state(self._name(name), state) for name, state in action.items()}
            world = ", ".join(f"{name}={self._states[name][state]}" for name, state in forced.items())
            for variable, states in event.items():
                name, options = self._name(variable), _options(states)
                allowed = frozenset(self._state(name, state) for state in ([states] if options is None else options))
                if not allowed:
                    raise InputError(f"the event allows no state of {name!r}")
                parts.append(worlds.event(forced, {name: allowed}))
                shown = [self._states[name][state] for state in sorted(allowed)]
                texts.append((f"{name}[{world}]" if world else name, shown))
        return conjunction(parts), texts

    def _bounds(
        self, quantity: str, worlds: Worlds, terms: Sequence[Term], given: object, time_limit: float | None
    ) -> Bounds:
        check_time_limit(time_limit)
        is_several = isinstance(given, list | tuple) and not isinstance(given, Counterfactual)
        condition, texts = self._event(
            worlds, listed(given, "given") if is_several else [] if given is None else [given]
        )
        evidence: dict[str, list[str]] = {}
        for name, states in texts:
            evidence[name] = [state for state in states if state in evidence.get(name, states)]
        started = time.perf_counter()
        with time_limited(time_limit):
            lower, upper = extremes(worlds, self._known, terms, condition)
        is_bracket = isinstance(lower, Enclosure) or isinstance(upper, Enclosure)
        if self._is_outer:
            lower, upper = _outer_end(lower, "lower"), _outer_end(upper, "upper")
        return Bounds(
            quantity,
            lower,
            upper,
            guarantee="outer" if self._is_outer else "bracket" if is_bracket else "tight",
            evidence={name: " or ".join(states) for name, states in evidence.items()},
            parameters={},
            mode="exact",
            method="auto",
            iterations=None,
            converged=None,
            notes=self.notes,
            seconds=time.perf_counter() - started,
        )


def _outer_end(value: Value, end: str) -> Value:
    return RationalValue(getattr(value, end)) if isinstance(value, Enclosure) else value


def _unordered(items: object, what: str) -> list[object]:
    return list(items) if isinstance(items, set | frozenset) else listed(items, what)


def _options(states: object) -> list[object] | None:
    return list(states) if isinstance(states, set | frozenset) else entries(states)
