import pickle

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.values import Enclosure
from exactprob.programs.cases.generator import LOOP_FREE_SWITCHES, LOOP_KINDS, random_program
from tests.programs.results.checks import check_ranges

TRIES = "param p in [0, 1]; X := 0; C := 0; while C = 0 { C ~ Bernoulli(p); X += 1; } return X"
WALK = """param p in [1/10, 9/10]; X := 1; T := 0;
while X > 0 { C ~ Bernoulli(p); if C = 1 { X += 1; } else { X -= 1; } T += 1; } return T"""
SLICE = """param p in [0, 1]; A ~ Bernoulli(1/2); X := 0;
normalize A { if A = 1 { observe 1 ~ Bernoulli(p); X := 1; } } return X"""
SQUARE = "param p in [0, 1]; param q in [0, 1]; "


def ranges(source):
    return ep.infer(source).ranges


def test_an_extreme_can_lie_inside_the_range():
    mass = ranges("param p in [1/5, 9/10]; X ~ Binomial(3, p); return X").mass(1)
    assert (mass.lower, mass.upper) == (mpq(27, 1000), mpq(4, 9))
    assert (mass.least.at, mass.greatest.at) == ({"p": mpq(9, 10)}, {"p": mpq(1, 3)})


@pytest.mark.parametrize(
    ("source", "question", "expected"),
    [
        ("param p in [0, 1]; X ~ Binomial(3, p); observe X > 0; return X", "mean", "(1, 3]"),
        ("param p in [0, 1]; X ~ Binomial(3, p); observe X > 0; return X", "variance", "[0, 4 - 2*sqrt(3)]"),
        ("param r in [0, 5]; X ~ Poisson(r); return X", 4, "[0, 32*exp(-4)/3]"),
        ("param r in [0, 2]; X ~ Poisson(r); observe X > 0; return X", 1, "[2/(exp(2) - 1), 1)"),
        ("param r in [1, 5]; param p in [0, 1]; X ~ Poisson(r*p); return X", 1, "[0, exp(-1)]"),
        (
            "param r in [1, 5]; param p in [0, 1]; X ~ Poisson(r*p); observe X = 3; return X",
            "evidence",
            "(0, 9*exp(-3)/2]",
        ),
        (
            "param r in [0, 2]; L ~ Gamma(5/2, 2); X ~ Poisson(r*L); observe X > 0; return X",
            1,
            "[5*sqrt(2)/31 + 5/124, 1)",
        ),
        (TRIES, "mean", "[1, oo)"),
        (TRIES, "evidence", "[1, 1]"),
        (TRIES, 1, "(0, 1]"),
        (WALK, "mean", "[5/4, oo]"),
        (WALK, "evidence", "[1/9, 1]"),
        (SLICE, 1, "[0, 1/2]"),
        (SLICE, "evidence", "[1/2, 1]"),
        ("param p in [1/3, 1/3]; X ~ Binomial(3, p); return X", 1, "[4/9, 4/9]"),
        ("param p in [0, 1]; observe 1 ~ Bernoulli((2*p - 1)**2); X ~ Binomial(2, p); return X", 1, "[0, 1/2)"),
        # At p = q = 0 the limit depends on the direction.
        (SQUARE + "A ~ Bernoulli(p); B ~ Bernoulli(q); observe A = 1 or B = 1; return A", 1, "[0, 1]"),
        # The evidence is 0 at every corner, and cancels from the formula.
        (SQUARE + "observe 1 ~ Binomial(2, q); X ~ Bernoulli(p*q); return X", 1, "[0, 1)"),
        (SQUARE + "observe 1 ~ Bernoulli(p); X ~ Bernoulli(p*q); return X", 1, "[0, 1]"),
        (SQUARE + "observe 1 ~ Bernoulli(p); X ~ Bernoulli(p*(3*q - 1)**2/4); return X", 1, "[0, 1]"),
        ("param a in [1, 3]; param b in [1/2, 2]; L ~ Gamma(a, b); X ~ Poisson(L); return X", 0, "[1/27, 2/3]"),
    ],
)
def test_known_ranges_and_their_attainment(source, question, expected):
    found = ranges(source)
    bounds = found.mass(question) if isinstance(question, int) else getattr(found, question)
    assert str(bounds) == expected
    assert None not in (bounds.least.attained, bounds.greatest.attained)


