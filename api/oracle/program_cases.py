"""Making a case of a program, and drawing random ones, most of them in the plain language that Genfer reads."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

from gmpy2 import mpq

from exactprob.exact.values import Enclosure, Value
from exactprob.oracle.cases import Case, value_entry
from exactprob.oracle.features import CANCELLING, TINY_EVIDENCE
from exactprob.programs.cases.features import features
from exactprob.programs.cases.generator import GENFER_SWITCHES, random_program
from exactprob.programs.core.expressions import Sample, nodes
from exactprob.programs.core.statements import Program, Require, While, expressions, statements
from exactprob.programs.core.typing import typed
from exactprob.programs.engine.laws import law_of
from exactprob.programs.inference import infer
from exactprob.programs.language.parser import parse_program
from exactprob.programs.language.printer import program_text
from exactprob.support.errors import ImpossibleEvidenceError, InputError, Place

_MASSES = 8
# Counting those inside blocks, a program has at most so many times its size in statements.
_NESTED_SHARE = 2
_AIMS = ("finite", "plain", "tiny-evidence", "plain", "cancellation", "plain", "expressions", "expressions")
# A loop with no exact solution is refused, so there is no use in unrolling it far.
_UNROLL = 8
_PROVED_DIGITS = 20
_entry = partial(value_entry, proved_digits=_PROVED_DIGITS)


def program_case(name: str, program: Program, limit: int | None = None) -> Case:
    """The case of a program, written again as plainly as it can be: no data, no `for`, and sums of exactly 1."""
    place = Place(program.source.file)
    if program.parameters:
        raise InputError("a case has no parameters; give each a value with --set", place)
    if len(program.returned) > 1:
        raise InputError("the program of a case must return one variable", place)
    plain = program_text(program)
    try:
        values = infer(plain, limit=limit, unroll=_UNROLL, digits=_PROVED_DIGITS, time_limit=0).values
    except ImpossibleEvidenceError:
        raise ImpossibleEvidenceError("the evidence has probability 0, so there is no answer", place) from None
    if values.is_cut_off and any(isinstance(own, While) for own in statements(program.body)):
        raise InputError("a loop of this program has no exact solution, and a case needs one", place)
    moments = {"evidence": values.evidence, "mean": values.mean, "variance": values.variance}
    finite = {part: value for part, value in moments.items() if value is not None and _is_finite(value)}
    expected: dict[str, Any] = {part: _entry(value) for part, value in finite.items()}
    expected["masses"] = {str(count): _entry(mass) for count, mass in values.masses.items()}
    tags = {*features(program), *_numeric_features(program, moments["evidence"])}
    query = {"variable": program.returned[0], "limit": values.limit}
    if list(values.masses) != list(range(values.limit)):
        query |= {"limit": 0, "values": list(expected["masses"])}
    if "values" in query or not tags.isdisjoint(("measured", "new-distribution")):
        tags.add("expressions")
    notes = (
        *program.notes,
        *(f"The {part} has no finite value, so it is not asked for." for part in moments if part not in finite),
    )
    return Case(name, "programs", tuple(sorted(tags)), query, expected, {"sgcl": plain}, notes=notes)


def _is_finite(value: Value) -> bool:
    return value.bounded if isinstance(value, Enclosure) else value.decimal() != "oo"


def _numeric_features(program: Program, evidence: Value | None) -> Iterator[str]:
    if evidence is not None and float(evidence) < TINY_EVIDENCE:
        yield "tiny-evidence"
    parts = (node for statement in statements(program.body) for own in expressions(statement) for node in nodes(own))
    for law in (law_of(part) for part in parts if isinstance(part, Sample)):
        if law is not None and not law.is_trials and law.distribution.arguments[-1] in ("p", "mean"):
            if not isinstance(small := law.arguments[-1], mpq):
                continue
            small = min(small, 1 - small) if law.distribution.arguments[-1] == "p" else small
            yield from ["cancellation"] * (not law.distribution.is_continuous and 0 < small < CANCELLING)


def draw_program_case(name: str, index: int, size: int) -> Case:
    """The case depends on its name alone, which holds the seed."""
    aim = _AIMS[index % len(_AIMS)]
    # Expressions on unbounded values would give enclosures, whose ends depend on the time that was taken.
    switches = GENFER_SWITCHES - {"unbounded", "continuous"} if aim in ("finite", "expressions") else GENFER_SWITCHES
    switches |= {aim} & {"expressions"}
    for attempt in itertools.count():
        rng = random.Random(seed := f"{name} {attempt}")
        program = random_program(seed, rng.randint(max(size // 2, 2), size), switches)
        if sum(not isinstance(own, Require) for own in statements(program.body)) > _NESTED_SHARE * size:
            continue
        body, _, ending = program.source.text.rpartition("return")
        stung = parse_program(f"{body}{_sting(rng, aim, program)}\nreturn{ending}")
        try:
            case = program_case(name, stung, _MASSES)
        except ImpossibleEvidenceError:
            continue
        if ("expressions" in case.features) != (aim == "expressions"):
            continue
        # A point mass is worth asking for now and then, but most random programs would give one.
        if case.expected["variance"]["decimal"] != "0" or rng.random() < 0.2:
            break
    return case


def _sting(rng: random.Random, aim: str, program: Program) -> str:
    """Last statements that make the evidence tiny, or the complement of something nearly certain."""
    [result] = program.returned
    is_count = typed(program).supports[result].is_natural
    if aim == "tiny-evidence":
        rare = f"observe 1 ~ Bernoulli({rng.randint(1, 9)}e-{rng.randint(8, 15)});"
        other = rare.replace("e-", ".5e-")
        step = f"if {result} > 0 {{ {rare} }} else {{ {other} }}" if is_count else rare
        return f"loop {rng.randint(2, 4)} {{ {step} }}"
    if aim == "cancellation":
        # Sums of float64 numbers give these answers well, so the digits are lost only by taking a sum from 1.
        law = f"Binomial({rng.randint(1, 4)}, {rng.randint(1, 9)}e-{rng.randint(6, 10)})"
        return f"E ~ {law}; observe E != 0; " + (f"{result} += E;" if is_count else "")
    return ""


def float_reply(case: Case) -> dict[str, object]:
    limit = len(case.expected["masses"])
    values = infer(case.model, language="sgcl", mode="float", raw=True, limit=limit, time_limit=0).values
    return {"evidence": values.evidence, "mean": values.mean, "variance": values.variance, "masses": values.masses}
