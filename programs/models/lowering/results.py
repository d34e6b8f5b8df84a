"""The end of a model: its results and its local names become variables that users can ask about."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.programs.core.expressions import Expression, Variable, apply
from exactprob.programs.core.statements import Program, Source
from exactprob.programs.models.lowering import containers
from exactprob.programs.models.lowering.calls import Lowering
from exactprob.programs.models.lowering.finishing import Finisher
from exactprob.programs.models.lowering.merging import options_of, selected
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    SIZE,
    DictValue,
    ListValue,
    OneOf,
    PathEnded,
    Random,
    RefusalError,
    described,
    expression_of,
    is_number,
    is_text,
)
from exactprob.programs.models.trees import Routine, within
from exactprob.support.errors import ExactProbError, InputError, LimitError, Place, suggestion
from exactprob.support.limits import MAX_NESTING

# Enough for the stated limits on calls and on nesting. These frames are Python's alone, and use no C stack.
_RECURSION_LIMIT = 12_000


class Result(NamedTuple):
    key: Hashable
    name: str
    value: Expression


@contextmanager
def placing_errors(machine: Lowering) -> Iterator[None]:
    """Give each error the place at which the machine stands."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    except ExactProbError as error:
        raise error.locate(machine.span.place) from None
    except RecursionError:
        raise LimitError("the model is nested too deeply here; use a loop", machine.span.place) from None
    finally:
        # Of several threads, only the one that raised the limit puts it back.
        if limit < _RECURSION_LIMIT:
            sys.setrecursionlimit(limit)


def scalar_result(machine: Lowering, value: object) -> Expression:
    rule = "a result must be a number or text"
    if is_number(value) or is_text(value):
        return expression_of(value)
    if not isinstance(value, OneOf):
        hint = "; does the model end with 'return'?" if value is None else ""
        raise RefusalError(f"{rule}, or a tuple, list or dict of them, not {described(value)}{hint}")
    entries: list[Expression | None] = []
    for at, option in enumerate(value.options):
        is_scalar = is_number(option) or is_text(option) or isinstance(option, OneOf)
        entries.append(scalar_result(machine, option) if is_scalar else None)
        if not is_scalar and option is not EXCLUDED:
            machine.require(apply("!=", value.selector, at), f"{rule}, not {described(option)}")
    if all(own is None for own in entries):
        raise RefusalError("the shape of the result depends on a draw; return the same keys or length on every run")
    return selected(value.selector, entries)


def _parts(machine: Lowering, value: object) -> Mapping[Hashable, object] | None:
    """The entries of a result that is a container, by key or position."""
    if isinstance(value, OneOf):
        shapes = {tuple(_parts(machine, own) or ()) for own in options_of(value)}
        if len(shapes) > 1:
            return None

        def part(key: Hashable) -> object:
            return machine.split(value, lambda own: (_parts(machine, own) or {})[key])

        return {key: part(key) for key in shapes.pop()} or None
    if isinstance(value, DictValue):
        return {key: value.cells[key] for key in value.order}
    if isinstance(value, ListValue) and isinstance(value.cells[SIZE], Random):
        raise RefusalError("the length of the result depends on a draw; return its len(), or pad it")
    if isinstance(value, ListValue | tuple | range) or hasattr(value, "__array__"):
        return dict(enumerate(item for _, item in containers.items(machine, value)))
    return None


def _results(
    machine: Lowering, value: object, name: str, node: ast.expr | None, keys: tuple[Hashable, ...]
) -> Iterator[Result]:
    if len(keys) > MAX_NESTING:
        raise LimitError(f"the result is nested over {MAX_NESTING} deep")
    if (parts := _parts(machine, value)) is None:
        yield Result(keys[0] if len(keys) == 1 else keys, name, scalar_result(machine, value))
        return
    written = (
        node.elts if isinstance(node, ast.Tuple | ast.List) and len(node.elts) == len(parts) else [None] * len(parts)
    )
    if ast.Starred in map(type, written):
        written = [None] * len(parts)
    for (key, part), own in zip(parts.items(), written, strict=True):
        if not (inner := _written_name(own)):
            inner = key if isinstance(key, str) and not keys and key[:1] not in "#" else f"{name}[{key!r}]"
        yield from _results(machine, part, inner, own, (*keys, key))


def _written_name(node: ast.expr | None) -> str | None:
    """A reader may have renamed a name after a `#`, or wrapped it in a check."""
    if isinstance(node, ast.Call) and getattr(getattr(node.func, "value", None), "is_check", False):
        node = node.args[-1]
    return node.id.partition("#")[0] if isinstance(node, ast.Name) else None


def _returned_node(routine: Routine) -> ast.expr | None:
    """What the model returns, if every `return` is written alike."""
    nodes = [own.value for own in within(routine.body) if isinstance(own, ast.Return) and own.value]
    return nodes[0] if len(nodes) == 1 or len({ast.dump(own) for own in nodes}) == 1 else None


def finished(machine: Lowering, finals: Mapping[str, Expression]) -> Finisher:
    """The statements, ending with each of some names holding its value."""
    variables = {name: machine.variables.fresh(name) for name in finals}
    for name, value in finals.items():
        machine.assign(variables[name], value)
        if isinstance(value, Variable) and machine.variables.homes.get(value.name) == name:
            # Its home has the same value as before.
            machine.write(machine.holders, name, value.name)
    return Finisher(machine.root, machine.variables, variables)


def program_of(machine: Lowering, routine: Routine, run: Callable[[], object], source: Source) -> Program:
    """The program that a call of a model's main function writes."""
    results, finals = [Result((), "result", 0)], dict[str, Expression]()
    with placing_errors(machine):
        machine.at(routine.node)
        with suppress(PathEnded):
            value, node = run(), _returned_node(routine)
            machine.at(node or routine.node)
            cells = machine.main.cells if machine.main else {}
            finals = {
                name: expression_of(own)
                for name, own in cells.items()
                if isinstance(name, str) and isinstance(own, (Random, int, str, mpq)) and "#" not in name
            }
            name = _written_name(node) or _unused("result", routine)
            results = list(_results(machine, value, name, node, ()))
            if not results:
                raise RefusalError("the model returns an empty container; return at least one value")
        returned: dict[str, Expression] = {}
        for own in results:
            name = own.name
            while name in returned:
                name += "'"
            returned[name] = own.value
        machine.section = machine.root
        body = finished(machine, finals | returned).body
    for name in sorted(machine.settings.keys() - machine.parameters.keys()):
        hint = suggestion(name, machine.parameters) or f"; declare it with param({name!r})"
        raise InputError(f"a value is given for {name!r}, which is no parameter{hint}", Place(source.file))
    parameters = tuple(own for name, own in machine.parameters.items() if name not in machine.settings)
    keys = None if results[0].key == () else tuple(own.key for own in results)
    return Program(body, tuple(returned), parameters, tuple(machine.notes.values()), keys, source)


def _unused(name: str, routine: Routine) -> str:
    while name in routine.names:
        name += "_"
    return name
