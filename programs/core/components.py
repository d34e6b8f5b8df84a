"""The parts of a program that share no variable, so that their weights multiply."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from exactprob.programs.core.expressions import Names, variables_of
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Observe,
    ObserveValue,
    While,
    distinct_statements,
    own_reads,
)
from exactprob.programs.core.supports import Kind


class Component(NamedTuple):
    """The positions of some top-level statements, and all their variables."""

    places: Sequence[int]
    variables: set[str]


def hard_components(block: Block) -> list[Component]:
    """Those that may have no closed form: with a loop, or with an observation and a variable that is not finite.

    Cost: nearly linear, by merging the smaller of two components into the larger.
    """
    touched: dict[int, Names] = {}
    looping, observing, infinite = set[int](), set[int](), set[int]()
    for key, top in dict(zip(map(id, block), block, strict=True)).items():
        if type(top) is Observe:
            touched[key] = variables_of(top.condition)
            observing.add(key)
            continue
        names: set[str] = set()
        for own in distinct_statements((top,)):
            if type(own) is Observe:
                names |= variables_of(own.condition)
                observing.add(key)
                continue
            names |= own_reads(own)
            if isinstance(own, Assign):
                names.add(own.target)
                infinite.update([key] if own.support and own.support.kind != Kind.FINITE else [])
            looping.update([key] if isinstance(own, (While, ObserveValue)) else [])
        touched[key] = frozenset(names)
    if not looping and not (infinite and observing):
        return []

    owners: dict[str, set[str]] = {}
    for group in set(touched.values()):
        known = sorted({id(own): own for name in group for own in [owners.setdefault(name, {name})]}.values(), key=len)
        for smaller in known[:-1]:
            known[-1] |= smaller
            owners.update(dict.fromkeys(smaller, known[-1]))
    homes = {key: id(owners[min(names)]) if names else key for key, names in touched.items()}
    hard = {homes[key] for key in looping} | ({homes[key] for key in infinite} & {homes[key] for key in observing})
    variables: dict[int, set[str]] = {home: set() for home in homes.values() if home in hard}
    for key, group in touched.items():
        variables.get(homes[key], set()).update(group)
    if len(set(homes.values())) == 1:
        return [Component(range(len(block)), own) for own in variables.values()]
    places: defaultdict[int, list[int]] = defaultdict(list)
    for place, top in enumerate(block):
        places[homes[id(top)]].append(place)
    return [Component(places[home], own) for home, own in variables.items()]
