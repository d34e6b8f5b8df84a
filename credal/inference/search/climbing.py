"""Local search over vertex choices (after da Rocha, Cozman and de Campos 2003), for many starts at once, in floats."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.search.model import Model

PAPER_SWEEPS = 20
_ENTRIES_AT_ONCE = 2**21
_CERTAIN = 1e300
_LEAST_GAIN = 1e-12


class Climb(NamedTuple):
    policies: np.ndarray
    odds: np.ndarray
    sweeps: int
    converged: bool


def climb(model: Model, events: np.ndarray, starts: np.ndarray, most_sweeps: int = PAPER_SWEEPS) -> Climb:
    """From each start, lower the posterior probability of the matching row of `events`, an indicator of states.

    A sweep gives each factor in turn its best alternatives, with the others fixed. It minimises E[(1[event] − μ)·1[e]]
    for the posterior μ so far, which is linear in each factor and negative exactly where the posterior is below μ.
    """
    batch = max(1, _ENTRIES_AT_ONCE // (model.tree.entries + model.alternatives))
    parts = [
        _climb(model, events[first : first + batch], starts[first : first + batch].copy(), most_sweeps)
        for first in range(0, len(starts), batch)
    ]
    policies, odds, sweeps, converged = zip(*parts, strict=True)
    return Climb(np.concatenate(policies), np.concatenate(odds), max(sweeps), all(converged))


def _climb(model: Model, events: np.ndarray, policies: np.ndarray, most_sweeps: int) -> Climb:
    odds = _odds(model, events, policies)
    active = np.arange(len(policies) if model.slots else 0)
    sweeps = 0
    while len(active) and sweeps < most_sweeps:
        sweeps += 1
        moved = _swept(model, _objectives(events[active], odds[active]), policies[active])
        if (moved == policies[active]).all():
            return Climb(policies, odds, sweeps, True)
        reached = _odds(model, events[active], moved)
        better = reached < odds[active]
        gaining = reached < odds[active] * (1 - _LEAST_GAIN)
        policies[active[better]], odds[active[better]] = moved[better], reached[better]
        active = active[gaining]
    return Climb(policies, odds, sweeps, not len(active))


def _odds(model: Model, events: np.ndarray, policies: np.ndarray) -> np.ndarray:
    """Unlike a probability, odds keep their precision near certainty. They are infinite if there is no posterior."""
    masses = model.masses(model.tables(policies, floats=True))
    inside, outside = (masses * events).sum(axis=1), (masses * (1 - events)).sum(axis=1)
    divisor = np.maximum(outside, inside / _CERTAIN)
    return np.divide(inside, divisor, out=np.full(len(inside), np.inf), where=divisor > 0)


def _objectives(events: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """1[event] − μ. With no posterior yet, any probability of the evidence is a gain."""
    possible = np.isfinite(odds)
    finite = np.where(possible, odds, 0)[:, None]
    return np.where(possible[:, None], np.where(events, 1, -finite) / (1 + finite), -1)


def _swept(model: Model, objectives: np.ndarray, policies: np.ndarray) -> np.ndarray:
    def improve(index: int, rest: np.ndarray) -> np.ndarray | None:
        factor, slot = model.factors[index], model.slots[index]
        rows, _, states = factor.shape
        costs = factor.by_choice(factor.floats @ rest.reshape(-1, rows, states).transpose(1, 2, 0)).transpose(2, 0, 1)
        current = costs[np.arange(len(costs))[:, None], np.arange(costs.shape[1]), policies[:, slot]]
        gains = costs.min(axis=2) < current
        if not gains.any():
            return None
        policies[:, slot] = np.where(gains, costs.argmin(axis=2), policies[:, slot])
        return model.table(index, policies, floats=True)

    model.tree.sweep([*model.tables(policies, floats=True), objectives], model.slots, improve)
    return policies
