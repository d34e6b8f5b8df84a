"""Results at the edges: hidden equal values, far tails, text, and what is remembered."""

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.models import Bernoulli, HalfNormal, Normal, Poisson, UniformInt, choice, exp, log, model, observe
from exactprob.programs.core.growth import growths
from exactprob.programs.core.typing import typed
from exactprob.programs.integrals.machine import Machine
from exactprob.programs.language.parser import parse_program


@model
def logarithm(is_continuous=False):
    heads = Normal(0, 1) > 0 if is_continuous else Bernoulli(0.5)
    return log(choice([6, 36])) / log(6) if heads else 2


@model
def logistic():
    x = UniformInt(1, 3)
    return 1 / (1 + exp(x)) + 1 / (1 + exp(-x))


@model
def count_or_logarithm():
    return Poisson(2) if Bernoulli(0.5) else log(36) / log(6)


@pytest.mark.parametrize("is_continuous", [False, True])
def test_equal_values_that_are_spelt_differently_are_one(is_continuous):
    posterior = ep.infer(logarithm(is_continuous))
    assert posterior.masses == {1: mpq(1, 4), 2: mpq(3, 4)}
    assert (posterior.mass(2), posterior.most_probable, posterior.tail) == (mpq(3, 4), 2, 0)


def test_a_form_that_is_whole_has_the_mass_of_that_number():
    assert ep.infer(logistic).mass(1) == 1
    assert float(ep.infer(count_or_logarithm).mass(2)) == pytest.approx(0.6353352832366127)


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
@pytest.mark.parametrize("bound", [19, 33, 60, 100])
def test_the_likeliest_value_of_a_far_tail(mode, bound):
    assert ep.infer(f"X ~ Poisson(1); observe X > {bound}; return X", mode=mode).most_probable == bound + 1


def test_a_function_is_read_again_each_time_it_is_asked_about():
    posterior, bounds = ep.infer("X ~ UniformDisc(0, 4); return X"), [0]

    def exceeds(x):
        return x > bounds[0]

    assert posterior.probability(exceeds) == mpq(3, 4)
    bounds[0] = 2
    assert posterior.probability(exceeds) == mpq(1, 4)


@model
def word():
    return choice(["a", "b"])


@pytest.mark.parametrize("ask", [lambda own: own.gf, lambda own: own.cdf(1), lambda own: own.density()])
def test_text_has_no_functions_of_numbers(ask):
    with pytest.raises(ep.InputError, match=r"text|discrete"):
        ask(ep.infer(word))


def test_a_cdf_past_the_limit_is_refused_at_once():
    with pytest.raises(ep.LimitError, match="rows"):
        ep.infer("X ~ Geometric(1/2); return X").cdf(10**12)


def test_a_choice_between_values_with_equal_bounds_adds_them():
    program = parse_program("A ~ Poisson(1); B ~ Poisson(1); if A < B { X := B; } else { X := A; } return X")
    found = growths(typed(program).program.body)
    assert found["X"].scale == found["A"].scale + found["B"].scale


@model
def apart():
    x, y = Normal(0, 1), HalfNormal(1)
    observe(Normal(x, 1), 1)
    observe(Normal(y, 1), 0)
    return 1, x, y


def test_independent_results_are_each_integrated_once(monkeypatch):
    runs, run = [], Machine.run
    monkeypatch.setattr(Machine, "run", lambda machine: runs.append(machine) or run(machine))
    marginals = ep.infer(apart).marginals.values()
    assert [float(own.mean) for own in marginals] == pytest.approx([1, 0.5, 0.5641895835477563])
    assert [float(own.evidence) for own in marginals] == pytest.approx([0.06197499715482649] * 3)
    assert len(runs) == 2
