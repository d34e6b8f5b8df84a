import math
import pickle
from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpfr, mpq, mpz
from hypothesis import given
from hypothesis import strategies as st

from exactprob.exact.values import Enclosure, FloatValue, RationalValue


def test_a_rational_gives_its_form_and_its_digits():
    value = RationalValue(mpq(-2, 3))
    assert (value.status, value.text(), value.decimal(3), value.enclosure()) == ("exact", "-2/3", "-0.667", None)
    assert float(value) == -2 / 3


def test_a_long_form_is_written_only_when_asked_for():
    value = RationalValue(1 / mpq(mpz(10) ** 5000))
    assert value.text() is None and 5000 < value.size() < 5005
    assert value.text(None) == "1/1" + "0" * 5000


@given(st.fractions(), st.fractions(min_value=0), st.integers(1, 20))
def test_a_written_enclosure_contains_the_one_that_it_stands_for(lower, width, digits):
    low, high = map(Fraction, Enclosure(mpq(lower), mpq(lower + width)).enclosure(digits))
    assert low <= lower and lower + width <= high


def test_an_enclosure_gives_only_proved_digits():
    value = Enclosure(mpq(12341, 10**5), mpq(12344, 10**5))
    assert (value.status, value.decimal(), value.text()) == ("enclosed", "0.1234", None)


def test_what_an_enclosure_contains():
    value = Enclosure(mpq(1, 3), mpq(1, 2))
    assert [number in value for number in ("1/3", 0.5, sympy.exp(-1))] == [True] * 3
    assert [number in value for number in (0, 0.3333333333333333, sympy.exp(-2), math.inf)] == [False] * 4


def test_an_unbounded_enclosure_has_no_digits():
    value = Enclosure(mpq(1), math.inf)
    assert (value.decimal(), value.enclosure()) == (None, ("1", "oo"))
    assert 10**30 in value and math.inf in value and sympy.oo in value
    with pytest.raises(TypeError, match="no digits"):
        float(value)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_can_be_read_back_from_its_digits(number):
    assert float(FloatValue(number).decimal(40)) == number


def test_a_float_beyond_the_usual_range_keeps_its_digits():
    assert [FloatValue(mpfr(text)).decimal(3) for text in ("1e400", "1e-400")] == ["1.00e+400", "1.00e-400"]


def test_floats_that_are_not_finite():
    assert [FloatValue(number).decimal() for number in (math.inf, -math.inf, math.nan)] == ["oo", "-oo", "nan"]


@pytest.mark.parametrize("value", [RationalValue(mpq(1, 3)), Enclosure(mpq(1), math.inf), FloatValue(0.1)], ids=repr)
def test_values_pickle(value):
    assert pickle.loads(pickle.dumps(value)) == value
