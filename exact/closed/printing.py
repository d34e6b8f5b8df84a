"""The text of a closed form, and its length."""

from __future__ import annotations

from collections.abc import Sequence

import gmpy2

from exactprob.exact.closed.nodes import Call, Fold, Node
from exactprob.exact.closed.ratios import Coefficient, Ratio, written
from exactprob.exact.closed.text import Text, TextNotation, call_text


class _TextFold(TextNotation, Fold[Text]):
    def coefficient(self, value: Coefficient) -> Text:
        return written(value, self)

    def exp(self, argument: Text) -> Text:
        if argument.terms:
            terms = (term._replace(number=term.number * argument.number) for term in argument.terms)
            # Sorted, so that the text does not depend on the order in which atoms were first made.
            argument = self.sum(sorted(terms, key=lambda term: (term.above, term.below)))
        return call_text("exp", argument)

    def power(self, base: Text, exponent: Coefficient) -> Text:
        return self.raised(base, self.coefficient(exponent))

    def polylog(self, order: int, argument: Text) -> Text:
        return call_text("polylog", -order, argument)

    def kummer(self, a: Text, b: Text, argument: Text) -> Text:
        return call_text("hyper", f"({a},)", f"({b},)", argument)

    def call(self, function: Call, arguments: Sequence[Text]) -> Text:
        return call_text(function.name, *arguments)


class _Size(Fold[int]):
    def coefficient(self, value: Coefficient) -> int:
        if isinstance(value, Ratio):
            numbers = (*value.numerator.coeffs(), *value.denominator.coeffs())
            return sum(number.height_bits() * 3 // 10 + 4 * len(value.symbols) for number in numbers)
        return gmpy2.num_digits(value.numerator) + gmpy2.num_digits(value.denominator)

    def sum(self, terms: Sequence[int]) -> int:
        return sum(terms) + 2 * len(terms)

    def product(self, factors: Sequence[int]) -> int:
        return sum(factors)

    def exp(self, argument: int) -> int:
        return argument

    def power(self, base: int, exponent: Coefficient) -> int:
        return base + self.coefficient(exponent) + 2

    def polylog(self, order: int, argument: int) -> int:
        return argument + 12

    def kummer(self, a: int, b: int, argument: int) -> int:
        return a + b + argument + 15

    def call(self, function: Call, arguments: Sequence[int]) -> int:
        return len(function.name) + self.sum(arguments)

    def dot(self, left: Sequence[int], right: Sequence[int]) -> int:
        shared = min(len(left), len(right))
        return sum(left[:shared]) + sum(right[:shared]) + 3 * shared

    def recall(self, node: Node) -> int | None:
        return node.size

    def remember(self, node: Node, image: int) -> None:
        node.size = image


def form_text(value: Coefficient | Node) -> str:
    """The value in SymPy's syntax."""
    return str(_TextFold()(value))


def form_size(value: Coefficient | Node) -> int:
    """About the length of `form_text`, in time that follows the shared form and not the text."""
    return int(_Size()(value))
