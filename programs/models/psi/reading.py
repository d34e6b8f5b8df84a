"""From a PSI program's text to a core program."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from exactprob.notation.containers import Numbers, exact_numbers
from exactprob.programs.core.statements import Program, Source
from exactprob.programs.models.lowering.calls import Lowering
from exactprob.programs.models.lowering.results import placing_errors, program_of
from exactprob.programs.models.lowering.values import Closure
from exactprob.programs.models.psi import library
from exactprob.programs.models.psi.parser import Parser, call, function_node
from exactprob.programs.models.psi.scopes import top_level
from exactprob.programs.models.trees import Routine, Spans, check_depth, check_size, constant
from exactprob.support.errors import InputError, Place, suggestion
from exactprob.support.files import plain_lines


def _divisions(value: ast.expr) -> list[ast.Call]:
    """The divisions that arithmetic alone leads to, by anything but a literal other than 0."""
    found, pending = [], [value]
    while pending:
        if isinstance(node := pending.pop(), ast.UnaryOp) and not isinstance(node.op, ast.Not):
            pending.append(node.operand)
        elif (
            isinstance(node, ast.Call) and (operator := getattr(node.func, "value", None)) in library.OPERATORS.values()
        ):
            pending += node.args
            if operator in library.UNCHECKED and not getattr(node.args[1], "value", 0):
                found.append(node)
    return found


def _is_defined(name: str, context: ast.expr_context) -> ast.Name:
    return ast.Name(f"{name}#is defined", context)


class _DeferredDivisions(ast.NodeTransformer):
    """A division by 0 whose value is given a name is an error only where that name is read.

    Each such name has a second one, which says whether its divisors were other than 0.
    """

    def __init__(self, tree: ast.AST, spans: Spans) -> None:
        assignments = (own for own in ast.walk(tree) if isinstance(own, ast.Assign) and _divisions(own.value))
        self.names = {own.targets[0].id for own in assignments if isinstance(own.targets[0], ast.Name)}
        self.spans, self.divisors = spans, 0

    def _defined(self, targets: list[ast.AST]) -> list[ast.stmt]:
        names = [getattr(own, "id", None) or getattr(own, "arg", None) for node in targets for own in ast.walk(node)]
        return [ast.Assign([_is_defined(own, ast.Store())], constant(True)) for own in names if own in self.names]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self.names or not isinstance(node.ctx, ast.Load):
            return node
        checked = call(library.CHECKED, _is_defined(node.id, ast.Load()), constant(node.id.partition("#")[0]), node)
        self.spans.update({checked: self.spans[node]} if node in self.spans else {})
        return checked

    def visit_FunctionDef(self, node: ast.FunctionDef) -> list[ast.stmt]:
        self.generic_visit(node)
        node.body[:0] = self._defined([node.args])
        return [node, *self._defined([ast.Name(node.name)])]

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        node.body[:0] = self._defined([node.target])
        return node

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        target, tests = node.targets[0], list[ast.expr]()
        divisions = _divisions(node.value) if isinstance(target, ast.Name) else []
        self.generic_visit(node)
        if not divisions or not isinstance(target, ast.Name):
            return [node, *self._defined([target])]
        for division in divisions:
            division.func = constant(library.UNCHECKED[vars(division.func)["value"]])
            if not isinstance(divisor := division.args[1], ast.Name):
                self.divisors += 1
                division.args[1] = ast.NamedExpr(ast.Name(f"#divisor {self.divisors}", ast.Store()), divisor)
                divisor = ast.Name(f"#divisor {self.divisors}", ast.Load())
            tests.append(ast.Compare(divisor, [ast.NotEq()], [constant(0)]))
        node.targets = [ast.Tuple([target, _is_defined(target.id, ast.Store())], ast.Store())]
        node.value = ast.Tuple([node.value, ast.BoolOp(ast.And(), tests)], ast.Load())
        return [node]


def _as_arrays(numbers: Numbers, name: str) -> object:
    if numbers is None:
        raise InputError(f"the data {name} has a missing value, which a PSI program cannot hold")
    return tuple(_as_arrays(own, name) for own in numbers) if isinstance(numbers, list) else numbers


def lower_psi(
    text: str,
    file: str | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    data: Mapping[str, object] | None = None,
) -> Program:
    """The program of `main`. Each of its arguments is given by `data`, or else is a parameter.

    >>> lower_psi("def main(){ x := flip(1/2); return x; }").returned
    ('x',)
    """
    source, machine, data = Source(plain_lines(text), file), Lowering(settings or {}), data or {}
    check_size(source)
    with placing_errors(machine):
        parser = Parser(source)
        body = parser.program()
        main = next((own for own in body if isinstance(own, ast.FunctionDef) and own.name == top_level("main")), None)
        if main is None:
            raise InputError("a PSI program needs a function 'main'", Place(file))
        tree = function_node("program", (), [*body, ast.Return(ast.Name(main.name, ast.Load()))])
        check_depth(tree, parser.spans)
        if (deferred := _DeferredDivisions(tree, parser.spans)).names:
            deferred.generic_visit(tree)
        machine.spans.update(parser.spans)
    names = [own.arg for own in main.args.args]
    for name in sorted(data.keys() - names):
        raise InputError(f"main has no argument {name!r}{suggestion(name, names)}", Place(file))

    def run() -> object:
        given = [
            _as_arrays(exact_numbers(data[own], own), own) if own in data else machine.declared(own) for own in names
        ]
        closure = machine.inlined(Closure(Routine.of(tree), None, {}, {}), (), {})
        assert isinstance(closure, Closure)
        return machine.inlined(closure, given, {}, is_main=True)

    return program_of(machine, Routine.of(main), run, source)
