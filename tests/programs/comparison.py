"""Compares the engine with the reference interpreter on one program. Each check raises AssertionError."""

import math
from collections import defaultdict
from contextlib import ExitStack, suppress
from unittest import mock

import gmpy2
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.values import PiecewiseValue, exact_value
from exactprob.exact.rationals import parse_rational
from exactprob.programs.cases.features import features
from exactprob.programs.cases.generator import LOOP_FREE_SWITCHES, LOOP_KINDS
from exactprob.programs.engine.graph import ImplicitFunctionError
from exactprob.programs.language.parser import parse_program
from exactprob.programs.reference.interpreter import enumerate_program

MASSES = 5
ROUNDING = mpq(1, 10**30)
SETTINGS = {"p": mpq(3, 7), "r": mpq(5, 4)}
FAMILIES = {
    "finite": {"normalize", "loop", "extremes", "extensions"},
    "many-variables": {"normalize", "loop", "extensions", "many-variables"},
    "discrete": {"unbounded", "normalize", "loop", "extremes", "extensions"},
    "loop-free": LOOP_FREE_SWITCHES,
    "data-series": LOOP_FREE_SWITCHES - {"extremes"} | {"data-series"},
    "correlated": {"unbounded", "extremes", "extensions", "correlated"},
    "finite-expressions": {"normalize", "loop", "extremes", "extensions", "expressions"},
    "expressions": {"unbounded", "normalize", "loop", "extensions", "expressions"},
    "joint-expressions": {"unbounded", "extensions", "expressions", "joint"},
    "while-expressions": {*LOOP_KINDS, "extensions", "expressions"},
    "long-tables": LOOP_FREE_SWITCHES | {"long-tables"},
    "ranges": {"unbounded", "loop", "normalize", "extensions", "ranges"},
    "joint": LOOP_FREE_SWITCHES | {"joint"},
    "parameters": LOOP_FREE_SWITCHES | {"parameters"},
    **{kind: {kind, "unbounded", "extensions", "extremes"} for kind in LOOP_KINDS},
    "while-step-laws": {"while-walk", "step-laws", "unbounded", "extensions"},
    "while-anything": LOOP_FREE_SWITCHES | {*LOOP_KINDS},
    "while-parameters": {*LOOP_KINDS[:4], "extensions", "parameters"},
}
# With these, small programs take the paths that are meant for large ones.
LOW_THRESHOLDS = {
    "running._MOST_UNSPLIT_INPUTS": 1,
    "running._MOST_UNSPLIT_ROWS": 1,
    "running._ROWS_WORTH_A_STEP": 1,
    "laws.LONGEST_TABLE": 2,
    "routing._FEWEST_ARMS_TO_INDEX": 1,
}


class Inconclusive(Exception):
    """The reference cannot judge this program, or no run of it ends within the passes that are allowed."""


def answers(posterior):
    values = posterior.values
    found = {"evidence": values.evidence, **{f"mass {k}": mass for k, mass in values.masses.items()}}
    if values.has_masses:
        found["tail"] = values.tail
    if values.is_joint:
        return found | {"covariance": values.covariance()}
    if values.has_masses:
        found |= {
            "mass up to 2": values.cdf(2),
            "mass outside 1, 6": values.probability(f"{posterior.variable} not in [1, 6]"),
        }
    return found | {"mean": values.mean, "variance": values.variance, "third moment": values.moment(3)}


def reference_answers(truth, posterior):
    listed = {f"mass {k}": truth.mass(k) for k in posterior.values.masses}
    found = {"evidence": truth.evidence, **listed, "tail": 1 - sum(listed.values())}
    if not posterior.values.is_joint:
        found |= {
            "mass up to 2": sum(truth.mass(value) for value in truth.weights if value <= 2),
            "mass outside 1, 6": 1 - truth.mass(1) - truth.mass(6),
        }
        return found | {"mean": truth.mean, "variance": truth.variance, "third moment": truth.moment(3)}
    sums = defaultdict(mpq)
    for (x, y), weight in truth.weights.items():
        for name, term in ("x", x), ("y", y), ("xy", x * y):
            sums[name] += term * weight / truth.evidence
    return found | {"covariance": sums["xy"] - sums["x"] * sums["y"]}


def ends(value):
    """Bounds on an exact or enclosed value, or a float twice."""
    if value.status == "enclosed":
        return value.lower, value.upper
    if (text := value.decimal(40)) in ("oo", "nan"):
        return (math.inf if text == "oo" else math.nan,) * 2
    return (parse_rational(text),) * 2


def assert_near(what, value, truth, tolerance):
    low, high = ends(value)
    slack = mpq(tolerance) * (truth if what.endswith("evidence") else 1 + abs(truth)) if truth != math.inf else 0
    assert low - slack <= truth <= high + slack, f"{what} is {value.decimal() or value}, not {float(truth)}"


def assert_same(what, value, other, tolerance):
    low, high = ends(other)
    width = 0 if low == high else 2 * (high - low) / (low if what.endswith("evidence") else 1)
    assert width < 1e-12 * (1 + abs(low)), f"{what} is compared with the wide {other}"
    assert_near(what, value, low, tolerance + width)


def infer(program, **options):
    """The posterior, or None if the evidence is impossible."""
    try:
        return ep.infer(program.source.text, limit=MASSES, **options)
    except ep.ImpossibleEvidenceError:
        return None
    except ep.LimitError as error:
        if "no run ended" in error.cause:
            raise Inconclusive from None
        raise


