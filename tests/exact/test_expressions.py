import math

import pytest
import sympy
from gmpy2 import mpq

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.values import Enclosure
from exactprob.notation.answers import read_value
from exactprob.notation.expressions import parse_expression
from exactprob.support.errors import InputError, LimitError

P = parameter("p")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 - 2 - 3", -4),
        ("12 / 2 / 3 * 5", 10),
        ("-2**2 + 2^-1", mpq(-7, 2)),
        ("2**3**2", 512),
        (" .5e1 × (1 − 0.1)", mpq(9, 2)),
        ("(1 - p)**2 / (1 - p)", 1 - P),
        ("p - p", 0),
        pytest.param("+".join(["p"] * 5000), 5000 * P, id="a long sum"),
    ],
)
def test_arithmetic_is_exact(text, value):
    assert parse_expression(text, {"p": P}) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 - P", "character 5: 'P' is not a declared parameter; did you mean 'p'"),
        ("2 p", "expected the end"),
        ("1/(p - p)", "divides by zero"),
        ("0**-1", "divides by zero"),
        ("p**0.5", "whole number"),
        ("print('p')", "expected a number or a name"),
        ("exp(p)", "used as a function"),
        ("1e99999999999", "past the limit"),
    ],
)
def test_anything_else_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_expression(text, {"p": P})


@pytest.mark.parametrize(
    "text",
    [
        "9565938*exp(-18)/35",
        "x**2*exp(18*x - 18)",
        "-(2 - sqrt(4 - 3*z**2))/z + E*2**(1/3)",
        "exp(2*exp(-1) - 3)*Symbol('lambda')**(-3/2)",
        "hyper((1,), (2,), -3)*polylog(-2, 9*exp(-1)/10)",
        "Piecewise((e, (e > 0) & (e <= 1/3) | Eq(e, 1)), (Min(e, 1/2) + Max(e, p), True))",
        "CRootOf(x**3 - x - 1, 0) + Abs(p)",
        "(1/2)**k*binomial(k + 2, k)/factorial(k - 2) + KroneckerDelta(k, 3)*beta(a, 1/2)/gamma(3/2)",
        "-oo",
    ],
)
def test_an_exact_form_reads_as_sympy_reads_it(text):
    assert read_value(text) == sympy.sympify(text)


def test_forms_of_any_length_are_read():
    assert read_value("1" + "0" * 2_000_000 + "/2") == 5 * mpq(10) ** 1_999_999
    assert len(read_value(" + ".join(f"x{k}" for k in range(5000))).args) == 5000


def test_each_status_gives_its_kind_of_number():
    assert type(read_value({"exact": "sqrt(4)/6", "status": "exact"})) is mpq
    assert read_value({"exact": None, "enclosure": ["0.25", "oo"], "status": "enclosed"}) == Enclosure(
        mpq(1, 4), math.inf
    )
    assert read_value({"exact": None, "decimal": "1e-3", "status": "float"}) == 0.001
    assert read_value(None) is None
    with pytest.raises(InputError, match="--full"):
        read_value({"exact": None, "decimal": "0.5", "status": "exact"})


@pytest.mark.parametrize(
    "text", ["exp('1+1')", "'x'", "open(1)", "x.real", "Min()", "(1, 2)", "oo - oo", "1/0", "True + 1"]
)
def test_text_is_never_run_as_code(text):
    with pytest.raises(InputError):
        read_value(text)


@pytest.mark.parametrize(
    "text",
    [
        "2**10**10",
        "(2*p)**10**10",
        "sqrt(2)**10**10",
        "CRootOf(x**3 - 1e99999, 0)",
        "2" + "**(1/3)" * 40,
        "exp(exp(exp(exp(10)))) - 1",
    ],
)
def test_huge_powers_are_refused(text):
    with pytest.raises(LimitError):
        read_value(text)


def test_many_huge_literals_are_refused():
    with pytest.raises(LimitError, match="exponents here add up"):
        parse_expression("1" + "-1e-99999" * 20_000, {})


def test_a_power_of_a_sum_with_a_huge_coefficient_is_refused():
    with pytest.raises(LimitError, match="over the limit"):
        parse_expression("(11e-99999 - p)**22/(p + 3) - p^2", {"p": P})
    assert parse_expression("(1 - p/3)**2000", {"p": P}) == (1 - P / 3) ** 2000


def test_the_root_of_a_long_number_stays_whole_in_a_sum():
    long = 10**2000 - 8
    roots = read_value(f"x + {long}**(-2/3)").atoms(sympy.Pow)
    assert [(root.base, root.exp) for root in roots] == [(long, sympy.Rational(-2, 3))]
