"""Seeded random programs that use every part of the language, or only the parts that are asked for."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterable

from exactprob.programs.cases.phrases import ANY, BITS, CHANCES, COUNTS, SMALL, Phrases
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


class _Writer(Phrases):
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

    def with_expressions(self) -> str:
        name, relation = self.pick(*ANY), self.pick("=", "!=", "<", "<=", ">", ">=")
        event = self.pick(
            f"{self.expression(1)} {relation} {self.expression(1)}",
            f"{self.expression()} {relation} {self.number(-1, 3)}",
            f"{self.expression(1)} in [-1, 0, 1/2, 2]",
            f"{self.pick('0', '1', self.of(BITS, SMALL))} ~ {self.any_law()}",
        )
        if self.depth < 2 and self.often(0.25):
            return f"if {event} {self.block()} else {self.block()}"
        if self.often(0.3):
            return f"observe {event}{self.pick(' ', ' or flip(1/4)')};"
        update = self.pick(
            f":= {self.expression()}", f"~ {self.any_law()}", not self.in_while and f"+= {self.expression(1)}"
        )
        return f"{self.needs(name)} {update};"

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
            given = {self.of(BITS, SMALL) or "" for _ in range(self.number(0, 2))}
            return f"normalize {' '.join(sorted(given))} {{ {self.block()[1:-1]} observe {self.event()}; }}"
        # Genfer needs every slice to have weight, before the block and after it.
        given_bit = self.of(BITS) if self.often(0.6) else None
        start = f"{given_bit} ~ Bernoulli({self.pick(*CHANCES)}); normalize {given_bit}" if given_bit else "normalize"
        return f"{start} {{ {self.update()} observe ({self.event(1)} or 1 ~ Bernoulli(1/4)); }}"

    def statement(self) -> str:
        if "expressions" in self.switches and self.often(0.6):
            return self.with_expressions()
        if "correlated" in self.switches and self.of(COUNTS) and self.often(0.6):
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

    def series(self) -> list[str]:
        def part() -> str:
            return self.pick(self.sighting, self.sighting, self.update)

        step = " ".join([self.pick(part, lambda: self.branch(part)) for _ in range(self.number(1, 2))])
        step += self.pick(self.sighting, lambda: self.branch(self.sighting))
        top = 1 if "Bernoulli" in step else 2
        return [re.sub(r"\?", lambda _: str(self.number(0, top)), step) for _ in range(self.number(2, 4))]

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
        control, finite = self.needs(self.pick(*SMALL)), (BITS, SMALL)
        lines = [self.seeing_only(finite, self.statement) for _ in range(self.number(0, 2))]
        lines.append(
            self.pick(f"{control} ~ UniformDisc(0, 3);", f"{control} ~ Binomial(2, {self.pick(*CHANCES[:4])});")
        )
        if counts:
            lines.append(self.gain(self.needs(self.pick(*COUNTS[:2]))))
        if self.often(0.2):
            inner = self.gain(self.needs(COUNTS[0])) if counts else self.seeing_only(finite, self.update)
            lines.append(f"while flip(1/4) {{ {inner} }}")
        self.random.shuffle(lines)
        guard = self.pick(
            f"{control} != 1", f"{control} < 2", "flip(1/2)", lambda: self.seeing_only(finite, self.event)
        )
        return f"while {guard} {{ {' '.join(lines)} }}"

    def signed_loop(self, total: str) -> str:
        """A walk towards a boundary on either side of 0, beside a total of either sign."""
        walker, other = map(self.needs, self.random.sample(ANY, 2))
        start, gap, (ahead, sign) = self.number(-2, 2), self.number(0, 2), self.random.choice(((1, "<"), (-1, ">")))
        step = self.pick(f"{ahead}", f"{ahead} * flip(3/4)", f"{ahead} - {2 * ahead} * flip(1/10)")
        gain = self.pick("-1", "1/2", "[-1, 2][flip(1/3)]", "Bernoulli(1/2) - Bernoulli(1/4)")
        body = f"{walker} := {walker} + {step}; {other} += {gain}; {self.gain(total)}"
        return f"{walker} := {start}; while {walker} {sign}{self.pick(' ', '=')} {start + ahead * gap} {{ {body} }}"

    def counted_loop(self, kind: str) -> str:
        counter, total = map(self.needs, self.random.sample(COUNTS[:2], 2))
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
        born = COUNTS[2]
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
            stop = self.needs(BITS[0])
            guard, lines = f"{guard} and {stop} = 0", [*lines, f"{stop} ~ Bernoulli(1/4);"]
        start = self.pick(start.strip(), f"{counter} := 1;", f"{counter} ~ Poisson(1/2);")
        return f"{start} while {guard} {{ {' '.join(lines)} }} {counter} += {total};"
