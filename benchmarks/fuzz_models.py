"""Fuzz the readers of models in Python and in PSI.

python -m benchmarks.fuzz_models python|psi [SECONDS] [SEED]
"""

import contextlib
import io
import os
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


def target(language: str) -> Target:
    if language == "python":
        samples = [*AGREED.values(), *FAILING, *REFUSED, *map(random_model, range(20))]
        return Target(read_python, samples, PYTHON_WORDS.split())
    folders = [EXAMPLES, *(Path(own) for own in [os.environ.get("EXACTPROB_CORPUS")] if own)]
    texts = [path.read_text(encoding="utf-8") for folder in folders for path in sorted(folder.rglob("*.psi"))]
    return Target(lambda text: read(text, "psi"), [text for text in texts if len(text) < 1000], PSI_WORDS.split())


def main(language: str, seconds: str = "600", seed: str = "0") -> bool:
    return bool(fuzz({language: target(language)}, int(seconds), int(seed)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
