import math

import pytest
from gmpy2 import mpq

from exactprob.programs.core.expressions import Sample, Variable, apply
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.core.statements import Assign, Branch, Normalize, Observe, While
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, UniformInt
from exactprob.programs.finite.loops import passing
from tests.programs.finite import enumeration
from tests.programs.finite.comparison import compile_block, forced
from tests.programs.finite.generator import Generator

X, Y, N = map(Variable, "xyn")
HALF = mpq(1, 2)


def flip(chance=HALF):
    return Sample(Bernoulli(), (chance,))


def added(variable, step=1):
    return Assign(variable.name, apply("+", variable, step))


def between(value, low, high):
    return apply("and", apply("<", low, value), apply("<", value, high))


def series(program, name, point, length):
    return program.series(name, point, length).get((), [0] * length)


def herman(size):
    ring = [Variable(f"x{i}") for i in range(size)]
    tokens = [apply("==", ring[i], ring[i - 1]) for i in range(size)]
    moves = [Assign(f"y{i}", apply("if", tokens[i], flip(), ring[i - 1])) for i in range(size)]
    copies = [Assign(f"x{i}", Variable(f"y{i}")) for i in range(size)]
    return [While(apply("!=", apply("+", *tokens), 1), (*moves, *copies, added(N)))]


def test_the_steps_of_hermans_protocol():
    program = compile_block(herman(7))
    assert program.grows("n")
    assert series(program, "n", mpq(1), 2) == [1, mpq(130472, 23751)]
    assert series(program, "n", mpq(0), 2) == [0, mpq(14, 128)]
    with pytest.raises(NoRuleError, match="n counts the passes"):
        program.table("n")


def test_a_long_thin_walk_is_explored_in_few_passes(monkeypatch):
    batches, of_states = [], passing.Passes.of_states
    monkeypatch.setattr(passing.Passes, "of_states", lambda *given: batches.append(0) or of_states(*given))
    step = apply("+", apply("*", flip(), 2), -1)
    block = Assign("x", 700), While(between(X, 0, 5000), (added(X, step), added(N)))
    program = compile_block(block)
    assert program.table("x").masses() == {(0,): mpq(43, 50), (5000,): mpq(7, 50)}
    assert len(batches) < 200
    assert series(program, "n", mpq(1), 2) == [1, 700 * 4300]


def test_guessed_states_that_cannot_occur_do_no_harm():
    risky = Assign("y", Sample(UniformInt(), (0, apply("if", apply("<", X, 300), 1, 10**15))))
    block = [While(apply("<", X, 300), (risky, added(X, apply("min", Y, 1))))]
    assert compile_block(block).table("xy").masses() == {(300, 1): 1}


def test_nested_counters_multiples_and_copies():
    inner = While(flip(mpq(1, 3)), (added(N, 2),))
    result = Assign("r", apply("+", apply("*", N, 3), Y, flip()))
    program = compile_block([While(flip(), (inner, added(Y))), result])

    def function(x):
        return HALF / (1 - HALF * x * mpq(2, 3) / (1 - x**6 / 3)) * (1 + x) / 2

    assert program.grows("r")
    assert series(program, "r", mpq(1), 2) == [1, mpq(9, 2)]
    assert series(program, "r", HALF, 1) == [function(HALF)]
    masses = series(program, "r", mpq(0), 40)
    assert 0 < function(HALF) - sum(mass * HALF**k for k, mass in enumerate(masses)) < HALF**40


def test_a_counter_that_stays_bounded_has_a_table():
    block = [While(apply("and", apply("<", X, 3), flip()), (added(X), Branch(((flip(), (added(N),)),))))]
    program = compile_block(block)
    assert not program.grows("n")
    assert program.table("n").masses() == enumeration.joint(block, "n")


def test_a_counter_inside_normalize_does_not_change_its_scale():
    body = While(flip(), (added(N), Assign("x", flip()))), Observe(X)
    assert series(compile_block([Normalize((), body)]), "n", mpq(1), 2) == [1, 2]


