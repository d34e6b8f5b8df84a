"""Seeded models of the kinds that break samplers, each as an SGCL program and as a log density."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from typing import NamedTuple


class Unknown(NamedTuple):
    """A variable of a log density, with its range; None is no limit. With a `length` it is a vector."""

    low: float | None = None
    high: float | None = None
    discrete: bool = False
    length: int | None = None


class Model(NamedTuple):
    """`statements` read the lists in `data`. The first element of a vector `v` is called `v_0` there."""

    features: tuple[str, ...]
    data: dict[str, list[float]]
    statements: list[str]
    unknowns: dict[str, Unknown]
    log_density: str


REAL, POSITIVE = Unknown(), Unknown(0)


def _normals(rng: random.Random, means: list[float], deviation: float) -> list[float]:
    # Python promises the same numbers in every version for `random` alone.
    scores = (math.sqrt(-2 * math.log(1 - rng.random())) * math.cos(math.tau * rng.random()) for _ in means)
    return [round(mean + deviation * score, 2) for mean, score in zip(means, scores, strict=True)]


def funnel(rng: random.Random, size: int) -> Model:
    """Group effects that differ less than their errors, so the scale has much weight near 0."""
    spread, scale, errors = rng.randint(3, 8), rng.randint(2, 6), [rng.randint(8, 18) for _ in range(size)]
    effects = [_normals(rng, [spread / 2], error)[0] for error in errors]
    statements = [f"mu ~ Normal(0, {spread});", f"tau ~ HalfCauchy({scale});"]
    for j in range(size):
        statements += [f"theta_{j} ~ Normal(mu, tau);", f"observe y[{j}] ~ Normal(theta_{j}, sigma[{j}]);"]
    density = f"-(mu/{spread})**2/2 - log1p((tau/{scale})**2) - {size}*log(tau)"
    density += " - sum(((theta - mu)/tau)**2 + ((y - theta)/sigma)**2)/2"
    unknowns = {"mu": REAL, "tau": POSITIVE, "theta": Unknown(length=size)}
    return Model(("funnel",), {"y": effects, "sigma": [*errors]}, statements, unknowns, density)


def unsigned(rng: random.Random, size: int) -> Model:
    """Only the size of x is measured, which leaves two modes of unequal weight, far apart."""
    centre, size_of_x = rng.randint(2, 9) / 10, rng.randint(2, 4)
    statements = [f"x ~ Normal({centre}, 2);", "for v in y { observe v ~ Normal(abs(x), 1); }"]
    density = f"-((x - {centre})/2)**2/2 - sum((y - abs(x))**2)/2"
    return Model(("modes",), {"y": _normals(rng, [size_of_x] * size, 1)}, statements, {"x": REAL}, density)


def mixture(rng: random.Random, size: int) -> Model:
    """The two means can swap their labels, and the unequal weights make one way a little likelier."""
    share, gap = rng.choice((0.4, 0.45, 0.55, 0.6)), rng.randint(2, 4)
    values = _normals(rng, [gap * (-1) ** (index % 3 == 0) for index in range(min(size, 5))], 1)
    step = f"if flip({share}) {{ observe v ~ Normal(a, 1); }} else {{ observe v ~ Normal(b, 1); }}"
    statements = ["a ~ Normal(0, 5);", "b ~ Normal(0, 5);", f"for v in y {{ {step} }}"]
    density = f"-(a**2 + b**2)/50 + sum(logaddexp(log({share}) - (y - a)**2/2, log(1 - {share}) - (y - b)**2/2))"
    return Model(("modes",), {"y": values}, statements, {"a": REAL, "b": REAL}, density)


def cauchy(rng: random.Random, size: int) -> Model:
    """The density falls as x⁻⁴, so there is a variance but no higher moment."""
    scale, value = rng.randint(1, 4), rng.randint(20, 120) / 10
    statements = ["x ~ Cauchy(0, 1);", f"observe y[0] ~ Cauchy(x, {scale});"]
    density = f"-log1p(x**2) - sum(log1p(((y - x)/{scale})**2))"
    return Model(("heavy-tails",), {"y": [value]}, statements, {"x": REAL}, density)


def regression(rng: random.Random, size: int) -> Model:
    """The predictor is far from 0, so the intercept and the slope lie on a narrow ridge."""
    centre, slope = rng.randint(10, 40), rng.randint(-9, 9) / 10
    points = _normals(rng, [centre] * size, 1)
    data = {"x": points, "y": _normals(rng, [2 + slope * x for x in points], 1)}
    statements = ["a ~ Normal(0, 100);", "b ~ Normal(0, 10);"]
    statements += [f"observe y[{i}] ~ Normal(a + b * x[{i}], 1);" for i in range(size)]
    density = "-(a/100)**2/2 - (b/10)**2/2 - sum((y - a - b*x)**2)/2"
    return Model(("correlated",), data, statements, {"a": REAL, "b": REAL}, density)


def ordered(rng: random.Random, size: int) -> Model:
    """Two means must be in an order that the data contradict, so the weight presses against that limit."""
    gap = rng.randint(2, 8) / 10
    data = {"u": _normals(rng, [gap] * size, 1), "v": _normals(rng, [-gap] * size, 1)}
    statements = ["a ~ Normal(0, 3);", "b ~ Normal(0, 3);", "for w in u { observe w ~ Normal(a, 1); }"]
    statements += ["for w in v { observe w ~ Normal(b, 1); }", "observe a < b;"]
    density = "-(a**2 + b**2)/18 - sum((u - a)**2 + (v - b)**2)/2 + log(heaviside(b - a, 0))"
    return Model(("hard-limits", "correlated"), data, statements, {"a": REAL, "b": REAL}, density)


def endpoint(rng: random.Random, size: int) -> Model:
    """The end of a uniform law is most probably at the largest value seen, and cannot be less."""
    values = [rng.randint(100, 999) / 100 for _ in range(size)]
    statements = ["end ~ Pareto(1, 1);", "for v in y { observe v ~ UniformCont(0, end); }"]
    unknowns = {"end": Unknown(max(values))}
    return Model(("hard-limits", "heavy-tails"), {"y": values}, statements, unknowns, f"-{size + 2}*log(end)")


def changepoint(rng: random.Random, size: int) -> Model:
    """Counts whose rate changes at an unknown step."""
    change, rates = rng.randint(1, size - 1), (rng.randint(3, 8), rng.randint(1, 2))
    counts = [sum(rng.random() < rates[step >= change] / 50 for _ in range(50)) for step in range(size)]
    statements = [f"k ~ UniformInt(1, {size - 1});", "early ~ Exponential(0.25);", "late ~ Exponential(0.25);"]
    for step in range(size):
        arms = (f"{{ observe n[{step}] ~ Poisson({rate}); }}" for rate in ("early", "late"))
        statements.append(f"if k > {step} {' else '.join(arms)}")
    density = (
        "-(early + late)/4 + sum(heaviside(k - t, 0)*(n*log(early) - early) + heaviside(t - k, 1)*(n*log(late) - late))"
    )
    unknowns = {"k": Unknown(1, size - 1, discrete=True), "early": POSITIVE, "late": POSITIVE}
    return Model(("discrete-latent",), {"t": [*range(size)], "n": [*counts]}, statements, unknowns, density)


FAMILIES: tuple[Callable[[random.Random, int], Model], ...] = (
    unsigned,
    regression,
    cauchy,
    funnel,
    ordered,
    changepoint,
    mixture,
    endpoint,
)
