"""Checks of ranges and formulas against plain runs of the same program. Each raises AssertionError."""

import math
import random

import mpmath
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.extremes.optimum import compare
from exactprob.exact.values import Enclosure
from exactprob.programs.results.arithmetic import scalar_in


def scalar_of(value):
    scalar = scalar_in(value)
    return scalar if scalar is not None else value if isinstance(value, Enclosure) else float(value)


def run_at(source, point):
    try:
        return ep.infer(source, settings=point).values
    except ep.ImpossibleEvidenceError:
        return None


def comparable(value):
    return value if hasattr(value, "ball") else scalar_of(value)


def check_ranges(source, seed=0, samples=6):
    """The ranges hold the answers at ends and at random values, and are attained exactly where they say so."""
    posterior, chooser = ep.infer(source), random.Random(seed)
    ranges, box = posterior.ranges, {own.name: own.range for own in posterior.values.program.parameters}
    questions = [(ranges.mean, lambda values: values.mean), (ranges.evidence, lambda values: values.evidence)]
    for k in range(3 if posterior.values.has_masses else 0):
        questions.append((ranges.mass(k), lambda values, k=k: values.mass(k)))
    for _ in range(samples):
        shares = {name: chooser.choice([0, 1, mpq(1, 2), *[mpq(chooser.randint(1, 96), 97)] * 3]) for name in box}
        point = {name: low + (high - low) * shares[name] for name, (low, high) in box.items()}
        if (values := run_at(source, point)) is None:
            continue
        for bounds, question in questions:
            for extreme, side in ((bounds.least, 1), (bounds.greatest, -1)):
                order = compare(scalar_of(question(values)), comparable(extreme.value))
                assert order != -side, (point, bounds)
                assert order != 0 or extreme.attained is not False, (point, bounds)
    for bounds, question in questions:
        for extreme in (bounds.least, bounds.greatest):
            _check_point(source, extreme, question)
    return [bounds for bounds, _ in questions]


def _check_point(source, extreme, question):
    if not all(isinstance(value, mpq) for value in extreme.at.values()):
        nearby = {name: value.decimal(30) for name, value in extreme.point.items()}
        assert math.isclose(float(question(run_at(source, nearby))), float(extreme.value), rel_tol=1e-14)
    elif extreme.attained:
        order = compare(scalar_of(question(run_at(source, extreme.at))), comparable(extreme.value))
        assert order == 0 or (order is None and isinstance(extreme.value, Enclosure)), extreme


def _number(expression, settings):
    return sympy.N(sympy.sympify(expression).subs({sympy.Symbol(name): own for name, own in settings.items()}), 60)


def check_pmf(source, settings=(), count=12):
    """The formula, read back from its text, gives the engine's masses."""
    posterior = ep.infer(source)
    settings = {name: own for name, own in dict(settings).items() if name in posterior.parameters}
    formula, fixed = ep.read_value(posterior.values.pmf.text(None)), ep.infer(source, settings=settings)
    for k in range(count):
        found, expected = _number(sympy.sympify(formula).subs("k", k), settings), _number(fixed.mass(k), {})
        assert abs(found - expected) <= 1e-35 * expected + 1e-55, (k, found, expected)


def check_density(source, settings=()):
    """With the point masses it has the engine's moments, and its floats are its formula's values."""
    posterior = ep.infer(source)
    settings = {name: own for name, own in dict(settings).items() if name in posterior.parameters}
    fixed = ep.infer(source, settings=settings)
    density, formula = fixed.values.density, sympy.sympify(ep.read_value(posterior.values.density.text(None)))
    ends = sorted({float(own.rhs) for own in density.number.atoms(sympy.Rel)} | {*density.support})
    height = sympy.lambdify("x", formula.subs({sympy.Symbol(n): own for n, own in settings.items()}), "mpmath")
    with mpmath.workdps(25):
        for order in range(3):
            spread = mpmath.quad(lambda x, order=order: x**order * height(x), ends, maxdegree=6) if ends[1:] else 0
            points = sum(float(at) ** order * float(mass) for at, mass in density.atoms)
            assert math.isclose(spread + points, float(fixed.values.moment(order)), rel_tol=1e-6), order
    for share in (0.137, 0.613):
        x = density.support[0] + share * min(density.support[1] - density.support[0], 5)
        assert math.isclose(density.heights([x])[0], float(_number(fixed.density(x), {})), rel_tol=1e-13)
