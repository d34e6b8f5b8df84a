"""Every rule against mpmath's quadrature, on random terms."""

import random
from collections import Counter

import mpmath
import pytest
import sympy
from gmpy2 import mpq

from exactprob.exact.closed import special
from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.forms import total
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.symbolic import to_sympy
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import fresh
from exactprob.programs.integrals.integration import INFINITY, Daring, integrated
from exactprob.programs.integrals.regions import EVERYWHERE, axis

NAME = fresh()
X = parameter(NAME)
INF = float("inf")
POWERS = [mpq(n, d) for n, d in [(1, 1), (2, 1), (9, 1), (-1, 1), (-2, 1), (-5, 1), (1, 2), (-1, 2), (3, 2), (-7, 2)]]
POWERS += [mpq(1, 3), mpq(-7, 3)]


def random_term(rng):
    """A term, and limits between which its bases are positive."""
    start = mpq(rng.randint(-4, 4), 2)
    low, high = rng.choice(
        [(start, start + mpq(rng.randint(1, 5), 2))] * 2 + [(start, INF), (-INF, start), (-INF, INF)]
    )
    region = EVERYWHERE.within(axis(NAME), low, high)
    lines = [(X - end) * side + gap for end, side in ((low, 1), (high, -1)) if abs(end) != INF for gap in (0, 0, 1, 3)]
    centre = rng.choice([start, mpq(1, 3)])
    squares = [(X - centre) ** 2 * rng.choice([1, 3]) + rng.choice([1, 2])]
    if low > -2 and high < 2:
        squares.append(5 - X**2)
    parts = [terms.Term(sum(rng.randint(-2, 3) * X**k for k in range(rng.randint(0, 3))) + mpq(1, 2))]
    for _ in range(rng.choice([0, 1, 1, 2, 2, 3])):
        parts.append(terms.power(rng.choice(lines + squares) * rng.randint(1, 2), rng.choice(POWERS), region))
    rate = mpq(rng.choice([1, 1, 2, 5]), rng.choice([1, 2]))
    exponents = [
        rate * X * rng.choice([-1, 1]),
        1 - rate * (X - centre) ** 2,
        -rate * rng.choice(lines or [X**2]) ** -1,
    ]
    if rng.random() < 0.5:
        parts.append(terms.Term(exponent=rng.choice(exponents[:2] * 2 + exponents[2:])))
    if rng.random() < 0.3:
        line = rng.choice([1, -1, 2]) * (X - rng.choice([centre, 1]))
        choices = [special.erf(line), special.erfc(line), special.atan(line), special.log(rng.choice(lines + squares))]
        parts.append(terms.power(rng.choice(choices), rng.choice([1, 1, 2]), region))
    return terms.product(parts), low, high, region


def as_function(term):
    parts = [to_sympy(base) ** to_sympy(mpq(count)) for base, count in term.powers.items()]
    whole = sympy.Mul(to_sympy(term.front), *parts, sympy.exp(to_sympy(term.exponent)), evaluate=False)
    return sympy.lambdify(sympy.Symbol("x"), whole.xreplace({sympy.Symbol(NAME): sympy.Symbol("x")}), "mpmath")


def diverges(function, low, high):
    """Whether |f| times the distance fails to fall towards some limit."""
    for end, side in ((low, 1), (high, -1)):
        near, nearer = (mpmath.mpf(10) ** power for power in (8, 14))
        if abs(end) == INF:
            sizes = [abs(function(-side * own)) * own for own in (near, nearer)]
        else:
            sizes = [abs(function(float(end) + side / own)) / own for own in (near, nearer)]
        if sizes[1] > sizes[0] / 2:
            return True
    return False


def check(seed):
    term, low, high, region = random_term(random.Random(seed))
    found = integrated([factors.simple(term, region)], NAME, EVERYWHERE, Daring.BOLD)
    if found is None or NAME not in term.symbols:
        return "open"
    value, function = mpq(1), as_function(term)
    for factor in found:
        value *= total(own.value() for cell in factor.cells for own in cell.terms)
    with mpmath.workdps(50):
        if INFINITY in getattr(value, "symbols", ()):
            assert diverges(function, low, high)
            return "infinite"
        assert not diverges(function, low, high)
    with mpmath.workdps(30):
        points = sorted({float(low), float(high), *(own for own in (-3.3, -0.3, 1.3, 4.3) if low < own < high)})
        wanted = mpmath.quad(function, points, maxdegree=5)
    assert float(ball_of(value, 400)) == pytest.approx(float(wanted), rel=1e-6, abs=1e-9)
    return "closed"


def test_closed_forms_and_divergence_agree_with_quadrature():
    kinds = Counter(map(check, range(250)))
    assert kinds["closed"] > 40
    assert kinds["infinite"] > 30
