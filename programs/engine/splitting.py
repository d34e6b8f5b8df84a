"""Breaking a statement that reads many variables into ones that read few, joined by hidden flags."""

from __future__ import annotations

import dataclasses
import itertools

from exactprob.programs.engine import instructions
from exactprob.programs.engine.instructions import Block, Branch, Combine, Compare, Event, Instruction, Observations
from exactprob.programs.engine.plan import is_leaf, needs_bounds

_FLAG = "#flag "


class Splitter:
    def __init__(self) -> None:
        self._flags = (f"{_FLAG}{serial}" for serial in itertools.count())

    def pieces(self, statement: Instruction) -> Block | None:
        """An equivalent block of smaller statements for a planned one, if there is such a block."""
        pieces = self._pieces(statement)
        return pieces and tuple(dataclasses.replace(piece, span=statement.span) for piece in pieces)

    def _pieces(self, statement: Instruction) -> Block | None:
        match statement:
            case Observations(counted) if not all(is_leaf(event) for event, _ in counted):
                return tuple(itertools.starmap(self._observed, counted))
            case Combine(target, terms, offset) if len(terms) > 2:
                first, *others = sorted(terms, key=lambda term: term[0] != target)
                return Combine(target, (first,), offset), *(Combine(target, ((target, 1), term), 0) for term in others)
            case Branch(((Compare(flag) as guard, (inner,)),), ()) if flag.startswith(_FLAG):
                if isinstance(inner, instructions.Repeat):
                    return (instructions.Repeat(inner.count, _guarded(guard, inner.body)),)
                pieces = self._pieces(inner)
                return pieces and _guarded(guard, pieces)
            case Branch(arms, otherwise) if not _is_ours(statement):
                return self._branch(arms, otherwise)
        return None

    def _observed(self, event: Event, count: int) -> Instruction:
        flag = next(self._flags)
        return instructions.Repeat(count, (*self._decided(flag, event), Observations(((Compare(flag, "=", 1), 1),))))

    def _branch(self, arms: tuple[tuple[Event, Block], ...], otherwise: Block) -> Block:
        """Each arm is `taken` if it is still `open` and its guard holds; its statements then run one by one."""
        still_open = next(self._flags)
        pieces: list[Instruction] = [Combine(still_open, (), 1)]
        for guard, body in arms:
            taken = next(self._flags)
            closing = (
                (Compare(still_open, "=", 0), (Combine(taken, (), 0),)),
                (Compare(taken, "=", 1), (Combine(still_open, (), 0),)),
            )
            pieces += self._decided(taken, guard, (Compare(still_open, "=", 1),))
            pieces += [Branch(closing, ()), *_guarded(Compare(taken, "=", 1), body)]
        return *pieces, *_guarded(Compare(still_open, "=", 1), otherwise)

    def _decided(self, flag: str, event: Event, reached: tuple[Event, ...] = (), holds: int = 1) -> Block:
        """Statements that set a flag to `holds` where the event holds, and to the other of 0 and 1 elsewhere.

        The flag means nothing where one of the events in `reached` fails.
        """
        if isinstance(event, instructions.Not):
            return self._decided(flag, event.event, reached, 1 - holds)
        if not isinstance(event, instructions.And | instructions.Or):
            test = instructions.And((*reached, event)) if reached and needs_bounds(event) else event
            return (Branch(((test, (Combine(flag, (), holds),)),), (Combine(flag, (), 1 - holds),)),)
        settling = int(isinstance(event, instructions.Or))
        settled = holds if settling else 1 - holds
        part = next(self._flags)
        pieces: list[Instruction] = [Combine(flag, (), 1 - settled)]
        for inner in event.events:
            pieces += [
                *self._decided(part, inner, (*reached, Compare(flag, "=", 1 - settled))),
                *_guarded(Compare(part, "=", settling), (Combine(flag, (), settled),)),
            ]
        return tuple(pieces)


def _is_ours(branch: Branch) -> bool:
    """Whether a branch came from splitting, and only sets a flag."""
    return any(isinstance(own, Combine) and own.target.startswith(_FLAG) for _, body in branch.arms for own in body)


def _guarded(guard: Event, block: Block) -> Block:
    return tuple(Branch(((guard, (statement,)),), ()) for statement in block)
