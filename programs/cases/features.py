"""Tags for the parts of the language that a program uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gmpy2 import mpq

from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import (
    Expression,
    Operation,
    Sample,
    Variable,
    is_constant,
    is_operation,
    nodes,
    variables_of,
)
from exactprob.programs.core.polynomials import natural_sum, saturated_difference
from exactprob.programs.core.statements import Program, Statement
from exactprob.programs.engine.laws import law_of
from exactprob.programs.language.printer import written_law

_GENFER_LAWS = (
    "Bernoulli",
    "Binomial",
    "Categorical",
    "Geometric",
    "NegBinomial",
    "Poisson",
    "UniformDisc",
    "UniformCont",
    "Exponential",
    "Gamma",
    "Beta",
)
# Genfer refuses these, may answer them wrongly, or gives only bounds.
BEYOND_GENFER = frozenset(
    {
        "beta",
        "binomial-of-random-chance",
        "expressions",
        "joint",
        "measured",
        "mixed-kinds",
        "new-distribution",
        "parameters",
        "while",
    }
)

_STATEMENT_TAGS = {
    core.Observe: "observe",
    core.ObserveValue: "measured",
    core.Branch: "if",
    core.Repeat: "loop",
    core.While: "while",
    core.Normalize: "normalize",
}
_OPERATOR_TAGS = {
    "in": "membership",
    "//": "division",
    "/": "division",
    "%": "remainder",
    "**": "power",
    "*": "product",
    "select": "index",
}


def features(program: Program) -> frozenset[str]:
    """The names of its distributions in lower case, and of the statements, events and combinations in it.

    >>> from exactprob.programs.language.parser import parse_program
    >>> sorted(features(parse_program("X ~ Poisson(2); X ~ Binomial(X, 1/2); return X")))
    ['binomial', 'compound', 'poisson', 'self-reference', 'unbounded']
    """
    statements = [own for own in core.statements(program.body) if not isinstance(own, core.Require)]
    tags = {tag for statement in statements for tag in _tags(statement)}
    if _mixes_kinds(statements):
        tags.add("mixed-kinds")
    if program.parameters:
        tags.add("parameters")
    if program.returned[1:]:
        tags.add("joint")
    return frozenset(tags)


def _drawn(statement: core.Assign) -> tuple[Expression, bool] | None:
    """What `X ~ …` or `X +~ …` draws, and whether it adds. A constant that is no count is a draw from Dirac."""
    value = statement.value
    adds = is_operation(value, "+") and len(value.operands) == 2 and value.operands[0] == Variable(statement.target)
    added = value.operands[1] if adds and isinstance(value, Operation) else value
    is_point = is_constant(added) and not isinstance(added, int) and not (isinstance(added, mpq) and added < 0)
    return (added, adds) if isinstance(added, Sample) or is_point else None


def _tags(statement: Statement) -> Iterator[str]:
    if not isinstance(statement, core.Assign):
        yield _STATEMENT_TAGS[type(statement)]
        for condition in core.expressions(statement):
            yield from _value_tags(condition) if isinstance(statement, core.ObserveValue) else _event_tags(condition)
    elif drawn := _drawn(statement):
        yield from ["add-draw"] * drawn[1]
        yield from ["self-reference"] * (statement.target in variables_of(drawn[0]))
        yield from _draw_tags(drawn[0]) if isinstance(drawn[0], Sample) else ("dirac", "continuous")
    elif (lowered := saturated_difference(statement.value)) and lowered[0] == Variable(statement.target):
        yield "decrement"
    else:
        yield "assign"
        yield from () if natural_sum(statement.value) else _value_tags(statement.value)


def _event_tags(event: Expression) -> Iterator[str]:
    if not isinstance(event, Operation):
        yield from ["fail"] * (event == 0)
    elif event.operator in ("not", "and", "or"):
        yield event.operator
        yield from (tag for part in event.operands for tag in _event_tags(part))
    elif event.operator == "==" and isinstance(event.operands[0], Sample) and isinstance(event.operands[1], int):
        yield "hidden-draw"
        yield from _draw_tags(event.operands[0])
    elif all(isinstance(own, Variable) or (isinstance(own, int) and own >= 0) for own in event.operands):
        yield "membership" if event.operator == "in" else "compare-variables" if len(event.variables) > 1 else "compare"
    else:
        yield from _value_tags(event)


def _value_tags(value: Expression) -> Iterator[str]:
    yield "expressions"
    for node in nodes(value):
        if isinstance(node, Sample):
            yield from _draw_tags(node)
        elif isinstance(node, Operation) and (node.operator in _OPERATOR_TAGS or node.operator.isalpha()):
            is_multiple = node.operator == "*" and len(node.operands) == 2 and is_constant(node.operands[1])
            yield from [_OPERATOR_TAGS.get(node.operator, node.operator)] * (not is_multiple)
        elif isinstance(node, (int, mpq)):
            yield from ["negative"] * (node < 0) + ["fraction"] * (not isinstance(node, int))


def _draw_tags(draw: Sample) -> Iterator[str]:
    name, law = written_law(draw)[0], law_of(draw)
    yield name.lower()
    yield from ["new-distribution"] * (name not in _GENFER_LAWS)
    yield from ["expressions"] * (law is None or any(isinstance(own, (int, mpq)) and own < 0 for own in law.arguments))
    yield from ["compound"] * bool(draw.variables)
    yield from ["continuous"] * draw.distribution.is_continuous
    yield from ["unbounded"] * (name in ("Poisson", "NegBinomial", "Geometric", "Gamma", "Exponential"))
    yield from ["binomial-of-random-chance"] * (law is not None and law.is_trials and name == "Binomial")


def _mixes_kinds(statements: Sequence[Statement]) -> bool:
    """Whether some variable is given both continuous and non-zero discrete values, wherever in the program."""
    draws: dict[bool, set[str]] = {True: set(), False: set()}
    sums: list[tuple[str, frozenset[str], bool]] = []
    for own in statements:
        if isinstance(own, core.Assign) and (drawn := _drawn(own)):
            draws[not isinstance(drawn[0], Sample) or drawn[0].distribution.is_continuous].add(own.target)
        elif isinstance(own, core.Assign) and own.value != 0:
            sums.append((own.target, variables_of(own.value), is_constant(own.value)))
    continuous, discrete = draws[True], draws[False]
    while more := {target for target, names, _ in sums if names & continuous} - continuous:
        continuous |= more
    counts = (discrete | {target for target, _, _ in sums}) - continuous
    return bool(continuous & (discrete | {target for target, names, is_fixed in sums if is_fixed or names & counts}))
