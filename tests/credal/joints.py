"""Every vertex of a small network's joint distribution, spelt out. It shares nothing with the solver."""

import itertools
import math
import random

from gmpy2 import mpq

import exactprob as ep


def small_network(seed, **options):
    rng = random.Random(seed)
    options = {
        "shape": rng.choice(["multi", "polytree", "chain"]),
        "states": (2, 3),
        "vertices": (1, 3),
        "zeros": rng.choice([0, 0, 0.3]),
        "non_separate": rng.choice([0, 0, 0.4]),
        "denominator": rng.choice([4, 10, 100]),
        "max_choices": 24,
    } | options
    return rng, ep.random_network(rng.randint(2, 4), seed=seed, **options)


def worlds(network):
    return [dict(zip(network, s, strict=True)) for s in itertools.product(*(node.states for node in network.nodes))]


def joints(network, do=None):
    """For each choice of vertices, the probability of each of `worlds`."""
    tables = [node.tables or list(itertools.product(*(row.vertices for row in node.rows))) for node in network.nodes]
    configurations = {name: list(network.configurations(name)) for name in network}
    every = worlds(network)

    def chance(node, table, world):
        if node.name in (do or {}):
            return mpq(world[node.name] == do[node.name])
        row = configurations[node.name].index(tuple(world[parent] for parent in node.parents))
        return table[row][node.states.index(world[node.name])]

    columns = [
        [[chance(node, table, world) for world in every] for table in own]
        for node, own in zip(network.nodes, tables, strict=True)
    ]
    return [list(map(math.prod, zip(*chosen, strict=True))) for chosen in itertools.product(*columns)]


def weightings(states, finding):
    if finding is ep.MISSING:
        return [{state: state == completion for state in states} for completion in states]
    if isinstance(finding, ep.Likelihood):
        weights = dict(finding.weights)
        return [dict(zip(weights, ends, strict=True)) for ends in itertools.product(*map(set, weights.values()))]
    return [{state: state in ([finding] if isinstance(finding, str) else finding) for state in states}]


def posteriors(network, evidence, do=None):
    """The distributions over `worlds` given the evidence, for the choices and completions that allow it."""
    found, every, priors = set(), worlds(network), joints(network, do)
    for weights in itertools.product(*(weightings(network[name].states, given) for name, given in evidence.items())):
        likelihood = [math.prod(w[world[name]] for name, w in zip(evidence, weights, strict=True)) for world in every]
        for joint in priors:
            masses = [mass * weight for mass, weight in zip(joint, likelihood, strict=True)]
            if total := sum(masses):
                found.add(tuple(mass / total for mass in masses))
    return list(found)


def expectations(network, distributions, function):
    values = list(map(function, worlds(network)))
    return [sum(p * value for p, value in zip(masses, values, strict=True)) for masses in distributions]


def random_evidence(rng, network, kinds=("state", "states", "likelihood", "intervals", "missing")):
    def finding(states):
        first = {states[0]: (mpq(1, 2), rng.choice([1, 3]))}
        return {
            "state": rng.choice(states),
            "states": rng.sample(states, 2),
            "likelihood": ep.Likelihood({state: rng.randint(0, 4) for state in states} | {states[0]: 2}),
            "intervals": ep.Likelihood({state: (0, rng.randint(0, 1)) for state in states} | first),
            "missing": ep.MISSING,
        }[rng.choice(kinds)]

    return {name: finding(network[name].states) for name in rng.sample(list(network), rng.randint(0, 2))}
