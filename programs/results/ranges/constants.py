"""The constants of a program that depend on parameters: putting numbers in them, and where they change its runs."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, symbols_of
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.core.expressions import Expression, Sample, children, nodes, with_children
from exactprob.programs.core.operators import plain
from exactprob.programs.core.statements import (
    Block,
    Normalize,
    Program,
    While,
    expressions,
    statements,
    with_blocks,
    with_expressions,
)
from exactprob.programs.core.variants import contains


def with_values(program: Program, values: Mapping[str, mpq]) -> Program:
    """The program with some parameters fixed. Nodes that were one object stay one."""
    known: dict[int, Expression] = {}

    def fixed(node: Expression) -> Expression:
        if isinstance(node, (Ratio, Form)):
            return plain(substitute(node, values))
        if id(node) not in known:
            known[id(node)] = with_children(node, list(map(fixed, children(node))))
        return known[id(node)]

    def block(body: Block) -> Block:
        return tuple(with_blocks(with_expressions(statement, fixed), block) for statement in body)

    free = tuple(declared for declared in program.parameters if declared.name not in values)
    return dataclasses.replace(program, body=block(program.body), parameters=free)


def can_jump(program: Program) -> bool:
    """Whether an answer can differ from its limit at a point with positive evidence.

    A loop that is left ever more rarely, or a slice that `normalize` scales up ever more, counts in full until its
    weight is exactly 0.
    """
    return contains(program.body, While, Normalize)


def switches(program: Program) -> set[Ratio]:
    """Constants that open or close a path when they are 0. While none is, the same runs are possible."""
    ranges = {declared.name: declared.range for declared in program.parameters if declared.range}
    found: set[Ratio] = set()
    for top in (own for statement in statements(program.body) for own in expressions(statement)):
        for node in (None, *nodes(top)):
            names = node.distribution.arguments if isinstance(node, Sample) else ()
            for place, part in enumerate((top,) if node is None else children(node)):
                if isinstance(part, Ratio):
                    is_rate = bool(names) and names[min(place, len(names) - 1)] in (
                        "mean",
                        "rate",
                        "shape",
                        "a",
                        "b",
                        "ps",
                    )
                    found |= {part} if is_rate else {part, 1 - part}
                    if not names or names[0] == "low":
                        found |= {parameter(name) - end for name in symbols_of(part) for end in ranges[name]}
    return found
