"""Local search over vertex choices (after da Rocha, Cozman and de Campos 2003), for many starts at once, in floats."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.search.model import Model

PAPER_SWEEPS = 20
_ENTRIES_AT_ONCE = 2**21
_NO_POSTERIOR = 2.0
_LEAST_GAIN = 1e-12


class Climb(NamedTuple):
    policies: np.ndarray
    posteriors: np.ndarray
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
    policies, posteriors, sweeps, converged = zip(*parts, strict=True)
    return Climb(np.concatenate(policies), np.concatenate(posteriors), max(sweeps), all(converged))


def _climb(model: Model, events: np.ndarray, policies: np.ndarray, most_sweeps: int) -> Climb:
    posteriors = _posteriors(model, events, policies)
    active = np.arange(len(policies) if model.slots else 0)
    sweeps = 0
    while len(active) and sweeps < most_sweeps:
        sweeps += 1
        moved = _swept(model, events[active] - posteriors[active, None], policies[active])
        if (moved == policies[active]).all():
            return Climb(policies, posteriors, sweeps, True)
        reached = _posteriors(model, events[active], moved)
        better = reached < posteriors[active]
        gaining = reached < posteriors[active] * (1 - _LEAST_GAIN)
        policies[active[better]], posteriors[active[better]] = moved[better], reached[better]
        active = active[gaining]
    return Climb(policies, posteriors, sweeps, not len(active))


def _posteriors(model: Model, events: np.ndarray, policies: np.ndarray) -> np.ndarray:
    masses = np.broadcast_to(model.masses(model.tables(policies, floats=True)), events.shape)
    totals = masses.sum(axis=1)
    return np.divide((masses * events).sum(axis=1), totals, out=np.full(len(totals), _NO_POSTERIOR), where=totals > 0)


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
