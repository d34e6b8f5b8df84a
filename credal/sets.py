"""Credal sets: polytopes of distributions, held by their vertices or, if those are many, by their constraints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias, TypeVar, overload

from gmpy2 import mpq

from exactprob.credal.constraints import Inequalities, Intervals
from exactprob.credal.limits import MAX_STATES, check_size, check_table_entries
from exactprob.exact.geometry import polytopes
from exactprob.exact.geometry.vectors import dot
from exactprob.exact.rationals import SUM_TOLERANCE, Ranges, brief, rescale_distribution, to_rational
from exactprob.notation.containers import entries, labelled_entries
from exactprob.support import progress
from exactprob.support.errors import InputError, LimitError
from exactprob.support.presentation import Drawable

if TYPE_CHECKING:
    from exactprob.exact.closed.ratios import Ratio

# A probability: a rational, a float after a transformation in float mode, or an expression in parameters.
Entry: TypeAlias = "mpq | float | Ratio"
# Its entries are rationals, or are all floats, or may be expressions where the network has parameters.
Distribution = tuple[mpq, ...]
Item = TypeVar("Item")

ZERO, ONE = mpq(0), mpq(1)

_MOST_LISTED_AT_ONCE = 256
_MOST_ENTRIES_AT_ONCE = 100_000
_EMPTY = "no distribution satisfies the inequalities"


@overload
def listed(items: Iterable[Item], what: str) -> list[Item]: ...
@overload
def listed(items: object, what: str) -> list[object]: ...
def listed(items: object, what: str) -> Sequence[object]:
    """A user's sequence as a list. Text, mappings and sets are refused, since their order means something else."""
    if type(items) is list or type(items) is tuple:
        return list(items)
    if isinstance(items, str | bytes | Mapping | set | frozenset) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, got {type(items).__name__}: {items!r:.60}")
    # Iterating a data frame would give its labels.
    return entries(items) or []


def in_state_order(items: object, what: str) -> list[object]:
    """One item for each state. A set has no names for its states, so labels other than 0, 1, … would be lost."""
    labels = (
        None if isinstance(items, list | tuple | Mapping) else [label for label, _ in labelled_entries(items) or ()]
    )
    if labels and labels != list(range(len(labels))):
        raise TypeError(
            f"the labels {labels!r:.60} of {what} would be lost; give .tolist(), in the order of the states"
        )
    return listed(items, what)


def checked_points(
    vertices: Iterable[Iterable[object]], check: Callable[[list[object], str], tuple[Distribution, bool]]
) -> tuple[list[Distribution], bool]:
    """Distributions of one length, each passed through `check`, and whether that rescaled any."""
    given = listed(vertices, "the vertices")
    if not given:
        raise InputError("a credal set needs at least one vertex")
    what = "the distribution" if len(given) == 1 else "a vertex"
    points, rescaled = zip(*[check(in_state_order(vertex, what), what) for vertex in given], strict=True)
    if len(sizes := set(map(len, points))) > 1:
        raise InputError(f"the vertices differ in length: {min(sizes)} and {max(sizes)} probabilities")
    return list(points), any(rescaled)


def _rational_distribution(weights: list[object], what: str) -> tuple[Distribution, bool]:
    return rescale_distribution([weight if type(weight) is mpq else _number(weight) for weight in weights], what)


