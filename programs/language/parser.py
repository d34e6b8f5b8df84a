"""From a program's text to its syntax tree, with data, `for` loops and constants resolved."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.ratios import RATIONAL_TYPES, parameter
from exactprob.exact.rationals import brief, to_rational
from exactprob.notation.grammar import END, Fault, Name, shown
from exactprob.programs.language import syntax
from exactprob.programs.language.clauses import Clause, ClauseReader, Term
from exactprob.programs.language.data import from_python
from exactprob.programs.language.events import ALWAYS, NEVER, Events
from exactprob.programs.language.outline import TOP_LEVEL, Item, Outline, Section
from exactprob.programs.language.scope import Linear, Scope, natural
from exactprob.programs.language.syntax import Block, Event, Observe, Program, Statement
from exactprob.programs.language.walks import variables
from exactprob.programs.limits import MAX_FOR_STATEMENTS, MAX_LOOP_PASSES
from exactprob.support.errors import InputError, LimitError, Place, suggestion
from exactprob.support.files import plain_lines
from exactprob.support.progress import report

_ENTRIES_NAMED = 5


def parse_program(
    text: str,
    file: str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
) -> Program:
    """Read a program. `settings` fixes parameters, and `data` supplies lists or replaces the program's own.

    >>> parse_program("param p; X ~ Bernoulli(1 - p); return X", settings={"p": "1/4"}).body[0].distribution
    Binomial(count=1, chance=mpq(3,4))
    """
    for name, given in (("settings", settings), ("data", data)):
        if given is not None and not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
            raise TypeError(f"{name} must be a mapping from names to values")
    return _Resolver(Outline(plain_lines(text), file), settings or {}, data or {}).program()


def parse_event(text: str, program: Program) -> Event:
    """Read an event about the final state of a program, such as "X > 3 and Y = 0"."""
    scope = Scope(dict.fromkeys(variables(program), 0))
    for declared in program.parameters:
        scope.constants[declared.name] = parameter(declared.name)
        if declared.range:
            scope.ranges[declared.name] = declared.range
    try:
        reader = ClauseReader(text)
        test = reader.event()
        reader.expect(END)
        return Events(scope).event(test)
    except Fault as fault:
        raise fault.quoting(text) from None


class _Resolver:
    def __init__(self, outline: Outline, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.outline = outline
        self.settings = settings
        self.data = {name: from_python(value, name) for name, value in data.items()}
        self.scope = Scope(outline.first_writes)
        self.events = Events(self.scope)
        self.parameters: list[syntax.Parameter] = []
        self.returned: tuple[str, ...] = ()
        self.for_statements = 0
        self.loop_passes = 1

    def program(self) -> Program:
        outline = self.outline
        self._check_ending()
        if self.settings:
            self._check_settings()
        if self.data:
            self._adopt_undeclared_data()
        body = self._block(outline.items)
        return Program(body, self.returned, tuple(self.parameters), self._notes(), outline.source, outline.file)

    def _check_settings(self) -> None:
        declared = self._declared("param")
        for name in sorted(self.settings.keys() - declared):
            hint = suggestion(name, declared) or f"; declare it with 'param {name};'"
            raise InputError(
                f"a value is given for {shown(name)}, which is no parameter{hint}", Place(self.outline.file)
            )

    def _adopt_undeclared_data(self) -> None:
        outline, declared = self.outline, self._declared("data")
        usable = {word for clause in outline.clauses() for word in clause.words} - outline.first_writes.keys()
        for name in sorted(self.data.keys() - declared):
            if name not in usable:
                hint = suggestion(name, declared)
                raise InputError(f"the program does not use the data {shown(name)}{hint}", Place(outline.file))
            self.scope.constants[name] = self.data[name]

    def _declared(self, kind: str) -> set[str]:
        return {name.text for clause in self.outline.clauses() if clause.kind == kind for name, _ in clause.parts}

    def _check_ending(self) -> None:
        items, source = self.outline.items, self.outline.source
        last = next((i for i, item in enumerate(items) if item[0].kind == "return"), None)
        if last is None:
            cause = "the program must end with 'return' and a variable" if items else "the program is empty"
            raise InputError(cause, self.outline.place(len(source.rstrip())))
        if last < len(items) - 1:
            raise InputError("nothing may follow the 'return' statement", self.outline.place(items[last + 1][1]))

    def _notes(self) -> tuple[str, ...]:
        notes = []
        if rescaled := self.events.laws.rescaled:
            offset, total = rescaled[0]
            others = f", as were those of {len(rescaled) - 1} more" if rescaled[1:] else ""
            notes.append(
                f"the weights of the Categorical on line {self.outline.place(offset).line} sum to {brief(total)} "
                f"and were rescaled to 1{others}"
            )
        if skipped := [entry.label for entry in self.events.skipped]:
            named = ", ".join(skipped[:_ENTRIES_NAMED]) + ", …" * (len(skipped) > _ENTRIES_NAMED)
            notes.append(f"skipped {len(skipped):,} missing observation{'s' * (len(skipped) > 1)}: {named}")
        return tuple(notes)

    def _block(self, items: list[Item]) -> Block:
        statements: list[Statement] = []
        self._extend(statements, items, {})
        return tuple(statements)

    def _extend(self, statements: list[Statement], items: list[Item], run: dict[Any, Observe]) -> None:
        """`run` holds the observations since the last other statement.

        Only there may equal ones share a node and its span: whatever is wrong with one is wrong with the first.
        """
        scope = self.scope
        for clause, start, section in items:
            if shared := run.get(clause):
                statements.append(shared)
                continue
            scope.position = start
            try:
                if section:
                    self._section(statements, section, run)
                elif clause.kind == "observe":
                    self._observe(statements, clause, start, run)
                elif clause.kind in TOP_LEVEL:
                    self._top_level(clause)
                elif clause.kind != "skip":
                    make = scope.remembered(clause, self._statement)
                    statements.append(make(span=(start, start + len(clause.text))))
                    run.clear()
            except Fault as fault:
                raise self.outline.error(fault, clause.text, start) from None

    def _observe(self, statements: list[Statement], clause: Clause, start: int, run: dict[Any, Observe]) -> None:
        event = self.scope.remembered(clause, self._observation)
        if event is not ALWAYS:
            key = (clause, id(event)) if self.scope.loop_names else clause
            if key not in run:
                run[key] = Observe(event, span=(start, start + len(clause.text)))
            statements.append(run[key])

    def _observation(self, clause: Clause) -> Event:
        return self.events.observation(clause.parts[0]) or ALWAYS

    def _statement(self, clause: Clause) -> Callable[..., Statement]:
        """What makes the clause's statement from a span."""
        match clause.kind:
            case "~" | "+~":
                target, law = clause.parts
                distribution = self.events.laws.distribution(law)
                return partial(syntax.Draw, self.scope.variable(target), distribution, clause.kind == "+~")
            case ":=" | "+=":
                target, term = clause.parts
                return self._assignment(target, term, adds=clause.kind == "+=")
            case "-=":
                target, amount = clause.parts
                return partial(syntax.Decrement, self.scope.variable(target), self.scope.natural(amount, "a decrement"))
        return partial(Observe, NEVER)

    def _top_level(self, clause: Clause) -> None:
        if clause.kind == "return":
            self.returned = self._distinct(clause.parts)
            return
        declare = self._parameter if clause.kind == "param" else self._data
        for name, term in clause.parts:
            declare(name, term)

    def _assignment(self, name: Name, term: Term, adds: bool) -> Callable[..., Statement]:
        target, value = self.scope.variable(name), self.scope.value(term)
        if not isinstance(value, Linear) and not (isinstance(value, RATIONAL_TYPES) and value.denominator == 1):
            point = self.events.laws.non_negative(value, "a variable's value", term.at)
            return partial(syntax.Draw, target, syntax.Dirac(point), adds)
        if adds:
            value = Linear({target: 1}) + value
        factors, offset = (value.factors, value.offset) if isinstance(value, Linear) else ({}, value)
        if any(isinstance(number, RATIONAL_TYPES) and number < 0 for number in (offset, *factors.values())):
            raise Fault(f"variables cannot be negative; to subtract a number, write '{target} -= 1'", term.at)
        terms = tuple((other, natural(factor, "a variable's factor", term.at)) for other, factor in factors.items())
        return partial(syntax.Assign, target, terms, natural(offset, "a number added to a variable", term.at))

    def _distinct(self, names: tuple[Name, ...]) -> tuple[str, ...]:
        seen: dict[str, None] = {}
        for name in names:
            if name.text in seen:
                raise Fault(f"{shown(name.text)} is returned twice", name.at)
            seen[self.scope.variable(name)] = None
        return tuple(seen)

    def _parameter(self, name: Name, written_range: Term | None) -> None:
        bounds = self._range(written_range) if written_range else None
        if name.text not in self.settings:
            self.scope.declare(name, parameter(name.text))
            self.parameters.append(syntax.Parameter(name.text, bounds))
            if bounds:
                self.scope.ranges[name.text] = bounds
            return
        try:
            value = to_rational(self.settings[name.text])
        except InputError as error:
            raise Fault(f"in the value given for {shown(name.text)}: {error.cause}", name.at) from None
        if bounds and not bounds[0] <= value <= bounds[1]:
            raise Fault(
                f"the value {brief(value)} given for {shown(name.text)} is outside its range "
                f"[{brief(bounds[0])}, {brief(bounds[1])}]",
                name.at,
            )
        self.scope.declare(name, value)

    def _range(self, term: Term) -> tuple[mpq, mpq]:
        ends: Any = getattr(self.scope.anything(term.tree), "entries", ())
        if len(ends) != 2 or not all(isinstance(end, RATIONAL_TYPES) for end in ends) or ends[0] > ends[1]:
            raise Fault("a parameter's range is two numbers, the lower first, as in [1/5, 9/10]", term.at)
        return mpq(ends[0]), mpq(ends[1])

    def _data(self, name: Name, term: Term | None) -> None:
        if name.text in self.data:
            value = self.data[name.text]
        elif term is None:
            raise Fault(
                f"the data {shown(name.text)} was not supplied; pass --data {name.text}=FILE.csv:COLUMN, "
                "or data={…} in Python",
                name.at,
            )
        elif isinstance(value := self.scope.anything(term.tree, name.text), Linear):
            raise Fault("data holds constants, not variables", term.at)
        self.scope.declare(name, value)

    def _section(self, statements: list[Statement], section: Section, run: dict[Any, Observe]) -> None:
        header, span = section.header, (section.start, section.end)
        if header.kind == "if":
            return self._branch(statements, section, run)
        if header.kind == "for":
            return self._for(statements, section, run)
        statement: Statement
        if header.kind == "while":
            test, unroll = header.parts
            count = self.scope.natural(unroll, "the count after 'unroll'") if unroll else None
            statement = syntax.While(self.events.event(test), self._block(section.items), count, span=span)
        elif header.kind == "loop":
            statement = self._repeat(section)
        else:
            given = tuple(dict.fromkeys(map(self.scope.variable, header.parts)))
            statement = syntax.Normalize(given, self._block(section.items), span=span)
        statements.append(statement)
        return run.clear()

    def _repeat(self, section: Section) -> Statement:
        (term,) = section.header.parts
        count, outer_passes = self.scope.natural(term, "the count of a loop"), self.loop_passes
        self.loop_passes *= count
        if self.loop_passes > MAX_LOOP_PASSES:
            raise Fault(f"this block would run more than the limit of {MAX_LOOP_PASSES:,} times", term.at, LimitError)
        body = self._block(section.items)
        self.loop_passes = outer_passes
        return syntax.Repeat(count, body, span=(section.start, section.end))

    def _guard(self, header: Clause) -> Event:
        return self.events.event(header.parts[0]) if header.parts else ALWAYS

    def _branch(self, statements: list[Statement], chain: Section, run: dict[Any, Observe]) -> None:
        arms, starts = [], []
        otherwise: list[Item] = []
        for section in (chain, *chain.alternatives):
            self.scope.position = section.start
            try:
                guard = self.scope.remembered(section.header, self._guard)
            except Fault as fault:
                raise self.outline.error(fault, section.header.text, section.start) from None
            if guard is ALWAYS:
                otherwise = section.items
                break
            if guard is not NEVER:
                arms.append((guard, self._block(section.items)))
                starts.append(section.start)
        if not arms:
            return self._extend(statements, otherwise, run)
        span = chain.start, chain.end
        statements.append(syntax.Branch(tuple(arms), self._block(otherwise), span=span, starts=tuple(starts)))
        return run.clear()

    def _for(self, statements: list[Statement], section: Section, run: dict[Any, Observe]) -> None:
        scope = self.scope
        name, collection = section.header.parts
        values = scope.series(collection).entries
        self.for_statements += len(values) * max(1, len(section.items))
        if self.for_statements > MAX_FOR_STATEMENTS:
            raise Fault(
                f"written out, the 'for' loops are over the limit of {MAX_FOR_STATEMENTS:,} statements", 0, LimitError
            )
        scope.declare(name, None)
        scope.loop_names.append(name.text)
        # A clause may mean something else inside the loop.
        run.clear()
        for done, value in enumerate(values):
            if not done % 4096:
                report("writing out a 'for' loop", done, len(values))
            scope.constants[name.text] = value
            self._extend(statements, section.items, run)
        del scope.constants[scope.loop_names.pop()]
