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
from unittest import mock

import exactprob as ep
from benchmarks.fuzzing import Target, fuzz
from exactprob.oracle.cases import KINDS, case_from
from exactprob.oracle.documents import parse_json
from exactprob.oracle.known import read_known_failures
from exactprob.oracle.replies import NoAnswer, parse_reply
from exactprob.oracle.verdicts import FAILURES, Standard, judge
from exactprob.programs.language.parser import parse_program
from exactprob.programs.reference.interpreter import enumerate_program
from exactprob.testing import Case, SuiteReport, cases, check_suite, generate_suite, load_cases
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
EXACT_KINDS = [kind for kind in KINDS if kind != "posteriors"]
PSI_CASES, PSI_SECONDS = 500, 2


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
    for kind in EXACT_KINDS:
        written = [seconds(partial(suite, folder, kind, count)) for count in COUNTS]
        check = partial(check_suite, suite(folder, kind), shrink=0, jobs=2)
        rows.append([kind, *written, seconds(partial(check, batch=copier)), seconds(partial(check, "self-float"))])
    return table(["kind", *(f"write {count:,}" for count in COUNTS), "check 1,000 copies", "check `self-float`"], rows)


def peers(folder: Path) -> str:
    pairs = [("pgmpy", "bayes"), ("pyagrum", "bayes"), ("pyagrum-l2u", "polytrees")]
    pairs += [("genfer", "programs")] * ("GENFER" in os.environ) + [("self-float", kind) for kind in EXACT_KINDS]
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
    masses = {value: found.mass(ep.read_value(value)) for value in case.expected["masses"]}
    return {"evidence": found.evidence, "mean": found.mean, "variance": found.variance, "masses": masses}


def settled(home: Path, report: SuiteReport, peer: str) -> str:
    """The interpreter judges each disagreement, to a hundredth of the tolerance that the peer missed."""
    disputed = [name for name, verdict in report.failures.items() if verdict.outcome != "timeout"]
    tally = Counter((verdict.outcome, "") for name, verdict in report.verdicts.items() if name not in disputed)
    if disputed:
        others = [case.id for case in load_cases(home) if case.id not in disputed]
        tight = {"absolute": 1e-14, "relative": 1e-11}
        second = check_suite(home, interpreted, skip=others, shrink=0, case_time_limit=600, **tight)
        for case in load_cases(home, skip=others):
            verdict = report.verdicts[case.id]
            is_slight = verdict.outcome == "wrong" and "cancellation" in case.features
            theirs = "wrong, in a `cancellation` case" if is_slight else verdict.outcome
            tally[theirs, second.verdicts[case.id].outcome] += 1
    rows = [[theirs, judged, str(count)] for (theirs, judged), count in tally.most_common()]
    return table([peer, "the interpreter against our answer", "cases"], rows)


def genfer(folder: Path) -> str:
    home = suite(folder, "programs")
    return settled(home, check_suite(home, "genfer", shrink=0), "Genfer")


def psi(folder: Path) -> str:
    """On the first cases that PSI's language can say. Its limit is in CPU time, so a busy machine changes nothing."""
    limited = folder / "limited-psi"
    limited.write_text(f'#!/bin/sh\nulimit -S -t {PSI_SECONDS}\nexec {shlex.quote(os.environ["PSI"])} "$@"\n')
    limited.chmod(0o755)
    home = suite(folder, "programs")
    later = [case.id for case in load_cases(home, skip="normalize")[PSI_CASES:]]
    with mock.patch.dict(os.environ, PSI=str(limited)):
        report = check_suite(home, "psi", skip=["normalize", *later], shrink=0, case_time_limit=600, jobs=1)
    report.verdicts.update(
        {n: v._replace(outcome="timeout") for n, v in report.failures.items() if "XCPU" in v.message}
    )
    return settled(home, report, "PSI")


def fuzz_readers(folder: Path) -> str:
    samples = [case for kind in EXACT_KINDS for case in cases(kind, 1, size=2)]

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


PARTS = {"speed": speed, "peers": peers, "genfer": genfer, "psi": psi, "fuzz": fuzz_readers}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["speed", "peers"]:
            print(PARTS[part](Path(scratch)), end="\n\n", flush=True)
