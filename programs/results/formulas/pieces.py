"""A density as a sum of Gamma and Beta kernels on intervals, read off E[exp(xX)] as from a Laplace transform."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, exp, power, symbols_of, total
from exactprob.exact.closed.normal import is_zero, sign
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.results.formulas.fractions import excess, partial_fractions, taylor
from exactprob.programs.results.formulas.laws import Law
from exactprob.programs.results.formulas.terms import (
    Kummer,
    Laurent,
    NoFormulaError,
    Shape,
    is_whole,
    opened,
    terms_of,
)
from exactprob.support.progress import report

_DEGREES_MERGED_A_PIECE = 8


class Piece(NamedTuple):
    """weight·(x − start)^(alpha − 1)·exp(−rate·(x − start))/Γ(alpha), from `start` on.

    With a `stop` it ends there, and has the further factor (stop − x)^(beta − 1)·Γ(alpha + beta)/Γ(beta).
    """

    weight: Scalar
    start: Scalar
    rate: Scalar
    alpha: Any
    stop: Scalar | None = None
    beta: Any = 1


class Cell(NamedTuple):
    """An interval and the pieces that count in it. A weight may be a polynomial in x here."""

    start: Scalar
    stop: Scalar | None
    pieces: list[Piece]


def piece_of(law: Law) -> Piece:
    """Of a law that has a density."""
    if law.name in ("Exponential", "Gamma"):
        shape, rate = (mpq(1), *law.constants)[-2:]
        return Piece(power(rate, shape), law.offset, rate, shape)
    if law.name == "UniformCont":
        start, stop = law.constants
        return Piece(1 / (stop - start), start, mpq(0), 1, stop)
    alpha, beta = law.constants
    return Piece(power(law.factor, 1 - alpha - beta), law.offset, mpq(0), alpha, law.offset + law.factor, beta)


def inverted(function: Scalar) -> tuple[list[Piece], dict[Scalar, Scalar]]:
    """The pieces of the density, and the point masses by position."""
    pieces, atoms = [], defaultdict[Scalar, list[Scalar]](list)
    for whole in terms_of(function).items():
        shape, polynomial = whole
        if isinstance(shape.special, Kummer) and not shape.poles and polynomial.keys() == {0}:
            pieces.append(_beta_piece(polynomial[0], shape.rate, shape.special))
            continue
        for shape, polynomial in opened(dict([whole])).items():
            pieces += _gamma_pieces(shape, polynomial)
            atoms[shape.rate] += _at_infinity(shape, polynomial)
    return pieces, {position: total(own) for position, own in atoms.items() if not is_zero(total(own))}


def _beta_piece(weight: Scalar, start: Scalar, own: Kummer) -> Piece:
    width = own.slope
    return Piece(weight * power(width, 1 - own.b), start, -own.offset / width, own.a, start + width, own.b - own.a)


def _gamma_pieces(shape: Shape, polynomial: Laurent) -> Iterator[Piece]:
    """(rate − x)^−α is the transform of t^(α − 1)·exp(−rate·t)/Γ(α), for rate 0 too."""
    for q, order, weight in partial_fractions(shape, polynomial):
        if not symbols_of(order) and order <= 0:
            raise NoFormulaError("the parts of its generating function have no densities of their own")
        yield Piece(weight * power(1 / q, order), shape.rate, 1 / q, order)
    if (depth := -min(polynomial)) > 0:
        moved = {degree + depth: own for degree, own in polynomial.items()}
        for step, weight in enumerate(taylor(moved, shape.poles, mpq(0), depth)):
            if not is_zero(weight):
                yield Piece(weight * (-1) ** (depth - step), shape.rate, mpq(0), depth - step)


def _at_infinity(shape: Shape, polynomial: Laurent) -> list[Scalar]:
    """A term that tends to a constant holds a point mass."""
    degree = excess(shape, polynomial)
    if degree > 0:
        raise NoFormulaError("the parts of its generating function have no densities of their own")
    lead = polynomial[max(polynomial)]
    return [] if degree else [math.prod((power(-q, -order) for q, order in shape.poles), start=lead)]


def cells_of(pieces: Sequence[Piece], symbol: str) -> tuple[list[Cell], bool]:
    """The cells, and whether they are disjoint and in order. They are not if parameters leave the order open."""
    ends = {end for piece in pieces for end in (piece.start, piece.stop) if end is not None}
    if any(symbols_of(one - other) for one, other in itertools.pairwise(ends)):
        spans = defaultdict(list)
        for piece in pieces:
            spans[piece.start, piece.stop].append(piece)
        return [Cell(*span, _merged(own, symbol)) for span, own in spans.items()], False
    ordered = [*sorted(ends, key=functools.cmp_to_key(_order)), None]
    rank = {end: index for index, end in enumerate(ordered)}
    cells = (
        Cell(start, stop, _merged([own for own in pieces if rank[own.start] <= index < rank[own.stop]], symbol))
        for index, (start, stop) in enumerate(itertools.pairwise(ordered))
    )
    return [cell for cell in cells if cell.pieces], True


def _order(one: Scalar, other: Scalar) -> int:
    return sign(one - other)


def _merged(pieces: Sequence[Piece], symbol: str) -> list[Piece]:
    """Polynomials of one rate become one, where they may cancel or that is shorter."""
    by_rate, kept = defaultdict[Scalar, list[Piece]](list), list[Piece]()
    for piece in pieces:
        (by_rate[piece.rate] if is_whole(piece.alpha) and is_whole(piece.beta) else kept).append(piece)
    for rate, own in by_rate.items():
        is_short = max(piece.alpha + piece.beta for piece in own) <= _DEGREES_MERGED_A_PIECE * len(own)
        if len(own) == 1 or (not is_short and len({(piece.start, piece.stop) for piece in own}) == 1):
            kept += own
        elif not is_zero(polynomial := total(_polynomial(piece, symbol) for piece in own)):
            kept.append(Piece(polynomial, mpq(0), rate, 1))
    return kept


def _polynomial(piece: Piece, symbol: str) -> Scalar:
    """The piece over exp(−rate·x)."""
    report("finding a density")
    x, alpha, beta = parameter(symbol), int(piece.alpha), int(piece.beta)
    kernel = (x - piece.start) ** (alpha - 1) / mpq(math.factorial(alpha - 1))
    if piece.stop is not None:
        kernel *= (piece.stop - x) ** (beta - 1) * math.perm(alpha + beta - 1, alpha)
    return piece.weight * exp(piece.rate * piece.start) * kernel
