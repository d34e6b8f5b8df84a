"""Models in Python: the time to read large ones, and the papers' models beside the same in SGCL.

python -m benchmarks.python_models
"""

import ast
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import exactprob as ep
from benchmarks.timing import timed
from exactprob.models import Bernoulli, Binomial, Categorical, Gamma, Geometric, Normal, Poisson, model, observe
from exactprob.programs.reading import ProgramLike, read_program
from papers.markdown import table

PAPERS = Path(__file__).parents[1] / "papers" / "models"
Numbers = Sequence[float]


@model
def counts(ys: Numbers) -> object:
    rate = Gamma(2, 1)
    for y in ys:
        observe(Poisson(rate) == y)
    return rate


@model
def measurements(ys: Numbers) -> object:
    mean = Normal(0, 10)
    for y in ys:
        observe(Normal(mean, 2), y)
    return mean


@model
def regression(rows: Sequence[Numbers], ys: Numbers) -> object:
    betas = [Normal(0, 10) for _ in rows[0]]
    for row, y in zip(rows, ys, strict=True):
        observe(Normal(sum(beta * x for beta, x in zip(betas, row, strict=True)), 1), y)
    return betas


@model
def chain(ys: Numbers) -> object:
    moves, signals = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]], [[0.5, 0.5], [0.9, 0.1], [0.2, 0.8]]
    state = 0
    for y in ys:
        state = Categorical(moves[state])
        observe(Categorical(signals[state]) == y)
    return state


@model
def population(arrivals: Numbers, seen: Numbers) -> object:
    animals = Poisson(51.4)
    for mean, count in zip(arrivals, seen, strict=True):
        animals = Binomial(animals, 0.2636) + Poisson(mean)
        observe(Binomial(animals, 0.2) == count)
    return animals


@model
def population_modified(arrivals: Numbers, seen: Numbers) -> object:
    animals = Poisson(51.4)
    for mean, count in zip(arrivals, seen, strict=True):
        animals = Binomial(animals, 0.2636) + Poisson(mean / 10 if Bernoulli(0.1) else mean)
        observe(Binomial(animals, 0.2) == count)
    return animals


@model
def two_populations(years: Sequence[Numbers]) -> object:
    first, second = Poisson(46.26), Poisson(5.14)
    for year in years:
        second += Binomial(first, 0.1)
        first, second = Binomial(first, 0.9 * 0.2636) + Poisson(year[0]), Binomial(second, 0.2636) + Poisson(year[1])
        observe(Binomial(first, 0.2) == year[2])
        observe(Binomial(second, 0.2) == year[3])
    return second


@model
def hmm(counts: Numbers) -> object:
    state, rates = 1, [Geometric(0.1), Geometric(0.1)]
    for count in counts:
        observe(Poisson(rates[state] / 10) == count)
        state = Bernoulli(0.8 if state else 0.2)
    return rates[1]


@model
def mixture(disasters: Numbers) -> object:
    first, second = Geometric(0.1), Geometric(0.1)
    for count in disasters:
        if Bernoulli(1 / 2):
            observe(Poisson(first / 10), count)
        else:
            observe(Poisson(second / 10), count)
    return first


def seconds(work: Callable[[], object], runs: int) -> float:
    return min(timed(work)[0] for _ in range(runs))


def reading(name: str, bound: ProgramLike) -> list[str]:
    return [name, f"{seconds(lambda: read_program(bound, None, None, None), 1):.2f}"]


def beside_sgcl(name: str, own: ProgramLike) -> list[str]:
    path = PAPERS / f"{name}.sgcl"
    lists = re.findall(r"data (\w+) = (\[.*?\]);", path.read_text(encoding="utf-8"), re.DOTALL)
    data = {key: ast.literal_eval(text.replace("NA", "None")) for key, text in lists}
    works = (lambda: ep.infer(own, data=data, mode="float").mean), (lambda: ep.infer(path, mode="float").mean)
    assert abs(works[0]() / works[1]() - 1) < 1e-12
    python, sgcl = (seconds(work, 5) for work in works)
    return [name, f"{python:.3f}", f"{sgcl:.3f}"]


def main() -> None:
    source = random.Random(0)
    reals = [round(source.gauss(0, 1), 4) for _ in range(100_000)]
    large = {
        "100,000 counts": counts([source.randrange(9) for _ in reals]),
        "100,000 measurements": measurements(reals),
        "a regression on 10,000 rows of 10": regression([reals[at::10_000] for at in range(10_000)], reals[:10_000]),
        "a hidden chain of 1,000 steps": chain([source.randrange(2) for _ in range(1_000)]),
    }
    print(table(["model", "seconds to read"], [reading(*own) for own in large.items()]))
    papers = (population, population_modified, two_populations, hmm, mixture)
    print(table(["model", "Python", "SGCL"], [beside_sgcl(own.function.__name__, own) for own in papers]))


if __name__ == "__main__":
    main()
