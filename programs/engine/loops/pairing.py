"""Summing over the start of a counter: Σₙ gₙ·Rₙ, where Σ Rₙwⁿ is rational and Σ gₙyⁿ is the counter's function."""

from __future__ import annotations

import itertools
from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import symbols_of, total
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, parameter
from exactprob.programs.distributions.functions import IDENTITY
from exactprob.programs.engine.graph import Node
from exactprob.programs.engine.loops.closed_forms import Paired
from exactprob.programs.engine.loops.roles import UnsolvedError
from exactprob.programs.engine.loops.symbols import Symbols, counter, harmonised
from exactprob.programs.engine.nodes import Compose
from exactprob.programs.engine.weights import Factored, Weight, as_node
from exactprob.support.progress import report

# The coefficients of a polynomial, lowest first.
Coefficients = list[Coefficient]

DESCENT = "#descent"


class Recurrence:
    """The coefficients Rₙ of a rational function of the descent, as a monic polynomial P and the first of them."""

    def __init__(self, function: Coefficient) -> None:
        top, bottom = fraction_in(function, DESCENT)
        self.polynomial = [mpq(0)] * (len(top) - len(bottom) + 1) + [c / bottom[0] for c in reversed(bottom)]
        self.initial: Coefficients = []
        for n in range(len(self.polynomial) - 1):
            known = sum(a * b for a, b in zip(bottom[1:], reversed(self.initial), strict=False))
            self.initial.append(((top[n] if n < len(top) else 0) - known) / bottom[0])

    def paired_with_ratio(self, function: Coefficient, name: str) -> Coefficient:
        """The sum for a rational Σ gₙyⁿ: reduce that modulo P, and put Rₙ for yⁿ."""
        top, bottom = (_divided(part, self.polynomial)[1] for part in fraction_in(function, counter(name)))
        reduced = _divided(_product(top, _inverse(bottom, self.polynomial)), self.polynomial)[1]
        return sum((a * b for a, b in zip(reduced, self.initial, strict=False)), mpq(0))

    @cached_property
    def factors(self) -> list[tuple[Coefficients, int]]:
        """P's monic irreducible factors without their leading 1, and their multiplicities."""
        factors = []
        polynomial = total(c * parameter(DESCENT) ** k for k, c in enumerate(self.polynomial))
        assert isinstance(polynomial, Ratio)
        for factor, multiplicity in polynomial.factors()[1]:
            if DESCENT in factor.symbols:
                *lower, lead = fraction_in(factor, DESCENT)[0]
                factors.append(([coefficient / lead for coefficient in lower], multiplicity))
        return factors

    def paired_with_node(self, node: Node, name: str, symbols: Symbols) -> Weight:
        factors = self.factors
        if not all(_has_real_roots(lower) for lower, _ in factors):
            raise UnsolvedError
        groups = [self.polynomial[:-1], self.initial, *(lower for lower, _ in factors)]
        # The counter may also come out of the loop, under its own name.
        child = Factored(mpq(1), (Compose(node, name, DESCENT, IDENTITY, node.extents[name]),))
        weights = iter(harmonised([child, *(symbols.weight(c) for group in groups for c in group)]))
        child_node = as_node(next(weights))
        recurrence, initial, *lowers = ([*itertools.islice(weights, len(group))] for group in groups)
        counted = [(lower, multiplicity) for lower, (_, multiplicity) in zip(lowers, factors, strict=True)]
        return Factored(mpq(1), (Paired(child_node, DESCENT, recurrence, counted, initial),))


def _has_real_roots(lower: Coefficients) -> bool:
    """For a monic polynomial of degree 1 or 2, judged at one typical point."""
    if len(lower) != 2:
        return len(lower) == 1
    discriminant = lower[1] ** 2 - 4 * lower[0]
    return bool(mpq(substitute(discriminant, dict.fromkeys(symbols_of(discriminant), mpq(4, 11)))) >= 0)


def _trimmed(polynomial: Coefficients) -> Coefficients:
    while polynomial and not polynomial[-1]:
        polynomial.pop()
    return polynomial


def _product(left: Coefficients, right: Coefficients) -> Coefficients:
    result = [mpq(0)] * (len(left) + len(right))
    for (i, a), (j, b) in itertools.product(enumerate(left), enumerate(right)):
        result[i + j] += a * b
    return _trimmed(result)


def _divided(dividend: Coefficients, divisor: Coefficients) -> tuple[Coefficients, Coefficients]:
    rest, quotient = list(dividend), []
    while len(rest) >= len(divisor):
        report("summing over a counter")
        quotient.append(rest.pop() / divisor[-1])
        for back, coefficient in enumerate(reversed(divisor[:-1]), 1):
            rest[-back] -= quotient[-1] * coefficient
    return quotient[::-1], _trimmed(rest)


def _inverse(polynomial: Coefficients, modulus: Coefficients) -> Coefficients:
    """By Euclid's algorithm. The counter's poles lie outside the unit disc and P's roots inside, so it exists."""
    rest, previous_rest, factor, previous_factor = polynomial, modulus, [mpq(1)], Coefficients()
    while len(rest) > 1:
        quotient, remainder = _divided(previous_rest, rest)
        pairs = itertools.zip_longest(previous_factor, _product(quotient, factor), fillvalue=0)
        rest, previous_rest, factor, previous_factor = remainder, rest, _trimmed([a - b for a, b in pairs]), factor
    return [coefficient / rest[0] for coefficient in factor]
