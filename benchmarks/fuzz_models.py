"""Fuzz the readers of models in Python and in PSI.

python -m benchmarks.fuzz_models python|psi [SECONDS] [SEED]
"""

import ast
import contextlib
import io
import os
import random
import sys
import warnings
from pathlib import Path

from benchmarks.fuzzing import Target, fuzz
from exactprob.programs.cases.python_models import random_model
from exactprob.programs.core.typing import typed
from exactprob.programs.reading import Language, read_program
from exactprob.support.progress import time_limited
from tests.programs.models.comparison import model_of
from tests.programs.models.test_meaning import AGREED, FAILING, OUTSIDE, REFUSED

EXAMPLES = Path(__file__).parents[1] / "examples"
PYTHON_WORDS = (
    "if else while for in not and or is None True lambda break continue return del pass yield nonlocal "
    ":= += ** // @ * [::-1] [0] .append .pop .items() .get "
    "len sum min max sorted zip range list dict set tuple int abs round any next observe choice nested param "
    "exp log Normal Poisson Dirichlet Flat die() xs x [] () {} 'a' 0.5 1j ... b'a'"
)
PSI_WORDS = (
    "def if then else for in repeat while return := = += ~= ~ .. => div sub coerce : ℝ ℤ[] π true && ! ^ % /+ +/ x "
    ".length array flip gauss uniformInt categorical dirichlet observe cobserve assert truncatedGauss max [] () (1,2)"
)
BODIES = [body for body in (*AGREED.values(), *FAILING, *REFUSED) if "match " not in body and "f'" not in body]
ODD_VALUES = (
    "None", "''", "[]", "()", "{}", "-1", "0.5", "True", "math.inf", "math.nan", "RATES", "TABLE.items()",
    "range(die())",
    "choice([None, 1])", "choice([[1], 'a', (2, 3)])", "choice('ab')", "die() > 1", "[1] * die()", "{die(), 2}", "1j",
    "Normal(0, 1)", "Poisson(2)", "param('p', 0, 1)", "sqrt(2)", "iter([1, 2])", "[].append", "(lambda x: x)", "10**30",
)  # fmt: skip
# A model may rightly run for ever, which the time limit ends.
SECONDS_EACH = 1.5


def read(text: str, language: Language) -> None:
    with (
        time_limited(SECONDS_EACH),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        typed(read_program(f"{text}\n", language, None, None))


def read_python(text: str) -> None:
    """Only the model's own text is mutated, since what stands before it is run by Python."""
    read(text if text.startswith("from") else model_of(text, OUTSIDE), "python")


def grafted(rng: random.Random) -> str:
    """A body with some of its expressions replaced. It still parses, so it gets further than with a changed word."""
    tree = ast.parse(rng.choice(BODIES))
    for _ in range(rng.choice([1, 1, 2, 3])):
        donor = ast.parse(rng.choice([rng.choice(BODIES), rng.choice(ODD_VALUES), ast.unparse(tree)]))
        old, new = (rng.choice([own for own in ast.walk(root) if is_value(own)]) for root in (tree, donor))
        old.__class__, old.__dict__ = type(new), vars(new)
    return ast.unparse(tree)


def is_value(node: ast.AST) -> bool:
    is_read = not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
    return isinstance(node, ast.expr) and is_read and not isinstance(node, ast.FormattedValue | ast.Starred | ast.Slice)


def targets(language: str) -> dict[str, Target]:
    if language == "python":
        words = Target(read_python, [*BODIES, *map(random_model, range(20))], PYTHON_WORDS.split())
        return {"Python, by words": words, "Python, by expressions": Target(read_python, (), mutate=grafted)}
    folders = [EXAMPLES, *(Path(own) for own in [os.environ.get("EXACTPROB_CORPUS")] if own)]
    texts = [path.read_text(encoding="utf-8") for folder in folders for path in sorted(folder.rglob("*.psi"))]
    return {"PSI": Target(lambda text: read(text, "psi"), [own for own in texts if len(own) < 1000], PSI_WORDS.split())}


def main(language: str, seconds: str = "600", seed: str = "0") -> bool:
    return bool(fuzz(targets(language), int(seconds), int(seed)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
