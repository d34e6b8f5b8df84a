"""Every feature through Python and through the command line, on an input of the usual size and one ten times that.

    python -m benchmarks.features [WORD]...

Words choose the features whose names hold one of them. Times are CPU seconds; the command line's are whole processes.
"""

import contextlib
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import exactprob as ep
from benchmarks.processes import EXACTPROB, measured
from benchmarks.timing import timed
from papers.markdown import table

SECONDS = 30
SUFFIXES = {name: name for name in ("json", "bif", "xmlbif")}
SUFFIXES |= dict.fromkeys(("bayes", "v-credal", "h-credal"), "uai")


class Feature(NamedTuple):
    """`make` writes the input of a size. `call` and `command` do the same work on it, in which FILE is its name."""

    name: str
    size: int
    unit: str
    make: Callable[[int], Path]
    call: Callable[[Path], Any]
    command: str


def new_file(suffix: str) -> Path:
    return Path(f"input{len(os.listdir())}.{suffix}")


def program(text: Callable[[int], str], suffix: str = "sgcl") -> Callable[[int], Path]:
    def make(size: int) -> Path:
        (path := new_file(suffix)).write_text(text(size))
        return path

    return make


def network(format: str = "json", **options: Any) -> Callable[[int], Path]:
    @cache
    def make(size: int) -> Path:
        ep.write_network(ep.random_network(size, seed=9, **options), path := new_file(SUFFIXES[format]), format)
        return path

    return make


