"""Writing a seeded suite."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from exactprob.oracle.cases import Case, read_case, write_case
from exactprob.oracle.limits import CASE_SECONDS, DEFAULT_SIZE
from exactprob.oracle.suites import Plan, record_plan
from exactprob.support.arguments import check_time_limit
from exactprob.support.errors import ExactProbError, InputError, LimitError
from exactprob.support.files import PathLike, make_folder, write_atomically
from exactprob.support.progress import report
from exactprob.support.workers.pool import worker_pool
from exactprob.support.workers.serving import off_the_clock
from exactprob.support.workers.supervision import Lost

CERTIFICATE_ENDING = ".certificate.json"

_LOSSES_SHOWN = 3


def generate_suite(
    folder: PathLike,
    kind: str,
    count: int = 100,
    *,
    seed: int = 0,
    size: int = DEFAULT_SIZE,
    certificates: bool = False,
    case_time_limit: float | None = CASE_SECONDS,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Write the cases of a seeded series that a folder lacks, and return how many that was.

    `size` is the most variables of a network, about the most top-level statements of a program, or the observations
    of a posterior. If a case cannot be solved, the others are written before the error is raised. With `certificates`,
    each network case gets a proof of its answer, in ID.certificate.json.
    """
    plan, seconds = Plan(kind, count, seed, size), check_time_limit(case_time_limit, "case_time_limit")
    if certificates and kind in ("programs", "posteriors"):
        raise InputError("only cases about networks have certificates")
    losses = []
    with worker_pool(jobs, scheduler) as pool:
        record_plan(plan, home := make_folder(folder))
        wanted = [index for index in range(count) if not _is_written(plan, index, home)]
        drawn = pool.map(partial(_drawn_or_lost, plan), wanted, seconds=seconds, stage="solving the cases")
        for index, case in zip(wanted, drawn, strict=True):
            if isinstance(case, Lost):
                losses.append(f"{plan.case_id(index)} ({case.cause})")
            else:
                write_case(case, home)
        cases = (home / f"{plan.case_id(index)}.json" for index in range(count if certificates else 0))
        unproved = [path for path in cases if path.exists() and not path.with_suffix(CERTIFICATE_ENDING).exists()]
        proofs = pool.map(_certificate_or_lost, unproved, seconds=seconds, stage="writing the certificates")
        for path, proof in zip(unproved, proofs, strict=True):
            if isinstance(proof, Lost):
                losses.append(f"the certificate of {path.stem} ({proof.cause})")
            else:
                write_atomically(path.with_suffix(CERTIFICATE_ENDING), proof)
    if losses:
        raise LimitError(
            f"{len(losses):,} of {count:,} cases could not be solved, such as {', '.join(losses[:_LOSSES_SHOWN])}; "
            "the others are written. Run it again with a higher --case-time-limit, or try a lower --size"
        )
    return len(wanted)


def _is_written(plan: Plan, index: int, folder: Path) -> bool:
    report("looking for earlier cases", index, plan.count)
    try:
        read_case(folder / f"{plan.case_id(index)}.json")
    except ExactProbError:
        return False
    return True


def _drawn_or_lost(plan: Plan, index: int) -> Case | Lost:
    try:
        return draw_case(plan, index)
    except LimitError as error:
        return Lost(str(error))


def _certificate_or_lost(path: Path) -> str | Lost:
    with off_the_clock():
        from exactprob.oracle.network_cases import certificate_of
    try:
        return certificate_of(read_case(path))
    except LimitError as error:
        return Lost(str(error))


def draw_case(plan: Plan, index: int) -> Case:
    if plan.kind == "programs":
        with off_the_clock():
            from exactprob.oracle.program_cases import draw_program_case
        return draw_program_case(plan.case_id(index), index, plan.size)
    if plan.kind == "posteriors":
        with off_the_clock():
            from exactprob.oracle.posterior_cases import draw_posterior_case
        return draw_posterior_case(plan.case_id(index), index, plan.size)
    with off_the_clock():
        from exactprob.oracle.network_drawing import draw_network_case
    return draw_network_case(plan.case_id(index), plan.kind, index, plan.size)
