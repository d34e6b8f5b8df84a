"""Random programs that reassign, branch and loop, against running them. They test ordering, renaming and merging."""

import math
import random
import statistics
from collections import Counter

import exactprob as ep

NAMES = "xyz"
RUNS = 3_000


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.laws = self.rng.choice(
            [
                ["Uniform(0, 1)", "Uniform(-1, 2)"],
                ["Uniform(0, 2)", "Exponential(2)", "Laplace(0, 1)"],
                ["Normal(1, 1)"],
            ]
        )

    def number(self):
        return self.rng.choice(["0.5", "1", "2", "-1", "1.5"])

    def atom(self):
        return self.rng.choice([*NAMES, *NAMES, "k", self.number(), *self.laws])

    def value(self):
        a, b, c = self.atom(), self.atom(), self.number()
        forms = [a, f"{a} + {b}", f"{a} - {b}", f"{c} * {a} + {b}", f"{a} + {b} + {self.atom()}", f"{a} * (k - 1)"]
        rarer = [f"max({a}, {b})", f"min({a}, {c})", f"abs({a})", f"({a} if {self.test()} else {b})"]
        return self.rng.choice(forms * 2 + rarer)

    def test(self):
        tests = [f"{self.atom()} < {self.atom()}", f"{self.rng.choice(NAMES)} >= {self.number()}"]
        return self.rng.choice([*tests, "Bernoulli(0.3)", "k == 1", "k > 0"])

    def statement(self, depth):
        name, kind = self.rng.choice(NAMES), self.rng.random()
        if kind < 0.45 or (depth > 1 and kind > 0.75):
            return [f"{name} {self.rng.choice(['=', '=', '+='])} {self.value()}"]
        if kind < 0.55:
            counts = ["UniformInt(0, 2)", "k + Bernoulli(0.5)", "Poisson(1)", f"int({self.test()})"]
            return [f"k = {self.rng.choice(counts)}"]
        if kind < 0.65:
            return [f"observe({self.test()} or Bernoulli(0.2))"]
        if kind < 0.75:
            return [
                f"observe({self.rng.choice(['Normal' if 'Normal' in self.laws[0] else 'Laplace'])}({name}, 2), 1)"
            ] * (depth == 0) or [f"{name}, y = y, {name}"]
        if kind < 0.8:
            return ["for _ in range(2):", *self.block(depth + 1, 1)]
        otherwise = ["else:", *self.block(depth + 1, 1)] if self.rng.random() < 0.5 else []
        return [f"if {self.test()}:", *self.block(depth + 1, self.rng.randint(1, 2)), *otherwise]

    def block(self, depth, length):
        return [f"    {line}" for _ in range(length) for line in self.statement(depth)]

    def program(self):
        start = f"    x, y, z, k = {self.laws[0]}, {self.laws[-1]}, 0, Bernoulli(0.5)"
        result = self.rng.choice([self.value(), "x + 2 * y - z + k", "x * y + z", "x + k < y + z", self.test()])
        return "\n".join(["def m():", start, *self.block(0, self.rng.randint(3, 6)), f"    return {result}", ""])


def simulated(text, seed):
    """A weighted mean and its standard error. A draw remembers its density, for the measurement that follows it."""
    rng, state = random.Random(seed), {}

    def drawn(value, density=None):
        # Short dyadic numbers add exactly, so that what ties in the model also ties here.
        state["density"] = density
        return round(value * 2**30) / 2**30

    def observe(event, value=None):
        state["weight"] *= bool(event) if value is None else state["density"](value)

    def poisson(mean):
        count, time = 0, rng.expovariate(mean)
        while time < 1:
            count, time = count + 1, time + rng.expovariate(mean)
        return count

    names = {
        "observe": observe,
        "Uniform": lambda low, high: drawn(rng.uniform(low, high)),
        "UniformInt": rng.randint,
        "Exponential": lambda rate: drawn(rng.expovariate(rate)),
        "Poisson": poisson,
        "Bernoulli": lambda p: int(rng.random() < p),
        "Normal": lambda m, s: drawn(rng.gauss(m, s), statistics.NormalDist(m, s).pdf),
        "Laplace": lambda m, s: drawn(
            m + s * rng.expovariate(1) * rng.choice([-1, 1]), lambda v: math.exp(-abs(v - m) / s)
        ),
    }
    exec(text, names)
    runs = []
    for _ in range(RUNS):
        state["weight"] = 1
        runs.append((names["m"](), state["weight"]))
    total = sum(weight for _, weight in runs)
    mean = sum(value * weight for value, weight in runs) / total
    return mean, math.hypot(*((value - mean) * weight for value, weight in runs)) / total


def check(seed):
    text = Writer(seed).program()
    try:
        mean = ep.infer(f"from exactprob.models import *\n@model\n{text}", language="python", time_limit=20).values.mean
    except ep.LimitError:
        return "refused"
    estimate, error = simulated(text, seed)
    assert abs(float(mean) - estimate) < 4.5 * error + 3 / RUNS, text
    return mean.status


def test_random_programs_agree_with_running_them():
    assert Counter(map(check, range(100, 130)))["exact"] > 24
