"""Fuzz the readers of programs, events, expressions, exact answers and CSV columns.

python -m benchmarks.fuzz_programs [SECONDS] [SEED]
"""

import sys
import tempfile
from pathlib import Path

import exactprob as ep
from benchmarks.fuzzing import Target, fuzz
from exactprob.exact.closed.ratios import parameter
from exactprob.notation.csv_files import read_column
from exactprob.notation.expressions import parse_expression
from exactprob.programs.cases.generator import SWITCHES, random_program
from exactprob.programs.core.typing import typed
from exactprob.programs.language.parser import parse_program, parse_question
from exactprob.programs.language.printer import program_text

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAM_WORDS = (
    "if else while for in not and or loop normalize param data return NA len range missing .. ~ += #= =# p X"
)
FORM_WORDS = "exp sqrt Min Abs Piecewise CRootOf polylog hyper Symbol E I oo True ** & |"
FORMS = [
    "9565938*exp(-18)/35 + 2**(1/3)*sqrt(x) + CRootOf(x**3 - x - 1, 0)",
    "Piecewise((e, (e > 0) & (e <= 1/3) | Eq(e, 1)), (Min(e, 1/2) + Abs(p), True))",
    "hyper((1,), (2,), -3)*polylog(-2, 9*exp(-1)/10)*Symbol('lambda')**k",
]


def read_program(text: str) -> None:
    """Whatever is accepted must also print as a text that parses."""
    typed(program := parse_program(text))
    if len(program.body) < 1000:
        try:
            parse_program(program_text(program))
        except ep.InputError as error:
            raise AssertionError(f"a printed program does not parse: {error}") from error


def targets(folder: Path) -> dict[str, Target]:
    programs = [path.read_text() for path in sorted(EXAMPLES.glob("*.sgcl"))]
    programs += [random_program(seed, 5, SWITCHES).source.text for seed in range(20)]
    context = parse_program("param p in [0, 1]; X ~ Poisson(1); return X")
    names = {name: parameter(name) for name in "pq"}

    def read_csv(text: str) -> None:
        (folder / "data.csv").write_bytes(text.encode())
        read_column(folder / "data.csv", ["count", 1, None][len(text) % 3])

    events = ["X > 3 and (not X in [1, 2] or 1 ~ Bernoulli(p))"]
    return {
        "program": Target(read_program, programs, PROGRAM_WORDS.split()),
        "event": Target(
            lambda text: parse_question(text, "E", typed(context).supports, context, False),
            events,
            PROGRAM_WORDS.split(),
        ),
        "expression": Target(lambda text: parse_expression(text, names), ["(1 - p)**2/(q + 3) - 1e-3*p^2"]),
        "exact answer": Target(ep.read_value, FORMS, FORM_WORDS.split()),
        "CSV": Target(read_csv, ['Title\nyear,count\n1,"4"\n2,NA\n', "a;count\n1;2,5\n\n3;4", "count\n1\n\n2"]),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds, seed = map(int, [*sys.argv[1:], *("600", "0")[len(sys.argv) - 1 :]])
        sys.exit(bool(fuzz(targets(Path(scratch)), seconds, seed)))
