"""Programs of the shapes that the rewrites are for, against sums written out by hand."""

import math
from contextlib import ExitStack, suppress
from unittest import mock

import mpmath
import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from benchmarks import program_families as families
from exactprob.programs.engine import factors, routing, rules, splitting, tilted_moments, weights
from exactprob.programs.engine.nodes import Transfer
from exactprob.programs.engine.table import Table
from exactprob.programs.language.parser import parse_program
from tests.programs.comparison import Inconclusive, compare
from tests.programs.entangled import entangled_program

MODES = ["exact", "certified", "float"]


def assert_close(value, truth, digits=25):
    with mpmath.workdps(40):
        assert abs(mpmath.mpf(value.decimal(30)) / truth - 1) < 10.0 ** -(9 if value.status == "float" else digits)


def poisson(k, rate):
    return mpmath.exp(-rate) * rate**k / mpmath.factorial(k)


REWRITES = {
    "likelihoods add across branches": (weights._Weighed, "node"),
    "tilted moments": (tilted_moments._Moments, "contracted"),
    "likelihoods on masses": (tilted_moments._Masses, "contracted"),
    "moments from Taylor coefficients": (tilted_moments, "_moments_from_taylor"),
    "likelihoods on joint priors": (tilted_moments._ByOperators, "combine"),
    "copies": (rules, "without_copy"),
    "transfer to a new variable": (Transfer, "_by_powers"),
    "transfer to an old variable": (Transfer, "_by_horner"),
    "elimination": (factors.FactoredState, "_eliminate"),
    "splitting": (splitting.Splitter, "_branch"),
    "indexed arms": (routing, "_indexed"),
    "running totals": (Table, "widened"),
}


def test_random_programs_reach_every_rewrite_and_agree_with_the_reference():
    reached = set()
    with ExitStack() as patches:
        spies = {
            rewrite: patches.enter_context(
                mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))
            )
            for rewrite, (owner, name) in REWRITES.items()
        }
        totals = parse_program("S := 0; loop 4 { B ~ Bernoulli(1/3); S += B; } observe S != 2; return S")
        for program in (totals, *(entangled_program(seed, size=3) for seed in range(30))):
            with suppress(Inconclusive):
                compare(program)
                reached.update(rewrite for rewrite, spy in spies.items() if spy.called)
            for spy in spies.values():
                spy.reset_mock()
    assert reached == set(REWRITES)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "observation",
    [
        "if flip(0.3) { observe k ~ Poisson(0.5 * A); } else { observe k ~ Poisson(0.5 * B); }",
        "if flip(0.3) { R := A; } else { R := B; } observe k ~ Poisson(0.5 * R);",
        "Z ~ Bernoulli(0.3); if Z = 1 { Y ~ Poisson(0.5 * A); } else { Y ~ Poisson(0.5 * B); } observe Y = k;",
    ],
)
def test_a_mixture_however_it_is_written(mode, observation):
    counts = [2, 0, 3, 1]
    program = f"A ~ Geometric(0.8); B ~ Poisson(1); for k in counts {{ {observation} }} return A"
    values = ep.infer(program, data={"counts": counts}, mode=mode, digits=30).values
    with mpmath.workdps(40):
        half, share = mpmath.mpf(1) / 2, mpmath.mpf(3) / 10
        likelihoods = [[poisson(k, half * n) for k in counts] for n in range(55)]
        weight = [
            4 / mpmath.mpf(5) ** (a + 1)
            * sum(poisson(b, 1) * math.prod(share * x + (1 - share) * y for x, y in zip(own, other, strict=True))
                  for b, other in enumerate(likelihoods))
            for a, own in enumerate(likelihoods)
        ]  # fmt: skip
        assert_close(values.evidence, sum(weight))
        assert_close(values.mean, sum(a * w for a, w in enumerate(weight)) / sum(weight))
        assert_close(values.mass(2), weight[2] / sum(weight))


