"""A long sweep of random programs: the engine, in every mode, against the reference interpreter.

python -m benchmarks.random_programs [COUNT] [FIRST_SEED] [FAMILY]...
"""

import sys
import time
from collections import Counter
from functools import partial

import exactprob as ep
from exactprob.programs.cases.generator import random_program
from exactprob.programs.cases.shrinking import shrink_program
from exactprob.programs.core.statements import Program
from papers.markdown import table
from tests.programs.comparison import FAMILIES, Inconclusive, compare

OUTCOMES = ["exact", "enclosed", "impossible", "inconclusive", "limit reached", "faults"]
SHRINKING_SECONDS = 10


def outcome(program: Program) -> tuple[str, Exception | None]:
    try:
        return compare(program, time_limit=30), None
    except Inconclusive:
        return "inconclusive", None
    except ep.LimitError as error:
        return "limit reached", error
    except Exception as error:
        return "faults", error


def fails_alike(error: Exception, deadline: float, program: Program) -> bool:
    return time.process_time() < deadline and type(outcome(program)[1]) is type(error)


def sweep(family: str, seeds: range) -> list[object]:
    counts, started = Counter[str](), time.process_time()
    for seed in seeds:
        program = random_program(seed, 4 + seed % 7, FAMILIES[family])
        kind, error = outcome(program)
        counts[kind] += 1
        if error and kind == "faults":
            program = shrink_program(program, partial(fails_alike, error, time.process_time() + SHRINKING_SECONDS))
            error = outcome(program)[1]
        if error:
            print(f"{family}, seed {seed}: {error!r:.300}\n    {' '.join(program.source.text.split())}", flush=True)
    return [family, *(counts[kind] for kind in OUTCOMES), f"{time.process_time() - started:.0f}"]


def main(count: str = "200", first: str = "0", *families: str) -> bool:
    rows = [sweep(family, range(int(first), int(first) + int(count))) for family in families or FAMILIES]
    print(table(["programs", *OUTCOMES, "seconds"], rows))
    return any(row[len(OUTCOMES)] for row in rows)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