def counts(size: int, mean: int) -> list[int]:
    generator = random.Random(size)
    return [generator.randint(mean // 2, 3 * mean // 2) for _ in range(size)]


def survey(size: int) -> str:
    step = "N ~ Binomial(N, 0.6); N +~ Poisson(40); observe c ~ Binomial(N, 0.2);"
    return f"data seen = {counts(size, 20)}; N ~ Poisson(100); for c in seen {{ {step} }} return N"


def rates(size: int) -> str:
    prior = "if flip(1/3) { R ~ Gamma(2, 1); } else { R ~ Gamma(9, 2); }"
    return f"data seen = {counts(size, 4)}; {prior} for c in seen {{ observe c ~ Poisson(R); }} return R"


def thinned(size: int) -> str:
    return f"X ~ Poisson({size}); Y ~ Binomial(X, 0.3); observe 4 ~ Binomial(Y, 0.2); return X"


def ruin(size: int) -> str:
    return f"X := 2; while X > 0 and X < {size} {{ if flip(0.45) {{ X += 1; }} else {{ X -= 1; }} }} return X"


def trials(size: int) -> str:
    return f"param p in [1/5, 9/10]; X ~ Binomial({size}, p); observe 1 ~ Binomial(X, 1/2); return X"


def inferring(
    name: str, size: int, unit: str, text: Any, flags: str = "", mode: str = "exact", **wanted: Any
) -> Feature:
    def call(path: Path) -> str:
        return ep.infer(path, mode=mode, time_limit=SECONDS).to_text(**wanted)

    return Feature(f"infer: {name}", size, unit, program(text), call, f"infer FILE --mode {mode} {flags}")


def program_features() -> Iterator[Feature]:
    for mode in ("exact", "certified", "float"):
        yield inferring(f"{mode} mode", 3, "surveys", survey, mode=mode)
    yield inferring("data", 1000, "counts", rates)
    yield inferring("density", 30, "counts", rates, "--density", density=True)
    yield inferring("gf and trace", 20, "mean", thinned, "--gf --trace", gf=True, trace=True)
    yield inferring("pmf", 20, "mean", thinned, "--pmf", pmf=True)
    yield inferring("interval", 50, "mean", thinned, "--interval 0.95", intervals=["0.95"])
    yield inferring("event", 50, "mean", thinned, "--event X>=9", events=["X>=9"])
    yield inferring("joint", 8, "mean", lambda size: thinned(size) + ", Y")
    yield inferring("while", 10, "states", ruin)
    yield inferring("ranges", 4, "trials", trials)
    for format in ("text", "json", "csv", "latex"):

        def call(path: Path, format: str = format) -> str:
            return getattr(ep.infer(path), f"to_{format}")()

        yield Feature(
            f"format: masses as {format}", 80, "mean", program(thinned), call, f"infer FILE --format {format}"
        )
    for name, size, unit, text in (("masses", 80, "mean", thinned), ("density", 30, "counts", rates)):
        yield Feature(f"plot: {name}", size, unit, program(text), draw_posterior, "infer FILE --plot out.png")


def python(size: int, *lines: str) -> str:
    heading = f"from exactprob.models import *\n@model\ndef m(size={size}, seen={counts(size, 4)}):"
    return "\n    ".join([heading, *lines])


MODELS = {
    "dice": (10, "dice", "rolls = [UniformInt(1, 6) for _ in range(size)]", "return sum(rolls) - max(rolls)"),
    "counts compared": (3, "mean", "a, b = Poisson(size), Poisson(size)", "observe(a > b)", "return a * b"),
    "conjugate": (100, "counts", "r = Gamma(2, 1)", "for c in seen: observe(Poisson(r), c)", "return r"),
    "filter": (20, "steps", "x = 0", "for c in seen: x = Normal(x, 1); observe(Normal(x, 2), c)", "return x"),
    "quadrature": (5, "counts", "t = Normal(0, 2)", "for c in seen: observe(Poisson(exp(t)), c)", "return t"),
}


def model_features() -> Iterator[Feature]:
    def call(path: Path) -> str:
        return ep.infer(path, time_limit=SECONDS).to_text()

    for name, (size, unit, *lines) in MODELS.items():
        make = program(lambda size, lines=lines: python(size, *lines), "py")
        yield Feature(f"model: {name}", size, unit, make, call, "infer FILE")
    flips = "def main(){{ x := 0; for i in [0..{}) {{ x = (x + uniformInt(0, 2)) % 7; }} return x; }}"
    yield Feature("model: PSI", 50, "steps", program(flips.format, "psi"), call, "infer FILE")


def records(size: int) -> str:
    generator, rows = random.Random(size), ["X0,X1,X2"]
    for _ in range(size):
        chosen = generator.randrange(2)
        taken = chosen ^ (generator.random() < 0.3)
        rows.append(f"{chosen},{taken},{taken ^ (generator.random() < 0.4)}")
    return "\n".join(rows)


def job_features() -> Iterator[Feature]:
    credal, precise, table = network(max_parents=2), network(states=3, vertices=1), program(records, "csv")
    chain, given = [("X0", "X1"), ("X1", "X2")], {"X1": "0"}
    ep.write_network(classifier := ep.imprecise_dirichlet(chain, table(50)), "classifier.json")
    Path("actions.csv").write_text("X9,go,stay\n0,3,0\n1,-2,0\n")
    actions = {"go": {"0": 3, "1": -2}, "stay": 0}

    def on_network(function: Callable[[ep.Network], object]) -> Callable[[Path], str]:
        return lambda path: str(function(ep.read_network(path)))

    for name, size, make, function, command in [
        ("certificate", 10, credal, lambda net: ep.query(net, "X9", given).certificate(), "query --certificate p.json"),
        ("decide", 10, credal, lambda net: ep.decide(net, "X9", actions, given), "decide actions.csv"),
        ("most probable", 50, precise, lambda net: ep.most_probable(net, evidence=given), "most-probable"),
        ("robustness", 10, precise, lambda net: ep.robustness(net, "X9", given), "robustness"),
    ]:
        verb, _, flags = command.partition(" ")
        target = "--target X9" if verb in ("query", "robustness") else ""
        command = f"{verb} FILE {flags} {target} --evidence X1=0"
        yield Feature(f"job: {name}", size, "nodes", make, on_network(function), command)
    for name, call, command in [
        ("learn", lambda path: ep.imprecise_dirichlet(chain, path), "learn FILE --arcs X0->X1->X2 -o out.json"),
        (
            "classify",
            lambda path: str(ep.classify(classifier, "X1", path)),
            "classify classifier.json FILE --target X1",
        ),
        (
            "causal",
            lambda path: ep.causal_model(chain, path, confounded=[("X1", "X2")]).effect("X1", "X2"),
            "causal FILE --arcs X0->X1->X2 --confounded X1,X2 --effect X1 X2",
        ),
    ]:
        yield Feature(f"job: {name}", 2000, "records", table, call, command)


def draw_posterior(path: Path) -> None:
    ep.infer(path).plot("out.png")


def ask(path: Path, target: str | None, format: str = "text", **options: Any) -> str:
    return getattr(ep.query(ep.read_network(path), target, {"X1": "0"}, **options), f"to_{format}")()


def querying(name: str, size: int, make: Any, target: str | None = None, **options: str) -> Feature:
    flags = [f"--{key} {value}" for key, value in {**options, "target": target}.items() if value]
    command = " ".join(["query FILE --evidence X1=0", *flags])
    return Feature(name, size, "nodes", make, partial(ask, target=target, **options), command)


def convert(path: Path, format: str) -> None:
    ep.write_network(ep.read_network(path), "out", format)


def transform(path: Path, function: Callable[[ep.Network], ep.Transformed]) -> None:
    ep.write_network(function(ep.read_network(path)).network, "out.json")


def draw_intervals(path: Path) -> None:
    ep.query(ep.read_network(path)).plot("out.png")


def network_features() -> Iterator[Feature]:
    polytree, loopy = network(), network(shape="multi")
    three_states, precise = network(states=3, vertices=3, max_parents=2), network(states=3, vertices=1)
    yield querying("query: Bayesian, all targets", 100, precise)
    yield querying("query: Bayesian, all targets, float", 100, precise, mode="float")
    yield querying("query: auto, one target", 10, three_states, "X9")
    yield querying("query: auto, all targets", 5, three_states)
    yield querying("query: 2u, all targets", 100, polytree, method="2u")
    yield querying("query: l2u, float", 500, loopy, method="l2u", mode="float")
    for method in ("bin", "gl2u"):
        yield querying(f"query: {method}, float", 50, three_states, method=method, mode="float")
    yield querying("query: ls, one target", 10, three_states, "X9", method="ls")
    for format in ("json", "csv", "latex"):
        yield querying(f"format: bounds as {format}", 500, loopy, method="l2u", mode="float", format=format)
    yield Feature("plot: intervals", 6, "nodes", polytree, draw_intervals, "query FILE --plot out.png")
    yield Feature("plot: graph", 20, "nodes", loopy, lambda path: ep.read_network(path).plot("out.png"), "")
    for format in SUFFIXES:
        make = network(format, states=3, vertices=3 if format == "json" or "credal" in format else 1, max_parents=2)
        command = f"convert FILE out --to {format}"
        yield Feature(f"read and write: {format}", 300, "nodes", make, partial(convert, format=format), command)
    for name, function in (("dts", ep.dts), ("binary", ep.binarization), ("exact-binary", ep.exact_binarization)):
        command = f"transform FILE --to {name} -o out.json"
        yield Feature(f"transform: {name}", 20, "nodes", three_states, partial(transform, function=function), command)


def in_python(feature: Feature, path: Path) -> float | None:
    try:
        return timed(feature.call, path)[0]
    except ep.LimitError:
        return None


def on_the_command_line(feature: Feature, path: Path) -> float | None:
    words = [str(path) if word == "FILE" else word for word in feature.command.split()]
    run = measured([*EXACTPROB, *words, "--time-limit", SECONDS])
    if run.status not in (0, ep.LimitError.exit_status):
        raise RuntimeError(f"{feature.name}: the command ended with status {run.status}")
    return run.cpu_seconds if run.finished else None


def row(feature: Feature) -> list[str]:
    paths = feature.make(feature.size), feature.make(10 * feature.size)
    in_python(feature, paths[0])  # This one pays for the imports.
    small, large = (in_python(feature, path) for path in paths)
    times = [small, large, *(on_the_command_line(feature, path) for path in paths if feature.command)]
    cells = ["limit" if seconds is None else f"{seconds:.3f}" for seconds in times] + ["", ""]
    growth = f"{large / small:.0f}×" if small and large else ""
    print(feature.name, *cells, file=sys.stderr)
    return [feature.name, f"{feature.size:,} {feature.unit}", *cells[:2], growth, *cells[2:4]]


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        features = [*program_features(), *model_features(), *network_features(), *job_features()]
        chosen = [feature for feature in features if not words or any(word in feature.name for word in words)]
        rows = [row(feature) for feature in chosen]
    print(table(["feature", "usual size", "Python", "at 10×", "growth", "command", "at 10×"], rows))


if __name__ == "__main__":
    main(sys.argv[1:])
