"""Proved quadrature against known integrals, and each of its bounds against values at points."""

import math
import random

import mpmath
import pytest
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import rational_ball
from exactprob.exact.precision import working_precision
from exactprob.exact.quadrature import formulas, intervals
from exactprob.exact.quadrature.adaptive import Quadrature
from exactprob.exact.quadrature.discs import Disc, Discs
from exactprob.exact.quadrature.evaluation import Evaluator, Grids
from exactprob.exact.quadrature.formulas import ONE, call, gamma, rational, symbol
from exactprob.exact.quadrature.regions import Region
from exactprob.exact.quadrature.tails import Tails
from exactprob.support.progress import time_limited

x, y, z, n = map(symbol, "xyzn")
HALF = mpq(1, 2)
m = mpmath.mpf


def exp(u):
    return call("exp", u)


def log(u):
    return call("log", u)


def quadrature(names, conditions, *integrands):
    reals, counts = tuple(names.replace("n", "")), ("n",) * ("n" in names)
    return Quadrature([Region(reals, counts, tuple(conditions), dict(enumerate(integrands)))], len(integrands))


def unit(*symbols):
    return [side for own in symbols for side in (own, ONE - own)]


def root():
    return mpmath.findroot(lambda t: t * mpmath.exp(t) + t**3 - 5, 1)


