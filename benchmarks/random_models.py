"""A long sweep of random models in Python: inference against Python's own replay of each.

python -m benchmarks.random_models [COUNT] [FIRST_SEED] [finite|unbounded]...
"""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator

import exactprob as ep
from exactprob.programs.cases.python_models import random_model
from exactprob.programs.models.lowering.values import RefusalError
from papers.markdown import table
from tests.programs.models.comparison import compare, compare_enclosures

FAMILIES = {"finite": compare, "unbounded": compare_enclosures}
OUTCOMES = ["exact", "enclosed", "error", "impossible", "too large to replay", "refused", "limit reached", "faults"]
SHRINKING_SECONDS = 8
Check = Callable[[str], str]


def outcome(check: Check, text: str) -> tuple[str, BaseException | None]:
    try:
        return check(text), None
    except RefusalError as error:
        return "refused", error
    except ep.LimitError as error:
        return "limit reached", error
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return "faults", error


def smaller(lines: list[str]) -> Iterator[list[str]]:
    """A model without one statement, or with its body in its place."""
    for at in reversed(range(1, len(lines))):
        margin = lines[at][: -len(lines[at].lstrip())] + " "
        body = list(itertools.takewhile(lambda line, margin=margin: line.startswith(margin), lines[at + 1 :]))
        yield lines[:at] + lines[at + 1 + len(body) :]
        if body:
            yield lines[:at] + [line[4:] for line in body] + lines[at + 1 + len(body) :]


def shrunk(check: Check, text: str, error: BaseException) -> str:
    lines, deadline = [line for line in text.split("\n") if line], time.process_time() + SHRINKING_SECONDS

    def fails_alike(candidate: list[str]) -> bool:
        found = outcome(check, "\n".join(candidate))[1] if time.process_time() < deadline else None
        return type(found) is type(error) and getattr(found, "cause", "")[:20] == getattr(error, "cause", "")[:20]

    while better := next(filter(fails_alike, smaller(lines)), None):
        lines = better
    return "\n".join(lines[1:])


def sweep(family: str, seeds: range) -> list[object]:
    counts, started, check = Counter[str](), time.process_time(), FAMILIES[family]
    for seed in seeds:
        kind, error = outcome(check, text := random_model(seed, unbounded=family == "unbounded"))
        counts[kind] += 1
        if error:
            print(f"{family}, seed {seed}, {kind}: {error!r:.300}", flush=True)
        if error and kind == "faults" and counts[kind] <= 5:
            print(shrunk(check, text, error), flush=True)
    return [family, *(counts[kind] for kind in OUTCOMES), f"{time.process_time() - started:.0f}"]


def main(count: str = "5000", first: str = "0", *families: str) -> bool:
    rows = [sweep(family, range(int(first), int(first) + int(count))) for family in families or FAMILIES]
    print(table(["models", *OUTCOMES, "seconds"], rows))
    return any(row[len(OUTCOMES)] for row in rows)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
