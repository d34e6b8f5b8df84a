"""The type of a value: its kind, and an interval that holds it."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

# A rational, or ±math.inf.
End: TypeAlias = int | mpq | float


class Kind(IntEnum):
    """How many values there can be. What is computed from several values has the greatest of their kinds."""

    FINITE = 0
    COUNT = 1
    REAL = 2


class Atoms(IntEnum):
    """Which single values can have positive probability."""

    NONE = 0
    NOT_ZERO = 1
    ANY = 2


class Support(NamedTuple):
    """Every value lies in [low, high], and is an integer if `is_whole`. Text has no ends and is not whole."""

    low: End
    high: End
    kind: Kind
    is_whole: bool
    atoms: Atoms = Atoms.ANY

    @classmethod
    def integers(cls, low: End, high: End) -> Support:
        return cls(low, high, Kind.COUNT if low == -math.inf or high == math.inf else Kind.FINITE, True)

    @classmethod
    def reals(cls, low: End = -math.inf, high: End = math.inf) -> Support:
        return cls(low, high, Kind.REAL, False)

    @property
    def is_natural(self) -> bool:
        return self.is_whole and self.low >= 0

    @property
    def avoids_zero(self) -> bool:
        return self.atoms != Atoms.ANY or self.low > 0 or self.high < 0

    def hull(self, other: Support) -> Support:
        if self == other:
            return self
        low, high = min(self.low, other.low), max(self.high, other.high)
        atoms = max(self.atoms, other.atoms)
        if atoms == Atoms.ANY and low <= 0 <= high and self.avoids_zero and other.avoids_zero:
            atoms = Atoms.NOT_ZERO
        return Support(low, high, max(self.kind, other.kind), self.is_whole and other.is_whole, atoms)


ZERO = Support.integers(0, 0)
BOOLEAN = Support.integers(0, 1)
NATURALS = Support.integers(0, math.inf)
# Text, or a number of which nothing is known.
UNORDERED = Support(-math.inf, math.inf, Kind.FINITE, False)


class Growth(NamedTuple):
    """‖X‖ₚ ≤ scale·p^degree for every p ≥ 1."""

    scale: int
    degree: int

    def times(self, other: Growth) -> Growth:
        doublings = self.degree + other.degree if self.degree and other.degree else 0
        return Growth(self.scale * other.scale << doublings, self.degree + other.degree)
