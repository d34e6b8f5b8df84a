"""The grammar of one clause: the text between two of `;`, `{` and `}`. Names are not yet resolved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from exactprob.notation.grammar import END, OPERATORS, Call, Fault, Name, Reader, Tree, shown
from exactprob.support.errors import suggestion
from exactprob.support.limits import MAX_NESTING

_RELATIONS = {
    **{relation: relation for relation in ("=", "!=", "<", "<=", ">", ">=")},
    "==": "=",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
}
_CONNECTIVES = {"and": "and", "&&": "and", "or": "or", "||": "or"}
_OPERATORS = OPERATORS | {"//": "//", "%": "%"}
_TEST_SIGNS = frozenset({*_RELATIONS, "~", "∈", "∉", "&&", "||", "!"})
_AFTER_TERM = {*_RELATIONS, *_OPERATORS, "~", "∈", "∉"}
_AFTER_LONE_TOKEN = {")", "~", "=", END}
_UPDATES = ("~", "+~", ":=", "+=", "-=")
# Genfer reserves only these, and only at the start of a statement. Any other word can name a variable.
_RESERVED = ("normalize", "if", "observe", "loop", "while", "fail")
_KEYWORDS = (*_RESERVED, "else", "for", "param", "data", "return", "skip")
HEADERS = frozenset({"if", "else if", "else", "loop", "while", "normalize", "for"})


class Index(NamedTuple):
    series: Tree
    positions: list[Tree]
    at: int


class Entries(NamedTuple):
    """A list in brackets. An empty entry is None."""

    entries: list[Tree | None]
    at: int


class Term(NamedTuple):
    """An expression and the index of its first token."""

    tree: Tree
    at: int


@dataclass(eq=False, slots=True)
class Law:
    """A distribution as it is written. `words` are its tokens."""

    name: str
    arguments: list[Term]
    at: int
    words: list[str]


class Test(NamedTuple):
    """An event as it is written: `operator` is a relation, a connective, `not`, `in`, `~`, `missing` or a truth."""

    operator: str
    operands: list[Any]


@dataclass(eq=False, slots=True)
class Clause:
    """`kind` is the clause's keyword, or the operator of an update. `words` are its tokens."""

    kind: str
    parts: tuple[Any, ...]
    text: str
    words: list[str]


