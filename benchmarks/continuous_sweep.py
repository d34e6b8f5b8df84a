"""Random continuous models against mpmath's quadrature and importance sampling, and at 10 digits against 30.

python -m benchmarks.continuous_sweep [COUNT [FIRST_SEED]]

A model in two variables is solved again at 30 digits only if 10 took under a second.
"""

import functools
import itertools
import math
import random
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mpmath import fp

import exactprob as ep
from benchmarks.continuous_models import Axis, Model, random_model
from exactprob.exact.values import Enclosure
from exactprob.programs.models.reading import bound_model, model_in_text
from exactprob.programs.reference.models.importance import Sampler
from exactprob.support.errors import ImpossibleEvidenceError, InputError, LimitError

# The reference integrates in u, where the variable is sinh u, or at exp u from its lower end, or logistic in u.
_REACH = 90
_SCAN = [math.sinh(k / 12 + 0.001) for k in range(-60, 61)]
_RUNS = 800
_SLOW_SECONDS = 5


def _point(axis: Axis, u: float) -> tuple[float, float, float]:
    """The variable, its distance from its upper end, and its derivative."""
    if axis.low == -math.inf:
        return math.sinh(u), math.inf, math.cosh(u)
    if axis.high == math.inf:
        return axis.low + math.exp(u), math.inf, math.exp(u)
    width, share, rest = axis.high - axis.low, 1 / (1 + math.exp(-u)), 1 / (1 + math.exp(u))
    return axis.low + width * share, width * rest, width * share * rest


def _changes(state: Callable[[float], object], scan: Sequence[float] = _SCAN) -> Iterator[float]:
    pending = list(itertools.pairwise((u, state(u)) for u in scan))
    while pending:
        low, high = pending.pop()
        if low[1] != high[1]:
            if high[0] - low[0] < 1e-11:
                yield low[0]
            else:
                pending += [(low, middle := ((u := (low[0] + high[0]) / 2), state(u))), (middle, high)]


class Reference:
    """Tanh-sinh quadrature in floats, between the kinks, which it finds by bisection."""

    def __init__(self, model: Model) -> None:
        self.axes, self.is_plane = model.axes, len(model.axes) > 1
        self.weight = model.function(" * ".join(f"({own})" for own in model.weights))
        self.value = model.function(model.value)
        self.sides = model.function("(" + "".join(f"{own} > 0, " for own in dict.fromkeys(model.kinks)) + ")")

    def _sides(self, *us: float) -> object:
        return self.sides(*(own for axis, u in zip(self.axes, us, strict=True) for own in _point(axis, u)[:2]))

    def terms(self, *us: float) -> tuple[float, float]:
        """The weight in u, and the value."""
        arguments, slope = list[float](), 1.0
        for axis, u in zip(self.axes, us, strict=True):
            x, left, own = _point(axis, u)
            arguments, slope = [*arguments, x, left], slope * own
        weight = self.weight(*arguments) * slope
        return (weight, self.value(*arguments)) if weight > 0 else (0, 0)

    def _quad(self, function: Callable[[float], complex], cuts: Iterator[float]) -> tuple[complex, float]:
        ends = sorted({-_REACH, _REACH, *((-4, 4) if self.is_plane else (-20, -5, -2, 0, 2, 5, 20)), *cuts})
        # mpmath's errors are absolute, so a rough pass finds the scale.
        scale = max(abs(function((a + b) / 2)) for a, b in itertools.pairwise(ends)) or 1
        scale *= 1e8 if self.is_plane else 1
        value, error = fp.quad(lambda u: function(u) / scale, ends, error=True, maxdegree=4 if self.is_plane else 6)
        return value * scale, error * scale

    def moment(self, order: int) -> tuple[float, float, float]:
        """The evidence, the moment, and about its error."""

        def packed(*us: float) -> complex:
            weight, value = self.terms(*us)
            return complex(weight, weight * value**order)

        def row(u: float) -> complex:
            return self._quad(functools.partial(packed, u), _changes(functools.partial(self._sides, u)))[0]

        def layout(u: float) -> object:
            return [key for key, _ in itertools.groupby(self._sides(u, v) for v in _SCAN[::2])]

        total, error = self._quad(
            *((row, _changes(layout, _SCAN[::4])) if self.is_plane else (packed, _changes(self._sides)))
        )
        return total.real, total.imag / (total.real or 1), error / (total.real or 1)

    def divergences(self, order: int) -> set[int]:
        """The signs with which a moment in one variable diverges: its integrand does not fall far out."""
        signs = set()
        for side in (1, -1):
            near, far = ((own := self.terms(side * u))[0] * own[1] ** order for u in (30, 60))
            if far and abs(far) > abs(near) / 100:
                signs.add(1 if far > 0 else -1)
        return signs


def _ends(answer: object) -> tuple[float, float]:
    return (answer.lower, answer.upper) if isinstance(answer, Enclosure) else (float(answer),) * 2  # type: ignore[arg-type]


def _agrees(answer: object, expected: float, slack: float) -> bool:
    low, high = _ends(answer)
    return low - slack <= expected <= high + slack


