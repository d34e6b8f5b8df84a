"""Random finite programs against enumeration, with thresholds forced: python -m benchmarks.finite_sweep FIRST COUNT."""

import sys
import traceback
from collections import Counter

import pytest

from tests.programs.finite.comparison import outcome


def main(first: int = 0, count: int = 2000) -> int:
    outcomes: Counter[str] = Counter()
    for seed in range(first, first + count):
        try:
            outcomes[outcome(seed)] += 1
        except (Exception, pytest.fail.Exception):
            outcomes["failed"] += 1
            print(f"seed {seed}", traceback.format_exc(limit=-4), sep="\n", flush=True)
            if outcomes["failed"] == 4:
                break
    print(dict(outcomes))
    return outcomes["failed"]


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
