"""Figure 4 of the GL2U paper: the time for all marginal bounds, against the size of the network."""

import time
from pathlib import Path

from matplotlib.figure import Figure

import exactprob as ep
from papers.markdown import table

METHODS = {"ls": "LS", "gl2u": "GL2U", "bin": "BIN"}
SIZES = [10, 20, 40, 80, 160, 320, 640, 1250, 2500, 5000, 10_000]


def seconds(network: ep.Network, method: str, limit: float) -> float | None:
    """CPU seconds, or None if the method runs out of time or meets a treewidth that it cannot handle."""
    started, clock = time.process_time(), time.monotonic()
    try:
        ep.query(network, method=method, mode="float", time_limit=limit)
    except ep.LimitError:
        return None
    # Local search hands in what it has at the time limit, but that is not its whole answer.
    return time.process_time() - started if time.monotonic() - clock < 0.9 * limit else None


def run(out: Path, quick: bool) -> None:
    sizes, limit = (SIZES[:4], 2) if quick else (SIZES, 120)
    networks = [ep.random_network(size, shape="multi", states=(2, 4), max_parents=2, seed=size) for size in sizes]
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    columns = []
    for (method, label), marker in zip(METHODS.items(), "^os", strict=True):
        seconds(networks[0], method, limit)  # The first call loads the method's code.
        times: list[float] = []
        for network in networks:
            if (taken := seconds(network, method, limit)) is None:
                break
            times.append(taken)
        axes.loglog(sizes[: len(times)], times, marker=marker, label=label)
        columns.append([f"{taken:.3g}" for taken in times] + ["–"] * (len(sizes) - len(times)))
    axes.set(xlabel="Nodes", ylabel="CPU seconds", title="All marginal bounds of a random loopy network")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(out / "gl2u-figure-4.png", dpi=110)
    text = table(["Nodes", *(f"{label}, s" for label in METHODS.values())], zip(sizes, *columns, strict=True))
    (out / "gl2u-figure-4.md").write_text(text, encoding="utf-8")
