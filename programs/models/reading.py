"""From a model in Python, in whatever form users have it, to a core program."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import linecache
import os
import sys
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from types import FunctionType, ModuleType

from exactprob.programs.core.expressions import Variable
from exactprob.programs.core.statements import Block, Program, Source
from exactprob.programs.core.supports import Support
from exactprob.programs.models.lowering.calls import Lowering
from exactprob.programs.models.lowering.results import finished, placing_errors, program_of, scalar_result
from exactprob.programs.models.lowering.values import Closure, PathEnded, Random
from exactprob.programs.models.primitives import BoundModel, Model
from exactprob.programs.models.tracing import traced
from exactprob.programs.models.trees import Module, Routine, syntax_error
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion
from exactprob.support.files import PathLike, plain_lines, read_text

Given = Mapping[str, object] | None
ModelLike = Model | BoundModel | Callable[..., object]
_texts = itertools.count(1)


def bound_model(model: ModelLike, data: Given = None) -> BoundModel:
    """A model with its arguments. `data` gives arguments by name, and overrides those that are bound already."""
    bound = model if isinstance(model, BoundModel) else (model if isinstance(model, Model) else Model(model))()
    if not data:
        return bound
    function = bound.model.function
    signature = inspect.signature(function, follow_wrapped=False)
    given = signature.bind_partial(*bound.arguments, **bound.keywords)
    takes_any = any(own.kind is own.VAR_KEYWORD for own in signature.parameters.values())
    for name in sorted(data.keys() - signature.parameters.keys() if not takes_any else ()):
        cause = f"the model {function.__name__} has no argument {name!r}{suggestion(name, signature.parameters)}"
        raise InputError(cause, _place_of(function))
    given.arguments.update({name: own for name, own in data.items() if name in signature.parameters})
    others = {name: own for name, own in data.items() if name not in signature.parameters}
    return BoundModel(bound.model, given.args, given.kwargs | others)


def _place_of(function: FunctionType) -> Place:
    file = function.__code__.co_filename
    return Place(None if file.startswith("<model") else file, function.__code__.co_firstlineno)


def _without_text(function: FunctionType) -> InputError:
    cause = f"Python has not kept the text of {function.__name__}()"
    advice = 'define it in a file or in a notebook cell without a magic, or pass the text with language="python"'
    return InputError(f"{cause}; {advice}")


def lower_model(model: ModelLike, *, settings: Given = None, data: Given = None) -> Program:
    """The program of a model, of one with its arguments bound, or of a plain function."""
    bound, machine = bound_model(model, data), Lowering(settings or {})
    function = bound.model.function
    with placing_errors(machine):
        machine.sources.adopt(bound.model)
        if (node := machine.sources.node_of(function)) is None:
            raise _without_text(function)
        machine.at(node)
        closure = machine.closure_of(function)
    assert closure is not None

    def run() -> object:
        arguments = [machine.entered(own) for own in bound.arguments]
        keywords = {name: machine.entered(own) for name, own in bound.keywords.items()}
        return machine.inlined(closure, arguments, keywords, is_main=True)

    return program_of(machine, closure.routine, run, machine.sources.source_of(function))


def lower_function(
    function: Callable[..., object],
    names: Sequence[str],
    target: str,
    texts: Mapping[str, Collection[str]],
    supports: Mapping[str, Support],
) -> Block:
    """Statements that assign to `target` a function's value at some variables, which are its arguments in order.

    `texts` has the values of those variables that hold text. The other variables written start with `#` and `target`.
    """
    machine = Lowering({})
    machine.variables.supports.update({name: supports[name] for name in names if name in supports})
    machine.variables.prefix = f"#{target}."
    arguments = [
        Random(Variable(own), "text" if own in texts else "number", frozenset(texts.get(own, ()))) for own in names
    ]
    value: object = 0
    with placing_errors(machine):
        called: object = function
        if isinstance(function, FunctionType) and machine.closure_of(function) is None:
            if (node := traced(function, names)) is None:
                cause = "Python has not kept this function's text, and it is more than arithmetic and tests"
                raise InputError(f'{cause}; write it as text, such as "{names[0]} >= 5", or define it in a file')
            called = Closure(Routine.of(node), None, {}, {})
        with contextlib.suppress(PathEnded):
            value = machine.call(called, arguments, {})
        return finished(machine, {target: scalar_result(machine, value)}).body


def split_name(path: PathLike) -> tuple[str, str | None]:
    file, _, name = os.fspath(path).rpartition(":")
    return (file, name) if file.lower().endswith(".py") else (os.fspath(path), None)


def model_in_file(path: PathLike) -> ModelLike:
    """Run FILE.py, and give its one model, or with FILE.py:NAME, the one of that name."""
    file, name = split_name(path)
    folder = os.path.dirname(os.path.abspath(file))
    sys.path.insert(0, folder)
    try:
        return model_in_text(read_text(file), name, file)
    finally:
        sys.path.remove(folder)


def model_in_text(text: str, name: str | None = None, file: str | None = None) -> ModelLike:
    """Run Python text, and give its one model, or the one of a name."""
    text, key = plain_lines(text), file or f"<model {next(_texts)}>"
    tree = Module(Source(text, file)).tree
    # Without a time of change, the entry stays for as long as the functions may be used.
    linecache.cache[key] = len(text), None, [f"{line}\n" for line in text.split("\n")], key
    module = ModuleType("exactprob_model" if file is None else os.path.splitext(os.path.basename(file))[0])
    module.__file__ = key
    is_registered = sys.modules.setdefault(module.__name__, module) is module
    try:
        exec(compile(tree, key, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise _failure(error, key, file) from None
    finally:
        if is_registered:
            del sys.modules[module.__name__]
    return _chosen(vars(module), name, key, file)


def _failure(error: BaseException, key: str, file: str | None) -> ExactProbError:
    lines = [own.lineno for own in traceback.extract_tb(error.__traceback__) if own.filename == key]
    if isinstance(error, SyntaxError) and not lines:
        return syntax_error(error, file)
    place = Place(file, lines[-1] if lines else None)
    if isinstance(error, ExactProbError):
        return error.locate(place)
    return InputError(f"running the model's text raised {type(error).__name__}: {error}", place)


def _chosen(names: Mapping[str, object], name: str | None, key: str, file: str | None) -> ModelLike:
    models = {own: value for own, value in names.items() if isinstance(value, Model)}
    if name is not None:
        if isinstance(found := names.get(name), Model | BoundModel | FunctionType):
            return found
        raise InputError(f"there is no model {name!r}{suggestion(name, models)}", Place(file))
    own = {name: value for name, value in models.items() if value.function.__code__.co_filename == key} or models
    if len(set(own.values())) == 1:
        return next(iter(own.values()))
    if not own:
        raise InputError("there is no model; mark a function with @model, from exactprob.models", Place(file))
    advice = f"choose one as {file}:{next(iter(own))}" if file else "keep @model on one only"
    raise InputError(f"there are several models ({', '.join(own)}); {advice}", Place(file))
