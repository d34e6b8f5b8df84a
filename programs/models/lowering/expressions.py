"""The value of an expression of the source tree."""

from __future__ import annotations

import ast
import builtins as python_builtins
import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import NoReturn

from exactprob.programs.core.expressions import Expression, Variable, apply
from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.programs.models.lowering import builtins, containers, operations, outside
from exactprob.programs.models.lowering.arithmetic import negation
from exactprob.programs.models.lowering.machine import Machine
from exactprob.programs.models.lowering.merging import options_of
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    NUMBER_TYPES,
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    Action,
    Cells,
    Closure,
    DictValue,
    Frame,
    Item,
    Method,
    OneOf,
    Random,
    RandomRange,
    RandomSet,
    RefusalError,
    Stream,
    Unreadable,
    View,
    described,
    is_number,
    scalar,
)
from exactprob.programs.models.primitives import Primitive
from exactprob.programs.models.sources import is_users
from exactprob.programs.models.trees import UNSUPPORTED, Comprehension, Function, Routine
from exactprob.support.errors import suggestion

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@",
    ast.USub: "-", ast.UAdd: "+", ast.Invert: "~",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
_READY = NUMBER_TYPES | {Random, str}
_CONVERSIONS: dict[int, Callable[[object], object]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}


def _ends_in_display(call: ast.Call) -> bool:
    return bool(call.args) and type(call.args[-1]) is ast.List and ast.Starred not in map(type, call.args)


