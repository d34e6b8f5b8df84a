"""NumPyro's NUTS on eight schools, judged against the proved posterior: python -m benchmarks.eight_schools

It needs NumPyro, which exactprob does not depend on.
"""

import jax
import numpyro
import numpyro.distributions as laws
from numpyro.infer import MCMC, NUTS

import exactprob as ep
from exactprob.models import HalfCauchy, Normal, model, observe
from exactprob.testing import compare_samples
from papers.markdown import table

EFFECTS, ERRORS = (28, 8, -3, 7, -1, 1, 18, 12), (15, 10, 16, 11, 9, 11, 10, 18)
CHAINS, LENGTHS, SEEDS = 4, (1_000, 5_000, 25_000), 5


@model
def schools(effects=EFFECTS, errors=ERRORS):
    mu, tau = Normal(0, 5), HalfCauchy(5)
    for effect, error in zip(effects, errors, strict=True):
        observe(Normal(Normal(mu, tau), error), effect)
    return {"mu": mu, "tau": tau}


def sampled(is_centred):
    mu, tau = numpyro.sample("mu", laws.Normal(0, 5)), numpyro.sample("tau", laws.HalfCauchy(5))
    with numpyro.plate("schools", len(EFFECTS)):
        theta = numpyro.sample("theta", laws.Normal(mu, tau) if is_centred else laws.Normal())
        means = theta if is_centred else mu + tau * theta
        numpyro.sample("effects", laws.Normal(means, jax.numpy.array(ERRORS)), obs=jax.numpy.array(EFFECTS))


def rows(posterior, is_centred):
    sampler = MCMC(
        NUTS(sampled), num_warmup=1000, num_samples=LENGTHS[-1], num_chains=CHAINS * SEEDS,
        chain_method="vectorized", progress_bar=False,
    )  # fmt: skip
    sampler.run(jax.random.key(0), is_centred)
    chains = sampler.get_samples(group_by_chain=True)
    for length in LENGTHS:
        runs = ({name: own[run::SEEDS, :length] for name, own in chains.items()} for run in range(SEEDS))
        reports = [compare_samples(posterior, run) for run in runs]
        outcomes = [report.results["tau"].outcome for report in reports]
        counts = sum(map(bool, reports)), outcomes.count("wrong"), outcomes.count("too-few")
        yield ["centred" if is_centred else "non-centred", f"{CHAINS * length:,}", *map(str, counts)]


if __name__ == "__main__":
    posterior = ep.infer(schools, digits=8)
    heads = ["form", "draws", f"runs of {SEEDS} that pass", "τ is wrong", "τ has too few effective draws"]
    print(table(heads, [*rows(posterior, False), *rows(posterior, True)]))
