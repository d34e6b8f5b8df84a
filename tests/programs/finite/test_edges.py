"""Values and weights at the edges of NumPy's integers, and sizes that are refused."""

import itertools
import math

import numpy as np
import pytest
from flint import arb, ctx
from gmpy2 import mpq

from exactprob.programs.core.expressions import Sample, Variable, apply
from exactprob.programs.core.operators import computed
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.core.statements import Assign, Branch, Observe
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, Categorical, Poisson, UniformInt
from exactprob.programs.finite.columns import Codes, Column, grouped
from exactprob.programs.finite.dataflow import Wire
from exactprob.programs.finite.operations import applied
from exactprob.programs.finite.tables import Pairs, Table, united
from exactprob.programs.finite.weights import Weights
from exactprob.support.errors import LimitError
from tests.programs.finite import enumeration
from tests.programs.finite.comparison import check, compile_block, forced

X, Y, Z = map(Variable, "xyz")
EDGES = sorted({sign * (2**bits + step) for bits in (0, 7, 15, 31, 62, 63) for step in (-1, 0) for sign in (1, -1)})
RANGES = [[value] for value in EDGES] + [[-size, -1, 0, 2, size] for size in EDGES if size > 2]
HEAVY = [2**31, 2**32 - 1, 3037000499, 3037000500, 2**62 - 1, 2**62, 2**63 - 1, 2**63]


def uniform(low, high):
    return Sample(UniformInt(), (low, high))


@pytest.mark.parametrize("operator", ["+", "*", "//", "%", "min", "max", "&", "|", "^", "==", "!=", "<", "<="])
def test_operators_at_the_edge_of_each_integer_type(operator):
    codes = Codes()
    for lefts, rights in itertools.product(RANGES, repeat=2):
        pairs = list(itertools.product(lefts, rights))
        result = applied(operator, [codes.column(own) for own in zip(*pairs, strict=True)], len(pairs), codes)
        assert codes.values(result) == [computed(operator, *pair) for pair in pairs]
        assert result.low <= result.data.min() <= result.data.max() <= result.high


def test_powers_and_choices_at_the_edge_of_each_integer_type():
    codes = Codes()
    for values, exponent in itertools.product([*RANGES, [2], [-2], [3]], [0, 1, 2, 7, 15, 31, 39, 40, 61, 62, 63, 64]):
        result = applied("**", [codes.column(values), Column.constant(exponent)], len(values), codes)
        assert codes.values(result) == [value**exponent for value in values]
    with forced("masks"):
        for one, other in itertools.product(EDGES, repeat=2):
            operands = [codes.column([1, 0]), codes.column([one] * 2), Column.constant(codes.entry(other))]
            assert codes.values(applied("if", operands, 2, codes)) == [one, other]


def test_keys_of_wide_columns_do_not_overflow():
    codes = Codes()
    for size, width in itertools.product([63, 64, 127, 128, 2**15, 2**30 - 1, 2**30, 2**62 - 1], [1, 2, 3, 5]):
        rows = list(itertools.product([-size, 0, size], repeat=width)) * 2
        places, count, distinct = grouped([codes.column(own) for own in zip(*rows, strict=True)], len(rows))
        found = list(codes.rows(distinct, count))
        assert found == sorted(set(rows))
        assert [found[place] for place in places] == rows


@pytest.mark.parametrize("heavy", HEAVY)
def test_weights_at_the_edge_of_int64(heavy):
    one, other = Wire(), Wire()
    integers = [heavy, heavy, heavy - 1, 1]
    column = Column.of(np.array([0, 0, 0, 1]))
    table = Table({one: column}, Weights.of_integers(integers))
    assert table.weights.total() == 3 * heavy
    assert table.merged().weights.numbers() == [3 * heavy - 1, 1]
    squares = Pairs(table, Table({other: column}, table.weights)).table()
    assert squares.weights.numbers() == [a * b for a in integers for b in integers]
    thirds = Table(table.columns, table.weights.scaled(mpq(1, 3)))
    assert united([table, thirds]).weights.numbers() == [*integers, *(mpq(own, 3) for own in integers)]


