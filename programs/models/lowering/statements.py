"""The effect of a statement of the source tree."""

from __future__ import annotations

import ast
import functools
import importlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exactprob.programs.core.expressions import Expression, Variable, apply, truth
from exactprob.programs.models.lowering import containers, for_loops, loops, operations, outside
from exactprob.programs.models.lowering.arithmetic import settled
from exactprob.programs.models.lowering.expressions import SYMBOLS, Evaluator
from exactprob.programs.models.lowering.paths import Region
from exactprob.programs.models.lowering.values import (
    SIZE,
    UNBOUND,
    Frame,
    ListValue,
    OneOf,
    Random,
    RefusalError,
    described,
)
from exactprob.programs.models.trees import LoopShape

# How far the statements after an early exit may sink into the arm that goes on.
_DEEPEST_SINKING = 6


class Scope(NamedTuple):
    """A frame, and the regions that `return`, `break` and `continue` leave."""

    frame: Frame
    function: Region | None = None
    loop: Region | None = None
    this_pass: Region | None = None


class Executor(Evaluator):
    def __init__(self, settings: Mapping[str, object]) -> None:
        super().__init__(settings)
        self._shape = functools.cache(LoopShape.of)

    def run(self, block: Sequence[ast.stmt], scope: Scope) -> None:
        anchor, held = self.anchor(), len(self.held)
        for node in block:
            self.step()
            self.at(node)
            self.compared_missing = False
            self.handlers.get(type(node), self.unsupported)(node, scope)
            del self.held[held:]
            if self.section.depth > anchor.section.depth + _DEEPEST_SINKING:
                self.rejoin(anchor)

    def _on_Pass(self, node: ast.Pass, scope: Scope) -> None:
        pass

    _on_Nonlocal = _on_Pass

    def _on_Global(self, node: ast.Global, scope: Scope) -> None:
        if any(self.owner(name, scope.frame) for name in node.names):
            self.unsupported(node)

    def _on_Expr(self, node: ast.Expr, scope: Scope) -> None:
        self.value(node.value, scope.frame)

    def assign_to(self, target: ast.expr, value: object, frame: Frame) -> None:
        if type(target) is ast.Name:
            self.store(target.id, value, frame)
        elif isinstance(target, ast.Tuple | ast.List):
            self.held.append(values := self.unpacked(target, value))
            for part, own in zip(target.elts, values, strict=True):
                self.assign_to(part.value if type(part) is ast.Starred else part, own, frame)
        elif isinstance(target, ast.Subscript):
            owner, index = self.value(target.value, frame), self.value(target.slice, frame)
            self.at(target)
            containers.set_entry(self, owner, index, value)
        else:
            raise RefusalError("a model cannot set an attribute; keep what changes in a name, a list or a dict")

    def _on_Assign(self, node: ast.Assign, scope: Scope) -> None:
        frame, held, (first, *others) = scope.frame, len(self.held), node.targets
        if not others and _is_parallel(first, node.value):
            self._assign_in_parallel(getattr(first, "elts", ()), getattr(node.value, "elts", ()), frame)
            return
        value = self.value(node.value, frame)
        self.at(node)
        if others:
            value = self.stored(value, (frame, first.id) if type(first) is ast.Name else None)
        for target in node.targets:
            self.assign_to(target, value, frame)
        if type(value) is OneOf and type(first) is ast.Name and (owner := self.owner(first.id, frame)):
            del self.held[held:]
            self.compacted((owner, first.id))

    def _assign_in_parallel(self, targets: Sequence[ast.Name], nodes: Sequence[ast.expr], frame: Frame) -> None:
        """`a, b = x, y`: a value goes straight to its name, unless it reads what an earlier one replaces."""
        values = [self.value(node, frame) for node in nodes]
        replaced: set[str] = set()
        for at, target in enumerate(targets):
            if isinstance(own := values[at], Random) and not replaced.isdisjoint(
                getattr(own.expression, "variables", ())
            ):
                values[at] = self.stored(own)
            if isinstance(old := frame.cells.get(target.id), Random) and isinstance(old.expression, Variable):
                replaced.add(old.expression.name)
        for target, value in zip(targets, values, strict=True):
            self.store(target.id, value, frame)

    def _on_AnnAssign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign_to(node.target, self.value(node.value, scope.frame), scope.frame)

    def _on_AugAssign(self, node: ast.AugAssign, scope: Scope) -> None:
        frame, target = scope.frame, node.target

        def updated(old: object) -> object:
            right = self.value(node.value, frame)
            self.at(node)
            return operations.binary(self, SYMBOLS[type(node.op)], old, right, in_place=True)

        if not isinstance(target, ast.Subscript):
            self.assign_to(target, updated(self.value(target, frame)), frame)
            return
        owner, index = self.value(target.value, frame), self.stored(self.value(target.slice, frame))
        self.held.append(old := containers.entry_at(self, owner, index))
        containers.set_entry(self, owner, index, updated(old))

    def _on_Delete(self, node: ast.Delete, scope: Scope) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.value(target, scope.frame)
                self.store(target.id, UNBOUND, scope.frame)
            elif isinstance(target, ast.Subscript):
                containers.delete_entry(
                    self, self.value(target.value, scope.frame), self.value(target.slice, scope.frame)
                )
            else:
                self.unsupported(target)

    def _guard(self, node: ast.expr, frame: Frame) -> Expression:
        """A test, after which nothing that it read is referred to."""
        held = len(self.held)
        test = self.test(node, frame)
        del self.held[held:]
        return self.decided(test)

    def _on_If(self, node: ast.If, scope: Scope) -> None:
        test = self._guard(node.test, scope.frame)
        self.at(node)
        self.either(test, lambda: self.run(node.body, scope), lambda: self.run(node.orelse, scope))

    def _one_pass(self, node: ast.For | ast.While, scope: Scope, loop: Region | None) -> None:
        if self._shape(node).continues:
            self.within(lambda region: self.run(node.body, Scope(scope.frame, scope.function, loop, region)))
        else:
            self.run(node.body, Scope(scope.frame, scope.function, loop))

    def _on_While(self, node: ast.While, scope: Scope) -> None:
        shape, guard = self._shape(node), node.test
        parts = guard.values if isinstance(guard, ast.BoolOp) and isinstance(guard.op, ast.And) else [guard]

        def test() -> tuple[Expression, bool]:
            counted: list[bool] = []

            def part_test(part: ast.expr) -> Expression:
                own = self._guard(part, scope.frame)
                counted.append(isinstance(own, int) and isinstance(part, ast.Compare))
                return own

            result: Expression = 1
            for part in parts:
                result = self.joined(result, True, functools.partial(part_test, part))
            self.at(node)
            return result, any(counted)

        body = functools.partial(self._one_pass, node, scope)
        loops.run_while(
            self, loops.Loop(test, body, lambda: self.run(node.orelse, scope), shape.breaks or shape.returns)
        )

    def _on_For(self, node: ast.For, scope: Scope) -> None:
        shape, frame = self._shape(node), scope.frame
        reads_target = not isinstance(node.target, ast.Name) or node.target.id in frame.routine.reads
        loop = for_loops.Each(
            lambda item: self.assign_to(node.target, item, frame),
            functools.partial(self._one_pass, node, scope),
            lambda: self.run(node.orelse, scope),
            shape.breaks or shape.returns,
            reads_target,
        )
        self.held.append(source := self.value(node.iter, frame))
        self.at(node)
        self.split(source, lambda own: for_loops.run_for(self, own, loop))

    def _leave(self, region: Region | None, value: object = None) -> None:
        if region is None:
            raise RefusalError("'break' and 'continue' belong in a loop")
        self.leave(region, value)

    def _on_Break(self, node: ast.Break, scope: Scope) -> None:
        self._leave(scope.loop)

    def _on_Continue(self, node: ast.Continue, scope: Scope) -> None:
        self._leave(scope.this_pass)

    def _on_Return(self, node: ast.Return, scope: Scope) -> None:
        self._leave(scope.function, self.value(node.value, scope.frame) if node.value else None)

    def _on_Assert(self, node: ast.Assert, scope: Scope) -> None:
        test = settled(self, self.test(node.test, scope.frame))
        self.at(node)
        self.require(test, "an assertion must hold" + _message(node.msg))

    def _on_Raise(self, node: ast.Raise, scope: Scope) -> None:
        raised = node.exc
        kind, given = (raised.func, raised.args) if isinstance(raised, ast.Call) else (raised, [])
        self.fail(f"the model raises {getattr(kind, 'id', 'an exception')}{_message(given[0] if given else None)}")

    def _on_FunctionDef(self, node: ast.FunctionDef, scope: Scope) -> None:
        decorators = [self.value(own, scope.frame) for own in node.decorator_list]
        function: object = self.closure(node, scope.frame)
        for decorator in reversed(decorators):
            function = self.call(decorator, [function], {})
        self.store(node.name, function, scope.frame)

    def _on_Import(self, node: ast.Import, scope: Scope) -> None:
        for own in node.names:
            module = self._imported(own.name)
            top = own.name.partition(".")[0]
            self.store(own.asname or top, module if own.asname else self._imported(top), scope.frame)

    def _on_ImportFrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        if node.level or not node.module:
            self.unsupported(node)
        module = outside.evaluated(self, __import__, [node.module, None, None, tuple(own.name for own in node.names)])
        for own in node.names:
            self.store(own.asname or own.name, self.attribute(module, own.name), scope.frame)

    def _imported(self, name: str) -> object:
        return outside.evaluated(self, importlib.import_module, [name])

    def _on_Match(self, node: ast.Match, scope: Scope) -> None:
        self.held.append(subject := self.stored(self.value(node.subject, scope.frame)))

        def from_case(at: int) -> None:
            if at == len(node.cases):
                return
            case = node.cases[at]
            test = self._matches(case.pattern, subject, scope.frame)
            if (guard := case.guard) is not None:
                test = self.joined(test, True, lambda: self.test(guard, scope.frame))
            self.either(test, lambda: self.run(case.body, scope), lambda: from_case(at + 1))

        from_case(0)

    def _matches(self, pattern: ast.pattern, subject: object, frame: Frame) -> Expression:
        names: dict[str, object] = {}
        test = self._pattern_test(pattern, subject, frame, names)
        test = truth(self.bind(test)) if names else test
        for name, value in names.items():
            self.either(test, functools.partial(self.store, name, value, frame), lambda: None)
        return test

    def _pattern_test(
        self, pattern: ast.pattern, subject: object, frame: Frame, names: dict[str, object]
    ) -> Expression:
        if isinstance(pattern, ast.MatchValue):
            return operations.truth_of(self, operations.equal(self, subject, self.value(pattern.value, frame)))
        if isinstance(pattern, ast.MatchSingleton):
            return operations.truth_of(self, operations.identical(self, subject, pattern.value))
        if isinstance(pattern, ast.MatchAs):
            if pattern.name:
                names[pattern.name] = subject
            return self._pattern_test(pattern.pattern, subject, frame, names) if pattern.pattern else 1
        if isinstance(pattern, ast.MatchOr):
            inner: dict[str, object] = {}
            tests = [self._pattern_test(own, subject, frame, inner) for own in pattern.patterns]
            if not inner:
                return apply("or", *tests)
        elif isinstance(pattern, ast.MatchSequence) and not any(isinstance(p, ast.MatchStar) for p in pattern.patterns):
            if isinstance(subject, ListValue) and isinstance(subject.cells[SIZE], int):
                subject = tuple(subject.entries())
            elif isinstance(subject, tuple) and type(subject) is not tuple:
                subject = tuple(map(self.borrowed, subject))
            if isinstance(subject, Random | int | str | None):
                return 0
            if isinstance(subject, tuple):
                pairs = zip(pattern.patterns, subject, strict=False)
                is_as_long = int(len(subject) == len(pattern.patterns))
                return is_as_long and apply("and", 1, *(self._pattern_test(*pair, frame, names) for pair in pairs))
        raise RefusalError(f"this pattern is not supported on {described(subject)}; use 'if' and 'elif'")


def _is_parallel(target: ast.expr, value: ast.expr) -> bool:
    if not (type(target) is ast.Tuple and type(value) is ast.Tuple and len(target.elts) == len(value.elts)):
        return False
    return all(type(own) is ast.Name for own in target.elts) and all(type(own) is not ast.Starred for own in value.elts)


def _message(node: ast.expr | None) -> str:
    return f" ({node.value})" if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