def test_an_algebraic_extreme_is_a_root_that_reads_back():
    posterior = ep.infer("param p in [0, 1]; X ~ Binomial(4, p); X +~ Binomial(2, p*p/2); observe X != 1; return X")
    best = posterior.ranges.mass(3).greatest
    assert "CRootOf" in best.value.text(None)
    assert ep.read_value(best.value.text(None)) == best.value.number
    at_root = posterior.mass(3).subs("p", best.at["p"].evalf(40))
    assert abs(at_root - best.value.number.evalf(40)) < 1e-30


def test_a_transcendental_extreme_is_enclosed_to_the_digits_asked():
    best = ep.infer("param r in [0, 9]; X ~ Poisson(r); observe X > 0; return X", digits=30).ranges.mass(2).greatest
    # The derivative of r²/(2(eʳ − 1)) is 0 where r = 2 − 2·exp(−r).
    r = 2 + sympy.LambertW(-2 * sympy.exp(-2))
    assert isinstance(best.value, Enclosure)
    assert best.attained
    assert best.value.decimal(30) == str((r * (2 - r) / 2).evalf(30))


def test_every_parameter_needs_a_range():
    assert ranges("param p; param q in [0, 1]; X ~ Bernoulli(p*q); return X") is None
    assert ranges("X ~ Bernoulli(1/2); return X") is None


def test_events_tails_and_joint_masses():
    found = ranges("param p in [1/4, 3/4]; A ~ Bernoulli(p); B ~ Bernoulli(p); return A, B")
    assert str(found.masses[0, 1]) == "[3/16, 1/4]"
    assert str(found.probability("A = B")) == "[1/2, 5/8]"
    assert found.mean is None
    tail = ep.infer("param p in [1/4, 1/2]; X ~ Geometric(p); return X", limit=2).ranges.tail
    assert (tail.lower, tail.upper) == (mpq(1, 4), mpq(9, 16))


def test_ranges_that_leave_no_evidence_are_refused():
    with pytest.raises(ep.ImpossibleEvidenceError):
        ranges("param p in [0, 0]; X ~ Bernoulli(p); observe X = 1; return X").mass(1)


def test_ranges_pickle():
    posterior = ep.infer("param p in [0, 1]; X ~ Binomial(5, p); observe X > 0; return X")
    mass = posterior.ranges.mass(2)
    copy = pickle.loads(pickle.dumps(posterior)).ranges
    assert (copy.mass(2), copy.mean.upper) == (mass, 5)


@pytest.mark.parametrize("seed", range(40))
def test_ranges_hold_the_answers_of_random_programs(seed):
    switches = LOOP_FREE_SWITCHES if seed % 3 else {*LOOP_KINDS[:4], "unbounded", "normalize"}
    source = random_program(seed, 4, {*switches, "ranges"}).source.text
    try:
        found = check_ranges(source, seed, samples=4)
    except ep.ImpossibleEvidenceError:
        with pytest.raises(ep.ImpossibleEvidenceError):
            ep.infer(source)
    else:
        assert all(float(bounds.least.value) <= float(bounds.greatest.value) for bounds in found)


@pytest.mark.parametrize("seed", range(16))
def test_the_program_of_a_credal_network_has_its_bounds(seed):
    network = ep.random_network(5, shape=("polytree", "multi")[seed % 2], max_parents=2, zeros=0.3, seed=seed)
    target, evidence = network.order[seed % 3], {network.order[-1]: "1"}
    try:
        bounds = ep.query(network, target, evidence)["1"]
    except ep.ImpossibleEvidenceError:
        evidence = {network.order[-1]: "0"}
        bounds = ep.query(network, target, evidence)["1"]
    posterior = ep.infer(ep.query_program(network, target, evidence))
    mass = posterior.ranges.mass(1)
    assert (mass.lower, mass.upper) == (bounds.lower, bounds.upper)
    for extreme in (mass.least, mass.greatest):
        assert extreme.attained
        assert ep.infer(posterior.values.program.source.text, settings=extreme.at).mass(1) == extreme.value.number
