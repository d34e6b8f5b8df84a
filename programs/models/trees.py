"""The source tree, which is Python's `ast`, with the places of its nodes and the scopes of its names."""

from __future__ import annotations

import ast
import functools
import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from exactprob.exact.rationals import parse_rational
from exactprob.programs.core.operators import plain
from exactprob.programs.core.statements import Source, Span
from exactprob.programs.limits import MAX_MODEL_CHARACTERS, MAX_MODEL_DEPTH
from exactprob.support.errors import InputError, LimitError, Place
from exactprob.support.progress import report

Function = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Spans = dict[ast.AST, Span]

UNSUPPORTED: dict[type[ast.AST], str] = {
    ast.Try: "'try' is not supported in a model; test for the case with 'if'",
    ast.TryStar: "'try' is not supported in a model; test for the case with 'if'",
    ast.With: "'with' is not supported in a model; read files before it, and pass the data as an argument",
    ast.ClassDef: "a class cannot be defined in a model; use a tuple or a dict",
    ast.Global: "a model cannot change a global name; pass the value as an argument, and return the new one",
    ast.Yield: "'yield' is not supported in a model; return a list, or use a generator expression",
    ast.YieldFrom: "'yield' is not supported in a model; return a list, or use a generator expression",
    ast.AsyncFunctionDef: "'async' is not supported in a model; use a plain function",
}


def constant(value: object) -> ast.Constant:
    """A node for any value, which Python could not compile but a lowering can evaluate."""
    return ast.Constant(value)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=256)
def _number(text: str) -> object:
    # An exponent such as 1e-99999 takes time.
    report("reading the model")
    return plain(parse_rational(text))


def literal(text: str) -> ast.Constant:
    return constant(_number(text))


def within(nodes: Iterable[ast.AST], *closed: type[ast.AST]) -> Iterator[ast.AST]:
    """Some nodes and their parts, without the insides of functions and of the `closed` kinds."""
    pending = list(nodes)[::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (ast.FunctionDef, ast.Lambda, *closed)):
            pending += list(ast.iter_child_nodes(node))[::-1]


def _bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.name if isinstance(node, ast.FunctionDef | ast.MatchAs | ast.MatchStar) else None


@dataclass(frozen=True, eq=False)
class Routine:
    """A function or a comprehension. `names` are local to it. `obstacle` is its first part that is not supported."""

    node: Function | Comprehension
    name: str
    names: frozenset[str]
    body: tuple[ast.stmt, ...] = ()
    returns_early: bool = False
    obstacle: ast.AST | None = None
    # The names that it, or a function in it, reads.
    reads: frozenset[str] = frozenset()
    has_closures: bool = False

    @classmethod
    def of(cls, node: Function | Comprehension) -> Routine:
        if not isinstance(node, Function):
            targets = within(clause.target for clause in node.generators)
            has_closures = any(isinstance(own, ast.Lambda | ast.GeneratorExp) for own in list(ast.walk(node))[1:])
            return cls(
                node, "comprehension", frozenset(filter(None, map(_bound_by, targets))), has_closures=has_closures
            )
        body = tuple(node.body) if isinstance(node, ast.FunctionDef) else (ast.Return(node.body),)
        parts = list(within(body))
        theirs = {own for part in parts if isinstance(part, ast.comprehension) for own in ast.walk(part.target)}
        names = {name for part in parts if part not in theirs and (name := _bound_by(part))}
        names.update(own.arg for own in ast.iter_child_nodes(node.args) if isinstance(own, ast.arg))
        names.difference_update(*(part.names for part in parts if isinstance(part, ast.Nonlocal | ast.Global)))
        returns_early = any(isinstance(part, ast.Return) and part is not body[-1] for part in parts)
        obstacles = [part for part in parts if type(part) in UNSUPPORTED]
        # A `yield` changes the meaning of the whole function, wherever it stands.
        obstacle = min(obstacles, key=lambda part: not isinstance(part, ast.expr), default=None)
        written = theirs | {part.target for part in parts if isinstance(part, ast.For)}
        reads = frozenset(own.id for own in ast.walk(node) if isinstance(own, ast.Name) and own not in written)
        return cls(node, getattr(node, "name", "lambda"), frozenset(names), body, returns_early, obstacle, reads)


@dataclass(frozen=True)
class LoopShape:
    """What a loop's body does: its own `break` and `continue`, and a `return`."""

    breaks: bool
    continues: bool
    returns: bool

    @classmethod
    def of(cls, loop: ast.For | ast.While) -> LoopShape:
        own, pending = set[type](), list[ast.AST](loop.body)
        while pending:
            parts = list(within(pending, ast.For, ast.While))
            own.update(map(type, parts))
            pending = [inner for part in parts if isinstance(part, ast.For | ast.While) for inner in part.orelse]
        returns = any(isinstance(part, ast.Return) for part in within(loop.body))
        return cls(ast.Break in own, ast.Continue in own, returns)


def check_size(source: Source) -> None:
    if len(source.text) > MAX_MODEL_CHARACTERS:
        raise LimitError(f"the model is over the limit of {MAX_MODEL_CHARACTERS:,} characters", Place(source.file))


def check_depth(root: ast.AST, spans: Spans) -> None:
    level = [root]
    for _ in range(MAX_MODEL_DEPTH):
        if not (level := [part for node in level for part in ast.iter_child_nodes(node)]):
            return
    place = next((spans[node].place for node in (*level, root) if node in spans), None)
    cause = f"the model nests operators and blocks over {MAX_MODEL_DEPTH} deep; use sum(), a list or a loop"
    raise LimitError(cause, place)


class Module:
    """The tree of a Python text."""

    def __init__(self, source: Source) -> None:
        check_size(source)
        self.source = source
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(source.text)
        except (SyntaxError, ValueError) as error:
            raise syntax_error(error, source.file) from None
        except (RecursionError, MemoryError):
            raise LimitError("the model is nested too deeply for Python to read", Place(source.file)) from None
        self._lines = source.text.split("\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]

    @functools.cached_property
    def functions(self) -> list[Function]:
        return [node for node in ast.walk(self.tree) if isinstance(node, Function)]

    def _offset(self, line: int, column: int) -> int:
        text = self._lines[line - 1]
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))

    def prepared(self, function: Function) -> Spans:
        """The spans of a function's nodes. Its decimal literals become the rationals that they spell."""
        spans = Spans()
        for node in ast.walk(function):
            if isinstance(node, ast.expr | ast.stmt) and node.end_lineno and node.end_col_offset is not None:
                ends = self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)
                spans[node] = Span(*ends, self.source)
        # Python 3.11 does not place what stands inside an f-string reliably.
        formatted = {part for node in spans if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
        for node, span in spans.items():
            if isinstance(node, ast.Constant) and type(node.value) is float:
                try:
                    text = repr(node.value) if node in formatted else span.text.replace("_", "")
                    node.value = literal(text).value
                except InputError as error:
                    raise error.locate(span.place) from None
        check_depth(function, spans)
        return spans


def syntax_error(error: SyntaxError | ValueError, file: str | None) -> InputError:
    place = Place(file, getattr(error, "lineno", None), getattr(error, "offset", None) or None)
    return InputError(f"this is not valid Python: {getattr(error, 'msg', error)}", place)
