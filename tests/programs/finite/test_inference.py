"""The array engine as users reach it."""

import csv
import math

import pytest
from gmpy2 import mpq

import exactprob as ep
from benchmarks import finite_models
from exactprob.models import Bernoulli, UniformInt
from exactprob.programs.results import dispatch


@pytest.fixture
def by_arrays(monkeypatch):
    monkeypatch.setattr(dispatch, "ROW_BUDGETS", (0, 0))


def test_hermans_protocol_has_exact_moments_masses_and_events():
    posterior = ep.infer(finite_models.herman(9))
    assert (posterior.mean, posterior.nontermination) == (mpq(190466045752, 21348848115), 0)
    assert posterior.mass(1) == mpq(18, 512)
    assert posterior.probability("steps <= 5") == posterior.cdf(5)


def test_the_protocols_agree_with_their_published_values():
    assert float(ep.infer(finite_models.crowds).mean) == pytest.approx(0.145485201030838, rel=1e-14)
    assert float(ep.infer(finite_models.brp).mean) == pytest.approx(4.48205879099695e-8, rel=1e-14)


def test_a_counter_beside_another_result(by_arrays):
    def rolls():
        count, die = 0, 0
        while die < 5:
            die = UniformInt(1, 6)
            count += 1
        return {"count": count, "die": die}

    posterior = ep.infer(rolls)
    assert (posterior.marginal("count").mean, posterior.marginal("die").mean) == (3, mpq(11, 2))
    assert (posterior.mass(2, 6), posterior.covariance()) == (mpq(1, 9), 0)
    assert str(posterior.marginal("count").gf) in ("x/(3 - 2*x)", "-x/(2*x - 3)")


def test_every_smoothed_marginal_and_the_likeliest_path():
    days = 40
    seen = [day * day % 7 < 2 for day in range(days)]
    moves, shows = [mpq(3, 10), mpq(7, 10)], [mpq(1, 5), mpq(9, 10)]

    def step(day, before, after):
        return (moves[before] if after else 1 - moves[before]) * (shows[after] if seen[day] else 1 - shows[after])

    def reduced(plus, allowed):
        weights = [sum(step(0, before, after) for before in (0, 1)) / 2 * allowed(0, after) for after in (0, 1)]
        for day in range(1, days):
            weights = [plus(weights[b] * step(day, b, a) for b in (0, 1)) * allowed(day, a) for a in (0, 1)]
        return plus(weights)

    posterior = ep.infer(finite_models.weather(days))
    for asked in 0, 17, days - 1:
        weight = reduced(sum, lambda day, state, asked=asked: day != asked or state)
        assert posterior.marginal(asked).mean == weight / reduced(sum, lambda *_: 1)
    path = posterior.most_probable
    assert reduced(max, lambda day, state: path[day] == state) == reduced(max, lambda *_: 1)


def test_draws_in_the_arms_of_one_branch_do_not_meet():
    def coins():
        flips = [Bernoulli(1 / 2) for _ in range(40)] if Bernoulli(1 / 2) else [Bernoulli(1 / 4) for _ in range(40)]
        return sum(flips)

    assert ep.infer(coins).mass(0) == (mpq(1, 2) ** 40 + mpq(3, 4) ** 40) / 2


def test_counts_that_share_their_draws_are_added_up_together():
    def busiest():
        throws = [UniformInt(0, 3) for _ in range(16)]
        return max(sum(throw == face for throw in throws) for face in range(4))

    assert ep.infer(busiest).mass(4) == mpq(math.factorial(16), 24**4 * 4**16)


def test_masses_past_the_longest_series_come_from_arrays():
    assert ep.infer(lambda: UniformInt(1, 11_000) + UniformInt(1, 11_000)).masses[21_999] == mpq(2, 11_000**2)


def test_a_wide_grid_is_refused_before_the_work():
    with pytest.raises(ep.LimitError, match=r"too many values depend on each other: .* unnamed on line"):
        ep.infer(finite_models.grid(30))


def test_the_suite_of_integer_programs(corpus):
    folder = corpus / "integers"
    with (folder / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["means"] and row["file"] != "triangle_large.psi"]
    for row in rows:
        posterior = ep.infer(folder / row["file"])
        expected = list(map(float, row["means"].split()))
        means = [own.mean for own in posterior.marginals.values()] if expected[1:] else [posterior.mean]
        assert list(map(float, means)) == pytest.approx(expected, rel=1e-13), row["file"]
