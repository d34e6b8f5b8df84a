"""Other people's programs, against Genfer's recorded outputs, published answers and the reference interpreter."""

import os
import re
from pathlib import Path

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.rationals import parse_rational
from exactprob.programs.language.parser import parse_program
from exactprob.programs.reference.interpreter import enumerate_program
from tests.programs.comparison import ROUNDING, assert_near, ends

NUMBER = r"(-?[0-9][-+./0-9e]*)"
UNROLLED = {
    *("prodigy/condand", "polar/c4B_t303", "polar/geometric", "polar/random_walk_2d", "polar/rabin"),
    *("ours/imprecise_tails", "ours/sub-geom", "ours/2d-asym-rw", "ours/3d-asym-rw"),
}
IMPOSSIBLE = {"genfer/tests/former_bugs/observe_empty", "diabolo/prodigy/endless_conditioning"}


def names(folder, pattern):
    """The files to test. Without a corpus there is one name, which the fixture then skips."""
    root = Path(os.environ.get("EXACTPROB_CORPUS", "no corpus"))
    found = {path.relative_to(root).with_suffix("").as_posix() for path in (root / folder).rglob(pattern)}
    return sorted(found - IMPOSSIBLE) or [folder]


def is_large(name):
    return "slow/" in name or any(
        word in name for word in ("2000", "hmm", "mixture", "switchpoint", "two_pop", "modified")
    )


def recorded(text, label):
    match = re.search(rf"\b{label} = {NUMBER}$", text, re.MULTILINE)
    return match and parse_rational(match[1])


@pytest.mark.parametrize("name", names("genfer", "*.expect"))
def test_genfers_recorded_output(corpus, name):
    text = (corpus / f"{name}.expect").read_text()
    masses = dict(re.findall(rf"^(?:Normalized: +)?p\((\d+)\)(?: / Z)? = {NUMBER}$", text, re.MULTILINE))
    mode = "certified" if is_large(name) else "exact"
    values = ep.infer(corpus / f"{name}.sgcl", mode=mode, limit=max(map(int, masses), default=0) + 1).values
    # Genfer's floats get only eight digits of switchpoint's evidence right.
    tolerance = 1e-7 if "switchpoint" in name else 1e-10
    if bounds := re.search(rf"Z ∈ \[{NUMBER}, {NUMBER}\]", text):
        assert float(bounds[1]) <= float(values.evidence) <= float(bounds[2])
    else:
        assert_near("the evidence", values.evidence, recorded(text, "Z"), tolerance)
        assert_near("the mean", values.mean, recorded(text, "E"), tolerance)
        assert_near("the variance", values.variance, recorded(text, "V"), 1000 * tolerance)
        # For a point mass Genfer divides rounding noise by rounding noise.
        for label in "SK" if recorded(text, "V") > 1e-10 else "":
            if (truth := recorded(text, label)) is not None:
                assert_near(label, values.skewness if label == "S" else values.kurtosis, truth, 1e4 * tolerance)
    for k, mass in masses.items():
        assert_near(f"the mass at {k}", values.masses[int(k)], parse_rational(mass), tolerance)


@pytest.mark.parametrize("name", names("genfer", "*.expected"))
def test_the_published_exact_answer(corpus, name):
    text = (corpus / f"{name}.expected").read_text()
    fraction = parse_rational(re.search(r"\d+/\d+", text)[0])
    posterior = ep.infer(corpus / f"{name}.sgcl")
    assert (posterior.mass(3) if "digit" in name else posterior.mean) == fraction


@pytest.mark.parametrize(
    ("name", "evidence", "mean"),
    [
        ("population", "2.1531328154063748388961763106e-6", "194.27522836978992863008784420"),
        ("population_modified", "1.4165989999349567687518894470e-6", "194.10281283213338749593232098"),
        ("two_populations", "4.2201474968751832552159659371e-11", "30.017498448849492825790991021"),
        ("mixture", "8.7146563417124485888511728525e-85", "16.893437719230899017087041220"),
    ],
)
def test_large_models_to_29_digits(corpus, name, evidence, mean):
    values = ep.infer(corpus / "genfer" / "benchmarks" / f"{name}.sgcl", mode="certified", digits=29).values
    assert (values.evidence.decimal(29), values.mean.decimal(29)) == (evidence, mean)


def compare_with_enumeration(path, values, **options):
    """The true weights lie within the interpreter's error of its own, so the two sets of bounds must meet."""
    truth = enumerate_program(parse_program(path.read_text()), **options)
    pairs = [(values.evidence, truth.evidence_bounds()), *((values.mass(k), truth.mass_bounds(k)) for k in range(6))]
    for value, (low, high) in pairs:
        assert ends(value)[0] <= high + ROUNDING
        assert ends(value)[1] >= low - ROUNDING


@pytest.mark.parametrize("name", names("genfer/prodigy", "*.sgcl"))
def test_programs_with_no_recorded_output(corpus, name):
    path = corpus / f"{name}.sgcl"
    compare_with_enumeration(path, ep.infer(path).values, cutoff=1e-12)


@pytest.mark.parametrize("name", names("diabolo", "*.sgcl"))
def test_loops(corpus, name):
    path = corpus / f"{name}.sgcl"
    values = ep.infer(path, unroll=8).values
    compare_with_enumeration(path, values, cutoff=1e-5, passes=30)
    if name.removeprefix("diabolo/") not in UNROLLED:
        assert values.evidence.status == "exact"
        if stated := re.search(r"true EV: ([\d.]*\d)(\.\.\.)?(e-\d+)?", path.read_text()):
            digits, goes_on, exponent = stated.groups("")
            low = parse_rational(digits + exponent)
            step = mpq(1, 10 ** len(digits.partition(".")[2])) * parse_rational(f"1{exponent}") if goes_on else 0
            assert low <= ends(values.mean)[0] <= low + step


@pytest.mark.parametrize(
    ("name", "function", "evidence", "mean"),
    [
        ("prodigy/ky_die", "(x + x**2 + x**3 + x**4 + x**5 + x**6)/6", "1", "7/2"),
        ("psi/fourcards", "(2189 + 786*x)/2975", "1", "786/2975"),
        ("die_paradox", "2*x/(3 - x)", "1/4", "3/2"),
        ("ours/coupon-collector5", "*".join(f"{k}*x/(5 - {5 - k}*x)" for k in range(1, 6)), "1", "137/12"),
        ("ours/1d-asym-rw", "(2 - sqrt(4 - 3*x**2))/x", "1", "2"),
        ("prodigy/random_walk", "x/(2*x - 1 + sqrt(1 - x**2))", "1", "oo"),
        ("ours/nested", "1/sqrt(4 - 3*x)", "1", "3/2"),
        ("prodigy/nested_while", "1/(1 + sqrt(1 - x))", "1", "oo"),
    ],
)
def test_known_generating_functions_of_loops(corpus, name, function, evidence, mean):
    posterior = ep.infer(corpus / "diabolo" / f"{name}.sgcl")
    assert (posterior.evidence, posterior.mean) == (ep.read_value(evidence), ep.read_value(mean))
    for point in (sympy.Rational(1, 7), sympy.Rational(2, 3)):
        found, known = (form.subs("x", point).evalf(40) for form in (posterior.gf, ep.read_value(function)))
        assert abs(found - known) < 1e-35


@pytest.mark.parametrize("name", sorted(IMPOSSIBLE))
def test_impossible_evidence_is_refused(corpus, name):
    with pytest.raises(ep.ImpossibleEvidenceError):
        ep.infer(corpus / f"{name}.sgcl")
