from decimal import Decimal
from fractions import Fraction

import numpy
import pytest
import sympy
from flint import fmpq, fmpz
from gmpy2 import mpq, mpz
from hypothesis import given
from hypothesis import strategies as st

from exactprob.exact.rationals import parse_rational, rescale_distribution, to_fmpq, to_mpq, to_rational
from exactprob.support.errors import InputError


@given(st.from_regex(r"[+-]?([0-9]{1,25}\.?[0-9]{0,25}|\.[0-9]{1,25})([eE][+-]?[0-9]{1,3})?", fullmatch=True))
def test_decimals_are_read_as_the_standard_library_reads_them(text):
    assert parse_rational(text) == Fraction(text)


@pytest.mark.parametrize(("text", "value"), [(" 2 / 6 ", mpq(1, 3)), ("0.5/1e1", mpq(1, 20)), ("010", 10)])
def test_fractions_spaces_and_leading_zeros(text, value):
    assert parse_rational(text) == value


@pytest.mark.parametrize(
    "text", ["", ".", "e5", "1e", "0x10", "1_000", "1,5", "1/2/3", "nan", "inf", "٣", "--1", "1 2"]
)
def test_other_text_is_no_number(text):
    with pytest.raises(InputError, match="not a number"):
        parse_rational(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1/0.0", "divides by zero"), ("1e99999999999", "exponent"), ("1" * 1_000_001, "characters")],
    ids=["zero", "exponent", "length"],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_rational(text)


def test_a_literal_may_be_longer_than_pythons_own_limit():
    assert parse_rational("1" + "0" * 5000) == mpz(10) ** 5000


@pytest.mark.parametrize(
    "tenth",
    [
        *(0.1, "0.1", Fraction(1, 10), Decimal("0.1"), mpq(1, 10), fmpq(1, 10)),
        *(sympy.Rational(1, 10), sympy.Float("0.1"), numpy.float64(0.1), numpy.float32(0.1)),
    ],
    ids=lambda number: type(number).__name__,
)
def test_every_kind_of_number_means_what_it_prints_as(tenth):
    number = to_rational(tenth)
    assert isinstance(number, mpq) and number == mpq(1, 10)


@pytest.mark.parametrize("three", [3, mpz(3), fmpz(3), numpy.int64(3), sympy.Integer(3)], ids=type)
def test_integers(three):
    assert to_rational(three) == 3


@pytest.mark.parametrize("thing", [True, None, [1], 1j, sympy.sqrt(2)], ids=repr)
def test_other_types_raise(thing):
    with pytest.raises(TypeError, match="expected a rational"):
        to_rational(thing)


@given(st.fractions())
def test_conversion_to_flint_and_back(number):
    assert to_mpq(to_fmpq(mpq(number))) == number


def test_a_near_miss_is_rescaled_exactly():
    assert rescale_distribution([mpq("0.3333333")] * 3, "row") == ((mpq(1, 3),) * 3, True)
    assert rescale_distribution([mpq(999, 1000)], "row") == ((1,), True)
    assert rescale_distribution([mpq(1, 2)] * 2, "row") == ((mpq(1, 2),) * 2, False)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [(["0.5", "0.4989"], "row 2 sums to 0.9989"), (["1.5", "-0.5"], "negative"), ([], "sums to 0")],
)
def test_a_bad_distribution_is_named(weights, cause):
    with pytest.raises(InputError, match=cause):
        rescale_distribution([mpq(weight) for weight in weights], "row 2")
