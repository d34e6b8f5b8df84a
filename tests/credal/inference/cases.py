"""Seeded small queries that enumeration can check."""

import itertools
import random

from gmpy2 import mpq

import exactprob as ep
from exactprob.support.progress import listening


def random_query(seed, *, max_choices=400, **options):
    """A network with zeros, ties and whole tables among its tables, one target, and evidence that may be impossible."""
    rng = random.Random(seed)
    options = {
        "shape": rng.choice(["multi", "multi", "polytree", "chain"]),
        "states": (rng.choice([1, 2, 2, 2]), rng.choice([3, 3, 4])),
        "vertices": (1, rng.choice([2, 3, 4])),
        "zeros": rng.choice([0, 0, 0.3]),
        "deterministic": rng.choice([0, 0, 0.2]),
        "shared": rng.choice([0, 0.3]),
        "non_separate": rng.choice([0, 0, 0.4]),
        "denominator": rng.choice([4, 10, 1000]),
    } | options
    network = ep.random_network(rng.randint(2, 6), max_choices=max_choices, seed=seed, **options)
    observed = rng.sample(list(network), rng.randint(0, min(3, len(network) - 1)))
    return network, rng.choice(list(network)), {name: rng.choice(network[name].states) for name in observed}


def narrow_query(seed, **options):
    """The same, with every set shrunk toward its first vertex. Zeros that are not in that vertex are lost."""
    network, target, evidence = random_query(seed, **options)
    share = random.Random(seed).choice([mpq(1, 100), mpq(1, 20), mpq(1, 5), mpq(1, 10**15)])

    def shrunk(vertices):
        return [[p + share * (q - p) for p, q in zip(vertices[0], vertex, strict=True)] for vertex in vertices]

    def variable(node):
        sets = list(map(shrunk, node.row_vertices()))
        return (
            ep.Variable.like(node, tables=list(zip(*sets, strict=True)))
            if node.tables
            else ep.Variable.like(node, sets)
        )

    return ep.Network(map(variable, network.nodes)), target, evidence


def answer_or_none(*arguments, **options):
    try:
        return ep.query(*arguments, **options)
    except ep.ImpossibleEvidenceError:
        return None


def possible_queries(seeds, **options):
    """The queries whose evidence is possible, each with its enumerated answer."""
    for seed in seeds:
        asked = random_query(seed, **options)
        if (truth := answer_or_none(*asked, method="enumerate")) is not None:
            yield asked, truth


def ends(result):
    return [end for states in result.bounds.values() for b in states.values() for end in (b.lower, b.upper)]


def cut_off(reports, *asked):
    """The answer when the deadline comes at a given report, or None if there was nothing to say yet."""
    count = itertools.count()

    def listener(*_):
        if next(count) >= reports:
            raise ep.TimeLimitError("cut off")

    try:
        with listening(listener):
            return ep.query(*asked)
    except ep.TimeLimitError:
        return None
