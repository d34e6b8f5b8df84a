"""Credal sets: polytopes of distributions, held by their vertices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any

from gmpy2 import mpq

from exactprob.credal.limits import MAX_SET_VERTICES, MAX_STATES, MAX_TABLE_ENTRIES, check_size, check_table_entries
from exactprob.exact.extremes.signs import Ranges
from exactprob.exact.geometry import polytopes
from exactprob.exact.rationals import SUM_TOLERANCE, brief, rescale_distribution, to_rational
from exactprob.support import progress
from exactprob.support.errors import InputError, LimitError
from exactprob.support.presentation import Drawable

Distribution = tuple[Any, ...]

ZERO, ONE = mpq(0), mpq(1)


def listed(items: Any, what: str) -> list[Any]:
    """A user's sequence as a list. Text, mappings and sets are refused, since their order means something else."""
    if type(items) is list or type(items) is tuple:
        return list(items)
    if isinstance(items, str | bytes | Mapping | set | frozenset) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, got {type(items).__name__}: {items!r:.60}")
    return list(items)


def checked_points(
    vertices: Iterable[Iterable[Any]], check: Callable[[list[Any], str], tuple[Distribution, bool]]
) -> tuple[list[Distribution], bool]:
    """Distributions of one length, each passed through `check`, and whether that rescaled any."""
    given = listed(vertices, "the vertices")
    if not given:
        raise InputError("a credal set needs at least one vertex")
    what = "the distribution" if len(given) == 1 else "a vertex"
    points, rescaled = zip(*[check(listed(vertex, what), what) for vertex in given], strict=True)
    if len(sizes := set(map(len, points))) > 1:
        raise InputError(f"the vertices differ in length: {min(sizes)} and {max(sizes)} probabilities")
    return list(points), any(rescaled)


def _rational_distribution(weights: list[Any], what: str) -> tuple[Distribution, bool]:
    return rescale_distribution([weight if type(weight) is mpq else _number(weight) for weight in weights], what)


def _number(given: Any) -> mpq:
    if names := getattr(given, "symbols", None) or getattr(given, "free_symbols", None):
        raise InputError(
            f"{min(map(str, names))!r} is not a declared parameter; "
            "write expressions in the rows of a Variable, and give the Network their parameters"
        )
    return to_rational(given)