class Evaluator(Machine):
    """A node of the kind `ast.Name` is evaluated by the method `_on_Name`, and so on."""

    def __init__(self, settings: Mapping[str, object]) -> None:
        super().__init__(settings)
        self.spans = self.sources.spans
        self.routine = functools.cache(Routine.of)
        self.handlers: dict[type, Callable[..., object]] = {
            getattr(ast, name[4:]): getattr(self, name) for name in dir(self) if name.startswith("_on_")
        }

    @abstractmethod
    def closure(self, node: Function, frame: Frame) -> Closure: ...

    def at(self, node: ast.AST) -> None:
        """What is written from now on is placed at a node, unless that is one of the prelude's."""
        self.span = self.spans.get(node, self.span)

    def value(self, node: ast.expr, frame: Frame) -> object:
        return self.handlers.get(type(node), self.unsupported)(node, frame)

    def unsupported(self, node: ast.AST, _: object = None) -> NoReturn:
        self.at(node)
        raise RefusalError(UNSUPPORTED.get(type(node), "this is not supported in a model; compute it outside"))

    def test(self, node: ast.expr, frame: Frame) -> Expression:
        """1 where an expression is true, and otherwise 0."""
        if type(node) is ast.BoolOp:
            result = self.test(node.values[0], frame)
            for part in node.values[1:]:
                result = self.joined(result, type(node.op) is ast.And, functools.partial(self.test, part, frame))
            return result
        if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
            return negation(self.test(node.operand, frame))
        return operations.truth_of(self, self.value(node, frame))

    def joined(self, first: Expression, is_and: bool, second: Callable[[], Expression]) -> Expression:
        """A short circuit of two tests."""
        value = self._short_circuit(first, is_and, lambda: scalar(second(), "bool"), not is_and)
        return operations.truth_of(self, value)

    def _short_circuit(self, test: Expression, is_and: bool, second: Action, settled: object) -> object:
        then, otherwise = (second, lambda: settled) if is_and else (lambda: settled, second)
        return self.either(test, then, otherwise, inline_draws=True)

    def _hold(self, value: object) -> object:
        if type(value) not in SCALAR_TYPES:
            self.held.append(value)
        return value

    @staticmethod
    def owner(name: str, frame: Frame | None) -> Frame | None:
        while frame and name not in frame.routine.names:
            frame = frame.outer
        return frame

    def _on_Constant(self, node: ast.Constant, frame: Frame) -> object:
        return node.value

    def _on_Name(self, node: ast.Name, frame: Frame) -> object:
        name = node.id
        if type(value := frame.cells.get(name, UNBOUND)) in _READY:
            return value
        if (owner := self.owner(name, frame)) is None:
            return self._global(node, frame)
        value = owner.cells.get(name, UNBOUND)
        if value is UNBOUND or isinstance(value, OneOf | Unreadable):
            self.at(node)
            value = self._bound(value, f"the name {name!r} must have a value before it is used")
        return self._hold(value)

    def _bound(self, value: object, rule: str) -> object:
        if isinstance(value, Unreadable):
            raise RefusalError(value.reason)
        if value is UNBOUND:
            self.fail(rule)
        if not isinstance(value, OneOf) or not any(own is UNBOUND for own in value.options):
            return value
        at = next(at for at, own in enumerate(value.options) if own is UNBOUND)
        if not self.variables.is_excluded(value.selector, at, self.section):
            self.require(apply("!=", value.selector, at), rule)
        rest = OneOf(value.selector, (*value.options[:at], EXCLUDED, *value.options[at + 1 :]))
        return options_of(rest)[0] if len(options_of(rest)) == 1 else rest

    def _global(self, node: ast.Name, frame: Frame) -> object:
        if (value := frame.module.get(node.id, UNBOUND)) is UNBOUND:
            value = getattr(python_builtins, node.id, UNBOUND)
        if value is UNBOUND:
            self.at(node)
            self.fail(
                f"the name {node.id!r} is not defined{suggestion(node.id, [*frame.module, *frame.routine.names])}"
            )
        if callable(value) and not hasattr(value, "free_symbols"):
            return value
        self.at(node)
        return self.from_outside(value)

    def store(self, name: str, value: object, frame: Frame) -> None:
        owner = self.owner(name, frame)
        if owner is None:
            raise RefusalError(f"a model cannot change {name!r}, which is from outside; use a name of its own")
        if type(value) is Random:
            if (owner, name) in self.carried and type(value.expression) is Variable:
                # A copy keeps the source free to change, and so to stay one variable through the loop.
                self.assign(copy := self.variable((owner, name)), value.expression)
                value = Random(Variable(copy), value.sort, value.texts)
            else:
                value = self.stored(value, (owner, name))
        self.write(owner, name, value)

    def _on_NamedExpr(self, node: ast.NamedExpr, frame: Frame) -> object:
        self.store(node.target.id, self.value(node.value, frame), frame)
        return self._on_Name(node.target, frame)

    def _on_BinOp(self, node: ast.BinOp, frame: Frame) -> object:
        left, right = self.value(node.left, frame), self.value(node.right, frame)
        self.at(node)
        return operations.binary(self, SYMBOLS[type(node.op)], left, right)

    def _on_UnaryOp(self, node: ast.UnaryOp, frame: Frame) -> object:
        if type(node.op) is ast.Not:
            return scalar(self.test(node, frame), "bool")
        return operations.unary(self, SYMBOLS[type(node.op)], self.value(node.operand, frame))

    def _on_BoolOp(self, node: ast.BoolOp, frame: Frame) -> object:
        result, is_and = self.value(node.values[0], frame), type(node.op) is ast.And
        for part in node.values[1:]:
            if isinstance(result, Random) and result.sort == "bool":
                settled: object = not is_and
            elif isinstance(result, Random) and result.sort == "number":
                is_known = is_and or self.variables.is_binary(result.expression)
                result = result if is_known else self.stored(result)
                settled = int(not is_and) if is_known else result
            else:
                result = settled = self.stored(result)
            second = functools.partial(self.value, part, frame)
            result = self._short_circuit(operations.truth_of(self, result), is_and, second, settled)
        return self._hold(result)

    def _on_IfExp(self, node: ast.IfExp, frame: Frame) -> object:
        test = self.decided(self.test(node.test, frame))
        self.at(node)
        value = self.either(test, lambda: self.value(node.body, frame), lambda: self.value(node.orelse, frame))
        return self._hold(value)

    def _on_Compare(self, node: ast.Compare, frame: Frame) -> object:
        return self._comparison(node, 0, self.value(node.left, frame), frame)

    def _comparison(self, node: ast.Compare, at: int, left: object, frame: Frame) -> object:
        right, is_last = self.value(node.comparators[at], frame), at + 1 == len(node.ops)
        right = right if is_last else self.pinned(right)
        self.at(node)
        result = operations.compared(self, SYMBOLS[type(node.ops[at])], left, right)
        if is_last:
            return result
        test = operations.truth_of(self, result)
        return self.either(test, lambda: self._comparison(node, at + 1, right, frame), lambda: False, inline_draws=True)

    def spread(self, nodes: Sequence[ast.expr], frame: Frame, act: Callable[[list[object]], object]) -> object:
        """Act on the values of some expressions, of which those with a star give several."""
        values: list[object] = []
        for node in nodes:
            if type(node) is ast.Starred:
                source, rest = self.value(node.value, frame), nodes[len(values) + 1 :]
                break
            values.append(self.value(node, frame))
        else:
            return act(values)
        return containers.with_entries(
            self, source, lambda own: self.spread(rest, frame, lambda more: act(values + own + more))
        )

    def _on_Tuple(self, node: ast.Tuple, frame: Frame) -> object:
        return self.spread(node.elts, frame, lambda values: tuple(map(self.stored, values)))

    def _on_List(self, node: ast.List, frame: Frame) -> object:
        return self.spread(node.elts, frame, self.new_list)

    def _on_Set(self, node: ast.Set, frame: Frame) -> object:
        return self.spread(node.elts, frame, lambda values: self.call(set, [tuple(map(self.stored, values))], {}))

    def _on_Dict(self, node: ast.Dict, frame: Frame) -> object:
        made = self.new_dict({})
        for key, entry in zip(node.keys, node.values, strict=True):
            pairs = ((self.stored(self.value(key, frame)), self.stored(self.value(entry, frame))),) if key else None
            self.call(Method(made, "update"), [pairs or self.value(entry, frame)], {})
        return made

    def _on_Slice(self, node: ast.Slice, frame: Frame) -> object:
        return slice(*(own and self.stored(self.value(own, frame)) for own in (node.lower, node.upper, node.step)))

    def _on_Subscript(self, node: ast.Subscript, frame: Frame) -> object:
        owner, index = self.value(node.value, frame), self.value(node.slice, frame)
        self.at(node)
        if isinstance(value := containers.entry_at(self, owner, index), Unreadable):
            raise RefusalError(value.reason)
        return self._hold(value)

    def _on_Attribute(self, node: ast.Attribute, frame: Frame) -> object:
        owner = self.value(node.value, frame)
        self.at(node)
        return self.split(owner, lambda own: self.attribute(own, node.attr))

    def attribute(self, owner: object, name: str) -> object:
        if name in builtins.METHODS.get(type(owner), ()):
            return Method(owner, name)
        if isinstance(owner, Cells | Closure | Stream | RandomSet | RandomRange | View) or type(owner) is tuple:
            raise RefusalError(f"{name!r} is not supported on {described(owner)} in a model; write it as a loop")
        if isinstance(owner, Random) or is_number(owner):
            if name in ("numerator", "denominator") and not isinstance(owner, Random):
                return self.entered(getattr(owner, name))
            kinds = (str,) if getattr(owner, "sort", None) == "text" else (int, float)
            if any(callable(getattr(kind, name, None)) for kind in kinds):
                return Method(self.stored(owner), name)
            return outside.evaluated(self, getattr, [owner, name])
        getter = getattr(getattr(type(owner), name, None), "fget", None)
        if isinstance(getter, FunctionType) and is_users(getter):
            return self.call(getter, [owner], {})
        try:
            value = getattr(owner, name)
        except Exception as error:
            self.fail(f"{type(error).__name__}: {error}")
        return value if callable(value) and not hasattr(value, "free_symbols") else self.borrowed(value)

    def _on_Call(self, node: ast.Call, frame: Frame) -> object:
        function = self.value(node.func, frame)

        def with_arguments(arguments: list[object]) -> object:
            keywords: dict[str, object] = {}
            for own in node.keywords:
                value = self.value(own.value, frame)
                more = {own.arg: value} if own.arg else self._named(value)
                if repeated := more.keys() & keywords.keys():
                    self.fail(f"the argument {min(repeated)!r} is given twice")
                keywords |= more
            self.at(node)
            return self.call(function, arguments, keywords)

        if function is sum and not node.keywords and [ast.ListComp] == list(map(type, node.args)):
            # Nothing else can see this list, and a sum can go through a range that a list could not hold.
            return with_arguments([self.handlers[ast.GeneratorExp](node.args[0], frame)])
        if type(function) is Primitive and function.name in DISTRIBUTIONS and _ends_in_display(node):
            # No name can refer to this list, so its entries need no variables.
            first = [self.value(own, frame) for own in node.args[:-1]]
            last = getattr(node.args[-1], "elts", ())
            return self.spread(last, frame, lambda own: with_arguments([*first, tuple(map(self.pinned, own))]))
        return self._hold(self.spread(node.args, frame, with_arguments))

    def _named(self, value: object) -> dict[str, object]:
        pairs = self.call(dict, [value], {})
        assert isinstance(pairs, DictValue | OneOf)
        if not isinstance(pairs, DictValue) or not all(isinstance(key, str) for key in pairs.order):
            raise RefusalError("what follows ** must be one dict whose keys are text")
        return {str(key): pairs.cells[key] for key in pairs.order}

    def _on_Lambda(self, node: ast.Lambda, frame: Frame) -> object:
        return self.closure(node, frame)

    def _on_JoinedStr(self, node: ast.JoinedStr, frame: Frame) -> object:
        return outside.evaluated(self, "".join, [tuple(self.stored(self.value(own, frame)) for own in node.values)])

    def _on_FormattedValue(self, node: ast.FormattedValue, frame: Frame) -> object:
        value = self.value(node.value, frame)
        if node.conversion in _CONVERSIONS:
            value = outside.evaluated(self, _CONVERSIONS[node.conversion], [value])
        return outside.evaluated(self, format, [value, self.value(node.format_spec, frame) if node.format_spec else ""])

    def unpacked(self, target: ast.Tuple | ast.List, value: object) -> tuple[object, ...]:
        """One value for each part of a target."""
        count = len(target.elts)
        if type(value) is tuple and len(value) == count and ast.Starred not in map(type, target.elts):
            return value
        star = next((at for at, own in enumerate(target.elts) if type(own) is ast.Starred), None)

        def parts(entries: list[object]) -> object:
            if len(entries) != count if star is None else len(entries) < count - 1:
                self.fail(f"{len(entries)} values cannot be unpacked into {count} names")
            if star is None:
                return tuple(entries)
            end = len(entries) - (count - 1 - star)
            return *entries[:star], self.new_list(entries[star:end]), *entries[end:]

        found = containers.with_entries(self, value, parts)
        assert isinstance(found, tuple)
        return found

    def _name_items(self, target: ast.expr, value: object, frame: Frame) -> None:
        """A comprehension's names need no record, since each item sets them anew."""
        if not isinstance(target, (ast.Tuple, ast.List)):
            self.unsupported(target)
        for part, own in zip(target.elts, self.unpacked(target, value), strict=True):
            if type(part := part.value if type(part) is ast.Starred else part) is ast.Name:
                frame.cells[part.id] = own
            else:
                self._name_items(part, own, frame)

    def _produced(
        self, node: Comprehension, clause: int, found: Iterator[Item], outer: Expression, frame: Frame
    ) -> Iterator[Item]:
        own, is_last = node.generators[clause], clause + 1 == len(node.generators)
        for guard, item in found:
            self.step()
            guard = guard if type(outer) is int else apply("and", outer, guard)
            earlier = frame.cells.copy() if type(guard) is not int and frame.routine.has_closures else None
            if type(own.target) is ast.Name:
                frame.cells[own.target.id] = self.stored(item)
            elif type(guard) is int and guard:
                self._name_items(own.target, item, frame)
            elif self.only_if(guard, functools.partial(self._name_items, own.target, item, frame)) is EXCLUDED:
                continue
            for name in frame.routine.names & earlier.keys() if earlier else ():
                # A closure sees the last item that there was.
                frame.cells[name] = self.stored(self.choose(guard, frame.cells[name], (earlier or {})[name]))
            for condition in own.ifs:
                guard = self.joined(guard, True, functools.partial(self.test, condition, frame))
                guard = self.without_draws(guard) if is_last else self.bind(guard)
            if type(guard) is int and not guard:
                continue
            if not is_last:
                source = self.only_if(guard, functools.partial(self._source, node.generators[clause + 1], guard, frame))
                if source is not EXCLUDED:
                    yield from self._produced(node, clause + 1, containers.items(self, source), guard, frame)
            elif type(guard) is int:
                yield guard, self._element(node, frame)
            elif (element := self.only_if(guard, functools.partial(self._element, node, frame))) is not EXCLUDED:
                yield operations.truth_of(self, scalar(guard)), element

    def _source(self, clause: ast.comprehension, guard: Expression, frame: Frame) -> object:
        """Under a random guard an iterator is read at once, since later on the guard would not hold."""
        source = self.value(clause.iter, frame)
        return source if type(guard) is int else containers.collected(self, containers.items(self, source))

    def _element(self, node: Comprehension, frame: Frame) -> object:
        if isinstance(node, ast.DictComp):
            return self.stored(self.value(node.key, frame)), self.stored(self.value(node.value, frame))
        return self.value(node.elt, frame)

    def _comprehension(self, node: Comprehension, frame: Frame, maker: object) -> object:
        if any(own.is_async for own in node.generators):
            self.unsupported(node)

        def over(source: object) -> object:
            inner = Frame(self.routine(node), frame, frame.module, {SIZE: True})
            found = self._produced(node, 0, containers.items(self, source), 1, inner)
            stream = Stream(found, (source, inner), self.loop)
            if maker is None:
                if isinstance(source, RandomRange):
                    stream.counted = source, lambda item: self._produced(node, 0, iter([(1, item)]), 1, inner)
                frame.capture()
                return stream
            self.held.append(stream)
            return self.call(maker, [stream], {})

        return self.split(self.value(node.generators[0].iter, frame), over)

    def _on_GeneratorExp(self, node: ast.GeneratorExp, frame: Frame) -> object:
        return self._comprehension(node, frame, None)

    def _on_ListComp(self, node: ast.ListComp, frame: Frame) -> object:
        return self._comprehension(node, frame, list)

    def _on_SetComp(self, node: ast.SetComp, frame: Frame) -> object:
        return self._comprehension(node, frame, set)

    def _on_DictComp(self, node: ast.DictComp, frame: Frame) -> object:
        return self._comprehension(node, frame, dict)
