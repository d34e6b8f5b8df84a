"""The constants of a program that depend on parameters: putting numbers in them, and where they change its runs."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.forms import symbols_of
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.language import syntax, walks
from exactprob.programs.language.syntax import Program


def with_values(program: Program, values: Mapping[str, mpq]) -> Program:
    """The program with some parameters fixed. Nodes that were one object stay one."""
    known: dict[int, Any] = {}

    def fixed(node: Any) -> Any:
        if isinstance(node, Ratio):
            return node.substitute(values)
        if isinstance(node, tuple):
            return tuple(map(fixed, node))
        if not dataclasses.is_dataclass(node):
            return node
        if id(node) not in known:
            parts = {field.name: fixed(getattr(node, field.name)) for field in dataclasses.fields(node)}
            known[id(node)] = dataclasses.replace(node, **parts)  # type: ignore[type-var]
        return known[id(node)]

    free = tuple(declared for declared in program.parameters if declared.name not in values)
    return dataclasses.replace(program, body=fixed(program.body), parameters=free)


def can_jump(program: Program) -> bool:
    """Whether an answer can differ from its limit at a point with positive evidence.

    A loop that is left ever more rarely, or a slice that `normalize` scales up ever more, counts in full until its
    weight is exactly 0.
    """
    return any(isinstance(statement, syntax.While | syntax.Normalize) for statement in walks.statements(program.body))


def switches(program: Program) -> set[Ratio]:
    """Constants that open or close a path when they are 0. While none is, the same runs are possible."""
    laws = {law for statement in walks.statements(program.body) for law in walks.distributions(statement)}
    ranges = {declared.name: declared.range for declared in program.parameters if declared.range}
    has_trials = any(isinstance(law, syntax.Trials) for law in laws)
    found: list[Any] = []
    for law in laws:
        match law:
            case syntax.Binomial(_, chance) | syntax.NegBinomial(_, chance):
                found += [chance, 1 - chance]
            case syntax.Poisson(rate):
                found.append(rate)
            case syntax.Categorical(weights):
                found += weights
            case syntax.Dirac(high) | syntax.UniformCont(_, high):
                found.append(high)
                if has_trials:
                    # A chance that is a sum of such values reaches 1 only when each is at its greatest.
                    low = law.low if isinstance(law, syntax.UniformCont) else high
                    found += [parameter(name) - end for name in symbols_of(low) for end in ranges[name]]
    return {constant for constant in found if isinstance(constant, Ratio)}
