"""Seeded random programs that use every part of the language, or only the parts that are asked for."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterable

from exactprob.programs.core.statements import Program
from exactprob.programs.language.parser import parse_program
from exactprob.programs.language.printer import program_text
from exactprob.support.errors import InputError, suggestion

LOOP_KINDS = ("while-finite", "while-counter", "while-countdown", "while-walk", "while-general")
# With these alone, a program avoids all that Genfer refuses or answers wrongly.
GENFER_SWITCHES = frozenset({"unbounded", "continuous", "normalize", "loop", "extremes"})
LOOP_FREE_SWITCHES = GENFER_SWITCHES | {"extensions", "mixed-kinds"}
SWITCHES = LOOP_FREE_SWITCHES | {
    "parameters",
    "ranges",
    "edges",
    "joint",
    "data-series",
    "long-tables",
    "many-variables",
    "correlated",
    "expressions",
    "step-laws",
    *LOOP_KINDS,
}

# Each variable keeps to one sort of value, so that every use of it is legal.
_BITS, _SMALL, _COUNTS, _UNITS, _REALS = tuple("ABCDEFGH"), ("S", "T"), ("M", "N", "L"), ("U",), ("R", "Q")
# These hold any discrete value: negative and fractional ones too.
_ANY = ("V", "W")
_CHANCES = ("1/2", "1/2", "1/4", "3/4", "1/10", "9/10", "2/5", "3/5", "1/3")
_EXTREME_CHANCES = ("0", "1", "1/1000000", "999/1000")
# Over [0, 1] these reach 0 or 1 at an end, at a corner, inside, or along a diagonal.
_EDGE_CHANCES = ("p", "1 - p", "p**2", "4*p*(1 - p)", "(2*p - 1)**2", "1 - (3*p - 1)**2/4")
_JOINT_EDGE_CHANCES = ("q", "p*q", "1 - (p - q)**2", "(p + q - 1)**2", "(p + q)/2")
_LIKELY = ("1/2", "3/5", "3/4", "9/10")
_RATES = ("1", "1/2", "2", "3/2", "1/4")
_CATEGORIES = ("1/2, 1/4, 1/4", "1/10, 0, 9/10", "0, 1/5, 3/10, 1/2", "1/3, 1/3, 1/3")


def random_program(seed: int | str, size: int = 6, switches: Iterable[str] = LOOP_FREE_SWITCHES) -> Program:
    """A valid program of about `size` statements, whose text is its `source`. Its evidence may be 0.

    `switches` are from SWITCHES, and say what may occur beside finite draws, assignments, observations and branches:
    "extremes" are probabilities of 0, 1 or nearly so, "extensions" are forms that Genfer does not take,
    "long-tables" are finite draws of many values, and "data-series" is one step repeated with other observed
    values, as in models of real data. With "correlated", unbounded counts are drawn from and tested against each other
    throughout, and with "expressions" any arithmetic on discrete values occurs. With "edges", chances in
    ranged parameters reach 0 and 1, are held in a variable, and decide whether loops end and slices vanish. With
    "step-laws", the walks of "while-walk" rise by any law.
    """
    switches = frozenset(switches)
    for unknown in sorted(switches - SWITCHES):
        raise InputError(f"there is no switch {unknown!r}{suggestion(unknown, SWITCHES)}")
    draft = _Writer(random.Random(seed), switches).program(size)
    return parse_program(program_text(parse_program(draft)))


class _Writer:
    def __init__(self, generator: random.Random, switches: frozenset[str]) -> None:
        self.random = generator
        self.switches = switches
        sorts = [
            _BITS if "many-variables" in switches else _BITS[:2],
            _SMALL,
            *[_COUNTS[:2]] * ("unbounded" in switches),
        ]
        self.variables = [name for sort in sorts for name in sort if self.often(0.55)] or [_SMALL[0]]
        if "continuous" in switches and self.often(0.45):
            self.variables += generator.sample([*_UNITS, *_REALS], generator.choice((1, 1, 2)))
        if "correlated" in switches:
            self.variables = [*_COUNTS[: self.number(2, 3)], *_BITS[: self.often(0.3)]]
        self.parameters = generator.choice(("p", "p", "pr")) if switches & {"parameters", "ranges"} else ""
        if "edges" in switches:
            self.parameters = generator.choice(("p", "p", "p", "pq", "pq", "pr"))
        self.depth = 0
        self.in_while = False

    def often(self, chance: float) -> bool:
        return self.random.random() < chance

    def pick(self, *options: str | Callable[[], str] | bool | None) -> str:
        """One of the options that are not False or None. A function is called only if it is picked."""
        option = self.random.choice([option for option in options if option])
        return option() if callable(option) else str(option)

    def of(self, *sorts: tuple[str, ...]) -> str | None:
        names = [name for name in self.variables if any(name in sort for sort in sorts)]
        return self.random.choice(names) if names else None

    def number(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def edge(self) -> str:
        return self.pick(*_EDGE_CHANCES, *_JOINT_EDGE_CHANCES * ("q" in self.parameters))

    def at_an_edge(self) -> str:
        """A statement that changes, or depends on, whether the chance in K is 0 or 1."""
        holds = self.pick("1 ~ Bernoulli(K)", "0 ~ Bernoulli(K)", "flip(1 - K)", f"flip({self.edge()})")
        name = self.of(_BITS, _SMALL) or self.needs(_SMALL[0])
        test = self.seeing_only((_BITS, _SMALL), self.event)
        return self.pick(
            f"if {test} {{ K := {self.edge()}; }}",
            f"observe {holds}{self.pick(' ', f' or {test}')};",
            f"if {test} {{ while {holds} {{ {self.pick(' ', f'{name} ~ Bernoulli(1/3);')} }} }}",
            f"if {test} {{ while {holds} {{ {self.needs(_COUNTS[0])} += 1; }} }}",
            f"normalize {name} {{ if {name} = 1 {{ observe {holds}; }} }}",
            f"if {test} {{ normalize {{ {name} ~ Bernoulli(K); observe {name} = 1 or flip({self.edge()}); }} }}",
            "continuous" in self.switches
            and (
                lambda: f"{self.needs(_UNITS[0])} ~ UniformCont({self.edge()}, 1); observe 0 ~ Bernoulli(U) or {test};"
            ),
        )

    def chance(self) -> str:
        if "edges" in self.switches and self.often(0.3):
            return self.pick("K", self.edge)
        if self.parameters and self.often(0.3):
            return self.pick("p", "p", "1 - p", "p/2", "p**2")
        return self.pick(*(_EXTREME_CHANCES if "extremes" in self.switches and self.often(0.08) else _CHANCES))

    def likely(self) -> str:
        return "(1 + p)/2" if self.parameters and self.often(0.2) else self.pick(*_LIKELY)

    def rate(self) -> str:
        return self.pick("r", "2*r") if "r" in self.parameters and self.often(0.4) else self.pick(*_RATES)

    def program(self, size: int) -> str:
        ranges = {"p": " in [1/5, 9/10]", "r": " in [1/2, 2]"} if "ranges" in self.switches else {}
        if "edges" in self.switches:
            ranges = {"p": self.pick(" in [0, 1]", " in [0, 1]", " in [1/4, 1]"), "q": " in [0, 1]", "r": " in [0, 2]"}
        lines = [f"param {name}{ranges.get(name, '')};" for name in self.parameters]
        lines += [f"K := {self.edge()};"] if "edges" in self.switches else []
        self.random.shuffle(self.variables)
        everything, self.variables = self.variables, []
        for name in everything:
            lines.append(f"{name} ~ {self.law_for(name)};" if self.often(0.94) else f"{name} := 0;")
            self.variables.append(name)
        body = [
            self.statement() for _ in range(max(size - len(everything), 1) + 6 * ("many-variables" in self.switches))
        ]
        if "data-series" in self.switches:
            body[len(body) // 2 :] = self.series()
        if kinds := [kind for kind in LOOP_KINDS if kind in self.switches]:
            body.insert(self.number(0, len(body)), self.while_loop(self.pick(*kinds)))
        for _ in range(self.number(1, 2) if "edges" in self.switches else 0):
            body.insert(self.number(0, len(body)), self.at_an_edge())
        # The variables that the body mentions most have the most telling posteriors.
        ranked = sorted(
            self.variables, key=lambda name: -self.random.random() * len(re.findall(rf"\b{name}\b", str(body)))
        )
        results = ranked[: 1 + ("joint" in self.switches)]
        # Loops bring in variables of their own, which are 0 until then.
        zeros = [f"{name} := 0;" for name in self.variables if name not in everything]
        if "expressions" in self.switches and self.often(0.3):
            results[0] = f"{self.expression()} + {results[0]}"
        return "\n".join([*lines, *zeros, *body, f"return {', '.join(results)};"])

    def expression(self, depth: int = 2) -> str:
        """Any discrete value. Nothing in it can divide by 0."""
        name = self.of(_BITS, _SMALL, _COUNTS, _ANY) or "1"
        if not depth or self.often(0.15):
            return self.pick(name, name, name, name, str(self.number(0, 3)), self.often(0.4) and self.small_law)
        a, b = self.expression(depth - 1), self.expression(depth - 1)
        divisor = self.pick("2", "3", "-2", "(3/2)", f"(1 + abs({b}))")
        return self.pick(
            *(f"({a} {sign} {b})" for sign in ("+", "-", "-", "*")),
            f"({a} {self.pick('//', '%', '%', '/')} {divisor})",
            f"{self.pick('min', 'max')}({a}, {b})",
            self.pick(f"abs({a})", f"floor({a} / 2)", f"({a})^2", f"(-1)^floor({a})", f"[3, -1, 1/2][floor({a}) % 3]"),
            f"({a} {self.pick('=', '!=', '<', '>=')} {b})",
            "unbounded" in self.switches and self.often(0.3) and f"({a} {self.pick('+', '-')} Geometric(3/4))",
        )

    def any_law(self) -> str:
        """A draw with expressions for arguments, each in its domain."""
        count, chance = f"min(floor(abs({self.expression(1)})), 4)", f"1 / (2 + abs({self.expression(1)}))"
        sums = " + ".join(filter(None, (self.of(_SMALL, _COUNTS), self.of(_BITS, _COUNTS)))) or "1"
        return self.pick(
            f"Bernoulli({chance})",
            f"Binomial({self.pick(count, sums)}, {self.pick(chance, self.chance())})",
            f"UniformDisc(-1, {count} + 1)",
            f"Hypergeometric(5, {count}, 2)",
            f"Categorical({(share := self.pick('1/3', f'1 / (2 + {sums})'))}, 1 - {share})",
            "unbounded" in self.switches
            and self.pick(f"Poisson({count} / 4)", f"Poisson(({sums}) / 4)", f"Geometric(1 - {chance})"),
        )

    def with_expressions(self) -> str:
        name, relation = self.pick(*_ANY), self.pick("=", "!=", "<", "<=", ">", ">=")
        event = self.pick(
            f"{self.expression(1)} {relation} {self.expression(1)}",
            f"{self.expression()} {relation} {self.number(-1, 3)}",
            f"{self.expression(1)} in [-1, 0, 1/2, 2]",
            f"{self.pick('0', '1', self.of(_BITS, _SMALL))} ~ {self.any_law()}",
        )
        if self.depth < 2 and self.often(0.25):
            return f"if {event} {self.block()} else {self.block()}"
        if self.often(0.3):
            return f"observe {event}{self.pick(' ', ' or flip(1/4)')};"
        update = self.pick(
            f":= {self.expression()}", f"~ {self.any_law()}", not self.in_while and f"+= {self.expression(1)}"
        )
        return f"{self.needs(name)} {update};"

    def between_counts(self) -> str:
        one, other = self.random.sample([name for name in self.variables if name in _COUNTS] * 2, 2)
        law = self.pick(f"Binomial({other}, {self.chance()})", f"Poisson(1/4 * {other})", f"NegBinomial({other}, 9/10)")
        test = f"{other} {self.pick('=', '>', '>=', '!=')} {self.number(0, 2)}"
        update = self.pick(
            f"{one} ~ {law};", f"{one} +~ {law};", f"{one} += {other};", f"{one} := {other} + 1;", f"{one} += 1;",
            f"{one} := 2 * {one};", f"{one} -= 1;",
        )  # fmt: skip
        return self.pick(update, f"if {test} {{ {update} }}", f"if {test} {{ {update} }}", f"observe {test};")

    def bit_law(self) -> str:
        chance = self.of(_BITS, _UNITS)
        return f"Bernoulli({chance if chance and self.often(0.4) else self.chance()})"

    def small_law(self) -> str:
        extended = "extensions" in self.switches
        count, chance = self.of(_BITS, _SMALL), self.of(_BITS, _UNITS)
        start = self.number(0, 2)
        return self.pick(
            self.bit_law,
            lambda: f"Binomial({self.number(0, 4)}, {self.chance()})",
            lambda: f"Categorical({self.pick(*_CATEGORIES, bool(self.parameters) and 'p/2, 1 - p, p/2')})",
            f"UniformDisc({start}, {start + self.number(1, 4)})",
            self.often(0.3) and f"Dirac({start})",
            "long-tables" in self.switches and self.pick("Binomial(70, 1/25)", f"UniformDisc({start}, 70)"),
            extended and count and (lambda: f"Binomial({count}, {self.chance()})"),
            extended and chance and f"Binomial({self.number(2, 3)}, {chance})",
        )

    def count_law(self) -> str:
        count, scale = self.of(_COUNTS) or self.of(_BITS, _SMALL), self.of(_SMALL, _COUNTS, _UNITS, _REALS)
        return self.pick(
            self.small_law,
            lambda: f"Poisson({self.rate()})",
            lambda: self.pick(f"Geometric({self.likely()})", f"NegBinomial({self.number(0, 3)}, {self.likely()})"),
            count and (lambda: f"Binomial({count}, {self.chance()})"),
            count and self.often(0.5) and f"NegBinomial({count}, {self.pick('3/4', '9/10')})",
            scale and (lambda: f"Poisson({self.pick('1/2 * ', '1/4 * ', 'r' in self.parameters and 'r * ')}{scale})"),
            scale and f"Poisson({scale})",
        )

    def unit_law(self) -> str:
        shapes = self.pick("2, 3", "1, 2", "1/2, 3/2", "2, 2")
        return self.pick(
            "UniformCont(0, 1)",
            self.pick("UniformCont(1/4, 3/4)", "UniformCont(0, 1/2)", "Dirac(3/10)"),
            "extensions" in self.switches and f"Beta({shapes})",
        )

    def real_law(self) -> str:
        rate = self.pick("1", "2", "3/2", "3", "r" in self.parameters and "1 + r")
        return self.pick(
            f"Exponential({rate})",
            f"Gamma({self.pick('2', '3', '1/2', '3/2')}, {rate})",
            self.pick("UniformCont(1, 2)", "Dirac(3/2)", self.unit_law),
        )

    def law_for(self, name: str) -> str:
        if name in (*_UNITS, *_REALS) and "mixed-kinds" in self.switches and self.often(0.25):
            return self.bit_law() if name in _UNITS else self.small_law()
        laws = {_BITS: self.bit_law, _SMALL: self.small_law, _COUNTS: self.count_law, _UNITS: self.unit_law}
        return next((law for sort, law in laws.items() if name in sort), self.real_law)()

    def hidden_draw(self) -> str:
        for _ in range(3):
            law = self.count_law() if "unbounded" in self.switches else self.small_law()
            if any(name in law.partition("(")[2] for name in self.variables):
                break
        return f"{self.pick('0', '1', '1', not law.startswith('Bernoulli') and '2')} ~ {law}"

    def event(self, nesting: int = 0) -> str:
        name, bounded = self.of(_BITS, _SMALL, _COUNTS), self.of(_BITS, _SMALL)
        relation = self.pick("=", "!=", "<", "<=", ">", ">=")
        top = 1 if name in _BITS else 3
        constant = self.number(relation == "<", top - (relation == ">"))
        values = sorted(self.random.sample(range(top + 1), self.number(1, top)))
        if nesting < 2 and self.often(0.22):
            first, second = self.event(nesting + 1), self.event(nesting + 1)
            return self.pick(f"({first} and {second})", f"({first} or {second})", f"(not {first})")
        # Genfer stops at a comparison of variables in code that it finds unreachable.
        may_relate = "extensions" in self.switches or not (self.depth or nesting)
        return self.pick(
            self.hidden_draw,
            lambda: f"1 ~ {self.bit_law()}",
            name and f"{name} {relation} {constant}",
            name and self.pick(f"{name} {relation} {constant}", f"{name} in {values}", f"{name} not in {values}"),
            may_relate and name != bounded and bounded and self.pick(*map(f" {relation} ".join, _both(name, bounded))),
        )

    def update(self, name: str | None = None) -> str:
        name = name or self.random.choice([own for own in self.variables if own not in _ANY] or [self.needs(_SMALL[0])])
        if name in _BITS:
            return self.pick(f"{name} ~ {self.law_for(name)};", f"{name} := {self.pick('0', '1', self.of(_BITS))};")
        if name in _UNITS:
            return f"{name} ~ {self.law_for(name)};"
        if name in _REALS:
            sources = (_UNITS, _REALS, *[_BITS, _SMALL] * ("mixed-kinds" in self.switches))
        else:
            sources = (_BITS, _SMALL, _COUNTS) if name in _COUNTS else (_BITS,) if self.in_while else (_BITS, _SMALL)
        may_grow = not (self.in_while and name in _SMALL)
        affine = f"{self.pick('1', '1', '2')} * {self.of(*sources) or 1} + {self.pick('0', '0', '1', '2')}"
        if "extensions" in self.switches and (second := self.of(*sources)) and self.often(0.3):
            affine += f" + {second}"
        is_real = name in _REALS
        return self.pick(
            lambda: f"{name} ~ {self.law_for(name)};",
            may_grow and (lambda: f"{name} +~ {self.law_for(name)};"),
            (not is_real or self.of(*sources)) and f"{name} {self.pick(':=', may_grow and '+=')} {affine};",
            not is_real and self.often(0.6) and f"{name} -= {self.number(1, 2)};",
        )

    def block(self, statement: Callable[[], str] | None = None) -> str:
        self.depth += 1
        lines = [(statement or self.statement)() for _ in range(self.random.choice((0, 1, 1, 1, 2, 2)))]
        self.depth -= 1
        return "{ " + " ".join(lines) + " }"

    def branch(self, statement: Callable[[], str] | None = None) -> str:
        text = f"if {self.event()} {self.block(statement)}"
        self.depth += 1
        while self.often(0.2):
            text += f" else if {self.event()} {self.block(statement)}"
        self.depth -= 1
        return f"{text} else {self.block(statement)}" if self.often(0.65) else text

    def normalize(self) -> str:
        if "extensions" in self.switches:
            given = {self.of(_BITS, _SMALL) or "" for _ in range(self.number(0, 2))}
            return f"normalize {' '.join(sorted(given))} {{ {self.block()[1:-1]} observe {self.event()}; }}"
        # Genfer needs every slice to have weight, before the block and after it.
        given_bit = self.of(_BITS) if self.often(0.6) else None
        start = f"{given_bit} ~ Bernoulli({self.pick(*_CHANCES)}); normalize {given_bit}" if given_bit else "normalize"
        return f"{start} {{ {self.update()} observe ({self.event(1)} or 1 ~ Bernoulli(1/4)); }}"

    def statement(self) -> str:
        if "expressions" in self.switches and self.often(0.6):
            return self.with_expressions()
        if "correlated" in self.switches and self.of(_COUNTS) and self.often(0.6):
            return self.between_counts()
        nests = self.depth < 2
        # Hard observations would leave most long programs with no evidence.
        escape = " or flip(1/4)" * ("many-variables" in self.switches)
        may_normalize = nests and not self.in_while and ("extensions" in self.switches or not self.depth)
        return self.pick(
            *[self.update] * 4,
            lambda: f"observe {self.event()}{escape};",
            lambda: f"observe {self.event(1)} or {self.event(1)};",
            lambda: f"observe {self.hidden_draw()}{escape};",
            *[nests and self.branch] * 3,
            bool(self.depth) and self.often(0.2) and "fail;",
            nests
            and "loop" in self.switches
            and self.often(0.6)
            and (lambda: f"loop {self.number(0, 3)} {self.block()}"),
            may_normalize and "normalize" in self.switches and self.often(0.7) and self.normalize,
        )

    def sighting(self) -> str:
        """An observation whose value is left as `?`."""
        name = self.random.choice([own for own in self.variables if own not in _ANY])
        is_chance, is_count = name in (*_BITS, *_UNITS), name not in (*_UNITS, *_REALS)
        law = self.pick(
            f"Poisson({self.pick('1', '1/2', '1/10')} * {name})",
            is_count and f"Binomial({name}, {self.chance()})",
            is_count and self.often(0.3) and f"NegBinomial({name}, {self.likely()})",
            is_chance and f"Bernoulli({name})",
        )
        return f"observe ? ~ {law}{self.pick(' ', ' ', ' ', ' or flip(1/4)')};"

    def series(self) -> list[str]:
        def part() -> str:
            return self.pick(self.sighting, self.sighting, self.update)

        step = " ".join([self.pick(part, lambda: self.branch(part)) for _ in range(self.number(1, 2))])
        step += self.pick(self.sighting, lambda: self.branch(self.sighting))
        top = 1 if "Bernoulli" in step else 2
        return [re.sub(r"\?", lambda _: str(self.number(0, top)), step) for _ in range(self.number(2, 4))]

    def needs(self, name: str) -> str:
        if name not in self.variables:
            self.variables.append(name)
        return name

    def seeing_only(self, sorts: Iterable[tuple[str, ...]], write: Callable[[], str]) -> str:
        """Text written as if only finite draws and the variables of some sorts existed."""
        variables, switches = self.variables, self.switches
        self.variables = [name for name in variables if any(name in sort for sort in sorts)]
        self.switches = switches - {"unbounded", "loop"}
        text = write()
        self.variables, self.switches = variables, switches
        return text

    def while_loop(self, kind: str) -> str:
        self.in_while = True
        self.depth += 1
        text = self.finite_loop(kind == "while-counter") if kind in LOOP_KINDS[:2] else self.counted_loop(kind)
        self.depth -= 1
        self.in_while = False
        return text

    def gain(self, counter: str) -> str:
        step = self.pick("+= 1", "+= 2", f"+~ Bernoulli({self.chance()})", f"+~ Geometric({self.pick('3/4', '9/10')})")
        return self.pick(f"{counter} {step};", f"if flip({self.chance()}) {{ {counter} {step}; }}")

    def finite_loop(self, counts: bool) -> str:
        control, finite = self.needs(self.pick(*_SMALL)), (_BITS, _SMALL)
        lines = [self.seeing_only(finite, self.statement) for _ in range(self.number(0, 2))]
        lines.append(
            self.pick(f"{control} ~ UniformDisc(0, 3);", f"{control} ~ Binomial(2, {self.pick(*_CHANCES[:4])});")
        )
        if counts:
            lines.append(self.gain(self.needs(self.pick(*_COUNTS[:2]))))
        if self.often(0.2):
            inner = self.gain(self.needs(_COUNTS[0])) if counts else self.seeing_only(finite, self.update)
            lines.append(f"while flip(1/4) {{ {inner} }}")
        self.random.shuffle(lines)
        guard = self.pick(
            f"{control} != 1", f"{control} < 2", "flip(1/2)", lambda: self.seeing_only(finite, self.event)
        )
        return f"while {guard} {{ {' '.join(lines)} }}"

    def signed_loop(self, total: str) -> str:
        """A walk towards a boundary on either side of 0, beside a total of either sign."""
        walker, other = map(self.needs, self.random.sample(_ANY, 2))
        start, gap, (ahead, sign) = self.number(-2, 2), self.number(0, 2), self.random.choice(((1, "<"), (-1, ">")))
        step = self.pick(f"{ahead}", f"{ahead} * flip(3/4)", f"{ahead} - {2 * ahead} * flip(1/10)")
        gain = self.pick("-1", "1/2", "[-1, 2][flip(1/3)]", "Bernoulli(1/2) - Bernoulli(1/4)")
        body = f"{walker} := {walker} + {step}; {other} += {gain}; {self.gain(total)}"
        return f"{walker} := {start}; while {walker} {sign}{self.pick(' ', '=')} {start + ahead * gap} {{ {body} }}"

    def counted_loop(self, kind: str) -> str:
        counter, total = map(self.needs, self.random.sample(_COUNTS[:2], 2))
        if "expressions" in self.switches and kind != "while-general" and self.often(0.5):
            return self.signed_loop(total)
        start = self.pick(f"{counter} := {self.number(1, 3)};", f"{counter} ~ Geometric(3/4);", " ")
        lines = [self.gain(total)]
        if kind == "while-general":
            guard = self.pick("flip(1/3)", f"{counter} > 0 and flip(1/2)", f"{counter} > 0 and {total} < 4")
            lines += [self.pick(f"{counter} ~ Binomial({counter}, 1/2);", f"{counter} -= 2;"), self.statement()]
            return f"{start} while {guard} {{ {' '.join(lines)} }}"
        down = f"{counter} -= 1;"
        if kind == "while-walk" and "step-laws" in self.switches:
            return self.walk(counter, total, start)
        if kind == "while-walk":
            lines.append(f"if flip({self.pick('4/5', '9/10')}) {{ {down} }} else {{ {counter} += 1; }}")
        else:
            lines.append(self.pick(down, f"if flip({self.likely()}) {{ {down} }}"))
        if self.often(0.25):
            lines.append(f"observe flip({self.likely()});")
        self.random.shuffle(lines)
        return f"{start} while {self.pick(f'{counter} > 0', f'{counter} != 0')} {{ {' '.join(lines)} }}"

    def walk(self, counter: str, total: str, start: str) -> str:
        law = self.pick(
            "Poisson(1/4)", "Poisson(1/10)", "Binomial(3, 1/10)", "Geometric(9/10)", "NegBinomial(2, 9/10)",
            "Categorical(9/10, 0, 1/20, 1/20)",
        )  # fmt: skip
        born = _COUNTS[2]
        rise = self.pick(
            f"{counter} +~ {law};",
            f"{counter} +~ {law};",
            f"if flip(1/3) {{ {counter} +~ {law}; }}",
            f"{born} ~ {law}; {counter} += {born}; {total} += {born};",
        )
        lines = [rise, self.gain(total), self.pick(f"{counter} -= 1;", f"if flip(9/10) {{ {counter} -= 1; }}")]
        if self.often(0.3):
            lines.append(f"observe {self.pick('flip(9/10)', f'{counter} != 1 or flip(1/2)', '0 ~ Poisson(1/4)')};")
        self.random.shuffle(lines)
        guard = f"{counter} > {self.pick('0', '0', '1')}{self.pick(' ', ' ', ' and flip(3/4)')}"
        if self.often(0.2):
            stop = self.needs(_BITS[0])
            guard, lines = f"{guard} and {stop} = 0", [*lines, f"{stop} ~ Bernoulli(1/4);"]
        start = self.pick(start.strip(), f"{counter} := 1;", f"{counter} ~ Poisson(1/2);")
        return f"{start} while {guard} {{ {' '.join(lines)} }} {counter} += {total};"


def _both(first: str | None, second: str) -> list[tuple[str, str]]:
    return [(first or second, second), (second, first or second)]
