"""One random program against the reference, with the engine's thresholds forced."""

import contextlib
import random
from unittest import mock

import pytest
from flint import arb

from exactprob.exact.closed.balls import ball_ends
from exactprob.programs.core.operators import IN_ORDER
from exactprob.programs.core.solutions import NoRuleError, Options
from exactprob.programs.core.statements import Program
from exactprob.programs.finite import (
    building,
    columns,
    compiled,
    decisions,
    elimination,
    factors,
    forward,
    independent,
    operations,
    sequencing,
    solving,
    tables,
    weights,
)
from exactprob.programs.finite.loops import chains, passing, systems
from exactprob.support.errors import ImpossibleEvidenceError
from tests.programs.finite import enumeration
from tests.programs.finite.generator import Generator

FORCINGS = {
    "sorting": [(columns, "KEYS_PER_ROW", 0), (columns, "SPARE_KEYS", 0)],
    "masks": [(operations, "MOST_BRANCHING_ROWS", 0)],
    "blocks": [(tables, "BLOCK_ROWS", 3), (forward, "BUFFER_BYTES", 1500)],
    "tables": [(decisions, "FEWEST_TABULATED_GUARDS", 0)],
    "hubs": [(sequencing, "USES_OF_A_HUB", 2)],
    "gmp": [(weights, "MOST_PYTHON_BITS", 0)],
    "rules": [(independent, "MOST_PAIRS_PER_ROW", 0), (independent, "MOST_LISTED_PAIRS", 0)],
    "elimination": [
        (solving, "BUDGET_PER_INSTRUCTION", 0),
        (solving, "BUDGET_WITH_LOOPS", 0),
        (solving, "FREE_WIDTH", -1),
        (elimination, "BYTES_PER_PRODUCT", 0),
    ],
    "sparse": [(elimination, "SMALLEST_SPARSE_PRODUCT", 0), (elimination, "ENTRIES_PER_PAIR", 1.5)],
    "cuts": [(factors, "MOST_TESTED_CASES", 0), (factors, "MOST_CHAINED_CASES", 0)],
    "chains": [(passing, "MOST_THIN_PASSES", -1), (building, "MOST_KNOWN_PASSES", 0)],
    "lumping": [(chains, "LARGEST_UNLUMPED_COMPONENT", -1)],
    "dense systems": [(systems, "MOST_CHEAP_PRODUCTS", 0)],
    "balls": [(compiled, "MOST_EXACT_BITS", 0), (compiled, "PRECISIONS_KEPT_EXACT", 0)],
}


@contextlib.contextmanager
def forced(*names):
    with contextlib.ExitStack() as stack:
        for name in names:
            for module, threshold, value in FORCINGS[name]:
                stack.enter_context(mock.patch.object(module, threshold, value))
        yield


def compile_block(block, mode="exact"):
    return compiled.Compiled(Program(tuple(block), ()), Options(mode, 15, None, None, None))


def agrees(found, expected):
    if not isinstance(found, arb):
        return found == expected
    low, high = ball_ends(found)
    return low <= expected <= high and (high - low) * 10**20 <= expected


def check_law(law, expected):
    evidence, masses = sum(expected.values()), law.masses()
    assert list(masses) == sorted(expected, key=lambda row: list(map(IN_ORDER, row)))
    assert agrees(law.evidence, evidence)
    assert all(agrees(masses[row], weight / evidence) for row, weight in expected.items())


def check(block, names, expected, mode):
    program = compile_block(block, mode)
    if not expected:
        for question in program.table, program.marginals, program.most_probable:
            with pytest.raises(ImpossibleEvidenceError):
                question(names)
        return
    check_law(program.table(names), expected)
    for place, law in enumerate(program.marginals(names)):
        check_law(law, enumeration.summed(((row[place],), weight) for row, weight in expected.items()))
    assert expected[program.most_probable(names)] == max(expected.values())


def outcome(seed):
    """Raises if the engine is wrong."""
    block, names = Generator(seed).program()
    try:
        expected = enumeration.joint(block, names)
    except enumeration.TooLargeError:
        return "too large"
    chooser = random.Random(seed)
    chosen = [name for name in FORCINGS if chooser.random() < 0.5]
    for forcings in chosen, [name for name in FORCINGS if name not in chosen]:
        with forced(*forcings):
            try:
                check(block, names, expected, "certified" if "balls" in forcings else "exact")
            except NoRuleError as error:
                return str(error)
    return "agrees" if expected else "impossible"