@pytest.mark.parametrize("mode", ["certified", "float"])
@pytest.mark.parametrize(
    ("prior", "mass"),
    [
        ("Geometric(0.25)", lambda n: mpmath.mpf(0.75) ** n / 4),
        ("Poisson(5)", lambda n: poisson(n, 5)),
        ("NegBinomial(3, 0.5)", lambda n: math.comb(n + 2, 2) / mpmath.mpf(2) ** (n + 3)),
        ("UniformDisc(0, 100)", lambda n: mpmath.mpf(1) / 100),
    ],
)
def test_thousands_of_counts_on_a_discrete_rate(mode, prior, mass):
    program = f"R ~ {prior}; loop 1000 {{ observe 3 ~ Poisson(R / 16); observe 0 ~ Poisson(R / 16); }} return R"
    values = ep.infer(program.replace("R / 16", "0.0625 * R"), mode=mode, digits=30).values
    with mpmath.workdps(40):
        weight = [
            mass(n) * (poisson(3, mpmath.mpf(n) / 16) * poisson(0, mpmath.mpf(n) / 16)) ** 1000 for n in range(100)
        ]
        assert_close(values.evidence, sum(weight))
        assert_close(values.mean, sum(n * w for n, w in enumerate(weight)) / sum(weight))


def test_conjugate_priors_take_many_observations_exactly():
    gamma = ep.infer("R ~ Gamma(2, 3); loop 5000 { observe 4 ~ Poisson(R); } return R")
    assert (gamma.mean, gamma.variance) == (mpq(20002, 5003), mpq(20002, 5003**2))
    assert isinstance(gamma.evidence, mpq)
    assert ep.infer("P ~ Beta(2, 5); loop 5000 { observe 1 ~ Binomial(3, P); } return P").mean == mpq(5002, 15007)


def test_a_prior_that_is_a_mixture_or_a_shifted_uniform():
    r = sympy.Symbol("r")
    for prior, density, ends in [
        ("if flip(1/4) { R ~ Exponential(1); } else { R ~ Gamma(2, 1); }", (1 + 3 * r) * sympy.exp(-r), (0, sympy.oo)),
        ("R ~ UniformCont(1, 3);", 1, (1, 3)),
    ]:
        evidence, first = (sympy.integrate(sympy.expand(density * r**k * sympy.exp(-r)), (r, *ends)) for k in (2, 3))
        assert sympy.simplify(ep.infer(f"{prior} observe 2 ~ Poisson(R); return R").mean - first / evidence) == 0


def test_a_long_chain_equals_the_forward_algorithm():
    step = "if S = 1 { S ~ Bernoulli(3/4); } else { S ~ Bernoulli(1/3); } observe S = 1 or flip(1/2);"
    off, on = mpq(1), mpq(0)
    for _ in range(1500):
        off, on = (on / 4 + 2 * off / 3) / 2, 3 * on / 4 + off / 3
    posterior = ep.infer(f"S := 0; loop 1500 {{ {step} }} return S")
    assert (posterior.evidence, posterior.mean) == (off + on, on / (off + on))


def test_cost_follows_treewidth_when_every_variable_is_live():
    exact = ep.infer(families.boolean_chain(200, seed=3)).mean
    assert exact in ep.infer(families.boolean_chain(200, seed=3), mode="certified").mean


def test_a_statement_that_reads_sixty_variables():
    names = [f"X{index}" for index in range(60)]
    draws = "".join(f"{name} ~ Bernoulli(0.1);" for name in names)
    posterior = ep.infer(f"{draws} observe {' = 1 or '.join(names)} = 1; S := {' + '.join(names)}; return S")
    assert posterior.evidence == 1 - mpq(9, 10) ** 60
    assert posterior.mean == 6 / posterior.evidence


def test_a_running_total_leaves_the_table():
    posterior = ep.infer("S := 0; loop 200 { B ~ Bernoulli(1/4); S += B; } observe S > 40; return S")
    masses = [math.comb(200, k) * mpq(3) ** (200 - k) / 4**200 for k in range(201)]
    assert posterior.mass(50) == masses[50] / sum(masses[41:])


@pytest.mark.parametrize("relation", ["=", "<", "<="])
def test_a_long_chain_of_arms(relation):
    arms = " else ".join(f"if X {relation} {value} {{ Y := {value % 7}; }}" for value in range(500))
    shift = relation == "<"
    expected = sum(mpq(1, 2 ** (value + 1)) * ((value + shift) % 7) for value in range(500 - shift))
    assert ep.infer(f"X ~ Geometric(1/2); {arms} return Y").mean == expected


