"""Calls: the user's functions are inlined, and what has no meaning of ours goes to Python."""

from __future__ import annotations

import ast
import functools
from collections import ChainMap
from collections.abc import Hashable, Mapping, Sequence
from types import FunctionType, MethodType

from exactprob.programs.limits import MAX_CALL_DEPTH
from exactprob.programs.models import prelude
from exactprob.programs.models.lowering import builtins, draws, outside
from exactprob.programs.models.lowering.machine import Keywords
from exactprob.programs.models.lowering.paths import Region
from exactprob.programs.models.lowering.statements import Executor, Scope
from exactprob.programs.models.lowering.values import (
    SIZE,
    Closure,
    Frame,
    Method,
    OneOf,
    Partial,
    Random,
    RefusalError,
    described,
)
from exactprob.programs.models.primitives import BoundModel, Model, Primitive
from exactprob.programs.models.sources import is_users
from exactprob.programs.models.trees import Function, Routine

_LITERALS = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.Tuple, ast.List, ast.Dict, ast.operator, ast.unaryop, ast.Load)


class Intrinsic:
    """A function of a reader's own, which takes the machine first. One that `is_check` gives its last argument."""

    def __init__(self, meaning: builtins.Meaning, is_check: bool = False) -> None:
        self.meaning, self.is_check = meaning, is_check


