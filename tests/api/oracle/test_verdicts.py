import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactprob.exact.values import RationalValue
from exactprob.oracle.cases import Case, value_entry
from exactprob.oracle.replies import NoAnswer, parse_reply
from exactprob.oracle.verdicts import Standard, judge
from exactprob.support.errors import InputError


def entry(number):
    return value_entry(RationalValue(mpq(number)))


def network_case(kind, **expected):
    return Case("c", kind, (), {"target": "A", "states": ["y", "n"], "evidence": {}}, expected, {"bif": ""})


def credal_case(lower, upper):
    ends = {"y": (lower, upper), "n": (1 - upper, 1 - lower)}
    return network_case("credal", bounds={s: {"lower": entry(a), "upper": entry(b)} for s, (a, b) in ends.items()})


BAYES = network_case("bayes", probabilities={"y": entry("1/3"), "n": entry("2/3")})
CREDAL = credal_case(mpq(1, 4), mpq(1, 2))
TINY = {"exact": "exp(-100)", "decimal": "3.720075976020835962959695803863118337359e-44"}
PROGRAM = Case(
    "c",
    "programs",
    (),
    {"variable": "X", "limit": 2},
    {"evidence": TINY, "mean": entry(2), "variance": entry(0), "masses": {"0": entry(0), "1": entry(0)}},
    {"sgcl": ""},
)
RIGHT = {"evidence": math.exp(-100), "mean": 2, "variance": 0.0, "masses": [0, 0, 1]}


def outcome(case, reply, **options):
    try:
        return judge(case, parse_reply(reply) if isinstance(reply, str) else reply, Standard.of(**options)).outcome
    except NoAnswer as lack:
        return lack.outcome


@pytest.mark.parametrize(
    "table",
    [
        {"n": 2 / 3, "y": 1 / 3},
        [1 / 3, 2 / 3],
        ["1/3", Fraction(2, 3)],
        np.array([1, 2]) / 3,
        [sympy.Rational(1, 3), RationalValue(mpq(2, 3))],
        [[1 / 3, 1 / 3], {"lower": "2/3", "upper": entry("2/3")}],
    ],
)
def test_right_answers_pass_in_every_form(table):
    assert outcome(BAYES, {"probabilities": table, "seconds": 3, "error": None, "unsupported": False}) == "pass"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("", "missing"),
        ("null", "missing"),
        ("{}", "missing"),
        ('{"probabilities": {}}', "missing"),
        ('{"probabilities": [0.3333333333333333]}', "missing"),
        ('{"probabilities": {"y": "1/3", "n": null}}', "missing"),
        ('{"probabilities": ["1/3", {"lower": "2/3"}]}', "missing"),
        ('{"expected": {"probabilities": ["1/3", "2/3"]}}', "missing"),
        ('{"probabilities": [NaN, NaN]}', "nan"),
        ('{"probabilities": ["1/3", "-nan"]}', "nan"),
        ('{"bounds": [[-Infinity, Infinity], [0, 1]], "claim": "outer"}', "nan"),
        ({"probabilities": np.array([np.nan, np.inf], dtype=np.float32)}, "nan"),
        ({"probabilities": [sympy.nan, sympy.oo]}, "nan"),
        ('["1/3", "2/3"]', "malformed"),
        ('{"probabilities": ["1/3", "2/3", 0]}', "malformed"),
        ('{"probabilities": {"y": "1/3", "n": "2/3", "m": 0}}', "malformed"),
        ('{"probabilities": {"y": 0, "y": "1/3", "n": "2/3"}}', "malformed"),
        ('{"probabilities": ["1/3", "2/3"], "bounds": [0, 1]}', "malformed"),
        ('{"probabilities": ["1/3", "2/3"], "id": "other"}', "malformed"),
        ('{"probabilities": ["1/3", "2/3"], "claim": "roughly"}', "malformed"),
        ('{"probabilities": [false, true]}', "malformed"),
        ('{"probabilities": "01"}', "malformed"),
        ('{"probabilities": [[], []]}', "malformed"),
        ('{"probabilities": ["0,33", "__import__(\'os\')"]}', "malformed"),
        ('{"probabilities": [1e99999999999, 0]}', "malformed"),
        ('{"probabilities": ["1/3", "2/3"]} {}', "malformed"),
        pytest.param("[" * 100_000, "malformed", id="deep"),
        ('{"probabilities": ["1/3", "2/3"], "error": "oops"}', "crash"),
        ('{"probabilities": ["2/3", "1/3"]}', "wrong"),
        ('{"probabilities": [1e9999, 0.3333]}', "wrong"),
        ('{"bounds": [[0, 1], [0, 1]]}', "wrong"),
        ('{"unsupported": "no loops"}', "unsupported"),
    ],
)
def test_nothing_else_passes(reply, expected):
    assert outcome(BAYES, reply) == expected


