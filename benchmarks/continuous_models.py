"""Seeded random continuous models. Each comes with its joint density, written apart from the product for mpmath."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Axis(NamedTuple):
    """A variable's range."""

    name: str
    low: float
    high: float


@dataclass
class Model:
    """`weights` multiply to the joint density, whose kinks and jumps are zeros of `kinks`.

    The result is `value`, but 0 with probability `blank`, and with a standard normal error if it `is_noisy`.
    """

    axes: list[Axis] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    weights: list[str] = field(default_factory=list)
    kinks: list[str] = field(default_factory=list)
    features: set[str] = field(default_factory=set)
    value: str = ""
    blank: float = 0
    is_noisy: bool = False

    @property
    def text(self) -> str:
        result = f"{self.value} + Normal(0, 1)" if self.is_noisy else self.value
        result = f"0 if Bernoulli({self.blank}) else ({result})" if self.blank else result
        body = "".join(f"    {line}\n" for line in (*self.lines, f"return {result}"))
        return f"from exactprob.models import *\n\n@model\ndef case():\n{body}"

    def function(self, formula: str) -> Callable[..., float]:
        """It takes each variable, and then its distance from its upper end, which a float would lose."""
        return eval(f"lambda {', '.join(f'{axis.name}, {axis.name}_left' for axis in self.axes)}: {formula}", _NAMES)


def _exp(x: float) -> float:
    return math.exp(min(x, 700))


def _normal(x: float, mean: float, sd: float) -> float:
    return _exp(-(z := (x - mean) / sd) * z / 2) / sd / math.sqrt(2 * math.pi)


def _student(z: float, df: float) -> float:
    scale = math.gamma((df + 1) / 2) / math.gamma(df / 2) / math.sqrt(df * math.pi)
    return scale * (1 + z * z / df) ** (-(df + 1) / 2)


def _gamma(x: float, shape: float, rate: float) -> float:
    return _exp(shape * math.log(rate) + (shape - 1) * math.log(x) - rate * x - math.lgamma(shape)) if x > 0 else 0


def _beta(x: float, rest: float, a: float, b: float) -> float:
    return x ** (a - 1) * rest ** (b - 1) * math.gamma(a + b) / math.gamma(a) / math.gamma(b)


_NAMES = {
    "exp": _exp, "log": math.log, "sqrt": math.sqrt, "comb": math.comb, "erfc": math.erfc,
    "normal": _normal, "student": _student, "gamma": _gamma, "beta": _beta,
}  # fmt: skip


