"""A whole engine for `exactprob oracle check DIR --command 'python examples/engine.py {}'`.

It sums over every joint state of a Bayesian case, in floats, and needs nothing but Python.
"""

import itertools
import json
import math
import sys
from pathlib import Path


def read_uai(path):
    """The variables' sizes, and for each table its variables and its entries by their states."""
    words = iter(path.read_text().split()[1:])

    def numbers(kind):
        return [kind(next(words)) for _ in range(int(next(words)))]

    sizes = numbers(int)
    scopes = [numbers(int) for _ in range(int(next(words)))]
    states = [itertools.product(*(range(sizes[variable]) for variable in scope)) for scope in scopes]
    return sizes, [
        (scope, dict(zip(own, numbers(float), strict=True))) for scope, own in zip(scopes, states, strict=True)
    ]


def answer(path):
    case = json.loads(path.read_text())
    if case["kind"] != "bayes":
        return {"unsupported": "only Bayesian networks"}
    sizes, tables = read_uai(path.with_name(case["files"]["bayes"]))
    target, evidence = case["query"]["positions"]["target"], dict(case["query"]["positions"]["evidence"])
    weights = [0.0] * sizes[target]
    ranges = [[evidence[variable]] if variable in evidence else range(size) for variable, size in enumerate(sizes)]
    for world in itertools.product(*ranges):
        weights[world[target]] += math.prod(table[tuple(world[at] for at in scope)] for scope, table in tables)
    return {"probabilities": [weight / sum(weights) for weight in weights]}


if __name__ == "__main__":
    print(json.dumps(answer(Path(sys.argv[1]))))
