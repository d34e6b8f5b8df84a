"""Readers and writers at two sizes, four formats beside the peers' readers, and credal sets and hulls.

python -m benchmarks.network_files [formats] [peers] [sets]
"""

import itertools
import math
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gmpy2 import mpq

import exactprob as ep
from benchmarks.timing import timed
from exactprob.exact.geometry.polytopes import extreme_points
from papers.markdown import table

SIZES = (1_000, 10_000)


def drawn(nodes: int, vertices: int) -> ep.Network:
    return ep.random_network(nodes, shape="multi", states=(2, 4), vertices=vertices, denominator=10**6, seed=1)


def formats(folder: Path) -> str:
    rows = []
    for vertices, names in (1, ("bayes", "bif", "xmlbif", "json")), (3, ("json", "v-credal", "h-credal")):
        networks = [drawn(nodes, vertices) for nodes in SIZES]
        for name in names:
            path, times = folder / name, []
            for network in networks:
                times += [timed(ep.write_network, network, path, name)[0], timed(ep.read_network, path)[0]]
            figures = (f"{each:.2f}" for each in (*times[1::2], *times[::2]))
            rows.append([name, vertices, f"{path.stat().st_size / 1e6:.1f}", *figures])
    columns = [f"{job} {nodes:,} (s)" for job in ("read", "write") for nodes in SIZES]
    return table(["format", "vertices", f"MB at {SIZES[-1]:,}", *columns], rows)


def peers(folder: Path) -> str:
    import pyagrum
    from pgmpy.readwrite import BIFReader, XMLBIFReader

    rows, network = [], drawn(SIZES[0], 1)
    for ending, reader in ("bif", BIFReader), ("bifxml", XMLBIFReader):
        ep.write_network(network, path := str(folder / f"network.{ending}"))
        ours, agrum = (min(timed(read, path)[0] for _ in range(3)) for read in (ep.read_network, pyagrum.loadBN))
        pgmpy, _ = timed(lambda read, file: read(file).get_model(), reader, path)
        rows.append([ending, *(f"{each:.2f}" for each in (ours, agrum, pgmpy, ours / min(agrum, pgmpy)))])
    for ending in "net", "xdsl":
        pyagrum.saveBN(ep.to_pyagrum(network), path := str(folder / f"network.{ending}"))
        ours, agrum = (min(timed(read, path)[0] for _ in range(3)) for read in (ep.read_network, pyagrum.loadBN))
        rows.append([ending, f"{ours:.2f}", f"{agrum:.2f}", "not timed", f"{ours / agrum:.2f}"])
    return table(["file", "exactprob (s)", "pyAgrum (s)", "pgmpy (s)", "ratio to the faster"], rows)


def point_sets(rng: random.Random) -> Iterator[tuple[str, list[tuple[mpq, ...]]]]:
    for count, dimension in (5_000, 3), (1_000, 10):
        yield (
            "uniform in a cube",
            [tuple(mpq(rng.randrange(1000), 1000) for _ in range(dimension)) for _ in range(count)],
        )
    for states, vertices in ((3, 3, 3), (6, 6, 6)), ((4, 4, 4, 4), (6, 6, 6, 6)):
        factors = [
            ep.random_network(1, states=size, vertices=count, seed=rng).nodes[0].rows[0].vertices
            for size, count in zip(states, vertices, strict=True)
        ]
        products = [tuple(map(math.prod, itertools.product(*choice))) for choice in itertools.product(*factors)]
        mixtures = [tuple(sum(x) / 4 for x in zip(*rng.sample(products, 4), strict=True)) for _ in products[::10]]
        yield "products, and mixtures of them", products + mixtures


def sets(folder: Path) -> str:
    rows = []
    for name, points in point_sets(random.Random(1)):
        seconds, kept = timed(extreme_points, points)
        rows.append([name, len(points[0]), f"{len(points):,}", f"{len(kept):,}", f"{seconds:.2f}"])
    return table(["points", "dimension", "given", "extreme", "seconds"], rows)


if __name__ == "__main__":
    parts = {"formats": formats, "peers": peers, "sets": sets}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            print(parts[part](Path(scratch)), flush=True)