class _Generator:
    def __init__(self, seed: int) -> None:
        self.rng, self.model = random.Random(seed), Model()

    def number(self, low: float, high: float) -> float:
        return round(self.rng.uniform(low, high), 1)

    def noted(self, feature: str, text: str, *kinks: str) -> str:
        self.model.features.add(feature)
        self.model.kinks += kinks
        return text

    def draw(self, x: str) -> None:
        rng, model, inf = self.rng, self.model, math.inf
        a, b = rng.choice([0.2, 0.5, 1, 2, 3.5]), rng.choice([0.5, 1, 2, 7.5])
        centre, scale, low = self.number(-2, 2), self.number(0.5, 3), self.number(-2, 0.5)
        if model.axes and rng.random() < 0.4:
            centre, scale = (self.real(), scale) if rng.random() < 0.5 else (centre, self.positive())  # type: ignore[assignment]
        high, df, z = (
            round(low + self.number(1, 4), 1),
            rng.choice([1.5, 2.5, 3, 4.5]),
            f"({x} - ({centre})) / ({scale})",
        )
        law, density, start, end = rng.choice(
            [
                (f"Uniform({low}, {high})", f"1 / ({high} - {low})", low, high),
                (f"Beta({a}, {b})", f"beta({x}, {x}_left, {a}, {b})", 0, 1),
                (f"Gamma({a}, {scale})", f"gamma({x}, {a}, {scale})", 0, inf),
                (f"Exponential({scale})", f"gamma({x}, 1, {scale})", 0, inf),
                (f"Normal({centre}, {scale})", f"normal({x}, {centre}, {scale})", -inf, inf),
                (f"HalfNormal({scale})", f"2 * normal({x}, 0, {scale})", 0, inf),
                (f"LogNormal({low}, 0.5)", f"normal(log({x}), {low}, 0.5) / {x}", 0, inf),
                (f"Laplace({centre}, {scale})", f"exp(-abs({z})) / 2 / ({scale})", -inf, inf),
                (f"Cauchy({centre}, {scale})", f"student({z}, 1) / ({scale})", -inf, inf),
                (f"HalfCauchy({scale})", f"2 * student({x} / ({scale}), 1) / ({scale})", 0, inf),
                (f"StudentT({df}, {centre}, {scale})", f"student({z}, {df}) / ({scale})", -inf, inf),
                (f"Pareto({df}, 0.5)", f"{df} * 0.5 ** {df} * {x} ** (-{df} - 1)", 0.5, inf),
            ]
        )
        if "Cauchy" in law or law.startswith(("StudentT", "Pareto")):
            model.features.add("heavy tail")
        if law.startswith(("Beta", "Gamma")) and a < 1:
            model.features.add("singular end")
        model.kinks += [f"{x} - ({centre})"] * (start == -inf)
        model.axes.append(Axis(x, start, end))
        model.lines.append(f"{x} = {law}")
        model.weights.append(density)

    def real(self) -> str:
        rng, c = self.rng, self.number(0.1, 1.5)
        x, *others = (axis.name for axis in rng.sample(self.model.axes, len(self.model.axes)))
        y = others[0] if others and rng.random() < 0.7 else str(c)
        match rng.randrange(9):
            case 0:
                return self.noted("kink", f"abs({x} - {y})", f"{x} - {y}")
            case 1:
                return self.noted("kink", f"{rng.choice(['min', 'max'])}({x}, {y})", f"{x} - {y}")
            case 2:
                return f"({x} * {x if y == str(c) else y})"
            case 3 | 4:
                return f"({self.number(0.5, 2)} * {x} {rng.choice('+-')} {y})"
            case 5:
                return f"{rng.choice(['log', 'sqrt'])}({self.positive()})"
            case _:
                return x

    def positive(self) -> str:
        rng, (x, low, high) = self.rng, self.rng.choice(self.model.axes)
        if low >= 0 and rng.random() < 0.7:
            return rng.choice([x, x, f"({x} + 0.5)", f"sqrt({x})", f"(1 / {x})"])
        if high < math.inf and rng.random() < 0.6:
            return f"exp({x})"
        return f"(1 + {x} * {x})" if rng.random() < 0.6 else self.noted("kink", f"(abs({x}) + 0.2)", x)

    def chance(self) -> str:
        if (units := [axis.name for axis in self.model.axes if axis[1:] == (0, 1)]) and self.rng.random() < 0.6:
            return self.rng.choice(units)
        if self.rng.random() < 0.5:
            return f"(1 / (1 + exp(-{self.real()})))"
        return self.rng.choice(["(1 / (1 + {}))", "exp(-{})"]).format(self.positive())

    def observation(self) -> tuple[str, str]:
        """The arguments of `observe`, and the likelihood."""
        rng, v, s, k = self.rng, self.number(0.2, 2.5), self.number(0.4, 2), self.rng.randrange(4)
        match rng.randrange(12):
            case 0:
                return f"Normal({(e := self.real())}, {s}), {v}", f"normal({v}, {e}, {s})"
            case 1:
                return f"Normal({s}, {(e := self.positive())}), {v}", f"normal({v}, {s}, {e})"
            case 2:
                return f"StudentT({k + 1}, {(e := self.real())}, 1), {v}", f"student({v} - {e}, {k + 1})"
            case 3:
                e = self.real()
                return self.noted(
                    "kink", f"Laplace({e}, {s}), {v}", f"{e} - {v}"
                ), f"exp(-abs({v} - {e}) / {s}) / 2 / {s}"
            case 4:
                return f"Poisson({(e := self.positive())}) == {k}", f"gamma({e}, {k + 1}, 1)"
            case 5:
                n, p = rng.choice([3, 5, 40]), self.chance()
                return f"Binomial({n}, {p}) == {k}", f"comb({n}, {k}) * {p} ** {k} * (1 - {p}) ** {n - k}"
            case 6:
                return f"Gamma({(e := self.positive())}, 2), {v}", f"gamma({v}, {e}, 2)"
            case 7 | 8:
                test = f"{(e := self.real())} {rng.choice('<>')} {(c := self.number(0.3, 0.9))}"
                return self.noted("comparison", test, f"{e} - {c}"), test
            case 9:
                e = self.real()
                return self.noted("comparison", f"Normal({e}, 1) > {v}"), f"erfc(({v} - {e}) / sqrt(2)) / 2"
            case 10:
                text = self.noted("mixture", f"Normal({(e := self.real())}, 5 if Bernoulli(0.1) else {s}), {v}")
                return text, f"0.1 * normal({v}, {e}, 5) + 0.9 * normal({v}, {e}, {s})"
            case _:
                return self.noted("point mass", f"{v} if Bernoulli({(p := self.chance())}) else Normal(0, 1), {v}"), p

    def narrow(self) -> tuple[str, str]:
        x, low, high = self.rng.choice(self.model.axes)
        peak, width = round(low + 0.97 * (high - low), 3) if high < math.inf else self.number(6, 12), 0.001
        kinks = (f"{x} - {peak} - {steps * width}" for steps in (-9, 0, 9))
        return self.noted("narrow peak", f"Normal({x}, {width}), {peak}", *kinks), f"normal({peak}, {x}, {width})"

    def whole(self) -> Model:
        rng, model = self.rng, self.model
        for name in "xy"[: 1 + (rng.random() < 0.15)]:
            self.draw(name)
        observations = [
            self.observation() for _ in range(rng.choice([0, 1, 1, 2, 2, 3][: 7 - 2 * len(model.axes) + 1]))
        ]
        for text, weight in observations + ([self.narrow()] if rng.random() < 0.15 else []):
            model.lines.append(f"observe({text})")
            model.weights.append(weight)
        model.value = rng.choice([self.real, self.real, self.real, self.positive, self.chance])()
        model.blank, model.is_noisy = 0.25 * (rng.random() < 0.1), rng.random() < 0.1
        return model


def random_model(seed: int) -> Model:
    return _Generator(seed).whole()