def compare(program, steps=100_000, time_limit=None):
    """Check a program in every mode, and say what kind of answer it had."""
    settings = {declared.name: SETTINGS[declared.name] for declared in program.parameters}
    options = {"settings": settings, "unroll": 6, "time_limit": time_limit}
    exact = infer(program, **options)
    found = answers(exact) if exact else {}
    for mode, tolerance in ("certified", 1e-38), ("float", 1e-7):
        other = infer(program, mode=mode, **options)
        assert bool(other) == bool(exact), f"{mode} mode differs on whether the evidence is possible"
        if exact and not exact.values.is_cut_off:
            for name, value in answers(other).items():
                assert_same(f"the {mode} {name}", value, found[name], tolerance)
    if exact and not exact.values.is_cut_off:
        compare_with_low_thresholds(program, options, found)
        if settings:
            compare_formulas(infer(program, **options | {"settings": None}), settings, found)
    if exact and exact.values.is_cut_off:
        compare_with_truncation(program, options, found)
    compare_with_reference(parse_program(program.source.text, settings=settings), exact, found, steps)
    return "impossible" if not exact else "enclosed" if exact.values.is_cut_off else "exact"


def compare_with_low_thresholds(program, options, found):
    with ExitStack() as patches:
        for name, value in LOW_THRESHOLDS.items():
            patches.enter_context(mock.patch(f"exactprob.programs.engine.{name}", value))
        posterior = infer(program, mode="certified", **options)
        assert posterior, "the evidence is impossible with low thresholds only"
        for name, value in answers(posterior).items():
            assert_same(f"with low thresholds, the {name}", value, found[name], 1e-38)


def compare_with_truncation(program, options, found):
    """Every cut goes to the array engine, whose enclosures must meet those of the rows."""
    with mock.patch("exactprob.programs.results.dispatch.CUT_BUDGET", 0):
        for name, value in answers(infer(program, **options)).items():
            (low, high), (other_low, other_high) = ends(value), ends(found.get(name, value))
            assert low - ROUNDING <= other_high and other_low <= high + ROUNDING, (
                f"by truncation, the {name} is {value}"
            )


def substituted(value, numbers):
    if isinstance(value, PiecewiseValue):
        met = (own for tests, own in value.pieces if all(substitute(x, numbers) == numbers[name] for name, x in tests))
        value = next(met, value.otherwise)
    return exact_value(substitute(value.form, numbers)) if hasattr(value, "form") else value


def compare_formulas(symbolic, settings, found):
    assert symbolic, "the evidence is impossible with parameters, but possible with numbers"
    for name, value in answers(symbolic).items():
        assert_near(f"the substituted {name}", substituted(value, settings), ends(found[name])[0], 1e-38)
    if ranges := symbolic.ranges:
        for name, span in ("mean", ranges.mean), ("mass 1", ranges.mass(1)):
            low, high, inside = ends(span.least.value)[0], ends(span.greatest.value)[1], ends(found[name])[0]
            assert low - ROUNDING <= inside <= high + ROUNDING, f"the {name} is {float(inside)}, outside {span}"


def generating_functions(posterior, truth):
    """E[2^−X], or E[exp(−X/2)] for a continuous X, from the engine's formula and from the reference's weights."""
    values = posterior.values
    point = mpq(1, 2) if values.is_count[0] else mpq(-1, 2)
    with gmpy2.context(precision=160):
        terms = (w * (point**x if values.is_count[0] else mpq(gmpy2.exp(point * x))) for x, w in truth.weights.items())
        return substituted(values.gf, {values.symbols[0]: point}), sum(terms) / truth.evidence


def compare_with_reference(program, posterior, found, steps):
    loops = "while" in features(program)
    try:
        truth = enumerate_program(program, cutoff=1e-12 if loops else 1e-19, nodes=26, steps=steps, passes=400)
    except ep.LimitError:
        raise Inconclusive from None
    if not posterior:
        assert truth.evidence <= truth.error, f"the evidence is called impossible, but is {float(truth.evidence)}"
        return
    if truth.error > 1e-7 * truth.evidence:
        low, high = ends(found["evidence"])
        assert truth.uses_quadrature or (low <= truth.evidence_bounds()[1] and truth.evidence_bounds()[0] <= high), (
            f"the evidence is {found['evidence'].decimal()}, not {float(truth.evidence)}"
        )
        raise Inconclusive
    expected = reference_answers(truth, posterior)
    if not posterior.values.is_cut_off and not posterior.values.is_joint:
        with suppress(ImplicitFunctionError):
            engine_value, expected["generating function"] = generating_functions(posterior, truth)
            found = found | {"generating function": engine_value}
    reach = max(abs(own) for point in truth.weights for own in (point if isinstance(point, tuple) else [point]))
    for name, value in found.items():
        # The reference leaves its tail out of the moments, and its quadrature has an error of its own.
        is_moment = not name.startswith(("evidence", "mass", "tail"))
        tolerance = (
            2 * truth.error / truth.evidence * (max(10**5, reach**3) if is_moment else 1) + 1e-5 * truth.uses_quadrature
        )
        assert_near(f"the {name}", value, expected[name], tolerance + 1e-38)