class ClauseReader(Reader):
    ending = "the end of the statement"
    operators = _OPERATORS

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text

    def clause(self) -> Clause:
        first, second = self.tokens[:2]
        if second in _UPDATES and first not in _RESERVED:
            target = self.name("a variable")
            self.at += 1
            kind, parts = second, (target, self._law() if "~" in second else self.value())
        elif first in _KEYWORDS:
            self.at += 1
            kind = "else if" if first == "else" and self.accept("if") else first
            parts = self._parts(kind)
        else:
            raise self._unknown_statement(first, second)
        if self.tokens[self.at] != END:
            raise Fault(f"expected {'{' if kind in HEADERS else ';'!r} before {shown(self.tokens[self.at])}", self.at)
        return Clause(kind, parts, self.text, self.tokens)

    def _unknown_statement(self, first: str, second: str) -> Fault:
        if first in ("/", "//"):
            return Fault("a comment starts with '#'", 0)
        if first == "elif":
            return Fault("write 'else if' in place of 'elif'", 0)
        if not first.isidentifier():
            return self.expected("a statement")
        if second == "=":
            return Fault(f"write '{first} := …' to assign, or '{first} ~ …' to draw", 1)
        if hint := suggestion(first, _KEYWORDS):
            return Fault(f"{shown(first)} does not start a statement{hint}", 0)
        self.at = 1
        return self.expected(f"one of {' '.join(_UPDATES)} after {shown(first)}")

    def _parts(self, kind: str) -> tuple[Any, ...]:
        match kind:
            case "observe" | "if" | "else if":
                return (self.event(),)
            case "while":
                return self.event(), self._term() if self.accept("unroll") else None
            case "loop":
                return (self._term(),)
            case "normalize":
                return self._names() if self.tokens[self.at] else ()
            case "return":
                return self._results()
            case "for":
                name = self.name("a name for the loop's value")
                self.expect("in")
                return name, self._collection()
            case "param":
                if self.tokens[self.at + 1] == ",":
                    return tuple((name, None) for name in self._names())
                name = self.name("the parameter's name")
                return ((name, self._term() if self.accept("in") or self.accept("∈") else None),)
            case "data":
                name = self.name("a name for the data")
                return ((name, self._term() if self.accept("=") or self.accept(":=") else None),)
        return ()

    def _names(self) -> tuple[Name, ...]:
        bracketed = self.accept("(")
        names = [self.name("a variable")]
        while self.accept(",") or (self.tokens[0] == "normalize" and self.tokens[self.at].isidentifier()):
            names.append(self.name("a variable"))
        if bracketed:
            self.expect(")")
        if self.tokens[self.at] in _OPERATORS:
            raise Fault("only variables can stand here; assign the expression to a variable first", self.at)
        return tuple(names)

    def _results(self) -> tuple[tuple[str, Term], ...]:
        """Each returned value, with its text."""
        is_bracketed = self.tokens[self.at] == "(" and self.tokens[self._after_parentheses(self.at)] == END
        self.at += is_bracketed
        results: list[tuple[str, Term]] = []
        while not results or self.accept(","):
            term = self.value()
            start, end = (Fault("", at).offset(self.text) for at in (term.at, self.at))
            results.append((" ".join(self.text[start:end].split()), term))
        if is_bracketed:
            self.expect(")")
        return tuple(results)

    def value(self) -> Term:
        """An expression, or an event, whose value is 1 or 0."""
        return Term(self.nested(self.event), at) if self._is_event(at := self.at) else self._term()

    def _is_event(self, start: int) -> bool:
        """Whether the tokens up to the next comma or closing bracket hold a test or a connective, outside brackets."""
        depth, tokens = 0, self.tokens
        for at in range(start, len(tokens)):
            token = tokens[at]
            depth += (token in ("(", "[")) - (token in (")", "]"))
            if not 0 <= depth <= MAX_NESTING or token == END or (token == "," and not depth):
                break
            # These words can also name variables, but then no value stands right before or after them.
            is_word = token in ("in", "and", "or", "not") and tokens[at + 1] not in (*_AFTER_TERM, ",", ")", "]", END)
            if not depth and (token in _TEST_SIGNS or is_word):
                return True
        return False

    def argument(self) -> Tree:
        return self.nested(self.event) if self._is_event(self.at) else self.expression()

    def parenthesized(self) -> Tree:
        is_event = self._is_event(self.at)
        inside = self.nested(lambda: self.nested(self.event)) if is_event else self.nested(self.expression)
        self.expect(")")
        return inside

    def _term(self) -> Term:
        at = self.at
        # Most terms are one token, and need no descent.
        return Term(
            super().atom()
            if self.tokens[at + 1] in _AFTER_LONE_TOKEN and self.tokens[at] != "["
            else self.expression(),
            at,
        )

    def _collection(self) -> Term:
        start = self._term()
        return Term(Call("range", [start.tree, self.expression()], start.at), start.at) if self.accept("..") else start

    def _law(self) -> Law:
        name = self.name("a distribution")
        if not self.accept("("):
            raise Fault(f"expected a distribution such as Poisson(3), found {shown(name.text)}", name.at)
        arguments = self.listed(self._term, ")")
        return Law(name.text, arguments, name.at, self.tokens[name.at : self.at])

    def atom(self) -> Tree:
        at = self.at
        atom = Entries(self.listed(self._entry, "]"), at) if self.accept("[") else super().atom()
        positions = []
        while self.tokens[self.at] == "[":
            self.at += 1
            positions.append(self.nested(self.expression))
            self.expect("]")
        return Index(atom, positions, at) if positions else atom

    def _entry(self) -> Tree | None:
        return None if self.tokens[self.at] == "," else self.expression()

    def event(self) -> Test:
        operands = [self._negation()]
        connective = _CONNECTIVES.get(self.tokens[self.at])
        while following := _CONNECTIVES.get(self.tokens[self.at]):
            if following != connective:
                raise Fault("'and' and 'or' are mixed; add parentheses to say which comes first", self.at)
            self.at += 1
            operands.append(self._negation())
        return Test(connective, operands) if connective else operands[0]

    def _negation(self) -> Test:
        negated = False
        while self.tokens[self.at] == "!" or (self.tokens[self.at] == "not" and not self._ends_term(self.at + 1)):
            negated = not negated
            self.at += 1
        test = self._test()
        return Test("not", [test]) if negated else test

    def _ends_term(self, at: int) -> bool:
        """Whether what stands before this token must be a number, and not an event or a keyword."""
        token, following = self.tokens[at : at + 2]
        if token == "not":
            return following == "in" and self._ends_term(at + 1)
        return token in _AFTER_TERM or (token == "in" and following not in _AFTER_TERM)

    def _is_compared_call(self) -> bool:
        return self.tokens[self._after_parentheses(self.at + 1)] in _AFTER_TERM

    def _after_parentheses(self, start: int) -> int:
        depth = 0
        for at in range(start, len(self.tokens)):
            depth += (self.tokens[at] == "(") - (self.tokens[at] == ")")
            if not 0 < depth <= MAX_NESTING or self.tokens[at] == END:
                break
        return at + 1

    def _test(self) -> Test:
        token = self.tokens[self.at]
        if token == "(" and not self._ends_term(self._after_parentheses(self.at)):
            self.at += 1
            inside = self.nested(self.event)
            self.expect(")")
            return inside
        if token in ("flip", "missing") and self.tokens[self.at + 1] == "(" and not self._is_compared_call():
            call = self._law()
            if len(call.arguments) != 1:
                raise Fault(f"{token} takes one argument", call.at)
            if token == "missing":
                return Test(token, call.arguments)
            return Test("~", [Term(1, call.at), Law("Bernoulli", call.arguments, call.at, call.words)])
        if token in ("true", "false") and not self._ends_term(self.at + 1):
            self.at += 1
            return Test(token, [])
        return self._relation(self._term())

    def _relation(self, left: Term) -> Test:
        if self.accept("~"):
            return Test("~", [left, self._law()])
        links = []
        while relation := _RELATIONS.get(self.tokens[self.at]):
            self.at += 1
            links.append(Test(relation, [left, left := self._term()]))
        if links:
            return Test("and", links) if links[1:] else links[0]
        if self.accept("in") or self.accept("∈"):
            return Test("in", [left, self._collection()])
        if self.accept("not"):
            self.expect("in")
        elif not self.accept("∉"):
            raise self.expected("a comparison such as '= 1', or 'in' or '~'")
        return Test("not", [Test("in", [left, self._collection()])])
