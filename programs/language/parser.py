"""From the text of an SGCL program to the core, with data, `for` loops and constants resolved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.ratios import parameter
from exactprob.exact.rationals import brief, to_rational
from exactprob.notation.grammar import END, Fault, Name, shown
from exactprob.programs.core.expressions import (
    Expression,
    Requirement,
    Sample,
    Variable,
    apply,
    difference,
    is_constant,
)
from exactprob.programs.core.statements import (
    Assign,
    Block,
    Branch,
    Normalize,
    Observe,
    ObserveValue,
    Parameter,
    Program,
    Repeat,
    Require,
    Source,
    Span,
    Statement,
    While,
)
from exactprob.programs.language.clauses import Clause, ClauseReader, Law, Term, Test
from exactprob.programs.language.data import Missing, Series, from_python
from exactprob.programs.language.outline import TOP_LEVEL, Item, Outline, Section
from exactprob.programs.language.scope import MissingValue, Scope
from exactprob.programs.language.terms import Preparation, Terms, is_continuous
from exactprob.programs.language.uniforms import check_bare_uniforms
from exactprob.programs.limits import MAX_FOR_STATEMENTS, MAX_LOOP_PASSES
from exactprob.support.errors import InputError, LimitError, Place, suggestion
from exactprob.support.files import plain_lines
from exactprob.support.progress import report

_ENTRIES_NAMED = 5


def parse_program(
    text: str,
    file: str | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    data: Mapping[str, object] | None = None,
) -> Program:
    """Read a program. `settings` fixes parameters, and `data` supplies lists or replaces the program's own.

    >>> parse_program("param p; X ~ Bernoulli(1 - p); return X", settings={"p": "1/4"}).body[0].value
    Sample(distribution=Bernoulli, arguments=(mpq(3,4),))
    """
    return _Resolver(Outline(plain_lines(text), file), settings or {}, data or {}).program()


def parse_question(text: str, target: str, variables: Iterable[str], program: Program, is_event: bool) -> Block:
    """Statements that assign an event or an expression in the final variables, such as "X > 3 and Y = 0"."""
    scope = Scope(dict.fromkeys(variables, 0))
    scope.constants |= {declared.name: parameter(declared.name) for declared in program.parameters}
    terms = Terms(scope, "#asked ")
    try:
        reader = ClauseReader(text)
        tree = reader.event() if is_event else reader.value().tree
        reader.expect(END)
        value = terms.value(Term(tree, 0))
    except Fault as fault:
        raise fault.quoting(text) from None
    span = Span(source=Source(text, shown(text)))
    return *(_prepared(own, span) for own in terms.prepared), Assign(target, value, span=span)


def _prepared(preparation: Preparation, span: Span) -> Statement:
    return Require(*preparation, span=span) if isinstance(preparation, Requirement) else Assign(*preparation, span=span)


class _Meaning(NamedTuple):
    """What a clause resolves to, and what must come before it."""

    prepared: list[Preparation]
    parts: tuple[Statement, ...] = ()
    value: Expression = 1


class _Run:
    """The observations since the last other statement.

    Only there may equal ones share a node and its span: whatever is wrong with one is wrong with the first.
    """

    def __init__(self) -> None:
        self.made: dict[object, tuple[Statement, ...]] = {}
        self.required: set[int] = set()

    def clear(self) -> None:
        self.made.clear()
        self.required.clear()


class _Resolver:
    def __init__(self, outline: Outline, settings: Mapping[str, object], data: Mapping[str, object]) -> None:
        self.outline = outline
        self.settings = settings
        self.data = {name: from_python(value, name) for name, value in data.items()}
        self.scope = Scope(outline.first_writes)
        self.terms = Terms(self.scope)
        self.source = Source(outline.source, outline.file)
        self.skipped: dict[Missing, None] = {}
        self.conditions: dict[tuple[Expression, int], Expression] = {}
        self.parameters: list[Parameter] = []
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
        if self.terms.bare_uniforms:
            check_bare_uniforms(body, self.terms.bare_uniforms)
        return Program(body, self.returned, tuple(self.parameters), self._notes(), source=self.source)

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
        if rescaled := self.terms.rescaled:
            offset, total = rescaled[0]
            others = f", as were those of {len(rescaled) - 1} more" if rescaled[1:] else ""
            notes.append(
                f"the weights of the Categorical on line {self.outline.place(offset).line} sum to {brief(total)} "
                f"and were rescaled to 1{others}"
            )
        if skipped := [entry.label for entry in self.skipped]:
            named = ", ".join(skipped[:_ENTRIES_NAMED]) + ", …" * (len(skipped) > _ENTRIES_NAMED)
            notes.append(f"skipped {len(skipped):,} missing observation{'s' * (len(skipped) > 1)}: {named}")
        return tuple(notes)

    def _block(self, items: list[Item]) -> Block:
        statements: list[Statement] = []
        self._extend(statements, items, _Run())
        return tuple(statements)

    def _extend(self, statements: list[Statement], items: list[Item], run: _Run) -> None:
        scope, made = self.scope, run.made
        for clause, start, section in items:
            if shared := made.get(clause):
                statements += shared
                continue
            scope.position = start
            try:
                if section:
                    self._section(statements, section, run)
                elif clause.kind == "observe":
                    self._observe(statements, clause, start, run)
                elif clause.kind in TOP_LEVEL:
                    self._top_level(statements, clause, start)
                elif clause.kind != "skip":
                    statements += self._placed(scope.remembered(clause, self._update), self._span(clause, start))
                    run.clear()
            except Fault as fault:
                raise self.outline.error(fault, clause.text, start) from None

    def _span(self, clause: Clause, start: int) -> Span:
        return Span(start, start + len(clause.text), self.source)

    def _meaning(self, *parts: Statement, value: Expression = 1) -> _Meaning:
        prepared, self.terms.prepared = self.terms.prepared, []
        return _Meaning(prepared, parts, value)

    @staticmethod
    def _placed(meaning: _Meaning, span: Span) -> list[Statement]:
        placed = [_prepared(own, span) for own in meaning.prepared]
        for part in meaning.parts:
            if isinstance(part, Assign):
                placed.append(Assign(part.target, part.value, span=span))
            else:
                placed.append(Observe(part.condition, span=span) if type(part) is Observe else replace(part, span=span))
        return placed

    def _observe(self, statements: list[Statement], clause: Clause, start: int, run: _Run) -> None:
        meaning = self.scope.remembered(clause, self._observation)
        key = id(meaning) if self.scope.loop_names else clause
        if key in run.made:
            statements += run.made[key]
            return
        prepared = meaning.prepared
        if not prepared and len(meaning.parts) == 1 and type(part := meaning.parts[0]) is Observe:
            statements.append(observation := Observe(part.condition, span=self._span(clause, start)))
            run.made[key] = (observation,)
            return
        if is_shared := all(isinstance(own, Requirement) for own in prepared):
            prepared = [own for own in prepared if id(own) not in run.required]
            run.required.update(map(id, prepared))
        placed = self._placed(_Meaning(prepared, meaning.parts), self._span(clause, start))
        statements += placed
        if is_shared:
            run.made[key] = tuple(placed[len(prepared) :])

    def _observation(self, clause: Clause) -> _Meaning:
        """The event, less those of its conjuncts that use a missing entry."""
        terms, conditions, measured = self.terms, list[Expression](), list[Statement]()
        for test in _conjuncts(clause.parts[0]):
            since = len(terms.prepared)
            try:
                part = self._seen(*test.operands) if test.operator == "~" else terms.event(test)
            except MissingValue as missing:
                self.skipped[missing.entry] = None
                del terms.prepared[since:]
                continue
            if conditions:
                terms.guard(since, conditions)
            if isinstance(part, ObserveValue):
                measured.append(part)
            elif type(part) is int and not part:
                return self._meaning(Observe(0))
            else:
                conditions.append(part)
        condition = conditions[0] if len(conditions) == 1 else apply("and", 1, *conditions)
        return self._meaning(*[Observe(condition)] * (type(condition) is not int), *measured)

    def _seen(self, outcome: Term, law: Law) -> Expression | ObserveValue:
        value, drawn = self.terms.value(outcome), self.terms.draw(law)
        if is_continuous(drawn) or (law.name == "Dirac" and not is_constant(drawn)):
            return ObserveValue(drawn, value)
        if (key := (value, id(drawn))) not in self.conditions:
            self.conditions[key] = self.terms.outcome(value, drawn, outcome.at)
        return self.conditions[key] if isinstance(drawn, Sample) else apply("==", drawn, value)

    def _update(self, clause: Clause) -> _Meaning:
        if clause.kind == "fail":
            return self._meaning(Observe(0))
        name, right = clause.parts
        value = self.terms.draw(right) if "~" in clause.kind else self.terms.value(right)
        old = Variable(self.scope.variable(name))
        if clause.kind == "-=":
            return self._decrement(old, self.terms.kept(value), right.at)
        return self._meaning(Assign(old.name, apply("+", old, value) if "+" in clause.kind else value))

    def _decrement(self, old: Variable, amount: Expression, at: int) -> _Meaning:
        name, other = old.name, f"to go below 0, write '{old.name} := {old.name} - …'"
        self.terms.require(Requirement(apply("<=", 0, amount), "a decrement cannot be negative", amount), at)
        return self._meaning(
            Require(apply("<=", 0, old), f"'-=' stops at 0, so {name} must not be negative before it ({other})", old),
            Require(apply("<=", amount, old), f"'{name} -= …' stops at 0; {other}", is_advice=True),
            Assign(name, apply("max", difference(old, amount), 0)),
        )

    def _top_level(self, statements: list[Statement], clause: Clause, start: int) -> None:
        for name, term in clause.parts:
            if clause.kind == "param":
                self._parameter(name, term)
            elif clause.kind == "data":
                self._data(name, term)
            else:
                statements += self._placed(self._result(name, term), self._span(clause, start))

    def _result(self, text: str, term: Term) -> _Meaning:
        """An expression is assigned to a variable that has its text for a name."""
        is_variable = isinstance(term.tree, Name)
        name = self.scope.variable(term.tree) if is_variable else text
        if name in self.returned:
            raise Fault(f"{shown(name)} is returned twice", term.at)
        self.returned += (name,)
        return self._meaning() if is_variable else self._meaning(Assign(name, self.terms.value(term)))

    def _parameter(self, name: Name, written_range: Term | None) -> None:
        bounds = self._range(written_range) if written_range else None
        if name.text not in self.settings:
            self.scope.declare(name, parameter(name.text))
            self.parameters.append(Parameter(name.text, bounds))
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
        listed = self.terms.anything(term.tree)
        ends = listed.entries if isinstance(listed, Series) else ()
        if len(ends) != 2 or not all(isinstance(end, (int, mpq)) for end in ends) or mpq(ends[0]) > mpq(ends[1]):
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
        elif not isinstance(value := self.terms.anything(term.tree, name.text), (Series, Missing)) and not is_constant(
            value
        ):
            raise Fault("data holds constants, not variables", term.at)
        self.scope.declare(name, value)

    def _section(self, statements: list[Statement], section: Section, run: _Run) -> None:
        header, span = section.header, Span(section.start, section.end, self.source)
        if header.kind == "if":
            return self._branch(statements, section, run)
        if header.kind == "for":
            return self._for(statements, section, run)
        if header.kind == "while":
            unroll = self.terms.whole(header.parts[1], "the count after 'unroll'") if header.parts[1] else None
            guard = self._guard(header)
            before = self._placed(guard, span)
            statements += *before, While(guard.value, (*self._block(section.items), *before), unroll, span=span)
        elif header.kind == "loop":
            statements.append(self._repeat(section, span))
        else:
            given = tuple(dict.fromkeys(map(self.scope.variable, header.parts)))
            statements.append(Normalize(given, self._block(section.items), span=span))
        return run.clear()

    def _repeat(self, section: Section, span: Span) -> Statement:
        (term,) = section.header.parts
        count, outer_passes = self.terms.whole(term, "the count of a loop"), self.loop_passes
        self.loop_passes *= count
        if self.loop_passes > MAX_LOOP_PASSES:
            raise Fault(f"this block would run more than the limit of {MAX_LOOP_PASSES:,} times", term.at, LimitError)
        body = self._block(section.items)
        self.loop_passes = outer_passes
        return Repeat(count, body, span=span)

    def _guard(self, header: Clause) -> _Meaning:
        return self._meaning(value=self.terms.event(header.parts[0]) if header.parts else 1)

    def _branch(self, statements: list[Statement], chain: Section, run: _Run) -> None:
        arms: list[tuple[Expression, Block]] = []
        otherwise: list[Item] = []
        for section in (chain, *chain.alternatives):
            self.scope.position = section.start
            try:
                guard = self.scope.remembered(section.header, self._guard)
            except Fault as fault:
                raise self.outline.error(fault, section.header.text, section.start) from None
            if guard.prepared:
                self.terms.prepared += guard.prepared
                self.terms.guard(0, (apply("not", earlier) for earlier, _ in arms))
                statements += self._placed(self._meaning(), self._span(section.header, section.start))
            if guard.value == 1:
                otherwise = section.items
                break
            if guard.value != 0:
                arms.append((guard.value, self._block(section.items)))
        if not arms:
            return self._extend(statements, otherwise, run)
        statements.append(Branch(tuple(arms), self._block(otherwise), span=Span(chain.start, chain.end, self.source)))
        return run.clear()

    def _for(self, statements: list[Statement], section: Section, run: _Run) -> None:
        scope = self.scope
        name, collection = section.header.parts
        values = self.terms.series(collection).entries
        self.for_statements += len(values) * max(1, len(section.items))
        if self.for_statements > MAX_FOR_STATEMENTS:
            raise Fault(
                f"written out, the 'for' loops are over the limit of {MAX_FOR_STATEMENTS:,} statements", 0, LimitError
            )
        scope.declare(name, 0)
        scope.loop_names.append(name.text)
        # A clause may mean something else inside the loop.
        run.clear()
        for done, value in enumerate(values):
            if not done % 4096:
                report("writing out a 'for' loop", done, len(values))
            scope.constants[name.text] = value
            self._extend(statements, section.items, run)
        del scope.constants[scope.loop_names.pop()]


def _conjuncts(test: Test) -> Iterator[Test]:
    if test.operator != "and":
        yield test
        return
    for operand in test.operands:
        yield from _conjuncts(operand)
