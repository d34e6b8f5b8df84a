"""FLINT polynomials whose generators have names of our own."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache

from flint import fmpq_mpoly, fmpq_mpoly_ctx


@cache
def ring(generators: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("g", generators), "lex")


def embedded(polynomial: fmpq_mpoly, names: Sequence[Hashable], new_names: Sequence[Hashable]) -> fmpq_mpoly:
    """A polynomial in `names` as one in `new_names`, which must hold every name that it uses."""
    if names == new_names:
        return polynomial
    position = {name: index for index, name in enumerate(new_names)}
    if len(names) == len(new_names):
        # FLINT's projection ignores the mapping when the ring stays the same.
        images = ring(len(names)).gens()
        return polynomial.compose(*(images[position.get(name, 0)] for name in names))
    mapping = {index: position[name] for index, name in enumerate(names) if name in position}
    return polynomial.project_to_context(ring(len(new_names)), mapping)