@pytest.mark.parametrize("forcings", [(), ("rules",), ("elimination",), ("elimination", "sparse", "cuts")])
def test_programs_with_weights_at_the_edge_of_int64(forcings):
    for heavy, operator in itertools.product(HEAVY, ["+", "max", "<"]):
        draw = Sample(Categorical(), tuple(mpq(own, 3 * heavy) for own in (heavy, heavy - 1, heavy, 1)))
        block = Assign("x", draw), Assign("y", draw), Assign("z", apply(operator, X, Y))
        for names in ["z"], ["z", "x"]:
            with forced(*forcings):
                check(block, names, enumeration.joint(block, names), "exact")


def test_a_table_that_cannot_fit_is_refused_by_name():
    program = compile_block([Assign(name, uniform(1, 10**4)) for name in "xyz"])
    with pytest.raises(LimitError, match="x, y, z needs at least 1,000,000,000,000 rows"):
        program.table("xyz")
    assert [len(law.weights) for law in program.marginals("xyz")] == [10**4] * 3
    with pytest.raises(LimitError, match="of x needs at least"):
        compile_block([Assign("x", uniform(1, 10**12))]).table("x")
    with pytest.raises(LimitError, match="of x needs at least"):
        compile_block([Assign("x", Sample(Binomial(), (10**6, mpq(1, 3))))]).table("x")


def test_a_stream_that_would_not_end_is_refused_by_name():
    block = [Assign("x", uniform(1, 10**6)), Assign("y", uniform(1, 10**6)), Assign("z", apply("%", X, Y))]
    with pytest.raises(LimitError, match=r"x, y come to about 1.0e\+12 rows"):
        compile_block(block).table("z")


def test_rows_that_do_not_reach_an_operation_cannot_stall_it():
    large = apply("select", X, 1, 10**30)
    arm = Assign("y", apply("+", apply("**", 2, large), uniform(0, large)))
    block = Assign("x", Sample(Bernoulli(), (mpq(1, 2),))), Branch(((apply("==", X, 0), (arm,)),))
    for forcings in (), ("elimination", "cuts"):
        with forced(*forcings):
            assert compile_block(block).table("y").masses() == {(0,): mpq(1, 2), (2,): mpq(1, 4), (3,): mpq(1, 4)}


def test_irrational_likelihoods_are_enclosed():
    program = compile_block([Assign("x", uniform(0, 3)), Observe(apply("==", Sample(Poisson(), (X,)), 2))])
    law = program.table("x")
    with ctx.workprec(400):
        weights = {(mean,): arb(-mean).exp() * mean**2 / 8 for mean in (1, 2, 3)}
        assert law.evidence.contains(sum(weights.values()))
        assert list(law.masses()) == list(weights)
        assert all(mass.contains(weights[row] / sum(weights.values())) for row, mass in law.masses().items())
    assert not law.is_exact
    assert law.evidence.rad() < 1e-30


def test_an_unbounded_draw_is_left_to_another_engine_unless_it_is_unused():
    program = compile_block([Assign("x", Sample(Poisson(), (2,))), Assign("y", uniform(1, 2))])
    assert program.table("y").weights == [1, 1]
    with pytest.raises(NoRuleError):
        program.table("x")


def test_the_maximum_and_the_sum_of_many_dice():
    dice = [uniform(1, 100)] * 20
    program = compile_block([Assign("x", apply("max", *dice)), Assign("y", apply("+", *dice))])
    greatest, total = (law.masses() for law in program.marginals("xy"))
    assert greatest == {(k,): mpq(k**20 - (k - 1) ** 20, 100**20) for k in range(1, 101)}
    assert total[119,] == mpq(math.comb(118, 19), 100**20)


def test_observations_that_each_leave_one_value_can_contradict_together():
    coin = Sample(Bernoulli(), (mpq(1, 2),))
    block = Assign("x", uniform(0, 2)), Assign("y", apply("or", X, coin)), Observe(apply("==", X, 2))
    block += (Observe(apply("and", apply("==", Y, 0), apply("==", X, 2))), Observe(apply("<", Y, X)))
    with forced("elimination", "cuts"):
        check(block, ["z"], {}, "exact")
    assert Weights(np.zeros(1, np.int64)).reduced().data.tolist() == [0]
