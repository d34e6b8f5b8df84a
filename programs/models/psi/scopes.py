"""Which definition each name of a PSI program refers to."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

from exactprob.programs.models.psi.library import FUNCTIONS
from exactprob.programs.models.psi.tokens import Token
from exactprob.programs.models.trees import constant
from exactprob.support.errors import suggestion

_HIGHER_ORDER = ("infer", "sample", "sampleFrom", "Expectation", "expectation", "Marginal", "errorPr")
_AS_VALUE = "functions as values are not supported; call {!r} by name"


class Definition(NamedTuple):
    """`function` is how many functions are around it. A function has a number of `arguments`."""

    name: str
    function: int
    arguments: int | None


Declared = dict[str, Definition]


def top_level(name: str) -> str:
    """The name in the source tree of a top-level name, which no local can hide there."""
    return f"{name}#"


class Scopes:
    def __init__(self, refuse: Callable[[str, Token], NoReturn]) -> None:
        self._refuse = refuse
        self.top: Declared = {}
        self._open, self._function = [self.top], 0
        # Top-level names may be used before their definitions.
        self._pending: list[tuple[Token, ast.Call | None]] = []

    @contextmanager
    def opened(self, is_function: bool = False) -> Iterator[Declared]:
        self._open.append({})
        self._function += is_function
        yield self._open[-1]
        self._function -= is_function
        self._open.pop()

    def _local(self, text: str) -> Definition | None:
        return next((scope[text] for scope in self._open[:0:-1] if text in scope), None)

    def declare(self, token: Token, arguments: int | None = None, may_hide: bool = False) -> str:
        text = token.text
        hidden = self._local(text) if self._function else self.top.get(text)
        if hidden and hidden.function == self._function and not may_hide:
            self._refuse(f"{text!r} is defined already; assign to it with '='", token)
        name = top_level(text) if not self._function else f"{hidden.name}#{self._function}" if hidden else text
        self._open[-1][text] = Definition(name, self._function, arguments)
        return name

    def keep_common(self, arms: Sequence[Declared]) -> None:
        self._open[-1] |= {text: own for text, own in arms[0].items() if all(arm.get(text) == own for arm in arms)}

    def use(self, token: Token) -> ast.Name:
        if (found := self._local(token.text)) is None:
            self._pending.append((token, None))
        elif found.arguments is not None:
            self._refuse(_AS_VALUE.format(token.text), token)
        return ast.Name(found.name if found else top_level(token.text), ast.Load())

    def assignable(self, node: ast.Name, token: Token) -> str:
        text = node.id.partition("#")[0]
        if (found := self._local(text)) is None and text not in self.top:
            self._refuse(f"{text!r} is not defined; define it with ':='", token)
        if found is None or found.function != self._function:
            self._refuse(f"a function cannot assign to {text!r}, which is defined outside it", token)
        return node.id

    def check_callable(self, token: Token) -> None:
        if token.text in _HIGHER_ORDER and not self._local(token.text) and token.text not in self.top:
            advice = "a Python model has nested() for inference within a model"
            self._refuse(f"{token.text!r} is not supported, since only first-order programs are read; {advice}", token)

    def use_function(self, token: Token, call: ast.Call) -> None:
        if found := self._local(token.text):
            self._link(token, call, found)
        else:
            self._pending.append((token, call))

    def _link(self, token: Token, call: ast.Call, found: Definition) -> None:
        if found.arguments is None:
            self._refuse(f"functions as values are not supported, and {token.text!r} is not defined by 'def'", token)
        self._check_count(token, call, (found.arguments,))
        call.func = ast.Name(found.name, ast.Load())

    def _check_count(self, token: Token, call: ast.Call, counts: Sequence[int]) -> None:
        if len(call.args) not in counts:
            takes = " or ".join(map(str, counts))
            self._refuse(f"{token.text} takes {takes} argument{'s' * (takes != '1')}, not {len(call.args)}", token)

    def resolve(self) -> None:
        for token, call in self._pending:
            text, found = token.text, self.top.get(token.text)
            if not found and text not in FUNCTIONS:
                self._refuse(f"{text[:40]!r} is not defined{suggestion(text, [*self.top, *FUNCTIONS])}", token)
            if call is None and (not found or found.arguments is not None):
                self._refuse(_AS_VALUE.format(text), token)
            if call and found:
                self._link(token, call, found)
            elif call:
                self._check_count(token, call, FUNCTIONS[text][1])
                call.func = constant(FUNCTIONS[text][0])