class CredalSet(Drawable):
    """A closed convex set of distributions over the states 0, 1, …, with finitely many vertices.

    `vertices` holds the extreme points, in the order in which they were given. Sets are immutable,
    and equal when they hold the same distributions.

    >>> CredalSet([[0.2, 0.8], [0.3, 0.7], [0.4, 0.6]]) == CredalSet.from_intervals([0.2, 0], [0.4, 1])
    True
    """

    __slots__ = ("_ranges", "_rescaled", "_vertices")
    _vertices: tuple[Distribution, ...]
    _rescaled: bool
    _ranges: Ranges | None

    def __init__(self, vertices: Iterable[Iterable[Any]]) -> None:
        """The convex hull of some distributions. Those that are not extreme are dropped."""
        points, self._rescaled = checked_points(vertices, _rational_distribution)
        self._vertices = tuple(points if len(points) == 1 else polytopes.extreme_points(points))
        self._ranges = None

    @classmethod
    def trusted(
        cls, vertices: Iterable[Distribution], rescaled: bool = False, ranges: Ranges | None = None
    ) -> CredalSet:
        """A set from tuples known to be its distinct extreme points. Nothing is checked or converted.

        If the entries use parameters, `ranges` holds theirs, and a point need only be extreme for some values.
        """
        self = object.__new__(cls)
        self._vertices, self._rescaled, self._ranges = tuple(vertices), rescaled, ranges
        return self

    @classmethod
    def from_vertices(cls, vertices: Iterable[Iterable[Any]]) -> CredalSet:
        """The convex hull of some distributions."""
        return cls(vertices)

    @classmethod
    def precise(cls, distribution: Iterable[Any]) -> CredalSet:
        """The set of one distribution."""
        point, rescaled = _rational_distribution(listed(distribution, "the distribution"), "the distribution")
        return cls.trusted((point,), rescaled)

    @classmethod
    def vacuous(cls, size: int, states: Iterable[int] | None = None) -> CredalSet:
        """All distributions over `size` states, or all those that give mass only to `states`."""
        check_size(size, MAX_STATES, "the set", "states")
        chosen = range(size) if states is None else dict.fromkeys(states)
        if size < 1:
            raise InputError("a credal set needs at least one state")
        if not chosen or any(state not in range(size) for state in chosen):
            raise InputError(f"a vacuous set needs at least one state, each a number from 0 to {size - 1}")
        check_table_entries(size * len(chosen), "the set")
        return cls.trusted((ZERO,) * state + (ONE,) + (ZERO,) * (size - state - 1) for state in chosen)

    @classmethod
    def from_intervals(cls, lower: Iterable[Any], upper: Iterable[Any]) -> CredalSet:
        """All distributions between a lower and an upper probability for each state.

        Bounds that leave no distribution by at most 1/1000 are rescaled into the one that they nearly allow.
        """
        low = [to_rational(end) for end in listed(lower, "the lower bounds")]
        high = [to_rational(end) for end in listed(upper, "the upper bounds")]
        if len(low) != len(high):
            raise InputError(f"there are {len(low)} lower bounds and {len(high)} upper bounds")
        for least, most in zip(low, high, strict=True):
            if least > most:
                raise InputError(f"the lower bound {brief(least)} is above the upper bound {brief(most)}")
            if not 0 <= least <= most <= 1 + SUM_TOLERANCE:
                raise InputError(f"[{brief(least)}, {brief(most)}] is not an interval of probabilities")
        for ends, name, excess in ((low, "lower", sum(low, ZERO) - 1), (high, "upper", 1 - sum(high, ZERO))):
            if excess >= 0:
                point, rescaled = rescale_distribution(ends, f"no distribution fits: the list of {name} bounds")
                return cls.trusted([point], rescaled)
        return cls.trusted(sorted(interval_vertices(low, high)))

    @classmethod
    def from_counts(cls, counts: Iterable[Any], strength: Any = 2) -> CredalSet:
        """The imprecise Dirichlet model (Walley 1996): `strength` more observations may fall on any states."""
        seen, hidden = [to_rational(count) for count in listed(counts, "the counts")], to_rational(strength)
        if not seen or min(seen) < 0 or hidden < 0 or not sum(seen) + hidden:
            raise InputError("the counts and the strength must not be negative, nor all 0")
        total = sum(seen) + hidden
        return cls.from_intervals([count / total for count in seen], [(count + hidden) / total for count in seen])

    @classmethod
    def from_inequalities(cls, coefficients: Iterable[Iterable[Any]], bounds: Iterable[Any]) -> CredalSet:
        """All distributions p with `coefficients`·p ≤ `bounds`, row by row. An equality is two opposite rows."""
        rows = [
            tuple(map(to_rational, listed(row, "a row of coefficients")))
            for row in listed(coefficients, "the coefficients")
        ]
        limits = [to_rational(bound) for bound in listed(bounds, "the bounds")]
        if not rows or not rows[0] or len(rows) != len(limits) or len({len(row) for row in rows}) > 1:
            raise InputError("give at least one inequality, each with one bound and one coefficient for each state")
        size = len(rows[0])
        # On distributions, a·p ≤ b says (b − a)·p ≥ 0: the vertices are the rays of a cone in the positive orthant.
        cuts = [[bound - entry for entry in row] for row, bound in zip(rows, limits, strict=True)]
        rays = polytopes.orthant_rays(cuts, size)
        if not rays:
            raise InputError("no distribution satisfies the inequalities")
        return cls.trusted(sorted(tuple(mpq(entry, sum(ray)) for entry in ray) for ray in rays))

    @property
    def vertices(self) -> tuple[Distribution, ...]:
        return self._vertices

    @property
    def rescaled(self) -> bool:
        """Whether a given distribution missed a sum of 1, and was rescaled."""
        return self._rescaled

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self._vertices[0])

    @property
    def is_precise(self) -> bool:
        return len(self._vertices) == 1

    @property
    def lower(self) -> Distribution:
        """The least probability of each state."""
        return self._ends(greatest=False)

    @property
    def upper(self) -> Distribution:
        """The greatest probability of each state."""
        return self._ends(greatest=True)

    def _ends(self, greatest: bool) -> Distribution:
        columns = zip(*self._vertices, strict=True)
        if not self._ranges:
            return tuple(map(max if greatest else min, columns))
        from exactprob.credal.parametric import extreme_value

        return tuple(extreme_value([(p, ONE) for p in column], self._ranges, greatest).number for column in columns)

    @property
    def is_rational(self) -> bool:
        """Whether every entry is a rational: neither a float, nor an expression in parameters."""
        return all(type(entry) is mpq for vertex in self._vertices for entry in vertex)

    def _rational_vertices(self) -> tuple[Distribution, ...]:
        if self._ranges:
            raise InputError("this set depends on parameters; give them values with the network's substitute()")
        return self._vertices if self.is_rational else CredalSet(self._vertices).vertices

    def inequalities(self) -> tuple[list[tuple[mpq, ...]], list[mpq]]:
        """(A, b) such that this set is all distributions with A·p ≤ b.

        Those that every distribution satisfies are left out, so the set of all has only 0·p ≤ 0.
        """
        # The last probability follows from the others, so the sum to 1 never appears.
        equalities, facets = polytopes.facets([vertex[:-1] for vertex in self._rational_vertices()])
        cuts = [*equalities, *(equality.opposite() for equality in equalities), *facets]
        needed = [cut for cut in cuts if max((*cut.coefficients, ZERO)) > cut.bound]
        if not needed:
            return [(ZERO,) * self.size], [ZERO]
        return [(*cut.coefficients, ZERO) for cut in needed], [cut.bound for cut in needed]

    def __contains__(self, distribution: Iterable[Any]) -> bool:
        point = tuple(map(to_rational, listed(distribution, "the distribution")))
        if len(point) != self.size:
            raise InputError(f"the distribution has {len(point)} probabilities, and the set has {self.size} states")
        return polytopes.Hull(self._rational_vertices()).separate(point) is None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CredalSet):
            return NotImplemented
        return self._vertices == other._vertices or set(self._vertices) == set(other._vertices)

    def __hash__(self) -> int:
        return hash(frozenset(self._vertices))

    def __reduce__(self) -> tuple[Any, ...]:
        return CredalSet.trusted, (self._vertices, self._rescaled, self._ranges)

    def __repr__(self) -> str:
        return f"CredalSet({[[str(entry) for entry in vertex] for vertex in self._vertices]})"


