"""Where replies come from: a Python function, a command, a batch command or a folder of results."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

from exactprob.oracle.cases import Case, on_disk
from exactprob.oracle.limits import MAX_REPLY_BYTES
from exactprob.oracle.replies import NoAnswer, parse_reply
from exactprob.oracle.verdicts import DEFAULT_TOLERANCE, Standard, Tolerance, Verdict, judge
from exactprob.support.errors import ExactProbError, InputError, MissingExtraError
from exactprob.support.files import read_text
from exactprob.support.progress import report
from exactprob.support.workers.pool import Pool
from exactprob.support.workers.serving import hand_in
from exactprob.support.workers.supervision import Lost, ending

STAGE = "checking the cases"
# Fixed, so that verdicts cannot depend on the number of workers.
BATCH_SIZE = 100


@dataclass(frozen=True)
class Trial:
    """The conditions under which an engine is run."""

    pool: Pool
    standard: Standard
    seconds: float | None


class Engine(ABC):
    name: str
    tolerance: Tolerance = DEFAULT_TOLERANCE
    answers_new_cases = True

    @abstractmethod
    def verdicts(self, cases: Sequence[Case], trial: Trial) -> Iterator[Verdict]:
        """One verdict for each case, in order."""


@dataclass(frozen=True)
class Function(Engine):
    """`answer(case)` is called in a worker, with the case's files on disk, and returns the reply."""

    name: str
    answer: Callable[[Case], object]
    tolerance: Tolerance = DEFAULT_TOLERANCE

    def verdicts(self, cases: Sequence[Case], trial: Trial) -> Iterator[Verdict]:
        attempt = partial(_attempt, self.answer, trial.standard)
        for result in trial.pool.map(attempt, cases, seconds=trial.seconds, stage=STAGE):
            yield _lost(result) if isinstance(result, Lost) else result


def _attempt(answer: Callable[[Case], object], standard: Standard, case: Case) -> Verdict:
    with on_disk(case) as present:
        try:
            reply = answer(present)
        except NoAnswer as lack:
            return Verdict(lack.outcome, lack.message)
        except MissingExtraError:
            raise
        except Exception as error:
            return Verdict("crash", f"{type(error).__name__}: {' '.join(str(error).split()):.300}")
    return judge(case, reply, standard)


def _lost(loss: Lost) -> Verdict:
    return Verdict("timeout" if loss.reason == "time" else "crash", loss.cause)


def command_words(line: str, is_here: bool) -> list[str]:
    """A command line split as a shell would split it. If it `is_here`, and not on a cluster, it must exist."""
    try:
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InputError(f"cannot split the command into words: {str(error).lower()}") from None
    if not words:
        raise InputError("the command is empty")
    if is_here and not shutil.which(words[0]):
        raise InputError(f"cannot run {words[0]!r}: there is no such program, or it is not executable")
    return words


def command_engine(line: str, is_here: bool) -> Engine:
    return Function(line, partial(_ask_command, command_words(line, is_here)))


def _ask_command(words: Sequence[str], case: Case) -> object:
    arguments = [_filled(word, case) for word in words]
    return parse_reply(output_of(arguments if arguments != list(words) else [*words, str(case.path)]))


def _filled(word: str, case: Case) -> str:
    """Only a whole word, or the value of an option, is filled in, so that a path never becomes part of a script."""
    option, sign, value = word.partition("=") if word.startswith("-") else ("", "", word)
    path = {"{}": case.path, "{model}": case.model}.get(value)
    return word if path is None else f"{option}{sign}{path}"


def output_of(arguments: Sequence[str]) -> str:
    """What a program prints. NoAnswer is raised unless it ends well."""
    with _running(arguments, subprocess.DEVNULL) as output:
        return _reply_text(output.read(MAX_REPLY_BYTES + 1))


def _reply_text(data: bytes) -> str:
    if len(data) > MAX_REPLY_BYTES:
        raise NoAnswer("malformed", f"the reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB")
    return data.decode("utf-8-sig", errors="replace")


@contextmanager
def _running(arguments: Sequence[str], given: IO[bytes] | int) -> Iterator[IO[bytes]]:
    """A program's output. This runs in a worker, whose end is also the program's."""
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(arguments, stdin=given, stdout=subprocess.PIPE, stderr=errors)
        except OSError as error:
            raise NoAnswer("crash", f"cannot run {arguments[0]!r}: {error.strerror}") from None
        with process:
            try:
                yield cast(IO[bytes], process.stdout)
            except NoAnswer:
                process.kill()
                raise
        if process.returncode:
            raise NoAnswer("crash", f"the command {ending(process.returncode, errors)}")