def _against_mpmath(model: Model, posterior: ep.Posterior, found: Counter[str]) -> None:
    reference = Reference(model)
    tolerance = 1e-3 if reference.is_plane else 1e-7
    for order in (1,) if reference.is_plane else (1, 2):
        answer = posterior.moment(order)
        if isinstance(answer, Enclosure) and not answer.bounded:
            return
        is_missing = answer is None or (not isinstance(answer, Enclosure) and math.isinf(answer))
        if not reference.is_plane and ((signs := reference.divergences(order)) or is_missing):
            assert signs and is_missing, f"moment {order} is {answer}, and diverges with the signs {signs}"
            assert signs == ({1, -1} if answer is None else {1 if answer > 0 else -1}), f"{answer} for {signs}"
        if is_missing:
            found["has a moment that does not exist"] += 1
            return
        evidence, moment, error = reference.moment(order)
        if not evidence or error > tolerance * (1 + abs(moment)):
            return
        moment = (moment + (order == 2 and model.is_noisy)) * (1 - model.blank)
        assert _agrees(posterior.evidence, evidence, 10 * tolerance * evidence), f"{posterior.evidence} for {evidence}"
        assert _agrees(answer, moment, 10 * tolerance * (1 + abs(moment))), f"moment {order}: {answer} for {moment}"
        found["agrees with mpmath"] += order == 1


def _against_sampling(model: Model, posterior: ep.Posterior, found: Counter[str]) -> None:
    """By a probability, whose error is known even where moments do not exist."""
    sampler = Sampler(bound_model(model_in_text(model.text)), None, random.Random(0))
    try:
        runs = [run for _ in range(_RUNS) if (run := sampler.sample([])).log_weight > -700]
    except InputError:
        # Python's floats overflow on the exponential of a heavy-tailed draw.
        return
    fewest = min((run.densities for run in runs), default=0)
    runs = [run for run in runs if run.densities == fewest]
    top = max((run.log_weight for run in runs), default=0)
    weighed = sorted((float(run.value), math.exp(run.log_weight - top)) for run in runs)  # type: ignore[arg-type]
    total, squares = (sum(weight**power for _, weight in weighed) for power in (1, 2))
    if not runs or total**2 < 50 * squares:
        return
    sums = itertools.accumulate(weight for _, weight in weighed)
    point = f"{next(value for (value, _), below in zip(weighed, sums, strict=True) if below > total * 0.4):.3g}"
    if (share := sum(weight for value, weight in weighed if value <= float(point)) / total) < 0.999:
        chance = posterior.cdf(point)
        assert _agrees(chance, share, 2.5 * math.sqrt(squares) / total), f"cdf({point}) is {chance}, not {share}"
        found["agrees with sampling"] += 1


def _digits(answer: object) -> float:
    low, high = _ends(answer)
    return (
        99 if low == high else -math.log10(float((high - low) / (1e-3 + abs(high))) + 1e-99) if high < math.inf else 0
    )


def checked(seed: int, patience: float = 1) -> Counter[str]:
    """What was shown of one model. A disagreement raises AssertionError."""
    model = random_model(seed)
    found = Counter(["models", *model.features, *["two variables"] * (len(model.axes) - 1)])
    infer = functools.partial(ep.infer, model.text, language="python", time_limit=None)
    start = time.process_time()
    try:
        posterior = infer(digits=10)
        answers = [posterior.evidence, posterior.mean]
    except ImpossibleEvidenceError:
        assert not Reference(model).moment(0)[0], "the evidence is possible"
        return found + Counter(["impossible"])
    is_quick = time.process_time() - start < patience
    is_enclosed = any(isinstance(own, Enclosure) for own in answers)
    found["enclosed" if is_enclosed else "closed"] += 1
    found["under 10 digits"] += any(isinstance(own, Enclosure) and _digits(own) < 10 for own in answers)
    _against_mpmath(model, posterior, found)
    _against_sampling(model, posterior, found)
    if is_enclosed and (is_quick or len(model.axes) == 1):
        finer = infer(digits=30)
        for wide, narrow in zip(answers, (finer.evidence, finer.mean), strict=True):
            if isinstance(wide, Enclosure):
                outer, inner = sorted((wide, narrow), key=lambda own: own.lower - own.upper)
                assert outer.lower <= inner.lower <= inner.upper <= outer.upper, f"{wide} does not hold {narrow}"
        found["nested at 30 digits"] += 1
    return found


def main(count: int = 1000, first: int = 0) -> None:
    tally: Counter[str] = Counter()
    for seed in range(first, first + count):
        start, trouble = time.process_time(), ""
        try:
            tally += (found := checked(seed))
            trouble = "under 10 digits" * found["under 10 digits"]
        except (AssertionError, LimitError) as error:
            tally["disagrees" if isinstance(error, AssertionError) else "refused"] += 1
            trouble = f"{type(error).__name__}: {error}"
        except Exception:
            tally["crashed"] += 1
            trouble = traceback.format_exc(-4)
        if (seconds := time.process_time() - start) > _SLOW_SECONDS or trouble:
            print(
                f"seed {seed}, {seconds:.1f} s: {trouble}\n{random_model(seed).text.partition('():')[2][1:]}",
                flush=True,
            )
        if not (done := seed + 1 - first) % 50 or done == count:
            print(f"after {done}:", ", ".join(f"{what} {n}" for what, n in sorted(tally.items())), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
