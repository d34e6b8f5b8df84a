"""What each statement does to the generating function of the variables that are not in the table."""

from __future__ import annotations

from collections.abc import Collection

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, power
from exactprob.programs.core.encounters import note_amount
from exactprob.programs.core.operators import Number
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.distributions.discrete import Binomial
from exactprob.programs.distributions.functions import IDENTITY, Affine, Exponential, Function, TimesVariable
from exactprob.programs.engine import laws
from exactprob.programs.engine.graph import REAL, Extent, Node
from exactprob.programs.engine.laws import Law
from exactprob.programs.engine.nodes import Coefficient, Compose, Derivative, Leaf, Lower, Product, Restrict, Transfer
from exactprob.programs.engine.weights import Weight, assembled, changed, extent_of, split

# Holds a draw on its way into a variable of the other kind. No program can name it.
_DRAW = "#draw"


def composed(part: Node, source: str, target: str, function: Function, extent: Extent) -> Node:
    """Put function(target) for the source. A prior that stays in its family stays a prior."""
    if isinstance(part, Leaf) and isinstance(function, Affine) and function.exponent == 1:
        folded = part.function if function == IDENTITY else part.function.after(function)
        if folded is not None:
            return Leaf(target, folded, extent)
    if target != source and target in part.extents:
        return Coefficient(Transfer(part, source, target, function, extent), source, part.extents[source].neutral)
    return Compose(part, source, target, function, extent)


def _substituted(weight: Weight, source: str, target: str, function: Function, added: Extent, keeps: bool) -> Weight:
    """Add to the target a draw for each unit of the source; the source ends unless it `keeps`."""
    if keeps:
        return changed(weight, source, lambda part: Transfer(part, source, target, function, added))
    return changed(weight, source, lambda part: composed(part, source, target, function, added))


def without_copy(part: Transfer, name: str) -> Node:
    """A copy with either the original or the copy summed out."""
    if name == part.target:
        return part.child
    return composed(part.child, part.source, part.target, IDENTITY, part.extents[part.target])


def made_continuous(weight: Weight, name: str) -> Weight:
    """E[exp(sX)] from E[x^X]: put exp(s) for x."""
    extent = extent_of(weight, name)
    if extent is None or extent.continuous:
        return weight
    return _substituted(weight, name, name, Exponential(mpq(0), mpq(1)), REAL, keeps=False)


def plus_prior(weight: Weight, name: str, prior: Node) -> Weight:
    """Add an independent quantity to a variable, which is 0 if the weight lacks it."""
    extent = extent_of(weight, name)
    if prior.extents[name].continuous:
        weight = made_continuous(weight, name)
    elif extent is not None and extent.continuous:
        prior = Compose(prior, name, name, Exponential(mpq(0), mpq(1)), REAL)
    coefficient, parts = split(weight)
    return assembled(coefficient, (*parts, prior))


def plus_constant(weight: Weight, name: str, value: Scalar) -> Weight:
    note_amount(value)
    extent = extent_of(weight, name)
    continuous = not isinstance(value, int) or value < 0 or (extent is not None and extent.continuous)
    return plus_prior(weight, name, laws.constant(name, value, continuous)) if value != 0 else weight


def plus_multiple(weight: Weight, target: str, source: str, factor: Number, keeps: bool) -> Weight:
    """target += factor·source. When they are one variable, it is multiplied by the factor."""
    note_amount(factor)
    extent, own = extent_of(weight, source), extent_of(weight, target)
    assert extent is not None
    if extent.continuous:
        weight = made_continuous(weight, target)
        return _substituted(weight, source, target, Affine(mpq(0), mpq(1) * factor), REAL, keeps)
    if not isinstance(factor, int) or factor < 0 or (own is not None and own.continuous):
        weight = weight if target == source else made_continuous(weight, target)
        return _substituted(weight, source, target, Exponential(mpq(0), mpq(1) * factor), REAL, keeps)
    added = extent.times(Extent(False, factor, factor))
    return _substituted(weight, source, target, Affine(mpq(0), mpq(1), factor), added, keeps)


def plus_compound(weight: Weight, target: str, source: str, law: Law, keeps: bool) -> Weight:
    """Add to the target a binomial, negative binomial or Poisson draw whose parameter is the source."""
    extent, own = extent_of(weight, source), extent_of(weight, target)
    assert extent is not None
    function, unit = law.for_each_unit()
    added = Extent() if extent.continuous else extent.times(unit)
    if extent.continuous:
        if not isinstance(function, Exponential):
            raise NoRuleError(f"generating functions cannot take {source} for a count, as they hold it by its moments")
        function = Affine(function.offset, function.slope)
    if own is not None and own.continuous and (keeps or target != source):
        return plus_multiple(_substituted(weight, source, _DRAW, function, added, keeps), target, _DRAW, 1, False)
    if target == source and keeps:
        return _substituted(weight, source, source, TimesVariable(function), extent.plus(added), keeps=False)
    return _substituted(weight, source, target, function, added, keeps)


def observed_count(part: Node, name: str, value: int, law: Law) -> tuple[Scalar, Node] | None:
    """The factor and the part that are left by observing `value` from a binomial or negative binomial of a variable.

    Binomial: (px)ᵏ·G⁽ᵏ⁾(qx)/k!. Negative binomial: qᵏ·x·(xᵏ⁻¹G)⁽ᵏ⁾/k!, taken at px. None if nothing is left.
    """
    chance, high = mpq(1) * law.arguments[1], part.extents[name].high
    binomial = isinstance(law.distribution, Binomial)
    if part.extents[name].continuous:
        raise NoRuleError(f"generating functions cannot take {name} for a count, as they hold it by its moments")
    if value and high is not None and high < (value if binomial else 1):
        return None
    if value > 1 and not binomial:
        part = Product([part, laws.constant(name, value - 1, False)])
    if value:
        part = Derivative(part, name, value)
    factor, slope = (chance, 1 - chance) if binomial else (1 - chance, chance)
    part = composed(part, name, name, Affine(mpq(0), slope), part.extents[name])
    if not value:
        return mpq(1), part
    part = Product([part, laws.constant(name, value if binomial else 1, False)])
    return power(factor, value) * (1 if binomial else chance), part


def restricted(weight: Weight, name: str, values: Collection[int], inside: bool, extent: Extent) -> Weight:
    return changed(weight, name, lambda part: Restrict(part, name, values, inside, extent))


def lowered(weight: Weight, name: str, count: int) -> Weight:
    """Subtract from a variable that is at least `count`."""
    return changed(weight, name, lambda part: Lower(part, name, count)) if count else weight