@pytest.mark.parametrize("forcings", [(), ("lumping", "dense systems", "elimination")])
def test_counters_in_random_loops_agree_with_enumeration(forcings):
    checked = 0
    for seed in range(1, 60, 3):
        generator = Generator(seed)
        loop = While(apply("or", generator.test(0), flip()), generator.block(0, True))
        step = generator.small(3)

        def block(counting, loop=loop):
            return [Assign("a", flip()), While(loop.guard, (*loop.body, counting))]

        try:
            capped = enumeration.joint(block(Assign("n", apply("min", apply("+", N, step), 3))), "n")
            halved = enumeration.joint(block(Observe(flip(apply("**", HALF, step)))), "")
        except enumeration.TooLargeError:
            continue
        with forced(*forcings):
            program = compile_block(block(added(N, step)))
            assert series(program, "n", mpq(0), 3) == [capped.get((k,), 0) for k in range(3)]
            assert series(program, "n", HALF, 2)[0] == halved.get((), 0)
            if capped:
                rising = apply("+", N, apply("==", step, 1), apply("*", apply("==", step, 2), 2))
                law = compile_block([*block(Assign("n", rising)), Assign("r", apply("<=", N, 2))]).table("r")
                assert law.masses().get((0,), 0) * law.evidence == capped.get((3,), 0)
        checked += bool(capped)
    assert checked >= 8


def test_runs_that_never_end_carry_no_weight():
    block = Assign("x", flip(mpq(1, 3))), While(X, (Assign("y", apply("not", Y)),))
    assert compile_block(block).table("y").evidence == mpq(2, 3)


def test_known_passes_make_no_chain(monkeypatch):
    monkeypatch.delattr(passing, "paths")
    block = [While(apply("<", X, 50), (added(X), added(N, flip())))]
    assert compile_block(block).table("n").masses()[20,] == mpq(math.comb(50, 20), 2**50)


def test_a_walk_with_no_bound_is_given_up_early():
    step = apply("+", apply("*", flip(), 2), -1)
    with pytest.raises(NoRuleError, match="a loop over x seems to have no bound"):
        compile_block([Assign("x", 1), While(apply("<", 0, X), (added(X, step),))]).table("x")


@pytest.mark.parametrize(
    "body",
    [
        (Assign("x", Sample(Binomial(), (apply("+", X, X, 1), mpq(1, 3)))),),
        (Assign("x", apply("/", apply("+", X, 1), 3)),),
        (added(X, flip()), added(Y, flip()), added(N, flip())),
        (Assign("y", apply("+", X, 1)), While(apply("<", 0, Y), (added(Y, -1), added(X)))),
    ],
)
def test_other_loops_with_no_bound_are_given_up_early(body):
    result = Assign("r", apply("*", X, Y, N)), Assign("s", apply("%", X, 2))
    with pytest.raises(passing.UnboundedError):
        compile_block([While(flip(), body), *result]).table("rs")


def test_a_counter_that_is_only_compared_is_capped():
    program = compile_block([*herman(5), Assign("r", apply("<", 3, N))])
    assert program.table("r").masses()[0,] == sum(series(program, "n", mpq(0), 4))


def test_a_counter_that_can_fall_is_not_capped():
    moves = Branch(((flip(), (added(N, 2),)),), (added(N, -1),))
    block = [While(apply("and", apply("<", X, 5), flip()), (added(X), moves)), Assign("r", apply("<", N, 1))]
    assert compile_block(block).table("r").masses() == enumeration.joint(block, "r")


def test_a_loop_without_draws_has_no_limit_on_its_states(monkeypatch):
    monkeypatch.setattr(passing, "MAX_CHAIN_STATES", 10)
    step = Assign("n", apply("%", X, Y)), Assign("x", Y), Assign("y", N)
    block = [*(Assign(name, Sample(UniformInt(), (1, 30))) for name in "xy"), While(Y, step)]
    coprime = sum(math.gcd(x, y) == 1 for x in range(1, 31) for y in range(1, 31))
    assert compile_block(block).table("x").masses()[1,] == mpq(coprime, 900)
    with pytest.raises(NoRuleError, match="more than 10 states"):
        compile_block([While(apply("<", X, 40), (added(X, flip()),))]).table("x")
