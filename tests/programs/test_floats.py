"""Float mode never shows lost digits, and the raw 53 bits show what floats lose."""

import math
import threading

import flint
import pytest

import exactprob as ep

GARBAGE = "P ~ UniformCont(0.4,0.6); observe 60 ~ Binomial(100,P); return P"
TAIL = "X ~ Poisson(1); observe X > 16; return X"
CANCELLING = [
    GARBAGE,
    TAIL,
    "X ~ Poisson(1); observe X > 60; return X",
    "X ~ Binomial(3, 1e-20); observe X != 0; return X",
    "X ~ Binomial(40, 0.5); Y := X + 1000000000; return Y",
    "X ~ Gamma(1e12, 1); return X",
]


@pytest.mark.parametrize("program", CANCELLING)
def test_lost_digits_are_computed_again(program):
    floats, exact = ep.infer(program, mode="float"), ep.infer(program)
    for name in ("evidence", "mean", "variance", "skewness", "kurtosis"):
        value = getattr(floats, name)
        assert type(value) is float and value == pytest.approx(float(getattr(exact.values, name)), rel=1e-12, abs=0)
    assert any("higher precision" in note for note in floats.notes)


def test_plain_answers_are_the_nearest_floats_and_have_no_note():
    posterior = ep.infer("X ~ Bernoulli(0.1); return X", mode="float")
    assert (posterior.mean, posterior.mass(0), posterior.quantile(0.9), posterior.notes) == (0.1, 0.9, 0, ())


def test_a_side_question_adds_its_note():
    posterior = ep.infer("X ~ Poisson(1); return X", mode="float")
    truth = sum(1 / math.factorial(k) for k in range(31, 60)) / math.e
    assert posterior.probability("X > 30") == pytest.approx(truth, rel=1e-12, abs=0) and posterior.notes


def test_raw_floats_keep_their_errors():
    raw = ep.infer(TAIL, mode="float", raw=True)
    assert 1e-3 < abs(raw.variance / float(ep.infer(TAIL).variance) - 1) < math.inf and not raw.notes


def test_threads_leave_the_precision_as_found_and_get_their_own_digits():
    found, widths = flint.ctx.prec, {}

    def work(digits):
        for rate in range(1, 9):
            mean = ep.infer(f"X ~ Poisson({rate}); observe X > 40; return X", mode="certified", digits=digits).mean
            widths[digits, rate] = (mean.upper - mean.lower) * 10 ** (digits - 2)

    threads = [threading.Thread(target=work, args=(digits,)) for digits in (5, 50, 300, 1000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert flint.ctx.prec == found and len(widths) == 32 and max(widths.values()) < 1
