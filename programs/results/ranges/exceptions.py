"""The faces on which an answer is not what its formula gives."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.normal import UndecidedError, is_zero
from exactprob.exact.closed.ratios import Ratio, quotient
from exactprob.exact.closed.values import PiecewiseValue
from exactprob.exact.extremes.calculus import vanishes_on
from exactprob.exact.extremes.zeros import Equation, divisors_of
from exactprob.exact.values import Value
from exactprob.programs.core.solutions import IMPOSSIBLE
from exactprob.programs.results.arithmetic import scalar_in
from exactprob.programs.results.ranges.faces import Face, Faces, Fixed
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.errors import ImpossibleEvidenceError, LimitError
from exactprob.support.progress import report


class Question(NamedTuple):
    """`ask` gets the program run on a face, and the values that were fixed for it.

    `if_impossible` is the answer where the evidence is 0, if it has one. The answer may also jump where one of the
    `ties` is 0. If it is made of others, `parts` gives those, whose divisors are far shorter.
    """

    ask: Callable[[PosteriorValues, Fixed], Value | None]
    if_impossible: Value | None = None
    ties: Callable[[PosteriorValues, Fixed], Iterable[Scalar]] = lambda values, fixed: ()
    parts: Callable[[PosteriorValues], Iterable[Value | None]] | None = None

    def jumps(self, face: Face) -> list[Equation]:
        assert face.values is not None
        self.ask(face.values, face.fixed)
        return [*face.jumps, *face.all_zeros(self.ties(face.values, face.fixed))]


def jumping_faces(faces: Faces, question: Question) -> list[Face]:
    """The whole domain, and each face with positive evidence on which the answer may jump."""
    found = [face for face in [faces.where({})] if face and face.values]
    if not found:
        raise ImpossibleEvidenceError(IMPOSSIBLE, faces.place)
    for face in found:
        found += [own for own in dict.fromkeys(face.smaller(question.jumps(face))) if own not in found and own.values]
    return found


class Notation(Protocol):
    """How the answers to a question are written."""

    def divisors(self, value: Value | None) -> Sequence[Scalar]: ...

    def gives(self, value: Value | None, face: Face, actual: Value | None) -> bool:
        """Whether it is proved that an answer, with a face's values put in, is the actual one."""


class ClosedForms:
    def divisors(self, value: Value | None) -> Sequence[Scalar]:
        return [] if value is None or (scalar := scalar_in(value)) is None else divisors_of(scalar)

    def gives(self, value: Value | None, face: Face, actual: Value | None) -> bool:
        if value is None or (formula := scalar_in(value)) is None:
            return value == actual
        try:
            if any(is_zero(substitute(divisor, face.fixed)) for divisor in divisors_of(formula)):
                return actual is None
            truth = None if actual is None else scalar_in(actual)
            return truth is not None and is_zero(substitute(formula, face.fixed) - truth)
        except (ArithmeticError, UndecidedError):
            return actual is None


class Piece(NamedTuple):
    face: Face
    value: Value | None


def exceptions(faces: Faces, question: Question, notation: Notation) -> list[Piece]:
    """The answer on each face where it needs a formula of its own, the smallest faces first.

    The first piece that holds a point is right there: it is continuous off its divisors, the answer is continuous off
    its jumps, and the faces of both are visited in turn. Cost: one run for each face visited; at worst 3ⁿ for n chances
    of which any may stop a loop.
    """
    general = question.ask(faces.whole, {})
    pieces: list[Piece] = []
    divisors: dict[Face | None, list[Scalar]] = {}
    serials = itertools.count()
    pending = [(0, next(serials), start) for start in [faces.where({})] if start]
    seen = {face for _, _, face in pending}
    while pending:
        report("checking a formula at special values of the parameters")
        face = heapq.heappop(pending)[2]
        source, formula = next((own for own in pieces if own.face.contains(face)), (None, general))
        if face.values is None and (question.if_impossible is None or not face.is_valid):
            continue
        actual = question.if_impossible if face.values is None else question.ask(face.values, face.fixed)
        if face.fixed and not notation.gives(formula, face, actual):
            if actual is not None and actual.status != "exact":
                raise LimitError("at some values of the parameters there is no closed form; fix them with --set")
            pieces.insert(0, Piece(face, actual))
            source, formula = face, actual
        origin = faces.whole if source is None else source.values
        if source not in divisors:
            written = question.parts(origin) if question.parts and origin else [formula]
            divisors[source] = [divisor for own in written for divisor in notation.divisors(own)]
        jumps = [] if face.values is None else question.jumps(face)
        for smaller in face.smaller([*jumps, *_singularities(face, divisors[source], question.if_impossible is None)]):
            if smaller not in seen:
                seen.add(smaller)
                heapq.heappush(pending, (len(smaller.fixed), next(serials), smaller))
    return pieces


def _singularities(face: Face, divisors: Sequence[Scalar], needs_evidence: bool) -> list[Equation]:
    """Where a divisor is 0. One that is no polynomial is 0 only with the evidence, at a pole of that, or at an edge."""
    restricted = list(dict.fromkeys(_restricted(divisors, face.fixed)))
    evidence = face.values and face.values.evidence and scalar_in(face.values.evidence)
    if not restricted or evidence is None:
        return face.zeros(restricted)
    if needs_evidence and isinstance(evidence, Ratio):
        restricted = [_without_factors_of(evidence, own) if isinstance(own, Ratio) else own for own in restricted]
    forms = [own for own in restricted if isinstance(own, Form)]
    edges = [edge for edge in face.zeros(face.edges if forms else ()) if any(vanishes_on(own, edge) for own in forms)]
    return [*face.zeros([*restricted, *divisors_of(evidence)], face.changes_sign), *edges]


def _restricted(divisors: Iterable[Scalar], fixed: Fixed) -> Iterator[Scalar]:
    for divisor in divisors:
        try:
            yield substitute(divisor, fixed) if fixed else divisor
        except ArithmeticError:
            continue


def _without_factors_of(other: Ratio, value: Ratio) -> Scalar:
    """This spares factoring the long polynomials of a program with many parameters."""
    symbols = tuple(sorted({*other.symbols, *value.symbols}))
    rest, shared = value.over(symbols)[0], other.over(symbols)[0]
    while not (shared := rest.gcd(shared)).is_constant():
        rest /= shared
    return quotient(symbols, rest, shared)


def with_exceptions(faces: Faces, question: Question) -> Value | None:
    """The answer, as a Piecewise if one formula does not give it everywhere."""
    pieces, general = exceptions(faces, question, ClosedForms()), question.ask(faces.whole, {})
    return PiecewiseValue(tuple((conditions_of(own.face), own.value) for own in pieces), general) if pieces else general


def defined(faces: Faces, question: Question) -> Value:
    """The same, for a question that always has an answer."""
    value = with_exceptions(faces, question)
    assert value is not None
    return value


def conditions_of(face: Face) -> tuple[Equation, ...]:
    return tuple((name, face.fixed[name]) for name in face.faces.declared if name in face.fixed)
