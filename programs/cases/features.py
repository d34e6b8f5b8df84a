"""Tags for the parts of the language that a program uses."""

from __future__ import annotations

from collections.abc import Iterator

from exactprob.programs.language import syntax, walks
from exactprob.programs.language.printer import distribution_form
from exactprob.programs.language.supports import ZERO, drawn
from exactprob.programs.language.syntax import Program, Statement

# Genfer refuses these, may answer them wrongly, or gives only bounds.
BEYOND_GENFER = frozenset({"beta", "binomial-of-random-chance", "joint", "mixed-kinds", "parameters", "while"})

_STATEMENT_TAGS = {
    syntax.Assign: "assign",
    syntax.Decrement: "decrement",
    syntax.Observe: "observe",
    syntax.Branch: "if",
    syntax.Repeat: "loop",
    syntax.While: "while",
    syntax.Normalize: "normalize",
}
_EVENT_TAGS = {syntax.Member: "membership", syntax.Not: "not", syntax.And: "and", syntax.Or: "or"}


def features(program: Program) -> frozenset[str]:
    """The names of its distributions in lower case, and of the statements, events and combinations in it.

    >>> from exactprob.programs.language.parser import parse_program
    >>> sorted(features(parse_program("X ~ Poisson(2); X ~ Binomial(X, 1/2); return X")))
    ['binomial', 'compound', 'poisson', 'self-reference', 'unbounded']
    """
    statements = list(walks.statements(program.body))
    tags = {tag for statement in statements for tag in _tags(statement)}
    if _mixes_kinds(statements):
        tags.add("mixed-kinds")
    if program.parameters:
        tags.add("parameters")
    if program.returned[1:]:
        tags.add("joint")
    return frozenset(tags)


def _is_continuous(distribution: syntax.Distribution) -> bool:
    return drawn(distribution, lambda _: ZERO, {}).continuous


def _tags(statement: Statement) -> Iterator[str]:
    if type(statement) in _STATEMENT_TAGS:
        yield _STATEMENT_TAGS[type(statement)]
    if isinstance(statement, syntax.Draw):
        yield from ["add-draw"] * statement.adds
        yield from ["self-reference"] * (walks.argument(statement.distribution) == statement.target)
    for event in walks.events(statement):
        match event:
            case syntax.Compare(right=right):
                yield "compare-variables" if isinstance(right, str) else "compare"
            case syntax.Drawn():
                yield "hidden-draw"
            case syntax.Truth(holds):
                yield from ["fail"] * (not holds)
            case _:
                yield _EVENT_TAGS[type(event)]
    for distribution in walks.distributions(statement):
        name, _ = distribution_form(distribution)
        yield name.lower()
        yield from ["compound"] * bool(walks.argument(distribution))
        yield from ["continuous"] * _is_continuous(distribution)
        yield from ["unbounded"] * isinstance(distribution, syntax.Poisson | syntax.NegBinomial | syntax.Gamma)
        yield from ["binomial-of-random-chance"] * (isinstance(distribution, syntax.Trials) and name == "Binomial")


def _mixes_kinds(statements: list[Statement]) -> bool:
    """Whether some variable is given both continuous and non-zero discrete values, wherever in the program."""
    draws = [statement for statement in statements if isinstance(statement, syntax.Draw)]
    assignments = [statement for statement in statements if isinstance(statement, syntax.Assign)]
    continuous = {draw.target for draw in draws if _is_continuous(draw.distribution)}
    while more := {a.target for a in assignments if any(name in continuous for name, _ in a.terms)} - continuous:
        continuous |= more
    discrete = {draw.target for draw in draws if not _is_continuous(draw.distribution)}
    counts = (discrete | {a.target for a in assignments if a.terms or a.offset}) - continuous
    for a in assignments:
        if any(name in counts for name, _ in a.terms) or (a.offset and not a.terms):
            discrete.add(a.target)
    return bool(continuous & discrete)
