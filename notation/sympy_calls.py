"""The SymPy expressions that the text of an exact answer may build. Importing this module loads SymPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import sympy
from gmpy2 import mpq

from exactprob.exact.closed.symbolic import ExpressionFold, to_sympy
from exactprob.notation.grammar import Fault
from exactprob.support.errors import LimitError

Argument: TypeAlias = mpq | sympy.Basic | str | tuple["Argument", ...]
Builder: TypeAlias = Callable[..., sympy.Basic]

_CONSTANTS = {name: getattr(sympy, name) for name in ("E", "I", "pi", "EulerGamma", "oo", "nan")}
_CONSTANTS |= {"True": sympy.true, "False": sympy.false}
_LARGEST_INNER_EXPONENT = 1000
_HIGHEST_ROOT_DEGREE = 1000
_LONGEST_ROOT_BITS = 8_192
_LARGEST_FACTORIAL = 10_000
_NOTATION = ExpressionFold()


def named(name: str) -> sympy.Basic:
    return _CONSTANTS[name] if name in _CONSTANTS else sympy.Symbol(name)


def _converted(value: Argument) -> sympy.Basic:
    if isinstance(value, tuple):
        return tuple(map(_converted, value))
    return to_sympy(value) if isinstance(value, mpq) else value


def joined(operator: str, rational: mpq, others: list[sympy.Expr]) -> sympy.Expr:
    """The sum or product of all at once: one term at a time would take quadratic time."""
    return (_NOTATION.sum if operator in "+-" else _NOTATION.product)([to_sympy(rational), *others])


def raised(base: mpq | sympy.Expr, exponent: mpq | sympy.Expr, at: int) -> sympy.Expr:
    if base is sympy.E:
        return called("exp", [exponent], at)
    if isinstance(exponent, mpq):
        return _NOTATION.power(_converted(base), exponent)
    if exponent.has(sympy.Function) or not all(power.exp.is_Integer for power in exponent.atoms(sympy.Pow)):
        raise Fault("an exponent must be a rational function, unless the base is E", at, LimitError)
    return sympy.Pow(_converted(base), exponent, evaluate=exponent.is_Rational)


def power_bits(base: mpq | sympy.Expr, exponent: mpq | sympy.Expr) -> int:
    """A bound on the length of the rationals that SymPy multiplies out when it takes this power."""
    largest = max((abs(r.p) // r.q + 1 for r in _converted(exponent).atoms(sympy.Rational)), default=1)
    radicands = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(_converted(base)))
    return largest * sum(max(abs(r.p), r.q).bit_length() - 1 for r in radicands if r.is_Rational)


def _exp(argument: sympy.Expr) -> sympy.Expr:
    """SymPy finds signs numerically, and would never finish with a tower of exponentials."""
    for inner in argument.atoms(sympy.exp):
        if inner.exp.is_number and abs(size := inner.exp.evalf(5)) > _LARGEST_INNER_EXPONENT and not size.is_negative:
            raise OverflowError
    # It would also multiply out exp(n·log x) as xⁿ.
    return sympy.exp(argument, evaluate=not argument.has(sympy.log))


def _root(polynomial: sympy.Expr, index: sympy.Expr) -> sympy.Expr:
    """SymPy factors the polynomial at once."""
    degrees = [power.exp if power.base.is_Symbol else sympy.oo for power in polynomial.atoms(sympy.Pow)]
    if not all(degree.is_Integer and degree <= _HIGHEST_ROOT_DEGREE for degree in degrees):
        raise OverflowError
    if any(max(abs(r.p), r.q).bit_length() > _LONGEST_ROOT_BITS for r in polynomial.atoms(sympy.Rational)):
        raise OverflowError
    return sympy.CRootOf(polynomial, index)


def _as_written(function: Builder) -> Builder:
    return lambda *arguments: function(*arguments, evaluate=False)


def _evaluated_if_small(function: Builder) -> Builder:
    """SymPy would multiply out the factorial of any integer."""

    def call(*arguments: sympy.Expr) -> sympy.Expr:
        sizes = (max(abs(r.p), r.q) for argument in arguments for r in argument.atoms(sympy.Rational))
        if max(sizes, default=0) <= _LARGEST_FACTORIAL:
            return function(*arguments)
        return function(*arguments, evaluate=False)

    return call


# Each function, and the kinds of its arguments: Number, Condition, Text, Group of numbers, Piece. * repeats.
FUNCTIONS: dict[str, tuple[Builder, str]] = {
    "exp": (_exp, "N"),
    "sqrt": (lambda base: _NOTATION.power(base, mpq(1, 2)), "N"),
    "Symbol": (sympy.Symbol, "T"),
    "CRootOf": (_root, "NN"),
    "hyper": (sympy.hyper, "GGN"),
    "Abs": (sympy.Abs, "N"),
    **{name: (getattr(sympy, name), "N") for name in ("log", "erf", "erfc", "atan")},
    **{name: (_as_written(getattr(sympy, name)), "NN") for name in ("polylog", "polygamma")},
    "KroneckerDelta": (sympy.KroneckerDelta, "NN"),
    **{name: (_evaluated_if_small(getattr(sympy, name)), "N") for name in ("factorial", "gamma")},
    **{name: (_evaluated_if_small(getattr(sympy, name)), "NN") for name in ("binomial", "beta")},
    "Piecewise": (_as_written(sympy.Piecewise), "P*"),
    **{name: (_as_written(getattr(sympy, name)), "N*") for name in ("Min", "Max")},
    **{name: (getattr(sympy, name), "C*") for name in ("And", "Or")},
    **{name: (getattr(sympy, name), "NN") for name in ("Lt", "Le", "Gt", "Ge", "Eq", "Ne")},
}


def _kind(value: Argument) -> str:
    if isinstance(value, tuple):
        kinds = "".join(map(_kind, value))
        return "P" if kinds == "NC" else "G" if set(kinds) <= {"N"} else "?"
    return "T" if isinstance(value, str) else "N" if isinstance(value, sympy.Expr) else "C"


def called(name: str, arguments: list[Argument], at: int) -> sympy.Basic:
    """Kinds are checked first, because SymPy would evaluate a text that stood in place of a number."""
    function, signature = FUNCTIONS[name]
    converted = _converted(tuple(arguments))
    expected = signature[0] * max(len(converted), 1) if signature.endswith("*") else signature
    misuse = Fault(f"{name} cannot take these arguments", at)
    if "".join(map(_kind, converted)) != expected:
        raise misuse
    try:
        value = function(*converted)
    except OverflowError:
        raise Fault(f"the argument of {name} is too large to work with", at, LimitError) from None
    except (TypeError, ValueError, IndexError, RuntimeError, sympy.BasePolynomialError):
        raise misuse from None
    if value is sympy.zoo:
        raise Fault("this value is undefined", at)
    return value