@dataclass(frozen=True)
class Batch(Engine):
    """A command that reads one JSON line for each case, and prints one line for each, in any order."""

    name: str
    words: Sequence[str]

    def verdicts(self, cases: Sequence[Case], trial: Trial) -> Iterator[Verdict]:
        batches = [cases[start : start + BATCH_SIZE] for start in range(0, len(cases), BATCH_SIZE)]
        for batch, settled in zip(batches, self._settled(batches, trial), strict=True):
            yield from (settled[case.id] for case in batch)

    def _settled(self, batches: Sequence[Sequence[Case]], trial: Trial) -> Iterator[dict[str, Verdict]]:
        run = partial(_run_batch, self.words, trial.standard)
        results = trial.pool.map(run, batches, seconds=trial.seconds, stage="checking batches of cases")
        for batch, result in zip(batches, results, strict=True):
            answered, trouble = (
                (dict(cast(tuple[tuple[str, Verdict], ...], result.parts)), _lost(result))
                if isinstance(result, Lost)
                else result
            )
            rest = [case for case in batch if case.id not in answered]
            if trouble is None:
                yield answered
            elif len(batch) == 1 or not rest:
                yield {**answered, batch[-1].id: trouble}
            else:
                yield answered | self._retried(rest, trouble, trial)

    def _retried(self, rest: Sequence[Case], trouble: Verdict, trial: Trial) -> dict[str, Verdict]:
        """An engine may hold its output back, so the first unanswered case is only a suspect: it is run alone."""
        middle = (len(rest) + 1) // 2
        parts = [part for part in (rest[:1], rest[1:middle], rest[middle:]) if part]
        verdicts = {name: verdict for settled in self._settled(parts, trial) for name, verdict in settled.items()}
        if all(verdict.outcome != trouble.outcome for verdict in verdicts.values()):
            verdicts[rest[0].id] = trouble._replace(message=f"in a batch, but not alone: {trouble.message}")
        return verdicts


def _run_batch(
    words: Sequence[str], standard: Standard, batch: Sequence[Case]
) -> tuple[dict[str, Verdict], Verdict | None]:
    """The verdicts of the cases that were answered, and what went wrong with the run as a whole, if anything."""
    cases = {case.id: case for case in batch}
    verdicts: dict[str, Verdict] = {}
    twice, stray = Verdict("malformed", "the case was answered more than once"), ""
    with ExitStack() as stack:
        requests = stack.enter_context(tempfile.TemporaryFile())
        requests.writelines(_request(stack.enter_context(on_disk(case))) for case in batch)
        requests.seek(0)
        try:
            with _running(words, requests) as output:
                while line := _reply_text(output.readline(MAX_REPLY_BYTES + 1)):
                    name, reply = _addressed(line)
                    if name not in cases:
                        stray = line.strip() or stray
                    elif verdicts.get(name) != twice:
                        verdicts[name] = twice if name in verdicts else judge(cases[name], reply, standard)
                        hand_in((name, verdicts[name]))
        except NoAnswer as lack:
            return verdicts, Verdict(lack.outcome, lack.message)
    hint = f"; the last other line begins {stray[:60]!r}" if stray else ""
    missing = Verdict("missing", f"no line of output is a JSON object with this case's id{hint}")
    return verdicts, missing if len(verdicts) < len(cases) else None


def _request(case: Case) -> bytes:
    question = {key: part for key, part in case.document().items() if key not in ("format", "expected", "checksum")}
    paths = {"path": case.path, "model": case.model, "files": case.files}
    return json.dumps(question | paths, default=os.fspath).encode() + b"\n"


def _addressed(line: str) -> tuple[str, object]:
    try:
        reply = parse_reply(line)
    except NoAnswer:
        return "", None
    return (str(reply.get("id")) if isinstance(reply, Mapping) else ""), reply


@dataclass(frozen=True)
class Results(Engine):
    """A folder that holds each reply under the name of its case's JSON file."""

    name: str
    file_names: frozenset[str]
    answers_new_cases = False

    def verdicts(self, cases: Sequence[Case], trial: Trial) -> Iterator[Verdict]:
        for done, case in enumerate(cases):
            report(STAGE, done, len(cases))
            try:
                yield judge(case, self._reply(case), trial.standard)
            except NoAnswer as lack:
                yield Verdict(lack.outcome, lack.message)

    def _reply(self, case: Case) -> object:
        path = Path(self.name, case.path.name)
        if path.name not in self.file_names:
            raise NoAnswer("missing", f"there is no file {path}")
        try:
            return parse_reply(read_text(path))
        except ExactProbError as error:
            raise NoAnswer("malformed", str(error)) from None
