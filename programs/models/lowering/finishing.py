"""From a draft to core statements: drop what nothing reads, inline what is read at once, and give variables homes.

Cost: linear in the size of the draft.
"""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping

from exactprob.programs.core.expressions import (
    Expression,
    Variable,
    has_draws,
    is_constant,
    nodes,
    substituted,
    variables_of,
)
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Repeat,
    Require,
    Statement,
    While,
    blocks,
    expressions,
)
from exactprob.programs.models.lowering.drafts import Drafted, Fork, Nest, Section, Simple, Variables, negated
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_NESTING

# A copy costs less than renaming a variable in more statements than this.
_MOST_REWRITTEN = 1_000


def drafted(section: Section) -> Iterator[Drafted]:
    """Everything in a section, at any depth, but for forks with nothing in them."""
    pending = [section]
    while pending:
        for item in pending.pop().items:
            if isinstance(item, Fork):
                if not any(inner.items for inner in item.sections):
                    continue
                pending += item.sections
            elif isinstance(item, Nest):
                pending.append(item.section)
            yield item


def _evaluated(item: Drafted) -> tuple[Expression, ...]:
    if isinstance(item, Nest):
        return () if item.guard is None else (item.guard,)
    return item.guards if isinstance(item, Fork) else expressions(item)


def _replaced(statement: Simple, values: Mapping[str, Expression]) -> Simple:
    span = statement.span
    if isinstance(statement, Assign):
        return Assign(statement.target, substituted(statement.value, values), span=span)
    if isinstance(statement, Observe):
        return Observe(substituted(statement.condition, values), span=span)
    if isinstance(statement, ObserveValue):
        return ObserveValue(substituted(statement.quantity, values), substituted(statement.value, values), span=span)
    subject = None if statement.subject is None else substituted(statement.subject, values)
    return Require(substituted(statement.condition, values), statement.rule, subject, span=span)


def _check_nesting(body: Block) -> None:
    level: list[Statement] = [own for own in body if isinstance(own, Branch | While | Repeat | Normalize)]
    for _ in range(MAX_NESTING):
        level = [own for outer in level for block in blocks(outer) for own in block if blocks(own)]
    if level:
        cause = f"random branches and loops are nested over {MAX_NESTING} deep here; use a loop"
        raise LimitError(cause, level[0].span.place)


