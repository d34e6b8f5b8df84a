"""Programs that answer a question about another program."""

from __future__ import annotations

import dataclasses

from exactprob.programs.language import syntax, walks
from exactprob.programs.language.syntax import Assign, Block, Branch, Compare, Event, Program, Statement

FLAG = "#flagged"
_CLEAR = Compare(FLAG, "=", 0)


def flagging(program: Program, event: Event) -> Program:
    """The program that returns whether an event holds at the end."""
    return dataclasses.replace(program, body=(*program.body, _flagged_if(event)), returned=(FLAG,))


def _flagged_if(event: Event) -> Statement:
    return Branch(((event, (Assign(FLAG, (), 1),)),), ())


def without_rejection(program: Program) -> Program:
    """The program in which a run that fails an observation just ends. Its evidence is the probability of ending."""
    return dataclasses.replace(program, body=_ending(program.body), returned=())


def rejects(program: Program) -> bool:
    return any(isinstance(statement, syntax.Observe) for statement in walks.statements(program.body))


def loops(block: Block) -> bool:
    return any(isinstance(statement, syntax.While) for statement in walks.statements(block))


def _ending(block: Block) -> Block:
    return tuple(map(_ended, block))


def _ended(statement: Statement) -> Statement:
    match statement:
        case syntax.Observe(event):
            return _flagged_if(syntax.Not(event))
        case Branch(arms, otherwise):
            return Branch(
                tuple((guard, _ending(body)) for guard, body in arms), _ending(otherwise), span=statement.span
            )
        case syntax.Repeat(_, body):
            return dataclasses.replace(statement, body=_ending(body))
        case syntax.While(guard, body):
            return dataclasses.replace(statement, guard=syntax.And((_CLEAR, guard)), body=_ending(body))
        case syntax.Normalize():
            return Branch(((_CLEAR, (statement,)),), (), span=statement.span)
    return statement
