"""Random chances, laws, events and updates, from which programs are generated."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable

# Each variable keeps to one sort of value, so that every use of it is legal.
BITS, SMALL, COUNTS, _UNITS, _REALS = tuple("ABCDEFGH"), ("S", "T"), ("M", "N", "L"), ("U",), ("R", "Q")
# These hold any discrete value: negative and fractional ones too.
ANY = ("V", "W")
CHANCES = ("1/2", "1/2", "1/4", "3/4", "1/10", "9/10", "2/5", "3/5", "1/3")
_EXTREME_CHANCES = ("0", "1", "1/1000000", "999/1000")
# Over [0, 1] these reach 0 or 1 at an end, at a corner, inside, or along a diagonal.
_EDGE_CHANCES = ("p", "1 - p", "p**2", "4*p*(1 - p)", "(2*p - 1)**2", "1 - (3*p - 1)**2/4")
_JOINT_EDGE_CHANCES = ("q", "p*q", "1 - (p - q)**2", "(p + q - 1)**2", "(p + q)/2")
_LIKELY = ("1/2", "3/5", "3/4", "9/10")
_RATES = ("1", "1/2", "2", "3/2", "1/4")
_CATEGORIES = ("1/2, 1/4, 1/4", "1/10, 0, 9/10", "0, 1/5, 3/10, 1/2", "1/3, 1/3, 1/3")


class Phrases:
    def __init__(self, generator: random.Random, switches: frozenset[str]) -> None:
        self.random = generator
        self.switches = switches
        sorts = [
            BITS if "many-variables" in switches else BITS[:2],
            SMALL,
            *[COUNTS[:2]] * ("unbounded" in switches),
        ]
        self.variables = [name for sort in sorts for name in sort if self.often(0.55)] or [SMALL[0]]
        if "continuous" in switches and self.often(0.45):
            self.variables += generator.sample([*_UNITS, *_REALS], generator.choice((1, 1, 2)))
        if "correlated" in switches:
            self.variables = [*COUNTS[: self.number(2, 3)], *BITS[: self.often(0.3)]]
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
        name = self.of(BITS, SMALL) or self.needs(SMALL[0])
        test = self.seeing_only((BITS, SMALL), self.event)
        return self.pick(
            f"if {test} {{ K := {self.edge()}; }}",
            f"observe {holds}{self.pick(' ', f' or {test}')};",
            f"if {test} {{ while {holds} {{ {self.pick(' ', f'{name} ~ Bernoulli(1/3);')} }} }}",
            f"if {test} {{ while {holds} {{ {self.needs(COUNTS[0])} += 1; }} }}",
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
        return self.pick(*(_EXTREME_CHANCES if "extremes" in self.switches and self.often(0.08) else CHANCES))

    def likely(self) -> str:
        return "(1 + p)/2" if self.parameters and self.often(0.2) else self.pick(*_LIKELY)

    def rate(self) -> str:
        return self.pick("r", "2*r") if "r" in self.parameters and self.often(0.4) else self.pick(*_RATES)

    def expression(self, depth: int = 2) -> str:
        """Any discrete value. Nothing in it can divide by 0."""
        name = self.of(BITS, SMALL, COUNTS, ANY) or "1"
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
        sums = " + ".join(filter(None, (self.of(SMALL, COUNTS), self.of(BITS, COUNTS)))) or "1"
        return self.pick(
            f"Bernoulli({chance})",
            f"Binomial({self.pick(count, sums)}, {self.pick(chance, self.chance())})",
            f"UniformDisc(-1, {count} + 1)",
            f"Hypergeometric(5, {count}, 2)",
            f"Categorical({(share := self.pick('1/3', f'1 / (2 + {sums})'))}, 1 - {share})",
            "unbounded" in self.switches
            and self.pick(f"Poisson({count} / 4)", f"Poisson(({sums}) / 4)", f"Geometric(1 - {chance})"),
        )

    def between_counts(self) -> str:
        one, other = self.random.sample([name for name in self.variables if name in COUNTS] * 2, 2)
        law = self.pick(f"Binomial({other}, {self.chance()})", f"Poisson(1/4 * {other})", f"NegBinomial({other}, 9/10)")
        test = f"{other} {self.pick('=', '>', '>=', '!=')} {self.number(0, 2)}"
        update = self.pick(
            f"{one} ~ {law};", f"{one} +~ {law};", f"{one} += {other};", f"{one} := {other} + 1;", f"{one} += 1;",
            f"{one} := 2 * {one};", f"{one} -= 1;",
        )  # fmt: skip
        return self.pick(update, f"if {test} {{ {update} }}", f"if {test} {{ {update} }}", f"observe {test};")

    def bit_law(self) -> str:
        chance = self.of(BITS, _UNITS)
        return f"Bernoulli({chance if chance and self.often(0.4) else self.chance()})"

    def small_law(self) -> str:
        extended = "extensions" in self.switches
        count, chance = self.of(BITS, SMALL), self.of(BITS, _UNITS)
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
        count, scale = self.of(COUNTS) or self.of(BITS, SMALL), self.of(SMALL, COUNTS, _UNITS, _REALS)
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
        laws = {BITS: self.bit_law, SMALL: self.small_law, COUNTS: self.count_law, _UNITS: self.unit_law}
        return next((law for sort, law in laws.items() if name in sort), self.real_law)()

    def hidden_draw(self) -> str:
        for _ in range(3):
            law = self.count_law() if "unbounded" in self.switches else self.small_law()
            if any(name in law.partition("(")[2] for name in self.variables):
                break
        return f"{self.pick('0', '1', '1', not law.startswith('Bernoulli') and '2')} ~ {law}"

    def event(self, nesting: int = 0) -> str:
        name, bounded = self.of(BITS, SMALL, COUNTS), self.of(BITS, SMALL)
        relation = self.pick("=", "!=", "<", "<=", ">", ">=")
        top = 1 if name in BITS else 3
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
        name = name or self.random.choice([own for own in self.variables if own not in ANY] or [self.needs(SMALL[0])])
        if name in BITS:
            return self.pick(f"{name} ~ {self.law_for(name)};", f"{name} := {self.pick('0', '1', self.of(BITS))};")
        if name in _UNITS:
            return f"{name} ~ {self.law_for(name)};"
        if name in _REALS:
            sources = (_UNITS, _REALS, *[BITS, SMALL] * ("mixed-kinds" in self.switches))
        else:
            sources = (BITS, SMALL, COUNTS) if name in COUNTS else (BITS,) if self.in_while else (BITS, SMALL)
        may_grow = not (self.in_while and name in SMALL)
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

    def sighting(self) -> str:
        """An observation whose value is left as `?`."""
        name = self.random.choice([own for own in self.variables if own not in ANY])
        is_chance, is_count = name in (*BITS, *_UNITS), name not in (*_UNITS, *_REALS)
        law = self.pick(
            f"Poisson({self.pick('1', '1/2', '1/10')} * {name})",
            is_count and f"Binomial({name}, {self.chance()})",
            is_count and self.often(0.3) and f"NegBinomial({name}, {self.likely()})",
            is_chance and f"Bernoulli({name})",
        )
        return f"observe ? ~ {law}{self.pick(' ', ' ', ' ', ' or flip(1/4)')};"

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


def _both(first: str | None, second: str) -> list[tuple[str, str]]:
    return [(first or second, second), (second, first or second)]