class Finisher:
    """`finals` has, for each name that is readable at the end, the variable that is assigned its value last of all."""

    def __init__(self, root: Section, variables: Variables, finals: Mapping[str, str]) -> None:
        self.readers, self.writers = Counter[str](), Counter[str]()
        self._find_live(root, finals)
        evicted = {name for name, reader in variables.evictions if reader is None or reader in self.readers}
        names = {
            name: (f"#{name}" if name == home else name) if name in evicted else home
            for name, home in variables.homes.items()
        }
        self._adopt_names(root, names, finals)
        self.names = {name: new for name, new in names.items() if name != new}
        self.renamed = {name: Variable(new) for name, new in self.names.items()}
        self._finished: dict[int, tuple[Simple, Simple]] = {}
        self.body = self._block(root)
        _check_nesting(self.body)

    def _find_live(self, root: Section, finals: Mapping[str, str]) -> None:
        waiting: dict[str, list[Expression]] = {}
        pending: list[Expression] = [Variable(name) for name in finals.values()]
        for item in drafted(root):
            if isinstance(item, Assign):
                self.writers[item.target] += 1
                if not has_draws(item.value):
                    waiting.setdefault(item.target, []).append(item.value)
                    continue
                self.readers[item.target] += 0
            pending += _evaluated(item)
        while pending:
            for name in variables_of(pending.pop()):
                self.readers[name] += 1
                if name in waiting:
                    pending += waiting.pop(name)

    def _adopt_names(self, root: Section, names: dict[str, str], finals: Mapping[str, str]) -> None:
        """A hidden variable that is only copied to an unused name at the end takes that name from the start."""
        users = Counter(names[name] for name in self.readers if name in names)
        last, adopted = set(finals.values()), dict[str, str]()
        for item in root.items[-len(finals) :]:
            if isinstance(item, Assign) and item.target in last and isinstance(item.value, Variable):
                old, new = names.setdefault(item.value.name, item.value.name), names[item.target]
                if old.startswith("#") and users[new] == 1 and self.readers[item.value.name] <= _MOST_REWRITTEN:
                    adopted.setdefault(old, new)
        names.update({name: adopted[old] for name, old in names.items() if old in adopted})

    def _inlined(self, previous: Drafted, item: Drafted) -> Drafted | None:
        """An item with the value of the variable that was assigned just before it, if only it reads that, once."""
        if not isinstance(previous, Assign) or isinstance(item, Nest | Require):
            return None
        name = previous.target
        if self.readers[name] != 1 or self.writers[name] != 1 or not self.names.get(name, name).startswith("#"):
            return None
        parts = _evaluated(item)
        if not any(name in variables_of(part) for part in parts) or (isinstance(item, Fork) and len(parts) > 1):
            return None
        own = Variable(name)
        if own not in parts and not (has_draws(previous.value) and getattr(previous.value, "depth", 0) < 8):
            return None
        if sum(isinstance(node, Variable) and node == own for part in parts for node in nodes(part)) != 1:
            return None
        if isinstance(item, Fork):
            return item._replace(guards=(substituted(parts[0], {name: previous.value}),))
        return _replaced(item, {name: previous.value})

    def _block(self, section: Section) -> Block:
        items: list[Drafted] = []
        for item in section.items:
            if isinstance(item, Assign) and item.target not in self.readers:
                continue
            if items and type(items[-1]) is Assign and (joined := self._inlined(items[-1], item)):
                items[-1] = joined
            else:
                items.append(item)
        block: list[Statement] = []
        for item in items:
            if not isinstance(item, Fork | Nest):
                block += self._simple(item)
            else:
                block += self._fork(item) if isinstance(item, Fork) else (self._nest(item),)
        return tuple(block)

    def _simple(self, statement: Simple) -> Block:
        if not isinstance(statement, Assign):
            if id(statement) not in self._finished:
                is_renamed = any(name in self.names for own in expressions(statement) for name in variables_of(own))
                self._finished[id(statement)] = (
                    statement,
                    _replaced(statement, self.renamed) if is_renamed else statement,
                )
            return (self._finished[id(statement)][1],)
        target, value = self.names.get(statement.target, statement.target), substituted(statement.value, self.renamed)
        if isinstance(value, Variable) and value.name == target:
            return ()
        is_unchanged = target == statement.target and value is statement.value
        return (statement if is_unchanged else dataclasses.replace(statement, target=target, value=value),)

    def _fork(self, fork: Fork) -> Block:
        *bodies, otherwise = [self._block(section) for section in fork.sections]
        arms = list(zip((substituted(guard, self.renamed) for guard in fork.guards), bodies, strict=True))
        if len(otherwise) == 1 and isinstance(chain := otherwise[0], Branch):
            arms, otherwise = [*arms, *chain.arms], chain.otherwise
        while arms and not otherwise and not arms[-1][1]:
            arms.pop()
        if len(arms) == 1 and not arms[0][1] and not is_constant(arms[0][0]):
            arms, otherwise = [(negated(arms[0][0]), otherwise)], ()
        return (Branch(tuple(arms), otherwise, span=fork.span),) if arms else otherwise

    def _nest(self, nest: Nest) -> Statement:
        body = self._block(nest.section)
        if nest.guard is not None:
            return While(substituted(nest.guard, self.renamed), body, span=nest.span)
        if nest.count is not None:
            return Repeat(nest.count, body, span=nest.span)
        items = [own for own in drafted(nest.section) if not isinstance(own, Assign) or own.target in self.readers]
        inner = {own.target for own in items if isinstance(own, Assign)}
        given = {name for own in items for part in _evaluated(own) for name in variables_of(part)} - inner
        return Normalize(tuple(sorted({self.names.get(name, name) for name in given})), body, span=nest.span)
