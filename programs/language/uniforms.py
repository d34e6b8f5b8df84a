"""SGCL's bare `Uniform` is discrete. Where its use suggests that a continuous one was meant, it is refused."""

from __future__ import annotations

from collections.abc import Iterable

from exactprob.programs.core.expressions import Expression, Sample, Variable, children, is_operation, nodes
from exactprob.programs.core.operators import TESTS
from exactprob.programs.core.statements import Assign, Block, blocks, expressions
from exactprob.support.errors import InputError

AMBIGUOUS_UNIFORM = (
    "is discrete in SGCL and leaves out its upper end; write UniformCont for every number between the ends, "
    "or UniformDisc for the whole ones"
)
_CHANCES_AND_RATES = ("p", "ps", "rate", "mean", "sd", "scale")


def check_bare_uniforms(body: Block, draws: Iterable[Expression]) -> None:
    """Refuse a program in which one of these draws, or arithmetic on it, is a chance or a rate."""
    bare = set(map(id, draws))

    def is_from_bare(value: Expression, holders: set[str]) -> bool:
        if isinstance(value, (Variable, Sample)):
            return value.name in holders if isinstance(value, Variable) else id(value) in bare
        parts = children(value)[1:] if is_operation(value, "select") else children(value)
        return not is_operation(value, *TESTS) and any(is_from_bare(part, holders) for part in parts)

    def follow(block: Block, holders: set[str]) -> set[str]:
        for statement in block:
            for draw in (node for own in expressions(statement) for node in nodes(own) if isinstance(node, Sample)):
                names = draw.distribution.arguments * len(draw.arguments)
                for name, argument in zip(names, draw.arguments, strict=False):
                    if name in _CHANCES_AND_RATES and is_from_bare(argument, holders):
                        cause = f"a chance or a rate of {draw.distribution} here comes from Uniform, which"
                        raise InputError(f"{cause} {AMBIGUOUS_UNIFORM}", statement.span.place)
            if isinstance(statement, Assign):
                (holders.add if is_from_bare(statement.value, holders) else holders.discard)(statement.target)
            holders.update(*[follow(inner, set(holders)) for inner in blocks(statement)])
        return holders

    follow(body, set())
