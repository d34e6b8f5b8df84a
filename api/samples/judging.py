"""From draws and proved values to a verdict."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, SupportsFloat, cast

import numpy as np

from exactprob.programs.results.posterior import Posterior
from exactprob.samples.checks import Check, Sample
from exactprob.samples.draws import (
    Entries,
    Floats,
    aligned,
    as_floats,
    chains_by_name,
    checked_weights,
    is_missing,
    named_parts,
)
from exactprob.samples.limits import FALSE_ALARM_RATE, FEWEST_EFFECTIVE_DRAWS, checked_rate
from exactprob.samples.references import Reference, reference_of, results_of
from exactprob.support.errors import InputError
from exactprob.support.presentation import Drawable

Outcome = Literal["pass", "wrong", "nan", "too-few"]

_MOST_MASSES = 20
_MOST_UNLISTED_VALUES = 20
# Draws in single precision are this far from the fractions that they stand for.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Judgement:
    """The verdict on one result. `cause` says why it fails."""

    outcome: Outcome
    cause: str = ""
    checks: Sequence[Check] = ()
    sample: Sample | None = field(default=None, repr=False)
    deviation: float | None = None

    @property
    def effective_draws(self) -> float:
        return self.sample.effective if self.sample else 0.0

    @property
    def smallest_bias(self) -> str:
        """What these draws would have shown nine times in ten."""
        for check in self.checks:
            if check.quantity == "mean" and self.deviation:
                return f"a shift of {check.detectable / self.deviation:.2g} sd"
        return f"an error of {self.largest_error:.2g} in a probability"

    @property
    def largest_error(self) -> float:
        """The most by which one of the probabilities could be off, and still pass one time in ten."""
        return max((check.detectable for check in self.checks if check.at is not None), default=0)


@dataclass(frozen=True)
class SampleReport(Drawable):
    """What a comparison of draws found, by the name of each result. It is true if they all pass."""

    results: Mapping[str, Judgement]
    false_alarm_rate: float

    @property
    def ok(self) -> bool:
        return all(result.outcome == "pass" for result in self.results.values())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        verdict = "The draws match the posterior." if self.ok else "The draws do not match the posterior."
        lines = [f"{verdict} A right sampler fails at most 1 time in {1 / self.false_alarm_rate:,.0f}."]
        for name, result in self.results.items():
            if not result.checks:
                lines.append(f"  {name}: {result.cause}")
                continue
            power = f"{result.effective_draws:,.0f} effective draws, which would show {result.smallest_bias}"
            count = f"{len(result.checks)} check{'s' * (len(result.checks) > 1)}"
            lines.append(f"  {name} {'passes' if result.outcome == 'pass' else 'fails some of'} {count}, with {power}")
            failures = [_described(check) for check in result.checks if not check.passes] or [result.cause]
            lines += [f"    {failure}" for failure in failures if failure]
        return "\n".join(lines)

    def _repr_html_(self) -> None:  # type: ignore[override]
        """Jupyter shows the text."""


def compare_samples(
    posterior: Posterior,
    samples: object,
    weights: object = None,
    *,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    min_effective_draws: float = FEWEST_EFFECTIVE_DRAWS,
) -> SampleReport:
    """Compare draws with a posterior's means, variances, quantiles and masses.

    `samples` is a list of draws, one row of them for each chain, a dict or DataFrame of those by name, or ArviZ's data.
    """
    if not isinstance(posterior, Posterior):
        raise TypeError(f"expected a Posterior first and then the draws, got {type(posterior).__name__}")
    rate, parts = checked_rate(false_alarm_rate), named_parts(samples) or {}
    if not min_effective_draws >= 0:
        raise InputError(f"min_effective_draws must be at least 0, not {min_effective_draws}")
    results, weights = results_of(posterior, parts), aligned(weights, samples)
    if (
        len(results) == len(parts) == 1
        and min(parts) not in (min(results), min(results).partition("[")[0])
        and not _is_variable(min(parts), posterior)
    ):
        # A model's only result need not have a name.
        (samples,) = parts.values()
    chains = chains_by_name(samples, list(results))
    references = {name: reference_of(result) for name, result in results.items()}
    return judge_draws(references, chains, weights, rate, min_effective_draws)


def _is_variable(name: str, posterior: Posterior) -> bool:
    try:
        return bool(posterior.marginal(name))
    except InputError:
        return False


def judge_draws(
    references: Mapping[str, Reference],
    chains: Mapping[str, Entries],
    weights: object,
    rate: float,
    fewest: float = FEWEST_EFFECTIVE_DRAWS,
) -> SampleReport:
    """The rate is shared equally among the results, and then among the two sides of each one's checks."""
    share = rate / len(references)
    return SampleReport(
        {
            name: _judged(name, reference, chains[name], checked_weights(weights, chains[name].shape), share, fewest)
            for name, reference in references.items()
        },
        rate,
    )


