"""The parameter values at which a formula may not be the program's answer, and the program run at those.

An engine computes as if no function of the parameters were 0. Its answers are continuous, and so equal to their
formulas, except where something that it divided by or tested is 0. There the program is run again, with one parameter
fewer.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, Scalar, symbols_of
from exactprob.exact.closed.normal import sign
from exactprob.exact.closed.printing import form_text
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.exact.extremes.intervals import factors_of
from exactprob.exact.extremes.signs import sign_over
from exactprob.exact.extremes.zeros import Ends, Equation, UnsolvedError, divisors_of, where_not_negative, zeros_of
from exactprob.programs.core.encounters import Encounters
from exactprob.programs.core.expressions import Expression, children, difference, is_operation, with_children
from exactprob.programs.core.operators import ParameterError, plain
from exactprob.programs.core.statements import Block, Parameter, Program, with_blocks, with_expressions
from exactprob.programs.engine.loops.symbols import is_counter
from exactprob.programs.results.dispatch import Compiled
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.errors import ImpossibleEvidenceError, InputError, LimitError, Place
from exactprob.support.progress import report

Fixed = Mapping[str, Scalar]
# Values that are never negative in the domain, each with whether it is never 0 either.
Margins = dict[Scalar, bool]


def margins_of(met: Encounters) -> Margins:
    """How far the arguments of the draws are from the edges of their domains."""
    margins: Margins = {}
    for distribution, arguments in met.draws:
        for condition, _, _ in distribution.requirements(*arguments):
            if not is_operation(condition, "<", "<="):
                continue
            if isinstance(margin := difference(*reversed(condition.operands)), Ratio | Form) and margin.symbols:
                margins[margin] = margins.get(margin, False) or condition.operator == "<"
    return margins


class Faces:
    """All the faces of the domain of one posterior. `whole` is the program with every parameter free."""

    def __init__(self, whole: PosteriorValues) -> None:
        self.whole = whole
        self.place = Place(whole.program.source.file)
        self.declared = {own.name: own.range for own in whole.program.parameters}
        self._known: dict[frozenset[Equation], Face | None] = {}
        self._margins: Margins = {}
        for name, ends in self.declared.items():
            self._margins |= {parameter(name) - ends[0]: False, ends[1] - parameter(name): False} if ends else {}
        # The ranges were checked against the domains. A parameter without one has whatever those leave it.
        for margin, is_strict in margins_of(whole.compiled.met or Encounters()).items():
            names = set(symbols_of(margin))
            if names <= self.declared.keys() and not all(map(self.declared.get, names)):
                self._margins[margin] = self._margins.get(margin, False) or is_strict

    def where(self, fixed: Fixed) -> Face | None:
        """None if no point of the domain has these values, which hold only parameters that are not fixed."""
        if (key := frozenset(fixed.items())) not in self._known:
            self._known[key] = self._face(fixed)
        return self._known[key]

    def _face(self, fixed: Fixed) -> Face | None:
        box: dict[str, Ends] = {n: own or (-math.inf, math.inf) for n, own in self.declared.items() if n not in fixed}
        joint: list[Scalar] = []
        for original, is_strict in self._margins.items():
            try:
                margin = substitute(original, fixed)
            except ZeroDivisionError:
                return None
            if not symbols_of(margin):
                if sign(margin) < is_strict:
                    return None
            elif isinstance(margin, Ratio) and len(margin.symbols) == 1:
                if (ends := where_not_negative(margin, box[margin.symbols[0]])) is None:
                    return None
                box[margin.symbols[0]] = ends
                joint += [margin] * (margin.numerator.total_degree() + margin.denominator.total_degree() > 1)
            else:
                joint.append(margin)
        if single := next(((name, low) for name, (low, high) in box.items() if low == high), None):
            return self.with_equation(fixed, single)
        return Face(self, fixed, box, joint)

    def with_equation(self, fixed: Fixed, equation: Equation) -> Face | None:
        step = dict([equation])
        try:
            return self.where({name: substitute(value, step) for name, value in fixed.items()} | step)
        except ZeroDivisionError:
            return None


class Face:
    """The points at which some parameters are `fixed`, at numbers or at functions of the others.

    The others are in the `box`, wherever none of the `conditions` is negative.
    """

    def __init__(self, faces: Faces, fixed: Fixed, box: dict[str, Ends], conditions: Sequence[Scalar]) -> None:
        self.faces, self.fixed, self.box, self._conditions = faces, fixed, box, conditions
        self.is_valid = True
        self._jumps: tuple[int, list[Equation]] = -1, []

    @cached_property
    def fills_box(self) -> bool:
        """Whether it is proved that every point of the box is in the declared ranges."""
        return all(
            isinstance(own, Ratio) and all(map(self.faces.declared.get, own.symbols)) and sign_over(own, self.box) == 1
            for own in self._conditions
        )

    @cached_property
    def values(self) -> PosteriorValues | None:
        """The program run here. None if its evidence is 0, or if it has no meaning here and so not `is_valid`."""
        faces, whole = self.faces, self.faces.whole
        if not self.fixed:
            return whole
        report("running the program at special values of the parameters")
        is_declared = all(faces.declared.values())
        keeps_ranges = self.fills_box or not is_declared
        free = (Parameter(n, ends if keeps_ranges and faces.declared[n] else None) for n, ends in self.box.items())
        try:
            program = _with_values(whole.compiled.source, self.fixed, tuple(free))
            return PosteriorValues(Compiled(program, whole.options), whole.variables, whole.is_count)
        except ImpossibleEvidenceError:
            return None
        except (ZeroDivisionError, InputError) as error:
            if isinstance(error, ParameterError) or (is_declared and isinstance(error, InputError)):
                raise
            self.is_valid = False
            return None

    @property
    def _met(self) -> Encounters:
        return (self.values and self.values.compiled.met) or Encounters()

    @property
    def edges(self) -> list[Scalar]:
        """While none of these is 0, the same runs are possible."""
        met = self._met
        ends = (own for law, arguments in met.draws if law.name == "Uniform" for own in arguments)
        amounts = [own for value in (*met.amounts, *ends) if symbols_of(value) for own in (value, 1 - value)]
        return [*(margin for margin, is_strict in margins_of(met).items() if not is_strict), *amounts, *met.tests]

    def zeros(self, values: Iterable[Scalar], matters: Callable[[Scalar], bool] = lambda _: False) -> list[Equation]:
        """Of the factors of the values. One that cannot be solved is passed over, unless it `matters`."""
        found: list[Equation] = []
        for value in values:
            for factor, count in factors_of(value)[1] if isinstance(value, Ratio) else [(value, 1)]:
                try:
                    found += zeros_of(factor, self.box) if count > 0 else []
                except UnsolvedError:
                    if matters(factor):
                        cause = f"a formula may fail where {form_text(factor)} is 0; give ranges in which it never is"
                        raise LimitError(cause, self.faces.place) from None
        return list(dict.fromkeys(found))

    def all_zeros(self, values: Iterable[Scalar]) -> list[Equation]:
        return self.zeros(values, lambda _: True)

    def changes_sign(self, value: Scalar) -> bool:
        """Whether that is proved within the declared ranges."""
        is_ranged = isinstance(value, Ratio) and all(map(self.faces.declared.get, value.symbols))
        return isinstance(value, Ratio) and is_ranged and self.fills_box and sign_over(value, self.box) == 0

    @property
    def jumps(self) -> list[Equation]:
        """Where an answer that was asked for so far can differ from its limit, though the evidence is positive.

        A loop that is left ever more rarely, or a slice that `normalize` scales up ever more, counts in full until its
        weight is exactly 0. That weight is a divisor. It is 0 only at an edge, if it cannot be solved more closely.
        """
        met = self._met
        if self._jumps[0] != met.count:
            found, moving = self.zeros(met.tests), set(self.box if met.may_jump_at_any_edge else ())
            for divisor in met.divisors:
                weight = substitute(divisor, {name: mpq(1) for name in divisor.symbols if is_counter(name)})
                names = set(symbols_of(weight))
                try:
                    zeros = zeros_of(weight, self.box) if names <= self.box.keys() else None
                except UnsolvedError:
                    zeros = None
                if zeros is None or any(symbols_of(value) for _, value in zeros):
                    moving |= names if names <= self.box.keys() else self.box.keys()
                    zeros = self.zeros(divisors_of(weight))
                found += zeros
            margins = (own for own, is_strict in margins_of(met).items() if not is_strict)
            found += self.all_zeros(
                own for own in margins if moving.intersection(symbols_of(own)) and not _is_random(own)
            )
            found += self.zeros(own for own in self.edges if moving.intersection(symbols_of(own)))
            self._jumps = met.count, list(dict.fromkeys(found))
        return self._jumps[1]

    def smaller(self, equations: Iterable[Equation]) -> Iterator[Face]:
        return filter(None, (self.faces.with_equation(self.fixed, equation) for equation in equations))

    def contains(self, other: Face) -> bool:
        try:
            return all(substitute(parameter(name) - value, other.fixed) == 0 for name, value in self.fixed.items())
        except ZeroDivisionError:
            return False


def _is_random(value: Scalar) -> bool:
    return any(name.startswith("#") for name in symbols_of(value))


def _with_values(program: Program, values: Fixed, free: tuple[Parameter, ...]) -> Program:
    """The program with some parameters fixed. Nodes that were one object stay one."""
    known: dict[int, Expression] = {}

    def fixed(node: Expression) -> Expression:
        if isinstance(node, (Ratio, Form)):
            return plain(substitute(node, values))
        if id(node) not in known:
            known[id(node)] = with_children(node, list(map(fixed, children(node))))
        return known[id(node)]

    def block(body: Block) -> Block:
        return tuple(with_blocks(with_expressions(statement, fixed), block) for statement in body)

    return dataclasses.replace(program, body=block(program.body), parameters=free)