KNOWN = {
    "narrow and far": ("x", [], exp((x - 10**6) ** 2 * -(10**8)), lambda: mpmath.sqrt(mpmath.pi) / 10**4),
    "two narrow peaks": (
        "x",
        [],
        exp((x + 77) ** 2 * -(10**10)) + exp((x - 3) ** 2 * -(10**10)),
        lambda: 2 * mpmath.sqrt(mpmath.pi) / 10**5,
    ),
    "singular ends": ("x", unit(x), x ** mpq(-99, 100) * (ONE - x) ** -HALF, lambda: mpmath.beta(m(1) / 100, 0.5)),
    "singular inside": ("x", [x, -x + 3], (x - 1) ** -HALF, lambda: 2 + 2 * mpmath.sqrt(2)),
    "logarithmic end": ("x", unit(x), log(x) ** 4, lambda: 24),
    "heavy tail": ("x", [x - 1], x ** mpq(-101, 100), lambda: 100),
    "huge exponent": ("x", [x], x**-10001 * exp(-(x**-2)), lambda: mpmath.gamma(5000) / 2),
    "log-normal": ("x", [x], exp(-(log(x) ** 2)) * x**3, lambda: mpmath.sqrt(mpmath.pi) * mpmath.exp(4)),
    "double exponential": ("x", [], exp(x * 3 - exp(x)), lambda: 2),
    "cancelling end": ("x", [x], (ONE - exp(-x)) * x ** mpq(-3, 2), lambda: 2 * mpmath.sqrt(mpmath.pi)),
    "erf": ("x", [], (call("erf", x) + 1) ** 9 * exp(-(x**2)), lambda: mpmath.sqrt(mpmath.pi) * 512 / 10),
    "atan": ("x", [x], call("atan", x) ** 3 / (x**2 + 1), lambda: mpmath.pi**4 / 64),
    "gamma": ("x", [x], gamma(x) ** -1, lambda: mpmath.quad(mpmath.rgamma, [0, 1, 3, 10, 30, 80])),
    "unsolved boundary": ("x", [x, -x * exp(x) - x**3 + 5], exp(-x), lambda: 1 - mpmath.exp(-root())),
    "count": ("n", [n + HALF], exp(n * log(rational(300))) / gamma(n + 1), lambda: mpmath.exp(300)),
    "negative counts": ("n", [], exp(n**2 * -HALF), lambda: mpmath.jtheta(3, 0, mpmath.exp(-0.5))),
    "count in a limit": (
        "nx",
        [n + HALF, x, n - x, -x + 3],
        exp(-n),
        lambda: sum(min(k, 3) * mpmath.exp(-k) for k in range(99)),
    ),
    "count as a slope": ("nx", [n + HALF, *unit(x), ONE - n * x], exp(-n), lambda: 1 - mpmath.log(1 - 1 / mpmath.e)),
    "count as a centre": (
        "nx",
        [n + HALF, x],
        exp(-((x - n) ** 2) - n),
        lambda: sum(mpmath.erfc(-k) * mpmath.exp(-k) for k in range(99)) * mpmath.sqrt(mpmath.pi) / 2,
    ),
    "disc": ("xy", [ONE - x**2 - y**2], ONE, lambda: mpmath.pi),
    "lens": ("xy", [x - y**2, y - x**2], ONE, lambda: m(1) / 3),
    "hyperbola": ("xy", [*unit(x, y), x * y - HALF], ONE, lambda: (1 - mpmath.log(2)) / 2),
    "simplex": ("xy", [x, y, ONE - x - y], (x * y * (ONE - x - y)) ** -HALF, lambda: 2 * mpmath.pi),
    "singular corner": ("xy", unit(x, y), (x + y) ** -1, lambda: 2 * mpmath.log(2)),
    "correlated": ("xy", [], exp(x * y - x**2 - y**2), lambda: 2 * mpmath.pi / mpmath.sqrt(3)),
    "thin ridge": (
        "xy",
        [],
        exp((x + y * 3 - 7) ** 2 * -(10**6) - y**2),
        lambda: mpmath.pi / 10**3,
    ),
    "long polynomials": (
        "x",
        [x],
        exp(-formulas.quotient(*(tuple(mpq(math.comb(k, j)) for j in range(k + 1)) for k in (41, 40)), x)),
        lambda: 1 / mpmath.e,
    ),
    "Stirling along a ray": (
        "xy",
        [x, y],
        exp(x * log(y) - y * 2) / gamma(x),
        lambda: 1 / mpmath.log(2) ** 2 / 2,
    ),
    "logistic factors": (
        "xy",
        [],
        exp(x * 2 - (x**2 + y**2) * HALF) / (exp(x + y) + 1) / (exp(x - y) + 1),
        lambda: mpmath.pi / 2,
    ),
    "three": ("xyz", [*unit(x, y, z), z - x * y], ONE, lambda: m(3) / 4),
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_integral_is_enclosed_tightly(name):
    names, conditions, integrand, value = KNOWN[name]
    bits = 70 if len(names) == 1 else 24
    (ball,) = quadrature(names, conditions, integrand).enclose(bits)
    with mpmath.workdps(35), working_precision(128):
        assert ball.overlaps(arb(str(m(value()))) * (1 + arb(0, 1e-30)))
    assert ball.rel_accuracy_bits() >= bits - 3


@pytest.mark.parametrize(
    ("names", "conditions", "integrand"),
    [
        ("x", [], x / (x**2 + 1)),
        ("x", [x], ONE),
        ("x", [], exp(-(x**2)) / (x - 2)),
        ("x", [x - 2], (x * log(x)) ** -1),
        ("x", [], exp(x**2 * mpq(1, 100) - x * 50)),
        ("n", [n - HALF], n**-1),
        ("xy", [x - 1, *unit(y)], exp(log(x) * (-y - HALF))),
    ],
)
def test_divergence_is_proved_and_leaves_the_other_integrals(names, conditions, integrand):
    tame = formulas.product((exp(-(symbol(name) ** 2)), 1) for name in names)
    infinite, finite = quadrature(names, conditions, integrand, tame).enclose(30)
    assert infinite is None and finite.rel_accuracy_bits() > 26


def test_out_of_budget_or_time_the_ball_is_wide_and_right():
    """No formula solves for this boundary, and the area is Γ(4/3)²/Γ(5/3) less a little."""
    conditions = [x, y, ONE - x**3 - y**3 - x * y * exp(x * y) * mpq(1, 10**9)]
    area = math.gamma(4 / 3) ** 2 / math.gamma(5 / 3)
    limited = quadrature("xy", conditions, ONE)
    (ball,) = limited.enclose(60, budget=3e5)
    assert limited.is_exhausted and area in ball and ball.rad() < 0.3
    with time_limited(0.5):
        assert area in quadrature("xy", conditions, ONE).enclose(60)[0]


def random_formula(rng, leaves, depth):
    if not depth:
        return rng.choice(leaves) * mpq(rng.randint(1, 9), rng.randint(1, 4))
    a, b = (random_formula(rng, leaves, rng.randrange(depth)) for _ in range(2))
    match rng.randrange(8):
        case 0 | 1:
            return a + b * rng.choice([1, -1]) + rng.choice([0, 1, -1, 3])
        case 2:
            return a * b if rng.random() < 0.5 or b is formulas.ZERO else a / b
        case 3 if a is not formulas.ZERO:
            return a ** rng.choice([2, 3, 7, -1, -2, HALF, mpq(-3, 2)])
        case 5:
            top, bottom = ([rng.choice([1, 2, 9, -1]) for _ in range(n)] for n in (9, rng.choice([1, 8, 10])))
            return formulas.quotient(tuple(map(mpq, top)), tuple(map(mpq, bottom)), a)
        case 4:
            return call("log_factorial", call("abs", a))
        case _:
            function = rng.choice(["exp", "exp", "log", "abs", "erf", "erfc", "atan"])
            return a if a is formulas.ZERO else call(function, a * rng.choice([1, -1]))


def value_at(formula, point):
    return Evaluator([formula], "xy", Grids())([0, 1], point.__getitem__)[0]


POSITIVE = [symbol(name, is_positive=True) for name in "xy"]


def test_a_disc_holds_the_values_at_its_real_points():
    rng, arithmetic, decided = random.Random(1), Discs(2), 0

    def ball(model, offsets):
        return sum((a * b for a, b in zip(model.slopes, offsets, strict=True)), model.centre) + model.rest * arb(0, 1)

    with working_precision(128):
        for _ in range(500):
            formula = random_formula(rng, POSITIVE, 4)
            centres = [arb(2 ** rng.uniform(-3, 3)) for _ in range(2)]
            radii = [centre * 2 ** rng.uniform(-8, -0.1) for centre in centres]
            seeds = [Disc(None, arithmetic.line(axis, centres[axis], radii[axis])) for axis in range(2)]
            if (disc := Evaluator([formula], "xy", arithmetic)([0, 1], seeds.__getitem__)[0]) is None:
                continue
            decided += 1
            for offsets in [(1, 1), (1, -1), (-1, 1), (-1, -1), (rng.uniform(-1, 1), 0.0)]:
                value = value_at(formula, [c + r * own for c, r, own in zip(centres, radii, offsets, strict=True)])
                claimed = ball(disc.factor, offsets) if disc.factor else arb(1)
                assert value.overlaps(claimed * ball(disc.log, offsets).exp() if disc.log else claimed)
                assert not abs(value) > disc.largest()
    assert decided > 280


def test_a_growth_holds_the_values_in_its_tail():
    rng, arithmetic, decided = random.Random(2), Tails(2), 0

    def series_at(series, scales):
        total = intervals.ZERO
        for monomial, coefficient in series.items():
            bases = [base for scale in scales for base in (scale, 1 + scale.log())]
            size = math.prod(base ** rational_ball(mpq(power)) for base, power in zip(bases, monomial, strict=True))
            total = intervals.plus(total, intervals.times(coefficient, intervals.from_ball(size)))
        return total

    with working_precision(256):
        for _ in range(500):
            formula = random_formula(rng, POSITIVE, 4)
            ends, starts = [rng.choice([1, -1, 0]) for _ in range(2)], [mpq(2) ** rng.randint(-4, 4) for _ in range(2)]
            spans = [
                intervals.between(start, start * (1 if end else 2)) for start, end in zip(starts, ends, strict=True)
            ]
            seeds = [arithmetic.coordinate(axis, spans[axis], ends[axis]) for axis in range(2)]
            growth = Evaluator([formula], "xy", arithmetic)([0, 1], seeds.__getitem__)[0]
            law = arithmetic.ceiling(growth.log)
            for _ in range(4):
                scales = [arb(rng.choice([1, 1.5, 2, 4, 30, 1e4, 1e9] if end else [1, 1.5, 2])) for end in ends]
                point = [
                    rational_ball(c) * scale ** (end or 1) for c, scale, end in zip(starts, scales, ends, strict=True)
                ]
                low, high = intervals.from_ball(value_at(formula, point))
                exponential = intervals.exp(series_at(growth.log, scales))
                claimed = intervals.times(exponential, series_at(growth.series, scales))
                assert claimed[0] <= high and low <= claimed[1]
                decided += math.isfinite(claimed[1] - claimed[0])
                if law:
                    above = series_at({law.monomial: intervals.exp((law.level, law.level))}, scales)
                    assert (
                        exponential[1] <= intervals.UP.mul(above[1], 1.000001)
                        or exponential[1] > 1e300 < above[1]
                        or exponential[1] < 1e-300
                    )
    assert decided > 1000