def _number(given: object) -> mpq:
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

    def __init__(self, vertices: Iterable[Iterable[object]]) -> None:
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
    def from_vertices(cls, vertices: Iterable[Iterable[object]]) -> CredalSet:
        """The convex hull of some distributions."""
        return cls(vertices)

    @classmethod
    def precise(cls, distribution: Iterable[object]) -> CredalSet:
        """The set of one distribution."""
        point, rescaled = _rational_distribution(in_state_order(distribution, "the distribution"), "the distribution")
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
    def from_intervals(cls, lower: Iterable[object], upper: Iterable[object]) -> CredalSet:
        """All distributions between a lower and an upper probability for each state.

        Bounds that leave no distribution by at most 1/1000 are rescaled into the one that they nearly allow.
        """
        low = [to_rational(end) for end in in_state_order(lower, "the lower bounds")]
        high = [to_rational(end) for end in in_state_order(upper, "the upper bounds")]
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
        return _constrained(Intervals.tightened(low, high))

    @classmethod
    def from_counts(cls, counts: Iterable[object], strength: object = 2) -> CredalSet:
        """The imprecise Dirichlet model (Walley 1996): `strength` more observations may fall on any states."""
        seen, hidden = [to_rational(count) for count in in_state_order(counts, "the counts")], to_rational(strength)
        if not seen or min(seen) < 0 or hidden < 0 or not sum(seen) + hidden:
            raise InputError("the counts and the strength must not be negative, nor all 0")
        total = sum(seen) + hidden
        return cls.from_intervals([count / total for count in seen], [(count + hidden) / total for count in seen])

    @classmethod
    def from_inequalities(cls, coefficients: Iterable[Iterable[object]], bounds: Iterable[object]) -> CredalSet:
        """All distributions p with `coefficients`·p ≤ `bounds`, row by row. An equality is two opposite rows."""
        rows = [
            tuple(map(to_rational, in_state_order(row, "a row of coefficients")))
            for row in listed(coefficients, "the coefficients")
        ]
        limits = [to_rational(bound) for bound in listed(bounds, "the bounds")]
        if not rows or not rows[0] or len(rows) != len(limits) or len({len(row) for row in rows}) > 1:
            raise InputError("give at least one inequality, each with one bound and one coefficient for each state")
        return _constrained(Inequalities(tuple(rows), tuple(limits)))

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
    def entry_count(self) -> int:
        """How many numbers the set holds."""
        return len(self._vertices) * len(self._vertices[0])

    @property
    def is_precise(self) -> bool:
        return len(self._vertices) == 1

    def any_vertex(self) -> Distribution:
        return self._vertices[0]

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

    def __contains__(self, distribution: Iterable[object]) -> bool:
        point = tuple(map(to_rational, in_state_order(distribution, "the distribution")))
        if len(point) != self.size:
            raise InputError(f"the distribution has {len(point)} probabilities, and the set has {self.size} states")
        return self._holds(point)

    def _holds(self, point: Distribution) -> bool:
        return polytopes.Hull(self._rational_vertices()).separate(point) is None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CredalSet):
            return NotImplemented
        return self._vertices == other.vertices or set(self._vertices) == set(other.vertices)

    def __hash__(self) -> int:
        return hash(frozenset(self._vertices) if self._ranges else (self.lower, self.upper))

    def __reduce__(self) -> tuple[object, ...]:
        return CredalSet.trusted, (self._vertices, self._rescaled, self._ranges)

    def __repr__(self) -> str:
        return f"CredalSet({[[str(entry) for entry in vertex] for vertex in self._vertices]})"


class UnlistedSet(CredalSet):
    """A set with many vertices, held by its constraints. The vertices are listed only if something asks for them."""

    __slots__ = ("_listed", "constraints")

    def __init__(self, constraints: Intervals | Inequalities, listed: tuple[Distribution, ...] = ()) -> None:
        self.constraints, self._rescaled, self._ranges = constraints, False, None
        self._listed = listed

    @property
    def vertices(self) -> tuple[Distribution, ...]:
        self._listed = self._listed or tuple(self.constraints.vertices())
        return self._listed

    @property
    def size(self) -> int:
        return self.constraints.size

    @property
    def entry_count(self) -> int:
        return self.size * (2 if isinstance(self.constraints, Intervals) else len(self.constraints.rows))

    @property
    def is_precise(self) -> bool:
        return False

    @property
    def is_rational(self) -> bool:
        return True

    def any_vertex(self) -> Distribution:
        """The first, once they are listed."""
        return self._listed[0] if self._listed else self.constraints.least([0] * self.size)

    def _ends(self, greatest: bool) -> Distribution:
        return self.constraints.upper if greatest else self.constraints.lower

    def inequalities(self) -> tuple[list[tuple[mpq, ...]], list[mpq]]:
        given = self.constraints.inequalities()
        return list(given.rows), list(given.bounds)

    def _holds(self, point: Distribution) -> bool:
        return min(point) >= 0 and sum(point) == 1 and self.constraints.admits(point)

    def _lies_in(self, other: UnlistedSet) -> bool:
        least = self.constraints.least
        return all(
            dot(row, least([-a for a in row])) <= bound for row, bound in zip(*other.inequalities(), strict=True)
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CredalSet):
            return NotImplemented
        if not isinstance(other, UnlistedSet):
            return hash(self) == hash(other) and set(self.vertices) == set(other.vertices)
        if self.constraints == other.constraints:
            return True
        return self.size == other.size and self._lies_in(other) and other._lies_in(self)

    __hash__ = CredalSet.__hash__

    def __reduce__(self) -> tuple[object, ...]:
        return UnlistedSet, (self.constraints, self._listed)

    def __repr__(self) -> str:
        kind = (
            "intervals" if isinstance(self.constraints, Intervals) else f"{len(self.constraints.rows):,} inequalities"
        )
        return f"<CredalSet of {self.size:,} states, by {kind}>"


def _constrained(constraints: Intervals | Inequalities) -> CredalSet:
    """A set that lists its vertices at once if that is quick."""
    with suppress(LimitError):
        vertices = constraints.vertices(min(_MOST_LISTED_AT_ONCE, _MOST_ENTRIES_AT_ONCE // constraints.size))
        if not vertices:
            raise InputError(_EMPTY)
        return CredalSet.trusted(vertices)
    progress.report("reading a credal set")
    if isinstance(constraints, Inequalities) and constraints.is_empty:
        raise InputError(_EMPTY)
    states = range(constraints.size)
    point = constraints.least(states)
    if point == constraints.least(states[::-1]) and constraints.lower == constraints.upper:
        return CredalSet.trusted([point])
    return UnlistedSet(constraints)
