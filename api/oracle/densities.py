"""A case's log density as a function of arrays. Its formula is read, and never run as code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from exactprob.notation.grammar import END, Call, Chain, Fault, Name, Reader, Tree, shown

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# NumPy and jax.numpy both have these.
FUNCTIONS = ("abs", "heaviside", "log", "log1p", "logaddexp", "sum")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow}


def density_function(
    formula: str,
    unknowns: Mapping[str, Mapping[str, float | None]],
    data: Mapping[str, Sequence[float]],
    xp: ModuleType,
) -> Callable[..., ArrayLike]:
    """The function takes each unknown by name, and is −∞ outside their ranges."""
    arrays = {name: xp.asarray(numbers) for name, numbers in data.items()}

    def value_of(tree: Tree, names: Mapping[str, ArrayLike]) -> ArrayLike:
        if isinstance(tree, Chain):
            value = value_of(tree.first, names)
            for symbol, operand, _ in tree.steps:
                value = _OPERATIONS[symbol](value, value_of(operand, names))
            return value
        if isinstance(tree, Call):
            if tree.function not in FUNCTIONS:
                raise Fault(f"{shown(tree.function)} is not a function that log densities use", tree.at)
            return getattr(xp, tree.function)(*(value_of(argument, names) for argument in tree.arguments))
        if isinstance(tree, Name) and tree.text not in names:
            raise Fault(f"{shown(tree.text)} is neither an unknown nor data", tree.at)
        return names[tree.text] if isinstance(tree, Name) else tree if isinstance(tree, int) else float(tree)

    def log_density(**point: ArrayLike) -> ArrayLike:
        if point.keys() != unknowns.keys():
            raise TypeError(f"the log density takes {', '.join(unknowns)}, each by name")
        given, is_inside = {name: xp.asarray(own) for name, own in point.items()}, True
        for name, own in unknowns.items():
            is_inside &= own["low"] is None or xp.all(given[name] >= own["low"])
            is_inside &= own["high"] is None or xp.all(given[name] <= own["high"])
        try:
            return xp.where(is_inside, value_of(tree, arrays | given), -xp.inf)
        except Fault as fault:
            raise fault.quoting(formula) from None

    try:
        reader = Reader(formula)
        tree = reader.expression()
        reader.expect(END)
    except Fault as fault:
        raise fault.quoting(formula) from None
    return log_density
