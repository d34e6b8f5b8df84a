"""The interpreter, the samplers, the generator and the shrinker, against answers worked out by hand."""

import math
from itertools import islice

import pytest
from gmpy2 import mpq

from exactprob.programs.cases.features import BEYOND_GENFER, features
from exactprob.programs.cases.generator import GENFER_SWITCHES, SWITCHES, random_program
from exactprob.programs.cases.shrinking import shrink_program
from exactprob.programs.core.typing import typed
from exactprob.programs.language.parser import parse_program
from exactprob.programs.language.printer import program_text
from exactprob.programs.reference.interpreter import enumerate_program
from exactprob.programs.reference.sampling import simulate
from exactprob.support.errors import InputError

KNOWN = [
    ("X ~ Poisson(3); Y ~ Binomial(X, 1/2); observe Y = 2; return X", math.exp(-1.5) * 9 / 8, 3.5),
    ("X ~ NegBinomial(2, 1/2); X -= 1; return X", 1, 1.25),
    ("X ~ Gamma(3/2, 2); observe 1 ~ Poisson(X); return X", 0.5 * (2 / 3) ** 1.5, 2.5 / 3),
    ("X ~ Beta(2, 3); observe 2 ~ Binomial(3, X); return X", 9 / 35, 0.5),
    ("if flip(1/2) { X ~ UniformCont(1, 3); } else { X := 1; } return X", 1, 1.5),
    ("X ~ UniformDisc(0, 3); observe (not 1 ~ Bernoulli(1/2)) or X = 2; return X", 2 / 3, 1.25),
    ("D := 0; while D != 6 { D ~ UniformDisc(1, 7); observe D in [2, 4, 6]; X += 1; } return X", 0.25, 1.5),
]


@pytest.mark.parametrize(
    ("text", "evidence", "mean"),
    [
        *KNOWN,
        ("X ~ Bernoulli(1/2); normalize X { Y ~ Bernoulli(1/2); observe X = 1 or Y = 1; } return Y", 1, 0.75),
        ("X ~ Bernoulli(1/2); normalize X { if X = 0 { fail; } } return X", 0.5, 1),
        ("X ~ UniformDisc(0, 3); while X = 2 {} return X", 2 / 3, 0.5),
    ],
)
def test_enumeration_gives_known_answers(text, evidence, mean):
    answer = enumerate_program(parse_program(text))
    assert answer.error < 1e-18
    assert (float(answer.evidence), float(answer.mean)) == pytest.approx((evidence, mean), rel=1e-12)


def test_dropped_weight_is_accounted_for():
    answer = enumerate_program(parse_program("X ~ Geometric(1/2); observe X != 0; return X"), cutoff=1e-3)
    assert answer.evidence < mpq(1, 2) <= answer.evidence_bounds()[1]
    for k in range(1, 15):
        low, high = answer.mass_bounds(k)
        assert low <= mpq(1, 2**k) <= high


@pytest.mark.parametrize("method", ["importance", "metropolis"])
@pytest.mark.parametrize(("text", "_", "mean"), KNOWN)
def test_samplers_approach_known_means(method, text, _, mean):
    runs = list(islice(simulate(text, method), 4000))
    estimate = sum(run.value * math.exp(run.log_weight) for run in runs) / sum(math.exp(run.log_weight) for run in runs)
    assert estimate == pytest.approx(mean, rel=0.1)


def test_normalize_cannot_be_sampled():
    with pytest.raises(InputError, match="one run at a time"):
        simulate("X := 1; normalize {} return X")


def test_random_programs_are_valid_repeatable_and_cover_the_language():
    programs = [random_program(seed, 10, SWITCHES) for seed in range(80)]
    for program in programs:
        typed(program)
        assert parse_program(program_text(program)) == program
    assert random_program(3, 10, SWITCHES).source.text == programs[3].source.text
    expected = """add-draw and assign bernoulli binomial binomial-of-random-chance categorical compare
        compare-variables compound continuous decrement dirac fail geometric hidden-draw if joint loop
        membership mixed-kinds negbinomial normalize not observe or parameters poisson self-reference unbounded
        uniformcont uniformdisc while abs division expressions floor fraction hypergeometric index max min negative
        power product remainder beta exponential gamma"""
    plain = [random_program(seed, 10, SWITCHES - {"expressions", "correlated"}) for seed in range(80)]
    assert set().union(*map(features, programs + plain)) >= set(expected.split())


def test_the_genfer_switches_stay_within_genfer():
    assert not any(features(random_program(seed, 8, GENFER_SWITCHES)) & BEYOND_GENFER for seed in range(80))


def test_a_sum_of_variables_prints_as_steps_with_the_same_meaning():
    program = parse_program("Z := 2; X ~ Poisson(1); Y ~ Bernoulli(1/3); X := 3*Y + 2*X + Z + 1; return X")
    text = program_text(program)
    assert "X := 2 * X;\nX += 3 * Y;\nX += Z + 1;" in text
    assert float(enumerate_program(parse_program(text)).mean) == pytest.approx(6)


def test_shrinking_keeps_only_what_the_fault_needs():
    def fails(program):
        return "self-reference" in features(program)

    program = next(filter(fails, (random_program(seed, 12) for seed in range(50))))
    small = shrink_program(program, fails)
    assert fails(small)
    assert len(small.source.text.splitlines()) <= 3