def _judged(name: str, reference: Reference, draws: Entries, weights: Floats, rate: float, fewest: float) -> Judgement:
    if draws.size < max(fewest, 8):
        return Judgement("too-few", f"there are {draws.size:,} draws, and at least {max(fewest, 8):,.0f} are needed")
    values, labels = _coded(name, reference, draws)
    if count := int((~np.isfinite(values)).sum()):
        return Judgement("nan", f"{count:,} of the draws {'is' if count == 1 else 'are'} NaN, infinite or missing")
    if not np.isfinite(weights).all():
        return Judgement("nan", "the weights are NaN, infinite or all 0")
    codes = {label: code for code, label in labels.items()}
    masses = {codes[label]: mass for label, mass in reference.masses.items()}
    likeliest = sorted(sorted(masses, key=masses.__getitem__, reverse=True)[:_MOST_MASSES])
    surprise = math.log(2 * (3 + len(likeliest) + len(reference.cdf)) / rate)
    sample = Sample(values, weights)
    if cause := _stuck(sample, masses, reference, surprise):
        return Judgement("too-few", cause, sample=sample)
    if sample.effective < fewest:
        cause = f"the {draws.size:,} draws count as {sample.effective:,.0f}, and at least {fewest:,.0f} are needed"
        return Judgement("too-few", cause, sample=sample)
    checks = _moment_checks(sample, reference, surprise)
    for point, chance in reference.cdf.items():
        checks.append(sample.probability(f"P({name} <= {point:.6g})", point, values <= point, chance, surprise))
    for code in likeliest:
        quantity = f"P({name} = {labels[code]})"
        checks.append(sample.probability(quantity, labels[code], values == code, masses[code], surprise))
    if not checks:
        raise InputError(f"the posterior of {name} is not known closely enough to judge draws")
    cause = next((_described(check) for check in checks if not check.passes), "")
    cause = cause or _impossible(np.unique(values[weights > 0]).tolist(), labels, reference)
    return Judgement(
        "wrong" if cause else "pass", cause, checks, sample, reference.variance and reference.variance**0.5
    )


def _coded(name: str, reference: Reference, draws: Entries) -> tuple[Floats, dict[float, Hashable]]:
    """The draws as floats, and the listed value or the text that each such float stands for."""
    if not reference.is_numeric:
        texts = [None if is_missing(draw) else str(draw) for draw in draws.flat]
        labels = [*reference.masses, *sorted({text for text in texts if text} - {*map(str, reference.masses)})]
        codes = {str(label): float(code) for code, label in enumerate(labels)}
        values = np.array([codes.get(text, math.nan) if text is not None else math.nan for text in texts])
        return values.reshape(draws.shape), {float(code): label for code, label in enumerate(labels)}
    values = as_floats(draws, f"the draws of {name}")
    listed = {float(cast(SupportsFloat, value)): value for value in reference.masses}
    if len(fractions := np.array(sorted(listed))) and (fractions % 1).any():
        nearest = fractions[np.searchsorted((fractions[1:] + fractions[:-1]) / 2, values)]
        values = np.where(abs(values - nearest) <= _ROUNDING * abs(nearest), nearest, values)
    return values, listed


def _stuck(sample: Sample, masses: Mapping[float, float], reference: Reference, surprise: float) -> str:
    """A chain with one value is stuck, unless that value is so likely that a right chain could keep it."""
    for number, (chain, weights) in enumerate(zip(sample.values, sample.weights, strict=True)):
        if np.ptp(chain) == 0 and weights.any():
            value = float(chain[0])
            # A continuous result may have a point mass, of at most the rise of its cdf around this value.
            below = max((chance for x, chance in reference.cdf.items() if x < value), default=0)
            above = min((chance for x, chance in reference.cdf.items() if x >= value), default=1)
            length = sample.effective / len(sample.values)
            if masses.get(value, above - below) ** length < math.exp(-surprise) / len(sample.values):
                return f"{f'chain {number}' if len(sample.values) > 1 else 'the chain'} is stuck at one value"
    return ""


def _moment_checks(sample: Sample, reference: Reference, surprise: float) -> list[Check]:
    """A moment is tested only if its own variance is finite."""
    mean, variance, fourth = reference.mean, reference.variance, reference.fourth
    if mean is None or variance is None:
        return []
    if not variance:
        got, allowed = max(sample.values[sample.weights > 0], key=lambda x: abs(x - mean)), _ROUNDING * abs(mean)
        return [Check("the value", mean, float(got), mean - allowed, mean + allowed, allowed)]
    checks = [sample.mean("mean", sample.values, mean, variance, surprise)]
    # The square of a fair coin's deviation is constant.
    if fourth is not None and fourth - variance**2 > _ROUNDING * fourth:
        with np.errstate(over="ignore"):
            squares = (sample.values - mean) ** 2
        checks.append(sample.mean("variance", squares, variance, fourth - variance**2, surprise))
    return checks


def _impossible(values: Sequence[float], labels: Mapping[float, Hashable], reference: Reference) -> str:
    drawn = [labels.get(value, value) for value in values] if reference.masses else []
    unlisted = [value for value in drawn if value not in reference.masses]
    suspects = [value for value in drawn if reference.masses.get(value) == 0]
    suspects += (
        unlisted[: _MOST_UNLISTED_VALUES // 2] + unlisted[_MOST_UNLISTED_VALUES // 2 :][-_MOST_UNLISTED_VALUES // 2 :]
    )
    return next((f"{value} was drawn, and is impossible" for value in suspects if not reference.is_possible(value)), "")


def _described(check: Check) -> str:
    size = max(abs(check.expected), abs(check.got)) / ((check.most - check.least) or math.inf)
    digits = 3 + min(max(int(math.log10(size)), 0), 14) if 0 < size < math.inf else 6
    got, expected, least, most = (f"{x:.{digits}g}" for x in (check.got, check.expected, check.least, check.most))
    return f"{check.quantity} is {got}, expected {expected} (from {least} to {most} passes)"
