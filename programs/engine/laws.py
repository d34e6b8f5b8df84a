"""A distribution with constant arguments, or with one variable among them for which there is a rule."""

from __future__ import annotations

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, exp, power
from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.domain import Number as Weight
from exactprob.programs.core.encounters import note_draw
from exactprob.programs.core.expressions import Distribution, Expression, Sample, Variable, is_constant, is_operation
from exactprob.programs.core.operators import Constant, Number, computed
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.distributions.base import ContinuousDistribution, DiscreteDistribution
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, Poisson
from exactprob.programs.distributions.functions import Affine, Exponential, Function
from exactprob.programs.engine.graph import REAL, Extent, Node
from exactprob.programs.engine.nodes import Leaf, Product, Sum
from exactprob.support.progress import report
from exactprob.support.records import record

LONGEST_TABLE = 64


def vanishes(weight: object) -> bool:
    """Whether a weight is plainly 0. A ball that merely holds 0 is neither equal nor unequal to it."""
    return bool(weight == 0)


class InDomain:
    """The arithmetic of masses, in a number domain."""

    def __init__(self, domain: Domain) -> None:
        self.domain, self.convert, self.rising = domain, domain.convert, domain.rising

    def power(self, base: Number, exponent: Number) -> Weight:
        if isinstance(exponent, int):
            return self.domain.power(self.convert(base), exponent)
        return self.convert(power(base + mpq(0), exponent))

    def exp(self, argument: Number) -> Weight:
        return self.convert(exp(argument + mpq(0)))


@record
class Law:
    """With a `source`, the argument at `position` is multiplied by that variable.

    That is either the argument in which the law is additive, so that a draw is a sum of one for each unit of the
    source, or the chance of some trials.
    """

    distribution: Distribution
    arguments: tuple[Number, ...]
    source: str | None = None
    position: int = 0

    def __post_init__(self) -> None:
        note_draw(self.distribution, self.arguments)

    @property
    def is_trials(self) -> bool:
        return self.position == 1

    @property
    def trials(self) -> int:
        """How many there are, if the source is their chance."""
        count = self.arguments[0]
        return count if isinstance(count, int) else 0

    def given(self, value: Constant) -> Law:
        arguments = list(self.arguments)
        arguments[self.position] = value if isinstance(value, str) else computed("*", arguments[self.position], value)
        is_count = type(value) is int and value >= 0 and not self.is_trials
        return Law(self.distribution, tuple(arguments)) if is_count else fixed(self.distribution, tuple(arguments))

    @property
    def ends(self) -> tuple[int, int | None] | None:
        """None for a continuous law."""
        discrete = self.distribution
        return discrete.ends(*self.arguments) if isinstance(discrete, DiscreteDistribution) else None

    def mass(self, domain: Domain, value: Constant) -> Weight:
        if not isinstance(self.distribution, DiscreteDistribution):
            raise NoRuleError("a continuous draw cannot be tested by generating functions")
        low, high = self.distribution.ends(*self.arguments)
        if not isinstance(value, int) or value < low or (high is not None and value > high):
            return domain.zero
        return self.distribution.mass(InDomain(domain), value, *self.arguments)

    def masses(self, domain: Domain, values: range) -> list[tuple[int, Weight]]:
        """Of values between the ends, less those that have none."""
        assert isinstance(self.distribution, DiscreteDistribution)
        mass, numbers, found = self.distribution.mass, InDomain(domain), []
        for value in values:
            if not value % 256:
                report("listing the values of a draw", value - values.start, len(values))
            if not vanishes(own := mass(numbers, value, *self.arguments)):
                found.append((value, own))
        return found

    def values(self) -> range | None:
        """The values, if the law is to be written out in the table and not kept as a generating function."""
        if (ends := self.ends) is None or ends[1] is None:
            return None
        is_short = ends[1] - ends[0] < LONGEST_TABLE or ends[0] < 0
        return range(ends[0], ends[1] + 1) if is_short or self._function() is None else None

    def _function(self) -> Function | None:
        assert isinstance(self.distribution, DiscreteDistribution)
        return self.distribution.generating_function(*self.arguments)

    def for_each_unit(self) -> tuple[Function, Extent]:
        """The generating function of what one unit of the source adds, and its values."""
        low, high = self.ends or (0, None)
        return self._function() or Affine(mpq(0), mpq(1), low), Extent(False, low, high)

    def prior(self, name: str) -> Node:
        """The generating function of a law without a source."""
        if (ends := self.ends) is not None:
            function, (low, high) = self._function(), ends
            assert function is not None
            leaf = Leaf(name, function, Extent(False, 0, None if high is None else high - low))
            return Product([leaf, constant(name, low, False)]) if low else leaf
        assert isinstance(self.distribution, ContinuousDistribution)
        is_signed = any(isinstance(own, (int, mpq)) and own < 0 for own in self.arguments)
        if is_signed or (mixture := self.distribution.generating_function(*self.arguments)) is None:
            raise NoRuleError(f"the generating-function rules do not cover this {self.distribution}")
        terms = [(share, Leaf(name, function, REAL)) for share, function in mixture]
        return Sum(terms) if terms[1:] else terms[0][1]


ALWAYS_ZERO = Law(Bernoulli(), (0,))


def fixed(distribution: Distribution, arguments: tuple[Constant, ...]) -> Law:
    """A law at values of its arguments. Outside the domain, where no run that counts can be, a draw is 0."""
    if any(isinstance(own, str) for own in arguments):
        return ALWAYS_ZERO
    is_outside = any(own.condition == 0 for own in distribution.requirements(*arguments))
    return ALWAYS_ZERO if is_outside else Law(distribution, arguments)


def law_in(draw: Sample) -> Law | None:
    """The same as `law_of`, for a draw into which a row's values were put."""
    law = law_of(draw)
    return law and (law if fixed(law.distribution, law.arguments) is not ALWAYS_ZERO else ALWAYS_ZERO)


def law_of(draw: Sample) -> Law | None:
    """None if the arguments are of no form that has a rule."""
    distribution, arguments = draw.distribution, draw.arguments
    if not draw.variables and draw.depth == 1:
        return Law(distribution, arguments)
    if isinstance(distribution, Bernoulli):
        distribution, arguments = Binomial(), (1, *arguments)
    places = [place for place, own in enumerate(arguments) if not is_constant(own)]
    if len(places) != 1 or not isinstance(distribution, DiscreteDistribution):
        return None
    (place,) = places
    source = arguments[place]
    factor: Expression = 1
    if isinstance(distribution, Poisson) and is_operation(source, "*") and len(source.operands) == 2:
        source, factor = source.operands
    has_rule = (place == 0 and distribution.is_additive) or (place == 1 and isinstance(distribution, Binomial))
    if not has_rule or not isinstance(source, Variable) or not is_constant(factor):
        return None
    if isinstance(factor, (int, mpq)) and factor < 0:
        return None
    return Law(distribution, (*arguments[:place], factor, *arguments[place + 1 :]), source.name, place)


def constant(name: str, value: Scalar, continuous: bool) -> Leaf:
    """The generating function of a variable that has one value."""
    if continuous or not isinstance(value, int):
        return Leaf(name, Exponential(mpq(0), mpq(1) * value), REAL)
    return Leaf(name, Affine(mpq(0), mpq(1), value), Extent(False, value, value))
