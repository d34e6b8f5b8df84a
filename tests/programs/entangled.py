"""Random programs in which every statement matters, and wide variables keep meeting each other."""

import random

from exactprob.programs.core.typing import typed
from exactprob.programs.language.parser import parse_program

COUNTS = ["Poisson(1/4)", "Geometric(9/10)", "NegBinomial(2, 19/20)", "Binomial(4, 1/3)", "UniformDisc(1, 5)"]
CHANCES = ["UniformCont(0, 1)", "UniformCont(1/4, 3/4)", "Beta(2, 3)"]
COMPOUND = ["Binomial({v}, 1/3)", "Poisson(1/8 * {v})", "NegBinomial({v}, 19/20)"]
ON_COUNTS = [
    "{u} ~ {compound};",
    "{u} +~ {compound};",
    "{u} +~ {count};",
    "{u} := {v};",
    "{u} += {v};",
    "{u} := 2 * {v} + 1;",
    "{u} -= {k};",
    "observe {k} ~ {compound};",
    "observe {k} ~ Poisson(1/2 * {u});",
    "observe {event};",
    "{u} += C;",
    "if {event} {{ C := 1; }} else {{ C ~ Bernoulli(1/3); }}",
]
ON_CHANCES = [
    "{p} := {q};",
    "{p} ~ {chance};",
    "observe {k} ~ Binomial(2, {p});",
    "observe {k} ~ Poisson({p});",
    "C ~ Bernoulli({p});",
    "A +~ Poisson(1/4 * {p});",
    "if C = 1 {{ {p} := {q}; }}",
]
EVENTS = ["{u} > {k}", "{u} != {k}", "{u} in [0, 2]", "{k} ~ {compound}", "flip(1/3)", "C = 1", "{u} <= C"]


def entangled_program(seed, size=5):
    draw = random.Random(seed)
    continuous = seed % 3 == 0
    counts, templates = ("A", ON_CHANCES + ON_COUNTS[2::4]) if continuous else ("AB", ON_COUNTS)

    def filled(template):
        words = {"u": draw.choice(counts), "v": draw.choice(counts), "k": draw.randrange(3)}
        words |= {"p": draw.choice("PQ"), "q": draw.choice("PQ"), "count": draw.choice(COUNTS)}
        words |= {"chance": draw.choice(CHANCES), "compound": draw.choice(COMPOUND).format(**words)}
        event = draw.choice([" or ", " and "]).join(draw.choices(EVENTS, k=draw.randint(1, 2)))
        return template.format(event=event.format(**words), **words)

    def statement():
        first, second = (filled(draw.choice(templates)) for _ in range(2))
        return draw.choice([first, first, f"if {filled('{event}')} {{ {first} }} else {{ {second} }}"])

    priors = [f"{name} ~ {draw.choice(COUNTS)};" for name in counts] + ["C ~ Bernoulli(1/2);"]
    priors += [f"{name} ~ {draw.choice(CHANCES)};" for name in "PQ" * continuous]
    endings = (
        ["observe 1 ~ Bernoulli(P); return Q", "A += P; return A"]
        if continuous
        else ["A += B; return A", "return A, B"]
    )
    last = "observe 1 ~ Bernoulli(Q);" if continuous else "observe 0 ~ Poisson(1/2 * B);"
    ending = draw.choice([*endings, f"{last} return A", f"{last} return C"])
    program = parse_program("\n".join([*priors, *(statement() for _ in range(size)), ending]))
    typed(program)
    return program
