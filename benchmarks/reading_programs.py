"""CPU time to parse and check large programs, each at two sizes.

python -m benchmarks.reading_programs
"""

import os
import random
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import timed
from exactprob.programs.core.typing import typed
from exactprob.programs.language.parser import parse_program
from papers.markdown import table


def counts(size: int) -> list[int]:
    return random.Random(0).choices(range(30), k=size)


def observed(lines: str) -> str:
    return f"X ~ Gamma(2, 1);\n{lines}\nreturn X;"


def chain(size: int) -> str:
    return "X ~ Poisson(9);" + " else ".join(f"if X = {k} {{ Y := {k % 7}; }}" for k in range(size)) + "return Y;"


FAMILIES: dict[str, tuple[int, Callable[[int], str]]] = {
    "observations of 30 values": (
        10_000,
        lambda n: observed("".join(f"observe {y} ~ Poisson(X);\n" for y in counts(n))),
    ),
    "observations, all different": (
        10_000,
        lambda n: observed("".join(f"observe {y} ~ Poisson({i + 1}/1000 * X);\n" for i, y in enumerate(counts(n)))),
    ),
    "entries in a `for` over data": (
        10_000,
        lambda n: observed(f"data ys = {counts(n)}; for y in ys {{ observe y ~ Poisson(X); }}"),
    ),
    "arms in an `else if` chain": (5_000, chain),
}


def row(name: str, text: str) -> list[str]:
    """The best of three runs."""
    times = []
    for _ in range(3):
        parsing, program = timed(parse_program, text)
        times.append((parsing, timed(typed, program)[0]))
    return [name, f"{len(text) / 1000:,.0f}", *(f"{1000 * min(column):,.0f}" for column in zip(*times, strict=True))]


def main() -> None:
    rows = []
    if corpus := os.environ.get("EXACTPROB_CORPUS"):
        for name in ("switchpoint", "digitRecognition"):
            rows.append(row(f"Genfer's {name}", Path(corpus, "genfer", "benchmarks", f"{name}.sgcl").read_text()))
    for name, (size, write) in FAMILIES.items():
        rows += [row(f"{n:,} {name}", write(n)) for n in (size, 10 * size)]
    print(table(["program", "kB", "parse, ms", "check, ms"], rows))


if __name__ == "__main__":
    main()
