"""Certificates: those of the CREPO queries, a sweep of mutations, and auto beside enumerate on random networks.

EXACTPROB_CORPUS=... python -m benchmarks.certificates [crepo] [mutations] [agreement]
"""

import random
import statistics
import sys
from collections import Counter

import pytest

from benchmarks.exact_bounds import corpus
from benchmarks.timing import timed
from papers import crepo as crepo_table
from papers.markdown import table
from tests.credal.certificates.mutations import accepted, is_true, mutants
from tests.credal.inference.cases import answer_or_none, ends, narrow_query, possible_queries, random_query
from tests.credal.strategies import STRATEGIES, follow

MUTATED_QUERIES = 100
NETWORKS = 2000


def crepo() -> str:
    columns: dict[str, list[float]] = {"Query (s)": [], "Writing (s)": [], "Checking (s)": [], "Size (MB)": []}
    for row in crepo_table.queries(corpus()):
        asking, result = timed(crepo_table.answer, corpus(), row)
        writing, certificate = timed(result.certificate)
        checking, claims = timed(certificate.check)
        assert len(claims) == len(result) and all(claim.endswith("tight") for claim in claims), row
        for column, figure in zip(
            columns.values(), (asking, writing, checking, len(certificate.text) / 1e6), strict=True
        ):
            column.append(figure)
    summaries = statistics.median, lambda column: statistics.quantiles(column, n=10)[-1], max, sum
    lines = [[name, *(f"{summary(column):.3g}" for summary in summaries)] for name, column in columns.items()]
    return table([f"{len(columns['Size (MB)'])} accepted", "Median", "90%", "Most", "In all"], lines)


def mutations() -> str:
    """Each strategy of the search gives other kinds of proof to mutate."""
    made, false, passed = Counter[str](), Counter[str](), Counter[str]()
    for number, strategy in enumerate(STRATEGIES):
        with pytest.MonkeyPatch.context() as patch:
            follow(strategy, patch)
            seeds = range(10_000 + number * MUTATED_QUERIES, 10_000 + (number + 1) * MUTATED_QUERIES)
            for seed, (asked, _) in zip(seeds, possible_queries(seeds, vertices=(2, 3)), strict=False):
                for kind, document in mutants(asked, random.Random(seed)):
                    made[kind] += 1
                    if not is_true(document):
                        false[kind] += 1
                        passed[kind] += accepted(document)
    lines = [[kind.replace("_", " "), count, false[kind], passed[kind]] for kind, count in made.items()]
    return table(["Mutation", "Certificates", "False", "False and accepted"], lines)


def agreement() -> str:
    """Networks this small never reach the later stages of the search, so each is also solved by one other strategy."""
    outcomes = Counter[str]()
    for seed in range(20_000, 20_000 + NETWORKS):
        asked = narrow_query(seed, max_choices=2000) if seed % 2 else random_query(seed, max_choices=2000)
        truth = answer_or_none(*asked, method="enumerate")
        for strategy in STRATEGIES[0], STRATEGIES[1 + seed // 2 % (len(STRATEGIES) - 1)]:
            with pytest.MonkeyPatch.context() as patch:
                follow(strategy, patch)
                if (result := answer_or_none(*asked)) is None or truth is None:
                    outcomes["both impossible" if result is truth else f"seed {seed} differs"] += 1
                elif result.guarantee == "tight" and ends(result) == ends(truth) and result.certificate().check():
                    outcomes["equal, and certified"] += 1
                else:
                    outcomes[f"seed {seed} differs"] += 1
    return table([f"Two runs on each of {NETWORKS:,} networks", "Runs"], list(outcomes.items()))


PARTS = {part.__name__: part for part in (crepo, mutations, agreement)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        print((PARTS.get(chosen) or sys.exit(f"the parts are {', '.join(PARTS)}"))(), flush=True)
