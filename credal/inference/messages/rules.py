"""The update rules of 2U (Fagiuoli and Zaffalon 1998), for a batch of binary nodes with a parents each.

Messages have the axes [end, state, node], messages from parents [end, state, parent, node], and tables
[row, end, state, node] with the last parent varying fastest. A *corner* picks one end of each parent's message.
No rule subtracts, so a weight is 0 in floats only where it is 0 exactly.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.messages.arithmetic import Arithmetic, Array
from exactprob.support.errors import ImpossibleEvidenceError


def corner_sums(tables: Array, from_parents: Array, parents: range, K: Arithmetic) -> Array:
    """Σ_u table(u) Π_i π_i(u_i) over the given parents, at every corner. Each parent's axis then lists its ends.

    Cost: O(2^a) a parent, since each is a contraction with one 2×2 matrix.
    """
    shape = tables.shape
    for parent in parents:
        halves = tables.reshape(2**parent, 2, 1, -1, shape[-1])
        weights = from_parents[:, :, parent, None]
        tables = K.multiply(halves[:, 0], weights[:, 0])
        K.add(tables, K.multiply(halves[:, 1], weights[:, 1]), out=tables)
    return tables.reshape(shape)


def prior(tables: Array, from_parents: Array, K: Arithmetic) -> Array:
    """π(X): the extreme odds of Σ_u P(x | u) Π π(u_i), over corners and both ends of P. Cost: O(a·2^a)."""
    sums = corner_sums(tables, from_parents, range(from_parents.shape[2]), K).reshape(-1, 2, tables.shape[-1])
    return K.extremes(sums[:, 0], sums[:, 1])


def to_parents(tables: Array, from_parents: Array, likelihood: Array, K: Arithmetic) -> Array:
    """The extremes of Σ_{x,u} λ(x) P(x | u) Π_{k≠i} π(u_k) at u_i = 1 over the same at u_i = 0, for each parent i.

    The candidates range over both ends of Λ and the corners of the other parents, with opposite ends of P above
    and below the line. Cost: O(a·log a·2^a) for all a messages.
    """
    count = tables.shape[-1]
    weighted = K.multiply(tables[:, None], likelihood[:, None])
    messages = np.empty_like(from_parents)
    everyone = range(from_parents.shape[2])
    for parent, sums in _leaving_out(K.add(weighted[..., 0, :], weighted[..., 1, :]), from_parents, everyone, K):
        halves = sums.reshape(2**parent, 2, -1, 2, count)
        messages[:, :, parent] = K.extremes(halves[:, 0, :, ::-1].reshape(-1, count), halves[:, 1].reshape(-1, count))
    return _defined(messages, K)


def _leaving_out(tables: Array, from_parents: Array, parents: range, K: Arithmetic) -> Iterator[tuple[int, Array]]:
    """Each parent, with the corner sums over all the others. Halving lets the parents share most of the work."""
    if len(parents) == 1:
        yield parents[0], tables
        return
    first, second = parents[: len(parents) // 2], parents[len(parents) // 2 :]
    yield from _leaving_out(corner_sums(tables, from_parents, second, K), from_parents, first, K)
    yield from _leaving_out(corner_sums(tables, from_parents, first, K), from_parents, second, K)


class Product(NamedTuple):
    """Products of messages, low with low and high with high. Zeros are counted apart, so a factor can be taken out."""

    nonzero: Array
    zeros: Array

    @classmethod
    def of(cls, messages: Array, K: Arithmetic) -> Product:
        zeros = messages == K.zero
        return cls(np.where(zeros, K.one, messages), zeros)

    def grouped(self, starts: Array, K: Arithmetic) -> Product:
        """One product for each run of factors."""
        return Product(K.multiply.reduceat(self.nonzero, starts, axis=2), np.add.reduceat(self.zeros, starts, axis=2))

    def times(self, other: Product, K: Arithmetic) -> Product:
        return Product(K.multiply(self.nonzero, other.nonzero), self.zeros + other.zeros)

    def without(self, owners: Array, factors: Product, K: Arithmetic) -> Product:
        """For each factor, the product that it belongs to with that factor left out."""
        nonzero, zeros = self.nonzero.take(owners, axis=2), self.zeros.take(owners, axis=2)
        return Product(K.divide(nonzero, factors.nonzero), zeros - factors.zeros)

    def messages(self, K: Arithmetic) -> Array:
        return K.normalised(_defined(np.where(self.zeros, K.zero, self.nonzero), K))


def _defined(messages: Array, K: Arithmetic) -> Array:
    """Drop each end that is 0/0 for the other end. If both are, nothing explains the evidence."""
    zeros = messages == K.zero
    undefined = zeros[:, :1] & zeros[:, 1:]
    if not undefined.any():
        return messages
    if (undefined[0] & undefined[1]).any():
        raise ImpossibleEvidenceError("the evidence has probability 0 under every distribution of the network")
    return np.where(undefined, messages[::-1], messages)


def joint_states(tables: Array, from_parents: Array, likelihood: Array, lower_bits: int, K: Arithmetic) -> Array:
    """The odds [end, state, joint state, node] for each joint state of a node and its last `lower_bits` parents.

    They are read from the belief λ(x) P(x | u) Π π(u_i) over the family, the node being the highest bit. The
    candidates range over corners, both ends of Λ, and the ends of P in the state's own row and in the other rows.
    """
    count, contexts = tables.shape[-1], 2**lower_bits
    others = from_parents.shape[2] - lower_bits
    sums = corner_sums(tables, from_parents, range(others), K).reshape(-1, contexts, 2, 2, count)
    # [context, corner, 1, end of Λ, end of P, state, node]
    sums = K.multiply(sums.transpose(1, 0, 2, 3, 4)[:, :, None, None], likelihood[:, None])
    weights = K.ones(1, 1, count)
    for bit in range(others, others + lower_bits):
        ends = from_parents[:, :, bit].transpose(1, 0, 2)
        weights = K.multiply(weights[:, None, :, None], ends[:, None]).reshape(2 * len(weights), -1, count)
    belief = K.multiply(sums, weights[:, None, :, None, None, None]).reshape(contexts, -1, 2, 2, count)

    totals = K.add(belief[..., 0, :], belief[..., 1, :])
    nothing = np.full_like(totals[:1], K.zero)
    before = K.add.accumulate(np.concatenate([nothing, totals[:-1]]))
    after = K.add.accumulate(np.concatenate([nothing, totals[:0:-1]]))[::-1]
    against = K.add(K.add(before, after)[:, :, :, None, None], belief[:, :, None, :, ::-1])
    in_favour = np.broadcast_to(belief[:, :, None], against.shape)
    candidates = (side.transpose(1, 2, 3, 4, 0, 5).reshape(-1, 2 * contexts * count) for side in (against, in_favour))
    return _defined(K.extremes(*candidates), K).reshape(2, 2, 2 * contexts, count)
