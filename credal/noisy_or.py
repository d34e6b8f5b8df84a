"""The noisy-OR, as a chain of small tables in place of one that doubles with each cause.

    P(absent | causes) = (1 − leak) · Π (1 − strength of each cause in its state)

Link k of the chain is present if the leak or one of the first k causes has produced the effect. Each strength stands in
exactly one row, so an interval for it means one unknown number, whatever the other causes do.
"""

from __future__ import annotations

from collections.abc import Mapping

from exactprob.credal.nodes import to_name
from exactprob.credal.variables import Variable
from exactprob.notation.containers import labelled_entries
from exactprob.support.errors import InputError


def noisy_or(
    name: str, causes: Mapping[str, object], leak: object = 0, *, present: str = "yes", absent: str = "no"
) -> list[Variable]:
    """The variables for `Network` that make `name` a noisy-OR: itself, last, and one before it for each cause.

    `causes` gives each parent's chance of producing the effect: a number, a (lower, upper) pair, or a dict of those by
    the parent's states. A bare strength is for the parent's state `present`. `leak` is the chance with no cause.

    >>> [variable.name for variable in noisy_or("Fever", {"Flu": (0.7, 0.9), "Cold": {"severe": 0.4}})]
    ['Fever, from the leak', 'Fever, up to Flu', 'Fever']
    """
    if (labelled := labelled_entries(causes)) is None:
        raise TypeError(f"the causes must map each parent to its strength, got {type(causes).__name__}")
    if not labelled:
        raise InputError("a noisy-OR needs at least one cause")
    off, on = states = to_name(absent, "a state"), to_name(present, "a state")
    chain = [Variable(f"{name}, from the leak", states, rows={off: (0, 1), on: leak})]
    for count, (cause, strength) in enumerate(labelled, 1):
        by_state = [(on, strength)] if (by := labelled_entries(strength)) is None else by
        rows = _Rows({(off, state): {off: (0, 1), on: chance} for state, chance in by_state}, on)
        link = name if count == len(labelled) else f"{name}, up to {cause}"
        chain.append(Variable(link, states, [chain[-1].name, to_name(cause, "a cause")], rows))
    return chain


class _Rows(dict[tuple[object, object], object]):
    """Where no strength applies, a link is as the one before it."""

    def __init__(self, rows: Mapping[tuple[object, object], object], present: str) -> None:
        super().__init__(rows)
        self._present = present

    def __missing__(self, states: tuple[object, object]) -> list[int]:
        return [0, 1] if states[0] == self._present else [1, 0]
