"""What would be too large for GMP or FLINT is refused from its size, before it can abort Python."""

import pytest

import exactprob as ep

HUGE = [
    ("X ~ Geometric(1e-5000); return X", "cdf", 19_000),
    ("X ~ Poisson(1e90000); return X", "mass", 15_000),
    ("X ~ NegBinomial(1000, 1e-5000); return X", "cdf", 19_000),
    ("X ~ Binomial(15000, 1e-5000); return X", "mass", 14_000),
    ("X ~ Geometric(1e-5000); Y ~ Poisson(X); return Y", "cdf", 19_000),
    ("param p; X ~ Geometric(p * 1e-5000); return X", "cdf", 19_000),
    ("X ~ Bernoulli(0.5); Y := 1e90000 * X; return Y", "moment", 9_000),
    ("X := 1e90000; return X", "moment", 9_000),
    ("X ~ Exponential(1e-90000); observe 19000 ~ Poisson(X); return X", "moment", 1),
]


@pytest.mark.parametrize(("program", "question", "argument"), HUGE)
def test_a_huge_answer_is_refused(program, question, argument):
    with pytest.raises(ep.LimitError, match=r"over the limit of .* bits"):
        getattr(ep.infer(program), question)(argument)


def test_certified_mode_gives_what_exact_mode_refuses():
    found = ep.infer("X ~ Geometric(1e-5000); return X", mode="certified").values.cdf(19_000)
    assert found.decimal(5) == "1.9001e-4996"