def interval_vertices(low: Sequence[Any], high: Sequence[Any]) -> list[Distribution]:
    """The vertices of the distributions between bounds that allow at least one."""
    most = min(MAX_SET_VERTICES, MAX_TABLE_ENTRIES // len(low))
    vertices = list(islice(_interval_vertices(low, high), most + 1))
    if len(vertices) > most:
        raise LimitError(f"these intervals have over {most:,} vertices, which is the limit for {len(low):,} states")
    return vertices


def _interval_vertices(low: Sequence[Any], high: Sequence[Any]) -> Iterator[Distribution]:
    """Each vertex once: some states are full, at most one takes the spare mass, and the rest stay low.

    A branch is followed only if it holds a vertex, so the cost is O(states) steps for each.
    """
    # With the roomiest states first, the earliest state left low is the best able to take the spare mass.
    loose = sorted((i for i in range(len(low)) if low[i] < high[i]), key=lambda i: low[i] - high[i])
    rooms = [high[i] - low[i] for i in loose]
    later = [*accumulate(reversed(rooms), initial=ZERO)][::-1]
    pending: list[tuple[int, mpq, tuple[int, ...], mpq]] = [(0, 1 - sum(low, ZERO), (), ZERO)]
    while pending:
        position, spare, full, skipped = pending.pop()
        if spare and position < len(loose):
            room = rooms[position]
            if room <= spare:
                pending.append((position + 1, spare - room, (*full, loose[position]), skipped))
            if spare < later[position + 1] + (skipped or room):
                pending.append((position + 1, spare, full, skipped or room))
            continue
        progress.report("listing the vertices of intervals")
        point = list(low)
        for state in full:
            point[state] = high[state]
        if not spare:
            yield tuple(point)
            continue
        for state in loose:
            if point[state] + spare < high[state]:
                yield (*point[:state], point[state] + spare, *point[state + 1 :])
