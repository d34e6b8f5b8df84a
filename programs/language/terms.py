"""From SGCL's expressions, draws and events as they are written to those of the core."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.forms import Form, symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.rationals import rescale_distribution
from exactprob.notation.expressions import combine
from exactprob.notation.grammar import Call, Chain, Fault, Name, Tree, shown
from exactprob.programs.core.expressions import (
    Distribution,
    Expression,
    Requirement,
    Sample,
    Variable,
    apply,
    has_draws,
    is_constant,
    requirements_of,
)
from exactprob.programs.core.operators import Operator, plain
from exactprob.programs.core.supports import UNORDERED
from exactprob.programs.core.typing import described
from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.programs.language.clauses import Entries, Index, Law, Term, Test
from exactprob.programs.language.data import Missing, Series
from exactprob.programs.language.scope import MissingValue, Scope
from exactprob.programs.language.uniforms import AMBIGUOUS_UNIFORM
from exactprob.programs.limits import MAX_FOR_STATEMENTS
from exactprob.support.errors import ExactProbError, InputError, LimitError, suggestion

# What must come before a statement: a requirement, or the assignment of a draw to a hidden variable.
Preparation: TypeAlias = Requirement | tuple[str, Expression]
Anything: TypeAlias = Expression | Series | Missing

# SGCL's discrete uniform leaves out its upper end.
_RENAMED = {"Uniform": "UniformInt", "UniformDisc": "UniformInt", "UniformCont": "Uniform"}
_LAWS = sorted({"Dirac", *_RENAMED, *(name for name, law in DISTRIBUTIONS.items() if isinstance(law, Distribution))})
_UNARY: dict[str, Operator] = {"abs": "abs", "floor": "floor", "exp": "exp", "log": "log"}
_FUNCTIONS = (*_UNARY, "sqrt", "min", "max", "len", "range", "flip")
_RELATIONS: dict[str, Operator] = {"=": "==", "!=": "!=", "<": "<", "<=": "<=", ">": "<", ">=": "<="}
_ARITHMETIC: dict[str, Operator] = {"*": "*", "/": "/", "//": "//", "%": "%", "**": "**"}


class Terms:
    """`prepared` gathers what the expressions that were resolved need before their statement.

    `rescaled` lists the offset and the sum of each Categorical whose weights had to be rescaled, and `bare_uniforms`
    the draws that were written `Uniform`.
    """

    def __init__(self, scope: Scope, prefix: str = "#") -> None:
        self.scope = scope
        self.prepared: list[Preparation] = []
        self.rescaled: list[tuple[int, mpq]] = []
        self.bare_uniforms: list[Expression] = []
        self._hidden = (f"{prefix}{serial}" for serial in count())

    def anything(self, tree: Tree, label: str = "the list") -> Anything:
        """`label` names the missing entries of a written list."""
        if isinstance(tree, (int, mpq)):
            return plain(tree)
        if isinstance(tree, Name):
            known = self.scope.constants.get(tree.text)
            return Variable(self.scope.variable(tree)) if known is None else plain(known)
        if isinstance(tree, Chain):
            return self._chain(tree)
        if isinstance(tree, Index):
            return self._entry(tree)
        if isinstance(tree, Entries):
            return Series(tuple(self._written(entry, f"{label}[{i}]", tree.at) for i, entry in enumerate(tree.entries)))
        return self._call(tree) if isinstance(tree, Call) else self.event(tree)

    def _scalar(self, tree: Tree) -> Expression:
        value = self.anything(tree)
        if isinstance(value, Missing):
            raise MissingValue(value, tree.at)
        if isinstance(value, Series):
            raise Fault("this is a list, but a number must stand here; index it, or loop over it with 'for'", tree.at)
        return value

    def value(self, term: Term) -> Expression:
        return tree if type(tree := term.tree) is int else self._scalar(tree)

    def whole(self, term: Term, what: str, least: int | None = 0) -> int:
        value = self.value(term)
        if not isinstance(value, int):
            found = described(value) if is_constant(value) else "a variable"
            advice = f"; give {value.symbols[0]!r} a value" if isinstance(value, Ratio) else ""
            raise Fault(f"{what} must be a whole number, not {found}{advice}", term.at)
        if least is not None and value < least:
            raise Fault(f"{what} cannot be negative, but is {described(value)}", term.at)
        return value

    def series(self, term: Term) -> Series:
        value = self.anything(term.tree)
        if not isinstance(value, Series):
            raise Fault("expected a list such as [1, 2, 3], the name of data, or range(n)", term.at)
        return value

    def kept(self, value: Expression) -> Expression:
        """A value that can be used twice."""
        if not has_draws(value):
            return value
        self.prepared.append((name := next(self._hidden), value))
        return Variable(name)

    def require(self, requirement: Requirement, at: int) -> None:
        if requirement.condition == 0:
            subject = requirement.subject
            raise Fault(requirement.rule + (f", but this is {described(subject)}" if is_constant(subject) else ""), at)
        if requirement.condition != 1:
            self.prepared.append(requirement)

    def guard(self, since: int, reached: Iterable[Expression]) -> None:
        """Let the later requirements hold only where some conditions do. One with a draw is taken to hold."""
        if self.prepared[since:]:
            passed = [apply("not", condition) for condition in reached if not has_draws(condition)]
            self.prepared[since:] = [
                own._replace(condition=apply("or", *passed, own.condition)) if isinstance(own, Requirement) else own
                for own in self.prepared[since:]
            ]

    def operation(self, operator: Operator, at: int, *operands: Expression) -> Expression:
        try:
            if requirements_of(operator, *operands):
                operands = tuple(map(self.kept, operands))
            for requirement in requirements_of(operator, *operands):
                self.require(requirement, at)
            return apply(operator, *operands)
        except ExactProbError as error:
            raise Fault(error.cause, at, type(error)) from None

    def _chain(self, chain: Chain) -> Expression:
        value, addends = self._scalar(chain.first), []
        for symbol, tree, at in chain.steps:
            operand = self._scalar(tree)
            is_plain = isinstance(value, (int, mpq, Ratio)) and isinstance(operand, (int, mpq, Ratio))
            if is_plain and symbol not in ("//", "%") and (symbol != "**" or isinstance(operand, int)):
                value = plain(combine(value, symbol, operand, at))
            elif symbol in _ARITHMETIC:
                value = self.operation(_ARITHMETIC[symbol], at, value, operand)
            else:
                addends.append(operand if symbol == "+" else apply("*", operand, -1))
        return apply("+", value, *addends) if addends else value

    def _written(self, entry: Tree | None, label: str, at: int) -> Anything:
        if entry is None or (isinstance(entry, Name) and entry.text == "NA" and "NA" not in self.scope.constants):
            return Missing(label)
        value = self.anything(entry, label)
        if not isinstance(value, (Series, Missing)) and not is_constant(value):
            raise Fault("a list holds constants, not variables", getattr(entry, "at", at))
        return value

    def _entry(self, index: Index) -> Anything:
        return self._indexed(
            self.anything(index.series), [self.kept(self._scalar(i)) for i in index.positions], index.at
        )

    def _indexed(self, value: Anything, positions: Sequence[Expression], at: int) -> Anything:
        if not positions:
            return value
        if not isinstance(value, Series):
            raise Fault("only a list can be indexed", at)
        position, length = positions[0], len(value.entries)
        if is_constant(position) or not length:
            if not isinstance(position, int) or position < 0:
                raise Fault(f"an index must be a whole number from 0, not {described(position)}", at)
            if position >= length:
                raise Fault(
                    f"index {described(position)} is past the end: the list has {length} entries, counted from 0", at
                )
            return self._indexed(plain(value.entries[position]), positions[1:], at)
        entries = [self._indexed(entry, positions[1:], at) for entry in value.entries]
        if any(isinstance(entry, (Series, Missing)) for entry in entries):
            raise Fault("a variable can index only a list of numbers, none of them missing", at)
        is_listed = apply("in", position, *range(length))
        self.require(Requirement(is_listed, f"an index must be one of 0, …, {length - 1}", position), at)
        return apply("select", position, *entries)

    def _call(self, call: Call) -> Anything:
        name, terms = call.function, [Term(argument, call.at) for argument in call.arguments]
        if name in _LAWS or name == "flip":
            return self._drawn(Law("Bernoulli" if name == "flip" else name, terms, call.at, []))
        if name not in _FUNCTIONS:
            hint = suggestion(name, [*_FUNCTIONS, *_LAWS]) or "."
            raise Fault(f"unknown function {shown(name)}{hint} The functions are {', '.join(_FUNCTIONS)}", call.at)
        if name in ("min", "max") and terms[1:]:
            return apply("min" if name == "min" else "max", *map(self.value, terms))
        if name == "range" and 1 <= len(terms) <= 3:
            return self._range([self.whole(term, "an argument of range", None) for term in terms], call.at)
        if len(terms) != 1 or name in ("min", "max"):
            counts = {"range": "one to three arguments", "min": "two or more arguments", "max": "two or more arguments"}
            raise Fault(f"{name} takes {counts.get(name, 'one argument')}", call.at)
        if name == "len":
            return len(self.series(terms[0]).entries)
        operands = (self.value(terms[0]), mpq(1, 2))
        return (
            self.operation("**", call.at, *operands)
            if name == "sqrt"
            else self.operation(_UNARY[name], call.at, operands[0])
        )

    @staticmethod
    def _range(ends: list[int], at: int) -> Series:
        if ends[2:] == [0]:
            raise Fault("the step of a range cannot be 0", at)
        if range(*ends)[MAX_FOR_STATEMENTS:]:
            raise Fault(f"this range is longer than the limit of {MAX_FOR_STATEMENTS:,}", at, LimitError)
        return Series(range(*ends))

    def draw(self, law: Law) -> Expression:
        """Equal draws are one node."""
        value, prepared = self.scope.remembered(law, self._drawn_and_prepared)
        self.prepared += prepared
        return value

    def _drawn_and_prepared(self, law: Law) -> tuple[Expression, list[Preparation]]:
        before, self.prepared = self.prepared, []
        try:
            return self._drawn(law), self.prepared
        finally:
            self.prepared = before

    def _drawn(self, law: Law) -> Expression:
        distribution = DISTRIBUTIONS.get(_RENAMED.get(law.name, law.name))
        if not isinstance(distribution, Distribution) and law.name != "Dirac":
            if distribution:
                raise Fault(f"{law.name} gives a list of variables, which only a model in Python can hold", law.at)
            hint = f"{suggestion(law.name, _LAWS) or '.'} The distributions are {', '.join(_LAWS)}"
            raise Fault(f"unknown distribution {shown(law.name)}{hint}", law.at)
        names = distribution.arguments if distribution else ("point",)
        if isinstance(distribution, Distribution) and distribution.takes_list:
            arguments = self._weights(law)
        elif len(law.arguments) == len(names):
            arguments = [self.value(term) for term in law.arguments]
        else:
            takes = f"takes {len(names)} argument{'s' * (len(names) > 1)}, not {len(law.arguments)}"
            raise Fault(f"{law.name}({', '.join(names)}) {takes}", law.at)
        if not isinstance(distribution, Distribution):
            return arguments[0]
        arguments = [own if type(own) is mpq else self.kept(own) for own in arguments]
        if law.name in ("Uniform", "UniformDisc"):
            self._check_uniform(law, *arguments)
            arguments[1] = apply("+", arguments[1], -1)
        for requirement in distribution.requirements(*arguments):
            if requirement.condition != 1:
                named = (
                    term.at for term, own in zip(law.arguments, arguments, strict=False) if own is requirement.subject
                )
                self.require(requirement, next(named, law.arguments[-1].at))
        sample = Sample(distribution, tuple(arguments))
        if law.name == "Uniform":
            self.bare_uniforms.append(sample)
        return sample

    @staticmethod
    def _check_uniform(law: Law, start: Expression, stop: Expression) -> None:
        if not isinstance(start, (int, mpq)) or not isinstance(stop, (int, mpq)):
            return
        if law.name == "Uniform" and (stop - start == 1 or not isinstance(start, int) or not isinstance(stop, int)):
            raise Fault(f"Uniform({start}, {stop}) {AMBIGUOUS_UNIFORM}", law.at)
        if stop <= start:
            cause = "UniformDisc(m, n) is uniform on m, …, n − 1, so n must be greater than m"
            raise Fault(cause, law.arguments[1].at)

    def _weights(self, law: Law) -> list[Expression]:
        """The arguments, or the entries of a list that is the only argument."""
        listed = self.anything(law.arguments[0].tree) if len(law.arguments) == 1 else None
        weights = list(listed.entries if isinstance(listed, Series) else map(self.value, law.arguments))
        for entry in weights:
            if isinstance(entry, Missing):
                raise MissingValue(entry, law.at)
            if isinstance(entry, Series):
                raise Fault(f"the weights of {law.name} must be numbers, not lists", law.at)
        if len(numbers := [mpq(own) for own in weights if isinstance(own, (int, mpq))]) < len(weights):
            return weights
        try:
            scaled, changed = rescale_distribution(numbers, f"this {law.name}")
        except InputError as error:
            raise Fault(error.cause, law.at) from None
        if changed:
            self.rescaled.append((self.scope.position, sum(numbers, mpq(0))))
        return list(map(plain, scaled))

    def event(self, test: Test) -> Expression:
        operator, operands = test
        if operator == "~":
            value, drawn = self.value(operands[0]), self.draw(operands[1])
            if is_continuous(drawn):
                cause = "a continuous draw equals a given value with probability 0, so this can only follow 'observe'"
                raise Fault(cause, operands[1].at)
            return self.outcome(value, drawn, operands[0].at)
        if operator in ("and", "or"):
            return self._joined(operator == "and", operands)
        if operator == "not":
            return apply("not", self.event(operands[0]))
        if operator == "in":
            return self._member(*operands)
        if operator == "missing":
            return int(isinstance(self.anything(operands[0].tree), Missing))
        if operator in ("true", "false"):
            return int(operator == "true")
        sides = [self.value(term) for term in operands]
        return apply(_RELATIONS[operator], *(sides[::-1] if ">" in operator else sides))

    @staticmethod
    def outcome(value: Expression, drawn: Expression, at: int) -> Expression:
        """The event that a discrete draw gives a value."""
        if not (type(value) is int and value >= 0) and isinstance(drawn, Sample) and is_constant(value):
            if not isinstance(value, int):
                advice = (
                    f"; give {min(symbols_of(value))!r} a value"
                    if isinstance(value, (Ratio, Form)) and symbols_of(value)
                    else ""
                )
                raise Fault(f"an observed value must be a whole number, not {described(value)}{advice}", at)
            if drawn.distribution.support(*(UNORDERED for _ in drawn.arguments)).low >= 0:
                raise Fault(f"an observed value cannot be negative, but is {described(value)}", at)
        return apply("==", drawn, value)

    def _joined(self, is_and: bool, tests: Iterable[Test]) -> Expression:
        """Events after one that decides the whole are not resolved, so `i > 0 and y[i - 1] = 0` is safe."""
        parts: list[Expression] = []
        for test in tests:
            since = len(self.prepared)
            part = self.event(test)
            self.guard(since, (own if is_and else apply("not", own) for own in parts))
            if part == int(not is_and):
                return part
            parts.append(part)
        return apply("and" if is_and else "or", *parts)

    def _member(self, element: Term, collection: Term) -> Expression:
        value, entries = self.value(element), self.series(collection).entries
        for entry in entries:
            if isinstance(entry, Missing):
                raise Fault("this list has an empty or missing entry", collection.at)
            if not isinstance(entry, (int, mpq)):
                raise Fault("this list must hold plain numbers", collection.at)
        return apply("in", value, *map(plain, sorted(set(map(mpq, entries)))))


def is_continuous(drawn: Expression) -> bool:
    return isinstance(drawn, Sample) and drawn.distribution.is_continuous
