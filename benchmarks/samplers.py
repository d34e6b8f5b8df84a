"""The false alarms and the power of `assert_samples_match`: python -m benchmarks.samplers [RUNS]"""

import sys

import numpy as np
from scipy import signal, stats

from exactprob.samples.judging import judge_draws
from exactprob.samples.references import LEVELS, Reference
from papers.markdown import table

# Student's t has no mean with 1 degree of freedom, no variance with 2, no fourth moment with 3 and no eighth with 5.
LAWS = {
    "normal": stats.norm(),
    "gamma(0.1)": stats.gamma(0.1),
    "lognormal(2)": stats.lognorm(2),
    "Pareto(2.1)": stats.pareto(2.1),
    **{f"t({freedom})": stats.t(freedom) for freedom in (1, 3, 5)},
    "Poisson(3)": stats.poisson(3),
    "geometric": stats.geom(0.05),
    "Bernoulli(0.01)": stats.bernoulli(0.01),
}
DRAWS = 20_000


def reference_of(law):
    """From SciPy, so that the rates do not rest on our own inference."""
    mean, variance, kurtosis = (float(x) if np.isfinite(x) else None for x in law.stats("mvk"))
    fourth = None if None in (variance, kurtosis) else (kurtosis + 3) * variance**2
    cdf = {float(x): float(law.cdf(x)) for x in law.ppf([*map(float, LEVELS)])}
    masses = {k: float(law.pmf(k)) for k in range(200)} if hasattr(law, "pmf") else {}
    return Reference(mean, variance, fourth, cdf, masses)


def independent(law, rng, count):
    return law.rvs((1, count), random_state=rng), None


def autoregressive(law, rng, count, correlation=0.9):
    noise = rng.normal(size=(4, count // 4))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return law.ppf(stats.norm.cdf(signal.lfilter([1], [1, -correlation], noise))), None


def antithetic(law, rng, count):
    return autoregressive(law, rng, count, -0.7)


def sticky(law, rng, count):
    """A chain that keeps its value nine times in ten, as Metropolis does with long steps."""
    moves = np.where(rng.random((4, count // 4)) < 0.1, np.arange(count // 4), 0)
    return np.take_along_axis(law.rvs(moves.shape, random_state=rng), np.maximum.accumulate(moves, axis=1), 1), None


def weighted(law, rng, count):
    """Importance sampling from a proposal that is off centre."""
    scores = rng.normal(0.7, 1.1, (1, count))
    return law.ppf(stats.norm.cdf(scores)), stats.norm.pdf(scores) / stats.norm.pdf(scores, 0.7, 1.1)


SAMPLERS = independent, autoregressive, antithetic, sticky, weighted


def fails(reference, draws, weights, rate=0.001):
    return not judge_draws({"x": reference}, {"x": draws}, weights, rate).ok


def false_alarms(runs):
    rows, references = [], [(law, reference_of(law)) for law in LAWS.values()]
    for number, sampler in enumerate(SAMPLERS):
        counts = np.zeros(2, int)
        for run in range(runs):
            law, reference = references[run % len(references)]
            given = sampler(law, np.random.default_rng([number, run]), 1000 if sampler is independent else 8000)
            if fails(reference, *given, 0.05):
                counts += [fails(reference, *given), 1]
        rows.append([sampler.__name__, f"{runs:,}", *map(str, counts)])
    return table(["right sampler", "runs", "alarms at a rate of 0.001", "at 0.05"], rows)


def power(runs):
    rows = []
    for name, law in LAWS.items():
        if not hasattr(law, "pmf") and np.isfinite(law.var()):
            reference, caught = reference_of(law), np.zeros(2, int)
            for run in range(runs):
                draws, _ = independent(law, np.random.default_rng(run), DRAWS)
                wrong = draws + law.std() / 10, law.mean() + 0.9 * (draws - law.mean())
                caught += [fails(reference, own, None) for own in wrong]
            rows.append([name, *(f"{count} of {runs}" for count in caught)])
    return table([f"caught in {DRAWS:,} draws", "shift of 0.1 sd", "spread 10% too small"], rows)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 600
    print(false_alarms(runs), power(runs // 20), sep="\n\n")
