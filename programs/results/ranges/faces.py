"""The parameter values at which a formula may not be the program's answer, and what the program does there."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.printing import form_text
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import ClosedValue
from exactprob.exact.extremes.calculus import has_no_zero_inside, solved
from exactprob.exact.extremes.optimum import Point
from exactprob.exact.extremes.signs import vanishing_factors
from exactprob.programs.core.solutions import IMPOSSIBLE
from exactprob.programs.results.dispatch import Compiled
from exactprob.programs.results.ranges import constants
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.errors import ImpossibleEvidenceError, LimitError, Place
from exactprob.support.progress import report


class Faces:
    """A face fixes some parameters at special values: those where a chance, a rate or a weight can be 0 or 1.

    The same runs are possible all over the rest of a face. If `is_plain` is False, some such constant is also 0
    elsewhere, as (p − q)² is.
    """

    def __init__(self, values: PosteriorValues) -> None:
        declared = {own.name: own.range for own in values.program.parameters if own.range}
        self.settled = {name: low for name, (low, high) in declared.items() if low == high}
        self.names = tuple(declared)
        self.box = {name: ends for name, ends in declared.items() if name not in self.settled}
        self._whole = values
        self._posteriors: dict[frozenset[tuple[str, mpq]], PosteriorValues | None] = {}
        if (posterior := self.posterior({})) is None:
            raise ImpossibleEvidenceError(IMPOSSIBLE, Place(values.program.source.file))
        self.can_jump = constants.can_jump(posterior.program)
        self.special: dict[str, set[mpq]] = {name: set() for name in self.box}
        self.is_plain = True
        for factor in {f for own in constants.switches(posterior.program) for f in vanishing_factors(own, self.box)}:
            self._note(factor)
        self.inside = {name: self._ordinary(name) for name in self.box}

    def _note(self, factor: Ratio) -> None:
        if len(factor.symbols) == 1 and (root := solved(factor)):
            self.special[root[0]].add(root[1])
        elif has_no_zero_inside(factor, self.box):
            for name in factor.symbols:
                self.special[name].update(self.box[name])
        elif self.can_jump:
            cause = f"the answers may jump where {form_text(factor)} is 0; narrow the ranges so that it never is"
            raise LimitError(cause, Place(self._whole.program.source.file))
        else:
            self.is_plain = False

    def _ordinary(self, name: str) -> mpq:
        low, high = self.box[name]
        return next(x for parts in itertools.count(2) if (x := low + (high - low) / parts) not in self.special[name])

    def posterior(self, fixed: Mapping[str, mpq]) -> PosteriorValues | None:
        """The program run with these numbers. None if its evidence is then 0."""
        whole, key = self._whole, frozenset(fixed.items())
        if not fixed and not self.settled:
            return whole
        if key not in self._posteriors:
            program = constants.with_values(whole.compiled.source, {**self.settled, **fixed})
            try:
                self._posteriors[key] = PosteriorValues(
                    Compiled(program, whole.options), whole.variables, whole.is_count
                )
            except ImpossibleEvidenceError:
                self._posteriors[key] = None
        return self._posteriors[key]

    def with_own_formulas(self) -> Iterator[dict[str, mpq]]:
        """The whole box, and each face with positive evidence on which the answers may not be their limits."""
        faces: list[dict[str, mpq]] = [{}]
        yield {}
        for name, values in self.special.items() if self.can_jump else ():
            for face in [{**face, name: value} for face in faces for value in sorted(values)]:
                report("running the program at the ends of the ranges")
                if self.posterior(face) is not None:
                    faces.append(face)
                    yield face

    def face_of(self, point: Point) -> dict[str, mpq]:
        return {name: value for name, value in point.items() if isinstance(value, mpq) and value in self.special[name]}

    def touched(self, region: Point) -> Iterator[dict[str, Any]]:
        """The smallest faces that meet a region, whose coordinates may be pairs of ends."""
        options = []
        for name, value in region.items():
            low, high = value if isinstance(value, tuple) else (value, value)
            if met := [(name, own) for own in self.special[name] if isinstance(low, mpq) and low <= own <= high]:
                options.append(met)
        return map(dict, itertools.product(*options))

    def allows(self, point: Point) -> bool:
        """Whether the evidence is proved positive at a point. Parameters that it leaves out are inside their ranges."""
        fixed = self.face_of(point) if self.is_plain else {**self.inside, **point}
        if not all(isinstance(value, mpq) for value in fixed.values()):
            return False
        if not fixed:
            return True
        if self.can_jump:
            return self.posterior(fixed) is not None
        evidence = self.posterior({}).evidence  # type: ignore[union-attr]
        if isinstance(evidence, ClosedValue) and isinstance(evidence.form, Ratio):
            with contextlib.suppress(ZeroDivisionError):
                return bool(evidence.form.substitute({**self.inside, **fixed}))
        return self.posterior({**self.inside, **fixed}) is not None
