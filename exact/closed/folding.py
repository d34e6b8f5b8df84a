"""Walking a closed form from the inside out, without recursion, visiting what is shared once."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed import forms
from exactprob.exact.closed.forms import Atom, Form, Monomial, Scalar
from exactprob.exact.closed.ratios import Ratio

_LONGEST_OPENED_BITS = 2**24


def _parts(node: Form | Atom) -> Iterator[Form | Atom]:
    if isinstance(node, Form):
        return (atom for monomial in node.terms for atom, _ in monomial)
    return (operand for operand in node.operands if isinstance(operand, Form | Atom))


class Fold(ABC):
    """Rebuilds a closed form in another number type or notation."""

    def __init__(self) -> None:
        self._results: dict[int, tuple[Form | Atom, Any]] = {}

    @abstractmethod
    def coefficient(self, value: Any) -> Any:
        """The image of a rational or a Ratio."""

    @abstractmethod
    def sum(self, terms: Sequence[Any]) -> Any: ...

    @abstractmethod
    def product(self, factors: Sequence[Any]) -> Any: ...

    @abstractmethod
    def exp(self, argument: Any) -> Any: ...

    @abstractmethod
    def power(self, base: Any, exponent: Any) -> Any:
        """`base` is an image; `exponent` is still a rational or a Ratio."""

    @abstractmethod
    def polylog(self, order: int, argument: Any) -> Any: ...

    @abstractmethod
    def kummer(self, a: Any, b: Any, argument: Any) -> Any: ...

    def dot(self, left: Sequence[Any], right: Sequence[Any]) -> Any:
        return self.sum([self.product(pair) for pair in zip(left, right, strict=False)])

    def recall(self, node: Form | Atom) -> Any:
        known = self._results.get(id(node))
        return known and known[1]

    def remember(self, node: Form | Atom, image: Any) -> None:
        self._results[id(node)] = node, image

    def __call__(self, value: Scalar) -> Any:
        if not isinstance(value, Form | Atom):
            return self.coefficient(value)
        pending = [(value, _parts(value))] if self.recall(value) is None else []
        while pending:
            node, parts = pending[-1]
            part = next((part for part in parts if self.recall(part) is None), None)
            if part is not None:
                pending.append((part, _parts(part)))
                continue
            pending.pop()
            self.remember(node, self._form(node) if isinstance(node, Form) else self._atom(node))
        return self.recall(value)

    def _atom(self, atom: Atom) -> Any:
        if atom.kind == "polylog":
            return self.polylog(atom.operands[0], self(atom.operands[1]))
        operands = [self(operand) for operand in atom.operands]
        if atom.kind == "vector":
            return operands
        if atom.kind == "dot":
            return self.dot(*operands)
        # An exponential stands for its argument here, so that a monomial's exponentials become one.
        return self.kummer(*operands) if atom.kind == "kummer" else operands[0]

    def _form(self, form: Form) -> Any:
        return self.sum([self._term(monomial, coefficient) for monomial, coefficient in form.terms.items()])

    def _term(self, monomial: Monomial, coefficient: Any) -> Any:
        factors, logarithm, roots = [self.coefficient(coefficient)], [], dict[Any, Any]()
        for atom, exponent in monomial:
            if atom.kind == "exp":
                logarithm.append(self.product([self.coefficient(exponent), self.recall(atom)]))
            elif atom.kind == "base" and isinstance(atom.operands[0], mpq):
                roots[exponent] = roots.get(exponent, 1) * atom.operands[0]
            else:
                factors.append(self.recall(atom) if exponent == 1 else self.power(self.recall(atom), exponent))
        factors += [self.power(self.coefficient(base), exponent) for exponent, base in roots.items()]
        return self.product([*factors, self.exp(self.sum(logarithm))] if logarithm else factors)


class Substitution(Fold):
    def __init__(self, values: Mapping[str, Scalar]) -> None:
        super().__init__()
        self.values = values

    def coefficient(self, value: Any) -> Scalar:
        return value.substitute(self.values) if isinstance(value, Ratio) else value

    def sum(self, terms: Sequence[Scalar]) -> Scalar:
        return forms.total(terms)

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        return math.prod(factors)

    def exp(self, argument: Scalar) -> Scalar:
        return forms.exp(argument)

    def power(self, base: Scalar, exponent: Any) -> Scalar:
        return forms.power(base, self.coefficient(exponent))

    def polylog(self, order: int, argument: Scalar) -> Scalar:
        return forms.polylog(order, argument)

    def kummer(self, a: Scalar, b: Scalar, argument: Scalar) -> Scalar:
        return forms.kummer(a, b, argument)


def substitute(value: Scalar, values: Mapping[str, Scalar]) -> Scalar:
    """Put exact values for parameters. Raise ZeroDivisionError where a denominator plainly vanishes."""
    return Substitution(values)(value)


class _NotRationalError(Exception):
    pass


class _Rational(Substitution):
    def sum(self, terms: Sequence[Scalar]) -> Scalar:
        return self._checked(sum(terms))

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        return self._checked(math.prod(factors))

    def power(self, base: Scalar, exponent: Any) -> Scalar:
        if isinstance(exponent, Ratio) or exponent.denominator != 1:
            raise _NotRationalError
        return self._checked(base, abs(exponent)) ** int(exponent)

    def polylog(self, order: int, argument: Scalar) -> Scalar:
        return forms.polylog_formula(order, self._checked(argument, order * order))

    @staticmethod
    def _checked(value: Scalar, times: int = 1) -> Scalar:
        if not isinstance(value, mpq) or times * value.denominator.bit_length() > _LONGEST_OPENED_BITS:
            raise _NotRationalError
        return value


def rational_value(form: Form) -> mpq | None:
    """The value of a form that only names rationals, unless that is too long to hold."""
    try:
        return _Rational({})(form) if form.is_arithmetic else None
    except _NotRationalError:
        return None


def flattened(form: Form) -> list[tuple[str, Any]]:
    """A form as a flat list of steps, in which a one-element list refers to an earlier step."""
    steps: list[tuple[str, Any]] = []
    position: dict[int, int] = {}
    pending: list[tuple[Form | Atom, Iterator[Form | Atom]]] = [(form, _parts(form))]
    while pending:
        node, parts = pending[-1]
        part = next((part for part in parts if id(part) not in position), None)
        if part is not None:
            pending.append((part, _parts(part)))
            continue
        pending.pop()
        position[id(node)] = len(steps)
        if isinstance(node, Form):
            steps.append(("form", [([(position[id(a)], e) for a, e in m], c) for m, c in node.terms.items()]))
        else:
            steps.append((node.kind, [[position[id(x)]] if isinstance(x, Form | Atom) else x for x in node.operands]))
    return steps


def rebuilt(steps: list[tuple[Any, Any]]) -> Form:
    nodes: list[Any] = []
    for kind, content in steps:
        if kind == "form":
            nodes.append(Form({frozenset((nodes[a], e) for a, e in powers): c for powers, c in content}))
        else:
            nodes.append(Atom.of(kind, *(nodes[x[0]] if isinstance(x, list) else x for x in content)))
    return nodes[-1]
