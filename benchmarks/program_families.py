"""Seeded programs of any size, with data simulated from the model itself."""

import itertools
import random

import numpy as np

from papers.standard_networks import GRAPHS


def population(steps: int, scale: int, seed: int) -> str:
    draw, size = np.random.default_rng(seed), 0
    lines = ["N := 0;"]
    for _ in range(steps):
        arrivals = round(draw.uniform(80, 420), 1) * scale
        size = draw.binomial(size, 0.2636) + draw.poisson(arrivals)
        lines += [f"N ~ Binomial(N, 0.2636); N +~ Poisson({arrivals:.1f});"]
        lines += [f"observe {draw.binomial(size, 0.2)} ~ Binomial(N, 0.2);"]
    return "\n".join([*lines, "return N"])


def mixture(count: int, seed: int) -> str:
    draw = np.random.default_rng(seed)
    lines = [
        f"if flip(0.5) {{ observe {k} ~ Poisson(0.1 * A); }} else {{ observe {k} ~ Poisson(0.1 * B); }}"
        for k in draw.poisson(draw.choice([0.9, 3.1], count))
    ]
    return "\n".join(["A ~ Geometric(0.1); B ~ Geometric(0.1);", *lines, "return A"])


def hidden_markov(count: int, seed: int) -> str:
    draw, state = np.random.default_rng(seed), 1
    lines = ["S := 1; A ~ Geometric(0.1); B ~ Geometric(0.1);"]
    for _ in range(count):
        k = draw.poisson(2.8 if state else 0.7)
        state = int(draw.random() < (0.8 if state else 0.2))
        lines += [f"if S = 0 {{ observe {k} ~ Poisson(0.1 * A); S ~ Bernoulli(0.2); }}"]
        lines += [f"else {{ observe {k} ~ Poisson(0.1 * B); S ~ Bernoulli(0.8); }}"]
    return "\n".join([*lines, "return B"])


def boolean_chain(count: int, seed: int) -> str:
    """Every variable is drawn before any is observed, so all of them matter at once."""
    draw = random.Random(seed)

    def coin(name: str) -> str:
        return f"{name} ~ Bernoulli(0.{draw.randint(10, 99)});"

    links = [f"if X{i - 1} = 1 {{ {coin(f'X{i}')} }} else {{ {coin(f'X{i}')} }}" for i in range(1, count)]
    seen = [f"observe X{i} = 1 or flip(0.{draw.randint(10, 99)});" for i in range(1, count)]
    return "\n".join([coin("X0"), *links, *seen, "return X0"])


def bayesian_network(name: str, seed: int) -> str:
    """Random tables on a standard graph. Every leaf is observed at the end, and the first root is returned."""
    draw = random.Random(seed)
    pending = {words[0]: words[1:] for words in map(str.split, GRAPHS[name].strip().splitlines())}
    sizes = {variable: int(size) for variable, (size, *_) in pending.items()}
    leaves = set(pending).difference(*pending.values())
    lines = []
    while pending:
        variable = next(own for own, (_, *parents) in pending.items() if pending.keys().isdisjoint(parents))
        parents, arms = pending.pop(variable)[1:], []
        for states in itertools.product(*(range(sizes[parent]) for parent in parents)):
            cuts = [0, *sorted(draw.sample(range(1, 1000), sizes[variable] - 1)), 1000]
            row = f"{variable} ~ Categorical({', '.join(f'{b - a}/1000' for a, b in itertools.pairwise(cuts))});"
            guard = " and ".join(map("{} = {}".format, parents, states))
            arms.append(f"if {guard} {{ {row} }}" if parents else row)
        lines.append(" else ".join(arms))
    return "\n".join([*lines, *(f"observe {leaf} = 0;" for leaf in sorted(leaves)), f"return {lines[0].split()[0]}"])


def classified(count: int, seed: int) -> str:
    """Observations with many different chances, under each of two classes."""
    draw = random.Random(seed)

    def block() -> str:
        return "\n".join(
            f"observe {draw.randint(0, 1)} ~ Bernoulli(0.{draw.randint(100, 999)});" for _ in range(count // 2)
        )

    return f"C ~ Bernoulli(0.5);\nif C = 0 {{\n{block()}\n}} else {{\n{block()}\n}}\nreturn C"


def coin_tosses(count: int, seed: int) -> str:
    tosses = np.random.default_rng(seed).binomial(1, 0.37, count)
    return "\n".join(["P ~ UniformCont(0, 1);", *(f"observe {k} ~ Bernoulli(P);" for k in tosses), "return P"])


def counts(count: int, seed: int, prior: str) -> str:
    observed = np.random.default_rng(seed).poisson(2.2, count)
    return "\n".join([f"R ~ {prior};", *(f"observe {k} ~ Poisson(0.1 * R);" for k in observed), "return R"])


def noisy_readings(count: int, seed: int) -> str:
    """Each observation has a hidden variable of its own."""
    readings = np.random.default_rng(seed).binomial(1, 0.6, count)
    lines = [f"if C = 1 {{ Y ~ Bernoulli(0.7); }} else {{ Y ~ Bernoulli(0.5); }} observe Y = {k};" for k in readings]
    return "\n".join(["C ~ Bernoulli(0.5);", *lines, "return C"])