def test_a_branching_process_does_not_double_its_numbers_at_every_step():
    program = "X := 1; X +~ Poisson(1); loop 40 { X +~ Binomial(X, 1/4); X ~ Binomial(X, 4/5); } return X"
    with mpmath.workdps(60):
        point = mpmath.mpf(0)
        for _ in range(40):
            point = (1 + 4 * point) / 5
            point = point * (3 + point) / 4
        assert_close(
            ep.infer(program, mode="certified", digits=30, limit=1).values.mass(0), point * mpmath.exp(point - 1)
        )


def test_parts_that_are_added_up_again_do_not_double_the_series():
    def model(*step):
        years = "".join(f"{''.join(step)} observe {y} ~ Binomial(N, 1/5);" for y in [2, 1, 4, 0, 3] * 4)
        return ep.infer(f"N ~ Poisson(10); {years} return N", mode="certified", limit=3).values

    apart = model("M ~ Poisson(N/4);", "N += M;", "N ~ Binomial(N, 4/5);")
    whole = model("N +~ Poisson(N/4);", "N ~ Binomial(N, 4/5);")
    assert (apart.kurtosis.decimal(), apart.tail.decimal()) == (whole.kurtosis.decimal(), whole.tail.decimal())


@pytest.mark.parametrize(
    "statement",
    [
        "if X > 1 {{ Y := 1; }} else if 1 ~ Bernoulli(X) {{ Y := {0}; }}",
        "if X <= 1 and 1 ~ Bernoulli(X) {{ Y := {0}; }}",
        "Z ~ Poisson(1); if X > 2 or X < Z {{ Y := {0}; }}",
    ],
)
def test_a_split_statement_makes_no_test_that_an_earlier_one_rules_out(statement):
    draws = "".join(f"{name} ~ UniformDisc(0, 10);" for name in "ABCD")
    split, whole = (
        ep.infer(f"X ~ Poisson(1); {draws} S := A + B + C + D; {statement.format(value)} return Y")
        for value in ("A + B + C + D", "S")
    )
    assert split.evidence == 1
    assert split.values.mean.decimal() == whole.values.mean.decimal()


def test_gathering_observations_keeps_a_bound_before_its_comparison():
    program = "X ~ Geometric(1/2); Y ~ Geometric(1/2); observe X > 0 or Y > 0; observe X < 2; observe X < Y; return X"
    assert ep.infer(program).mean == mpq(1, 5)


def test_a_parameter_that_must_be_large():
    posterior = ep.infer("param r; X ~ Gamma(1/2, r - 1); observe 2 ~ Poisson(2*X); return X")
    assert str(posterior.mean) == "5/(2*(r + 1))"


def test_data_that_are_drawn_first_and_observed_last():
    draws = "".join(f"if flip(1/2) {{ Y{i} ~ Poisson(A); }} else {{ Y{i} ~ Poisson(B); }}" for i in range(24))
    seen = " and ".join(f"Y{i} = {i % 4}" for i in range(24))
    mixed = "".join(
        f"if flip(1/2) {{ observe {i % 4} ~ Poisson(A); }} else {{ observe {i % 4} ~ Poisson(B); }}" for i in range(24)
    )
    late, early = (
        ep.infer(f"A ~ Exponential(1); B ~ Exponential(2); {body} return A")
        for body in (f"{draws} observe {seen};", mixed)
    )
    assert (late.evidence, late.mean) == (early.evidence, early.mean)


def test_an_observation_is_not_hoisted_above_a_normalize():
    program = "X ~ Bernoulli(1/2); normalize { observe X = 0 or flip(1/2); } Y := X; observe X = 1; return Y"
    assert ep.infer(program).evidence == mpq(1, 3)


def test_a_branch_that_draws_many_variables_is_split():
    first, second = ("".join(f"F{i} ~ Bernoulli({chance});" for i in range(40)) for chance in ("1/2", "1/3"))
    total = " + ".join(f"F{i}" for i in range(40))
    program = f"C ~ Bernoulli(1/2); if C = 1 {{ {first} }} else {{ {second} }} S := {total}; observe S < 1; return C"
    assert ep.infer(program).mean == 1 / (1 + mpq(4, 3) ** 40)


def test_a_guard_on_many_unbounded_variables_is_split():
    draws = "".join(f"F{i} ~ Geometric(1/2);" for i in range(30))
    guard = " or ".join(f"F{i} > 2" for i in range(30))
    assert ep.infer(f"{draws} if {guard} {{ Y := 1; }} return Y").mass(0) == mpq(7, 8) ** 30
