"""A plan of elimination that is run on dense tables, with the limits on their size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from exactprob.exact.elimination import passes
from exactprob.exact.elimination.dense import DenseAlgebra, RescaledAlgebra
from exactprob.exact.elimination.plan import Plan, TreewidthError

Visitor = Callable[[int, np.ndarray], np.ndarray | None]

MAX_FLOAT_ENTRIES = 2**26
MAX_EXACT_ENTRIES = 2**24


class EliminationTree(Plan):
    """Its methods are those of `passes`. Float products are rescaled against underflow, so only their ratios count."""

    def fits(self, floats: bool) -> bool:
        return self.entries <= (MAX_FLOAT_ENTRIES if floats else MAX_EXACT_ENTRIES)

    def check_size(self, floats: bool) -> None:
        if not self.fits(floats):
            raise TreewidthError(
                f"the network's treewidth is too large: variable elimination needs about "
                f"10^{round(math.log10(self.entries))} table entries, which is past the limit, so no bound can be "
                "proved; method gl2u in float mode gives an approximation"
            )

    def sweep(self, tables: Sequence[np.ndarray], wanted: Iterable[int], visit: Visitor) -> None:
        passes.sweep(self, self.algebra(tables[0].dtype), tables, wanted, visit)

    def rests(self, tables: Sequence[np.ndarray], wanted: Iterable[int]) -> dict[int, np.ndarray]:
        return passes.rests(self, self.algebra(tables[0].dtype), tables, wanted)

    def algebra(self, dtype: np.dtype) -> DenseAlgebra:
        """It is kept, since it remembers how to arrange each step."""
        if dtype not in self._algebras:
            self._algebras[dtype] = (RescaledAlgebra if dtype.kind == "f" else DenseAlgebra)(self.sizes, dtype)
        return self._algebras[dtype]

    @cached_property
    def _algebras(self) -> dict[np.dtype, DenseAlgebra]:
        return {}
