"""Seeded random models in Python, small enough to replay."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

HEADER = "from exactprob.models import *\n\n"
_WORDS = ('"a"', '"b"', '"cd"', '""')
_UNARY = ("abs({})", "(-{})", "(~{})", "({} ** 2)", "int({} / 2)", "({} >> 1)", "round({} / 2)")
_CHANCES = ("0.5", "1 / 3", "0.25", "0.9", "2 / 5")


@dataclass
class _Context:
    """The names that surely have a value, by kind. `times` is how often this place runs."""

    integers: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    fractions: list[str] = field(default_factory=list)
    dicts: list[str] = field(default_factory=list)
    grids: list[str] = field(default_factory=list)
    counters: tuple[str, ...] = ()
    times: int = 1
    depth: int = 0
    in_loop: bool = False
    is_unbounded: bool = False
    result: Callable[[_Context], str] | None = None

    def inner(self, repeats: int = 1, counter: str | None = None) -> _Context:
        """That of a block, whose new names end with it. With a counter, it is the body of a loop."""
        names = map(list, (self.integers, self.lists, self.texts, self.fractions, self.dicts, self.grids))
        inner = replace(self, depth=self.depth + 1, times=self.times * repeats, in_loop=self.in_loop or bool(counter))
        inner.integers, inner.lists, inner.texts, inner.fractions, inner.dicts, inner.grids = names
        inner.counters += (counter,) if counter else ()
        return inner


class _Writer:
    def __init__(self, seed: int, unbounded: bool) -> None:
        self.random = random.Random(f"{seed} {unbounded}")
        self.unbounded = 2 * unbounded
        # How many times more runs there may yet be.
        self.room = 12.0 if unbounded else 600.0
        self.is_careless = self.random.random() < 0.15
        self.helpers: list[str] = []
        self.serial = 0

    def one(self, *options: object) -> str:
        """One of some texts and functions that give text. An option that is false is left out."""
        chosen = self.random.choice([own for own in options if own])
        return chosen() if callable(chosen) else str(chosen)

    def name(self, stem: str) -> str:
        self.serial += 1
        return f"{stem}{self.serial}"

    def small(self, low: int = -3, high: int = 4) -> str:
        value = self.random.randint(low, high)
        return f"({value})" if value < 0 else str(value)

    def affords(self, values: int, context: _Context) -> bool:
        if context.is_unbounded or self.room < values**context.times:
            return False
        self.room /= values**context.times
        return True

    def coin(self, context: _Context) -> str:
        if not self.affords(2, context):
            return f"({self.variable(context)} > {self.small(-1, 2)})"
        depending = f"0.2 if {self.variable(context)} > 0 else 0.7"
        return f"Bernoulli({self.one(*_CHANCES, depending, f'1 / (2 + abs({self.variable(context)}))')})"

    def draw(self, context: _Context) -> str:
        if self.unbounded and context.times == 1 and not context.is_unbounded and self.random.random() < 0.6:
            self.unbounded -= 1
            return self.one("Poisson(0.5)", "Poisson(1.5)", "Geometric(0.75)", "NegBinomial(2, 0.8)")
        if self.random.random() < 0.3 or not self.affords(3, context):
            return self.coin(context)
        low, own = self.random.randint(-2, 1), self.variable(context)
        return self.one(
            f"UniformInt({low}, {low + 2})",
            f"UniformInt({own}, {own} + 2)",
            f"Binomial(2, {self.one(*_CHANCES)})",
            f"Binomial({own} % 3, p=0.5)",
            "Categorical([0.2, 0.3, 0.5])",
            f"Categorical([0.5, 0, 0.5] if {own} else [0.1, 0.6, 0.3])",
            f"choice([{self.small()}, {own}, {self.small()}])",
            f"Hypergeometric(5, {own} % 4, 2)",
        )

    def variable(self, context: _Context) -> str:
        return self.random.choice([*context.integers, *context.counters] or ["1"])

    def index(self, context: _Context, owner: str) -> str:
        own = self.integer(context, 1)
        careless = own if self.is_careless else None
        return self.one(
            "0", "-1", f"{own} % len({owner})", f"{own} % len({owner})", f"-1 - {own} % len({owner})", careless
        )

    def sequence(self, context: _Context, depth: int = 1) -> str:
        """A list that is not empty."""
        if context.is_unbounded and context.lists:
            own = self.random.choice(context.lists)
            return self.one(own, f"{own}[::-1]", f"[v % 2 for v in {own}]", f"{own}[1:] + {own}[:1]")
        display = lambda: f"[{', '.join(self.integer(context, 1) for _ in range(self.random.randint(2, 3)))}]"  # noqa: E731
        if not context.lists or not depth:
            return self.one(display, *context.lists)
        own, other = self.random.choice(context.lists), self.random.choice(context.lists)
        return self.one(
            own, own, display, f"{own}[::-1]", f"list({own})", f"sorted({own})", f"{own}[:1] + {other}[-2:]",
            f"sorted({own}, key=lambda v: -abs(v))", f"[v + {self.variable(context)} for v in {own}]",
            f"[0] + [v for v in {own} if v > {self.variable(context)}]", f"[a * b for a, b in zip({own}, {other})]",
            f"[*{own}[:2], {self.variable(context)}]", f"{own}[{self.variable(context)} % 2 - 2:]",
            lambda: f"({own} if {self.test(context, 1)} else {other})",
            lambda: f"({display()} if {self.test(context, 0)} else {display()})",
            context.grids and (lambda: f"{(grid := self.random.choice(context.grids))}[{self.index(context, grid)}]"),
        )  # fmt: skip

    def of_list(self, context: _Context) -> str:
        own, variable = self.random.choice(context.lists), self.variable(context)
        return self.one(
            lambda: f"{own}[{self.index(context, own)}]", lambda: f"{own}[{self.index(context, own)}]",
            f"sum({own})", f"max({own})", f"len({own})", f"{own}.count({variable})", f"min({own}, key=abs)",
            f"sum(v * i for i, v in enumerate({own}) if v != {variable})",
            f"sum(1 for a in {own} for b in {own} if a < b)",
            f"next((i for i, v in enumerate({own}) if v > {variable}), -1)", f"{own}.index(max({own}))",
            f"max((v for v in {own} if v < {variable}), default=7)", f"sorted({own}, reverse=True)[-1]",
            f"sum(i for i, v in enumerate(w for w in {own} if w % 2))", f"sum(range({variable} % 4))",
        )  # fmt: skip

    def integer(self, context: _Context, depth: int = 2) -> str:
        if not depth:
            return self.one(self.small, lambda: self.variable(context), lambda: self.variable(context))

        def part() -> str:
            return self.integer(context, depth - 1)

        def divisor() -> str:
            return self.one("2", "3", "(-2)", "(-3)", lambda: f"({part()} or -2)", part if self.is_careless else None)

        return self.one(
            lambda: self.draw(context), lambda: self.draw(context), part, part,
            lambda: f"({part()} {self.one('+', '+', '-', '*', '&', '|', '^')} {part()})",
            lambda: f"({part()} {self.one('//', '%')} {divisor()})",
            lambda: f"{self.one('min', 'max')}({part()}, {part()})",
            lambda: self.one(*_UNARY).format(part()),
            lambda: f"({part()} if {self.test(context, depth - 1)} else {part()})",
            lambda: f"({part()} {self.one('and', 'or')} {part()})",
            lambda: f"({self.test(context, depth - 1)})",
            context.lists and (lambda: self.of_list(context)), context.lists and (lambda: self.of_list(context)),
            context.texts and (lambda: f"len({self.text(context)})"),
            context.fractions and (lambda: f"floor({self.random.choice(context.fractions)} * 2)"),
            context.dicts and (lambda: self.of_dict(context)),
            self.helpers and not context.is_unbounded and (lambda: self.helper_call(context)),
        )  # fmt: skip

    def of_dict(self, context: _Context) -> str:
        own, text = self.random.choice(context.dicts), self.text(context)
        careless = f"{own}[{text}]" if self.is_careless else None
        return self.one(
            f'{own}["a"]', f"{own}.get({text}, -1)", f"sum({own}.values())", f"len(max({own}, key={own}.get))", careless
        )

    def helper_call(self, context: _Context) -> str:
        if not self.affords(3, context):
            return self.variable(context)
        own, first = self.random.choice(self.helpers), self.integer(context, 1)
        if own.startswith("inferred"):
            return f"nested({own}, {first})"
        listed = self.sequence(context, 0)
        return self.one(
            f"{own}({first}, {listed})", f"{own}(*({first}, {listed}), k=2)", f"{own}(ys={listed}, n={first})"
        )

    def text(self, context: _Context) -> str:
        return self.one(
            *context.texts,
            self.random.choice(_WORDS),
            lambda: f'("a" if {self.test(context, 0)} else "b")',
            lambda: f'["a", "b", "cd"][{self.variable(context)} % 3]',
            lambda: 'choice(["a", "cd"], [0.3, 0.7])' if self.affords(2, context) else '"b"',
        )

    def test(self, context: _Context, depth: int = 2) -> str:
        def part() -> str:
            return self.integer(context, depth and 1)

        def relation() -> str:
            return self.one("<", "<=", "==", "!=", ">", ">=")

        if not depth:
            return self.one(lambda: self.coin(context), lambda: f"{part()} {relation()} {part()}")
        own = self.random.choice(context.lists) if context.lists else None
        many = context.inner(3)
        return self.one(
            lambda: self.coin(context), lambda: f"{part()} {relation()} {part()}",
            lambda: f"{part()} {relation()} {part()} {relation()} {part()}",
            lambda: f"({self.test(context, depth - 1)} {self.one('and', 'or')} {self.test(context, depth - 1)})",
            lambda: f"(not {self.test(context, depth - 1)})",
            lambda: f"{part()} {self.one('in', 'not in')} {self.one('(0, 2)', 'range(1, 5, 2)', '{1, -1}', own)}",
            lambda: f"({part()}, {part()}) {relation()} ({part()}, 1)",
            lambda: f"{self.one('any', 'all')}({self.test(many, 1)} for _ in range(3))",
            own and (lambda: f"{self.one('any', 'all')}(v != 0 and 6 // v > {self.variable(context)} for v in {own})"),
            own and (lambda: f"{own} {relation()} {self.sequence(context)}"),
            context.texts and (lambda: f"{self.text(context)} {relation()} {self.text(context)}"),
        )  # fmt: skip

    def assignment(self, context: _Context) -> list[str]:
        def defined(names: list[str], stem: str, value: str) -> list[str]:
            if names and self.random.random() < 0.6:
                return [f"{self.random.choice(names)} = {value}"]
            names.append(self.name(stem))
            return [f"{names[-1]} = {value}"]

        own, other = (self.random.choice(context.integers) for _ in range(2))
        if context.is_unbounded:
            kinds = (f"{own} = {self.integer(context)} % 3", f"{own}, {other} = {other}, {own}")
            return (
                defined(context.lists, "xs", self.sequence(context))
                if context.lists and self.random.random() < 0.3
                else [self.one(*kinds)]
            )
        options: list[Callable[[], list[str]]] = [
            lambda: defined(context.integers, "x", self.integer(context)),
            lambda: defined(context.integers, "x", self.draw(context)),
            lambda: [f"{own} {self.one('+', '+', '-', '*')}= {self.integer(context, 1)}"],
            lambda: [f"{own}, {other} = {other}, {self.integer(context, 1)}"],
            lambda: defined(context.lists, "xs", self.sequence(context)),
            lambda: defined(context.lists, "xs", self.sequence(context)),
            lambda: defined(context.texts, "s", self.text(context)),
            lambda: defined(context.fractions, "q", f"{self.integer(context, 1)} / {self.one('2', '-3', '0.4')} + 0.1"),
            lambda: defined(context.dicts, "d", f'{{"a": {self.integer(context, 1)}, "b": {own}, "cd": 0}}'),
            lambda: defined(context.grids, "grid", f"[{self.sequence(context, 0)}, {self.sequence(context, 0)}]"),
            lambda: [f"{own} = (w := {self.integer(context, 1)}) + w"],
        ]
        return self.random.choice(options)()

    def mutation(self, context: _Context) -> list[str]:
        if not context.lists:
            return self.assignment(context)
        own, value = self.random.choice(context.lists), self.integer(context, 1)
        if context.is_unbounded:
            return [self.one(f"{own}[{self.index(context, own)}] = {value} % 2", f"{own}.reverse()")]
        first, second = self.index(context, own), self.one("0", "-1")
        grid, table = (self.random.choice(names) if names else None for names in (context.grids, context.dicts))
        return [
            self.one(
                f"{own}[{first}] = {value}", f"{own}[{first}] += {value}", f"{own}[{first}] += 1",
                f"{own}.append({value})",
                f"{own}[0], {own}[{second}] = {own}[{second}], {value}", f"{own} += [{value}]", f"{own}.sort()",
                f"{own}.append({own}.pop({first}))", f"{own}.insert({value} % 3, 5)", f"{own}[:1] = [{value}]",
                f"len({own}) > 1 and {own}.remove({own}[-1])", f"{context.integers[0]}, *_ = {own}",
                grid and f"{grid}[{self.variable(context)} % 2][{second}] = {value}",
                grid and f"{grid}[{self.variable(context)} % 2] = {own}",
                table and f'{table}[{self.text(context)} or "a"] += {value}',
            )
        ]  # fmt: skip

    def conditional(self, context: _Context) -> list[str]:
        lines = [f"if {self.test(context)}:", *self.block(context.inner())]
        if self.random.random() < 0.25:
            lines += [f"elif {self.test(context, 1)}:", *self.block(context.inner())]
        return [*lines, "else:", *self.block(context.inner())] if self.random.random() < 0.5 else lines

    def leaving(self, context: _Context) -> list[str]:
        test, result = self.test(context, 1), context.result
        careless = "raise ValueError" if self.is_careless else None
        ways = ("break", "continue") * context.in_loop
        return [f"if {test}:", "    " + self.one(*ways, result and (lambda: f"return {result(context)}"), careless)]

    def loop(self, context: _Context) -> list[str]:
        counter, passes = self.name("i"), self.random.randint(2, 3)
        inner = context.inner(passes, counter)
        bound = f"{self.variable(context)} % {passes + 1}"
        kind = self.random.random()
        if kind < 0.55 or context.is_unbounded:
            listed = context.lists and f"{self.random.choice(context.lists)}[:{passes}]"
            source = self.one(
                f"range({passes})", f"range({bound})", f"range({bound}, 0, -1)", f"(1, 1, 0)[:{passes}]", listed
            )
            lines = [f"for {counter} in {source}:", *self.block(inner)]
        elif kind < 0.75:
            test = self.one("", lambda: f" and {self.test(inner, 0)}")
            lines = [f"{counter} = 0", f"while {counter} < {passes}{test}:", f"    {counter} += 1", *self.block(inner)]
        else:
            # The reader cannot tell that this ends, so it must carry the state.
            inner = replace(inner, is_unbounded=self.random.random() < 0.7)
            start = [f"{counter} = {self.draw(context)} % {passes + 1}"]
            step = [
                f"    {counter} -= 1",
                f"    {context.integers[0]} += {self.coin(replace(inner, is_unbounded=False))}",
            ]
            heads = [f"while {counter} > 0:"], ["while True:", f"    if {counter} <= 0:", "        break"]
            lines = [*start, *self.random.choice(heads), *step, *self.block(inner)]
        return [*lines, "else:", *self.block(context.inner())] if self.random.random() < 0.2 else lines

    def oddity(self, context: _Context) -> list[str]:
        own, name, test = self.random.choice(context.integers), self.name("t"), self.test(context, 1)
        value = self.integer(context, 1)
        options = [
            [f"{name} = None", f"if {test}:", f"    {name} = {value}", f"{own} = -1 if {name} is None else {name}"],
            [f'{name} = "none" if {test} else {value}', f'{own} += {name} == "none" or {name}'],
            [f"def {name}(step):", f"    nonlocal {own}", f"    {own} += step", f"    return {own}",
             f"{own} -= {test} and {name}({value})"],
            [f"{name} = (lambda v: v + {own}) if {test} else abs", f"{own} = {name}({value})"],
            [f"match {value}, {own} % 2:", "    case (0 | 1, 0):", f"        {own} = 5",
             f"    case ({name}, _) if {test}:", f"        {own} = {name}"],
            [f"if {test}:", f"    {name} = {value}",
             f"if {self.test(context, 0) if self.is_careless else 'False'}:", f"    {own} = {name}"],
            [f"assert {test} or {not self.is_careless}"],
        ]  # fmt: skip
        return self.random.choice(options[:2] if context.is_unbounded else options)

    def statement(self, context: _Context) -> list[str]:
        kinds: list[Callable[[_Context], list[str]]] = [*[self.assignment] * 4, *[self.mutation] * 2, self.oddity]
        kinds.append(lambda own: [f"observe({self.test(own)} or {self.coin(own)})"])
        kinds.append(lambda own: [f"observe(Binomial(3, 1 / (2 + abs({self.variable(own)}))){self.one(' ==', ',')} 1)"])
        kinds += [self.leaving] * (1 + 2 * context.in_loop)
        if context.depth < 3:
            kinds += [self.conditional] * 2 + [self.loop] * 2 * (context.times < 5)
        return self.random.choice(kinds)(context)

    def block(self, context: _Context, most: int = 3) -> list[str]:
        return _indented([line for _ in range(self.random.randint(1, most)) for line in self.statement(context)])

    def helper(self) -> list[str]:
        room, unbounded, self.room, self.unbounded = self.room, self.unbounded, 3, 0
        context = _Context(["n", "k"], ["ys"], depth=1, result=lambda own: self.integer(own, 1))
        if self.random.random() < 0.25:
            name, self.room = self.name("inferred"), 1
            head = [f"def {name}(n):", "    k = UniformInt(-1, 1)", "    ys = [n, k]"]
            head.append(f"    observe(k == 1 or {self.test(context, 1)})")
        else:
            name = self.name("helper")
            head = [f"def {name}(n, ys, k=1):"]
        lines = [*head, *self.block(context), f"    return {self.integer(context, 1)}", ""]
        self.room, self.unbounded = room, unbounded
        self.helpers.append(name)
        return lines

    def result(self) -> Callable[[_Context], str]:
        def total(own: _Context) -> str:
            return " + ".join([*own.integers[:4], *(f"3 * {name}[0] - sum({name})" for name in own.lists[:3])])

        def number(own: _Context) -> str:
            return self.one(total(own), total(own), lambda: self.integer(own), *own.fractions)

        shapes: list[Callable[[_Context], str]] = [number, number, lambda own: f"{number(own)}, {self.variable(own)}"]
        shapes.append(lambda own: f'{{"total": {number(own)}, "word": {self.text(own)}}}')
        return number if self.is_unbounded else self.random.choice(shapes)

    def model(self) -> str:
        self.is_unbounded = bool(self.unbounded)
        lines = [line for _ in range(self.random.randint(0, 2)) for line in self.helper()]
        context = _Context(result=(result := self.result()))
        body = [f"x = {self.draw(context)}", f"y = {self.one(self.small, lambda: self.draw(context))}"]
        context.integers.extend("xy")
        if self.random.random() < 0.6:
            body += [f"xs = {self.sequence(context)}", f"zs = {self.one('xs', 'xs[:]', '[y, 1]')}"]
            context.lists.extend(("xs", "zs"))
        body += [line for _ in range(self.random.randint(2, 5)) for line in self.statement(context)]
        return "\n".join(
            [HEADER, *lines, "@model", "def main():", *_indented([*body, f"return {result(context)}"]), ""]
        )


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def random_model(seed: int, unbounded: bool = False) -> str:
    """The text of a model. With `unbounded`, up to two of its draws are counts without a greatest value."""
    return _Writer(seed, unbounded).model()
