"""From a function that Python has made back to its tree."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import os
import sysconfig
import warnings
from types import CodeType, FunctionType, ModuleType

from exactprob.programs.core.statements import Source
from exactprob.programs.models.primitives import Model, Primitive, text_of
from exactprob.programs.models.trees import Function, Module, Spans
from exactprob.support.errors import InputError, Place


@functools.cache
def _is_installed(file: str) -> bool:
    folder = os.path.join(sysconfig.get_path("stdlib"), "")
    return file.startswith((folder, "<frozen")) or "site-packages" in file or "dist-packages" in file


def is_users(function: FunctionType) -> bool:
    """Whether a function is the user's own, as opposed to a library's. A library of models counts as the user's."""
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    if package != "exactprob" and not _is_installed(function.__code__.co_filename):
        return True
    return any(
        isinstance(own, Primitive) or (isinstance(own, ModuleType) and vars(own).get("Primitive") is Primitive)
        for own in list(function.__globals__.values())
    )


_module = functools.lru_cache(maxsize=8)(Module)


def _first_line(node: Function) -> int:
    return min(own.lineno for own in (node, *getattr(node, "decorator_list", ())))


def _holds(node: ast.Lambda, code: CodeType) -> bool:
    """Whether the instructions of a lambda come from a node's body."""
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    places = [((a or 0, c or 0), (b or 0, d or 0)) for a, b, c, d in code.co_positions() if d]
    return any(start <= first and last <= end for first, last in places) and all(last <= end for _, last in places)


def _fingerprint(code: CodeType) -> tuple[object, ...]:
    constants = {repr(own) for own in code.co_consts if not isinstance(own, CodeType | frozenset)}
    return code.co_name, code.co_firstlineno, code.co_varnames, code.co_names, constants, code.co_code


def _codes(code: CodeType) -> list[CodeType]:
    found = [code]
    for own in found:
        found += [inner for inner in own.co_consts if isinstance(inner, CodeType)]
    return found


class Sources:
    """The trees that one lowering has read, and the spans of their nodes."""

    def __init__(self) -> None:
        self.spans: Spans = {}
        self._modules: dict[str, Module | None] = {}
        self._nodes: dict[tuple[str, int], tuple[CodeType, Function | None]] = {}

    def adopt(self, model: Model) -> None:
        """Read a model's file as it was when the model was defined."""
        self._read(model.function.__code__.co_filename, model.text)

    def _read(self, file: str, text: str) -> None:
        if file not in self._modules:
            self._modules[file] = _module(Source(text, _shown(file))) if text else None

    def source_of(self, function: FunctionType) -> Source:
        module = self._modules.get(function.__code__.co_filename)
        return module.source if module else Source()

    def node_of(self, function: FunctionType, is_placed: bool = True) -> Function | None:
        """None if Python has not kept the text."""
        code = function.__code__
        if (key := (code.co_filename, id(code))) not in self._nodes:
            if code.co_filename not in self._modules:
                self._read(code.co_filename, text_of(function))
            module = self._modules[code.co_filename]
            node = self._found(module, code) if module else None
            if module and node:
                spans = module.prepared(node)
                self.spans.update(spans if is_placed else ())
            self._nodes[key] = code, node
        return self._nodes[key][1]

    @staticmethod
    def _found(module: Module, code: CodeType) -> Function | None:
        if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return None
        nodes = [own for own in module.functions if _first_line(own) == code.co_firstlineno]
        nodes = [own for own in nodes if getattr(own, "name", "<lambda>") == code.co_name]
        if len(nodes) > 1:
            nodes = [own for own in nodes if isinstance(own, ast.Lambda) and _holds(own, code)]
            nodes = sorted(nodes, key=lambda own: (own.lineno, own.col_offset))[-1:]
        if not nodes or _has_changed(module, nodes[0], code):
            cause = f"the text of {code.co_name}() has changed since Python read it; run or import it again"
            raise InputError(cause, Place(module.source.file, code.co_firstlineno))
        return nodes[0]


def _has_changed(module: Module, node: Function, code: CodeType) -> bool:
    # pytest rewrites asserts, and a notebook's cell cannot change.
    is_file = os.path.isfile(code.co_filename) and linecache.cache.get(code.co_filename, (0, 0))[1:2] != (None,)
    if not is_file or any(isinstance(own, ast.Assert) for own in ast.walk(node)):
        return False
    return _fingerprint(code) not in map(_fingerprint, _compiled(module.source.text))


@functools.lru_cache(maxsize=8)
def _compiled(text: str) -> list[CodeType]:
    with warnings.catch_warnings(action="ignore"):
        return _codes(compile(text, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True))


def _shown(file: str) -> str | None:
    return None if file.startswith("<model") else file
