"""Finite programs and loops as whole processes, beside their peers in one run.

python -m benchmarks.finite [integers] [protocols] [shapes] [networks]

EXACTPROB_CORPUS names the folder of programs. STORM_PYTHON names a Python that has stormpy, and PSI that tool's
binary; a peer that is not named is left out. A peer is stopped after PEER_SECONDS (60).
"""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import exactprob as ep
from benchmarks.processes import EXACTPROB, Measured, measured
from benchmarks.timing import timed
from exactprob.credal.formats.sgcl import query_program
from exactprob.programs.language.parser import parse_program
from papers.markdown import table

CORPUS = Path(os.environ.get("EXACTPROB_CORPUS", ""))
PATIENCE = float(os.environ.get("PEER_SECONDS", "60"))
MODELS = Path(__file__).with_name("finite_models.py")

_STORM = """
import re, sys, stormpy, tempfile
path, constants, question = sys.argv[1:]
with tempfile.NamedTemporaryFile("w", suffix=".prism") as file:
    # Without its block of initial states, a model starts from all zeros.
    file.write(re.sub(r"(?s)\\ninit\\s.*?endinit", "", open(path).read()))
    file.flush()
    program = stormpy.parse_prism_program(file.name)
program, questions = stormpy.instantiate_constants(program, constants, stormpy.parse_properties(question, program))
model = stormpy.build_model[stormpy.Rational](program, questions)
print(stormpy.model_checking(model, questions[0], only_initial_states=True).get_value(model.initial_states[0]))
"""
_MEAN = "import exactprob as ep, benchmarks.finite_models as models; print(ep.infer(models.{}).mean)"
_SMOOTHING = """
import exactprob as ep, benchmarks.finite_models as models
posterior = ep.infer(models.weather(1000), mode="certified")
print([own.mean for own in posterior.marginals.values()], posterior.most_probable)
"""
_SEEN_MOST = " & ".join(f"observe0>observe{member}" for member in range(1, 10))
PROTOCOLS = [
    ("herman(9)", "herman.9", "", 'R=? [F "stable"]'),
    ("herman(11)", "herman.11", "", 'R=? [F "stable"]'),
    ("crowds(6, 10)", "crowds", "TotalRuns=6,CrowdSize=10", "P=? [F observe0>1]"),
    ("crowds_suspect(6, 10)", "crowds", "TotalRuns=6,CrowdSize=10", f"P=? [F new & runCount=0 & {_SEEN_MOST}]"),
    ("nand(40, 1)", "nand", "N=40,K=1", "P=? [F s=4 & z/N<0.1]"),
    ("brp(64, 5)", "brp", "N=64,MAX=5", "P=? [F s=5]"),
]
SHAPES = ["birthdays", "less", "dice", "flips", "grid(12)", "grid(16)", "busiest", "race", "crawl"]
NETWORKS = ["bif/alarm.bif", "bif/insurance.bif", "bif/hepar2.bif", "bif/andes.bif", "bif/water.bif"]
_MOST_OBSERVED = 3

Row = Sequence[str]


def _cells(own: Measured, peer: Measured | None = None) -> list[str]:
    ours = f"{own.seconds:.2f} ({own.megabytes})" if own.finished else "failed"
    if peer is None:
        return [ours, "", ""]
    if not peer.finished:
        return [ours, "stopped" if peer.status is None else "failed", ""]
    return [ours, f"{peer.seconds:.2f}", f"{peer.seconds / own.seconds:.1f}×"]


def _mean_of(model: str) -> Measured:
    return measured([sys.executable, "-c", _MEAN.format(model)])


def integers() -> Iterator[Row]:
    psi, total = os.environ.get("PSI"), 0.0
    for path in sorted((CORPUS / "integers").glob("*.psi")):
        own = measured([*EXACTPROB, "infer", path])
        total += own.seconds
        yield path.stem, *_cells(own, measured([psi, "--dp", path], PATIENCE) if psi else None)
    yield "together", f"{total:.1f}", "", ""


def protocols() -> Iterator[Row]:
    python = os.environ.get("STORM_PYTHON")
    for model, file, *question in PROTOCOLS:
        own, path = _mean_of(model), CORPUS / "qvbs" / f"{file}.prism"
        peer = measured([python, "-c", _STORM, path, *question], PATIENCE) if python else None
        if peer and peer.finished and Fraction(peer.output.splitlines()[-1].split()[0]) != Fraction(own.output):
            raise SystemExit(f"Storm's rational for {model} is not ours")
        yield model, *_cells(own, peer)


def shapes() -> Iterator[Row]:
    for model in SHAPES:
        yield model, *_cells(_mean_of(model) if "(" in model else measured([*EXACTPROB, "infer", f"{MODELS}:{model}"]))
    yield "weather(1000), certified", *_cells(measured([sys.executable, "-c", _SMOOTHING]))


def networks() -> Iterator[Row]:
    """Each as a program, less the time to parse that, beside `query`."""
    for file in NETWORKS:
        network = ep.read_network(CORPUS / file)
        parents = {parent for name in network.order for parent in network[name].parents}
        leaves = [name for name in network.order if name not in parents][:_MOST_OBSERVED]
        target, evidence = network.order[0], {name: network[name].states[0] for name in leaves}
        given = [f"--evidence={name}={state}" for name, state in evidence.items()]
        peer = measured([*EXACTPROB, "query", CORPUS / file, "--target", target, *given])
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "network.sgcl")).write_text(text := query_program(network, target, evidence))
            own = measured([*EXACTPROB, "infer", path])
        yield Path(file).stem, *_cells(own._replace(seconds=own.seconds - timed(parse_program, text)[0]), peer)


SUITES = {
    own.__name__: (own, peer)
    for own, peer in [(integers, "PSI"), (protocols, "Storm"), (shapes, ""), (networks, "query")]
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SUITES:
        suite, peer = SUITES[name]
        print(table([name, "Seconds (MB)", peer, "Ratio"], list(suite())), flush=True)
