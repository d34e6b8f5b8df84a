"""The engine against the reference interpreter, in all three modes. benchmarks/random_programs.py runs many more."""

import contextlib

import pytest

from exactprob.programs.cases.generator import random_program
from exactprob.programs.language.parser import parse_program
from tests.programs.comparison import FAMILIES, Inconclusive, compare

DEAR = ("many-variables", "data-series", "long-tables", "ranges", "joint", "expressions", "joint-expressions")


@pytest.mark.parametrize("family", FAMILIES)
def test_random_programs_agree_with_enumeration(family):
    count = 6 if family.startswith("while") else 10 if family in DEAR else 24
    judged = []
    for seed in range(count):
        program = random_program(seed, 4 + seed % 5, FAMILIES[family])
        print(program.source.text)
        with contextlib.suppress(Inconclusive):
            judged.append(compare(program, steps=20_000))
    assert len(judged) - judged.count("impossible") >= count // 3


@pytest.mark.parametrize(
    "text",
    [
        "A ~ Poisson(2); B ~ Poisson(3); C ~ Binomial(B, 1/2); if B = 0 { A += 1; } observe C >= 1; observe A >= 2;"
        "return B",
        "A ~ Geometric(1/2); B ~ Binomial(A, 0); C ~ Geometric(1/2); if B > 2 { C -= 1; } return C",
        "A ~ Poisson(1); B := A + 1; if A > 0 { B := 2*B; } return B",
        "N ~ Poisson(1); observe 1 ~ NegBinomial(N, 0.5); return N",
        "A ~ Bernoulli(0.5); N ~ Geometric(0.5);"
        "if 0 ~ Poisson(N) and 0 ~ Binomial(A, 1) { N := 0; } else if 0 ~ Poisson(1) {} return N",
        "T := 1; A ~ Bernoulli(0.4); S ~ Bernoulli(0.5);"
        "if S = A { M ~ Poisson(T); } else { observe 0 ~ Binomial(M, 1); } return T",
        "B := 0; A ~ Bernoulli(0.5); T ~ Bernoulli(0.5);"
        "if B = T or 0 ~ Poisson(T) { A := 0; } normalize { observe T = 0; } return A",
        "A ~ Bernoulli(.5); B ~ Bernoulli(.5); C ~ Bernoulli(.5); D ~ Bernoulli(.5); T ~ Bernoulli(.5);"
        "if A = 1 or T = 1 { B ~ Bernoulli(.3); } if A = 1 or C = 1 { D ~ Bernoulli(.3); }"
        "normalize { observe T = 0 or flip(.5); } observe B = B or C = D; return D",
    ],
)
def test_programs_that_are_easy_to_get_wrong(text):
    assert compare(parse_program(text)) == "exact"
