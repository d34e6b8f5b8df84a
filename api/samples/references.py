"""The proved values with which the draws of one result are compared."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import SupportsFloat

from exactprob.exact.closed.forms import Form
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import exact_value
from exactprob.exact.values import Enclosure, Value
from exactprob.programs.core.operators import Constant
from exactprob.programs.results.posterior import Posterior
from exactprob.samples.draws import name_of
from exactprob.support.errors import ExactProbError, InputError
from exactprob.support.progress import TimeLimitError

LEVELS = ("0.01", "0.05", "0.25", "0.5", "0.75", "0.95", "0.99")

# An enclosure serves as a number if it is narrower than this share of its size: no run of draws could tell.
_WIDEST_ENCLOSURE = 1e-7


@dataclass(frozen=True)
class Reference:
    """A moment is None if it is infinite or not known. `fourth` is central, and `cdf` holds P(X ≤ x) by x.

    `masses` holds the listed values of a discrete result, and `is_possible` tells about any other.
    """

    mean: float | None = None
    variance: float | None = None
    fourth: float | None = None
    cdf: Mapping[float, float] = field(default_factory=dict)
    masses: Mapping[Hashable, float] = field(default_factory=dict)
    is_possible: Callable[[Hashable], bool] = lambda value: True

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(value, SupportsFloat) for value in self.masses)


def results_of(posterior: Posterior, given: Collection[str]) -> dict[str, Posterior]:
    """Each result under its key, or under its variable's name if that is among those `given` and its key is not."""
    if posterior.parameters:
        raise InputError(f"draws need numbers for {', '.join(posterior.parameters)}; give them with settings=")
    named = zip(map(name_of, marginals := posterior.marginals), posterior.variables, marginals.values(), strict=True)
    return {name if name in given and key not in given else key: own for key, name, own in named}


def reference_of(posterior: Posterior) -> Reference:
    """For a posterior with one result."""
    values = posterior.values
    listed = {float(exact_value(x)) if isinstance(x, Form) else x: own for x, own in values.masses.items()}
    masses: dict[Hashable, float] = {x: mass for x, own in listed.items() if (mass := _number(own, 1)) is not None}

    def is_possible(value: Hashable) -> bool:
        if not values.masses:
            return True
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        elif isinstance(value, float):
            # A float cannot name a fraction exactly.
            return not all(isinstance(listed, int) for listed in values.masses) and _number(values.tail) != 0
        try:
            return _number(values.mass(value)) != 0
        except ExactProbError as error:
            return not isinstance(error, InputError)

    if not Reference(masses=masses).is_numeric:
        return Reference(masses=masses, is_possible=is_possible)
    mean = _known(lambda: values.moment(1))
    variance = None if mean is None else _known(lambda: values.moment(2, central=True))
    fourth = None if variance is None else _known(lambda: values.moment(4, central=True))
    return Reference(mean, variance, fourth, _cdf(posterior, mean, variance), masses, is_possible)


def _cdf(posterior: Posterior, mean: float | None, variance: float | None) -> dict[float, float]:
    """Near each quantile. A continuous one costs many values of the cdf, so a normal law's is tried first."""
    values, found, quantiles = posterior.values, {}, set()
    for level in LEVELS:
        if mean is not None and variance and not values.masses:
            guess = NormalDist(mean, math.sqrt(variance)).inv_cdf(float(level))
            guess = round(guess, 3 - math.floor(math.log10(variance) / 2))
            if (chance := _known(partial(values.cdf, guess), 1)) and _is_near(chance, float(level)):
                found[guess] = chance
                continue
        quantiles.add(_known(partial(values.quantile, level)))
    points = sorted(point for point in quantiles if point is not None)
    if not (values.masses and all(isinstance(value, int) for value in values.masses)):
        # A little above each, so that a point mass there is counted however its draws were rounded.
        every = [*points, *found]
        gaps = [min((abs(x - y) for y in every if y != x), default=abs(x) or 1e-30) for x in points]
        points = [x + max(gap / 1000, 4 * math.ulp(x)) for x, gap in zip(points, gaps, strict=True)]
    found |= {x: chance for x in points if (chance := _known(partial(values.cdf, x), 1)) is not None}
    return dict(sorted(found.items()))


def _is_near(chance: float, level: float) -> bool:
    """Whether their odds are within a factor of 2."""
    return chance * (1 - level) < 2 * level * (1 - chance) and level * (1 - chance) < 2 * chance * (1 - level)


def _known(compute: Callable[[], Value | Constant | None], scale: float = 0) -> float | None:
    try:
        return _number(compute(), scale)
    except TimeLimitError:
        raise
    except ExactProbError:
        return None


def _number(value: Value | Constant | None, scale: float = 0) -> float | None:
    if isinstance(value, Form | Ratio):
        value = exact_value(value)
    if isinstance(value, Enclosure) and not (
        value.bounded and value.upper - value.lower <= _WIDEST_ENCLOSURE * max(abs(value.upper), scale, 1e-6)
    ):
        return None
    return number if value is not None and math.isfinite(number := float(value)) else None
