"""Textbook models with continuous variables. Run one with `exactprob infer examples/continuous.py:NAME`."""

from exactprob.models import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Dirichlet,
    Exponential,
    Gamma,
    HalfCauchy,
    Normal,
    Poisson,
    Uniform,
    exp,
    model,
    observe,
)


@model
def ab_test():
    a, b = Beta(1, 1), Beta(1, 1)
    observe(Binomial(20, a) == 7)
    observe(Binomial(20, b) == 12)
    return b > a


@model
def broken_stick():
    u, v = Uniform(0, 1), Uniform(0, 1)
    left, right = min(u, v), max(u, v)
    return max(left, right - left, 1 - right)


@model
def linkage():
    t = Uniform(0, 1)
    for kind in [0] * 7 + [1, 2, 3, 3]:
        observe(Categorical([1 / 2 + t / 4, (1 - t) / 4, (1 - t) / 4, t / 4]) == kind)
    return t


@model
def poll():
    shares = Dirichlet([1, 1, 1])
    for vote in [0, 0, 1, 0, 2, 1]:
        observe(Categorical(shares) == vote)
    return shares[0] > shares[1]


@model
def lifetimes():
    rate = Gamma(2, 1)
    for t in [1.5, 0.4, 2.2]:
        observe(Exponential(rate), t)
    observe(Exponential(rate) > 3)  # still working when the study ended
    return rate


@model
def kalman(ys=(1.2, 1.9, 3.4)):
    x = Normal(0, 2)
    for y in ys:
        x = Normal(x + 1, 0.5)
        observe(Normal(x, 1), y)
    return x


@model
def skill():
    a, b = Normal(25, 8), Normal(25, 8)
    observe(Normal(a, 4) > Normal(b, 4))
    return a


@model
def outliers(ys=(0.3, -0.4, 4)):
    mu = Normal(0, 3)
    for y in ys:
        observe(Normal(mu, 5 if Bernoulli(0.1) else 1), y)
    return mu


@model
def perfect_grade():
    """A point mass outranks a density, so the answer is exactly 1."""
    four_point_scale = Bernoulli(1 / 2)
    top = 4 if four_point_scale else 10
    grade = top if Bernoulli(0.1) else Uniform(0, top)
    observe(grade, 4)
    return four_point_scale


@model
def abundance(counts=(7, 9, 6)):
    n, p = Poisson(20), Beta(1, 1)
    for c in counts:
        observe(Binomial(n, p) == c)
    return n


@model
def eight_schools(ys=(28, 8, -3, 7, -1, 1, 18, 12), errors=(15, 10, 16, 11, 9, 11, 10, 18)):
    mu, tau = Normal(0, 5), HalfCauchy(5)
    for y, error in zip(ys, errors, strict=True):
        observe(Normal(Normal(mu, tau), error), y)
    return tau


@model
def bioassay(doses=(-0.86, -0.3, -0.05, 0.73), deaths=(0, 1, 3, 5)):
    a, b = Normal(0, 10), Normal(0, 10)
    for x, k in zip(doses, deaths, strict=True):
        observe(Binomial(5, 1 / (1 + exp(-a - b * x))) == k)
    return b


@model
def pumps(hours=(94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5), failures=(5, 1, 5, 14, 3, 19, 1, 1, 4, 22)):
    shape, rate = Exponential(1), Gamma(0.1, 1)
    for t, k in zip(hours, failures, strict=True):
        observe(Poisson(t * Gamma(shape, rate)) == k)
    return shape
