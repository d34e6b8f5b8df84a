"""Random programs whose chances reach 0 and 1: their formulas and ranges against runs with the parameters set."""

from __future__ import annotations

import argparse
import functools
import itertools
import re
import time
from collections import Counter
from collections.abc import Mapping

import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.values import Enclosure, Value
from exactprob.programs.cases.generator import LOOP_KINDS, random_program
from exactprob.programs.results.ranges.results import Extreme, Range
from exactprob.programs.results.values import PosteriorValues

SECONDS = 20
DIGITS = 50
# With a second parameter, the first three of these.
SHARES = (mpq(0), mpq(1), mpq(1, 2), mpq(1, 3), mpq(5, 7))
QUESTIONS = {
    "evidence": lambda own: own.evidence,
    "mean": lambda own: own.mean,
    "variance": lambda own: own.variance,
    "mass 0": lambda own: own.mass(0),
    "mass 1": lambda own: own.mass(1),
    "nontermination": lambda own: own.nontermination,
    "gf": lambda own: own.gf,
    "pmf": lambda own: own.pmf,
}
RANGED = ("evidence", "mean", "mass 0", "mass 1")
# Where the symbols of the last two are read.
OWN_SYMBOLS = {"x": mpq(1, 7), "k": mpq(1)}

Point = Mapping[str, mpq]


def program(seed: int) -> str:
    extras = [(), ("unbounded",), ("normalize",), LOOP_KINDS[:2], LOOP_KINDS[2:4], ("continuous",), ("expressions",)]
    return random_program(seed, 3, {"edges", "extensions", *extras[seed % len(extras)]}).source.text


@functools.lru_cache(maxsize=256)
def read(text: str) -> sympy.Expr:
    """As a user of the JSON would."""
    return sympy.sympify(ep.read_value(text))


def number(value: Value, point: Point) -> sympy.Expr:
    values = {sympy.Symbol(name): sympy.Rational(str(own)) for name, own in {**OWN_SYMBOLS, **point}.items()}
    return read(value.text(None)).xreplace(values).evalf(DIGITS)


def order(first: sympy.Expr, second: sympy.Expr) -> int:
    return 0 if first == second or abs(first - second) < 10 ** (15 - DIGITS) else 1 if first > second else -1


def run(source: str, point: Point) -> PosteriorValues | None:
    try:
        return ep.infer(source, settings=point, time_limit=SECONDS).values
    except ep.ImpossibleEvidenceError:
        return None


def check_extreme(extreme: Extreme, side: int, truths: Mapping[tuple[mpq, ...], sympy.Expr]) -> None:
    """`side` is 1 for an infimum."""
    value = extreme.value
    ends = (value.lower, value.upper) if isinstance(value, Enclosure) else None
    low, high = (
        (sympy.sympify(own).evalf(DIGITS) for own in ends) if ends else [read(value.text(None)).evalf(DIGITS)] * 2
    )
    for point, truth in truths.items():
        gap = side * order(truth, low if side == 1 else high)
        assert gap > 0 or (gap == 0 and extreme.attained is not False), (point, truth, extreme)
    if extreme.attained and all(isinstance(own, mpq) for own in extreme.at.values()):
        truth = truths.get(tuple(extreme.at.values()))
        assert truth is not None, extreme
        assert order(low, truth) <= 0 <= order(high, truth), (truth, extreme)


def grid_over(ranges: list[tuple[mpq, mpq]]) -> list[tuple[mpq, ...]]:
    shares = SHARES[: 3 if ranges[1:] else None]
    axes = [
        sorted({low + (high - low) * own for own in shares} | {own for own in shares if low <= own})
        for low, high in ranges
    ]
    ordinary = tuple(low + (high - low) * SHARES[-1 - place] for place, (low, high) in enumerate(ranges))
    return [*itertools.product(*axes), ordinary]


def check(source: str) -> Counter[str]:
    """What was compared. Raise AssertionError at a disagreement."""
    seen = Counter[str]()
    posterior = ep.infer(source, time_limit=SECONDS)
    box = {own.name: own.range for own in posterior.values.program.parameters}
    grid = grid_over(list(box.values()))
    unranged = ep.infer(re.sub(r"(param \w+) in \[.*?\]", r"\1", source), time_limit=SECONDS)
    runs: dict[tuple[mpq, ...], PosteriorValues | None] = {}
    for name, question in QUESTIONS.items():
        try:
            formulas = [question(posterior.values), question(unranged.values)]
            bounds: Range | None = question(posterior.ranges) if name in RANGED else None
        except (ep.InputError, ep.LimitError) as error:
            seen[f"refused {name}: {error.cause[:40]}"] += 1
            continue
        if formulas[0] is None:
            continue
        extremes = {1: bounds.least, -1: bounds.greatest} if bounds else {}
        claimed = [tuple(own.at.values()) for own in extremes.values()]
        truths = {}
        for place in dict.fromkeys(grid + [own for own in claimed if all(isinstance(x, mpq) for x in own)]):
            point = dict(zip(box, place, strict=True))
            values = runs[place] = runs[place] if place in runs else run(source, point)
            if values is None and name != "evidence":
                continue
            if values is not None and name == "gf" and values.is_count != posterior.values.is_count:
                continue
            truth = sympy.S.Zero if values is None else number(question(values), {})
            truths |= {place: truth} if values else {}
            for formula in {own.text(None): own for own in formulas}.values():
                found = number(formula, point)
                assert found.is_extended_real, (name, point, formula.text())
                assert not order(found, truth), (name, point, truth, formula.text())
            seen["values"] += 1
        for side, extreme in extremes.items():
            check_extreme(extreme, side, truths)
            seen[f"attained {extreme.attained}"] += 1
        seen["Piecewise"] += name != "pmf" and "Piecewise" in formulas[0].text(None)
        seen["exceptions inside"] += bool(re.search(r"Eq\(p, (1/[23]|.*q)", formulas[0].text(None)))
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--count", type=int, default=500, help="how many programs to check, not counting refused ones")
    options, seen = parser.parse_args(), Counter[str]()
    for seed in itertools.count(options.start):
        started = time.process_time()
        try:
            seen += check(program(seed)) + Counter(["programs"])
        except (ep.InputError, ep.LimitError, ep.ImpossibleEvidenceError) as error:
            seen[f"refused program: {error.cause[:40]}"] += 1
        except Exception as error:
            seen["failures"] += 1
            print(f"seed {seed}: {error!r:.600}", flush=True)
        if (seconds := time.process_time() - started) > SECONDS / 4:
            print(f"seed {seed} took {seconds:.0f} s", flush=True)
        if seed % 25 == 24:
            print(f"up to seed {seed}: {seen['programs']} programs agree", flush=True)
        if seen["programs"] + seen["failures"] >= options.count:
            break
    print(*(f"{count:7} {what}" for what, count in sorted(seen.items())), sep="\n")


if __name__ == "__main__":
    main()
