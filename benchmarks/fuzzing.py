"""A mutation fuzzer for parsers: every text must give a value or an ExactProbError, and soon."""

import random
import re
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from exactprob import ExactProbError
from papers.markdown import table

PATIENCE = 3
ODD_WORDS = (
    *(
        "0",
        "1",
        "2",
        "-1",
        "-0",
        "0.5",
        "1/3",
        "1/0",
        ".",
        "1e-3",
        "1e-99999",
        "1e99999999999",
        "9" * 5000,
        "100000000000",
    ),
    *("nan", "inf", "null", "true", "²", "٣", "é", "\x00", "\u2028", "\ufeff", "\\ud800", "", " ", "\n", "\r"),
    *"\"'(){}[]<>,;:|#/*\\&^=",
    *("/*", "*/", "//", "[]", "{}", '""'),
)

_PIECE = re.compile(r"[\w.]+|\s+|.", re.DOTALL)


class Target(NamedTuple):
    """`parse` may also check what it parsed, with assertions. `words` are the keywords of its language."""

    parse: Callable[[str], Any]
    samples: Sequence[str]
    words: Sequence[str] = ()
    # Another way to change a text than by its words.
    mutate: Callable[[random.Random], str] | None = None


def mutated(rng: random.Random, target: Target) -> str:
    pieces = _PIECE.findall(rng.choice(target.samples))
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        start = rng.randrange(len(pieces) + 1)
        end = start + rng.choice([0, 1, 1, 1, 2, 5, 20])
        donor = _PIECE.findall(rng.choice(target.samples))
        borrowed = donor[(origin := rng.randrange(len(donor))) : origin + rng.choice([1, 1, 3, 20])]
        pieces[start:end] = rng.choice(
            [[], [rng.choice(ODD_WORDS)], [rng.choice(target.words or ODD_WORDS)], borrowed, pieces[start:end] * 2]
        )
        if rng.random() < 0.01:
            pieces[start : start + 2] = ["".join(pieces[start : start + 2])[:50] * 20_000]
        if rng.random() < 0.02:
            del pieces[start:]
    return "".join(pieces)


def _give_up(*_: Any) -> NoReturn:
    raise TimeoutError(f"no answer in {PATIENCE} s of CPU time")


def fuzz(targets: Mapping[str, Target], seconds: float, seed: int = 0, out: Path = Path("build/fuzz")) -> int:
    """Run the targets in turn for so many seconds in all, print a table, and return the number of kinds of fault.

    The shortest text of each kind, told apart by the exception and the line that raised it, is saved in `out`.
    """
    rng, counts = random.Random(seed), {name: Counter[str]() for name in targets}
    faults: dict[str, str] = {}
    signal.signal(signal.SIGVTALRM, _give_up)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for name, target in targets.items():
            text = target.mutate(rng) if target.mutate else mutated(rng, target)
            signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
            try:
                target.parse(text)
                counts[name]["accepted"] += 1
            except ExactProbError:
                counts[name]["refused"] += 1
            except Exception as error:
                counts[name]["faults"] += 1
                frame = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{name}-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
                faults[kind] = min(faults.get(kind, text), text, key=len)
                out.mkdir(parents=True, exist_ok=True)
                (out / f"{kind}.txt").write_bytes(faults[kind].encode())
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    columns = ["accepted", "refused", "faults"]
    print(table(["parser", *columns], [[name, *(f"{own[key]:,}" for key in columns)] for name, own in counts.items()]))
    print(f"CPU time: {time.process_time():.0f} s")
    for kind in faults:
        print(f"{out / kind}.txt")
    return len(faults)
