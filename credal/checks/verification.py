"""Is a claim true on small networks? Check it on given or random ones, and shrink the first counterexample."""

from __future__ import annotations

import random as randomness
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from exactprob.credal.checks.claims import CLAIMS, DEFAULT_NETWORKS, Claim
from exactprob.credal.checks.shrinking import shrink_network
from exactprob.credal.generators import random_network
from exactprob.credal.network import Network, checked_network
from exactprob.support import progress
from exactprob.support.errors import InputError, LimitError, suggestion

DEFAULT_COUNT = 100

Predicate = Callable[[Network], Any]
Check = Callable[[Network], str | None]


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. It is true only if every network was checked, and the claim held on each.

    `passed` counts those on which it held, and `unchecked` has the position of each network that was too large, with
    the cause. `fault` says how the claim fails on `counterexample`, which was shrunk from the network at `position`.
    """

    claim: str
    statement: str
    passed: int
    unchecked: Mapping[int, str] = field(default_factory=dict)
    counterexample: Network | None = None
    fault: str | None = None
    position: int | None = None

    @property
    def holds(self) -> bool:
        return self.counterexample is None and not self.unchecked

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        held = f"{self.passed:,} network{'s' * (self.passed != 1)}"
        if self.counterexample is not None:
            return f"{self.claim} is false: {self.fault}"
        if self.unchecked:
            return f"{self.claim} is undecided: it holds on {held}, and {len(self.unchecked):,} could not be checked"
        return f"{self.claim} holds on {held}"


class _Unchecked(NamedTuple):
    cause: str


def verify(
    claim: str | Predicate,
    networks: Network | Iterable[Network] | None = None,
    *,
    random: int | None = None,
    seed: int = 0,
    shrink: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Verdict:
    """Check a named claim, or a function from a network to True or False, on networks and then on `random` others.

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

    passed = 0
    unchecked: dict[int, str] = {}
    for position, outcome in enumerate(_outcomes(partial(_outcome, check, build), cases, jobs, scheduler)):
        if outcome is None:
            passed += 1
        elif isinstance(outcome, str):
            found = build(cases[position])
            if shrink and not (found.parameters or found.is_float):
                found, outcome = _shrunk(check, found, outcome)
            return Verdict(name, statement, passed, unchecked, found, outcome, position)
        else:
            unchecked[position] = outcome.cause
    return Verdict(name, statement, passed, unchecked)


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
        raise TypeError("the predicate returned None; it must return True or False")
    return None if answer else "the predicate is false on the counterexample"


def _network(seed: int, options: Mapping[str, Any], case: Network | int) -> Network:
    """A given network, or the random one with this number. Each has its own seed, so workers need no shared state."""
    if isinstance(case, Network):
        return case
    rng = randomness.Random(f"{seed}/{case}")
    settings = dict(options)
    nodes = settings.pop("nodes")
    if not isinstance(nodes, int):
        nodes = rng.randint(*nodes)
    elif nodes > 1:
        # The larger of two draws, since most claims are dull on one variable.
        nodes = max(rng.randint(1, nodes), rng.randint(1, nodes))
    for name, least in (("states", 2), ("vertices", 1)):
        if isinstance(most := settings[name], int):
            settings[name] = (min(least, most), most)
    # Short decimals make readable counterexamples.
    settings.setdefault("denominator", 10 ** len(str(max(10, *settings["states"]))))
    return random_network(nodes, seed=rng, **settings)


def _outcome(check: Check, build: Callable[[Any], Network], case: Network | int) -> str | _Unchecked | None:
    try:
        return check(build(case))
    except progress.TimeLimitError:
        raise
    except LimitError as error:
        return _Unchecked(error.cause)


def _outcomes(
    task: Callable[[Any], Any], cases: Sequence[Any], jobs: int | None, scheduler: str | None
) -> Iterator[Any]:
    if jobs is None and scheduler is None:
        for done, case in enumerate(cases):
            progress.report("checking", done, len(cases))
            yield task(case)
        return
    from exactprob.support.workers.pool import worker_pool

    with worker_pool(jobs, scheduler) as pool:
        yield from pool.map(task, cases, stage="checking")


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
