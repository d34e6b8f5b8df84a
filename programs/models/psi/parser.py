"""From PSI's text to the source tree.

The program becomes one function, whose locals are the top-level names. PSI's blocks have scopes of their own and
Python's have none, so a name that would hide another is renamed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeGuard, TypeVar

from exactprob.exact.closed.special import PI
from exactprob.programs.core.statements import Source, Span
from exactprob.programs.models.psi import library
from exactprob.programs.models.psi.scopes import Declared, Scopes
from exactprob.programs.models.psi.tokens import Token, tokens
from exactprob.programs.models.trees import Spans, constant, literal
from exactprob.support.errors import InputError, LimitError
from exactprob.support.limits import MAX_NESTING

Node = TypeVar("Node", bound=ast.AST)
Part = TypeVar("Part")

_COMPARISONS = {"==": ast.Eq, "=": ast.Eq, "!=": ast.NotEq, "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}
_LEVELS = (("||",), ("&&",), ("|",), ("xorb",), ("&",), _COMPARISONS, ("+", "-", "~", "sub"), ("*", "/", "%", "div"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_UPDATES = {f"{symbol}=": symbol for symbol in (*library.OPERATORS, "||", "&&")}
_KEYWORDS = {"def", "if", "then", "else", "for", "in", "repeat", "while", "return", "coerce", "as", *_PRECEDENCE}
_TYPES = {"ℝ", "ℚ", "ℤ", "ℕ", "𝔹", "𝟙", "R", "Q", "Z", "N", "B"}
_REFUSED = {
    "dat": "'dat' is not supported; use tuples",
    "lambda": "functions as values are not supported; define one with 'def', and call it by name",
    "λ": "functions as values are not supported; define one with 'def', and call it by name",
    "import": "'import' is not supported; put the definitions in this file",
}


def call(function: object, *arguments: ast.expr) -> ast.Call:
    return ast.Call(constant(function), list(arguments), [])


def function_node(name: str, arguments: Sequence[str], body: list[ast.stmt]) -> ast.FunctionDef:
    return ast.FunctionDef(
        name, ast.arguments([], [ast.arg(own) for own in arguments], None, [], [], None, []), body, []
    )


class Parser:
    def __init__(self, source: Source) -> None:
        self.source, self.tokens, self.at, self.depth = source, tokens(source), 0, 0
        self.spans: Spans = {}
        self.scopes = Scopes(self.refuse)

    @property
    def token(self) -> Token:
        return self.tokens[self.at]

    def refuse(self, cause: str, token: Token | None = None) -> NoReturn:
        token = token or self.token
        raise InputError(cause, Span(token.start, token.end, self.source).place)

    def expected(self, what: str) -> NoReturn:
        if self.token.text in _REFUSED:
            self.refuse(_REFUSED[self.token.text])
        self.refuse(f"expected {what}, but found {repr(self.token.text[:40]) if self.token.text else 'the end'}")

    def take(self, *texts: str) -> str | None:
        if (text := self.token.text) not in texts:
            return None
        self.at += 1
        return text

    def need(self, *texts: str) -> str:
        return self.take(*texts) or self.expected(" or ".join(map(repr, texts)))

    def placed(self, node: Node, first: Token) -> Node:
        self.spans[node] = Span(first.start, self.tokens[self.at - 1].end, self.source)
        return node

    def nested(self, read: Callable[[], Part]) -> Part:
        if self.depth >= MAX_NESTING:
            place = Span(self.token.start, self.token.end, self.source).place
            raise LimitError(f"the program is nested over {MAX_NESTING} deep", place)
        self.depth += 1
        part = read()
        self.depth -= 1
        return part

    def listed(self, read: Callable[[], Part], close: str) -> list[Part]:
        parts = []
        while not self.take(close):
            parts.append(read())
            if self.token.text != close and not self.take(","):
                self.expected(f"',' or {close!r}")
        return parts

    def word(self) -> Token:
        if (token := self.token).kind != "word" or token.text in _KEYWORDS:
            self.expected("a name")
        self.at += 1
        return token

    def program(self) -> list[ast.stmt]:
        """The functions, and then the constants, which may use them."""
        functions, constants = list[ast.stmt](), list[ast.stmt]()
        while self.token.kind != "end":
            if self.token.text == "def":
                functions.append(self.function())
            elif not self.take(";", ","):
                if not self.is_definition():
                    self.expected("'def', or a constant as in 'n := 10;'")
                constants.append(self.definition())
        self.scopes.resolve()
        return functions + constants

    def function(self) -> ast.stmt:
        first = self.token
        self.need("def")
        name = self.word()
        self.need("(")
        arguments = self.listed(self.typed_name, ")")
        own = self.scopes.declare(name, len(arguments))
        self.annotations()
        with self.scopes.opened(is_function=True):
            names = [self.scopes.declare(argument) for argument in arguments]
            start = self.token
            body: list[ast.stmt] = (
                [self.placed(ast.Return(self.expression()), start)] if self.take("=>") else self.braced()
            )
        return self.placed(function_node(own, names, body or [ast.Pass()]), first)

    def typed_name(self) -> Token:
        self.take("const")
        name = self.word()
        self.annotations()
        return name

    def annotations(self) -> None:
        while self.take(":", "coerce", "as"):
            self.nested(self.type)

    def type(self) -> None:
        """A type has no bearing on the meaning."""
        while True:
            self.take("!")
            if self.take("("):
                self.listed(lambda: self.nested(self.type), ")")
            elif not self.take(*_TYPES):
                self.expected("a type of numbers, arrays or tuples, such as ℝ or ℤ[]")
            while self.token.text in ("[", "^"):
                if self.take("^"):
                    self.nested(self.primary)
                else:
                    self.at += 1
                    self.need("]")
            if self.token.text == "->":
                self.refuse(_REFUSED["lambda"])
            if not self.take("×", "x"):
                return

    def braced(self) -> list[ast.stmt]:
        self.need("{")
        body = []
        while not self.take("}"):
            if not self.take(";"):
                body.append(self.nested(self.statement))
        return body

    def block(self) -> tuple[list[ast.stmt], Declared]:
        with self.scopes.opened() as declared:
            return self.braced(), declared

    def statement(self) -> ast.stmt:
        first = self.token
        if first.text == "def":
            return self.function()
        if first.text == "if":
            return self.conditional()
        if self.take("for"):
            return self.placed(self.for_loop(), first)
        if self.take("repeat"):
            passes = self.placed(call(range, self.expression()), first)
            return self.placed(ast.For(ast.Name("#pass", ast.Store()), passes, self.block()[0], []), first)
        if self.take("while"):
            return self.placed(ast.While(self.expression(), self.block()[0], []), first)
        if self.take("return"):
            node: ast.stmt = ast.Return(None if self.token.text in (";", "}") else self.expression())
        else:
            node = self.definition() if self.is_definition() else self.assignment()
        self.placed(node, first)
        if self.token.text != "}" and self.tokens[self.at - 1].text != "}":
            self.need(";", ",")
        return node

    def conditional(self) -> ast.stmt:
        """A name that every arm defines outlives the `if`."""
        arms, everywhere, otherwise = [], [], list[ast.stmt]()
        while True:
            first = self.token
            self.need("if")
            test = self.expression()
            body, declared = self.block()
            arms.append(self.placed(ast.If(test, body, []), first))
            everywhere.append(declared)
            if not self.take("else"):
                everywhere.append({})
                break
            if self.token.text != "if":
                otherwise, declared = self.block()
                everywhere.append(declared)
                break
        for arm in reversed(arms):
            arm.orelse, otherwise = otherwise, [arm]
        self.scopes.keep_common(everywhere)
        return arms[0]

    def for_loop(self) -> ast.stmt:
        name, first = self.typed_name(), self.token
        self.need("in")
        start, opening = self.at, self.take("[", "(")
        low = self.expression()
        if opening == "(" and self.token.text != "..":
            self.at, opening = start, None
            low = self.expression()
        self.need("..")
        high = self.expression()
        is_closed = opening is not None and self.need("]", ")") == "]"
        ends = [
            call(library.OPERATORS["+"], end, constant(1)) if is_moved else end
            for end, is_moved in ((low, opening == "("), (high, is_closed))
        ]
        passes = self.placed(call(range, *ends), first)
        with self.scopes.opened():
            target = ast.Name(self.scopes.declare(name, may_hide=True), ast.Store())
            return ast.For(target, passes, self.block()[0], [])

    def is_definition(self) -> bool:
        for token in map(self.tokens.__getitem__, range(self.at, len(self.tokens))):
            if token.text in (":=", ";", "{", "}", "", "=") or token.text in _UPDATES:
                return token.text == ":="
        return False

    def pattern(self) -> Callable[[], ast.expr]:
        """What declares the names of a pattern, once its value has been read."""
        if not self.take("("):
            name = self.typed_name()
            return lambda: ast.Name(self.scopes.declare(name), ast.Store())
        parts = self.listed(lambda: self.nested(self.pattern), ")")
        self.annotations()
        return parts[0] if len(parts) == 1 else lambda: ast.Tuple([part() for part in parts], ast.Store())

    def definition(self) -> ast.stmt:
        first, declare = self.token, self.pattern()
        self.need(":=")
        value = self.expression()
        return self.placed(ast.Assign([declare()], value), first)

    def assignment(self) -> ast.stmt:
        first, target = self.token, self.nested(self.postfix)
        if (symbol := self.take("=", *_UPDATES)) is None:
            if not isinstance(target, ast.Call):
                self.expected("':=' or '='")
            return ast.Expr(target)
        steps = list[ast.stmt]()
        target = self._settled(target, steps)
        value = self.expression()
        if symbol != "=":
            value = self.placed(self.operation(_UPDATES[symbol], target, value), first)
        self._assign(target, value, first, steps)
        return steps[0] if len(steps) == 1 else ast.If(constant(True), steps, [])

    def _settled(self, target: ast.expr, steps: list[ast.stmt]) -> ast.expr:
        """A target whose indices have been computed, so that it can be read as well as written."""
        if isinstance(target, ast.Tuple):
            target.elts = [self._settled(own, steps) for own in target.elts]
        elif _is_entry(target):
            target.args[0] = self._settled(target.args[0], steps)
            name = f"#index {self.at} {len(steps)}"
            steps.append(ast.Assign([ast.Name(name, ast.Store())], target.args[1]))
            target.args[1] = ast.Name(name, ast.Load())
        return target

    def _assign(self, target: ast.expr, value: ast.expr, first: Token, steps: list[ast.stmt]) -> None:
        while _is_entry(target):
            value = self.placed(call(library.WITH_ENTRY, *target.args, value), first)
            target = target.args[0]
        if isinstance(target, ast.Name):
            steps.append(ast.Assign([ast.Name(self.scopes.assignable(target, first), ast.Store())], value))
        elif isinstance(target, ast.Tuple):
            names = [f"#part {self.at} {len(steps)} {at}" for at in range(len(target.elts))]
            steps.append(ast.Assign([ast.Tuple([ast.Name(own, ast.Store()) for own in names], ast.Store())], value))
            for name, part in zip(names, target.elts, strict=True):
                self._assign(part, ast.Name(name, ast.Load()), first, steps)
        else:
            self.refuse("only a name, an entry of an array or a tuple of them can be assigned to", first)

    def expression(self) -> ast.expr:
        return self.nested(lambda: self.binary(0))

    def binary(self, least: int) -> ast.expr:
        first, left, has_compared = self.token, self.unary(), False
        while _PRECEDENCE.get(symbol := self.token.text, -1) >= least:
            if has_compared and symbol in _COMPARISONS:
                self.refuse("comparisons do not chain; join them with &&")
            self.at += 1
            left = self.placed(self.operation(symbol, left, self.binary(_PRECEDENCE[symbol] + 1)), first)
            has_compared = symbol in _COMPARISONS
        return left

    @staticmethod
    def operation(symbol: str, left: ast.expr, right: ast.expr) -> ast.expr:
        if symbol in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[symbol]()], [right])
        if symbol in library.OPERATORS:
            return call(library.OPERATORS[symbol], left, right)
        joined = ast.BoolOp(ast.And() if symbol == "&&" else ast.Or(), [left, right])
        return ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), joined))

    def unary(self) -> ast.expr:
        first = self.token
        if symbol := self.take("-", "+", "!"):
            operator = {"-": ast.USub, "+": ast.UAdd, "!": ast.Not}[symbol]()
            return self.placed(ast.UnaryOp(operator, self.nested(self.unary)), first)
        base = self.postfix()
        if self.take("^"):
            base = self.placed(self.operation("^", base, self.nested(self.unary)), first)
        self.annotations()
        return base

    def postfix(self) -> ast.expr:
        first, node = self.token, self.primary()
        while symbol := self.take("[", "."):
            if symbol == ".":
                if not self.take("length"):
                    self.refuse("only '.length' is supported; 'dat' and its fields are not")
                node = call(library.LENGTH, node)
            else:
                ends = [self.expression(), *((self.expression(),) if self.take("..") else ())]
                self.need("]")
                node = call(library.SLICE if ends[1:] else library.ENTRY, node, *ends)
            self.placed(node, first)
        if self.token.text in ("(", "=>"):
            self.refuse(_REFUSED["lambda"])
        return node

    def primary(self) -> ast.expr:
        first = self.token
        if first.kind == "number":
            self.at += 1
            try:
                return literal(first.text)
            except InputError as error:
                self.refuse(error.cause, first)
        if word := self.take("true", "false", "π"):
            return constant(PI if word == "π" else word == "true")
        if self.take("["):
            return ast.Tuple(self.listed(self.expression, "]"), ast.Load())
        if self.take("("):
            parts = self.listed(self.expression, ")")
            if self.token.text == "{" and not parts:
                self.refuse(_REFUSED["lambda"], first)
            return (
                parts[0] if len(parts) == 1 and self.tokens[self.at - 2].text != "," else ast.Tuple(parts, ast.Load())
            )
        if self.take("if"):
            return self.placed(self.nested(self.choice), first)
        if first.kind != "word" or first.text in _KEYWORDS or (first.text in _REFUSED and first.text != "λ"):
            self.expected("a value")
        self.at += 1
        if not self.take("("):
            return self.placed(self.scopes.use(first), first)
        node = ast.Call(constant(None), [], [])
        self.scopes.check_callable(first)
        node.args = self.listed(self.expression, ")")
        self.scopes.use_function(first, node)
        return self.placed(node, first)

    def choice(self) -> ast.expr:
        test = self.expression()
        then = self.expression() if self.take("then") else self.arm()
        self.need("else")
        return ast.IfExp(test, then, self.arm() if self.token.text == "{" else self.expression())

    def arm(self) -> ast.expr:
        self.need("{")
        value = self.expression()
        self.take(";")
        self.need("}")
        return value


def _is_entry(node: ast.expr) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and getattr(node.func, "value", None) is library.ENTRY
