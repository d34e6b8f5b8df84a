"""Is a claim true on small networks? Check it on given or random ones, and shrink the first counterexample."""

from __future__ import annotations

import random as randomness
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from exactprob.credal.checks.claims import CLAIMS, DEFAULT_NETWORKS, Claim, Option
from exactprob.credal.checks.shrinking import shrink_network
from exactprob.credal.generators import random_network
from exactprob.credal.network import Network, checked_network
from exactprob.support import progress
from exactprob.support.arguments import natural
from exactprob.support.errors import ImpossibleEvidenceError, InputError, LimitError, suggestion

DEFAULT_COUNT = 100

Predicate = Callable[[Network], object]
Check = Callable[[Network], str | None]


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. It is true if the claim held on some network, and every other one was skipped.

    `passed` counts those on which it held, and `unchecked` has the position of each network that was too large, with
    the cause. `skipped` counts those on which the claim asked about impossible evidence, and so says nothing.
    `fault` says how the claim fails on `counterexample`, which was shrunk from the network at `position`.
    """

    claim: str
    statement: str
    passed: int
    unchecked: Mapping[int, str] = field(default_factory=dict)
    counterexample: Network | None = None
    fault: str | None = None
    position: int | None = None
    skipped: int = 0

    @property
    def holds(self) -> bool:
        return self.counterexample is None and not self.unchecked and self.passed > 0

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        held = f"{self.passed:,} network{'s' * (self.passed != 1)}"
        if self.counterexample is not None:
            return f"{self.claim} is false: {self.fault}"
        skipped = f"; {self.skipped:,} with impossible evidence {'were' if self.skipped > 1 else 'was'} skipped"
        unchecked = f", and {len(self.unchecked):,} could not be checked" * bool(self.unchecked)
        verdict = "holds" if self.holds else "is undecided: it holds"
        return f"{self.claim} {verdict} on {held}{unchecked}{skipped * bool(self.skipped)}"


class _Unchecked(NamedTuple):
    cause: str


class _Skipped:
    pass


_Outcome = str | _Unchecked | _Skipped | None


def verify(
    claim: str | Predicate,
    networks: Network | Iterable[Network] | None = None,
    *,
    random: int | None = None,
    seed: int = 0,
    shrink: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Option,
) -> Verdict:
    """Check a named claim, or a function that asserts or returns True or False, on networks and on `random` others.

    Without networks, 100 random ones are drawn. `options` go to `random_network`, except that a number for `nodes`,
    `states` or `vertices` is the most that is drawn. `jobs` processes or a Dask `scheduler` share the work, which
    does not change the result.
    """
    name, (statement, check, defaults) = _claim(claim)
    given = [networks] if isinstance(networks, Network) else list(networks or ())
    for network in given:
        checked_network(network)
        if isinstance(claim, str) and (network.parameters or network.is_float):
            raise InputError("claims are checked on rational entries, without parameters and not from float mode")
    count = (DEFAULT_COUNT if networks is None else 0) if random is None else random
    if count < (0 if given else 1):
        raise InputError(f"there is nothing to check: no network is given, and {count} are to be drawn")
    if options and not count:
        raise InputError(f"{', '.join(options)} can shape only random networks; say how many of those to draw")
    build = partial(_network, seed, {**defaults, **options})
    cases: Sequence[Network | int] = [*given, *range(count)] if given else range(count)

    passed = skipped = 0
    unchecked: dict[int, str] = {}
    for position, outcome in enumerate(_outcomes(partial(_outcome, check, build), cases, jobs, scheduler)):
        if outcome is None:
            passed += 1
        elif isinstance(outcome, str):
            found = build(cases[position])
            if shrink and not (found.parameters or found.is_float):
                found, outcome = _shrunk(check, found, outcome)
            return Verdict(name, statement, passed, unchecked, found, outcome, position, skipped)
        elif isinstance(outcome, _Skipped):
            skipped += 1
        else:
            unchecked[position] = outcome.cause
    return Verdict(name, statement, passed, unchecked, skipped=skipped)


def _claim(claim: str | Predicate) -> tuple[str, Claim]:
    if isinstance(claim, str):
        if claim not in CLAIMS:
            hint = suggestion(claim, CLAIMS) or f"; the claims are {', '.join(CLAIMS)}"
            raise InputError(f"there is no claim {claim[:80]!r}{hint}")
        return claim, CLAIMS[claim]
    if not callable(claim):
        raise TypeError(f"a claim is a name or a function of a network, got {type(claim).__name__}")
    name = getattr(claim, "__name__", "")
    return name if name.isidentifier() else "the claim", Claim(
        "the predicate is true", partial(_predicate_fault, claim), DEFAULT_NETWORKS
    )


def _predicate_fault(predicate: Predicate, network: Network) -> str | None:
    try:
        answer = predicate(network)
    except AssertionError as error:
        return str(error) or "an assertion of the predicate fails"
    if answer is None:
        return None
    # Python takes (False, "why") and a generator of falsehoods as true.
    if isinstance(answer, Iterator) or (isinstance(answer, Sized) and getattr(answer, "shape", None) != ()):
        raise TypeError(f"the predicate returned a {type(answer).__name__}; it must assert, or return True or False")
    return None if answer else "the predicate is false on the counterexample"


def _network(seed: int, options: Mapping[str, Option], case: Network | int) -> Network:
    """A given network, or the random one with this number. Each has its own seed, so workers need no shared state."""
    if isinstance(case, Network):
        return case
    rng = randomness.Random(f"{seed}/{case}")
    least, most = _span(options, "nodes", 1)
    nodes = rng.randint(least, most)
    if isinstance(options["nodes"], int) and most > 1:
        # The larger of two draws, since most claims are dull on one variable.
        nodes = max(nodes, rng.randint(least, most))
    states = _span(options, "states", 2)
    # Short decimals make readable counterexamples.
    settings = {"denominator": 10 ** len(str(max(10, *states))), **options}
    settings |= {"nodes": nodes, "states": states, "vertices": _span(options, "vertices", 1)}
    return partial(random_network, seed=rng)(**settings)


def _span(options: Mapping[str, Option], name: str, least: int) -> tuple[int, int]:
    """A (least, most) pair, where a number is the most."""
    given = options[name]
    if isinstance(given, tuple | list) and len(given) == 2:
        return natural(given[0], name), natural(given[1], name, least=given[0])
    return min(least, most := natural(given, name)), most


def _outcome(check: Check, build: Callable[[Network | int], Network], case: Network | int) -> _Outcome:
    try:
        return check(build(case))
    except progress.TimeLimitError:
        raise
    except ImpossibleEvidenceError:
        return _Skipped()
    except LimitError as error:
        return _Unchecked(error.cause)


def _outcomes(
    task: Callable[[Network | int], _Outcome], cases: Sequence[Network | int], jobs: int | None, scheduler: str | None
) -> Iterator[_Outcome]:
    if jobs is None and scheduler is None:
        for done, case in enumerate(cases):
            progress.report("checking", done, len(cases))
            yield task(case)
        return
    from exactprob.support.workers.pool import worker_pool
    from exactprob.support.workers.supervision import Lost

    with worker_pool(jobs, scheduler) as pool:
        for outcome in pool.map(task, cases, stage="checking"):
            yield _Unchecked(outcome.cause) if isinstance(outcome, Lost) else outcome


def _shrunk(check: Check, network: Network, fault: str) -> tuple[Network, str]:
    faults = [fault]

    def fails(candidate: Network) -> bool:
        try:
            found = check(candidate)
        except progress.TimeLimitError:
            raise
        except Exception:
            # A predicate may rely on a variable or state that the candidate has lost; that is not the same fault.
            return False
        faults.extend(filter(None, [found]))
        return found is not None

    return shrink_network(network, fails), faults[-1]
