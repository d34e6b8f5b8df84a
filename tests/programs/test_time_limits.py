"""In Python nothing watches from outside, so every long answer has to stop by itself."""

import dataclasses

import pytest

import exactprob as ep
from exactprob.exact.closed.forms import exp, total
from exactprob.exact.closed.symbolic import to_sympy
from exactprob.exact.sizes import check_bits, check_series_bits
from exactprob.support.progress import TimeLimitError, time_limited, timed


@pytest.mark.parametrize(
    "text",
    [
        "X ~ Binomial(3000000, 0.123456789); observe X > 1000; return X",
        "X ~ Bernoulli(1/2); observe 1500000 ~ Binomial(3000000, 0.423456789); return X",
        "X ~ Poisson(3); observe 9000000 ~ Poisson(8999999.5); return X",
    ],
)
def test_a_step_that_cannot_end_in_time_is_not_started(text):
    with pytest.raises(TimeLimitError):
        ep.infer(text, time_limit=1).evidence  # noqa: B018


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("A ~ UniformDisc(0, 1000); observe 30 ~ Poisson(0.5*A); return A", lambda own: own.masses),
        ("X ~ Geometric(0.123456789); return X", lambda own: own.mass(15_000)),
        ("X ~ Geometric(0.123456789); return X", lambda own: own.moment(1000)),
        (
            "X ~ Geometric(1/2); Y ~ Geometric(1/2); while X > 0 and Y > 0 { X -= 1; Y -= 1; } return X",
            lambda own: [own.moment(order) for order in range(1000, 900, -1)],
        ),
    ],
)
def test_later_answers_stop_and_leave_the_posterior_usable(text, question):
    posterior = ep.infer(text, digits=6)
    options = posterior.values.options
    posterior.values.options = dataclasses.replace(options, time_limit=0.05)
    with pytest.raises(TimeLimitError):
        question(posterior)
    posterior.values.options = options
    assert 0 < float(posterior.values.mass(1)) < 1


def test_sizes_are_judged_against_the_time_that_is_left():
    with time_limited(1000):
        check_bits(10**8), check_series_bits(10**4, 10**5, is_product=True)
    for check in (lambda: check_bits(10**8), lambda: check_series_bits(10**4, 10**5, is_product=True)):
        with time_limited(1), pytest.raises(TimeLimitError, match="would be passed"):
            check()


def test_building_a_sympy_expression_stops(monkeypatch):
    form = total(exp(-k) for k in range(10))
    monkeypatch.setattr("exactprob.support.progress._GRACE_SECONDS", -1)
    with time_limited(0.5):
        for step in (lambda: to_sympy(form), lambda: list(timed([1], "listing"))):
            with pytest.raises(TimeLimitError):
                step()
