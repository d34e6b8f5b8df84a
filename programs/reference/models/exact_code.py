"""A user's function compiled again, so that its literals and its arithmetic are exact."""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import math
import numbers
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from types import CellType, CodeType, FunctionType

from exactprob.programs.models.primitives import Model
from exactprob.support.errors import InputError

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow", ast.Mod: "mod"}


def whole_if_so(value: object) -> object:
    return value.numerator if type(value) is Fraction and value.denominator == 1 else value


def _operate(name: str, left: object, right: object) -> object:
    if isinstance(left, int) and isinstance(right, int | Fraction) and name.endswith(("truediv", "pow")):
        left = Fraction(left)
    if isinstance(result := getattr(operator, name)(left, right), complex):
        raise ValueError("a negative number has only whole powers")
    return whole_if_so(result)


def _hook(name: str, *arguments: ast.expr | str) -> ast.Call:
    given = [ast.Constant(own) if isinstance(own, str) else own for own in arguments]
    return ast.Call(ast.Name(f"exact {name}", ast.Load()), given, [])


class _Exactly(ast.NodeTransformer):
    def __init__(self, text: str) -> None:
        self.lines = [line.encode() for line in text.split("\n")]

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if type(node.value) is not float:
            return node
        written = self.lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode(errors="replace")
        is_placed = written.replace("_", "").replace(".", "").strip("0123456789") in ("", "e", "E", "e-", "E-", "e+")
        return _hook("decimal", written.replace("_", "") if written and is_placed else repr(node.value))

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return (
            _hook("operate", _OPERATORS[type(node.op)], node.left, node.right) if type(node.op) in _OPERATORS else node
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        target, name = node.target, f"i{_OPERATORS.get(type(node.op))}"
        if type(node.op) not in _OPERATORS or isinstance(target, ast.Attribute):
            return node
        if isinstance(target, ast.Name):
            return ast.copy_location(
                ast.Assign([target], _hook("operate", name, ast.Name(target.id, ast.Load()), node.value)), node
            )
        held = [ast.Name(f"exact {part}", ast.Load()) for part in ("owner", "key")]
        owner, key = (
            ast.NamedExpr(ast.Name(own.id, ast.Store()), part)
            for own, part in zip(held, (target.value, target.slice), strict=True)
        )
        value = _hook("operate", name, ast.Subscript(owner, key, ast.Load()), node.value)
        return ast.copy_location(ast.Assign([ast.Subscript(held[0], held[1], ast.Store())], value), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        """`observe(D(…) == v)` and `observe(D(…), v)` go to a hook, which can weigh the run instead of drawing."""
        self.generic_visit(node)
        if getattr(node.func, "id", getattr(node.func, "attr", None)) != "observe" or node.keywords:
            return node
        parts, form = node.args, "measured"
        if len(parts) == 1 and isinstance(test := parts[0], ast.Compare) and list(map(type, test.ops)) == [ast.Eq]:
            parts, form = [test.left, *test.comparators], "equal"
        if len(parts) != 2 or not isinstance(drawn := parts[0], ast.Call) or isinstance(parts[1], ast.Starred):
            return node
        postponed = ast.Call(ast.Name("exact postponed", ast.Load()), [drawn.func, *drawn.args], drawn.keywords)
        return _hook("observed", form, node.func, postponed, parts[1])


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@functools.lru_cache(maxsize=16)
def _compiled(text: str, file: str) -> tuple[ast.Module, list[CodeType], list[CodeType]]:
    """The exact tree, and the functions of a text as they were and as they are now."""
    tree = ast.fix_missing_locations(_Exactly(text).visit(ast.parse(text)))
    before, after = (compile(own, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True) for own in (text, tree))
    return tree, list(_codes(before)), list(_codes(after))


class _Globals(dict[str, object]):
    def __init__(self, originals: Mapping[str, object], world: World) -> None:
        super().__init__(world.hooks)
        self.originals, self.world = originals, world

    def __missing__(self, name: str) -> object:
        return self.world.exact(self.originals[name] if name in self.originals else vars(builtins)[name])


class World:
    """What a model sees outside itself, in exact numbers. After `reset` its lists and dicts are fresh copies."""

    def __init__(self, hooks: Mapping[str, object], symbol: Callable[[str], object]) -> None:
        decimal = functools.cache(lambda text: whole_if_so(Fraction(text)))
        self.hooks = {f"exact {name}": own for name, own in {"operate": _operate, "decimal": decimal, **hooks}.items()}
        self._symbol, self._texts = symbol, dict[str, str]()
        self._made: dict[int, tuple[object, object]] = {}
        self._plans: dict[FunctionType, tuple[CodeType, dict[str, CodeType]] | None] = {}

    def reset(self) -> None:
        self._made.clear()

    def exact(self, value: object) -> object:
        if isinstance(value, int | str):
            return value
        if id(value) not in self._made:
            self._made[id(value)] = value, self._converted(value)
        return self._made[id(value)][1]

    def _converted(self, value: object) -> object:
        if isinstance(value, Model):
            self._texts[value.function.__code__.co_filename] = value.text
            return self.exact(value.function)
        if isinstance(value, FunctionType):
            return self._function(value)
        if hasattr(value, "free_symbols") and hasattr(value, "subs"):
            return whole_if_so(
                Fraction(str(value.subs({own: str(self._symbol(own.name)) for own in value.free_symbols})))
            )
        if isinstance(value, numbers.Real):
            return (
                whole_if_so(Fraction(str(value)))
                if isinstance(value, numbers.Rational) or math.isfinite(value)
                else value
            )
        if type(value) in (list, tuple) and isinstance(value, list | tuple):
            return type(value)(map(self.exact, value))
        if type(value) is dict:
            return {self.exact(key): self.exact(entry) for key, entry in value.items()}
        return value

    def _plan(self, function: FunctionType) -> tuple[CodeType, dict[str, CodeType]] | None:
        """A function's exact code, and that of each default that is made of literals."""
        old, file = function.__code__, function.__code__.co_filename
        text = self._texts.get(file) or "".join(linecache.getlines(file))
        is_library = file.startswith((sys.prefix, sys.base_prefix)) or function.__module__ == Model.__module__
        if not text or (is_library and file not in self._texts):
            return None
        tree, before, after = _compiled(text, file)
        place = old.co_name, old.co_firstlineno
        was, now = ([own for own in codes if (own.co_name, own.co_firstlineno) == place] for codes in (before, after))
        same = [
            at for at, own in enumerate(was) if len(was) == 1 or list(own.co_positions()) == list(old.co_positions())
        ]
        if not same or len(was) != len(now):
            raise InputError(f"the text of {old.co_name}() has changed since Python read it; run or import it again")
        defaults = {}
        for node in ast.walk(tree):
            if (
                isinstance(node, ast.FunctionDef)
                and (node.name, min([node.lineno, *(own.lineno for own in node.decorator_list)])) == place
            ):
                arguments = node.args
                pairs = [*zip([*arguments.posonlyargs, *arguments.args][::-1], arguments.defaults[::-1], strict=False)]
                for argument, default in (*pairs, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
                    if default and all(own.id in self.hooks for own in ast.walk(default) if isinstance(own, ast.Name)):
                        defaults[argument.arg] = compile(ast.Expression(default), file, "eval")
        return now[same[0]], defaults

    def _function(self, function: FunctionType) -> object:
        if function not in self._plans:
            self._plans[function] = self._plan(function)
        if (plan := self._plans[function]) is None:
            return function
        code, literals = plan
        names = _Globals(function.__globals__, self)
        cells = {name: CellType() for name in code.co_freevars}
        made = FunctionType(code, names, function.__name__, None, tuple(cells.values()))
        self._made[id(function)] = function, made
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if cell != CellType():
                cells[name].cell_contents = self.exact(cell.cell_contents)

        def default(name: str, value: object) -> object:
            return eval(literals[name], names) if name in literals else self.exact(value)

        given = function.__defaults__ or ()
        made.__defaults__ = tuple(map(default, code.co_varnames[code.co_argcount - len(given) :], given))
        made.__kwdefaults__ = {name: default(name, own) for name, own in (function.__kwdefaults__ or {}).items()}
        return made
