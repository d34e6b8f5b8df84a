"""How fast suites are written and checked, and who is right where Genfer and exactprob disagree.

python -m benchmarks.oracle [speed] [peers] [genfer] [fuzz]
"""

import json
import os
import shlex
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import exactprob as ep
from benchmarks.fuzzing import Target, fuzz
from exactprob.oracle.cases import KINDS, case_from
from exactprob.oracle.documents import parse_json
from exactprob.oracle.known import read_known_failures
from exactprob.oracle.replies import NoAnswer, parse_reply
from exactprob.oracle.verdicts import FAILURES, Standard, judge
from exactprob.programs.language.parser import parse_program
from exactprob.programs.reference.interpreter import enumerate_program
from exactprob.testing import Case, cases, check_suite, generate_suite, load_cases
from papers.markdown import table

COUNTS = (100, 1000)
SEED = 7
FUZZ_SECONDS = 600
# The interpreter drops weights below a cut-off, which must lie far below the evidence.
CUTOFF = 1e-24

_COPIER = """import json, sys
for line in sys.stdin:
    case = json.load(open(json.loads(line)["path"]))
    print(json.dumps({"id": case["id"], **case["expected"]}))
"""


def seconds(work: Callable[[], Any]) -> str:
    """Wall time, and the CPU time of this process and its workers."""
    started, spent = time.perf_counter(), sum(os.times()[:4])
    work()
    return f"{time.perf_counter() - started:.1f} s ({sum(os.times()[:4]) - spent:.1f})"


def suite(folder: Path, kind: str, count: int = COUNTS[-1]) -> Path:
    generate_suite(home := folder / f"{kind}-{count}", kind, count, seed=SEED, jobs=2)
    return home


def speed(folder: Path) -> str:
    copier = shlex.join([sys.executable, "-S", "-c", _COPIER])
    rows = []
    for kind in KINDS:
        written = [seconds(partial(suite, folder, kind, count)) for count in COUNTS]
        check = partial(check_suite, suite(folder, kind), shrink=0, jobs=2)
        rows.append([kind, *written, seconds(partial(check, batch=copier)), seconds(partial(check, "self-float"))])
    return table(["kind", *(f"write {count:,}" for count in COUNTS), "check 1,000 copies", "check `self-float`"], rows)


def peers(folder: Path) -> str:
    pairs = [("pgmpy", "bayes"), ("pyagrum", "bayes"), ("pyagrum-l2u", "polytrees")]
    pairs += [("genfer", "programs")] * ("GENFER" in os.environ) + [("self-float", kind) for kind in KINDS]
    rows = []
    for adapter, kind in pairs:
        counts = check_suite(suite(folder, kind), adapter, shrink=0).counts
        rows.append(
            [f"`{adapter}`", kind, ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())]
        )
    return table(["adapter", "kind", "outcomes"], rows)


def interpreted(case: Case) -> dict[str, Any]:
    """The reply of the enumerating interpreter, which shares no logic with the engine that proves the answers."""
    cutoff = CUTOFF * float(case.expected["evidence"]["decimal"])
    try:
        found = enumerate_program(parse_program(case.text), cutoff=cutoff, steps=10**8)
    except ep.LimitError as error:
        return {"unsupported": str(error)}
    masses = [found.mass(count) for count in range(case.query["limit"])]
    return {"evidence": found.evidence, "mean": found.mean, "variance": found.variance, "masses": masses}


def genfer(folder: Path) -> str:
    """The interpreter judges each disagreement, to a hundredth of the tolerance that Genfer missed."""
    home = suite(folder, "programs")
    report = check_suite(home, "genfer", shrink=0)
    agreed = [name for name in report.verdicts if name not in report.failures]
    second = check_suite(home, interpreted, skip=agreed, absolute=1e-14, relative=1e-11, shrink=0, case_time_limit=600)
    tally: Counter[tuple[str, str]] = Counter()
    for case in load_cases(home, skip=agreed):
        verdict = report.verdicts[case.id]
        is_slight = verdict.outcome == "wrong" and "cancellation" in case.features
        tally[
            "wrong, in a `cancellation` case" if is_slight else verdict.outcome, second.verdicts[case.id].outcome
        ] += 1
    rows = [[theirs, judged, str(count)] for (theirs, judged), count in tally.most_common()]
    return table(["Genfer", "the interpreter against our answer", "cases"], [["pass", "", str(len(agreed))], *rows])


def fuzz_readers(folder: Path) -> str:
    samples = [case for kind in KINDS for case in cases(kind, 1, size=2)]

    def reply(text: str) -> None:
        try:
            parsed = parse_reply(text)
        except NoAnswer as lack:
            raise ep.InputError(lack.message) from None
        if not any(judge(case, parsed, Standard()).outcome == "pass" for case in samples):
            raise ep.InputError("no case passes")

    def case_file(text: str) -> None:
        assert case_from(parse_json(text), samples[0].path) == samples[0]

    def known(text: str) -> None:
        (path := folder / "known.txt").write_bytes(text.encode())
        read_known_failures(path)

    words = ['"claim"', '"outer"', '"unsupported"', '"error"', '"lower"', '"bounds"', '"id"', '"decimal"', "NaN"]
    targets = {
        "reply": Target(reply, [json.dumps(case.expected) for case in samples], words),
        "case": Target(case_file, [samples[0].path.read_text()], words),
        "known failures": Target(known, ["# ours\nbayes-s1-0001 wrong  # slow\nbayes-s1-0002\n"], FAILURES),
    }
    return f"{fuzz(targets, FUZZ_SECONDS)} kinds of fault"


PARTS = {"speed": speed, "peers": peers, "genfer": genfer, "fuzz": fuzz_readers}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["speed", "peers"]:
            print(PARTS[part](Path(scratch)), end="\n\n", flush=True)
