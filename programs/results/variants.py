"""Programs that answer a question about another program."""

from __future__ import annotations

import dataclasses

from exactprob.programs.engine.plan import Flagging, needs_bounds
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
    """The program in which a run that fails an observation just ends. Its evidence is the probability of ending.

    Such a run is flagged, and skips the loops and whatever relies on the observation. Skipping every statement would
    keep overwritten variables alive.
    """
    return dataclasses.replace(program, body=_ending(program.body), returned=())


def rejects(block: Block) -> bool:
    return any(isinstance(statement, syntax.Observe) for statement in walks.statements(block))


def loops(block: Block) -> bool:
    return any(isinstance(statement, syntax.While) for statement in walks.statements(block))


def _ending(block: Block) -> Block:
    return tuple(map(_ended, block))


def _tested(event: Event) -> Event:
    return syntax.And((_CLEAR, event)) if needs_bounds(event) else event


def _ended(statement: Statement) -> Statement:
    match statement:
        case syntax.Observe(event):
            return _flagged_if(syntax.And((_CLEAR, syntax.Not(event))))
        case syntax.Draw(target, syntax.Trials(), adds):
            return Branch(((_CLEAR, (statement,)),), () if adds else (Assign(target, (), 0),), span=statement.span)
        case Branch(arms, otherwise):
            return Branch(
                tuple((_tested(guard), _ending(body)) for guard, body in arms), _ending(otherwise), span=statement.span
            )
        case syntax.While(guard, body):
            return dataclasses.replace(statement, guard=syntax.And((_CLEAR, guard)), body=_ending(body))
        case syntax.Normalize(given, body):
            if rejects(body):
                statement = Flagging(given, (*body, Assign(FLAG, (), 0)), FLAG, span=statement.span)
            return Branch(((_CLEAR, (statement,)),), (), span=statement.span)
    return walks.with_blocks(statement, _ending)
