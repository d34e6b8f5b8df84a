import decimal
from fractions import Fraction

import pytest
from gmpy2 import mpq, mpz
from hypothesis import given
from hypothesis import strategies as st

from exactprob.exact.decimals import common_decimal, decimal_text, proved_decimal

ROUNDINGS = {"nearest": decimal.ROUND_HALF_EVEN, "down": decimal.ROUND_FLOOR, "up": decimal.ROUND_CEILING}
# Near powers of ten and ties, where rounding goes wrong.
edges = st.builds(
    lambda figures, nudge, power: (Fraction(figures) + Fraction(nudge, 10**30)) * Fraction(10) ** power,
    st.sampled_from([1, -1, 5, 15, 25, -25, 95, 995, -995, 9995]),
    st.integers(-1, 1),
    st.integers(-25, 25),
)
numbers = st.fractions() | edges


def reference(number, digits, rounding="nearest"):
    return decimal.Context(digits, ROUNDINGS[rounding]).divide(number.numerator, number.denominator)


@given(numbers, st.integers(1, 40) | st.integers(1, 3), st.sampled_from(list(ROUNDINGS)))
def test_rounding_agrees_with_the_standard_library(number, digits, rounding):
    assert decimal.Decimal(decimal_text(mpq(number), digits, rounding)) == reference(number, digits, rounding)


@pytest.mark.parametrize(
    ("number", "digits", "text"),
    [
        (mpq(0), 5, "0"),
        (mpq(20), 17, "20"),
        (mpq(1, 10**4), 3, "0.0001"),
        (mpq(1, 10**5), 3, "1e-5"),
        (mpq(123456), 3, "1.23e+5"),
        (mpq(99999, 10**5), 3, "1.00"),
        (mpq(-1, 3), 2, "-0.33"),
        (1 / mpq(mpz(10) ** 9999 * 3), 2, "3.3e-10000"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_how_numbers_are_written(number, digits, text):
    assert decimal_text(number, digits) == text


@given(numbers, st.integers(0, 30), st.integers(1, 25))
def test_the_proved_decimal_is_the_longest_that_both_ends_share(lower, closeness, digits):
    upper = lower + Fraction(1, 10**closeness)
    shared = [count for count in range(1, digits + 1) if reference(lower, count) == reference(upper, count)]
    text = proved_decimal(mpq(lower), mpq(upper), digits)
    if shared:
        assert decimal.Decimal(text) == reference(lower, max(shared))
    else:
        assert text is None


def test_an_interval_around_zero_has_no_digits():
    assert common_decimal(mpq(-1, 10**40), mpq(1, 10**40), 1) is None
    assert common_decimal(mpq(0), mpq(0), 5) == "0"