class Lowering(Executor):
    def __init__(self, settings: Mapping[str, object]) -> None:
        super().__init__(settings)
        self._closures: dict[FunctionType, Closure | None] = {}

    def closure(self, node: Function, frame: Frame) -> Closure:
        frame.capture()
        defaults = {name: self.stored(self.value(own, frame)) for name, own in _defaults(node).items()}
        return Closure(self.routine(node), frame, frame.module, defaults)

    def closure_of(self, function: FunctionType) -> Closure | None:
        """A function that Python has made, if its text is there."""
        if function not in self._closures:
            node = self.sources.node_of(function, is_placed=function.__globals__ is not vars(prelude))
            self._closures[function] = self._enclosed(function, node) if node else None
        return self._closures[function]

    def _enclosed(self, function: FunctionType, node: Function) -> Closure:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        around = {name: cell.cell_contents for name, cell in cells if cell != type(cell)()}
        module = ChainMap(around, function.__globals__) if around else function.__globals__
        routine, nodes = self.routine(node), _defaults(node)
        positional = [own.arg for own in (*node.args.posonlyargs, *node.args.args)]
        given = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        # Python has computed the defaults in floats. Those that are only literals are computed again, exactly.
        layers, self.layers, frame = self.layers, [], Frame(routine, None, module, {SIZE: True})
        defaults = {
            name: self.value(nodes[name], frame)
            if self._is_literal(nodes.get(name), value)
            else self.from_outside(value)
            for name, value in (given | (function.__kwdefaults__ or {})).items()
        }
        self.layers = layers
        if self.frames:
            self.shared.update({id(own): own for own in defaults.values()})
        return Closure(routine, None, module, defaults)

    def _is_literal(self, node: ast.expr | None, value: object) -> bool:
        """Whether a default is made of literals and operators alone, and no earlier call has changed it."""
        if node is None or not all(isinstance(own, _LITERALS) for own in ast.walk(node)):
            return False
        can_change = any(isinstance(own, ast.List | ast.Dict) for own in ast.walk(node))
        return not can_change or repr(eval(f"({self.spans[node].text})", {})) == repr(value)

    def call(self, function: object, arguments: Sequence[object], keywords: Keywords) -> object:
        if type(function) is Primitive:
            return draws.call_primitive(self, function, arguments, keywords)
        if type(function) is Closure:
            return self.inlined(function, arguments, keywords)
        if type(function) is Intrinsic:
            return function.meaning(self, *arguments)
        if (meaning := builtins.meaning_of(function)) is not None:
            return builtins.applied(self, function, meaning, arguments, keywords)
        if isinstance(function, OneOf):
            return self.split(function, lambda own: self.call(own, arguments, keywords))
        if isinstance(function, Method):
            return self._method(function, arguments, keywords)
        if isinstance(function, Model):
            self.sources.adopt(function)
            return self.call(function.function, arguments, keywords)
        if function is functools.partial and arguments:
            named = {name: self.stored(own) for name, own in keywords.items()}
            return Partial(arguments[0], tuple(map(self.stored, arguments[1:])), named)
        if (bound := self._bound_function(function)) is not None:
            return self.call(bound.function, [*bound.arguments, *arguments], {**bound.keywords, **keywords})
        if isinstance(function, FunctionType) and (function.__globals__ is vars(prelude) or is_users(function)):
            return self._users(function, arguments, keywords)
        if not callable(function):
            self.fail(f"{described(function)} cannot be called")
        return outside.evaluated(self, function, arguments, keywords)

    def _bound_function(self, function: object) -> Partial | None:
        if isinstance(function, MethodType) and isinstance(function.__func__, FunctionType):
            is_own = is_users(function.__func__)
            return Partial(function.__func__, (self.entered(function.__self__),), {}) if is_own else None
        parts: tuple[object, tuple[object, ...], Keywords]
        if isinstance(function, BoundModel):
            parts = function.model, function.arguments, function.keywords
        elif isinstance(function, functools.partial):
            parts = function.func, function.args, function.keywords
        else:
            return function if isinstance(function, Partial) else None
        named = {name: self.from_outside(own) for name, own in parts[2].items()}
        return Partial(parts[0], tuple(map(self.from_outside, parts[1])), named)

    def _method(self, method: Method, arguments: Sequence[object], keywords: Keywords) -> object:
        if (meaning := builtins.METHODS.get(type(method.owner), {}).get(method.name)) is not None:
            return builtins.applied(self, method, meaning, [method.owner, *arguments], keywords)

        def on_scalar(owner: object, *given: object, **named: object) -> object:
            return getattr(owner, method.name)(*given, **named)

        on_scalar.__name__ = method.name
        return outside.evaluated(self, on_scalar, [method.owner, *arguments], keywords)

    def _users(self, function: FunctionType, arguments: Sequence[object], keywords: Keywords) -> object:
        closure = self.closure_of(function)
        if closure and not closure.routine.obstacle:
            return self.inlined(closure, arguments, keywords)
        try:
            return outside.evaluated(self, function, arguments, keywords)
        except RefusalError:
            if closure and closure.routine.obstacle:
                self.unsupported(closure.routine.obstacle)
            raise

    def _arguments(self, closure: Closure, arguments: Sequence[object], keywords: Keywords) -> dict[Hashable, object]:
        node, name = closure.routine.node, closure.routine.name
        assert isinstance(node, Function)
        own = node.args
        positional = [argument.arg for argument in (*own.posonlyargs, *own.args)]
        cells: dict[Hashable, object] = dict(zip(positional, arguments, strict=False))
        if own.vararg:
            cells[own.vararg.arg] = tuple(map(self.stored, arguments[len(positional) :]))
        elif len(arguments) > len(positional):
            self.fail(f"{name}() takes {len(positional)} arguments, and is given {len(arguments)}")
        named, others = [argument.arg for argument in (*own.args, *own.kwonlyargs)], dict[Hashable, object]()
        for key, value in keywords.items():
            if key in named and key in cells:
                self.fail(f"{name}() is given its argument {key!r} twice")
            if key not in named and not own.kwarg:
                self.fail(f"{name}() has no argument {key!r}")
            (cells if key in named else others)[key] = value
        if own.kwarg:
            cells[own.kwarg.arg] = self.new_dict(others)
        for key in (*positional, *named):
            if key not in cells:
                if key not in closure.defaults:
                    self.fail(f"{name}() needs a value for its argument {key!r}")
                cells[key] = closure.defaults[key]
        return cells

    def inlined(
        self, closure: Closure, arguments: Sequence[object], keywords: Keywords, is_main: bool = False
    ) -> object:
        routine, span, depth, held = closure.routine, self.span, len(self.frames), len(self.held)
        if isinstance(routine.obstacle, ast.expr):
            self.unsupported(routine.obstacle)
        if depth >= MAX_CALL_DEPTH:
            cause = f"calls are nested over {MAX_CALL_DEPTH} deep, or to a depth that depends on a draw"
            raise RefusalError(f"{cause}; write the recursion as a 'while' loop")
        frame = Frame(routine, closure.outer, closure.module, {})
        for key, value in self._arguments(closure, arguments, keywords).items():
            frame.cells[key] = self.stored(value, (frame, key)) if type(value) is Random else value
        self.created(frame, True)
        self.frames.append(frame)
        if is_main:
            self.main, frame.is_captured = frame, True
        try:
            if routine.returns_early:
                value = self.within(lambda region: self._body(routine, frame, region), dying=frame)
            else:
                value = self._body(routine, frame, None)
        finally:
            del self.frames[depth:], self.held[held:]
        if self.layers and not frame.is_captured:
            for key in (SIZE, *routine.names):
                self.layers[-1].pop((frame, key), None)
        self.span = span
        return value

    def _body(self, routine: Routine, frame: Frame, region: Region | None) -> object:
        last, held = routine.body[-1], len(self.held)
        try:
            if not isinstance(last, ast.Return):
                self.run(routine.body, Scope(frame, region))
                return None
            self.run(routine.body[:-1], Scope(frame, region))
            self.at(last)
            return self.value(last.value, frame) if last.value else None
        finally:
            del self.held[held:]


def _defaults(node: Function) -> dict[str, ast.expr]:
    own = node.args
    positional = [*own.posonlyargs, *own.args][len(own.posonlyargs) + len(own.args) - len(own.defaults) :]
    pairs = zip((*positional, *own.kwonlyargs), (*own.defaults, *own.kw_defaults), strict=True)
    return {argument.arg: default for argument, default in pairs if default}