eighths = st.integers(-1, 9).map(lambda count: mpq(count, 8))


@given(eighths, eighths, st.lists(st.integers(0, 8), min_size=2, max_size=2).map(sorted))
def test_each_claim_means_what_it_says(lower, upper, truth):
    least, most = (mpq(end, 8) for end in truth)
    meanings = {
        "tight": (lower, upper) == (least, most),
        "inner": least <= lower <= upper <= most,
        "outer": 0 <= lower <= least and most <= upper <= 1,
    }
    for claim, holds in meanings.items():
        reply = {"bounds": [(lower, upper), (1 - upper, 1 - lower)], "claim": claim}
        assert outcome(credal_case(least, most), reply) == ("pass" if holds else "wrong")


def test_a_reply_cannot_weaken_the_claim_that_it_is_held_to():
    vacuous = {"bounds": [[0, 1], [0, 1]], "claim": "outer"}
    assert judge(CREDAL, vacuous, Standard()).gap == 0.5
    assert [outcome(CREDAL, vacuous, claim=claim) for claim in (None, "tight", "inner")] == ["pass", "wrong", "wrong"]


def test_a_given_tolerance_replaces_the_default_and_is_decided_exactly():
    reply = {"probabilities": [mpq(1, 3) + mpq(1, 3000), mpq(2, 3)]}
    assert outcome(BAYES, reply, absolute="1/3000") == outcome(BAYES, reply, relative=0.001) == "pass"
    assert outcome(BAYES, reply, absolute="1/3001") == outcome(BAYES, reply, relative="0.000999999") == "wrong"
    assert outcome(BAYES, {"probabilities": [1 / 3, 2 / 3]}, absolute=0) == "wrong"
    assert outcome(BAYES, {"probabilities": ["1/3", "2/3"]}, absolute=0) == "pass"


def test_ulps_count_from_the_float_and_not_from_its_digits():
    assert outcome(BAYES, {"probabilities": [1 / 3, 2 / 3]}, ulps=0.5) == "pass"
    reply = {"probabilities": [1 / 3 + 3 * math.ulp(1 / 3), 2 / 3]}
    assert (outcome(BAYES, reply, ulps=3), outcome(BAYES, reply, ulps=2)) == ("pass", "wrong")


def test_zero_never_passes_for_tiny_evidence():
    assert outcome(PROGRAM, RIGHT) == outcome(PROGRAM, RIGHT, absolute=1e-6) == "pass"
    assert outcome(PROGRAM, RIGHT | {"evidence": 0}, absolute=1e-6) == "wrong"


def test_an_exact_irrational_answer_needs_no_tolerance():
    assert outcome(PROGRAM, RIGHT | {"evidence": sympy.exp(-100)}, absolute=0) == "pass"
    assert outcome(PROGRAM, RIGHT, absolute=0) == "wrong"


def test_only_what_is_omitted_may_be_left_out():
    assert outcome(PROGRAM, RIGHT | {"masses": [0]}) == outcome(PROGRAM, {"mean": 2}) == "missing"
    assert outcome(PROGRAM, {"mean": 2}, omit=["evidence", "variance", "masses"]) == "pass"
    assert outcome(PROGRAM, {}, omit=["evidence", "variance", "masses", "mean"]) == "unsupported"


def test_programs_may_be_answered_with_outer_bounds():
    assert outcome(PROGRAM, RIGHT | {"mean": [1, 30], "evidence": [0, 1]}, claim="outer") == "pass"
    assert outcome(PROGRAM, RIGHT | {"mean": [3, 30]}, claim="outer") == "wrong"


@pytest.mark.parametrize("options", [{"absolute": -1}, {"relative": math.nan}, {"claim": "outter"}, {"omit": "mass"}])
def test_bad_options_raise(options):
    with pytest.raises(InputError):
        Standard.of(**options)


@pytest.mark.parametrize("unused", ["", False, "0"])
def test_fields_that_are_not_in_use_say_nothing(unused):
    assert outcome(BAYES, {**BAYES.expected, "error": unused, "unsupported": unused}) == "pass"


def test_a_series_is_read_by_its_labels():
    case = network_case("bayes", probabilities={"y": entry("1/4"), "n": entry("3/4")})
    series = pytest.importorskip("pandas").Series
    assert outcome(case, {"probabilities": series({"n": 0.75, "y": 0.25})}) == "pass"
    assert outcome(case, {"probabilities": series({"n": 0.25, "y": 0.75})}) == "wrong"


def test_a_result_for_other_evidence_is_no_answer():
    result = {"format": "exactprob-result/1", "bounds": {"A": BAYES.expected["probabilities"]}}
    assert [outcome(BAYES, {**result, "given": given}) for given in ({}, {"B": "y"})] == ["pass", "malformed"]
